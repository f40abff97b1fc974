"""Photoshop image resources, and the IPTC datasets that one of them holds."""

import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

IPTC, ICC, EXIF, EXIF_3, XMP, IPTC_DIGEST = 0x404, 0x40F, 0x422, 0x423, 0x424, 0x425
THUMBNAILS = (0x409, 0x40C)
PATHS = (0x401, *range(0x7D0, 0xBB6))  # the working path, and saved paths
CLIPPING_PATH_NAME = 0xBB7
SIGNATURES = (b"8BIM", b"PHUT", b"DCSR", b"AgHg", b"MeSa")
PATH_RECORD = struct.Struct(">H6i")  # a selector and three (y, x) points
KNOT_SELECTORS = (1, 2, 4, 5)
FIXED_POINT_ONE = 1 << 24  # path coordinates are fractions of the image size
IPTC_MARKER = 0x1C


class Resource(NamedTuple):
    identifier: int
    data: bytes
    name: bytes = b"\0\0"  # a padded Pascal string
    signature: bytes = b"8BIM"


def parse_resources(block: bytes) -> Iterator[Resource]:
    offset = 0
    while block.startswith(SIGNATURES, offset) and offset + 12 <= len(block):
        name_end = offset + 6 + (block[offset + 6] + 2) // 2 * 2
        size = int.from_bytes(block[name_end : name_end + 4])
        yield Resource(
            identifier=int.from_bytes(block[offset + 4 : offset + 6]),
            data=block[name_end + 4 : name_end + 4 + size],
            name=block[offset + 6 : name_end],
            signature=block[offset : offset + 4],
        )
        offset = name_end + 4 + size + size % 2


def serialize_resources(resources: Iterable[Resource]) -> bytes:
    return b"".join(
        signature
        + identifier.to_bytes(2)
        + name
        + len(data).to_bytes(4)
        + data
        + bytes(len(data) % 2)
        for identifier, data, name, signature in resources
    )


def extract_iptc(block: bytes) -> bytes:
    resources = parse_resources(block)
    return next((resource.data for resource in resources if resource.identifier == IPTC), b"")


def extract_own_resources(block: bytes) -> bytes:
    """Return the resources of `block` that are not copies of metadata with a field of its own."""
    copies = (IPTC, IPTC_DIGEST, ICC, EXIF, EXIF_3, XMP)
    resources = parse_resources(block)
    return serialize_resources(item for item in resources if item.identifier not in copies)


def prepend_iptc(block: bytes, iptc: bytes) -> bytes:
    return serialize_resources([Resource(IPTC, iptc)]) + block if iptc else block


def has_paths(block: bytes) -> bool:
    return any(resource.identifier in PATHS for resource in parse_resources(block))


def transform_paths(block: bytes, row_step: int, column_step: int, transpose: bool) -> bytes:
    """Return `block` with its paths mirrored on each axis whose step is -1, then transposed."""
    resources = []
    for resource in parse_resources(block):
        data = bytearray(resource.data)
        record_count = len(data) // PATH_RECORD.size if resource.identifier in PATHS else 0
        for offset in range(0, record_count * PATH_RECORD.size, PATH_RECORD.size):
            selector, *coordinates = PATH_RECORD.unpack_from(data, offset)
            if selector in KNOT_SELECTORS:
                for index in (0, 2, 4):
                    y, x = coordinates[index : index + 2]
                    y = y if row_step > 0 else min(FIXED_POINT_ONE - y, 2**31 - 1)
                    x = x if column_step > 0 else min(FIXED_POINT_ONE - x, 2**31 - 1)
                    coordinates[index : index + 2] = (x, y) if transpose else (y, x)
                PATH_RECORD.pack_into(data, offset, selector, *coordinates)
        resources.append(resource._replace(data=bytes(data)))
    return serialize_resources(resources)


def split_iptc(block: bytes) -> Iterator[tuple[tuple[int, int] | None, bytes]]:
    """Yield each dataset's (record, number) key and bytes. Trailing bytes have the key None."""
    offset = 0
    while offset + 5 <= len(block) and block[offset] == IPTC_MARKER:
        value_start = offset + 5
        size = int.from_bytes(block[offset + 3 : value_start])
        if size & 0x8000:  # the length of an extended size field
            value_start += size & 0x7FFF
            size = int.from_bytes(block[offset + 5 : value_start])
        yield (block[offset + 1], block[offset + 2]), block[offset : value_start + size]
        offset = value_start + size
    if offset < len(block):
        yield None, block[offset:]
