"""The normalized floating-point working copy of one window of a photo."""

from dataclasses import dataclass, field

import numpy as np

from inpaint_studio.core.arrays import Floats, Indices, Mask, Pixels, estimate_value_range
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.parallel import kernel

MIN_SIDE_LENGTH = 32  # pixels; a smaller window is padded, so that every patch size fits
MAX_NORMALIZED_VALUE = 1e6  # in value spans; larger magnitudes would overflow when squared
RANGE_SAMPLE_COUNT = 1000  # known pixels that are sampled to estimate the value range
MIN_RANGE_SAMPLE_COUNT = 100  # if the sampling grid hits no more, all known pixels are used

MAX_DISTANCE = 30_000  # pixels; the distance transform of a window with no known pixel
AXIAL_STEP_COST = 3  # of the 3-4 chamfer distance
DIAGONAL_STEP_COST = 4


@dataclass
class WorkingImage:
    """Each pixel is known, part of the hole, or invalid: neither a source nor to be filled."""

    planes: Floats  # (channels, height, width), normalized to about 0 to 1
    hole_mask: Mask
    invalid_mask: Mask
    value_offset: np.floating = field(default=np.float32(0))
    value_span: np.floating = field(default=np.float32(1))

    @classmethod
    def from_pixels(cls, pixels: Pixels, hole_mask: Mask, invalid_mask: Mask) -> WorkingImage:
        known_mask = ~(hole_mask | invalid_mask)
        stride = max(1, int(np.sqrt(np.count_nonzero(known_mask) / RANGE_SAMPLE_COUNT)))
        samples = pixels[::stride, ::stride][known_mask[::stride, ::stride]]
        if len(samples) <= MIN_RANGE_SAMPLE_COUNT:
            samples = pixels[known_mask]
        low, span = estimate_value_range(samples)
        shape = np.maximum(hole_mask.shape, MIN_SIDE_LENGTH)
        image = cls(
            planes=np.zeros((pixels.shape[2], *shape), np.float32),
            hole_mask=np.zeros(shape, bool),
            invalid_mask=np.ones(shape, bool),
            value_offset=low,
            value_span=span,
        )
        unpadded = Box(0, 0, *hole_mask.shape).slices
        image.hole_mask[unpadded] = hole_mask
        image.invalid_mask[unpadded] = invalid_mask
        for channel, plane in enumerate(image.planes):
            values = np.where(known_mask, pixels[..., channel], low)
            plane[unpadded] = image.normalize_values(values)
        return image

    @classmethod
    def from_estimated_pixels(
        cls, pixels: Pixels, hole_mask: Mask, invalid_mask: Mask
    ) -> WorkingImage:
        """Like `from_pixels`, but keep the values in the hole."""
        image = cls.from_pixels(pixels, np.zeros_like(hole_mask), invalid_mask)
        image.hole_mask = image.pad_plane(hole_mask)
        return image

    @classmethod
    def from_estimate(cls, planes: Floats) -> WorkingImage:
        """Create a working image whose hole covers all of `planes`, the initial estimate."""
        padding = [(0, max(MIN_SIDE_LENGTH - length, 0)) for length in planes.shape[1:]]
        hole_mask = np.pad(np.ones(planes.shape[1:], bool), padding)
        return cls(np.pad(planes, [(0, 0), *padding]), hole_mask, ~hole_mask)

    @property
    def flat_planes(self) -> Floats:
        """A (channels, height * width) view, for use with flat pixel indices."""
        return self.planes.reshape(len(self.planes), -1)

    @property
    def known_mask(self) -> Mask:
        return ~(self.hole_mask | self.invalid_mask)

    def compute_guide_plane(self) -> Floats:
        """Return the mean of the channels, on which patches are matched and modelled."""
        guide: Floats = self.planes.mean(axis=0)
        return guide

    def normalize_values(self, values: Pixels) -> Floats:
        normalized: Floats = (values - self.value_offset) / self.value_span
        return normalized.clip(-MAX_NORMALIZED_VALUE, MAX_NORMALIZED_VALUE)

    def get_pixel_values(self, indices: Indices) -> Floats:
        """Return the pixels at flat `indices` as (n, channels), in the photo's value range."""
        values: Floats = self.flat_planes[:, indices].T * self.value_span + self.value_offset
        return values

    def pad_plane(self, plane: Pixels) -> Pixels:
        """Pad a plane of the window with zeros to the shape of the working image."""
        padded = np.zeros(self.hole_mask.shape, plane.dtype)
        padded[: plane.shape[0], : plane.shape[1]] = plane
        return padded


def compute_distance_transform(unknown_mask: Mask) -> Floats:
    """Compute each pixel's distance to the nearest known pixel, within 6% of the Euclidean one."""
    max_cost = AXIAL_STEP_COST * MAX_DISTANCE
    costs = np.pad(unknown_mask * np.int32(max_cost), 1, constant_values=max_cost)
    _propagate_chamfer_costs(costs)
    return np.divide(costs[1:-1, 1:-1], AXIAL_STEP_COST, dtype=np.float32)


@kernel
def _propagate_chamfer_costs(costs: Indices) -> None:
    """Run a forward and a backward raster pass in place. The outermost pixels are padding."""
    height, width = costs.shape
    for direction in (1, -1):
        for i in range(1, height - 1):
            y = i if direction > 0 else height - 1 - i
            for j in range(1, width - 1):
                x = j if direction > 0 else width - 1 - j
                if costs[y, x]:
                    axial = min(costs[y - direction, x], costs[y, x - direction])
                    diagonal = min(costs[y - direction, x - 1], costs[y - direction, x + 1])
                    costs[y, x] = min(
                        costs[y, x], axial + AXIAL_STEP_COST, diagonal + DIAGONAL_STEP_COST
                    )
