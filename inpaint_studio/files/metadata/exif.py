"""EXIF blocks. They are edited in place where possible, which keeps unreferenced vendor data."""

import re
import struct
from dataclasses import replace

from PIL import ExifTags

from inpaint_studio.files.metadata import embedded_images, ifd, maker_note
from inpaint_studio.files.metadata.embedded_images import Span
from inpaint_studio.files.metadata.ifd import Directory, Entries, Entry, Layout

PREFIX = b"Exif\0\0"
ORIENTATION = 274
MIN_TRIMMED_PADDING_BYTES = 1024


def strip_prefix(block: bytes) -> bytes:
    """Return `block` from its TIFF header on, or empty bytes if it has none."""
    header = re.search(rb"II\*\0|MM\0\*", block[:32])
    return block[header.start() :] if header else b""


def get_tag_name(tag: int) -> str:
    return ExifTags.TAGS.get(tag, f"0x{tag:04X}")


def read_entries(block: bytes) -> Entries:
    """Return the entries of IFD0, ready to be serialized at any offset."""
    layout = Layout.from_header(block)
    main = next(iter(layout.read_chain(block)), Directory())
    maker_note.mark_pointers(main, block, layout.byte_order)
    return main.entries


def serialize_entries(entries: Entries, byte_order: str) -> bytes:
    if not entries:
        return b""
    header = (b"II" if byte_order == "<" else b"MM") + struct.pack(f"{byte_order}HI", 42, 8)
    return header + Layout(byte_order).serialize_directory(entries, len(header))[0]


def get_orientation(block: bytes) -> int:
    values = Layout.from_header(block).unpack_values(read_entries(block).get(ORIENTATION))
    return int(values[0]) if values and 1 <= values[0] <= 8 else 1


def reset_orientation(block: bytes) -> bytes:
    if get_orientation(block) == 1:
        return block
    entry = read_entries(block)[ORIENTATION]
    is_rational = ifd.STRUCT_CODES[entry.field_type].startswith("2")
    value = Layout.from_header(block).create_entry(entry.field_type, [1] * (1 + is_rational)).value
    return block[: entry.offset] + value + block[entry.offset + len(value) :]


def add_missing_text(block: bytes, texts: dict[int, str]) -> bytes:
    """Return `block` with those of `texts`, by IFD0 tag, that it lacks."""
    entries = read_entries(block)
    added = {tag: Entry(ifd.ASCII, text.encode() + b"\0") for tag, text in texts.items()}
    if added.keys() <= entries.keys():
        return block
    return serialize_entries(added | entries, Layout.from_header(block).byte_order)


def erase_images(block: bytes) -> bytes:
    """Return `block` with its thumbnail unlinked and every embedded image overwritten by zeros."""
    layout = Layout.from_header(block)
    chain = layout.read_chain(block)
    if not chain:
        return embedded_images.erase_images(block)
    image_spans = embedded_images.find_image_spans(block)
    tables: list[Span] = []
    values: list[Span] = []
    for directory in chain[0].walk_tree():
        tables.append((directory.offset, directory.end_offset))
        for tag, entry in directory.entries.items():
            span = entry.offset, entry.offset + len(entry.value)
            values.append(span)
            is_opaque = tag != ifd.MAKER_NOTE and not embedded_images.find_image_spans(entry.value)
            if is_opaque and embedded_images.contains_image(entry.value):
                image_spans.append(span)
    thumbnail_spans = [
        (int(start), int(start + size))
        for directory in chain[1:]
        for offsets_tag, sizes_tag in ifd.IMAGE_DATA_TAGS
        for start, size in zip(
            layout.unpack_values(directory.entries.get(offsets_tag)),
            layout.unpack_values(directory.entries.get(sizes_tag)),
            strict=False,
        )
    ]
    # A wrong thumbnail offset, or a truncated image, must not erase other tags.
    block = _erase_spans(block, thumbnail_spans, tables + values)
    values = [
        (start, stop)
        for start, stop in values
        if not any(start <= image_start + 1 < stop for image_start, _ in image_spans)
    ]
    block = _erase_spans(block, image_spans, tables + values)
    link_span = chain[0].end_offset - layout.pointer_struct.size, chain[0].end_offset
    return _erase_spans(block, [link_span], []) if len(chain) > 1 else block


def _erase_spans(block: bytes, spans: list[Span], protected_spans: list[Span]) -> bytes:
    result = bytearray(block)
    for start, stop in spans:
        result[start:stop] = bytes(len(result[start:stop]))
    for start, stop in protected_spans:
        result[start:stop] = block[start:stop]
    return bytes(result)


def shrink_block(block: bytes, max_bytes: int) -> tuple[bytes, list[str]]:
    """Return `block` within `max_bytes`, and the names of the tags that had to be dropped.

    The space of erased images is freed first, and then the largest values are dropped.
    """
    if len(block) <= max_bytes:
        return block, []
    byte_order = Layout.from_header(block).byte_order
    main = Directory(read_entries(block))
    leaves = []
    for directory in main.walk_tree():
        for tag, entry in directory.entries.items():
            content_size = len(entry.value.rstrip(b"\0"))
            if len(entry.value) - content_size > MIN_TRIMMED_PADDING_BYTES:
                trimmed_size = (content_size + MIN_TRIMMED_PADDING_BYTES) // 8 * 8
                directory.entries[tag] = replace(entry, value=entry.value[:trimmed_size])
            if entry.children is None:
                leaves.append((directory.entries, tag))
    leaves.sort(key=lambda leaf: len(leaf[0][leaf[1]].value))
    excess_bytes = len(serialize_entries(main.entries, byte_order)) - max_bytes
    dropped_names = []
    while excess_bytes > 0:
        entries, tag = leaves.pop()
        excess_bytes -= len(entries.pop(tag).value)
        dropped_names.append(get_tag_name(tag))
    return serialize_entries(main.entries, byte_order), dropped_names
