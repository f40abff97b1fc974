import doctest

import numpy as np
import pytest
from samples import create_hole_mask, load_cat_image
from scipy import sparse
from scipy.sparse.linalg import spsolve

from inpaint_studio import InputError
from inpaint_studio.workflows import retouch
from inpaint_studio.workflows.retouch import clone_region

ROWS, COLUMNS = np.indices((200, 300))
OFFSET = (20, 60)
MASKS = {
    "speck": np.hypot(ROWS - 50, COLUMNS - 50) < 4,
    "disc": np.hypot(ROWS - 90, COLUMNS - 100) < 80,
    "ring": abs(np.hypot(ROWS - 90, COLUMNS - 100) - 70) < 9,
    "corner": (ROWS < 130) & (COLUMNS < 170),
    "noise": (np.random.default_rng(0).random(ROWS.shape) < 0.6) & (ROWS < 170) & (COLUMNS < 200),
}


def solve_poisson_directly(image, mask, offset):
    """Minimize the squared difference from the source's gradients, over the whole grid's edges."""
    source = np.roll(image, np.negative(offset), (0, 1)).reshape(mask.size, -1)
    height, width = mask.shape
    row_differences, column_differences = (
        sparse.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(n - 1, n)) for n in mask.shape
    )
    gradient = sparse.vstack(
        [
            sparse.kron(row_differences, sparse.eye_array(width)),
            sparse.kron(sparse.eye_array(height), column_differences),
        ]
    ).tocsc()
    known = np.where(mask[..., None], 0, image).reshape(mask.size, -1)
    operator = gradient[:, mask.ravel()]
    return spsolve(operator.T @ operator, operator.T @ (gradient @ (source - known)))


@pytest.mark.parametrize("name", MASKS)
def test_clone_region_heals_like_a_direct_poisson_solver(name):
    image = load_cat_image(200, 300).astype(float)
    result = clone_region(image, MASKS[name], OFFSET)
    assert abs(result[MASKS[name]] - solve_poisson_directly(image, MASKS[name], OFFSET)).max() < 0.3
    assert np.array_equal(result[~MASKS[name]], image[~MASKS[name]])


@pytest.mark.parametrize("dtype", ["u1", "u2", ">u2", "f2", "f4", "f8"])
@pytest.mark.parametrize("channel_shape", [(), (1,), (4,), (7,)])
def test_clone_region_copies_exactly_and_heals_a_brightness_step(dtype, channel_shape):
    texture = np.random.default_rng(0).integers(100, size=(20, 30, *channel_shape))
    expected = np.concatenate([texture, texture + 101], axis=1).astype(dtype)
    mask = create_hole_mask(expected.shape, slice(5, 15), slice(5, 25))
    damaged = expected.copy()
    damaged[mask] = 255
    healed = clone_region(damaged, mask, (0, 30))
    assert healed.dtype == expected.dtype
    np.testing.assert_allclose(healed, expected, atol=1e-3)
    cloned = clone_region(damaged, mask, (0, 30), heal=False)
    assert np.array_equal(cloned[mask], expected[mask] + 101)


def test_clone_region_clips_instead_of_wrapping_around():
    image = np.array([[250, 0, 250, 10, 90, 10]], np.uint8)
    assert clone_region(image, image == 0, (0, 3))[0, 1] == 255


def test_clone_region_ignores_border_values_that_are_not_finite():
    image = np.repeat([[1.0] * 10 + [3.0] * 10], 10, axis=0)
    mask = create_hole_mask(image.shape, slice(3, 7), slice(3, 7))
    image[mask] = image[2, 4] = np.nan
    image[7, 14] = np.inf
    np.testing.assert_allclose(clone_region(image, mask, (0, 10))[mask], 1, atol=1e-5)


@pytest.mark.parametrize("mask_value", [True, False])
def test_clone_region_returns_a_copy_for_a_full_or_empty_mask(mask_value):
    image = load_cat_image()
    result = clone_region(image, np.full(image.shape[:2], mask_value), (0, 0))
    assert np.array_equal(result, image)
    assert not np.shares_memory(result, image)


@pytest.mark.parametrize(
    ("offset", "message"),
    [
        ((-41, 5), r"nearest valid offset is \(-40, 5\)"),
        ((0, 10**30), r"nearest valid offset is \(0, 70\)"),
        ((1.5, 2), "two integers"),
        ((1, 2, 3), "two integers"),
        (None, "two integers"),
    ],
)
def test_clone_region_rejects_an_invalid_offset(offset, message):
    with pytest.raises(InputError, match=message):
        clone_region(load_cat_image(), create_hole_mask((120, 160)), offset)


def test_clone_region_docstring_example_runs():
    assert doctest.testmod(retouch) == (0, 2)
