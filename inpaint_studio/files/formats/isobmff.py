"""The box structure of HEIF, AVIF, JPEG 2000 and JPEG XL files."""

from inpaint_studio.core.errors import InputError
from inpaint_studio.files.decoded_image import TRUNCATED_FILE_MESSAGE

Box = tuple[bytes, bytes]  # the type and the payload


def parse_boxes(data: bytes, ignore_trailer: bool = False) -> list[Box]:
    """Return the boxes in `data`. With `ignore_trailer`, stop at an incomplete one."""
    boxes = []
    offset = 0
    while offset + 8 <= len(data):
        size = int.from_bytes(data[offset : offset + 4]) or len(data) - offset
        payload_start = offset + 8
        if size == 1:
            size = int.from_bytes(data[payload_start : payload_start + 8])
            payload_start += 8
        if not payload_start <= offset + size <= len(data):
            if ignore_trailer:
                break
            raise InputError(TRUNCATED_FILE_MESSAGE)
        boxes.append((data[offset + 4 : offset + 8], data[payload_start : offset + size]))
        offset += size
    return boxes


def serialize_boxes(*boxes: Box) -> bytes:
    return b"".join(
        (len(payload) + 8).to_bytes(4) + box_type + payload for box_type, payload in boxes
    )
