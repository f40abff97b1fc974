"""Image file directories (IFDs), the structure of both EXIF and TIFF.

Values stay raw bytes with known offsets, so unknown tags survive and EXIF can be edited in place.
"""

import mmap
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

BYTE, ASCII, SHORT, LONG, RATIONAL, UNDEFINED, IFD, LONG8, IFD8 = 1, 2, 3, 4, 5, 7, 13, 16, 18
UTF8 = 129  # new in EXIF 3
STRUCT_CODES = {
    **dict(enumerate(["B", "s", "H", "I", "2I", "b", "B", "h", "i", "2i", "f", "d", "I"], 1)),
    LONG8: "Q",
    17: "q",
    IFD8: "Q",
    UTF8: "s",
}
TYPE_SIZES = {field_type: struct.calcsize(f"<{code}") for field_type, code in STRUCT_CODES.items()}
EXIF_IFD, GPS_IFD, INTEROPERABILITY_IFD = 34665, 34853, 40965
XMP, IPTC, PHOTOSHOP, ICC, MAKER_NOTE = 700, 33723, 34377, 34675, 37500
IMAGE_DATA_TAGS = ((513, 514), (273, 279), (324, 325))  # (offsets tag, byte counts tag)
MAX_DEPTH = 2

Buffer = bytes | bytearray | mmap.mmap
type Entries = dict[int, Entry]


@dataclass
class Entry:
    field_type: int
    value: bytes
    offset: int = 0  # of `value` in the data that it was read from
    children: Directory | None = None
    # Positions in `value` of 32-bit absolute offsets, and their byte order.
    pointer_positions: tuple[int, ...] = ()
    pointer_byte_order: str = "<"

    def relocate_value(self, new_offset: int) -> bytes:
        """Return `value` with its absolute offsets adjusted for storage at `new_offset`."""
        value = bytearray(self.value)
        pointer = struct.Struct(f"{self.pointer_byte_order}I")
        for position in self.pointer_positions:
            if position + pointer.size <= len(value):
                target = pointer.unpack_from(value, position)[0] + new_offset - self.offset
                pointer.pack_into(value, position, target % 2**32)
        return bytes(value)


@dataclass
class Directory:
    entries: Entries = field(default_factory=dict)
    offset: int = 0
    end_offset: int = 0  # just past the pointer to the next directory

    def walk_tree(self) -> Iterator[Directory]:
        """Yield this directory and all its descendants."""
        yield self
        for entry in self.entries.values():
            if entry.children:
                yield from entry.children.walk_tree()


@dataclass(frozen=True)
class Layout:
    byte_order: str  # "<" or ">"
    is_bigtiff: bool = False

    @classmethod
    def from_header(cls, data: Buffer) -> Layout:
        return cls("<" if data[:2] == b"II" else ">", b"+" in data[2:4])

    @property
    def pointer_struct(self) -> struct.Struct:
        return struct.Struct(self.byte_order + "IQ"[self.is_bigtiff])

    @property
    def _count_struct(self) -> struct.Struct:
        return struct.Struct(self.byte_order + "HQ"[self.is_bigtiff])

    @property
    def _record_struct(self) -> struct.Struct:
        return struct.Struct(self.byte_order + ("HHQ8s" if self.is_bigtiff else "HHI4s"))

    def unpack_values(self, entry: Entry | None) -> list[int]:
        if entry is None or entry.field_type in (ASCII, UTF8):
            return []
        code = self.byte_order + STRUCT_CODES[entry.field_type]
        return [fields[0] for fields in struct.iter_unpack(code, entry.value)]

    def create_entry(self, field_type: int, values: Sequence[int]) -> Entry:
        code = f"{self.byte_order}{len(values)}{STRUCT_CODES[field_type][-1]}"
        return Entry(field_type, struct.pack(code, *values))

    def create_offsets_entry(self, offsets: Sequence[int]) -> Entry:
        return self.create_entry(LONG8 if self.is_bigtiff else LONG, offsets)

    def read_chain(self, data: Buffer) -> list[Directory]:
        """Return the linked directories. The chain ends at a cycle or an offset outside `data`."""
        chain: list[Directory] = []
        visited: set[int] = set()
        pointer = self.pointer_struct
        link_offset = pointer.size
        while link_offset + pointer.size <= len(data):
            directory = self.read_directory(
                data, pointer.unpack_from(data, link_offset)[0], visited
            )
            if directory is None:
                break
            chain.append(directory)
            link_offset = directory.end_offset - pointer.size
        return chain

    def read_directory(
        self, data: Buffer, offset: int, visited: set[int], depth: int = 0
    ) -> Directory | None:
        record = self._record_struct
        table_start = offset + self._count_struct.size
        if offset < 8 or offset in visited or table_start > len(data) or depth > MAX_DEPTH:
            return None
        visited.add(offset)
        declared_count = self._count_struct.unpack_from(data, offset)[0]
        entry_count = min(declared_count, (len(data) - table_start) // record.size)
        table_end = table_start + entry_count * record.size
        directory = Directory({}, offset, table_end + self.pointer_struct.size)
        remaining_bytes = 2 * len(data)  # bounds the memory that overlapping values can take
        for record_offset in range(table_start, table_end, record.size):
            tag, field_type, count, inline = record.unpack_from(data, record_offset)
            size = count * TYPE_SIZES.get(field_type, 0)
            start = record_offset + record.size - len(inline)
            if size > len(inline):
                (start,) = self.pointer_struct.unpack(inline)
            if not size or start + size > len(data) or size > remaining_bytes:
                continue
            remaining_bytes -= size
            entry = Entry(field_type, bytes(data[start : start + size]), start)
            if tag in (EXIF_IFD, GPS_IFD, INTEROPERABILITY_IFD):
                child_offset = int(next(iter(self.unpack_values(entry)), 0))
                child = self.read_directory(data, child_offset, visited, depth + 1)
                entry.children = child or Directory()
            directory.entries[tag] = entry
        return directory

    def serialize_directory(self, entries: Entries, offset: int) -> tuple[bytes, int]:
        """Return the IFD and its values for the even `offset`, and its next-IFD link's offset."""
        pointer = self.pointer_struct
        table = self._count_struct.pack(len(entries))
        link_offset = offset + len(table) + len(entries) * self._record_struct.size
        values = bytearray()
        for tag, entry in sorted(entries.items()):
            value_offset = link_offset + pointer.size + len(values)
            if entry.children is not None:
                values += self.serialize_directory(entry.children.entries, value_offset)[0]
                entry = self.create_offsets_entry([value_offset])
            inline = entry.value
            if len(inline) > pointer.size:
                inline = pointer.pack(value_offset)
                values += entry.relocate_value(value_offset) + bytes(len(entry.value) % 2)
            count = len(entry.value) // TYPE_SIZES[entry.field_type]
            table += self._record_struct.pack(tag, entry.field_type, count, inline)
        return table + bytes(pointer.size) + values, link_offset
