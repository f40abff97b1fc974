"""One level of the image pyramid, with downsampling to and interpolation from the next one."""

from dataclasses import dataclass, field

import numpy as np

from inpaint_studio.core.arrays import Floats, Indices, Mask, Pixels, quantise_values
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.events import PixelsChanged

PIXELS_PER_STRIP = 1 << 19


@dataclass
class PyramidLevel:
    pixels: Pixels  # (H, W, C), filled in place
    hole_mask: Mask  # cleared as tiles are filled
    exclusion_mask: Mask | None
    dtype: np.dtype  # of the full-resolution photo
    origin: tuple[int, int] = (0, 0)  # (row, column) of the top left pixel in the photo
    scale: int = 1  # photo pixels per level pixel, along each axis
    # In wide holes, the distance in pixels to the nearest known pixel; 0 elsewhere.
    hole_depth: Pixels = field(init=False)

    def __post_init__(self) -> None:
        self.hole_depth = np.zeros(self.hole_mask.shape, np.uint8)

    def get_window_masks(self, window: Box) -> tuple[Mask, Mask]:
        """Return the hole mask and the invalid mask (excluded or non-finite) of `window`."""
        hole_mask = self.hole_mask[window.slices]
        if self.exclusion_mask is None:
            invalid_mask = np.zeros_like(hole_mask)
        else:
            invalid_mask = self.exclusion_mask[window.slices].copy()
        if self.pixels.dtype.kind == "f":
            for plane in np.moveaxis(self.pixels[window.slices], 2, 0):
                invalid_mask |= ~np.isfinite(plane)
        return hole_mask, invalid_mask & ~hole_mask

    def store_pixels(
        self,
        event_type: type[PixelsChanged],
        rows: Indices,
        columns: Indices,
        values: Floats,
        progress: float,
    ) -> PixelsChanged:
        """Write `values`, and return an event for them in the photo's coordinates and dtype."""
        self.pixels[rows, columns] = quantise_values(values, self.pixels.dtype)
        return event_type(
            progress,
            self.origin[0] + rows * self.scale,
            self.origin[1] + columns * self.scale,
            quantise_values(values, self.dtype),
            self.scale,
        )

    def downsample_box(self, box: Box) -> PyramidLevel:
        """Return `box` at half resolution, averaging the known pixels of each 2x2 block."""
        shape = [-(-length // 2) for length in box.shape]
        float_dtype = np.result_type(self.pixels, np.float32)
        pixels = np.zeros((*shape, self.pixels.shape[2]), float_dtype)
        known_counts = np.zeros(shape, np.uint8)
        hole_counts = np.zeros(shape, np.uint8)
        strip_height = 2 * max(PIXELS_PER_STRIP // box.shape[1], 1)
        for top in range(box.top, box.bottom, strip_height):
            strip = box._replace(top=top, bottom=min(top + strip_height, box.bottom))
            hole_mask, invalid_mask = self.get_window_masks(strip)
            known_mask = ~(hole_mask | invalid_mask)
            rows = slice((top - box.top) // 2, (top - box.top + strip_height) // 2)
            known_counts[rows] = sum_2x2_blocks(known_mask.view(np.uint8))
            hole_counts[rows] = sum_2x2_blocks(hole_mask.view(np.uint8))
            for channel in range(pixels.shape[2]):
                plane = self.pixels[strip.slices][..., channel]
                sums = sum_2x2_blocks(np.where(known_mask, plane, float_dtype.type(0)))
                pixels[rows, :, channel] = sums / np.maximum(known_counts[rows], 1)
        origin = self.origin[0] + box.top * self.scale, self.origin[1] + box.left * self.scale
        # One known pixel of four is a noisy mean, but with scattered loss most blocks have no more.
        is_scattered = 2 * np.count_nonzero(known_counts > 1) < np.count_nonzero(known_counts)
        min_known_count = 1 if is_scattered else 2
        hole_mask = (known_counts < min_known_count) & (hole_counts > 0)
        exclusion_mask = (known_counts == 0) & ~hole_mask
        return PyramidLevel(pixels, hole_mask, exclusion_mask, self.dtype, origin, 2 * self.scale)

    def locate_coarse_origin(self, coarse: PyramidLevel) -> tuple[int, int]:
        """Return the (row, column) in this level of the top left pixel of `coarse`."""
        return (
            (coarse.origin[0] - self.origin[0]) // self.scale,
            (coarse.origin[1] - self.origin[1]) // self.scale,
        )

    def interpolate_from_coarse(
        self, coarse: PyramidLevel, rows: Indices, columns: Indices
    ) -> Floats:
        """Interpolate `coarse` bicubically at these pixels of this level. Return (n, C) values."""
        height, width, channel_count = coarse.pixels.shape
        top, left = self.locate_coarse_origin(coarse)
        row_taps, row_weights = _compute_cubic_taps(rows - top, height)
        column_taps, column_weights = _compute_cubic_taps(columns - left, width)
        coarse_values = coarse.pixels.reshape(-1, channel_count)
        values = np.zeros((len(rows), channel_count), coarse_values.dtype)
        weight_sum = np.zeros(len(rows))
        for i, j in np.ndindex(4, 4):
            taps = row_taps[i] * width + column_taps[j]
            weights = row_weights[i] * column_weights[j]
            if coarse.exclusion_mask is not None:
                weights *= ~coarse.exclusion_mask.ravel()[taps]
            values += coarse_values.take(taps, axis=0) * weights[:, None]
            weight_sum += weights
        values /= weight_sum[:, None]
        return values

    def mark_filled(self, box: Box) -> None:
        """Treat the hole pixels in `box` as known from now on."""
        self.hole_mask[box.slices] = False


def sum_2x2_blocks(plane: Pixels) -> Pixels:
    plane = np.pad(plane, [(0, length % 2) for length in plane.shape], "edge")
    row_sums = plane[::2] + plane[1::2]
    sums: Pixels = row_sums[:, ::2] + row_sums[:, 1::2]
    return sums


def _compute_cubic_taps(fine_indices: Indices, coarse_length: int) -> tuple[Indices, Floats]:
    """Return the four coarse indices around each fine index, and their Catmull-Rom weights."""
    even_weights = np.array([-3, 29, 111, -9], np.float32) / 128
    weights = np.stack([even_weights, even_weights[::-1]], axis=1)[:, fine_indices % 2]
    taps = (fine_indices - 3) // 2 + np.arange(4)[:, None]
    return taps.clip(0, coarse_length - 1), weights
