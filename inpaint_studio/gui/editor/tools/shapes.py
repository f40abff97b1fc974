"""The tools that rasterize a shape from a drag. With Alt, the shape is erased from the mask."""

from collections.abc import Callable
from itertools import pairwise
from math import hypot

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainterPath, QPolygonF

from inpaint_studio.core.masks import shapes
from inpaint_studio.core.masks.regions import MaskRegion, merge_regions
from inpaint_studio.document.masked_image import MaskedImage
from inpaint_studio.gui.editor.tools.base import PointerState, Tool

MAX_BOX_LENGTH_RATIO = 1.5  # of the path's length to the diagonal of its bounding box
MIN_BOX_SIZE_PIXELS = 8
SCRIBBLE_RADIUS_PIXELS = 3


class LassoTool(Tool):
    """`on_finished` receives the rasterized shape, and the value to paint it with."""

    def __init__(self, on_finished: Callable[[MaskRegion, bool], object]) -> None:
        self._on_finished = on_finished
        self._paint_value = True
        self._points: list[shapes.Point] = []

    def handle_press(self, masked_image: MaskedImage, pointer: PointerState) -> None:
        self._points = [pointer.point]
        self._paint_value = not pointer.is_alt_pressed

    def handle_move(self, masked_image: MaskedImage, pointer: PointerState, pressed: bool) -> None:
        if pressed:
            self._points.append(pointer.point)

    def handle_release(self, masked_image: MaskedImage) -> None:
        region = self._rasterize_shape(masked_image.shape) if len(self._points) > 1 else None
        self._points = []
        if region:
            self._on_finished(region, self._paint_value)

    def cancel_stroke(self, masked_image: MaskedImage) -> None:
        self._points = []

    def _rasterize_shape(self, image_shape: tuple[int, ...]) -> MaskRegion | None:
        return shapes.rasterize_polygon(self._points, image_shape)

    def get_preview_path(self) -> QPainterPath:
        path = QPainterPath()
        path.addPolygon(QPolygonF([QPointF(*point) for point in self._points]))
        return path


class RectangleTool(LassoTool):
    def _rasterize_shape(self, image_shape: tuple[int, ...]) -> MaskRegion | None:
        return shapes.rasterize_rectangle(self._points[0], self._points[-1], image_shape)

    def get_preview_path(self) -> QPainterPath:
        path = QPainterPath()
        if self._points:
            path.addRect(QRectF(QPointF(*self._points[0]), QPointF(*self._points[-1])))
        return path


class BoxOrScribbleTool(RectangleTool):
    """A straight diagonal drag selects a box. A winding or thin one selects its own path."""

    def _is_scribble(self) -> bool:
        path = LassoTool.get_preview_path(self)
        bounds = path.boundingRect()
        is_thin = min(bounds.width(), bounds.height()) < MIN_BOX_SIZE_PIXELS
        diagonal = hypot(bounds.width(), bounds.height())
        return is_thin or path.length() > MAX_BOX_LENGTH_RATIO * diagonal

    def _rasterize_shape(self, image_shape: tuple[int, ...]) -> MaskRegion | None:
        if not self._is_scribble():
            return super()._rasterize_shape(image_shape)
        regions = []
        for start, stop in pairwise(self._points):
            regions += shapes.rasterize_stroke(start, stop, SCRIBBLE_RADIUS_PIXELS, image_shape)
        return merge_regions(regions)

    def get_preview_path(self) -> QPainterPath:
        return (
            LassoTool.get_preview_path(self) if self._is_scribble() else super().get_preview_path()
        )
