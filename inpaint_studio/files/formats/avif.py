"""AVIF, at 8, 10 or 12 bits."""

from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import AvifImagePlugin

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
from inpaint_studio.files.formats import heif_items
from inpaint_studio.files.formats.heif_items import Item, Reference
from inpaint_studio.files.formats.isobmff import Box, parse_boxes
from inpaint_studio.files.formats.lossy import encode_to_target_psnr
from inpaint_studio.files.metadata import content, exif

FILE_TYPE = b"avif\0\0\0\0avifmif1miaf"
LOSSY_QUALITIES = (70, 80, 88, 94, 99)
LOSSLESS_QUALITY = 100
COPIED_PROPERTY_TYPES = (b"clli", b"mdcv", b"pasp", *heif_items.TRANSFORM_PROPERTY_TYPES)
IDENTITY_MATRIX, BT_709_MATRIX, UNSPECIFIED = 0, 1, 2  # H.273 codes
# A round trip through libavif with these matrices shifts colours, so BT.709 replaces them.
BT_601_MATRICES = (UNSPECIFIED, 5, 6)
# The EXIF orientation, by `imir` axis (None without it) and by `irot` angle.
ORIENTATIONS = {None: (1, 8, 3, 6), 0: (4, 5, 2, 7), 1: (2, 7, 4, 5)}


@dataclass(frozen=True)
class EncoderSettings:
    bit_depth: int
    pixel_format: str
    matrix: int
    properties: tuple[Box, ...] = ()
    quality: int | None = None  # None selects the lowest that reaches the target PSNR


def read_file(path: Path) -> DecodeResult:
    data = path.read_bytes()
    if container := heif_items.parse_container(data):
        primary_item = container.primary_item
        exif_block = container.read_exif()
        packet = container.read_xmp()
        has_iptc = container.read_metadata_item(b"iptc")
        lost_content = container.list_lost_content() + select_present({"the IPTC tags": has_iptc})
        removed_content = container.list_removed_content()
        data = heif_items.serialize_container(container.extract_primary_image(), FILE_TYPE)
        orientation = _get_orientation(primary_item)
    else:  # an image sequence without a still image
        primary_item = Item(b"av01")
        tags = AvifImagePlugin.AvifImageFile(BytesIO(data)).info
        exif_block = tags.get("exif", b"")
        packet = tags.get("xmp", b"")
        lost_content = (content.OTHER_FRAMES,)
        removed_content = ()
        orientation = 1
    info = imagecodecs.avif_info(data, 0)
    check_size(*info["shape"][:2])
    settings = EncoderSettings(
        bit_depth=info["bitspersample"],
        pixel_format=info["pixelformat"].name,
        matrix=BT_709_MATRIX if info["matrix"] in BT_601_MATRICES else info["matrix"],
        properties=tuple(box for box in primary_item.properties if box[0] in COPIED_PROPERTY_TYPES),
    )
    metadata = Metadata(
        icc=info["iccprofile"] or b"",
        exif=exif.strip_prefix(exif_block),
        xmp=packet,
        cicp=(int(info["primaries"]), int(info["transfer"])),
    )
    stored = np.atleast_3d(imagecodecs.avif_decode(data, 0, numthreads=THREAD_COUNT))
    samples = codings.Samples(stored, codings.select_depth_codings(settings.bit_depth))

    def rewrite_file(request: WriteRequest) -> None:
        output_metadata = metadata.apply_filter(request.metadata_filter)
        output, notes = _encode_samples(samples.apply_edit(request), output_metadata, settings)
        request.output_path.write_bytes(output)
        request.metadata_filter.notes += notes

    picture = DecodedImage.from_pixels(samples.decode_pixels(), metadata)
    return DecodeResult(picture, orientation, rewrite_file, lost_content, removed_content)


def _get_orientation(item: Item) -> int:
    """Return the EXIF equivalent of the item's transforms. AVIF ignores the EXIF tag itself."""
    mirror = item.get_property(b"imir")
    angle = int.from_bytes(item.get_property(b"irot")[:1]) & 3
    return ORIENTATIONS[mirror[0] & 1 if mirror else None][angle]


def _encode_samples(
    samples: Pixels, metadata: Metadata, settings: EncoderSettings
) -> tuple[bytes, list[str]]:
    primaries, transfer = metadata.cicp or (UNSPECIFIED, UNSPECIFIED)

    def encode(values: Pixels, quality: int) -> bytes:
        encoded = imagecodecs.avif_encode(
            np.ascontiguousarray(values),
            quality,
            speed=8,
            bitspersample=settings.bit_depth,
            pixelformat=settings.pixel_format if values.shape[2] > 2 else None,
            primaries=primaries,
            transfer=transfer,
            matrix=settings.matrix,
            numthreads=THREAD_COUNT,
        )
        return bytes(encoded)

    if settings.quality:
        return _add_metadata(encode(samples, settings.quality), metadata, settings.properties), []
    # Only lossless files use the identity matrix.
    qualities = [LOSSLESS_QUALITY] if settings.matrix == IDENTITY_MATRIX else LOSSY_QUALITIES
    peak_value = 2**settings.bit_depth - 1
    data, notes = encode_to_target_psnr(
        samples, qualities, encode, imagecodecs.avif_decode, peak_value
    )
    return _add_metadata(data, metadata, settings.properties), notes


def _add_metadata(data: bytes, metadata: Metadata, properties: tuple[Box, ...]) -> bytes:
    """Add to an encoded file the properties and metadata items that imagecodecs cannot write."""
    container = heif_items.parse_container(data)
    if container is None:
        raise InputError("the AVIF encoder wrote no primary item")
    transforms = tuple(box for box in properties if box[0] in heif_items.TRANSFORM_PROPERTY_TYPES)
    container.primary_item.properties += tuple(box for box in properties if box not in transforms)
    if metadata.icc:
        container.primary_item.properties += ((b"colr", b"prof" + metadata.icc),)
    for item in container.items.values():  # transforms apply to the alpha item too
        item.properties += transforms
    for item in (
        Item(b"Exif", metadata.exif and bytes(4) + metadata.exif, description=b"Exif\0"),
        Item(b"mime", metadata.xmp, description=b"XMP\0" + heif_items.XMP_CONTENT_TYPE + b"\0"),
    ):
        if item.data:
            reference = Reference(b"cdsc", container.add_item(item), (container.primary_id,))
            container.references.append(reference)
    return heif_items.serialize_container(container, dict(parse_boxes(data))[b"ftyp"])


def create_file(decoded_image: DecodedImage, path: Path, quality: int | None) -> list[str]:
    bit_depth = 12 if decoded_image.pixels.dtype == np.uint16 else 8
    samples = decoded_image.pixels
    for coding in codings.select_depth_codings(bit_depth):
        samples = coding.encode(samples)
    settings = EncoderSettings(bit_depth, "YUV444", BT_709_MATRIX, quality=quality)
    data, notes = _encode_samples(samples, decoded_image.metadata, settings)
    path.write_bytes(data)
    return notes
