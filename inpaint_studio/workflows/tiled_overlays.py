"""A pattern that is tiled over one photo: its detection, and its inversion before any fill.

A repair estimates the pattern again from the pixels, so a mask is all that has to be stored.
"""

import zlib
from collections import deque
from dataclasses import replace
from functools import partial

import numpy as np

from inpaint_studio.core.arrays import Mask, Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.events import Event, EventGenerator, map_events, scale_progress
from inpaint_studio.core.fill.working_image import compute_distance_transform
from inpaint_studio.core.masks.morphology import dilate_mask
from inpaint_studio.core.masks.regions import Detection, MaskRegion
from inpaint_studio.core.unblending.matting import recovery
from inpaint_studio.core.unblending.matting.images import NormalizedImage
from inpaint_studio.core.unblending.matting.pattern import Pattern, estimate_pattern_steps
from inpaint_studio.workflows.matte_removal import list_tiles, remove_matte_steps
from inpaint_studio.workflows.repair import InpaintingInput

MIN_MASK_EXTENT = 0.6  # of each side of the photo; a mask that spans less covers no pattern
FOOTPRINT_MARGIN = 2  # pixels

# Detected patterns with their photo's digest, which spare the repair an identical estimate.
_recent_patterns = deque[tuple[int | None, Pattern]](maxlen=2)


def detect_pattern_steps(
    image: NormalizedImage, pixels: Pixels
) -> EventGenerator[tuple[list[Detection], Pixels]]:
    """Return the pattern's detection, if any, and `pixels` without it, for the other detectors.

    `image` has the colour channels of `pixels`.
    """
    pattern = yield from scale_progress(estimate_pattern_steps(image), 0, 0.7)
    region = pattern and MaskRegion.from_mask(_render_support(pattern, image.box))
    if not pattern or not region:
        return [], pixels
    _recent_patterns.append((_compute_digest(image), pattern))
    pixels = pixels.copy()
    steps = remove_matte_steps(
        image, pixels[..., : image.pixels.shape[2]], image.box, partial(pattern.fit_matte, image), 0
    )
    yield from map_events(steps, lambda event: Event(0.7 + 0.3 * event.progress))
    footprint = MaskRegion.from_mask(dilate_mask(region.crop_mask(image.box), FOOTPRINT_MARGIN))
    return [Detection(region, 1, True, "pattern", footprint)], pixels


def invert_pattern_steps(
    image: NormalizedImage, inpainting_input: InpaintingInput, texture: float
) -> EventGenerator[InpaintingInput]:
    """Return the input with the pattern inverted where its mask covers it, and the rest masked."""
    mask = inpainting_input.mask
    box = Box.from_mask(mask)
    if not box or min(np.divide(box.shape, mask.shape)) < MIN_MASK_EXTENT:
        return inpainting_input
    digest = _compute_digest(image) if _recent_patterns else None
    pattern = dict(_recent_patterns.copy()).get(digest)
    pattern = pattern or (yield from scale_progress(estimate_pattern_steps(image), 0, 0.6))
    if not pattern:
        return inpainting_input
    support_mask = _render_support(pattern, image.box)
    allowed_mask = dilate_mask(mask & support_mask, recovery.PARAMETERS.halo_radius)
    pixels = inpainting_input.image.copy()
    output = pixels[..., : image.pixels.shape[2]]
    steps = remove_matte_steps(
        image, output, image.box, partial(pattern.fit_matte, image), texture, allowed_mask
    )
    hole_mask = yield from scale_progress(steps, 0.6, 1)
    # Another overlay continues where it crosses a stroke of the pattern.
    stroke_radius = int(compute_distance_transform(pattern.cell.support_mask).max()) + 1
    hole_mask |= mask & dilate_mask(mask & ~support_mask, stroke_radius)
    return replace(inpainting_input, image=pixels, mask=hole_mask)


def _compute_digest(image: NormalizedImage) -> int:
    checksum = zlib.crc32(np.ascontiguousarray(image.pixels).data)
    return hash((checksum, image.pixels.shape, image.black, image.span))


def _render_support(pattern: Pattern, box: Box) -> Mask:
    mask = np.zeros(box.shape, bool)
    for tile in list_tiles(box):
        mask[tile.slices] = pattern.render_matte(tile).support_mask
    return mask
