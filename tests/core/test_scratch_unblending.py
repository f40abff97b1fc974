import numpy as np
import pytest
from scipy import ndimage

from inpaint_studio.core.events import run_to_completion
from inpaint_studio.core.unblending.scratches import unblend_scratches_steps


def unblend_scratch(opacity, ink, slope):
    """Return the RMS errors of a flat fill and of its correction, on grain under a scratch."""
    rows, columns = np.indices((150, 400))
    clean = np.random.default_rng(0).normal(120, 8, (150, 400, 1))
    profile = np.exp(-((rows - 20 - slope * columns) ** 2) / 3)
    mask = profile > 0.05
    observed = np.uint8(np.rint(clean + opacity * profile[..., None] * (ink - clean)))
    fill = np.where(mask[..., None], np.uint8(120), observed)
    result = fill.copy()
    run_to_completion(unblend_scratches_steps(observed, result, mask, (0, 255)))
    assert np.array_equal(result[~mask], observed[~mask])
    core = ndimage.binary_erosion(mask)
    return [np.sqrt(((image - clean)[core] ** 2).mean()) for image in (fill, result)]


@pytest.mark.parametrize("slope", [0, 0.3])
@pytest.mark.parametrize("ink", [0, 255])
def test_unblend_scratches_recovers_the_grain_under_a_translucent_scratch(ink, slope):
    fill_error, error = unblend_scratch(0.12, ink, slope)
    assert error < 0.5 * fill_error


@pytest.mark.parametrize("ink", [0, 255])
def test_unblend_scratches_keeps_the_fill_of_an_opaque_scratch(ink):
    fill_error, error = unblend_scratch(1, ink, 0.3)
    assert error == fill_error
