"""Online dictionary learning (Mairal, Bach, Ponce and Sapiro, 2009), in mini-batches."""

from dataclasses import dataclass

import numpy as np

from inpaint_studio.core.arrays import Floats
from inpaint_studio.core.learn.lasso import create_solver
from inpaint_studio.core.parallel import kernel, run_chunks, serial_blas
from inpaint_studio.core.settings import Solver

SIGNALS_PER_CHUNK = 128


@dataclass(frozen=True)
class OnlineLearningParameters:
    # Approximate codes train the atoms as well as exact ones, in a fraction of the steps.
    lasso_tolerance: float = 0.02  # fraction of the signal's norm
    max_lasso_steps: int = 200
    # An atom is reinitialized when it is unused for this many signals per atom in the dictionary.
    max_idle_signals_per_atom: int = 20
    initial_noise_norm: float = 0.1  # of the noise added to an initial atom of norm 1


PARAMETERS = OnlineLearningParameters()


class OnlineLearner:
    """Minimizes the mean of 0.5 |x - w @ atoms|^2 + penalty |w|_1, with atom norms of at most 1.

    Batch t scales the statistics of earlier batches by (1 - 1/t)^forgetting.
    `initial_atom_weight` regularizes each atom towards its initial value, with the weight of that
    many uses, so that a few batches cannot degrade it.
    """

    def __init__(
        self,
        atoms: Floats,
        penalty: float,
        forgetting: float,
        solver: Solver = "coordinate",
        initial_atom_weight: float = 0.0,
    ) -> None:
        self.atoms = atoms.copy()
        self._penalty = penalty
        self._forgetting = forgetting
        self._solver = solver
        self._initial_atoms = atoms
        self._initial_atom_weight = np.float32(initial_atom_weight)
        self._code_products = np.zeros((len(atoms), len(atoms)), np.float32)  # the paper's A
        self._signal_products = np.zeros_like(atoms)  # the paper's B, transposed
        self._idle_signal_counts = np.zeros(len(atoms), int)
        self._batch_count = 0

    def learn_batch(self, batch: Floats) -> tuple[float, float]:
        """Update the atoms. Return the mean objective and atoms per signal before the update."""
        with serial_blas():
            codes, squared_errors = self._encode_batch(batch)
            self._batch_count += 1
            decay = np.float32((1 - 1 / self._batch_count) ** self._forgetting)
            self._code_products *= decay
            self._signal_products *= decay
            use_counts = _accumulate_statistics(
                codes, batch, self._code_products, self._signal_products
            )
            _update_atoms(
                self.atoms,
                self._code_products,
                self._signal_products,
                self._initial_atoms,
                self._initial_atom_weight,
            )
            self._idle_signal_counts += len(batch)
            self._idle_signal_counts[use_counts > 0] = 0
            self._reinitialize_unused_atoms(batch, squared_errors)
        objective = 0.5 * squared_errors.sum() + self._penalty * np.abs(codes).sum()
        return float(objective) / len(batch), float(use_counts.sum()) / len(batch)

    def _encode_batch(self, batch: Floats) -> tuple[Floats, Floats]:
        """Return each signal's sparse code and squared reconstruction error."""
        lasso = create_solver(
            self._solver,
            self.atoms,
            self._penalty,
            PARAMETERS.lasso_tolerance,
            PARAMETERS.max_lasso_steps,
        )
        codes = np.empty((len(batch), len(self.atoms)), np.float32)
        squared_errors = np.empty(len(batch), np.float32)

        def encode_chunk(chunk: slice) -> None:
            codes[chunk] = lasso.solve(batch[chunk])
            residual = batch[chunk] - codes[chunk] @ self.atoms
            squared_errors[chunk] = np.vecdot(residual, residual)

        run_chunks(encode_chunk, len(batch), SIGNALS_PER_CHUNK)
        return codes, squared_errors

    def _reinitialize_unused_atoms(self, batch: Floats, squared_errors: Floats) -> None:
        """Replace unused atoms by the signals with the largest reconstruction errors."""
        max_idle_count = PARAMETERS.max_idle_signals_per_atom * len(self.atoms)
        unused_indices = np.flatnonzero(self._idle_signal_counts > max_idle_count)
        if not len(unused_indices):
            return
        for atom, signal in zip(unused_indices, np.argsort(-squared_errors), strict=False):
            if (norm := np.linalg.norm(batch[signal])) > self._penalty:
                self.atoms[atom] = batch[signal] / norm
                self._code_products[atom] = self._code_products[:, atom] = 0
                self._signal_products[atom] = 0
                self._idle_signal_counts[atom] = 0


def initialize_atoms(signals: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Sample `count` signals and normalize them. Added noise keeps them distinct and non-zero."""
    atoms = signals[rng.choice(len(signals), count, replace=count > len(signals))]
    atoms /= np.maximum(np.linalg.norm(atoms, axis=1, keepdims=True), np.float32(1e-20))
    noise_std = np.float32(PARAMETERS.initial_noise_norm / atoms.shape[1] ** 0.5)
    atoms += rng.standard_normal(atoms.shape, np.float32) * noise_std
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    return atoms


@kernel
def _accumulate_statistics(
    codes: Floats, signals: Floats, code_products: Floats, signal_products: Floats
) -> Floats:
    """Add the batch to both sums, skipping zero coefficients. Return each atom's use count."""
    atom_count = codes.shape[1]
    use_counts = np.zeros(atom_count, np.float32)
    support = np.empty(atom_count + 1, np.uintp)
    for signal in range(len(codes)):
        support_size = 0
        for k in range(atom_count):
            support[support_size] = k
            support_size += codes[signal, k] != 0
        for i in range(support_size):
            atom = support[i]
            coefficient = codes[signal, atom]
            use_counts[atom] += 1
            for j in range(support_size):
                code_products[atom, support[j]] += coefficient * codes[signal, support[j]]
            for feature in range(signals.shape[1]):
                signal_products[atom, feature] += coefficient * signals[signal, feature]
    return use_counts


@kernel
def _update_atoms(
    atoms: Floats,
    code_products: Floats,
    signal_products: Floats,
    initial_atoms: Floats,
    initial_atom_weight: np.float32,
) -> None:
    """Run one sweep of block coordinate descent (the paper's Algorithm 2).

    One sweep is enough, because the previous batch's atoms are a warm start.
    """
    atom_count, feature_count = atoms.shape
    predicted = np.empty(feature_count, np.float32)
    for k in range(atom_count):
        if code_products[k, k] < 1e-20:
            continue
        for i in range(feature_count):  # np.dot would take a second longer to compile
            predicted[i] = 0
        for other in range(atom_count):
            weight = code_products[k, other]
            if weight:
                for i in range(feature_count):
                    predicted[i] += weight * atoms[other, i]
        squared_norm = np.float32(0)
        for i in range(feature_count):
            negative_gradient = (
                signal_products[k, i]
                - predicted[i]
                + initial_atom_weight * (initial_atoms[k, i] - atoms[k, i])
            )
            atoms[k, i] += negative_gradient / (code_products[k, k] + initial_atom_weight)
            squared_norm += atoms[k, i] * atoms[k, i]
        for i in range(feature_count):
            atoms[k, i] /= max(np.sqrt(squared_norm), np.float32(1))
