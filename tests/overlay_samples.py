"""Logos, tiled patterns and repeating scenes that tests generate."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage import data


@cache
def load_photos():
    """Return 8 photos: the even ones are 240x320, and the odd ones 320x240."""
    sources = (data.astronaut(), data.coffee(), data.chelsea(), data.rocket())
    crops = [
        photo[window] for photo in sources for window in (np.s_[:240, :320], np.s_[-240:, -320:])
    ]
    return [np.rot90(crop, index % 2).copy() for index, crop in enumerate(crops)]


def draw_logo(text="Ann Bay", colour="white"):
    opacity = Image.new("L", (440, 120))
    draw = ImageDraw.Draw(opacity)
    draw.ellipse((10, 20, 90, 100), outline=255, width=14)
    draw.text((105, 60), text, 255, ImageFont.load_default(80), "lm", stroke_width=2)
    logo = Image.new("RGBA", opacity.size, colour)
    logo.putalpha(opacity)
    return logo


def blend_logo(photo, logo, opacity=0.6, width=176, is_linear=False):
    """Return `photo` with `logo` in its lower right corner, and the mask of the logo."""
    resized = logo.resize((width, round(width * logo.height / logo.width)), Image.LANCZOS)
    layer = Image.new("RGBA", photo.shape[1::-1])
    layer.paste(resized, (layer.width - resized.width - 14, layer.height - resized.height - 20))
    rgba = np.asarray(layer) / 255
    alpha = opacity * rgba[..., 3:]
    layers = np.stack([photo / 255, rgba[..., :3]])
    if is_linear:
        layers = np.where(layers > 0.04045, ((layers + 0.055) / 1.055) ** 2.4, layers / 12.92)
    blend = (1 - alpha) * layers[0] + alpha * layers[1]
    if is_linear:
        blend = np.where(blend > 0.0031308, 1.055 * blend ** (1 / 2.4) - 0.055, blend * 12.92)
    return np.uint8(255 * blend + 0.5), alpha[..., 0] > 0.01


def blend_tiled_text(photo, opacity=0.3, angle=25):
    layer = Image.new("L", (900, 900))
    font = ImageFont.load_default(24)
    for row, top in enumerate(range(0, 900, 64)):
        for left in range(-60 * (row % 2), 900, 120):
            ImageDraw.Draw(layer).text((left, top), "PROOF", 255, font, stroke_width=0.6)
    rotated = np.asarray(layer.rotate(angle, Image.BICUBIC))
    alpha = opacity / 255 * rotated[200 : 200 + len(photo), 200 : 200 + photo.shape[1], None]
    return np.uint8((1 - alpha) * photo + alpha * 255 + 0.5), alpha[..., 0] > 0


def draw_repeating_scene(photo, kind):
    """Draw an exactly periodic structure, which is harder to reject than a photographed one."""
    rows, columns = np.mgrid[: len(photo), : photo.shape[1]]
    shading = photo.mean(axis=2, keepdims=True) / 510 + 0.5
    if kind == "fence":  # wire that is thinner than a pixel is translucent
        is_wire = ((rows + columns) % 44 < 2) | ((rows - columns) % 44 < 2)
        return np.uint8(photo + 0.5 * is_wire[..., None] * (220.0 - photo))
    if kind == "brick":
        is_mortar = (rows % 24 < 3) | ((columns + 30 * (rows // 24)) % 60 < 3)
        return np.uint8(shading * np.where(is_mortar[..., None], 200, (150, 70, 50)))
    is_pane = (rows % 70 < 40) & (columns % 60 < 28) & (rows % 70 // 3 != 6) & (columns % 60 != 14)
    return np.uint8(shading * np.where(is_pane[..., None], 90, (210, 200, 180)))
