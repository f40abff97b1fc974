"""JPEG 2000, as a JP2 file or a bare codestream."""

import struct
from pathlib import Path

import imagecodecs
import numpy as np

from inpaint_studio.core.arrays import Pixels
from inpaint_studio.core.errors import InputError
from inpaint_studio.core.parallel import THREAD_COUNT
from inpaint_studio.files import codings
from inpaint_studio.files.decoded_image import (
    DecodedImage,
    DecodeResult,
    Metadata,
    WriteRequest,
    check_size,
    select_present,
)
from inpaint_studio.files.formats.isobmff import Box, parse_boxes, serialize_boxes
from inpaint_studio.files.formats.lossy import encode_to_target_psnr
from inpaint_studio.files.metadata import content, exif

METADATA_UUIDS = {
    "exif": b"JpgTiffExif->JP2",
    "xmp": bytes.fromhex("be7acfcb97a942e89c71999491e3afac"),
    "iptc": bytes.fromhex("33c7a4d2b81d4723a0baf1a3e097ad38"),
}
COPIED_BOX_TYPES = (b"xml ", b"jp2i", b"uuid", b"uinf", b"asoc", b"lbl ")
CODESTREAM_SIGNATURE = b"\xff\x4f\xff\x51"
CODING_STYLE_MARKER = b"\xff\x52"
CMYK_COLOUR_SPECIFICATION = b"\1\0\0\0\0\0\x0c"
LOSSY_LEVELS_DB = (46, 49, 53, 58, 64)  # OpenJPEG's target for the mean over the whole image
LOSSLESS_LEVEL = 0
METRES_PER_INCH = 0.0254


def read_file(path: Path) -> DecodeResult:
    data = path.read_bytes()
    is_bare = data.startswith(CODESTREAM_SIGNATURE)
    boxes = [(b"jp2c", data)] if is_bare else parse_boxes(data)
    codestreams = [payload for box_type, payload in boxes if box_type == b"jp2c"]
    if not codestreams:
        raise InputError("it has no codestream box")
    codestream = codestreams[0]
    header = dict(parse_boxes(dict(boxes).get(b"jp2h", b"")))
    right, bottom, left, top = struct.unpack_from(">4I", codestream, 8)
    channel_count, precision = struct.unpack_from(">HB", codestream, 40)
    check_size(bottom - top, right - left, channel_count)
    if precision > 15:
        raise InputError("its samples are signed or deeper than 16 bits; convert it first")
    bit_depth = 8 if b"pclr" in header else precision + 1
    levels = [LOSSLESS_LEVEL] if _is_reversible(codestream) else LOSSY_LEVELS_DB
    colour_specification = header.get(b"colr", b"\1")
    is_cmyk = colour_specification == CMYK_COLOUR_SPECIFICATION
    blocks = {payload[:16]: payload[16:] for box_type, payload in boxes if box_type == b"uuid"}
    metadata = Metadata(
        icc=colour_specification[3:] if colour_specification[0] > 1 else b"",
        exif=exif.strip_prefix(blocks.get(METADATA_UUIDS["exif"], b"")),
        xmp=blocks.get(METADATA_UUIDS["xmp"], b""),
        iptc=blocks.get(METADATA_UUIDS["iptc"], b""),
        dpi=_read_dpi(header.get(b"res ", b"")),
    )
    other_boxes = [
        (box_type, payload)
        for box_type, payload in boxes
        if box_type in COPIED_BOX_TYPES and payload[:16] not in METADATA_UUIDS.values()
    ]
    samples = codings.Samples(_decode_samples(data), codings.select_depth_codings(bit_depth))
    picture = DecodedImage.from_pixels(samples.decode_pixels(), metadata)
    if is_cmyk:
        picture = DecodedImage(picture.pixels, "cmyk", channel_count > 4, metadata)

    def rewrite_file(request: WriteRequest) -> None:
        scrubber = request.metadata_filter
        encoded, notes = encode_to_target_psnr(
            samples.apply_edit(request),
            levels,
            lambda values, level: _encode_samples(values, bit_depth, level, is_cmyk),
            _decode_samples,
            peak_value=2**bit_depth - 1,
        )
        scrubber.notes += notes
        kept_boxes = [
            (box_type, payload)
            for box_type, payload in other_boxes
            if scrubber.accept_field(f"JPEG 2000 box {box_type.decode().strip()}", payload)
        ]
        if is_bare:
            output = dict(parse_boxes(encoded))[b"jp2c"]
        else:
            output_metadata = metadata.apply_filter(scrubber)
            output = _add_metadata(encoded, output_metadata, header.get(b"res "), kept_boxes)
        request.output_path.write_bytes(output)

    return DecodeResult(
        picture,
        exif.get_orientation(metadata.exif),
        rewrite_file,
        lost_content=select_present({content.OTHER_FRAMES: len(codestreams) > 1}),
        format_specific_content=select_present({"the XML and vendor boxes": other_boxes}),
    )


def _is_reversible(codestream: bytes) -> bool:
    offset = 2
    while offset < len(codestream) and not codestream.startswith(CODING_STYLE_MARKER, offset):
        offset += 2 + int.from_bytes(codestream[offset + 2 : offset + 4])
    return codestream[offset + 13] == 1


def _read_dpi(resolution_payload: bytes) -> tuple[float, float] | None:
    for _, payload in parse_boxes(resolution_payload):
        y_count, y_divisor, x_count, x_divisor, y_exponent, x_exponent = struct.unpack(
            ">4H2b", payload
        )
        if y_divisor and x_divisor:
            return (
                x_count / x_divisor * 10**x_exponent * METRES_PER_INCH,
                y_count / y_divisor * 10**y_exponent * METRES_PER_INCH,
            )
    return None


def _decode_samples(data: bytes) -> Pixels:
    return np.atleast_3d(imagecodecs.jpeg2k_decode(data, planar=False, numthreads=THREAD_COUNT))


def _encode_samples(samples: Pixels, bit_depth: int, level: int, is_cmyk: bool) -> bytes:
    encoded = imagecodecs.jpeg2k_encode(
        np.ascontiguousarray(samples if samples.shape[2] > 1 else samples[..., 0]),
        level,
        codecformat="jp2",
        colorspace="CMYK" if is_cmyk else None,
        planar=False,
        bitspersample=bit_depth,
        reversible=level == LOSSLESS_LEVEL,
        numthreads=THREAD_COUNT,
    )
    return bytes(encoded)


def _add_metadata(
    data: bytes, metadata: Metadata, resolution_payload: bytes | None, other_boxes: list[Box]
) -> bytes:
    boxes = dict(parse_boxes(data))
    header = dict(parse_boxes(boxes[b"jp2h"]))
    if metadata.icc:
        header[b"colr"] = b"\2\0\0" + metadata.icc
    if resolution_payload:
        header[b"res "] = resolution_payload
    boxes[b"jp2h"] = serialize_boxes(*header.items())
    codestream = boxes.pop(b"jp2c")
    blocks = {uuid: getattr(metadata, name) for name, uuid in METADATA_UUIDS.items()}
    metadata_boxes = [(b"uuid", uuid + block) for uuid, block in blocks.items() if block]
    return serialize_boxes(*boxes.items(), *metadata_boxes, *other_boxes, (b"jp2c", codestream))


def create_file(decoded_image: DecodedImage, path: Path) -> None:
    resolution_payload = None
    if dpi := decoded_image.metadata.dpi:
        x_dpi, y_dpi = (min(round(value), 0xFFFF) for value in dpi)
        capture_resolution = struct.pack(">4H2b", y_dpi, 254, x_dpi, 254, 4, 4)
        resolution_payload = serialize_boxes((b"resc", capture_resolution))
    data = _encode_samples(
        decoded_image.pixels, 8 * decoded_image.pixels.itemsize, LOSSLESS_LEVEL, False
    )
    path.write_bytes(_add_metadata(data, decoded_image.metadata, resolution_payload, []))
