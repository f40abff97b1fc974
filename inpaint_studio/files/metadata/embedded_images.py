"""Detecting images inside metadata by their content, whatever field holds them."""

import binascii
import re
from collections.abc import Iterator

from inpaint_studio.files.metadata.ifd import IMAGE_DATA_TAGS, Layout

Span = tuple[int, int]  # start and stop offsets

# Minolta and Sony overwrite the first byte of a preview, so SOI is matched from its second byte.
JPEG_START = re.compile(rb"\xd8(?=\xff[\xc0-\xcf\xdb\xdd\xe0-\xef\xfe])")
JPEG_SEGMENT = re.compile(rb"\xff{1,16}([\xc0-\xcf\xda-\xdd\xe0-\xef\xfe])(..)", re.DOTALL)
END_OF_SCAN = re.compile(rb"\xff[^\0\xd0-\xd7\xff]")
SCAN_MARKER = b"\xda"
END_OF_IMAGE = b"\xff\xd9"
PNG_END = b"IEND\xaeB`\x82"
OTHER_SIGNATURES = re.compile(
    rb"\x89PNG\r\n\x1a\n|GIF8[79]a|RIFF....WEBPVP8|8BPS\0[\1\2]\0{6}|\0\0\0\x0c(jP  |JXL )\r\n"
    rb"|\xff\x4f\xff\x51\0[\x29\x2c\x2f\x32]|BM....\0{4}..\0\0[\x0c\x28\x38\x6c\x7c]\0\0\0"
    rb"|\0\0\0.ftyp(avi[fs]|he[iv][cxms]|m[is]f1|mp4[12]|iso[m2-6]|qt  )",
    re.DOTALL,
)
BASE64_RUN = re.compile(rb"[A-Za-z0-9+/]{32,}")
HEX_RUN = re.compile(rb"[0-9A-Fa-f]{48,}")
IGNORED_IN_TEXT = re.compile(rb"&#\w{1,4};|[\s\0]+")
FROM_URL_SAFE_BASE64 = bytes.maketrans(b"-_", b"+/")


def find_jpeg_spans(data: bytes) -> Iterator[Span]:
    """Yield the spans of JPEG streams whose segments are valid up to a scan."""
    position = 0
    visited: set[int] = set()
    while match := JPEG_START.search(data, position):
        stop = _find_jpeg_end(data, match.end(), visited)
        if stop:
            yield max(match.start() - 1, 0), stop
        position = stop or match.end()


def _find_jpeg_end(data: bytes, position: int, visited: set[int]) -> int | None:
    """Return the end of the last scan, or None without one. `visited` keeps the search linear."""
    stop = None
    while position not in visited and (segment := JPEG_SEGMENT.match(data, position)):
        visited.add(position)
        length = int.from_bytes(segment[2])
        position = segment.start(2) + length
        if length < 2 or position > len(data):
            break
        if segment[1] == SCAN_MARKER:
            if length < 8 or length != 6 + 2 * data[segment.end()]:
                break
            marker = END_OF_SCAN.search(data, position)
            position = stop = marker.start() if marker else len(data)
    return position + 2 if stop and data.startswith(END_OF_IMAGE, position) else stop


def find_image_spans(data: bytes) -> list[Span]:
    """Return the spans of binary images. One of unknown length extends to the end of `data`."""
    spans = list(find_jpeg_spans(data))
    position = 0
    while match := OTHER_SIGNATURES.search(data, position):
        position = len(data)
        if match[0].startswith(b"\x89PNG") and (end := data.find(PNG_END, match.end())) >= 0:
            position = end + len(PNG_END)
        elif match[0].startswith(b"RIFF"):
            position = min(match.start() + 8 + int.from_bytes(match[0][4:8], "little"), position)
        spans.append((match.start(), position))
    return spans


def erase_images(data: bytes) -> bytes:
    """Return `data` at the same length, with each binary image overwritten by zeros."""
    result = bytearray(data)
    for start, stop in find_image_spans(data):
        result[start:stop] = bytes(stop - start)
    return bytes(result)


def contains_image(data: bytes) -> bool:
    """Return whether `data` holds an image as binary, Base64 or hexadecimal."""
    return _contains_binary_image(data) or contains_encoded_image(data)


def contains_encoded_image(text: bytes) -> bool:
    return any(map(_contains_binary_image, _decode_runs(text)))


def _decode_runs(text: bytes) -> Iterator[bytes]:
    """Yield each Base64 or hexadecimal run of `text`, decoded at every alignment."""
    text = IGNORED_IN_TEXT.sub(b"", text)
    for pattern, group_size, decode in (
        (BASE64_RUN, 4, binascii.a2b_base64),
        (HEX_RUN, 2, binascii.a2b_hex),
    ):
        for run in pattern.findall(text.translate(FROM_URL_SAFE_BASE64)):
            for start in range(group_size):
                yield decode(run[start : len(run) - (len(run) - start) % group_size])


def _contains_binary_image(data: bytes) -> bool:
    if data.startswith((b"II*\0", b"MM\0*")):  # EXIF has this header too, but no image data
        for directory in Layout.from_header(data).read_chain(data):
            if any(offsets_tag in directory.entries for offsets_tag, _ in IMAGE_DATA_TAGS):
                return True
    return bool(find_image_spans(data))
