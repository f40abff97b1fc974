"""Autosave files, and the locks that distinguish a running window's from a crashed one's."""

import secrets
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QLockFile

from inpaint_studio.files.disk import get_state_directory


class AutosaveFile:
    """The project file for one window's unsaved work. It is locked while the window is open."""

    def __init__(self) -> None:
        self.path = _get_autosave_directory() / f"{secrets.token_hex(8)}.inpaint"
        with suppress(OSError):
            self.path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = _create_lock(self.path)
        self._lock.tryLock(0)

    def clear(self) -> None:
        with suppress(OSError):
            self.path.unlink()

    def close(self) -> None:
        self.clear()
        self._lock.unlock()


def find_orphaned_autosaves() -> list[Path]:
    """Return the autosave files of windows that did not close normally, the newest first."""
    paths = _get_autosave_directory().glob("*.inpaint")
    unlocked_paths = [path for path in paths if _create_lock(path).tryLock(0)]
    return sorted(unlocked_paths, key=lambda path: -path.stat().st_mtime)


def _get_autosave_directory() -> Path:
    return get_state_directory() / "unsaved"


def _create_lock(autosave_path: Path) -> QLockFile:
    lock = QLockFile(str(autosave_path.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # a lock is stale only if its process has ended
    return lock
