"""Opens photos, projects, autosave files and pasted images."""

import time
from collections.abc import Callable
from pathlib import Path

from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from inpaint_studio.document.document import Document
from inpaint_studio.document.session import Session
from inpaint_studio.files import formats
from inpaint_studio.files.disk import (
    FileError,
    create_parent_directory,
    get_state_directory,
    write_atomically,
)
from inpaint_studio.files.project import SUFFIX as PROJECT_SUFFIX
from inpaint_studio.files.project import PhotoMissingError
from inpaint_studio.gui import dialogs, recent_files
from inpaint_studio.gui.jobs import JobRunner, wrap_as_steps
from inpaint_studio.gui.widgets.message_bar import MessageBar
from inpaint_studio.resources import RESOURCE_DIRECTORY

PHOTO_SUFFIXES = list(formats.FORMATS_BY_SUFFIX)
PASTED_PNG_QUALITY = 80  # in Qt's scale of 0 to 100, where a higher value compresses less


class FileController:
    """The open document is replaced only after the new one has loaded."""

    def __init__(
        self,
        session: Session,
        runner: JobRunner,
        message_bar: MessageBar,
        dialog_parent: QWidget,
        *,
        confirm_discard_changes: Callable[[], bool],
        adopt_autosave: Callable[[Path], None],
    ) -> None:
        self._session = session
        self._runner = runner
        self._message_bar = message_bar
        self._dialog_parent = dialog_parent
        self._confirm_discard_changes = confirm_discard_changes
        self._adopt_autosave = adopt_autosave

    def choose_photo(self) -> None:
        suffixes = [*PHOTO_SUFFIXES, PROJECT_SUFFIX]
        path = dialogs.ask_open_path(self._dialog_parent, "Open", "Photos and projects", suffixes)
        if path:
            self.open_path(path)

    def open_path(self, path: Path) -> None:
        def show_and_remember(document: Document) -> None:
            if not path.is_relative_to(RESOURCE_DIRECTORY):
                recent_files.add_recent_file(path)
            self.show_document(document)

        if self._confirm_discard_changes():
            self._load_document(path, show_and_remember)

    def recover_autosave(self, path: Path) -> None:
        def show_recovered_document(document: Document) -> None:
            document.mark_never_saved()
            self.show_document(document)
            self._adopt_autosave(path)

        if self._confirm_discard_changes():
            self._load_document(path, show_recovered_document)

    def paste_image(self, image: QImage) -> None:
        """Save `image` in the state directory and open it, because a project refers to a file."""
        path = get_state_directory() / "pasted" / time.strftime("pasted-%Y%m%d-%H%M%S.png")

        def write_image() -> None:
            create_parent_directory(path)
            with write_atomically(path) as temporary_path:
                if not image.save(str(temporary_path), "PNG", PASTED_PNG_QUALITY):  # type: ignore[call-overload]
                    raise FileError(path, "it could not be written")

        if self._confirm_discard_changes():
            self._runner.start(
                "Pasting",
                wrap_as_steps(write_image),
                lambda _: self._load_document(path, self.show_document),
            )

    def show_document(self, document: Document) -> None:
        self._message_bar.hide()
        self._session.set_document(document)

    def _load_document(
        self, path: Path, on_loaded: Callable[[Document], None], photo_path: Path | None = None
    ) -> None:
        """Load a photo or a project. `photo_path` replaces a project's missing photo."""

        def handle_missing_photo(error: Exception | None) -> bool:
            if not isinstance(error, PhotoMissingError):
                return False
            if replacement_path := self._ask_for_missing_photo(error):
                self._load_document(path, on_loaded, replacement_path)
            return True

        if path.suffix.lower() == PROJECT_SUFFIX:
            steps = Document.open_project_steps(path, photo_path)
        else:
            steps = Document.open_photo_steps(path, self._session.recipe)
        self._runner.start("Opening", steps, on_loaded, handle_missing_photo)

    def _ask_for_missing_photo(self, error: PhotoMissingError) -> Path | None:
        parent = self._dialog_parent
        if dialogs.ask_question(parent, f"{error}.", "Find the photo…") is None:
            return None
        return dialogs.ask_open_path(parent, "Find the photo", "Photos", PHOTO_SUFFIXES)
