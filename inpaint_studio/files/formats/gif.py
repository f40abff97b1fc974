"""GIF. Pillow decodes and encodes the first frame, and the metadata extensions are copied."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import GifImagePlugin, Image

from inpaint_studio.core.arrays import Pixels
from inpaint_studio.core.errors import InputError
from inpaint_studio.files import codings
from inpaint_studio.files.decoded_image import (
    TRUNCATED_FILE_MESSAGE,
    DecodedImage,
    DecodeResult,
    Metadata,
    WriteRequest,
    check_size,
    copy_pixels,
    select_present,
)
from inpaint_studio.files.metadata import content

HEADER_BYTES = 13
PALETTE_SIZE = 256
IMAGE, EXTENSION = b",", b"!"
COMMENT_PREFIX = b"!\xfe"
APPLICATION_PREFIX = b"!\xff"
XMP_PREFIX = b"!\xff\x0bXMP DataXMP"
ICC_PREFIX = b"!\xff\x0bICCRGBG1012"
LOOP_PREFIXES = (b"!\xff\x0bNETSCAPE2.0", b"!\xff\x0bANIMEXTS1.0")
# XMP is stored without sub-blocks. This ramp leads a sub-block reader to the terminator.
XMP_SUFFIX = b"\1" + bytes(range(255, -1, -1)) + b"\0"


def _get_palette_byte_count(flags: int) -> int:
    return 6 << (flags & 7) if flags & 0x80 else 0


def _parse_blocks(data: bytes) -> Iterator[bytes]:
    """Yield each image and extension block."""
    start = HEADER_BYTES + _get_palette_byte_count(data[10])
    while data.startswith((IMAGE, EXTENSION), start):
        offset = start + 2
        if data.startswith(IMAGE, start):
            offset = (
                start + 11 + _get_palette_byte_count(int.from_bytes(data[start + 9 : start + 10]))
            )
        while offset < len(data) and data[offset]:
            offset += 1 + data[offset]
        yield data[start : offset + 1]
        start = offset + 1


def _join_sub_blocks(block: bytes, offset: int) -> bytes:
    parts = []
    while offset < len(block):
        parts.append(block[offset + 1 : offset + 1 + block[offset]])
        offset += 1 + block[offset]
    return b"".join(parts)


def read_file(path: Path) -> DecodeResult:
    data = path.read_bytes()
    if len(data) < HEADER_BYTES:
        raise InputError(TRUNCATED_FILE_MESSAGE)
    check_size(*(max(int.from_bytes(data[i : i + 2], "little"), 1) for i in (8, 6)))
    image = GifImagePlugin.GifImageFile(BytesIO(data))
    check_size(image.height, image.width)
    stored = copy_pixels(image)
    # Pillow discards a palette in which each index is its own grey level.
    table = image.getpalette() or np.arange(PALETTE_SIZE).repeat(3).tolist()
    palette = np.array(table, np.uint8).reshape(-1, 3)
    transparent_index = image.info.get("transparency")
    entry_count = max(len(palette), int(stored.max()) + 1)
    palette = np.pad(palette, [(0, entry_count - len(palette)), (0, 0)])
    colours = palette
    if transparent_index is not None and (stored == transparent_index).any():
        opacity = np.where(np.arange(entry_count) == transparent_index, 0, 255).astype(np.uint8)
        colours = np.column_stack([palette, opacity])
    else:
        transparent_index = None
    samples = codings.Samples(stored, (codings.create_palette_coding(colours),))

    blocks = list(_parse_blocks(data))
    comments = [block for block in blocks if block.startswith(COMMENT_PREFIX)]
    icc_blocks = [block for block in blocks if block.startswith(ICC_PREFIX)]
    xmp_block = next((block for block in blocks if block.startswith(XMP_PREFIX)), b"")
    vendor_blocks = [
        block
        for block in blocks
        if block.startswith(APPLICATION_PREFIX)
        and not block.startswith((XMP_PREFIX, ICC_PREFIX, *LOOP_PREFIXES))
    ]
    metadata = Metadata(
        icc=_join_sub_blocks(icc_blocks[0], len(ICC_PREFIX)) if icc_blocks else b"",
        xmp=xmp_block[len(XMP_PREFIX) :].removesuffix(XMP_SUFFIX),
        text=tuple(
            ("Comment", _join_sub_blocks(block, 2).decode(errors="replace")) for block in comments
        ),
    )

    def rewrite_file(request: WriteRequest) -> None:
        scrubber = request.metadata_filter
        extensions = [*icc_blocks, _create_xmp_block(scrubber.filter_xmp(metadata.xmp))]
        for name, candidates in (("text Comment", comments), ("GIF extension", vendor_blocks)):
            extensions += [
                b for b in candidates if scrubber.accept_field(name, _join_sub_blocks(b, 2))
            ]
        indices = samples.apply_edit(request)
        _write_file(request.output_path, indices, palette, transparent_index, extensions)

    frame_count = sum(block.startswith(IMAGE) for block in blocks)
    return DecodeResult(
        DecodedImage.from_pixels(samples.decode_pixels(), metadata),
        1,
        rewrite_file,
        lost_content=select_present({content.OTHER_FRAMES: frame_count > 1}),
        format_specific_content=select_present({content.VENDOR_DATA: vendor_blocks}),
    )


def _create_xmp_block(packet: bytes) -> bytes:
    return packet and XMP_PREFIX + packet.replace(b"\0", b"") + XMP_SUFFIX


def _write_file(
    path: Path,
    indices: Pixels,
    palette: Pixels,
    transparent_index: int | None,
    extensions: list[bytes],
) -> None:
    image = Image.frombytes("P", indices.shape[1::-1], indices.tobytes())
    image.putpalette(palette.tobytes())
    if transparent_index is not None:
        image.info["transparency"] = transparent_index
    buffer = BytesIO()
    image.save(buffer, "GIF", optimize=False, interlace=False)
    data = buffer.getvalue()
    header_end = HEADER_BYTES + _get_palette_byte_count(data[10])
    path.write_bytes(b"".join([b"GIF89a", data[6:header_end], *extensions, data[header_end:]]))


def _index_colours(colours: Pixels, max_colour_count: int) -> tuple[Pixels, Pixels]:
    """Return a palette and the index of each row of `colours`, exactly if they are few enough."""
    image = Image.fromarray(colours[None])
    if counts := image.getcolors(max_colour_count):
        palette = np.array(sorted(colour for _, colour in counts), np.uint8)
        weights = np.array([1 << 16, 1 << 8, 1], np.uint32)
        return palette, np.searchsorted(palette @ weights, colours @ weights).astype(np.uint8)
    indexed = image.quantize(max_colour_count)
    palette = np.array(indexed.getpalette(), np.uint8).reshape(-1, 3)
    return palette[:max_colour_count], np.asarray(indexed)[0]


def create_file(decoded_image: DecodedImage, path: Path) -> None:
    pixels = decoded_image.pixels
    size = pixels.shape[:2]
    colours = np.broadcast_to(pixels[..., : pixels.shape[2] - decoded_image.has_alpha], (*size, 3))
    opaque_mask = pixels[..., -1] >= 128 if decoded_image.has_alpha else np.ones(size, bool)
    has_transparency = not opaque_mask.all()
    palette = np.zeros((0, 3), np.uint8)
    indices = np.zeros(size, np.uint8)
    if opaque_mask.any():
        max_colour_count = PALETTE_SIZE - has_transparency
        palette, indices[opaque_mask] = _index_colours(colours[opaque_mask], max_colour_count)
    transparent_index = None
    if has_transparency:
        transparent_index = len(palette)
        indices[~opaque_mask] = transparent_index
        palette = np.pad(palette, [(0, 1), (0, 0)])
    _write_file(
        path, indices, palette, transparent_index, [_create_xmp_block(decoded_image.metadata.xmp)]
    )
