"""The CDF 9/7 transform with symmetric extension: as many coefficients as pixels, at any size.

Each level is a pair of banded matrices built from PyWavelets' filters, so adjoints are transposes.
"""

from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pywt
import scipy  # its submodules load on first use

from inpaint_studio.core.arrays import Floats, Indices, Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.errors import InputError
from inpaint_studio.core.parallel import kernel

ROWS_PER_STRIP = 64
ROW_PADDING = 16  # elements; keeps the rows of a strip from mapping to the same cache sets
TAP_COUNT = 9

CsrMatrix = tuple[Indices, Indices, Pixels]  # row offsets, column indices and values


class Band(NamedTuple):
    name: str  # such as HL2: horizontal high-pass, vertical low-pass, level 2
    box: Box

    @property
    def level(self) -> int:
        return int(self.name[2:])


@lru_cache(128)
def _build_matrix(length: int, synthesis: bool, adjoint: bool, dtype: np.dtype[Any]) -> CsrMatrix:
    """Build one level of the 1-D transform. Low-pass coefficients precede high-pass ones."""
    if length == 1:
        return _unpack_csr(scipy.sparse.csr_array(np.ones((1, 1))), dtype)
    analysis_low, analysis_high, synthesis_low, synthesis_high = pywt.Wavelet("bior4.4").filter_bank
    # Centred taps for the even positions, which are low-pass, and for the odd ones.
    if synthesis:
        filters = np.array([synthesis_low[:TAP_COUNT], synthesis_high[1:]])
    else:
        filters = np.array([analysis_low[1:], analysis_high[:TAP_COUNT]])
    position, tap = np.indices((length, TAP_COUNT))
    reflected_position = np.pad(np.arange(length), TAP_COUNT // 2, "reflect")[position + tap]
    deinterleaved = np.arange(length) // 2 + np.arange(length) % 2 * ((length + 1) // 2)
    if synthesis:
        weights = filters[reflected_position % 2, tap]
        rows, columns = position, deinterleaved[reflected_position]
    else:
        weights = filters[position % 2, tap]
        rows, columns = deinterleaved[position], reflected_position
    matrix = scipy.sparse.coo_array(
        (weights.ravel(), (rows.ravel(), columns.ravel())), (length, length)
    )
    return _unpack_csr((matrix.T if adjoint else matrix).tocsr(), dtype)


def _unpack_csr(matrix: scipy.sparse.csr_array, dtype: np.dtype[Any]) -> CsrMatrix:
    matrix.eliminate_zeros()
    return matrix.indptr.astype(np.intp), matrix.indices.astype(np.intp), matrix.data.astype(dtype)


class WaveletTransform:
    """A 2-D transform of the last two axes. The coarsest band is at the top left.

    `bands` is ordered from coarsest to finest.
    """

    def __init__(self, shape: tuple[int, ...], levels: int) -> None:
        if not isinstance(levels, int | np.integer) or levels < 0:
            raise InputError(f"levels must be a non-negative integer, not {levels!r}")
        height, width = shape[-2:]
        self._level_shapes: list[tuple[int, int]] = []
        self.bands: list[Band] = []
        self._shape = height, width
        while len(self._level_shapes) < levels and height * width > 1:
            self._level_shapes.append((height, width))
            level = len(self._level_shapes)
            low_height, low_width = (height + 1) // 2, (width + 1) // 2
            detail_bands = (
                Band(f"HL{level}", Box(0, low_width, low_height, width)),
                Band(f"LH{level}", Box(low_height, 0, height, low_width)),
                Band(f"HH{level}", Box(low_height, low_width, height, width)),
            )
            self.bands[:0] = [band for band in detail_bands if band.box.area]
            height, width = low_height, low_width
        self.bands.insert(0, Band(f"LL{len(self._level_shapes)}", Box(0, 0, height, width)))

    @cached_property
    def depth(self) -> Floats:
        """The number of levels whose low-pass band contains each coefficient's position."""
        depth = np.zeros(self._shape, np.float32)
        for height, width in self._level_shapes:
            depth[: (height + 1) // 2, : (width + 1) // 2] += 1
        return depth

    def forward(self, image: Pixels) -> Pixels:
        return self._apply_levels(image, synthesis=False, adjoint=False)

    def inverse(self, coefficients: Pixels) -> Pixels:
        return self._apply_levels(coefficients, synthesis=True, adjoint=False)

    def forward_adjoint(self, coefficients: Pixels) -> Pixels:
        return self._apply_levels(coefficients, synthesis=False, adjoint=True)

    def inverse_adjoint(self, image: Pixels) -> Pixels:
        """The 9/7 filters are not orthogonal, so this differs from `forward`."""
        return self._apply_levels(image, synthesis=True, adjoint=True)

    def _apply_levels(self, values: Pixels, synthesis: bool, adjoint: bool) -> Pixels:
        result = values.copy()
        for height, width in self._level_shapes[:: -1 if synthesis != adjoint else 1]:
            vertical = _build_matrix(height, synthesis, adjoint, result.dtype)
            horizontal = _build_matrix(width, synthesis, adjoint, result.dtype)
            if (height, width) == values.shape[-2:]:  # this level writes every value
                source = result
                result = np.empty_like(source)
            else:
                source = result[..., :height, :width].copy()
            for plane_index in np.ndindex(values.shape[:-2]):
                _apply_separable(vertical, source[plane_index], horizontal, result[plane_index])
        return result


@kernel
def _apply_separable(
    vertical: CsrMatrix, plane: Pixels, horizontal: CsrMatrix, result: Pixels
) -> None:
    """Write vertical @ plane @ horizontal.T in strips, whose transposes fit the CPU cache."""
    height, width = plane.shape
    strip = np.zeros((ROWS_PER_STRIP, width + ROW_PADDING), plane.dtype)
    transposed = np.empty((width, ROWS_PER_STRIP), plane.dtype)
    transposed_result = np.empty((width, ROWS_PER_STRIP), plane.dtype)
    for top in range(0, height, ROWS_PER_STRIP):
        row_count = min(ROWS_PER_STRIP, height - top)
        _multiply_rows(vertical, top, row_count, plane, strip)
        for x in range(width):
            for y in range(ROWS_PER_STRIP):
                transposed[x, y] = strip[y, x]
        _multiply_rows(horizontal, 0, width, transposed, transposed_result)
        for y in range(row_count):
            for x in range(width):
                result[top + y, x] = transposed_result[x, y]


@kernel
def _multiply_rows(
    matrix: CsrMatrix, first_row: int, row_count: int, source: Pixels, target: Pixels
) -> None:
    """Write `row_count` rows of matrix @ source, starting at `first_row`, to `target`."""
    row_offsets, column_indices, weights = matrix
    for row in range(row_count):
        for x in range(source.shape[1]):
            target[row, x] = 0
        for entry in range(row_offsets[first_row + row], row_offsets[first_row + row + 1]):
            weight = weights[entry]
            source_row = np.uintp(column_indices[entry])
            for x in range(source.shape[1]):
                target[row, x] += weight * source[source_row, x]
