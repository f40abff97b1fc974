"""Turning scored regions into a ranked list of defects, at the photo's size."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from inpaint_studio.core.arrays import Pixels
from inpaint_studio.core.detection.halo import select_smooth_halo
from inpaint_studio.core.masks.morphology import dilate_mask, upsample_nearest
from inpaint_studio.core.masks.regions import Detection, MaskRegion


@dataclass(frozen=True)
class RankingParameters:
    uncertain_logit: float = -2.5  # a defect is confident above 0
    sensitivity_logit_range: float = 6  # from sensitivity 0 to 1
    max_uncertain_count: int = 200
    max_dust_side: int = 12  # pixels of the reduced photo
    halo_radius: int = 2  # pixels
    halo_window_size: int = 13  # pixels


PARAMETERS = RankingParameters()


def dilate_region(region: MaskRegion, radius: int, shape: tuple[int, ...]) -> MaskRegion:
    """Dilate `region` by `radius` pixels, within an image of `shape`."""
    box = region.box.expand(radius, shape)
    return MaskRegion(box, dilate_mask(region.crop_mask(box), radius))


def add_smooth_halo(rgb: Pixels, region: MaskRegion) -> MaskRegion:
    """Dilate `region` where the background is smooth, since a missed rim would show there."""
    window_size = PARAMETERS.halo_window_size
    window = region.box.expand(PARAMETERS.halo_radius + window_size // 2, rgb.shape)
    mask = region.crop_mask(window)
    halo = dilate_mask(mask, PARAMETERS.halo_radius)
    mask |= select_smooth_halo(rgb[window.slices], halo, window_size)
    return MaskRegion.from_mask(mask, window.top, window.left) or region


def create_detections(
    regions: Sequence[MaskRegion],
    logits: ArrayLike,
    sensitivity: float,
    factor: int,
    shape: tuple[int, ...],
    add_halo: Callable[[MaskRegion], MaskRegion],
) -> list[Detection]:
    """Return the defects that are at least uncertain, the likeliest first.

    `regions` lie on a photo of `shape` that was reduced by `factor`. `add_halo` widens each
    region that is kept.
    """
    scores = np.add(logits, PARAMETERS.sensitivity_logit_range * (sensitivity - 0.5))
    count = min(
        np.count_nonzero(scores > PARAMETERS.uncertain_logit),
        np.count_nonzero(scores > 0) + PARAMETERS.max_uncertain_count,
    )
    detections = []
    for index in np.argsort(-scores, kind="stable")[:count]:
        region = regions[index]
        score = float(scores[index])
        kind = "scratch" if max(region.box.shape) > PARAMETERS.max_dust_side else "dust"
        region = add_halo(region)
        box = region.box.scale(factor).expand(0, shape)
        full_size = MaskRegion(box, upsample_nearest(region.mask, factor, box.shape))
        detections.append(Detection(full_size, float(expit(score)), score > 0, kind))
    return detections
