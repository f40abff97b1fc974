"""A review item at full resolution, before and after its proposed repair, with its outlines."""

from copy import copy
from dataclasses import dataclass
from math import inf

import numpy as np
from scipy import ndimage

from inpaint_studio.core.arrays import Floats, Mask
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.events import Event, EventGenerator
from inpaint_studio.core.masks.morphology import dilate_mask
from inpaint_studio.core.masks.regions import group_nearby, rasterize_regions
from inpaint_studio.core.resampling import downsample_mask
from inpaint_studio.document.masked_image import MaskedImage
from inpaint_studio.document.review_item import ReviewItem
from inpaint_studio.files.photo import Photo
from inpaint_studio.files.project import Project

OUTLINE_GRID_SIZE_CELLS = 500  # along the photo's longer side
MIN_CELL_SIZE_PIXELS = 2
OUTLINE_MARGIN_CELLS = 3  # keeps an outline off the seam that the user inspects
AREA_GROUPING_RADIUS_CELLS = 12


@dataclass(frozen=True, eq=False)
class ReviewComparison:
    before: MaskedImage
    after: MaskedImage | None  # None without a proposal
    outlines: list[Floats]  # closed polylines of (row, column) around the changed pixels
    warning_boxes: list[Box]
    area_boxes: list[Box]  # the warnings, then the other changed areas

    @classmethod
    def load_steps(cls, item: ReviewItem) -> EventGenerator[ReviewComparison]:
        warning_boxes = [Box(*box) for box in item.status.warning_boxes]
        project = Project.load(item.project_path) if item.has_proposal else None
        if project:
            project.check_photo(item.source)
        yield Event(0)
        photo = project.open_photo(item.source) if project else Photo.open(item.source)
        image = MaskedImage(photo.decoded_image)
        yield from image.tile_cache.build_steps()
        if not project:
            return cls(image, None, [], [], [])
        # The two images share the original's pyramid, which halves their memory.
        before = copy(image)
        before.tile_cache = copy(image.tile_cache)
        before.tile_cache.current = image.tile_cache.original
        image.image = project.render_result(photo)
        for repair in project.repairs:
            image.tile_cache.invalidate(repair.region.box, include_colours=True)
        image.tile_cache.refresh_tiles(image.get_display_data, inf)
        yield Event(1)
        changed_mask = rasterize_regions((repair.region for repair in project.repairs), image.shape)
        cell_size = max(max(image.shape) // OUTLINE_GRID_SIZE_CELLS, MIN_CELL_SIZE_PIXELS)
        other_boxes = [
            group.box
            for group in group_nearby(changed_mask, AREA_GROUPING_RADIUS_CELLS * cell_size)
            if not any(group.box.intersection(box).area for box in warning_boxes)
        ]
        outlines = _trace_outlines(changed_mask, cell_size)
        margin = 2 * OUTLINE_MARGIN_CELLS * cell_size  # clears the outlines
        warning_boxes = [box.expand(margin, image.shape) for box in warning_boxes]
        return cls(before, image, outlines, warning_boxes, warning_boxes + other_boxes)


def _trace_outlines(mask: Mask, cell_size: int) -> list[Floats]:
    from skimage.measure import find_contours

    padding = 2 * OUTLINE_MARGIN_CELLS
    cells = dilate_mask(np.pad(downsample_mask(mask, cell_size), padding), OUTLINE_MARGIN_CELLS)
    contours = find_contours(ndimage.gaussian_filter(np.float32(cells), 1), 0.5)  # type: ignore[no-untyped-call]
    return [((contour + 0.5 - padding) * cell_size).clip(0, mask.shape) for contour in contours]
