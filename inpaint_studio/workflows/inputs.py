"""Which of the given files are a job's photos, and why the others are skipped."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from inpaint_studio.files import export_log, formats
from inpaint_studio.files.disk import FileError, PathLike, format_path, is_same_file, normalize_name
from inpaint_studio.files.masks import is_mask_file
from inpaint_studio.workflows.mask_paths import NameForm, list_mask_stems
from inpaint_studio.workflows.recipe import Recipe


@dataclass
class Inputs:
    photos: dict[Path, Path] = field(default_factory=dict)  # to the path in its input directory
    skipped: dict[Path, str] = field(default_factory=dict)  # to the reason


def collect_inputs(
    paths: Sequence[PathLike],
    recursive: bool,
    recipe: Recipe,
    output_paths: Sequence[Path] = (),
) -> Inputs:
    """List each photo once. The recipe's files and earlier outputs are not even skipped."""
    mask_paths = list(map(Path, recipe.files.get_paths().values()))
    inputs = Inputs()
    if len(paths) == 1 and not (path := Path(paths[0])).is_dir():
        return Inputs({path: Path(path.name)})
    first_paths: dict[Path, Path] = {}  # by resolved path
    for root in map(Path, paths):
        is_directory = root.is_dir()
        excluded_paths = [*mask_paths, *output_paths] if is_directory else mask_paths
        for path in _walk(root, recursive, excluded_paths) if is_directory else [root]:
            first_path = first_paths.setdefault(path.resolve(), path)
            if first_path is not path:
                if path.is_symlink() or first_path.is_symlink():
                    inputs.skipped[path] = f"It is the same file as {format_path(first_path)}."
            elif is_directory and (reason := _get_skip_reason(path)):
                inputs.skipped[path] = reason
            elif not _is_among(path, excluded_paths):
                inputs.photos[path] = path.relative_to(root) if is_directory else Path(path.name)
    _remove_outputs(inputs)
    _remove_masks(
        inputs, Path(recipe.files.selection_path) if recipe.files.selection_path else None
    )
    return inputs


def _walk(root: Path, recursive: bool, excluded_paths: Sequence[Path]) -> Iterator[Path]:
    """Yield the files under `root`, and the links to directories, which are not followed."""

    def raise_error(error: OSError) -> None:
        raise FileError(error.filename, str(error.strerror).lower())

    def select_paths(directory: str, names: list[str]) -> list[Path]:
        paths = [Path(directory, name) for name in sorted(names) if not name.startswith(".")]
        return [path for path in paths if not _is_among(path, excluded_paths)]

    for directory, subdirectory_names, file_names in os.walk(root, onerror=raise_error):
        subdirectories = select_paths(directory, subdirectory_names) if recursive else []
        subdirectory_names[:] = [path.name for path in subdirectories]
        yield from select_paths(directory, file_names)
        yield from filter(Path.is_symlink, subdirectories)


def _is_among(path: Path, candidates: Sequence[Path]) -> bool:
    return any(is_same_file(path, candidate) for candidate in candidates)


def _get_skip_reason(path: Path) -> str | None:
    if path.is_dir():
        return "Links to directories are not followed."
    if path.suffix.lower() not in formats.FORMATS_BY_SUFFIX:
        return "Its extension is not that of a supported photo format."
    return None


def _remove_outputs(inputs: Inputs) -> None:
    """Remove saved masks, and the logged outputs of other photos in the same input directory."""
    by_resolved_path = {path.resolve(): path for path in inputs.photos}
    for path, relative_path in list(inputs.photos.items()):
        with suppress(FileError):  # an unreadable photo fails later, in its own row
            if record := export_log.find_record(path):
                source = by_resolved_path.get(record.source, path)
                root = path.parents[len(relative_path.parts) - 1].resolve()
                is_output = source != path and source.parent.resolve().is_relative_to(root)
                if is_output or record.is_mask:
                    del inputs.photos[path]


def _remove_masks(inputs: Inputs, mask_path: Path | None) -> None:
    """Remove files that are named as the mask of a photo beside them, and look like a mask."""
    by_stem = defaultdict[tuple[Path, str], list[Path]](list)
    for path in inputs.photos:
        by_stem[path.parent, normalize_name(path.stem)].append(path)
    for photo in list(inputs.photos):
        is_in_use = bool(mask_path and photo.parent.resolve().is_relative_to(mask_path.resolve()))
        for stem, name_form in list_mask_stems(photo).items():
            # Otherwise a.png beside a.jpg may well be a black-and-white scan.
            if name_form is NameForm.BARE_STEM and not is_in_use:
                continue
            for path in by_stem.get((photo.parent, normalize_name(stem)), []):
                if path != photo and {path, photo} <= inputs.photos.keys() and is_mask_file(path):
                    del inputs.photos[path]
                    if not is_in_use:
                        inputs.skipped[path] = f"It is a mask of {format_path(photo.name)}."
