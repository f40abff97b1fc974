"""An aggregation multigrid solver for Laplace's equation on scattered pixels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy  # which loads `sparse` on first use, and so not at start-up

from inpaint_studio.core.arrays import Floats, Indices, Pixels
from inpaint_studio.core.parallel import kernel


@dataclass(frozen=True)
class MultigridParameters:
    max_direct_count: int = 400  # nodes; a level of this size is factorized
    # Constant interpolation doubles the energy of a smooth error, and so halves its correction.
    correction_gain: float = 1.6
    tolerance: float = 1e-2  # the last cycle's largest update, as a fraction of the solution's
    max_cycle_count: int = 30
    # A level with more of the finer one's nodes is visited once per cycle, to keep the cost linear.
    max_revisited_fraction: float = 0.4
    regularization: float = 1e-9  # keeps a component without boundary values solvable


PARAMETERS = MultigridParameters()
NEIGHBOUR_OFFSETS = np.array([(-1, 0), (0, -1), (0, 1), (1, 0)])


@dataclass(frozen=True, eq=False)
class GridGraph:
    """Nodes on a grid. An edge of weight 0 is absent, and may name any node as its neighbour."""

    rows: Indices
    columns: Indices
    neighbours: Indices  # (n, 4) of uint32, in the order of `NEIGHBOUR_OFFSETS`
    weights: Floats  # (n, 4) of float32
    degrees: Floats  # the sum of a node's weights, and of those of its edges to boundary values


def solve_laplace_system(graph: GridGraph, right_sides: Floats) -> Floats:
    """Solve `L @ x = right_sides`, (n, C) of float32, for the Laplacian L of `graph`.

    Time and memory are linear in n.
    """
    level = _Level(graph)
    solution = np.zeros_like(right_sides)
    for _ in range(PARAMETERS.max_cycle_count):
        previous_solution = solution.copy()
        level.run_cycle(solution, right_sides)
        if abs(solution - previous_solution).max() <= PARAMETERS.tolerance * abs(solution).max():
            break
    return solution


class _Level:
    """A graph with either its factorization, or a coarser level."""

    def __init__(self, graph: GridGraph) -> None:
        self._graph = graph
        self._coarse_level: _Level | None = None
        if len(graph.rows) <= PARAMETERS.max_direct_count:
            self._factors = scipy.sparse.linalg.splu(_build_laplacian(graph))
        else:
            self._blocks, coarse_graph = _coarsen_graph(graph)
            self._coarse_level = _Level(coarse_graph)

    def run_cycle(self, solution: Floats, right_sides: Floats) -> None:
        """Improve `solution` in place by one W-cycle."""
        if not (coarse_level := self._coarse_level):
            solution[:] = self._factors.solve(right_sides)
            return
        system = (self._graph.neighbours, self._graph.weights, self._graph.degrees, right_sides)
        residual = np.zeros((len(coarse_level._graph.rows), solution.shape[1]), np.float32)
        _run_gauss_seidel_sweep(*system, solution)
        _restrict_residual(*system, solution, self._blocks, residual)
        correction = np.zeros_like(residual)
        is_revisited = len(residual) <= PARAMETERS.max_revisited_fraction * len(solution)
        for _ in range(1 + is_revisited):
            coarse_level.run_cycle(correction, residual)
        solution += (PARAMETERS.correction_gain * correction).take(self._blocks, axis=0)
        _run_gauss_seidel_sweep(*system, solution)


def _build_laplacian(graph: GridGraph) -> scipy.sparse.csc_array:
    count, direction_count = graph.neighbours.shape
    coordinates = (np.arange(count).repeat(direction_count), graph.neighbours.ravel())
    adjacency = scipy.sparse.csc_array((graph.weights.ravel(), coordinates), (count, count))
    degrees = graph.degrees.astype(np.float64) + PARAMETERS.regularization
    return scipy.sparse.diags_array(degrees, format="csc") - adjacency


def _coarsen_graph(graph: GridGraph) -> tuple[Indices, GridGraph]:
    """Merge each block of 2 x 2 nodes. Return the block of each node, and the Galerkin graph."""
    width = int(graph.columns.max()) // 2 + 1
    flat_indices = (graph.rows >> 1) * width + (graph.columns >> 1)
    block_numbers = np.zeros(int(flat_indices.max()) + 1, np.uint32)
    block_numbers[flat_indices] = 1
    occupied_indices = np.flatnonzero(block_numbers)
    block_count = len(occupied_indices)
    block_numbers[occupied_indices] = np.arange(block_count)
    blocks = block_numbers[flat_indices]
    neighbours = np.zeros((block_count, len(NEIGHBOUR_OFFSETS)), np.uint32)
    weights = np.zeros(neighbours.shape, np.float32)
    degrees = np.zeros(block_count, np.float32)
    _merge_edges(
        graph.neighbours, graph.weights, graph.degrees, blocks, neighbours, weights, degrees
    )
    return blocks, GridGraph(*np.divmod(occupied_indices, width), neighbours, weights, degrees)


@kernel
def _merge_edges(
    neighbours: Indices,
    weights: Floats,
    degrees: Floats,
    blocks: Indices,
    block_neighbours: Indices,
    block_weights: Floats,
    block_degrees: Floats,
) -> None:
    for node in range(len(blocks)):
        block = blocks[node]
        block_degrees[block] += degrees[node]
        for direction in range(4):
            weight = weights[node, direction]
            neighbour_block = blocks[neighbours[node, direction]]
            if neighbour_block == block:
                block_degrees[block] -= weight
            elif weight:
                block_neighbours[block, direction] = neighbour_block
                block_weights[block, direction] += weight


@kernel
def _run_gauss_seidel_sweep(
    neighbours: Indices, weights: Floats, degrees: Floats, right_sides: Floats, solution: Floats
) -> None:
    for node in range(len(solution)):
        inverse_degree = np.float32(1) / max(degrees[node], np.float32(1))
        adjacent = _get_row(neighbours, node)
        edge_weights = _get_row(weights, node)
        for channel in range(solution.shape[1]):
            total = right_sides[node, channel] + _sum_neighbours(
                solution, adjacent, edge_weights, channel
            )
            solution[node, channel] = total * inverse_degree


@kernel
def _restrict_residual(
    neighbours: Indices,
    weights: Floats,
    degrees: Floats,
    right_sides: Floats,
    solution: Floats,
    blocks: Indices,
    block_residual: Floats,
) -> None:
    for node in range(len(solution)):
        adjacent = _get_row(neighbours, node)
        edge_weights = _get_row(weights, node)
        degree = degrees[node]
        block = blocks[node]
        for channel in range(solution.shape[1]):
            total = right_sides[node, channel] + _sum_neighbours(
                solution, adjacent, edge_weights, channel
            )
            block_residual[block, channel] += total - degree * solution[node, channel]


@kernel
def _get_row(values: Pixels, node: int) -> tuple[Any, ...]:
    """Unlike a view, a tuple stays in registers while the solution is written."""
    return values[node, 0], values[node, 1], values[node, 2], values[node, 3]


@kernel
def _sum_neighbours(
    solution: Floats, adjacent: tuple[int, ...], edge_weights: tuple[float, ...], channel: int
) -> Any:
    total = edge_weights[0] * solution[adjacent[0], channel]
    for direction in range(1, 4):
        total += edge_weights[direction] * solution[adjacent[direction], channel]
    return total
