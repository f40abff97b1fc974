"""Texture synthesis for a fill, which as a posterior mean is smoother than its surroundings.

In each octave of detail, the fill's own detail is amplified first, since it is mostly correct. The
remaining deficit is transferred from the most similar intact patches nearby, the source patches.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import ndimage

from inpaint_studio.core import patches
from inpaint_studio.core.arrays import Floats, Indices, Mask
from inpaint_studio.core.events import Event, EventGenerator
from inpaint_studio.core.fill.working_image import WorkingImage
from inpaint_studio.core.parallel import kernel, parallel_map, run_chunks

EPSILON = np.float32(1e-12)
PATCHES_PER_CHUNK = 256
CONCURRENT_OCTAVE_COUNT = 2
NO_SOURCE = -1  # the source origin of a patch with no intact candidate


@dataclass(frozen=True)
class TextureParameters:
    """Amplitudes are mean absolute values of detail, for pixel values from 0 to 1."""

    max_octave_count: int = 4
    patch_size_per_octave: int = 8  # pixels

    # The search for source patches.
    base_search_radius: int = 12  # pixels, in addition to half a patch
    search_radius_per_depth: int = 2  # pixels per pixel of hole depth
    candidates_per_radius: int = 12  # along each axis
    probes_per_side: int = 4  # patches are compared on a square grid of points
    base_match_cost: float = 1e-3  # squared difference; lets roughness decide in flat areas
    roughness_weight: float = 4.0  # relative cost per squared difference in log amplitude
    roughness_floor: float = 1e-4  # amplitude
    # The box filters that average the known amplitude: (size in pixels at octave 0, weight).
    amplitude_filters: tuple[tuple[int, float], ...] = ((9, 1), (33, 0.03))

    # The transfer of detail.
    max_source_amplitude_ratio: float = 3.0  # to the local mean amplitude
    gain_filter_radius: int = 2  # pixels at octave 0; fill and source are compared within it
    finest_target_fraction: float = 0.98  # of the source amplitude, in octave 0
    coarse_target_fraction: float = 0.6  # in the other octaves
    # Lowers the target where the amplitude is high: there blur shows less, and errors more.
    amplitude_compression: float = 0.35
    max_detail_gain: float = 1.5  # applied to the fill's own detail


PARAMETERS = TextureParameters()


def add_texture_steps(
    working_image: WorkingImage, target_mask: Mask, hole_depth: Floats, amount: float, seed: int
) -> EventGenerator[None]:
    """Add detail to `working_image` in `target_mask`. `hole_depth` is 0 except in wide holes."""
    max_depth = max(float(hole_depth.max()), 1)
    octave_count = int(np.clip(np.log2(max_depth) - 1, 1, PARAMETERS.max_octave_count))
    patch_size = min(PARAMETERS.patch_size_per_octave * octave_count, *target_mask.shape)
    known_mask = working_image.known_mask
    intact_origin_mask = np.ascontiguousarray(
        ~patches.find_overlapping_patches(~known_mask, patch_size)
    )
    if not intact_origin_mask.any():
        return

    bands = []  # of detail, from the finest octave up
    low_pass = working_image.planes
    for octave in range(octave_count):
        blurred = _blur_valid_pixels(low_pass, working_image.invalid_mask, 2.0**octave)
        bands.append(low_pass - blurred)
        low_pass = blurred
        yield Event(0.3 * (octave + 1) / octave_count)
    local_amplitudes = parallel_map(
        lambda octave: _estimate_local_amplitude(bands[octave], known_mask, octave),
        range(octave_count),
    )
    yield Event(0.5)
    origins = patches.compute_grid_origins(target_mask, patch_size, patch_size // 2)
    source_origins = _find_source_origins(
        low_pass, local_amplitudes[0], intact_origin_mask, hole_depth, origins, patch_size, seed
    )
    target_indices = np.flatnonzero(target_mask)

    def compute_octave_update(octave: int) -> Floats:
        band = bands[octave]
        source_band = _synthesize_band(
            band, local_amplitudes[octave], origins, source_origins, patch_size
        )
        update = _compute_band_update(
            band, source_band, working_image.hole_mask, target_indices, octave
        )
        # A coarse octave fades in where the hole is deep enough for the fill to lack it.
        fade = np.clip(hole_depth.ravel()[target_indices] / 2**octave - 0.5, 0, 1) if octave else 1
        return np.asarray(amount * fade * update)

    for first_octave in range(0, octave_count, CONCURRENT_OCTAVE_COUNT):
        yield Event(0.6 + 0.4 * first_octave / octave_count)
        octaves = range(first_octave, min(first_octave + CONCURRENT_OCTAVE_COUNT, octave_count))
        updates = parallel_map(compute_octave_update, octaves)
        working_image.flat_planes[:, target_indices] += sum(updates)


def _blur_valid_pixels(planes: Floats, invalid_mask: Mask, sigma: float) -> Floats:
    """Apply a Gaussian filter that ignores invalid pixels (normalized convolution)."""
    weights = (~invalid_mask).astype(np.float32)
    blur_plane = partial(ndimage.gaussian_filter, sigma=sigma, truncate=2)
    blurred = np.stack(parallel_map(blur_plane, planes * weights))
    if invalid_mask.any():
        blurred = blurred * (weights / (blur_plane(weights) + EPSILON))
    return np.asarray(blurred)


def _estimate_local_amplitude(band: Floats, known_mask: Mask, octave: int) -> Floats:
    """Average the known amplitude near each pixel, over a wider area where none is near."""
    amplitude = abs(band.mean(axis=0))
    weights = known_mask.astype(np.float32)
    # The global mean, with a negligible weight, applies where no filter covers a known pixel.
    amplitude_sum = np.float32(1e-6 * amplitude[known_mask].mean())
    weight_sum = np.float32(1e-6)
    for base_size, filter_weight in PARAMETERS.amplitude_filters:
        size = base_size * 2**octave
        amplitude_sum += filter_weight * ndimage.uniform_filter(amplitude * weights, size).clip(0)
        weight_sum += filter_weight * ndimage.uniform_filter(weights, size).clip(0)
    return np.asarray(amplitude_sum / weight_sum, np.float32)


def _find_source_origins(
    low_pass: Floats,
    finest_amplitude: Floats,
    intact_origin_mask: Mask,
    hole_depth: Floats,
    origins: Indices,
    patch_size: int,
    seed: int,
) -> Indices:
    """Return the origin of a source patch for each of `origins`, or `NO_SOURCE`."""
    depths = patches.extract_patches(hole_depth, origins, patch_size).max(axis=1).astype(np.intp)
    min_radius = PARAMETERS.base_search_radius + patch_size // 2
    search_radii = min_radius + PARAMETERS.search_radius_per_depth * depths
    uniform_samples = np.random.default_rng(seed).random((len(origins), 2))
    roughness = np.log(finest_amplitude + np.float32(PARAMETERS.roughness_floor))
    source_origins = np.full_like(origins, NO_SOURCE)

    def search_chunk(chunk: slice) -> None:
        _search_source_patches(
            low_pass,
            roughness,
            intact_origin_mask,
            patch_size,
            patch_size // PARAMETERS.probes_per_side,
            PARAMETERS.candidates_per_radius,
            np.float32(PARAMETERS.base_match_cost),
            np.float32(PARAMETERS.roughness_weight),
            origins[chunk],
            search_radii[chunk],
            uniform_samples[chunk],
            source_origins[chunk],
        )

    run_chunks(search_chunk, len(origins), PATCHES_PER_CHUNK)
    return source_origins


def _synthesize_band(
    band: Floats,
    local_amplitude: Floats,
    origins: Indices,
    source_origins: Indices,
    patch_size: int,
) -> Floats:
    """Overlap-add the source patches of `band` at `origins`, preserving their variance."""
    # Outliers are limited, because an edge in a source patch is structure and would be misplaced.
    max_amplitude = np.float32(PARAMETERS.max_source_amplitude_ratio) * local_amplitude + EPSILON
    limited_band = band / np.maximum(abs(band).max(axis=0) / max_amplitude, 1)
    window = np.hanning(patch_size + 2)[1:-1].astype(np.float32) ** 2
    synthesized = np.zeros_like(band)
    squared_weight_sum = np.zeros_like(local_amplitude)
    _overlap_add(limited_band, origins, source_origins, window, synthesized, squared_weight_sum)
    synthesized /= np.sqrt(squared_weight_sum + EPSILON)
    return synthesized


def _compute_band_update(
    band: Floats, source_band: Floats, hole_mask: Mask, target_indices: Indices, octave: int
) -> Floats:
    """Return the (channels, n) update that raises `band` to the target amplitude."""
    filter_size = 2 * PARAMETERS.gain_filter_radius * 2**octave + 1

    def measure_amplitude(planes: Floats) -> Floats:
        amplitude = ndimage.uniform_filter(abs(planes.mean(axis=0)) * hole_mask, filter_size)
        return np.asarray(amplitude.ravel()[target_indices].clip(EPSILON))

    fill_amplitude = measure_amplitude(band)
    source_amplitude = measure_amplitude(source_band)
    fraction = PARAMETERS.coarse_target_fraction if octave else PARAMETERS.finest_target_fraction
    compression = PARAMETERS.amplitude_compression
    attenuation = 1 + compression * source_amplitude / np.median(source_amplitude)
    target_amplitude = fraction * source_amplitude * (1 + compression) / attenuation
    fill_gain = np.clip(
        target_amplitude / fill_amplitude, 1, np.float32(PARAMETERS.max_detail_gain)
    )
    missing_variance = np.maximum(target_amplitude**2 - (fill_gain * fill_amplitude) ** 2, 0)
    transfer_gain = np.sqrt(missing_variance) / source_amplitude
    fill_detail = band.reshape(len(band), -1)[:, target_indices]
    source_detail = source_band.reshape(len(band), -1)[:, target_indices]
    return np.asarray((fill_gain - 1) * fill_detail + transfer_gain * source_detail)


@kernel
def _search_source_patches(
    low_pass: Floats,
    roughness: Floats,
    intact_origin_mask: Mask,
    patch_size: int,
    probe_stride: int,
    candidates_per_radius: int,
    base_cost: np.float32,
    roughness_weight: np.float32,
    origins: Indices,
    search_radii: Indices,
    uniform_samples: Floats,
    source_origins: Indices,
) -> None:
    """For each patch, find the intact one in its radius that best matches content and roughness.

    The candidates lie on a grid with a random offset, so that neighbours get different sources.
    """
    centre = patch_size // 2
    for patch in range(len(origins)):
        y, x = origins[patch, 0], origins[patch, 1]
        radius = search_radii[patch]
        stride = max(radius // candidates_per_radius, 2)
        top = max(y - radius, 0) + int(uniform_samples[patch, 0] * stride)
        left = max(x - radius, 0) + int(uniform_samples[patch, 1] * stride)
        bottom = min(y + radius + 1, intact_origin_mask.shape[0])
        right = min(x + radius + 1, intact_origin_mask.shape[1])
        target_roughness = roughness[y + centre, x + centre]
        best_cost = np.float32(1e30)
        for row in range(top, bottom, stride):
            for column in range(left, right, stride):
                if not intact_origin_mask[row, column]:
                    continue
                mismatch = roughness[row + centre, column + centre] - target_roughness
                penalty = np.float32(1) + roughness_weight * mismatch * mismatch
                cost = base_cost
                for channel in range(len(low_pass)):
                    if cost * penalty >= best_cost:
                        break
                    for i in range(probe_stride // 2, patch_size, probe_stride):
                        for j in range(probe_stride // 2, patch_size, probe_stride):
                            source = low_pass[channel, np.uintp(row + i), np.uintp(column + j)]
                            target = low_pass[channel, np.uintp(y + i), np.uintp(x + j)]
                            difference = source - target
                            cost += difference * difference
                if cost * penalty < best_cost:
                    best_cost = cost * penalty
                    source_origins[patch, 0] = row
                    source_origins[patch, 1] = column


@kernel
def _overlap_add(
    band: Floats,
    origins: Indices,
    source_origins: Indices,
    window: Floats,
    value_sum: Floats,
    squared_weight_sum: Floats,
) -> None:
    """Accumulate the source patches at `origins`, weighted by the separable `window`."""
    for patch in range(len(origins)):
        y, x = origins[patch, 0], origins[patch, 1]
        source_y, source_x = source_origins[patch, 0], source_origins[patch, 1]
        if source_y == NO_SOURCE:
            continue
        for i in range(len(window)):
            for j in range(len(window)):
                weight = window[i] * window[j]
                squared_weight_sum[y + i, x + j] += weight * weight
                for channel in range(len(band)):
                    value = band[channel, source_y + i, source_x + j]
                    value_sum[channel, y + i, x + j] += weight * value
