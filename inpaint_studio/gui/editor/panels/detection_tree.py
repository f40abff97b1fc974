"""The model of the list of detections, in groups of one kind and confidence."""

from collections import defaultdict
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractItemModel, QModelIndex, QSize, Qt
from PySide6.QtWidgets import QWidget

from inpaint_studio.core.masks.regions import Detection
from inpaint_studio.document import detections
from inpaint_studio.document.session import Session
from inpaint_studio.gui.editor import labels
from inpaint_studio.gui.editor.panels.region_list import Index, Role, render_thumbnail

ROOT = QModelIndex()
GROUP_ROW_HEIGHT_PIXELS = 26


class GroupKey(NamedTuple):
    is_confident: bool  # so that the groups that need a decision sort first
    kind: str


class DetectionTreeModel(QAbstractItemModel):
    """A row is checked while the mask covers its detections.

    Rows are rendered on demand, because a dusty scan has thousands of detections. The internal ID
    of an index is 0 for a group, and otherwise 1 more than the row of its group.
    """

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session = session
        self._get_pixel_ratio = parent.devicePixelRatioF
        self._detections: tuple[Detection, ...] = ()
        self._accepted_detections: set[Detection] = set()
        self._groups: list[list[Detection]] = []
        self.group_keys: list[GroupKey] = []

    def reload_detections(self) -> None:
        """Read the document's detections. The rows are reset only if those have changed."""
        document = self._session.document
        listed = document.detections if document else ()
        self._accepted_detections = {
            detection
            for detection in listed
            if document and detections.is_accepted(document, detection)
        }
        if listed == self._detections:
            return
        groups = defaultdict(list)
        for detection in sorted(listed, key=lambda detection: detection.region.box):
            groups[GroupKey(detection.is_confident, detection.kind)].append(detection)
        self.beginResetModel()
        self._detections = listed
        self.group_keys = sorted(groups)
        self._groups = [groups[key] for key in self.group_keys]
        self.endResetModel()

    def get_detections(self, index: Index) -> list[Detection]:
        """Return the detection of a row, or those of a group."""
        if not index.isValid():
            return []
        if index.internalId():
            return [self._groups[index.internalId() - 1][index.row()]]
        return self._groups[index.row()]

    def is_accepted(self, detection: Detection) -> bool:
        return detection in self._accepted_detections

    def count_accepted(self, group_row: int) -> int:
        return sum(map(self.is_accepted, self._groups[group_row]))

    def index(self, row: int, column: int = 0, parent: Index = ROOT) -> QModelIndex:
        if not 0 <= row < self.rowCount(parent):
            return ROOT
        return self.createIndex(row, column, parent.row() + 1)

    def parent(self, child: Index = ROOT) -> QModelIndex:  # type: ignore[override]
        return self.createIndex(child.internalId() - 1, 0, 0) if child.internalId() else ROOT

    def rowCount(self, parent: Index = ROOT) -> int:
        if not parent.isValid():
            return len(self._groups)
        return 0 if parent.internalId() else len(self._groups[parent.row()])

    def columnCount(self, parent: Index = ROOT) -> int:
        return 1

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsUserCheckable

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if not (document := self._session.document):
            return None
        if not index.internalId():
            return self._get_group_data(index.row(), role)
        (detection,) = self.get_detections(index)
        box = detection.region.box
        match role:
            case Role.DisplayRole:
                position = labels.format_position(box, document.shape).capitalize()
                return f"{position}\n{detection.confidence:.0%} confidence"
            case Role.DecorationRole:
                return render_thumbnail(document.tile_cache.current, box, self._get_pixel_ratio())
            case Role.CheckStateRole:
                is_accepted = self.is_accepted(detection)
                return Qt.CheckState.Checked if is_accepted else Qt.CheckState.Unchecked
        return None

    def _get_group_data(self, row: int, role: int) -> Any:
        key = self.group_keys[row]
        count = len(self._groups[row])
        if role == Role.DisplayRole:
            name = labels.format_kind(key.kind)
            return f"{name if key.is_confident else f'Low confidence: {name.lower()}'} ({count})"
        if role == Role.SizeHintRole:
            return QSize(0, GROUP_ROW_HEIGHT_PIXELS)
        if role == Role.CheckStateRole:
            states = {0: Qt.CheckState.Unchecked, count: Qt.CheckState.Checked}
            return states.get(self.count_accepted(row), Qt.CheckState.PartiallyChecked)
        return None

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        if document := self._session.document:
            is_checked = Qt.CheckState(value) == Qt.CheckState.Checked
            detections.set_accepted(document, self.get_detections(index), is_checked)
        return True
