"""Placing styled overlays on a photo, with the labels that result."""

import cv2
import numpy as np

from inpaint_studio.core.arrays import Floats
from training.overlays import styles
from training.overlays.layouts import Layouts, stack_planes
from training.overlays.styles import Sprite
from training.overlays.typography import Typography
from training.sampling import Sampler, compute_max_difference

KIND_WEIGHTS = {
    "caption": 25,
    "logo": 20,
    "camera": 13,
    "film": 9,
    "panel": 11,
    "bar": 7,
    "tiled": 9,
    "crossed": 1,
    "badge": 4,
}
TRANSLUCENT_PROBABILITIES = {"caption": 0.45, "logo": 0.55, "tiled": 1, "crossed": 1}
# An overlay whose mean contrast, as a fraction of white, is below one of these is discarded.
MIN_CONTRASTS = (0.055, 0.1, 0.16)
MAX_OVERLAP_FRACTION = 0.02


class Composite:
    """A photo with overlays, and the same photo without. Both are float RGB from 0 to 1."""

    def __init__(self, photo: Floats) -> None:
        self.clean = photo
        self.image = photo.copy()
        self.coverage = np.zeros(photo.shape[:2], np.float32)
        self.contrast = np.zeros_like(self.coverage)  # how much strokes and shadows change a pixel
        self.panel = np.zeros_like(self.coverage)  # the coverage of panels and badges
        self.type_size = np.zeros(photo.shape[:2], np.float32)  # in pixels; 0 off the overlays


class Compositor:
    def __init__(self, typography: Typography, random: Sampler) -> None:
        self._typography = typography
        self._layouts = Layouts(typography, random)
        self._random = random

    def add_overlay(self, composite: Composite, size: float, *, is_centred: bool = False) -> bool:
        """Add one overlay with type of `size` pixels. False if it is invisible or has no room."""
        random = self._random
        side = len(composite.image)
        kind = random.sample_key(KIND_WEIGHTS)
        if kind in ("tiled", "crossed") and composite.coverage.any():
            return False
        sprite, backing, margin = self._make_sprite(kind, size, side)
        matrix = self._sample_transform(kind, sprite, margin, side, is_centred)
        border = cv2.BORDER_WRAP if kind == "tiled" else cv2.BORDER_CONSTANT

        def warp(plane: Floats) -> Floats:
            return cv2.warpAffine(plane, matrix, (side, side), borderMode=border)

        coverage = warp(sprite.coverage)
        strokes = coverage > 0.5
        area = np.count_nonzero(strokes)
        if area < 20 or composite.coverage[strokes].mean() > MAX_OVERLAP_FRACTION:
            return False
        background = composite.image
        if backing:
            backing_opacity = warp(backing.opacity)
            backing_ink = warp(backing.ink)
            if (backing_opacity[..., 0] * (composite.coverage + composite.panel)).any():
                return False
            background = background * (1 - backing_opacity) + backing_ink
        image = self._blend(background, warp(sprite.opacity), warp(sprite.ink))
        contrast = compute_max_difference(image, background)
        if contrast[strokes].mean() < random.choice(MIN_CONTRASTS):
            return False
        if kind == "bar":
            composite.clean = composite.clean * (1 - backing_opacity) + backing_ink
        elif backing:
            composite.panel = np.maximum(composite.panel, warp(backing.coverage))
        composite.contrast = np.maximum(composite.contrast, contrast)
        composite.image = image
        composite.coverage = np.maximum(composite.coverage, coverage)
        composite.type_size[coverage > 0.2] = size
        return True

    def _blend(self, background: Floats, opacity: Floats, ink: Floats) -> Floats:
        if self._random.bernoulli(0.06):  # approximately in linear light
            linear_ink = ink * ink / np.maximum(opacity, 1e-3)
            return np.sqrt((background * background * (1 - opacity) + linear_ink).clip(0, 1))
        return np.minimum(background * (1 - opacity) + ink, 1)

    def _make_sprite(self, kind: str, size: float, side: int) -> tuple[Sprite, Sprite | None, int]:
        """The overlay, the panel, badge or bar under it if any, and their margin in pixels."""
        random = self._random
        glyphs = self._make_glyphs(kind, size, side)
        margin = int(size * (0.8 if kind in ("film", "panel", "bar", "badge") else 0.5)) + 4
        if kind == "tiled":
            glyphs = np.roll(glyphs, (margin // 2, margin // 2), (0, 1))
        else:
            glyphs = np.pad(glyphs, margin)
        if kind == "film":
            return styles.style_film_date(glyphs, size, random), None, margin
        is_orange = kind == "camera" and random.bernoulli(0.35)
        ink = styles.sample_orange(random) if is_orange else styles.sample_ink(random)
        opacity = 1.0
        if random.bernoulli(TRANSLUCENT_PROBABILITIES.get(kind, 0.06)):
            opacity = random.uniform(0.12, 0.6 if kind in ("tiled", "crossed") else 0.92)
        if kind not in ("panel", "bar", "badge"):
            sprite = Sprite.create_empty(glyphs.shape)
            outline_probability = 0.55 if kind == "camera" else 0.25
            styles.style_text(glyphs, size, opacity, random, ink, sprite, outline_probability)
            return sprite, None, margin
        spans_width = random.bernoulli({"bar": 0.9, "panel": 0.3, "badge": 0}[kind])
        if spans_width:
            glyphs = np.pad(glyphs, ((0, 0), (side, side)))
        if random.bernoulli(0.9):
            ink = random.choice([styles.WHITE, styles.WHITE, styles.BLACK])
        padding = int(size * random.uniform(0, 0.7)) + (kind != "bar")
        corner_radius = random.choice([0, 0, 0, int(size / 2)])
        panel = styles.make_panel(glyphs.shape, margin - padding, corner_radius, spans_width)
        backing = Sprite.create_empty(glyphs.shape)
        colour = styles.sample_contrast_colour(ink, random)
        if kind == "panel" and ink.mean() > 0.9 and random.bernoulli(0.25):
            colour = styles.WHITE * random.uniform(0.3, 0.7)  # as stock agencies draw theirs
        if kind == "badge":
            colour = styles.sample_badge_colour(random)
        backing.add_layer(panel * (random.uniform(0.25, 0.75) if kind == "panel" else 1), colour)
        sprite = Sprite.create_empty(glyphs.shape)
        if random.bernoulli(0.75):
            sprite.add_layer(glyphs * opacity, ink)
        else:
            styles.style_text(glyphs, size, opacity, random, ink, sprite)
        return sprite, backing, margin

    def _make_glyphs(self, kind: str, size: float, side: int) -> Floats:
        layouts = self._layouts
        if kind == "badge":
            font = self._typography.sample_font("sans")
            name = self._typography.make_text(font, 1)[:8]
            parts = [self._typography.render_icon(1.5 * size)]
            parts.append(self._typography.render_line(name, font, 0.8 * size))
            return stack_planes(parts, 0, size / 4, 0.5)
        makers = {
            "caption": [layouts.make_caption],
            "logo": [layouts.make_logo] * 5 + [layouts.make_signature],
            "camera": [layouts.make_camera_text],
            "film": [layouts.make_film_date],
            "panel": [layouts.make_caption, layouts.make_paragraph] * 2 + [layouts.make_logo],
            "bar": [layouts.make_camera_text] * 2 + [layouts.make_caption],
            "tiled": [layouts.make_tile],
            "crossed": [layouts.make_crossed_text],
        }
        return self._random.choice(makers[kind])(size, side)

    def _sample_transform(
        self, kind: str, sprite: Sprite, margin: int, side: int, is_centred: bool
    ) -> Floats:
        """The affine map from the sprite to the photo. Without rotation, it is a whole shift."""
        random = self._random
        angle = 0.0
        shape = sprite.coverage.shape
        # Opaque text at an angle is nearly always part of the scene.
        is_watermark = kind in ("tiled", "caption", "logo") and sprite.opacity.max() < 0.8
        if is_watermark and random.bernoulli(0.7 if kind == "tiled" else 0.35):
            angle = random.uniform(-50, 50)
        elif kind == "film" and random.bernoulli(0.3):
            angle = random.uniform(-1, 1)
        elif kind != "crossed" and random.bernoulli(0.12 if kind == "film" else 0.04):
            angle = random.choice([90, 90, -90, -90, 180])
        extents = np.array(shape[::-1] if abs(angle) != 90 else shape) - 2 * margin
        centre = []
        for extent in extents:
            slack = max(side - extent, 0) / 2
            offset = random.uniform(-1, 1) * (slack + 0.04 * side)
            if kind == "crossed" or (is_centred and random.bernoulli(0.8)):
                offset *= 0.5
            elif random.bernoulli(0.95 if kind in ("bar", "badge") else 0.5):  # close to an edge
                inset = margin * random.choice([0.3, 1, 2.5]) * random.random()
                offset = random.choice([-1, 1]) * max(slack - inset, 0)
            centre.append(round(side / 2 + offset))
        pivot = (shape[1] // 2, shape[0] // 2)
        matrix = cv2.getRotationMatrix2D(pivot, angle, 1)
        matrix[:, 2] += np.subtract(centre, pivot)
        return matrix
