"""Completing the detections on an opaque bar: all that is printed on it is an overlay."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy
import skimage
from scipy import ndimage
from scipy.special import expit, logit

from inpaint_studio.core.arrays import Mask, Pixels
from inpaint_studio.core.detection import scoring
from inpaint_studio.core.masks.bars import find_bars
from inpaint_studio.core.masks.morphology import dilate_mask
from inpaint_studio.core.masks.regions import (
    CONNECTIVITY_8,
    Detection,
    find_components,
    group_nearby,
)


@dataclass(frozen=True)
class BarContentParameters:
    max_depth_fraction: float = 0.2  # of the photo
    min_overlap_fraction: float = 0.5  # of a detection, for it to lie on the bar
    bar_logit: float = 2  # is added to a detection on a bar, where no text is part of the scene
    ringing_radius: int = 12  # pixels around the content
    max_logo_height: float = 2.5  # bar depths, including the bar
    max_logo_width: float = 10  # bar depths
    min_logo_chroma: float = 60  # levels of 255; a neutral logo cannot be told from the photo
    logo_colour_tolerance: float = 24  # levels of 255
    logo_margin: int = 8  # pixels, for chroma bleed


PARAMETERS = BarContentParameters()


def merge_bar_detections(rgb: Pixels, detections: Sequence[Detection]) -> list[Detection]:
    """Replace the detections on a bar by all of its content, if `bar_logit` makes one confident."""
    results = list(detections)
    if not results:
        return results
    for bar in find_bars(rgb, 255, PARAMETERS.max_depth_fraction):
        mask = np.zeros(rgb.shape[:2], bool)
        view = bar.orient_array(mask)
        view[bar.rows] = True
        members = [
            detection
            for detection in results
            if mask[detection.region.box.slices][detection.region.mask].mean()
            > PARAMETERS.min_overlap_fraction
        ]
        if not members:
            continue
        best = max(members, key=lambda member: member.confidence)
        best_logit = logit(best.confidence) + PARAMETERS.bar_logit
        if best_logit <= scoring.PARAMETERS.confident_logit:
            continue
        best = replace(best, confidence=float(expit(best_logit)), is_confident=True)
        content = bar.find_content(rgb)
        view[bar.rows] = content
        view[: bar.rows.stop] = dilate_mask(view[: bar.rows.stop], PARAMETERS.ringing_radius)
        logos = _find_protruding_logos(bar.orient_array(rgb)[bar.rows.start :], content)
        view[bar.rows.start :][: len(logos)] |= logos
        results = [detection for detection in results if detection not in members]
        results += [
            replace(best, region=region, footprint=region, lettering=region)
            for region in group_nearby(mask, len(content) // 2)
        ]
    return results


def _find_protruding_logos(rgb: Pixels, content: Mask) -> Mask:
    """Return the hulls of the coloured shapes that cross the bar's edge, in its orientation."""
    depth = len(content)
    band = rgb[: int(PARAMETERS.max_logo_height * depth)]
    logos = np.zeros(band.shape[:2], bool)
    is_coloured = content & (np.ptp(band[:depth], axis=2) > PARAMETERS.min_logo_chroma)
    for part in find_components(is_coloured):
        if part.box.bottom < depth or part.box.shape[0] < depth / 3:
            continue
        window = part.box.expand(depth, band.shape)._replace(top=0, bottom=len(band))
        palette = scipy.spatial.KDTree(
            np.unique(band[part.box.slices][part.mask] // 4 * 4 + 2, axis=0)
        )
        distances, _ = palette.query(
            band[window.slices], distance_upper_bound=PARAMETERS.logo_colour_tolerance
        )
        seed = part.crop_mask(window)
        shape = ndimage.binary_propagation(seed, CONNECTIVITY_8, np.isfinite(distances) | seed)
        # A shape that fills the band has leaked into the photo.
        if not shape[-1].any() and part.box.shape[1] < PARAMETERS.max_logo_width * depth:
            logos[window.slices] |= skimage.morphology.convex_hull_image(shape)  # type: ignore[no-untyped-call]
    return dilate_mask(logos, PARAMETERS.logo_margin)
