"""Finding the absolute offsets in a MakerNote, so that it can be written at another offset.

Most MakerNotes are a vendor signature followed by an IFD. Its offsets count either from a point in
the note (Nikon, Fujifilm, Apple) or from the TIFF header (Canon, Sony, Panasonic). The base is
inferred from where the values would lie, so no list of vendors is needed.
"""

import re
import struct
from dataclasses import replace
from typing import NamedTuple

from inpaint_studio.files.metadata import ifd
from inpaint_studio.files.metadata.ifd import Buffer, Directory, Entry

MAX_SIGNATURE_BYTES = 32
SUBDIRECTORY_SIGNATURE = re.compile(rb"\[[ -~]{1,30}\][\0\xff]")  # as Ricoh writes it
RECORD_BYTES = 12
MIN_VALID_RECORD_FRACTION = 0.75
# Some cameras store values just outside the note's declared size.
MAX_EXTERNAL_VALUE_BYTES = 4096
MAX_EXTERNAL_DISTANCE_BYTES = 65536


class _Record(NamedTuple):
    field_type: int
    size: int  # of the value, in bytes
    pointer: int  # the value itself if `size` is at most 4
    pointer_position: int


def mark_pointers(directory: Directory, data: Buffer, byte_order: str) -> None:
    """Make each MakerNote under `directory`, which was read from `data`, relocatable."""
    for child in directory.walk_tree():
        if note := child.entries.get(ifd.MAKER_NOTE):
            child.entries[ifd.MAKER_NOTE] = _make_relocatable(note, data, byte_order)


def _make_relocatable(note: Entry, data: Buffer, file_byte_order: str) -> Entry:
    for start in range(0, MAX_SIGNATURE_BYTES + 1, 2):
        for byte_order in (file_byte_order, "<" if file_byte_order == ">" else ">"):
            records = _parse_records(note.value, start, byte_order)
            if records and _has_absolute_offsets(note, start, records):
                return _collect_pointers(note, records, data, byte_order)
            if len(records) > 1:
                return note
    return note


def _parse_records(value: bytes, start: int, byte_order: str) -> list[_Record]:
    """Return the records of the IFD at `start`, or none if no plausible IFD is there."""
    if not 0 <= start <= len(value) - 2:
        return []
    (record_count,) = struct.unpack_from(f"{byte_order}H", value, start)
    table_end = start + 2 + record_count * RECORD_BYTES
    if table_end > len(value):
        return []
    records = []
    for position in range(start + 2, table_end, RECORD_BYTES):
        _, field_type, count, pointer = struct.unpack_from(f"{byte_order}HHII", value, position)
        if 1 <= field_type <= ifd.IFD:
            size = count * ifd.TYPE_SIZES[field_type]
            records.append(_Record(field_type, size, pointer, position + 8))
        elif not records:
            return []
    return records if len(records) >= MIN_VALID_RECORD_FRACTION * record_count else []


def _has_absolute_offsets(note: Entry, start: int, records: list[_Record]) -> bool:
    table_end = records[-1].pointer_position + 4

    def score_base(base: int) -> tuple[int, int]:
        """Return the count of values inside the note, and the negated gap before the first."""
        positions = [
            base + record.pointer
            for record in records
            if (record.size > 4 or record.field_type == ifd.IFD)
            and table_end <= base + record.pointer <= len(note.value) - record.size
        ]
        return len(positions), table_end - min(positions, default=table_end)

    relative_bases = (0, start, start - 8)  # the note, its IFD, or its own TIFF header
    return score_base(-note.offset) > max(map(score_base, relative_bases))


def _collect_pointers(note: Entry, records: list[_Record], data: Buffer, byte_order: str) -> Entry:
    value = bytearray(note.value)
    positions: set[int] = set()
    pending = list(records)
    while pending:
        record = pending.pop()
        if record.pointer_position in positions:
            continue
        start = record.pointer - note.offset
        children = []
        table_start = start
        if record.field_type in (ifd.IFD, ifd.LONG, ifd.UNDEFINED) and record.size >= 4:
            if signature := SUBDIRECTORY_SIGNATURE.match(note.value, max(start, 0)):
                table_start = signature.end()
            children = _parse_records(note.value, table_start, byte_order)
        is_subdirectory = len(children) > 1 and _has_absolute_offsets(note, table_start, children)
        if is_subdirectory:
            pending += children
        if record.size > 4 or record.field_type == ifd.IFD or is_subdirectory:
            positions.add(record.pointer_position)
        if (
            4 < record.size <= MAX_EXTERNAL_VALUE_BYTES
            and not 0 <= start <= len(note.value) - record.size
            and abs(start) <= MAX_EXTERNAL_DISTANCE_BYTES
            and record.pointer + record.size <= len(data)
        ):
            value += bytes(len(value) % 2)
            new_pointer = (note.offset + len(value)) % 2**32
            struct.pack_into(f"{byte_order}I", value, record.pointer_position, new_pointer)
            value += data[record.pointer : record.pointer + record.size]
    if note.value[-8:-4] in (b"II*\0", b"MM\0*"):  # Canon's footer holds the note's own offset
        positions.add(len(note.value) - 4)
    return replace(
        note,
        field_type=ifd.UNDEFINED,
        value=bytes(value),
        pointer_positions=tuple(sorted(positions)),
        pointer_byte_order=byte_order,
    )
