"""The editor's actions, with their labels, shortcuts and menus."""

from functools import partial
from typing import get_args

from PySide6.QtCore import QObject, Signal, Slot
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QWidget

from inpaint_studio.core.settings import Target
from inpaint_studio.document.session import Session
from inpaint_studio.gui.editor import labels
from inpaint_studio.gui.editor.canvas import Canvas
from inpaint_studio.gui.editor.controllers.comparison import ComparisonController
from inpaint_studio.gui.editor.controllers.files import FileController
from inpaint_studio.gui.editor.controllers.mask import MaskController
from inpaint_studio.gui.editor.controllers.repair import RepairController
from inpaint_studio.gui.editor.controllers.retouch import RetouchController
from inpaint_studio.gui.editor.controllers.saving import SaveController
from inpaint_studio.gui.editor.tools.base import ToolId
from inpaint_studio.gui.jobs import JobRunner
from inpaint_studio.gui.widgets import factory

# The label, the shortcut and the tooltip of each tool.
TOOL_DESCRIPTIONS = {
    ToolId.SELECT: (
        "Select",
        "V",
        "Select: click a detection to accept or reject it, or a repair to correct it",
    ),
    ToolId.BRUSH: ("Brush", "B", "Brush: paint over damage. Shift-click draws a line"),
    ToolId.ERASER: ("Eraser", "E", "Eraser: take marks away"),
    ToolId.RECTANGLE: ("Rectangle", "M", "Rectangle. With Alt, it takes marks away"),
    ToolId.LASSO: ("Lasso", "L", "Lasso. With Alt, it takes marks away"),
    ToolId.WAND: ("Wand", "W", "Wand: mark the joined pixels of one colour"),
    ToolId.SNAP: ("Snap to text", "T", "Snap to text: drag a box or scribble over a word"),
    ToolId.PICKER: ("Pick a colour", "C", "Pick a colour, and mark it in the whole photo"),
    ToolId.HEAL: ("Heal brush", "J", "Heal: paint with the texture of an Alt-clicked source"),
    ToolId.CLONE: ("Clone brush", "S", "Clone: paint with an exact copy of an Alt-clicked source"),
    ToolId.INSPECT: ("Inspect a patch", "I", "Inspect: see how the dictionary explains a patch"),
}
ZOOM_STEP_FACTOR = 1.5
BRUSH_STEP_FACTOR = 1.25

type MenuItems = list[QAction | None]  # None is a separator


class EditorActions(QObject):
    """Connects each action to its controller. An action on the page itself emits a signal."""

    tool_selected = Signal(ToolId)
    brush_scale_requested = Signal(float)
    mask_colour_requested = Signal()

    def __init__(
        self,
        page: QWidget,
        session: Session,
        runner: JobRunner,
        canvas: Canvas,
        *,
        file_controller: FileController,
        save_controller: SaveController,
        mask_controller: MaskController,
        repair_controller: RepairController,
        retouch_controller: RetouchController,
        comparison_controller: ComparisonController,
        panel_actions: list[QAction],
    ) -> None:
        super().__init__(page)
        self._page = page
        self._session = session
        self._runner = runner
        self._create_action = partial(factory.create_action, page)
        self.open = self._create_action("&Open…", file_controller.choose_photo, ["Ctrl+O"], "open")
        self.back_to_review = self._create_action(
            "Back to the review", icon="back", tooltip="Keep this repair, and go back"
        )
        self.file_menu_items = self._create_file_menu(save_controller)
        self.edit_menu_items = self._create_edit_menu(mask_controller, save_controller)
        self.mask_menu_items = self._create_mask_menu(mask_controller, canvas)
        self.repair_menu_items = self._create_repair_menu(repair_controller, retouch_controller)
        self.view_menu_items = self._create_view_menu(comparison_controller, canvas)
        self.view_menu_items += [None, *panel_actions]
        for signal in (
            session.document_replaced,
            session.document_signals.edited,
            session.document_signals.recipe_changed,
            session.settings_rejected,
        ):
            signal.connect(self.update_enabled_states)
        runner.state_changed.connect(self.update_enabled_states)

    def _create_file_menu(self, save_controller: SaveController) -> MenuItems:
        create_action = self._create_action
        self.export = create_action(
            "&Export…",
            save_controller.export_photo,
            ["Ctrl+Shift+E"],
            "export",
            "Write the repaired photo",
        )
        self.strip_location = create_action("Leave &location out of exports", checkable=True)
        self.strip_location.triggered.connect(
            lambda checked: self._session.update_settings({"strip_location": checked})
        )
        save_as = partial(save_controller.save_project, ask_for_path=True)
        return [
            create_action("&Save the project", save_controller.save_project, ["Ctrl+S"]),
            create_action("Save the project &as…", save_as, ["Ctrl+Shift+S"]),
            self.export,
            self.strip_location,
        ]

    def _create_edit_menu(
        self, mask_controller: MaskController, save_controller: SaveController
    ) -> MenuItems:
        create_action = self._create_action
        self.undo = create_action("&Undo", mask_controller.undo, ["Ctrl+Z"], "undo")
        self.redo = create_action("&Redo", mask_controller.redo, ["Ctrl+Shift+Z", "Ctrl+Y"], "redo")
        self.copy = create_action("&Copy the result", save_controller.copy_result, ["Ctrl+C"])
        return [self.undo, self.redo, None, self.copy]

    def _create_mask_menu(self, mask_controller: MaskController, canvas: Canvas) -> MenuItems:
        def select_layer(is_exclusion: bool) -> None:
            canvas.interrupt_stroke()
            mask_controller.tool_options.layer = "exclusion" if is_exclusion else "mask"

        create_action = self._create_action
        self.tools: dict[ToolId, QAction] = {}
        tool_group = QActionGroup(self)
        for tool_id, (label, shortcut, tooltip) in TOOL_DESCRIPTIONS.items():
            select_tool = partial(self.tool_selected.emit, tool_id)
            self.tools[tool_id] = tool_group.addAction(
                create_action(label, select_tool, [shortcut], tool_id.value, tooltip, True)
            )
        self.paint_exclusion = create_action(
            "Paint the &exclusion area",
            shortcuts=["X"],
            icon="exclude",
            tooltip="Paint the area that is never a source for a fill",
            checkable=True,
        )
        self.paint_exclusion.toggled.connect(select_layer)
        scale_brush = self.brush_scale_requested.emit
        return [
            *self.tools.values(),
            create_action("Larger brush", partial(scale_brush, BRUSH_STEP_FACTOR), ["]"]),
            create_action("Smaller brush", partial(scale_brush, 1 / BRUSH_STEP_FACTOR), ["["]),
            self.paint_exclusion,
            None,
            create_action("&Grow", partial(mask_controller.dilate_mask, 1), ["G"]),
            create_action("&Shrink", partial(mask_controller.dilate_mask, -1), ["Shift+G"]),
            create_action("&Invert", mask_controller.invert_mask, ["Ctrl+I"]),
            create_action("&Clear", mask_controller.clear_mask, ["Ctrl+D"]),
            None,
            create_action("&Load a mask…", mask_controller.load_mask),
            create_action("E&xport the mask…", mask_controller.save_mask),
            create_action("Colour and &opacity…", self.mask_colour_requested.emit),
        ]

    def _create_repair_menu(
        self, repair_controller: RepairController, retouch_controller: RetouchController
    ) -> MenuItems:
        def detect_target(target: str) -> None:
            self._session.update_settings({"target": target})
            repair_controller.detect_damage()

        create_action = self._create_action
        self.detect = create_action(
            "&Detect",
            repair_controller.detect_damage,
            ["D"],
            "detect",
            "Find the damage and mark it",
        )
        self.targets: dict[str, QAction] = {}
        target_group = QActionGroup(self)
        for target in get_args(Target):
            label = labels.format_target(target)
            self.targets[target] = target_group.addAction(
                create_action(label, partial(detect_target, target), checkable=True)
            )
        self.remove = create_action(
            "&Remove",
            repair_controller.remove_damage,
            ["Return", "Enter"],
            tooltip="Fill what is marked. If nothing is, detect first",
        )
        self.learn = create_action(
            "&Learn a dictionary", repair_controller.learn_dictionary, ["Ctrl+L"]
        )
        self.fill = create_action("&Fill with it, slowly", repair_controller.fill_mask, ["Ctrl+F"])
        step_variation = retouch_controller.step_variation
        self.next_variation = create_action(
            "&Next variation", partial(step_variation, 1), ["N"], "next"
        )
        self.previous_variation = create_action(
            "&Previous variation", partial(step_variation, -1), ["Shift+N"], "previous"
        )
        return [
            self.detect,
            *self.targets.values(),
            None,
            self.remove,
            create_action("Remove &my logo…", repair_controller.remove_logo),
            None,
            self.next_variation,
            self.previous_variation,
            None,
            self.learn,
            self.fill,
        ]

    def _create_view_menu(
        self, comparison_controller: ComparisonController, canvas: Canvas
    ) -> MenuItems:
        create_action = self._create_action
        self.split_view = create_action(
            "&Compare",
            shortcuts=["Y"],
            icon="split",
            tooltip="Split view. Hold \\ for the original",
            checkable=True,
        )
        self.split_view.toggled.connect(canvas.set_split_view_enabled)
        self.visualize_spots = create_action(
            "Visualize &Spots",
            shortcuts=["A"],
            icon="spots",
            tooltip="Show local contrast, in which faint dust stands out",
            checkable=True,
        )
        self.error_map = create_action("&Error map", checkable=True)
        self.error_map.toggled.connect(comparison_controller.set_error_map_visible)
        zoom_in = partial(canvas.scale_magnification, ZOOM_STEP_FACTOR)
        zoom_out = partial(canvas.scale_magnification, 1 / ZOOM_STEP_FACTOR)
        return [
            create_action("&Fit", canvas.zoom_to_fit, ["Ctrl+0"]),
            create_action("&Actual pixels", partial(canvas.set_magnification, 1), ["Ctrl+1"]),
            create_action("&200%", partial(canvas.set_magnification, 2), ["Ctrl+2"]),
            create_action("Zoom &in", zoom_in, ["Ctrl++", "Ctrl+="]),
            create_action("Zoom &out", zoom_out, ["Ctrl+-"]),
            None,
            self.split_view,
            self.visualize_spots,
            create_action("Load a &reference…", comparison_controller.choose_reference),
            self.error_map,
        ]

    @Slot()
    def update_enabled_states(self) -> None:
        """Enable the actions that apply now, and check those that match the recipe."""
        document = self._session.document if self._page.isVisible() else None
        is_idle = not self._runner.is_busy
        # These start a job that reads or changes the image, so no other job may be running.
        job_actions = [*self.file_menu_items, *self.repair_menu_items, self.copy]
        for action in filter(None, [*self.mask_menu_items, *self.view_menu_items]):
            action.setEnabled(document is not None)
        for action in filter(None, job_actions):
            action.setEnabled(document is not None and is_idle)
        self.undo.setEnabled(document is not None and document.undo_stack.can_undo)
        self.redo.setEnabled(document is not None and document.undo_stack.can_redo and is_idle)
        self.fill.setEnabled(document is not None and document.pixel_counts["mask"] > 0 and is_idle)
        for action in (self.next_variation, self.previous_variation):
            action.setEnabled(bool(document and document.repairs) and is_idle)
        recipe = self._session.recipe
        self.targets[recipe.detect.target].setChecked(True)
        self.strip_location.setChecked(recipe.files.strip_location)
