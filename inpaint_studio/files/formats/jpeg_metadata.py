"""Metadata in the application and comment segments of a JPEG file, and the data after its image."""

import re
import struct
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from inpaint_studio.files.decoded_image import Metadata, select_present
from inpaint_studio.files.formats.jpeg_segments import (
    APP0,
    COM,
    MAX_EXIF_BYTES,
    MAX_PAYLOAD_BYTES,
    Segment,
)
from inpaint_studio.files.metadata import content, embedded_images, exif, photoshop, xmp
from inpaint_studio.files.metadata.filtering import MetadataFilter
from inpaint_studio.files.metadata.ifd import Layout


class SegmentType(NamedTuple):
    marker: int
    signature: bytes

    def extract_payloads(self, segments: Iterable[Segment]) -> list[bytes]:
        return [item.payload[len(self.signature) :] for item in segments if has_type(item, self)]

    def create_segments(self, data: bytes) -> list[Segment]:
        chunks = _split_bytes(data, MAX_PAYLOAD_BYTES - len(self.signature))
        return [Segment(self.marker, self.signature + chunk) for chunk in chunks]


JFIF = SegmentType(0xE0, b"JFIF\0")
EXIF = SegmentType(0xE1, exif.PREFIX[:5])
XMP = SegmentType(0xE1, b"http://ns.adobe.com/xap/1.0/\0")
EXTENDED_XMP = SegmentType(0xE1, b"http://ns.adobe.com/xmp/extension/\0")
ICC = SegmentType(0xE2, b"ICC_PROFILE\0")
MPF = SegmentType(0xE2, b"MPF\0")
CREDENTIALS = SegmentType(0xEB, b"JP")
PHOTOSHOP = SegmentType(0xED, b"Photoshop 3.0\0")
ADOBE = SegmentType(0xEE, b"Adobe")
COMMENT = SegmentType(COM, b"")
THUMBNAIL_TYPES = (SegmentType(0xE0, b"JFXX\0"), SegmentType(0xE2, b"FPXR"))
# These describe the images in the trailer.
TRAILER_INDEX_TYPES = (
    MPF,
    SegmentType(0xE2, b"urn:iso:std:iso:ts:21496"),
    SegmentType(0xEA, b"AROT"),
)
KNOWN_TYPES = (
    *(JFIF, EXIF, XMP, EXTENDED_XMP, ICC, CREDENTIALS, PHOTOSHOP, ADOBE, COMMENT),
    *(*THUMBNAIL_TYPES, *TRAILER_INDEX_TYPES),
)
JFIF_HEADER_BYTES = 12  # up to the thumbnail's size
EXTENDED_XMP_CHUNK_BYTES = 65400
MP_ENTRY_TAG = 0xB002
MP_PREVIEW_CLASS = 0x01
MAX_KEPT_TRAILER_BYTES = 4096  # a larger unknown trailer may hold raw pixels
VIDEO_PATTERN = re.compile(rb"\0\0\0.ftyp(mp4[12]|iso[m2-6]|qt  |3gp.)", re.DOTALL)
GAIN_MAP_PATTERN = re.compile(rb"hdrgm|(?i:gainmap)|ts:21496")


class Trailer(NamedTuple):
    kept_data: bytes
    lost_content: tuple[str, ...]
    removed_content: tuple[str, ...]


def has_type(segment: Segment, *segment_types: SegmentType) -> bool:
    return any(
        segment.marker == marker and segment.payload.startswith(signature)
        for marker, signature in segment_types
    )


def list_vendor_segments(segments: list[Segment]) -> list[Segment]:
    return [segment for segment in segments if not has_type(segment, *KNOWN_TYPES)]


def read_metadata(segments: list[Segment]) -> tuple[Metadata, tuple[str, ...]]:
    """Return the metadata, and the descriptions of what could not be read."""
    packet, has_unreadable_xmp = _read_xmp(segments)
    resources = b"".join(PHOTOSHOP.extract_payloads(segments))
    comments = (payload.rstrip(b"\0") for payload in COMMENT.extract_payloads(segments))
    metadata = Metadata(
        icc=b"".join(chunk[2:] for chunk in sorted(ICC.extract_payloads(segments))),
        exif=next(iter(_read_exif_blocks(segments)), b""),
        xmp=packet,
        iptc=photoshop.extract_iptc(resources),
        photoshop=photoshop.extract_own_resources(resources),
        text=tuple(("Comment", item.decode(errors="replace")) for item in comments if item),
    )
    return metadata, select_present({"a malformed XMP packet": has_unreadable_xmp})


def _read_exif_blocks(segments: list[Segment]) -> list[bytes]:
    """Return each EXIF block. A segment without a TIFF header continues the previous block."""
    blocks: list[bytes] = []
    for payload in EXIF.extract_payloads(segments):
        if block := exif.strip_prefix(payload):
            blocks.append(block)
        elif blocks:
            blocks[-1] += payload[1:]
    return blocks


def _read_xmp(segments: list[Segment]) -> tuple[bytes, bool]:
    """Return all XMP as one packet, and whether a malformed packet had to be left out."""
    extensions: dict[bytes, dict[bytes, bytes]] = {}  # chunks by GUID and offset
    for payload in EXTENDED_XMP.extract_payloads(segments):
        extensions.setdefault(payload[:32], {})[payload[36:40]] = payload[40:]
    packets = XMP.extract_payloads(segments)
    packets += [b"".join(chunks[key] for key in sorted(chunks)) for chunks in extensions.values()]
    merged_packet = b""
    has_unreadable_packet = False
    for packet in dict.fromkeys(filter(None, packets)):
        result = xmp.merge_packets(merged_packet, packet)
        has_unreadable_packet |= result is None
        merged_packet = result or merged_packet
    return merged_packet, has_unreadable_packet


def filter_segments(
    segments: list[Segment], metadata: Metadata, metadata_filter: MetadataFilter
) -> list[Segment]:
    """Return the metadata segments of an export, in their original order."""
    vendor_payloads: dict[int, list[bytes]] = {}
    for segment in list_vendor_segments(segments):
        vendor_payloads.setdefault(segment.marker, []).append(segment.payload)
    # A preview may span several vendor segments, so those of one marker are judged together.
    accepted_markers = {
        marker
        for marker, payloads in vendor_payloads.items()
        if metadata_filter.accept_field(f"JPEG segment APP{marker - APP0}", b"".join(payloads))
    }
    resources = metadata_filter.filter_photoshop(b"".join(PHOTOSHOP.extract_payloads(segments)))
    exif_blocks = map(metadata_filter.filter_exif, _read_exif_blocks(segments))
    replacements = {
        EXIF: [segment for block in exif_blocks for segment in _create_exif_segments(block)],
        XMP: _create_xmp_segments(metadata_filter.filter_xmp(metadata.xmp)),
        PHOTOSHOP: PHOTOSHOP.create_segments(resources),
    }
    kept = []
    for segment in segments:
        if has_type(segment, EXIF, XMP, PHOTOSHOP):
            for segment_type in [item for item in replacements if has_type(segment, item)]:
                kept += replacements.pop(segment_type)
        elif has_type(segment, JFIF):
            if any(segment.payload[JFIF_HEADER_BYTES + 2 :]):
                metadata_filter.record_removal(content.THUMBNAIL)
            kept.append(replace(segment, payload=segment.payload[:JFIF_HEADER_BYTES] + b"\0\0"))
        elif has_type(segment, CREDENTIALS):
            metadata_filter.record_removal(content.CREDENTIALS)
        elif has_type(segment, *THUMBNAIL_TYPES):
            metadata_filter.record_removal(content.THUMBNAIL)
        elif has_type(segment, COMMENT):
            kept += [segment] * metadata_filter.accept_field("text Comment", segment.payload)
        elif has_type(segment, ICC, ADOBE) or (
            segment.marker in accepted_markers and not has_type(segment, *KNOWN_TYPES)
        ):
            kept.append(segment)
    return kept + replacements.get(XMP, [])


def create_segments(metadata: Metadata) -> list[Segment]:
    """Return the EXIF, XMP and Photoshop segments for `metadata`."""
    resources = photoshop.prepend_iptc(metadata.photoshop, metadata.iptc)
    return [
        *_create_exif_segments(metadata.exif),
        *_create_xmp_segments(metadata.xmp),
        *PHOTOSHOP.create_segments(resources),
    ]


def _create_exif_segments(block: bytes) -> list[Segment]:
    """Return one segment, unless the tags themselves need several, as they did in the source."""
    shrunk_block, dropped_names = exif.shrink_block(block, MAX_EXIF_BYTES)
    segment_type = EXIF._replace(signature=exif.PREFIX)
    return segment_type.create_segments(block if dropped_names else shrunk_block)


def _create_xmp_segments(packet: bytes) -> list[Segment]:
    main_packet, extension = xmp.split_packet(packet, MAX_PAYLOAD_BYTES - len(XMP.signature))
    segments = XMP.create_segments(main_packet)
    guid = xmp.compute_guid(extension).encode()
    for index, chunk in enumerate(_split_bytes(extension, EXTENDED_XMP_CHUNK_BYTES)):
        header = guid + struct.pack(">II", len(extension), index * EXTENDED_XMP_CHUNK_BYTES)
        segments += EXTENDED_XMP.create_segments(header + chunk)
    return segments


def _split_bytes(data: bytes, chunk_size: int) -> list[bytes]:
    return [data[start : start + chunk_size] for start in range(0, len(data), chunk_size)]


def classify_trailer(trailer: bytes, segments: list[Segment], packet: bytes) -> Trailer:
    """Identify the data after the image. `packet` is the file's XMP."""
    if not trailer.strip(b"\0\xff"):
        return Trailer(b"", (), ())
    video = VIDEO_PATTERN.search(trailer)
    before_video = trailer[: video.start()] if video else trailer
    spans = list(embedded_images.find_jpeg_spans(before_video))
    gain_map_count = sum(bool(GAIN_MAP_PATTERN.search(trailer, *span)) for span in spans)
    other_image_count = len(spans) - gain_map_count
    unidentified_bytes = len(embedded_images.erase_images(before_video).translate(None, b"\0\xff"))
    has_raw_data = unidentified_bytes > MAX_KEPT_TRAILER_BYTES
    if not (video or has_raw_data or embedded_images.contains_image(trailer)):
        return Trailer(trailer, (), ())
    if MPF.extract_payloads(segments):
        preview_count = _count_mpf_previews(MPF.extract_payloads(segments)[0])
    else:  # cameras append previews, but phones list further content in XMP or a Samsung index
        preview_count = 0 if b"Container" in packet or b"SEFH" in trailer else other_image_count
    lost_content = {
        content.GAIN_MAP: gain_map_count,
        content.OTHER_FRAMES: other_image_count > preview_count,
        content.VIDEO: video,
        content.TRAILER: has_raw_data or not (spans or video),
    }
    removed_content = {content.PREVIEWS: min(other_image_count, preview_count)}
    return Trailer(b"", select_present(lost_content), select_present(removed_content))


def _count_mpf_previews(block: bytes) -> int:
    entry = exif.read_entries(block).get(MP_ENTRY_TAG)
    table = entry.value[: len(entry.value) // 16 * 16] if entry else b""
    records = struct.iter_unpack(f"{Layout.from_header(block).byte_order}I12x", table)
    return sum(attributes >> 16 & 0xFF == MP_PREVIEW_CLASS for (attributes,) in records)
