"""Saves projects, exports photos, and asks before unsaved work is discarded."""

from dataclasses import replace
from enum import StrEnum
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtWidgets import QWidget

from inpaint_studio.document.document import Document
from inpaint_studio.files.disk import is_same_file, restrict_permissions
from inpaint_studio.files.photo import Photo
from inpaint_studio.files.project import SUFFIX as PROJECT_SUFFIX
from inpaint_studio.files.project import PhotoReference
from inpaint_studio.gui import dialogs, recent_files
from inpaint_studio.gui.editor.export_dialog import ExportDialog, ExportOptions
from inpaint_studio.gui.editor.job_runner import EditorJobRunner
from inpaint_studio.gui.editor.output_paths import suggest_output_path
from inpaint_studio.gui.jobs import wrap_as_steps
from inpaint_studio.gui.qt_images import convert_to_qimage
from inpaint_studio.gui.widgets.message_bar import MessageBar
from inpaint_studio.workflows.tasks import OUTPUT_STEM_SUFFIX


class UnsavedWorkChoice(StrEnum):
    """The buttons of a question, with their labels. The first is the default."""

    SAVE = "Save the project"
    DISCARD = "Discard"


class ExistingFileChoice(StrEnum):
    """The buttons of a question, with their labels. The first is the default."""

    KEEP = "Keep it"
    REPLACE = "Replace it"


class SaveController(QObject):
    status_message_changed = Signal(str)

    def __init__(
        self, runner: EditorJobRunner, message_bar: MessageBar, dialog_parent: QWidget
    ) -> None:
        super().__init__(dialog_parent)
        self._runner = runner
        self._message_bar = message_bar
        self._dialog_parent = dialog_parent
        self._last_export_options: ExportOptions | None = None
        self._export_directory: Path | None = None  # once the user has chosen one

    def copy_result(self) -> None:
        def copy_to_clipboard(image: QImage) -> None:
            QGuiApplication.clipboard().setImage(image)
            self.status_message_changed.emit("Copied the result.")

        if document := self._runner.stop_pending_work():
            steps = wrap_as_steps(lambda: convert_to_qimage(document.convert_to_srgb()))
            self._runner.start("Copying", steps, copy_to_clipboard)

    def save_project(self, ask_for_path: bool = False) -> None:
        if not (document := self._runner.stop_pending_work()):
            return
        path = document.project_path
        if ask_for_path or not path:
            path = dialogs.ask_save_path(
                self._dialog_parent,
                "Save the project",
                path or suggest_output_path(document.photo.path, PROJECT_SUFFIX),
                {PROJECT_SUFFIX: "Project"},
            )
        if not path:
            return
        if path.suffix.lower() != PROJECT_SUFFIX:
            self._message_bar.show_error(
                f"A project's file name must end in {PROJECT_SUFFIX}. Use Export to write a photo."
            )
            return
        # A snapshot, because editing continues during the write.
        project = document.to_project()
        revision = document.undo_stack.revision
        recipe = document.recipe

        def finish_saving(_: None) -> None:
            document.mark_saved(path, revision, recipe)
            recent_files.add_recent_file(path)
            self.status_message_changed.emit(f"Saved {path.name}.")

        self._runner.start("Saving", wrap_as_steps(lambda: project.save(path)), finish_saving)

    def export_photo(self) -> None:
        if not (document := self._runner.stop_pending_work()):
            return
        photo = document.photo
        if not (options := self._ask_export_options(document)):
            return
        path = options.path
        replaces_original = is_same_file(path, photo.path)
        document.recipe = document.recipe.changed(strip_location=options.strip_location)
        is_reduced = bool(options.quality or options.max_side)
        revision = document.undo_stack.revision
        has_unfilled_mask = document.pixel_counts["mask"] > 0

        def write_photo() -> tuple[list[str], PhotoReference]:
            notes = photo.save(
                path,
                document.image,
                strip_location=options.strip_location,
                quality=options.quality,
                max_side=options.max_side,
                overwrite=True,
                when_whole=partial(restrict_permissions, source=photo.path),
            )
            reference = PhotoReference.from_photo(photo) if replaces_original else None
            return notes, reference or document.reference

        def finish_export(result: tuple[list[str], PhotoReference]) -> None:
            notes, document.reference = result
            if not (has_unfilled_mask or is_reduced or document.project_path):
                document.saved_revision = revision
            sentences = [f"Exported {path.name}.", *notes]
            if has_unfilled_mask:
                sentences.append("What is marked has not been removed yet.")
            self._message_bar.show_info(" ".join(sentences))

        self._runner.start("Exporting", wrap_as_steps(write_photo), finish_export)

    def _ask_export_options(self, document: Document) -> ExportOptions | None:
        """The dialog starts from the quality, size and directory of the previous export."""
        photo = document.photo
        path = suggest_output_path(photo.path, OUTPUT_STEM_SUFFIX + photo.suffix)
        if self._export_directory:
            path = self._export_directory / path.name
        options = ExportOptions(path, document.recipe.files.strip_location)
        if last_options := self._last_export_options:
            options = replace(options, quality=last_options.quality, max_side=last_options.max_side)
        dialog = ExportDialog(self._dialog_parent, photo, options)
        is_accepted = dialog.exec()
        options = dialog.get_options()
        dialog.deleteLater()
        if not is_accepted or not self._confirm_replace(options.path, photo):
            return None
        self._last_export_options = options
        if options.path.parent != path.parent:
            self._export_directory = options.path.parent
        return options

    def _confirm_replace(self, path: Path, photo: Photo) -> bool:
        if not path.exists():
            return True
        question = f"{path.name} exists. Replace it?"
        if is_same_file(path, photo.path):
            question = f"{path.name} is the original. Replace it for good?"
        choice = dialogs.ask_question(self._dialog_parent, question, *ExistingFileChoice)
        return choice == ExistingFileChoice.REPLACE

    def confirm_discard_changes(self) -> bool:
        """Offer to save a modified document. Return whether it may be closed."""
        document = self._runner.stop_pending_work()
        if not document or not document.is_modified:
            return True
        question = f"The work on {document.photo.path.name} is neither exported nor saved."
        choice = dialogs.ask_question(self._dialog_parent, question, *UnsavedWorkChoice)
        if choice == UnsavedWorkChoice.SAVE:
            self.save_project()
            self._runner.cancel_and_wait()  # a save cannot be cancelled, so this only waits
        return choice == UnsavedWorkChoice.DISCARD or not document.is_modified
