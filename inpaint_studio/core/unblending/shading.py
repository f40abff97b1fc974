"""Dividing out the smooth shading of sensor dust, which keeps the grain under it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from inpaint_studio.core.arrays import Floats, Mask, Pixels, quantise_values
from inpaint_studio.core.events import EventGenerator, Unblended
from inpaint_studio.core.masks.regions import find_components


@dataclass(frozen=True)
class ShadingParameters:
    """Lengths are fractions of the radius of a spot's mask."""

    background_width: float = 0.8
    smoothing_sigma: float = 0.15
    fade_width: float = 0.2
    max_gain: float = 3
    max_sample_count: int = 4000  # background pixels in a fit
    reweighting_count: int = 3
    outlier_scale: float = 3  # median absolute residuals, at which a sample has half the weight


PARAMETERS = ShadingParameters()


def compute_quadratic_basis(shape: tuple[int, ...]) -> Floats:
    """Return the (H, W, 6) monomials up to degree 2, of coordinates from -1 to 1."""
    rows, columns = np.meshgrid(*(np.linspace(-1, 1, n) for n in shape[:2]), indexing="ij")
    return np.dstack([np.ones_like(rows), rows, columns, rows**2, rows * columns, columns**2])


def divide_shading_steps(pixels: Pixels, mask: Mask, black_level: float) -> EventGenerator[None]:
    """Brighten each connected part of `mask` in (H, W, C) `pixels`, in place, to its background."""
    spots = find_components(mask)
    for index, spot in enumerate(spots):
        radius = float(ndimage.distance_transform_edt(np.pad(spot.mask, 1)).max())
        margin = PARAMETERS.background_width * radius + 2
        box = spot.box.expand(int(margin), mask.shape)
        spot_mask = spot.crop_mask(box)
        observed = pixels[box.slices].astype(np.float32) - np.float32(black_level)
        is_finite = np.isfinite(observed).all(axis=2)
        is_background = ndimage.distance_transform_edt(~spot_mask) <= margin
        is_background &= ~mask[box.slices] & is_finite
        if not is_background.any():
            continue
        background = _fit_background(observed, is_background)
        is_valid = is_finite[..., None] & (background * observed > 0)
        transmission = np.divide(observed, background, np.ones_like(observed), where=is_valid)
        shading = _smooth_planes(transmission, PARAMETERS.smoothing_sigma * radius) - 1
        depth = ndimage.distance_transform_edt(spot_mask)
        shading *= (depth / (PARAMETERS.fade_width * radius)).clip(max=1)[..., None]
        corrected = observed / (1 + shading).clip(1 / PARAMETERS.max_gain) + black_level
        values = quantise_values(corrected[spot_mask], pixels.dtype)
        pixels[box.slices][spot_mask] = values
        rows, columns = spot.get_points().T
        yield Unblended((index + 1) / len(spots), rows, columns, values)


def _fit_background(observed: Floats, is_background: Mask) -> Floats:
    """Fit a quadratic to each channel, by least squares reweighted against edges and outliers."""
    basis = compute_quadratic_basis(observed.shape)
    stride = np.count_nonzero(is_background) // PARAMETERS.max_sample_count + 1
    design = basis[is_background][::stride]
    samples = observed[is_background][::stride]
    weights = np.ones((len(samples), 1))
    for _ in range(PARAMETERS.reweighting_count):
        coefficients = np.linalg.lstsq(weights * design, weights * samples, rcond=1e-3)[0]
        errors = abs(design @ coefficients - samples).mean(axis=1, keepdims=True)
        scale = PARAMETERS.outlier_scale * np.median(errors) + 1e-12
        weights = 1 / np.hypot(1, errors / scale)
    return np.asarray(basis @ coefficients, np.float32)


def _smooth_planes(planes: Floats, sigma: float) -> Floats:
    """A Gaussian filter with its smoothed residual added back, which keeps a spot's full depth."""
    smooth = ndimage.gaussian_filter(planes, sigma, axes=(0, 1))
    return np.asarray(smooth + ndimage.gaussian_filter(planes - smooth, sigma, axes=(0, 1)))
