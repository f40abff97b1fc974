"""Estimating how likely a repair is to leave a visible trace, by which a review is ordered."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from inpaint_studio.core.arrays import Mask, Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.masks.morphology import dilate_mask
from inpaint_studio.core.masks.regions import Detection, MaskRegion, group_nearby
from inpaint_studio.files.colour import SrgbConverter
from inpaint_studio.files.decoded_image import DecodedImage

WARNING_RISK = 0.5  # from this risk on, the review warns and names the cause


@dataclass(frozen=True)
class RiskParameters:
    residue_risk: float = 0.95
    # Of an uncertain detection with the confidence 0 and 1.
    uncertain_risk_range: tuple[float, float] = (WARNING_RISK, 0.9)
    max_fill_risk: float = 0.9
    context_margin_pixels: int = 12
    max_window_side_pixels: int = 1024  # a larger window is subsampled
    texture_sigma_pixels: float = 5  # finer detail counts as texture
    # A mask is generous. Only the pixels that change by this many 8-bit levels were truly hidden.
    min_hidden_change_levels: float = 32
    pooling_sigma_pixels: float = 6
    # A fill's score is the texture's amplitude in 8-bit levels, times the square root of the
    # hidden area's depth in pixels. At this score, its risk is half of `max_fill_risk`.
    half_risk_score: float = 24


PARAMETERS = RiskParameters()


@dataclass(frozen=True)
class TraceRisk:
    value: float  # from 0 to 1; it ranks photos, and is not a calibrated probability
    note: str  # the causes that reach `WARNING_RISK`
    boxes: list[Box]  # where those causes are, by descending risk


def estimate_trace_risk(
    decoded_image: DecodedImage, repaired: Pixels, hole_mask: Mask, detections: Sequence[Detection]
) -> TraceRisk:
    """Rate `repaired`, in which `hole_mask` was filled and uncertain `detections` were not."""
    unrepaired = [detection for detection in detections if not detection.is_confident]
    residue_risks = [
        (PARAMETERS.residue_risk, detection.region.box)
        for detection in unrepaired
        if detection.kind == "residue"
    ]
    uncertain_risks = [
        (
            float(np.interp(detection.confidence, (0, 1), PARAMETERS.uncertain_risk_range)),
            detection.region.box,
        )
        for detection in unrepaired
        if detection.kind != "residue"
    ]
    converter = SrgbConverter(decoded_image)
    scores = [
        (_score_fill(decoded_image.pixels, repaired, hole_mask, group, converter), group.box)
        for group in group_nearby(hole_mask, PARAMETERS.context_margin_pixels)
    ]
    fill_risks = [
        (PARAMETERS.max_fill_risk * score / (score + PARAMETERS.half_risk_score), box)
        for score, box in scores
    ]
    risks_by_note = {
        "Part of an overlay may remain.": residue_risks,
        f"Low-confidence detections not repaired: {len(uncertain_risks)}.": uncertain_risks,
        "A wide fill lies on busy texture.": fill_risks,
    }
    risks = sorted(residue_risks + uncertain_risks + fill_risks, reverse=True)
    notes = [
        note
        for note, cause_risks in risks_by_note.items()
        if any(risk >= WARNING_RISK for risk, _ in cause_risks)
    ]
    return TraceRisk(
        max((risk for risk, _ in risks), default=0),
        " ".join(notes),
        [Box(*map(int, box)) for risk, box in risks if risk >= WARNING_RISK],
    )


def _score_fill(
    original: Pixels,
    repaired: Pixels,
    hole_mask: Mask,
    group: MaskRegion,
    convert_to_srgb: SrgbConverter,
) -> float:
    """Return the highest local score of `group`. Texture is measured on the known pixels only."""
    window = group.box.expand(PARAMETERS.context_margin_pixels, hole_mask.shape)
    stride = -(-max(window.shape) // PARAMETERS.max_window_side_pixels)
    unknown_mask = hole_mask[window.slices][::stride, ::stride]
    before, after = (
        convert_to_srgb(pixels[window.slices][::stride, ::stride]).astype(np.float32)
        for pixels in (original, repaired)
    )
    is_changed = abs(after - before).max(axis=2) > PARAMETERS.min_hidden_change_levels
    hidden_mask = ndimage.binary_closing(is_changed) & unknown_mask
    grey = after.mean(axis=2)
    detail = grey - ndimage.gaussian_filter(grey, PARAMETERS.texture_sigma_pixels)
    source_mask = ~dilate_mask(unknown_mask, 1)
    if not source_mask.any():
        return 0
    nearest_indices = ndimage.distance_transform_edt(
        ~source_mask, return_distances=False, return_indices=True
    )
    sigma = PARAMETERS.pooling_sigma_pixels
    energy = ndimage.gaussian_filter(detail**2 * source_mask, sigma)[*nearest_indices]
    energy /= ndimage.gaussian_filter(np.float32(source_mask), sigma)[*nearest_indices]
    squared_scores = energy * ndimage.distance_transform_edt(hidden_mask) * stride
    return float(np.sqrt(ndimage.gaussian_filter(squared_scores, sigma).max()))
