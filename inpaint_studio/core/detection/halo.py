"""Widening a mask where the background is smooth.

There a missed rim shows as a ghost, and a needless fill does no harm.
"""

import numpy as np
from scipy import ndimage

from inpaint_studio.core.arrays import Mask, Pixels

LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)
MIN_SAMPLE_COUNT = 8  # background pixels in a window
MAX_SMOOTH_STD = 4  # levels of 255


def select_smooth_halo(rgb: Pixels, halo: Mask, window_size: int) -> Mask:
    """Return the pixels of `halo` around which the rest of `rgb` is smooth."""
    luma = rgb @ LUMA_WEIGHTS
    weights = (~halo).astype(np.float32)
    weight_sum = ndimage.uniform_filter(weights, window_size) + 1e-6
    mean, mean_square = (
        ndimage.uniform_filter(luma**power * weights, window_size) / weight_sum for power in (1, 2)
    )
    is_smooth = mean_square - mean**2 < MAX_SMOOTH_STD**2
    return np.asarray(halo & is_smooth & (weight_sum > MIN_SAMPLE_COUNT / window_size**2))
