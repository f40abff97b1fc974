"""Scratches, hairs and dust, light or dark, drawn on float RGB from 0 to 1."""

from typing import NamedTuple

import cv2
import numpy as np

from inpaint_studio.core.arrays import Floats, Pixels
from training.sampling import Sampler, blur_image

SUPERSAMPLING = 3


class DefectLayer(NamedTuple):
    opacity: Floats
    is_soft: bool
    is_translucent: bool


def blend_colour(image: Floats, alpha: Floats, colour: Floats | float) -> None:
    image += alpha[..., None] * (colour - image)


def add_defects(image: Floats, random: Sampler) -> DefectLayer:
    kind = random.sample_key({"fine dust": 40, "soft spots": 15, "solid": 45})
    if kind == "fine dust":
        return DefectLayer(_add_fine_dust(image, random), is_soft=False, is_translucent=True)
    if kind == "soft spots":
        return DefectLayer(_add_soft_spots(image, random), is_soft=True, is_translucent=True)
    layer_count = random.choice([1, 1, 1, 1, 2])
    is_soft = False
    is_translucent = layer_count > 1
    is_light = random.bernoulli(0.75)
    opacity = np.zeros(image.shape[:2], np.float32)
    max_counts = {_draw_scratch: 2, _draw_hair: 1, _draw_streaks: 1, _draw_speck: 7}
    for _ in range(layer_count):
        canvas = _create_canvas(image)
        zoom = random.choice([0.6, 1, 1, 1, 1.5, 2.2])
        for draw, max_count in max_counts.items():
            for _ in range(random.randint(0, max_count) * random.bernoulli(0.65)):
                draw(canvas, zoom * SUPERSAMPLING, random)
        alpha = _convert_to_alpha(canvas)
        if random.bernoulli(0.3):  # a light mark that is any softer is a glint
            alpha = blur_image(alpha, random.uniform(0.4, 0.75 if is_light else 1.3 * zoom))
            is_soft = True
        if random.bernoulli(0.35):
            variation = 0.15 * random.sample_smooth_noise(alpha.shape, 12)
            alpha *= (random.uniform(0.35, 1) + variation).clip(0, 1)
            is_translucent = True
        tint = random.sample_colour() * random.choice([0.03, 0.08, 0.25]) + random.uniform(0, 0.06)
        blend_colour(image, alpha * (alpha > 0.02), 1 - tint if is_light else tint)
        is_light ^= random.bernoulli(0.2)
        opacity = np.maximum(opacity, alpha)
    return DefectLayer(opacity, is_soft, is_translucent)


def _create_canvas(image: Floats) -> Pixels:
    return np.zeros((len(image) * SUPERSAMPLING,) * 2, np.uint8)


def _convert_to_alpha(canvas: Pixels) -> Floats:
    side = len(canvas) // SUPERSAMPLING
    return cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA) / np.float32(255)


def _add_fine_dust(image: Floats, random: Sampler) -> Floats:
    """As on a scan of film: many marks, most of them about a pixel wide and faint."""
    zoom = SUPERSAMPLING * random.uniform(0.3, 0.7)
    mean_count = len(image) ** 2 / 9000 * random.log_uniform(1, 4)
    weights = {_draw_speck: 7, _draw_hair: 1, _draw_speck_cluster: 1, _draw_scratch: 0.3}
    weights[_draw_streaks] = random.choice([0, 2])
    is_light = random.bernoulli(0.8)
    opacity = np.zeros(image.shape[:2], np.float32)
    for _ in range(4):
        canvas = _create_canvas(image)
        for _ in range(random.randint(0, round(2 * mean_count))):
            draw = random.sample_key(weights)
            draw(canvas, zoom * (1.6 if draw is _draw_streaks else 1), random)
        variation = 1 + 0.3 * random.sample_smooth_noise(opacity.shape, len(image) // 5)
        alpha = _convert_to_alpha(canvas) * random.log_uniform(0.2, 1) * variation.clip(0, 1)
        tint = random.sample_colour() * random.choice([0.05, 0.3])  # it may reach only some dyes
        blend_colour(image, alpha, 1 - tint if is_light else tint)
        opacity = np.maximum(opacity, alpha)
    return opacity


def _add_soft_spots(image: Floats, random: Sampler) -> Floats:
    """Dust out of focus, as on a sensor. It shows only where the photo is smooth."""
    plane = np.zeros(image.shape[:2], np.float32)
    for _ in range(random.randint(1, 3)):
        axes = random.log_uniform(3, 12) * np.array([1, random.uniform(0.6, 1)])
        ellipse = (tuple(_sample_point(plane, random)), tuple(axes), random.uniform(0, 180))
        cv2.ellipse(plane, ellipse, random.uniform(0.25, 1), cv2.FILLED)
    opacity = blur_image(plane, random.uniform(0.7, 2))
    blend_colour(image, opacity, random.uniform(0, 0.12))
    return opacity


def _sample_point(canvas: Pixels, random: Sampler) -> Floats:
    return np.array([random.random(), random.random()]) * len(canvas)


def _draw_random_walk(
    canvas: Pixels, random: Sampler, length: float, curvature: float, width: float
) -> None:
    step_count = random.randint(6, 30)
    heading = np.cumsum([random.gauss(0, curvature) for _ in range(step_count)])
    heading += random.uniform(0, 2 * np.pi)
    heading += np.linspace(0, random.gauss(0, 6 * curvature), step_count)
    path = np.cumsum(np.stack([np.cos(heading), np.sin(heading)], 1) * length / step_count, 0)
    path += _sample_point(canvas, random) - random.choice(path)
    cv2.polylines(canvas, [np.int32(path)], False, 255, max(round(width), 1))


def _draw_scratch(canvas: Pixels, zoom: float, random: Sampler) -> None:
    length = len(canvas) * random.uniform(0.3, 3)
    width = zoom * random.log_uniform(0.6, 4.8)
    _draw_random_walk(canvas, random, length, random.choice([0.005, 0.05, 0.1]), width)


def _draw_hair(canvas: Pixels, zoom: float, random: Sampler) -> None:
    length = zoom * random.uniform(8, 70)
    width = zoom * random.uniform(0.6, 2)
    _draw_random_walk(canvas, random, length, random.uniform(0.15, 0.45), width)


def _draw_streaks(canvas: Pixels, zoom: float, random: Sampler) -> None:
    """Short parallel marks, from film dragged through a camera or a scanner."""
    heading = random.choice([0, np.pi / 2]) + random.gauss(0, 0.04)
    direction = np.array([np.cos(heading), np.sin(heading)])
    for _ in range(random.randint(1, 6)):
        start = _sample_point(canvas, random)
        stop = start + direction * zoom * random.log_uniform(4, 140)
        width = max(round(zoom * random.uniform(0.3, 1.2)), 1)
        cv2.polylines(canvas, [np.int32([start, stop])], False, random.randint(120, 255), width)


def _draw_speck_cluster(canvas: Pixels, zoom: float, random: Sampler) -> None:
    side = round(zoom * random.uniform(15, 50))
    top, left = (random.randrange(len(canvas) - side) for _ in range(2))
    for _ in range(random.randint(3, 10)):
        _draw_speck(canvas[top : top + side, left : left + side], 0.6 * zoom, random)


def _draw_speck(canvas: Pixels, zoom: float, random: Sampler) -> None:
    angles = np.linspace(0, 2 * np.pi, 14, endpoint=False)
    radii = 1 + random.choice([0, 0.2, 0.4]) * random.sample_noise(angles.shape)
    outline = (np.cos(angles) + 1j * random.uniform(0.3, 1) * np.sin(angles)) * radii
    outline *= zoom * random.log_uniform(0.6, 4.2) * np.exp(1j * random.uniform(0, np.pi))
    points = np.stack([outline.real, outline.imag], 1) + _sample_point(canvas, random)
    cv2.fillPoly(canvas, [np.int32(points)], 255)
