"""The Qt application and the entry point of the window."""

import gc
import sys
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from inpaint_studio.gui.main_window import MainWindow

GARBAGE_COLLECTION_INTERVAL_MS = 500


def create_application() -> QApplication:
    application = QApplication(["inpaint-studio"])
    application.setOrganizationName("inpaint-studio")
    application.setApplicationName("inpaint-studio")
    application.setDesktopFileName("inpaint-studio")
    # A collection on a worker could destroy a widget there, so only the GUI thread collects.
    gc.disable()
    timer = QTimer(application)
    timer.timeout.connect(_collect_garbage)
    timer.start(GARBAGE_COLLECTION_INTERVAL_MS)
    return application


def _collect_garbage() -> None:
    """Collect the oldest generation whose count exceeds its threshold, if there is one."""
    counts_and_thresholds = zip(gc.get_count(), gc.get_threshold(), strict=True)
    due_generations = [
        generation
        for generation, (count, threshold) in enumerate(counts_and_thresholds)
        if count > threshold
    ]
    if due_generations:
        gc.collect(max(due_generations))


def run_application(arguments: list[str]) -> int:
    application = create_application()
    window = MainWindow()

    def report_uncaught_exception(
        error_type: type[BaseException], error: BaseException, traceback: TracebackType | None
    ) -> None:
        from inpaint_studio.files import error_log  # lazily, as `logging` would slow the start-up

        error_log.log_exception(error)
        window.message_bar.show_error(error_log.format_internal_error(error))

    sys.excepthook = report_uncaught_exception
    window.show()
    window.start_loading([Path(argument) for argument in arguments])
    return application.exec()
