"""Robust statistics of the gradients of aligned samples of one overlay.

Between two adjacent pixels, each sample's difference is `step * (ink - mean) + ink_change` plus
that photo's own gradient. `mean` is the mean of the two pixels, and `step` is the relative fall
in transmittance. A sample counts more where its photo is smooth.
"""

from dataclasses import dataclass

import numpy as np
import scipy
from scipy import ndimage

from inpaint_studio.core.arrays import Floats
from inpaint_studio.core.unblending.matting.images import LEVEL, compute_gradients

NOISE_FLOOR = 1.0 * LEVEL
VARIANCE_WINDOW_SIZE = 5  # pixels
MAX_INK_SAMPLE_COUNT = 4000  # pixel pairs
INK_ERROR_FLOOR = 0.03  # of a pair's energy; a pair with a larger error has another ink
MAX_NEUTRAL_SPREAD = 0.09  # between the channels of an ink that is taken as grey


@dataclass(frozen=True, eq=False)
class EdgeModel:
    """Predicts a pair's difference as `offset - step * mean`."""

    step: Floats  # (2, H, W)
    offset: Floats  # (2, H, W, C)
    precision: Floats  # of `step`


@dataclass(frozen=True, eq=False)
class EdgeStatistics:
    """Weighted moments over the samples, for each pair. The second ones sum over channels."""

    weight: Floats  # (2, H, W), the precision of `difference`
    mean: Floats  # (2, H, W, C)
    difference: Floats  # (2, H, W, C)
    mean_scatter: Floats
    cross_scatter: Floats

    @classmethod
    def from_samples(cls, samples: list[Floats], model: EdgeModel | None) -> EdgeStatistics:
        """Weight (H, W, C) `samples` by their residuals under `model`. NaN is missing."""
        shape = (2, *samples[0].shape)
        weight_sum, square_sum, product_sum = np.zeros((3, *shape[:3]), np.float32)
        mean_sum, difference_sum = np.zeros((2, *shape), np.float32)
        for sample in samples:
            differences = compute_gradients(sample)
            is_missing = np.isnan(differences[..., 0] + sample[..., 0])
            means = sample + differences / 2
            differences[is_missing] = 0
            means[is_missing] = 0
            residuals = differences
            if model:
                residuals = differences - model.offset + model.step[..., None] * means
            energy = _sum_channels(np.square(residuals)) / shape[3]
            energy[is_missing] = 0
            variance = ndimage.uniform_filter(energy[0] + energy[1], VARIANCE_WINDOW_SIZE) / 2
            weights = ~is_missing / (0.7 * variance + 0.3 * energy + NOISE_FLOOR**2)
            weighted_means = weights[..., None] * means
            weight_sum += weights
            mean_sum += weighted_means
            difference_sum += weights[..., None] * differences
            square_sum += _sum_channels(weighted_means * means)
            product_sum += _sum_channels(weighted_means * differences)
        weight_sum += 1e-3
        mean = mean_sum / weight_sum[..., None]
        return cls(
            weight_sum,
            mean,
            difference_sum / weight_sum[..., None],
            (square_sum - _sum_channels(mean * mean_sum)).clip(0),
            product_sum - _sum_channels(mean * difference_sum),
        )

    def fit_model(self, ink: Floats, ink_variability: float) -> EdgeModel:
        """Regress each pair, with a prior that the ink is `ink`.

        The prior variance of `ink_change` is `ink_variability` times the squared difference.
        """
        contrast = ink - self.mean
        energy = _sum_channels(np.square(self.difference)) / len(ink)
        prior_weight = self.weight / (1 + ink_variability * energy * self.weight)
        precision = self.mean_scatter + prior_weight * _sum_channels(np.square(contrast)) + 1
        step = prior_weight * _sum_channels(contrast * self.difference) - self.cross_scatter
        step /= precision
        ink_change = self.difference - step[..., None] * contrast
        ink_change *= (1 - prior_weight / self.weight)[..., None]
        return EdgeModel(step, step[..., None] * ink + ink_change, precision)

    def compute_energy(self) -> Floats:
        """Return the weighted squared differences that some ink and step would explain."""
        energy = self.weight * _sum_channels(np.square(self.difference))
        return np.asarray(energy + self.cross_scatter**2 / (self.mean_scatter + 1))

    def compute_misfit(self, ink: Floats) -> Floats:
        """Return the part of `compute_energy` that `ink` does not explain."""
        model = self.fit_model(ink, 0)
        return np.asarray(self.compute_energy() - model.step**2 * model.precision)

    def estimate_ink(self, importance: Floats) -> Floats:
        """Return the one colour that best explains the pairs of the highest `importance`."""
        indices = np.flatnonzero(importance >= 0.1 * np.quantile(importance, 0.995))
        indices = indices[:: len(indices) // MAX_INK_SAMPLE_COUNT + 1]
        channel_count = self.mean.shape[3]
        weight, scatter, cross = (
            x.take(indices).astype(float)
            for x in (self.weight, self.mean_scatter, self.cross_scatter)
        )
        mean, difference = (
            x.reshape(-1, channel_count)[indices] for x in (self.mean, self.difference)
        )
        energy = weight * _sum_channels(difference**2) + cross**2 / (scatter + 1) + 1

        def compute_error(ink: Floats) -> float:
            numerator = weight * _sum_channels((ink - mean) * difference) - cross
            denominator = scatter + weight * _sum_channels(np.square(ink - mean)) + 1
            error = 1 - numerator**2 / denominator / energy
            return float(np.average(np.log(error.clip(0) + INK_ERROR_FLOOR), weights=energy**0.5))

        bounds = [(0, 1)] * channel_count
        fits = [
            scipy.optimize.minimize(
                compute_error, np.full(channel_count, start), bounds=bounds, tol=1e-4
            )
            for start in (0.0, 1.0)
        ]
        ink: Floats = min(fits, key=lambda fit: fit.fun).x.astype(np.float32)
        # Subsampled chroma tints the estimate of a neutral ink.
        if np.ptp(ink) < MAX_NEUTRAL_SPREAD:
            ink[:] = ink.mean()
        return np.rint(ink) if abs(ink - np.rint(ink)).max() < MAX_NEUTRAL_SPREAD / 2 else ink


def _sum_channels(values: Floats) -> Floats:
    """Like `values.sum(axis=-1)`, which is several times slower on a short axis."""
    return values @ np.ones(values.shape[-1], values.dtype)
