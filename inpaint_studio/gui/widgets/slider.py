"""A slider with its name and its value above it."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal, Slot
from PySide6.QtWidgets import QSlider, QWidget

from inpaint_studio.core.settings import Setting
from inpaint_studio.gui.widgets import factory

STEP_COUNT = 100  # of a setting with limits


class LabelledSlider(QWidget):
    """Selects one of `values`."""

    value_changed = Signal(object)  # by the user

    def __init__(
        self, name: str, tooltip: str, values: Sequence[Any], format_value: Callable[[Any], str]
    ) -> None:
        super().__init__()
        self._values = values
        self._format_value = format_value
        self._value_label = factory.create_label(is_hint=True)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(len(values) - 1)
        self.slider.setPageStep(max(len(values) // 10, 1))
        factory.set_accessible_name(self.slider, name, tooltip)
        factory.require_focus_for_wheel(self.slider)
        self.slider.valueChanged.connect(self._emit_value)
        layout = factory.create_column_layout(
            factory.create_row_layout(
                factory.create_label(name), factory.STRETCH, self._value_label
            ),
            self.slider,
        )
        layout.setSpacing(2)
        self.setLayout(layout)

    @classmethod
    def from_setting(cls, setting: Setting) -> LabelledSlider:
        """Return a slider over the choices of `setting`, or over its limits as percentages."""
        if not setting.limits:
            return cls(setting.label, setting.help, setting.choices, str.capitalize)
        low, high = setting.limits
        values = [low + (high - low) * step / STEP_COUNT for step in range(STEP_COUNT + 1)]
        return cls(setting.label, setting.help, values, "{:.0%}".format)

    @property
    def value(self) -> Any:
        return self._values[self.slider.value()]

    def set_value(self, value: Any) -> None:
        """Show `value` without a signal. A number between two steps selects the nearer one."""
        if value not in self._values:
            value = min(self._values, key=lambda step_value: abs(step_value - value))
        with QSignalBlocker(self.slider):
            self.slider.setValue(self._values.index(value))
        self._value_label.setText(self._format_value(value))

    @Slot()
    def _emit_value(self) -> None:
        self._value_label.setText(self._format_value(self.value))
        self.value_changed.emit(self.value)
