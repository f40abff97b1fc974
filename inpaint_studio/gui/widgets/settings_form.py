"""A form that is generated from declared settings."""

from collections.abc import Collection, Iterable
from functools import partial
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QLineEdit,
    QSpinBox,
    QWidget,
)

from inpaint_studio.core.settings import Setting
from inpaint_studio.gui.widgets import factory


class SettingsForm(QWidget):
    edited = Signal(dict)  # the settings that the user has just changed

    def __init__(self, settings: Iterable[Setting], show_help: bool = True) -> None:
        super().__init__()
        self._settings = list(settings)
        self._layout = layout = QFormLayout(self)
        self.fields: dict[str, QWidget] = {}
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for setting in self._settings:
            field = self.fields[setting.name] = self._create_field(setting)
            factory.set_accessible_name(field, setting.label, setting.help)
            field.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            factory.require_focus_for_wheel(field)
            layout.addRow(setting.label, field)
            if show_help:
                layout.addRow(factory.create_label(setting.help, is_hint=True, wrap=True))
        self.set_values({setting.name: setting.default for setting in self._settings})

    def _create_field(self, setting: Setting) -> QWidget:
        on_changed = partial(self._emit_edited, setting.name)
        if setting.choices:
            combo_box = QComboBox()
            combo_box.addItems(setting.choices)
            combo_box.currentTextChanged.connect(on_changed)
            return combo_box
        if isinstance(setting.default, bool):
            checkbox = QCheckBox()
            checkbox.toggled.connect(on_changed)
            return checkbox
        if setting.limits:
            spin_box: Any = (
                QSpinBox()
                if isinstance(setting.default, int)
                else QDoubleSpinBox(decimals=3, singleStep=0.05)
            )
            spin_box.setRange(*setting.limits)
            spin_box.setKeyboardTracking(False)
            spin_box.setMinimumWidth(70)
            spin_box.valueChanged.connect(on_changed)
            return spin_box  # type: ignore[no-any-return]
        line_edit = QLineEdit()
        line_edit.editingFinished.connect(on_changed)
        return line_edit

    def _emit_edited(self, name: str, *_: object) -> None:
        self.edited.emit({name: self.get_values()[name]})

    def get_values(self) -> dict[str, Any]:
        return {
            name: field.property(_get_value_property_name(field))
            for name, field in self.fields.items()
        }

    def set_values(self, values: dict[str, Any]) -> None:
        for name, field in self.fields.items():
            with QSignalBlocker(field):
                field.setProperty(_get_value_property_name(field), values[name])

    def hide_rows(self, names: Collection[str]) -> None:
        for name, field in self.fields.items():
            self._layout.setRowVisible(field, name not in names)

    def reset(self) -> None:
        defaults = {setting.name: setting.default for setting in self._settings}
        self.set_values(defaults)
        self.edited.emit(defaults)


def _get_value_property_name(field: QWidget) -> str:
    return str(field.metaObject().userProperty().name())
