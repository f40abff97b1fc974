"""Finding defects in a film scan's infrared channel, which dyes transmit and dust blocks."""

from dataclasses import dataclass
from functools import partial
from math import ceil

import numpy as np
from scipy import ndimage

from inpaint_studio.core.arrays import Floats, Pixels
from inpaint_studio.core.detection.defect_ranking import add_smooth_halo, create_detections
from inpaint_studio.core.masks.morphology import dilate_mask
from inpaint_studio.core.masks.regions import Detection, find_components
from inpaint_studio.core.resampling import downsample_image, upsample_bilinear

MAD_TO_STD = 1.4826


@dataclass(frozen=True)
class InfraredParameters:
    """A density is the negative logarithm of a transmission."""

    max_pixel_count: float = 16e6  # a larger scan is reduced
    fit_pixel_count: float = 100_000  # of the reduced copy on which the leakage is fitted
    background_size: int = 11  # pixels of that copy
    reweighting_count: int = 6
    black_offset: float = 0.02  # of white; bounds the density of opaque pixels
    # A channel past one of these limits is a saved selection, an infrared photo of the scene, or
    # a scan of silver film, whose image blocks infrared light too.
    median_limits: tuple[float, float] = (0.1, 0.999)  # of white
    max_leakage: float = 0.6  # infrared density per visible density
    max_residual_std: float = 0.025  # density, smoothed and without the leakage
    max_defect_fraction: float = 0.2
    min_film_transmission: float = 0.3  # of the median; the film holder has less
    smoothing_sigma: float = 0.7  # pixels
    min_density: float = 0.05  # of a confident defect's peak
    confident_snr: float = 6
    rim_fraction: float = 0.5  # of the confident density; the mask's threshold
    density_logit: float = 3  # per doubling
    min_peak_fraction: float = 0.05  # of a defect's peak density, for a pixel in its mask


PARAMETERS = InfraredParameters()


def detect_infrared_defects(
    rgb: Pixels, infrared: Floats, sensitivity: float
) -> list[Detection] | None:
    """Return the defects, or None if `infrared` is not a usable infrared scan of the film.

    `rgb` is 8-bit, and `infrared` is float32 from 0 to 1, of the same height and width.
    """
    factor = ceil((infrared.size / PARAMETERS.max_pixel_count) ** 0.5)
    image = downsample_image(rgb, factor)
    sharp_density = compute_defect_density(image, downsample_image(infrared, factor))
    if sharp_density is None:
        return None
    density = ndimage.gaussian_filter(sharp_density, PARAMETERS.smoothing_sigma)
    noise_std = MAD_TO_STD * float(np.median(abs(density[::3, ::3])))
    threshold = max(PARAMETERS.min_density, PARAMETERS.confident_snr * noise_std)
    mask = density > PARAMETERS.rim_fraction * threshold
    if noise_std > PARAMETERS.max_residual_std or mask.mean() > PARAMETERS.max_defect_fraction:
        return None
    regions = find_components(mask)
    peaks = np.array([density[region.box.slices][region.mask].max() for region in regions])
    logits = PARAMETERS.density_logit * np.log2(peaks / threshold)
    for region, peak in zip(regions, peaks, strict=True):  # smoothing widened each of them
        region.mask[sharp_density[region.box.slices] < PARAMETERS.min_peak_fraction * peak] = False
    add_halo = partial(add_smooth_halo, image)
    return create_detections(regions, logits, sensitivity, factor, rgb.shape, add_halo)


def compute_defect_density(rgb: Pixels, infrared: Floats) -> Floats | None:
    """Return the infrared density less the picture's leakage and the uneven illumination."""
    factor = ceil((infrared.size / PARAMETERS.fit_pixel_count) ** 0.5)
    median = float(np.median(downsample_image(infrared, factor)))
    if not PARAMETERS.median_limits[0] < median < PARAMETERS.median_limits[1]:
        return None
    density = -np.log(infrared + np.float32(PARAMETERS.black_offset))
    # The channels' transfer functions may differ, so each has a logarithmic and a linear term.
    levels = np.linspace(0, 1, 256, dtype=np.float32)
    tables = np.stack([-np.log(levels + np.float32(PARAMETERS.black_offset)), -levels])
    planes = np.moveaxis(rgb, 2, 0)
    features = np.dstack(
        [downsample_image(table[plane], factor) for plane in planes for table in tables]
    )
    coefficients = _fit_leakage(features, downsample_image(density, factor)).reshape(3, 2)
    leakage_tables = coefficients.astype(np.float32) @ tables
    low, high = np.percentile(rgb[::factor, ::factor], (10, 90)).astype(int)
    leakage_range = abs(leakage_tables[:, low].sum() - leakage_tables[:, high].sum())
    if leakage_range > PARAMETERS.max_leakage * (tables[0, low] - tables[0, high]):
        return None
    for table, plane in zip(leakage_tables, planes, strict=True):
        density -= table[plane]
    coarse = downsample_image(density, factor)
    density -= upsample_bilinear(
        ndimage.median_filter(coarse, PARAMETERS.background_size), factor, density.shape
    )
    is_opaque = downsample_image(infrared, factor) < PARAMETERS.min_film_transmission * median
    holder = ndimage.minimum_filter(is_opaque, PARAMETERS.background_size // 2 | 1)
    holder = dilate_mask(holder, PARAMETERS.background_size // 2)
    density[upsample_bilinear(holder.astype(np.float32), factor, density.shape) > 0] = 0
    return np.asarray(density)


def _fit_leakage(features: Floats, density: Floats) -> Floats:
    """Regress the detail of `density` on that of (H, W, n) `features`, with defects as outliers."""
    planes = np.dstack([features, density])
    detail = planes - ndimage.uniform_filter(planes, PARAMETERS.background_size, axes=(0, 1))
    samples = detail.reshape(-1, planes.shape[2]).astype(float)
    design = samples[:, :-1]
    target = samples[:, -1]
    coefficients = np.zeros(design.shape[1])
    for _ in range(PARAMETERS.reweighting_count):
        errors = abs(target - design @ coefficients)
        weights = 1 / (1 + (errors / (3 * np.median(errors) + 1e-4)) ** 2)
        weighted = design.T * weights
        ridge = 1e-7 * len(target) * np.eye(len(coefficients))
        coefficients = np.linalg.solve(weighted @ design + ridge, weighted @ target)
    return coefficients
