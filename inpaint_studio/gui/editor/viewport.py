"""The mapping between the photo and the widget, and the drawing of the visible part."""

from dataclasses import dataclass, field
from math import ceil, floor, isclose, log2

from PySide6.QtCore import QPointF, QRectF, QSizeF
from PySide6.QtGui import QImage, QPainter, QTransform

from inpaint_studio.core.boxes import Box
from inpaint_studio.document.tile_cache import DisplayPyramid
from inpaint_studio.gui.qt_images import convert_to_rect, wrap_as_qimage

MAX_ZOOM = 64
# These three are in logical pixels of the widget.
FIT_PADDING_PIXELS = 12
MIN_PHOTO_SIZE_PIXELS = 64  # zooming out stops when the longer side is this short
MIN_VISIBLE_PIXELS = 40  # panning stops when only this much of the photo is visible

LEVEL_BIAS_OCTAVES = 0.25  # how far a level's resolution may be below the screen's
FILTER_MARGIN_PIXELS = 2  # of a level, drawn around the exposed area for the smoothing filter
MIN_UNSMOOTHED_MAGNIFICATION = 2  # from here on pixels are drawn as squares, for retouching


@dataclass
class Viewport:
    """A `point` of the photo is at `origin + zoom * point` in the widget."""

    zoom: float = 1
    origin: QPointF = field(default_factory=QPointF)

    @property
    def transform(self) -> QTransform:
        return QTransform(self.zoom, 0, 0, self.zoom, self.origin.x(), self.origin.y())

    def map_to_photo(self, point: QPointF) -> QPointF:
        return (point - self.origin) / self.zoom

    def map_rect_to_box(self, rect: QRectF) -> Box:
        start = self.map_to_photo(rect.topLeft())
        stop = self.map_to_photo(rect.bottomRight())
        return Box(floor(start.y()), floor(start.x()), ceil(stop.y()), ceil(stop.x()))

    def zoom_to_box(self, box: Box, widget_size: QSizeF, max_zoom: float = MAX_ZOOM) -> None:
        available_width = max(widget_size.width() - 2 * FIT_PADDING_PIXELS, 1)
        available_height = max(widget_size.height() - 2 * FIT_PADDING_PIXELS, 1)
        self.zoom = min(available_width / box.shape[1], available_height / box.shape[0], max_zoom)
        widget_centre = QPointF(widget_size.width(), widget_size.height()) / 2
        self.origin = widget_centre - convert_to_rect(box).center() * self.zoom

    def zoom_at(self, anchor_point: QPointF, zoom: float, photo_shape: tuple[int, ...]) -> None:
        """Set the zoom, and keep the part of the photo under `anchor_point` fixed."""
        photo_point = self.map_to_photo(anchor_point)
        min_zoom = min(MIN_PHOTO_SIZE_PIXELS / max(photo_shape), 1)
        self.zoom = min(max(zoom, min_zoom), MAX_ZOOM)
        self.origin = anchor_point - photo_point * self.zoom

    def clamp_origin(self, photo_shape: tuple[int, ...], widget_size: QSizeF) -> None:
        def clamp_offset(offset: float, photo_length: int, widget_length: float) -> float:
            min_offset = MIN_VISIBLE_PIXELS - photo_length * self.zoom
            return min(max(offset, min_offset), widget_length - MIN_VISIBLE_PIXELS)

        self.origin = QPointF(
            clamp_offset(self.origin.x(), photo_shape[1], widget_size.width()),
            clamp_offset(self.origin.y(), photo_shape[0], widget_size.height()),
        )

    def select_level(
        self, painter: QPainter, pyramid: DisplayPyramid, rect: QRectF
    ) -> tuple[int, Box]:
        """Return the coarsest level that has the screen's resolution, and its box under `rect`."""
        magnification = self.zoom * painter.device().devicePixelRatioF()
        level_index = floor(LEVEL_BIAS_OCTAVES - log2(magnification))
        level_index = min(max(level_index, 0), len(pyramid.levels) - 1)
        box = self.map_rect_to_box(rect).downscale(2**level_index)
        return level_index, box.expand(FILTER_MARGIN_PIXELS, pyramid.levels[level_index].shape)

    def draw_pyramid(
        self,
        painter: QPainter,
        pyramid: DisplayPyramid,
        rect: QRectF,
        image_format: QImage.Format,
        colour_table: list[int] | None = None,
    ) -> None:
        """Draw the part of `pyramid` that is under `rect`."""
        level_index, box = self.select_level(painter, pyramid, rect)
        level = pyramid.levels[level_index]
        if colour_table and box.area:  # the mask bits are mostly zero
            nonzero_box = Box.from_mask(level[box.slices])
            box = nonzero_box.translate(box.top, box.left) if nonzero_box else Box(0, 0, 0, 0)
        if not box.area:
            return
        image = wrap_as_qimage(level, box, image_format)
        if colour_table:
            image.setColorTable(colour_table)
            image = image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)
        self.draw_image(painter, image, box.scale(2**level_index), may_smooth=not colour_table)

    def draw_image(self, painter: QPainter, image: QImage, box: Box, may_smooth: bool) -> None:
        """Draw `image` over `box` of the photo."""
        magnification = self.zoom * painter.device().devicePixelRatioF()
        is_smoothed = (
            may_smooth
            and magnification < MIN_UNSMOOTHED_MAGNIFICATION
            and not isclose(magnification, 1, abs_tol=1e-6)
        )
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, is_smoothed)
        painter.drawImage(self.transform.mapRect(convert_to_rect(box)), image)
