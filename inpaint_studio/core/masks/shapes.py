"""Rasterization of the mask tools' shapes. Points are (x, y); pixel centres are at +0.5."""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil, dist

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from inpaint_studio.core.arrays import Mask, Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.masks.regions import CONNECTIVITY_8, MaskRegion

Point = tuple[float, float]
MAX_SEGMENT_LENGTH = 200  # pixels, for a brush of radius 0


def _compute_bounding_box(points: Sequence[Point], margin: float, shape: tuple[int, ...]) -> Box:
    return Box.from_points(np.fliplr(points)).expand(ceil(margin), shape)


def rasterize_stroke(
    start: Point, stop: Point, radius: float, shape: tuple[int, ...]
) -> list[MaskRegion]:
    """Rasterize a round brush stroke in segments, so that a diagonal has small bounding boxes."""
    segment_count = ceil(dist(start, stop) / (MAX_SEGMENT_LENGTH + 4 * radius)) or 1
    points = [(x, y) for x, y in np.linspace(start, stop, segment_count + 1).tolist()]
    return [
        region
        for endpoints in pairwise(points)
        if (region := _rasterize_capsule(*endpoints, radius, shape))
    ]


def _rasterize_capsule(
    start: Point, stop: Point, radius: float, shape: tuple[int, ...]
) -> MaskRegion | None:
    box = _compute_bounding_box([start, stop], radius, shape)
    direction = complex(*stop) - complex(*start)
    ys = np.arange(box.top, box.bottom, dtype=np.float32)[:, None] + np.float32(0.5 - start[1])
    xs = np.arange(box.left, box.right, dtype=np.float32) + np.float32(0.5 - start[0])
    projection = (
        (xs * direction.real + ys * direction.imag) / max(abs(direction) ** 2, 1e-9)
    ).clip(0, 1)
    squared_distance = (xs - projection * direction.real) ** 2 + (
        ys - projection * direction.imag
    ) ** 2
    mask = squared_distance <= max(radius**2, 0.5)
    return MaskRegion(box, mask) if mask.any() else None


def rasterize_rectangle(start: Point, stop: Point, shape: tuple[int, ...]) -> MaskRegion | None:
    box = _compute_bounding_box([start, stop], 0, shape)
    return MaskRegion(box, np.ones(box.shape, bool)) if box.area else None


def rasterize_polygon(points: Sequence[Point], shape: tuple[int, ...]) -> MaskRegion | None:
    box = _compute_bounding_box(points, 0, shape)
    if len(points) < 3 or not box.area:
        return None
    bitmap = Image.new("1", box.shape[::-1])
    ImageDraw.Draw(bitmap).polygon([(x - box.left, y - box.top) for x, y in points], fill=1)
    return MaskRegion.from_mask(np.asarray(bitmap) != 0, box.top, box.left)


def match_colour(rgb: Pixels, colour: Sequence[int], tolerance: int) -> Mask:
    """Return where uint8 `rgb` is within `tolerance` of `colour` in every channel."""
    mask = np.ones(rgb.shape[:2], bool)
    for channel, target_value in enumerate(map(int, colour)):
        low = max(target_value - tolerance, 0)
        high = min(target_value + tolerance, 255)
        mask &= rgb[..., channel] - np.uint8(low) <= high - low  # values below low wrap around
    return mask


def flood_fill(candidate_mask: Mask, row: int, col: int) -> Mask:
    """Return the 8-connected component of `candidate_mask` that contains (row, col)."""
    labels, _ = ndimage.label(candidate_mask, CONNECTIVITY_8)
    component_mask: Mask = labels == labels[row, col]
    return component_mask
