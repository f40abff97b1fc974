"""Computing the repair that a review proposes for one photo."""

import json

from inpaint_studio.core.events import EventGenerator, scale_progress
from inpaint_studio.core.masks.regions import find_clusters
from inpaint_studio.document.review_item import MANUAL_FINGERPRINT, ReviewItem, ReviewStatus
from inpaint_studio.document.review_risk import WARNING_RISK, TraceRisk, estimate_trace_risk
from inpaint_studio.files.disk import wrap_file_errors
from inpaint_studio.files.project import PhotoReference, Project, Repair
from inpaint_studio.workflows.batch import compute_fingerprint
from inpaint_studio.workflows.dust_survey import DustSurvey
from inpaint_studio.workflows.mask_paths import MaskPaths
from inpaint_studio.workflows.photos import restore_photo_steps
from inpaint_studio.workflows.recipe import Recipe
from inpaint_studio.workflows.report import format_failure
from inpaint_studio.workflows.workers import MemoryBudget


def propose_repair_steps(
    item: ReviewItem,
    recipe: Recipe,
    mask_paths: MaskPaths,
    budget: MemoryBudget,
    survey: DustSurvey,
) -> EventGenerator[None]:
    """Update the item's proposal, unless it is current or manual. An error fails only `item`."""
    try:
        with wrap_file_errors(item.source, "it could not be repaired"):
            yield from _update_proposal_steps(item, recipe, mask_paths, budget, survey)
    except Exception as error:
        item.set_status(ReviewStatus("failed", note=format_failure(item.source, error)))


def _update_proposal_steps(
    item: ReviewItem,
    recipe: Recipe,
    mask_paths: MaskPaths,
    budget: MemoryBudget,
    survey: DustSurvey,
) -> EventGenerator[None]:
    mask_file = mask_paths.find_mask(item.source)
    repair_recipe = recipe.changed(format="same", strip_location=False)  # these affect only export
    fingerprint = json.dumps(compute_fingerprint(item.source, mask_file, repair_recipe))
    if item.status.job in (fingerprint, MANUAL_FINGERPRINT):
        return
    spots = yield from scale_progress(survey.confirm_spots_steps(item.source), 0, 0)
    with budget.open_photo(item.source) as photo:
        result = yield from restore_photo_steps(photo, recipe, mask_file, spots)
        pixels = photo.pixels if result.pixels is None else result.pixels
        repairs = tuple(Repair.from_image(region, pixels) for region in find_clusters(result.mask))
        hole_mask = result.mask if result.overlay_mask is None else result.overlay_mask
        risk = estimate_trace_risk(photo.decoded_image, pixels, hole_mask, result.detections)
        if recipe.files.overlay:
            # Inverting a known overlay recovers most of what it covered, so texture only ranks.
            risk = TraceRisk(risk.value * WARNING_RISK, "", [])
        has_proposal = bool(repairs or risk.boxes)
        if has_proposal:
            reference = PhotoReference.from_photo(photo)
            Project(reference, None, None, repairs, recipe.to_flat_dict()).save(item.project_path)
    item.set_status(
        ReviewStatus(
            "proposed" if has_proposal else "nothing-found",
            risk.value,
            " ".join([risk.note, *result.notes]).strip(),
            fingerprint,
            repaired=bool(repairs),
            warning_boxes=risk.boxes,
        )
    )
