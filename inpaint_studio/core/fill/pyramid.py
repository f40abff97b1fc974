"""Coarse-to-fine filling.

Wide holes are initialized from a fill at half resolution, and thin ones by onion peeling.
"""

from dataclasses import dataclass

import numpy as np

from inpaint_studio.core.boxes import Box
from inpaint_studio.core.events import (
    Event,
    EventGenerator,
    Refined,
    RingFilled,
    Textured,
    scale_progress,
)
from inpaint_studio.core.fill.level import PyramidLevel
from inpaint_studio.core.fill.texture import add_texture_steps
from inpaint_studio.core.fill.tile import FillJob, Tile
from inpaint_studio.core.fill.working_image import WorkingImage, compute_distance_transform
from inpaint_studio.core.tiling import OccupancyGrid

COARSE_PROGRESS_FRACTION = 0.25


@dataclass(frozen=True)
class PyramidParameters:
    tile_margin: int = 32  # pixels; covers the block-matching radius and one patch
    # The margin grows with the hole depth, because wide holes take texture from further away.
    tile_margin_per_depth: int = 2
    max_tile_margin: int = 128  # pixels
    # The context that is downsampled around wide holes, in multiples of their maximum depth. It
    # amounts to about one tile margin at the coarsest level.
    context_per_depth: int = 8
    # A wide hole extends this many pixels beyond `min_wide_depth` from its deep pixels.
    wide_hole_padding: int = 3


PARAMETERS = PyramidParameters()


def fill_level_steps(job: FillJob, level: PyramidLevel) -> EventGenerator[None]:
    """Fill `level` in place, tile by tile, recursing to a coarser level for wide holes."""
    grid = OccupancyGrid(level.hole_mask)
    tile_boxes = grid.split_into_tiles(PARAMETERS.tile_margin, job.preset.max_tile_hole_pixel_count)
    progress = 0.0
    if job.preset.min_wide_depth:
        wide_box, max_depth = yield from _find_wide_holes_steps(
            level, tile_boxes, job.preset.min_wide_depth
        )
        if wide_box:
            progress = COARSE_PROGRESS_FRACTION
            context = PARAMETERS.context_per_depth * max_depth
            coarse = level.downsample_box(wide_box.expand(context, level.hole_mask.shape))
            yield _report_border_ring(level, coarse, tile_boxes)
            yield from scale_progress(fill_level_steps(job, coarse), 0, progress)
            for box in tile_boxes:
                rows, columns = np.nonzero(level.hole_depth[box.slices])
                if len(rows):
                    rows, columns = rows + box.top, columns + box.left
                    values = level.interpolate_from_coarse(coarse, rows, columns)
                    yield level.store_pixels(Refined, rows, columns, values, progress)
    progress_per_pixel = (1 - progress) / max(grid.total_count, 1)
    for box in tile_boxes:
        hole_pixel_count = np.count_nonzero(level.hole_mask[box.slices])
        end_progress = min(progress + progress_per_pixel * hole_pixel_count, 1)
        tile_steps = Tile(job, level, box, _compute_tile_margin(level, box)).fill_steps()
        yield from scale_progress(tile_steps, progress, end_progress)
        progress = end_progress


def add_grain_steps(job: FillJob, level: PyramidLevel, amount: float) -> EventGenerator[None]:
    """Add grain to the hole of `level`, tile by tile. The hole must hold an estimate."""
    grid = OccupancyGrid(level.hole_mask)
    tile_boxes = grid.split_into_tiles(PARAMETERS.tile_margin, job.preset.max_tile_hole_pixel_count)
    for index, box in enumerate(tile_boxes):
        window = box.expand(_compute_tile_margin(level, box), level.hole_mask.shape)
        hole_mask, invalid_mask = level.get_window_masks(window)
        image = WorkingImage.from_estimated_pixels(
            level.pixels[window.slices], hole_mask, invalid_mask
        )
        target_mask = np.zeros_like(image.hole_mask)
        target_mask[box.relative_to(window).slices] = level.hole_mask[box.slices]
        hole_depth = image.pad_plane(level.hole_depth[window.slices] * hole_mask)
        steps = add_texture_steps(image, target_mask, hole_depth, amount, job.seed)
        progress = (index + 1) / len(tile_boxes)
        yield from scale_progress(steps, index / len(tile_boxes), progress)
        rows, columns = np.nonzero(target_mask)
        values = image.get_pixel_values(np.flatnonzero(target_mask))
        level.mark_filled(box)
        yield level.store_pixels(
            Textured, rows + window.top, columns + window.left, values, progress
        )


def _compute_tile_margin(level: PyramidLevel, box: Box) -> int:
    extra_margin = PARAMETERS.tile_margin_per_depth * int(level.hole_depth[box.slices].max())
    return min(PARAMETERS.tile_margin + extra_margin, PARAMETERS.max_tile_margin)


def _report_border_ring(level: PyramidLevel, coarse: PyramidLevel, tile_boxes: list[Box]) -> Event:
    """Return the ring that downsampling filled: wide hole pixels in a known pixel of `coarse`."""
    top, left = level.locate_coarse_origin(coarse)
    is_border = np.zeros_like(coarse.hole_mask)
    for box in tile_boxes:
        rows, columns = np.nonzero(level.hole_depth[box.slices])
        is_border[(rows + box.top - top) // 2, (columns + box.left - left) // 2] = True
    rows, columns = np.nonzero(is_border & ~coarse.hole_mask)
    if not len(rows):
        return Event(0)
    return coarse.store_pixels(RingFilled, rows, columns, coarse.pixels[rows, columns], 0)


def _find_wide_holes_steps(
    level: PyramidLevel, tile_boxes: list[Box], min_wide_depth: float
) -> EventGenerator[tuple[Box | None, int]]:
    """Write `level.hole_depth`. Return the wide holes' bounding box and maximum depth."""
    bounding_box = None
    max_depth = 0
    for box in tile_boxes:
        window = box.expand(PARAMETERS.tile_margin, level.hole_mask.shape)
        hole_mask, invalid_mask = level.get_window_masks(window)
        depth = compute_distance_transform(hole_mask | invalid_mask) * hole_mask
        if depth.max() > min_wide_depth:
            tile = box.relative_to(window).slices
            distance_to_deep = compute_distance_transform(depth <= min_wide_depth)
            is_near_deep = distance_to_deep <= min_wide_depth + PARAMETERS.wide_hole_padding
            wide_mask = (hole_mask & is_near_deep)[tile]
            if wide_box := Box.from_mask(wide_mask):
                level.hole_depth[box.slices] = np.rint(depth[tile].clip(max=255)) * wide_mask
                wide_box = wide_box.translate(box.top, box.left)
                bounding_box = bounding_box.union(wide_box) if bounding_box else wide_box
                max_depth = max(max_depth, int(depth[tile].max()) + 1)
        yield Event(0)
    return bounding_box, max_depth
