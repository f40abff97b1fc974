"""Block matching: a local model for each patch, from the most similar patches near it."""

from dataclasses import dataclass

import numpy as np

from inpaint_studio.core import lapack, patches
from inpaint_studio.core.arrays import Floats, Indices, Mask
from inpaint_studio.core.fill.working_image import WorkingImage
from inpaint_studio.core.parallel import kernel

VARIANCE_FLOOR = 2e-5  # for values from 0 to 1; smaller differences are noise
INVALID_DISTANCE = 1e30  # of a candidate that must not be matched


@dataclass(frozen=True)
class BlockMatchingParameters:
    radius: int  # of the search window, in pixels
    group_size: int  # matches per reference patch
    estimated_pixel_weight: float  # of a hole pixel in the distance; a known pixel has 1
    overlap_penalty: float  # relative increase in distance if both patches' holes coincide
    weight_exponent: float  # a match has the weight distance ** -weight_exponent
    spatial_penalty: float  # relative increase in distance per squared pixel of displacement
    # False by default, because a mostly estimated patch would reinforce its own errors.
    includes_reference_patch: bool = False


class BlockMatcher:
    """Finds a group of matches for each reference patch, on the guide plane."""

    def __init__(
        self, working_image: WorkingImage, patch_size: int, parameters: BlockMatchingParameters
    ) -> None:
        self._patch_size = patch_size
        self._parameters = parameters
        self._guide = working_image.compute_guide_plane()
        self._hole_indicator = working_image.hole_mask.astype(np.float32)
        hole_weights = np.float32(parameters.estimated_pixel_weight) * self._hole_indicator
        self._pixel_weights = working_image.known_mask + hole_weights
        self._invalid_origin_mask = np.ascontiguousarray(
            patches.find_overlapping_patches(working_image.invalid_mask, patch_size)
        )

    def compute_covariances(self, patch_origins: Indices) -> tuple[Floats, Floats]:
        """Return each group's covariance normalized to a mean variance of 1, and that variance."""
        parameters = self._parameters
        patch_count = len(patch_origins)
        candidate_count = (2 * parameters.radius + 1) ** 2
        distances = np.full((patch_count, candidate_count), INVALID_DISTANCE, np.float32)
        _compute_distances(
            self._guide,
            self._hole_indicator,
            self._pixel_weights,
            self._invalid_origin_mask,
            patch_origins,
            self._patch_size,
            parameters.radius,
            np.float32(parameters.overlap_penalty),
            np.float32(parameters.spatial_penalty),
            distances,
        )
        if not parameters.includes_reference_patch:
            distances[:, candidate_count // 2] = INVALID_DISTANCE
        group_size = parameters.group_size
        distance_thresholds = np.partition(distances, group_size, axis=1)[:, group_size].copy()
        pixel_count = self._patch_size**2
        covariances = np.zeros((patch_count, pixel_count, pixel_count), np.float32)
        variances = np.empty(patch_count, np.float32)
        _compute_group_covariances(
            self._guide,
            patch_origins,
            self._patch_size,
            parameters.radius,
            group_size,
            np.float32(parameters.weight_exponent),
            distances,
            distance_thresholds,
            covariances,
            variances,
        )
        return covariances, variances


@kernel
def _compute_distances(
    guide: Floats,
    hole_indicator: Floats,
    pixel_weights: Floats,
    invalid_origin_mask: Mask,
    origins: Indices,
    patch_size: int,
    radius: int,
    overlap_penalty: np.float32,
    spatial_penalty: np.float32,
    distances: Floats,
) -> None:
    """Write the penalized, weighted variance of each patch's difference from each candidate.

    The search window is copied into a flat buffer, so that each pixel of the patch is compared
    with all candidates in a single long loop. Pixels are processed in pairs, which halves the
    memory traffic to the sums; `patch_size` must be even.
    """
    buffer_size = (2 * radius + patch_size + 1) ** 2
    window = np.empty(buffer_size, np.float32)
    window_holes = np.empty(buffer_size, np.float32)
    sums = np.empty(buffer_size, np.float32)
    squared_sums = np.empty(buffer_size, np.float32)
    hole_overlaps = np.empty(buffer_size, np.float32)
    for patch in range(len(origins)):
        y, x = origins[patch, 0], origins[patch, 1]
        top, left = max(y - radius, 0), max(x - radius, 0)
        row_count = min(y + radius + 1, invalid_origin_mask.shape[0]) - top
        column_count = min(x + radius + 1, invalid_origin_mask.shape[1]) - left
        row_stride = column_count + patch_size - 1
        for row in range(row_count + patch_size - 1):
            for column in range(row_stride):
                index = np.uintp(row * row_stride + column)
                window[index] = guide[top + row, np.uintp(left + column)]
                window_holes[index] = hole_indicator[top + row, np.uintp(left + column)]
        flat_length = (row_count - 1) * row_stride + column_count
        for k in range(flat_length):
            sums[k] = squared_sums[k] = hole_overlaps[k] = 0
        weight_sum = hole_count = np.float32(1e-6)
        for i in range(patch_size):
            for j in range(0, patch_size, 2):
                value0, value1 = guide[y + i, x + j], guide[y + i, x + j + 1]
                weight0, weight1 = pixel_weights[y + i, x + j], pixel_weights[y + i, x + j + 1]
                hole0, hole1 = hole_indicator[y + i, x + j], hole_indicator[y + i, x + j + 1]
                weight_sum = weight_sum + weight0 + weight1
                hole_count = hole_count + hole0 + hole1
                offset = i * row_stride + j
                for k in range(flat_length):
                    delta0 = window[np.uintp(offset + k)] - value0
                    delta1 = window[np.uintp(offset + k + 1)] - value1
                    sums[k] += weight0 * delta0 + weight1 * delta1
                    squared_sums[k] += weight0 * delta0 * delta0 + weight1 * delta1 * delta1
                if hole0 + hole1 > 0:
                    for k in range(flat_length):
                        hole_overlaps[k] += (
                            hole0 * window_holes[np.uintp(offset + k)]
                            + hole1 * window_holes[np.uintp(offset + k + 1)]
                        )
        for row in range(row_count):
            dy = top + row - y
            first_candidate = (dy + radius) * (2 * radius + 1) + left - x + radius
            for column in range(column_count):
                index = np.uintp(row * row_stride + column)
                dx = left + column - x
                centred_sum = squared_sums[index] - sums[index] * sums[index] / weight_sum
                variance = max(centred_sum, np.float32(0)) / weight_sum
                penalty = np.float32(1) + overlap_penalty * hole_overlaps[index] / hole_count
                penalty *= np.float32(1) + spatial_penalty * np.float32(dy * dy + dx * dx)
                distance = (variance + np.float32(VARIANCE_FLOOR)) * penalty
                is_invalid = invalid_origin_mask[top + row, np.uintp(left + column)]
                distances[patch, np.uintp(first_candidate + column)] = (
                    np.float32(INVALID_DISTANCE) if is_invalid else distance
                )


@kernel
def _compute_group_covariances(
    guide: Floats,
    origins: Indices,
    patch_size: int,
    radius: int,
    group_size: int,
    weight_exponent: np.float32,
    distances: Floats,
    distance_thresholds: Floats,
    covariances: Floats,
    variances: Floats,
) -> None:
    """Write the weighted covariance of the candidates below each patch's distance threshold."""
    pixel_count = patch_size * patch_size
    search_width = 2 * radius + 1
    matches = np.empty((group_size, pixel_count), np.float32)
    match_indices = np.empty(group_size + 1, np.intp)
    for patch in range(len(origins)):
        match_count = np.intp(0)  # a literal 0 would compile `compute_gram_matrix` twice
        for candidate in range(search_width * search_width):
            match_indices[match_count] = candidate
            match_count += distances[patch, candidate] < distance_thresholds[patch]
        energy = weight_sum = np.float32(1e-20)
        for match in range(match_count):
            top = origins[patch, 0] + match_indices[match] // search_width - radius
            left = origins[patch, 1] + match_indices[match] % search_width - radius
            for i in range(patch_size):
                for j in range(patch_size):
                    value = guide[top + i, np.uintp(left + j)]
                    matches[match, np.uintp(i * patch_size + j)] = value
        for match in range(match_count):
            distance = distances[patch, match_indices[match]]
            sqrt_weight = distance ** (np.float32(-0.5) * weight_exponent)
            mean = np.float32(0)
            for i in range(pixel_count):
                mean += matches[match, i]
            mean /= np.float32(pixel_count)
            for i in range(pixel_count):
                matches[match, i] = (matches[match, i] - mean) * sqrt_weight
                energy += matches[match, i] * matches[match, i]
            weight_sum += sqrt_weight * sqrt_weight
        variance = energy / (weight_sum * np.float32(pixel_count))
        variances[patch] = variance + np.float32(VARIANCE_FLOOR)
        # The floor prevents the normalization from amplifying rounding errors in a flat area.
        energy_floor = np.float32(1e-4 * VARIANCE_FLOOR * pixel_count) * weight_sum
        gain = np.float32(pixel_count) / (energy + energy_floor)
        lapack.compute_gram_matrix(matches, match_count, gain, covariances[patch])
