"""Writing one photo's output: which path it gets, what it may replace, and its log record."""

import json
import shutil
from dataclasses import asdict, replace
from pathlib import Path

from inpaint_studio.core.arrays import Pixels
from inpaint_studio.files import export_log, formats
from inpaint_studio.files.disk import (
    FileError,
    create_parent_directory,
    format_path,
    is_same_file,
    restrict_permissions,
    write_atomically,
)
from inpaint_studio.files.photo import OutputExistsError, Photo
from inpaint_studio.workflows.recipe import Recipe
from inpaint_studio.workflows.report import PhotoReport
from inpaint_studio.workflows.tasks import Task


def select_target(photo: Photo, task: Task, overwrite: bool) -> Path:
    """Return the output path. Raise FileError if it may not be written."""
    targets = task.targets
    target = next((path for path in targets if path.suffix == photo.suffix), targets[0])
    is_misnamed_heic = len(targets) == 1 and target.suffix == photo.path.suffix != photo.suffix
    if is_misnamed_heic and not task.is_output_file:
        target = target.with_suffix(photo.suffix)
    photo.check_target(target, overwrite=True)
    check_replaceable(target, task.source, overwrite)
    return target


def is_output_of(path: Path, source: Path) -> bool:
    record = export_log.find_record(path)
    return bool(record and record.is_derived_from(source))


def check_replaceable(target: Path, source: Path, overwrite: bool) -> None:
    """Without `overwrite`, only our own unmodified output of `source` may be replaced."""
    if overwrite or not target.exists():
        return
    if is_same_file(target, source):
        raise OutputExistsError(target, "it is the original")
    if not is_output_of(target, source):
        raise OutputExistsError(target, "it exists")


def predict_losses(photo: Photo, target: Path, recipe: Recipe) -> list[str]:
    """Return what saving to `target` would lose. Raise FileError if that is the only copy."""
    losses = photo.predict_losses(target, strip_location=recipe.files.strip_location)
    if losses and is_same_file(target, photo.path):
        raise FileError(
            target,
            "it is the original, and the output would lack part of it; choose another output "
            f"path. {' '.join(losses)}",
        )
    return losses


def is_verbatim_copy(photo: Photo, target: Path, recipe: Recipe) -> bool:
    """Whether the output of an unrepaired photo is a byte-for-byte copy."""
    return target.suffix.lower() == photo.path.suffix.lower() and not recipe.files.strip_location


def export_photo(
    photo: Photo,
    pixels: Pixels | None,
    target: Path,
    recipe: Recipe,
    row: PhotoReport,
    fingerprint: list[str],
) -> PhotoReport:
    """Write and log an output. `pixels` is None if the photo was not repaired."""

    def finalize_output(temporary_path: Path) -> None:
        restrict_permissions(temporary_path, photo.path)
        export_log.add_record(target, temporary_path, photo.path, fingerprint, asdict(row))

    create_parent_directory(target)
    if pixels is None and is_verbatim_copy(photo, target, recipe):
        with write_atomically(target, photo.path) as temporary_path:
            shutil.copyfile(photo.path, temporary_path)
            finalize_output(temporary_path)
        return row
    notes = photo.save(
        target,
        photo.pixels if pixels is None else pixels,
        strip_location=recipe.files.strip_location,
        overwrite=True,
        when_whole=finalize_output,
    )
    if recipe.files.strip_location:
        notes += _warn_of_unstripped_outputs(target, photo.path)
    return replace(row, notes=row.notes + notes)


def _warn_of_unstripped_outputs(target: Path, source: Path) -> list[str]:
    """Name the earlier outputs in other formats, which this job does not replace."""
    notes = []
    for suffix in dict.fromkeys([source.suffix, *formats.FORMATS_BY_SUFFIX]):
        path = target.with_suffix(suffix)
        record = None if is_same_file(path, target) else export_log.find_record(path)
        if record and record.is_derived_from(source) and not is_same_file(path, source):
            settings = json.loads(record.fingerprint[-1]) if record.fingerprint[1:] else {}
            if not settings.get("strip_location"):
                notes.append(f"The earlier output {format_path(path)} may still hold the location.")
    return notes
