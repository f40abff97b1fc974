"""Finding whole overlays: text with its icons, rules, shadows and panels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from inpaint_studio.core.arrays import Pixels
from inpaint_studio.core.detection.candidates import Candidate, CellMap
from inpaint_studio.core.detection.overlay_pyramid import (
    CELL_SIZE,
    DetectionLevel,
    build_pyramid_steps,
)
from inpaint_studio.core.detection.rectification import RectifiedView
from inpaint_studio.core.detection.scoring import mark_confident
from inpaint_studio.core.detection.segmentation import segment_candidates_steps
from inpaint_studio.core.events import EventGenerator, scale_progress
from inpaint_studio.core.inference import BACKGROUND_LOGIT
from inpaint_studio.core.masks.regions import Detection, MaskRegion
from inpaint_studio.core.resampling import downsample_mask


@dataclass(frozen=True)
class OverlayParameters:
    sensitivity_logit_range: float = 6  # from sensitivity 0 to 1
    max_angle_difference: float = 0.2  # radians, between tilted lines that share a view
    view_margins: tuple[float, float] = (6, 14)  # type sizes, across and along those lines
    max_view_type_size: float = 64  # pixels; a view of larger type is reduced


PARAMETERS = OverlayParameters()

type SizedDetection = tuple[Detection, float]  # with the size of its type in pixels


def detect_overlays_steps(rgb: Pixels, sensitivity: float) -> EventGenerator[list[Detection]]:
    """Return the overlays of an 8-bit RGB image."""
    levels = yield from scale_progress(build_pyramid_steps(rgb), 0, 0.6)
    logit_bias = PARAMETERS.sensitivity_logit_range * (sensitivity - 0.5)
    cell_map = CellMap(levels, logit_bias)
    candidates = cell_map.list_candidates()
    tilted = _select_tilted_group(candidates)
    upright = [candidate for candidate in candidates if candidate not in tilted]
    results = yield from scale_progress(_segment_steps(levels, upright, rgb.shape), 0.6, 0.8)
    if tilted:
        steps = _detect_tilted_steps(rgb, tilted, cell_map.cell_side, logit_bias)
        results += yield from scale_progress(steps, 0.8, 1)
    return mark_confident([result[0] for result in results], [result[1] for result in results])


def segment_overlays_steps(
    rgb: Pixels, regions: Sequence[MaskRegion]
) -> EventGenerator[list[Detection | None]]:
    """Return the text and graphics that each region loosely covers, however unlike an overlay."""
    levels = yield from scale_progress(build_pyramid_steps(rgb), 0, 0.5)
    cell_map = CellMap(levels)
    candidates = []
    for region in regions:
        box = region.box.downscale(cell_map.cell_side)
        mask = downsample_mask(region.crop_mask(box.scale(cell_map.cell_side)), cell_map.cell_side)
        candidates.append(cell_map.score_cells(MaskRegion(box, mask)))
    steps = segment_candidates_steps(levels, candidates, rgb.shape)
    return (yield from scale_progress(steps, 0.5, 1))


def _segment_steps(
    levels: Sequence[DetectionLevel], candidates: Sequence[Candidate], shape: tuple[int, ...]
) -> EventGenerator[list[SizedDetection]]:
    detections = yield from segment_candidates_steps(levels, candidates, shape)
    return [
        (detection, candidate.type_size)
        for detection, candidate in zip(detections, candidates, strict=True)
        if detection
    ]


def _select_tilted_group(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Return the tilted candidates at about the angle of the one with the most evidence."""
    tilted = [candidate for candidate in candidates if candidate.is_tilted]
    tilted.sort(key=lambda candidate: -candidate.logit * np.sqrt(candidate.cells.mask.sum()))
    limit = PARAMETERS.max_angle_difference
    return [candidate for candidate in tilted if abs(candidate.angle - tilted[0].angle) < limit]


def _detect_tilted_steps(
    rgb: Pixels, tilted: Sequence[Candidate], cell_side: int, logit_bias: float
) -> EventGenerator[list[SizedDetection]]:
    """Search again in a view in which these lines are level: the networks know that best."""
    type_size = tilted[0].type_size
    points = np.vstack([candidate.cells.get_points() for candidate in tilted]) * cell_side
    angles, weights = zip(*((c.angle, c.cells.mask.sum() ** 2) for c in tilted), strict=True)
    view = RectifiedView.from_points(
        points,
        float(np.average(angles, weights=weights)),
        np.multiply(PARAMETERS.view_margins, type_size),
        int(np.ceil(type_size / PARAMETERS.max_view_type_size)),
        rgb.shape,
    )
    levels = yield from scale_progress(build_pyramid_steps(view.render(rgb)), 0, 0.6)
    for level in levels:  # a line near the border would merge with its mirror image
        is_mirrored = view.find_mirrored_cells(
            level.logits.shape, CELL_SIZE * level.factor, rgb.shape
        )
        level.logits[is_mirrored] = BACKGROUND_LOGIT
    candidates = [
        replace(candidate, is_rectified=True)
        for candidate in CellMap(levels, logit_bias).list_candidates()
        if not candidate.is_tilted
    ]
    results = yield from scale_progress(_segment_steps(levels, candidates, view.shape), 0.6, 1)
    return [
        (mapped, size * view.factor)
        for detection, size in results
        if (mapped := view.map_detection(detection, rgb.shape))
    ]
