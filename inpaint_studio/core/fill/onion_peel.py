"""Onion-peel filling: the patches with the fewest unknown pixels are completed first.

The pixels that one iteration fills are a ring. The next iteration treats them as known.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import ceil, isqrt

import numpy as np
from scipy import ndimage

from inpaint_studio.core import patches
from inpaint_studio.core.arrays import Floats, Indices
from inpaint_studio.core.fill.gaussians import CovariancePrior, PatchPosteriors
from inpaint_studio.core.fill.working_image import WorkingImage, compute_distance_transform
from inpaint_studio.core.learn.lasso import CoordinateDescent
from inpaint_studio.core.parallel import run_chunks_with_progress, serial_blas

PATCHES_PER_CHUNK = 24

# Takes (working_image, patch_origins, atoms), completes the patches in place, and yields progress.
Estimator = Callable[[WorkingImage, Indices, Floats], Iterator[float]]


@dataclass(frozen=True)
class OnionPeelParameters:
    estimator: Estimator
    stride_fraction: float  # the stride of the patch grid, as a fraction of the patch size
    max_unknown_fraction: float  # of a patch's pixels, for it to contribute to the current ring
    # In photo pixels. If None, a ring has all the hole pixels of its patches.
    ring_width: float | None = None
    max_coarse_ring_count: int = 10  # on a coarse pyramid level
    max_rings_per_scale: float = 1.25  # likewise, since the rings of a finer level cost more
    depth_smoothing_std: float = 1.5  # pixels of a coarse level; orders pixels of equal depth


def fill_onion_peel(
    working_image: WorkingImage, atoms: Floats, parameters: OnionPeelParameters, scale: int
) -> Iterator[tuple[Indices, Indices]]:
    """Fill the hole in place, and yield each ring's flat pixel indices and patch origins.

    `scale` is the side of a pixel in photo pixels. Empty pixel indices are yielded while a ring is
    in progress, to allow cancellation.
    """
    if not working_image.hole_mask.any():
        return
    ring_numbers = _compute_ring_numbers(working_image, parameters, scale)
    working_image = replace(working_image, hole_mask=working_image.hole_mask.copy())
    hole_mask = working_image.hole_mask
    patch_size = isqrt(atoms.shape[-1])
    patch_area = patch_size**2
    channel_groups = [(working_image, atoms)]
    if atoms.ndim == 3:  # one dictionary per channel
        channel_groups = [
            (replace(working_image, planes=plane[None]), channel_atoms)
            for plane, channel_atoms in zip(working_image.planes, atoms, strict=True)
        ]
    stride = max(round(parameters.stride_fraction * patch_size), 1)
    origins = patches.compute_grid_origins(hole_mask, patch_size, stride)
    invalid_counts = patches.count_masked_pixels(working_image.invalid_mask, origins, patch_size)
    ring_number = 0
    while len(origins):
        ring_number += 1
        hole_counts = patches.count_masked_pixels(hole_mask, origins, patch_size)
        unknown_counts = hole_counts + invalid_counts
        max_unknown_count = max(
            parameters.max_unknown_fraction * patch_area, unknown_counts.min() + patch_size / 2
        )
        ring_origins = origins[unknown_counts <= min(max_unknown_count, patch_area - 1)]
        if not len(ring_origins):
            yield _fill_from_nearest_known(working_image), ring_origins
            return
        ring_mask = hole_mask & (ring_numbers <= ring_number)
        ring_origins = ring_origins[
            patches.count_masked_pixels(ring_mask, ring_origins, patch_size) > 0
        ]
        if not len(ring_origins):
            continue
        for group_image, group_atoms in channel_groups:
            for _ in parameters.estimator(group_image, ring_origins, group_atoms):
                yield np.empty(0, np.intp), ring_origins
        is_covered = np.zeros(hole_mask.size, bool)
        width = hole_mask.shape[1]
        is_covered[patches.compute_flat_indices(ring_origins, patch_size, width)] = True
        filled_indices = np.flatnonzero(is_covered & ring_mask.ravel())
        hole_mask.ravel()[filled_indices] = False
        yield filled_indices, ring_origins
        is_pending = patches.count_masked_pixels(hole_mask, origins, patch_size) > 0
        origins = origins[is_pending]
        invalid_counts = invalid_counts[is_pending]


def _compute_ring_numbers(
    working_image: WorkingImage, parameters: OnionPeelParameters, scale: int
) -> Floats:
    """Return the first ring, counted from 1, that may fill each hole pixel."""
    hole_mask = working_image.hole_mask
    if parameters.ring_width is None:
        return np.ones(hole_mask.shape, np.float32)
    depth = compute_distance_transform(~working_image.known_mask)
    depth = np.minimum(depth, np.float32(max(depth.shape)))
    if scale <= parameters.ring_width:
        return np.asarray(np.ceil(depth * np.float32(scale / parameters.ring_width)))
    # A pixel is wider than a ring here, so the rings are quantiles of a smoothed depth.
    hole_depths = ndimage.gaussian_filter(depth, parameters.depth_smoothing_std)[hole_mask]
    ring_count = min(
        ceil(depth[hole_mask].max() * scale / parameters.ring_width),
        ceil(parameters.max_rings_per_scale * scale),
        parameters.max_coarse_ring_count,
    )
    thresholds = np.quantile(hole_depths, np.arange(1, ring_count) / ring_count)
    ring_numbers = np.zeros_like(depth)
    ring_numbers[hole_mask] = 1 + np.searchsorted(thresholds, hole_depths)
    return ring_numbers


def _fill_from_nearest_known(working_image: WorkingImage) -> Indices:
    """Fill hole pixels that invalid pixels isolate from all known ones. Return their indices."""
    hole_indices = np.flatnonzero(working_image.hole_mask)
    nearest_known = ndimage.distance_transform_edt(
        ~working_image.known_mask, return_distances=False, return_indices=True
    )
    rows, columns = nearest_known.reshape(2, -1)[:, hole_indices]
    working_image.flat_planes[:, hole_indices] = working_image.planes[:, rows, columns]
    return hole_indices


def _subtract_known_mean(values: Floats, known_mask: Floats) -> tuple[Floats, Floats]:
    """Return the rows centred on the mean of their known entries (others 0), and those means."""
    means = np.vecdot(values, known_mask)[:, None] / known_mask.sum(axis=1, keepdims=True)
    return (values - means) * known_mask, means


@dataclass(frozen=True)
class PosteriorMeanEstimator:
    """Completes a patch with the posterior mean of a Gaussian spanned by its best-fitting atoms.

    Overlapping patches are averaged with inverse-variance weights.
    """

    prior: CovariancePrior
    atoms_per_patch: int
    weight_exponent: float  # an atom's weight is the energy that it explains, to this power

    def __call__(
        self, working_image: WorkingImage, origins: Indices, atoms: Floats
    ) -> Iterator[float]:
        patch_size = isqrt(atoms.shape[1])
        guide = working_image.compute_guide_plane()
        known_mask = working_image.known_mask
        posteriors = PatchPosteriors(
            working_image, origins, patch_size, self.prior, with_precisions=False
        )
        selected_count = min(self.atoms_per_patch, len(atoms))
        squared_atoms = atoms * atoms

        def estimate_chunk(chunk: slice) -> None:
            patch_masks = patches.extract_patches(known_mask, origins[chunk], patch_size)
            patch_masks = patch_masks.astype(np.float32)
            values = patches.extract_patches(guide, origins[chunk], patch_size)
            signals, _ = _subtract_known_mean(values, patch_masks)
            energies = (signals @ atoms.T) ** 2 / (patch_masks @ squared_atoms.T + np.float32(1e-3))
            selected = np.argpartition(energies, -selected_count, axis=1)[:, -selected_count:]
            selected_energies = np.take_along_axis(energies, selected, axis=1)
            weights = selected_energies ** np.float32(self.weight_exponent)
            weights *= patch_size**2 / (weights.sum(axis=1, keepdims=True) + np.float32(1e-20))
            weighted_atoms = atoms[selected] * np.sqrt(weights)[..., None]
            posteriors.condition_patches(chunk, weighted_atoms.swapaxes(1, 2) @ weighted_atoms)

        yield from run_chunks_with_progress(estimate_chunk, len(origins), PATCHES_PER_CHUNK)
        pixel_indices, entry_pixels = np.unique(posteriors.pixel_indices, return_inverse=True)
        weights = 1 / posteriors.variances
        weight_sums = np.bincount(entry_pixels, weights)
        for plane, means in zip(working_image.flat_planes, posteriors.means, strict=True):
            plane[pixel_indices] = np.bincount(entry_pixels, weights * means) / weight_sums


@dataclass(frozen=True)
class LassoEstimator:
    """The textbook estimator: each channel of each patch is reconstructed from its sparse code.

    Overlapping patches are averaged with a weight of 1 each, over all their pixels. The current
    value of a known pixel joins that average with `known_weight`.
    """

    penalty: float
    known_weight: float
    tolerance: float = 2e-3  # of the solver, as a fraction of the patch's norm
    max_steps: int = 400

    def __call__(
        self, working_image: WorkingImage, origins: Indices, atoms: Floats
    ) -> Iterator[float]:
        known_mask = working_image.known_mask
        planes = working_image.flat_planes
        indices = patches.compute_flat_indices(origins, isqrt(atoms.shape[1]), known_mask.shape[1])
        reconstructions = np.empty((len(planes), *indices.shape), np.float32)
        with serial_blas():
            lasso = CoordinateDescent(atoms, self.penalty, self.tolerance, self.max_steps)

        def estimate_chunk(chunk: slice) -> None:
            patch_masks = known_mask.ravel()[indices[chunk]]
            for plane, reconstruction in zip(planes, reconstructions, strict=True):
                values = plane[indices[chunk]]
                signals, means = _subtract_known_mean(values, patch_masks.astype(np.float32))
                reconstruction[chunk] = lasso.solve(signals, patch_masks) @ atoms + means

        yield from run_chunks_with_progress(estimate_chunk, len(origins), PATCHES_PER_CHUNK)
        patch_counts = np.bincount(indices.ravel(), minlength=known_mask.size)
        covered_indices = np.flatnonzero(patch_counts)
        known_weights = self.known_weight * known_mask.ravel()[covered_indices]
        weight_sums = patch_counts[covered_indices] + known_weights
        for plane, reconstruction in zip(planes, reconstructions, strict=True):
            sums = np.bincount(indices.ravel(), reconstruction.ravel())[covered_indices]
            plane[covered_indices] = (sums + known_weights * plane[covered_indices]) / weight_sums
