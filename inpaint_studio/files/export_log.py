"""The log of the files that we wrote, by which a job resumes and knows what it may replace.

It is kept in the user's state directory, so that an output directory holds only photos. A file is
identified by its name and digest, so that it is still recognized after its directory is renamed.
"""

import json
import os
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inpaint_studio.files.disk import compute_file_digest, get_state_directory

# The path without its directory: rtrim removes every trailing character that is not a separator.
NAME_EXPRESSION = (
    f"substr(path, length(CAST(rtrim(path, replace(path, '{os.sep}', '')) AS BLOB)) + 1)"
)
SCHEMA = f"""
CREATE TABLE IF NOT EXISTS exports (path BLOB, digest TEXT, entry TEXT, PRIMARY KEY (path, digest));
CREATE INDEX IF NOT EXISTS exports_by_name ON exports ({NAME_EXPRESSION});
"""
LOCK_TIMEOUT_SECONDS = 30
ENTRY_VERSION = 2  # an entry of version 1 has no such key


@dataclass(frozen=True)
class ExportRecord:
    source: Path  # resolved; if the output has moved, at the same relative path from it
    fingerprint: list[str]  # starts with the source's digest; may be empty
    row: dict[str, Any] | None  # the report's row; None for a saved mask

    @property
    def is_mask(self) -> bool:
        return self.row is None

    def is_derived_from(self, source: Path) -> bool:
        """Whether `source` has the logged path, or the logged content under another path."""
        return source.resolve() == self.source or (
            self.fingerprint[:1] == [compute_file_digest(source)]
        )


def add_record(
    path: Path,
    temporary_path: Path,
    source: Path,
    fingerprint: list[str],
    row: dict[str, Any] | None = None,
) -> None:
    """Log `path` before `temporary_path` is renamed to it, so that a kill in between is safe."""
    entry = {
        "version": ENTRY_VERSION,
        "source": str(source.resolve()),
        "job": fingerprint,
        "row": row,
        "mtime_ns": temporary_path.stat().st_mtime_ns,
    }
    _execute(
        "INSERT OR REPLACE INTO exports VALUES (?, ?, ?)",
        os.fsencode(path.resolve()),
        compute_file_digest(temporary_path),
        json.dumps(entry),
    )


def find_record(path: Path) -> ExportRecord | None:
    """Return the record of `path`, if we wrote it, here or elsewhere, and it is unmodified."""
    if not path.is_file():
        return None
    path = path.resolve()
    rows = _select_by_name(path)
    if not rows:
        return None
    content_digest = compute_file_digest(path)
    entries = {
        logged_path: json.loads(entry)
        for logged_path, logged_digest, entry in rows
        if logged_digest == content_digest
    }
    if entry := entries.get(path):
        return _create_record(Path(entry["source"]), entry)
    mtime_ns = path.stat().st_mtime_ns
    # A move keeps the modification time, which tells identical outputs apart.
    moved_entries = {
        key: entry for key, entry in entries.items() if entry.get("mtime_ns") == mtime_ns
    }
    for logged_path, entry in (moved_entries or entries).items():
        # An unrepaired copy has the name and digest of its original, which is not ours.
        if moved_entries or entry["job"][:1] != [content_digest]:
            source = _relocate_source(Path(entry["source"]), logged_path, path)
            return _create_record(source, entry)
    return None


def _create_record(source: Path, entry: dict[str, Any]) -> ExportRecord:
    """Version 1 could leave a location in a stripped output, so that is never up to date.

    Its fingerprint keeps only the source's digest, by which the output may still be replaced.
    """
    fingerprint = entry["job"]
    row = entry.get("row")
    is_version_1_output = "version" not in entry and row is not None and len(fingerprint) > 1
    if is_version_1_output and json.loads(fingerprint[-1]).get("strip_location"):
        fingerprint = fingerprint[:1]
    return ExportRecord(source, fingerprint, row)


def _relocate_source(source: Path, old_output: Path, new_output: Path) -> Path:
    """Return the path of `source` if it moved along with its output."""
    with suppress(ValueError):  # Windows has no relative path between two drives
        relative_path = os.path.relpath(source, old_output.parent)
        return Path(os.path.normpath(new_output.parent / relative_path))
    return source


def _select_by_name(path: Path) -> list[tuple[Path, str, str]]:
    """Return the rows of all files named like `path`, newest first."""
    rows = _execute(
        f"SELECT path, digest, entry FROM exports WHERE {NAME_EXPRESSION} = ? ORDER BY rowid DESC",
        os.fsencode(path.name),
    )
    return [
        (Path(os.fsdecode(logged_path)), logged_digest, entry)
        for logged_path, logged_digest, entry in rows
    ]


def _execute(statement: str, *parameters: str | bytes) -> list[Any]:
    """Without a log no file counts as ours, which is safe, so a failure is not an error."""
    with suppress(OSError, sqlite3.Error):
        get_state_directory().mkdir(parents=True, exist_ok=True)
        database_path = get_state_directory() / "exports.sqlite"
        with (
            closing(sqlite3.connect(database_path, timeout=LOCK_TIMEOUT_SECONDS)) as database,
            database,
        ):
            database.executescript(SCHEMA)
            return database.execute(statement, parameters).fetchall()
    return []
