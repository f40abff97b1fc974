"""Lines of random text, as coverage planes from 0 to 1."""

import json
import string
import unicodedata
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from inpaint_studio.core.arrays import Floats
from training.sampling import Sampler, dilate_plane

LETTERS = "eeeeetttaaaooiinnsshhrrddllcumwfgypbvkjxqz"
SYMBOLS = ("©", "©", "®", "°C", "°F", "|", "-", "/", "&", "@", "#", ".com", "%", "•")
FONT_CLASS_WEIGHTS = {
    "sans": 46,
    "serif": 11,
    "mono": 7,
    "script": 12,
    "cjk": 13,
    "arabic": 4,
    "cyrillic": 3,
    "indic": 2,
    "segment": 2,
}
# Segments of each digit, in the conventional order a to g, and their end points in a unit cell.
DIGIT_SEGMENTS = ("abcdef", "bc", "abdeg", "abcdg", "bcfg", "acdfg", "acdefg", "abc", "abcdefg")
DIGIT_SEGMENTS += ("abcdfg",)
SEGMENT_ENDS = {
    "a": ((0, 0), (1, 0)),
    "b": ((1, 0), (1, 0.5)),
    "c": ((1, 0.5), (1, 1)),
    "d": ((0, 1), (1, 1)),
    "e": ((0, 0.5), (0, 1)),
    "f": ((0, 0), (0, 0.5)),
    "g": ((0, 0.5), (1, 0.5)),
    "'": ((0.8, 0), (0.8, 0.3)),
}
SUPERSAMPLING = 3
MIN_RENDERED_SIZE = 9  # pixels; smaller type is drawn larger and reduced, as a pyramid does


@lru_cache(4096)
def load_font(path: Path, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


def resize_plane(plane: Floats, x_factor: float, y_factor: float, method: int) -> Floats:
    size = max(round(plane.shape[1] * x_factor), 1), max(round(plane.shape[0] * y_factor), 1)
    return cv2.resize(plane, size, interpolation=method)


def shear_plane(plane: Floats, slope: float) -> Floats:
    height, width = plane.shape
    matrix = np.float32([[1, -slope, slope * height], [0, 1, 0]])
    return cv2.warpAffine(plane, matrix, (width + int(slope * height) + 1, height))


def get_arabic_form(character: str, form: str) -> str:
    """The presentation form, which joins its neighbours without a shaping engine."""
    try:
        return unicodedata.lookup(f"{unicodedata.name(character)} {form} FORM")
    except KeyError:
        return character


class Typography:
    """Renders text in the fonts that `prepare_data` wrote to `directory`."""

    def __init__(self, directory: Path, random: Sampler) -> None:
        self._directory = directory
        self._random = random
        self._index = json.loads((directory / "index.json").read_text("utf-8"))

    def sample_font(self, font_class: str | None = None) -> dict[str, str]:
        """An entry of the index: the font's class, file and non-Latin characters."""
        families = self._index[font_class or self._random.sample_key(FONT_CLASS_WEIGHTS)]
        return self._random.choice(self._random.choice(families))

    def make_date(self) -> str:
        random = self._random
        year = random.choice([str(random.randint(1985, 2030)), f"'{random.randrange(100):02}"])
        fields = [f"{random.randint(1, limit):0{random.choice([1, 2])}}" for limit in (12, 31)]
        fields.insert(random.choice([0, 2]), year)
        date = random.choice(["/", "-", ".", " ", "  "]).join(fields)
        time = ":".join(f"{random.randrange(60):02}" for _ in range(random.choice([2, 3])))
        return random.choice([date, date, f"{date} {time}", f"{date}  {time} PM"])

    def make_text(self, font: dict[str, str], word_count: int) -> str:
        random = self._random
        if font["class"] == "segment":
            return self.make_date().replace("'", "").replace("/", "-")
        words = [self._make_word(font) for _ in range(word_count)]
        change_case = random.choice([str.lower, str.capitalize, str.title, str.upper])
        text = change_case(random.choice([" "] * 8 + ["  ", "     "]).join(words))
        return random.choice(["© ", "©", "- "]) + text if random.bernoulli(0.12) else text

    def _make_word(self, font: dict[str, str]) -> str:
        random = self._random
        if font["characters"] and random.bernoulli(0.9):
            letters = random.choices(font["characters"], k=random.randint(1, 6))
            if font["class"] == "arabic":
                forms = ["FINAL", *["MEDIAL"] * (len(letters) - 2), "INITIAL"]
                letters = list(map(get_arabic_form, letters, forms, strict=False))
            return "".join(letters)
        if random.bernoulli(0.15):
            numbers = [str(random.randrange(120)), str(random.randint(1990, 2030))]
            return random.choice([*numbers, self.make_date(), random.choice(SYMBOLS)])
        word = "".join(random.choices(LETTERS, k=random.randint(1, 9)))
        return word + random.choice(".,.,?!:'" * 4 + string.punctuation) * random.bernoulli(0.2)

    def render_text(
        self, text: str, font: dict[str, str], size: float, *, antialias: bool = True
    ) -> Floats:
        """One line, cropped to its ink. `size` is the em in pixels."""
        random = self._random
        face = load_font(self._directory / font["file"], max(round(size), 6))
        can_track = font["class"] not in ("arabic", "script")
        tracking = size * random.uniform(0.03, 0.35) * (can_track and random.bernoulli(0.15))
        left, top, right, bottom = face.getbbox(text)
        canvas = Image.new("L", (int(right - left + tracking * len(text)) + 4, bottom - top + 2))
        draw = ImageDraw.Draw(canvas)
        draw.fontmode = "L" if antialias else "1"
        x = 1 - left
        for run in text if tracking else [text]:
            draw.text((x, 1 - top), run, 255, face)
            x += face.getlength(run) + tracking
        return np.asarray(canvas, np.float32) / 255

    def render_line(self, text: str, font: dict[str, str], size: float) -> Floats:
        """A line, sometimes emboldened, condensed, slanted or without antialiasing."""
        random = self._random
        if size < MIN_RENDERED_SIZE:
            plane = self.render_line(text, font, SUPERSAMPLING * size)
            return resize_plane(plane, 1 / SUPERSAMPLING, 1 / SUPERSAMPLING, cv2.INTER_AREA)
        plane = self.render_text(text, font, size, antialias=random.bernoulli(0.95))
        if random.bernoulli(0.12):
            radius = size * random.uniform(0.005, 0.03)
            plane = dilate_plane(np.pad(plane, int(radius) + 1), radius)
        if random.bernoulli(0.15):
            plane = resize_plane(plane, random.uniform(0.6, 1.3), 1, cv2.INTER_AREA)
        return shear_plane(plane, random.uniform(0.1, 0.3)) if random.bernoulli(0.06) else plane

    def render_bitmap_line(self, text: str, font: dict[str, str], size: float) -> Floats:
        """Type as camera firmware draws it: a 1-bit font, enlarged by whole factors."""
        random = self._random
        zoom = max(round(size / random.uniform(9, 17)), 1)
        plane = self.render_text(text, font, max(size / zoom, 9), antialias=False)
        if random.bernoulli(0.45):
            plane = np.maximum(plane, np.roll(plane, 1, axis=1))
        x_zoom = zoom + random.choice([0, 0, 0, 1])
        plane = resize_plane(plane, x_zoom, zoom, cv2.INTER_NEAREST)
        if zoom > 2 and random.bernoulli(0.2):  # a dot matrix
            plane[::zoom] = 0
            plane[:, ::x_zoom] = 0
        return plane

    def render_segment_date(self, size: float) -> Floats:
        """A date in seven-segment digits of random proportions."""
        random = self._random
        height = 0.8 * size * SUPERSAMPLING
        cell = np.array([height * random.uniform(0.38, 0.6), height])
        thickness = max(round(height * random.uniform(0.07, 0.2)), 2)
        gap = random.choice([0, 0.6, 0.8, 1]) * thickness
        advance = cell[0] + thickness + height * random.uniform(0.08, 0.3)
        fields = (random.randrange(100), random.randint(1, 12), random.randint(1, 31))
        text = "'" * random.bernoulli(0.6) + "{:02} {:2} {:2}".format(*fields)
        canvas = np.zeros((int(height) + 2 * thickness, int(advance * len(text)) + 4), np.uint8)
        for index, character in enumerate(text):
            segments = DIGIT_SEGMENTS[int(character)] if character.isdigit() else character.strip()
            for segment in segments:
                ends = SEGMENT_ENDS[segment] * cell + (thickness + index * advance, thickness)
                inset = np.sign(ends[1] - ends[0]) * gap
                start, stop = (np.int32(end).tolist() for end in (ends[0] + inset, ends[1] - inset))
                cv2.line(canvas, start, stop, 255, thickness)
        plane = shear_plane(np.float32(canvas) / 255, random.choice([0, random.uniform(0, 0.2)]))
        return resize_plane(plane, 1 / SUPERSAMPLING, 1 / SUPERSAMPLING, cv2.INTER_AREA)

    def render_icon(self, size: float) -> Floats:
        """A pictogram, an emblem, or a row of discs and rings as phones and cameras draw."""
        random = self._random
        if random.bernoulli(0.55):
            font = self.sample_font("icon")
            return self.render_text(random.choice(font["characters"]), font, size)
        count = random.choice([1, 1, 1, 2, 3, 4])
        radius = int(size * SUPERSAMPLING * (0.5 if count == 1 else random.uniform(0.25, 0.5))) + 1
        pitch = int(radius * random.uniform(2.2, 3.2))
        thickness = max(round(radius * random.uniform(0.08, 0.3)), 2)
        canvas = np.zeros((2 * radius + 4, pitch * (count - 1) + 2 * radius + 4), np.uint8)
        for index in range(count):
            centre = (radius + 2 + index * pitch, radius + 2)
            cv2.circle(canvas, centre, radius - thickness // 2, 255, thickness)
            arc = random.choice([0, 0, 180, 360])
            fill_radius = int(radius * random.choice([1, 1, 0.5]))
            if arc:
                cv2.ellipse(canvas, centre, (fill_radius,) * 2, 90, 0, arc, 255, cv2.FILLED)
        factor = 1 / SUPERSAMPLING
        plane = resize_plane(np.float32(canvas) / 255, factor, factor, cv2.INTER_AREA)
        if count == 1 and random.bernoulli(0.35):
            letter = random.choice(string.ascii_uppercase)
            glyph = self.render_text(letter, self.sample_font("sans"), 0.7 * size)
            glyph = glyph[: plane.shape[0], : plane.shape[1]]
            top, left = np.subtract(plane.shape, glyph.shape) // 2
            window = plane[top : top + glyph.shape[0], left : left + glyph.shape[1]]
            window[:] = abs(window - glyph)
        return plane
