"""A job's tasks: each photo with the paths of its output and its mask."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from inpaint_studio.core.errors import InputError
from inpaint_studio.files import formats
from inpaint_studio.files.disk import FileError, PathLike, format_path, normalize_name
from inpaint_studio.workflows.inputs import collect_inputs
from inpaint_studio.workflows.mask_paths import MaskPaths
from inpaint_studio.workflows.recipe import Recipe

OUTPUT_STEM_SUFFIX = "-restored"


@dataclass(frozen=True)
class Task:
    source: Path
    stem: Path  # of the output
    suffixes: tuple[str, ...]  # that the output may have; a HEIC's depends on its content
    is_output_file: bool = False  # the user gave this exact output path

    @property
    def targets(self) -> list[Path]:
        return [self.stem.with_name(self.stem.name + suffix) for suffix in self.suffixes]


@dataclass(frozen=True)
class BatchPlan:
    tasks: list[Task]
    skipped: dict[Path, str]  # to the reason
    mask_paths: MaskPaths
    has_output_path: bool


def create_plan(
    paths: Sequence[PathLike],
    output: PathLike | None,
    recipe: Recipe,
    recursive: bool = False,
    mask_output_directory: Path | None = None,
    overlay_output_path: Path | None = None,
) -> BatchPlan:
    """`output` is a directory, or a file for one photo. By default outputs lie beside photos."""
    output_path = None if output is None else Path(output)
    output_paths = [
        path for path in (output_path, mask_output_directory, overlay_output_path) if path
    ]
    inputs = collect_inputs(paths, recursive, recipe, output_paths)
    if not inputs.photos:
        details = [] if recursive else ["its subdirectories were not searched"]
        if inputs.skipped:
            first_name = format_path(next(iter(inputs.skipped)).name)
            details.append(f"unsupported files: {len(inputs.skipped)}, such as {first_name}")
        explanation = f" ({'; '.join(details)})" if details else ""
        raise FileError(paths[0], f"there are no photos in it{explanation}")
    if output_path and _is_file_path(os.fspath(output or ""), paths):
        if len(inputs.photos) > 1:
            raise InputError(f"{len(inputs.photos)} photos need an output directory, not one file")
        [source] = inputs.photos
        stem = output_path.with_suffix("")
        tasks = [Task(source, stem, (output_path.suffix,), is_output_file=True)]
    else:
        tasks = create_tasks(inputs.photos, output_path, recipe)
    mask_paths = MaskPaths(inputs.photos, recipe.files.selection_path)
    return BatchPlan(tasks, inputs.skipped, mask_paths, has_output_path=output is not None)


def create_tasks(
    photos: Mapping[Path, Path], output_directory: Path | None, recipe: Recipe
) -> list[Task]:
    """Give each photo an output path that is neither another's output nor another photo."""

    def create_task(source: Path, number: int) -> Task:
        suffixes: tuple[str, ...] = (source.suffix,)
        if recipe.files.format != "same":
            suffixes = (f".{recipe.files.format}",)
        elif not formats.FORMATS_BY_SUFFIX.get(source.suffix.lower(), formats.PNG).capabilities:
            suffixes = (".jpg", ".png")
        counter = f"-{number}" if number > 1 else ""
        if output_directory:
            stem = output_directory / photos[source].parent / f"{source.stem}{counter}"
        else:
            stem = source.parent / f"{source.stem}{OUTPUT_STEM_SUFFIX}{counter}"
        return Task(source, stem, suffixes)

    source_keys = set(map(_get_path_key, photos))
    output_keys: set[str] = set()
    tasks = []
    for source in photos:
        for task in (create_task(source, number) for number in count(1)):
            keys = set(map(_get_path_key, task.targets))
            if not keys & output_keys and not (keys - {_get_path_key(source)}) & source_keys:
                output_keys |= keys
                tasks.append(task)
                break
    return tasks


def _is_file_path(output: str, inputs: Sequence[PathLike]) -> bool:
    path = Path(output)
    if path.is_dir() or output.endswith(("/", os.sep)):
        return False
    is_one_photo = len(inputs) == 1 and not Path(inputs[0]).is_dir()
    return path.suffix.lower() in formats.FORMATS_BY_SUFFIX or (
        is_one_photo and path.suffix[1:].isalpha()
    )


def _get_path_key(path: Path) -> str:
    return normalize_name(path.resolve())
