"""Keeps PSNR, SSIM and an error map against a reference photo up to date."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from inpaint_studio.document.comparison import Comparison, compare_images_steps
from inpaint_studio.document.session import Session
from inpaint_studio.files.photo import Photo
from inpaint_studio.files.project import Repair
from inpaint_studio.gui import dialogs
from inpaint_studio.gui.editor.canvas import Canvas
from inpaint_studio.gui.editor.controllers.files import PHOTO_SUFFIXES
from inpaint_studio.gui.jobs import JobRunner
from inpaint_studio.gui.qt_images import create_image_overlay, render_heat_map

OPACITY_PER_UNIT_ERROR = 25  # the map is opaque from 1/25 of its maximum error


class ComparisonController(QObject):
    scores_changed = Signal(str)

    def __init__(self, session: Session, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._session = session
        self._canvas = canvas
        self.runner = JobRunner(self)
        self.reference: Photo | None = None
        self._error_map: QImage | None = None
        self._is_error_map_visible = False
        self._compared_repairs: tuple[Repair, ...] | None = None
        session.document_replaced.connect(self._clear_reference)
        session.document_signals.edited.connect(self._update_comparison)

    def choose_reference(self) -> None:
        path = dialogs.ask_open_path(self._canvas, "Load a reference", "Photos", PHOTO_SUFFIXES)
        if path:
            self._start_comparison(path)

    def set_error_map_visible(self, visible: bool) -> None:
        self._is_error_map_visible = visible
        self._update_overlay()

    def _update_overlay(self) -> None:
        overlay = None
        if self._is_error_map_visible and self._error_map and self._session.document:
            overlay = create_image_overlay(self._error_map, self._session.document.box)
        self._canvas.set_overlay("errors", overlay)

    def _clear_reference(self) -> None:
        self.runner.cancel_and_wait()
        self.reference = self._error_map = self._compared_repairs = None
        self._update_overlay()
        self.scores_changed.emit("")

    def _update_comparison(self) -> None:
        document = self._session.document
        if self.reference and document and document.repairs is not self._compared_repairs:
            self._start_comparison(self.reference)

    def _start_comparison(self, reference: Photo | Path) -> None:
        if document := self._session.document:
            self._compared_repairs = document.repairs
            steps = compare_images_steps(document, reference)
            self.runner.start("Comparing", steps, self._show_comparison)

    def _show_comparison(self, comparison: Comparison) -> None:
        self.reference = comparison.reference
        opacity = (comparison.error_map * OPACITY_PER_UNIT_ERROR).clip(0, 1)
        self._error_map = render_heat_map(comparison.error_map, opacity)
        self._update_overlay()
        self.scores_changed.emit(f"PSNR {comparison.psnr:.2f} dB   SSIM {comparison.ssim:.4f}")
