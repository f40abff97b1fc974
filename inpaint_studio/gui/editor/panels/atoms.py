"""The dictionary's atoms, live during learning, and a usage map of the selected atom."""

from enum import Enum, auto
from math import isqrt

import numpy as np
from PIL import Image
from PySide6.QtCore import Signal, Slot
from PySide6.QtWidgets import QComboBox, QLayout, QMenu, QPushButton

from inpaint_studio.core.arrays import Floats, Indices
from inpaint_studio.core.events import AtomsUpdated, Event
from inpaint_studio.document import inspection
from inpaint_studio.document.session import Session
from inpaint_studio.files.dictionary import SUFFIX as DICTIONARY_SUFFIX
from inpaint_studio.files.dictionary import Dictionary
from inpaint_studio.files.disk import write_atomically
from inpaint_studio.gui import dialogs
from inpaint_studio.gui.editor.canvas import Canvas
from inpaint_studio.gui.editor.job_runner import EditorJobRunner
from inpaint_studio.gui.editor.output_paths import suggest_output_path
from inpaint_studio.gui.editor.panels.base import OverlayPanel
from inpaint_studio.gui.jobs import JobRunner, wrap_as_steps
from inpaint_studio.gui.qt_images import create_image_overlay, render_heat_map
from inpaint_studio.gui.widgets import factory, plots
from inpaint_studio.gui.widgets.atom_grid import AtomGrid

MOSAIC_EXPORT_SCALE = 6  # exported pixels per pixel of an atom
MIN_USAGE_MAP_OPACITY = 0.55


class AtomOrder(Enum):
    INDEX = auto()
    USAGE = auto()
    FREQUENCY = auto()


ORDER_LABELS = {
    AtomOrder.INDEX: "As learned",
    AtomOrder.USAGE: "By use",
    AtomOrder.FREQUENCY: "By frequency",
}


class AtomsPanel(OverlayPanel):
    learning_requested = Signal(bool)  # whether to continue from the current dictionary

    def __init__(self, session: Session, canvas: Canvas, runner: EditorJobRunner) -> None:
        super().__init__(session, canvas)
        self._runner = runner
        self._usage_runner = JobRunner(self)
        self._usage_runner.failed.connect(runner.failed)
        self._usage: Floats | None = None
        self._usage_cache_key: object = None
        self._live_atoms: Floats | None = None  # the latest atoms of the running job
        self.training_history: list[tuple[float, float]] = []  # the objective and the sparsity
        self.grid = AtomGrid()
        self.atom_preview = plots.ImageView("The chosen atom")
        self.atom_preview.setFixedSize(64, 64)
        self.description_label = factory.create_label(is_hint=True, wrap=True)
        objective_plot = plots.create_plot("Objective", 96)
        sparsity_plot = plots.create_plot("Atoms per patch", 96)
        self._objective_curve = objective_plot.plot(pen=plots.BLUE)
        self._sparsity_curve = sparsity_plot.plot(pen=plots.ORANGE)
        layout = factory.create_column_layout(
            self._create_button_row(),
            self._create_selector_row(),
            self.grid,
            factory.create_row_layout(self.atom_preview, self.description_label),
            factory.create_row_layout(objective_plot, sparsity_plot),
            margin=8,
        )
        layout.setStretchFactor(self.grid, 1)
        self.setLayout(factory.create_column_layout(factory.create_scroll_area(layout)))
        for signal in (
            self.order_selector.activated,
            self.channel_selector.activated,
            self.grid.atom_selected,
            runner.state_changed,
        ):
            signal.connect(self._refresh_if_active)
        runner.events_received.connect(self._record_training_events)
        self._refresh_on(session.document_signals.edited, session.document_signals.recipe_changed)

    def _create_button_row(self) -> QLayout:
        self.learn_button = factory.create_button(
            "Learn",
            lambda: self.learning_requested.emit(False),
            "Learn a dictionary from this photo",
        )
        self.train_further_button = factory.create_button(
            "Train further", lambda: self.learning_requested.emit(True)
        )
        file_button = QPushButton("File")
        file_menu = QMenu(file_button)
        file_menu.addAction("Save the dictionary…", self.save_dictionary)
        file_menu.addAction("Load a dictionary…", self.load_dictionary)
        file_menu.addAction("Export as a picture…", self.export_mosaic)
        file_button.setMenu(file_menu)
        return factory.create_row_layout(self.learn_button, self.train_further_button, file_button)

    def _create_selector_row(self) -> QLayout:
        self.order_selector = QComboBox()
        for order, label in ORDER_LABELS.items():
            self.order_selector.addItem(label, order)
        factory.set_accessible_name(self.order_selector, "Order of the atoms")
        self.channel_selector = QComboBox()
        factory.set_accessible_name(self.channel_selector, "Channel")
        factory.require_focus_for_wheel(self.order_selector, self.channel_selector)
        return factory.create_row_layout(self.order_selector, self.channel_selector)

    def _get_dictionary(self) -> Dictionary:
        document = self._session.document
        return (document and document.dictionary) or Dictionary.load_builtin()

    @Slot(list)
    def _record_training_events(self, events: list[Event]) -> None:
        updates = [event for event in events if isinstance(event, AtomsUpdated)]
        for update in updates:
            self.training_history[update.iteration - 1 :] = [(update.objective, update.sparsity)]
        if updates:
            self._live_atoms = updates[-1].atoms
            self._refresh_if_active()

    def refresh(self) -> None:
        is_busy = self._runner.is_busy
        if not is_busy:
            self._live_atoms = None
        atoms = self._get_dictionary().atoms if self._live_atoms is None else self._live_atoms
        channel = self._update_channel_selector(atoms)
        if channel is not None:
            atoms = atoms[channel]
        order = self.order_selector.currentData()
        needs_usage = order is AtomOrder.USAGE or self.grid.selected_index >= 0
        usage = self._request_usage(atoms, channel) if needs_usage and not is_busy else None
        self.grid.show_atoms(atoms, _sort_atoms(atoms, order, usage))
        if self.training_history:
            iterations = np.arange(1, len(self.training_history) + 1)
            objectives, sparsities = zip(*self.training_history, strict=True)
            self._objective_curve.setData(iterations, objectives)
            self._sparsity_curve.setData(iterations, sparsities)
        self.learn_button.setEnabled(not is_busy)
        self.train_further_button.setEnabled(not is_busy)
        if 0 <= self.grid.selected_index < len(atoms):
            self._describe_atom(atoms, self.grid.selected_index, usage)
        else:
            self._describe_dictionary(atoms)

    def _update_channel_selector(self, atoms: Floats) -> int | None:
        """Return the selected channel, or None if all channels share `atoms`."""
        channel_count = len(atoms) if atoms.ndim == 3 else 0
        if self.channel_selector.count() != channel_count:
            self.channel_selector.clear()
            self.channel_selector.addItems(
                [f"Channel {index + 1}" for index in range(channel_count)]
            )
        self.channel_selector.setVisible(channel_count > 0)
        return self.channel_selector.currentIndex() if channel_count else None

    def _describe_dictionary(self, atoms: Floats) -> None:
        document = self._session.document
        is_builtin = self._live_atoms is None and not (document and document.dictionary)
        patch_size = isqrt(atoms.shape[1])
        self.description_label.setText(
            f"{len(atoms)} {'built-in ' if is_builtin else ''}atoms of "
            f"{patch_size} x {patch_size} pixels. Click one to see where the photo uses it."
        )
        self.atom_preview.hide()
        self._set_overlay(None)

    def _describe_atom(self, atoms: Floats, atom_index: int, usage: Floats | None) -> None:
        self.atom_preview.show()
        self.atom_preview.show_pixels(inspection.render_atom_mosaic(atoms[[atom_index]], 1))
        document = self._session.document
        if not document or usage is None or not usage.size:
            self.description_label.setText(f"Atom {atom_index}")
            self._set_overlay(None)
            return
        weights = usage[..., atom_index] / (usage[..., atom_index].max() or 1)
        self.description_label.setText(
            f"Atom {atom_index} is in {np.mean(weights > 0):.1%} of the patches. "
            "Bright places on the photo use it most."
        )
        opacity = MIN_USAGE_MAP_OPACITY + (1 - MIN_USAGE_MAP_OPACITY) * weights**0.5
        self._set_overlay(create_image_overlay(render_heat_map(weights, opacity), document.box))

    def _request_usage(self, atoms: Floats, channel: int | None) -> Floats | None:
        """Return the cached usage of `atoms`, or start a job that measures it and refreshes."""
        if not (document := self._session.document):
            return None
        penalty = document.recipe.learn.penalty
        cache_key = (document.reference, hash(atoms.tobytes()), penalty)
        if cache_key != self._usage_cache_key:
            # The previous job can still deliver its result, so the cache is reset after it ends.
            self._usage_runner.cancel_and_wait()
            self._usage_cache_key = cache_key
            self._usage = None
            steps = inspection.measure_atom_usage_steps(document, atoms, penalty, channel)
            self._usage_runner.start("", steps, self._set_usage)
        return self._usage

    def _set_usage(self, usage: Floats) -> None:
        self._usage = usage
        self._refresh_if_active()

    def save_dictionary(self) -> None:
        if not (document := self._runner.stop_pending_work()):
            return
        dictionary = self._get_dictionary()
        suggested_path = suggest_output_path(document.photo.path, DICTIONARY_SUFFIX)
        if path := dialogs.ask_save_path(
            self, "Save the dictionary", suggested_path, {DICTIONARY_SUFFIX: "Dictionary"}
        ):
            self._runner.start("Saving", wrap_as_steps(lambda: dictionary.save(path)))

    def load_dictionary(self) -> None:
        path = dialogs.ask_open_path(self, "Load a dictionary", "Dictionaries", [DICTIONARY_SUFFIX])
        if path and (document := self._runner.stop_pending_work()):
            steps = wrap_as_steps(lambda: Dictionary.load(path))
            self._runner.start("Loading", steps, document.set_dictionary)

    def export_mosaic(self) -> None:
        if not (document := self._runner.stop_pending_work()):
            return
        mosaic = self.grid.image_item.image
        suggested_path = suggest_output_path(document.photo.path, "-atoms.png")
        path = dialogs.ask_save_path(self, "Export the atoms", suggested_path, {".png": "PNG"})
        if not path:
            return

        def write_mosaic() -> None:
            pixels = mosaic.repeat(MOSAIC_EXPORT_SCALE, axis=0).repeat(MOSAIC_EXPORT_SCALE, axis=1)
            with write_atomically(path) as temporary_path:
                Image.fromarray(pixels).save(temporary_path, "PNG")

        self._runner.start("Exporting", wrap_as_steps(write_mosaic))


def _sort_atoms(atoms: Floats, order: AtomOrder, usage: Floats | None) -> Indices | None:
    """Return the atom indices in `order`, or None for the dictionary's own order."""
    if order is AtomOrder.FREQUENCY:
        return np.argsort(inspection.compute_atom_frequencies(atoms))
    if order is AtomOrder.USAGE and usage is not None:
        return np.argsort(-usage.sum(axis=(0, 1)))
    return None
