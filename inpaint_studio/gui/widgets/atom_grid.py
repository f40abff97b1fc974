"""A dictionary's atoms in a grid, in which one can be selected."""

from math import isqrt

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QGraphicsRectItem

from inpaint_studio.core.arrays import Floats, Indices
from inpaint_studio.document.inspection import render_atom_mosaic
from inpaint_studio.gui.widgets.plots import ORANGE, ImageView


class AtomGrid(ImageView):
    atom_selected = Signal(int)  # the atom's index in its dictionary, or -1

    def __init__(self) -> None:
        self._atoms: Floats = np.empty((0, 1), np.float32)  # the base constructor resizes
        super().__init__("Atoms")
        self._order: Indices = np.empty(0, np.intp)
        self._column_count = 1
        self._cell_size = 1  # an atom's side and the gap to the next, in pixels
        self.selected_index = -1
        self._selection_frame = QGraphicsRectItem(self.image_item)
        self._selection_frame.setPen(pg.mkPen(ORANGE, width=2))
        self._selection_frame.hide()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumHeight(140)

    def show_atoms(self, atoms: Floats, order: Indices | None = None) -> None:
        self._atoms = atoms
        self._order = np.arange(len(atoms)) if order is None else order
        self._cell_size = isqrt(atoms.shape[1]) + 1
        aspect_ratio = max(self.width(), 1) / max(self.height(), 1)
        self._column_count = min(max(round((len(atoms) * aspect_ratio) ** 0.5), 1), len(atoms))
        self.show_pixels(render_atom_mosaic(atoms[self._order], self._column_count))
        self._selection_frame.setVisible(self.selected_index in self._order)
        if self.selected_index in self._order:
            row, column = divmod(list(self._order).index(self.selected_index), self._column_count)
            self._selection_frame.setRect(
                column * self._cell_size - 0.5,
                row * self._cell_size - 0.5,
                self._cell_size,
                self._cell_size,
            )

    def _toggle_selection(self, cell_index: int) -> None:
        """Select the atom in the grid cell `cell_index`, or deselect it if it is selected."""
        atom_index = int(self._order[cell_index]) if 0 <= cell_index < len(self._order) else -1
        self.selected_index = -1 if atom_index == self.selected_index else atom_index
        self.show_atoms(self._atoms, self._order)
        self.atom_selected.emit(self.selected_index)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if len(self._atoms):
            point = self.image_item.mapFromScene(self.mapToScene(event.position().toPoint()))
            row, column = int(point.y() // self._cell_size), int(point.x() // self._cell_size)
            self._toggle_selection(
                row * self._column_count + column if 0 <= column < self._column_count else -1
            )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        keys = Qt.Key
        cell_offsets = {
            keys.Key_Left: -1,
            keys.Key_Right: 1,
            keys.Key_Up: -self._column_count,
            keys.Key_Down: self._column_count,
        }
        if len(self._atoms) and (offset := cell_offsets.get(Qt.Key(event.key()))):
            order = list(self._order)
            self._toggle_selection(
                (order.index(self.selected_index) + offset) % len(order)
                if self.selected_index in order
                else 0
            )
        else:
            event.ignore()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if len(self._atoms):
            self.show_atoms(self._atoms, self._order)
