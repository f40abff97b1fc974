"""Removing overlays: fill, unblend, search the result again, and restore grain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from inpaint_studio.core.arrays import Mask, Pixels
from inpaint_studio.core.detection.residues import detect_residues_steps
from inpaint_studio.core.detection.selection import analyse_selection_steps
from inpaint_studio.core.events import EventGenerator, scale_progress
from inpaint_studio.core.masks.regions import Detection, rasterize_regions
from inpaint_studio.core.unblending.grain import restore_grain_steps
from inpaint_studio.core.unblending.photo import unblend_steps
from inpaint_studio.files.decoded_image import DecodedImage
from inpaint_studio.files.dictionary import Dictionary
from inpaint_studio.workflows.backing_removal import clear_bars_steps, invert_panels_steps
from inpaint_studio.workflows.defect_removal import remove_defects_steps
from inpaint_studio.workflows.detection_input import (
    convert_for_detection,
    create_normalized_image,
    get_value_range,
)
from inpaint_studio.workflows.recipe import Recipe
from inpaint_studio.workflows.repair import InpaintingInput, repair_photo_steps
from inpaint_studio.workflows.tiled_overlays import invert_pattern_steps

# After unblending, the balanced fill leads the quick one by only about 0.1 dB.
MAX_BALANCED_PIXEL_COUNT = 60_000


@dataclass(frozen=True, eq=False)
class RemovalResult:
    pixels: Pixels
    residues: list[Detection]  # what still looks like an overlay; never confident


def segment_region_steps(
    decoded_image: DecodedImage, pixels: Pixels, region: Mask
) -> EventGenerator[Mask]:
    """Return the mask of the overlays that `region` loosely covers.

    A part of it in which no strokes are found is kept whole, and left to unblending.
    """
    convert_to_rgb = partial(convert_for_detection, decoded_image)
    areas = yield from analyse_selection_steps(pixels, region, convert_to_rgb)
    regions = (area.detection.region if area.detection else area.area for area in areas)
    return rasterize_regions(regions, region.shape)


def repair_selection_steps(
    inpainting_input: InpaintingInput,
    detections: Sequence[Detection],
    decoded_image: DecodedImage,
    recipe: Recipe,
    dictionary: Dictionary | None,
) -> EventGenerator[RemovalResult]:
    """Repair what the user marked: overlays are unblended, and all else is filled.

    Where `inpainting_input.mask` covers one of `detections`, its kind decides.
    """
    mask = inpainting_input.mask
    detected_mask, defect_mask = (
        mask & rasterize_regions((d.region for d in detections if d.is_overlay == kind), mask.shape)
        for kind in (True, False)
    )
    painted_mask = mask & ~detected_mask & ~defect_mask
    convert_to_rgb = partial(convert_for_detection, decoded_image)
    steps = analyse_selection_steps(inpainting_input.image, painted_mask, convert_to_rgb)
    areas = yield from scale_progress(steps, 0, 0.05)
    overlays = (area.detection.region for area in areas if area.detection and area.is_overlay)
    hole_mask = rasterize_regions(
        (area.area for area in areas if not area.is_overlay), painted_mask.shape
    )
    hole_mask |= defect_mask
    overlay_mask = (rasterize_regions(overlays, painted_mask.shape) | detected_mask) & ~hole_mask
    hole_count = int(np.count_nonzero(hole_mask))
    split = 0.05 + 0.95 * hole_count / max(hole_count + int(np.count_nonzero(overlay_mask)), 1)
    pixels = inpainting_input.image
    if hole_count:
        exclusion_mask = inpainting_input.exclusion_mask
        if overlay_mask.any():
            exclusion_mask = (
                overlay_mask if exclusion_mask is None else exclusion_mask | overlay_mask
            )
        holes = replace(inpainting_input, mask=hole_mask, exclusion_mask=exclusion_mask)
        hole_steps = remove_defects_steps(holes, detections, decoded_image, recipe, dictionary)
        pixels = yield from scale_progress(hole_steps, 0.05, split)
        if not overlay_mask.any():
            return RemovalResult(pixels, [])
    remainder = replace(inpainting_input, image=pixels, mask=overlay_mask)
    removal_steps = remove_overlays_steps(remainder, decoded_image, recipe, dictionary)
    return (yield from scale_progress(removal_steps, split, 1))


def remove_overlays_steps(
    inpainting_input: InpaintingInput,
    decoded_image: DecodedImage,
    recipe: Recipe,
    dictionary: Dictionary | None,
) -> EventGenerator[RemovalResult]:
    """Remove the overlays that `inpainting_input.mask` covers. Pixels near the mask may change too.

    `decoded_image` says how the values of `inpainting_input.image`, a part or an edited copy of it,
    are coded.
    """
    if decoded_image.colour_model != "cmyk":
        image = create_normalized_image(decoded_image, inpainting_input.image)
        pattern_steps = invert_pattern_steps(image, inpainting_input, recipe.fill.texture)
        inpainting_input = yield from scale_progress(pattern_steps, 0, 0)
    bar_steps = clear_bars_steps(inpainting_input, decoded_image, recipe, dictionary)
    inpainting_input = yield from scale_progress(bar_steps, 0, 0)
    if not inpainting_input.mask.any():
        return RemovalResult(inpainting_input.image.copy(), [])
    panel_steps = invert_panels_steps(inpainting_input, decoded_image)
    inpainting_input = yield from scale_progress(panel_steps, 0, 0.02)
    mask = inpainting_input.mask
    fill_recipe = recipe.changed(texture=0)
    if recipe.fill.effort == "balanced" and np.count_nonzero(mask) > MAX_BALANCED_PIXEL_COUNT:
        fill_recipe = fill_recipe.changed(effort="quick")
    fill_steps = repair_photo_steps(inpainting_input, fill_recipe, dictionary)
    pixels = yield from scale_progress(fill_steps, 0.02, 0.5)
    estimate = replace(inpainting_input, image=pixels)
    value_range = get_value_range(decoded_image)
    unblending_steps = unblend_steps(
        inpainting_input.colour_channels, estimate.colour_channels, mask, value_range
    )
    regions = yield from scale_progress(unblending_steps, 0.5, 0.8)
    convert_to_rgb = partial(convert_for_detection, decoded_image)
    search_steps = detect_residues_steps(pixels, mask, convert_to_rgb)
    residues = yield from scale_progress(search_steps, 0.8, 0.85)
    if recipe.fill.texture and recipe.fill.method == "refined":
        exclusion_mask = estimate.compute_colour_exclusion_mask()
        for index, region in enumerate(regions):
            steps = restore_grain_steps(
                estimate.colour_channels, region, exclusion_mask, recipe.fill
            )
            start, stop = (0.85 + 0.05 * step / len(regions) for step in (index, index + 1))
            yield from scale_progress(steps, start, stop)
    if residues:
        # Unblending took these pixels for the photo's, so this time they are only filled.
        residue_mask = rasterize_regions((residue.region for residue in residues), pixels.shape)
        fill_steps = repair_photo_steps(
            replace(estimate, mask=residue_mask), recipe, dictionary or Dictionary.load_builtin()
        )
        pixels = yield from scale_progress(fill_steps, 0.9, 0.97)
        search_steps = detect_residues_steps(pixels, residue_mask, convert_to_rgb)
        residues = yield from scale_progress(search_steps, 0.97, 1)
    return RemovalResult(pixels, residues)
