"""Measuring each candidate defect, and its surroundings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageChops, ImageFilter
from scipy import ndimage

from inpaint_studio.core.arrays import Floats, Mask, Pixels
from inpaint_studio.core.detection.skin import is_skin_colour
from inpaint_studio.core.masks.morphology import dilate_mask
from inpaint_studio.core.masks.regions import MaskRegion
from inpaint_studio.core.resampling import downsample_image

CELL_SIZE = 8  # pixels
CLUTTER_WINDOW_SIZE = 5  # cells
DETAIL_RADIUS = 2  # pixels of the box filter that separates detail from the background
RING_RADIUS = 4  # pixels
NEARBY_MARGIN = 24  # pixels
PEAK_QUANTILE = 0.8


class DefectFeatures(NamedTuple):
    """Each array has one value for each candidate. Lengths are in pixels, and levels of 255."""

    evidence: Floats  # the segmenter's logit
    area: Floats
    length: Floats
    width: Floats
    contrast: Floats  # of its luma with a ring around it; negative if it is dark
    ring_overlap: Floats  # the fraction of the ring that is nearer its luma than the ring's median
    clutter: Floats  # the RMS detail of its wider surroundings
    skin_fraction: Floats
    nearby_area: Floats  # of all candidates in and around its bounding box, itself included


def measure_features(
    rgb: Pixels, logits: Floats, mask: Mask, regions: Sequence[MaskRegion]
) -> DefectFeatures:
    """Measure `regions`, the connected parts of `mask`. `logits` is the segmenter's output."""
    luma_image = Image.fromarray(rgb).convert("L")
    luma = np.asarray(luma_image)
    is_background = ~dilate_mask(mask, 1)
    clutter = _compute_clutter(luma_image, dilate_mask(is_background, -DETAIL_RADIUS))
    is_skin = is_skin_colour(downsample_image(rgb, CELL_SIZE).astype(np.float32))

    def measure_region(region: MaskRegion) -> tuple[float, ...]:
        box = region.box.expand(RING_RADIUS, mask.shape)
        inside = region.crop_mask(box)
        ring_mask = dilate_mask(inside, RING_RADIUS) & is_background[box.slices]
        own = luma[box.slices][inside].astype(np.float32)
        ring = luma[box.slices][ring_mask] if ring_mask.any() else own
        background = _select_quantile(ring, 0.5)
        sign = 1 if own.mean() > background else -1
        peak = _select_quantile(sign * (own - background), PEAK_QUANTILE)
        cells = tuple(region.get_points().T // CELL_SIZE)
        perimeter = 2 * np.count_nonzero(inside[1:] & ~inside[:-1])
        perimeter += 2 * np.count_nonzero(inside[:, 1:] & ~inside[:, :-1])
        return (
            _select_quantile(logits[box.slices][inside], PEAK_QUANTILE),
            len(own),
            max(region.box.shape),
            2 * len(own) / max(int(perimeter), 4),
            sign * peak,
            (sign * (ring - background) > peak / 2).mean(),
            clutter[cells].mean(),
            is_skin[cells].mean(),
            int(np.count_nonzero(mask[region.box.expand(NEARBY_MARGIN, mask.shape).slices])),
        )

    return DefectFeatures(*np.transpose([measure_region(region) for region in regions]))


def _select_quantile(values: Floats, quantile: float) -> float:
    """Several times faster than `np.quantile` on a few values."""
    return float(np.sort(values)[int(quantile * len(values))])


def _compute_clutter(luma: Image.Image, is_background: Mask) -> Floats:
    """Return, for each cell, the RMS detail of the background around it."""
    smooth = luma.filter(ImageFilter.BoxBlur(DETAIL_RADIUS))
    weights = is_background.astype(np.float32)
    detail = np.asarray(ImageChops.difference(luma, smooth)) * weights
    power, weight_sum = (
        ndimage.uniform_filter(downsample_image(plane, CELL_SIZE), CLUTTER_WINDOW_SIZE).clip(0)
        for plane in (detail**2, weights)
    )
    return np.asarray(np.sqrt(power / (weight_sum + 1e-4)))
