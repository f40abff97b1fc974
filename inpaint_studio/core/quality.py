"""Full-reference quality metrics, from scikit-image.

Images are (H, W, C), and the data range is the white level of the reference's dtype. They are
processed in strips, so that no floating-point copy of a whole photo is made. scikit-image is
imported on first use, to keep start-up fast.
"""

from collections.abc import Iterator

import numpy as np

from inpaint_studio.core.arrays import Floats, Pixels, get_white_level

ROWS_PER_STRIP = 256
SSIM_WINDOW_RADIUS = 3  # pixels


def _iterate_strips(
    reference: Pixels, result: Pixels, overlap_rows: int
) -> Iterator[tuple[Floats, Floats]]:
    """Yield corresponding strips of both images, scaled to a data range of 1."""
    white_level = np.float32(get_white_level(reference.dtype))
    for top in range(0, max(len(reference) - overlap_rows, 1), ROWS_PER_STRIP):
        rows = slice(top, top + ROWS_PER_STRIP + overlap_rows)
        yield (
            reference[rows].astype(np.float32) / white_level,
            result[rows].astype(np.float32) / white_level,
        )


def compute_psnr(reference: Pixels, result: Pixels) -> float:
    """Compute the peak signal-to-noise ratio in dB. It is infinite for identical images."""
    from skimage.metrics import mean_squared_error

    squared_error = sum(
        mean_squared_error(reference_strip, result_strip) * reference_strip.size
        for reference_strip, result_strip in _iterate_strips(reference, result, 0)
    )
    return float(10 * np.log10(reference.size / squared_error)) if squared_error else np.inf


def compute_ssim(reference: Pixels, result: Pixels) -> float:
    """Compute the structural similarity index with a uniform window, averaged over channels."""
    from skimage.metrics import structural_similarity

    radius = min(SSIM_WINDOW_RADIUS, (min(reference.shape[:2]) - 1) // 2)
    scores = []
    row_counts = []
    for reference_strip, result_strip in _iterate_strips(reference, result, 2 * radius):
        row_counts.append(len(reference_strip) - 2 * radius)
        if np.array_equal(reference_strip, result_strip):
            scores.append(1.0)
            continue
        score = structural_similarity(  # type: ignore[no-untyped-call]
            reference_strip,
            result_strip,
            win_size=2 * radius + 1,
            data_range=1,
            channel_axis=2,
            use_sample_covariance=radius > 0,  # undefined for a single pixel
        )
        scores.append(float(score))
    return float(np.average(scores, weights=row_counts))
