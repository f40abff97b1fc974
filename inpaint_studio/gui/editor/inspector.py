"""The column at the right of the editor: the navigator, and one panel at a time."""

from collections.abc import Callable
from enum import Enum
from functools import partial

from PySide6.QtCore import QSettings, Slot
from PySide6.QtGui import QAction, QActionGroup, QHideEvent, QShowEvent
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QStackedWidget, QWidget

from inpaint_studio.gui.editor.navigator import Navigator
from inpaint_studio.gui.editor.panels.base import Panel
from inpaint_studio.gui.widgets import factory

MIN_WIDTH_PIXELS = 340
TAB_COLUMN_COUNT = 3
PANEL_SETTINGS_KEY = "inspector panel"
VISIBLE_SETTINGS_KEY = "inspector visible"


class PanelId(Enum):
    """The values are stored in the user's settings. Do not change them."""

    SETTINGS = "Settings"
    DETECTIONS = "Finds"
    REPAIRS = "Repairs"
    TIMELINE = "Timeline"
    ATOMS = "Atoms"
    PATCH = "Patch"


PANEL_TITLES = {
    PanelId.SETTINGS: "Settings",
    PanelId.DETECTIONS: "Detections",
    PanelId.REPAIRS: "Repairs",
    PanelId.TIMELINE: "Step through fill",
    PanelId.ATOMS: "Atoms",
    PanelId.PATCH: "Patch",
}


class Inspector(QWidget):
    """Each panel is created when it is first shown, and is active only while it is visible."""

    def __init__(
        self, page: QWidget, navigator: Navigator, create_panel: Callable[[PanelId], Panel]
    ) -> None:
        super().__init__(page)
        self._create_panel = create_panel
        self._panels: dict[PanelId, Panel] = {}
        self._stack = QStackedWidget()
        self.current_panel_id = PanelId.SETTINGS
        self.toggle_action = factory.create_action(
            page, "&Inspector", None, ["F8"], "inspector", "Show or hide the inspector", True
        )
        self.toggle_action.setChecked(True)
        self.toggle_action.toggled.connect(self.setVisible)
        self.panel_actions: dict[PanelId, QAction] = {}
        self.setMinimumWidth(MIN_WIDTH_PIXELS)
        self.setLayout(factory.create_column_layout(navigator, self._create_tabs(), self._stack))

    def _create_tabs(self) -> QGridLayout:
        layout = QGridLayout()
        layout.setContentsMargins(8, 0, 8, 0)
        layout.setSpacing(3)
        action_group = QActionGroup(self)
        for index, (panel_id, title) in enumerate(PANEL_TITLES.items()):
            action = self.panel_actions[panel_id] = factory.create_action(
                action_group, title, partial(self.show_panel, panel_id), checkable=True
            )
            action_group.addAction(action)
            button = factory.create_tool_button(action)
            button.setObjectName("tab")
            button.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
            layout.addWidget(button, *divmod(index, TAB_COLUMN_COUNT))
        for column in range(TAB_COLUMN_COUNT):
            layout.setColumnStretch(column, 1)
        return layout

    def get_panel(self, panel_id: PanelId) -> Panel:
        """Return the panel, and create it on first use."""
        if panel_id not in self._panels:
            self._panels[panel_id] = self._create_panel(panel_id)
            self._stack.addWidget(self._panels[panel_id])
        return self._panels[panel_id]

    def show_panel(self, panel_id: PanelId) -> None:
        self.current_panel_id = panel_id
        self.toggle_action.setChecked(True)
        self._update_active_panel()

    @Slot()
    def _update_active_panel(self) -> None:
        self.panel_actions[self.current_panel_id].setChecked(True)
        if self.isVisible():
            self._stack.setCurrentWidget(self.get_panel(self.current_panel_id))
        for panel_id, panel in self._panels.items():
            is_active = self.isVisible() and panel_id is self.current_panel_id
            if is_active != panel.is_active:
                panel.set_active(is_active)

    def showEvent(self, event: QShowEvent) -> None:
        self._update_active_panel()

    def hideEvent(self, event: QHideEvent) -> None:
        self._update_active_panel()

    def restore_state(self) -> None:
        settings = QSettings()
        panel_ids = {panel_id.value: panel_id for panel_id in PanelId}
        stored_name = str(settings.value(PANEL_SETTINGS_KEY))
        self.current_panel_id = panel_ids.get(stored_name, PanelId.SETTINGS)
        self.toggle_action.setChecked(bool(settings.value(VISIBLE_SETTINGS_KEY, True, bool)))

    def store_state(self) -> None:
        settings = QSettings()
        settings.setValue(PANEL_SETTINGS_KEY, self.current_panel_id.value)
        settings.setValue(VISIBLE_SETTINGS_KEY, self.toggle_action.isChecked())
