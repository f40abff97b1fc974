"""Dust, hairs, scratches and cracks, light or dark, drawn on float RGB from 0 to 1.

Each `add_` function changes `image` in place, and returns the opacity of what it drew.
"""

import cv2
import numpy as np

from inpaint_studio.core.arrays import Floats
from training.cracks.drawing import AlphaCanvas, blend_colour
from training.sampling import Sampler, blur_image


def add_fine_dust(image: Floats, random: Sampler, is_light: bool) -> Floats:
    """Many marks, most of them about a pixel wide and faint."""
    zoom = random.uniform(0.35, 0.9)
    mean_count = len(image) ** 2 / 9000 * random.log_uniform(1, 6)
    weights = {_draw_speck: 7, _draw_hair: 1, _draw_speck_cluster: 1}
    weights[_draw_streaks] = random.choice([0, 3 * is_light])
    opacity = np.zeros(image.shape[:2], np.float32)
    for _ in range(3):
        canvas = AlphaCanvas(len(image), random)
        for _ in range(random.randint(0, round(2 * mean_count))):
            random.sample_key(weights)(canvas, zoom)
        alpha = canvas.get_alpha() * _sample_variation(image, random, 0.3, len(image) // 5)
        alpha *= random.log_uniform(0.2, 1)
        tint = random.sample_colour() * random.choice([0.05, 0.3])  # it may reach only some dyes
        blend_colour(image, alpha, 1 - tint if is_light else tint)
        opacity = np.maximum(opacity, alpha)
    return opacity


def add_debris(image: Floats, random: Sampler, is_light: bool) -> Floats:
    """Hairs, specks and curved scratches, as large as at the highest scan resolution."""
    canvas = AlphaCanvas(len(image), random)
    zoom = random.choice([0.7, 1, 1, 1.5, 2.2])
    weights = {_draw_scratch: 2 if is_light else 0.4, _draw_hair: 3, _draw_speck: 5}
    for _ in range(random.randint(1, 5)):
        random.sample_key(weights)(canvas, zoom)
    alpha = canvas.get_alpha()
    if random.bernoulli(0.35):  # a light mark that is any softer is a glint
        alpha = blur_image(alpha, random.uniform(0.4, 0.7 if is_light else 1.1 * zoom))
    if random.bernoulli(0.5):
        alpha *= random.uniform(0.35, 1) * _sample_variation(image, random, 0.25, 12)
    tint = random.sample_colour() * random.choice([0.03, 0.08, 0.25]) + random.uniform(0, 0.06)
    blend_colour(image, alpha, 1 - tint if is_light else tint)
    return alpha


def add_transport_scratches(image: Floats, random: Sampler, is_light: bool) -> Floats:
    """Long, faint lines along the direction in which the film moved."""
    canvas = AlphaCanvas(len(image), random)
    heading = random.choice([0, np.pi / 2]) + random.gauss(0, 0.012)
    for _ in range(random.choice([1, 1, 2, 4])):
        path = canvas.translate_randomly(canvas.sample_path(4 * len(image), 0.001, heading))
        canvas.draw_stroke(path, random.log_uniform(0.6, 3), random.uniform(0.5, 1))
    alpha = blur_image(canvas.get_alpha(), random.uniform(0.3, 0.8))
    alpha *= _sample_variation(image, random, 0.25, random.choice([4, 30]))
    alpha *= random.log_uniform(0.07, 0.6 if is_light else 0.25)
    tint = random.sample_colour() * random.choice([0.05, 0.05, 0.5])
    blend_colour(image, alpha, 1 - tint if is_light else tint)
    return alpha


def add_cracks(image: Floats, random: Sampler, is_light: bool) -> Floats:
    """Creases and flaked emulsion: jagged, branching, and of uneven width and opacity."""
    canvas = AlphaCanvas(len(image), random)
    width = random.choice([random.log_uniform(0.9, 5), random.log_uniform(2.5, 26)])
    for _ in range(random.choice([0, 1, 1, 1, 1, 2, 3 if width < 4 else 1])):
        _draw_crack(canvas, width * random.uniform(0.6, 1))
    for _ in range(random.choice([0, 0, 1, 3])):
        canvas.draw_blob(canvas.sample_point(), random.log_uniform(1.5, 11), 0.3)
    alpha = _roughen_edges(canvas.get_alpha(), random, min(0.25 + width / 7, 1.5))
    if random.bernoulli(0.6 if width < 6 else 0.3):
        alpha *= random.uniform(0.4, 1) * _sample_variation(image, random, 0.3, 7)
        alpha *= _sample_variation(image, random, random.uniform(0, 0.35), len(image) // 2)
    opacity = alpha
    if is_light and random.bernoulli(0.3):  # the raised edge casts a shadow
        offset = [random.choice([-1, 1]) * random.randint(1, 2) for _ in range(2)]
        shadow = blur_image(np.roll(alpha, offset, (0, 1)), 0.7) * random.uniform(0.15, 0.55)
        blend_colour(image, shadow, 0.05)
        opacity = np.maximum(alpha, shadow)
    yellowing = np.float32([0, 0.35, 1]) * random.choice([0.02, 0.1, 0.25]) * random.random()
    highlight = min(max(float(image.max()), 0.72) + random.uniform(-0.04, 0.2), 1)
    colour = highlight * (1 - yellowing) if is_light else random.uniform(0.03, 0.3) - yellowing / 3
    fibres = blur_image(random.sample_noise(alpha.shape), random.uniform(0.5, 1.5))
    fibres *= random.uniform(0, 0.06) / fibres.std()
    blend_colour(image, alpha, colour + fibres[..., None])
    return opacity


def _sample_variation(image: Floats, random: Sampler, std: float, cell_count: int) -> Floats:
    return (1 + std * random.sample_smooth_noise(image.shape, cell_count)).clip(0, 1)


def _roughen_edges(alpha: Floats, random: Sampler, max_std: float) -> Floats:
    """Displace `alpha` by smooth noise, whose standard deviation is up to `max_std` pixels."""
    std = random.uniform(0.2, 1) * max_std
    cell_count = len(alpha) // random.randint(2, 6)
    rows, columns = (
        grid + std * random.sample_smooth_noise(alpha.shape, cell_count)
        for grid in np.indices(alpha.shape, np.float32)
    )
    return cv2.remap(alpha, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _draw_crack(canvas: AlphaCanvas, width: float) -> None:
    random = canvas.random
    length = canvas.side * random.uniform(0.6, 2.5)
    jitter = random.uniform(0.03, 0.45)
    trunk = canvas.sample_path(length, random.choice([0.01, 0.05, 0.12]), jitter=jitter)
    trunk = canvas.translate_randomly(trunk)
    widths = width * np.exp(random.uniform(0.1, 0.45) * random.sample_noise(trunk.shape))
    if width < 4 and random.bernoulli(0.3):
        widths *= random.sample_noise(trunk.shape) > -0.8
    canvas.draw_stroke(trunk, widths.clip(max=32))
    for _ in range(random.choice([0, 0, 1, 2, 5])):
        branch = canvas.sample_path(random.log_uniform(8, 90), 0.12, jitter=jitter)
        widths = np.linspace(min(width, 6) * random.uniform(0.3, 0.9), 0.4, len(branch))
        canvas.draw_stroke(branch + random.choice(trunk), widths)
    for _ in range(random.choice([0, 0, 3, 10])):
        centre = random.choice(trunk) + width * complex(random.gauss(), random.gauss())
        canvas.draw_blob(centre, random.log_uniform(0.7, 2 + min(width, 6)), 0.3)


def _draw_scratch(canvas: AlphaCanvas, zoom: float) -> None:
    random = canvas.random
    length = canvas.side * random.uniform(0.3, 3)
    path = canvas.sample_path(length, random.choice([0.005, 0.05, 0.1]))
    canvas.draw_stroke(canvas.translate_randomly(path), zoom * random.log_uniform(0.6, 4))


def _draw_hair(canvas: AlphaCanvas, zoom: float) -> None:
    random = canvas.random
    path = canvas.sample_path(zoom * random.log_uniform(10, 130), random.uniform(0.1, 0.45))
    widths = zoom * random.uniform(0.6, 2) * (1 + 0.15 * random.sample_noise(path.shape))
    canvas.draw_stroke(canvas.translate_randomly(path), widths)


def _draw_streaks(canvas: AlphaCanvas, zoom: float) -> None:
    """Short parallel marks, from film dragged through a camera or a scanner."""
    random = canvas.random
    direction = np.exp(1j * (random.choice([0, np.pi / 2]) + random.gauss(0, 0.03)))
    for _ in range(random.randint(1, 4)):
        path = np.array([0, direction * zoom * random.log_uniform(6, 160)])
        width = zoom * random.uniform(0.7, 2.4)
        canvas.draw_stroke(canvas.translate_randomly(path), width, random.uniform(0.5, 1))


def _draw_speck_cluster(canvas: AlphaCanvas, zoom: float) -> None:
    random = canvas.random
    centre = canvas.sample_point()
    std = zoom * random.uniform(5, 16)
    for _ in range(random.randint(3, 10)):
        offset = std * complex(random.gauss(), random.gauss())
        canvas.draw_blob(centre + offset, zoom * random.log_uniform(0.5, 2.5), 0.3)


def _draw_speck(canvas: AlphaCanvas, zoom: float) -> None:
    random = canvas.random
    radius = zoom * random.log_uniform(0.7, 4.2)
    canvas.draw_blob(canvas.sample_point(), radius, random.choice([0.05, 0.2, 0.4]))
