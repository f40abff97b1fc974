"""Random parameters and float image operations that the example generators share."""

from random import Random

import cv2
import numpy as np

from inpaint_studio.core.arrays import Floats, Mask


class Sampler(Random):
    """`random.Random` with the distributions that synthesis needs."""

    def bernoulli(self, probability: float) -> bool:
        return self.random() < probability

    def log_uniform(self, low: float, high: float) -> float:
        return low * (high / low) ** self.random()

    def sample_key[Key](self, weights: dict[Key, float]) -> Key:
        return self.choices(list(weights), list(weights.values()))[0]

    def sample_colour(self, low: float = 0, high: float = 1) -> Floats:
        return np.float32([self.uniform(low, high) for _ in range(3)])

    def sample_noise(self, shape: tuple[int, ...]) -> Floats:
        """White Gaussian noise of unit variance."""
        return np.random.default_rng(self.getrandbits(63)).standard_normal(shape, np.float32)

    def sample_smooth_noise(self, shape: tuple[int, ...], cell_count: int) -> Floats:
        """A plane of noise with a variance near 1, and `cell_count` samples along each axis."""
        coarse = self.sample_noise((cell_count, cell_count))
        return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def blur_image(image: Floats, sigma: float) -> Floats:
    kernel_size = 2 * int(3 * sigma + 0.5) + 1
    return cv2.GaussianBlur(image, (kernel_size, kernel_size), sigma)


def sharpen_image(image: Floats, amount: float, sigma: float) -> Floats:
    return cv2.addWeighted(image, 1 + amount, blur_image(image, sigma), -amount, 0)


def make_disk(radius: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)


def dilate_plane(plane: Floats, radius: float) -> Floats:
    """Greyscale dilation by a disk, interpolated between whole radii."""
    inner, outer = (cv2.dilate(plane, make_disk(int(radius) + step)) for step in (0, 1))
    return cv2.addWeighted(inner, 1 - radius % 1, outer, radius % 1, 0)


def dilate_mask(mask: Mask, radius: int) -> Mask:
    return cv2.dilate(mask.view(np.uint8), make_disk(radius)).view(bool)


def compute_luma(image: Floats) -> Floats:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def compute_max_difference(first: Floats, second: Floats) -> Floats:
    """The largest absolute difference over the three channels."""
    red, green, blue = cv2.split(cv2.absdiff(first, second))
    return np.maximum(np.maximum(red, green), blue)


def convert_to_bytes(image: Floats) -> np.ndarray:
    return cv2.convertScaleAbs(np.maximum(image, 0), alpha=255)
