"""Conversion to sRGB, for display and for formats that cannot hold an image's colour space."""

from functools import lru_cache
from io import BytesIO

import numpy as np
from PIL import Image, ImageCms

from inpaint_studio.core.arrays import Pixels, convert_to_uint8, estimate_value_range
from inpaint_studio.files.decoded_image import (
    COLOUR_CHANNEL_COUNTS,
    PILLOW_MODES,
    DecodedImage,
    Metadata,
)

# From linear Rec. 2020 and Display P3 to linear sRGB, by their H.273 primaries codes.
GAMUT_MATRICES = {
    9: ((1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187)),
    12: ((1.2249, -0.2249, 0), (-0.0421, 1.0421, 0), (-0.0196, -0.0786, 1.0983)),
}
GAMMA_22, GAMMA_28, LINEAR, PQ, HLG = 4, 5, 8, 16, 18  # H.273 transfer function codes
EXPONENTS = {GAMMA_22: 2.2, GAMMA_28: 2.8, LINEAR: 1.0}
SRGB_CICP_VALUES = {(primaries, transfer) for primaries in (1, 2) for transfer in (1, 2, 6, 13)}
# A 16 x 16 x 16 lattice of colours, on which two transforms are compared.
PROBE_COLOURS = (np.indices((16,) * 3, np.uint8) * 17).reshape(3, 64, 64).transpose(1, 2, 0).copy()
MAX_IDENTITY_ERROR_LEVELS = 1
MAX_MEAN_PROFILE_MISMATCH_LEVELS = 1.5
RANGE_SAMPLE_SIZE_PIXELS = 256  # the longer side of the sample that gives a float image's range
# Floats within these limits are taken to have white at 1, with overshoot and highlights.
MIN_UNIT_RANGE_VALUE = -1
MAX_UNIT_RANGE_VALUE = 8


@lru_cache(8)
def _build_transform(icc: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """Return None if `icc` is empty, invalid, not for `mode`, or equivalent to sRGB."""
    try:
        profile = ImageCms.ImageCmsProfile(BytesIO(icc))
        transform = ImageCms.buildTransform(profile, ImageCms.createProfile("sRGB"), mode, "RGB")
    except OSError, ImageCms.PyCMSError:
        return None
    if mode == "RGB":
        converted = np.asarray(transform.apply(Image.fromarray(PROBE_COLOURS)), int)
        if abs(converted - PROBE_COLOURS).max() <= MAX_IDENTITY_ERROR_LEVELS:
            return None
    return transform


class SrgbConverter:
    """Converts any part of an image, or of an edited copy, to 8-bit sRGB without alpha."""

    def __init__(self, decoded_image: DecodedImage, is_colour_managed: bool = True) -> None:
        self._channel_count = COLOUR_CHANNEL_COUNTS[decoded_image.colour_model]
        self._mode = PILLOW_MODES[decoded_image.colour_model]
        metadata = decoded_image.metadata if is_colour_managed else Metadata()
        self._transform = _build_transform(metadata.icc, self._mode)
        cicp = None if metadata.icc else metadata.cicp
        needs_conversion = cicp and (cicp[0] in GAMUT_MATRICES or cicp[1] in (*EXPONENTS, PQ, HLG))
        self._cicp = cicp if needs_conversion else None
        self._range = estimate_float_range(decoded_image.pixels[..., : self._channel_count])

    def __call__(self, pixels: Pixels) -> Pixels:
        colours = convert_to_uint8(pixels[..., : self._channel_count], *self._range)
        if self._cicp:
            return _convert_cicp(np.broadcast_to(colours, (*colours.shape[:2], 3)), *self._cicp)
        if self._mode == "RGB" and not self._transform:
            return colours
        image = Image.frombytes(self._mode, colours.shape[1::-1], colours.tobytes())
        return np.asarray(self._transform.apply(image) if self._transform else image.convert("RGB"))


def requires_cicp(metadata: Metadata) -> bool:
    """Return whether the colour space is not sRGB, and only `metadata.cicp` describes it."""
    return not metadata.icc and metadata.cicp not in {None, *SRGB_CICP_VALUES}


def matches_cicp(icc: bytes, cicp: tuple[int, int]) -> bool:
    """Return whether the RGB profile `icc` gives the same sRGB colours as `cicp`."""
    from_icc, from_cicp = (
        SrgbConverter(DecodedImage.from_pixels(PROBE_COLOURS, metadata))(PROBE_COLOURS).astype(int)
        for metadata in (Metadata(icc=icc), Metadata(cicp=cicp))
    )
    return bool(abs(from_icc - from_cicp).mean() <= MAX_MEAN_PROFILE_MISMATCH_LEVELS)


def estimate_float_range(pixels: Pixels) -> tuple[float, float]:
    """Return the black level and the span to white: (0, 1), unless floats are far outside it."""
    if pixels.dtype.kind == "f":
        stride = max(max(pixels.shape) // RANGE_SAMPLE_SIZE_PIXELS, 1)
        sample = pixels[::stride, ::stride]
        black_level, span = estimate_value_range(sample[np.isfinite(sample)])
        if black_level < MIN_UNIT_RANGE_VALUE or black_level + span > MAX_UNIT_RANGE_VALUE:
            return float(black_level), float(span)
    return 0, 1


def _convert_cicp(colours: Pixels, primaries: int, transfer: int) -> Pixels:
    """The PQ and HLG constants are those of ITU-R BT.2100, and the rest those of sRGB."""
    code = np.linspace(0, 1, 256)
    if transfer == PQ:
        power = code ** (1 / 78.84375)
        nits = ((power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)) ** 6.2774 * 1e4
        table = np.tanh(nits / 203)  # highlights above reference white are rolled off
    elif transfer == HLG:
        scene = np.where(code < 0.5, 4 * code**2, np.exp((code - 0.5599) / 0.1788) + 0.2847)
        table = np.tanh(scene / 3.18)
    elif transfer in EXPONENTS:
        table = code ** EXPONENTS[transfer]
    else:
        table = np.where(code <= 0.04045, code / 12.92, ((code + 0.055) / 1.055) ** 2.4)
    matrix = np.array(GAMUT_MATRICES.get(primaries, np.eye(3)), np.float32)
    linear = (table.astype(np.float32)[colours] @ matrix.T).clip(0, 1)
    return convert_to_uint8(
        np.where(linear <= 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)
    )
