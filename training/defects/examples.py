"""Training examples of the defect segmenter."""

from pathlib import Path

import cv2
import numpy as np

from inpaint_studio.core.arrays import Floats, Mask, Pixels
from inpaint_studio.core.detection.defect_style import DefectStyle, compute_modal_colour
from training.defects.shapes import DefectLayer, add_defects, blend_colour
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
)

SIDE = 128
FILL_ERROR = 16  # typical, in levels of 255; a missed pixel's cost is its error relative to this
CONDITIONED_PROBABILITY = 0.65  # the other examples train the first pass


class DefectExamples:
    def __init__(self, directory: Path) -> None:
        self.random = Sampler(0)
        layouts = Layouts(Typography(directory / "fonts", self.random), self.random)
        photos = load_photo_sets(directory / "photos")
        weights = {"detailed": 70, "general": 20, "signs": 10}
        self._backgrounds = Backgrounds(photos, weights, layouts, self.random)

    def make_example(self) -> list[Floats]:
        """The image, the conditioning, and each output's target and loss weight, as float16."""
        random = self.random
        clean = self._backgrounds.sample_background(SIDE, blur_probability=0.4)
        if random.bernoulli(0.3):
            self._add_glints(clean)
        damaged = clean.copy()
        layer = DefectLayer(0 * clean[..., 0], random.bernoulli(0.3), random.bernoulli(0.5))
        if random.bernoulli(0.7):
            layer = add_defects(damaged, random)
        min_contrast = (8 if layer.is_translucent else 4) / 255
        mask = (compute_max_difference(damaged, clean) > min_contrast) | (layer.opacity > 0.5)
        image, reference = convert_to_bytes(damaged), convert_to_bytes(clean)
        if has_ringing := random.bernoulli(0.45):
            options = {"format": "JPEG", "quality": random.randint(55, 95)}
            image, reference = (recode_image(x, (0, 0), **options) for x in (image, reference))
        error = np.float32(compute_max_difference(image, reference))
        if has_ringing:
            mask = dilate_mask(mask, 1) | (dilate_mask(mask, 3) & (error > 18))
        # A false positive on a sharp detail of the photo harms more than one on a flat area.
        detail = compute_max_difference(reference, cv2.medianBlur(reference, 5))
        false_positive_cost = 1 + (detail / (1.5 * FILL_ERROR)).clip(max=2.5) ** 2
        cost = np.where(mask, (0.4 + (error / FILL_ERROR) ** 2).clip(max=6), false_positive_cost)
        core = layer.opacity > max(0.75 * layer.opacity.max(), 0.2)
        conditioning = np.zeros((1, 1, 6))
        style_weight = np.zeros_like(cost)
        if random.bernoulli(CONDITIONED_PROBABILITY):
            style = DefectStyle(self._sample_colour(image, core), has_ringing, *layer[1:])
            conditioning[:] = style.to_conditioning()
        else:
            cost /= 2
            style_weight = core * (0.03 / max(core.mean(), 0.03))
        targets = np.dstack([mask, core, np.broadcast_to(layer[1:], (SIDE, SIDE, 2))])
        weights = np.dstack([cost, np.full_like(cost, 0.1), style_weight, style_weight])
        return [np.float16(part) for part in (image / 255, conditioning, targets, weights)]

    def _sample_colour(self, image: Pixels, core: Mask) -> Floats:
        """The colour of the defects, or without any, that of defects elsewhere or a false one."""
        if core.sum() > 3:
            return compute_modal_colour(image[core])
        tint = self.random.sample_colour(0, 25)
        brightest = image.reshape(-1, 3)[image.sum(axis=2).argmax()]
        return self.random.choice([255 - tint, 255 - tint, 240 - 3 * tint, tint, brightest])

    def _add_glints(self, image: Floats) -> None:
        """Light on polished metal: soft bright lines along the scene's edges, or along a rim."""
        random = self.random
        if random.bernoulli(0.5):
            luma = blur_image(compute_luma(image), random.uniform(1.5, 4))
            ridges = (luma - blur_image(luma, random.uniform(1.5, 3))).clip(0)
            lines = (2.5 * ridges / (ridges.max() + 0.002) - 1).clip(0)
        else:
            lines = np.zeros((SIDE, SIDE), np.float32)
            centre = (random.uniform(0, SIDE), random.uniform(0, SIDE))
            axes = random.log_uniform(10, 250) * np.array([1, random.uniform(0.4, 1)])
            cv2.ellipse(
                lines, (centre, tuple(axes), random.uniform(0, 180)), 1, random.randint(1, 4)
            )
            lines *= (0.75 + 0.7 * random.sample_smooth_noise(lines.shape, 4)).clip(0)
        glints = blur_image(lines, random.uniform(0.8, 1.8)) * random.uniform(0.8, 2)
        blend_colour(image, glints.clip(0, 1), 1)
