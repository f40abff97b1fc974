"""The brush and the eraser. Shift-click draws a line from the last point, and Alt swaps the two."""

from collections.abc import Callable

from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainterPath

from inpaint_studio.core.masks import shapes
from inpaint_studio.core.masks.regions import MaskRegion
from inpaint_studio.document.masked_image import MaskedImage
from inpaint_studio.gui.editor.tools.base import PointerState, Tool, ToolOptions


class BrushTool(Tool):
    """`on_finished` receives the regions of a stroke, and the value that it painted."""

    def __init__(
        self,
        options: ToolOptions,
        paint_value: bool,
        on_finished: Callable[[list[MaskRegion], bool], object],
    ) -> None:
        self._options = options
        self._default_paint_value = paint_value
        self._on_finished = on_finished
        self._pointer_point: shapes.Point = (0, 0)
        self._last_painted_point: shapes.Point | None = None
        self._stroke_regions: list[MaskRegion] = []
        self._stroke_paint_value = paint_value

    def handle_press(self, masked_image: MaskedImage, pointer: PointerState) -> None:
        self._stroke_paint_value = self._default_paint_value != pointer.is_alt_pressed
        if not (pointer.is_shift_pressed and self._last_painted_point):
            self._last_painted_point = pointer.point
        self.handle_move(masked_image, pointer, pressed=True)

    def handle_move(self, masked_image: MaskedImage, pointer: PointerState, pressed: bool) -> None:
        self._pointer_point = pointer.point
        if not (pressed and self._last_painted_point):
            return
        radius = self._options.brush_size / 2 * pointer.pressure
        regions = shapes.rasterize_stroke(
            self._last_painted_point, pointer.point, radius, masked_image.shape
        )
        for region in regions:
            masked_image.paint_region(region, self._stroke_paint_value, self._options.layer)
        self._stroke_regions += regions
        self._last_painted_point = pointer.point

    def handle_release(self, masked_image: MaskedImage) -> None:
        regions = self._stroke_regions
        self._stroke_regions = []
        self._on_finished(regions, self._stroke_paint_value)

    def cancel_stroke(self, masked_image: MaskedImage) -> None:
        self._stroke_regions = []
        masked_image.undo_stack.rollback()

    def get_preview_path(self) -> QPainterPath:
        radius = self._options.brush_size / 2
        path = QPainterPath()
        path.addEllipse(QPointF(*self._pointer_point), radius, radius)
        return path
