"""PNG. Libraries encode the pixels, and the file's other chunks are copied."""

import struct
import zlib
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image, PngImagePlugin

from inpaint_studio.core.arrays import Pixels
from inpaint_studio.core.errors import InputError
from inpaint_studio.files import codings
from inpaint_studio.files.decoded_image import (
    TRUNCATED_FILE_MESSAGE,
    DecodedImage,
    DecodeResult,
    WriteRequest,
    check_size,
    copy_pixels,
    select_present,
)
from inpaint_studio.files.formats import png_metadata
from inpaint_studio.files.formats.png_metadata import Chunk
from inpaint_studio.files.metadata import content, exif

SIGNATURE = b"\x89PNG\r\n\x1a\n"
INDEXED_COLOUR_TYPE = 3
LOST_CHUNKS = {b"acTL": content.OTHER_FRAMES, b"mkBF": content.LAYERS, b"gdAT": content.GAIN_MAP}


def _parse_chunks(data: bytes) -> list[Chunk]:
    chunks = []
    offset = len(SIGNATURE)
    while offset + 12 <= len(data):
        size, chunk_type = struct.unpack_from(">I4s", data, offset)
        payload = data[offset + 8 : offset + 8 + size]
        offset += 12 + size
        if chunk_type == b"IEND":
            break
        if offset > len(data):
            raise InputError(TRUNCATED_FILE_MESSAGE)
        checksum = int.from_bytes(data[offset - 4 : offset])
        if chunk_type[:1].isupper() and zlib.crc32(payload, zlib.crc32(chunk_type)) != checksum:
            raise InputError("it is damaged (a checksum is wrong)")
        chunks.append((chunk_type, payload))
    return chunks


def _serialize_chunks(chunks: Iterable[Chunk]) -> bytes:
    parts = [SIGNATURE]
    for chunk_type, payload in (*chunks, (b"IEND", b"")):
        checksum = zlib.crc32(payload, zlib.crc32(chunk_type))
        parts += [len(payload).to_bytes(4), chunk_type, payload, checksum.to_bytes(4)]
    return b"".join(parts)


def _select_image_chunks(chunks: list[Chunk]) -> list[Chunk]:
    return [chunk for chunk in chunks if chunk[0] == b"IDAT"]


def read_file(path: Path) -> DecodeResult:
    data = path.read_bytes()
    chunks = _parse_chunks(data)
    trailer = data[len(SIGNATURE) + sum(12 + len(payload) for _, payload in chunks) + 12 :]
    payloads = dict(chunks)
    header = payloads[b"IHDR"]
    width, height, bit_depth, colour_type = struct.unpack_from(">IIBB", header)
    check_size(height, width)
    transparency = payloads.get(b"tRNS", b"")
    image_chunks = _select_image_chunks(chunks)
    is_indexed = colour_type == INDEXED_COLOUR_TYPE or bit_depth < 8
    if is_indexed:  # grey below 8 bits is also decoded as palette indices
        indexed_header = (b"IHDR", header[:9] + bytes([INDEXED_COLOUR_TYPE]) + header[10:])
        data = _serialize_chunks([indexed_header, (b"PLTE", bytes(3 << bit_depth)), *image_chunks])
        stored = copy_pixels(PngImagePlugin.PngImageFile(BytesIO(data)))
        table = payloads[b"PLTE"] if colour_type == INDEXED_COLOUR_TYPE else None
        palette = _build_palette(table, bit_depth, transparency)
        samples = codings.Samples(stored, (codings.create_palette_coding(palette),))
    else:
        data = _serialize_chunks([(b"IHDR", header[:13]), *image_chunks])
        stored = np.atleast_3d(imagecodecs.png_decode(data))
        samples = codings.Samples(stored, ())
        if stored.shape[2] in (1, 3) and len(transparency) == 2 * stored.shape[2]:
            key = np.frombuffer(transparency, ">u2").astype(stored.dtype)
            samples = codings.Samples(stored, (codings.create_colour_key_coding(key),))
    first_image_index = chunks.index(image_chunks[0])
    leading_chunks = png_metadata.select_copyable_chunks(chunks[:first_image_index])
    trailing_chunks = png_metadata.select_copyable_chunks(chunks[first_image_index:])

    def rewrite_file(request: WriteRequest) -> None:
        encoded_chunks = _encode_samples(samples.apply_edit(request), bit_depth * is_indexed)
        output_chunks = [
            (b"IHDR", header[:12] + b"\0"),  # not interlaced
            *png_metadata.filter_chunks(leading_chunks, request.metadata_filter),
            *_select_image_chunks(encoded_chunks),
            *png_metadata.filter_chunks(trailing_chunks, request.metadata_filter),
        ]
        request.output_path.write_bytes(_serialize_chunks(output_chunks))

    pixels = samples.decode_pixels()
    metadata = png_metadata.read_metadata(chunks, is_grey=pixels.shape[2] < 3)
    lost_content = {description: key in payloads for key, description in LOST_CHUNKS.items()}
    lost_content[content.TRAILER] = bool(trailer.strip(b"\0\r\n "))
    has_vendor_chunks = png_metadata.has_vendor_chunks(leading_chunks + trailing_chunks)
    return DecodeResult(
        DecodedImage.from_pixels(pixels, metadata),
        exif.get_orientation(metadata.exif),
        rewrite_file,
        lost_content=select_present(lost_content),
        removed_content=select_present({content.CREDENTIALS: b"caBX" in payloads}),
        format_specific_content=select_present({content.VENDOR_DATA: has_vendor_chunks}),
    )


def _build_palette(table: bytes | None, bit_depth: int, transparency: bytes) -> Pixels:
    """Return RGB or RGBA entries from the PLTE and tRNS payloads. No `table` means grey."""
    entry_count = 2**bit_depth
    if table is None:
        colours = np.linspace(0, 255, entry_count).astype(np.uint8).repeat(3).reshape(-1, 3)
        key = int.from_bytes(transparency)
        transparency = transparency and bytes(255 * (index != key) for index in range(entry_count))
    else:
        colours = np.frombuffer(table, np.uint8).reshape(-1, 3)[:entry_count]
    opacity = np.frombuffer(transparency.ljust(len(colours), b"\xff"), np.uint8)[: len(colours)]
    return np.column_stack([colours, opacity]) if transparency else colours


def _encode_samples(samples: Pixels, index_bit_depth: int = 0) -> list[Chunk]:
    if not index_bit_depth:
        return _parse_chunks(bytes(imagecodecs.png_encode(np.ascontiguousarray(samples), level=6)))
    image = Image.frombytes("P", samples.shape[1::-1], samples.tobytes())
    image.putpalette(bytes(3 << index_bit_depth))
    buffer = BytesIO()
    image.save(buffer, "PNG", bits=index_bit_depth)
    return _parse_chunks(buffer.getvalue())


def create_file(decoded_image: DecodedImage, path: Path) -> None:
    chunks = _encode_samples(decoded_image.pixels)
    metadata_chunks = png_metadata.create_chunks(decoded_image.metadata)
    path.write_bytes(
        _serialize_chunks([chunks[0], *metadata_chunks, *_select_image_chunks(chunks)])
    )
