"""BMP. Uncompressed rows are replaced in place, so the header is unchanged."""

from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import BmpImagePlugin, Image

from inpaint_studio.core.arrays import Pixels
from inpaint_studio.files import codings
from inpaint_studio.files.decoded_image import (
    DecodedImage,
    DecodeResult,
    Metadata,
    WriteRequest,
    check_size,
    copy_pixels,
    select_present,
)

READ_ONLY_RAW_MODES = ("BGR;15", "BGR;16", "BGXR", "BGAR")  # Pillow has no packer for these
DEFAULT_DPI = (96, 96)


def read_file(path: Path) -> DecodeResult:
    data = path.read_bytes()
    image = BmpImagePlugin.BmpImageFile(BytesIO(data))
    check_size(image.height, image.width)
    decoder_name, _, row_offset, decoder_arguments = image.tile[0]
    raw_mode, *row_layout = decoder_arguments if isinstance(decoder_arguments, tuple) else [""]
    # Pillow discards a black-and-white or grey palette, and cannot pack such rows again.
    palette = image.getpalette() if image.mode == "P" else None
    if image.mode in ("1", "L"):
        levels = (0, 255) if image.mode == "1" else range(0, 256, 17 if raw_mode == "L;4" else 1)
        palette = [level for level in levels for _ in range(3)]
        raw_mode = "P;1" if raw_mode == "1" else raw_mode.replace("L", "P")
    if palette and decoder_name == "raw":
        indices = Image.frombytes("P", image.size, data[row_offset:], "raw", raw_mode, *row_layout)
        stored = copy_pixels(indices)
    else:
        stored = copy_pixels(image)
    samples = codings.Samples(stored, ())
    if palette:
        coding = codings.create_palette_coding(np.array(palette, np.uint8).reshape(-1, 3))
        samples = codings.Samples(stored, (coding,))
    dpi = image.info.get("dpi", (0, 0))
    metadata = Metadata(icc=_read_profile(data), dpi=dpi if all(dpi) else None)
    is_patchable = decoder_name == "raw" and raw_mode not in READ_ONLY_RAW_MODES
    mode = "P" if palette else image.mode

    def rewrite_file(request: WriteRequest) -> None:
        edited = _create_image(samples.apply_edit(request), mode)
        if is_patchable:
            rows = edited.tobytes("raw", raw_mode, *row_layout)
            request.output_path.write_bytes(
                data[:row_offset] + rows + data[row_offset + len(rows) :]
            )
            return
        if palette:
            edited.putpalette(palette)
        request.metadata_filter.notes.append("Its rows are now uncompressed, at 8 bits a channel.")
        edited.save(request.output_path, "BMP", dpi=dpi)

    lost_content = {"the ICC profile": metadata.icc and not is_patchable}
    picture = DecodedImage.from_pixels(samples.decode_pixels(), metadata)
    return DecodeResult(picture, 1, rewrite_file, select_present(lost_content))


def _read_profile(data: bytes) -> bytes:
    """Return the ICC profile that a BITMAPV5HEADER embeds."""
    if data[14] != 124 or data[70:74] != b"DEBM":
        return b""
    start, size = (int.from_bytes(data[offset : offset + 4], "little") for offset in (126, 130))
    return data[14 + start : 14 + start + size]


def _create_image(samples: Pixels, mode: str) -> Image.Image:
    return Image.frombytes(mode, samples.shape[1::-1], samples.tobytes())


def create_file(decoded_image: DecodedImage, path: Path) -> None:
    image = _create_image(
        decoded_image.pixels, "L" if decoded_image.colour_model == "grey" else "RGB"
    )
    image.save(path, "BMP", dpi=decoded_image.metadata.dpi or DEFAULT_DPI)
