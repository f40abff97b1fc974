"""Refinement: minimize the summed Gaussian energy of the block-matching groups.

    E(x) = sum over patches p of (x_p - mean_p)' W_p precision_p W_p (x_p - mean_p)

x_p is the patch's hole pixels, and the diagonal W_p favours those of low posterior variance. The
unknowns are pixels by default. Any linear parameterization of the hole pixels, such as wavelet
coefficients, can replace them through `Parameterization`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from inpaint_studio.core import patches
from inpaint_studio.core.arrays import Floats, Indices
from inpaint_studio.core.events import Event, EventGenerator, scale_progress
from inpaint_studio.core.fill.block_matching import BlockMatcher, BlockMatchingParameters
from inpaint_studio.core.fill.gaussians import CovariancePrior, PatchPosteriors
from inpaint_studio.core.fill.working_image import WorkingImage
from inpaint_studio.core.parallel import THREAD_COUNT, kernel, run_chunks, run_chunks_with_progress

PATCHES_PER_CHUNK = 12
MATRIX_ELEMENTS_PER_CHUNK = 600_000
GRID_SHIFTS = ((0, 0), (1, 1), (0, 1), (1, 0))  # of successive rounds, in half strides
ESTIMATION_PROGRESS_FRACTION = 0.8  # of a round; minimization takes the rest
ITERATIONS_PER_EVENT = 3

# Takes (offset, hessian_diagonal) and returns the gradient of a quadratic penalty on `offset`, the
# hole pixels' difference from their initial values. It must be linear in `offset`.
Regularizer = Callable[[Floats, Floats], Floats | np.float32]


@dataclass(frozen=True)
class RefinementSchedule:
    """Each round estimates the groups from the current fill, then minimizes their energy."""

    patch_sizes: tuple[int, ...]  # in pixels, one per round; each must be even
    stride_fraction: float  # the stride of the patch grid, as a fraction of the patch size
    block_matching: BlockMatchingParameters
    prior: CovariancePrior
    max_iterations: int  # of conjugate gradients, per round
    tolerance: float  # of the squared preconditioned residual, as a fraction of its initial value
    momentum: float  # the fraction of the previous round's update that is applied again
    pixel_variance_exponent: float  # a pixel's weight is its posterior variance ** -exponent
    group_variance_exponent: float  # likewise, for the variance of its group
    # The result is the mean of this many final rounds, whose errors partly cancel.
    averaged_round_count: int = 1
    # The noise added to every group's model in the first and last round, for values from 0 to 1.
    noise_std_range: tuple[float, float] | None = None

    @property
    def round_count(self) -> int:
        return len(self.patch_sizes)

    def get_noise_std(self, round_index: int) -> float:
        if not self.noise_std_range:
            return 0
        return float(np.geomspace(*self.noise_std_range, self.round_count)[round_index])


class Parameterization(Protocol):
    """A linear map from unknowns to the hole pixels, which are (channels, count) in row order."""

    def to_pixels(self, unknowns: Floats) -> Floats: ...

    def from_pixels(self, pixels: Floats) -> Floats:
        """Apply the adjoint of `to_pixels`."""

    def compute_preconditioner(self, hessian_diagonal: Floats) -> Floats:
        """Return a diagonal preconditioner, given the Hessian's diagonal over the hole pixels."""


class PixelParameterization:
    def to_pixels(self, unknowns: Floats) -> Floats:
        return unknowns

    def from_pixels(self, pixels: Floats) -> Floats:
        return pixels

    def compute_preconditioner(self, hessian_diagonal: Floats) -> Floats:
        return 1 / hessian_diagonal


class Refinement:
    """Refines the hole pixels of `working_image` in place, one round at a time."""

    def __init__(
        self,
        working_image: WorkingImage,
        parameterization: Parameterization | None = None,
        regularizer: Regularizer | None = None,
    ) -> None:
        self._working_image = working_image
        self._parameterization = parameterization or PixelParameterization()
        self._regularizer = regularizer or (lambda offset, hessian_diagonal: np.float32(0))
        self._pixel_indices = np.flatnonzero(working_image.hole_mask)
        # Maps a flat pixel index to its position in `_pixel_indices`.
        self._hole_index_map = np.zeros(working_image.hole_mask.size, np.uint32)
        self._hole_index_map[self._pixel_indices] = np.arange(len(self._pixel_indices))
        self._initial_values = self._previous_values = self._get_values()
        self._value_sum = np.zeros_like(self._initial_values)

    def run_round_steps(
        self, schedule: RefinementSchedule, round_index: int
    ) -> EventGenerator[None]:
        """Run one round of `schedule`. Rounds must be run in order, from 0."""
        values = self._get_values()
        momentum = np.float32(schedule.momentum * (round_index > 1))
        self._set_values(values + momentum * (values - self._previous_values))
        self._previous_values = values
        steps = self._estimate_energy_steps(schedule, round_index)
        energy = yield from scale_progress(steps, 0, ESTIMATION_PROGRESS_FRACTION)
        yield from scale_progress(
            self._minimize_energy_steps(energy, schedule), ESTIMATION_PROGRESS_FRACTION, 1
        )
        if round_index >= schedule.round_count - schedule.averaged_round_count:
            self._value_sum += self._get_values()
        if round_index == schedule.round_count - 1:
            self._set_values(self._value_sum / schedule.averaged_round_count)

    def _get_values(self) -> Floats:
        return self._working_image.flat_planes.take(self._pixel_indices, axis=1)

    def _set_values(self, values: Floats) -> None:
        self._working_image.flat_planes[:, self._pixel_indices] = values

    def _estimate_energy_steps(
        self, schedule: RefinementSchedule, round_index: int
    ) -> EventGenerator[GroupEnergy]:
        image = self._working_image
        patch_size = schedule.patch_sizes[round_index]
        stride = round(patch_size * schedule.stride_fraction)
        # The grid shifts, so that patch borders differ between rounds.
        cycle, phase = divmod(round_index, len(GRID_SHIFTS))
        dy, dx = np.multiply(GRID_SHIFTS[phase], stride // 2) + cycle
        origins = patches.compute_grid_origins(image.hole_mask, patch_size, stride, (dy, dx))
        matcher = BlockMatcher(image, patch_size, schedule.block_matching)
        posteriors = PatchPosteriors(
            image, origins, patch_size, schedule.prior, with_precisions=True
        )
        group_variances = np.empty(len(origins), np.float32)
        noise_variance = np.float32(schedule.get_noise_std(round_index) ** 2)

        def estimate_chunk(chunk: slice) -> None:
            covariances, group_variances[chunk] = matcher.compute_covariances(origins[chunk])
            if noise_variance:
                group_variances[chunk] += noise_variance
                noise_fractions = noise_variance / group_variances[chunk, None]
                covariances *= (1 - noise_fractions)[..., None]
                np.einsum("nii->ni", covariances)[:] += noise_fractions
            posteriors.condition_patches(chunk, covariances)

        for progress in run_chunks_with_progress(estimate_chunk, len(origins), PATCHES_PER_CHUNK):
            yield Event(progress)
        weights = posteriors.variances ** np.float32(-schedule.pixel_variance_exponent / 2)
        group_weights = group_variances ** np.float32(-schedule.group_variance_exponent / 2)
        weights *= group_weights.repeat(posteriors.entry_counts)
        hole_indices = self._hole_index_map[posteriors.pixel_indices]
        return GroupEnergy(posteriors, hole_indices, weights, len(self._pixel_indices))

    def _minimize_energy_steps(
        self, energy: GroupEnergy, schedule: RefinementSchedule
    ) -> EventGenerator[None]:
        """Run preconditioned conjugate gradients.

        All channels share one step size, which prevents colour artefacts.
        """
        parameterization = self._parameterization
        values = self._get_values()
        hessian_diagonal = energy.compute_hessian_diagonal()
        preconditioner = parameterization.compute_preconditioner(hessian_diagonal)
        penalty_gradient = self._regularizer(values - self._initial_values, hessian_diagonal)
        residual = -parameterization.from_pixels(energy.compute_gradient(values) + penalty_gradient)
        direction = np.zeros_like(residual)
        initial_squared_norm = 0.0
        previous_squared_norm = np.inf
        for iteration in range(schedule.max_iterations):
            preconditioned_residual = preconditioner * residual
            squared_norm = float((residual * preconditioned_residual).sum())
            initial_squared_norm = initial_squared_norm or squared_norm
            if squared_norm < schedule.tolerance * initial_squared_norm:
                break
            direction = preconditioned_residual + squared_norm / previous_squared_norm * direction
            pixel_direction = parameterization.to_pixels(direction)
            penalty_product = self._regularizer(pixel_direction, hessian_diagonal)
            hessian_product = energy.compute_hessian_product(pixel_direction) + penalty_product
            curvature = float((pixel_direction * hessian_product).sum())
            if not (squared_norm > 1e-20 and curvature > 0):
                break
            step_size = squared_norm / curvature
            values += step_size * pixel_direction
            residual -= step_size * parameterization.from_pixels(hessian_product)
            previous_squared_norm = squared_norm
            if (iteration + 1) % ITERATIONS_PER_EVENT == 0:
                yield Event(iteration / schedule.max_iterations)
        self._set_values(values)


class GroupEnergy:
    """E(x) / 2, a quadratic in the hole pixels.

    `hole_indices` maps each entry of `posteriors` to its position among the hole pixels, and
    `weights` is each entry's element of W_p.
    """

    def __init__(
        self,
        posteriors: PatchPosteriors,
        hole_indices: Indices,
        weights: Floats,
        hole_pixel_count: int,
    ) -> None:
        self._posteriors = posteriors
        self._hole_indices = hole_indices
        self._weights = weights
        self._hole_pixel_count = hole_pixel_count

    def compute_gradient(self, values: Floats) -> Floats:
        deviations = values.take(self._hole_indices, axis=1) - self._posteriors.means
        entry_indices = np.arange(len(self._hole_indices), dtype=self._hole_indices.dtype)
        return self._apply_precisions(deviations, entry_indices)

    def compute_hessian_product(self, direction: Floats) -> Floats:
        return self._apply_precisions(np.ascontiguousarray(direction), self._hole_indices)

    def compute_hessian_diagonal(self) -> Floats:
        posteriors = self._posteriors
        counts = posteriors.entry_counts
        rows = np.arange(len(self._hole_indices)) - posteriors.entry_offsets[:-1].repeat(counts)
        block_offsets = posteriors.block_offsets[:-1].repeat(counts)
        diagonal_indices = block_offsets + rows * (counts + 1).repeat(counts)
        entries = posteriors.precisions[diagonal_indices] * self._weights**2
        return np.bincount(self._hole_indices, entries, self._hole_pixel_count).astype(np.float32)

    def _apply_precisions(self, values: Floats, source_indices: Indices) -> Floats:
        """Multiply `values[:, source_indices]` by each W_p precision_p W_p; sum per hole pixel."""
        posteriors = self._posteriors
        products = np.empty((len(values), len(self._hole_indices)), np.float32)

        def multiply_chunk(chunk: slice) -> None:
            _multiply_blocks(
                values,
                source_indices,
                self._weights,
                posteriors.entry_offsets[chunk],
                posteriors.entry_counts[chunk],
                posteriors.block_offsets[chunk],
                posteriors.precisions,
                products,
            )

        patch_count = len(posteriors.entry_counts)
        chunk_count = min(
            len(posteriors.precisions) // MATRIX_ELEMENTS_PER_CHUNK + 1, 2 * THREAD_COUNT
        )
        run_chunks(multiply_chunk, patch_count, -(-patch_count // chunk_count))
        sums = np.zeros((len(values), self._hole_pixel_count), np.float32)
        _scatter_add(products, self._hole_indices, sums)
        return sums


@kernel
def _multiply_blocks(
    values: Floats,
    source_indices: Indices,
    weights: Floats,
    entry_offsets: Indices,
    entry_counts: Indices,
    block_offsets: Indices,
    precisions: Floats,
    products: Floats,
) -> None:
    """Write `products`. Reading `precisions` dominates the cost, so three channels share a pass."""
    last_channel = len(values) - 1
    max_entry_count = 0
    for entry_count in entry_counts:
        max_entry_count = max(max_entry_count, entry_count)
    weighted_values = np.empty((3, max_entry_count), np.float32)
    for patch in range(len(entry_counts)):
        first_entry = entry_offsets[patch]
        entry_count = entry_counts[patch]
        for channel0 in range(0, last_channel + 1, 3):
            channel1 = min(channel0 + 1, last_channel)
            channel2 = min(channel0 + 2, last_channel)
            for i in range(entry_count):
                source = source_indices[np.uintp(first_entry + i)]
                weight = weights[np.uintp(first_entry + i)]
                weighted_values[0, i] = values[channel0, source] * weight
                weighted_values[1, i] = values[channel1, source] * weight
                weighted_values[2, i] = values[channel2, source] * weight
            for i in range(entry_count):
                sum0 = sum1 = sum2 = np.float32(0)
                for j in range(entry_count):
                    element = precisions[np.uintp(block_offsets[patch] + i * entry_count + j)]
                    sum0 += element * weighted_values[0, j]
                    sum1 += element * weighted_values[1, j]
                    sum2 += element * weighted_values[2, j]
                entry = np.uintp(first_entry + i)
                products[channel2, entry] = sum2 * weights[entry]
                products[channel1, entry] = sum1 * weights[entry]
                products[channel0, entry] = sum0 * weights[entry]


@kernel
def _scatter_add(values: Floats, indices: Indices, sums: Floats) -> None:
    for channel in range(len(values)):
        for entry in range(len(indices)):
            sums[channel, indices[entry]] += values[channel, entry]
