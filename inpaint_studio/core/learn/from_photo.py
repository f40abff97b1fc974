"""Dictionary learning on the patches of a photo."""

from dataclasses import dataclass
from math import isqrt

import numpy as np
from scipy import ndimage

from inpaint_studio.core import patches
from inpaint_studio.core.arrays import Floats, Indices, Mask, Pixels, estimate_value_range
from inpaint_studio.core.errors import InputError
from inpaint_studio.core.events import AtomsUpdated, EventGenerator
from inpaint_studio.core.learn import beta_blocks
from inpaint_studio.core.learn.atoms import FULL_TRAINING_BATCH_COUNT, sample_mini_batches
from inpaint_studio.core.learn.beta_process import BetaProcess
from inpaint_studio.core.learn.online import OnlineLearner, initialize_atoms
from inpaint_studio.core.settings import LearnSettings
from inpaint_studio.core.tiling import CELL_SIZE, OccupancyGrid


@dataclass(frozen=True)
class PhotoLearningParameters:
    min_patch_count: int = 200  # with fewer intact patches, the initial atoms are not trained
    max_patch_count: int = 16_384
    sampling_radius_cells: int = 3  # around the mask, in cells of the occupancy grid
    # Patches with less contrast than this fraction of the value range are not scaled to norm 1.
    contrast_floor: float = 0.01
    initial_atom_weight: float = 1.0  # in uses of the atom; see OnlineLearner


PARAMETERS = PhotoLearningParameters()


def learn_atoms_steps(
    image: Pixels,
    mask: Mask | None,
    exclusion_mask: Mask | None,
    initial_atoms: Floats,
    settings: LearnSettings,
    seed: int,
) -> EventGenerator[Floats]:
    """Learn (n_atoms, patch_size**2) atoms, with a leading channel axis for `per_channel`."""
    rng = np.random.default_rng(seed)
    iterations = settings.iterations or FULL_TRAINING_BATCH_COUNT
    target_count = min(
        max(iterations * settings.batch_size, 2 * PARAMETERS.min_patch_count),
        PARAMETERS.max_patch_count,
    )
    samples = sample_intact_patches(
        image, mask, exclusion_mask, settings.patch_size, target_count, rng
    )
    if not settings.per_channel:
        samples = samples.mean(axis=1, keepdims=True)
    channel_signals = normalize_patches(samples).swapaxes(0, 1)

    def create_learner(channel: int, signals: Floats) -> OnlineLearner:
        atoms = initial_atoms
        if atoms.ndim == 3:
            atoms = atoms[channel % len(atoms)]
        return OnlineLearner(
            adapt_initial_atoms(atoms, signals, settings.n_atoms, rng),
            settings.penalty,
            settings.forgetting,
            settings.solver,
            PARAMETERS.initial_atom_weight,
        )

    def collect_atoms() -> Floats:
        channel_atoms = np.stack([learner.atoms for learner in learners])
        return channel_atoms if settings.per_channel else channel_atoms[0]

    learners = [create_learner(channel, signals) for channel, signals in enumerate(channel_signals)]
    if len(samples) >= PARAMETERS.min_patch_count:
        batches = sample_mini_batches(len(samples), settings.batch_size, iterations, rng)
        for iteration, batch_indices in enumerate(batches, 1):
            statistics = [
                learner.learn_batch(signals[batch_indices])
                for learner, signals in zip(learners, channel_signals, strict=True)
            ]
            objective, sparsity = np.mean(statistics, axis=0).tolist()
            progress = iteration / iterations
            yield AtomsUpdated(progress, collect_atoms(), iteration, objective, sparsity)
    return collect_atoms()


def sample_atoms_steps(
    image: Pixels, mask: Mask, exclusion_mask: Mask | None, settings: LearnSettings, seed: int
) -> EventGenerator[Floats]:
    """Learn atoms with a beta process, which needs no intact patch and infers the atom count."""
    rng = np.random.default_rng(seed)
    size = beta_blocks.BLOCK_SIZE
    if min(image.shape[:2]) < size:
        raise InputError(f"the beta process needs a photo of at least {size}x{size} pixels")
    origins = _sample_origins_near_mask(mask, image.shape, size, PARAMETERS.max_patch_count, rng)
    blocks = patches.extract_patches(image, origins, size)
    known_mask = ~patches.extract_patches(mask, origins, size)
    known_mask &= np.isfinite(blocks).all(axis=1)
    if exclusion_mask is not None:
        known_mask &= ~patches.extract_patches(exclusion_mask, origins, size)
    if not known_mask.any():
        raise InputError("there are no known pixels near the mask to learn from")
    signals = np.where(known_mask[:, None], blocks, 0).mean(axis=1)
    means = signals.sum(axis=1, keepdims=True) / known_mask.sum(axis=1, keepdims=True).clip(1)
    signals = (signals - means) * known_mask
    signal_std = float(signals[known_mask].std()) or 1
    model = BetaProcess(
        (signals / signal_std).astype(np.float32),
        known_mask.astype(np.float32),
        settings.n_atoms,
        seed,
    )
    sweep_count = settings.iterations or FULL_TRAINING_BATCH_COUNT
    for sweep in range(1, sweep_count + 1):
        model.run_gibbs_sweep(len(signals))
        yield model.create_event(sweep / sweep_count, sweep, signal_std)
    atoms = model.atoms[model.active_atom_indices]
    unit_atoms: Floats = atoms / np.linalg.norm(atoms, axis=1, keepdims=True)
    return unit_atoms


def sample_intact_patches(
    image: Pixels,
    mask: Mask | None,
    exclusion_mask: Mask | None,
    patch_size: int,
    count: int,
    rng: np.random.Generator,
) -> Floats:
    """Sample up to `count` patches near `mask` that overlap neither mask.

    The result is (n, channels, patch_size**2), with values normalized to about 0 to 1.
    """
    if min(image.shape[:2]) < patch_size:
        return np.empty((0, image.shape[2], patch_size * patch_size), np.float32)
    origins = _sample_origins_near_mask(mask, image.shape, patch_size, 2 * count, rng)
    for unusable_mask in (mask, exclusion_mask):
        if unusable_mask is not None:
            origins = origins[patches.count_masked_pixels(unusable_mask, origins, patch_size) == 0]
    samples = patches.extract_patches(image, origins[:count], patch_size)
    if image.dtype.kind == "f":
        samples = samples[np.isfinite(samples).all(axis=(1, 2))]
    low, span = estimate_value_range(samples[:, :, 0])
    normalized: Floats = ((samples - low) / span).astype(np.float32, copy=False)
    return normalized


def _sample_origins_near_mask(
    mask: Mask | None, shape: tuple[int, ...], patch_size: int, count: int, rng: np.random.Generator
) -> Indices:
    """Sample up to `count` patch origins near `mask`, or anywhere if it is None or empty."""
    max_origin = np.subtract(shape[:2], patch_size)
    if mask is None or not (grid := OccupancyGrid(mask)).total_count:
        return rng.integers(max_origin + 1, size=(count, 2), dtype=np.intp)
    radius = PARAMETERS.sampling_radius_cells
    nearby_cells = ndimage.maximum_filter(np.pad(grid.counts > 0, radius), 2 * radius + 1)
    cells = rng.choice(np.argwhere(nearby_cells) - radius, count)
    origins: Indices = grid.origin + cells * CELL_SIZE + rng.integers(CELL_SIZE, size=(count, 2))
    return origins[((origins >= 0) & (origins <= max_origin)).all(axis=1)]


def normalize_patches(samples: Floats) -> Floats:
    """Centre each patch and scale it to a norm near 1, so that contrast does not set its weight."""
    centred = samples - samples.mean(axis=-1, keepdims=True)
    norms = np.sqrt(np.vecdot(centred, centred))[..., None]
    norm_floor = np.float32(PARAMETERS.contrast_floor * samples.shape[-1] ** 0.5)
    normalized: Floats = centred / (norms + norm_floor)
    return normalized


def adapt_initial_atoms(
    initial_atoms: Floats, signals: Floats, count: int, rng: np.random.Generator
) -> Floats:
    """Resample `initial_atoms` to the patch size of `signals`; truncate or extend to `count`."""
    source_size = isqrt(initial_atoms.shape[1])
    target_size = isqrt(signals.shape[1])
    atoms = initial_atoms[:count]
    if source_size != target_size:
        zoom = target_size / source_size
        atom_images = atoms.reshape(-1, source_size, source_size)
        atoms = ndimage.zoom(atom_images, (1, zoom, zoom), order=1).reshape(len(atoms), -1)
        atoms -= atoms.mean(axis=1, keepdims=True)
        atoms /= np.maximum(np.linalg.norm(atoms, axis=1, keepdims=True), np.float32(1e-6))
    if count > len(atoms):
        candidates = signals if len(signals) else atoms
        atoms = np.concatenate([atoms, initialize_atoms(candidates, count - len(atoms), rng)])
    return atoms
