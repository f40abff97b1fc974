"""A miniature of the photo, with a frame around the part that the canvas shows."""

from PySide6.QtCore import QRectF, QSizeF, Qt, Slot
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QWidget

from inpaint_studio.gui.editor.canvas import Canvas
from inpaint_studio.gui.editor.tools.base import draw_outline
from inpaint_studio.gui.editor.viewport import Viewport
from inpaint_studio.gui.qt_images import convert_to_rect
from inpaint_studio.gui.widgets import factory

HEIGHT_PIXELS = 136
OUTSIDE_COLOUR = QColor(0, 0, 0, 110)  # over what the canvas does not show


class Navigator(QWidget):
    """A click or a drag moves the canvas's view."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self._canvas = canvas
        self.viewport = Viewport()
        self.setFixedHeight(HEIGHT_PIXELS)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        factory.set_accessible_name(self, "Navigator", "Click or drag to move around the photo")
        canvas.zoom_changed.connect(self.update)
        canvas.tiles_refreshed.connect(self._update_unless_busy)

    @Slot()
    def _update_unless_busy(self) -> None:
        if not (self._canvas.is_drawing or self._canvas.is_throttled):
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (masked_image := self._canvas.masked_image):
            return
        self.viewport.zoom_to_box(masked_image.box, QSizeF(self.size()))
        photo_rect = self.viewport.transform.mapRect(convert_to_rect(masked_image.box))
        visible_box = self._canvas.viewport.map_rect_to_box(QRectF(self._canvas.rect()))
        visible_rect = self.viewport.transform.mapRect(convert_to_rect(visible_box))
        with QPainter(self) as painter:
            painter.setClipRect(photo_rect)
            image_format = QImage.Format.Format_ARGB32_Premultiplied
            pyramid = masked_image.tile_cache.current
            self.viewport.draw_pyramid(painter, pyramid, photo_rect, image_format)
            if not visible_rect.contains(photo_rect):
                frame = QPainterPath()
                frame.addRect(visible_rect & photo_rect)
                outside = QPainterPath(frame)
                outside.addRect(photo_rect)
                painter.fillPath(outside, OUTSIDE_COLOUR)
                painter.setClipping(False)
                draw_outline(painter, frame)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self._canvas.centre_on(self.viewport.map_to_photo(event.position()))
