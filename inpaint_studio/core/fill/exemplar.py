"""Exemplar synthesis in one window: search for source patches, then blend their gradients.

The estimate that the hole already holds guides the search, and keeps the lowest frequencies.
"""

from dataclasses import dataclass, replace

import numpy as np

from inpaint_studio.core import patches
from inpaint_studio.core.arrays import Floats, Indices, Mask, Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.events import Event, EventGenerator, scale_progress
from inpaint_studio.core.fill.level import PyramidLevel, sum_2x2_blocks
from inpaint_studio.core.fill.matching_pyramid import (
    AMPLITUDE_CHANNEL,
    build_matching_levels,
    halve_source_mask,
)
from inpaint_studio.core.fill.offset_field import (
    CELL_MARGIN,
    CELL_SIZE,
    CONTEXT_SCALE,
    PATCH_SIZE,
    MatchingLevel,
    OffsetField,
    SearchSchedule,
)
from inpaint_studio.core.fill.working_image import WorkingImage
from inpaint_studio.core.parallel import parallel_map
from inpaint_studio.core.retouch.multigrid import NEIGHBOUR_OFFSETS, GridGraph, solve_laplace_system

SEARCH_PROGRESS_FRACTION = 0.7


@dataclass(frozen=True)
class ExemplarParameters:
    max_search_pixel_count: int = 500_000  # a larger window is searched at a lower resolution
    max_coarsest_depth: float = 30  # the hole's depth at the coarsest level, in its pixels
    max_coarsest_pixel_count: int = 16_000  # of the hole at that level
    coarsest_schedule: SearchSchedule = SearchSchedule(
        sweep_count=10,
        particle_count=6,
        random_count=16,
        dominant_count=10,
        shared_count=8,
        perturbation_radii=(16, 8, 4, 2, 1, 1),
        seam_weight=0.7,
        belief_weight=0.7,
    )
    finer_schedule: SearchSchedule = SearchSchedule(
        sweep_count=3,
        particle_count=3,
        random_count=0,
        dominant_count=0,
        shared_count=2,
        perturbation_radii=(4, 2, 1, 1),
        seam_weight=0.7,
        belief_weight=0.7,
    )
    seam_sharpness: float = 2  # at 1, patches are cross-faded over all of their overlap
    gain_exponent: float = 0.5  # of the ratio of the expected amplitude to the source's
    max_gain: float = 1.25  # no gain is below 1, which would fade the edges that are continued
    # Wavelengths over 2 pi times this length come from the estimate. In multiples of the depth.
    screening_length: float = 1.5


PARAMETERS = ExemplarParameters()


@dataclass(frozen=True)
class SourcePatches:
    """The patches to copy. Each has a margin that overlaps its neighbours."""

    origins: Indices  # (n, 2), in the window; a patch may extend beyond it
    offsets: Indices  # (n, 2), from a patch to its source
    gains: Floats  # (n,)
    scale: int  # window pixels per pixel of the search


def synthesize_hole_steps(
    window: PyramidLevel, source_mask: Mask, depth: float, seed: int
) -> EventGenerator[Floats | None]:
    """Return the (n, C) updates of the hole pixels of `window`, or None if no source patch fits.

    Only pixels in `source_mask` are copied. `depth` is the hole's half-width in pixels. A `seed`
    of 0 gives the best match, and any other a variation.
    """
    search_steps = _search_sources_steps(window, source_mask, depth, seed)
    sources = yield from scale_progress(search_steps, 0, SEARCH_PROGRESS_FRACTION)
    if sources is None:
        return None
    return _blend_gradients(window, sources, PARAMETERS.screening_length * depth)


def _search_sources_steps(
    window: PyramidLevel, source_mask: Mask, depth: float, seed: int
) -> EventGenerator[SourcePatches | None]:
    hole_mask, invalid_mask = window.get_window_masks(Box(0, 0, *source_mask.shape))
    reduced = PyramidLevel(window.pixels, np.zeros_like(hole_mask), invalid_mask, window.dtype)
    while hole_mask.size > PARAMETERS.max_search_pixel_count:
        reduced = reduced.downsample_box(Box(0, 0, *hole_mask.shape))
        hole_mask = sum_2x2_blocks(hole_mask)
        source_mask = halve_source_mask(source_mask)
        yield Event(0)
    _, invalid_mask = reduced.get_window_masks(Box(0, 0, *hole_mask.shape))
    image = WorkingImage.from_estimated_pixels(reduced.pixels, hole_mask, invalid_mask & ~hole_mask)
    reduction = max(
        depth / reduced.scale / PARAMETERS.max_coarsest_depth,
        np.sqrt(np.count_nonzero(hole_mask) / PARAMETERS.max_coarsest_pixel_count),
    )
    level_count = 1 + max(int(np.ceil(np.log2(reduction))), 0)
    levels = build_matching_levels(image, image.pad_plane(source_mask), level_count)
    rng = np.random.default_rng(seed)
    # The search finds nearly the same optimum from any start, so a variation changes the costs.
    if seed and levels and (statistics := levels[-1].statistics):
        levels[-1] = replace(levels[-1], statistics=statistics.add_random_penalties(rng))
    field = None
    for level_index, level in enumerate(reversed(levels)):
        schedule = PARAMETERS.finer_schedule if field else PARAMETERS.coarsest_schedule
        field = OffsetField(level, schedule, field)
        for sweep_index in range(schedule.sweep_count):
            yield Event((level_index + sweep_index / schedule.sweep_count) / len(levels))
            field.run_sweep(sweep_index, rng)
    if field is None:
        return None
    return SourcePatches(
        origins=reduced.scale * (CELL_SIZE * field.cells - CELL_MARGIN),
        offsets=reduced.scale * field.offsets,
        gains=_compute_gains(levels[0], field),
        scale=reduced.scale,
    )


def _compute_gains(level: MatchingLevel, field: OffsetField) -> Floats:
    """Return the factor that raises each source's contrast towards the expected one."""
    origins = CELL_SIZE * field.cells
    expected, actual = (
        patches.extract_patches(
            level.context[..., AMPLITUDE_CHANNEL],
            (corners + CONTEXT_SCALE // 2) // CONTEXT_SCALE,
            PATCH_SIZE // CONTEXT_SCALE,
        ).mean(axis=1)
        + np.float32(1e-6)
        for corners in (origins, origins + field.offsets)
    )
    gains = (expected / actual) ** PARAMETERS.gain_exponent
    return np.asarray(gains.clip(1, PARAMETERS.max_gain))


def _blend_gradients(window: PyramidLevel, sources: SourcePatches, length: float) -> Floats:
    """Return the (n, C) updates that give the hole the gradients of `sources`.

    The update is 0 around the hole, and is damped at distances over `length` pixels.
    """
    patch_size = PATCH_SIZE * sources.scale
    corner = sources.origins.min(axis=0)
    padded_box = Box(*corner.tolist(), *(sources.origins.max(axis=0) + patch_size).tolist())
    box = padded_box.expand(0, window.hole_mask.shape)
    inner = box.relative_to(padded_box).slices
    hole_mask, invalid_mask = window.get_window_masks(box)
    origins = sources.origins - corner
    is_valid = np.zeros(padded_box.shape, bool)
    is_valid[inner] = ~invalid_mask
    patch_shape = (len(origins), patch_size, patch_size)
    valid_patches = patches.extract_patches(is_valid, origins, patch_size).reshape(patch_shape)
    flat_indices = patches.compute_flat_indices(origins, patch_size, is_valid.shape[1]).ravel()
    # Linear ramps over the overlap, whose sum over adjacent patches is 1.
    positions = np.arange(0.5, patch_size, 0.5, dtype=np.float32)
    ramp = np.minimum(np.minimum(positions, positions[::-1]) / (2 * CELL_MARGIN * sources.scale), 1)
    ramp = (0.5 + PARAMETERS.seam_sharpness * (ramp - 0.5)).clip(0, 1)
    edge_weights = np.outer(ramp[1::2], ramp[::2])
    vertical_weights = edge_weights * (valid_patches[:, 1:] & valid_patches[:, :-1])
    horizontal_weights = edge_weights.T * (valid_patches[..., 1:] & valid_patches[..., :-1])

    def compute_right_side(plane: Pixels) -> Floats:
        float_dtype = np.result_type(plane, np.float32)
        estimate = np.zeros(padded_box.shape, float_dtype)
        estimate[inner] = np.where(invalid_mask, 0, plane[box.slices])
        copies = patches.extract_patches(plane, sources.origins + sources.offsets, patch_size)
        differences = copies.astype(float_dtype) * sources.gains[:, None]
        differences -= patches.extract_patches(estimate, origins, patch_size)
        differences = differences.reshape(patch_shape)
        vertical = vertical_weights * np.diff(differences, axis=1)
        horizontal = horizontal_weights * np.diff(differences, axis=2)
        divergence = np.zeros_like(differences)
        divergence[:, 1:] = vertical
        divergence[:, :-1] -= vertical
        divergence[..., 1:] += horizontal
        divergence[..., :-1] -= horizontal
        right_side = np.bincount(flat_indices, divergence.ravel(), is_valid.size)
        return right_side.reshape(padded_box.shape)[inner][hole_mask]

    right_sides = np.stack(parallel_map(compute_right_side, np.moveaxis(window.pixels, 2, 0)), 1)
    magnitude = abs(right_sides).max() or 1  # keeps any range of values within float32
    graph = _build_hole_graph(hole_mask, ~invalid_mask, length**-2)
    return magnitude * solve_laplace_system(graph, (right_sides / magnitude).astype(np.float32))


def _build_hole_graph(hole_mask: Mask, valid_mask: Mask, screening: float) -> GridGraph:
    """Connect the hole pixels. The boundary is 0 at valid pixels, and free elsewhere."""
    rows, columns = np.nonzero(hole_mask)
    node_numbers = np.pad(np.zeros_like(hole_mask, np.uint32), 1)  # from 1; 0 is no node
    node_numbers[rows + 1, columns + 1] = np.arange(1, len(rows) + 1)
    strides = (node_numbers.shape[1], 1)
    indices = np.add.outer((rows + 1) * strides[0] + columns + 1, NEIGHBOUR_OFFSETS @ strides)
    neighbours = node_numbers.take(indices)
    has_edge = neighbours > 0
    degrees = np.pad(valid_mask, 1).take(indices).sum(axis=1, dtype=np.float32) + screening
    return GridGraph(rows, columns, neighbours - has_edge, has_edge.astype(np.float32), degrees)
