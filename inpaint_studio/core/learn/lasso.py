"""The lasso, for many signals at once: minimize 0.5 |known * (x - w @ atoms)|^2 + penalty |w|_1."""

from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from inpaint_studio.core.arrays import Floats, Mask
from inpaint_studio.core.errors import InputError
from inpaint_studio.core.parallel import kernel, run_chunks, serial_blas
from inpaint_studio.core.settings import Solver

SIGNALS_PER_CHUNK = 64
MAX_SOLVER_ATOM_COUNT = 1 << 14  # an atom's index must fit in the low mantissa bits of a float32


def sparse_code(
    signals: ArrayLike,
    atoms: ArrayLike,
    *,
    penalty: float,
    known: ArrayLike | None = None,
    solver: Solver = "coordinate",
    tolerance: float = 1e-6,
    max_steps: int = 100_000,
) -> Floats:
    """Compute the sparse code of each signal by solving the lasso [1]_.

    For each signal x, minimizes ``0.5 |known * (x - w @ atoms)|^2 + penalty |w|_1`` over w.

    Parameters
    ----------
    signals : array_like of shape (n_signals, n_features) or (n_features,)
        The signals, as rows.
    atoms : array_like of shape (n_atoms, n_features)
        The dictionary, as rows. At most 16,384 atoms.
    penalty : float
        The weight of the L1 term. A higher value gives sparser codes.
    known : array_like of bool, optional
        Of the shape of `signals`, or (n_features,). Entries of `signals` where it is false are
        ignored, and may be NaN. By default all entries are known.
    solver : {"coordinate", "landweber"}, optional
        Greedy coordinate descent, or the much slower iterative soft thresholding [2]_.
    tolerance : float, optional
        The solver stops when no step would change the reconstruction by more than `tolerance`
        times the norm of the signal.
    max_steps : int, optional
        The maximum number of solver steps per signal.

    Returns
    -------
    codes : float32 ndarray of shape (n_signals, n_atoms) or (n_atoms,)
        The code w of each signal. A 1-D signal gives a 1-D code.

    Raises
    ------
    InputError
        If the shapes do not match, a known value is not finite, or `penalty` or `solver` is
        invalid.

    References
    ----------
    .. [1] R. Tibshirani, "Regression Shrinkage and Selection via the Lasso", Journal of the Royal
           Statistical Society B, 1996.
    .. [2] I. Daubechies, M. Defrise and C. De Mol, "An Iterative Thresholding Algorithm for Linear
           Inverse Problems with a Sparsity Constraint", Communications on Pure and Applied
           Mathematics, 2004.
    """
    atom_rows = validate_rows(atoms, "atoms")
    values = np.asarray(signals, np.float32)
    known_mask = None
    if known is not None:
        if np.shape(known) not in (values.shape, values.shape[-1:]):
            raise InputError(
                f"known has the shape {np.shape(known)}, but signals has {values.shape}"
            )
        known_mask = np.atleast_2d(np.broadcast_to(np.asarray(known, bool), values.shape)).copy()
        values = np.where(known_mask.reshape(values.shape), values, np.float32(0))
    signal_rows = validate_rows(np.atleast_2d(values), "signals")
    if signal_rows.shape[1] != atom_rows.shape[1]:
        raise InputError(
            f"signals have {signal_rows.shape[1]} entries, but atoms have {atom_rows.shape[1]}"
        )
    with serial_blas():
        lasso = create_solver(solver, atom_rows, penalty, tolerance, max_steps)
    codes = np.empty((len(signal_rows), len(atom_rows)), np.float32)

    def solve_chunk(chunk: slice) -> None:
        chunk_mask = None if known_mask is None else known_mask[chunk]
        codes[chunk] = lasso.solve(signal_rows[chunk], chunk_mask)

    run_chunks(solve_chunk, len(signal_rows), SIGNALS_PER_CHUNK)
    return codes[0] if values.ndim == 1 else codes


def validate_rows(values: ArrayLike, name: str) -> Floats:
    """Return `values` as a finite, contiguous 2-D float32 array. `name` is used in errors."""
    rows = np.require(values, np.float32, ["C", "W"])
    if rows.ndim != 2:
        raise InputError(f"{name} must be the rows of a 2-D array, not of shape {rows.shape}")
    if not np.isfinite(rows).all():
        raise InputError(f"{name} must be finite")
    return rows


class CoordinateDescent:
    """Greedy coordinate descent: each step updates the coefficient with the largest improvement.

    This suits codes with few non-zero coefficients.
    """

    def __init__(self, atoms: Floats, penalty: float, tolerance: float, max_steps: int) -> None:
        self._atoms = atoms
        self._atom_columns = np.ascontiguousarray(atoms.T)
        self._gram = atoms @ self._atom_columns
        self._penalty = np.float32(penalty)
        self._tolerance = np.float32(tolerance)
        self._max_steps = max_steps

    def solve(self, signals: Floats, known_mask: Mask | None = None) -> Floats:
        """Return the codes of `signals`, which must be zero outside `known_mask`."""
        codes = np.zeros((len(signals), len(self._atoms)), np.float32)
        _run_coordinate_descent(
            signals,
            np.empty((0, 0), bool) if known_mask is None else known_mask,
            self._atom_columns,
            self._gram if known_mask is None else np.empty_like(self._gram),
            signals @ self._atom_columns,
            self._penalty,
            self._tolerance,
            self._max_steps,
            codes,
        )
        return codes


class Landweber:
    """Iterative soft thresholding: a gradient step on the squared error, then shrinkage."""

    def __init__(self, atoms: Floats, penalty: float, tolerance: float, max_steps: int) -> None:
        self._atoms = atoms
        self._tolerance = tolerance
        self._max_steps = max_steps
        self._spectral_norm = max(float(np.linalg.norm(atoms, 2)), 1e-12)
        self._step_size = np.float32(self._spectral_norm**-2)
        self._threshold = np.float32(penalty) * self._step_size

    def solve(self, signals: Floats, known_mask: Mask | None = None) -> Floats:
        codes = np.zeros((len(signals), len(self._atoms)), np.float32)
        signal_norms = np.linalg.norm(signals, axis=1, keepdims=True)
        min_change = self._tolerance * signal_norms / self._spectral_norm
        for _ in range(self._max_steps):
            residual = signals - codes @ self._atoms
            if known_mask is not None:
                residual *= known_mask
            previous_codes = codes
            unshrunk = codes + self._step_size * (residual @ self._atoms.T)
            codes = unshrunk - unshrunk.clip(-self._threshold, self._threshold)
            if (abs(codes - previous_codes) <= min_change).all():
                break
        return codes


def create_solver(
    name: Solver, atoms: Floats, penalty: float, tolerance: float, max_steps: int
) -> CoordinateDescent | Landweber:
    if not 0 < len(atoms) <= MAX_SOLVER_ATOM_COUNT:
        raise InputError(f"atoms must have 1 to {MAX_SOLVER_ATOM_COUNT} rows, not {len(atoms)}")
    if not penalty >= 0:
        raise InputError(f"penalty must be at least 0, not {penalty}")
    if name not in get_args(Solver):
        raise InputError(f"solver must be one of {', '.join(get_args(Solver))}, not {name!r}")
    solver_type = CoordinateDescent if name == "coordinate" else Landweber
    return solver_type(atoms, penalty, tolerance, max_steps)


@kernel
def _run_coordinate_descent(
    signals: Floats,
    known_mask: Mask,
    atom_columns: Floats,
    gram: Floats,
    correlations: Floats,
    penalty: np.float32,
    tolerance: np.float32,
    max_steps: int,
    codes: Floats,
) -> None:
    """Write `codes`, keeping `correlations` equal to the residuals times `atom_columns`.

    An empty `known_mask` means that all entries are known. Otherwise each signal has its own Gram
    matrix, whose rows are computed into `gram` on demand.
    """
    feature_count, atom_count = atom_columns.shape
    has_mask = len(known_mask) > 0
    squared_norms = np.empty(atom_count, np.float32)
    inverse_norms = np.empty(atom_count, np.float32)
    has_gram_row = np.empty(atom_count, np.bool_)
    index_bits = np.int32(MAX_SOLVER_ATOM_COUNT - 1)
    for signal in range(len(signals)):
        if has_mask or signal == 0:
            for k in range(atom_count):
                squared_norms[k] = 0
                has_gram_row[k] = not has_mask
            for i in range(feature_count):
                if not has_mask or known_mask[signal, i]:
                    for k in range(atom_count):
                        squared_norms[k] += atom_columns[i, k] * atom_columns[i, k]
            for k in range(atom_count):
                inverse_norms[k] = (
                    np.float32(1) / np.sqrt(squared_norms[k]) if squared_norms[k] > 0 else 0
                )
        signal_energy = np.float32(0)
        for i in range(feature_count):
            signal_energy += signals[signal, i] * signals[signal, i]
        min_change = tolerance * np.sqrt(signal_energy)
        correlation = correlations[signal]
        code = codes[signal]

        for _ in range(max_steps):
            # Positive floats are ordered like their bit patterns. With the atom's index in the
            # lowest bits, the argmax is an integer maximum, which vectorizes.
            max_key = np.int32(0)
            for k in range(atom_count):
                unshrunk = correlation[k] + squared_norms[k] * code[k]
                gain = abs(correlation[k] - min(max(unshrunk, -penalty), penalty))
                gain *= inverse_norms[k]
                key = np.int32((np.float32(gain).view(np.int32) & ~index_bits) | k)
                max_key = max(max_key, key)
            best = max_key & index_bits
            unshrunk = correlation[best] + squared_norms[best] * code[best]
            shrunk = unshrunk - min(max(unshrunk, -penalty), penalty)
            coefficient = shrunk * inverse_norms[best] * inverse_norms[best]
            change = coefficient - code[best]
            if abs(change) <= min_change * inverse_norms[best]:
                break
            code[best] = coefficient
            if not has_gram_row[best]:
                has_gram_row[best] = True
                for k in range(atom_count):
                    gram[best, k] = 0
                for i in range(feature_count):
                    if known_mask[signal, i]:
                        entry = atom_columns[i, best]
                        for k in range(atom_count):
                            gram[best, k] += entry * atom_columns[i, k]
            for k in range(atom_count):
                correlation[k] -= change * gram[best, k]
