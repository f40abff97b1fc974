"""Searching a repaired photo for what is left of its overlays."""

from collections.abc import Callable

import numpy as np

from inpaint_studio.core.arrays import Mask, Pixels
from inpaint_studio.core.detection.overlays import detect_overlays_steps
from inpaint_studio.core.events import EventGenerator, scale_progress
from inpaint_studio.core.masks.morphology import dilate_mask
from inpaint_studio.core.masks.regions import Detection, group_nearby

CONTEXT_MARGIN = 96  # pixels around the repairs
MAX_DISTANCE = 8  # pixels from the repaired mask
MIN_NEARBY_FRACTION = 0.5  # of a detection; with less, it is a neighbour that was left on purpose
SENSITIVITY = 0.5  # fixed, so that a repair depends on its mask alone


def detect_residues_steps(
    pixels: Pixels, repaired_mask: Mask, convert_to_rgb: Callable[[Pixels], Pixels]
) -> EventGenerator[list[Detection]]:
    """Return the overlays that are still detected on or beside `repaired_mask`.

    Their confidence is that of the repair: the likelier the residue, the lower.
    """
    clusters = group_nearby(repaired_mask, CONTEXT_MARGIN)
    residues = []
    for index, cluster in enumerate(clusters):
        window = cluster.box.expand(CONTEXT_MARGIN, pixels.shape)
        steps = detect_overlays_steps(convert_to_rgb(pixels[window.slices]), SENSITIVITY)
        detections = yield from scale_progress(
            steps, index / len(clusters), (index + 1) / len(clusters)
        )
        if not detections:
            continue
        neighbourhood = dilate_mask(cluster.crop_mask(window), MAX_DISTANCE)
        for detection in detections:
            region = detection.region
            if np.mean(neighbourhood[region.box.slices][region.mask]) >= MIN_NEARBY_FRACTION:
                moved = region.translate(window.top, window.left)
                residues.append(
                    Detection(moved, 0.3 * (1 - detection.confidence), False, "residue")
                )
    return residues
