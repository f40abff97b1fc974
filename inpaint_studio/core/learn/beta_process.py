"""Dictionary learning with a beta process (Zhou et al., 2009), by Gibbs sampling.

    signal = (z * w) @ atoms + noise,  z_k ~ Bernoulli(p_k),  p_k ~ Beta(a / K, b (K - 1) / K)

Atoms, weights and noise are Gaussian, and the two precisions have gamma priors. The likelihood
covers only the known entries. The p_k of a redundant atom tends to 0, which infers the atom count.
"""

from dataclasses import dataclass

import numpy as np

from inpaint_studio.core.arrays import Floats, Indices
from inpaint_studio.core.events import AtomsSampled
from inpaint_studio.core.parallel import kernel, run_chunks, serial_blas

SIGNALS_PER_CHUNK = 1024
NORMAL_SAMPLES_PER_SIGNAL = 8  # drawn in advance for the weights, and reused cyclically


@dataclass(frozen=True)
class BetaProcessParameters:
    """Variances and standard deviations are for signals of variance 1."""

    prior_a: float = 1
    prior_b_per_signal: float = 1 / 8
    initial_probability: float = 0.1
    initial_noise_std: float = 0.3
    initial_weight_variance: float = 4.0
    min_noise_std: float = 0.01  # below it, the chain stops mixing
    min_active_probability: float = 1e-3  # an atom with a lower p_k counts as inactive


PARAMETERS = BetaProcessParameters()


class BetaProcess:
    """Signals are rows with a variance near 1, and are 0 where the binary `known_mask` is 0."""

    def __init__(self, signals: Floats, known_mask: Floats, max_atom_count: int, seed: int) -> None:
        self._residuals = signals.copy()
        self._known_mask = known_mask
        self._rng = np.random.default_rng(seed)
        feature_count = signals.shape[1]
        self.atoms = self._rng.standard_normal((max_atom_count, feature_count), np.float32)
        self.atoms /= np.float32(feature_count**0.5)
        with serial_blas():
            second_moments = signals.T @ signals / np.maximum(known_mask.T @ known_mask, 1)
            principal_axes = np.linalg.svd(second_moments)[2][:max_atom_count]
        self.atoms[: len(principal_axes)] = principal_axes
        self.codes = np.zeros((len(signals), max_atom_count), np.float32)
        self.probabilities = np.full(max_atom_count, PARAMETERS.initial_probability)
        self.noise_std = PARAMETERS.initial_noise_std
        self._weight_variance = PARAMETERS.initial_weight_variance
        self._atoms_per_signal = 0.0

    @property
    def active_atom_indices(self) -> Indices:
        """The indices of the active atoms (at least one), by descending probability."""
        active_count = np.count_nonzero(self.probabilities > PARAMETERS.min_active_probability)
        return np.argsort(-self.probabilities)[: max(active_count, 1)]

    def create_event(
        self, progress: float, sweep_count: int, signal_scale: float, channel_count: int = 1
    ) -> AtomsSampled:
        """Report the state of the chain, for signals that were divided by `signal_scale`."""
        active_indices = self.active_atom_indices
        noise_std = self.noise_std * signal_scale
        atoms = self.atoms[active_indices].reshape(len(active_indices), channel_count, -1)
        return AtomsSampled(
            progress,
            atoms=atoms[:, 0] if channel_count == 1 else atoms.swapaxes(0, 1),
            iteration=sweep_count,
            objective=noise_std**2,
            sparsity=self._atoms_per_signal,
            probabilities=self.probabilities[active_indices],
            noise=noise_std,
        )

    def run_gibbs_sweep(self, signal_count: int) -> None:
        """Sample every variable once, conditioned on the first `signal_count` signals."""
        rng = self._rng
        atom_count = len(self.atoms)
        residuals = self._residuals[:signal_count]
        known_mask = self._known_mask[:signal_count]
        codes = self.codes[:signal_count]
        self._sample_codes(signal_count)

        use_counts = np.zeros(atom_count, np.intp)
        normal_samples = rng.standard_normal(self.atoms.shape, np.float32)
        precision = np.float32(self.noise_std**-2)
        _sample_atoms(
            residuals, known_mask, codes, precision, normal_samples, self.atoms, use_counts
        )

        prior_b = signal_count * PARAMETERS.prior_b_per_signal
        posterior_a = PARAMETERS.prior_a / atom_count + use_counts
        posterior_b = prior_b * (1 - 1 / atom_count) + signal_count - use_counts + 1e-6
        self.probabilities = rng.beta(posterior_a, posterior_b).clip(1e-6, 1 - 1e-6)

        with serial_blas():
            residual_energy = float(np.vdot(residuals, residuals)) / 2
            weight_energy = float(np.vdot(codes, codes)) / 2
        noise_precision = rng.gamma(float(known_mask.sum()) / 2 + 1) / (residual_energy + 1e-6)
        self.noise_std = max(noise_precision**-0.5, PARAMETERS.min_noise_std)
        self._weight_variance = (weight_energy + 1) / rng.gamma(use_counts.sum() / 2 + 1)
        self._atoms_per_signal = float(use_counts.sum()) / signal_count

    def _sample_codes(self, signal_count: int) -> None:
        """Sample each z with its weight marginalized out, and then the weight."""
        chunk_rngs = self._rng.spawn(-(-signal_count // SIGNALS_PER_CHUNK))
        prior_odds = (self.probabilities / (1 - self.probabilities)).astype(np.float32)
        variance_ratio = np.float32(self.noise_std**2 / self._weight_variance)
        squared_atoms = (self.atoms**2).T

        def sample_chunk(chunk: slice) -> None:
            rng = chunk_rngs[chunk.start // SIGNALS_PER_CHUNK]
            squared_norms = self._known_mask[chunk] @ squared_atoms
            uniform_samples = rng.random(squared_norms.shape, np.float32) + np.float32(1e-10)
            # z is 1 if the atom's squared correlation with the residual exceeds the threshold.
            inverse_odds = (1 - uniform_samples) / (uniform_samples * prior_odds)
            inverse_odds *= np.sqrt(1 + squared_norms / variance_ratio)
            thresholds = (
                np.log(inverse_odds + np.float32(1e-30))
                * (squared_norms + variance_ratio)
                * np.float32(2 * self.noise_std**2)
            )
            _sample_codes(
                self._residuals[chunk],
                self._known_mask[chunk],
                self.atoms,
                squared_norms,
                thresholds,
                variance_ratio,
                np.float32(self.noise_std),
                rng.standard_normal(NORMAL_SAMPLES_PER_SIGNAL * len(thresholds) + 1, np.float32),
                self.codes[chunk],
            )

        run_chunks(sample_chunk, signal_count, SIGNALS_PER_CHUNK)


@kernel
def _sample_codes(
    residuals: Floats,
    known_mask: Floats,
    atoms: Floats,
    squared_norms: Floats,
    thresholds: Floats,
    variance_ratio: np.float32,
    noise_std: np.float32,
    normal_samples: Floats,
    codes: Floats,
) -> None:
    """Resample `codes` in place, and update `residuals` to match."""
    feature_count = atoms.shape[1]
    sample_index = 0
    for signal in range(len(codes)):
        for k in range(len(atoms)):
            correlation = squared_norms[signal, k] * codes[signal, k]
            weight = np.float32(0)
            for i in range(feature_count):
                correlation += atoms[k, i] * residuals[signal, i]
            if correlation * correlation > thresholds[signal, k]:
                gain = np.float32(1) / (squared_norms[signal, k] + variance_ratio)
                weight = (
                    correlation * gain + noise_std * np.sqrt(gain) * normal_samples[sample_index]
                )
                sample_index = sample_index + 1 if sample_index + 1 < len(normal_samples) else 0
            change = codes[signal, k] - weight
            if change != 0:
                codes[signal, k] = weight
                for i in range(feature_count):
                    residuals[signal, i] += change * atoms[k, i] * known_mask[signal, i]


@kernel
def _sample_atoms(
    residuals: Floats,
    known_mask: Floats,
    codes: Floats,
    noise_precision: np.float32,
    normal_samples: Floats,
    atoms: Floats,
    use_counts: Indices,
) -> None:
    """Resample `atoms` in place, update `residuals` to match, and write `use_counts`."""
    signal_count, feature_count = residuals.shape
    signals_by_atom = np.empty((len(atoms), signal_count + 1), np.uint32)
    for signal in range(signal_count):
        for k in range(len(atoms)):
            signals_by_atom[k, use_counts[k]] = signal
            use_counts[k] += codes[signal, k] != 0
    correlation = np.empty(feature_count, np.float32)
    weight_energy = np.empty(feature_count, np.float32)
    atom_change = correlation  # shares the buffer: each entry is read before it is overwritten
    for k in range(len(atoms)):
        for i in range(feature_count):
            correlation[i] = weight_energy[i] = 0
        for index in signals_by_atom[k, : use_counts[k]]:
            weight = codes[index, k]
            for i in range(feature_count):
                correlation[i] += weight * residuals[index, i]
                weight_energy[i] += weight * weight * known_mask[index, i]
        for i in range(feature_count):
            precision = np.float32(feature_count) + noise_precision * weight_energy[i]
            variance = np.float32(1) / precision
            mean = variance * noise_precision * (correlation[i] + weight_energy[i] * atoms[k, i])
            sample = mean + np.sqrt(variance) * normal_samples[k, i]
            atom_change[i] = atoms[k, i] - sample
            atoms[k, i] = sample
        for index in signals_by_atom[k, : use_counts[k]]:
            weight = codes[index, k]
            for i in range(feature_count):
                residuals[index, i] += weight * atom_change[i] * known_mask[index, i]
