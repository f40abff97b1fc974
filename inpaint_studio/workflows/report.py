"""The result of a batch for each file, and the JSON report of all of them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from inpaint_studio.files.disk import (
    FileError,
    create_parent_directory,
    format_path,
    write_atomically,
)
from inpaint_studio.files.error_log import report_error

REPORT_LABEL = "inpaint-studio report"

Status = Literal["repaired", "would-repair", "up-to-date", "nothing-found", "skipped", "failed"]


@dataclass(frozen=True)
class PhotoReport:
    """The result for one file. The field names are public, and are stored in the export log."""

    source: str
    status: Status
    output: str | None = None
    mask: str | None = None  # the path of the saved mask
    damaged_pixels: int = 0
    doubtful: int = 0  # uncertain detections, which were not repaired
    notes: list[str] = field(default_factory=list)
    error: str | None = None
    seconds: float = 0


def format_failure(source: Path, error: Exception) -> str:
    """Return the message for `error`, which starts with `source`. An internal error is logged."""
    if isinstance(error, FileError) and Path(error.path) == source:
        return str(error)
    return f"{format_path(source)}: {report_error(error)}"


def format_uncertain_count(count: int) -> str:
    return f"Uncertain detections not repaired: {count}."


def report_failure(source: Path, error: Exception) -> PhotoReport:
    return PhotoReport(str(source), "failed", error=format_failure(source, error))


def report_skipped(reasons: Mapping[Path, str]) -> list[PhotoReport]:
    return [PhotoReport(str(path), "skipped", notes=[reason]) for path, reason in reasons.items()]


def write_report(path: Path, rows: Sequence[PhotoReport]) -> None:
    report = {"format": REPORT_LABEL, "version": 1, "photos": list(map(asdict, rows))}
    create_parent_directory(path)
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(json.dumps(report, indent=2) + "\n", "utf-8")
