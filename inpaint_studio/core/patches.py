"""Square patches, flattened row by row. A patch's origin is its top left (row, column)."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from inpaint_studio.core.arrays import Indices, Mask
from inpaint_studio.core.parallel import kernel


def extract_patches(image: NDArray[Any], patch_origins: Indices, patch_size: int) -> NDArray[Any]:
    """Return (n, patch_size**2) for a plane, or (n, C, patch_size**2) for an (H, W, C) image."""
    windows = sliding_window_view(image, (patch_size, patch_size), axis=(0, 1))
    return windows[patch_origins[:, 0], patch_origins[:, 1]].reshape(
        len(patch_origins), *image.shape[2:], patch_size**2
    )


def compute_flat_indices(patch_origins: Indices, patch_size: int, width: int) -> Indices:
    """Compute the index of each pixel of each patch in a flattened plane of `width` columns."""
    row_offsets, column_offsets = np.divmod(np.arange(patch_size * patch_size), patch_size)
    flat_indices: Indices = np.add.outer(
        patch_origins[:, 0] * width + patch_origins[:, 1], row_offsets * width + column_offsets
    )
    return flat_indices


def compute_grid_origins(
    mask: Mask, patch_size: int, stride: int, shift: tuple[int, int] = (0, 0)
) -> Indices:
    """Return the origins of the grid patches that overlap `mask`. The grid reaches all edges."""
    rows, columns = (
        np.unique(np.r_[0, offset % stride : length - patch_size : stride, length - patch_size])
        for length, offset in zip(mask.shape, shift, strict=True)
    )
    origins = np.stack([rows.repeat(len(columns)), np.tile(columns, len(rows))], axis=1)
    return origins[count_masked_pixels(mask, origins, patch_size) > 0]


def count_masked_pixels(mask: Mask, patch_origins: Indices, patch_size: int) -> Indices:
    counts = np.zeros(len(patch_origins), np.intp)
    _count_masked_pixels(np.ascontiguousarray(mask), patch_origins, patch_size, counts)
    return counts


def find_overlapping_patches(mask: Mask, patch_size: int) -> Mask:
    """Return, for every possible origin, whether its patch overlaps `mask`."""
    for _ in range(2):
        window_length = 1
        while window_length < patch_size:
            step = min(window_length, patch_size - window_length)
            mask = mask[:-step] | mask[step:]
            window_length += step
        mask = mask.T
    return mask


@kernel
def _count_masked_pixels(mask: Mask, origins: Indices, patch_size: int, counts: Indices) -> None:
    for patch in range(len(origins)):
        count = 0
        for i in range(patch_size):
            for j in range(patch_size):
                count += mask[np.uintp(origins[patch, 0] + i), np.uintp(origins[patch, 1] + j)]
        counts[patch] = count
