"""The editor's page. It creates the canvas, controllers, panels and bars, and connects them."""

from functools import partial

from PySide6.QtCore import QByteArray, QSettings, Qt, Signal, Slot
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog, QComboBox, QMainWindow, QSlider, QSplitter

from inpaint_studio.document.session import Session
from inpaint_studio.gui.editor.actions import EditorActions
from inpaint_studio.gui.editor.canvas import DEFAULT_MASK_COLOUR, Canvas
from inpaint_studio.gui.editor.controllers.autosave import AutosaveController
from inpaint_studio.gui.editor.controllers.comparison import ComparisonController
from inpaint_studio.gui.editor.controllers.detection_filter import DetectionFilterController
from inpaint_studio.gui.editor.controllers.files import FileController
from inpaint_studio.gui.editor.controllers.mask import MaskController
from inpaint_studio.gui.editor.controllers.repair import RepairController
from inpaint_studio.gui.editor.controllers.retouch import SOURCE_HINT, RetouchController
from inpaint_studio.gui.editor.controllers.saving import SaveController
from inpaint_studio.gui.editor.controllers.spots import DEFAULT_THRESHOLD_PERCENT, SpotsController
from inpaint_studio.gui.editor.inspector import Inspector, PanelId
from inpaint_studio.gui.editor.job_runner import EditorJobRunner
from inpaint_studio.gui.editor.navigator import Navigator
from inpaint_studio.gui.editor.panels.base import Panel
from inpaint_studio.gui.editor.panels.detections import DetectionsPanel
from inpaint_studio.gui.editor.panels.repairs import RepairsPanel
from inpaint_studio.gui.editor.panels.settings import SettingsPanel
from inpaint_studio.gui.editor.panels.timeline import TimelinePanel
from inpaint_studio.gui.editor.tool_options import ToolOptionsBar
from inpaint_studio.gui.editor.tools.base import ToolId
from inpaint_studio.gui.widgets import factory
from inpaint_studio.gui.widgets.factory import create_tool_button
from inpaint_studio.gui.widgets.job_bar import JobBar
from inpaint_studio.gui.widgets.message_bar import MessageBar

TOOL_HINTS = {
    ToolId.SELECT: "Click a detection to accept or reject it. Drag from a repair to its source.",
    ToolId.HEAL: SOURCE_HINT,
    ToolId.CLONE: SOURCE_HINT,
}
THRESHOLD_SLIDER_WIDTH_PIXELS = 110
SPLITTER_SETTINGS_KEY = "inspector width"
MASK_COLOUR_SETTINGS_KEY = "mask colour"


class EditorPage(QMainWindow):
    _patch_requested = Signal(int, int)  # the row and the column of a pixel

    def __init__(self, session: Session, message_bar: MessageBar) -> None:
        super().__init__()
        self._session = session
        self.canvas = Canvas()
        self.runner = EditorJobRunner(session, self.canvas, self)
        self.autosave_controller = AutosaveController(session, self)
        self.save_controller = SaveController(self.runner, message_bar, self)
        self.file_controller = FileController(
            session,
            self.runner,
            message_bar,
            self,
            confirm_discard_changes=self.save_controller.confirm_discard_changes,
            adopt_autosave=self.autosave_controller.adopt_autosave,
        )
        self.mask_controller = MaskController(session, self.runner, self)
        self.repair_controller = RepairController(session, self.runner, message_bar)
        self.comparison_controller = ComparisonController(session, self.canvas)
        self.retouch_controller = RetouchController(
            session, self.runner, self.canvas, message_bar, self.mask_controller.tool_options
        )
        self.filter_controller = DetectionFilterController(session, self.runner)
        self.spots_controller = SpotsController(session, self.canvas)
        self.navigator = Navigator(self.canvas)
        self.inspector = Inspector(self, self.navigator, self._create_panel)
        self.editor_actions = EditorActions(
            self,
            session,
            self.runner,
            self.canvas,
            file_controller=self.file_controller,
            save_controller=self.save_controller,
            mask_controller=self.mask_controller,
            repair_controller=self.repair_controller,
            retouch_controller=self.retouch_controller,
            comparison_controller=self.comparison_controller,
            panel_actions=[self.inspector.toggle_action, *self.inspector.panel_actions.values()],
        )
        self._create_splitter()
        self._create_tool_bars()
        self._create_status_bar()
        self._restore_settings()
        self._connect_session()
        self._connect_controllers()
        for error_source in (self.runner, self.comparison_controller.runner):
            error_source.failed.connect(message_bar.show_error)
        self.autosave_controller.failed.connect(message_bar.show_error)
        session.settings_rejected.connect(message_bar.show_error)
        self.editor_actions.tools[ToolId.BRUSH].trigger()
        self.editor_actions.update_enabled_states()
        self._show_target()

    def _connect_session(self) -> None:
        document_signals = self._session.document_signals
        self._session.document_replaced.connect(self._show_document)
        document_signals.edited.connect(self.canvas.refresh)
        document_signals.timeline_changed.connect(self.canvas.refresh)
        document_signals.recipe_changed.connect(self._show_target)

    def _connect_controllers(self) -> None:
        self.mask_controller.heal_requested.connect(self.repair_controller.heal_regions)
        self.mask_controller.colour_picked.connect(self.repair_controller.detect_damage)
        self.mask_controller.pixel_inspected.connect(self._inspect_pixel)
        self.repair_controller.detections_need_review.connect(
            partial(self.inspector.show_panel, PanelId.DETECTIONS)
        )
        self.repair_controller.learning_requested.connect(
            partial(self.inspector.show_panel, PanelId.ATOMS)
        )
        self.repair_controller.search_finished.connect(self._review_detections)
        self.repair_controller.repairs_recomputed.connect(
            self.retouch_controller.selection.select_repairs
        )
        for controller in (
            self.save_controller,
            self.mask_controller,
            self.repair_controller,
            self.retouch_controller,
        ):
            controller.status_message_changed.connect(self.status_label.setText)
        self.comparison_controller.scores_changed.connect(self.scores_label.setText)
        self.editor_actions.tool_selected.connect(self._select_tool)
        self.editor_actions.mask_colour_requested.connect(self._choose_mask_colour)

    def _create_panel(self, panel_id: PanelId) -> Panel:
        """Two of the panels are imported here, because importing pyqtgraph is slow."""
        session = self._session
        match panel_id:
            case PanelId.DETECTIONS:
                detections_panel = DetectionsPanel(session, self.canvas, self.runner)
                detections_panel.max_size_changed.connect(self.filter_controller.set_max_size)
                return detections_panel
            case PanelId.REPAIRS:
                repairs_panel = RepairsPanel(
                    session, self.canvas, self.runner, self.retouch_controller.selection
                )
                repairs_panel.row_selected.connect(self._activate_select_tool)
                repairs_panel.recompute_requested.connect(self.repair_controller.recompute_repairs)
                repairs_panel.revert_requested.connect(self.repair_controller.revert_repairs)
                return repairs_panel
            case PanelId.ATOMS:
                from inpaint_studio.gui.editor.panels.atoms import AtomsPanel

                atoms_panel = AtomsPanel(session, self.canvas, self.runner)
                atoms_panel.learning_requested.connect(self.repair_controller.learn_dictionary)
                return atoms_panel
            case PanelId.PATCH:
                from inpaint_studio.gui.editor.panels.patch import PatchPanel

                patch_panel = PatchPanel(session, self.canvas, self.runner)
                self._patch_requested.connect(patch_panel.select_patch_at)
                return patch_panel
            case PanelId.SETTINGS:
                return SettingsPanel(session)
            case PanelId.TIMELINE:
                timeline_panel = TimelinePanel(session, self.canvas, self.runner)
                timeline_panel.status_message_changed.connect(self.status_label.setText)
                return timeline_panel

    @Slot(int, int)
    def _inspect_pixel(self, row: int, column: int) -> None:
        self.inspector.show_panel(PanelId.PATCH)  # which creates the panel that receives the signal
        self._patch_requested.emit(row, column)

    def _create_splitter(self) -> None:
        self._splitter = QSplitter(childrenCollapsible=False)
        self._splitter.addWidget(self.canvas)
        self._splitter.addWidget(self.inspector)
        self._splitter.setStretchFactor(0, 1)
        self._splitter.setSizes([self.canvas.minimumWidth(), self.inspector.minimumWidth()])
        self.setCentralWidget(self._splitter)

    def _create_tool_bars(self) -> None:
        actions = self.editor_actions
        self.tool_options_bar = ToolOptionsBar(
            self._session, self.canvas, self.mask_controller, actions
        )
        self.target_selector = QComboBox()
        for target, action in actions.targets.items():
            self.target_selector.addItem(action.text(), target)
        factory.set_accessible_name(self.target_selector, "Target", "What Detect and Remove find")
        self.target_selector.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        factory.require_focus_for_wheel(self.target_selector)
        self.target_selector.activated.connect(self._store_target)
        self.remove_button = create_tool_button(actions.remove, with_text=True, primary=True)

        main_bar = factory.create_tool_bar(
            "Main", *map(create_tool_button, (actions.open, actions.undo, actions.redo))
        )
        main_bar.addSeparator()
        factory.add_to_tool_bar(
            main_bar,
            self.tool_options_bar,
            self.target_selector,
            create_tool_button(actions.detect, with_text=True),
            self.remove_button,
            create_tool_button(actions.export, with_text=True),
        )
        # A widget in a tool bar is shown and hidden through the action that `addWidget` returns.
        back_button = create_tool_button(actions.back_to_review, with_text=True)
        self._back_button_item = main_bar.addWidget(back_button)
        main_bar.addWidget(create_tool_button(self.inspector.toggle_action))
        self.addToolBar(main_bar)

        side_bar = factory.create_tool_bar("Tools")
        for tool_id, action in actions.tools.items():
            if tool_id in (ToolId.BRUSH, ToolId.HEAL, ToolId.INSPECT):  # each begins a group
                side_bar.addSeparator()
            side_bar.addWidget(create_tool_button(action))
        side_bar.addSeparator()
        side_bar.addWidget(create_tool_button(actions.paint_exclusion))
        self.addToolBar(Qt.ToolBarArea.LeftToolBarArea, side_bar)

    def _create_status_bar(self) -> None:
        self.status_label = factory.create_label(is_hint=True)
        self.scores_label = factory.create_label()
        zoom_label = factory.create_label(is_hint=True)
        self.canvas.zoom_changed.connect(
            lambda: zoom_label.setText(f"{self.canvas.magnification:.0%}")
        )
        zoom_label.setMinimumWidth(zoom_label.fontMetrics().horizontalAdvance("00000%"))
        zoom_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        actions = self.editor_actions
        self.threshold_slider = QSlider(Qt.Orientation.Horizontal)
        self.threshold_slider.setMaximum(100)
        self.threshold_slider.setValue(DEFAULT_THRESHOLD_PERCENT)
        self.threshold_slider.setFixedWidth(THRESHOLD_SLIDER_WIDTH_PIXELS)
        self.threshold_slider.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        factory.set_accessible_name(
            self.threshold_slider, "Threshold", "Threshold: a lower one shows fainter spots"
        )
        self.threshold_slider.valueChanged.connect(self.spots_controller.set_threshold)
        actions.visualize_spots.toggled.connect(self.spots_controller.set_enabled)
        actions.visualize_spots.toggled.connect(self.threshold_slider.setVisible)
        factory.populate_status_bar(
            self,
            self.status_label,
            JobBar(self.runner),
            self.scores_label,
            self.threshold_slider,
            create_tool_button(actions.visualize_spots, with_text=True),
            create_tool_button(actions.split_view, with_text=True),
            zoom_label,
        )
        self.threshold_slider.hide()

    def _restore_settings(self) -> None:
        settings = QSettings()
        self.inspector.restore_state()
        self._splitter.restoreState(QByteArray(settings.value(SPLITTER_SETTINGS_KEY, b"")))  # type: ignore[call-overload]
        colour_name = settings.value(MASK_COLOUR_SETTINGS_KEY, DEFAULT_MASK_COLOUR)
        self.canvas.mask_colour = QColor(str(colour_name))

    def _select_tool(self, tool_id: ToolId) -> None:
        self.canvas.set_tool((self.mask_controller.tools | self.retouch_controller.tools)[tool_id])
        if tool_id in TOOL_HINTS:
            self.status_label.setText(TOOL_HINTS[tool_id])
        elif self.status_label.text() in TOOL_HINTS.values():
            self.status_label.clear()
        self.canvas.setFocus()

    @Slot()
    def _activate_select_tool(self) -> None:
        """Unlike the tool's action, this leaves the focus and the status message alone."""
        self.editor_actions.tools[ToolId.SELECT].setChecked(True)
        self.tool_options_bar.show_options(ToolId.SELECT)
        self.canvas.set_tool(self.retouch_controller.tools[ToolId.SELECT])

    @Slot()
    def _review_detections(self) -> None:
        self.inspector.show_panel(PanelId.DETECTIONS)
        if (
            self.canvas.tool is self.mask_controller.tools[ToolId.BRUSH]
            and not self.canvas.is_drawing
        ):
            self._activate_select_tool()

    @Slot()
    def _store_target(self) -> None:
        self._session.update_settings({"target": self.target_selector.currentData()})

    def _show_target(self) -> None:
        target = self._session.recipe.detect.target
        self.target_selector.setCurrentIndex(self.target_selector.findData(target))

    @Slot()
    def _choose_mask_colour(self) -> None:
        options = QColorDialog.ColorDialogOption.ShowAlphaChannel
        colour = QColorDialog.getColor(self.canvas.mask_colour, self, "Mask colour", options)
        if colour.isValid():
            QSettings().setValue(MASK_COLOUR_SETTINGS_KEY, colour.name(QColor.NameFormat.HexArgb))
            self.canvas.mask_colour = colour
            self.canvas.update()

    def set_back_button_visible(self, visible: bool) -> None:
        self._back_button_item.setVisible(visible)
        self.editor_actions.back_to_review.setEnabled(visible)

    def _show_document(self) -> None:
        document = self._session.document
        self.canvas.set_masked_image(document)
        self._show_target()
        if not document:
            return
        height, width = document.shape
        dtype = document.photo.pixels.dtype
        bit_depth = "float" if dtype.kind == "f" else f"{8 * dtype.itemsize}-bit"
        self.status_label.setText(
            f"{width} x {height}, {bit_depth} {document.photo.format.name}. "
            "Paint over the damage, or just press Remove."
        )
        if self.editor_actions.tools[ToolId.SELECT].isChecked() and not document.repairs:
            self.editor_actions.tools[ToolId.BRUSH].trigger()
        self.canvas.setFocus()

    def shut_down(self) -> None:
        self.autosave_controller.shut_down()
        self.inspector.store_state()
        QSettings().setValue(SPLITTER_SETTINGS_KEY, self._splitter.saveState())
