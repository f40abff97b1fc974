"""Which segmented candidates are confident, from what the detector's crops do not show it.

Software draws text exactly level, or at a deliberate angle. A camera sees a sign a little tilted.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from inpaint_studio.core.arrays import Indices
from inpaint_studio.core.masks.regions import Detection


@dataclass(frozen=True)
class ScoringParameters:
    confident_logit: float = 4
    supported_logit: float = 2.9  # is enough where a confident overlay has type of the same size
    max_size_ratio: float = 1.5  # between type sizes that count as the same
    min_line_length: float = 2.5  # type sizes; the tilt of a shorter line cannot be measured
    max_tilt: float = 6  # degrees; any more is deliberate
    steep_logit: float = 0
    tilt_step: float = 0.25  # degrees
    # The logit that is added at each tilt in degrees, with linear interpolation.
    tilts: tuple[float, ...] = (0.25, 0.5, 0.75, 1)
    tilt_logits: tuple[float, ...] = (1, 0, 0, -1)
    max_rule_std: float = 0.1  # type sizes, across its length; text has twice as much
    rule_logit: float = -2  # a straight line with no text is usually an edge in the scene
    max_point_count: int = 20_000


PARAMETERS = ScoringParameters()


def compute_geometry_logit(points: Indices, type_size: float, is_rectified: bool = False) -> float:
    """Return the evidence for an overlay in the shape of strokes at (row, column) `points`."""
    points = points[:: len(points) // PARAMETERS.max_point_count + 1]
    rows, columns = (points - points.mean(axis=0)).T
    variances = np.linalg.eigvalsh(np.cov(rows, columns, bias=True))
    if variances[0] < (PARAMETERS.max_rule_std * type_size) ** 2:
        return PARAMETERS.rule_logit
    if is_rectified:
        return PARAMETERS.steep_logit
    if np.ptp(columns) < PARAMETERS.min_line_length * type_size:
        return 0
    if abs(np.degrees(np.arctan(rows @ columns / (columns @ columns)))) > PARAMETERS.max_tilt:
        return PARAMETERS.steep_logit

    def compute_sharpness(degrees: float) -> float:
        """The row profile has the sharpest steps, at the baselines, when they are level."""
        sheared = points[:, 0] - np.rint(np.tan(np.radians(degrees)) * columns).astype(int)
        profile = np.bincount(sheared - sheared.min())
        return float((np.diff(profile, prepend=0, append=0) ** 2).sum())

    tilts = np.arange(-PARAMETERS.max_tilt, PARAMETERS.max_tilt, PARAMETERS.tilt_step)
    tilt = abs(max(tilts, key=compute_sharpness))
    return float(np.interp(tilt, PARAMETERS.tilts, PARAMETERS.tilt_logits))


def mark_confident(detections: Sequence[Detection], type_sizes: Sequence[float]) -> list[Detection]:
    """Return `detections` with `is_confident` set. `type_sizes` has one size for each."""
    logits = logit([detection.confidence for detection in detections])
    log_sizes = np.log(type_sizes)
    is_confident = logits > PARAMETERS.confident_logit
    size_ratios = np.exp(abs(log_sizes[:, None] - log_sizes[is_confident]))
    is_supported = (size_ratios < PARAMETERS.max_size_ratio).any(axis=1)
    is_confident |= is_supported & (logits > PARAMETERS.supported_logit)
    return [
        replace(detection, is_confident=bool(flag))
        for detection, flag in zip(detections, is_confident, strict=True)
    ]
