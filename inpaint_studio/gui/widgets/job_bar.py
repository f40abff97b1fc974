"""A running job's progress, with pause, step and cancel."""

from PySide6.QtCore import Slot
from PySide6.QtWidgets import QProgressBar, QWidget

from inpaint_studio.gui.jobs import JobRunner
from inpaint_studio.gui.widgets import factory

PROGRESS_STEP_COUNT = 1000


class JobBar(QWidget):
    def __init__(self, runner: JobRunner) -> None:
        super().__init__()
        self._runner = runner
        self._title_label = factory.create_label()
        self._progress_bar = QProgressBar(maximum=PROGRESS_STEP_COUNT, textVisible=False)
        self._progress_bar.setFixedSize(200, 8)
        self._progress_bar.setAccessibleName("Progress")
        self.pause_button = factory.create_action(
            self,
            "Pause",
            lambda: runner.pause(self.pause_button.isChecked()),
            ["P"],
            "pause",
            checkable=True,
        )
        self.step_button = factory.create_action(
            self, "Step", lambda: runner.pause(True, steps=1), ["."], "next"
        )
        self.cancel_button = factory.create_action(self, "Cancel", runner.cancel, ["Esc"], "close")
        buttons = map(
            factory.create_tool_button, (self.pause_button, self.step_button, self.cancel_button)
        )
        self.setLayout(factory.create_row_layout(self._title_label, self._progress_bar, *buttons))
        # The hidden bar retains its space, so that the layout does not shift the photo.
        policy = self.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.setSizePolicy(policy)
        runner.state_changed.connect(self._refresh)
        runner.events_received.connect(self._refresh)
        self._refresh()

    @Slot()
    def _refresh(self) -> None:
        worker = self._runner.worker
        self.setVisible(worker is not None)
        if worker:
            self._title_label.setText(self._runner.title)
            self._progress_bar.setValue(round(PROGRESS_STEP_COUNT * worker.progress))
            self.pause_button.setChecked(worker.is_paused)
