"""Before and after on two canvases that share one viewport, with outlines of what changed."""

from functools import partial, reduce

import pyqtgraph as pg
from PySide6.QtCore import Qt, Slot
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QResizeEvent, QTransform
from PySide6.QtWidgets import QBoxLayout, QSizePolicy, QWidget

from inpaint_studio.core.boxes import Box
from inpaint_studio.document.previews import compute_context_box
from inpaint_studio.document.review_comparison import ReviewComparison
from inpaint_studio.gui import theme
from inpaint_studio.gui.editor.canvas import Canvas
from inpaint_studio.gui.qt_images import convert_to_rect
from inpaint_studio.gui.widgets import factory

OUTLINE_COLOUR = QColor("#4dd2ff")
OUTLINE_SHADOW_COLOUR = QColor(0, 0, 0, 130)  # keeps an outline visible on a light photo
WARNING_MARGIN_PIXELS = 4  # of the widget
ZOOM_STEP_FACTOR = 1.5


class ComparisonView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.comparison: ReviewComparison | None = None
        self.before_canvas = Canvas("Before")
        self.after_canvas = Canvas("After")
        self.after_canvas.viewport = self.before_canvas.viewport
        self._canvases = self.before_canvas, self.after_canvas
        self._outline_path = QPainterPath()
        # A resize keeps this box in view, until the user changes this transform.
        self._framed_box: Box | None = None
        self._framed_transform = QTransform()
        self._area_index = -1
        self._before_label = factory.create_label(is_hint=True)
        self._before_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._zoom_label = factory.create_label(is_hint=True)
        create_action = partial(factory.create_action, self)
        self.outline_action = create_action(
            "Outlines",
            self._update_outlines,
            ["O"],
            tooltip="Outline what changed, and frame in orange where a trace is likely",
            checkable=True,
        )
        self.outline_action.setChecked(True)
        self._button_actions = [
            create_action(
                "Next area",
                self._show_next_area,
                ["N"],
                tooltip="Zoom to each changed area in turn, the likeliest trace first",
            ),
            self.outline_action,
            create_action("Fit", self._show_whole_photo, ["Ctrl+0"]),
            create_action("100%", partial(self.before_canvas.set_magnification, 1), ["Ctrl+1"]),
        ]
        scale_zoom = self.before_canvas.scale_magnification
        self.addActions(
            [
                create_action(
                    "Zoom in", partial(scale_zoom, ZOOM_STEP_FACTOR), ["Ctrl++", "Ctrl+="]
                ),
                create_action("Zoom out", partial(scale_zoom, 1 / ZOOM_STEP_FACTOR), ["Ctrl+-"]),
            ]
        )
        self._build_layout()
        for canvas in self._canvases:
            canvas.zoom_changed.connect(self._on_viewport_changed)
        self.show_message("")

    def _build_layout(self) -> None:
        self._panes = QWidget(), QWidget()
        labels = self._before_label, factory.create_label("After", is_hint=True)
        self._pane_layout = factory.create_row_layout()
        for pane, label, canvas in zip(self._panes, labels, self._canvases, strict=True):
            pane_layout = factory.create_column_layout(label, canvas)
            pane_layout.setSpacing(2)
            pane.setLayout(pane_layout)
            pane.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            self._pane_layout.addWidget(pane, 1)
        self.setLayout(self._pane_layout)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def create_toolbar_layout(self) -> QBoxLayout:
        buttons = [
            factory.create_tool_button(item, with_text=True) for item in self._button_actions
        ]
        return factory.create_row_layout(*buttons, self._zoom_label)

    def show_error(self, text: str) -> None:
        self.show_message(text)
        self._panes[1].hide()

    def show_message(self, text: str) -> None:
        """Clear the canvases, and show `text` in place of the first caption."""
        self._set_comparison(None)
        self._before_label.setText(text)
        self._zoom_label.clear()

    def show_comparison(self, comparison: ReviewComparison) -> None:
        self._set_comparison(comparison)
        self._before_label.setText("Before" if comparison.after else "Original")
        self._panes[1].setVisible(bool(comparison.after))
        box = comparison.before.box
        if comparison.area_boxes:
            union_box = reduce(Box.union, comparison.area_boxes)
            box = compute_context_box(union_box, comparison.before.shape)
        # Stack the panes if that shows `box` larger.
        height, width = box.shape
        row_zoom = min(self.width() / 2 / width, self.height() / height)
        column_zoom = min(self.width() / width, self.height() / 2 / height)
        directions = QBoxLayout.Direction
        self._pane_layout.setDirection(
            directions.TopToBottom if column_zoom > row_zoom else directions.LeftToRight
        )
        self._frame_box(box)

    def _set_comparison(self, comparison: ReviewComparison | None) -> None:
        self.comparison = comparison
        self._area_index = -1
        self._framed_box = None
        self.before_canvas.set_masked_image(comparison.before if comparison else None)
        self.after_canvas.set_masked_image(comparison.after if comparison else None)
        self._outline_path = QPainterPath()
        for outline in comparison.outlines if comparison else ():
            self._outline_path.addPath(pg.arrayToQPath(outline[:, 1], outline[:, 0]))
        self._update_outlines()
        for action in self._button_actions:
            action.setEnabled(bool(comparison))

    def _frame_box(self, box: Box) -> None:
        self._pane_layout.activate()
        for pane, canvas in zip(self._panes, self._canvases, strict=True):
            if (layout := pane.layout()) and not pane.isHidden():
                layout.activate()
                canvas.zoom_to_box(box)
        self._framed_box = box
        self._framed_transform = self.before_canvas.viewport.transform

    def _show_whole_photo(self) -> None:
        if self.comparison:
            self._frame_box(self.comparison.before.box)

    def _show_next_area(self) -> None:
        if self.comparison and (boxes := self.comparison.area_boxes):
            self._area_index = (self._area_index + 1) % len(boxes)
            shape = self.comparison.before.shape
            self._frame_box(compute_context_box(boxes[self._area_index], shape))

    @Slot()
    def _on_viewport_changed(self) -> None:
        if self.comparison:
            self._zoom_label.setText(f"Zoom {self.before_canvas.magnification:.0%}")
        for canvas in self._canvases:
            canvas.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._framed_box and self.before_canvas.viewport.transform == self._framed_transform:
            self._frame_box(self._framed_box)

    def _update_outlines(self) -> None:
        overlay = None
        if self.comparison and self.outline_action.isChecked():
            overlay = partial(_paint_outlines, self._outline_path, self.comparison.warning_boxes)
        for canvas in self._canvases:
            canvas.set_overlay("outlines", overlay)


def _paint_outlines(
    outline_path: QPainterPath, warning_boxes: list[Box], painter: QPainter
) -> None:
    margin = WARNING_MARGIN_PIXELS / painter.transform().m11()
    warning_path = QPainterPath()
    for box in warning_boxes:
        warning_path.addRect(convert_to_rect(box).adjusted(-margin, -margin, margin, margin))
    pixel_ratio = painter.device().devicePixelRatioF()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for path, colour, width, style in (
        (outline_path, OUTLINE_SHADOW_COLOUR, 3, Qt.PenStyle.SolidLine),
        (outline_path, OUTLINE_COLOUR, 1, Qt.PenStyle.SolidLine),
        (warning_path, QColor(theme.WARNING_COLOUR), 2, Qt.PenStyle.DashLine),
    ):
        pen = QPen(colour, width * pixel_ratio, style)
        pen.setCosmetic(True)
        painter.strokePath(path, pen)
