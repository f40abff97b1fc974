"""Scene content that resembles defects. Each function changes float RGB in place."""

import cv2
import numpy as np

from inpaint_studio.core.arrays import Floats
from training.cracks.drawing import AlphaCanvas, blend_colour
from training.sampling import Sampler, blur_image, compute_luma


def add_twigs(image: Floats, random: Sampler) -> None:
    """Tapering branches that enter from the image's border, with or without leaves."""
    canvas = AlphaCanvas(len(image), random)
    leaf_radius = random.choice([0, 0, random.uniform(1, 5)])

    def draw_branch(start: complex, heading: float, length: float, width: float) -> None:
        path = start + canvas.sample_path(length, 0.05, heading, jitter=0.12)
        canvas.draw_stroke(path, np.linspace(width, 0.5 * width, len(path)))
        if leaf_radius:
            canvas.draw_blob(path[-1], leaf_radius, 0.15)
        for _ in range(random.randint(2, 3) * (length > 22)):
            child_heading = heading + random.choice([-1, 1]) * random.uniform(0.3, 0.9)
            child_length = length * random.uniform(0.3, 0.6)
            draw_branch(random.choice(path), child_heading, child_length, 0.6 * width)

    for _ in range(random.randint(1, 3)):
        start, heading = _sample_entry(canvas)
        draw_branch(start, heading, len(image) * random.uniform(0.5, 1.1), random.log_uniform(1, 6))
    _blend_plant(image, canvas)


def add_fronds(image: Floats, random: Sampler) -> None:
    """Ribs with rows of leaflets, between which the background shows as thin lines."""
    canvas = AlphaCanvas(len(image), random)
    for _ in range(random.randint(1, 3)):
        start, heading = _sample_entry(canvas)
        rib = start + canvas.sample_path(len(image) * random.uniform(0.6, 1.4), 0.04, heading)
        canvas.draw_stroke(rib, random.uniform(1, 4))
        length = random.uniform(12, 60)
        width = random.log_uniform(1.2, 6)
        angle = random.uniform(0.4, 1.2)
        for point in rib:
            for sign in (-1, 1):
                leaflet_heading = heading + sign * angle + random.gauss(0, 0.12)
                leaflet = canvas.sample_path(length * random.uniform(0.7, 1), 0.02, leaflet_heading)
                leaflet = point + leaflet[::4]
                canvas.draw_stroke(leaflet, np.linspace(width, 0.3, len(leaflet)))
    _blend_plant(image, canvas)


def add_wires(image: Floats, random: Sampler) -> None:
    """Dark, smooth and nearly parallel lines that cross the whole image."""
    canvas = AlphaCanvas(len(image), random)
    heading = random.uniform(0, np.pi)
    width = random.log_uniform(0.7, 3)
    for _ in range(random.randint(1, 4)):
        path = canvas.sample_path(4 * len(image), 0.005, heading + random.gauss(0, 0.05))
        canvas.draw_stroke(path - path[len(path) // 2] + canvas.sample_point(), width)
    alpha = blur_image(canvas.get_alpha(), random.uniform(0.4, 1))
    blend_colour(image, alpha * random.uniform(0.6, 1), random.uniform(0, 0.2))


def add_stars(image: Floats, random: Sampler) -> None:
    """A night sky: many round points of one width, few of which are bright."""
    image[:] = blur_image(image, 8) * random.uniform(0.05, 0.3) * np.float32([0.7, 0.8, 1])
    points = np.zeros_like(image)
    for _ in range(int(random.log_uniform(15, 250))):
        brightness = 0.04 * random.paretovariate(1.1) * random.sample_colour(0.8, 1)
        points[random.randrange(len(image)), random.randrange(len(image))] = brightness.clip(0, 4)
    sigma = random.uniform(0.55, 1.2)
    image += blur_image(points, sigma) * 2 * np.pi * sigma**2
    image.clip(0, 1, out=image)


def add_glints(image: Floats, random: Sampler) -> None:
    """Light on polished metal: soft bright lines along the scene's edges, or along a rim."""
    side = len(image)
    if random.bernoulli(0.6):
        luma = blur_image(compute_luma(image), random.uniform(1.5, 4))
        ridges = (luma - blur_image(luma, random.uniform(1.5, 3))).clip(0)
        lines = (2.5 * ridges / (ridges.max() + 0.002) - 1).clip(0)
    else:
        lines = np.zeros((side, side), np.float32)
        centre = (random.uniform(0, side), random.uniform(0, side))
        axes = random.log_uniform(10, 250) * np.array([1, random.uniform(0.4, 1)])
        cv2.ellipse(lines, (centre, tuple(axes), random.uniform(0, 180)), 1, random.randint(1, 4))
        lines *= (0.75 + 0.7 * random.sample_smooth_noise(lines.shape, 4)).clip(0)
    glints = blur_image(lines, random.uniform(0.8, 1.8)) * random.uniform(0.8, 2)
    blend_colour(image, glints.clip(0, 1), 1)


def _sample_entry(canvas: AlphaCanvas) -> tuple[complex, float]:
    """A point near the canvas's border, and a heading in radians that leads inside."""
    heading = canvas.random.uniform(0, 2 * np.pi)
    start = canvas.side * (0.5 + 0.5j - 0.65 * np.exp(1j * heading))
    return start, heading + canvas.random.gauss(0, 0.4)


def _blend_plant(image: Floats, canvas: AlphaCanvas) -> None:
    random = canvas.random
    colour = random.log_uniform(0.04, 0.45) * random.sample_colour(0.7, 1) * np.float32([1, 1, 0.6])
    shading = 1 + 0.3 * random.sample_smooth_noise(image.shape, 14)
    if random.bernoulli(0.6):  # against a sky
        image += 0.85 * (
            random.uniform(0.5, 1) * random.choice([1, np.float32([0.55, 0.75, 1])]) - image
        )
    alpha = blur_image(canvas.get_alpha(), random.uniform(0.35, 0.9))
    blend_colour(image, alpha, colour * shading[..., None])
