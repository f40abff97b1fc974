"""Reading parts of a photo as floats, and the image operations that matting shares."""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from inpaint_studio.core.arrays import Floats, Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.resampling import downsample_image

LEVEL = 1 / 255  # one 8-bit level
LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)
EDGE_FLOOR = 3 * LEVEL  # a weaker gradient is not amplified
LANCZOS_RADIUS = 3  # pixels


@dataclass(frozen=True, eq=False)
class NormalizedImage:
    """(H, W, 1) or (H, W, 3) `pixels`, which are read with black as 0 and white as 1."""

    pixels: Pixels
    black: float = 0
    span: float = 255

    @property
    def box(self) -> Box:
        return Box(0, 0, *self.pixels.shape[:2])

    @property
    def luma_weights(self) -> Floats:
        return LUMA_WEIGHTS if self.pixels.shape[2] == 3 else np.ones(1, np.float32)

    def read_box(self, box: Box) -> Floats:
        return self._normalize(self.pixels[box.slices])

    def read_reduced(self, factor: int, box: Box | None = None) -> Floats:
        """Return the means of blocks of `factor` pixels a side. Large blocks are subsampled."""
        pixels = self.pixels[(box or self.box).slices]
        if factor == 1:
            return self._normalize(pixels)
        if pixels.dtype == np.uint8 and pixels.shape[2] == 3:
            return self._normalize(downsample_image(pixels, factor))
        planes = (self._normalize(plane) for plane in np.moveaxis(pixels, 2, 0))
        return np.dstack([downsample_image(plane, factor) for plane in planes])

    def read_resampled(self, bounds: tuple[float, ...], shape: tuple[int, int]) -> Floats:
        """Resample (top, left, bottom, right) `bounds` to `shape`. Outside the photo is NaN."""
        steps = np.subtract(bounds[2:], bounds[:2]) / shape
        margin = int(LANCZOS_RADIUS * max(*steps, 1)) + 1
        window = Box.from_points(np.reshape(bounds, (2, 2))).expand(margin, self.pixels.shape)
        result = np.full((*shape, self.pixels.shape[2]), np.nan, np.float32)
        start = np.ceil((np.subtract(window[:2], bounds[:2])) / steps - 1e-6).clip(0, shape)
        stop = np.floor((np.subtract(window[2:], bounds[:2])) / steps + 1e-6).clip(0, shape)
        inner = Box(*map(int, start), *map(int, stop))
        if inner.area:
            corners = np.array([start, stop]) * steps + bounds[:2] - window[:2]
            source_box = tuple(corners.clip(0, window.shape)[:, ::-1].ravel())
            for channel, plane in enumerate(np.moveaxis(self.read_box(window), 2, 0)):
                resized = Image.fromarray(plane).resize(
                    inner.shape[::-1], Image.Resampling.LANCZOS, source_box
                )
                result[*inner.slices, channel] = np.asarray(resized)
        return result

    def _normalize(self, pixels: Pixels) -> Floats:
        values = pixels.astype(np.float32)
        values -= self.black
        values *= 1 / self.span
        return np.nan_to_num(values, posinf=1, neginf=0) if pixels.dtype.kind == "f" else values


def decode_srgb(values: Floats) -> Floats:
    curve = ((np.maximum(values, 0.04045) + 0.055) / 1.055) ** 2.4
    return np.where(values > 0.04045, curve, values / 12.92)


def encode_srgb(values: Floats) -> Floats:
    curve = 1.055 * np.maximum(values, 0.0031308) ** (1 / 2.4) - 0.055
    return np.where(values > 0.0031308, curve, values * 12.92)


def compute_gradients(plane: Floats) -> Floats:
    """Return the (2, H, W) forward differences along rows and columns, with 0 at the far end."""
    gradients = np.zeros((2, *plane.shape), np.float32)
    np.subtract(plane[1:], plane[:-1], out=gradients[0, :-1])
    np.subtract(plane[:, 1:], plane[:, :-1], out=gradients[1, :, :-1])
    return gradients


def compute_divergence(gradients: Floats) -> Floats:
    """Return the negative adjoint of `compute_gradients`."""
    divergence: Floats = gradients[0] + gradients[1]
    divergence[1:] -= gradients[0, :-1]
    divergence[:, 1:] -= gradients[1, :, :-1]
    return divergence


def compute_edge_directions(plane: Floats) -> Floats:
    """Return gradients of at most unit length, so that a faint edge counts like a strong one."""
    gradients = compute_gradients(plane)
    gradients /= np.sqrt(gradients[0] ** 2 + gradients[1] ** 2 + np.float32(EDGE_FLOOR**2))
    return gradients


def interpolate_weighted(plane: Floats, weights: Floats, window_sizes: tuple[int, ...]) -> Floats:
    """Return weighted local means, from the smallest of the windows that has enough weight."""
    weighted = plane * weights
    estimate = np.float32(weighted.sum() / (weights.sum() + 1e-12))
    for size in sorted(window_sizes, reverse=True):
        total, weight_sum = (ndimage.uniform_filter(x, size) for x in (weighted, weights))
        estimate = (total + 1e-3 * estimate) / (weight_sum + 1e-3)
    return np.asarray(estimate)
