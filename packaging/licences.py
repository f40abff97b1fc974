"""The licence texts of every package that the program needs at run time."""

import re
import sysconfig
from importlib.metadata import Distribution, distribution
from pathlib import Path

from packaging.requirements import Requirement

LICENCE_FILE_PATTERN = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
# Qt's wheels only name their licence. The LGPL is a set of additions to the GPL's text.
QT_LICENCE_PATHS = [Path("/usr/share/common-licenses", name) for name in ("LGPL-3", "GPL-3")]
XCB_LICENCE_PATH = Path("/usr/share/doc/libxcb-cursor0/copyright")


def _collect_distributions(name: str, visited: dict[str, Distribution]) -> dict[str, Distribution]:
    """Add the distribution `name` and its transitive requirements to `visited`, and return it."""
    package = distribution(name)
    if package.name not in visited:
        visited[package.name] = package
        for requirement in map(Requirement, package.requires or ()):
            if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
                _collect_distributions(requirement.name, visited)
    return visited


def collect_licence_texts() -> str:
    stdlib_directory = Path(sysconfig.get_path("stdlib"))
    paths_by_title = {
        "Python": [stdlib_directory / "LICENSE.txt", stdlib_directory.parent / "LICENSE.txt"],
        "Qt": [*QT_LICENCE_PATHS, XCB_LICENCE_PATH],
    }
    for package in _collect_distributions("inpaint-studio", {}).values():
        licence_name = package.metadata.get("License-Expression") or package.metadata.get(
            "License", ""
        )
        paths_by_title[f"{package.name} {package.version}\n{licence_name}"] = [
            Path(file.locate())
            for file in package.files or ()
            if LICENCE_FILE_PATTERN.search(str(file)) and file.suffix not in (".py", ".pyc")
        ]
    return "\n\n".join(
        "\n\n".join(
            [
                "=" * 80,
                title,
                *(path.read_text("utf-8", "replace") for path in paths if path.is_file()),
            ]
        )
        for title, paths in paths_by_title.items()
    )
