"""Grain after unblending, for the pixels that were estimated and not recovered."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from inpaint_studio.core.arrays import Floats, Mask, Pixels, find_changed_pixels, quantise_values
from inpaint_studio.core.events import Event, EventGenerator, Textured, map_events, scale_progress
from inpaint_studio.core.fill.synthesis import synthesize_texture_steps
from inpaint_studio.core.fill.texture import add_texture_steps
from inpaint_studio.core.fill.working_image import WorkingImage, compute_distance_transform
from inpaint_studio.core.settings import FillSettings
from inpaint_studio.core.tiling import OccupancyGrid
from inpaint_studio.core.unblending.photo import UnblendedRegion

TILE_MARGIN = 48  # pixels in which source patches are sought
MAX_TILE_PIXEL_COUNT = 200_000
MIN_WIDE_DEPTH = 5.5  # pixels; a narrower mask only lacks the finest octave
AMPLITUDE_WINDOW_SIZE = 7  # pixels
SYNTHESIS_WINDOW_SIZE = 25  # pixels
# Synthesis fades in over these ratios of the expected error to the amplitude that it would add.
SYNTHESIS_ERROR_RATIOS = (0.35, 0.7)


def restore_grain_steps(
    image: Pixels, region: UnblendedRegion, exclusion_mask: Mask | None, settings: FillSettings
) -> EventGenerator[None]:
    """Add texture to `image` in place, nowhere stronger than the region's expected error."""
    pixels = image[region.box.slices]
    invalid_mask = ~np.isfinite(pixels).all(axis=2)
    if exclusion_mask is not None:
        invalid_mask |= exclusion_mask[region.box.slices] & ~region.mask
    wide_steps = _synthesize_wide_parts_steps(image, region, invalid_mask, settings)
    grain_mask = region.mask & ~(yield from scale_progress(wide_steps, 0, 0))
    tiles = OccupancyGrid(grain_mask).split_into_tiles(TILE_MARGIN, MAX_TILE_PIXEL_COUNT)
    for index, tile in enumerate(tiles):
        window = tile.expand(TILE_MARGIN, region.mask.shape)
        mask = region.mask[window.slices]
        canvas = WorkingImage.from_pixels(
            pixels[window.slices], np.zeros_like(mask), invalid_mask[window.slices]
        )
        canvas = replace(canvas, hole_mask=canvas.pad_plane(mask))
        own_mask = np.zeros_like(canvas.hole_mask)
        own_mask[tile.relative_to(window).slices] = grain_mask[tile.slices]
        depth = compute_distance_transform(canvas.hole_mask)
        depth *= depth.max() > MIN_WIDE_DEPTH
        smooth = canvas.planes.copy()
        steps = add_texture_steps(canvas, own_mask, depth, settings.texture, settings.seed)
        yield from scale_progress(steps, index / len(tiles), (index + 1) / len(tiles))
        texture = (canvas.planes - smooth) * canvas.value_span
        amplitude = _measure_amplitude((texture**2).mean(axis=0), own_mask, AMPLITUDE_WINDOW_SIZE)
        rows, columns = np.nonzero(own_mask)
        indices = (rows + window.top, columns + window.left)
        gain = np.minimum(region.error_std[indices] / amplitude, 1)
        pixels[indices] = quantise_values(
            pixels[indices] + (gain * texture[:, own_mask]).T, image.dtype
        )
        progress = (index + 1) / len(tiles)
        yield Textured(
            progress, indices[0] + region.box.top, indices[1] + region.box.left, pixels[indices]
        )


def _synthesize_wide_parts_steps(
    image: Pixels, region: UnblendedRegion, invalid_mask: Mask, settings: FillSettings
) -> EventGenerator[Mask]:
    """Copy real texture into wide, opaque parts, in place. Returns those that need no grain."""
    pixels = image[region.box.slices]
    synthesized = pixels.copy()
    steps = synthesize_texture_steps(synthesized, region.mask, invalid_mask, settings)
    completed_mask = yield from map_events(steps, lambda event: Event(event.progress))
    mask = find_changed_pixels(pixels, synthesized)
    if not mask.any():
        return completed_mask
    texture = np.where(mask[..., None], np.float32(synthesized) - np.float32(pixels), 0)
    amplitude, error_std = (
        _measure_amplitude(power, mask, SYNTHESIS_WINDOW_SIZE)
        for power in ((texture**2).mean(axis=2), mask * region.error_std**2)
    )
    gain = np.interp(error_std / amplitude, SYNTHESIS_ERROR_RATIOS, (0, 1))
    pixels[mask] = quantise_values(pixels[mask] + gain[:, None] * texture[mask], image.dtype)
    completed_mask[mask] &= gain > 0.5
    rows, columns = np.nonzero(mask)
    yield Textured(1, rows + region.box.top, columns + region.box.left, pixels[mask])
    return completed_mask


def _measure_amplitude(power: Floats, mask: Mask, window_size: int) -> Floats:
    """Return the local root mean square at each pixel of `mask`. `power` is 0 elsewhere."""
    total, coverage = (
        ndimage.uniform_filter(plane, window_size)[mask] for plane in (power, np.float32(mask))
    )
    return np.asarray(np.sqrt(total.clip(1e-20) / coverage))
