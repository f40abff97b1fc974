"""One patch with its sparse code, its reconstruction and its lasso path."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Slot
from PySide6.QtWidgets import QDoubleSpinBox, QLayout, QSlider

from inpaint_studio.core.arrays import Floats, Mask, Pixels
from inpaint_studio.document import inspection
from inpaint_studio.document.session import Session
from inpaint_studio.files.dictionary import Dictionary
from inpaint_studio.gui.editor.canvas import Canvas
from inpaint_studio.gui.editor.outlines import create_outline_overlay
from inpaint_studio.gui.editor.panels.base import OverlayPanel
from inpaint_studio.gui.jobs import JobRunner
from inpaint_studio.gui.widgets import factory, plots

SLIDER_PENALTIES = np.geomspace(0.005, 1, 100)
LASSO_PATH_PENALTIES = SLIDER_PENALTIES[::3]
MAX_SHOWN_ATOM_COUNT = 8
PATH_CURVE_COUNT = 16
HOLE_COLOUR = np.array([255, 45, 110], np.uint8)


class PatchPanel(OverlayPanel):
    def __init__(self, session: Session, canvas: Canvas, runner: JobRunner) -> None:
        super().__init__(session, canvas)
        self._runner = runner
        self._patch: inspection.Patch | None = None
        self._patch_size = 1
        self.code = np.empty(0, np.float32)
        self.description_label = factory.create_label(is_hint=True)
        self._patch_view = plots.ImageView("Patch")
        self._reconstruction_view = plots.ImageView("Rebuilt")
        self._residual_view = plots.ImageView("Residual")
        self._atoms_view = plots.ImageView("Atoms in the code")
        self._atoms_view.setFixedHeight(36)
        layout = factory.create_column_layout(
            self._create_control_row(),
            factory.create_row_layout(
                _add_caption("Pixels", self._patch_view),
                _add_caption("Rebuilt", self._reconstruction_view),
                _add_caption("Residual", self._residual_view),
            ),
            self.description_label,
            self._atoms_view,
            self._create_code_plot(),
            self._create_path_plot(),
            factory.STRETCH,
            margin=8,
        )
        self.setLayout(factory.create_column_layout(factory.create_scroll_area(layout)))
        self.index_field.valueChanged.connect(self._refresh_if_active)
        self.penalty_field.valueChanged.connect(self._update_code)
        runner.state_changed.connect(self._refresh_if_active)
        self._refresh_on(session.document_signals.edited)

    def _create_control_row(self) -> QLayout:
        self.index_field = QDoubleSpinBox(decimals=0)  # QSpinBox is limited to 2^31 patches
        factory.set_accessible_name(
            self.index_field,
            "Patch number",
            "Patches are counted row by row. Or click the photo with the Inspect tool",
        )
        self.penalty_field = QSlider(Qt.Orientation.Horizontal)
        self.penalty_field.setMaximum(len(SLIDER_PENALTIES) - 1)
        self.penalty_field.setValue(len(SLIDER_PENALTIES) // 2)
        factory.set_accessible_name(
            self.penalty_field, "Penalty", "A higher penalty uses fewer atoms"
        )
        factory.require_focus_for_wheel(self.index_field, self.penalty_field)
        return factory.create_row_layout(
            factory.create_label("Number"),
            self.index_field,
            factory.create_label("Penalty"),
            self.penalty_field,
        )

    def _create_code_plot(self) -> pg.PlotWidget:
        plot = plots.create_plot("Sparse code", 96)
        self._code_bars = pg.BarGraphItem(
            x=[0], height=[0], width=1, pen=plots.BLUE, brush=plots.BLUE
        )
        plot.addItem(self._code_bars)
        return plot

    def _create_path_plot(self) -> pg.PlotWidget:
        plot = plots.create_plot("Lasso path: weights by penalty", 110)
        plot.setLogMode(x=True)
        plot.getAxis("bottom").setTicks([[(-2, "0.01"), (-1, "0.1"), (0, "1")]])
        self._path_curves = [
            plot.plot(pen=pg.intColor(index, PATH_CURVE_COUNT, maxValue=220, sat=170))
            for index in range(PATH_CURVE_COUNT)
        ]
        self._penalty_marker = plot.addLine(x=0, pen=plots.GREY)
        return plot

    @Slot(int, int)
    def select_patch_at(self, row: int, column: int) -> None:
        self.refresh()
        if self._patch and (document := self._session.document):
            index = inspection.get_patch_index(row, column, self._patch_size, document.shape)
            self.index_field.setValue(index)

    def refresh(self) -> None:
        document = self._session.document
        if not document or self._runner.is_busy:
            return
        dictionary = document.dictionary or Dictionary.load_builtin()
        self._patch = None
        self._patch_size = patch_size = dictionary.patch_size
        if min(document.shape) < patch_size:
            self.description_label.setText("The photo is smaller than a patch.")
            return
        height, width = document.shape
        last_index = inspection.get_patch_index(height, width, patch_size, document.shape)
        self.index_field.setMaximum(last_index)
        box = inspection.get_patch_box(int(self.index_field.value()), patch_size, document.shape)
        # Of a dictionary with separate atoms per channel, the first channel is shown.
        channel = 0 if dictionary.atoms.ndim == 3 else None
        atoms = dictionary.atoms if channel is None else dictionary.atoms[channel]
        self._patch = inspection.Patch.from_image(document, box, atoms, channel)
        self._set_overlay(create_outline_overlay([box], plots.ORANGE))
        self._plot_lasso_path(self._patch)
        self._update_code()

    def _plot_lasso_path(self, patch: inspection.Patch) -> None:
        """Plot the atoms with the largest coefficients. Too few atoms are repeated."""
        codes = patch.compute_lasso_path(LASSO_PATH_PENALTIES)
        atom_indices = np.resize(np.argsort(-abs(codes).max(axis=0)), PATH_CURVE_COUNT)
        for curve, atom_index in zip(self._path_curves, atom_indices, strict=True):
            curve.setData(LASSO_PATH_PENALTIES, codes[:, atom_index])

    @Slot()
    def _update_code(self) -> None:
        if not (patch := self._patch):
            return
        penalty = float(SLIDER_PENALTIES[self.penalty_field.value()])
        self.code = code = patch.compute_code(penalty)
        reconstruction = code @ patch.atoms
        residual = (patch.signal - reconstruction) * patch.known_mask
        peak = abs(patch.signal).max() or 1
        for view, values, known_mask in (
            (self._patch_view, patch.signal, patch.known_mask),
            (self._reconstruction_view, reconstruction, np.ones_like(patch.known_mask)),
            (self._residual_view, residual, patch.known_mask),
        ):
            view.show_pixels(self._render_patch(values / peak, known_mask))
        support = np.flatnonzero(code)
        largest_indices = support[np.argsort(-abs(code[support]))][:MAX_SHOWN_ATOM_COUNT]
        signed_atoms = patch.atoms[largest_indices] * np.sign(code[largest_indices])[:, None]
        self._atoms_view.show_pixels(
            inspection.render_atom_mosaic(signed_atoms, MAX_SHOWN_ATOM_COUNT)
            if len(support)
            else None
        )
        # The two bars of height 0 keep the axis at the full range of atom indices.
        self._code_bars.setOpts(x=np.r_[0, support, len(code)], height=np.r_[0, code[support], 0])
        self._penalty_marker.setValue(np.log10(penalty))
        residual_energy = float(residual @ residual)  # a fraction, as the signal has unit norm
        self.description_label.setText(
            f"Penalty {penalty:.3f}: {factory.format_count(len(support), 'atom')}, "
            f"{residual_energy:.0%} unexplained"
        )

    def _render_patch(self, values: Floats, known_mask: Mask) -> Pixels:
        """Return `values`, from -1 to 1, as grey RGB pixels, with unknown ones in `HOLE_COLOUR`."""
        grey_levels = (inspection.MID_GREY * (1 + values.clip(-1, 1))).astype(np.uint8)
        rgb = np.where(known_mask[:, None], grey_levels[:, None], HOLE_COLOUR)
        return rgb.reshape(self._patch_size, -1, 3)


def _add_caption(caption: str, view: plots.ImageView) -> QLayout:
    view.setFixedHeight(64)
    label = factory.create_label(caption, is_hint=True)
    label.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return factory.create_column_layout(label, view)
