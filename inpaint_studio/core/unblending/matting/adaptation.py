"""Adapting a periodic matte to each of its repeats.

Repeats are drawn on whole pixels, so they stray from the lattice by a fraction of one. A local
regression, as in Lucas-Kanade optical flow, fits the shift, sharpness and opacity near each point.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from inpaint_studio.core.arrays import Floats
from inpaint_studio.core.resampling import upsample_bilinear
from inpaint_studio.core.unblending.matting.images import LEVEL, compute_gradients
from inpaint_studio.core.unblending.matting.matte import Matte


@dataclass(frozen=True)
class AdaptationParameters:
    window_std: float = 2.2  # blocks
    prior_stds: tuple[float, ...] = (0.15, 0.15, 0.03, 0.02)  # shifts in pixels, blur, opacity
    limits: tuple[float, ...] = (0.8, 0.8, 0.2, 1)  # in the same units
    min_edge_fraction: float = 0.1  # of the matte's strongest edge
    iteration_count: int = 3


PARAMETERS = AdaptationParameters()
DERIVATIVE_KERNEL = np.array([-1, 9, -45, 0, 45, -9, 1], np.float32) / 60
BASIS_SIZE = 4


def adapt_matte(matte: Matte, observed: Floats, block_size: int) -> Matte:
    """Fit `matte` to the (H, W, C) `observed`, with parameters for each block of `block_size`."""
    planes = np.stack([matte.opacity, matte.premultiplied_ink.mean(axis=2)])
    strengths = abs(compute_gradients(planes[0]))
    is_edge = strengths > max(PARAMETERS.min_edge_fraction * float(strengths.max()), LEVEL)
    if not is_edge.any():
        return matte
    brightness = observed.mean(axis=2)
    photo = ((brightness - planes[1]) / np.maximum(1 - planes[0], 0.1)).clip(0, 1)
    _, rows, columns = np.nonzero(is_edge)
    background = ndimage.uniform_filter(photo, 5)[rows, columns]

    def predict_differences(opacity: Floats, ink: Floats) -> Floats:
        ink_steps, opacity_steps = (compute_gradients(x)[is_edge] for x in (ink, opacity))
        return np.asarray(ink_steps - background * opacity_steps)

    jacobian = np.stack([predict_differences(*terms) for terms in _compute_basis(planes)], axis=1)
    residuals = compute_gradients(brightness)[is_edge] - jacobian[:, -1]
    roughness = np.square(compute_gradients(photo)).mean(axis=0)
    variances = ndimage.uniform_filter(roughness, 9)[rows, columns].clip(0) + LEVEL**2
    grid_shape = (-(-len(photo) // block_size), -(-photo.shape[1] // block_size))
    block_indices = rows // block_size * grid_shape[1] + columns // block_size
    fields = _solve_locally(jacobian, residuals, variances, block_indices, grid_shape)
    source = np.stack([matte.opacity, *np.moveaxis(matte.premultiplied_ink, 2, 0)])
    result = source.copy()
    for field, terms in zip(np.moveaxis(fields, 2, 0), _compute_basis(source), strict=True):
        result += upsample_bilinear(field, block_size, photo.shape) * terms
    result *= ndimage.maximum_filter(matte.support_mask, 3)
    return replace(matte, opacity=result[0], premultiplied_ink=np.moveaxis(result[1:], 0, 2))


def _compute_basis(planes: Floats) -> list[Floats]:
    """Return the derivatives of (n, H, W) `planes` by both shifts, the blur and the opacity."""
    slopes = [ndimage.correlate1d(planes, DERIVATIVE_KERNEL, axis) for axis in (1, 2)]
    return [*slopes, ndimage.laplace(planes, axes=(1, 2)), planes]


def _solve_locally(
    jacobian: Floats,
    residuals: Floats,
    variances: Floats,
    block_indices: np.ndarray,
    grid_shape: tuple[int, int],
) -> Floats:
    """Return the (rows, columns, 4) parameters of a robust regression in a Gaussian window."""
    block_count = grid_shape[0] * grid_shape[1]
    augmented = np.column_stack([jacobian, residuals])
    products = (jacobian[:, :, None] * augmented[:, None]).reshape(len(jacobian), -1)
    prior = np.diag(np.power(PARAMETERS.prior_stds, -2))
    limits = np.array(PARAMETERS.limits)
    errors = residuals
    for _ in range(PARAMETERS.iteration_count):
        weights = 1 / (2 * variances + errors**2)
        sums = [np.bincount(block_indices, weights * x, block_count) for x in products.T]
        systems = ndimage.gaussian_filter(
            np.transpose(sums).reshape(*grid_shape, BASIS_SIZE, -1),
            PARAMETERS.window_std,
            axes=(0, 1),
        )
        systems *= 2 * np.pi * PARAMETERS.window_std**2
        fields = np.linalg.solve(systems[..., :-1] + prior, systems[..., -1:])[..., 0]
        fields = fields.clip(-limits, limits)
        errors = residuals - (jacobian * fields.reshape(-1, BASIS_SIZE)[block_indices]).sum(axis=1)
    return fields.astype(np.float32)
