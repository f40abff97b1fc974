"""The tags of TIFF pages, and the pages that are copied without being decoded."""

import mmap
import os
from dataclasses import dataclass, replace
from typing import BinaryIO

from inpaint_studio.core.errors import InputError
from inpaint_studio.files.decoded_image import TRUNCATED_FILE_MESSAGE, Metadata
from inpaint_studio.files.metadata import content, exif, ifd, photoshop
from inpaint_studio.files.metadata.filtering import MetadataFilter
from inpaint_studio.files.metadata.ifd import Buffer, Directory, Entries, Entry, Layout

SUBFILE_TYPE, PHOTOMETRIC, COLOUR_MAP, SUB_IFDS = 254, 262, 320, 330
X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT = 282, 283, 296
LAYERS, CREDENTIALS = 37724, 52545
# Tags that describe pixel storage. The encoder writes them again.
STORAGE_TAGS = frozenset(
    {
        *(*range(256, 260), PHOTOMETRIC, 266, 273, 277, 278, 279, 284, 292, 293, 317, COLOUR_MAP),
        *(*range(322, 326), 338, 339, 347, *range(512, 522), *range(529, 533)),
    }
)
# Tags that hold offsets into the source file, or that an edit invalidates.
STALE_TAGS = frozenset({288, 289, SUB_IFDS, 400, LAYERS, CREDENTIALS})
UNITS_PER_INCH = {2: 1, 3: 2.54}  # by ResolutionUnit


def is_preview(directory: Directory, layout: Layout) -> bool:
    subfile_types = layout.unpack_values(directory.entries.get(SUBFILE_TYPE))
    return any(int(flags) & 1 for flags in subfile_types)


def list_sub_images(directory: Directory, layout: Layout, data: Buffer) -> list[Directory]:
    visited: set[int] = set()
    offsets = layout.unpack_values(directory.entries.get(SUB_IFDS))
    children = (layout.read_directory(data, int(offset), visited) for offset in offsets)
    return [child for child in children if child]


def read_metadata(entries: Entries, layout: Layout) -> Metadata:
    def get_value(tag: int) -> bytes:
        return entries[tag].value if tag in entries else b""

    def read_dpi(tag: int) -> float:
        if tag not in entries or entries[tag].field_type != ifd.RATIONAL:
            return 0
        numerator, denominator = layout.unpack_values(Entry(ifd.LONG, entries[tag].value))[:2]
        return numerator / max(denominator, 1) * UNITS_PER_INCH.get(unit, 0)

    unit = next(iter(layout.unpack_values(entries.get(RESOLUTION_UNIT))), 2)
    dpi = read_dpi(X_RESOLUTION), read_dpi(Y_RESOLUTION)
    excluded = STORAGE_TAGS | STALE_TAGS | {ifd.XMP, ifd.IPTC, ifd.ICC, ifd.PHOTOSHOP, SUBFILE_TYPE}
    exif_entries = {tag: entry for tag, entry in entries.items() if tag not in excluded}
    return Metadata(
        icc=get_value(ifd.ICC),
        exif=exif.serialize_entries(exif_entries, layout.byte_order),
        xmp=get_value(ifd.XMP),
        iptc=get_value(ifd.IPTC) or photoshop.extract_iptc(get_value(ifd.PHOTOSHOP)),
        photoshop=photoshop.extract_own_resources(get_value(ifd.PHOTOSHOP)),
        dpi=dpi if all(dpi) else None,
    )


def create_entries(metadata: Metadata, layout: Layout) -> Entries:
    entries = exif.read_entries(metadata.exif)
    for tag, field_type, block in (
        (ifd.XMP, ifd.BYTE, metadata.xmp),
        (ifd.IPTC, ifd.UNDEFINED, metadata.iptc),
        (ifd.PHOTOSHOP, ifd.BYTE, metadata.photoshop),
        (ifd.ICC, ifd.UNDEFINED, metadata.icc),
    ):
        if block:
            entries[tag] = Entry(field_type, block)
    if metadata.dpi:
        entries[RESOLUTION_UNIT] = layout.create_entry(ifd.SHORT, [2])
        for tag, dpi in zip((X_RESOLUTION, Y_RESOLUTION), metadata.dpi, strict=True):
            entries[tag] = layout.create_entry(ifd.RATIONAL, [round(dpi * 100), 100])
    excluded = STALE_TAGS | STORAGE_TAGS | {SUBFILE_TYPE}
    return {tag: entry for tag, entry in entries.items() if tag not in excluded}


def filter_entries(entries: Entries, metadata_filter: MetadataFilter) -> Entries:
    if CREDENTIALS in entries:
        metadata_filter.record_removal(content.CREDENTIALS)
    storage = {tag: entry for tag, entry in entries.items() if tag in STORAGE_TAGS}
    excluded = STALE_TAGS | STORAGE_TAGS
    return storage | metadata_filter.filter_entries(
        {tag: entry for tag, entry in entries.items() if tag not in excluded}
    )


@dataclass(frozen=True)
class Page:
    entries: Entries
    segments: dict[int, list[bytes]]  # its strips or tiles, by the tag of their offsets

    @classmethod
    def from_directory(cls, directory: Directory, layout: Layout, data: Buffer) -> Page:
        segments = {}
        for tags in ifd.IMAGE_DATA_TAGS:
            starts, sizes = (layout.unpack_values(directory.entries.get(tag)) for tag in tags)
            spans = list(zip(starts, sizes, strict=False))
            if sum(sizes) > 2 * len(data) or any(sum(span) > len(data) for span in spans):
                raise InputError(TRUNCATED_FILE_MESSAGE)
            if spans:
                segments[tags[0]] = [bytes(data[start : start + size]) for start, size in spans]
        return cls(directory.entries, segments)

    @property
    def byte_count(self) -> int:
        return sum(len(segment) for segments in self.segments.values() for segment in segments)

    def apply_filter(self, metadata_filter: MetadataFilter) -> Page:
        return replace(self, entries=filter_entries(self.entries, metadata_filter))


def append_directories(
    file: BinaryIO, layout: Layout, entries: Entries, other_pages: list[Page]
) -> None:
    """Add `entries` to the only page of `file`, and append `other_pages` after it."""
    file.flush()
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        encoder_entries = layout.read_chain(data)[0].entries
    link_offset = layout.pointer_struct.size
    for page in [Page(encoder_entries | entries, {}), *other_pages]:
        page_entries = dict(page.entries)
        for tag, segments in page.segments.items():
            offsets = [_append_aligned(file, segment) for segment in segments]
            page_entries[tag] = layout.create_offsets_entry(offsets)
        directory_offset = _append_aligned(file, b"")
        directory, next_link_offset = layout.serialize_directory(page_entries, directory_offset)
        file.write(directory)
        file.seek(link_offset)
        file.write(layout.pointer_struct.pack(directory_offset))
        link_offset = next_link_offset


def _append_aligned(file: BinaryIO, data: bytes) -> int:
    """Append `data` at an even offset, and return that offset."""
    file.write(bytes(file.seek(0, os.SEEK_END) % 2))
    offset = file.tell()
    file.write(data)
    return offset
