"""The base class of the tools, and the input and options that they receive."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from inpaint_studio.core.masks.shapes import Point
from inpaint_studio.document.masked_image import Layer, MaskedImage

OUTLINE_WIDTH_PIXELS = 1
OUTLINE_SHADOW_WIDTH_PIXELS = 3
OUTLINE_SHADOW_COLOUR = QColor(0, 0, 0, 150)


class ToolId(Enum):
    """The values are the names of the tools' icons."""

    SELECT = "select"
    BRUSH = "brush"
    ERASER = "eraser"
    RECTANGLE = "rectangle"
    LASSO = "lasso"
    WAND = "wand"
    SNAP = "snap"
    PICKER = "picker"
    HEAL = "heal"
    CLONE = "clone"
    INSPECT = "inspect"


@dataclass(frozen=True)
class PointerState:
    point: Point  # (x, y) in the photo
    pressure: float  # from 0 to 1; 1 for a mouse
    modifiers: Qt.KeyboardModifier

    @property
    def is_shift_pressed(self) -> bool:
        return bool(self.modifiers & Qt.KeyboardModifier.ShiftModifier)

    @property
    def is_alt_pressed(self) -> bool:
        return bool(self.modifiers & Qt.KeyboardModifier.AltModifier)


@dataclass
class ToolOptions:
    """The options that the tools of one canvas share."""

    brush_size: int = 24  # the diameter, in pixels of the photo
    layer: Layer = "mask"
    hardness: float = 0.6  # of the clone and heal brushes, from 0 to 1
    opacity: float = 1.0
    is_aligned: bool = True  # if so, the source moves with the brush from stroke to stroke


class Tool:
    """The base class ignores all input. With an instance of it, a drag pans the canvas."""

    cursor_shape = Qt.CursorShape.CrossCursor

    def handle_press(self, masked_image: MaskedImage, pointer: PointerState) -> None: ...

    def handle_move(
        self, masked_image: MaskedImage, pointer: PointerState, pressed: bool
    ) -> None: ...

    def handle_release(self, masked_image: MaskedImage) -> None: ...

    def cancel_stroke(self, masked_image: MaskedImage) -> None: ...

    def get_preview_path(self) -> QPainterPath:
        """Return the outline that is drawn over the photo, in the photo's coordinates."""
        return QPainterPath()

    def get_preview_bounds(self) -> list[QRectF]:
        """Return rectangles that cover all that `paint` draws."""
        return [self.get_preview_path().boundingRect()]

    def paint(self, painter: QPainter) -> None:
        draw_outline(painter, self.get_preview_path())


class ClickTool(Tool):
    """Calls `on_click` with the row and the column of the clicked pixel."""

    def __init__(self, on_click: Callable[[int, int, PointerState], object]) -> None:
        self._on_click = on_click

    def handle_press(self, masked_image: MaskedImage, pointer: PointerState) -> None:
        x, y = pointer.point
        if masked_image.box.contains(y, x):
            self._on_click(int(y), int(x), pointer)


def create_outline_pens(painter: QPainter, colour: str) -> list[QPen]:
    """Return a dark shadow and the thin line over it, which are visible on any background."""
    pixel_ratio = painter.device().devicePixelRatioF()
    pens = [
        QPen(OUTLINE_SHADOW_COLOUR, OUTLINE_SHADOW_WIDTH_PIXELS * pixel_ratio),
        QPen(QColor(colour), OUTLINE_WIDTH_PIXELS * pixel_ratio),
    ]
    for pen in pens:
        pen.setCosmetic(True)
    return pens


def draw_outline(painter: QPainter, path: QPainterPath, colour: str = "white") -> None:
    for pen in create_outline_pens(painter, colour):
        painter.strokePath(path, pen)
