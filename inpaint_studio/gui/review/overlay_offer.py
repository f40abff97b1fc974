"""The card that offers to remove the overlay which a review's photos share."""

from pathlib import Path

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QLabel, QWidget

from inpaint_studio.core.errors import InputError
from inpaint_studio.document.review import Review
from inpaint_studio.document.review_overlay import save_estimate
from inpaint_studio.gui import dialogs
from inpaint_studio.gui.jobs import JobRunner
from inpaint_studio.gui.widgets import factory

PREVIEW_SIZE = QSize(240, 56)
PREVIEW_STYLE = "background: #70747c; padding: 4px"  # both white and black ink show on it


class OverlayOffer(QWidget):
    """It is hidden unless an estimate exists."""

    accepted = Signal()
    failed = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._runner = JobRunner(self)
        self._estimate_path: Path | None = None
        self._preview_label = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self._preview_label.setStyleSheet(PREVIEW_STYLE)
        self._preview_label.setAccessibleName("The shared overlay")
        self.accept_button = factory.create_button(
            "Remove it",
            self.accepted.emit,
            "Invert this estimate in each photo, in place of detection",
        )
        save_button = factory.create_button(
            "Save as PNG…", self._save_estimate, "Save the estimate, to reuse it as a logo's file"
        )
        layout = factory.create_column_layout(
            factory.create_heading("These photos share an overlay"),
            self._preview_label,
            factory.create_row_layout(self.accept_button, save_button),
        )
        layout.setContentsMargins(0, 8, 0, 0)
        self.setLayout(layout)
        self._runner.failed.connect(self.failed)
        self.hide()

    def start_search(self, review: Review) -> None:
        """Estimate the overlay in the background. That there is none is not an error here."""

        def handle_failure(error: Exception | None) -> bool:
            if error:
                self.hide()
            return isinstance(error, InputError)

        self._runner.start("", review.estimate_overlay_steps(), self._show_estimate, handle_failure)

    def stop_search(self) -> None:
        self._runner.cancel_and_wait()

    def _show_estimate(self, path: Path) -> None:
        self._estimate_path = path
        ratio = self.devicePixelRatioF()
        pixmap = QPixmap(str(path)).scaled(
            PREVIEW_SIZE * ratio,
            Qt.AspectRatioMode.KeepAspectRatio,
            Qt.TransformationMode.SmoothTransformation,
        )
        pixmap.setDevicePixelRatio(ratio)
        self._preview_label.setPixmap(pixmap)
        self.show()

    def _save_estimate(self) -> None:
        default_path = dialogs.get_last_directory() / "overlay.png"
        if self._estimate_path and (
            path := dialogs.ask_save_path(self, "Save the estimate", default_path, {".png": "PNG"})
        ):
            try:
                save_estimate(self._estimate_path, path)
            except InputError as error:
                self.failed.emit(str(error))
