"""The main window. It shows the start screen at once, and loads the rest in the background."""

import gc
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QSettings, QSize, QThread, QTimer, Slot
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import QMainWindow, QStackedWidget

from inpaint_studio.gui import theme
from inpaint_studio.gui.start_screen import StartScreen
from inpaint_studio.gui.widgets.message_bar import MessageBar
from inpaint_studio.resources import RESOURCE_DIRECTORY

if TYPE_CHECKING:  # imported lazily at run time, because it imports numba and SciPy
    from inpaint_studio.gui.main_controller import MainController

APPLICATION_NAME = "Inpaint Studio"
MAX_INITIAL_SIZE_PIXELS = QSize(1400, 900)
MAX_INITIAL_SCREEN_FRACTION = 0.94
PRELOAD_DELAY_MS = 30  # lets the start screen paint before the imports compete for the GIL
PRELOADED_MODULES = ("inpaint_studio.workflows.batch", "inpaint_studio.document.session")


class _PreloadThread(QThread):
    def run(self) -> None:
        for module_name in PRELOADED_MODULES:
            import_module(module_name)


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        theme.apply_theme(theme.is_dark_theme())
        self.message_bar = MessageBar(self)
        self.start_screen = StartScreen()
        self.pages = QStackedWidget()
        self.pages.addWidget(self.start_screen)
        self._controller: MainController | None = None
        self._preload_thread = _PreloadThread(self)
        self._initial_paths: list[Path] = []

        self.setCentralWidget(self.pages)
        self.message_bar.set_anchor(self.pages)
        self.setWindowTitle(APPLICATION_NAME)
        self.setWindowIcon(QIcon(str(RESOURCE_DIRECTORY / "icon.svg")))
        self.setAcceptDrops(True)
        available_size = self.screen().availableSize() * MAX_INITIAL_SCREEN_FRACTION
        self.resize(available_size.boundedTo(MAX_INITIAL_SIZE_PIXELS))
        self.restoreGeometry(QByteArray(QSettings().value("geometry", b"")))  # type: ignore[call-overload]

        # The lambdas defer the creation of the controller.
        self.start_screen.photo_requested.connect(
            lambda: self.controller.editor.file_controller.choose_photo()
        )
        self.start_screen.directory_requested.connect(lambda: self.controller.choose_directory())
        self.start_screen.path_chosen.connect(lambda path: self.controller.open_paths([path]))
        self.start_screen.recovery_chosen.connect(
            lambda path: self.controller.editor.file_controller.recover_autosave(path)
        )

    @property
    def controller(self) -> MainController:
        """The main controller, which is imported and created on first use."""
        if not self._controller:
            from inpaint_studio.gui.main_controller import MainController

            self._controller = MainController(self, self.pages, self.start_screen, self.message_bar)
            self._controller.document_title_changed.connect(self._set_document_title)
        return self._controller

    def start_loading(self, paths: list[Path]) -> None:
        """Import the heavy modules, then open `paths` and compile the kernels of a repair."""
        self._initial_paths = paths
        self._preload_thread.finished.connect(self._finish_loading)
        QTimer.singleShot(PRELOAD_DELAY_MS, self, self._preload_thread.start)

    @Slot()
    def _finish_loading(self) -> None:
        if self.isVisible():
            self.controller.open_paths(self._initial_paths)
            self.controller.warm_up()
            gc.freeze()  # later collections skip the objects that exist now

    @Slot(str)
    def _set_document_title(self, document_title: str) -> None:
        escaped_title = document_title.replace("[*]", "[*][*]")  # a placeholder in Qt's titles
        self.setWindowTitle(
            f"{escaped_title} - {APPLICATION_NAME}" if document_title else APPLICATION_NAME
        )

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        mime_data = event.mimeData()
        has_local_file = any(url.isLocalFile() for url in mime_data.urls())
        event.setAccepted(mime_data.hasImage() or has_local_file)

    def dropEvent(self, event: QDropEvent) -> None:
        event.acceptProposedAction()
        self.controller.open_mime_data(event.mimeData())

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._controller and not self._controller.shut_down():
            event.ignore()
            return
        self._preload_thread.wait()
        QSettings().setValue("geometry", self.saveGeometry())
