"""Periodically writes unsaved work, so that it can be recovered after a crash."""

from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal, Slot

from inpaint_studio.document.session import Session
from inpaint_studio.gui.autosave import AutosaveFile
from inpaint_studio.gui.jobs import JobRunner, wrap_as_steps
from inpaint_studio.workflows.recipe import Recipe

AUTOSAVE_INTERVAL_MS = 2000


class AutosaveController(QObject):
    failed = Signal(str)  # the error message

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self._session = session
        self.file = AutosaveFile()
        self.runner = JobRunner(self)
        self.runner.failed.connect(self._report_failure)
        self._written_state: tuple[int, Recipe] | None = None
        self._timer = QTimer(self, interval=AUTOSAVE_INTERVAL_MS)
        self._timer.timeout.connect(self.write_autosave)
        self._timer.start()
        session.document_about_to_be_replaced.connect(self._discard_autosave)

    @Slot()
    def write_autosave(self) -> None:
        """Write the document if it is modified, and otherwise delete the autosave file."""
        document = self._session.document
        if not document or self.runner.is_busy or document.undo_stack.has_pending_commands:
            return
        state = self._get_unsaved_state()
        if state == self._written_state:
            return
        if state is None:
            self._discard_autosave()
            return
        self._written_state = state
        project = document.to_project()  # a snapshot, because editing continues during the write
        self.runner.start("", wrap_as_steps(lambda: project.save(self.file.path)))

    def adopt_autosave(self, orphaned_path: Path) -> None:
        """Make `orphaned_path`, from which the open document was recovered, this window's file."""
        orphaned_path.replace(self.file.path)
        self._written_state = self._get_unsaved_state()

    def shut_down(self) -> None:
        self._timer.stop()
        self.runner.cancel_and_wait()
        self.file.close()

    def _get_unsaved_state(self) -> tuple[int, Recipe] | None:
        """Return the revision and the recipe of the document, or None if it is unmodified."""
        document = self._session.document
        if not document or not document.is_modified:
            return None
        return document.undo_stack.revision, document.recipe

    def _discard_autosave(self) -> None:
        self.runner.cancel_and_wait()
        self.file.clear()
        self._written_state = None

    @Slot(str)
    def _report_failure(self, cause: str) -> None:
        self.failed.emit(f"Unsaved work would not survive a crash: {cause}")
