"""Applies the sensitivity and the largest size to the last search, without searching again."""

from PySide6.QtCore import QObject, Slot

from inpaint_studio.document import detections
from inpaint_studio.document.session import Session
from inpaint_studio.gui.jobs import JobRunner


class DetectionFilterController(QObject):
    """Consecutive changes, such as those of one drag of a slider, are one undo step."""

    def __init__(self, session: Session, runner: JobRunner) -> None:
        super().__init__(runner)
        self._session = session
        self._runner = runner
        self._sensitivity = session.recipe.detect.sensitivity
        self._is_pending = False
        self._filtered_revision: int | None = None
        session.document_replaced.connect(self._reset)
        session.document_signals.recipe_changed.connect(self._update_sensitivity)
        runner.state_changed.connect(self._apply_pending_sensitivity)

    def _reset(self) -> None:
        self._sensitivity = self._session.recipe.detect.sensitivity
        self._is_pending = False
        self._filtered_revision = None

    def _update_sensitivity(self) -> None:
        if self._sensitivity != self._session.recipe.detect.sensitivity:
            self._sensitivity = self._session.recipe.detect.sensitivity
            self._is_pending = True
            self._apply_pending_sensitivity()

    @Slot()
    def _apply_pending_sensitivity(self) -> None:
        """A running job reads the detections, so a change waits for its end."""
        if self._is_pending and not self._runner.is_busy and (document := self._session.document):
            self._is_pending = False
            self.set_max_size(document.detection_state.max_size)

    def set_max_size(self, max_size: int | None) -> None:
        if not (document := self._session.document):
            return
        undo_stack = document.undo_stack
        is_continued = undo_stack.revision == self._filtered_revision
        if detections.filter_detections(document, self._sensitivity, max_size):
            if is_continued:
                undo_stack.merge_last_two_steps()
            self._filtered_revision = undo_stack.revision
