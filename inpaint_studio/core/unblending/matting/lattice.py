"""Finding the lattice on which something repeats, from the autocorrelation of a photo's edges."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import scipy
from scipy import ndimage

from inpaint_studio.core.arrays import Floats, Indices
from inpaint_studio.core.unblending.matting.images import (
    compute_divergence,
    compute_edge_directions,
)


@dataclass(frozen=True)
class LatticeParameters:
    max_lag_fraction: float = 0.6  # of the photo's side
    min_period: float = 18  # pixels
    whitening_window_size: int = 21  # frequency bins
    cutoff_frequency: float = 0.22  # cycles per pixel
    min_peak_score: float = 5.5  # standard deviations
    max_peak_count: int = 12
    min_repeat_count: float = 4
    min_matched_fraction: float = 0.6  # of the lattice's lags, weighted by overlap


PARAMETERS = LatticeParameters()


def find_lattice(plane: Floats) -> Floats | None:
    """Return two (row, column) vectors by which `plane` repeats, or None."""
    if min(plane.shape) < 4 * PARAMETERS.min_period:
        return None
    scores = _compute_autocorrelation(plane)
    centre = np.array(scores.shape) // 2
    peaks = _find_peaks(scores, centre)
    best_score = 0.0
    best_basis = None
    for pair in combinations(peaks, 2):
        basis = _reduce_basis(np.array(pair))
        if np.linalg.norm(
            basis[0]
        ) < PARAMETERS.min_period or plane.size < PARAMETERS.min_repeat_count * abs(
            np.linalg.det(basis)
        ):
            continue
        basis, score = _fit_basis(basis, scores, plane.shape)
        if score > best_score:
            best_score = score
            best_basis = basis
    return best_basis


def list_lattice_indices(basis: Floats, low: Floats, high: Floats) -> Indices:
    """Return the integer pairs whose product with `basis` lies from `low` to `high`."""
    corners = np.array([low, high, (low[0], high[1]), (high[0], low[1])]) @ np.linalg.inv(basis)
    start = np.floor(corners.min(axis=0)).astype(int)
    stop = np.ceil(corners.max(axis=0)).astype(int) + 1
    indices = np.mgrid[start[0] : stop[0], start[1] : stop[1]].reshape(2, -1).T
    points = indices @ basis
    return np.asarray(indices[((points >= low) & (points <= high)).all(axis=1)])


def _compute_autocorrelation(plane: Floats) -> Floats:
    """Return the whitened autocorrelation in standard deviations, with lag 0 at the centre.

    Whitening removes the ridges that long straight edges would leave.
    """
    max_lags = [int(PARAMETERS.max_lag_fraction * length) for length in plane.shape]
    shape = [
        scipy.fft.next_fast_len(n + lag, True) for n, lag in zip(plane.shape, max_lags, strict=True)
    ]
    spectrum = scipy.fft.rfft2(compute_divergence(compute_edge_directions(plane)), shape)
    power = spectrum.real**2 + spectrum.imag**2
    envelope = ndimage.uniform_filter(
        power, PARAMETERS.whitening_window_size, mode=("wrap", "reflect")
    )
    power /= envelope + 1e-3 * envelope.mean() + 1e-12
    for frequencies in (scipy.fft.fftfreq(shape[0])[:, None], scipy.fft.rfftfreq(shape[1])):
        power *= np.float32(np.exp(-0.5 * (frequencies / PARAMETERS.cutoff_frequency) ** 2))
    scores = scipy.fft.irfft2(power, shape)
    for axis, max_lag in enumerate(max_lags):
        lags = np.arange(-max_lag, max_lag + 1)
        overlap = np.float32(1 - abs(lags) / plane.shape[axis])
        scores = scores.take(lags, axis) / np.expand_dims(np.sqrt(overlap), 1 - axis)
    return np.asarray(scores / (1.48 * np.median(abs(scores[::5, ::5])) + 1e-12))


def _find_peaks(scores: Floats, centre: Indices) -> Floats:
    """Return the lags of the highest local maxima in one half plane."""
    points = np.argwhere(scores[centre[0] : -2, 2:-2] > PARAMETERS.min_peak_score)
    points += (centre[0], 2)
    lags = points - centre
    is_distinct = (lags[:, 0] > 0) | (lags[:, 1] > 0)
    points = points[is_distinct & (np.hypot(*lags.T) >= PARAMETERS.min_period)]
    positions, heights = _locate_maxima(scores, points)
    is_maximum = heights == scores[*points.T]
    order = np.argsort(-heights[is_maximum], kind="stable")[: PARAMETERS.max_peak_count]
    return np.asarray(positions[is_maximum][order] - centre)


def _locate_maxima(scores: Floats, points: Indices) -> tuple[Floats, Floats]:
    """Return the sub-pixel position and the height of the maximum within a pixel of each point."""
    neighbours = points[:, None] + np.mgrid[-1:2, -1:2].reshape(2, -1).T
    best = scores[neighbours[..., 0], neighbours[..., 1]].argmax(axis=1)
    points = neighbours[np.arange(len(points)), best]
    heights = scores[*points.T]
    positions = points.astype(float)
    for axis, step in enumerate(np.eye(2, dtype=int)):
        before, after = (scores[*(points + sign * step).T] for sign in (-1, 1))
        curvature = np.maximum(2 * heights - before - after, 1e-6)
        positions[:, axis] += ((after - before) / (2 * curvature)).clip(-0.5, 0.5)
    return positions, heights


def _reduce_basis(basis: Floats) -> Floats:
    """Return the shortest vectors that span the same lattice, by Lagrange's reduction."""
    shorter, longer = sorted(basis, key=lambda vector: float(vector @ vector))
    while shorter @ shorter > 1:
        longer = longer - round(shorter @ longer / (shorter @ shorter)) * shorter
        if longer @ longer >= shorter @ shorter:
            break
        shorter, longer = longer, shorter
    return np.array([shorter, longer])


def _fit_basis(basis: Floats, scores: Floats, shape: tuple[int, ...]) -> tuple[Floats, float]:
    """Fit `basis` to the peaks near its lags. The score is 0 if too many lags have none."""
    centre = np.array(scores.shape) // 2
    for _ in range(2):
        indices = list_lattice_indices(basis, np.array([0, 4 - centre[1]]), centre - 4)
        indices = indices[indices.any(axis=1)]
        lags = indices @ basis
        positions, heights = _locate_maxima(scores, np.rint(lags).astype(int) + centre)
        is_matched = heights > PARAMETERS.min_peak_score / 2
        if is_matched.sum() < 3 or np.linalg.matrix_rank(indices[is_matched]) < 2:
            return basis, 0
        weights = (heights * is_matched)[:, None]
        basis = np.linalg.lstsq(weights * indices, weights * (positions - centre))[0]
    overlaps = np.prod(1 - abs(lags) / shape, axis=1)
    if np.average(is_matched, weights=overlaps) < PARAMETERS.min_matched_fraction:
        return basis, 0
    return basis, float((heights - 1) @ np.sqrt(overlaps) / np.sqrt(overlaps.sum()))
