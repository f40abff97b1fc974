"""Damage detection on a decoded image, and the 8-bit RGB image that the detectors take."""

import numpy as np

from inpaint_studio.core.arrays import Floats, Pixels
from inpaint_studio.core.detection import detect
from inpaint_studio.core.events import EventGenerator, scale_progress
from inpaint_studio.core.masks.regions import Detection
from inpaint_studio.core.settings import DetectSettings
from inpaint_studio.core.unblending.matting.images import NormalizedImage
from inpaint_studio.files.colour import SrgbConverter, estimate_float_range
from inpaint_studio.files.decoded_image import COLOUR_CHANNEL_COUNTS, DecodedImage
from inpaint_studio.workflows.tiled_overlays import detect_pattern_steps

# Scanners and cameras store samples of these depths unscaled in 16 bits.
SAMPLE_BIT_DEPTHS = (8, 10, 12, 14, 16)
PATTERN_PROGRESS_FRACTION = 0.1  # of a detection's progress


def detect_damage_steps(
    image: DecodedImage, pixels: Pixels, settings: DetectSettings
) -> EventGenerator[list[Detection]]:
    """Detect damage in `pixels`, which are those of `image` or an edited copy of them.

    Every front end detects through this function. The conversion runs in the first step, so on
    the thread that iterates.
    """
    patterns: list[Detection] = []
    if settings.target == "text" and settings.area == "anywhere" and image.colour_model != "cmyk":
        pattern_steps = detect_pattern_steps(create_normalized_image(image, pixels), pixels)
        patterns, pixels = yield from scale_progress(pattern_steps, 0, PATTERN_PROGRESS_FRACTION)
    infrared = extract_infrared(image, pixels) if settings.target == "scratches" else None
    steps = detect.detect_damage_steps(convert_for_detection(image, pixels), settings, infrared)
    return patterns + (yield from scale_progress(steps, PATTERN_PROGRESS_FRACTION, 1))


def extract_infrared(decoded_image: DecodedImage, pixels: Pixels) -> Floats | None:
    """Return the first channel of `pixels` after its colours, from 0 to 1, if there is one.

    Scanners also label infrared as alpha, so the detector judges the channel by its content.
    """
    index = COLOUR_CHANNEL_COUNTS[decoded_image.colour_model]
    if decoded_image.colour_model == "cmyk" or pixels.shape[2] <= index:
        return None
    channel = pixels[..., index]
    if channel.dtype.kind == "f":
        return np.asarray(np.nan_to_num(channel.astype(np.float32)).clip(0, 1))
    white = 2 ** _find_bit_depth(channel) - 1
    return np.asarray(channel / np.float32(white), np.float32)


def create_normalized_image(decoded_image: DecodedImage, pixels: Pixels) -> NormalizedImage:
    """Wrap the grey or RGB channels of `pixels`, which are coded like those of `decoded_image`."""
    if decoded_image.colour_model == "cmyk":
        return NormalizedImage(convert_for_detection(decoded_image, pixels))
    channel_count = COLOUR_CHANNEL_COUNTS[decoded_image.colour_model]
    return NormalizedImage(pixels[..., :channel_count], *get_value_range(decoded_image))


def convert_for_detection(decoded_image: DecodedImage, pixels: Pixels) -> Pixels:
    """Convert `pixels`, a region of `decoded_image` or an edited copy, without colour management.

    uint16 data is scaled from the smallest bit depth that holds all of the image's values.
    """
    if pixels.dtype.kind == "u" and pixels.itemsize == 2:
        channel_count = COLOUR_CHANNEL_COUNTS[decoded_image.colour_model]
        bit_depth = _find_bit_depth(_get_colour_channels(decoded_image))
        shifted = pixels[..., :channel_count] >> (bit_depth - 8)
        pixels = np.minimum(shifted, 255, out=shifted).astype(np.uint8)
    return SrgbConverter(decoded_image, is_colour_managed=False)(pixels)


def get_value_range(decoded_image: DecodedImage) -> tuple[float, float]:
    """Return the value of black and the span from it to white, as the conversion takes them."""
    if decoded_image.pixels.dtype.kind == "f":
        return estimate_float_range(_get_colour_channels(decoded_image))
    if decoded_image.pixels.itemsize == 1:
        return 0, 255
    return 0, 2 ** _find_bit_depth(_get_colour_channels(decoded_image)) - 1


def _find_bit_depth(samples: Pixels) -> int:
    used_bit_count = int(samples.max()).bit_length()
    return next(depth for depth in SAMPLE_BIT_DEPTHS if depth >= used_bit_count)


def _get_colour_channels(decoded_image: DecodedImage) -> Pixels:
    return decoded_image.pixels[..., : COLOUR_CHANNEL_COUNTS[decoded_image.colour_model]]
