"""The offsets at which the surroundings of a hole recur, after He and Sun (2012).

They run along straight edges and step by the period of a pattern, so copying at them continues
both across the hole.
"""

from dataclasses import dataclass

import numpy as np
import scipy
from scipy import ndimage

from inpaint_studio.core.arrays import Floats, Indices, Mask
from inpaint_studio.core.boxes import Box


@dataclass(frozen=True)
class OffsetStatisticsParameters:
    """Lengths are in pixels. Penalties are relative increases of the data cost."""

    ring_width: int = 10  # of the surroundings that are correlated
    min_offset_length: float = 12  # a shorter offset correlates well in any photo
    dominant_count: int = 48
    recurrence_penalty: float = 1.0  # of an offset with no correlation
    distance_penalty: float = 0.005  # per pixel of offset
    max_random_penalty: float = 1.5  # in a variation
    random_block_size: int = 12  # offsets in one block share their random penalty


PARAMETERS = OffsetStatisticsParameters()


@dataclass(frozen=True)
class OffsetStatistics:
    penalties: Floats  # factors of the data cost, indexed by the offset modulo the shape
    dominant_offsets: Indices  # (n, 2)

    def add_random_penalties(self, rng: np.random.Generator) -> OffsetStatistics:
        """Return a variation, in which other offsets of similar merit are the cheapest."""
        rows, columns = (
            np.arange(length) // PARAMETERS.random_block_size for length in self.penalties.shape
        )
        samples = rng.random((rows[-1] + 1, columns[-1] + 1), np.float32)
        factors = 1 + PARAMETERS.max_random_penalty * samples[np.ix_(rows, columns)]
        return OffsetStatistics(self.penalties * factors, self.dominant_offsets)


def compute_offset_statistics(detail: Floats, hole_mask: Mask) -> OffsetStatistics:
    """Correlate the hole's surroundings with all of `detail`, which is 0 where it is not known."""
    box = Box.from_mask(hole_mask) or Box(0, 0, *hole_mask.shape)
    box = box.expand(PARAMETERS.ring_width, hole_mask.shape)
    ring = np.zeros_like(detail)
    ring_mask = ndimage.maximum_filter(hole_mask[box.slices], 2 * PARAMETERS.ring_width + 1)
    ring[box.slices] = detail[box.slices] * ring_mask
    shape = [
        scipy.fft.next_fast_len(int(length), True) for length in np.add(detail.shape, box.shape)
    ]
    correlation = scipy.fft.irfft2(
        scipy.fft.rfft2(detail, shape) * scipy.fft.rfft2(ring, shape).conj(), shape
    )
    # The offsets wrap around where the ring has left the window.
    row_offsets, column_offsets = (
        (np.arange(length) + stop) % length - stop
        for length, stop in zip(shape, (box.bottom, box.right), strict=True)
    )
    lengths = np.hypot(row_offsets[:, None], column_offsets, dtype=np.float32)
    highest = correlation[lengths >= PARAMETERS.min_offset_length].max()
    scores = correlation.clip(0, highest) / max(highest, np.float32(1e-20))
    penalties = 1 + np.float32(PARAMETERS.recurrence_penalty) * (1 - scores)
    penalties *= 1 + np.float32(PARAMETERS.distance_penalty) * lengths

    is_peak = correlation == ndimage.maximum_filter(correlation, 3, mode="wrap")
    rows, columns = np.nonzero(is_peak)
    best = np.argsort(penalties[rows, columns], kind="stable")[: PARAMETERS.dominant_count]
    dominant_offsets = np.stack([row_offsets[rows[best]], column_offsets[columns[best]]], axis=1)
    return OffsetStatistics(np.ascontiguousarray(penalties), dominant_offsets)
