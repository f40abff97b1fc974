"""The start screen: buttons to open a photo, recent files, and autosaves to recover."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QDateTime, Qt, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QWidget

from inpaint_studio.gui import autosave, recent_files
from inpaint_studio.gui.widgets import factory
from inpaint_studio.gui.widgets.factory import STRETCH
from inpaint_studio.resources import RESOURCE_DIRECTORY

SAMPLE_PATH = RESOURCE_DIRECTORY / "sample.jpg"
MAX_RECENT_FILE_COUNT = 4
MAX_NAME_WIDTH_PIXELS = 400


class StartScreen(QWidget):
    photo_requested = Signal()
    directory_requested = Signal()
    path_chosen = Signal(Path)
    recovery_chosen = Signal(Path)

    def __init__(self) -> None:
        super().__init__()
        logo = factory.create_label()
        logo.setPixmap(QIcon(str(RESOURCE_DIRECTORY / "icon.svg")).pixmap(88, 88))
        title = factory.create_label("Inpaint Studio")
        title.setStyleSheet("font-size: 28px; font-weight: 600")
        subtitle = factory.create_label(
            "Remove text, date stamps, scratches and dust.\n"
            "Drop a photo or a folder here, or paste a picture.",
            is_hint=True,
        )
        self.sample_button = factory.create_button(
            "Try the sample", lambda: self.path_chosen.emit(SAMPLE_PATH)
        )
        buttons = [
            factory.create_button("Open a photo…", self.photo_requested.emit, primary=True),
            factory.create_button("Open a folder…", self.directory_requested.emit),
            self.sample_button,
        ]
        for button in buttons:
            button.setMinimumSize(140, 36)
        for label in (logo, title, subtitle):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._file_list_layout = factory.create_column_layout()
        column_layout = factory.create_column_layout(
            STRETCH,
            logo,
            title,
            subtitle,
            factory.create_row_layout(*buttons, margin=16),
            self._file_list_layout,
            STRETCH,
        )
        self.setLayout(factory.create_row_layout(STRETCH, column_layout, STRETCH))
        self.refresh()

    def refresh(self) -> None:
        while (item := self._file_list_layout.takeAt(0)) and (widget := item.widget()):
            widget.hide()
            widget.deleteLater()
        for path in autosave.find_orphaned_autosaves():
            time_text = QDateTime.fromSecsSinceEpoch(int(path.stat().st_mtime)).toString(
                "d MMMM, HH:mm"
            )
            recover_button = factory.create_button(
                f"Recover unsaved work from {time_text}",
                partial(self.recovery_chosen.emit, path),
                primary=True,
            )
            self._file_list_layout.addWidget(recover_button)
        for path in recent_files.list_recent_files()[:MAX_RECENT_FILE_COUNT]:
            name = self.fontMetrics().elidedText(
                path.name, Qt.TextElideMode.ElideMiddle, MAX_NAME_WIDTH_PIXELS
            )
            file_button = factory.create_button(
                name, partial(self.path_chosen.emit, path), str(path)
            )
            file_button.setFlat(True)
            self._file_list_layout.addWidget(file_button)
