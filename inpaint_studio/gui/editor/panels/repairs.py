"""The list of repairs. Each can be varied, recomputed or reverted independently of the others."""

from typing import Any

from PySide6.QtCore import QAbstractListModel, QItemSelection, QItemSelectionModel, Signal, Slot
from PySide6.QtWidgets import QListView, QWidget

from inpaint_studio.document.repair_selection import RepairSelection
from inpaint_studio.document.session import Session
from inpaint_studio.files.project import Repair
from inpaint_studio.gui.editor import labels
from inpaint_studio.gui.editor.canvas import Canvas
from inpaint_studio.gui.editor.panels.base import Panel
from inpaint_studio.gui.editor.panels.region_list import (
    THUMBNAIL_SIZE_PIXELS,
    Index,
    Role,
    render_thumbnail,
    zoom_to_region,
)
from inpaint_studio.gui.jobs import JobRunner
from inpaint_studio.gui.widgets import factory


class RepairListModel(QAbstractListModel):
    """Rows are rendered on demand. A thumbnail shows the original, and so what was removed."""

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session = session
        self._get_pixel_ratio = parent.devicePixelRatioF
        self.repairs: tuple[Repair, ...] = ()

    def reload_repairs(self) -> None:
        """Read the document's repairs. A variation of one leaves the rows as they are."""
        repairs = self._session.document.repairs if self._session.document else ()
        if [r.region for r in repairs] == [r.region for r in self.repairs]:
            self.repairs = repairs
        else:
            self.beginResetModel()
            self.repairs = repairs
            self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.repairs)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if not (document := self._session.document):
            return None
        repair = self.repairs[index.row()]
        box = repair.region.box
        if role == Role.DisplayRole:
            return (
                f"{labels.format_kind(repair.kind)}, {labels.format_position(box, document.shape)}"
            )
        if role == Role.DecorationRole:
            return render_thumbnail(document.tile_cache.original, box, self._get_pixel_ratio())
        return None


class RepairsPanel(Panel):
    recompute_requested = Signal(list)  # the selected repairs
    revert_requested = Signal(list)  # the selected repairs
    row_selected = Signal()  # by the user

    def __init__(
        self, session: Session, canvas: Canvas, runner: JobRunner, selection: RepairSelection
    ) -> None:
        super().__init__(session)
        self._runner = runner
        self._selection = selection
        self._is_refreshing = False
        self._model = RepairListModel(session, self)
        self._summary_label = factory.create_label(is_hint=True, wrap=True)
        self.list_view = QListView(uniformItemSizes=True, spacing=2)
        self.list_view.setIconSize(THUMBNAIL_SIZE_PIXELS)
        self.list_view.setModel(self._model)
        self.list_view.setAccessibleName("Repairs")
        self.list_view.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.list_view.selectionModel().selectionChanged.connect(self._select_rows)
        self.list_view.doubleClicked.connect(
            lambda index: zoom_to_region(canvas, self._model.repairs[index.row()].region.box)
        )
        self.recompute_button = factory.create_button(
            "Fill again",
            lambda: self.recompute_requested.emit(selection.repairs),
            "With the present settings and another seed",
        )
        self.revert_button = factory.create_button(
            "Revert",
            lambda: self.revert_requested.emit(selection.repairs),
            "Bring back the original pixels",
        )
        button_row = factory.create_row_layout(self.recompute_button, self.revert_button)
        self.setLayout(
            factory.create_column_layout(self._summary_label, self.list_view, button_row, margin=8)
        )
        self._refresh_on(selection.changed)
        runner.state_changed.connect(self._refresh_if_active)

    def refresh(self) -> None:
        selected_repairs = set(self._selection.repairs)
        self._is_refreshing = True
        self._model.reload_repairs()
        if selected_repairs != set(self._get_repairs_of_selected_rows()):
            rows = QItemSelection()
            for row, repair in enumerate(self._model.repairs):
                if repair in selected_repairs:
                    rows.select(self._model.index(row), self._model.index(row))
            flags = QItemSelectionModel.SelectionFlag.ClearAndSelect
            self.list_view.selectionModel().select(rows, flags)
            if selected_repairs:
                self.list_view.scrollTo(rows.last().topLeft())
        self._is_refreshing = False
        count = len(self._model.repairs)
        self._summary_label.setText(
            f"{factory.format_count(count, 'repair')}. Select one to try variations, or to drag "
            "its source on the photo. Double-click to zoom to it."
            if count
            else "Each repair will be listed here."
        )
        for button in (self.recompute_button, self.revert_button):
            button.setEnabled(bool(selected_repairs) and not self._runner.is_busy)

    def _get_repairs_of_selected_rows(self) -> list[Repair]:
        indices = self.list_view.selectionModel().selectedIndexes()
        return [self._model.repairs[index.row()] for index in indices]

    @Slot()
    def _select_rows(self) -> None:
        if not self._is_refreshing:
            self._selection.select_repairs(self._get_repairs_of_selected_rows())
            self.row_selected.emit()
