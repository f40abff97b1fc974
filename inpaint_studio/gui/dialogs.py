"""The modal dialogs: file choosers and questions."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QSettings, QStandardPaths, Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget


def get_last_directory() -> Path:
    pictures_directory = QStandardPaths.writableLocation(
        QStandardPaths.StandardLocation.PicturesLocation
    )
    directory = Path(str(QSettings().value("folder", pictures_directory)))
    return directory if directory.is_dir() else Path.home()


def _record_choice(name: str) -> Path | None:
    """Convert a dialog's result, and store its parent as the last directory."""
    if name:
        QSettings().setValue("folder", str(Path(name).parent))
    return Path(name) if name else None


def ask_open_path(
    parent: QWidget, title: str, filter_name: str, suffixes: Sequence[str]
) -> Path | None:
    patterns = " ".join(f"*{suffix} *{suffix.upper()}" for suffix in suffixes)
    filters = f"{filter_name} ({patterns});;All files (*)"
    options = QFileDialog.Option.HideNameFilterDetails
    return _record_choice(
        QFileDialog.getOpenFileName(parent, title, str(get_last_directory()), filters, "", options)[
            0
        ]
    )


def ask_save_path(
    parent: QWidget, title: str, suggested_path: Path, filter_names: dict[str, str]
) -> Path | None:
    """Ask for a path, and confirm replacing a file. `filter_names` is by suffix, default first."""
    filters = {f"{name} (*{suffix})": suffix for suffix, name in filter_names.items()}
    name, selected_filter = QFileDialog.getSaveFileName(
        parent, title, str(suggested_path), ";;".join(filters)
    )
    path = _record_choice(name)
    if path and not path.suffix[1:2].isalpha():
        path = path.with_name(path.name + filters.get(selected_filter, suggested_path.suffix))
        if (
            path.exists()
            and ask_question(parent, f"{path.name} exists. Replace it?", "Replace") is None
        ):
            return None
    return path


def ask_directory(parent: QWidget, title: str) -> Path | None:
    return _record_choice(
        QFileDialog.getExistingDirectory(parent, title, str(get_last_directory()))
    )


def ask_question(parent: QWidget, question: str, *answers: str) -> str | None:
    """Return the one of `answers` that the user chose, or None for Cancel."""
    message_box = QMessageBox(QMessageBox.Icon.Question, "Inpaint Studio", "", parent=parent)
    message_box.setTextFormat(Qt.TextFormat.PlainText)
    message_box.setText(question)
    buttons = [
        message_box.addButton(answer, QMessageBox.ButtonRole.AcceptRole) for answer in answers
    ]
    message_box.addButton(QMessageBox.StandardButton.Cancel)
    message_box.setDefaultButton(buttons[0])
    message_box.exec()
    message_box.deleteLater()
    return next(
        (
            text
            for text, button in zip(answers, buttons, strict=True)
            if button is message_box.clickedButton()
        ),
        None,
    )
