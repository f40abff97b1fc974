"""Telling a tiled overlay from a repeating part of the scene, such as a fence, brick or windows."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from inpaint_studio.core.arrays import Floats, Mask
from inpaint_studio.core.masks.regions import find_components
from inpaint_studio.core.unblending.matting.estimation import MatteEstimate
from inpaint_studio.core.unblending.matting.images import LEVEL, compute_gradients


@dataclass(frozen=True)
class CheckParameters:
    min_amplitude: float = 6 * LEVEL
    opacity_range: tuple[float, float] = (0.04, 0.85)
    max_coverage: float = 0.4  # of the cell, by the strong part of the overlay
    min_glyph_count: int = 2  # separate shapes in a cell; mortar and wire are one endless shape
    min_glyph_area: int = 8  # pixels
    max_straight_fraction: float = 0.92  # of the edges, along two directions
    max_dark_straight_fraction: float = 0.72  # windows in a shaded wall blend like dark ink
    min_background_std: float = 4 * LEVEL  # between repeats; else the photo itself repeats
    min_repeat_gain: float = 0.5  # of the estimate's contrast, for a repeat to count as present
    min_present_fraction: float = 0.85


PARAMETERS = CheckParameters()
ORIENTATION_BIN_COUNT = 36
ORIENTATION_WINDOW_BIN_COUNT = 5


def find_rejection_reason(
    estimate: MatteEstimate, samples: list[Floats], basis: Floats
) -> str | None:
    """Return why the repeating structure is no overlay, or None if it is one."""
    amplitude = abs(estimate.signature).mean(axis=2)
    peak = np.quantile(amplitude, 0.995)
    if peak < PARAMETERS.min_amplitude:
        return "too faint"
    strong_mask = amplitude > peak / 2
    if strong_mask.mean() > PARAMETERS.max_coverage:
        return "too dense"
    low, high = PARAMETERS.opacity_range
    if not low < np.median(estimate.matte.opacity[strong_mask]) < high:
        return "not translucent"
    if _count_glyphs(strong_mask, basis) < PARAMETERS.min_glyph_count:
        return "no separate shapes"
    is_dark = estimate.signature[strong_mask].mean() < 0
    limit = PARAMETERS.max_dark_straight_fraction if is_dark else PARAMETERS.max_straight_fraction
    if _measure_straight_fraction(amplitude) > limit:
        return "only straight edges"
    if _measure_background_std(samples) < PARAMETERS.min_background_std:
        return "no photo behind it"
    if _measure_present_fraction(estimate, samples) < PARAMETERS.min_present_fraction:
        return "only in part of the photo"
    return None


def _count_glyphs(mask: Mask, basis: Floats) -> int:
    """Count the bounded shapes whose centre is in the lattice cell at the centre of `mask`."""
    count = 0
    for component in find_components(mask):
        box = component.box
        offset = (np.add(box[:2], box[2:]) - mask.shape) / 2
        count += bool(
            component.mask.sum() >= PARAMETERS.min_glyph_area
            and max(np.divide(box.shape, mask.shape)) < 0.7
            and abs(offset @ np.linalg.inv(basis)).max() < 0.5
        )
    return count


def _measure_straight_fraction(amplitude: Floats) -> float:
    rows, columns = (ndimage.gaussian_filter(amplitude, 1, order) for order in ((1, 0), (0, 1)))
    histogram, _ = np.histogram(
        np.arctan2(rows, columns) % np.pi,
        ORIENTATION_BIN_COUNT,
        (0, np.pi),
        weights=rows**2 + columns**2,
    )
    total = histogram.sum()
    for _ in range(2):
        sums = ndimage.uniform_filter1d(histogram, ORIENTATION_WINDOW_BIN_COUNT, mode="wrap")
        window = np.arange(ORIENTATION_WINDOW_BIN_COUNT) - ORIENTATION_WINDOW_BIN_COUNT // 2
        histogram.put(sums.argmax() + window, 0, mode="wrap")
    return float(1 - histogram.sum() / total)


def _measure_background_std(samples: list[Floats]) -> float:
    values = np.ma.masked_invalid([sample[::4, ::4].mean(axis=2) for sample in samples])
    return float(np.ma.median(values.std(axis=0)))


def _measure_present_fraction(estimate: MatteEstimate, samples: list[Floats]) -> float:
    """Return the fraction of the samples' edge pixels that are in a repeat with the overlay."""
    matte = estimate.matte
    opacity_steps = compute_gradients(matte.opacity)
    ink_steps = compute_gradients(matte.premultiplied_ink)
    strengths = abs(compute_gradients(estimate.signature)).mean(axis=3)
    is_edge = strengths > 0.3 * np.quantile(strengths, 0.999)
    present_weight = total_weight = 0.0
    for sample in samples:
        differences = compute_gradients(sample)
        backgrounds = matte.invert(sample + differences / 2)[is_edge].clip(0, 1)
        predicted = ink_steps[is_edge] - backgrounds * opacity_steps[is_edge, None]
        observed = differences[is_edge]
        is_usable = abs(predicted) > LEVEL * 2  # false for NaN, and for ink on its own colour
        if is_usable.any():
            gain = np.median(observed[is_usable] / predicted[is_usable])
            present_weight += is_usable.sum() * (gain > PARAMETERS.min_repeat_gain)
            total_weight += is_usable.sum()
    return present_weight / max(total_weight, 1)
