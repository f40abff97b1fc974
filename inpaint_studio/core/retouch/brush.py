"""The coverage of a stroke with a round, soft brush."""

import cmath
from math import cos, sin

import numpy as np

from inpaint_studio.core.arrays import Floats, Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.masks import shapes
from inpaint_studio.core.retouch.cloning import FULL_COVERAGE

MIN_FEATHER_PIXELS = 1  # antialiases the hardest brush


def stamp_stroke(
    coverage: Pixels,
    start: shapes.Point,
    stop: shapes.Point,
    *,
    radius: float,
    hardness: float,
    opacity: float,
) -> list[Box]:
    """Raise the uint8 `coverage` along a line, and return the boxes that were touched.

    It is `opacity` up to `hardness * radius` from the line, and fades to 0 at `radius`. A stroke
    that crosses itself does not build up.
    """
    feather = max(radius * (1 - hardness), MIN_FEATHER_PIXELS)
    outer_radius = max(radius, MIN_FEATHER_PIXELS) + 0.5
    boxes = []
    for segment in shapes.rasterize_stroke(start, stop, outer_radius, coverage.shape):
        box = segment.box
        ramp = ((outer_radius - _measure_distances(box, start, stop)) / feather).clip(0, 1)
        stamp = ramp * ramp * (3 - 2 * ramp) * (opacity * FULL_COVERAGE) + 0.5
        np.maximum(coverage[box.slices], stamp.astype(np.uint8), out=coverage[box.slices])
        boxes.append(box)
    return boxes


def _measure_distances(box: Box, start: shapes.Point, stop: shapes.Point) -> Floats:
    """Return the distance from the centre of each pixel in `box` to the line segment."""
    xs = np.arange(box.left, box.right, dtype=np.float32) + (0.5 - start[0])
    ys = np.arange(box.top, box.bottom, dtype=np.float32)[:, None] + (0.5 - start[1])
    length, angle = cmath.polar(complex(*stop) - complex(*start))
    along = xs * cos(angle) + ys * sin(angle)
    across = ys * cos(angle) - xs * sin(angle)
    return np.asarray(np.sqrt((along - along.clip(0, length)) ** 2 + across**2))
