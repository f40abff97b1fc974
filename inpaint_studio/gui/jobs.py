"""Runs a generator of events on a worker thread, and delivers its events to the GUI thread."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, QThread, QTimer, Signal, Slot

from inpaint_studio.core.errors import InputError
from inpaint_studio.core.events import Event, EventGenerator
from inpaint_studio.files.error_log import format_internal_error, log_exception

MIN_POLL_INTERVAL_MS = 33
MAX_POLL_INTERVAL_MS = 200
GUI_CPU_FRACTION = 0.03  # of one core, for the GUI thread while a job runs without a step delay
STACK_SIZE_BYTES = 16 << 20  # LAPACK overflows the default stack of a thread on macOS

type SuccessCallback = Callable[[Any], object]
type FailureCallback = Callable[[Exception | None], object]


class WorkerThread(QThread):
    """Iterates over one job.

    A plain `Event` only reports progress. An instance of a subclass is a step: it is queued in
    `pending_events`, is followed by the step delay, and counts when a paused job is stepped.
    """

    def __init__(
        self, steps: EventGenerator[Any], step_delay_seconds: float, parent: QObject
    ) -> None:
        super().__init__(parent)
        self.setStackSize(STACK_SIZE_BYTES)
        self.step_delay_seconds = step_delay_seconds
        self.pending_events = deque[Event]()
        self.progress = 0.0
        self.is_paused = False
        self.is_cancelled = False
        self.has_returned = False
        self.result: Any = None
        self.error: Exception | None = None
        self._steps = steps
        self._control_condition = threading.Condition()
        self._remaining_step_count = 0  # the steps that may run although the job is paused

    def set_control_state(self, paused: bool, steps: int = 0, cancel: bool = False) -> None:
        with self._control_condition:
            self.is_paused = paused
            self._remaining_step_count = steps
            self.is_cancelled = self.is_cancelled or cancel
            self._control_condition.notify()

    def run(self) -> None:
        try:
            while event := next(self._steps):
                self._publish_and_wait(event)
                if self.is_cancelled:
                    break
        except StopIteration as stop:
            self.result = stop.value
            self.has_returned = True
        except Exception as error:
            self.error = error
        finally:
            self._steps.close()

    def _publish_and_wait(self, event: Event) -> None:
        self.progress = event.progress
        with self._control_condition:
            if type(event) is not Event:
                self.pending_events.append(event)
                self._remaining_step_count = max(self._remaining_step_count - 1, 0)
                self._control_condition.wait_for(lambda: self.is_cancelled, self.step_delay_seconds)
            self._control_condition.wait_for(
                lambda: self.is_cancelled or self._remaining_step_count or not self.is_paused
            )


class JobRunner(QObject):
    """Runs one job at a time. Its callbacks and signals run on the GUI thread."""

    state_changed = Signal()  # a job started, paused, resumed or ended
    events_received = Signal(list)  # the steps since the last poll, which can be none
    failed = Signal(str)  # the error message

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.worker: WorkerThread | None = None
        self.title = ""
        self._on_success: SuccessCallback | None = None
        self._on_failure: FailureCallback | None = None
        self._is_read_only = False
        self._detached_workers: list[WorkerThread] = []  # cancelled, and in their last step
        self._last_poll_cpu_seconds = 0.0
        self._poll_timer = QTimer(self)
        self._poll_timer.timeout.connect(self._poll_events)

    @property
    def is_busy(self) -> bool:
        return self.worker is not None

    def start[Result](
        self,
        title: str,
        steps: EventGenerator[Result],
        on_success: Callable[[Result], object] = lambda result: None,
        on_failure: FailureCallback | None = None,
        step_delay_seconds: float = 0,
        is_read_only: bool = False,
    ) -> None:
        """Cancel the running job, and start `steps`.

        `on_failure` receives the exception, or None after a cancel. If it returns a true value,
        it has handled the exception and `failed` is not emitted. `step_delay_seconds` slows the
        job so that the user can watch it. With `is_read_only`, `steps` has no effect but its
        result, so `cancel` ends the job at once and its thread stops in the background.
        """
        self.cancel_and_wait()
        self.title = title
        self._is_read_only = is_read_only
        self._on_success = on_success
        self._on_failure = on_failure
        self.worker = WorkerThread(steps, step_delay_seconds, self)
        self.worker.finished.connect(self._on_worker_finished)
        self.worker.start()
        self._last_poll_cpu_seconds = time.thread_time()
        self._poll_timer.start(MIN_POLL_INTERVAL_MS)
        self.state_changed.emit()

    def pause(self, paused: bool, steps: int = 0) -> None:
        """Pause or resume the job. A paused job first runs `steps` more steps."""
        if self.worker:
            self.worker.set_control_state(paused, steps)
            self.state_changed.emit()

    def cancel(self) -> None:
        if not (worker := self.worker):
            return
        worker.set_control_state(False, cancel=True)
        if self._is_read_only:
            self._detached_workers.append(worker)
            _, on_failure = self._release_job()
            self._handle_failure(None, on_failure)
            self.state_changed.emit()

    def cancel_and_wait(self) -> None:
        """Cancel the job and any job that its callbacks start, and block until they have ended."""
        while self.worker:
            self.worker.set_control_state(False, cancel=True)
            self._finish_job(self.worker)
        for worker in list(self._detached_workers):
            self._discard_worker(worker)

    def wait_for_job(self) -> None:
        """Block until the running job has ended, and call its callback."""
        if self.worker:
            self.pause(False)
            self._finish_job(self.worker)

    @Slot()
    def _poll_events(self) -> None:
        if worker := self.worker:
            self._adapt_poll_interval(worker)
            queue = worker.pending_events
            self.events_received.emit([queue.popleft() for _ in range(len(queue))])

    def _adapt_poll_interval(self, worker: WorkerThread) -> None:
        """Poll less often when drawing is expensive, unless the job is slowed for watching."""
        cpu_seconds = time.thread_time()
        elapsed_cpu_ms = 1000 * (cpu_seconds - self._last_poll_cpu_seconds)
        self._last_poll_cpu_seconds = cpu_seconds
        interval_ms = 0 if worker.step_delay_seconds else round(elapsed_cpu_ms / GUI_CPU_FRACTION)
        self._poll_timer.setInterval(
            min(max(interval_ms, MIN_POLL_INTERVAL_MS), MAX_POLL_INTERVAL_MS)
        )

    @Slot()
    def _on_worker_finished(self) -> None:
        if self.worker and self.sender() is self.worker:
            self._finish_job(self.worker)
        for worker in list(self._detached_workers):
            if self.sender() is worker:
                self._discard_worker(worker)

    def _discard_worker(self, worker: WorkerThread) -> None:
        worker.wait()
        self._detached_workers.remove(worker)
        error = worker.error
        worker.result = worker.error = None
        worker.deleteLater()
        self._handle_failure(error, None)

    def _release_job(self) -> tuple[SuccessCallback | None, FailureCallback | None]:
        """Become idle, so that a callback can start a job, and return the callbacks."""
        self._poll_timer.stop()
        callbacks = self._on_success, self._on_failure
        self.worker = self._on_success = self._on_failure = None
        return callbacks

    def _finish_job(self, worker: WorkerThread) -> None:
        worker.wait()
        self._poll_events()
        on_success, on_failure = self._release_job()
        result = worker.result
        error = worker.error
        worker.result = worker.error = None  # now, because the worker is deleted later
        worker.deleteLater()
        if worker.has_returned and on_success:
            on_success(result)
        else:
            self._handle_failure(error, on_failure)
        self.state_changed.emit()

    def _handle_failure(self, error: Exception | None, on_failure: FailureCallback | None) -> None:
        if error and not isinstance(error, InputError | MemoryError):
            log_exception(error)
        is_handled = on_failure and on_failure(error)
        if error and not is_handled:
            self.failed.emit(_format_error(error))


def _format_error(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this operation."
    return format_internal_error(error)


def wrap_as_steps[Result](function: Callable[[], Result]) -> EventGenerator[Result]:
    """Wrap `function` as a job that always runs to completion, even if it is cancelled."""
    return function()
    yield
