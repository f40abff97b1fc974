"""JPEG XL. A transcoded JPEG is edited as that JPEG and transcoded again, without loss."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from imagecodecs import JPEGXL

from inpaint_studio.core.arrays import Pixels
from inpaint_studio.core.errors import InputError
from inpaint_studio.core.parallel import THREAD_COUNT
from inpaint_studio.files import codings, colour
from inpaint_studio.files.decoded_image import (
    COLOUR_CHANNEL_COUNTS,
    ColourModel,
    DecodedImage,
    DecodeResult,
    Metadata,
    WriteRequest,
    check_size,
    select_present,
)
from inpaint_studio.files.formats import jpeg
from inpaint_studio.files.formats.isobmff import Box, parse_boxes, serialize_boxes
from inpaint_studio.files.formats.jpeg_xl_header import has_premultiplied_alpha
from inpaint_studio.files.formats.lossy import encode_to_target_psnr
from inpaint_studio.files.metadata import content, exif, xmp

CODESTREAM_SIGNATURE = b"\xff\x0a"
LOSSY_QUALITIES = (90, 94, 97, 99)
LOSSLESS_QUALITY = 101
KNOWN_BOX_TYPES = {
    *(b"JXL ", b"ftyp", b"jxll", b"jxli", b"jxlc", b"jxlp", b"jbrd", b"free"),
    *(b"Exif", b"xml ", b"jumb", b"jhgm"),
}
CICP_PRIMARIES = {JPEGXL.PRIMARIES.SRGB: 1, JPEGXL.PRIMARIES.BT2100: 9, JPEGXL.PRIMARIES.P3: 12}
CICP_TRANSFERS = (1, colour.LINEAR, 13, colour.PQ, colour.HLG)  # JPEG XL uses the same codes
SRGB_CICP = (1, 13)


def read_file(path: Path) -> DecodeResult:
    data = path.read_bytes()
    boxes = [] if data.startswith(CODESTREAM_SIGNATURE) else parse_boxes(data)
    boxes = [_decompress_box(box) for box in boxes]
    payloads = dict(reversed(boxes))
    info = imagecodecs.jpegxl_info(data)
    shape = info["shape"][1:] if info["frames"] > 1 else info["shape"]
    check_size(*shape)
    if JPEGXL.CHANNEL.BLACK in info["extrachannels"]:
        raise InputError("it is a CMYK JPEG XL file; convert it to RGB, or to TIFF")
    vendor_boxes = [box for box in boxes if box[0] not in KNOWN_BOX_TYPES]
    lost_content = select_present(
        {content.OTHER_FRAMES: info["frames"] > 1, content.GAIN_MAP: b"jhgm" in payloads}
    )
    # The decoder applies the codestream's orientation, and the tags must not apply another.
    metadata = Metadata(
        exif=exif.reset_orientation(exif.strip_prefix(payloads.get(b"Exif", b"")[4:])),
        xmp=xmp.remove_orientation(payloads.get(b"xml ", b"")),
    )
    is_transcoded = b"jbrd" in payloads
    if is_transcoded and not (vendor_boxes or lost_content):
        result = _read_transcoded_jpeg(data, metadata, info["orientation"])
        if result:
            return result

    metadata = _add_colour_space(metadata, info)
    stored = np.atleast_3d(imagecodecs.jpegxl_decode(data, 0, numthreads=THREAD_COUNT))
    extra_channels = info["extrachannels"]
    colours: ColourModel = "grey" if stored.shape[2] - len(extra_channels) == 1 else "rgb"
    has_alpha = JPEGXL.CHANNEL.ALPHA in extra_channels
    bit_depth = None if stored.dtype.kind == "f" else info["bitspersample"]
    pixels = stored
    if has_alpha:
        alpha_index = COLOUR_CHANNEL_COUNTS[colours] + extra_channels.index(JPEGXL.CHANNEL.ALPHA)
        order_codings = codings.select_alpha_order_codings(alpha_index, stored.shape[2])
        pixels = codings.Samples(stored, order_codings).decode_pixels()
    samples = codings.Samples(pixels, codings.select_depth_codings(bit_depth) if bit_depth else ())
    is_premultiplied = has_alpha and has_premultiplied_alpha(_get_codestream(boxes) or data)
    if is_premultiplied:
        coding = codings.create_premultiplied_coding(COLOUR_CHANNEL_COUNTS[colours])
        samples = codings.Samples(pixels, (*samples.codings, coding))
    qualities = LOSSY_QUALITIES if info["xyb"] or is_transcoded else ()

    def rewrite_file(request: WriteRequest) -> None:
        scrubber = request.metadata_filter
        kept_boxes = [box for box in vendor_boxes if scrubber.accept_field("JPEG XL box", box[1])]
        edited = DecodedImage(
            samples.apply_edit(request), colours, has_alpha, metadata.apply_filter(scrubber)
        )
        _write_file(request.output_path, edited, bit_depth, qualities, kept_boxes, is_premultiplied)

    return DecodeResult(
        DecodedImage(samples.decode_pixels(), colours, has_alpha, metadata),
        1,
        rewrite_file,
        lost_content,
        removed_content=select_present({content.CREDENTIALS: b"jumb" in payloads}),
        format_specific_content=select_present({content.VENDOR_DATA: vendor_boxes}),
    )


def _get_codestream(boxes: list[Box]) -> bytes:
    return b"".join(
        payload[4:] if box_type == b"jxlp" else payload
        for box_type, payload in boxes
        if box_type in (b"jxlc", b"jxlp")
    )


def _decompress_box(box: Box) -> Box:
    box_type, payload = box
    if box_type != b"brob":
        return box
    return payload[:4], bytes(imagecodecs.brotli_decode(payload[4:]))


def _read_transcoded_jpeg(data: bytes, metadata: Metadata, orientation: int) -> DecodeResult | None:
    """Return None if the JPEG cannot be reconstructed, or lacks part of the container's data."""
    try:
        result = jpeg.decode_bytes(bytes(imagecodecs.jpegxl_decode_jpeg(data)))
    except imagecodecs.JpegxlError, ValueError:
        return None
    jpeg_metadata = result.decoded_image.metadata
    rewrite_jpeg = result.rewrite_file
    lacks_metadata = (metadata.exif and not jpeg_metadata.exif) or (
        metadata.xmp and not jpeg_metadata.xmp
    )
    if lacks_metadata or result.orientation != orientation or not rewrite_jpeg:
        return None

    def rewrite_file(request: WriteRequest) -> None:
        rewrite_jpeg(request)
        transcoded = imagecodecs.jpegxl_encode_jpeg(request.output_path.read_bytes())
        request.output_path.write_bytes(transcoded)

    return replace(result, rewrite_file=rewrite_file)


def _add_colour_space(metadata: Metadata, info: dict[str, Any]) -> Metadata:
    icc = info["iccprofile"] or b""
    is_grey = info["colorspace"] == JPEGXL.COLOR_SPACE.GRAY
    primaries = SRGB_CICP[0] if is_grey else CICP_PRIMARIES.get(info["primaries"])
    transfer = info["transfer"]
    if (
        not primaries
        or transfer not in CICP_TRANSFERS
        or info["whitepoint"] != JPEGXL.WHITE_POINT.D65
    ):
        return replace(metadata, icc=icc)
    cicp = primaries, int(transfer)
    # libjxl generates a profile, which formats without cICP need for a wide SDR gamut.
    needs_profile = cicp != SRGB_CICP and transfer not in (colour.PQ, colour.HLG)
    return replace(metadata, icc=icc if needs_profile else b"", cicp=cicp)


def _get_colour_options(metadata: Metadata) -> dict[str, Any]:
    if metadata.icc:
        return {"iccprofile": metadata.icc}
    primaries, transfer = metadata.cicp or SRGB_CICP
    primaries_by_code = {code: value for value, code in CICP_PRIMARIES.items()}
    options = {
        "primaries": primaries_by_code.get(primaries, JPEGXL.PRIMARIES.SRGB),
        "transfer": transfer if transfer in CICP_TRANSFERS else SRGB_CICP[1],
    }
    if transfer in (colour.GAMMA_22, colour.GAMMA_28):
        gamma = 1 / colour.EXPONENTS[transfer]
        return options | {"transfer": JPEGXL.TRANSFER_FUNCTION.GAMMA, "gamma": gamma}
    return options


def _write_file(
    path: Path,
    picture: DecodedImage,
    bit_depth: int | None,
    lossy_qualities: tuple[int, ...],
    other_boxes: list[Box],
    is_premultiplied: bool = False,
    fixed_quality: int | None = None,
) -> None:
    """Write `picture` losslessly unless one of `lossy_qualities` reaches the target PSNR.

    `fixed_quality` overrides both.
    """
    samples = picture.pixels
    metadata = picture.metadata
    colour_count = COLOUR_CHANNEL_COUNTS[picture.colour_model]
    options = _get_colour_options(metadata)
    if picture.has_alpha:  # the encoder takes alpha as the first extra channel
        options["extrasample"] = (
            JPEGXL.EXTRA.ASSOCALPHA if is_premultiplied else JPEGXL.EXTRA.UNASSALPHA
        )
        for coding in codings.select_alpha_order_codings(colour_count, samples.shape[2]):
            samples = coding.encode(samples)
    elif samples.shape[2] > colour_count:
        options["extrasample"] = JPEGXL.EXTRA.UNSPECIFIED

    def encode(values: Pixels, quality: int) -> bytes:
        encoded = imagecodecs.jpegxl_encode(
            np.ascontiguousarray(values if values.shape[2] > 1 else values[..., 0]),
            quality,
            photometric=JPEGXL.COLOR_SPACE.GRAY if colour_count == 1 else JPEGXL.COLOR_SPACE.RGB,
            bitspersample=bit_depth,
            usecontainer=True,
            numthreads=THREAD_COUNT,
            **options,
        )
        return bytes(encoded)

    if fixed_quality:
        data = encode(samples, fixed_quality)
    else:
        qualities = [*lossy_qualities, LOSSLESS_QUALITY]
        peak_value = 2**bit_depth - 1 if bit_depth else 0
        data, _ = encode_to_target_psnr(
            samples, qualities, encode, imagecodecs.jpegxl_decode, peak_value
        )
    blocks = (b"Exif", metadata.exif and bytes(4) + metadata.exif), (b"xml ", metadata.xmp)
    boxes = parse_boxes(data)
    index = next(i for i, (box_type, _) in enumerate(boxes) if box_type in (b"jxlc", b"jxlp"))
    boxes[index:index] = [*(box for box in blocks if box[1]), *other_boxes]
    path.write_bytes(serialize_boxes(*boxes))


def create_file(decoded_image: DecodedImage, path: Path, quality: int | None) -> None:
    if decoded_image.pixels.dtype == np.float64:
        decoded_image = replace(decoded_image, pixels=decoded_image.pixels.astype(np.float32))
    _write_file(path, decoded_image, None, (), [], fixed_quality=quality)
