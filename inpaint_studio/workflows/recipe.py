"""All the settings of a repair, and the JSON file that stores them."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, Never

from inpaint_studio.core.errors import InputError
from inpaint_studio.core.settings import (
    Area,
    DetectSettings,
    Effort,
    FillSettings,
    LearnSettings,
    Method,
    Settings,
    Solver,
    Target,
    declare_setting,
)
from inpaint_studio.files.disk import PathLike, wrap_decoder_errors, write_atomically

FORMAT_LABEL = "inpaint-studio recipe"
FORMAT_VERSION = 1
MAX_FILE_BYTES = 1 << 20
PATH_SETTING_NAMES = ("mask", "region", "overlay", "exclude", "dictionary")
SHARED_OVERLAY = "shared"  # the one value of `overlay` that is not a path

OutputFormat = Literal["same", "jpg", "png", "tif", "webp", "avif", "jxl", "jp2", "gif", "bmp"]


@dataclass(frozen=True)
class FileSettings(Settings):
    mask: str = declare_setting(
        "",
        "A mask file, or a folder of masks named like the photos. Without one, damage is detected.",
    )
    region: str = declare_setting(
        "", "Like mask, but it loosely covers an overlay, which is then found and unblended."
    )
    overlay: str = declare_setting(
        "",
        "The logo's file, with transparency, to fit and remove in place of detection; "
        "or shared, to estimate it from the photos.",
    )
    invert_mask: bool = declare_setting(False, "In the mask file, black means damaged.")
    exclude: str = declare_setting(
        "", "A mask file of the area that is never a source for the fill."
    )
    dictionary: str = declare_setting("", "A saved dictionary to use in place of learning one.")
    format: OutputFormat = declare_setting(
        "same", "The format of the results.", choices=OutputFormat
    )
    strip_location: bool = declare_setting(
        False, "Keep only metadata that is known to hold no location; captions and keywords go too."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        names = [name for name in ("mask", "region", "overlay") if getattr(self, name)]
        if len(names) > 1:
            raise InputError(f"give either {names[0]} or {names[1]}, not both")

    def get_paths(self) -> dict[str, str]:
        """Return the settings that name a file or directory, by name."""
        return {
            name: path
            for name in PATH_SETTING_NAMES
            if (path := getattr(self, name)) and (name, path) != ("overlay", SHARED_OVERLAY)
        }

    @property
    def selection_path(self) -> str:
        """The file or directory that replaces detection, or ""."""
        return self.mask or self.region


@dataclass(frozen=True)
class Recipe:
    """The settings of a repair, in four groups. No two settings have the same name."""

    detect: DetectSettings = field(default_factory=DetectSettings)
    fill: FillSettings = field(default_factory=FillSettings)
    learn: LearnSettings = field(default_factory=LearnSettings)
    files: FileSettings = field(default_factory=FileSettings)

    def get_groups(self) -> dict[str, Settings]:
        return {group.name: getattr(self, group.name) for group in fields(self)}

    def to_flat_dict(self) -> dict[str, Any]:
        """Return the value of every setting, by name."""
        return {
            name: value
            for group in self.get_groups().values()
            for name, value in asdict(group).items()
        }

    def changed(
        self,
        /,
        *,
        target: Target | None = None,
        sensitivity: float | None = None,
        area: Area | None = None,
        colour: str | None = None,
        tolerance: int | None = None,
        method: Method | None = None,
        effort: Effort | None = None,
        texture: float | None = None,
        lasso_penalty: float | None = None,
        known_weight: float | None = None,
        seed: int | None = None,
        patch_size: int | None = None,
        n_atoms: int | None = None,
        iterations: int | None = None,
        batch_size: int | None = None,
        penalty: float | None = None,
        forgetting: float | None = None,
        per_channel: bool | None = None,
        solver: Solver | None = None,
        mask: PathLike | None = None,
        region: PathLike | None = None,
        overlay: PathLike | None = None,
        invert_mask: bool | None = None,
        exclude: PathLike | None = None,
        dictionary: PathLike | None = None,
        format: OutputFormat | None = None,
        strip_location: bool | None = None,
        **unknown_settings: Never,
    ) -> Recipe:
        """Return a copy in which each setting that is not None has the given value.

        Parameters
        ----------
        target, sensitivity, area, colour, tolerance : optional
            The detection settings, as for `detect_mask`.
        method, effort, texture, lasso_penalty, known_weight, seed : optional
            The fill settings, as for `inpaint`.
        patch_size, n_atoms, iterations, batch_size, penalty, forgetting, per_channel, solver
            The learning settings, as for `learn_dictionary`.
        mask, region, overlay, invert_mask, exclude, dictionary, format, strip_location : optional
            The file settings, which docs/settings.md describes.
        **unknown_settings
            Any other name raises InputError, as names may come from a user's file.

        Returns
        -------
        Recipe
        """
        return self.apply_arguments(locals()).apply_values(unknown_settings)

    def apply_arguments(self, arguments: Mapping[str, Any]) -> Recipe:
        """Return a copy with those of a function's `arguments` that are settings, and not None."""
        values = {
            name: os.fspath(value) if isinstance(value, os.PathLike) else value
            for name in self.to_flat_dict()
            if (value := arguments.get(name)) is not None
        }
        return self.apply_values(values)

    def apply_values(self, values: Mapping[str, Any]) -> Recipe:
        """Return a copy with `values`, as read from a file. An unknown name is an InputError."""
        if unknown_names := values.keys() - self.to_flat_dict().keys():
            raise InputError(f"there is no setting called {min(unknown_names)!r}")
        groups: dict[str, Any] = {
            group_name: replace(
                group, **{name: values[name] for name in asdict(group) if name in values}
            )
            for group_name, group in self.get_groups().items()
        }
        return Recipe(**groups)

    def without_paths(self) -> Recipe:
        """Return a copy without the files that belong to one job: masks, overlay and dictionary."""
        return self.apply_values(dict.fromkeys(PATH_SETTING_NAMES, ""))

    def save(self, path: PathLike) -> None:
        """Write the recipe as JSON, with absolute paths.

        Parameters
        ----------
        path : path-like
            The output file, which is replaced if it exists.
        """
        settings = self.to_flat_dict()
        settings |= {
            name: str(Path(setting_path).absolute())
            for name, setting_path in self.files.get_paths().items()
        }
        text = json.dumps(
            {"format": FORMAT_LABEL, "version": FORMAT_VERSION, "settings": settings}, indent=2
        )
        with write_atomically(path) as temporary_path:
            temporary_path.write_text(text + "\n", "utf-8")

    @classmethod
    def load(cls, path: PathLike) -> Recipe:
        """Read a recipe file.

        Parameters
        ----------
        path : path-like
            The file. Relative paths in it are resolved against its directory.

        Returns
        -------
        Recipe
            With the default of each setting that the file omits.
        """
        with wrap_decoder_errors(path, "it is not a valid recipe"), Path(path).open("rb") as file:
            content = json.loads(
                file.read(MAX_FILE_BYTES), object_pairs_hook=_reject_duplicate_keys
            )
            if not isinstance(content, dict) or content.get("format") != FORMAT_LABEL:
                raise InputError(f'it is not a recipe: its "format" must be "{FORMAT_LABEL}"')
            if unknown_names := content.keys() - {"format", "version", "settings"}:
                raise InputError(f'{min(unknown_names)!r} belongs inside "settings"')
            if content.get("version") != FORMAT_VERSION:
                raise InputError(
                    f'its "version" must be {FORMAT_VERSION}, not {content.get("version")!r}'
                )
            recipe = cls().apply_values({**content.get("settings", {})})
        directory = Path(path).absolute().parent
        resolved_paths = {
            name: os.path.normpath(directory / setting_path)
            for name, setting_path in recipe.files.get_paths().items()
        }
        return recipe.apply_values(resolved_paths)


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, value in pairs:
        if name in values:
            raise InputError(f"{name!r} is given twice")
        values[name] = value
    return values
