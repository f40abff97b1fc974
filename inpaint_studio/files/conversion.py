"""Conversion of an oriented image to what another format can hold."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from inpaint_studio.core.arrays import get_white_level, quantise_values
from inpaint_studio.files import formats
from inpaint_studio.files.colour import SrgbConverter, estimate_float_range, requires_cicp
from inpaint_studio.files.decoded_image import COLOUR_CHANNEL_COUNTS, DecodedImage, Metadata
from inpaint_studio.files.formats import Format
from inpaint_studio.files.formats.jpeg_segments import MAX_EXIF_BYTES
from inpaint_studio.files.metadata import exif, photoshop, xmp
from inpaint_studio.files.metadata.filtering import MetadataFilter, format_list

BLOCK_DESCRIPTIONS = {"exif": "the EXIF tags", "xmp": "the XMP tags", "iptc": "the IPTC tags"}
# By text keyword: the XMP property and its container, and the EXIF tag.
TEXT_XMP_PROPERTIES = {
    "author": ("dc:creator", "Seq"),
    "comment": ("exif:UserComment", "Alt"),
    "copyright": ("dc:rights", "Alt"),
    "description": ("dc:description", "Alt"),
    "disclaimer": ("xmpRights:UsageTerms", "Alt"),
    "software": ("xmp:CreatorTool", ""),
    "source": ("tiff:Model", ""),
    "title": ("dc:title", "Alt"),
}
TEXT_EXIF_TAGS = {"author": 315, "copyright": 33432}
MAX_PALETTE_SIZE = 256


@dataclass(frozen=True)
class ConversionPlan:
    metadata: Metadata
    channel_count: int  # leading channels to keep, without alpha
    convert_to_srgb: bool
    dtype: np.dtype[Any]
    flatten_alpha: bool


def plan_conversion(
    decoded_image: DecodedImage, target: Format, metadata_filter: MetadataFilter
) -> ConversionPlan:
    """Plan `decoded_image`'s conversion for `target`, and record losses in `metadata_filter`."""
    capabilities = target.capabilities
    metadata = _convert_metadata(decoded_image.metadata, target, metadata_filter)
    channel_count = decoded_image.pixels.shape[2] - decoded_image.has_alpha
    if (
        "extra" not in capabilities
        and channel_count > COLOUR_CHANNEL_COUNTS[decoded_image.colour_model]
    ):
        channel_count = COLOUR_CHANNEL_COUNTS[decoded_image.colour_model]
        metadata_filter.record_loss("the extra channels")
    dtype = decoded_image.pixels.dtype
    needs_colour_conversion = bool(
        (metadata.icc and "icc" not in capabilities)
        or (requires_cicp(metadata) and "cicp" not in capabilities)
    )
    convert_to_srgb = needs_colour_conversion or decoded_image.colour_model not in {
        "rgb",
        *capabilities,
    }
    if convert_to_srgb:
        dtype = np.dtype(np.uint8)
        metadata = replace(metadata, icc=b"", cicp=None)
        metadata_filter.record_degradation("Its colours are now 8-bit sRGB.")
    if dtype.itemsize > 1 and ("float" if dtype.kind == "f" else "deep") not in capabilities:
        dtype = np.dtype(np.uint16 if "deep" in capabilities else np.uint8)
        metadata_filter.record_degradation(f"It now has {8 * dtype.itemsize} bits a channel.")
    if target is formats.AVIF and dtype == np.uint16:
        metadata_filter.record_degradation("It is stored with 12 bits a channel.")
    if "palette" in capabilities and _exceeds_palette(decoded_image):
        metadata_filter.record_degradation(
            f"It now has at most {MAX_PALETTE_SIZE} colours, each opaque or fully transparent."
        )
    flatten_alpha = bool(
        decoded_image.has_alpha
        and "alpha" not in capabilities
        and decoded_image.pixels[..., -1].min() < get_white_level(decoded_image.pixels.dtype)
    )
    if flatten_alpha:
        metadata_filter.record_degradation("What was transparent is now white.")
    return ConversionPlan(metadata, channel_count, convert_to_srgb, dtype, flatten_alpha)


def convert_image(
    decoded_image: DecodedImage, target: Format, metadata_filter: MetadataFilter
) -> DecodedImage:
    """Return `decoded_image` converted for `target`, and record each loss in `metadata_filter`."""
    plan = plan_conversion(decoded_image, target, metadata_filter)
    return apply_plan(decoded_image, target, plan)


def apply_plan(decoded_image: DecodedImage, target: Format, plan: ConversionPlan) -> DecodedImage:
    """Return `decoded_image` with the pixel layout and the metadata that `plan` specifies."""
    colour_model = "rgb" if plan.convert_to_srgb else decoded_image.colour_model
    pixels = decoded_image.pixels[..., : plan.channel_count]
    if plan.convert_to_srgb:
        extra_channels = pixels[..., COLOUR_CHANNEL_COUNTS[decoded_image.colour_model] :]
        extra_channels = quantise_values(
            extra_channels * (255 / get_white_level(pixels.dtype)), plan.dtype
        )
        pixels = np.dstack([SrgbConverter(decoded_image)(decoded_image.pixels), extra_channels])
    white = np.float32(get_white_level(plan.dtype))
    if pixels.dtype != plan.dtype:
        black_level, span = estimate_float_range(pixels)
        scale = np.float32(white / get_white_level(pixels.dtype) / span)
        pixels = quantise_values(
            np.nan_to_num((pixels - np.float32(black_level)) * scale), plan.dtype
        )
    keep_alpha = decoded_image.has_alpha and "alpha" in target.capabilities
    if keep_alpha or plan.flatten_alpha:
        opacity = decoded_image.pixels[..., -1:] / np.float32(
            get_white_level(decoded_image.pixels.dtype)
        )
        if keep_alpha:
            pixels = np.dstack([pixels, quantise_values(opacity * white, plan.dtype)])
        else:
            background = white * (colour_model != "cmyk")
            pixels = quantise_values(background + (pixels - background) * opacity, plan.dtype)
    return DecodedImage(np.ascontiguousarray(pixels), colour_model, keep_alpha, plan.metadata)


def _exceeds_palette(decoded_image: DecodedImage) -> bool:
    """Return whether `decoded_image` has partial transparency, or more colours than a palette."""
    colours: set[bytes] = set()
    opaque = get_white_level(decoded_image.pixels.dtype)
    for row in decoded_image.pixels:
        colours.update(np.ascontiguousarray(row).view(f"V{row[0].nbytes}").ravel().tolist())
        has_partial_alpha = decoded_image.has_alpha and not np.isin(row[:, -1], (0, opaque)).all()
        if len(colours) > MAX_PALETTE_SIZE or has_partial_alpha:
            return True
    return False


def _convert_metadata(
    metadata: Metadata, target: Format, metadata_filter: MetadataFilter
) -> Metadata:
    metadata = metadata.apply_filter(metadata_filter)
    metadata = replace(
        metadata,
        exif=exif.reset_orientation(metadata.exif),
        xmp=xmp.remove_orientation(xmp.convert_to_utf8(metadata.xmp)),
    )
    for name, description in BLOCK_DESCRIPTIONS.items():
        if getattr(metadata, name) and name not in target.capabilities:
            metadata_filter.record_loss(description)
    if metadata.photoshop and "photoshop" not in target.capabilities:
        has_paths = photoshop.has_paths(metadata.photoshop)
        metadata_filter.record_loss("the clipping paths" if has_paths else "the Photoshop settings")
    if "text" not in target.capabilities:
        metadata = _move_text_to_tags(metadata, target, metadata_filter)
    if target is formats.JPEG:
        block, dropped_names = exif.shrink_block(metadata.exif, MAX_EXIF_BYTES)
        metadata = replace(metadata, exif=block)
        if dropped_names:
            metadata_filter.record_loss(
                f"EXIF tags too large for JPEG ({format_list(dropped_names)})"
            )
    return metadata


def _move_text_to_tags(
    metadata: Metadata, target: Format, metadata_filter: MetadataFilter
) -> Metadata:
    packet = metadata.xmp
    exif_texts = {}
    lost_keywords = []
    for keyword, text in metadata.text:
        name, container = TEXT_XMP_PROPERTIES.get(keyword.lower(), ("", ""))
        merged_packet = None
        if name and "xmp" in target.capabilities:
            if not xmp.has_property(packet, name):
                merged_packet = xmp.merge_packets(packet, xmp.create_packet(name, container, text))
            elif text.encode() in packet:
                merged_packet = packet
        if merged_packet:
            packet = merged_packet
            if keyword.lower() in TEXT_EXIF_TAGS:
                exif_texts[TEXT_EXIF_TAGS[keyword.lower()]] = text
        else:
            lost_keywords.append(keyword)
    if lost_keywords:
        metadata_filter.record_loss(
            f"text fields ({format_list(list(dict.fromkeys(lost_keywords)))})"
        )
    block = exif.add_missing_text(metadata.exif, exif_texts)
    return replace(metadata, exif=block, xmp=packet, text=())
