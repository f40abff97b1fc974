"""Random windows of a batch of examples."""

import torch
from torch import Tensor


def sample_window_origins(cell_weights: Tensor, cell_count: int) -> Tensor:
    """(N, 2) origins of square windows, each near a cell drawn in proportion to its weight."""
    side = cell_weights.shape[-1]
    indices = torch.multinomial(cell_weights.flatten(1), 1)
    centres = torch.cat([indices // side, indices % side], 1)
    offsets = torch.randint_like(centres, cell_count // 4, 3 * cell_count // 4)
    return (centres - offsets).clamp(0, side - cell_count)


def crop_windows(batch: Tensor, origins: Tensor, side: int) -> Tensor:
    rows, columns = (origins[..., None] + torch.arange(side, device=batch.device)).unbind(1)
    examples = torch.arange(len(batch), device=batch.device)[:, None, None]
    return batch[examples, :, rows[:, :, None], columns[:, None]].permute(0, 3, 1, 2)
