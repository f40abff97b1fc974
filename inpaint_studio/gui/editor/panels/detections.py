"""The detections with their checkboxes, and the sliders that filter them."""

from functools import partial
from math import inf

from PySide6.QtCore import QModelIndex, QSignalBlocker, Signal, Slot
from PySide6.QtWidgets import QLayout, QTreeView

from inpaint_studio.core.boxes import Box
from inpaint_studio.core.settings import DetectSettings
from inpaint_studio.document import detections
from inpaint_studio.document.session import Session
from inpaint_studio.gui.editor.canvas import Canvas
from inpaint_studio.gui.editor.outlines import create_outline_overlay
from inpaint_studio.gui.editor.panels.base import OverlayPanel
from inpaint_studio.gui.editor.panels.detection_tree import DetectionTreeModel, GroupKey
from inpaint_studio.gui.editor.panels.region_list import THUMBNAIL_SIZE_PIXELS, zoom_to_region
from inpaint_studio.gui.jobs import JobRunner
from inpaint_studio.gui.widgets import factory
from inpaint_studio.gui.widgets.slider import LabelledSlider

REJECTED_COLOUR = "#ffd23f"
ACCEPTED_COLOUR = "#ff6b9a"
MAX_EXPANDED_ROW_COUNT = 12  # a larger group starts collapsed
# The steps of the size filter, in pixels: 4 per doubling from 4 to 2048, and then no limit.
MAX_SIZES = (*sorted({round(2 ** (step / 4)) for step in range(8, 45)}), inf)


class DetectionsPanel(OverlayPanel):
    max_size_changed = Signal(object)  # in pixels, or None

    def __init__(self, session: Session, canvas: Canvas, runner: JobRunner) -> None:
        super().__init__(session, canvas)
        self._runner = runner
        self._expansion_choices: dict[GroupKey, bool] = {}
        self._model = DetectionTreeModel(session, self)
        self.summary_label = factory.create_label(is_hint=True, wrap=True)
        self.tree_view = self._create_tree_view()
        self._buttons = (
            factory.create_button("Accept all", partial(self._set_all_accepted, True)),
            factory.create_button("Reject all", partial(self._set_all_accepted, False)),
        )
        self.setLayout(
            factory.create_column_layout(
                self._create_slider_row(),
                self.summary_label,
                self.tree_view,
                factory.create_row_layout(*self._buttons),
                margin=8,
            )
        )
        self._refresh_on(session.document_signals.recipe_changed, session.document_signals.edited)
        runner.state_changed.connect(self._update_enabled_states)

    def _create_slider_row(self) -> QLayout:
        (setting,) = (s for s in DetectSettings.list_settings() if s.name == "sensitivity")
        self.sensitivity_slider = LabelledSlider.from_setting(setting)
        self.sensitivity_slider.value_changed.connect(
            lambda value: self._session.update_settings({"sensitivity": value})
        )
        self.size_slider = LabelledSlider(
            "Largest size",
            "Ignore detections whose longer side exceeds this",
            MAX_SIZES,
            lambda size: "Any" if size == inf else f"{size} px",
        )
        self.size_slider.value_changed.connect(
            lambda size: self.max_size_changed.emit(None if size == inf else size)
        )
        layout = factory.create_row_layout(self.sensitivity_slider, self.size_slider)
        layout.setSpacing(18)
        for index in range(layout.count()):
            layout.setStretch(index, 1)
        return layout

    def _create_tree_view(self) -> QTreeView:
        view = QTreeView(headerHidden=True, indentation=16)
        view.setIconSize(THUMBNAIL_SIZE_PIXELS)
        view.setModel(self._model)
        view.setAccessibleName("Detections")
        view.activated.connect(self._zoom_to_detection)
        view.selectionModel().currentChanged.connect(self._update_outlines)
        view.expanded.connect(partial(self._record_expansion, True))
        view.collapsed.connect(partial(self._record_expansion, False))
        self._model.modelReset.connect(self._restore_expansion)
        return view

    def _record_expansion(self, is_expanded: bool, index: QModelIndex) -> None:
        self._expansion_choices[self._model.group_keys[index.row()]] = is_expanded

    @Slot()
    def _restore_expansion(self) -> None:
        with QSignalBlocker(self.tree_view):
            for row, key in enumerate(self._model.group_keys):
                index = self._model.index(row)
                is_small = self._model.rowCount(index) <= MAX_EXPANDED_ROW_COUNT
                self.tree_view.setExpanded(index, self._expansion_choices.get(key, is_small))

    @Slot(QModelIndex)
    def _zoom_to_detection(self, index: QModelIndex) -> None:
        if index.parent().isValid():
            zoom_to_region(self._canvas, self._model.get_detections(index)[0].region.box)

    def _set_all_accepted(self, accepted: bool) -> None:
        if document := self._session.document:
            detections.set_accepted(document, document.detections, accepted)

    def refresh(self) -> None:
        document = self._session.document
        self._model.reload_detections()
        self.tree_view.viewport().update()
        self.sensitivity_slider.set_value(self._session.recipe.detect.sensitivity)
        if not self.size_slider.slider.isSliderDown():
            self.size_slider.set_value((document and document.detection_state.max_size) or inf)
        summary = "Press Detect to list the damage here."
        if document and document.detections:
            accepted_count = sum(map(self._model.count_accepted, range(self._model.rowCount())))
            summary = (
                f"Remove repairs {accepted_count} of {len(document.detections)}. "
                "Click one on the photo with the Select tool (V) to accept or reject it."
            )
        elif document and document.detection_state.searched:
            summary = "Every detection is larger than the largest size."
        self.summary_label.setText(summary)
        self._update_enabled_states()
        self._update_outlines()

    @Slot()
    def _update_enabled_states(self) -> None:
        document = self._session.document
        is_idle = not self._runner.is_busy
        self.size_slider.setEnabled(
            bool(document and document.detection_state.searched and is_idle)
        )
        for button in self._buttons:
            button.setEnabled(bool(document and document.detections))

    def deactivate(self) -> None:
        for name in ("accepted", "rejected", "current"):
            self._canvas.set_overlay(f"{name} detections", None)

    @Slot()
    def _update_outlines(self) -> None:
        if not (self.is_active and (document := self._session.document)):
            self.deactivate()
            return
        boxes: dict[bool, list[Box]] = {True: [], False: []}
        for detection in document.detections:
            boxes[self._model.is_accepted(detection)].append(detection.region.box)
        current_detections = self._model.get_detections(self.tree_view.currentIndex())
        for name, group, colour in (
            ("accepted", boxes[True], ACCEPTED_COLOUR),
            ("rejected", boxes[False], REJECTED_COLOUR),
            ("current", [detection.region.box for detection in current_detections], "white"),
        ):
            self._canvas.set_overlay(f"{name} detections", create_outline_overlay(group, colour))
