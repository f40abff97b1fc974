"""Training examples of the crack segmenter: a scene, its medium, its defects, and a scan."""

from pathlib import Path

import cv2
import numpy as np

from inpaint_studio.core.arrays import Floats, Pixels
from training.cracks import distractors, shapes
from training.overlays.backgrounds import Backgrounds, load_photo_sets
from training.overlays.degradation import recode_image
from training.overlays.layouts import Layouts
from training.overlays.typography import Typography
from training.sampling import (
    Sampler,
    blur_image,
    compute_luma,
    compute_max_difference,
    convert_to_bytes,
    dilate_mask,
    make_disk,
    sharpen_image,
)

SIDE = 96
FILL_ERROR = 16  # typical, in levels of 255; a missed pixel's cost is its error relative to this
MIN_VISIBLE_ERROR = 5  # levels of 255
RIM_FRACTION = 0.15  # of a defect's peak error; a pixel with less is outside the mask
MEDIUM_WEIGHTS = {"digital": 32, "film": 33, "print": 35}
# By medium: the probability of any defect, of light defects, and the weight of each generator.
DAMAGE_PROBABILITIES = {"digital": 0.35, "film": 0.85, "print": 0.85}
LIGHT_PROBABILITIES = {"digital": 0.75, "film": 0.6, "print": 0.88}
GENERATORS = (
    shapes.add_fine_dust,
    shapes.add_debris,
    shapes.add_transport_scratches,
    shapes.add_cracks,
)
GENERATOR_WEIGHTS = {"digital": (2, 6, 1, 2), "film": (5, 4, 1.5, 0.5), "print": (2, 1.2, 0.3, 7)}
DISTRACTOR_WEIGHTS = {
    distractors.add_glints: 10,
    distractors.add_twigs: 4,
    distractors.add_fronds: 3,
    distractors.add_wires: 2,
    distractors.add_stars: 1,
}


class CrackExamples:
    def __init__(self, directory: Path) -> None:
        self.random = Sampler(0)
        layouts = Layouts(Typography(directory / "fonts", self.random), self.random)
        photos = load_photo_sets(directory / "photos")
        weights = {"detailed": 52, "general": 42, "signs": 6}
        self._backgrounds = Backgrounds(photos, weights, layouts, self.random)

    def make_example(self) -> list[Floats]:
        """The image, its mask and each pixel's loss weight, as float16."""
        random = self.random
        medium = random.sample_key(MEDIUM_WEIGHTS)
        is_damaged = random.bernoulli(DAMAGE_PROBABILITIES[medium])
        clean = self._apply_medium(self._sample_scene(is_damaged), medium)
        damaged = clean.copy()
        opacity = np.zeros((SIDE, SIDE), np.float32)
        is_light = random.bernoulli(LIGHT_PROBABILITIES[medium])
        layer_count = random.choice([1, 1, 2]) * is_damaged
        for add_defects in random.choices(GENERATORS, GENERATOR_WEIGHTS[medium], k=layer_count):
            opacity = np.maximum(opacity, add_defects(damaged, random, is_light))
            is_light ^= random.bernoulli(0.15)
        image, reference = self._simulate_scans([damaged, clean], medium)
        targets, weights = compute_targets(image, reference, opacity)
        return [np.float16(part) for part in (image / 255, targets, weights)]

    def _sample_scene(self, is_damaged: bool) -> Floats:
        """Of several crops, a clean example takes the one with the most specks and thin lines."""
        random = self.random
        crop_count = 1 if is_damaged else random.choice([1, 2, 4])
        crops = [
            self._backgrounds.sample_background(SIDE, blur_probability=0.2 * is_damaged)
            for _ in range(crop_count)
        ]
        scene = max(crops, key=lambda crop: compute_detail(convert_to_bytes(crop)).max())
        if random.bernoulli(0.22):
            random.sample_key(DISTRACTOR_WEIGHTS)(scene, random)
        return scene

    def _apply_medium(self, scene: Floats, medium: str) -> Floats:
        random = self.random
        if medium == "digital":
            return scene
        image = blur_image(scene, random.log_uniform(0.3, 1.6))
        if random.bernoulli(0.8 if medium == "print" else 0.2):
            sepia = np.float32([0, 0.35, 1]) * random.choice([0, 0.15, 0.3, 0.6]) * random.random()
            image = compute_luma(image)[..., None] * (1 - sepia) * random.sample_colour(0.97, 1)
        if medium == "print":  # faded
            black = random.uniform(0, 0.25) * image.mean((0, 1)) / (image.mean() + 1e-3)
            image = black.clip(0, 0.3) + image * (random.uniform(0.65, 1) - black.clip(0, 0.3))
        grain = random.sample_noise((SIDE, SIDE, random.choice([1, 1, 3])))
        grain = blur_image(grain, random.uniform(0.3, 1.1)).reshape(grain.shape)
        grain_std = random.log_uniform(0.003, 0.04 if medium == "film" else 0.02)
        return np.float32(image + grain * (grain_std / grain.std())).clip(0, 1)

    def _simulate_scans(self, images: list[Floats], medium: str) -> list[Pixels]:
        """Apply the same optical blur, sharpening, noise and compression to each image."""
        random = self.random
        if random.bernoulli(0.25 if medium == "digital" else 0.6):
            sigma = random.uniform(0.35, 1 if medium == "print" else 0.8)
            images = [blur_image(image, sigma) for image in images]
        if random.bernoulli(0.25):
            amount = random.uniform(0.3, 1.2)
            images = [sharpen_image(image, amount, 1) for image in images]
        noise = random.sample_noise((SIDE, SIDE, 1)) * random.choice([0, 0.003, 0.008])
        scans = [convert_to_bytes(image + noise) for image in images]
        if random.bernoulli(0.5):
            options = {"format": "JPEG", "quality": random.randint(60, 96)}
            scans = [recode_image(scan, (0, 0), **options) for scan in scans]
        return scans


def compute_detail(image: Pixels) -> Pixels:
    """The contrast of specks and thin lines, in levels of 255."""
    return compute_max_difference(image, cv2.medianBlur(image, 5))


def compute_targets(image: Pixels, reference: Pixels, opacity: Floats) -> tuple[Floats, Floats]:
    """The mask and the loss weights, each as (H, W, 1)."""
    error = np.float32(compute_max_difference(image, reference))
    peak_error = cv2.dilate(error, make_disk(2))
    is_near = dilate_mask(opacity > 0.02, 1)
    mask = is_near & (error > np.maximum(MIN_VISIBLE_ERROR, RIM_FRACTION * peak_error))
    mask |= (opacity > 0.5) & (peak_error > MIN_VISIBLE_ERROR)
    # A false positive on a sharp detail of the photo harms more than one on a flat area.
    false_positive_cost = 1 + (compute_detail(reference) / (1.5 * FILL_ERROR)).clip(max=2.5) ** 2
    false_positive_cost[dilate_mask(mask, 1)] = 0.5
    # Without this factor the many pixels of a wide crack would outweigh all specks.
    size_factor = 1 / (0.7 + 2.5 * cv2.blur(np.float32(mask), (15, 15)))
    miss_cost = (0.7 + (error / FILL_ERROR) ** 2).clip(max=5) * size_factor
    return mask[..., None], np.where(mask, miss_cost, false_positive_cost)[..., None]
