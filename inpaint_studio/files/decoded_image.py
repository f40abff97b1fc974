"""Decoded pixels with their metadata, and the types that every format module shares."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from inpaint_studio.core.arrays import Pixels
from inpaint_studio.core.errors import InputError
from inpaint_studio.files.metadata.filtering import MetadataFilter

MAX_PIXEL_COUNT = 600_000_000
MAX_CHANNEL_COUNT = 8
STRIP_ROW_COUNT = 64
TRUNCATED_FILE_MESSAGE = "the file is truncated"
if Image.MAX_IMAGE_PIXELS:  # Pillow's own limit is below the size of a large scan
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXEL_COUNT)

ColourModel = Literal["grey", "rgb", "cmyk"]
COLOUR_CHANNEL_COUNTS: dict[ColourModel, int] = {"grey": 1, "rgb": 3, "cmyk": 4}
PILLOW_MODES: dict[ColourModel, str] = {"grey": "L", "rgb": "RGB", "cmyk": "CMYK"}


@dataclass(frozen=True)
class Metadata:
    icc: bytes = b""
    exif: bytes = b""  # from the TIFF header on
    xmp: bytes = b""  # one packet, with any extended XMP merged in
    iptc: bytes = b""
    photoshop: bytes = b""  # image resources other than the blocks above, such as clipping paths
    text: tuple[tuple[str, str], ...] = ()  # (keyword, text) of PNG text chunks and of comments
    dpi: tuple[float, float] | None = None
    cicp: tuple[int, int] | None = None  # primaries and transfer function, as in ITU-T H.273

    def apply_filter(self, metadata_filter: MetadataFilter) -> Metadata:
        return replace(
            self,
            exif=metadata_filter.filter_exif(self.exif),
            xmp=metadata_filter.filter_xmp(self.xmp),
            iptc=metadata_filter.filter_iptc(self.iptc),
            photoshop=metadata_filter.filter_photoshop(self.photoshop),
            text=tuple(item for item in self.text if metadata_filter.accept_text(*item)),
        )


@dataclass(frozen=True, eq=False)
class DecodedImage:
    """(H, W, C) pixels over the whole range of their dtype. Alpha is last, not premultiplied."""

    pixels: Pixels
    colour_model: ColourModel
    has_alpha: bool
    metadata: Metadata = field(default_factory=Metadata)

    @classmethod
    def from_pixels(cls, pixels: Pixels, metadata: Metadata | None = None) -> DecodedImage:
        """Infer grey or RGB, and alpha, from the channel count."""
        pixels = np.atleast_3d(pixels)
        channel_count = pixels.shape[2]
        colour_model: ColourModel = "rgb" if channel_count > 2 else "grey"
        return cls(pixels, colour_model, channel_count in (2, 4), metadata or Metadata())


@dataclass(frozen=True, eq=False)
class WriteRequest:
    """A file's pixels before and after an edit, in stored orientation, and the output path."""

    original_pixels: Pixels
    edited_pixels: Pixels
    output_path: Path
    metadata_filter: MetadataFilter


@dataclass(frozen=True, eq=False)
class DecodeResult:
    decoded_image: DecodedImage  # in stored orientation
    orientation: int  # as in EXIF
    rewrite_file: Callable[[WriteRequest], object] | None  # None for a read-only format
    lost_content: tuple[str, ...] = ()  # what no export keeps, such as layers
    removed_content: tuple[str, ...] = ()  # what an edit invalidates, such as previews
    format_specific_content: tuple[str, ...] = ()  # what only `rewrite_file` keeps
    page_count: int = 1


def select_present(presence: Mapping[str, object]) -> tuple[str, ...]:
    """Return the keys of `presence` whose values are truthy."""
    return tuple(content for content, is_present in presence.items() if is_present)


def copy_pixels(image: Image.Image) -> Pixels:
    """Return an 8-bit image as (H, W, C). Strips avoid a second copy and release the GIL."""
    pixels = np.empty((image.height, image.width, len(image.getbands())), np.uint8)
    for top in range(0, image.height, STRIP_ROW_COUNT):
        bottom = min(top + STRIP_ROW_COUNT, image.height)
        pixels[top:bottom] = np.atleast_3d(np.asarray(image.crop((0, top, image.width, bottom))))
    return pixels


def check_size(height: int, width: int, channel_count: int = 1) -> None:
    if height < 1 or width < 1:
        raise InputError("it has no pixels")
    if height * width > MAX_PIXEL_COUNT:
        limit = MAX_PIXEL_COUNT // 10**6
        raise InputError(f"it is {width}x{height} pixels, and the limit is {limit} megapixels")
    if channel_count > MAX_CHANNEL_COUNT:
        raise InputError(f"it has {channel_count} channels, and the limit is {MAX_CHANNEL_COUNT}")
