"""The beta process on the 8x8 blocks of an image, adding the 64 grid offsets one at a time."""

from dataclasses import dataclass

import numpy as np

from inpaint_studio.core import patches
from inpaint_studio.core.arrays import Floats, Indices, Mask
from inpaint_studio.core.events import EventGenerator
from inpaint_studio.core.learn.beta_process import BetaProcess
from inpaint_studio.core.parallel import serial_blas

BLOCK_SIZE = 8  # pixels


@dataclass(frozen=True)
class BlockSamplingParameters:
    max_atoms_per_channel: int = 64  # counted for at most two channels
    averaged_sweep_count: int = 16  # final sweeps whose mean estimates the posterior mean
    full_weight_pixel_count: int = 8  # a block with fewer known pixels has a lower weight
    # The maximum number of intact blocks. With fewer blocks in all, each offset gets more sweeps.
    target_block_count: int = 8000
    max_sweeps_per_offset: int = 4


PARAMETERS = BlockSamplingParameters()


def estimate_posterior_mean_steps(
    planes: Floats, known_mask: Mask, seed: int, denoise: bool = False
) -> EventGenerator[Floats]:
    """Estimate the posterior mean of (C, H, W) `planes`; NaN where no block has a known value.

    Intact blocks only train the atoms, so they are subsampled unless `denoise` is true.
    """
    channel_count, height, width = planes.shape
    padding = [(0, 0), (0, max(BLOCK_SIZE - height, 0)), (0, max(BLOCK_SIZE - width, 0))]
    known_mask = np.pad(np.broadcast_to(known_mask, planes.shape), padding)
    planes = np.where(known_mask, np.pad(planes, padding), np.float32(0))
    if not known_mask.any():
        return np.full((channel_count, height, width), np.nan, np.float32)
    origins = patches.compute_grid_origins(known_mask.max(axis=0), BLOCK_SIZE, 1)
    if not denoise:
        origins = _subsample_intact_blocks(origins, ~known_mask.all(axis=0), seed)
    grid_offsets = origins[:, 0] % BLOCK_SIZE * BLOCK_SIZE + origins[:, 1] % BLOCK_SIZE
    origins = origins[np.argsort(grid_offsets, kind="stable")]

    blocks = patches.extract_patches(np.moveaxis(planes, 0, 2), origins, BLOCK_SIZE)
    block_masks = patches.extract_patches(np.moveaxis(known_mask, 0, 2), origins, BLOCK_SIZE)
    block_masks = block_masks.astype(np.float32)
    known_counts = block_masks.sum(axis=2, keepdims=True)
    means = blocks.sum(axis=2, keepdims=True) / np.maximum(known_counts, 1)
    channel_stds = [
        plane[mask].std() for plane, mask in zip(planes, known_mask, strict=True) if mask.any()
    ]
    signal_std = max(np.float32(np.mean(channel_stds)), np.float32(1e-6))
    signals = ((blocks - means) * block_masks / signal_std).reshape(len(origins), -1)
    max_atom_count = PARAMETERS.max_atoms_per_channel * min(channel_count, 2)
    model = BetaProcess(signals, block_masks.reshape(signals.shape), max_atom_count, seed)

    block_counts = _schedule_sweeps(grid_offsets)
    total_work = sum(block_counts)
    completed_work = 0
    reconstruction_sum = signals  # reuses the buffer, which the model has copied
    reconstruction_sum[:] = 0
    for sweep, block_count in enumerate(block_counts, 1):
        model.run_gibbs_sweep(block_count)
        if sweep > len(block_counts) - PARAMETERS.averaged_sweep_count:
            with serial_blas():
                reconstruction_sum += model.codes @ model.atoms
        completed_work += block_count
        progress = completed_work / total_work
        yield model.create_event(progress, sweep, float(signal_std), channel_count)

    weights = np.minimum(known_counts, PARAMETERS.full_weight_pixel_count)
    scale = signal_std / PARAMETERS.averaged_sweep_count
    weighted_blocks = (reconstruction_sum.reshape(blocks.shape) * scale + means) * weights
    flat_indices = patches.compute_flat_indices(origins, BLOCK_SIZE, planes.shape[2]).ravel()
    for channel, plane in enumerate(planes.reshape(channel_count, -1)):
        pixel_weights = weights[:, channel].repeat(BLOCK_SIZE**2)
        weight_sum = np.bincount(flat_indices, pixel_weights, plane.size)
        value_sum = np.bincount(flat_indices, weighted_blocks[:, channel].ravel(), plane.size)
        plane[:] = value_sum / np.where(weight_sum, weight_sum, np.nan)
    return planes[:, :height, :width]


def _schedule_sweeps(grid_offsets: Indices) -> list[int]:
    """List the block count of each sweep, given the grid offset of each block."""
    block_count = len(grid_offsets)
    sweeps_per_offset = min(
        max(PARAMETERS.target_block_count // block_count, 1), PARAMETERS.max_sweeps_per_offset
    )
    burn_in = np.unique_counts(grid_offsets).counts.cumsum().repeat(sweeps_per_offset)
    return [*burn_in.tolist(), *[block_count] * PARAMETERS.averaged_sweep_count]


def _subsample_intact_blocks(origins: Indices, hole_mask: Mask, seed: int) -> Indices:
    """Keep all blocks that overlap `hole_mask`, and a random subset of the others."""
    is_kept = patches.count_masked_pixels(hole_mask, origins, BLOCK_SIZE) > 0
    intact_indices = np.random.default_rng(seed).permutation(np.flatnonzero(~is_kept))
    is_kept[intact_indices[: PARAMETERS.target_block_count]] = True
    return origins[is_kept]
