"""Write docs/settings.md from the declared settings."""

from pathlib import Path

from inpaint_studio.core.settings import Setting
from inpaint_studio.core.wavelet.loss import LossSettings
from inpaint_studio.workflows.recipe import Recipe

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
GROUP_TITLES = {"detect": "Detecting", "fill": "Filling", "learn": "Learning", "files": "Files"}
HEADER = """\
# Settings

These names serve in Python and in recipes. On the command line, `patch_size` is `--patch-size`,
`n_atoms` is `--atoms` and `target` is `--detect`. Wavelet losses are no part of a recipe.
"""


def _format_row(setting: Setting) -> str:
    values = (
        "{:,} to {:,}".format(*setting.limits) if setting.limits else ", ".join(setting.choices)
    )
    return f"| `{setting.name}` | {setting.default} | {values} | {setting.help} |\n"


def page() -> str:
    groups = {GROUP_TITLES[name]: group for name, group in Recipe().get_groups().items()}
    return HEADER + "".join(
        f"\n## {title}\n\n| Name | Default | Values | Meaning |\n|---|---|---|---|\n"
        + "".join(map(_format_row, group.list_settings()))
        for title, group in (groups | {"Wavelet losses": LossSettings()}).items()
    )


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
