"""Unblending a photo of any depth and channel count, one cluster of its overlays at a time."""

from dataclasses import dataclass

import numpy as np

from inpaint_studio.core.arrays import Floats, Mask, Pixels, find_changed_pixels, quantise_values
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.events import EventGenerator, Unblended, scale_progress
from inpaint_studio.core.inference import ALIGNMENT
from inpaint_studio.core.masks.morphology import dilate_mask
from inpaint_studio.core.masks.regions import MaskRegion, group_nearby
from inpaint_studio.core.unblending import fusion

PREVIEW_MARGIN = 12  # pixels


@dataclass(frozen=True, eq=False)
class UnblendedRegion:
    box: Box
    mask: Mask  # of the overlays in the box
    error_std: Floats  # the expected error of each pixel, on the photo's scale


def unblend_steps(
    observed: Pixels, estimate: Pixels, mask: Mask, value_range: tuple[float, float]
) -> EventGenerator[list[UnblendedRegion]]:
    """Correct `estimate`, in place, in and around `mask`.

    `observed` is the (H, W, C) photo with its overlays, and `estimate` its fill. `value_range` is
    the value of black, and the span from there to white.
    """
    clusters = group_nearby(mask, fusion.PARAMETERS.halo_radius + fusion.TILE_MARGIN)
    total_area = sum(cluster.box.area for cluster in clusters)
    progress = 0.0
    regions = []
    for cluster in clusters:
        stop = min(progress + cluster.box.area / total_area, 1)
        steps = _unblend_cluster_steps(observed, estimate, mask, cluster, value_range)
        regions.append((yield from scale_progress(steps, progress, stop)))
        progress = stop
    return regions


def _unblend_cluster_steps(
    observed: Pixels,
    estimate: Pixels,
    mask: Mask,
    cluster: MaskRegion,
    value_range: tuple[float, float],
) -> EventGenerator[UnblendedRegion]:
    margin = fusion.compute_halo_radius(cluster, mask.shape) + fusion.TILE_MARGIN
    box = cluster.box.expand(margin, mask.shape)
    box = box.downscale(ALIGNMENT).scale(ALIGNMENT).expand(0, mask.shape)
    own_mask = cluster.crop_mask(box)
    low, span = value_range

    def normalize(pixels: Pixels) -> Floats:
        planes = np.nan_to_num(((np.float32(pixels) - low) / span).clip(0, 1))
        return np.broadcast_to(planes, (*box.shape, 3))

    previous = estimate[box.slices].copy()
    error_std = np.zeros(box.shape, np.float32)
    groups = _list_channel_groups(estimate.shape[2])
    for index, channels in enumerate(groups):
        filled = previous[..., channels]
        fill = normalize(filled)
        image = np.where(own_mask[..., None], normalize(observed[box.slices][..., channels]), fill)
        steps = fusion.fuse_steps(image, fill, own_mask)
        result, std = yield from scale_progress(
            steps, index / len(groups), (index + 1) / len(groups)
        )
        # Adding the change keeps the precision of 16 bits, and values beyond black and white.
        change = result - fill
        change = change if filled.shape[2] == 3 else change.mean(axis=2, keepdims=True)
        corrected = quantise_values(filled + change * np.float32(span), estimate.dtype)
        np.copyto(estimate[box.slices][..., channels], corrected, where=change != 0)
        np.maximum(error_std, std * span, out=error_std)
    # The margin also repaints a preview, over which the fill's coarse levels have spilled.
    changed_mask = find_changed_pixels(previous, estimate[box.slices])
    rows, columns = np.nonzero(changed_mask | dilate_mask(own_mask, PREVIEW_MARGIN))
    rows += box.top
    columns += box.left
    yield Unblended(1, rows, columns, estimate[rows, columns])
    return UnblendedRegion(box, own_mask, error_std)


def _list_channel_groups(channel_count: int) -> list[slice]:
    """The network takes three channels as RGB, and any other as a grey image."""
    colour_count = 3 * (channel_count >= 3)
    singles = [slice(index, index + 1) for index in range(colour_count, channel_count)]
    return [slice(0, 3)] * bool(colour_count) + singles
