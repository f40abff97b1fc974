"""Changing the sensitivity of detections without a new search."""

from collections.abc import Sequence
from dataclasses import replace

from scipy.special import expit, logit

from inpaint_studio.core.detection import defect_ranking, overlays
from inpaint_studio.core.detection.scoring import mark_confident
from inpaint_studio.core.masks.regions import Detection

DEFECT_KINDS = ("scratch", "dust", "sensor-dust")


def apply_sensitivity(
    detections: Sequence[Detection], searched_sensitivity: float, new_sensitivity: float
) -> list[Detection]:
    """Return `detections` with the confidence that they have at `new_sensitivity`.

    Parameters
    ----------
    detections
        The unmodified result of a search. Kinds that have no sensitivity are returned as they are.
    searched_sensitivity, new_sensitivity
        The sensitivity of that search, and the one to apply, each from 0 to 1.

    Returns
    -------
    list of Detection
        One for each input, in the same order and with the same region. A higher sensitivity never
        makes a confident detection uncertain, and a lower one never does the reverse.
    """
    change = new_sensitivity - searched_sensitivity
    results = list(detections)
    if not change:
        return results
    texts = {}
    for index, detection in enumerate(detections):
        if detection.kind in DEFECT_KINDS:
            offset = change * defect_ranking.PARAMETERS.sensitivity_logit_range
            shifted = _add_logit(detection, offset)
            results[index] = replace(shifted, is_confident=shifted.confidence > 0.5)
        elif detection.kind == "text":
            offset = change * overlays.PARAMETERS.sensitivity_logit_range
            texts[index] = _add_logit(detection, offset)
    # A detection does not store its type size, which the shorter side of its lettering estimates.
    type_sizes = [min((text.lettering or text.region).box.shape) for text in texts.values()]
    for index, text in zip(texts, mark_confident(list(texts.values()), type_sizes), strict=True):
        flags = (text.is_confident, detections[index].is_confident)
        results[index] = replace(text, is_confident=any(flags) if change > 0 else all(flags))
    return results


def _add_logit(detection: Detection, offset: float) -> Detection:
    return replace(detection, confidence=float(expit(logit(detection.confidence) + offset)))
