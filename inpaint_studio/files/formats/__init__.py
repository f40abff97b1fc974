"""The photo formats. Each module has `read_file`, and `create_file` if it can write."""

import re
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from inpaint_studio.core.errors import InputError
from inpaint_studio.files.decoded_image import DecodedImage, DecodeResult

HEADER_BYTES = 128


@dataclass(frozen=True)
class Format:
    name: str
    module_name: str
    suffixes: tuple[str, ...]
    signature: bytes  # a regular expression
    capabilities: frozenset[str]  # the capabilities of a new file; empty for a read-only format

    def read(self, path: Path) -> DecodeResult:
        result: DecodeResult = import_module(f"{__name__}.{self.module_name}").read_file(path)
        return result

    def create(
        self, decoded_image: DecodedImage, path: Path, quality: int | None = None
    ) -> list[str]:
        """Write `decoded_image` to a new file, and return the encoder's notes.

        `quality` is ignored unless the format has that capability.
        """
        module = import_module(f"{__name__}.{self.module_name}")
        options = {"quality": quality} if "quality" in self.capabilities else {}
        return module.create_file(decoded_image, path, **options) or []


def _define_format(
    name: str, module_name: str, suffixes: str, signature: bytes, capabilities: str
) -> Format:
    return Format(
        name, module_name, tuple(suffixes.split()), signature, frozenset(capabilities.split())
    )


JPEG = _define_format(
    "JPEG",
    "jpeg",
    ".jpg .jpeg .jpe .jfif .mpo",
    rb"\xff\xd8\xff",
    "grey cmyk dpi icc exif xmp iptc photoshop quality",
)
PNG = _define_format(
    "PNG", "png", ".png", rb"\x89PNG", "grey alpha deep dpi cicp icc exif xmp iptc photoshop text"
)
TIFF = _define_format(
    "TIFF",
    "tiff",
    ".tif .tiff",
    rb"II[*+]\0|MM\0[*+]",
    "grey cmyk alpha deep float extra dpi icc exif xmp iptc photoshop",
)
AVIF = _define_format(
    "AVIF",
    "avif",
    ".avif",
    rb"....ftyp(....){0,12}avi[fs]",
    "grey alpha deep cicp icc exif xmp quality",
)
FORMATS = (
    JPEG,
    PNG,
    TIFF,
    _define_format("WebP", "webp", ".webp", rb"RIFF....WEBP", "alpha icc exif xmp quality"),
    AVIF,
    _define_format(
        "HEIC", "heic", ".heic .heif .hif", rb"....ftyp(....){0,12}(he[iv][cxms]|m[is]f[123])", ""
    ),
    _define_format(
        "JPEG 2000",
        "jpeg2000",
        ".jp2 .j2k .jpf .jpx .j2c",
        rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
        "grey alpha deep dpi icc exif xmp iptc",
    ),
    _define_format(
        "JPEG XL",
        "jpeg_xl",
        ".jxl",
        rb"\0\0\0\x0cJXL |\xff\x0a",
        "grey alpha deep float extra cicp icc exif xmp quality",
    ),
    _define_format("BMP", "bmp", ".bmp .dib", rb"BM....", "grey dpi"),
    _define_format("GIF", "gif", ".gif", rb"GIF8[79]a", "grey alpha palette xmp"),
)
FORMATS_BY_SUFFIX = {
    suffix: file_format for file_format in FORMATS for suffix in file_format.suffixes
}


def detect_format(path: Path) -> Format:
    """Return the format of the file's content, whatever its suffix."""
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES)
    for file_format in FORMATS:
        if re.match(file_format.signature, header, re.DOTALL):
            return file_format
    names = ", ".join(file_format.name for file_format in FORMATS)
    raise InputError(f"it is not a photo in a known format ({names})" if header else "it is empty")
