"""Synthetic damage with a known mask, in fonts and words outside the detector's training set."""

from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from inpaint_studio.core.arrays import Mask, Pixels

REGULAR_FONTS = ("DejaVuSerif.ttf", "LiberationMono-Regular.ttf", "LiberationSans-Italic.ttf")
BOLD_FONTS = ("DejaVuSerif-Bold.ttf", "DejaVuSans-Bold.ttf", "LiberationSans-Bold.ttf")
DIGIT_FONTS = ("DSEG7Modern-Bold.ttf", "DSEG7Classic-Bold.ttf")
WORDS = (
    "Wedding",
    "at",
    "Lisbon,",
    "first",
    "snow;",
    "aunt's",
    "orchard",
    "August",
    "1987",
    "Draft",
)
COLOURS = ("white", "white", "gold", "red", "black")
FILL_DAMAGE_KINDS = ("text", "caption", "stamp", "scratches", "holes", "scattered")
SCRATCH_SUPERSAMPLING = 3
SCATTERED_LOSS_FRACTION = 0.8


class Layer(NamedTuple):
    opacity: Image.Image
    colour: str


@dataclass(frozen=True)
class Case:
    clean: Pixels
    damaged: Pixels
    mask: Mask


class DamageGenerator:
    """Each kind of damage has a `_draw_<kind>` method, which returns its layers bottom first."""

    def __init__(self, photo: Pixels, seed: int) -> None:
        self._photo = photo
        self._rng = Random(seed)
        self._height, self._width = photo.shape[:2]
        self._short_side = min(photo.shape[:2])

    def create_case(self, kind: str, **options: int) -> Case:
        image = Image.fromarray(self._photo)
        mask = np.zeros(self._photo.shape[:2], bool)
        for layer in getattr(self, f"_draw_{kind}")(**options):
            image.paste(layer.colour, mask=layer.opacity)
            mask |= np.asarray(layer.opacity) > 0
        return Case(self._photo, np.asarray(image), mask)

    def _create_matte(self, supersampling: int = 1) -> Image.Image:
        return Image.new("L", (supersampling * self._width, supersampling * self._height))

    def _sample_point(self) -> complex:
        """Return a uniformly distributed point of the photo, as x + iy."""
        return complex(self._rng.random() * self._width, self._rng.random() * self._height)

    def _render_headlines(self, stroke_widths: tuple[float, ...] = (0,)) -> list[Image.Image]:
        """Render the same two lines of bold text on one matte for each of `stroke_widths`."""
        rng = self._rng
        mattes = [self._create_matte() for _ in stroke_widths]
        font_name = rng.choice(BOLD_FONTS)
        font = ImageFont.truetype(font_name, round(self._short_side / rng.uniform(11, 15)))
        for relative_y in (rng.uniform(0.15, 0.35), rng.uniform(0.6, 0.85)):
            centre = (self._width / 2, relative_y * self._height)
            text = " ".join(rng.sample(WORDS, 3))
            for matte, stroke_width in zip(mattes, stroke_widths, strict=True):
                ImageDraw.Draw(matte).text(centre, text, 255, font, "mm", stroke_width=stroke_width)
        return mattes

    def _draw_text(self) -> list[Layer]:
        rng = self._rng
        matte = self._create_matte()
        font_size = rng.randint(18, 25)
        font = ImageFont.truetype(rng.choice(REGULAR_FONTS), font_size)
        line_count = self._height // (2 * font_size + 8)
        text = "\n".join(" ".join(rng.choices(WORDS, k=30)) for _ in range(line_count))
        ImageDraw.Draw(matte).text((8, 12), text, 255, font, spacing=font_size + 8)
        return [Layer(matte, rng.choice(COLOURS))]

    def _draw_caption(self) -> list[Layer]:
        return [Layer(self._render_headlines()[0], self._rng.choice(COLOURS))]

    def _draw_outlined(self) -> list[Layer]:
        stroke_width = self._short_side / self._rng.uniform(170, 330)
        outline, glyphs = self._render_headlines((stroke_width, 0))
        return [Layer(outline, "black"), Layer(glyphs, self._rng.choice(COLOURS[:3]))]

    def _draw_translucent(self) -> list[Layer]:
        glyphs = self._render_headlines()[0]
        opacity = self._rng.uniform(0.4, 0.7)
        rotated = glyphs.rotate(self._rng.uniform(-30, 30), Image.Resampling.BILINEAR)
        return [Layer(rotated.point(lambda value: value * opacity), "white")]

    def _draw_banner(self) -> list[Layer]:
        glyphs = self._create_matte()
        font = ImageFont.truetype(self._rng.choice(REGULAR_FONTS), self._short_side // 20)
        centre = (self._width / 2, self._height * self._rng.uniform(0.75, 0.9))
        ImageDraw.Draw(glyphs).text(centre, " ".join(self._rng.sample(WORDS, 3)), 255, font, "mm")
        panel = self._create_matte()
        box = np.add(glyphs.getbbox(), np.multiply((-1, -1, 1, 1), font.size // 3))
        ImageDraw.Draw(panel).rectangle(box.tolist(), self._rng.randint(90, 165))
        return [Layer(panel, "black"), Layer(glyphs, "white")]

    def _draw_stamp(self, size: int = 0) -> list[Layer]:
        rng = self._rng
        matte = self._create_matte()
        font = ImageFont.truetype(rng.choice(DIGIT_FONTS), size or self._short_side // 24)
        date = f"{rng.randint(1, 28):02}-{rng.randint(1, 12):02}-{rng.randint(1990, 2009)}"
        ImageDraw.Draw(matte).text((0.93 * self._width, 0.92 * self._height), date, 255, font, "rs")
        return [Layer(matte, rng.choice(("darkorange", "orange")))]

    def _draw_glowing(self) -> list[Layer]:
        (digits,) = self._draw_stamp()

        def blur_digits(radius: float) -> Image.Image:
            blurred = digits.opacity.filter(ImageFilter.GaussianBlur(radius))
            return blurred.point(lambda value: value * (value > 5))

        return [
            Layer(blur_digits(self._short_side / 300), "orangered"),
            Layer(blur_digits(self._short_side / 900), digits.colour),
        ]

    def _draw_scratches(self) -> list[Layer]:
        rng = self._rng
        matte = self._create_matte(SCRATCH_SUPERSAMPLING)
        draw = ImageDraw.Draw(matte)
        t = np.linspace(0, 1, 60)
        for _ in range(10):  # quadratic Bezier curves
            start, control, end = (SCRATCH_SUPERSAMPLING * self._sample_point() for _ in range(3))
            curve = (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end
            points = [(point.real, point.imag) for point in curve]
            draw.line(points, 255, rng.randint(3, 15), "curve")
        for _ in range(60):  # dust
            centre = SCRATCH_SUPERSAMPLING * self._sample_point()
            draw.circle((centre.real, centre.imag), rng.uniform(3, 11), 255)
        return [Layer(matte.reduce(SCRATCH_SUPERSAMPLING), "whitesmoke")]

    def _draw_holes(self) -> list[Layer]:
        matte = self._create_matte()
        for _ in range(8):
            centre = self._sample_point()
            ImageDraw.Draw(matte).circle((centre.real, centre.imag), self._rng.randint(12, 24), 255)
        return [Layer(matte, "magenta")]

    def _draw_scattered(self) -> list[Layer]:
        rng = np.random.default_rng(self._rng.getrandbits(32))
        mask = rng.random(self._photo.shape[:2]) < SCATTERED_LOSS_FRACTION
        return [Layer(Image.fromarray(mask).convert("L"), "black")]


def create_cases(photos: list[Pixels], kind: str, seed: int) -> list[Case]:
    return [
        DamageGenerator(photo, 1000 * seed + index).create_case(kind)
        for index, photo in enumerate(photos)
    ]
