"""From the detector's output on a pyramid to scored regions that may be overlays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from scipy import ndimage
from scipy.special import expit

from inpaint_studio.core.arrays import Floats
from inpaint_studio.core.detection.overlay_pyramid import CELL_SIZE, DetectionLevel
from inpaint_studio.core.masks.morphology import dilate_mask
from inpaint_studio.core.masks.regions import CONNECTIVITY_8, MaskRegion, find_components
from inpaint_studio.core.resampling import upsample_bilinear


@dataclass(frozen=True)
class CandidateParameters:
    min_coarse_type_size: float = 24  # pixels of a level; a finer level sees smaller type better
    usual_type_fraction: float = 0.1  # of the photo's short side
    size_penalty: float = 2  # logits per doubling beyond that, since such overlays are rare
    # Overlays cluster along the photo's top and bottom, and text in the scene does not.
    border_distances: tuple[float, float] = (0.08, 0.16)  # fractions of the photo's height
    border_logit: float = 1  # is added within the first distance, and fades out by the second
    small_type_fractions: tuple[float, float] = (0.012, 0.02)  # of the photo's short side
    small_type_logit: float = -2.5  # is added away from the border, and fades out likewise
    core_logit: float = 1.5  # the cells above it form a candidate
    min_core_cell_count: int = 4
    score_percentile: float = 75  # of a candidate's cells
    extensible_logit: float = 2.2  # a candidate that scores more is extended
    extension_logit: float = -0.7  # it takes in the cells above this, on its line
    extension_radius: float = 8  # type sizes
    line_margin: float = 0.3  # type sizes
    max_gap: float = 1  # type sizes, between the cells that it takes in
    min_elongation: float = 1.8  # of a region whose angle can be measured
    min_tilt: float = 0.17  # radians from the horizontal and from the vertical


PARAMETERS = CandidateParameters()


@dataclass(frozen=True, eq=False)
class Candidate:
    cells: MaskRegion  # on the grid of the finest level's cells
    type_size: float  # in pixels of the photo
    logit: float
    angle: float  # radians below the horizontal
    is_rectified: bool = False  # it was found in a rotated view, and is tilted in the photo

    @property
    def is_tilted(self) -> bool:
        return bool(PARAMETERS.min_tilt < abs(self.angle) < np.pi / 2 - PARAMETERS.min_tilt)


class CellMap:
    """For each cell of the finest level, the logit and type size of the level that is surest."""

    def __init__(self, levels: Sequence[DetectionLevel], logit_bias: float = 0) -> None:
        finest = levels[0]
        self.cell_side = CELL_SIZE * finest.factor  # in pixels of the photo
        usual_size = PARAMETERS.usual_type_fraction * min(finest.rgb.shape[:2]) * finest.factor
        self._logits = finest.logits + logit_bias
        self._type_sizes = finest.factor * finest.type_sizes
        for level in levels[1:]:
            logits, sizes = (
                upsample_bilinear(plane, level.factor // finest.factor, self._logits.shape)
                for plane in (level.logits + logit_bias, level.type_sizes)
            )
            excess = np.log2(level.factor * sizes / usual_size).clip(0)
            logits = logits - PARAMETERS.size_penalty * excess
            is_better = (logits > self._logits) & (sizes > PARAMETERS.min_coarse_type_size)
            self._logits = np.where(is_better, logits, self._logits)
            self._type_sizes = np.where(is_better, level.factor * sizes, self._type_sizes)

    def score_cells(self, cells: MaskRegion) -> Candidate:
        logits, sizes = (
            plane[cells.box.slices][cells.mask] for plane in (self._logits, self._type_sizes)
        )
        log_size = np.average(np.log(sizes), weights=expit(logits) + 1e-9)
        logit = np.percentile(logits, PARAMETERS.score_percentile)
        relative_row = (cells.get_points()[:, 0].mean() + 0.5) / len(self._logits)
        border_distance = min(relative_row, 1 - relative_row)
        type_fraction = np.exp(log_size) / (self.cell_side * min(self._logits.shape))
        interior_logit = np.interp(
            type_fraction, PARAMETERS.small_type_fractions, (PARAMETERS.small_type_logit, 0)
        )
        logit += np.interp(
            border_distance, PARAMETERS.border_distances, (PARAMETERS.border_logit, interior_logit)
        )
        return Candidate(cells, float(np.exp(log_size)), float(logit), _measure_angle(cells))

    def list_candidates(self) -> list[Candidate]:
        """Threshold with hysteresis, so that a clear word brings the rest of its line."""
        cores = [
            self.score_cells(cells)
            for cells in find_components(self._logits > PARAMETERS.core_logit)
            if np.count_nonzero(cells.mask) >= PARAMETERS.min_core_cell_count
        ]
        remaining = self._logits.copy()
        candidates = []
        for core in sorted(cores, key=lambda core: -core.logit):
            is_extensible = core.logit > PARAMETERS.extensible_logit
            is_free = np.isfinite(remaining[core.cells.box.slices][core.cells.mask])
            if is_free.all() or (is_free.any() and is_extensible):
                candidate = self._extend(core, remaining) if is_extensible else core
                remaining[candidate.cells.box.slices][candidate.cells.mask] = -np.inf
                candidates.append(candidate)
        return candidates

    def _extend(self, core: Candidate, logits: Floats) -> Candidate:
        type_cell_count = core.type_size / self.cell_side
        radius = ceil(PARAMETERS.extension_radius * type_cell_count)
        window = core.cells.box.expand(radius, logits.shape)
        seed = core.cells.crop_mask(window)
        offsets = np.tensordot((np.cos(core.angle), -np.sin(core.angle)), np.indices(seed.shape), 1)
        low, high = np.percentile(offsets[seed], [2, 98])
        margin = max(PARAMETERS.line_margin * type_cell_count, 1.5)
        is_on_line = (offsets > low - margin) & (offsets < high + margin)
        weak = seed | is_on_line & (logits[window.slices] > PARAMETERS.extension_logit)
        bridged = dilate_mask(weak, ceil(PARAMETERS.max_gap * type_cell_count / 2))
        mask = weak & ndimage.binary_propagation(seed, CONNECTIVITY_8, bridged)
        cells = MaskRegion.from_mask(mask, window.top, window.left) or core.cells
        return replace(core, cells=cells)


def _measure_angle(cells: MaskRegion) -> float:
    """Return the angle of a slender region below the horizontal, in radians, and otherwise 0."""
    variances, axes = np.linalg.eigh(np.cov(cells.get_points().T, bias=True))
    if variances[1] <= PARAMETERS.min_elongation**2 * variances[0]:
        return 0
    return float((np.arctan2(*axes[:, 1]) + np.pi / 2) % np.pi - np.pi / 2)
