"""The job that computes the fill of a region of a document."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from inpaint_studio.core.arrays import Floats, find_changed_pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.events import (
    AtomsUpdated,
    Event,
    EventGenerator,
    PixelsChanged,
    map_events,
)
from inpaint_studio.core.masks.regions import Detection, MaskRegion, find_clusters
from inpaint_studio.document import detections
from inpaint_studio.document.repaired_image import PAINTED_KIND, RepairedImage
from inpaint_studio.document.timeline import FrameQueue, FrameQueueUpdated, Timeline, crop_frame
from inpaint_studio.files.dictionary import Dictionary
from inpaint_studio.files.project import Repair
from inpaint_studio.workflows.overlay_removal import repair_selection_steps
from inpaint_studio.workflows.recipe import Recipe
from inpaint_studio.workflows.repair import InpaintingInput, repair_photo_steps

LOCAL_FILL_MARGIN_PIXELS = 256  # around the region, in addition to the region's longer side


@dataclass(frozen=True, eq=False)
class FillResult:
    """The result of a fill, which `Document.apply_fill_result` applies to the photo."""

    repairs: tuple[Repair, ...]
    dictionary: Dictionary | None  # if the fill learned one
    repaired_detections: list[Detection]
    residues: list[Detection]  # remnants of overlays
    frame_queue: FrameQueue


def get_local_window(document: RepairedImage, region: MaskRegion) -> Box:
    """Return the surroundings that a local fill of `region` reads."""
    return region.box.expand(LOCAL_FILL_MARGIN_PIXELS + max(region.box.shape), document.shape)


def create_inpainting_input(
    document: RepairedImage, region: MaskRegion | None, window: Box | None = None
) -> InpaintingInput:
    """Crop to `window`, with `region` as the hole. Other masked pixels are excluded."""
    window = window or document.box
    hole_mask = region.crop_mask(window) if region else np.zeros(window.shape, bool)
    exclusion_mask = None
    if document.pixel_counts["exclusion"]:
        exclusion_mask = document.layers["exclusion"][window.slices].copy()
    masked_count = np.count_nonzero(document.mask[region.box.slices] & region.mask) if region else 0
    if document.pixel_counts["mask"] > masked_count:
        other_holes = document.mask[window.slices] & ~hole_mask
        exclusion_mask = other_holes if exclusion_mask is None else exclusion_mask | other_holes
    return InpaintingInput.validate_input(
        document.image[window.slices], hole_mask, exclusion_mask, document.decoded_image.has_alpha
    )


def fill_region_steps(
    document: RepairedImage,
    region: MaskRegion,
    recipe: Recipe,
    dictionary: Dictionary | None = None,
    *,
    surroundings_only: bool = False,
    unblend: bool = True,
) -> EventGenerator[FillResult]:
    """Compute the fill of `region` without modifying the document.

    With `surroundings_only`, only a window around `region` is read.
    With `unblend`, overlays in `region` are unblended after the fill.
    """
    if recipe.files.dictionary:  # such a recipe never learns one
        dictionary = dictionary or document.dictionary
    window = get_local_window(document, region) if surroundings_only else document.box
    inpainting_input = create_inpainting_input(document, region, window)
    touched_detections = [
        detection
        for detection in document.detections
        if (region.crop_mask(detection.region.box) & detection.region.mask).any()
    ]
    frame_queue = FrameQueue(Timeline(region, document.image))
    yield FrameQueueUpdated(0, frame_queue)
    learned_atoms: Floats | None = None

    def convert_event(event: Event) -> Event:
        nonlocal learned_atoms
        if isinstance(event, PixelsChanged):
            if frame := crop_frame(event, window, frame_queue.timeline.box):
                frame_queue.frames.append(frame)
            return FrameQueueUpdated(event.progress, frame_queue)
        if isinstance(event, AtomsUpdated) and not surroundings_only:
            learned_atoms = event.atoms
        return event

    residues = []
    if unblend:
        local_detections = [_crop_detection(detection, window) for detection in touched_detections]
        removal_steps = repair_selection_steps(
            inpainting_input, local_detections, document.decoded_image, recipe, dictionary
        )
        removal = yield from map_events(removal_steps, convert_event)
        pixels = removal.pixels
        residues = [residue.translate(*window[:2]) for residue in removal.residues]
    else:
        fill_steps = repair_photo_steps(inpainting_input, recipe, dictionary)
        pixels = yield from map_events(fill_steps, convert_event)
    yield Event(1)
    changed_mask = find_changed_pixels(inpainting_input.image, pixels)
    changed_mask[region.box.relative_to(window).slices] |= region.mask
    yield Event(1)
    get_kind = _create_kind_lookup(touched_detections)
    repairs = []
    for cluster in find_clusters(changed_mask):
        values = pixels[cluster.box.slices][cluster.mask]
        repaired_region = cluster.translate(*window[:2])
        repairs.append(Repair(repaired_region, values, get_kind(repaired_region)))
    return FillResult(
        tuple(repairs),
        None if learned_atoms is None else Dictionary(learned_atoms),
        [d for d in touched_detections if detections.is_covered(d, region.crop_mask(d.region.box))],
        residues,
        frame_queue,
    )


def _crop_detection(detection: Detection, window: Box) -> Detection:
    """Return the part of `detection` that is in `window`, in the window's coordinates."""
    box = detection.region.box.intersection(window)
    region = MaskRegion(box, detection.region.crop_mask(box))
    return replace(detection, region=region).translate(-window.top, -window.left)


def _create_kind_lookup(candidates: Sequence[Detection]) -> Callable[[MaskRegion], str]:
    """Return a function that names a region after the detection that overlaps it most."""
    boxes = np.reshape([detection.region.box for detection in candidates], (-1, 4))

    def get_kind(region: MaskRegion) -> str:
        is_near = (boxes[:, :2] < region.box[2:]) & (boxes[:, 2:] > region.box[:2])
        overlap_counts = {PAINTED_KIND: 0}
        for index in np.flatnonzero(is_near.all(axis=1)).tolist():
            detection = candidates[index]
            count = np.count_nonzero(detection.region.crop_mask(region.box) & region.mask)
            overlap_counts[detection.kind] = overlap_counts.get(detection.kind, 0) + int(count)
        return max(overlap_counts, key=overlap_counts.__getitem__)

    return get_kind
