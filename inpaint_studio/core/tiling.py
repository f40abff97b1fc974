"""A coarse index of a mask, and its partition into tiles so that work is done only near holes."""

import numpy as np

from inpaint_studio.core.arrays import Indices, Mask
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.parallel import kernel

CELL_SIZE = 16  # pixels
MAX_WINDOW_PIXEL_COUNT = 1_200_000  # of a tile with its margin

# The cost model of a tile, in units of one known pixel of its window.
TILE_OVERHEAD_COST = 40_000
HOLE_PIXEL_COST = 100


class OccupancyGrid:
    """The count of masked pixels in each square cell of the mask's bounding box."""

    def __init__(self, mask: Mask) -> None:
        self._mask = mask
        box = Box.from_mask(mask) or Box(0, 0, 0, 0)
        self.origin = box.top, box.left
        self.counts: Indices = np.zeros([-(-length // CELL_SIZE) for length in box.shape], np.intp)
        _count_cells(np.ascontiguousarray(mask), *box, self.counts)
        self.total_count = int(self.counts.sum())

    def split_into_tiles(
        self,
        margin: int,
        max_hole_pixel_count: int,
        max_window_pixel_count: int = MAX_WINDOW_PIXEL_COUNT,
    ) -> list[Box]:
        """Partition the mask into boxes, each to be processed with `margin` pixels of context."""
        _, cell_boxes = self._split_recursively(
            Box(0, 0, *self.counts.shape),
            -(-margin // CELL_SIZE),
            max_hole_pixel_count,
            max_window_pixel_count,
        )
        return [
            box.scale(CELL_SIZE).translate(*self.origin).expand(0, self._mask.shape)
            for box in cell_boxes
        ]

    def _split_recursively(
        self, box: Box, margin_cells: int, max_hole_pixel_count: int, max_window_pixel_count: int
    ) -> tuple[int, list[Box]]:
        """Return the cost and the tiles of the cheaper option: keep `box` whole, or bisect it."""
        occupied_box = Box.from_mask(self.counts[box.slices] > 0)
        if occupied_box is None:
            return 0, []
        box = occupied_box.translate(box.top, box.left)
        height, width = box.shape
        window_area = (height + 2 * margin_cells) * (width + 2 * margin_cells) * CELL_SIZE**2
        hole_pixel_count = int(self.counts[box.expand(1, self.counts.shape).slices].sum())
        hole_cost = HOLE_PIXEL_COST * hole_pixel_count
        cost = TILE_OVERHEAD_COST + window_area + hole_cost
        is_within_limits = (
            hole_pixel_count <= max_hole_pixel_count and window_area <= max_window_pixel_count
        )
        if box.area == 1 or (is_within_limits and window_area < TILE_OVERHEAD_COST + hole_cost / 2):
            return cost, [box]
        halves = [
            self._split_recursively(
                half, margin_cells, max_hole_pixel_count, max_window_pixel_count
            )
            for half in self._bisect_box(box)
        ]
        split_cost = sum(half_cost for half_cost, _ in halves)
        if is_within_limits and cost <= split_cost:
            return cost, [box]
        return split_cost, [tile for _, tiles in halves for tile in tiles]

    def _bisect_box(self, box: Box) -> tuple[Box, Box]:
        """Split the longer axis within its central half, where the fewest pixels are masked."""
        is_landscape = box.shape[1] > box.shape[0]
        profile = self.counts[box.slices].sum(axis=0 if is_landscape else 1)
        offsets = np.arange(max(len(profile) // 4, 1), max(3 * len(profile) // 4, 1) + 1)
        seam_costs = np.minimum(profile[offsets - 1], profile[offsets]) / profile.max()
        offset = int(offsets[np.argmin(seam_costs + abs(offsets / len(profile) - 0.5))])
        if is_landscape:
            return box._replace(right=box.left + offset), box._replace(left=box.left + offset)
        return box._replace(bottom=box.top + offset), box._replace(top=box.top + offset)


@kernel
def _count_cells(mask: Mask, top: int, left: int, bottom: int, right: int, counts: Indices) -> None:
    column_counts = np.zeros(right - left, np.uint8)
    for y in range(bottom - top):
        for x in range(right - left):
            column_counts[x] += mask[top + y, np.uintp(left + x)]
        if y % CELL_SIZE == CELL_SIZE - 1 or y == bottom - top - 1:
            for x in range(right - left):
                counts[y // CELL_SIZE, x // CELL_SIZE] += column_counts[x]
                column_counts[x] = 0
