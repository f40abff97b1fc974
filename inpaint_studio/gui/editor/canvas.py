"""The widget that draws, zooms and pans the photo. It passes other input to the current tool."""

from collections.abc import Callable
from enum import Enum, auto

from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, QSizeF, Qt, QTimer, Signal, Slot
from PySide6.QtGui import (
    QBrush,
    QColor,
    QFocusEvent,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPaintEvent,
    QPalette,
    QPen,
    QResizeEvent,
    QTabletEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QSizePolicy, QWidget

from inpaint_studio.core.boxes import Box
from inpaint_studio.document.masked_image import MaskedImage
from inpaint_studio.gui.editor.tools.base import PointerState, Tool
from inpaint_studio.gui.editor.viewport import Viewport
from inpaint_studio.gui.qt_images import convert_to_rect

REFRESH_BUDGET_SECONDS = 0.008
THROTTLED_REFRESH_BUDGET_SECONDS = 0.002
DEFAULT_MASK_COLOUR = "#82ff2d6e"  # ARGB
EXCLUSION_COLOUR = QColor(40, 140, 255, 110)
MAX_FIT_ZOOM = 4
ZOOM_FACTOR_PER_WHEEL_NOTCH = 1.25
ANGLE_DELTA_PER_WHEEL_NOTCH = 120  # in eighths of a degree
REPAINT_MARGIN_PIXELS = 4  # covers the width of an outline
CHECKER_SIZE_PIXELS = 8
SPLIT_GRAB_DISTANCE_PIXELS = 10
MIN_SPLIT_FRACTION = 0.02
SPLIT_LABEL_RECT = QRectF(6, 8, 64, 22)  # of the right label, relative to the split line
SPLIT_LABEL_BACKGROUND = QColor(0, 0, 0, 150)
PAN_KEY = Qt.Key.Key_Space
SHOW_ORIGINAL_KEY = Qt.Key.Key_Backslash

# Draws over the photo, in the photo's coordinates.
type Overlay = Callable[[QPainter], None]


class DragMode(Enum):
    PAN = auto()
    MOVE_SPLIT = auto()
    USE_TOOL = auto()


class Canvas(QWidget):
    zoom_changed = Signal()  # also emitted after a pan or a resize
    tool_changed = Signal()
    tiles_refreshed = Signal()

    def __init__(self, name: str = "Photo") -> None:
        super().__init__()
        self.masked_image: MaskedImage | None = None
        self.viewport = Viewport()
        self.tool = Tool()
        self.overlays: dict[str, Overlay] = {}
        # If set, it draws a rectangle of the widget instead of the edited photo.
        self.photo_renderer: Callable[[QPainter, QRectF], None] | None = None
        self.mask_colour = QColor(DEFAULT_MASK_COLOUR)
        self.split_fraction: float | None = None  # of the width, which shows the original
        self.is_throttled = False  # if so, the display may lag, to leave the CPU to a job
        self._pressed_keys: set[int] = set()
        self._drag_mode: DragMode | None = None
        self._pointer_position = QPointF()
        self._pen_pressure = 1.0
        self._is_fitted = True
        self._is_hovered = False
        self._refresh_timer = QTimer(self, singleShot=True, interval=1)
        self._refresh_timer.timeout.connect(self.refresh)
        self.setAccessibleName(name)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(160, 120)

    def set_masked_image(self, masked_image: MaskedImage | None, keep_view: bool = False) -> None:
        self.interrupt_stroke()
        self.masked_image = masked_image
        if self._is_fitted or not keep_view:
            self.zoom_to_fit()
        self.update()
        self.refresh()

    def set_tool(self, tool: Tool) -> None:
        self.interrupt_stroke()
        self.tool = tool
        self._update_cursor()
        self.update()
        self.tool_changed.emit()

    def set_overlay(self, name: str, overlay: Overlay | None) -> None:
        """Replace the overlay called `name`, or remove it if `overlay` is None."""
        old_overlay = self.overlays.pop(name, None)
        if overlay:
            self.overlays[name] = overlay
        if old_overlay or overlay:
            self.update()

    @Slot(bool)
    def set_split_view_enabled(self, enabled: bool) -> None:
        self.split_fraction = 0.5 if enabled else None
        self.update()

    @property
    def is_drawing(self) -> bool:
        return self._drag_mode is DragMode.USE_TOOL

    def interrupt_stroke(self, commit: bool = True) -> None:
        """End the current drag. A stroke is finished if `commit`, and is otherwise cancelled."""
        was_drawing = self.is_drawing
        self._drag_mode = None
        if was_drawing and self.masked_image:
            if commit:
                self.tool.handle_release(self.masked_image)
            else:
                self.tool.cancel_stroke(self.masked_image)
            self.refresh()
        self._update_cursor()

    @Slot()
    def refresh(self) -> None:
        """Update and repaint stale tiles. A large change is spread over several frames."""
        if not self.masked_image:
            return
        is_throttled = self.is_throttled and not self.is_drawing
        budget_seconds = (
            THROTTLED_REFRESH_BUDGET_SECONDS if is_throttled else REFRESH_BUDGET_SECONDS
        )
        tile_cache = self.masked_image.tile_cache
        if box := tile_cache.refresh_tiles(self.masked_image.get_display_data, budget_seconds):
            self._repaint_photo_rects(convert_to_rect(box))
            if not tile_cache.is_stale:
                self.tiles_refreshed.emit()
            elif not is_throttled:
                self._refresh_timer.start()

    def zoom_to_fit(self) -> None:
        if self.masked_image:
            self.viewport.zoom_to_box(self.masked_image.box, QSizeF(self.size()), MAX_FIT_ZOOM)
        self._apply_viewport_change(is_fitted=True)

    def zoom_to_box(self, box: Box) -> None:
        self.viewport.zoom_to_box(box, QSizeF(self.size()), MAX_FIT_ZOOM)
        self._apply_viewport_change()

    def centre_on(self, photo_point: QPointF) -> None:
        self.viewport.origin = QRectF(self.rect()).center() - photo_point * self.viewport.zoom
        self._apply_viewport_change()

    @property
    def magnification(self) -> float:
        """Device pixels per pixel of the photo."""
        return self.viewport.zoom * self.devicePixelRatioF()

    def set_magnification(self, magnification: float, anchor_point: QPointF | None = None) -> None:
        """Zoom about `anchor_point`, or by default about the centre of the widget."""
        if not self.masked_image:
            return
        if anchor_point is None:
            anchor_point = QRectF(self.rect()).center()
        zoom = magnification / self.devicePixelRatioF()
        self.viewport.zoom_at(anchor_point, zoom, self.masked_image.shape)
        self._apply_viewport_change()

    def scale_magnification(self, factor: float, anchor_point: QPointF | None = None) -> None:
        self.set_magnification(self.magnification * factor, anchor_point)

    def _apply_viewport_change(self, is_fitted: bool = False) -> None:
        self._is_fitted = is_fitted
        if self.masked_image:
            self.viewport.clamp_origin(self.masked_image.shape, QSizeF(self.size()))
        self.update()
        self.zoom_changed.emit()

    def _repaint_photo_rects(self, *photo_rects: QRectF) -> None:
        margin = REPAINT_MARGIN_PIXELS
        for photo_rect in photo_rects:
            widget_rect = self.viewport.transform.mapRect(photo_rect).toAlignedRect()
            self.update(widget_rect.adjusted(-margin, -margin, margin, margin))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), self.palette().color(QPalette.ColorRole.Dark))
            if not self.masked_image:
                return
            self._paint_photo(painter, self.masked_image, QRectF(event.rect()))
            painter.setClipRect(event.rect())
            if SHOW_ORIGINAL_KEY not in self._pressed_keys and self.split_fraction is not None:
                self._paint_split_line(painter)
            painter.setTransform(self.viewport.transform)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
            if SHOW_ORIGINAL_KEY not in self._pressed_keys:
                for overlay in self.overlays.values():
                    overlay(painter)
            if self._is_hovered and self._get_drag_mode() is DragMode.USE_TOOL:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                self.tool.paint(painter)

    def _get_split_x(self) -> int:
        """Return the x coordinate left of which the original is shown."""
        if SHOW_ORIGINAL_KEY in self._pressed_keys:
            return self.width()
        return round((self.split_fraction or 0) * self.width())

    def _paint_photo(self, painter: QPainter, masked_image: MaskedImage, rect: QRectF) -> None:
        tile_cache = masked_image.tile_cache
        rect &= self.viewport.transform.mapRect(convert_to_rect(masked_image.box))
        image_format = QImage.Format.Format_RGB32
        if tile_cache.has_alpha:
            image_format = QImage.Format.Format_ARGB32_Premultiplied
            painter.fillRect(rect, QBrush(_create_checkerboard()))
        split_x = self._get_split_x()
        original_rect = rect & QRectF(0, 0, split_x, self.height())
        current_rect = rect & QRectF(split_x, 0, self.width() - split_x, self.height())
        if not original_rect.isEmpty():
            painter.setClipRect(original_rect)
            self.viewport.draw_pyramid(painter, tile_cache.original, original_rect, image_format)
        if not current_rect.isEmpty():
            painter.setClipRect(current_rect)
            if self.photo_renderer:
                self.photo_renderer(painter, current_rect)
            else:
                self.viewport.draw_pyramid(painter, tile_cache.current, current_rect, image_format)
            mask_rgba = self.mask_colour.rgba()
            colour_table = [0, mask_rgba, EXCLUSION_COLOUR.rgba(), mask_rgba]  # by the mask bits
            self.viewport.draw_pyramid(
                painter,
                tile_cache.mask_bits,
                current_rect,
                QImage.Format.Format_Indexed8,
                colour_table,
            )

    def _paint_split_line(self, painter: QPainter) -> None:
        split_x = self._get_split_x()
        painter.setPen(QPen(Qt.GlobalColor.white, 2))
        painter.drawLine(QLineF(split_x, 0, split_x, self.height()))
        mirror_offset = SPLIT_LABEL_RECT.left() + SPLIT_LABEL_RECT.right()
        for text, offset in (("Before", split_x - mirror_offset), ("After", split_x)):
            label_rect = SPLIT_LABEL_RECT.translated(offset, 0)
            painter.fillRect(label_rect, SPLIT_LABEL_BACKGROUND)
            painter.drawText(label_rect, Qt.AlignmentFlag.AlignCenter, text)

    def _get_drag_mode(self) -> DragMode:
        """Return the mode of the current drag, or of one that would start at the pointer."""
        if self._drag_mode:
            return self._drag_mode
        if PAN_KEY in self._pressed_keys or type(self.tool) is Tool:
            return DragMode.PAN
        if self.split_fraction is not None:
            distance = abs(self._pointer_position.x() - self.split_fraction * self.width())
            if distance < SPLIT_GRAB_DISTANCE_PIXELS:
                return DragMode.MOVE_SPLIT
        return DragMode.USE_TOOL

    def _update_cursor(self) -> None:
        shapes = Qt.CursorShape
        cursors = {
            DragMode.PAN: shapes.ClosedHandCursor if self._drag_mode else shapes.OpenHandCursor,
            DragMode.MOVE_SPLIT: shapes.SplitHCursor,
            DragMode.USE_TOOL: self.tool.cursor_shape,
        }
        self.setCursor(cursors[self._get_drag_mode()])

    def _get_pointer_state(self, event: QMouseEvent) -> PointerState:
        point = self.viewport.map_to_photo(event.position())
        return PointerState((point.x(), point.y()), self._pen_pressure, event.modifiers())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self.masked_image or self._drag_mode:
            return
        self._pointer_position = event.position()
        if event.button() == Qt.MouseButton.MiddleButton:
            self._drag_mode = DragMode.PAN
        elif event.button() == Qt.MouseButton.LeftButton:
            self._drag_mode = self._get_drag_mode()
        if self.is_drawing:
            self._repaint_photo_rects(*self.tool.get_preview_bounds())
            self.tool.handle_press(self.masked_image, self._get_pointer_state(event))
            self._repaint_photo_rects(*self.tool.get_preview_bounds())
            self.refresh()
        self._update_cursor()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        displacement = event.position() - self._pointer_position
        self._pointer_position = event.position()
        self._is_hovered = True
        if self._drag_mode is DragMode.PAN:
            self.viewport.origin += displacement
            self._apply_viewport_change()
        elif self._drag_mode is DragMode.MOVE_SPLIT:
            fraction = self._pointer_position.x() / self.width()
            self.split_fraction = min(max(fraction, MIN_SPLIT_FRACTION), 1 - MIN_SPLIT_FRACTION)
            self.update()
        elif self.masked_image:
            old_bounds = self.tool.get_preview_bounds()
            pointer = self._get_pointer_state(event)
            self.tool.handle_move(self.masked_image, pointer, self.is_drawing)
            self._repaint_photo_rects(*old_bounds, *self.tool.get_preview_bounds())
            self.refresh()
            self._update_cursor()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not event.buttons() & (Qt.MouseButton.LeftButton | Qt.MouseButton.MiddleButton):
            self._repaint_photo_rects(*self.tool.get_preview_bounds())
            self.interrupt_stroke()
            self._repaint_photo_rects(*self.tool.get_preview_bounds())
            self._pen_pressure = 1

    def tabletEvent(self, event: QTabletEvent) -> None:
        """Record the pressure only. Qt resends an ignored tablet event as a mouse event."""
        self._pen_pressure = event.pressure() or 1
        event.ignore()

    def wheelEvent(self, event: QWheelEvent) -> None:
        notch_count = event.angleDelta().y() / ANGLE_DELTA_PER_WHEEL_NOTCH
        self.scale_magnification(ZOOM_FACTOR_PER_WHEEL_NOTCH**notch_count, event.position())

    def event(self, event: QEvent) -> bool:
        if (
            isinstance(event, QNativeGestureEvent)
            and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture
        ):
            self.scale_magnification(1 + event.value(), event.position())
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (PAN_KEY, SHOW_ORIGINAL_KEY):
            self._set_pressed_keys(self._pressed_keys | {event.key()})
        elif event.key() == Qt.Key.Key_Escape:
            self.interrupt_stroke(commit=False)
            self.update()
        else:
            event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if not event.isAutoRepeat():
            self._set_pressed_keys(self._pressed_keys - {event.key()})

    def focusOutEvent(self, event: QFocusEvent) -> None:
        """Reset the input state, because a release in another window sends no event here."""
        self.interrupt_stroke()
        self._set_pressed_keys(set())

    def _set_pressed_keys(self, keys: set[int]) -> None:
        if keys != self._pressed_keys:
            self._pressed_keys = keys
            self._update_cursor()
            self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._is_hovered = False
        self._repaint_photo_rects(*self.tool.get_preview_bounds())

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._is_fitted:
            self.zoom_to_fit()
        else:
            self.zoom_changed.emit()


def _create_checkerboard() -> QImage:
    # Two rows of two grey levels. Qt requires each row to be padded to 4 bytes.
    image = QImage(bytes([200, 150, 0, 0, 150, 200, 0, 0]), 2, 2, QImage.Format.Format_Grayscale8)
    return image.scaled(2 * CHECKER_SIZE_PIXELS, 2 * CHECKER_SIZE_PIXELS)
