"""Regions of a mask, each stored as a bounding box and the mask inside it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy import ndimage

from inpaint_studio.core.arrays import Indices, Mask
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.masks.morphology import dilate_mask, upsample_nearest
from inpaint_studio.core.tiling import CELL_SIZE, OccupancyGrid

CONNECTIVITY_8 = np.ones((3, 3), bool)


@dataclass(frozen=True, eq=False)
class MaskRegion:
    box: Box
    mask: Mask

    @classmethod
    def from_mask(cls, mask: Mask, top: int = 0, left: int = 0) -> MaskRegion | None:
        """Crop `mask`, whose origin is (top, left), to its bounding box. None if it is empty."""
        box = Box.from_mask(mask)
        return cls(box.translate(top, left), mask[box.slices].copy()) if box else None

    @classmethod
    def from_points(cls, points: Indices) -> MaskRegion | None:
        if not len(points):
            return None
        box = Box.from_points(points)
        mask = np.zeros(box.shape, bool)
        mask[*(points - box[:2]).T] = True
        return cls(box, mask)

    def get_points(self) -> Indices:
        """Return the (row, column) of each masked pixel, in image coordinates."""
        return np.argwhere(self.mask) + self.box[:2]

    def translate(self, row_offset: int, column_offset: int) -> MaskRegion:
        return MaskRegion(self.box.translate(row_offset, column_offset), self.mask)

    def crop_mask(self, window: Box) -> Mask:
        """Return the part of the region in `window`, as a mask of the window's shape."""
        mask = np.zeros(window.shape, bool)
        overlap = self.box.intersection(window)
        if overlap.area:
            overlap_mask = self.mask[overlap.relative_to(self.box).slices]
            mask[overlap.relative_to(window).slices] = overlap_mask
        return mask


@dataclass(frozen=True, eq=False)
class Detection:
    """An overlay or defect that a detector found."""

    region: MaskRegion
    confidence: float  # from 0 to 1
    is_confident: bool  # an uncertain detection is repaired only if the user accepts it
    kind: str
    footprint: MaskRegion | None = None  # of an overlay: all visibly changed pixels, with halo
    lettering: MaskRegion | None = None  # of an overlay: its region without any panel

    @property
    def is_overlay(self) -> bool:
        """Whether the repair includes unblending after the fill."""
        return self.kind in ("text", "residue", "pattern")

    def translate(self, row_offset: int, column_offset: int) -> Detection:
        footprint = self.footprint and self.footprint.translate(row_offset, column_offset)
        region = self.region.translate(row_offset, column_offset)
        lettering = self.lettering and self.lettering.translate(row_offset, column_offset)
        return replace(self, region=region, footprint=footprint, lettering=lettering)


def rasterize_regions(regions: Iterable[MaskRegion], shape: tuple[int, ...]) -> Mask:
    mask = np.zeros(shape[:2], bool)
    for region in regions:
        mask[region.box.slices] |= region.mask
    return mask


def merge_regions(regions: Sequence[MaskRegion]) -> MaskRegion | None:
    if not regions:
        return None
    box = reduce(Box.union, (region.box for region in regions))
    return MaskRegion(
        box,
        rasterize_regions(
            (MaskRegion(region.box.relative_to(box), region.mask) for region in regions), box.shape
        ),
    )


def find_components(mask: Mask) -> list[MaskRegion]:
    labels, _ = ndimage.label(mask, CONNECTIVITY_8)
    return [
        MaskRegion(
            Box(rows.start, columns.start, rows.stop, columns.stop), labels[rows, columns] == label
        )
        for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1)
    ]


def find_clusters(mask: Mask) -> list[MaskRegion]:
    """Split `mask` into spatially separate clusters, such as words and specks."""
    return group_nearby(mask, 0)


def group_nearby(mask: Mask, radius: int) -> list[MaskRegion]:
    """Split `mask` into groups whose surroundings of about `radius` pixels do not touch."""
    grid = OccupancyGrid(mask)
    if not grid.total_count:
        return []
    groups = []
    for cells in find_components(dilate_mask(grid.counts > 0, radius // CELL_SIZE)):
        box = cells.box.scale(CELL_SIZE).translate(*grid.origin).expand(0, mask.shape)
        group_mask = upsample_nearest(cells.mask, CELL_SIZE, box.shape) & mask[box.slices]
        groups.append(MaskRegion.from_mask(group_mask, box.top, box.left))
    return [region for region in groups if region]
