"""Whether pixels went through lossy compression, whatever their file is now."""

import numpy as np
import scipy

from inpaint_studio.core import patches
from inpaint_studio.core.arrays import Floats, Mask, Pixels
from inpaint_studio.core.detection.halo import LUMA_WEIGHTS

MAX_SAMPLE_COUNT = 400  # blocks
MIN_JPEG_EVIDENCE = 0.08  # the excess fraction of near-zero coefficients on the block grid
MIN_INK_FRACTION = 0.08  # of an overlay's pixels, that have exactly the colour of one of its inks
MIN_FLAT_FRACTION = 0.35  # the same for all inks, if they are white or black, which clipping keeps
CLIPPED_COLOURS = (0x000000, 0xFFFFFF)


def find_lossless_ink(rgb: Pixels, strokes: Mask) -> Mask | None:
    """Return the pixels that have exactly the colour of an ink of `strokes`.

    None if the ink is not flat, or was compressed or resized, and so has a halo.
    """
    codes = rgb @ np.array([1 << 16, 1 << 8, 1], np.int32)
    colours, counts = np.unique(codes[strokes], return_counts=True)
    fractions = counts / counts.sum()
    is_ink = fractions > MIN_INK_FRACTION
    is_flat = fractions[is_ink].sum() > MIN_FLAT_FRACTION
    is_flat |= not np.isin(colours[is_ink], CLIPPED_COLOURS).all()
    if not is_flat or has_jpeg_blocks(rgb, strokes):
        return None
    return np.isin(codes, colours[is_ink])


def has_jpeg_blocks(rgb: Pixels, mask: Mask) -> bool:
    """Whether the edges in `mask` went through JPEG compression.

    A JPEG block lacks many of its high frequencies, and one that lies across the grid does not.
    The grid may start at any corner, since the photo may have been rotated.
    """
    height, width = mask.shape
    if min(height, width) < 24:
        return False

    def compute_zero_fractions(row_offset: int, column_offset: int) -> Floats:
        origins = patches.compute_grid_origins(mask, 8, 8, (row_offset, column_offset))
        origins = origins[:: len(origins) // MAX_SAMPLE_COUNT + 1]
        blocks = (LUMA_WEIGHTS @ patches.extract_patches(rgb, origins, 8)).reshape(-1, 8, 8)
        blocks = blocks[np.ptp(blocks, axis=(1, 2)) > 24]
        high_frequencies = scipy.fft.dctn(blocks, axes=(1, 2), norm="ortho")[:, 4:, 4:]
        return np.asarray((abs(high_frequencies) < 2.5).mean(axis=(1, 2)))

    def compute_evidence(row_offset: int, column_offset: int) -> float:
        aligned = compute_zero_fractions(row_offset, column_offset)
        shifted = compute_zero_fractions(row_offset + 3, column_offset + 3)
        if min(len(aligned), len(shifted)) < 3:
            return 0
        standard_error = np.sqrt(aligned.var() / len(aligned) + shifted.var() / len(shifted))
        return float(aligned.mean() - shifted.mean() - 1.5 * standard_error)

    offsets = {(row, column) for row in (0, height % 8) for column in (0, width % 8)}
    return max(compute_evidence(*offset) for offset in offsets) > MIN_JPEG_EVIDENCE
