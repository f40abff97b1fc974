"""Interpolation of smooth (C, H, W) properties of a photo across the pixels that are not known."""

import numpy as np
from scipy import ndimage

from inpaint_studio.core.arrays import Floats, Mask
from inpaint_studio.core.fill.level import sum_2x2_blocks

EPSILON = np.float32(1e-6)
DIRECTION_COUNT = 12  # over 180 degrees
MAX_RAY_LENGTH = 32  # pixels
MISMATCH_FLOOR = 0.05  # of the mean mismatch between the two ends of a line
FALLBACK_WEIGHT = 1e-6  # of a pixel's own value, which stays if no line has two known ends


def halve_planes(planes: Floats) -> Floats:
    return np.asarray(np.stack([sum_2x2_blocks(plane) for plane in planes]) / np.float32(4))


def interpolate_isotropically(planes: Floats, weights: Floats | Mask) -> Floats:
    """Blend `planes` with coarser weighted means where `weights` is below 1 (pull-push)."""
    weights = weights.astype(np.float32)
    if weights.min() > 0.99 or weights.size == 1:
        return planes
    coarse_weights = sum_2x2_blocks(weights) + EPSILON
    coarse = 4 * halve_planes(planes * weights) / coarse_weights
    coarse = interpolate_isotropically(coarse, np.minimum(coarse_weights, 1))
    coarse = ndimage.uniform_filter(coarse, (1, 3, 3))
    enlarged = coarse.repeat(2, axis=1).repeat(2, axis=2)[:, : len(weights), : weights.shape[1]]
    return np.asarray(enlarged + weights * (planes - enlarged))


def interpolate_along_lines(planes: Floats, hole_mask: Mask, known_mask: Mask) -> Floats:
    """Return (C, n) values for the hole, from the short lines across it whose two ends agree.

    This keeps a horizon or a kerb straight, where isotropic interpolation would spread it.
    """
    angles = np.pi * np.arange(2 * DIRECTION_COUNT) / DIRECTION_COUNT
    directions = np.stack([np.sin(angles), np.cos(angles)], axis=1)
    steps = np.rint(directions[:, None] * np.arange(1, MAX_RAY_LENGTH + 1)[:, None]).astype(np.intp)
    padded_mask = np.pad(known_mask, MAX_RAY_LENGTH)
    padded_planes = np.pad(planes, [(0, 0), *[(MAX_RAY_LENGTH, MAX_RAY_LENGTH)] * 2])
    strides = (padded_mask.shape[1], 1)
    rays = np.add.outer((np.argwhere(hole_mask) + MAX_RAY_LENGTH) @ strides, steps @ strides)
    is_known = padded_mask.take(rays)  # (n, rays, steps)
    first_known = is_known.argmax(axis=2)
    end_indices = np.take_along_axis(rays, first_known[..., None], axis=2)[..., 0]
    ends = padded_planes.reshape(len(planes), -1)[:, end_indices]
    forward, backward = np.split(ends, 2, axis=2)
    forward_lengths, backward_lengths = np.split(first_known + 1, 2, axis=1)
    lengths = forward_lengths + backward_lengths
    values = (forward * backward_lengths + backward * forward_lengths) / lengths
    has_both_ends = np.logical_and(*np.split(is_known.any(axis=2), 2, axis=1))
    mismatch = ((forward - backward) ** 2).sum(axis=0) * has_both_ends
    floor = MISMATCH_FLOOR * mismatch.mean() + EPSILON**2
    # Two ends that agree on an unusual value are less likely to do so by chance.
    salience = ((values - np.median(values, axis=2, keepdims=True)) ** 2).sum(axis=0)
    weights = has_both_ends * (floor + salience) / ((floor + mismatch) * lengths)
    value_sums = (weights * values).sum(axis=2) + FALLBACK_WEIGHT * planes[:, hole_mask]
    return np.asarray(value_sums / (weights.sum(axis=1) + FALLBACK_WEIGHT))
