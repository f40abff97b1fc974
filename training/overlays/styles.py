"""Ink, outlines, shadows, glows and panels: from a coverage plane to a sprite."""

from dataclasses import dataclass

import cv2
import numpy as np

from inpaint_studio.core.arrays import Floats
from training.sampling import Sampler, blur_image, dilate_plane

WHITE = np.ones(3, np.float32)
BLACK = np.zeros(3, np.float32)
INK_WEIGHTS = {
    (1, 1, 1): 52,
    (0, 0, 0): 11,
    (1, 0.9, 0): 7,
    (1, 0.55, 0.1): 6,
    (0.9, 0.1, 0.1): 5,
    "grey": 9,
    "any": 5,
}


@dataclass
class Sprite:
    """Composited as `photo * (1 - opacity) + ink`, with `ink` premultiplied."""

    opacity: Floats  # (H, W, 3), since a film stamp blends each channel differently
    ink: Floats  # (H, W, 3)
    coverage: Floats  # (H, W): strokes, outlines and panels, whatever their opacity

    @classmethod
    def create_empty(cls, shape: tuple[int, ...]) -> Sprite:
        opacity, ink = np.zeros((2, *shape, 3), np.float32)
        return cls(opacity, ink, np.zeros(shape, np.float32))

    def add_layer(self, alpha: Floats, colour: Floats, *, is_solid: bool = True) -> None:
        weight = cv2.merge([alpha] * 3)
        colours = np.tile(colour, (1, alpha.shape[1], 1)) if colour.ndim == 1 else colour
        self.ink += weight * (colours - self.ink)
        self.opacity += weight * (1 - self.opacity)
        if is_solid:
            np.maximum(self.coverage, alpha / max(alpha.max(), 1e-3), out=self.coverage)

    def scale_opacity(self, factor: float) -> None:
        self.ink *= factor
        self.opacity *= factor


def sample_ink(random: Sampler) -> Floats:
    ink = random.sample_key(INK_WEIGHTS)
    if ink == "grey":
        return WHITE * random.uniform(0.2, 0.9)
    if ink == "any":
        return random.sample_colour(-0.2, 1.2).clip(0, 1)
    jitter = random.sample_colour(-0.05, 0.05) + random.uniform(-0.08, 0.08)
    return (np.float32(ink) + jitter * random.bernoulli(0.35)).clip(0, 1)


def sample_orange(random: Sampler) -> Floats:
    """From red to yellow, as cameras print dates."""
    return np.float32([random.uniform(0.85, 1), random.uniform(0.1, 0.95), random.uniform(0, 0.2)])


def sample_contrast_colour(ink: Floats, random: Sampler) -> Floats:
    if random.bernoulli(0.12):
        return random.sample_colour()
    level = random.choice([0, 0, random.uniform(0, 0.25)])
    return WHITE * (level if ink.mean() > 0.3 else 1 - level)


def make_panel(shape: tuple[int, ...], inset: int, corner_radius: int, spans_width: bool) -> Floats:
    panel = np.zeros(shape, np.float32)
    panel[inset:-inset, slice(None) if spans_width else slice(inset, -inset)] = 1
    if corner_radius and not spans_width:
        panel = (4 * blur_image(panel, corner_radius / 3) - 1.5).clip(0, 1)
    return panel


def style_text(
    glyphs: Floats,
    size: float,
    opacity: float,
    random: Sampler,
    ink: Floats,
    sprite: Sprite,
    outline_probability: float = 0.25,
) -> None:
    """Draw `glyphs` on `sprite`, with random effects. The plane must have room for them."""
    contrast = sample_contrast_colour(ink, random)
    if random.bernoulli(0.12):
        glyphs = blur_image(glyphs, random.uniform(0.4, 0.9))
    silhouette = glyphs
    has_outline = random.bernoulli(outline_probability)
    if has_outline:
        silhouette = dilate_plane(glyphs, max(size * random.log_uniform(0.015, 0.12), 0.7))
    if random.bernoulli(0.25):
        offset = size * random.uniform(0, 0.09) + 0.6
        shift = [round(offset * random.choice([1, 1, 1, 1, 0, -1])) for _ in range(2)]
        sigma = random.choice([0.3, size * random.log_uniform(0.015, 0.14)])
        shadow = blur_image(np.roll(silhouette, shift, (0, 1)), sigma)
        shadow = (shadow * random.choice([1, 1, 1, 2])).clip(max=1) * random.uniform(0.25, 1)
        colour = BLACK if ink.mean() > 0.3 or random.bernoulli(0.5) else WHITE
        sprite.add_layer(shadow * random.choice([opacity, opacity**0.5]), colour, is_solid=False)
    elif random.bernoulli(0.04):
        glow = blur_image(silhouette, size * random.uniform(0.04, 0.15)) * random.uniform(0.5, 2)
        sprite.add_layer(glow.clip(max=1) * opacity, sample_ink(random), is_solid=False)
    letters = Sprite.create_empty(glyphs.shape)
    is_hollow = has_outline and random.bernoulli(0.08)
    if has_outline:
        outline_opacity = random.choice([1, 1, random.uniform(0.3, 1)])
        outline = silhouette - glyphs if is_hollow or opacity < 1 else silhouette
        letters.add_layer(outline * outline_opacity, ink if is_hollow else contrast)
    if not is_hollow:
        letters.add_layer(glyphs, shade_ink(ink, glyphs, size, random))
    letters.scale_opacity(opacity)
    sprite.ink += letters.ink - letters.opacity * sprite.ink
    sprite.opacity += letters.opacity * (1 - sprite.opacity)
    np.maximum(sprite.coverage, letters.coverage, out=sprite.coverage)


def shade_ink(ink: Floats, glyphs: Floats, size: float, random: Sampler) -> Floats:
    """The ink of each pixel: flat, a gradient, two-tone or bevelled."""
    shading = random.sample_key({"flat": 93, "gradient": 1, "two-tone": 4, "bevel": 2})
    if shading == "flat":
        return ink
    if shading == "bevel":
        relief = blur_image(glyphs, 0.5 + size / 50)
        slope = relief - np.roll(relief, (1, 1), (0, 1))
        return (0.5 * ink + 0.25 + slope[..., None] * random.uniform(1, 4)).clip(0, 1)
    axis = random.randrange(2)
    ramp = np.linspace(0, 1, glyphs.shape[axis], dtype=np.float32)
    if shading == "two-tone":
        ramp = np.float32(ramp > random.uniform(0.3, 0.7))
    other = random.sample_colour(-0.2, 1.3).clip(0, 1)
    return ink + np.expand_dims(ramp, (1 - axis, 2)) * (other - ink)


def style_film_date(glyphs: Floats, size: float, random: Sampler) -> Sprite:
    """A date exposed onto film: soft, often additive, with a wide red halation."""
    core = blur_image(glyphs, max(size * random.log_uniform(0.008, 0.06), 0.3))
    glow = blur_image(glyphs, size * random.uniform(0.04, 0.14)) * random.uniform(0, 1.3)
    if random.bernoulli(0.5):
        glow += blur_image(glyphs, size * random.uniform(0.15, 0.3)) * random.uniform(0, 0.7)
    green = random.uniform(0.1, 0.85)
    colour = np.float32([random.uniform(0.85, 1), green, green * random.uniform(0, 0.5)])
    sprite = Sprite.create_empty(glyphs.shape)
    sprite.add_layer(glow.clip(max=1), colour ** random.uniform(1, 3), is_solid=False)
    sprite.add_layer((core * random.uniform(1, 1.5)).clip(max=1), colour)
    sprite.scale_opacity(random.choice([1, random.uniform(0.3, 1)]))
    if random.bernoulli(0.55):  # screen blending, or plain addition
        sprite.opacity = sprite.ink * random.choice([1, random.random()])
    return sprite


def sample_badge_colour(random: Sampler) -> Floats:
    """A saturated colour, for the opaque tile of a logo."""
    colour = random.sample_colour()
    return (colour - colour.min()) / np.ptp(colour) * random.uniform(0.5, 0.9) + 0.1
