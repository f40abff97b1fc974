"""The project file: the masks, repairs and settings for one photo, with a reference to it."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from inpaint_studio.core.arrays import Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.errors import InputError
from inpaint_studio.core.masks.regions import MaskRegion
from inpaint_studio.core.retouch.cloning import Offset, clamp_offset
from inpaint_studio.files.archive import ArchiveContents, ArchiveFormat
from inpaint_studio.files.decoded_image import check_size
from inpaint_studio.files.dictionary import MAX_VALUE_COUNT, Dictionary
from inpaint_studio.files.disk import FileError, PathLike, compute_file_digest
from inpaint_studio.files.photo import Photo

SUFFIX = ".inpaint"
FORMAT = ArchiveFormat("project", version=2)
ORIGIN_COLUMN_COUNT = 5


@dataclass(frozen=True, eq=False)
class Repair:
    region: MaskRegion
    values: Pixels  # a row for each pixel of the region's mask
    kind: str = ""  # the detection or the tool that led to it, if that is known
    source_offset: Offset | None = None  # if the values are a copy
    coverage: Pixels | None = None  # of a soft brush: the uint8 opacity of the copy in each row

    @classmethod
    def from_image(cls, region: MaskRegion, image: Pixels, kind: str = "") -> Repair:
        return cls(region, image[region.box.slices][region.mask], kind)

    def paint(self, image: Pixels) -> None:
        image[self.region.box.slices][self.region.mask] = self.values


@dataclass(frozen=True)
class PhotoReference:
    path: Path
    digest: str
    size_bytes: int
    shape: tuple[int, ...]

    @classmethod
    def from_photo(cls, photo: Photo) -> PhotoReference:
        path = photo.path.absolute()
        return cls(path, compute_file_digest(path), path.stat().st_size, photo.pixels.shape)

    def matches_file(self, path: Path) -> bool:
        with suppress(OSError, FileError):
            return (
                path.is_file()
                and path.stat().st_size == self.size_bytes
                and compute_file_digest(path) == self.digest
            )
        return False


class PhotoMissingError(FileError):
    """A project's photo has moved or changed."""


@dataclass(frozen=True, eq=False)
class Project:
    photo: PhotoReference
    mask: MaskRegion | None
    exclusion: MaskRegion | None
    repairs: tuple[Repair, ...]
    settings: dict[str, Any]
    dictionary: Dictionary | None = None

    def save(self, path: PathLike) -> None:
        empty_region = MaskRegion(Box(0, 0, 0, 0), np.zeros((0, 0), bool))
        regions = [self.mask or empty_region, self.exclusion or empty_region]
        regions += [repair.region for repair in self.repairs]
        arrays = {
            "boxes": np.array([region.box for region in regions], np.int64),
            "marks": np.concatenate([np.packbits(region.mask) for region in regions]),
        }
        kinds = sorted({repair.kind for repair in self.repairs})
        if self.repairs:
            arrays |= _encode_repairs(self.repairs, kinds)
        if self.dictionary:
            arrays["atoms"] = self.dictionary.atoms
        photo_entry = _encode_reference(self.photo, Path(path).absolute().parent)
        header = {"photo": photo_entry, "settings": self.settings, "kinds": kinds}
        FORMAT.write(path, header, arrays, self.photo.path)

    @classmethod
    def load(cls, path: PathLike) -> Project:
        """Read a project, and locate its photo: at its stored paths, or beside the project."""
        with FORMAT.open_archive(path) as contents:
            photo = _decode_reference(contents.header["photo"], Path(path).absolute().parent)
            mask, exclusion, *repair_regions = _read_regions(contents, photo.shape)
            repairs = _read_repairs(contents, repair_regions, channel_count=photo.shape[2])
            if repairs and contents.header["version"] > 1:
                repairs = _read_origins(contents, repairs, photo.shape)
            dictionary = None
            if "atoms" in contents:
                dictionary = Dictionary(contents.read_array("atoms", MAX_VALUE_COUNT))
            return cls(
                photo,
                mask if mask.box.area else None,
                exclusion if exclusion.box.area else None,
                repairs,
                dict(contents.header["settings"]),
                dictionary,
            )

    def check_photo(self, path: Path) -> None:
        if not self.photo.matches_file(path):
            cause = "has changed since the project was saved" if path.exists() else "is missing"
            raise PhotoMissingError(path, f"the project's photo {cause}")

    def open_photo(self, chosen_path: Path | None = None) -> Photo:
        """Open the project's photo, or the substitute at `chosen_path`."""
        path = chosen_path or self.photo.path
        if not chosen_path:
            self.check_photo(path)
        photo = Photo.open(path)
        has_other_dtype = any(repair.values.dtype != photo.pixels.dtype for repair in self.repairs)
        if photo.pixels.shape != self.photo.shape or has_other_dtype:
            raise PhotoMissingError(path, "it has another size or depth than the project's photo")
        return photo

    def render_result(self, photo: Photo) -> Pixels:
        image = photo.pixels.copy()
        for repair in self.repairs:
            repair.paint(image)
        return image


def _encode_reference(photo: PhotoReference, project_directory: Path) -> dict[str, Any]:
    relative_path = str(photo.path)
    with suppress(ValueError):  # Windows has no relative path between two drives
        relative_path = Path(os.path.relpath(photo.path, project_directory)).as_posix()
    return {
        "path": str(photo.path),
        "relative_path": relative_path,
        "sha256": photo.digest,
        "bytes": photo.size_bytes,
        "shape": photo.shape,
    }


def _decode_reference(entry: dict[str, Any], project_directory: Path) -> PhotoReference:
    """Return the reference, with the path of a file that has its digest, if there is one."""
    height, width, channel_count = shape = tuple(int(length) for length in entry["shape"])
    check_size(height, width, channel_count)
    photo = PhotoReference(Path(entry["path"]), entry["sha256"], entry["bytes"], shape)
    stored_paths = [Path(os.path.normpath(project_directory / entry["relative_path"])), photo.path]
    candidates = [*stored_paths, *project_directory.iterdir()]
    matching_path = next(filter(photo.matches_file, candidates), None)
    return replace(photo, path=matching_path or next(filter(Path.exists, stored_paths), photo.path))


def _encode_repairs(repairs: tuple[Repair, ...], kinds: list[str]) -> dict[str, Pixels]:
    origins = [
        (
            kinds.index(repair.kind),
            repair.coverage is not None,
            repair.source_offset is not None,
            *(repair.source_offset or (0, 0)),
        )
        for repair in repairs
    ]
    coverages = [repair.coverage for repair in repairs if repair.coverage is not None]
    return {
        "values": np.concatenate([repair.values for repair in repairs]),
        "origins": np.array(origins, np.int64),
        "coverage": np.concatenate([np.empty(0, np.uint8), *coverages]),
    }


def _read_regions(contents: ArchiveContents, shape: tuple[int, ...]) -> list[MaskRegion]:
    """Return the mask, the exclusion mask, and then the region of each repair."""
    max_box_count = shape[0] * shape[1] + 2
    boxes = [Box(*row) for row in contents.read_array("boxes", 4 * max_box_count).tolist()]
    if any(
        box != box.expand(0, shape) or box.shape != (box.bottom - box.top, box.right - box.left)
        for box in boxes
    ):
        raise InputError("it is damaged (a repair lies outside the photo)")
    byte_counts = [-(-box.area // 8) for box in boxes]
    packed_masks = np.split(
        contents.read_array("marks", sum(byte_counts)), np.cumsum(byte_counts)[:-1]
    )
    return [
        MaskRegion(box, np.unpackbits(packed_mask)[: box.area].reshape(box.shape).view(bool))
        for box, packed_mask in zip(boxes, packed_masks, strict=True)
    ]


def _read_repairs(
    contents: ArchiveContents, regions: list[MaskRegion], channel_count: int
) -> tuple[Repair, ...]:
    if not regions:
        return ()
    pixel_counts = [int(np.count_nonzero(region.mask)) for region in regions]
    values = contents.read_array("values", sum(pixel_counts) * channel_count)
    values = values.reshape(sum(pixel_counts), channel_count)
    return tuple(map(Repair, regions, np.split(values, np.cumsum(pixel_counts)[:-1]), strict=True))


def _read_origins(
    contents: ArchiveContents, repairs: tuple[Repair, ...], shape: tuple[int, ...]
) -> tuple[Repair, ...]:
    """Return `repairs` with their kinds, sources and coverages, which version 1 lacks."""
    kinds = dict(enumerate(map(str, contents.header["kinds"])))
    origins = contents.read_array("origins", ORIGIN_COLUMN_COUNT * len(repairs)).tolist()
    coverages = contents.read_array("coverage", sum(len(repair.values) for repair in repairs))
    coverages = coverages.astype(np.uint8, casting="safe")
    completed_repairs = []
    for repair, origin in zip(repairs, origins, strict=True):
        kind_index, has_coverage, has_source, row_offset, column_offset = map(int, origin)
        offset = (row_offset, column_offset)
        if clamp_offset(repair.region.box, offset, shape) != offset:
            raise InputError("it is damaged (the source of a repair lies outside the photo)")
        coverage = None
        if has_coverage:
            coverage = coverages[: len(repair.values)].reshape(len(repair.values))
            coverages = coverages[len(coverage) :]
        completed_repairs.append(
            replace(
                repair,
                kind=kinds[kind_index],
                source_offset=offset if has_source else None,
                coverage=coverage,
            )
        )
    return tuple(completed_repairs)
