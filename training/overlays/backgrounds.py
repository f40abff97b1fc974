"""Clean backgrounds, including things in the scene that only look like overlays."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from inpaint_studio.core.arrays import Floats, Pixels
from training.overlays.layouts import Layouts, stack_planes
from training.sampling import Sampler, blur_image, compute_luma, sharpen_image

PhotoSets = dict[str, list[Pixels]]
Negative = tuple[str, int, int, int, float]  # a photo's set and index, a row, a column, a logit


def load_photo_sets(directory: Path) -> PhotoSets:
    """The photos of each subdirectory, by its name."""

    def load_photo(path: Path) -> Pixels:
        return np.asarray(Image.open(path).convert("RGB"))

    with ThreadPoolExecutor() as pool:
        return {
            subdirectory.name: list(pool.map(load_photo, sorted(subdirectory.iterdir())))
            for subdirectory in directory.iterdir()
        }


class Backgrounds:
    """`set_weights` gives the probability of drawing from each photo set."""

    def __init__(
        self, photos: PhotoSets, set_weights: dict[str, float], layouts: Layouts, random: Sampler
    ) -> None:
        self._photos = photos
        self._set_weights = {name: set_weights[name] for name in photos}
        self._layouts = layouts
        self._random = random

    def sample_background(self, side: int, *, blur_probability: float) -> Floats:
        """Float RGB from 0 to 1."""
        random = self._random
        is_mosaic = side > 256 and random.bernoulli(0.15)
        pixels = self._sample_mosaic(side) if is_mosaic else self._sample_crop(side)
        if random.bernoulli(0.07):
            pixels = self._make_cartoon(pixels)
        return self._augment(pixels, blur_probability)

    def sample_negative(self, side: int, negative: Negative) -> tuple[Floats, Floats]:
        """A crop around a false positive, and its position there as fractions of the side."""
        random = self._random
        set_name, index, *centre, _ = negative
        photo = self._photos[set_name][index]
        span = min(int(side * random.log_uniform(0.75, 1.8)), *photo.shape[:2])
        origin = np.subtract(centre, [span * random.uniform(0.1, 0.9) for _ in centre])
        top, left = origin = np.int32(origin).clip(0, np.subtract(photo.shape[:2], span))
        method = cv2.INTER_AREA if span > side else cv2.INTER_CUBIC
        crop = photo[top : top + span, left : left + span]
        pixels = cv2.resize(crop, (side, side), interpolation=method)
        if random.bernoulli(0.3):
            pixels = np.ascontiguousarray(pixels[..., random.sample(range(3), 3)])
        return self._augment(pixels, 0), ((centre - origin) / span).clip(0, 0.999)

    def _augment(self, pixels: Pixels, blur_probability: float) -> Floats:
        random = self._random
        side = len(pixels)
        image = cv2.LUT(pixels, self._sample_tone_curve())
        if random.bernoulli(0.07):
            image = compute_luma(image)[..., None] * random.sample_colour(0.94, 1.06)
        if random.bernoulli(blur_probability):
            image = blur_image(image, random.log_uniform(1.2, 12))
            image += random.sample_noise((side, side, 1)) * random.uniform(0, 0.012)
        elif random.bernoulli(0.25):
            image = sharpen_image(image, random.uniform(0.3, 1.4), random.uniform(0.6, 1.2))
        if random.bernoulli(0.25):
            noise = random.sample_noise((side, side, random.choice([1, 1, 3])))
            noise = blur_image(noise, random.uniform(0.2, 0.9)).reshape(noise.shape)
            image += noise * (random.log_uniform(0.003, 0.03) / noise.std())
        if random.bernoulli(0.1):  # a letterbox, or the border of a print
            edge = np.rot90(image, random.randrange(4))
            edge[: int(random.log_uniform(1, side / 4))] = random.choice([0, 0, random.random(), 1])
        return image.clip(0, 1)

    def _sample_crop(self, side: int, min_span: int = 0) -> Pixels:
        random = self._random
        photo = random.choice(self._photos[random.sample_key(self._set_weights)])
        zoom = random.choice([1, 1, random.uniform(0.5, 1), random.log_uniform(1, 3)])
        zoom = random.choice([zoom, random.uniform(1, 2)])
        span = min(max(int(side * zoom), min_span), *photo.shape[:2])
        top, left = (random.randint(0, length - span) for length in photo.shape[:2])
        crop = photo[top : top + span, left : left + span]
        crop = np.rot90(crop, random.choice([0] * 12 + [1, 2, 3]))
        if random.bernoulli(0.3):
            crop = crop[:, ::-1]
        if random.bernoulli(0.12):
            crop = crop[..., random.sample(range(3), 3)]
        method = cv2.INTER_AREA if span > side else cv2.INTER_CUBIC
        return cv2.resize(np.ascontiguousarray(crop), (side, side), interpolation=method)

    def _sample_mosaic(self, side: int) -> Pixels:
        """Whole scenes, as at the coarse levels of a pyramid, where windows resemble type."""
        cell_side = -(-side // 2)
        rows = [np.hstack([self._sample_crop(cell_side, side) for _ in "lr"]) for _ in "tb"]
        return np.ascontiguousarray(np.vstack(rows)[:side, :side])

    def _sample_tone_curve(self) -> Floats:
        """A lookup table for `cv2.LUT`, which may clip highlights or shadows to look like ink."""
        random = self._random
        levels = np.linspace(0, 1, 256, dtype=np.float32)[:, None, None]
        if random.bernoulli(0.35):
            return levels.repeat(3, 2)
        curve = levels ** random.uniform(0.65, 1.45) * random.sample_colour(0.9, 1.1)
        gain, offset = random.sample_key(
            {(1, 0): 14, (1.6, 0): 2, (1.6, -0.3): 2, (0.4, 0): 1, (0.7, 0.2): 1}
        )
        return (curve * gain * random.uniform(0.85, 1.15) + offset).clip(0, 1)

    def _make_cartoon(self, pixels: Pixels) -> Pixels:
        """Flat colours with dark contours, as in animation."""
        smooth = blur_image(cv2.medianBlur(pixels, 5), self._random.uniform(1.5, 4))
        samples = smooth.reshape(-1, 3)
        palette = np.float32([self._random.choice(samples) for _ in range(8)])
        labels = ((palette**2).sum(1) - 2 * smooth @ palette.T).argmin(2).astype(np.uint8)
        contours = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > 0
        flat = palette[labels]
        flat[contours] *= self._random.uniform(0.1, 1)
        return blur_image(np.uint8(flat), 0.6)

    def add_grid(self, image: Floats) -> None:
        """Windows, railings or tiles: regular marks that are not type."""
        random = self._random
        height, width = random.randint(8, 50), random.randint(4, 30)
        cell = np.zeros((height, width), np.float32)
        cell[: random.randint(2, height), : random.randint(2, width - 1)] = 1
        if random.bernoulli(0.5):
            cell[random.randrange(height)] = 0
            cell[:, random.randrange(width)] = 0
        marks = np.tile(cell, (random.choice([1, 1, 2, 4, 8]), random.randint(4, 24)))
        self._add_surface(image, marks, random.uniform(0, 0.12), random.randint(8, 60))

    def add_wires(self, image: Floats) -> None:
        """Straight thin lines with no watermark beside them."""
        random = self._random
        canvas = np.zeros(image.shape[:2], np.uint8)
        for _ in range(random.randint(1, 4)):
            ends = [[random.randint(-100, len(image) + 100) for _ in "xy"] for _ in range(2)]
            cv2.line(canvas, *ends, random.randint(100, 255), random.randint(1, 3), cv2.LINE_AA)
        alpha = blur_image(np.float32(canvas) / 255, random.uniform(0.5, 1))
        image += alpha[..., None] * (random.choice([0.1, 0.1, random.random()]) - image)

    def add_sign(self, image: Floats, size: float) -> Floats:
        """Text in the scene, with type of `size` pixels. Returns the coverage of its letters."""
        random = self._random
        make_layout = random.choice([self._layouts.make_caption, self._layouts.make_logo])
        marks = make_layout(size, len(image) // 2)
        if random.bernoulli(0.4):
            other = make_layout(size * random.uniform(0.6, 1.2), len(image) // 2)
            marks = stack_planes([marks, other], 0, size / 2, 0.5)
        if random.bernoulli(0.15):  # on cloth, or around a curve
            rows, columns = np.indices((len(marks) + int(size), marks.shape[1]), np.float32)
            wave = np.sin(columns / (size * random.uniform(1, 4)) + random.uniform(0, 6))
            marks = cv2.remap(marks, columns, rows - size / 2 * (1 + wave), cv2.INTER_LINEAR)
        return self._add_surface(image, marks, random.log_uniform(0.025, 0.25), int(1.5 * size))

    def _add_surface(self, image: Floats, marks: Floats, skew: float, max_margin: int) -> Floats:
        """Draw `marks` in perspective, lit by the scene and softened by the lens."""
        random = self._random
        side = len(image)
        marks = np.pad(marks, random.randint(2, max_margin))
        height, width = marks.shape
        corners = np.float32([(0, 0), (width, 0), (width, height), (0, height)])
        projected = (corners - corners.mean(axis=0)) * (random.uniform(0.5, 1.1), 1)
        projected[1:3, 1] *= 1 + random.choice([-1.5, 1.5]) * skew
        projected[:, 1] += projected[:, 0] * random.choice([-1, 1]) * random.uniform(0.4, 2) * skew
        projected[:, 0] += projected[:, 1] * random.gauss(0, skew)
        projected += [side * random.uniform(0.15, 0.85) for _ in range(2)]
        matrix = cv2.getPerspectiveTransform(corners, np.float32(projected))
        sigma = random.uniform(0.3, 0.9)
        board, letters = (
            blur_image(cv2.warpPerspective(plane, matrix, (side, side)), sigma)
            for plane in (np.ones_like(marks), marks)
        )
        luma = compute_luma(image)
        variation = random.uniform(0.03, 0.13) * random.sample_smooth_noise(luma.shape, 6)
        light = random.uniform(0.6, 1) + variation
        light += random.uniform(0, 0.3) * (luma - blur_image(luma, 2))
        dark = random.sample_colour(0.03, random.choice([0.2, 0.45, 0.8]))
        pale = random.sample_colour(random.choice([0.5, 0.9, 0.9]), 1)
        board_colour, letter_colour = random.sample([dark, pale], 2)
        if random.bernoulli(0.8):
            image += board[..., None] * (board_colour * light[..., None] - image)
        else:
            light *= (0.35 + 1.3 * blur_image(luma, 1.5)).clip(max=1.1)
        image += letters[..., None] * (letter_colour * light[..., None] - image)
        image.clip(0, 1, out=image)
        return letters
