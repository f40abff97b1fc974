"""A source offset for each square cell of a hole, by PatchMatch belief propagation.

The offsets minimize the sum of a data cost per cell and a seam cost per pair of adjacent cells
(Besse, Rother, Fitzgibbon and Kautz, 2012). Each cell keeps its best few offsets, its particles.
Equal offsets have no seam cost, so large areas are copied in one piece.
"""

from dataclasses import dataclass

import numpy as np

from inpaint_studio.core.arrays import Floats, Indices, Mask
from inpaint_studio.core.fill.offset_statistics import OffsetStatistics
from inpaint_studio.core.parallel import kernel

CELL_SIZE = 8  # pixels
CELL_MARGIN = 2  # pixels around a cell that its patch includes
PATCH_SIZE = CELL_SIZE + 2 * CELL_MARGIN
CONTEXT_SCALE = 4  # pixels per side of a context sample
NEIGHBOUR_STEPS = ((-1, 0), (0, -1), (1, 0), (0, 1))  # the opposite of index i is (i + 2) % 4
NO_CELL = -1
UNUSED_BELIEF = np.float32(1e30)  # of a particle that holds no offset


@dataclass(frozen=True)
class MatchingLevel:
    """One resolution of a window. The patch of cell (i, j) starts at pixel CELL_SIZE * (i, j)."""

    features: Floats  # (H, W, channels); compared pixel by pixel
    confidence: Floats  # (H, W, channels); the weight of the features in the data cost
    context: Floats  # (H / CONTEXT_SCALE, W / CONTEXT_SCALE, channels); smooth properties
    source_mask: Mask  # true at the origin of each patch that may be copied
    cell_mask: Mask  # true for each cell that needs an offset
    statistics: OffsetStatistics | None = None  # at the coarsest level


@dataclass(frozen=True)
class SearchSchedule:
    sweep_count: int
    particle_count: int
    # Proposals per cell and sweep.
    random_count: int  # drawn uniformly from the sources
    dominant_count: int  # drawn from the dominant offsets, if the level has statistics
    shared_count: int  # drawn from the offsets of all cells
    perturbation_radii: tuple[int, ...]  # pixels; one proposal around the best offset for each
    seam_weight: float
    belief_weight: float  # as in tree-reweighted message passing; 1 is loopy belief propagation


class OffsetField:
    """The particles of the cells of `level`, sorted from the best."""

    def __init__(
        self, level: MatchingLevel, schedule: SearchSchedule, coarse: OffsetField | None
    ) -> None:
        self._level = level
        self._schedule = schedule
        self.cells: Indices = np.argwhere(level.cell_mask)
        cell_count = len(self.cells)
        self._cell_indices = np.full(np.add(level.cell_mask.shape, 2), NO_CELL)
        self._cell_indices[1:-1, 1:-1][level.cell_mask] = np.arange(cell_count)
        self._neighbours = np.stack(
            [self._get_cell_indices(self.cells + step) for step in NEIGHBOUR_STEPS], axis=1
        )
        shape = (cell_count, schedule.particle_count)
        self._particles = np.zeros((*shape, 2), np.intp)
        self._beliefs = np.full(shape, UNUSED_BELIEF)
        self._messages = np.zeros((*shape, len(NEIGHBOUR_STEPS)), np.float32)
        if coarse:
            self._particles[:, 0] = 2 * coarse.offsets[coarse._get_cell_indices(self.cells // 2)]
            self._beliefs[:, 0] = 0

    @property
    def offsets(self) -> Indices:
        """The best (row, column) offset of each of `cells`."""
        return self._particles[:, 0]

    def run_sweep(self, sweep_index: int, rng: np.random.Generator) -> None:
        """Update each cell once. The last sweep of the schedule makes the offsets consistent."""
        level = self._level
        schedule = self._schedule
        cell_count = len(self.cells)
        origins = CELL_SIZE * self.cells
        proposals = [rng.choice(self.offsets, (cell_count, schedule.shared_count))]
        if schedule.random_count:
            indices = rng.choice(
                np.flatnonzero(level.source_mask), (cell_count, schedule.random_count)
            )
            sources = np.stack(np.divmod(indices, level.source_mask.shape[1]), axis=2)
            proposals.append(sources - origins[:, None])
        penalties: Floats = np.ones((1, 1), np.float32)
        if statistics := level.statistics:
            penalties = statistics.penalties
            shape = (cell_count, schedule.dominant_count)
            proposals.append(rng.choice(statistics.dominant_offsets, shape))
        radii = np.array(schedule.perturbation_radii)[:, None]
        _update_particles(
            level.features.reshape(len(level.features), -1),
            level.confidence.reshape(len(level.features), -1),
            level.context,
            level.source_mask,
            np.ascontiguousarray(origins),
            self._neighbours,
            np.concatenate(proposals, axis=1),
            rng.integers(-radii, radii + 1, (cell_count, len(radii), 2)),
            np.float32(schedule.seam_weight),
            penalties,
            np.float32(schedule.belief_weight),
            sweep_index % 2 == 1,
            sweep_index == schedule.sweep_count - 1,
            self._particles,
            self._beliefs,
            self._messages,
        )

    def _get_cell_indices(self, cells: Indices) -> Indices:
        return self._cell_indices[cells[:, 0] + 1, cells[:, 1] + 1]


@kernel
def _update_particles(
    features: Floats,
    confidence: Floats,
    context: Floats,
    source_mask: Mask,
    origins: Indices,
    neighbours: Indices,
    proposals: Indices,
    perturbations: Indices,
    seam_weight: np.float32,
    penalties: Floats,
    belief_weight: np.float32,
    is_reversed: bool,
    is_final: bool,
    particles: Indices,
    beliefs: Floats,
    messages: Floats,
) -> None:
    """Replace each cell's particles by the best of its own, its neighbours' and its proposals.

    The rows of `features` and `confidence` have their channels interleaved. If `is_final`, a
    neighbour that this sweep has updated is fixed to its best offset.
    """
    cell_count, particle_count = beliefs.shape
    channel_count = features.shape[1] // (source_mask.shape[1] + PATCH_SIZE - 1)
    row_length = PATCH_SIZE * channel_count
    inherited_count = 5 * particle_count
    fixed_count = inherited_count + proposals.shape[1]
    candidates = np.empty((fixed_count + perturbations.shape[1], 2), np.intp)
    neighbour_costs = np.empty((4, particle_count), np.float32)
    incoming = np.empty(4, np.float32)
    for step in range(cell_count):
        cell = cell_count - 1 - step if is_reversed else step
        y, x = origins[cell, 0], origins[cell, 1]
        for side in range(4):
            other = neighbours[cell, side]
            is_fixed = is_final and (other > cell) == is_reversed
            lowest = UNUSED_BELIEF
            for k in range(particle_count):
                cost = UNUSED_BELIEF
                if other != NO_CELL and beliefs[other, k] < cost and not (is_fixed and k):
                    cost = belief_weight * beliefs[other, k] - messages[other, k, (side + 2) % 4]
                neighbour_costs[side, k] = cost
                lowest = min(lowest, cost)
            for k in range(particle_count):
                if neighbour_costs[side, k] < UNUSED_BELIEF:
                    neighbour_costs[side, k] -= lowest
                for axis in range(2):
                    candidates[k, axis] = particles[cell, k, axis]
                    offset = particles[cell if other == NO_CELL else other, k, axis]
                    candidates[(side + 1) * particle_count + k, axis] = offset
        for k in range(particle_count):
            beliefs[cell, k] = UNUSED_BELIEF
        total_confidence = np.float32(0)
        for i in range(PATCH_SIZE):
            for j in range(PATCH_SIZE):
                total_confidence += confidence[y + i, (x + j) * channel_count]

        for candidate in range(len(candidates)):
            for axis in range(2):
                if candidate >= fixed_count:
                    shift = perturbations[cell, candidate - fixed_count, axis]
                    candidates[candidate, axis] = particles[cell, 0, axis] + shift
                elif candidate >= inherited_count:
                    candidates[candidate, axis] = proposals[cell, candidate - inherited_count, axis]
            dy, dx = candidates[candidate, 0], candidates[candidate, 1]
            is_valid = 0 <= y + dy < source_mask.shape[0] and 0 <= x + dx < source_mask.shape[1]
            is_valid = is_valid and source_mask[y + dy, x + dx]
            for earlier in range(candidate if is_valid else 0):
                is_valid &= (candidates[earlier, 0] != dy) | (candidates[earlier, 1] != dx)
            if not is_valid:
                continue
            # A candidate competes with an adjacent particle, which keeps the particles diverse.
            slot = particle_count - 1
            for k in range(particle_count - 1, -1, -1):
                distance = max(abs(particles[cell, k, 0] - dy), abs(particles[cell, k, 1] - dx))
                if distance <= 1 and beliefs[cell, k] < UNUSED_BELIEF:
                    slot = k
            limit = beliefs[cell, slot]

            penalty = penalties[dy % penalties.shape[0], dx % penalties.shape[1]]
            error = np.float32(1e-8)
            top, left = y // CONTEXT_SCALE, x // CONTEXT_SCALE
            source_top = (y + dy + CONTEXT_SCALE // 2) // CONTEXT_SCALE
            source_left = (x + dx + CONTEXT_SCALE // 2) // CONTEXT_SCALE
            for i in range(PATCH_SIZE // CONTEXT_SCALE):
                for j in range(PATCH_SIZE // CONTEXT_SCALE):
                    for channel in range(context.shape[2]):
                        source = context[
                            np.uintp(source_top + i), np.uintp(source_left + j), channel
                        ]
                        delta = source - context[np.uintp(top + i), np.uintp(left + j), channel]
                        error += delta * delta
            if total_confidence > 0 and penalty * np.sqrt(error) < limit:
                for i in range(PATCH_SIZE):
                    row, source_row = np.uintp(y + i), np.uintp(y + dy + i)
                    for j in range(row_length):
                        column = np.uintp(x * channel_count + j)
                        source = features[source_row, np.uintp((x + dx) * channel_count + j)]
                        delta = source - features[row, column]
                        error += confidence[row, column] * delta * delta
            belief = penalty * np.sqrt(error)

            for side in range(4):
                if belief >= limit:
                    break
                other = neighbours[cell, side]
                top = y + CELL_SIZE * (side == 2)
                left = x + CELL_SIZE * (side == 3)
                row_count = PATCH_SIZE if side % 2 else 2 * CELL_MARGIN
                seam_length = 2 * CELL_MARGIN * channel_count if side % 2 else row_length
                message = UNUSED_BELIEF
                for k in range(particle_count):
                    if neighbour_costs[side, k] >= message:
                        continue
                    other_dy, other_dx = particles[other, k, 0], particles[other, k, 1]
                    error = np.float32(0)
                    if other_dy != dy or other_dx != dx:
                        column = (left + dx) * channel_count
                        other_column = (left + other_dx) * channel_count
                        for i in range(row_count):
                            row, other_row = np.uintp(top + dy + i), np.uintp(top + other_dy + i)
                            for j in range(seam_length):
                                source = features[other_row, np.uintp(other_column + j)]
                                delta = source - features[row, np.uintp(column + j)]
                                error += delta * delta
                    message = min(message, neighbour_costs[side, k] + seam_weight * np.sqrt(error))
                incoming[side] = message if message < UNUSED_BELIEF else 0
                belief += incoming[side]
            if belief >= limit:
                continue

            while slot and beliefs[cell, slot - 1] > belief:
                beliefs[cell, slot] = beliefs[cell, slot - 1]
                for side in range(4):
                    messages[cell, slot, side] = messages[cell, slot - 1, side]
                for axis in range(2):
                    particles[cell, slot, axis] = particles[cell, slot - 1, axis]
                slot -= 1
            beliefs[cell, slot] = belief
            particles[cell, slot, 0] = dy
            particles[cell, slot, 1] = dx
            for side in range(4):
                messages[cell, slot, side] = incoming[side]
