"""Weighing each candidate defect by its visibility and by the harm of a wrong fill."""

from dataclasses import dataclass

import numpy as np

from inpaint_studio.core.arrays import Floats
from inpaint_studio.core.detection.defect_features import DefectFeatures

Curve = tuple[tuple[float, ...], tuple[float, ...]]  # inputs and outputs, interpolated linearly


@dataclass(frozen=True)
class DefectScoringParameters:
    # A logistic regression on synthetic damage, weighted by each candidate's area and contrast.
    intercept: float = 2
    evidence_weight: float = 1.1
    width_logit: float = -0.65  # per doubling
    contrast_logit: float = -0.65  # per doubling
    contrast_offset: float = 4  # levels of 255
    overlap_logit: float = -1.75  # times the square root of the ring overlap
    # By the ratio of contrast to clutter: a defect on a plain sky shows, and its fill does not.
    visibility_logits: Curve = ((8, 30), (0, 1.5))
    clutter_logits: Curve = ((5, 15), (0, -1))  # by levels of 255
    mole_logit: float = -1.5  # for a dark speck on the colour of skin
    max_mole_length: int = 16  # pixels
    # Twigs branch and come in crowds. The input is the nearby area over that of a straight stroke.
    crowding_logits: Curve = ((2, 4), (0, -3))
    crowding_weights: Curve = ((14, 20, 120, 200), (0, 1, 1, 0))  # by length
    # The prior rises with the photo's clear defects per megapixel.
    clear_logit: float = 2
    clear_length: float = 40  # pixels; a longer defect counts as several
    min_prior_pixel_count: float = 0.2e6
    clean_prior_logit: float = -2.2
    prior_gains: Curve = ((10, 40, 120, 300), (0, 1, 2.7, 3.4))
    prior_weights: Curve = ((2.5, 5), (1, 0))  # by width; dust is no evidence for a wide defect


PARAMETERS = DefectScoringParameters()


def compute_defect_logits(features: DefectFeatures, pixel_count: int) -> Floats:
    """Return the logit of each candidate in a photo of `pixel_count` pixels."""
    megapixel_count = max(pixel_count, PARAMETERS.min_prior_pixel_count) / 1e6
    crowding = features.nearby_area / (features.length * features.width)
    twig_logits = np.interp(crowding, *PARAMETERS.crowding_logits)
    twig_logits *= np.interp(features.length, *PARAMETERS.crowding_weights)
    is_clear = _compute_shape_logits(features) + twig_logits > PARAMETERS.clear_logit
    clear_count = (features.length[is_clear] / PARAMETERS.clear_length).clip(1).sum()
    prior_gain = np.interp(clear_count / megapixel_count, *PARAMETERS.prior_gains)
    weights = np.interp(features.width, *PARAMETERS.prior_weights)
    return np.asarray(compute_isolated_logits(features) + twig_logits + prior_gain * weights)


def compute_isolated_logits(features: DefectFeatures) -> Floats:
    """Return each candidate's logit on an otherwise clean photo. Above 0, it is repaired."""
    logits = _compute_shape_logits(features) + PARAMETERS.clean_prior_logit
    visibility = abs(features.contrast) / features.clutter.clip(1)
    logits += np.interp(visibility, *PARAMETERS.visibility_logits)
    logits += np.interp(features.clutter, *PARAMETERS.clutter_logits)
    is_mole = (features.contrast < 0) & (features.length <= PARAMETERS.max_mole_length)
    return np.asarray(logits + PARAMETERS.mole_logit * is_mole * features.skin_fraction)


def _compute_shape_logits(features: DefectFeatures) -> Floats:
    contrast = abs(features.contrast) + PARAMETERS.contrast_offset
    logits = PARAMETERS.intercept + PARAMETERS.evidence_weight * features.evidence
    logits += PARAMETERS.width_logit * np.log2(features.width.clip(1))
    logits += PARAMETERS.contrast_logit * np.log2(contrast)
    return np.asarray(logits + PARAMETERS.overlap_logit * np.sqrt(features.ring_overlap))
