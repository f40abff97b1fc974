"""The dialog that asks for the name, location, format, quality and size of an export."""

import os
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import Slot
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QSpinBox,
    QWidget,
)

from inpaint_studio.files import formats
from inpaint_studio.files.photo import MAX_QUALITY, Photo
from inpaint_studio.files.resizing import compute_export_size
from inpaint_studio.gui import dialogs
from inpaint_studio.gui.widgets import factory

DEFAULT_QUALITY = 90
DEFAULT_MAX_SIDE_PIXELS = 2048
MIN_WIDTH_PIXELS = 520


@dataclass(frozen=True)
class ExportOptions:
    path: Path
    strip_location: bool
    quality: int | None = None  # None keeps the original's
    max_side: int | None = None  # pixels


class ExportDialog(QDialog):
    def __init__(self, parent: QWidget, photo: Photo, options: ExportOptions) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export")
        self.setMinimumWidth(MIN_WIDTH_PIXELS)
        self._photo = photo
        self.name_field = QLineEdit(options.path.stem)
        self.directory_field = QLineEdit(str(options.path.parent))
        self.format_selector = QComboBox()
        self._create_format_items(options.path.suffix)
        self.quality_checkbox = QCheckBox("Compress at")
        self.quality_checkbox.setChecked(options.quality is not None)
        self.quality_field = QSpinBox(minimum=1, maximum=MAX_QUALITY)
        self.quality_field.setValue(options.quality or DEFAULT_QUALITY)
        self._quality_label = factory.create_label(is_hint=True)
        self.size_checkbox = QCheckBox("Limit the longer side to")
        self.size_checkbox.setChecked(options.max_side is not None)
        self.size_field = QSpinBox(minimum=1, maximum=max(photo.pixels.shape[:2]), suffix=" px")
        self.size_field.setValue(options.max_side or DEFAULT_MAX_SIDE_PIXELS)
        self._size_label = factory.create_label(is_hint=True)
        self.location_checkbox = QCheckBox("Leave out the GPS location, captions and keywords")
        self.location_checkbox.setChecked(options.strip_location)
        self.problem_label = factory.create_label(wrap=True)
        self._button_box = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.export_button = factory.create_button("Export", self.accept, primary=True)
        self._button_box.addButton(self.export_button, QDialogButtonBox.ButtonRole.ActionRole)
        self._button_box.rejected.connect(self.reject)
        self._create_layout()
        self.export_button.setDefault(True)
        for signal in (
            self.name_field.textChanged,
            self.directory_field.textChanged,
            self.format_selector.currentIndexChanged,
            self.quality_checkbox.toggled,
            self.size_checkbox.toggled,
            self.size_field.valueChanged,
        ):
            signal.connect(self._refresh)
        self._refresh()

    def _create_format_items(self, selected_suffix: str) -> None:
        default_suffix = self._photo.suffix
        default_format = formats.FORMATS_BY_SUFFIX.get(default_suffix.lower(), self._photo.format)
        for file_format in formats.FORMATS:
            if file_format.capabilities:
                suffix = (
                    default_suffix if file_format is default_format else file_format.suffixes[0]
                )
                if suffix == self._photo.path.suffix:
                    file_format = self._photo.format  # as `Photo.save` takes it
                self.format_selector.addItem(f"{file_format.name} ({suffix})", suffix)
        self.format_selector.setCurrentIndex(max(self.format_selector.findData(selected_suffix), 0))

    def _create_layout(self) -> None:
        row = factory.create_row_layout
        choose_button = factory.create_button("Choose…", self._choose_directory)
        choose_button.setAutoDefault(False)
        for field, name in (
            (self.directory_field, "Folder"),
            (self.quality_field, "Quality"),
            (self.size_field, "Longer side"),
        ):
            field.setAccessibleName(name)
        form = QFormLayout()
        form.setSpacing(10)
        form.addRow("Name", self.name_field)
        form.addRow("Folder", row(self.directory_field, choose_button))
        form.addRow("Format", self.format_selector)
        form.addRow(
            "Quality",
            row(self.quality_checkbox, self.quality_field, factory.STRETCH, self._quality_label),
        )
        form.addRow(
            "Size", row(self.size_checkbox, self.size_field, factory.STRETCH, self._size_label)
        )
        form.addRow("Privacy", self.location_checkbox)
        self.setLayout(
            factory.create_column_layout(form, self.problem_label, self._button_box, margin=16)
        )

    def _choose_directory(self) -> None:
        if directory := dialogs.ask_directory(self, "Export to"):
            self.directory_field.setText(str(directory))

    def _get_path(self) -> Path:
        """A name that ends in a photo's suffix selects the format itself."""
        name = self.name_field.text()
        if Path(name).suffix.lower() not in formats.FORMATS_BY_SUFFIX:
            name += self.format_selector.currentData()
        return Path(os.path.expanduser(self.directory_field.text()), name)  # noqa: PTH111

    def _has_quality(self) -> bool:
        file_format = formats.FORMATS_BY_SUFFIX.get(self._get_path().suffix.lower())
        return "quality" in (file_format or self._photo.format).capabilities

    def get_options(self) -> ExportOptions:
        is_compressed = self.quality_checkbox.isChecked() and self._has_quality()
        return ExportOptions(
            self._get_path(),
            self.location_checkbox.isChecked(),
            self.quality_field.value() if is_compressed else None,
            self.size_field.value() if self.size_checkbox.isChecked() else None,
        )

    @Slot()
    def _refresh(self) -> None:
        options = self.get_options()
        self.quality_checkbox.setEnabled(self._has_quality())
        self.quality_field.setEnabled(options.quality is not None)
        self._quality_label.setText(
            "As the original" if self._has_quality() and not options.quality else ""
        )
        self.size_field.setEnabled(options.max_side is not None)
        height, width = self._photo.pixels.shape[:2]
        self._size_label.setText(
            "{} x {}".format(*compute_export_size(width, height, options.max_side))
        )
        problem = ""
        if not self.name_field.text().strip():
            problem = "Enter a name."
        elif not (options.path.is_absolute() and options.path.parent.is_dir()):
            problem = "That folder does not exist."
        self.problem_label.setText(problem)
        self.export_button.setEnabled(not problem)
