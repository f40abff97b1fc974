"""Antialiased strokes and blobs. Points are complex numbers in pixels: column + 1j * row."""

import cv2
import numpy as np

from inpaint_studio.core.arrays import Floats
from training.sampling import Sampler

SUPERSAMPLING = 3


def blend_colour(image: Floats, alpha: Floats, colour: Floats | float) -> None:
    image += alpha[..., None] * (colour - image)


class AlphaCanvas:
    """A square alpha plane with `side` pixels along each axis."""

    def __init__(self, side: int, random: Sampler) -> None:
        self.side = side
        self.random = random
        self._pixels = np.zeros((side * SUPERSAMPLING,) * 2, np.uint8)

    def get_alpha(self) -> Floats:
        shape = (self.side, self.side)
        return cv2.resize(self._pixels, shape, interpolation=cv2.INTER_AREA) / np.float32(255)

    def sample_point(self) -> complex:
        return complex(self.random.random(), self.random.random()) * self.side

    def sample_path(
        self, length: float, curvature: float, heading: float | None = None, jitter: float = 0
    ) -> np.ndarray:
        """A random walk from 0. `curvature` accumulates and `jitter` does not; both are radians."""
        random = self.random
        step_count = random.randint(12, 30)
        headings = np.cumsum(curvature * random.sample_noise((step_count,)))
        headings += np.linspace(0, random.gauss(0, 6 * curvature), step_count)
        headings += jitter * random.sample_noise((step_count,))
        headings += random.uniform(0, 2 * np.pi) if heading is None else heading
        return np.append(0, np.cumsum(np.exp(1j * headings) * length / step_count))

    def translate_randomly(self, path: np.ndarray) -> np.ndarray:
        """Return `path` with one of its points inside the canvas."""
        return path + self.sample_point() - self.random.choice(path)

    def draw_stroke(self, path: np.ndarray, widths: Floats | float, alpha: float = 1) -> None:
        """`widths` is one width in pixels, or one for each point. A width of 0 leaves a gap."""
        points = self._convert_points(path).tolist()
        thicknesses = np.broadcast_to(np.multiply(widths, SUPERSAMPLING), len(path)).tolist()
        for start, stop, thickness in zip(points, points[1:], thicknesses, strict=False):
            if thickness > 0:
                cv2.line(self._pixels, start, stop, 255 * alpha, max(round(thickness - 0.5), 1))

    def draw_blob(self, centre: complex, radius: float, roughness: float, alpha: float = 1) -> None:
        random = self.random
        angles = np.linspace(0, 2 * np.pi, 14, endpoint=False)
        radii = radius * (1 + roughness * random.sample_noise(angles.shape))
        outline = (np.cos(angles) + 1j * random.uniform(0.35, 1) * np.sin(angles)) * radii
        outline = centre + outline * np.exp(1j * random.uniform(0, np.pi))
        cv2.fillPoly(self._pixels, [self._convert_points(outline)], 255 * alpha)

    @staticmethod
    def _convert_points(path: np.ndarray) -> np.ndarray:
        return np.int32(np.stack([path.real, path.imag], 1) * SUPERSAMPLING)
