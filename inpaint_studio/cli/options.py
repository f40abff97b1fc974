"""Command-line options that are generated from the declared settings."""

import argparse
from collections.abc import Collection
from typing import Any

from inpaint_studio.core.settings import Settings
from inpaint_studio.workflows.recipe import PATH_SETTING_NAMES

FLAG_OVERRIDES = {"target": "--detect", "n_atoms": "--atoms"}
METAVARS = dict.fromkeys(PATH_SETTING_NAMES, "FILE") | {"colour": "#RRGGBB"}


def add_settings(
    parser: argparse.ArgumentParser,
    title: str,
    settings_class: type[Settings],
    included_names: Collection[str] = (),
) -> None:
    """Add an option for each setting. An omitted one is not set, so a recipe's value applies."""
    group = parser.add_argument_group(title, argument_default=argparse.SUPPRESS)
    for setting in settings_class.list_settings():
        if included_names and setting.name not in included_names:
            continue
        flag = FLAG_OVERRIDES.get(setting.name, f"--{setting.name.replace('_', '-')}")
        value_type = type(setting.default)
        if value_type is bool:
            group.add_argument(flag, action=argparse.BooleanOptionalAction, help=setting.help)
        else:
            group.add_argument(
                flag,
                dest=setting.name,
                type=value_type,
                choices=setting.choices or None,
                metavar=None if setting.choices else METAVARS.get(setting.name, "N"),
                help=setting.help + f" (default: {setting.default})" * (setting.default != ""),
            )


def get_explicit_options(options: argparse.Namespace, names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in vars(options).items() if name in names}
