"""Exemplar synthesis for a whole image: which parts of a mask get it, and in which tiles."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from inpaint_studio.core.arrays import Floats, Mask, Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.events import EventGenerator, Textured, scale_progress
from inpaint_studio.core.fill.exemplar import synthesize_hole_steps
from inpaint_studio.core.fill.level import PyramidLevel, sum_2x2_blocks
from inpaint_studio.core.fill.working_image import compute_distance_transform
from inpaint_studio.core.settings import FillSettings
from inpaint_studio.core.tiling import OccupancyGrid

BLOCK_SIZE = 4  # pixels; the resolution at which a hole's width is measured


@dataclass(frozen=True)
class SynthesisParameters:
    # A pixel's uncertainty is the Gaussian-weighted fraction of its surroundings that is hole. It
    # is 0.48 at the centre of a band 31 pixels wide, and of a disc 55 pixels wide.
    uncertainty_std: float = 24  # pixels
    uncertainty_range: tuple[float, float] = (0.41, 0.48)  # over which the strength rises to 1
    spread_radius: int = 48  # pixels; carries the strength from a hole's centre to its ends
    # Strokes near a wide hole keep their estimate, except within `core_margin` of a deep pixel.
    min_core_depth: int = 12  # pixels
    core_margin: int = 24  # pixels
    min_complete_strength: float = 0.9  # a pixel with less still needs grain

    base_margin: int = 48  # pixels around a tile in which sources are sought
    margin_per_depth: float = 2
    tile_overlap_per_depth: float = 1  # of the next tile's hole, which is solved but not stored
    # A tile may always be this large, or the given multiple of the squared depth if that is more.
    max_tile_hole_pixel_count: int = 300_000
    tile_hole_per_squared_depth: int = 16
    window_per_hole_pixel: int = 6


PARAMETERS = SynthesisParameters()


def synthesize_texture_steps(
    image: Pixels, mask: Mask, exclusion_mask: Mask | None, settings: FillSettings
) -> EventGenerator[Mask]:
    """Give the wide parts of `mask` real texture from the rest of `image`, in place.

    Parameters
    ----------
    image : ndarray of shape (H, W, C)
        Holds an estimate in `mask`, which guides the synthesis.
    mask : ndarray of shape (H, W)
        The estimated pixels. No other pixel changes, and none of them is a source.
    exclusion_mask : ndarray of shape (H, W) or None
        Pixels outside `mask` that have no influence on the result.
    settings : FillSettings
        `texture` scales the change, and `seed` selects one of many plausible results.

    Returns
    -------
    ndarray of shape (H, W)
        The pixels that were synthesized in full, and so need no grain.
    """
    completed_mask = np.zeros(mask.shape, bool)
    box = Box.from_mask(mask)
    if box is None or not settings.texture:
        return completed_mask
    box = box.expand(int(3 * PARAMETERS.uncertainty_std), mask.shape)
    strengths, depths = _measure_blocks(mask[box.slices])
    if not strengths.any():
        return completed_mask
    pending_mask = np.zeros(mask.shape, bool)
    is_selected = (strengths > 0).repeat(BLOCK_SIZE, axis=0).repeat(BLOCK_SIZE, axis=1)
    pending_mask[box.slices] = mask[box.slices] & is_selected[: box.shape[0], : box.shape[1]]
    level = PyramidLevel(image, mask, exclusion_mask, image.dtype)
    tiles = _split_into_tiles(pending_mask[box.slices], float(depths.max()))
    for index, relative_tile in enumerate(tiles):
        tile = relative_tile.translate(box.top, box.left)
        rows, columns = np.nonzero(pending_mask[tile.slices])
        rows, columns = rows + tile.top, columns + tile.left
        blocks = (rows - box.top) // BLOCK_SIZE, (columns - box.left) // BLOCK_SIZE
        progress = (index + 1) / len(tiles)
        depth = float(depths[blocks].max())
        steps = _synthesize_tile_steps(level, pending_mask, tile, depth, settings.seed)
        updates = yield from scale_progress(steps, index / len(tiles), progress)
        pending_mask[tile.slices] = False
        if updates is not None:
            values = image[rows, columns] + settings.texture * strengths[blocks][:, None] * updates
            completed_mask[rows, columns] = strengths[blocks] >= PARAMETERS.min_complete_strength
            yield level.store_pixels(Textured, rows, columns, values, progress)
    return completed_mask


def _measure_blocks(mask: Mask) -> tuple[Floats, Floats]:
    """Return the strength of the synthesis, from 0 to 1, and the depth in pixels of each block."""
    counts = sum_2x2_blocks(sum_2x2_blocks(mask.astype(np.uint8)))
    is_solid = counts == BLOCK_SIZE**2
    depths = BLOCK_SIZE * compute_distance_transform(is_solid).clip(1, max(counts.shape))
    is_core = depths >= PARAMETERS.min_core_depth
    fractions = counts / np.float32(BLOCK_SIZE**2)
    uncertainty = ndimage.gaussian_filter(fractions, PARAMETERS.uncertainty_std / BLOCK_SIZE)
    low, high = PARAMETERS.uncertainty_range
    strengths = ((uncertainty - low) / (high - low)).clip(0, 1) * is_core
    strengths = ndimage.maximum_filter(strengths, 2 * PARAMETERS.spread_radius // BLOCK_SIZE + 1)
    strengths *= ndimage.maximum_filter(is_core, 2 * PARAMETERS.core_margin // BLOCK_SIZE + 1)
    return ndimage.gaussian_filter(strengths, 1, radius=2), depths


def _compute_margin(depth: float) -> int:
    return PARAMETERS.base_margin + int(PARAMETERS.margin_per_depth * depth)


def _split_into_tiles(mask: Mask, max_depth: float) -> list[Box]:
    max_hole_pixel_count = max(
        PARAMETERS.max_tile_hole_pixel_count,
        int(PARAMETERS.tile_hole_per_squared_depth * max_depth**2),
    )
    return OccupancyGrid(mask).split_into_tiles(
        _compute_margin(max_depth),
        max_hole_pixel_count,
        PARAMETERS.window_per_hole_pixel * max_hole_pixel_count,
    )


def _synthesize_tile_steps(
    level: PyramidLevel, pending_mask: Mask, tile: Box, depth: float, seed: int
) -> EventGenerator[Floats | None]:
    """Return the (n, C) updates of the pending pixels in `tile`, or None if it has no source."""
    window = tile.expand(_compute_margin(depth), pending_mask.shape)
    estimated_mask, invalid_mask = level.get_window_masks(window)
    is_pending = pending_mask[window.slices]
    tile = tile.relative_to(window)
    solved = tile.expand(int(PARAMETERS.tile_overlap_per_depth * depth), window.shape).slices
    hole_mask = np.zeros_like(is_pending)
    hole_mask[solved] = is_pending[solved]
    # Other pending pixels are still smooth, so they must not pass for the hole's surroundings.
    window_level = PyramidLevel(
        level.pixels[window.slices], hole_mask, invalid_mask | is_pending, level.dtype
    )
    source_mask = ~(estimated_mask | invalid_mask)
    updates = yield from synthesize_hole_steps(window_level, source_mask, depth, seed)
    is_in_tile = np.zeros_like(hole_mask)
    is_in_tile[tile.slices] = True
    return None if updates is None else updates[is_in_tile[hole_mask]]
