"""The coefficients whose image has the least total variation (Chan, Shen and Zhou, 2006).

Without noise, the received coefficients are fixed. With noise, the objective is

    sum over received coefficients of (change / noise_std)^2 / 2 + smoothing_weight * TV / noise_std
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from inpaint_studio.core.arrays import Floats, Mask
from inpaint_studio.core.parallel import kernel
from inpaint_studio.core.wavelet.transform import WaveletTransform

ITERATIONS_PER_PROGRESS_REPORT = 10
UNBOUNDED_NORM = np.float32(1e15)


@dataclass(frozen=True)
class TotalVariationParameters:
    smoothing_weight: float = 0.45
    # Multiplies the primal step size and divides the dual one; for an image from 0 to 1.
    step_balance: float = 0.04
    power_iteration_count: int = 20
    squared_norm_safety_factor: float = 1.15  # power iteration underestimates the norm
    # The initial interpolation of the coarsest band: Gaussian widths in coefficients, and the
    # weight of the previous, wider estimate at each width.
    interpolation_sigmas: tuple[float, ...] = (16, 4, 1.5, 0.7)
    previous_estimate_weight: float = 0.02


PARAMETERS = TotalVariationParameters()


def initialize_coefficients(
    received: Floats, loss_mask: Mask, transform: WaveletTransform
) -> Floats:
    """Interpolate lost coefficients in the coarsest band, and set lost detail coefficients to 0."""
    coefficients = received * ~loss_mask
    coarsest_band = (slice(None), *transform.bands[0].box.slices)
    values = coefficients[coarsest_band]
    weights = np.float32(~loss_mask[coarsest_band])
    received_counts = weights.sum(axis=(1, 2), keepdims=True)
    estimate = values.sum(axis=(1, 2), keepdims=True) / np.maximum(received_counts, 1)
    previous_weight = PARAMETERS.previous_estimate_weight
    for sigma in PARAMETERS.interpolation_sigmas:
        value_sum = ndimage.gaussian_filter(values, sigma, axes=(1, 2))
        weight_sum = ndimage.gaussian_filter(weights, sigma, axes=(1, 2))
        estimate = (value_sum + previous_weight * estimate) / (weight_sum + previous_weight)
    coefficients[coarsest_band] = np.where(loss_mask[coarsest_band], estimate, values)
    return coefficients


def minimize_total_variation(
    coefficients: Floats,
    loss_mask: Mask,
    transform: WaveletTransform,
    noise_std: float,
    iteration_count: int,
) -> Iterator[float]:
    """Update (C, H, W) `coefficients` in place by preconditioned Chambolle-Pock; yield progress."""
    # A coarse coefficient contributes small gradients, so it can take a longer step.
    preconditioner = 2**transform.depth * (loss_mask | (noise_std > 0))
    operator_norm = _estimate_operator_norm(preconditioner, transform)
    primal_steps = np.float32(PARAMETERS.step_balance / operator_norm) * preconditioner
    dual_step = np.float32(1 / (PARAMETERS.step_balance * operator_norm))
    received = coefficients.copy()
    extrapolated = coefficients.copy()
    smoothing = np.float32(PARAMETERS.smoothing_weight * noise_std or 1)
    data_weights = primal_steps * ~loss_mask / smoothing
    dual = np.zeros((2, *coefficients.shape), np.float32)
    negative_divergence = np.empty_like(coefficients)
    for iteration in range(1, iteration_count + 1):
        image = transform.inverse(extrapolated)
        _update_dual(image, dual_step, np.float32(1), dual, negative_divergence)
        update = transform.inverse_adjoint(negative_divergence)
        update *= primal_steps
        if noise_std:
            update = (update + data_weights * (coefficients - received)) / (1 + data_weights)
        coefficients -= update
        np.subtract(coefficients, update, out=extrapolated)
        if iteration % ITERATIONS_PER_PROGRESS_REPORT == 0:
            yield iteration / iteration_count


def _estimate_operator_norm(preconditioner: Floats, transform: WaveletTransform) -> float:
    """Estimate an upper bound on the preconditioned gradient's norm, by power iteration."""
    vector = np.random.default_rng(0).standard_normal(preconditioner.shape, np.float32)
    negative_divergence = np.empty_like(vector)
    eigenvalue = 1.0
    for _ in range(PARAMETERS.power_iteration_count):
        dual = np.zeros((2, *vector.shape), np.float32)
        image = transform.inverse(vector)
        _update_dual(image, np.float32(1), UNBOUNDED_NORM, dual, negative_divergence)
        vector = preconditioner * transform.inverse_adjoint(negative_divergence)
        eigenvalue = float(np.sqrt((vector * vector).sum())) or 1.0
        vector /= eigenvalue
    return float(np.sqrt(PARAMETERS.squared_norm_safety_factor * eigenvalue))


@kernel
def _update_dual(
    image: Floats,
    step_size: np.float32,
    max_norm: np.float32,
    dual: Floats,
    negative_divergence: Floats,
) -> None:
    """Add `step_size` times the gradient of `image` to `dual`, and write `negative_divergence`.

    `dual` is (2, C, H, W), vertical then horizontal. At each pixel it is projected onto the ball
    of radius `max_norm`, jointly over all channels.
    """
    channel_count, height, width = image.shape
    scales = np.empty(width, np.float32)  # holds the squared norms first
    for y in range(height):
        below = min(y + 1, height - 1)
        above = max(y - 1, 0)
        for x in range(width):
            scales[x] = 1e-30
        for channel in range(channel_count):
            for x in range(width):
                difference = image[channel, below, x] - image[channel, y, x]
                dual[0, channel, y, x] += step_size * difference
            for x in range(width - 1):
                difference = image[channel, y, np.uintp(x + 1)] - image[channel, y, x]
                dual[1, channel, y, x] += step_size * difference
            for x in range(width):
                scales[x] += dual[0, channel, y, x] ** 2 + dual[1, channel, y, x] ** 2
        for x in range(width):
            scales[x] = min(max_norm / np.sqrt(scales[x]), np.float32(1))
        for channel in range(channel_count):
            for x in range(width):
                dual[0, channel, y, x] *= scales[x]
                dual[1, channel, y, x] *= scales[x]
            for x in range(width):
                inflow = dual[0, channel, above, x] * np.float32(y > 0)
                negative_divergence[channel, y, x] = (
                    inflow - dual[0, channel, y, x] - dual[1, channel, y, x]
                )
            for x in range(width - 1):
                negative_divergence[channel, y, np.uintp(x + 1)] += dual[1, channel, y, x]
