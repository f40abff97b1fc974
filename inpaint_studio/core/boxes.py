"""Rectangles of pixels."""

from typing import NamedTuple

import numpy as np

from inpaint_studio.core.arrays import Mask


class Box(NamedTuple):
    top: int
    left: int
    bottom: int  # exclusive
    right: int  # exclusive

    @classmethod
    def from_mask(cls, mask: Mask) -> Box | None:
        """Return the bounding box of the true pixels, or None if there are none."""
        rows = np.flatnonzero(mask.any(axis=1))
        if not len(rows):
            return None
        columns = np.flatnonzero(mask[rows[0] : rows[-1] + 1].any(axis=0))
        return cls(int(rows[0]), int(columns[0]), int(rows[-1]) + 1, int(columns[-1]) + 1)

    @classmethod
    def from_points(cls, points: np.ndarray) -> Box:
        """Return the bounding box of (row, column) `points`."""
        pixels = np.floor(points).astype(int)
        return cls(*pixels.min(axis=0).tolist(), *(pixels.max(axis=0) + 1).tolist())

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    @property
    def shape(self) -> tuple[int, int]:
        return max(self.bottom - self.top, 0), max(self.right - self.left, 0)

    @property
    def area(self) -> int:
        return self.shape[0] * self.shape[1]

    def expand(self, margin: int, shape: tuple[int, ...]) -> Box:
        """Add `margin` pixels on each side, and clip to an image of `shape`."""
        return Box(
            max(self.top - margin, 0),
            max(self.left - margin, 0),
            max(min(self.bottom + margin, shape[0]), 0),
            max(min(self.right + margin, shape[1]), 0),
        )

    def translate(self, row_offset: int, column_offset: int) -> Box:
        return Box(
            self.top + row_offset,
            self.left + column_offset,
            self.bottom + row_offset,
            self.right + column_offset,
        )

    def relative_to(self, outer: Box) -> Box:
        """Return this box in coordinates whose origin is the top left of `outer`."""
        return self.translate(-outer.top, -outer.left)

    def scale(self, factor: int) -> Box:
        return Box(*(edge * factor for edge in self))

    def union(self, other: Box) -> Box:
        return Box(
            *map(min, self[:2], other[:2], strict=True),
            *map(max, self[2:], other[2:], strict=True),
        )

    def intersection(self, other: Box) -> Box:
        return Box(
            *map(max, self[:2], other[:2], strict=True),
            *map(min, self[2:], other[2:], strict=True),
        )

    def downscale(self, factor: int) -> Box:
        """Divide the coordinates by `factor`, rounding outwards."""
        top, left, bottom, right = self
        return Box(top // factor, left // factor, -(-bottom // factor), -(-right // factor))

    @property
    def centre(self) -> tuple[int, int]:
        return (self.top + self.bottom) // 2, (self.left + self.right) // 2

    def contains(self, row: float, col: float) -> bool:
        return self.top <= row < self.bottom and self.left <= col < self.right
