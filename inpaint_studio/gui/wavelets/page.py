"""The page that simulates the loss of wavelet coefficients, and compares recovery methods."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Signal, Slot
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLineEdit, QMainWindow, QWidget

from inpaint_studio.core.events import AtomsSampled, Event, EventGenerator
from inpaint_studio.core.wavelet.loss import LossSettings
from inpaint_studio.core.wavelet.recovery import Method
from inpaint_studio.core.wavelet.tiles import Recovered
from inpaint_studio.document.document import Document
from inpaint_studio.document.experiment import WaveletExperiment
from inpaint_studio.files.decoded_image import DecodedImage
from inpaint_studio.files.photo import Photo
from inpaint_studio.gui.editor.canvas import Canvas
from inpaint_studio.gui.editor.tools.base import ToolOptions
from inpaint_studio.gui.editor.tools.brush import BrushTool
from inpaint_studio.gui.jobs import JobRunner, wrap_as_steps
from inpaint_studio.gui.start_screen import SAMPLE_PATH
from inpaint_studio.gui.widgets import factory, plots
from inpaint_studio.gui.widgets.atom_grid import AtomGrid
from inpaint_studio.gui.widgets.factory import STRETCH, create_tool_button
from inpaint_studio.gui.widgets.job_bar import JobBar
from inpaint_studio.gui.widgets.message_bar import MessageBar
from inpaint_studio.gui.widgets.settings_form import SettingsForm
from inpaint_studio.workflows.wavelets import RecoveryResult

TITLES = {
    "bands": "Bands. Paint losses; Alt erases",
    "damaged": "Damaged",
    "refined": "Refined",
    "beta-process": "Beta process",
    "tv": "Total variation",
}
CROP_SIZE_PIXELS = 384  # the side of the central crop, unless the whole photo is used
SIDEBAR_WIDTH_PIXELS = 240
GRID_COLUMN_COUNT = 3
PLOT_HEIGHT_PIXELS = 110


class WaveletPage(QMainWindow):
    close_requested = Signal()

    def __init__(self, message_bar: MessageBar) -> None:
        super().__init__()
        self.runner = JobRunner(self)
        self._running_method = ""
        self._image: DecodedImage | None = None
        self.experiment: WaveletExperiment | None = None
        self.outcomes: dict[str, RecoveryResult] = {}
        self.canvases = {name: Canvas(title) for name, title in TITLES.items()}
        self.captions = {name: factory.create_label(title) for name, title in TITLES.items()}
        self.form = SettingsForm(LossSettings.list_settings(), show_help=False)
        self._bands_field = QLineEdit()
        self.whole_photo_checkbox = QCheckBox("The whole photo")
        self.methods = {name: factory.create_checked_box(TITLES[name]) for name in get_args(Method)}
        self.recover_button = factory.create_action(
            self, "Recover", self._start_recovery, ["Ctrl+R"]
        )
        self.atom_grid = AtomGrid()
        self.band_label = factory.create_label("The beta process's atoms", wrap=True)
        self._probability_bars = pg.BarGraphItem(
            x=[0], height=[0], width=0.8, pen=None, brush=plots.BLUE
        )
        self._build_layout()
        self.canvases["bands"].set_tool(
            BrushTool(ToolOptions(), True, lambda *_: self._show_zero_filled())
        )
        self.form.edited.connect(self._simulate_loss)
        self._bands_field.editingFinished.connect(
            lambda: self._bands_field.isModified() and self._simulate_loss()
        )
        self.whole_photo_checkbox.clicked.connect(self._simulate_loss)
        self.runner.failed.connect(message_bar.show_error)
        self.runner.events_received.connect(self._handle_events)
        self.runner.state_changed.connect(
            lambda: self.recover_button.setEnabled(not self.runner.is_busy)
        )

    def _build_layout(self) -> None:
        self._bands_field.setPlaceholderText("All bands, or such as HH1 LL2")
        factory.set_accessible_name(
            self._bands_field, "Bands", "Lose coefficients only in these bands"
        )
        factory.set_accessible_name(
            self.whole_photo_checkbox,
            "The whole photo",
            f"Otherwise its middle, {CROP_SIZE_PIXELS} pixels a side",
        )
        back_button = create_tool_button(
            factory.create_action(self, "Back", self.close_requested.emit, icon="back"),
            with_text=True,
        )
        run_button = create_tool_button(self.recover_button, with_text=True, primary=True)
        loss_widgets = (
            factory.create_heading("Loss"),
            self.form,
            self._bands_field,
            self.whole_photo_checkbox,
        )
        sidebar = QWidget()
        sidebar.setLayout(
            factory.create_column_layout(
                back_button,
                *loss_widgets,
                factory.create_heading("Methods"),
                *self.methods.values(),
                run_button,
                STRETCH,
                margin=10,
            )
        )
        sidebar.setFixedWidth(SIDEBAR_WIDTH_PIXELS)
        probability_plot = plots.create_plot("Probability of each atom", PLOT_HEIGHT_PIXELS)
        self._probability_axis = probability_plot.getAxis("left")
        self._probability_axis.setTicks([[(0, "0"), (1, "1")]])
        probability_plot.getViewBox().setDefaultPadding(0.1)
        probability_plot.addItem(self._probability_bars)
        cells = [
            factory.create_column_layout(self.captions[name], canvas)
            for name, canvas in self.canvases.items()
        ]
        cells.insert(
            2, factory.create_column_layout(self.band_label, self.atom_grid, probability_plot)
        )
        cells[2].setStretchFactor(self.atom_grid, 1)
        grid = QGridLayout()
        for index, cell in enumerate(cells):
            row, column = divmod(index, GRID_COLUMN_COUNT)
            grid.addLayout(cell, row, column)
            grid.setColumnStretch(column, 1)
            grid.setRowStretch(row, 1)
        grid.setContentsMargins(0, 8, 8, 0)
        central_widget = QWidget()
        central_widget.setLayout(factory.create_row_layout(sidebar, grid))
        self.setCentralWidget(central_widget)
        factory.populate_status_bar(
            self,
            factory.create_label("Hold \\ over a picture to see the original.", is_hint=True),
            JobBar(self.runner),
        )

    def open_document(self, document: Document | None) -> None:
        self._image = (
            replace(document.decoded_image, pixels=document.image)
            if document
            else Photo.open(SAMPLE_PATH).decoded_image
        )
        self._simulate_loss()

    @Slot()
    def _simulate_loss(self) -> None:
        if not (image := self._image):
            return
        top, left = (max(length - CROP_SIZE_PIXELS, 0) // 2 for length in image.pixels.shape[:2])
        pixels = (
            image.pixels
            if self.whole_photo_checkbox.isChecked()
            else image.pixels[top : top + CROP_SIZE_PIXELS, left : left + CROP_SIZE_PIXELS]
        )
        settings = LossSettings(**self.form.get_values())
        bands = self._bands_field.text().upper().replace(",", " ").split()
        self._bands_field.setModified(False)

        def show_experiment(experiment: WaveletExperiment) -> None:
            self.experiment = experiment
            self.canvases["bands"].set_masked_image(experiment.bands)
            self._show_zero_filled()

        self.runner.start(
            "Transforming",
            WaveletExperiment.create_steps(replace(image, pixels=pixels), settings, bands),
            show_experiment,
        )

    def _show_zero_filled(self) -> None:
        self.runner.cancel_and_wait()
        if experiment := self.experiment:
            experiment.bands.undo_stack.clear()
            self.outcomes = {}
            for name in self.methods:
                self.canvases[name].set_masked_image(None)
                self.captions[name].setText(TITLES[name])
            self.captions["damaged"].setText(f"Damaged: {experiment.bands.mask.mean():.0%} lost")
            self.runner.start(
                "Transforming",
                wrap_as_steps(
                    lambda: experiment.create_masked_image(
                        experiment.get_received_transmission().reconstruct_zero_filled()
                    )
                ),
                self.canvases["damaged"].set_masked_image,
            )

    def _start_recovery(self, pending_methods: list[Method] | None = None) -> None:
        """Run `pending_methods` one after another. By default, they are the checked ones."""
        if pending_methods is None:
            pending_methods = [
                name for name, checkbox in self.methods.items() if checkbox.isChecked()
            ]
        if not pending_methods or not (experiment := self.experiment):
            return
        self._running_method = method = pending_methods[0]

        def recover_steps() -> EventGenerator[RecoveryResult]:
            return (yield from experiment.get_received_transmission().recover_steps(method))

        def show_result(result: RecoveryResult) -> None:
            self.outcomes[method] = result
            self.canvases[method].set_masked_image(
                experiment.create_masked_image(result.image), keep_view=True
            )
            self.captions[method].setText(
                f"{TITLES[method]}: {result.psnr:.2f} dB, "
                f"SSIM {result.ssim:.3f}, {result.seconds:.1f} s"
            )
            self._start_recovery(pending_methods[1:])

        self.runner.start(TITLES[method], recover_steps(), show_result)

    @Slot(list)
    def _handle_events(self, events: list[Event]) -> None:
        latest_events = {type(event): event for event in events}
        if isinstance(recovered := latest_events.get(Recovered), Recovered) and self.experiment:
            self.canvases[self._running_method].set_masked_image(
                self.experiment.create_masked_image(recovered.image), keep_view=True
            )
        if isinstance(sample := latest_events.get(AtomsSampled), AtomsSampled):
            self.atom_grid.show_atoms(
                sample.atoms.mean(axis=0) if sample.atoms.ndim == 3 else sample.atoms
            )
            self._probability_bars.setOpts(
                x=np.arange(len(sample.probabilities)), height=sample.probabilities
            )
            # Automatic ticks overlap on an axis this short.
            peak = float(sample.probabilities.max(initial=0))
            self._probability_axis.setTicks([[(0, "0"), (peak, f"{peak:.2f}")]])
            self.band_label.setText(
                f"Band {sample.band}: {len(sample.probabilities)} atoms, noise {sample.noise:.3g}"
            )
