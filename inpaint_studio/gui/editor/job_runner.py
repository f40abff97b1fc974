"""The runner of the jobs that work on the open document."""

from PySide6.QtCore import QObject, Slot

from inpaint_studio.core.events import Event
from inpaint_studio.document.document import Document
from inpaint_studio.document.session import Session
from inpaint_studio.gui.editor.canvas import Canvas
from inpaint_studio.gui.jobs import JobRunner


class EditorJobRunner(JobRunner):
    """Applies a job's events to the document and the canvas, on the GUI thread."""

    def __init__(self, session: Session, canvas: Canvas, parent: QObject) -> None:
        super().__init__(parent)
        self._session = session
        self._canvas = canvas
        self.events_received.connect(self._apply_events)
        self.state_changed.connect(self._update_canvas_throttling)
        # A stroke or a job must never outlive its document.
        session.document_about_to_be_replaced.connect(self.stop_pending_work)

    def stop_pending_work(self) -> Document | None:
        """End the stroke, cancel the job and leave the timeline. Return the open document."""
        self._canvas.interrupt_stroke()
        self.cancel_and_wait()
        if document := self._session.document:
            document.follow_timeline(False)
        return document

    @Slot(list)
    def _apply_events(self, events: list[Event]) -> None:
        if document := self._session.document:
            document.record_fill_events(*events)
        self._canvas.refresh()

    @Slot()
    def _update_canvas_throttling(self) -> None:
        worker = self.worker
        self._canvas.is_throttled = bool(
            worker and not worker.is_paused and not worker.step_delay_seconds
        )
        self._canvas.refresh()
