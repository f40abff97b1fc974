"""Integrating a noisy gradient field that is zero outside a mask."""

import numpy as np
import scipy

from inpaint_studio.core.arrays import Floats, Mask
from inpaint_studio.core.unblending.matting.images import compute_divergence

MAX_SOLVER_ITERATION_COUNT = 400


def integrate_in_mask(gradients: Floats, weights: Floats, mask: Mask) -> Floats:
    """Minimize `sum(weights * (gradient(x) - gradients)**2)` over x that is 0 outside `mask`.

    `gradients` is (2, H, W, C), `weights` is (2, H, W), and the result is (H, W, C).
    """
    weights = weights.astype(np.float64)
    weights[0, -1] = 0
    weights[1, :, -1] = 0
    width = mask.shape[1]
    vertical, horizontal = weights.reshape(2, -1)
    diagonal = vertical + horizontal + np.roll(vertical, width) + np.roll(horizontal, 1) + 1e-9
    off_diagonals = [-vertical[:-width], -horizontal[:-1]]
    laplacian = scipy.sparse.diags_array(
        [diagonal, *off_diagonals, *off_diagonals], offsets=[0, width, 1, -width, -1], format="csr"
    )
    indices = np.flatnonzero(mask)
    laplacian = laplacian[indices][:, indices]
    preconditioner = scipy.sparse.diags_array(1 / diagonal[indices])
    sources = -compute_divergence(weights[..., None] * gradients)[mask]
    field = np.zeros(gradients.shape[1:], np.float32)
    for channel, source in enumerate(sources.T):
        field[mask, channel] = scipy.sparse.linalg.cg(
            laplacian, source, rtol=1e-4, maxiter=MAX_SOLVER_ITERATION_COUNT, M=preconditioner
        )[0]
    return field
