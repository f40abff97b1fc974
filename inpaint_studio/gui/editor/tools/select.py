"""The tool that toggles a detection, selects a repair, and drags a repair's source."""

from collections.abc import Callable, Sequence
from math import ceil, dist

import numpy as np
from PySide6.QtCore import Qt

from inpaint_studio.core.boxes import Box
from inpaint_studio.core.masks.regions import MaskRegion
from inpaint_studio.core.masks.shapes import Point
from inpaint_studio.core.retouch.cloning import Offset, clamp_offset
from inpaint_studio.document import detections
from inpaint_studio.document.document import Document
from inpaint_studio.document.masked_image import MaskedImage
from inpaint_studio.document.repair_selection import RepairSelection
from inpaint_studio.document.retouching import ClonePreview
from inpaint_studio.document.session import Session
from inpaint_studio.files.project import Repair
from inpaint_studio.gui.editor.tools.base import PointerState, Tool
from inpaint_studio.gui.editor.viewport import Viewport

# These two are in logical pixels of the widget.
HIT_DISTANCE_PIXELS = 8
MIN_DRAG_DISTANCE_PIXELS = 4
MAX_GAP_FRACTION = 0.2  # of a region's shorter side; a press in such a gap still hits the region


class SelectTool(Tool):
    """`begin_edit` returns the document if it may be edited now."""

    cursor_shape = Qt.CursorShape.ArrowCursor

    def __init__(
        self,
        session: Session,
        viewport: Viewport,
        selection: RepairSelection,
        *,
        begin_edit: Callable[[], Document | None],
        repaint_canvas: Callable[[], object],
        on_source_moved: Callable[[Repair, Offset], object],
    ) -> None:
        self._session = session
        self._viewport = viewport
        self._repaint_canvas = repaint_canvas
        self._selection = selection
        self._begin_edit = begin_edit
        self._on_source_moved = on_source_moved
        self._press_point: Point = (0, 0)
        self._grabbed_repair: Repair | None = None
        self._grabbed_offset: Offset = (0, 0)
        self.drag_preview: ClonePreview | None = None

    def handle_press(self, masked_image: MaskedImage, pointer: PointerState) -> None:
        if not (document := self._begin_edit()):
            return
        self._press_point = pointer.point
        repair = self._selection.single_repair
        if repair and (offset := repair.source_offset):
            source_index = self._find_region([repair.region.translate(*offset)])
            if source_index is not None:
                self._grabbed_repair = repair
                self._grabbed_offset = offset
                return
        index = self._find_region([detection.region for detection in document.detections])
        if index is not None:
            detection = document.detections[index]
            is_accepted = detections.is_accepted(document, detection)
            detections.set_accepted(document, [detection], not is_accepted)
            return
        index = self._find_region([repair.region for repair in document.repairs])
        self._grabbed_repair = None if index is None else document.repairs[index]
        self._grabbed_offset = (0, 0)
        self._selection.select_repairs(filter(None, [self._grabbed_repair]))

    def _find_region(self, regions: Sequence[MaskRegion]) -> int | None:
        """Return the index of the region nearest to the press, and of the last one at a tie.

        A large region is hit from further away, so that a gap between letters selects the word.
        """
        point = np.array(self._press_point[::-1])
        margin = HIT_DISTANCE_PIXELS / self._viewport.zoom
        boxes = np.reshape([region.box for region in regions], (-1, 4))
        is_near = (boxes[:, :2] - margin <= point) & (point < boxes[:, 2:] + margin)
        distances = {}
        for index in np.flatnonzero(is_near.all(axis=1))[::-1].tolist():
            region = regions[index]
            radius = margin + MAX_GAP_FRACTION * min(region.box.shape)
            window = Box.from_points(point[None]).expand(ceil(radius), region.box[2:])
            offsets = np.argwhere(region.crop_mask(window)) + window[:2] - np.floor(point)
            if len(offsets):
                distances[index] = np.hypot(*offsets.T).min()
        return min(distances, key=distances.__getitem__, default=None)

    def handle_move(self, masked_image: MaskedImage, pointer: PointerState, pressed: bool) -> None:
        repair = self._grabbed_repair
        if not (repair and (document := self._session.document)):
            return
        distance = dist(pointer.point, self._press_point) * self._viewport.zoom
        if not self.drag_preview and distance < MIN_DRAG_DISTANCE_PIXELS:
            return
        offset = (
            self._grabbed_offset[0] + round(pointer.point[1] - self._press_point[1]),
            self._grabbed_offset[1] + round(pointer.point[0] - self._press_point[0]),
        )
        if not self.drag_preview:
            self.drag_preview = ClonePreview.from_repair(repair, document.shape)
        self.drag_preview.offset = clamp_offset(repair.region.box, offset, document.shape)
        document.set_preview(self.drag_preview)
        self._repaint_canvas()  # for the outline of the source

    def handle_release(self, masked_image: MaskedImage) -> None:
        repair = self._grabbed_repair
        preview = self.drag_preview
        if repair and preview and preview.offset not in ((0, 0), repair.source_offset):
            self._grabbed_repair = None
            self._on_source_moved(repair, preview.offset)
        else:
            self.cancel_stroke(masked_image)

    def cancel_stroke(self, masked_image: MaskedImage) -> None:
        if self.drag_preview and (document := self._session.document):
            document.set_preview(None)
        self._grabbed_repair = self.drag_preview = None
        self._repaint_canvas()
