"""Removing the noise that compression and errors of the matte leave on and around an overlay.

Inversion divides that noise by the transmittance, so each pixel has its own precision.
Half-quadratic splitting alternates a precision-weighted mean with thresholding of block DCTs.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from inpaint_studio.core.arrays import Floats, Mask
from inpaint_studio.core.masks.morphology import dilate_mask
from inpaint_studio.core.resampling import downsample_image, downsample_mask, upsample_bilinear
from inpaint_studio.core.unblending.matting.images import LEVEL, interpolate_weighted
from inpaint_studio.core.unblending.matting.matte import MIN_TRANSMITTANCE


@dataclass(frozen=True)
class DenoisingParameters:
    min_noise_std: float = 0.8 * LEVEL  # after inversion; less is not worth filtering
    noise_quantile: float = 0.5  # of the excess power
    # The quantile at which the excess must still be positive, with and without signs of JPEG.
    jpeg_significance_quantile: float = 0.4
    significance_quantile: float = 0.08
    threshold: float = 3  # standard deviations
    iterations_per_octave: float = 3  # of the largest amplification
    min_weight_exponent: float = 2
    surroundings_sizes: tuple[int, int] = (25, 75)  # pixels
    power_window_size: int = 7  # pixels


PARAMETERS = DenoisingParameters()
BLOCK_SIZE = 8
DCT_MATRIX = fft.dct(np.eye(BLOCK_SIZE, dtype=np.float32), axis=0, norm="ortho")
BLOCK_TRANSFORM = np.kron(DCT_MATRIX, DCT_MATRIX)
BLOCK_OFFSETS = [(index, 3 * index % BLOCK_SIZE) for index in range(BLOCK_SIZE)]
MAX_NOISE_SAMPLE_COUNT = 20_000  # pixels


def denoise_plane(
    plane: Floats,
    transmittance: Floats,
    support_mask: Mask,
    halo_mask: Mask,
    texture: float,
    is_chroma: bool,
    is_jpeg: bool,
) -> float:
    """Filter the inverted `plane` in place. Return the noise's deviation before inversion, or 0."""
    factor = 1 + is_chroma  # subsampled chroma has white noise at half the size
    noisy = downsample_image(plane, factor)
    precision = 1 / downsample_image(transmittance**-2, factor)
    clean_weights = (~downsample_mask(halo_mask, factor)).astype(np.float32)
    near_mask = downsample_mask(dilate_mask(support_mask, 2), factor)
    noise_std = estimate_noise_std(noisy, precision, near_mask, clean_weights, is_jpeg)
    if factor * noise_std <= PARAMETERS.min_noise_std * transmittance.min():
        return 0
    smooth = _solve_splitting(noisy, precision, noise_std)
    smooth = upsample_bilinear(smooth, factor, plane.shape)
    # What the filter removes from the surroundings is the photo's grain: that much is kept.
    removed = plane - smooth
    energy = np.square(removed * transmittance)
    grain_power = interpolate_weighted(
        energy, (~halo_mask).astype(np.float32), PARAMETERS.surroundings_sizes
    )
    power = ndimage.uniform_filter(energy, PARAMETERS.power_window_size).clip(1e-12)
    gain = (grain_power * transmittance**2 / power).clip(0, 1) ** (1 - texture / 2)
    plane -= (1 - gain) * removed * halo_mask
    return noise_std


def estimate_noise_std(
    plane: Floats, precision: Floats, near_mask: Mask, clean_weights: Floats, is_jpeg: bool
) -> float:
    """Measure the excess of fine detail near the overlay. Smooth surroundings count most."""
    energy = np.square(plane - ndimage.uniform_filter(plane, 3))
    clean_power = interpolate_weighted(energy, clean_weights, PARAMETERS.surroundings_sizes)
    indices = np.flatnonzero(near_mask & (precision > 1.1 * MIN_TRANSMITTANCE**2))
    indices = indices[:: len(indices) // MAX_NOISE_SAMPLE_COUNT + 1]
    if not len(indices):
        return 0
    power, amplification = (
        ndimage.uniform_filter(x, 5).take(indices) for x in (energy, 1 / precision)
    )
    clean_power = clean_power.take(indices).clip(0)
    excess = (power - clean_power) / amplification
    weights = (clean_power / amplification + LEVEL**2) ** -2
    quantiles = (
        PARAMETERS.jpeg_significance_quantile if is_jpeg else PARAMETERS.significance_quantile,
        PARAMETERS.noise_quantile,
    )
    lower_bound, variance = np.quantile(excess, quantiles, weights=weights, method="inverted_cdf")
    return float(variance) ** 0.5 if lower_bound > 0 else 0


def _solve_splitting(noisy: Floats, precision: Floats, noise_std: float) -> Floats:
    """Lower the threshold from the noise of the most opaque pixels to that of the clear ones."""
    max_amplification = float(precision.min()) ** -0.5
    step_count = 1 + int(PARAMETERS.iterations_per_octave * np.log2(max_amplification))
    estimate = noisy
    if step_count > 2:
        estimate = interpolate_weighted(
            noisy, precision**PARAMETERS.min_weight_exponent, (5, 15, 45)
        )
    for amplification in np.geomspace(1, max_amplification, step_count)[::-1].tolist():
        weights = np.minimum(precision * amplification**2, 1)
        threshold = PARAMETERS.threshold * noise_std * amplification
        estimate = _threshold_blocks(estimate + weights * (noisy - estimate), threshold)
    return estimate


def _threshold_blocks(plane: Floats, threshold: float) -> Floats:
    """Shrink the DCT of each block, and average over shifted grids with sparse blocks first."""
    size = BLOCK_SIZE
    height, width = (-(-length // size) * size + size for length in plane.shape)
    padding = [(size, height - len(plane)), (size, width - plane.shape[1])]
    padded = np.pad(plane, padding, "symmetric")
    total, weight_sum = np.zeros((2, *padded.shape), np.float32)
    grid_shape = (height // size, size, width // size, size)
    for top, left in BLOCK_OFFSETS:
        window = np.s_[top : top + height, left : left + width]
        blocks = padded[window].reshape(grid_shape).swapaxes(1, 2).reshape(-1, size * size)
        coefficients = blocks @ BLOCK_TRANSFORM.T
        gains = np.square(np.square(coefficients * np.float32(1 / threshold)))
        gains /= gains + 1
        gains[:, 0] = 1
        weights = 1 / gains.sum(axis=1, keepdims=True)
        blocks = (coefficients * gains * weights) @ BLOCK_TRANSFORM
        total[window].reshape(grid_shape)[:] += blocks.reshape(
            grid_shape[0], -1, size, size
        ).swapaxes(1, 2)
        weight_sum[window].reshape(grid_shape)[:] += weights.reshape(grid_shape[0], 1, -1, 1)
    inner = np.s_[size : size + len(plane), size : size + plane.shape[1]]
    return np.asarray(total[inner] / weight_sum[inner])
