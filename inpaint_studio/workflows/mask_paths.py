"""The one rule that names a photo's mask in a directory of masks, for saving and for lookup.

A mask's path is the photo's key plus ".png". The key is the photo's path inside its input
directory, prefixed with parent directories where two inputs would otherwise share it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

from inpaint_studio.files import formats
from inpaint_studio.files.disk import (
    FileError,
    format_path,
    is_same_file,
    normalize_name,
    wrap_file_errors,
)
from inpaint_studio.files.masks import is_mask_file


class NameForm(IntEnum):
    """How a mask's stem refers to the photo a.jpg, from most to least specific."""

    FULL_NAME = 0  # a.jpg
    MASK_SUFFIX = 1  # a-mask or a_mask
    BARE_STEM = 2  # a


class Rank(NamedTuple):
    """How well a file matches a photo. Lower is better."""

    is_redundant: bool  # the photo also has a mask under the exact name that saving uses
    is_other_directory: bool
    name_form: NameForm
    is_other_case: bool


EXACT_MATCH = Rank(False, False, NameForm.FULL_NAME, False)


def list_mask_stems(photo: Path) -> dict[str, NameForm]:
    return {
        photo.stem: NameForm.BARE_STEM,
        f"{photo.stem}-mask": NameForm.MASK_SUFFIX,
        f"{photo.stem}_mask": NameForm.MASK_SUFFIX,
        photo.name: NameForm.FULL_NAME,
    }


class MaskPaths:
    """The mask paths of one job. `photos` maps each photo to its path in its input directory."""

    def __init__(self, photos: Mapping[Path, Path], mask_setting: str) -> None:
        self._keys = _assign_keys(photos)
        self._mask_path = Path(mask_setting) if mask_setting else None
        self._matches: dict[Path, dict[Path, Rank]] = {}  # by photo, then by mask file
        self._claims = defaultdict[Path, dict[Path, Rank]](dict)  # by mask file, then by photo
        if self._mask_path and self._mask_path.is_dir():
            self._match_files(self._mask_path)

    def get_save_path(self, photo: Path, directory: Path) -> Path:
        return directory / f"{self._keys[photo]}.png"

    def find_mask(self, photo: Path) -> Path | None:
        """Return the photo's mask file, or None if the job has no masks."""
        if photo not in self._matches:
            return self._mask_path
        matches = {
            path: rank
            for path, rank in self._matches[photo].items()
            if rank == min(self._claims[path].values())
        }
        if len(matches) > 1:  # photographs that share the name do not compete with masks
            matches = {
                path: rank for path, rank in matches.items() if is_mask_file(path)
            } or matches
        if len(matches) > 1:
            names = " and ".join(format_path(path) for path in matches)
            raise FileError(photo, f"its mask is ambiguous: {names} match its name")
        expected_path = format_path(self.get_save_path(photo, self._mask_path or Path()))
        if not matches:
            raise FileError(
                photo, f"the directory of masks has none for it, such as {expected_path}"
            )
        [(path, rank)] = matches.items()
        for other_photo, other_rank in self._claims[path].items():
            if other_photo != photo and other_rank == rank and is_mask_file(path):
                raise FileError(
                    photo,
                    f"its mask is ambiguous: {format_path(path)} also matches "
                    f"{format_path(other_photo)}; name it {expected_path}",
                )
        return path

    def _match_files(self, root: Path) -> None:
        index_directory = cache(_index_directory)
        for photo, key in self._keys.items():
            matches: dict[Path, Rank] = {}
            for directory in _list_directories(photo, key):
                if matches and directory == Path() != key.parent:
                    break
                for stem, name_form in list_mask_stems(photo).items():
                    for path in index_directory(root / directory).get(normalize_name(stem), []):
                        if not is_same_file(path, photo):
                            is_other_directory = directory != key.parent
                            matches[path] = Rank(
                                False, is_other_directory, name_form, path.stem != stem
                            )
            has_exact_match = EXACT_MATCH in matches.values()
            self._matches[photo] = {
                path: rank._replace(is_redundant=has_exact_match and rank != EXACT_MATCH)
                for path, rank in matches.items()
            }
            for path, rank in self._matches[photo].items():
                self._claims[path][photo] = rank


def _assign_keys(photos: Mapping[Path, Path]) -> dict[Path, Path]:
    """Lengthen colliding relative paths, in a way that does not depend on the inputs' order."""
    keys = dict(photos)
    while True:
        counts = Counter(keys.values())
        longer_keys = {
            photo: _lengthen_key(photo, key) for photo, key in keys.items() if counts[key] > 1
        }
        if longer_keys.items() <= keys.items():
            return keys
        keys |= longer_keys


def _lengthen_key(photo: Path, key: Path) -> Path:
    """Prefix `key` with the photo's next parent directory, if there is one."""
    return Path(*(photo.parent.resolve() / photo.name).parts[1:][-len(key.parts) - 1 :])


def _list_directories(photo: Path, key: Path) -> Iterator[Path]:
    """Yield the subdirectories that may hold the photo's mask.

    These are the key's, those that it has in a job on a parent directory, and lastly the root,
    for a flat directory of masks.
    """
    parts = photo.parent.resolve().parts[1:]
    yield key.parent
    for length in range(len(key.parts), len(parts) + 1):
        yield Path(*parts[-length:])
    if key.parent != Path():
        yield Path()


def _index_directory(directory: Path) -> dict[str, list[Path]]:
    """Map each normalized stem to the image files in `directory` that have it."""
    index = defaultdict[str, list[Path]](list)
    with wrap_file_errors(directory, "it could not be read"):
        for path in sorted(directory.iterdir()) if directory.is_dir() else []:
            if path.suffix.lower() in formats.FORMATS_BY_SUFFIX and path.is_file():
                index[normalize_name(path.stem)].append(path)
    return index
