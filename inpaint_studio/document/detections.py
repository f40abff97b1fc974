"""Edits of a document's detections. A detection is accepted while the mask covers it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from inpaint_studio.core.arrays import Mask
from inpaint_studio.core.detection.thresholds import apply_sensitivity
from inpaint_studio.core.masks.regions import Detection, MaskRegion, merge_regions
from inpaint_studio.core.settings import DetectSettings
from inpaint_studio.document.repaired_image import DetectionState, RepairedImage

ACCEPTED_COVERAGE_FRACTION = 0.5
# Fewer detections are painted one by one, which leaves the tiles between them valid.
MIN_MERGED_REGION_COUNT = 1000


def is_covered(detection: Detection, mask: Mask) -> bool:
    """Whether `mask`, of the shape of the detection's box, covers most of the detection."""
    covered_count = np.count_nonzero(mask & detection.region.mask)
    total_count = np.count_nonzero(detection.region.mask)
    return bool(covered_count > ACCEPTED_COVERAGE_FRACTION * total_count)


def is_accepted(image: RepairedImage, detection: Detection) -> bool:
    return is_covered(detection, image.mask[detection.region.box.slices])


def get_size(detection: Detection) -> int:
    """Return the longer side of the detection, in pixels."""
    return max(detection.region.box.shape)


def apply_search_result(
    image: RepairedImage, detections: Sequence[Detection], settings: DetectSettings
) -> None:
    """List `detections` and accept the confident ones, as one undo step.

    They replace those of a previous search for the same thing. Other accepted detections stay.
    """
    state = image.detection_state
    if not (detections or state.searched):
        return
    previous = state.searched_settings
    if previous and (previous.target, previous.colour) == (settings.target, settings.colour):
        searched_regions = {detection.region for detection in state.searched}
        repeated = [d for d in state.listed if d.region in searched_regions]
        _reject_detections(image, [d for d in repeated if is_accepted(image, d)])
    kept_detections = [d for d in state.listed if is_accepted(image, d)]
    _paint_regions(image, [d.region for d in detections if d.is_confident], True)
    listed = (*detections, *kept_detections)
    image.record_detections(DetectionState(listed, tuple(detections), settings))
    image.undo_stack.commit()


def replace_detections(
    image: RepairedImage, removed: Sequence[Detection], added: Sequence[Detection]
) -> None:
    """Change the list, but not the mask. The caller commits the undo step."""
    if not (removed or added):
        return
    state = image.detection_state
    removed_regions = {detection.region for detection in removed}
    listed, searched = (
        tuple(detection for detection in group if detection.region not in removed_regions)
        for group in (state.listed, state.searched)
    )
    image.record_detections(replace(state, listed=(*listed, *added), searched=searched))


def set_accepted(image: RepairedImage, detections: Sequence[Detection], accepted: bool) -> None:
    """Mask or unmask `detections`, as one undo step. Filters do not reverse a single choice."""
    if accepted:
        _paint_regions(image, [detection.region for detection in detections], True)
    else:
        _reject_detections(image, detections)
    if len(detections) == 1:
        state = image.detection_state
        decided_regions = state.decided_regions | {detections[0].region}
        image.record_detections(replace(state, decided_regions=decided_regions))
    image.undo_stack.commit()


def filter_detections(image: RepairedImage, sensitivity: float, max_size: int | None) -> bool:
    """Threshold the last search again, as one undo step. Return whether there was a search."""
    state = image.detection_state
    if not (state.searched and state.searched_settings):
        return False
    rescored = list(state.searched)
    if state.searched_settings.target != "colour":  # a colour matches or does not
        rescored = apply_sensitivity(rescored, state.searched_settings.sensitivity, sensitivity)
    filtered_regions = {detection.region for detection in state.searched} - state.decided_regions
    old_detections = [d for d in state.listed if d.region in filtered_regions]
    new_detections = [
        detection
        for detection in rescored
        if detection.region in filtered_regions
        and (not max_size or get_size(detection) <= max_size)
    ]
    old_regions = {d.region for d in old_detections if d.is_confident}
    new_regions = {d.region for d in new_detections if d.is_confident}
    dropped_regions = old_regions - new_regions
    _reject_detections(image, [d for d in old_detections if d.region in dropped_regions])
    _paint_regions(image, new_regions - old_regions, True)
    listed = (*new_detections, *(d for d in state.listed if d.region not in filtered_regions))
    image.record_detections(replace(state, listed=listed, max_size=max_size))
    image.undo_stack.commit()
    return True


def _reject_detections(image: RepairedImage, detections: Sequence[Detection]) -> None:
    """Unmask `detections`, except where they overlap an accepted neighbour."""
    if not detections:
        return
    regions = {detection.region for detection in detections}
    boxes = np.array([region.box for region in regions])
    neighbours = [
        detection
        for detection in image.detections
        if (box := detection.region.box)
        and detection.region not in regions
        and ((boxes[:, :2] < box[2:]) & (boxes[:, 2:] > box[:2])).all(axis=1).any()
        and is_accepted(image, detection)
    ]
    overlaps = [
        MaskRegion(region.box, region.mask & image.mask[region.box.slices])
        for region in (neighbour.region for neighbour in neighbours)
    ]
    _paint_regions(image, regions, False)
    _paint_regions(image, overlaps, True)


def _paint_regions(image: RepairedImage, regions: Iterable[MaskRegion], value: bool) -> None:
    region_list = list(regions)
    if len(region_list) >= MIN_MERGED_REGION_COUNT:
        image.paint_region(merge_regions(region_list), value)
    else:
        for region in region_list:
            image.paint_region(region, value)
