"""The part of the tool bar that shows the options of the current tool."""

from PySide6.QtCore import QSignalBlocker, Qt, Slot
from PySide6.QtWidgets import QCheckBox, QSizePolicy, QSpinBox, QWidget

from inpaint_studio.document.session import Session
from inpaint_studio.gui.editor.actions import EditorActions
from inpaint_studio.gui.editor.canvas import Canvas
from inpaint_studio.gui.editor.controllers.mask import MaskController
from inpaint_studio.gui.editor.tools.base import ToolId
from inpaint_studio.gui.widgets import factory

MAX_BRUSH_SIZE_PIXELS = 1000
MIN_INITIAL_BRUSH_SIZE_PIXELS = 8
INITIAL_BRUSH_SIZE_DIVISOR = 40  # of the photo's shorter side
SMALL_BRUSH_SIZE_PIXELS = 4  # below this, rounding would cancel a scaling step
COPYING_TOOLS = {ToolId.CLONE, ToolId.HEAL}
MARKING_TOOLS = {ToolId.BRUSH, ToolId.RECTANGLE, ToolId.LASSO, ToolId.WAND, ToolId.SNAP}


class ToolOptionsBar(QWidget):
    def __init__(
        self,
        session: Session,
        canvas: Canvas,
        mask_controller: MaskController,
        actions: EditorActions,
    ) -> None:
        super().__init__()
        self._session = session
        self._canvas = canvas
        self._mask_controller = mask_controller
        self._options = mask_controller.tool_options
        self._create_fields()
        self._tools_by_widget: dict[QWidget, set[ToolId]] = {
            self._add_label(self.brush_size_field): {ToolId.BRUSH, ToolId.ERASER, *COPYING_TOOLS},
            self._add_label(self.hardness_field): COPYING_TOOLS,
            self._add_label(self.opacity_field): COPYING_TOOLS,
            self._add_label(self.tolerance_field): {ToolId.WAND, ToolId.PICKER},
            self.aligned_checkbox: COPYING_TOOLS,
            self.heal_checkbox: MARKING_TOOLS,
        }
        for action in (actions.previous_variation, actions.next_variation):
            button = factory.create_tool_button(action, with_text=True)
            self._tools_by_widget[button] = {ToolId.SELECT}
        self.setLayout(factory.create_row_layout(*self._tools_by_widget, factory.STRETCH))
        # In a narrow window the options shrink, so that Remove and Export stay in the tool bar.
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        actions.tool_selected.connect(self.show_options)
        actions.brush_scale_requested.connect(self._scale_brush)
        session.document_replaced.connect(self._show_document)
        session.document_signals.recipe_changed.connect(self._show_tolerance)
        self._show_tolerance()

    def _create_fields(self) -> None:
        options = self._options
        self.brush_size_field = QSpinBox(minimum=1, maximum=MAX_BRUSH_SIZE_PIXELS, suffix=" px")
        self.brush_size_field.setValue(options.brush_size)
        self.hardness_field = QSpinBox(maximum=100, singleStep=10, suffix="%")
        self.hardness_field.setValue(round(100 * options.hardness))
        self.opacity_field = QSpinBox(minimum=1, maximum=100, singleStep=10, suffix="%")
        self.opacity_field.setValue(round(100 * options.opacity))
        self.tolerance_field = QSpinBox(maximum=255)
        self.aligned_checkbox = factory.create_checked_box("Aligned")
        self.heal_checkbox = QCheckBox("Heal on release")
        for field, name, tooltip in (
            (self.brush_size_field, "Size", "The brush's width in the photo ([ and ])"),
            (self.hardness_field, "Hardness", "A softer brush fades out towards its rim"),
            (self.opacity_field, "Opacity", "How much of the copy covers the photo"),
            (self.tolerance_field, "Tolerance", "How far from the clicked colour a pixel may be"),
        ):
            factory.set_accessible_name(field, name, tooltip)
            factory.require_focus_for_wheel(field)
            field.editingFinished.connect(self._canvas.setFocus)
        for checkbox, tooltip in (
            (
                self.aligned_checkbox,
                "The source follows the brush. Otherwise each stroke restarts it",
            ),
            (self.heal_checkbox, "Fill each stroke as soon as it is drawn"),
        ):
            factory.set_accessible_name(checkbox, checkbox.text(), tooltip)
            checkbox.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            checkbox.toggled.connect(self._store_options)
        for field in (self.brush_size_field, self.hardness_field, self.opacity_field):
            field.valueChanged.connect(self._store_options)
        self.tolerance_field.valueChanged.connect(
            lambda value: self._session.update_settings({"tolerance": value})
        )

    def _add_label(self, field: QSpinBox) -> QWidget:
        """Return a widget that holds the field and its name."""
        container = QWidget(self)
        label = factory.create_label(field.accessibleName())
        layout = factory.create_row_layout(label, field)
        layout.setContentsMargins(4, 0, 4, 0)
        container.setLayout(layout)
        return container

    def show_options(self, tool_id: ToolId) -> None:
        for widget, tool_ids in self._tools_by_widget.items():
            widget.setVisible(tool_id in tool_ids)

    @Slot()
    def _store_options(self) -> None:
        self._options.brush_size = self.brush_size_field.value()
        self._options.hardness = self.hardness_field.value() / 100
        self._options.opacity = self.opacity_field.value() / 100
        self._options.is_aligned = self.aligned_checkbox.isChecked()
        self._mask_controller.heals_on_release = self.heal_checkbox.isChecked()
        self._canvas.update()

    @Slot(float)
    def _scale_brush(self, factor: float) -> None:
        size = self.brush_size_field.value()
        new_size = round(size * factor)
        if size < SMALL_BRUSH_SIZE_PIXELS:
            new_size += 1 if factor > 1 else -1
        self.brush_size_field.setValue(new_size)

    def _show_document(self) -> None:
        self._show_tolerance()
        if document := self._session.document:
            brush_size = min(document.shape) // INITIAL_BRUSH_SIZE_DIVISOR
            self.brush_size_field.setValue(max(brush_size, MIN_INITIAL_BRUSH_SIZE_PIXELS))

    def _show_tolerance(self) -> None:
        with QSignalBlocker(self.tolerance_field):
            self.tolerance_field.setValue(self._session.recipe.detect.tolerance)
