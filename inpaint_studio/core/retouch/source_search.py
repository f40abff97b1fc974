"""Searching a region's surroundings for a source to heal it from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from inpaint_studio.core.arrays import Floats, Indices, Mask, Pixels
from inpaint_studio.core.masks.morphology import dilate_mask
from inpaint_studio.core.masks.regions import MaskRegion
from inpaint_studio.core.retouch.cloning import Offset


@dataclass(frozen=True)
class SourceSearchParameters:
    border_width: int = 3  # pixels
    sample_count: int = 250  # of the border, and as many of the interior
    interior_weight: float = 0.25  # enough to reject a source that contains an object
    min_radius: int = 48  # pixels
    radius_factor: float = 3  # the search radius, in sides of a square of the region's area
    grid_radius: int = 20  # candidates on each side of the grid's centre
    refinement_radius: int = 4  # as `grid_radius`, for the finer grids around the best candidate
    min_separation_fraction: float = 0.2  # of the search radius, from each earlier source


PARAMETERS = SourceSearchParameters()


def find_source_offset(
    image: Pixels,
    region: MaskRegion,
    blocked_masks: Sequence[Mask],
    used_offsets: Sequence[Offset],
) -> Offset | None:
    """Return the offset at which `image` best matches `region` and its border, up to a constant.

    The source is inside `image`, and away from `used_offsets`. Its samples avoid `region` and
    `blocked_masks`. Returns None if there is no such source.
    """
    window = region.box.expand(PARAMETERS.border_width, image.shape)
    mask = region.crop_mask(window)
    border = _sample_points(dilate_mask(mask, PARAMETERS.border_width) & ~mask) + window[:2]
    interior = _sample_points(mask) + window[:2]
    points = np.concatenate([border, interior])
    weights = np.repeat([1, PARAMETERS.interior_weight], [len(border), len(interior)])
    radius = PARAMETERS.min_radius + PARAMETERS.radius_factor * np.count_nonzero(mask) ** 0.5
    min_separation = PARAMETERS.min_separation_fraction * radius

    def select_best(offsets: Indices) -> Indices | None:
        is_inside = (offsets + window[:2] >= 0) & (offsets + window[2:] <= image.shape[:2])
        offsets = offsets[is_inside.all(axis=1)]
        for used_offset in used_offsets:
            offsets = offsets[np.hypot(*(offsets - used_offset).T) >= min_separation]
        rows, columns = np.moveaxis(offsets[:, None] + interior, 2, 0)
        is_blocked = _sample_region(region, rows, columns)
        for blocked_mask in blocked_masks:
            is_blocked |= blocked_mask[rows, columns]
        offsets = offsets[~is_blocked.any(axis=1)]
        if not len(offsets):
            return None
        return np.asarray(offsets[_compute_costs(image, points, weights, offsets).argmin()])

    step = int(np.ceil(radius / PARAMETERS.grid_radius))
    best = select_best(step * _create_grid(PARAMETERS.grid_radius))
    while best is not None and step > 1:
        step = -(-step // PARAMETERS.refinement_radius)
        best = select_best(best + step * _create_grid(PARAMETERS.refinement_radius))
    return None if best is None else (int(best[0]), int(best[1]))


def _create_grid(radius: int) -> Indices:
    return np.indices((2 * radius + 1,) * 2).reshape(2, -1).T - radius


def _sample_points(mask: Mask) -> Indices:
    points = np.argwhere(mask)
    count = min(len(points), PARAMETERS.sample_count)
    return points[np.random.default_rng(0).choice(len(points), count, replace=False)]


def _sample_region(region: MaskRegion, rows: Indices, columns: Indices) -> Mask:
    top, left, bottom, right = region.box
    is_masked: Mask = (rows >= top) & (rows < bottom) & (columns >= left) & (columns < right)
    is_masked[is_masked] = region.mask[rows[is_masked] - top, columns[is_masked] - left]
    return is_masked


def _compute_costs(image: Pixels, points: Indices, weights: Floats, offsets: Indices) -> Floats:
    """Return the weighted variance of the difference between `points` and each of their sources."""
    sources = image[*np.moveaxis(offsets[:, None] + points, 2, 0)]
    with np.errstate(invalid="ignore", over="ignore"):
        differences = np.subtract(sources, image[*points.T], dtype=np.float32)
        differences -= differences.mean(axis=1, keepdims=True)
        costs = np.einsum("opc,opc->op", differences, differences) @ weights
    return np.asarray(np.nan_to_num(costs, nan=np.inf))
