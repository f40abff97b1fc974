"""Metadata in PNG chunks, including the hexadecimal raw profiles of ImageMagick and GIMP."""

import struct
import zlib
from contextlib import suppress
from typing import NamedTuple

import imagecodecs
import numpy as np

from inpaint_studio.files import colour
from inpaint_studio.files.decoded_image import Metadata
from inpaint_studio.files.metadata import exif, photoshop
from inpaint_studio.files.metadata.filtering import MetadataFilter

Chunk = tuple[bytes, bytes]  # the type and the payload
XMP_KEYWORD = b"XML:com.adobe.xmp"
RAW_PROFILE_KEYWORD = b"Raw profile type "
TEXT_CHUNK_TYPES = (b"tEXt", b"zTXt", b"iTXt")
# Standard chunks that hold no location and stay valid after an edit.
IMAGE_PROPERTY_CHUNK_TYPES = frozenset(
    b"PLTE tRNS cHRM gAMA iCCP sBIT sRGB cICP mDCV cLLI bKGD sPLT tIME sCAL pCAL pHYs oFFs".split()
)
INCHES_PER_METRE = 1 / 0.0254
FIXED_POINT_ONE = 100_000  # in gAMA and cHRM
SRGB_EXPONENT = 1 / 2.2
# The (x, y) of white, red, green and blue.
SRGB_CHROMATICITIES: tuple[float, ...] = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
SRGB_TOLERANCE = 0.01
MAX_INFLATED_BYTES = 64 << 20


class _Block(NamedTuple):
    kind: str  # "exif", "xmp", "iptc", "8bim", "icc", "text", or "other"
    data: bytes  # UTF-8 for "text"
    name: str


def _inflate_data(data: bytes) -> bytes:
    return zlib.decompressobj().decompress(data, MAX_INFLATED_BYTES)


def _decode_chunk(chunk: Chunk) -> _Block:
    chunk_type, payload = chunk
    if chunk_type in (b"eXIf", b"exIf") and (block := exif.strip_prefix(payload)):
        return _Block("exif", block, "EXIF")
    if chunk_type in TEXT_CHUNK_TYPES:
        with suppress(ValueError, IndexError, zlib.error):
            return _decode_text_chunk(chunk_type, payload)
    return _Block("other", payload, f"PNG chunk {chunk_type.decode('latin-1')}")


def _decode_text_chunk(chunk_type: bytes, payload: bytes) -> _Block:
    keyword, _, text = payload.partition(b"\0")
    name = keyword.decode("latin-1")
    if chunk_type == b"zTXt":
        text = _inflate_data(text[1:])
    elif chunk_type == b"iTXt":
        text = (_inflate_data if text[0] else bytes)(text[2:].split(b"\0", 2)[2])
    if keyword == XMP_KEYWORD:
        return _Block("xmp", text, name)
    if not keyword.startswith(RAW_PROFILE_KEYWORD):
        return _Block(
            "text", text if chunk_type == b"iTXt" else text.decode("latin-1").encode(), name
        )
    kind = keyword.removeprefix(RAW_PROFILE_KEYWORD).decode().lower()
    _, length, digits = text.lstrip().split(b"\n", 2)  # some writers append invalid bytes
    block = bytes.fromhex(b"".join(digits.split())[: 2 * int(length)].decode())
    if kind in ("exif", "app1") and exif.strip_prefix(block):
        return _Block("exif", exif.strip_prefix(block), name)
    if block.startswith(b"8BIM"):
        return _Block("8bim", block, name)
    return _Block(kind if kind in ("xmp", "iptc", "icc") else "other", block, name)


def _create_raw_profile_chunk(keyword: bytes, block: bytes) -> Chunk:
    text = b"\nprofile\n%8d\n%s\n" % (len(block), block.hex("\n", -36).encode())
    return b"zTXt", keyword + b"\0\0" + zlib.compress(text)


def _create_text_chunk(keyword: bytes, utf8_text: bytes) -> Chunk:
    return b"iTXt", keyword + bytes(5) + utf8_text


def select_copyable_chunks(chunks: list[Chunk]) -> list[Chunk]:
    """Return the chunks that describe the image, or that are marked safe to copy after an edit."""
    return [
        (chunk_type, payload)
        for chunk_type, payload in chunks
        if chunk_type in IMAGE_PROPERTY_CHUNK_TYPES or chunk_type[3:].islower()
    ]


def has_vendor_chunks(chunks: list[Chunk]) -> bool:
    return any(
        chunk[0] not in IMAGE_PROPERTY_CHUNK_TYPES and _decode_chunk(chunk).kind == "other"
        for chunk in chunks
    )


def _create_gamma_profile(payloads: dict[bytes, bytes], is_grey: bool) -> bytes:
    """Return an ICC profile for the gAMA and cHRM chunks, or empty bytes if they are near sRGB."""
    exponent = int.from_bytes(payloads.get(b"gAMA", b"")) / FIXED_POINT_ONE or SRGB_EXPONENT
    chromaticities = SRGB_CHROMATICITIES
    if len(payloads.get(b"cHRM", b"")) == 32 and not is_grey:
        values = tuple(item / FIXED_POINT_ONE for item in struct.unpack(">8I", payloads[b"cHRM"]))
        chromaticities = values if all(0 < item < 1 for item in values) else chromaticities
    differences = np.subtract((exponent, *chromaticities), (SRGB_EXPONENT, *SRGB_CHROMATICITIES))
    if abs(differences).max() <= SRGB_TOLERANCE or not 0.1 <= exponent <= 10:
        return b""
    with suppress(imagecodecs.CmsError):  # collinear primaries
        return imagecodecs.cms_profile(
            "gray" if is_grey else "rgb",
            whitepoint=chromaticities[:2],
            primaries=None if is_grey else chromaticities[2:],
            gamma=1 / exponent,
        )
    return b""


def read_metadata(chunks: list[Chunk], is_grey: bool) -> Metadata:
    payloads = dict(chunks)
    blocks = [_decode_chunk(chunk) for chunk in chunks]
    first_blocks = {block.kind: block.data for block in reversed(blocks)}
    resources = b"".join(block.data for block in blocks if block.kind == "8bim")
    icc = first_blocks.get("icc", b"")
    with suppress(zlib.error):
        icc = _inflate_data(payloads.get(b"iCCP", b"").partition(b"\0")[2][1:]) or icc
    cicp_payload = payloads.get(b"cICP", b"")
    cicp = (cicp_payload[0], cicp_payload[1]) if len(cicp_payload) == 4 else None
    if icc and cicp and not colour.matches_cicp(icc, cicp):
        icc = b""  # cICP outranks iCCP. A matching profile is kept for formats without cICP.
    if not (icc or cicp or b"sRGB" in payloads):
        icc = _create_gamma_profile(payloads, is_grey)
    density = payloads.get(b"pHYs", b"")
    x_dpi, y_dpi = (int.from_bytes(density[i : i + 4]) / INCHES_PER_METRE for i in (0, 4))
    return Metadata(
        icc=icc,
        exif=first_blocks.get("exif", b""),
        xmp=first_blocks.get("xmp", b""),
        iptc=first_blocks.get("iptc") or photoshop.extract_iptc(resources),
        photoshop=photoshop.extract_own_resources(resources),
        text=tuple(
            (block.name, block.data.decode(errors="replace"))
            for block in blocks
            if block.kind == "text"
        ),
        dpi=(round(x_dpi, 1), round(y_dpi, 1)) if density[8:] == b"\1" else None,
        cicp=cicp,
    )


def filter_chunks(chunks: list[Chunk], metadata_filter: MetadataFilter) -> list[Chunk]:
    filters = {
        "exif": metadata_filter.filter_exif,
        "xmp": metadata_filter.filter_xmp,
        "iptc": metadata_filter.filter_iptc,
        "8bim": metadata_filter.filter_photoshop,
    }
    kept = []
    for chunk in chunks:
        kind, block, name = _decode_chunk(chunk)
        if chunk[0] in IMAGE_PROPERTY_CHUNK_TYPES or kind == "icc":
            kept.append(chunk)
        elif kind == "text":
            kept += [chunk] * metadata_filter.accept_text(name, block.decode(errors="replace"))
        elif kind == "other":
            kept += [chunk] * metadata_filter.accept_field(name, block)
        elif (filtered := filters[kind](block)) == block:
            kept.append(chunk)
        elif filtered and chunk[1].startswith(RAW_PROFILE_KEYWORD):
            prefix = exif.PREFIX if kind == "exif" else b""
            kept.append(_create_raw_profile_chunk(name.encode("latin-1"), prefix + filtered))
        elif filtered and kind == "exif":
            kept.append((chunk[0], filtered))
        elif filtered:
            kept.append(_create_text_chunk(XMP_KEYWORD, filtered))
    return kept


def create_chunks(metadata: Metadata) -> list[Chunk]:
    chunks: list[Chunk] = []
    if metadata.icc:
        chunks.append((b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc)))
    elif metadata.cicp and colour.requires_cicp(metadata):
        chunks.append((b"cICP", bytes([*metadata.cicp, 0, 1])))
    if metadata.dpi:
        pixels_per_metre = (round(dpi * INCHES_PER_METRE) for dpi in metadata.dpi)
        chunks.append((b"pHYs", struct.pack(">IIB", *pixels_per_metre, 1)))
    if metadata.exif:
        chunks.append((b"eXIf", metadata.exif))
    if metadata.xmp:
        chunks.append(_create_text_chunk(XMP_KEYWORD, metadata.xmp))
    if metadata.iptc:
        resource = photoshop.prepend_iptc(b"", metadata.iptc)
        chunks.append(_create_raw_profile_chunk(RAW_PROFILE_KEYWORD + b"iptc", resource))
    if metadata.photoshop:
        chunks.append(_create_raw_profile_chunk(RAW_PROFILE_KEYWORD + b"8bim", metadata.photoshop))
    for keyword, text in metadata.text:
        chunks.append(
            _create_text_chunk(keyword.encode("latin-1"), text.replace("\0", "").encode())
        )
    return chunks
