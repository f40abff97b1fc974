"""The clone and heal brushes. Alt-click chooses the source, and Shift-click draws a line."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from math import floor

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QImage, QPainter, QPainterPath

from inpaint_studio.core.boxes import Box
from inpaint_studio.core.masks.shapes import Point
from inpaint_studio.core.retouch.brush import stamp_stroke
from inpaint_studio.core.retouch.cloning import Offset
from inpaint_studio.document.document import Document
from inpaint_studio.document.masked_image import MaskedImage
from inpaint_studio.document.retouching import ClonePreview
from inpaint_studio.document.session import Session
from inpaint_studio.gui.editor.tools.base import PointerState, Tool, ToolOptions, draw_outline
from inpaint_studio.gui.qt_images import convert_to_rect, wrap_as_qimage

CROSS_RADIUS_FRACTION = 0.4  # of the brush's radius, for the mark at the source


@dataclass
class CloneSource:
    """The source, which the clone and the heal brush share."""

    point: Point | None = None
    aligned_offset: Offset | None = None  # of the last stroke since `point` was chosen

    def reset(self, point: Point | None = None) -> None:
        self.point = point
        self.aligned_offset = None

    def get_offset(self, start: Point, is_aligned: bool) -> Offset | None:
        """Return the offset of a stroke that begins at `start`, or None without a source."""
        if is_aligned and self.aligned_offset:
            return self.aligned_offset
        if not self.point:
            return None
        return floor(self.point[1]) - floor(start[1]), floor(self.point[0]) - floor(start[0])


class CloneTool(Tool):
    """`begin_edit` returns the document if it may be edited now."""

    def __init__(
        self,
        session: Session,
        options: ToolOptions,
        source: CloneSource,
        *,
        begin_edit: Callable[[], Document | None],
        on_source_missing: Callable[[], object],
        on_finished: Callable[[ClonePreview], object],
    ) -> None:
        self._session = session
        self._options = options
        self._source = source
        self._begin_edit = begin_edit
        self._on_source_missing = on_source_missing
        self._on_finished = on_finished
        self._pointer = PointerState((0, 0), 1, Qt.KeyboardModifier.NoModifier)
        self._last_painted_point: Point | None = None
        self._stroke: ClonePreview | None = None

    def handle_press(self, masked_image: MaskedImage, pointer: PointerState) -> None:
        self._pointer = pointer
        x, y = pointer.point
        if pointer.is_alt_pressed:
            if masked_image.box.contains(y, x):
                self._source.reset(pointer.point)
                self._last_painted_point = None
            return
        start = (pointer.is_shift_pressed and self._last_painted_point) or pointer.point
        offset = self._source.get_offset(start, self._options.is_aligned)
        if offset is None:
            self._on_source_missing()
        elif document := self._begin_edit():
            self._source.aligned_offset = offset
            self._last_painted_point = start
            coverage = np.zeros(document.shape, np.uint8)
            box = Box.from_points(np.array([[y, x]])).expand(0, document.shape)
            self._stroke = ClonePreview(coverage, offset, box)
            document.set_preview(self._stroke)
            self.handle_move(document, pointer, pressed=True)

    def handle_move(self, masked_image: MaskedImage, pointer: PointerState, pressed: bool) -> None:
        self._pointer = pointer
        if not (self._stroke and self._last_painted_point):
            return
        boxes = stamp_stroke(
            self._stroke.coverage,
            self._last_painted_point,
            pointer.point,
            radius=self._options.brush_size / 2 * pointer.pressure,
            hardness=self._options.hardness,
            opacity=self._options.opacity,
        )
        self._stroke.box = reduce(Box.union, boxes, self._stroke.box)
        for box in boxes:
            masked_image.tile_cache.invalidate_colours(box, self._stroke.coverage[box.slices])
        self._last_painted_point = pointer.point

    def handle_release(self, masked_image: MaskedImage) -> None:
        if stroke := self._stroke:
            self._stroke = None
            self._on_finished(stroke)

    def cancel_stroke(self, masked_image: MaskedImage) -> None:
        if self._stroke and (document := self._session.document):
            document.set_preview(None)
        self._stroke = None

    def _get_offset(self) -> Offset | None:
        if self._stroke:
            return self._stroke.offset
        if self._pointer.is_alt_pressed:
            return None
        return self._source.get_offset(self._pointer.point, self._options.is_aligned)

    def _get_brush_rect(self) -> QRectF:
        rect = QRectF(0, 0, self._options.brush_size, self._options.brush_size)
        rect.moveCenter(QPointF(*self._pointer.point))
        return rect

    def get_preview_bounds(self) -> list[QRectF]:
        rect = self._get_brush_rect()
        offset = self._get_offset()
        return [rect, rect.translated(offset[1], offset[0])] if offset else [rect]

    def paint(self, painter: QPainter) -> None:
        brush_rect, *source_rects = self.get_preview_bounds()
        path = QPainterPath()
        path.addEllipse(brush_rect)
        if not self._stroke and (offset := self._get_offset()):
            self._paint_source_pixels(painter, path, offset)
        for rect in source_rects:
            radius = CROSS_RADIUS_FRACTION * rect.width() / 2
            for arm in (QPointF(radius, 0), QPointF(0, radius)):
                path.moveTo(rect.center() - arm)
                path.lineTo(rect.center() + arm)
            path.addEllipse(rect)
        draw_outline(painter, path)

    def _paint_source_pixels(self, painter: QPainter, clip: QPainterPath, offset: Offset) -> None:
        """Show inside the brush what a click would copy, so that edges can be lined up."""
        if not (document := self._session.document):
            return
        bounds = clip.boundingRect().toAlignedRect()
        box = Box(bounds.top(), bounds.left(), bounds.bottom() + 1, bounds.right() + 1)
        box = box.intersection(document.box)
        source_box = box.translate(*offset).intersection(document.box)
        if not source_box.area:
            return
        pixels = document.tile_cache.current.levels[0]
        image = wrap_as_qimage(pixels, source_box, QImage.Format.Format_ARGB32_Premultiplied)
        painter.save()
        painter.setClipPath(clip)
        painter.setOpacity(self._options.opacity)
        painter.drawImage(convert_to_rect(source_box.translate(-offset[0], -offset[1])), image)
        painter.restore()
