"""Recovering the photo under translucent scratches and hairs.

A scratch changes slowly along its length, and the photo's grain and detail do not. So the
difference between the observed pixels and their fill, averaged along it, gives its opacity.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from inpaint_studio.core.arrays import Floats, Mask, Pixels, quantise_values
from inpaint_studio.core.events import EventGenerator, Unblended
from inpaint_studio.core.inference import list_tiles
from inpaint_studio.core.masks.regions import find_components, rasterize_regions

TILE_SIDE = 256
TILE_MARGIN = 32


@dataclass(frozen=True)
class ScratchUnblendingParameters:
    min_length: int = 24  # pixels; a shorter defect has too few samples, and keeps its fill
    orientation_sigma: float = 5  # pixels
    averaging_radius: int = 12  # pixels along a scratch
    window_size: int = 9  # pixels over which the weights are evaluated
    # The weight of the recovered pixels falls from 1 to 0 between each pair of limits.
    opacity_limits: tuple[float, float] = (0.25, 0.4)
    # Their mean squared difference from the fill, over the power of the detail around them.
    power_ratio_limits: tuple[float, float] = (1.5, 3)
    model_error: float = 0.3  # of the scratch's contrast; it would show on a smooth background
    min_detail_power: float = (0.5 / 255) ** 2


PARAMETERS = ScratchUnblendingParameters()


def unblend_scratches_steps(
    observed: Pixels, estimate: Pixels, mask: Mask, value_range: tuple[float, float]
) -> EventGenerator[None]:
    """Correct `estimate`, the fill of (H, W, C) `observed`, in place, where `mask` is translucent.

    `value_range` is the value of black, and the span from there to white.
    """
    low, span = value_range
    scratches = [
        region for region in find_components(mask) if max(region.box.shape) >= PARAMETERS.min_length
    ]
    scratch_mask = rasterize_regions(scratches, mask.shape)
    tiles = list_tiles(mask.shape, TILE_SIDE, scratch_mask)
    updates = []
    for tile in tiles:
        window = tile.expand(TILE_MARGIN, mask.shape)
        image, fill = (
            np.nan_to_num((pixels[window.slices].astype(np.float32) - low) / span).clip(0, 1)
            for pixels in (observed, estimate)
        )
        change = _compute_correction(image, fill, scratch_mask[window.slices])
        change = change[tile.relative_to(window).slices]
        is_changed = change.any(axis=2)
        rows, columns = (np.argwhere(is_changed) + tile[:2]).T
        values = estimate[rows, columns] + change[is_changed] * np.float32(span)
        updates.append((rows, columns, quantise_values(values, estimate.dtype)))
        if len(rows):
            yield Unblended(len(updates) / len(tiles), *updates[-1])
    for rows, columns, values in updates:  # only now, since each window overlaps other tiles
        estimate[rows, columns] = values


def _compute_correction(image: Floats, fill: Floats, mask: Mask) -> Floats:
    """Return what to add to `fill`. It and `image` are (H, W, C), from 0 to 1."""
    difference = (image - fill) * mask[..., None]
    mean_difference, mean_fill = _average_along_mask([difference, fill], mask)
    # A light scratch blends the photo with white, and a dark one with black.
    ink = mean_difference > 0
    opacity = np.zeros_like(image)
    opacity[mask] = abs(mean_difference) / abs(ink - mean_fill).clip(1e-2)
    correction = np.zeros_like(image)
    expected = fill[mask] + opacity[mask] * (ink - fill[mask])
    correction[mask] = (image[mask] - expected) / (1 - opacity[mask]).clip(0.1)
    size = PARAMETERS.window_size
    detail = fill - ndimage.uniform_filter(fill, size, axes=(0, 1))
    detail_power = _compute_local_power(detail, ~mask, 2 * size + 1) + PARAMETERS.min_detail_power
    power_ratio = _compute_local_power(correction, mask, size) / detail_power
    peak_opacity = ndimage.maximum_filter(opacity.mean(axis=2), size)
    weight = np.interp(peak_opacity[mask], PARAMETERS.opacity_limits, (1, 0))
    weight *= np.interp(power_ratio[mask], PARAMETERS.power_ratio_limits, (1, 0))
    error_power = PARAMETERS.model_error**2 * _compute_local_power(difference, mask, size)
    weight *= (detail_power / (detail_power + error_power))[mask]
    correction[mask] *= weight[:, None]
    return correction


def _average_along_mask(images: list[Floats], mask: Mask) -> list[Floats]:
    """Return each image's (pixel_count, C) means at the pixels of `mask`, along its strokes."""
    plane = ndimage.gaussian_filter(np.float32(mask), 1)
    gradient = ndimage.sobel(plane, 1) + 1j * ndimage.sobel(plane, 0)
    doubled_angles = ndimage.gaussian_filter(gradient**2, PARAMETERS.orientation_sigma)[mask]
    angles = np.angle(doubled_angles) / 2 + np.pi / 2
    radius = PARAMETERS.averaging_radius
    offsets = np.arange(-radius, radius + 1)
    directions = np.stack([np.sin(angles), np.cos(angles)])
    points = np.argwhere(mask).T[..., None] + directions[..., None] * offsets
    weights = (1 - abs(offsets) / (radius + 1)) / (radius + 1)

    def average_plane(values: Floats) -> Floats:
        samples = ndimage.map_coordinates(values, points, order=1, mode="nearest")
        return np.asarray(samples @ weights)

    return [np.stack([*map(average_plane, np.moveaxis(image, 2, 0))], 1) for image in images]


def _compute_local_power(planes: Floats, mask: Mask, window_size: int) -> Floats:
    """Return the mean square of (H, W, C) `planes` over the part of each window in `mask`."""
    power, weight = (
        ndimage.uniform_filter(plane, window_size)
        for plane in ((planes**2).mean(axis=2) * mask, np.float32(mask))
    )
    return np.asarray(power.clip(0) / weight.clip(1e-3))
