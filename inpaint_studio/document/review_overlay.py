"""The estimate of the overlay that a review's photos share, cached in the review's directory."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from inpaint_studio.core.errors import InputError
from inpaint_studio.core.events import EventGenerator
from inpaint_studio.document.review_item import ReviewItem
from inpaint_studio.files.disk import wrap_file_errors, write_atomically
from inpaint_studio.workflows import known_overlays

CACHE_PREFIX = "overlay-"


def estimate_overlay_steps(items: Sequence[ReviewItem], directory: Path) -> EventGenerator[Path]:
    """Return the PNG of the estimate. Raise InputError, with the cause, if there is none.

    Both outcomes are cached until a photo is added, removed or modified.
    """
    stamps = "\n".join(item.read_file_stamp() for item in items)
    path = directory / f"{CACHE_PREFIX}{hashlib.sha256(stamps.encode()).hexdigest()[:20]}.png"
    failure_path = path.with_suffix(".txt")
    with wrap_file_errors(directory, "it could not be read"):
        if path.exists():
            return path
        cause = failure_path.read_text("utf-8") if failure_path.exists() else ""
        for stale_path in set(directory.glob(f"{CACHE_PREFIX}*")) - {failure_path}:
            stale_path.unlink()
    if cause:
        raise InputError(cause)
    try:
        sources = [item.source for item in items]
        overlay = yield from known_overlays.estimate_overlay_from_files_steps(sources)
    except InputError as error:
        with write_atomically(failure_path) as temporary_path:
            temporary_path.write_text(str(error), "utf-8")
        raise
    known_overlays.write_overlay(path, overlay)
    return path


def save_estimate(estimate_path: Path, target: Path) -> None:
    with wrap_file_errors(estimate_path, "it could not be read"):
        data = estimate_path.read_bytes()
    with write_atomically(target) as temporary_path:
        temporary_path.write_bytes(data)
