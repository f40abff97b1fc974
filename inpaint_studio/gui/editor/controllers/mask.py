"""The tools, and the commands that edit the mask layers."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from inpaint_studio.core.arrays import Mask
from inpaint_studio.core.masks.regions import Detection, MaskRegion, merge_regions
from inpaint_studio.document import selection
from inpaint_studio.document.document import Document
from inpaint_studio.document.session import Session
from inpaint_studio.document.undo_stack import UndoStack
from inpaint_studio.files.masks import read_mask, write_mask
from inpaint_studio.gui import dialogs
from inpaint_studio.gui.editor.controllers.files import PHOTO_SUFFIXES
from inpaint_studio.gui.editor.job_runner import EditorJobRunner
from inpaint_studio.gui.editor.output_paths import suggest_output_path
from inpaint_studio.gui.editor.tools.base import ClickTool, PointerState, Tool, ToolId, ToolOptions
from inpaint_studio.gui.editor.tools.brush import BrushTool
from inpaint_studio.gui.editor.tools.shapes import BoxOrScribbleTool, LassoTool, RectangleTool
from inpaint_studio.gui.jobs import wrap_as_steps
from inpaint_studio.workflows.detection_input import convert_for_detection


class MaskController(QObject):
    pixel_inspected = Signal(int, int)  # the row and the column
    colour_picked = Signal()  # the recipe now detects that colour
    heal_requested = Signal(list)  # the regions of a stroke
    status_message_changed = Signal(str)

    def __init__(self, session: Session, runner: EditorJobRunner, dialog_parent: QWidget) -> None:
        super().__init__(dialog_parent)
        self._session = session
        self._runner = runner
        self._dialog_parent = dialog_parent
        self.tool_options = ToolOptions()
        self.heals_on_release = False
        self.tools: dict[ToolId, Tool] = {
            ToolId.BRUSH: BrushTool(self.tool_options, True, self._finish_stroke),
            ToolId.ERASER: BrushTool(self.tool_options, False, self._finish_stroke),
            ToolId.RECTANGLE: RectangleTool(self._paint_shape),
            ToolId.LASSO: LassoTool(self._paint_shape),
            ToolId.WAND: ClickTool(self._start_flood_selection),
            ToolId.SNAP: BoxOrScribbleTool(self._start_text_selection),
            ToolId.PICKER: ClickTool(self._pick_colour),
            ToolId.INSPECT: ClickTool(self._inspect_pixel),
        }

    def _get_idle_document(self) -> Document | None:
        """Return the open document, unless a job is running."""
        return None if self._runner.is_busy else self._session.document

    def _finish_stroke(self, regions: list[MaskRegion], paint_value: bool) -> None:
        if not (document := self._session.document):
            return
        if not self._runner.is_busy:
            document.follow_timeline(False)
        document.undo_stack.commit()
        if self.heals_on_release and paint_value and self.tool_options.layer == "mask":
            self.heal_requested.emit(regions)

    def _paint_shape(self, region: MaskRegion, paint_value: bool) -> None:
        if document := self._session.document:
            document.paint_region(region, paint_value, self.tool_options.layer)
            self._finish_stroke([region], paint_value)

    def _paint_selection(self, region: MaskRegion | None, paint_value: bool) -> None:
        if region:
            self._paint_shape(region, paint_value)
        else:
            self.status_message_changed.emit("Found no text there.")

    def _start_flood_selection(self, row: int, column: int, pointer: PointerState) -> None:
        if document := self._get_idle_document():
            tolerance = document.recipe.detect.tolerance
            self._runner.start(
                "Selecting",
                selection.flood_select_steps(document, row, column, tolerance),
                partial(self._paint_selection, paint_value=not pointer.is_alt_pressed),
            )

    def _start_text_selection(self, prompt_region: MaskRegion, paint_value: bool) -> None:
        if not (document := self._get_idle_document()):
            return

        def paint_detections(detections: list[Detection]) -> None:
            if paint_value:
                document.add_detections(detections)  # so that a fill unblends them
            region = merge_regions([detection.region for detection in detections])
            self._paint_selection(region, paint_value)

        steps = selection.snap_to_text_steps(document, prompt_region)
        self._runner.start("Tracing", steps, paint_detections)

    def _pick_colour(self, row: int, column: int, pointer: PointerState) -> None:
        if document := self._get_idle_document():
            pixel = document.image[row : row + 1, column : column + 1]
            rgb = convert_for_detection(document.decoded_image, pixel)
            self._session.update_settings({"target": "colour", "colour": f"#{rgb.tobytes().hex()}"})
            self.colour_picked.emit()

    def _inspect_pixel(self, row: int, column: int, pointer: PointerState) -> None:
        self.pixel_inspected.emit(row, column)

    def dilate_mask(self, radius: int) -> None:
        if document := self._runner.stop_pending_work():
            document.dilate_layer(radius, self.tool_options.layer)

    def invert_mask(self) -> None:
        self._transform_layer(np.logical_not)

    def clear_mask(self) -> None:
        self._transform_layer(np.zeros_like)

    def _transform_layer(self, transform: Callable[[Mask], Mask]) -> None:
        if document := self._runner.stop_pending_work():
            document.transform_layer(transform, self.tool_options.layer)

    def undo(self) -> None:
        self._move_in_history(UndoStack.undo)

    def redo(self) -> None:
        self._move_in_history(UndoStack.redo)

    def _move_in_history(self, move: Callable[[UndoStack], None]) -> None:
        """Call `move` on the undo stack. During a job, only cancel the job."""
        was_busy = self._runner.is_busy
        if (document := self._runner.stop_pending_work()) and not was_busy:
            document.clear_timeline()
            move(document.undo_stack)

    def load_mask(self) -> None:
        path = dialogs.ask_open_path(self._dialog_parent, "Load a mask", "Pictures", PHOTO_SUFFIXES)
        if path and (document := self._runner.stop_pending_work()):
            self._runner.start(
                "Reading",
                wrap_as_steps(lambda: read_mask(path, document.shape)),
                lambda mask: self._transform_layer(lambda old_mask: mask),
            )

    def save_mask(self) -> None:
        if not (document := self._runner.stop_pending_work()):
            return
        photo_path = document.photo.path
        suggested_path = suggest_output_path(photo_path, "-mask.png")
        path = dialogs.ask_save_path(
            self._dialog_parent, "Export the mask", suggested_path, {".png": "PNG"}
        )
        if path:
            mask = document.layers[self.tool_options.layer].copy()
            self._runner.start(
                "Writing",
                wrap_as_steps(lambda: write_mask(path, mask, source=photo_path)),
                lambda _: self.status_message_changed.emit(f"Saved {path.name}."),
            )
