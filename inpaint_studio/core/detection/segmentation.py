"""From candidates to the masks of their strokes, halos and panels."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy import ndimage
from scipy.special import expit

from inpaint_studio.core.arrays import Floats, Mask
from inpaint_studio.core.detection.candidates import Candidate
from inpaint_studio.core.detection.compression import find_lossless_ink
from inpaint_studio.core.detection.halo import select_smooth_halo
from inpaint_studio.core.detection.ink import find_missed_ink
from inpaint_studio.core.detection.overlay_pyramid import (
    CELL_SIZE,
    DetectionLevel,
)
from inpaint_studio.core.detection.panels import fit_panel
from inpaint_studio.core.detection.scoring import compute_geometry_logit
from inpaint_studio.core.events import EventGenerator, scale_progress
from inpaint_studio.core.inference import ALIGNMENT
from inpaint_studio.core.masks.morphology import dilate_mask, upsample_nearest
from inpaint_studio.core.masks.regions import (
    CONNECTIVITY_8,
    Detection,
    MaskRegion,
    merge_regions,
)
from inpaint_studio.core.resampling import downsample_mask, upsample_bilinear


@dataclass(frozen=True)
class SegmentationParameters:
    max_segmented_type_size: float = 80  # pixels of a level
    search_radius: float = 0.35  # type sizes around a candidate, in which its pixels are sought
    mask_logit: float = 0
    min_stroke_logit: float = 1.7  # the upper quartile; texture that resembles type has less
    clear_stroke_logit: float = 3.2  # a detection's score loses what its strokes lack of this
    footprint_logit: float = -1
    rim_logit: float = 0.3  # a pixel that is this surely in the footprint is masked too
    max_pinhole_area: int = 24  # pixels of a level; an unmasked island would seed the fill with ink
    halo_radius: int = 2  # pixels of a level, around the footprint
    ringing_radius: int = 10  # pixels of a level; the footprint's margin on a smooth background
    halo_window_size: int = 25  # pixels of a level
    panel_margin: int = 2  # pixels of a level


PARAMETERS = SegmentationParameters()


def segment_candidates_steps(
    levels: Sequence[DetectionLevel], candidates: Sequence[Candidate], shape: tuple[int, ...]
) -> EventGenerator[list[Detection | None]]:
    """Segment each candidate at the finest level at which its type is not too large."""
    groups: dict[DetectionLevel, list[Candidate]] = {}
    for candidate in candidates:
        min_factor = candidate.type_size / PARAMETERS.max_segmented_type_size
        level = next((level for level in levels if level.factor >= min_factor), levels[-1])
        groups.setdefault(level, []).append(candidate)
    detections = {}
    cell_side = CELL_SIZE * levels[0].factor
    for index, (level, group) in enumerate(groups.items()):
        areas = [_compute_search_area(candidate, cell_side, level) for candidate in group]
        required_mask = np.zeros(level.rgb.shape[:2], bool)
        for area, _ in areas:
            required_mask[area.box.slices] |= area.mask
        steps = level.segment_steps(required_mask)
        logits = yield from scale_progress(steps, index / len(groups), (index + 1) / len(groups))
        for candidate, (area, core) in zip(group, areas, strict=True):
            detections[candidate] = _extract_detection(candidate, area, core, logits, level, shape)
    return [detections[candidate] for candidate in candidates]


def _compute_search_area(
    candidate: Candidate, cell_side: int, level: DetectionLevel
) -> tuple[MaskRegion, Mask]:
    """Return where the candidate's pixels may lie on `level`, and its own cells in that box."""
    radius = ceil(PARAMETERS.search_radius * candidate.type_size / cell_side)
    factor = cell_side / level.factor  # pixels of the level per cell; below 1 on coarse levels
    alignment = ceil(1 / factor)
    grid_shape = [ceil(length / factor) for length in level.rgb.shape[:2]]
    cell_box = candidate.cells.box.expand(radius, tuple(grid_shape))
    cell_box = cell_box.downscale(alignment).scale(alignment)
    cells = candidate.cells.crop_mask(cell_box)
    box = cell_box.scale(cell_side).downscale(level.factor).expand(0, level.rgb.shape)
    area, core = (
        upsample_nearest(downsample_mask(mask, alignment), ceil(factor), box.shape)
        for mask in (dilate_mask(cells, radius), cells)
    )
    return MaskRegion(box, area), core


def _extract_detection(
    candidate: Candidate,
    area: MaskRegion,
    core: Mask,
    logits: Floats,
    level: DetectionLevel,
    shape: tuple[int, ...],
) -> Detection | None:
    """Return the strokes in `area` that touch `core`, with their panel, at the photo's size."""
    factor = level.factor
    type_size = candidate.type_size / factor
    window = area.box.expand(ALIGNMENT + ceil(type_size), level.rgb.shape)
    mask_logits, footprint_logits = logits[:, *window.slices].astype(np.float32)
    search_mask = area.crop_mask(window)
    strokes = (mask_logits > PARAMETERS.mask_logit) & search_mask
    seeds = strokes & MaskRegion(area.box, core).crop_mask(window)
    stroke_logit = float(np.quantile(mask_logits[seeds], 0.75)) if seeds.any() else 0
    if stroke_logit <= PARAMETERS.min_stroke_logit:
        return None
    seeds &= mask_logits > PARAMETERS.min_stroke_logit
    strokes = ndimage.binary_propagation(seeds, CONNECTIVITY_8, strokes)
    footprint = strokes | (footprint_logits > PARAMETERS.footprint_logit) & search_mask
    footprint = ndimage.binary_propagation(strokes, CONNECTIVITY_8, footprint)
    ink = find_lossless_ink(level.rgb[window.slices], strokes) if factor == 1 else None
    missed = find_missed_ink(level.rgb[window.slices], strokes, type_size)
    missed = dilate_mask(missed & ~footprint, PARAMETERS.halo_radius) | missed
    footprint |= missed
    if ink is not None:
        halo = dilate_mask(strokes, 1)  # faint antialiasing
        halo = select_smooth_halo(level.rgb[window.slices], halo, PARAMETERS.halo_window_size)
        halo |= ink & dilate_mask(strokes, PARAMETERS.halo_radius)
    else:
        halo = dilate_mask(footprint, PARAMETERS.halo_radius)
        halo = select_smooth_halo(level.rgb[window.slices], halo, PARAMETERS.halo_window_size)
        halo |= footprint & (footprint_logits > PARAMETERS.rim_logit)
        halo |= _find_pinholes(strokes | halo)
        ringing = dilate_mask(footprint, PARAMETERS.ringing_radius)
        footprint |= select_smooth_halo(level.rgb[window.slices], ringing, ALIGNMENT * 3)
    halo |= missed
    box = window.scale(factor).expand(0, shape)
    mask = upsample_bilinear(mask_logits, factor, box.shape) > PARAMETERS.mask_logit
    mask &= upsample_nearest(dilate_mask(strokes, 1), factor, box.shape)
    mask = dilate_mask(mask, factor // 2)
    region = MaskRegion.from_mask(mask | upsample_nearest(halo, factor, box.shape), *box[:2])
    if region is None:
        return None
    lettering = region
    if panel := fit_panel(level, MaskRegion(window, strokes), type_size):
        panel = (
            panel.expand(PARAMETERS.panel_margin, level.rgb.shape).scale(factor).expand(0, shape)
        )
        region = merge_regions([region, MaskRegion(panel, np.ones(panel.shape, bool))]) or region
    footprint = upsample_nearest(dilate_mask(footprint, 1), factor, box.shape)
    full_footprint = merge_regions([region, MaskRegion(box, footprint)])
    logit = candidate.logit + compute_geometry_logit(
        np.argwhere(seeds), type_size, candidate.is_rectified
    )
    logit += min(stroke_logit - PARAMETERS.clear_stroke_logit, 0)
    return Detection(region, float(expit(logit)), False, "text", full_footprint, lettering)


def _find_pinholes(mask: Mask) -> Mask:
    labels, _ = ndimage.label(~mask)
    return np.asarray(np.bincount(labels.ravel())[labels] <= PARAMETERS.max_pinhole_area)
