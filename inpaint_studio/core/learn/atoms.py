"""Dictionary learning on arbitrary signals."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from inpaint_studio.core.arrays import Floats, Indices
from inpaint_studio.core.errors import InputError
from inpaint_studio.core.learn.lasso import validate_rows
from inpaint_studio.core.learn.online import OnlineLearner, initialize_atoms
from inpaint_studio.core.settings import LearnSettings, Solver

FULL_TRAINING_BATCH_COUNT = 64  # mini-batches


def learn_atoms(
    signals: ArrayLike,
    *,
    n_atoms: int,
    penalty: float,
    iterations: int = FULL_TRAINING_BATCH_COUNT,
    batch_size: int = LearnSettings.batch_size,
    forgetting: float = LearnSettings.forgetting,
    solver: Solver = LearnSettings.solver,
    seed: int = 0,
) -> Floats:
    """Learn a dictionary in which `signals` have sparse codes, by online learning [1]_.

    Minimizes the mean over the signals x of ``0.5 |x - w @ atoms|^2 + penalty |w|_1``, where w is
    the code of x, subject to a Euclidean norm of at most 1 for each atom.

    Parameters
    ----------
    signals : array_like of shape (n_signals, n_features)
        The training signals, as rows. All values must be finite.
    n_atoms : int
        The number of atoms.
    penalty : float
        The weight of the L1 term. A higher value gives sparser codes.
    iterations : int, optional
        The number of mini-batches.
    batch_size : int, optional
        The number of signals in a mini-batch.
    forgetting : float, optional
        Mini-batch t scales the statistics of earlier ones by ``(1 - 1/t) ** forgetting``.
    solver : {"coordinate", "landweber"}, optional
        The lasso solver; see `sparse_code`.
    seed : int, optional
        The seed for the initial atoms and the order of the signals.

    Returns
    -------
    atoms : float32 ndarray of shape (n_atoms, n_features)
        The atoms, as rows.

    Raises
    ------
    InputError
        If `signals` is empty, not 2-D or not finite, or a parameter is out of range.

    References
    ----------
    .. [1] J. Mairal, F. Bach, J. Ponce and G. Sapiro, "Online Dictionary Learning for Sparse
           Coding", ICML, 2009.
    """
    signal_rows = validate_rows(signals, "signals")
    if signal_rows.size == 0:
        raise InputError(f"signals must not be empty, but has the shape {signal_rows.shape}")
    for name, value, minimum in (
        ("n_atoms", n_atoms, 1),
        ("iterations", iterations, 1),
        ("batch_size", batch_size, 1),
        ("penalty", penalty, 0),
        ("forgetting", forgetting, 0),
    ):
        if not value >= minimum:
            raise InputError(f"{name} must be at least {minimum}, not {value}")
    rng = np.random.default_rng(seed)
    initial_atoms = initialize_atoms(signal_rows, n_atoms, rng)
    learner = OnlineLearner(initial_atoms, penalty, forgetting, solver)
    for batch_indices in sample_mini_batches(len(signal_rows), batch_size, iterations, rng):
        learner.learn_batch(signal_rows[batch_indices])
    return learner.atoms


def sample_mini_batches(
    signal_count: int, batch_size: int, iterations: int, rng: np.random.Generator
) -> Iterator[Indices]:
    """Yield the signal indices of each mini-batch, without replacement within an epoch."""
    pending_indices = np.empty(0, np.intp)
    for _ in range(iterations):
        if len(pending_indices) < batch_size:
            pending_indices = np.concatenate([pending_indices, rng.permutation(signal_count)])
        yield pending_indices[:batch_size]
        pending_indices = pending_indices[batch_size:]
