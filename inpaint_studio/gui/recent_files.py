"""The list of recently opened paths, which is stored in the application's settings."""

import json
from pathlib import Path

from PySide6.QtCore import QSettings

SETTINGS_KEY = "recent"
MAX_RECENT_FILE_COUNT = 8


def list_recent_files() -> list[Path]:
    """Return the recent paths that still exist, the newest first."""
    paths = map(Path, json.loads(str(QSettings().value(SETTINGS_KEY, "[]"))))
    return [path for path in paths if path.exists()]


def add_recent_file(path: Path) -> None:
    unique_paths = list(dict.fromkeys([path.absolute(), *list_recent_files()]))
    names = [str(recent_path) for recent_path in unique_paths[:MAX_RECENT_FILE_COUNT]]
    QSettings().setValue(SETTINGS_KEY, json.dumps(names))
