"""Random logos, and their compositing as image editors do it."""

from random import Random

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont

from benchmarks.damage import BOLD_FONTS, REGULAR_FONTS, WORDS, Case
from inpaint_studio.core.arrays import Pixels

LOGO_STYLES = ("white", "shadowed", "two-colour", "black", "badge")
TYPE_SIZE = 120  # pixels, in the logo's file
RESAMPLING_FILTERS = (Image.LANCZOS, Image.BICUBIC, Image.BILINEAR)


def draw_logo(style: str, rng: Random) -> Image.Image:
    """Draw an emblem and two words, as RGBA with a transparent margin."""
    font = ImageFont.truetype(rng.choice(REGULAR_FONTS + BOLD_FONTS), TYPE_SIZE)
    text = " ".join(rng.sample(WORDS, 2))
    size = (int(font.getlength(text)) + 260, 220)
    emblem, letters, panel = (Image.new("L", size) for _ in range(3))
    ImageDraw.Draw(emblem).regular_polygon(
        (110, 110, 80), rng.randint(3, 8), rng.uniform(0, 90), outline=255, width=rng.randint(8, 50)
    )
    ImageDraw.Draw(letters).text((210, 110), text, 255, font, "lm")
    ImageDraw.Draw(panel).rounded_rectangle((10, 10, size[0] - 10, 210), 40, 110)
    both = ImageChops.lighter(emblem, letters)
    shadow = ImageChops.offset(both, 5).filter(ImageFilter.GaussianBlur(5)).point(lambda x: 0.7 * x)
    layers = {
        "white": [(both, "white")],
        "black": [(both, "black")],
        "shadowed": [(shadow, "black"), (both, "white")],
        "two-colour": [(emblem, rng.choice(("crimson", "orange", "teal"))), (letters, "white")],
        "badge": [(panel, "midnightblue"), (both, "white")],
    }[style]
    logo = Image.new("RGBA", size)
    for opacity, colour in layers:
        layer = Image.new("RGBA", size, colour)
        layer.putalpha(opacity)
        logo.alpha_composite(layer)
    return logo


def resize_logo(logo: Image.Image, width: int, rng: Random) -> Image.Image:
    height = round(logo.height * width / logo.width)
    return logo.resize((width, height), rng.choice(RESAMPLING_FILTERS))


def composite_logo(
    photo: Pixels,
    logo: Image.Image,
    origin: tuple[int, int],
    opacity: float,
    is_linear: bool = False,
) -> Case:
    """Blend `logo` into `photo`, with its top left corner at the (row, column) `origin`."""
    rgba = np.asarray(logo) / 255
    window = np.s_[origin[0] : origin[0] + logo.height, origin[1] : origin[1] + logo.width]
    alpha = opacity * rgba[..., 3:]
    layers = np.stack([photo[window] / 255, rgba[..., :3]])
    if is_linear:
        layers = np.where(layers > 0.04045, ((layers + 0.055) / 1.055) ** 2.4, layers / 12.92)
    blend = (1 - alpha) * layers[0] + alpha * layers[1]
    if is_linear:
        blend = np.where(blend > 0.0031308, 1.055 * blend ** (1 / 2.4) - 0.055, blend * 12.92)
    damaged = photo.copy()
    damaged[window] = np.rint(255 * blend)
    mask = np.zeros(photo.shape[:2], bool)
    mask[window] = alpha[..., 0] > 0.01
    return Case(photo, damaged, mask)
