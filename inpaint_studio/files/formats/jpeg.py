"""JPEG. `jpeg_blocks` edits the image data, and `jpeg_metadata` handles the other segments."""

import struct
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image, JpegImagePlugin

from inpaint_studio.files.decoded_image import (
    PILLOW_MODES,
    DecodedImage,
    DecodeResult,
    WriteRequest,
    check_size,
    copy_pixels,
    select_present,
)
from inpaint_studio.files.formats import jpeg_blocks, jpeg_metadata
from inpaint_studio.files.formats.jpeg_metadata import ADOBE, JFIF, has_type
from inpaint_studio.files.formats.jpeg_segments import (
    FRAME_MARKERS,
    parse_segments,
    serialize_segments,
)
from inpaint_studio.files.metadata import content, exif

NEW_FILE_QUALITY = 95
COLOUR_MODELS = {mode: colour_model for colour_model, mode in PILLOW_MODES.items()}


def read_file(path: Path) -> DecodeResult:
    return decode_bytes(path.read_bytes())


def decode_bytes(data: bytes) -> DecodeResult:
    segments, trailer_data = parse_segments(data)
    metadata_segments = [item for item in segments if item.is_metadata]
    image_segments = [
        item for item in segments if not item.is_metadata or has_type(item, JFIF, ADOBE)
    ]
    for frame in (item for item in segments if item.marker in FRAME_MARKERS):
        check_size(*struct.unpack_from(">HH", frame.payload, 1))
    image_data = serialize_segments(image_segments, add_eoi=trailer_data is not None)
    image = JpegImagePlugin.JpegImageFile(BytesIO(image_data))
    metadata, unreadable_content = jpeg_metadata.read_metadata(metadata_segments)
    metadata = replace(metadata, dpi=image.info.get("dpi"))
    trailer = jpeg_metadata.classify_trailer(trailer_data or b"", metadata_segments, metadata.xmp)

    def rewrite_file(request: WriteRequest) -> None:
        scrubber = request.metadata_filter
        output_segments = [
            *jpeg_metadata.filter_segments(metadata_segments, metadata, scrubber),
            *jpeg_blocks.patch_blocks(
                image_segments, request.original_pixels, request.edited_pixels
            ),
        ]
        output = serialize_segments(output_segments)
        if trailer.kept_data and scrubber.accept_field("JPEG trailer", trailer.kept_data):
            output += trailer.kept_data
        request.output_path.write_bytes(output)

    # imagecodecs decodes straight into an array, at half the cost. Only Pillow inverts Adobe's
    # CMYK, and refuses a truncated scan.
    if image.mode == "CMYK" or trailer_data is None:
        pixels = copy_pixels(image)
    else:
        pixels = np.atleast_3d(imagecodecs.jpeg8_decode(image_data))
    has_vendor_data = trailer.kept_data or jpeg_metadata.list_vendor_segments(metadata_segments)
    has_credentials = jpeg_metadata.CREDENTIALS.extract_payloads(metadata_segments)
    return DecodeResult(
        DecodedImage(pixels, COLOUR_MODELS[image.mode], False, metadata),
        exif.get_orientation(metadata.exif),
        rewrite_file,
        lost_content=trailer.lost_content + unreadable_content,
        removed_content=(
            trailer.removed_content + select_present({content.CREDENTIALS: has_credentials})
        ),
        format_specific_content=select_present({content.VENDOR_DATA: has_vendor_data}),
    )


def create_file(decoded_image: DecodedImage, path: Path, quality: int | None) -> None:
    metadata = decoded_image.metadata
    size = decoded_image.pixels.shape[1::-1]
    buffer = BytesIO()
    Image.frombytes(
        PILLOW_MODES[decoded_image.colour_model], size, decoded_image.pixels.tobytes()
    ).save(
        buffer,
        "JPEG",
        quality=quality or NEW_FILE_QUALITY,
        subsampling=0,
        dpi=metadata.dpi or (0, 0),
        icc_profile=metadata.icc,
    )
    segments, _ = parse_segments(buffer.getvalue())
    index = int(has_type(segments[0], JFIF))
    segments[index:index] = jpeg_metadata.create_segments(metadata)
    path.write_bytes(serialize_segments(segments))
