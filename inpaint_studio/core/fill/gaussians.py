"""A Gaussian model of each patch, and the posterior of its hole pixels given the known ones.

The covariance is estimated on the guide plane and shared by all channels.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from inpaint_studio.core import lapack, patches
from inpaint_studio.core.arrays import Floats, Indices, Mask
from inpaint_studio.core.fill.working_image import WorkingImage
from inpaint_studio.core.parallel import kernel

MAX_CHOLESKY_ATTEMPTS = 8  # each adds more jitter to the diagonal


@dataclass(frozen=True)
class CovariancePrior:
    """Regularizes a covariance estimated from few samples. Variances are relative to its own."""

    smoothness_weight: float  # of a stationary covariance that decays exponentially with distance
    correlation_length: float  # of that decay, in pixels
    taper_length: float  # in pixels; sample correlations at longer range are mostly spurious
    rotation_weight: float  # of the samples rotated by 180 degrees, from 0 to 1
    noise_variance: float = 1e-3
    brightness_variance: float = 2.0  # of the patch's mean


@cache
def _compute_prior_matrices(prior: CovariancePrior, patch_size: int) -> tuple[Floats, Floats]:
    """Return the additive prior covariance and the multiplicative taper."""
    y, x = np.divmod(np.arange(patch_size * patch_size), patch_size)
    distance = np.hypot(y[:, None] - y, x[:, None] - x)
    covariance = prior.smoothness_weight * np.exp(-distance / prior.correlation_length)
    covariance += prior.noise_variance * (distance == 0)
    covariance += prior.brightness_variance
    taper = np.exp(-((distance / prior.taper_length) ** 2))
    return covariance.astype(np.float32), taper.astype(np.float32)


class PatchPosteriors:
    """The posterior distributions of the hole pixels of a set of patches.

    An entry is one hole pixel of one patch. A patch's entries start at its `entry_offsets`, and
    its square precision matrix starts at its `block_offsets` in the flat array `precisions`.
    """

    def __init__(
        self,
        working_image: WorkingImage,
        patch_origins: Indices,
        patch_size: int,
        prior: CovariancePrior,
        with_precisions: bool,
    ) -> None:
        self._working_image = working_image
        self._patch_origins = patch_origins
        self._patch_size = patch_size
        self._prior = prior
        self.entry_counts = patches.count_masked_pixels(
            working_image.hole_mask, patch_origins, patch_size
        )
        self.entry_offsets: Indices = np.r_[0, self.entry_counts.cumsum()]
        self.block_offsets: Indices = np.r_[0, (self.entry_counts**2).cumsum()] * with_precisions
        entry_count = self.entry_offsets[-1]
        self.pixel_indices = np.empty(entry_count, np.intp)
        self.means = np.empty((len(working_image.planes), entry_count), np.float32)
        self.variances = np.empty(entry_count, np.float32)
        self.precisions = np.empty(self.block_offsets[-1], np.float32)

    def condition_patches(self, chunk: slice, covariances: Floats) -> None:
        """Compute the posteriors of `chunk`, from upper-triangular `covariances` of variance 1."""
        _condition_patches(
            self._working_image.planes,
            self._working_image.hole_mask,
            self._working_image.invalid_mask,
            self._patch_origins[chunk],
            self._patch_size,
            covariances,
            *_compute_prior_matrices(self._prior, self._patch_size),
            np.float32(self._prior.rotation_weight),
            self.entry_offsets[chunk],
            self.block_offsets[chunk],
            self.pixel_indices,
            self.means,
            self.variances,
            self.precisions,
        )


@kernel
def _condition_patches(
    planes: Floats,
    hole_mask: Mask,
    invalid_mask: Mask,
    origins: Indices,
    patch_size: int,
    covariances: Floats,
    prior_covariance: Floats,
    taper: Floats,
    rotation_weight: np.float32,
    entry_offsets: Indices,
    block_offsets: Indices,
    pixel_indices: Indices,
    means: Floats,
    variances: Floats,
    precisions: Floats,
) -> None:
    """Write the posteriors. With the known pixels ordered first, one Cholesky factor gives them."""
    pixel_count = patch_size * patch_size
    width = hole_mask.shape[1]
    covariance = np.empty((pixel_count, pixel_count), np.float32)
    factor = np.empty((pixel_count, pixel_count), np.float32)
    patch_indices = np.empty(pixel_count, np.uintp)
    plane_indices = np.empty(pixel_count, np.uintp)
    residual = np.empty(pixel_count, np.float32)
    for patch in range(len(origins)):
        top, left = origins[patch, 0], origins[patch, 1]
        valid_count = known_count = np.intp(0)
        for is_hole in (False, True):
            known_count = valid_count
            for i in range(patch_size):
                for j in range(patch_size):
                    y, x = top + i, left + j
                    if hole_mask[y, x] == is_hole and not invalid_mask[y, x]:
                        patch_indices[valid_count] = i * patch_size + j
                        plane_indices[valid_count] = y * width + x
                        valid_count += 1

        sample = covariances[patch]
        for i in range(pixel_count):
            for j in range(i + 1):
                rotated = sample[np.uintp(pixel_count - 1 - i), np.uintp(pixel_count - 1 - j)]
                blended = sample[j, i] + rotation_weight * (rotated - sample[j, i])
                covariance[i, j] = blended * taper[i, j] + prior_covariance[i, j]
        jitter = np.float32(0)
        for _ in range(MAX_CHOLESKY_ATTEMPTS):  # rounding can, rarely, make the matrix indefinite
            for i in range(valid_count):
                for j in range(valid_count - i):
                    row, column = patch_indices[i], patch_indices[np.uintp(i + j)]
                    factor[i, np.uintp(i + j)] = covariance[max(row, column), min(row, column)]
                factor[i, i] += jitter
            if lapack.factorize_cholesky(factor, valid_count):
                break
            jitter = np.float32(10) * jitter + np.float32(1e-3)

        first_entry = entry_offsets[patch]
        hole_count = valid_count - known_count
        for channel in range(len(planes)):
            plane = planes[channel].ravel()
            brightness = np.float32(0)
            for i in range(known_count or valid_count):
                brightness += plane[plane_indices[i]]
            brightness /= np.float32(known_count or valid_count)
            for i in range(valid_count):
                residual[i] = plane[plane_indices[i]] - brightness if i < known_count else 0
            for i in range(known_count):  # forward substitution
                innovation = residual[i] / factor[i, i]
                for j in range(valid_count - i):
                    residual[np.uintp(i + j)] -= innovation * factor[i, np.uintp(i + j)]
            for i in range(hole_count):
                means[channel, first_entry + i] = brightness - residual[known_count + i]
        for i in range(hole_count):
            variance = np.float32(0)
            for j in range(i + 1):
                element = factor[known_count + j, known_count + i]
                variance += element * element
            pixel_indices[first_entry + i] = plane_indices[known_count + i]
            variances[first_entry + i] = variance
        if len(precisions):
            block_size = hole_count * hole_count
            block_shape = (hole_count, hole_count)
            precision = precisions[block_offsets[patch] :][:block_size].reshape(block_shape)
            workspace = covariance.ravel()[:block_size].reshape(block_shape)
            lapack.invert_from_cholesky(factor, known_count, workspace, precision)
            for i in range(hole_count):
                for j in range(i):
                    precision[i, j] = precision[j, i]
