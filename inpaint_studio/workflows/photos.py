"""The work on one photo file: detecting its damage, and repairing it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from inpaint_studio.core.arrays import Mask, Pixels, find_changed_pixels
from inpaint_studio.core.detection.detect import select_in_area
from inpaint_studio.core.detection.sensor_dust import Spot, convert_to_detections
from inpaint_studio.core.events import EventGenerator, scale_progress
from inpaint_studio.core.masks.regions import Detection, rasterize_regions
from inpaint_studio.files import export_log
from inpaint_studio.files.dictionary import Dictionary
from inpaint_studio.files.disk import wrap_file_errors
from inpaint_studio.files.masks import (
    DEFECT_TARGETS,
    read_defect_target,
    read_hole_mask,
    read_mask,
    read_overlay_mask,
)
from inpaint_studio.files.photo import Photo
from inpaint_studio.workflows import known_overlays
from inpaint_studio.workflows.defect_removal import remove_scratches_steps, remove_sensor_dust_steps
from inpaint_studio.workflows.detection_input import detect_damage_steps
from inpaint_studio.workflows.overlay_removal import remove_overlays_steps, segment_region_steps
from inpaint_studio.workflows.recipe import Recipe
from inpaint_studio.workflows.repair import InpaintingInput, repair_photo_steps


@dataclass(frozen=True, eq=False)
class RestoreResult:
    mask: Mask  # no other pixel changes
    overlay_mask: Mask | None = None  # the overlays, if they are unblended and not just filled
    detections: list[Detection] = field(default_factory=list)  # and residues, after a repair
    pixels: Pixels | None = None  # None if nothing is marked
    defect_target: str | None = None  # of the search that gave `mask`, if it was for defects
    notes: list[str] = field(default_factory=list)  # sentences for the report


def build_mask_steps(
    photo: Photo, recipe: Recipe, mask_file: Path | None, spots: Sequence[Spot] | None = None
) -> EventGenerator[RestoreResult]:
    """`spots`, the photo's sensor dust from a `DustSurvey`, replace the search."""
    shape = photo.pixels.shape
    invert = recipe.files.invert_mask
    if recipe.files.overlay:
        overlay = known_overlays.read_overlay(recipe.files.overlay)
        matte = yield from known_overlays.fit_overlay_steps(
            photo.decoded_image, photo.pixels, overlay
        )
        if not matte:
            return _report_missing_overlay(photo)
        return RestoreResult(known_overlays.rasterize_matte(matte, shape))
    if not mask_file:
        settings = recipe.detect
        if spots is None:
            detections = yield from detect_damage_steps(photo.decoded_image, photo.pixels, settings)
        else:
            detections = convert_to_detections(spots, shape, settings.sensitivity)
            detections = select_in_area(detections, settings.area, shape)
        mask = rasterize_regions(
            (detection.region for detection in detections if detection.is_confident), shape
        )
        if settings.target in DEFECT_TARGETS:
            return RestoreResult(mask, None, detections, defect_target=settings.target)
        return RestoreResult(mask, mask if settings.target == "text" else None, detections)
    if recipe.files.region:
        region = read_mask(mask_file, shape, invert)
        mask = yield from segment_region_steps(photo.decoded_image, photo.pixels, region)
        return RestoreResult(mask, mask)
    if not invert and (overlay_mask := read_overlay_mask(mask_file, shape)) is not None:
        return RestoreResult(overlay_mask, overlay_mask)
    if not invert and (defect_target := read_defect_target(mask_file)):
        return RestoreResult(read_mask(mask_file, shape), defect_target=defect_target)
    record = export_log.find_record(mask_file)
    # A mask that we saved is never inverted, however much of the photo it covers.
    read = read_mask if record and record.is_mask and not invert else read_hole_mask
    return RestoreResult(read(mask_file, shape, invert))


def restore_photo_steps(
    photo: Photo, recipe: Recipe, mask_file: Path | None, spots: Sequence[Spot] | None = None
) -> EventGenerator[RestoreResult]:
    """Detect and repair, as the command line, the review and `restore` do.

    An overlay that is "shared" must first go through `resolve_shared_overlay_steps`.
    """
    if recipe.files.overlay:
        return (yield from _remove_known_overlay_steps(photo, recipe))
    split = 0.02 if mask_file else 0.4
    result = yield from scale_progress(build_mask_steps(photo, recipe, mask_file, spots), 0, split)
    if not result.mask.any():
        return result
    inpainting_input, dictionary = _load_repair_inputs(photo, result.mask, recipe)
    with wrap_file_errors(photo.path, "it could not be repaired"):
        if result.overlay_mask is None:
            image = photo.decoded_image
            if result.defect_target == "sensor-dust":
                repair_steps = remove_sensor_dust_steps(inpainting_input, image)
            elif result.defect_target == "scratches":
                repair_steps = remove_scratches_steps(
                    inpainting_input, result.mask, image, recipe, dictionary
                )
            else:
                repair_steps = repair_photo_steps(inpainting_input, recipe, dictionary)
            return replace(result, pixels=(yield from scale_progress(repair_steps, split, 1)))
        steps = remove_overlays_steps(inpainting_input, photo.decoded_image, recipe, dictionary)
        removal = yield from scale_progress(steps, split, 1)
    changed_mask = find_changed_pixels(photo.pixels, removal.pixels) | result.mask
    return RestoreResult(
        changed_mask, result.mask, result.detections + removal.residues, removal.pixels
    )


def _remove_known_overlay_steps(photo: Photo, recipe: Recipe) -> EventGenerator[RestoreResult]:
    overlay = known_overlays.read_overlay(recipe.files.overlay)
    inpainting_input, dictionary = _load_repair_inputs(photo, None, recipe)
    with wrap_file_errors(photo.path, "it could not be repaired"):
        removal = yield from known_overlays.remove_known_overlay_steps(
            inpainting_input, photo.decoded_image, overlay, recipe, dictionary
        )
    if not removal:
        return _report_missing_overlay(photo)
    changed_mask = find_changed_pixels(photo.pixels, removal.pixels) | removal.mask
    return RestoreResult(changed_mask, pixels=removal.pixels)


def _report_missing_overlay(photo: Photo) -> RestoreResult:
    empty_mask = np.zeros(photo.pixels.shape[:2], bool)
    return RestoreResult(empty_mask, notes=[known_overlays.NOT_FOUND_MESSAGE])


def _load_repair_inputs(
    photo: Photo, mask: Mask | None, recipe: Recipe
) -> tuple[InpaintingInput, Dictionary | None]:
    files = recipe.files
    exclusion_mask = read_mask(files.exclude, photo.pixels.shape) if files.exclude else None
    inpainting_input = InpaintingInput.validate_input(
        photo.pixels, mask, exclusion_mask, photo.decoded_image.has_alpha
    )
    return inpainting_input, Dictionary.load(files.dictionary) if files.dictionary else None
