"""Completing an overlay's strokes with a colour model of its own ink.

The segmenter sees a small neighbourhood, so it can miss the inside of a thick stroke, a long
descender or a dot. They have the colour of the strokes that it did find.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from inpaint_studio.core.arrays import Floats, Indices, Mask, Pixels
from inpaint_studio.core.fill.working_image import compute_distance_transform
from inpaint_studio.core.masks.morphology import dilate_mask
from inpaint_studio.core.masks.regions import CONNECTIVITY_8

BIN_COUNT = 16  # for each channel


@dataclass(frozen=True)
class InkParameters:
    smoothing: float = 0.6  # bins
    min_relative_density: float = 0.15  # of a colour of the ink, to that of its commonest
    min_density: float = 0.008  # translucent ink has too many colours to reach it
    min_likelihood_ratio: float = 25  # of ink to background, for a pixel that starts a stroke
    weak_likelihood_ratio: float = 4  # for one that continues it
    background_distance: int = 3  # pixels from the strokes
    min_area: int = 4  # pixels
    min_seed_fraction: float = 0.35  # of a shape
    stroke_radius: float = 1.3  # type sizes from the strokes; a longer shape is in the scene
    dot_radius: float = 0.45  # the same for a shape that does not touch them
    min_hole_ink_fraction: float = 0.5


PARAMETERS = InkParameters()


def find_missed_ink(rgb: Pixels, strokes: Mask, type_size: float) -> Mask:
    """Return the shapes in the colour of `strokes` that continue them or lie close by."""
    bins = np.ravel_multi_index(
        tuple(np.moveaxis(rgb // (256 // BIN_COUNT), 2, 0)), (BIN_COUNT,) * 3
    )
    background = ~dilate_mask(strokes, PARAMETERS.background_distance)
    if not background.any():
        return np.zeros_like(strokes)
    ink_density, background_density = (
        _estimate_density(bins[mask]) for mask in (strokes, background)
    )
    is_ink = ink_density > PARAMETERS.min_relative_density * ink_density.max()
    is_ink &= ink_density > PARAMETERS.min_density
    ratios = (ink_density / (background_density + 1e-6)).astype(np.float32)
    seeds = (is_ink & (ratios > PARAMETERS.min_likelihood_ratio))[bins] & ~strokes
    candidates = (ratios > PARAMETERS.weak_likelihood_ratio)[bins] & ~strokes
    labels, _ = ndimage.label(candidates, CONNECTIVITY_8)
    min_counts = PARAMETERS.min_seed_fraction * _count_by_label(labels, candidates)
    is_accepted = _count_by_label(labels, seeds) >= min_counts.clip(PARAMETERS.min_area)
    distances = compute_distance_transform(~strokes)
    is_touching = _count_by_label(labels, distances < 2) > 0
    radii = type_size * np.where(is_touching, PARAMETERS.stroke_radius, PARAMETERS.dot_radius)
    is_accepted &= _count_by_label(labels, distances > radii[labels]) == 0
    missed = is_accepted[labels] & candidates
    return np.asarray(missed | _find_ink_holes(strokes | missed, is_ink[bins]))


def _estimate_density(bins: Indices) -> Floats:
    histogram = np.bincount(bins, minlength=BIN_COUNT**3).reshape((BIN_COUNT,) * 3) / len(bins)
    return np.asarray(ndimage.gaussian_filter(histogram, PARAMETERS.smoothing).ravel())


def _count_by_label(labels: Indices, mask: Mask) -> Indices:
    return np.bincount(labels[mask], minlength=labels.max() + 1)


def _find_ink_holes(strokes: Mask, has_ink_colour: Mask) -> Mask:
    """Return the holes of `strokes` that hold mostly ink, however common its colour is nearby."""
    holes = ndimage.binary_fill_holes(strokes) & ~strokes
    labels, _ = ndimage.label(holes)
    fractions = _count_by_label(labels, has_ink_colour) / _count_by_label(labels, holes).clip(1)
    return np.asarray(holes & (fractions > PARAMETERS.min_hole_ink_fraction)[labels])
