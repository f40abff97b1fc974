"""The form that edits a review's recipe."""

from enum import IntEnum
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal, Slot
from PySide6.QtWidgets import QComboBox, QWidget

from inpaint_studio.core.errors import InputError
from inpaint_studio.files import formats
from inpaint_studio.gui import dialogs
from inpaint_studio.gui.widgets import factory
from inpaint_studio.gui.widgets.settings_form import SettingsForm
from inpaint_studio.workflows.recipe import SHARED_OVERLAY, Recipe

DETECTION_SETTING_NAMES = ("target", "area", "sensitivity", "colour", "tolerance")
OTHER_SETTING_NAMES = ("invert_mask", "effort", "texture", "format", "strip_location")


class MaskSource(IntEnum):
    """The values are the indices of the selector's items."""

    DETECTION = 0
    FILE = 1
    DIRECTORY = 2
    LOGO = 3
    SHARED_OVERLAY = 4


MASK_SOURCE_LABELS = (
    "Detect in each photo",
    "One mask for all…",
    "A folder of masks…",
    "Remove my logo…",
    "Estimate a shared overlay",
)


class RecipeForm(QWidget):
    failed = Signal(str)
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.recipe = Recipe()
        settings_by_name = {
            setting.name: setting
            for group in self.recipe.get_groups().values()
            for setting in group.list_settings()
        }
        self.form = SettingsForm(
            (settings_by_name[name] for name in DETECTION_SETTING_NAMES + OTHER_SETTING_NAMES),
            show_help=False,
        )
        self._mask_label = factory.create_label(is_hint=True, wrap=True)
        self.source_selector = QComboBox()
        self.source_selector.addItems(MASK_SOURCE_LABELS)
        factory.set_accessible_name(self.source_selector, "Where the masks come from")
        factory.require_focus_for_wheel(self.source_selector)
        file_buttons = (
            factory.create_button("Load…", self.load_recipe, "Load a recipe"),
            factory.create_button("Save…", self.save_recipe, "Save this recipe"),
        )
        self.setLayout(
            factory.create_column_layout(
                factory.create_heading("Recipe"),
                self.source_selector,
                self._mask_label,
                self.form,
                factory.create_row_layout(*file_buttons),
            )
        )
        self.form.edited.connect(self._apply_values)
        self.source_selector.activated.connect(self.select_mask_source)

    def show_recipe(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.form.set_values(recipe.to_flat_dict())
        mask_path = recipe.files.selection_path
        overlay = recipe.files.overlay
        shown_path = mask_path or recipe.files.get_paths().get("overlay", "")
        self._mask_label.setText(Path(shown_path).name)
        self._mask_label.setVisible(bool(shown_path))
        if overlay:
            source = MaskSource.SHARED_OVERLAY if overlay == SHARED_OVERLAY else MaskSource.LOGO
            self.form.hide_rows(["invert_mask", *DETECTION_SETTING_NAMES])
        elif mask_path:
            source = MaskSource.DIRECTORY if Path(mask_path).is_dir() else MaskSource.FILE
            self.form.hide_rows(DETECTION_SETTING_NAMES)
        else:
            source = MaskSource.DETECTION
            is_colour_target = recipe.detect.target == "colour"
            unused_names = ["sensitivity"] if is_colour_target else ["colour", "tolerance"]
            self.form.hide_rows(["invert_mask", *unused_names])
        self.source_selector.setCurrentIndex(source)
        self.changed.emit()

    @Slot(dict)
    def _apply_values(self, values: dict[str, Any]) -> None:
        try:
            self.recipe = self.recipe.apply_values(values)
        except InputError as error:
            self.failed.emit(str(error))
        self.show_recipe(self.recipe)

    @Slot(int)
    def select_mask_source(self, index: int) -> None:
        suffixes = list(formats.FORMATS_BY_SUFFIX)
        value: Path | str | None = ""
        match index:
            case MaskSource.FILE:
                value = dialogs.ask_open_path(self, "The mask for all photos", "Pictures", suffixes)
            case MaskSource.DIRECTORY:
                value = dialogs.ask_directory(self, "The folder of masks")
            case MaskSource.LOGO:
                value = dialogs.ask_open_path(self, "The logo's file", "Pictures", suffixes)
            case MaskSource.SHARED_OVERLAY:
                value = SHARED_OVERLAY
        name = "overlay" if index in (MaskSource.LOGO, MaskSource.SHARED_OVERLAY) else "mask"
        values = {"mask": "", "region": "", "overlay": "", name: str(value)}
        self._apply_values({} if value is None else values)

    def load_recipe(self) -> None:
        if path := dialogs.ask_open_path(self, "Load a recipe", "Recipes", [".json"]):
            try:
                self.show_recipe(Recipe.load(path))
            except InputError as error:
                self.failed.emit(str(error))

    def save_recipe(self) -> None:
        if path := dialogs.ask_save_path(
            self,
            "Save the recipe",
            dialogs.get_last_directory() / "recipe.json",
            {".json": "Recipe"},
        ):
            try:
                self.recipe.save(path)
            except InputError as error:
                self.failed.emit(str(error))
