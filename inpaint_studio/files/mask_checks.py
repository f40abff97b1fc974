"""Heuristics that recognize a wrong mask: a photograph, or an inverted mask."""

from math import ceil, sqrt

import numpy as np

from inpaint_studio.core.arrays import Mask, Pixels

MAX_SAMPLE_SIZE_PIXELS = 512
EXTREME_TOLERANCE = 0.04  # of the value range; a value this near to either end is not a midtone
MAX_MIDTONE_FRACTION = 0.5
MAX_FLAT_LEVEL_COUNT = 8  # a label mask has a few flat gray levels
MAX_CONTINUOUS_FRACTION = 0.15  # of pixels with a midtone other than those levels
TEXTURE_BLOCK_PIXELS = 12
MIN_TEXTURE_AMPLITUDE = 0.004  # of the value range
MAX_TEXTURED_FRACTION = 0.02

MIN_INVERTED_FRACTION = 0.6
MIN_INVERTED_BORDER_FRACTION = 0.5
MAX_LOSS_BLOCK_PIXELS = 32
KNOWN_SAMPLES_PER_CELL = 5
MIN_CELL_COUNT = 16
MIN_SCATTERED_CELL_FRACTION = 0.85


def is_photograph(plane: Pixels) -> bool:
    """Whether `plane` is mostly continuous midtones, or has textured regions of them.

    A mask's midtones are thin (antialiasing, JPEG ringing), smooth (feathering) or flat (labels).
    """
    stride = ceil(max(plane.shape) / MAX_SAMPLE_SIZE_PIXELS)
    sample = np.nan_to_num(plane[::stride, ::stride].astype(np.float32), posinf=0, neginf=0)
    value_span = np.ptp(sample)
    if not value_span:
        return False
    sample = (sample - sample.min()) / value_span
    is_midtone = (sample > EXTREME_TOLERANCE) & (sample < 1 - EXTREME_TOLERANCE)
    level_counts = np.sort(np.unique_counts(sample[is_midtone]).counts)
    continuous_fraction = level_counts[:-MAX_FLAT_LEVEL_COUNT].sum() / sample.size
    if is_midtone.mean() > MAX_MIDTONE_FRACTION and continuous_fraction > MAX_CONTINUOUS_FRACTION:
        return True
    if min(sample.shape) < TEXTURE_BLOCK_PIXELS + 2:
        return False
    # This mixed fourth difference is near zero on gradients, and has unit gain on white noise.
    residual = abs(np.diff(np.diff(sample, 2, axis=0), 2, axis=1)) / 6
    is_solid = _split_blocks(is_midtone[1:-1, 1:-1], TEXTURE_BLOCK_PIXELS).all(axis=(1, 3))
    amplitude = np.median(_split_blocks(residual, TEXTURE_BLOCK_PIXELS), axis=(1, 3))
    return bool(np.mean(is_solid & (amplitude > MIN_TEXTURE_AMPLITUDE)) > MAX_TEXTURED_FRACTION)


def is_inverted(mask: Mask) -> bool:
    """Whether `mask` covers most of the image and of its border, and is not scattered loss."""
    if not MIN_INVERTED_FRACTION * mask.size < np.count_nonzero(mask) < mask.size:
        return False
    border = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    return bool(border.mean() > MIN_INVERTED_BORDER_FRACTION) and not _is_scattered(mask)


def _is_scattered(mask: Mask) -> bool:
    """Whether the known pixels, or blocks of pixels, are spread as evenly as random ones."""
    known_mask = ~mask[:: _find_block_size(mask), :: _find_block_size(mask.T)]
    cell_size = ceil(sqrt(KNOWN_SAMPLES_PER_CELL / known_mask.mean()))
    has_known = _split_blocks(known_mask, cell_size).any(axis=(1, 3))
    return has_known.size >= MIN_CELL_COUNT and bool(has_known.mean() > MIN_SCATTERED_CELL_FRACTION)


def _find_block_size(mask: Mask) -> int:
    """Return the height of the row grid that all of the mask's edges lie on, or 1."""
    edge_rows = np.flatnonzero((mask[1:] != mask[:-1]).any(axis=1)) + 1
    block_size = int(np.gcd.reduce(edge_rows))
    return block_size if 0 < block_size <= MAX_LOSS_BLOCK_PIXELS else 1


def _split_blocks(plane: Pixels, block_size: int) -> Pixels:
    """Reshape to (rows, block_size, columns, block_size), dropping incomplete blocks."""
    row_count, column_count = (length // block_size for length in plane.shape)
    cropped = plane[: row_count * block_size, : column_count * block_size]
    return cropped.reshape(row_count, block_size, column_count, block_size)
