"""SciPy's BLAS and LAPACK for kernels: in place, on one triangle, without numpy's copies.

Matrices are C-ordered, and only the upper triangle of a symmetric one is read or written. Fortran
takes scalars by reference, so each kernel packs them into small arrays.
"""

import llvmlite.binding
import numpy as np
from numba import types
from numba.extending import get_cython_function_address

from inpaint_studio.core.arrays import Floats
from inpaint_studio.core.parallel import kernel

type Count = int | np.integer


def _bind_routine(library: str, name: str, argument_count: int) -> types.ExternalFunction:
    # Bound by symbol name, because numba cannot cache a kernel that contains an address.
    symbol = f"inpaint_studio_{name}"
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    llvmlite.binding.add_symbol(symbol, address)
    return types.ExternalFunction(symbol, types.void(*[types.voidptr] * argument_count))


_syrk = _bind_routine("blas", "ssyrk", 10)
_potrf = _bind_routine("lapack", "spotrf", 5)
_trsm = _bind_routine("blas", "strsm", 11)
_LOWER = ord("L")  # Fortran's lower triangle is C's upper one
_NO_TRANSPOSE = ord("N")
_TRANSPOSE = ord("T")


@kernel
def compute_gram_matrix(rows: Floats, count: Count, gain: np.float32, out: Floats) -> None:
    """Set out = gain * A.T @ A, for A = rows[:count]."""
    flags = np.empty(2, np.uint8)
    flags[0] = _LOWER
    flags[1] = _NO_TRANSPOSE
    sizes = np.empty(2, np.int32)
    sizes[0] = len(out)
    sizes[1] = count
    scalars = np.empty(2, np.float32)
    scalars[0] = gain
    scalars[1] = 0
    _syrk(
        flags.ctypes,  # uplo
        flags[1:].ctypes,  # trans
        sizes.ctypes,  # n
        sizes[1:].ctypes,  # k
        scalars.ctypes,  # alpha
        rows.ctypes,  # a
        sizes.ctypes,  # lda
        scalars[1:].ctypes,  # beta
        out.ctypes,  # c
        sizes.ctypes,  # ldc
    )


@kernel
def factorize_cholesky(matrix: Floats, size: Count) -> bool:
    """Replace matrix[:size, :size] by U, where U.T @ U is that block.

    Return False if the block is not positive definite.
    """
    flags = np.empty(1, np.uint8)
    flags[0] = _LOWER
    integers = np.empty(3, np.int32)  # n, lda and info
    integers[0] = size
    integers[1] = matrix.shape[1]
    _potrf(flags.ctypes, integers.ctypes, matrix.ctypes, integers[1:].ctypes, integers[2:].ctypes)
    return bool(integers[2] == 0)


@kernel
def invert_from_cholesky(matrix: Floats, start: Count, workspace: Floats, out: Floats) -> None:
    """Set out = inverse(U.T @ U), where U is the diagonal block of `matrix` at index `start`.

    U and `workspace` have the shape of `out`. On such small blocks, LAPACK's potri is three times
    slower.
    """
    size = len(out)
    for i in range(size):
        for j in range(size):
            workspace[i, j] = i == j
    flags = np.empty(3, np.uint8)
    flags[0] = _LOWER
    flags[1] = _TRANSPOSE
    flags[2] = _NO_TRANSPOSE
    sizes = np.empty(2, np.int32)
    sizes[0] = size
    sizes[1] = matrix.shape[1]
    alpha = np.empty(1, np.float32)
    alpha[0] = 1
    _trsm(
        flags.ctypes,  # side: "L" also means left
        flags.ctypes,  # uplo
        flags[1:].ctypes,  # transa
        flags[2:].ctypes,  # diag: "N" also means non-unit
        sizes.ctypes,  # m
        sizes.ctypes,  # n
        alpha.ctypes,
        matrix[start, start:].ctypes,  # a
        sizes[1:].ctypes,  # lda
        workspace.ctypes,  # b
        sizes.ctypes,  # ldb
    )
    compute_gram_matrix(workspace, size, alpha[0], out)
