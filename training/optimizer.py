"""Muon (Jordan et al., 2024) for hidden convolutions, and Adam for all other parameters."""

from collections import defaultdict

import torch
from torch import Tensor, nn

MOMENTUM = 0.95
WEIGHT_DECAY = 0.03
ADAM_RATE_FACTOR = 0.25


def orthogonalize(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz iterations on a batch of matrices."""
    result = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    result = result.bfloat16() if result.is_cuda else result
    for _ in range(5):
        gram = result @ result.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        result = torch.baddbmm(result, polynomial, result, beta=3.4445)
    return result.float()


class MuonAdam:
    """Convolutions with "body" in their name take Muon's step."""

    def __init__(self, model: nn.Module) -> None:
        self._parameters = [
            parameter for parameter in model.parameters() if parameter.requires_grad
        ]
        # Layers with as many filters are orthogonalized in one batch, padded with zeros, which
        # change no singular vector.
        self._groups: dict[int, list[Tensor]] = defaultdict(list)
        others = []
        for name, parameter in model.named_parameters():
            is_hidden = parameter.ndim == 4 and "body" in name
            (self._groups[len(parameter)] if is_hidden else others).append(parameter)
        self._momenta: dict[int, Tensor] = {}
        self._adam = torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.01, fused=True)

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Update with the gradient normalized to length 1, so that no batch can derail training."""
        gradients = [parameter.grad for parameter in self._parameters]
        torch._foreach_div_(gradients, nn.utils.get_total_norm(gradients) + 1e-12)
        self._adam.param_groups[0]["lr"] = ADAM_RATE_FACTOR * learning_rate
        self._adam.step()
        for filter_count, weights in self._groups.items():
            column_count = max(weight[0].numel() for weight in weights)
            stack = weights[0].new_zeros(len(weights), filter_count, column_count)
            views = [
                matrix[:, : weight[0].numel()].unflatten(1, weight.shape[1:])
                for matrix, weight in zip(stack, weights, strict=True)
            ]
            torch._foreach_copy_(views, [weight.grad for weight in weights])
            momentum = self._momenta.setdefault(filter_count, torch.zeros_like(stack))
            momentum.lerp_(stack, 1 - MOMENTUM)
            stack.copy_(orthogonalize(stack.lerp(momentum, MOMENTUM)))
            torch._foreach_mul_(weights, 1 - WEIGHT_DECAY * learning_rate)
            torch._foreach_add_(weights, views, alpha=-learning_rate)
