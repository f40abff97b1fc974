"""Parsing and serializing the marker segments of a JPEG file."""

import re
import struct
from collections.abc import Iterable
from dataclasses import dataclass

from inpaint_studio.core.errors import InputError
from inpaint_studio.files.decoded_image import TRUNCATED_FILE_MESSAGE

SOS, EOI, COM, DHT, DQT, APP0, APP14 = 0xDA, 0xD9, 0xFE, 0xC4, 0xDB, 0xE0, 0xEE
DRI = 0xDD
BASELINE_FRAME_MARKERS = (0xC0, 0xC1)
FRAME_MARKERS = (0xC0, 0xC1, 0xC2, 0xC9, 0xCA)
PROGRESSIVE_FRAME_MARKERS = (0xC2, 0xCA)
COMPONENT_IDS = slice(6, None, 3)  # in a frame header's payload
MARKER_PATTERN = re.compile(rb"\xff[^\0\x01\xd0-\xd8\xff]")
MAX_PAYLOAD_BYTES = 65533
MAX_EXIF_BYTES = MAX_PAYLOAD_BYTES - len(b"Exif\0\0")


@dataclass(frozen=True)
class Segment:
    marker: int
    payload: bytes
    scan_data: bytes = b""  # the entropy-coded data after an SOS header

    @property
    def is_metadata(self) -> bool:
        return APP0 <= self.marker <= APP0 + 15 or self.marker == COM

    def __bytes__(self) -> bytes:
        header = struct.pack(">BBH", 0xFF, self.marker, len(self.payload) + 2)
        return header + self.payload + self.scan_data


def parse_segments(data: bytes) -> tuple[list[Segment], bytes | None]:
    """Return the segments of the first image, and the trailer after its EOI (None without EOI)."""
    segments: list[Segment] = []
    match = MARKER_PATTERN.search(data, 2)
    while match:
        start = match.end()
        marker = data[start - 1]
        if marker == EOI:
            return segments, data[start:]
        stop = start + int.from_bytes(data[start : start + 2])
        if stop > len(data):
            raise InputError(TRUNCATED_FILE_MESSAGE)
        match = MARKER_PATTERN.search(data, stop)
        scan_data = data[stop : match.start() if match else None] if marker == SOS else b""
        segments.append(Segment(marker, data[start + 2 : stop], scan_data))
    return segments, None


def get_frame(segments: Iterable[Segment]) -> Segment:
    return next(segment for segment in segments if segment.marker in FRAME_MARKERS)


def serialize_segments(segments: Iterable[Segment], add_eoi: bool = True) -> bytes:
    return b"".join([b"\xff\xd8", *map(bytes, segments), b"\xff\xd9" * add_eoi])
