"""The geometry of an overlay: lines of text with their icons, rules and frames."""

from collections.abc import Sequence

import cv2
import numpy as np

from inpaint_studio.core.arrays import Floats
from training.overlays.typography import Typography, resize_plane
from training.sampling import Sampler, make_disk


def stack_planes(planes: Sequence[Floats], axis: int, gap: float, alignment: float) -> Floats:
    """Concatenate along `axis`. On the other axis, `alignment` 0 is the start and 1 the end."""
    extent = max(plane.shape[1 - axis] for plane in planes)
    padded = []
    for index, plane in enumerate(planes):
        slack = extent - plane.shape[1 - axis]
        padding = [(int(slack * alignment), slack - int(slack * alignment))] * 2
        padding[axis] = (int(gap) if index else 0, 0)
        padded.append(np.pad(plane, padding))
    return np.concatenate(padded, axis)


class Layouts:
    """Each method returns a coverage plane for type of `size` pixels."""

    def __init__(self, typography: Typography, random: Sampler) -> None:
        self._typography = typography
        self._random = random

    def make_caption(self, size: float, max_width: int) -> Floats:
        """One to three lines, as in a subtitle, a title or a meme."""
        random = self._random
        font = self._typography.sample_font()
        lines = []
        for _ in range(random.choice([1, 1, 1, 2, 2, 3])):
            lines.append(self._make_line(font, size, random.randint(1, 7), max_width))
            if random.bernoulli(0.25):
                font = self._typography.sample_font()
                size *= random.uniform(0.65, 1.1)
        gap = size * random.uniform(0.1, 0.7)
        return stack_planes(lines, 0, gap, random.choice([0, 0.5, 0.5, 1]))

    def make_paragraph(self, size: float, max_width: int) -> Floats:
        """Many left-aligned lines, as an app that stamps the location writes."""
        random = self._random
        font = self._typography.sample_font("sans")
        size = min(size, 30)
        line_count = random.randint(3, 8)
        lines = [
            self._make_line(font, size, random.randint(2, 5), max_width) for _ in range(line_count)
        ]
        return stack_planes(lines, 0, size * random.uniform(0.15, 0.6), 0)

    def make_signature(self, size: float, max_width: int) -> Floats:
        """A name in thin, large handwriting."""
        font = self._typography.sample_font("script")
        name = self._typography.make_text(font, 2).title()[:16]
        glyphs = self._typography.render_text(name, font, 3 * size)
        thinned = cv2.erode(glyphs, make_disk(round(size * self._random.uniform(0, 0.05))))
        factor = self._random.uniform(0.33, 0.55)
        return resize_plane(thinned, factor, factor, cv2.INTER_AREA)

    def make_logo(self, size: float, max_width: int) -> Floats:
        """A name with any of an icon, a second line, a rule and a frame."""
        random = self._random
        typography = self._typography
        alignment = random.choice([0, 0, 0.5, 0.5, 1])
        gap = size * random.uniform(0.15, 0.6)
        block = self._make_line(typography.sample_font(), size, random.randint(1, 3), max_width)
        if random.bernoulli(0.2):
            suffix = self._make_line(typography.sample_font(), size, 1, max_width)
            block = stack_planes([block, suffix], 1, gap, 0.5)
        if random.bernoulli(0.15):
            rule = np.ones((max(round(size * random.uniform(0.02, 0.1)), 1), block.shape[1]))
            block = stack_planes([block, np.float32(rule)], 0, gap / 2, alignment)
        if random.bernoulli(0.4):
            small_size = max(size * random.uniform(0.4, 1), 8)
            line = self._make_line(typography.sample_font(), small_size, 2, max_width)
            block = stack_planes([block, line], 0, gap, alignment)
        if random.bernoulli(0.6):
            icon = typography.render_icon(size * random.uniform(0.8, 2.2))
            axis = random.choice([0, 1, 1])
            parts = [icon, block][:: random.choice([1, 1, 1, -1])]
            block = stack_planes(parts, axis, gap, 0.5 if axis else alignment)
        return self._add_frame(block, size) if random.bernoulli(0.16) else block

    def make_camera_text(self, size: float, max_width: int) -> Floats:
        """A date and time or a status line, often in a bitmap font."""
        random = self._random
        typography = self._typography
        font = typography.sample_font(random.choice(["mono", "sans", "sans"]))
        render = random.choice([typography.render_bitmap_line, typography.render_line])
        fields = [render(typography.make_date(), font, size)]
        while sum(field.shape[1] for field in fields) < max_width and random.bernoulli(0.5):
            text = typography.make_text(font, random.randint(1, 2)).upper()
            is_icon = random.bernoulli(0.3)
            fields.append(typography.render_icon(size) if is_icon else render(text, font, size))
        random.shuffle(fields)
        axis = int(random.bernoulli(0.8))
        return stack_planes(fields, axis, size * random.uniform(0.3, 0.6 + 3 * axis), 0.5 * axis)

    def make_film_date(self, size: float, max_width: int) -> Floats:
        typography = self._typography
        font_class = self._random.sample_key({"drawn": 5, "segment": 3, "mono": 2})
        if font_class == "drawn":
            return typography.render_segment_date(size)
        font = typography.sample_font(font_class)
        if font_class == "mono":
            return typography.render_bitmap_line(typography.make_date(), font, size)
        return self._make_line(font, 0.8 * size, 1, max_width)

    def make_tile(self, size: float, max_width: int) -> Floats:
        """One period of a repeating watermark."""
        random = self._random
        font = self._typography.sample_font(random.choice(["sans", "sans", "sans", None]))
        block = self._make_line(font, size, random.choice([1, 1, 2]), max_width)
        if random.bernoulli(0.2):
            block = self.make_logo(size, max_width)
        spacing = [(0, int(size * random.uniform(0.8, limit))) for limit in (5, 4)]
        row = np.pad(block, spacing)
        if random.bernoulli(0.2):  # a rule that joins each word to the next
            middle = len(block) // 2
            margin = int(size / 3)
            row[middle : middle + random.randint(1, 2), block.shape[1] + margin : -margin] = 1
        return np.vstack([row, np.roll(row, random.choice([0, 1, 1]) * row.shape[1] // 2, 1)])

    def make_crossed_text(self, size: float, max_width: int) -> Floats:
        """A stock watermark: a name, with diagonal lines from the corners towards it."""
        random = self._random
        block = self.make_logo(size, max_width)
        width = max(int(max_width * random.uniform(0.9, 1.4)), block.shape[1])
        height = max(int(width * random.uniform(0.6, 1.2)), len(block))
        canvas = np.zeros((height, width), np.uint8)
        centre = np.array([width, height]) / 2
        thickness = random.choice([1, 1, 1, 2])
        inner_fraction = random.choice([0, random.uniform(0.1, 0.4), random.uniform(0.1, 0.4)])
        for direction in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
            ends = (np.int32(centre * (1 + np.multiply(direction, f))) for f in (inner_fraction, 1))
            cv2.line(canvas, *(end.tolist() for end in ends), 255, thickness, cv2.LINE_AA)
        plane = np.float32(canvas) / 255
        top, left = np.subtract(plane.shape, block.shape) // 2
        window = plane[top : top + block.shape[0], left : left + block.shape[1]]
        np.maximum(window, block, out=window)
        return plane

    def _make_line(
        self, font: dict[str, str], size: float, word_count: int, max_width: int
    ) -> Floats:
        text = self._typography.make_text(font, word_count)
        return self._typography.render_line(text[: int(2.2 * max_width / size) + 2], font, size)

    def _add_frame(self, block: Floats, size: float) -> Floats:
        random = self._random
        thickness = max(round(size * random.uniform(0.03, 0.1)), 1)
        block = np.pad(block, int(size * random.uniform(0.2, 0.6)))
        if random.bernoulli(0.6):
            return np.pad(block, thickness, constant_values=1)
        block = np.pad(block, [(length // 5 + thickness,) * 2 for length in block.shape])
        oval = np.zeros(block.shape, np.uint8)
        centre = (block.shape[1] // 2, len(block) // 2)
        axes = tuple(length - thickness for length in centre)
        cv2.ellipse(oval, centre, axes, 0, 0, 360, 255, thickness, cv2.LINE_AA)
        return np.maximum(block, oval / np.float32(255))
