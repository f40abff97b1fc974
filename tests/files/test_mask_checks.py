import numpy as np
import pytest
from samples import create_hole_mask, draw_text, recode_as_jpeg
from scipy.ndimage import gaussian_filter
from skimage import data

from inpaint_studio.files.mask_checks import is_inverted, is_photograph

SHAPE = (320, 480)
BLACK = np.zeros((*SHAPE, 3), np.uint8)
TEXT = draw_text(BLACK, "\n".join(["The quick brown fox jumps over the dog"] * 10), 26)[0][..., 0]


def create_random_loss(fraction, block_size=1):
    blocks = np.random.default_rng(0).random(np.array(SHAPE) // block_size) < fraction
    return blocks.repeat(block_size, axis=0).repeat(block_size, axis=1)


@pytest.mark.parametrize(
    "name", ["astronaut", "camera", "coffee", "hubble_deep_field", "moon", "page", "rocket"]
)
def test_is_photograph_accepts_photographs(name):
    plane = np.atleast_3d(getattr(data, name)()).max(axis=2)
    assert is_photograph(plane)
    assert is_photograph(recode_as_jpeg(plane))


def test_is_photograph_accepts_a_small_subject_on_a_plain_background():
    for background in (0, 255):
        assert is_photograph(np.pad(data.chelsea()[..., 0], 300, constant_values=background))


@pytest.mark.parametrize("sigma", [0, 1, 3, 8, 25])
def test_is_photograph_rejects_feathered_and_compressed_masks(sigma):
    large_hole = np.uint8(255) * create_hole_mask(SHAPE, slice(60, 220), slice(100, 330))
    for plane in (TEXT, large_hole)[sigma > 1 :]:
        feathered = gaussian_filter(plane, sigma)
        assert not is_photograph(feathered)
        assert not is_photograph(recode_as_jpeg(feathered))


def test_is_photograph_rejects_labels_and_scattered_loss():
    assert not is_photograph(np.uint8(np.indices(SHAPE)[1] // 100 * 60))
    assert not is_photograph(recode_as_jpeg(np.uint8(255) * create_random_loss(0.5)))


@pytest.mark.parametrize(
    "mask",
    [
        TEXT > 50,
        create_hole_mask(SHAPE),
        create_hole_mask(SHAPE, slice(260, None), slice(None)),
        create_hole_mask(SHAPE, slice(64, 96), slice(32, 160)),
        gaussian_filter(np.float32(create_random_loss(0.001)), 1.5) > 0.02,
    ],
    ids=["text", "stroke", "banner", "aligned", "dust"],
)
def test_is_inverted_tells_a_mask_from_its_complement(mask):
    assert is_inverted(~mask)
    assert not is_inverted(mask)


@pytest.mark.parametrize(
    "mask",
    [
        *(create_random_loss(fraction) for fraction in (0.7, 0.9, 0.99)),
        *(create_random_loss(0.8, block_size) for block_size in (2, 8, 16)),
        np.indices(SHAPE)[0] % 4 > 0,
        create_hole_mask(SHAPE, slice(10, 310), slice(10, 470)),
    ],
)
def test_is_inverted_rejects_scattered_loss_and_large_holes(mask):
    assert not is_inverted(mask)
