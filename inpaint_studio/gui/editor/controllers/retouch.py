"""Correcting by hand: clone and heal strokes, and the variations and source of a repair."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QPainter, QPainterPath

from inpaint_studio.core.masks.regions import MaskRegion
from inpaint_studio.core.retouch.cloning import Offset
from inpaint_studio.document import retouching
from inpaint_studio.document.document import Document
from inpaint_studio.document.repair_selection import RepairSelection
from inpaint_studio.document.repaired_image import CLONE_KIND, HEAL_KIND
from inpaint_studio.document.session import Session
from inpaint_studio.files.project import Repair
from inpaint_studio.gui.editor.canvas import Canvas
from inpaint_studio.gui.editor.job_runner import EditorJobRunner
from inpaint_studio.gui.editor.outlines import create_outline_overlay, trace_outline
from inpaint_studio.gui.editor.tools.base import Tool, ToolId, ToolOptions, draw_outline
from inpaint_studio.gui.editor.tools.clone import CloneSource, CloneTool
from inpaint_studio.gui.editor.tools.select import SelectTool
from inpaint_studio.gui.jobs import wrap_as_steps
from inpaint_studio.gui.widgets.message_bar import MessageBar

COPY_JOB_TITLE = "Retouching"
SELECTION_COLOUR = "#4cd97b"
SOURCE_HINT = "Alt-click the photo to choose the source, then paint."


class RetouchController(QObject):
    status_message_changed = Signal(str)

    def __init__(
        self,
        session: Session,
        runner: EditorJobRunner,
        canvas: Canvas,
        message_bar: MessageBar,
        tool_options: ToolOptions,
    ) -> None:
        super().__init__(runner)
        self._session = session
        self._runner = runner
        self._canvas = canvas
        self._message_bar = message_bar
        self._source = CloneSource()
        self._outline: tuple[MaskRegion, QPainterPath] | None = None
        self.selection = RepairSelection(session)
        self._select_tool = SelectTool(
            session,
            canvas.viewport,
            self.selection,
            begin_edit=self._begin_edit,
            repaint_canvas=canvas.update,
            on_source_moved=self._move_source,
        )
        self.tools: dict[ToolId, Tool] = {ToolId.SELECT: self._select_tool}
        for tool_id, kind in (
            (ToolId.HEAL, HEAL_KIND),
            (ToolId.CLONE, CLONE_KIND),
        ):
            self.tools[tool_id] = CloneTool(
                session,
                tool_options,
                self._source,
                begin_edit=self._begin_edit,
                on_source_missing=partial(message_bar.show_info, SOURCE_HINT),
                on_finished=partial(self._finish_stroke, kind=kind),
            )
        session.document_replaced.connect(self._reset_source)
        self.selection.changed.connect(self._update_outlines)
        canvas.tool_changed.connect(self._update_outlines)

    def _reset_source(self) -> None:
        self._source.reset()

    def _begin_edit(self) -> Document | None:
        """Wait for the previous copy, and return the document unless another job reads it."""
        if self._runner.title == COPY_JOB_TITLE:
            self._runner.wait_for_job()
        if self._runner.is_busy:
            self.status_message_changed.emit("Wait for the running job, or press Esc.")
            return None
        if self._message_bar.text == SOURCE_HINT:
            self._message_bar.hide()
        if document := self._session.document:
            document.follow_timeline(False)
        return document

    def _start_copy[Result](
        self, document: Document, compute: Callable[[], Result], apply: Callable[[Result], None]
    ) -> None:
        """Run `compute` as a job. The preview stays on the canvas until its result replaces it."""

        def clear_preview(error: Exception | None = None) -> None:
            document.set_preview(None)
            self._select_tool.drag_preview = None

        def apply_result(result: Result) -> None:
            clear_preview()
            document.clear_timeline()
            apply(result)

        self._runner.start(COPY_JOB_TITLE, wrap_as_steps(compute), apply_result, clear_preview)

    def _finish_stroke(self, stroke: retouching.ClonePreview, kind: str) -> None:
        if not (document := self._session.document):
            return

        def add_repair(repair: Repair | None) -> None:
            if not repair:
                self.status_message_changed.emit("The stroke or its source is outside the photo.")
                return
            document.record_change((*document.repairs, repair))
            document.undo_stack.commit()
            self.selection.select_repairs([repair])

        compute = partial(retouching.compute_stroke_repair, document.image, stroke, kind)
        self._start_copy(document, compute, add_repair)

    def _move_source(self, repair: Repair, offset: Offset) -> None:
        if document := self._session.document:
            compute = partial(retouching.compute_moved_source, document, repair, offset)
            self._start_copy(document, compute, partial(self._add_variation, document, repair))

    def step_variation(self, step: int) -> None:
        """Show the next (1) or previous (-1) variation of the selected or else last repair."""
        self._canvas.interrupt_stroke()
        if not ((document := self._begin_edit()) and document.repairs):
            return
        repair = (self.selection.repairs or document.repairs)[-1]
        self.selection.select_repairs([repair])
        variations = self.selection.get_variations(repair)
        index = variations.index(repair) + step
        if index == len(variations):
            steps = retouching.compute_variation_steps(document, repair, variations)
            add_variation = partial(self._add_variation, document, repair)
            self._runner.start("Varying", steps, add_variation, is_read_only=True)
        elif index >= 0:
            self._show_variation(document, repair, variations[index])

    def _add_variation(self, document: Document, repair: Repair, variation: Repair) -> None:
        self.selection.add_variation(repair, variation)
        self._show_variation(document, repair, variation)

    def _show_variation(self, document: Document, repair: Repair, variation: Repair) -> None:
        document.clear_timeline()
        document.replace_repair(repair, variation)
        variations = self.selection.get_variations(variation)
        self.status_message_changed.emit(
            f"Variation {variations.index(variation) + 1} of {len(variations)}."
        )

    def _update_outlines(self) -> None:
        """Outline the selection for the select tool only, as an outline would hide a seam."""
        repairs = self.selection.repairs if self._canvas.tool is self._select_tool else []
        if len(repairs) != 1:
            overlay = create_outline_overlay([r.region.box for r in repairs], SELECTION_COLOUR)
            self._canvas.set_overlay("selection", overlay)
            self._outline = None
            return
        region = repairs[0].region
        if not self._outline or self._outline[0] is not region:
            self._outline = region, trace_outline(region)
        overlay = partial(self._draw_outlines, self._outline[1], repairs[0].source_offset)
        self._canvas.set_overlay("selection", overlay)

    def _draw_outlines(self, path: QPainterPath, offset: Offset | None, painter: QPainter) -> None:
        if preview := self._select_tool.drag_preview:
            offset = preview.offset
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if offset:
            draw_outline(painter, path.translated(offset[1], offset[0]))
        draw_outline(painter, path, SELECTION_COLOUR)
