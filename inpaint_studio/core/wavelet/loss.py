"""Simulated loss of wavelet coefficients."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from inpaint_studio.core.arrays import Mask
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.errors import InputError
from inpaint_studio.core.settings import Settings, declare_setting
from inpaint_studio.core.wavelet.transform import WaveletTransform

Pattern = Literal["random", "region", "blocks"]


@dataclass(frozen=True)
class LossSettings(Settings):
    levels: int = declare_setting(1, "How many times the picture is split into bands.", (0, 12))
    pattern: Pattern = declare_setting(
        "random",
        "Lose single coefficients anywhere, or over one region, or whole code blocks.",
        choices=Pattern,
    )
    share: float = declare_setting(
        0.75, "The share of coefficients or code blocks that is lost.", (0.0, 1.0)
    )
    block_size: int = declare_setting(8, "The side of a code block, in coefficients.", (1, 256))
    noise: float = declare_setting(
        0.0, "The deviation of the noise on what is received, where white is 255.", (0.0, 100.0)
    )


def lose(
    shape: tuple[int, ...],
    levels: int,
    *,
    pattern: Pattern = LossSettings.pattern,
    share: float = LossSettings.share,
    region: tuple[int, int, int, int] | None = None,
    block_size: int = LossSettings.block_size,
    bands: list[str] | None = None,
    seed: int = 0,
) -> Mask:
    """Generate a random mask of lost wavelet coefficients.

    Parameters
    ----------
    shape : tuple of int
        The shape of the image, (H, W) or (H, W, C).
    levels : int
        The number of decomposition levels.
    pattern : {"random", "region", "blocks"}, optional
        Lose single coefficients anywhere, single coefficients in `region`, or whole code blocks.
    share : float, optional
        The probability that a coefficient or code block is lost, from 0 to 1.
    region : (top, left, bottom, right), optional
        Limits the loss to this box, in pixels. For the pattern "region", the default is the
        central fifth of each axis.
    block_size : int, optional
        The side of a code block, in coefficients.
    bands : list of str, optional
        Limits the loss to the named bands, such as "HH1". With ``share=1`` they are lost entirely.
    seed : int, optional
        The seed of the random number generator.

    Returns
    -------
    lost : bool ndarray of shape (H, W)
        True for each lost coefficient.

    Raises
    ------
    InputError
        If a parameter is out of range, or a band does not exist.
    """
    LossSettings(pattern=pattern, share=share, block_size=block_size)  # validates them
    height, width = shape[:2]
    rng = np.random.default_rng(seed)
    loss_mask = np.zeros((height, width), bool)
    band_boxes = dict(WaveletTransform(loss_mask.shape, levels).bands)
    if unknown_names := set(bands or ()) - band_boxes.keys():
        raise InputError(
            f"there is no band {min(unknown_names)!r}; the bands are {', '.join(band_boxes)}"
        )
    loss_box = Box(0, 0, height, width)
    if region:
        loss_box = Box(*region)
    elif pattern == "region":
        loss_box = Box(2 * height // 5, 2 * width // 5, 3 * height // 5, 3 * width // 5)
    cell_size = block_size if pattern == "blocks" else 1
    for name in bands or band_boxes:
        band_mask = loss_mask[band_boxes[name].slices]
        subsampling = 2 ** int(name[2:])  # a band's name ends in its level
        lost_cells = rng.random([-(-length // cell_size) for length in band_mask.shape]) < share
        box = Box(*(-(-edge // subsampling) for edge in loss_box)).expand(0, band_mask.shape)
        lost_coefficients = lost_cells.repeat(cell_size, axis=0).repeat(cell_size, axis=1)
        band_mask[box.slices] = lost_coefficients[box.slices]
    return loss_mask
