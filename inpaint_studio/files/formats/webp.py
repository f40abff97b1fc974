"""WebP, lossless or lossy."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, WebPImagePlugin

from inpaint_studio.core.arrays import Pixels
from inpaint_studio.files.decoded_image import (
    DecodedImage,
    DecodeResult,
    Metadata,
    WriteRequest,
    check_size,
    copy_pixels,
    select_present,
)
from inpaint_studio.files.formats.lossy import encode_to_target_psnr
from inpaint_studio.files.metadata import content, exif

LOSSY_QUALITIES = (82, 88, 93, 97, 100)
LOSSLESS_EFFORT = 75
CREDENTIALS_CHUNK_TYPE = b"C2PA"
KNOWN_CHUNK_TYPES = {
    *(b"VP8 ", b"VP8L", b"VP8X", b"ALPH", b"ANIM", b"ANMF", b"ICCP", b"EXIF", b"XMP "),
    CREDENTIALS_CHUNK_TYPE,
}


def _list_chunk_types(data: bytes) -> Iterator[bytes]:
    """Yield the type of each chunk, including those inside animation frames."""
    offset = 12
    end_offset = min(len(data), 8 + int.from_bytes(data[4:8], "little"))
    while offset + 8 <= end_offset:
        chunk_type = data[offset : offset + 4]
        size = int.from_bytes(data[offset + 4 : offset + 8], "little")
        offset += 24 if chunk_type == b"ANMF" else 8 + size + size % 2
        yield chunk_type


def _decode_pixels(data: bytes) -> Pixels:
    return np.asarray(WebPImagePlugin.WebPImageFile(BytesIO(data)))


def read_file(path: Path) -> DecodeResult:
    data = path.read_bytes()
    if data[12:16] == b"VP8X":
        check_size(
            *(1 + int.from_bytes(data[offset : offset + 3], "little") for offset in (27, 24))
        )
    image = WebPImagePlugin.WebPImageFile(BytesIO(data))
    chunk_types = list(_list_chunk_types(data))
    is_lossy = next(item for item in chunk_types if item in (b"VP8 ", b"VP8L")) == b"VP8 "
    metadata = Metadata(
        icc=image.info.get("icc_profile", b""),
        exif=exif.strip_prefix(image.info.get("exif", b"")),
        xmp=image.info.get("xmp", b""),
    )

    def rewrite_file(request: WriteRequest) -> None:
        output_metadata = metadata.apply_filter(request.metadata_filter)
        notes = _write_file(request.output_path, request.edited_pixels, output_metadata, is_lossy)
        request.metadata_filter.notes += notes

    lost_content = {
        content.OTHER_FRAMES: image.n_frames > 1,
        content.VENDOR_DATA: set(chunk_types) - KNOWN_CHUNK_TYPES,
    }
    return DecodeResult(
        DecodedImage.from_pixels(copy_pixels(image), metadata),
        exif.get_orientation(metadata.exif),
        rewrite_file,
        select_present(lost_content),
        select_present({content.CREDENTIALS: CREDENTIALS_CHUNK_TYPE in chunk_types}),
    )


def _write_file(
    path: Path, pixels: Pixels, metadata: Metadata, is_lossy: bool, fixed_quality: int | None = None
) -> list[str]:
    def encode(values: Pixels, quality: int) -> bytes:
        buffer = BytesIO()
        Image.fromarray(values).save(
            buffer,
            "WEBP",
            lossless=not is_lossy,
            exact=True,
            quality=quality,
            icc_profile=metadata.icc,
            exif=metadata.exif,
            xmp=metadata.xmp,
        )
        return buffer.getvalue()

    if fixed_quality:
        path.write_bytes(encode(pixels, fixed_quality))
        return []
    qualities = LOSSY_QUALITIES if is_lossy else [LOSSLESS_EFFORT]
    data, notes = encode_to_target_psnr(pixels, qualities, encode, _decode_pixels)
    path.write_bytes(data)
    return notes


def create_file(decoded_image: DecodedImage, path: Path, quality: int | None) -> list[str]:
    return _write_file(
        path, decoded_image.pixels, decoded_image.metadata, is_lossy=True, fixed_quality=quality
    )
