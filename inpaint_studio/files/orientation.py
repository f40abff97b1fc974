"""Conversion between a file's stored orientation and the displayed orientation."""

import numpy as np

from inpaint_studio.core.arrays import Pixels

# For each EXIF orientation: the row step, the column step, and whether to transpose afterwards.
TRANSFORMS = {
    1: (1, 1, False),
    2: (1, -1, False),
    3: (-1, -1, False),
    4: (-1, 1, False),
    5: (1, 1, True),
    6: (-1, 1, True),
    7: (-1, -1, True),
    8: (1, -1, True),
}


def apply_orientation(stored: Pixels, orientation: int) -> Pixels:
    row_step, column_step, transpose = TRANSFORMS[orientation]
    flipped = stored[::row_step, ::column_step]
    return _make_contiguous(flipped.swapaxes(0, 1) if transpose else flipped)


def revert_orientation(displayed: Pixels, orientation: int) -> Pixels:
    row_step, column_step, transpose = TRANSFORMS[orientation]
    flipped = displayed.swapaxes(0, 1) if transpose else displayed
    return _make_contiguous(flipped[::row_step, ::column_step])


def _make_contiguous(pixels: Pixels) -> Pixels:
    """Copy whole pixels as single items, which is several times faster than channel by channel."""
    if pixels.flags.c_contiguous or pixels.strides[2] != pixels.itemsize:
        return np.ascontiguousarray(pixels)
    items = pixels.view(f"V{pixels.shape[2] * pixels.itemsize}")
    return np.ascontiguousarray(items).view(pixels.dtype)
