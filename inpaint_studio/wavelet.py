"""The CDF 9/7 wavelet transform, and the recovery of lost coefficients.

Images and coefficients are (H, W) or (H, W, C). Results are floats on the scale of the input.
"""

from numpy.typing import ArrayLike

from inpaint_studio.core.arrays import Pixels
from inpaint_studio.core.events import run_to_completion
from inpaint_studio.core.wavelet.loss import lose
from inpaint_studio.core.wavelet.recovery import (
    Method,
    convert_to_planes,
    recover_steps,
    restore_layout,
)
from inpaint_studio.core.wavelet.tiles import Recovered
from inpaint_studio.core.wavelet.transform import WaveletTransform

__all__ = ["Recovered", "bands", "decompose", "lose", "reconstruct", "recover", "recover_steps"]


def decompose(image: ArrayLike, levels: int) -> Pixels:
    """Compute the forward CDF 9/7 transform [1]_.

    Parameters
    ----------
    image : array_like
        (H, W) or (H, W, C).
    levels : int
        The number of decomposition levels.

    Returns
    -------
    ndarray
        Coefficients with the shape of `image`. The coarsest band is at the top left.

    References
    ----------
    .. [1] Cohen, Daubechies and Feauveau, "Biorthogonal Bases of Compactly Supported Wavelets",
       1992.
    """
    planes = convert_to_planes(image, "image")
    return restore_layout(WaveletTransform(planes.shape, levels).forward(planes), image)


def reconstruct(coefficients: ArrayLike, levels: int) -> Pixels:
    """Compute the inverse of `decompose`.

    Parameters
    ----------
    coefficients : array_like
        (H, W) or (H, W, C), in the layout that `decompose` returns.
    levels : int
        The number of decomposition levels.

    Returns
    -------
    ndarray
        The image, with the shape of `coefficients`.
    """
    planes = convert_to_planes(coefficients, "coefficients")
    return restore_layout(WaveletTransform(planes.shape, levels).inverse(planes), coefficients)


def bands(shape: tuple[int, ...], levels: int) -> dict[str, tuple[slice, slice]]:
    """Locate the subbands in an array of coefficients.

    Parameters
    ----------
    shape : tuple of int
        The shape of the image.
    levels : int
        The number of decomposition levels.

    Returns
    -------
    dict
        The row and column slices of each band, by a name such as "HH1", from coarsest to finest.
    """
    return {name: box.slices for name, box in WaveletTransform(shape[:2], levels).bands}


def recover(
    coefficients: ArrayLike,
    lost: ArrayLike,
    levels: int,
    *,
    method: Method = "refined",
    noise: float = 0.0,
    seed: int = 0,
) -> Pixels:
    """Recover an image from a subset of its wavelet coefficients.

    Parameters
    ----------
    coefficients : array_like
        (H, W) or (H, W, C), in the layout that `decompose` returns.
    lost : array_like
        A mask of the coefficients to ignore: (H, W), or with the shape of `coefficients`.
    levels : int
        The number of decomposition levels.
    method : {"refined", "beta-process", "tv"}
        The accurate method, a Bayesian dictionary [1]_, or least total variation [2]_.
    noise : float
        The standard deviation of the noise on the received coefficients. At 0 they are kept
        exactly.
    seed : int
        The same seed gives the same result.

    Returns
    -------
    ndarray
        The image, with the shape of `coefficients`.

    References
    ----------
    .. [1] Zhou et al., "Non-Parametric Bayesian Dictionary Learning for Sparse Image
       Representations", 2009.
    .. [2] Chan, Shen and Zhou, "Total Variation Wavelet Inpainting", 2006.
    """
    return run_to_completion(
        recover_steps(coefficients, lost, levels, method=method, noise=noise, seed=seed)
    )
