"""From a loose selection, such as a brush stroke or a box, to the overlays that it covers."""

from collections.abc import Callable
from dataclasses import dataclass

from inpaint_studio.core.arrays import Mask, Pixels
from inpaint_studio.core.detection.overlays import segment_overlays_steps
from inpaint_studio.core.events import EventGenerator, scale_progress
from inpaint_studio.core.inference import ALIGNMENT
from inpaint_studio.core.masks.regions import Detection, MaskRegion, find_clusters, group_nearby

CONTEXT_MARGIN = 96  # pixels around the selection that the networks see
# A painted area is taken for an overlay if the detector has this much evidence for one, and the
# overlay's bounding box spans this fraction of the area. Otherwise the user means all of it.
MIN_PROBABILITY = 0.15
MIN_BOX_FRACTION = 0.25
MIN_OVERLAY_LENGTH = 20  # pixels; a healed speck need not wait for the networks


@dataclass(frozen=True, eq=False)
class SelectedArea:
    """One connected part of a selection."""

    area: MaskRegion
    detection: Detection | None  # the strokes that it covers, however unlike an overlay they look

    @property
    def is_overlay(self) -> bool:
        """Whether the area was probably painted to select an overlay, and not to be filled."""
        if not self.detection or self.detection.confidence < MIN_PROBABILITY:
            return False
        shared_box = self.detection.region.box.intersection(self.area.box)
        spanned = self.area.mask[shared_box.relative_to(self.area.box).slices]
        return bool(spanned.sum() >= MIN_BOX_FRACTION * self.area.mask.sum())


def analyse_selection_steps(
    pixels: Pixels, selection: Mask, convert_to_rgb: Callable[[Pixels], Pixels]
) -> EventGenerator[list[SelectedArea]]:
    groups = group_nearby(selection, CONTEXT_MARGIN)
    areas = []
    for index, group in enumerate(groups):
        window = group.box.expand(max(CONTEXT_MARGIN, min(group.box.shape) // 2), pixels.shape)
        window = window.downscale(ALIGNMENT).scale(ALIGNMENT).expand(0, pixels.shape)
        parts = find_clusters(group.crop_mask(window))
        if max(group.box.shape) < MIN_OVERLAY_LENGTH:
            areas += [SelectedArea(part.translate(*window[:2]), None) for part in parts]
            continue
        steps = segment_overlays_steps(convert_to_rgb(pixels[window.slices]), parts)
        results = yield from scale_progress(steps, index / len(groups), (index + 1) / len(groups))
        for part, detection in zip(parts, results, strict=True):
            moved = detection.translate(*window[:2]) if detection else None
            areas.append(SelectedArea(part.translate(*window[:2]), moved))
    return areas
