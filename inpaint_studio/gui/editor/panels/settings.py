"""The settings of the recipe: sliders for the usual ones, and a folded form for the others."""

from functools import partial
from typing import Any

from PySide6.QtCore import Slot
from PySide6.QtWidgets import QWidget

from inpaint_studio.core.settings import DetectSettings, FillSettings, LearnSettings, Settings
from inpaint_studio.document.session import Session
from inpaint_studio.gui.editor.panels.base import Panel
from inpaint_studio.gui.widgets import factory
from inpaint_studio.gui.widgets.settings_form import SettingsForm
from inpaint_studio.gui.widgets.slider import LabelledSlider

GROUP_TITLES: dict[type[Settings], str] = {
    DetectSettings: "Detecting",
    FillSettings: "Filling",
    LearnSettings: "Learning",
}
SLIDER_SETTING_NAMES = ("sensitivity", "texture", "effort")
TOOL_BAR_SETTING_NAMES = ("target",)


class SettingsPanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._settings = {
            setting.name: setting
            for group in GROUP_TITLES
            for setting in group.list_settings()
            if setting.name not in TOOL_BAR_SETTING_NAMES
        }
        self.sliders: dict[str, LabelledSlider] = {}
        self.forms: dict[type[Settings], SettingsForm] = {}
        layout = factory.create_column_layout(margin=10)
        for name in SLIDER_SETTING_NAMES:
            slider = self.sliders[name] = LabelledSlider.from_setting(self._settings[name])
            slider.value_changed.connect(partial(self._update_setting, name))
            layout.addWidget(slider)
            layout.addSpacing(8)
        self._advanced_widget = self._create_advanced_forms()
        self._advanced_action = factory.create_action(self, "Advanced", checkable=True)
        self._advanced_action.toggled.connect(self._set_advanced_visible)
        layout.addLayout(
            factory.create_row_layout(
                factory.create_tool_button(self._advanced_action, with_text=True),
                factory.STRETCH,
                factory.create_button("Reset", self._reset, "Restore the default of each setting"),
            )
        )
        layout.addWidget(self._advanced_widget)
        layout.addStretch(1)
        self.setLayout(factory.create_column_layout(factory.create_scroll_area(layout)))
        self._set_advanced_visible(False)
        self._refresh_on(session.document_signals.recipe_changed, session.settings_rejected)

    def _create_advanced_forms(self) -> QWidget:
        layout = factory.create_column_layout()
        omitted_names = SLIDER_SETTING_NAMES + TOOL_BAR_SETTING_NAMES
        for group, title in GROUP_TITLES.items():
            form = self.forms[group] = SettingsForm(
                setting for setting in group.list_settings() if setting.name not in omitted_names
            )
            form.edited.connect(self._session.update_settings)
            layout.addSpacing(8)
            layout.addWidget(factory.create_heading(title))
            layout.addWidget(form)
        widget = QWidget()
        widget.setLayout(layout)
        return widget

    @Slot(bool)
    def _set_advanced_visible(self, visible: bool) -> None:
        self._advanced_widget.setVisible(visible)
        factory.set_icon(self._advanced_action, "collapse" if visible else "expand")

    def _update_setting(self, name: str, value: Any) -> None:
        self._session.update_settings({name: value})

    def _reset(self) -> None:
        defaults = {name: setting.default for name, setting in self._settings.items()}
        self._session.update_settings(defaults)

    def refresh(self) -> None:
        values = self._session.recipe.to_flat_dict()
        for name, slider in self.sliders.items():
            slider.set_value(values[name])
        for form in self.forms.values():
            form.set_values(values)
