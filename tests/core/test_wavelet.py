import numpy as np
import pytest
import pywt
from samples import compute_psnr, load_cat_image
from skimage import data

from inpaint_studio import InputError, wavelet
from inpaint_studio.core.wavelet.transform import WaveletTransform

CAMERA_IMAGE = data.camera()[120:184, 220:284].astype(float)
BRICK_IMAGE = data.brick()[:64, :64].astype(float)


def test_decompose_matches_pywavelets():
    image = np.random.default_rng(0).random((21, 30))
    approximation, (horizontal, vertical, diagonal) = pywt.dwt2(image, "bior4.4", "reflect")
    expected_bands = {"LL1": approximation, "HL1": vertical, "LH1": horizontal, "HH1": diagonal}
    coefficients = wavelet.decompose(image, 1)
    band_slices = wavelet.bands(image.shape, 1)
    for name, expected in expected_bands.items():
        band = coefficients[band_slices[name]]
        assert band == pytest.approx(expected[2 : 2 + band.shape[0], 2 : 2 + band.shape[1]])


@pytest.mark.parametrize("seed", range(12))
def test_transform_satisfies_inverse_and_adjoint_identities_at_any_shape(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.choice([1, 2, 3, 5, 16, 37], 2))
    levels = int(rng.integers(8))
    x, y = rng.random((2, *shape))
    transform = WaveletTransform(shape, levels)
    assert wavelet.reconstruct(wavelet.decompose(x, levels), levels) == pytest.approx(x, abs=1e-9)
    assert np.vdot(transform.inverse(x), y) == pytest.approx(
        np.vdot(x, transform.inverse_adjoint(y))
    )
    assert np.vdot(transform.forward(x), y) == pytest.approx(
        np.vdot(x, transform.forward_adjoint(y))
    )


@pytest.mark.parametrize(
    ("image", "min_gain_over_tv_db"),
    [(CAMERA_IMAGE, 0), (BRICK_IMAGE, 3)],
    ids=["edges", "pattern"],
)
def test_recover_improves_psnr_and_preserves_received_coefficients(image, min_gain_over_tv_db):
    coefficients = wavelet.decompose(image, 1)
    loss_mask = wavelet.lose((64, 64), 1, share=0.5)
    received = np.where(loss_mask, np.nan, coefficients)
    psnrs = {}
    for method in ("tv", "beta-process", "refined"):
        result = wavelet.recover(received, loss_mask, 1, method=method)
        preserved = wavelet.decompose(result, 1)[~loss_mask]
        assert preserved == pytest.approx(coefficients[~loss_mask], abs=1e-7)
        psnrs[method] = compute_psnr(image, result)
    damaged_psnr = compute_psnr(image, wavelet.reconstruct(coefficients * ~loss_mask, 1))
    assert min(psnrs.values()) > damaged_psnr + 10
    assert psnrs["refined"] > psnrs["tv"] + min_gain_over_tv_db


@pytest.mark.parametrize("method", ["tv", "refined"])
def test_recover_denoises_when_noise_is_given(method):
    noisy = wavelet.decompose(CAMERA_IMAGE, 1) + np.random.default_rng(0).normal(0, 15, (64, 64))
    loss_mask = wavelet.lose((64, 64), 1, share=0.2)
    baseline = wavelet.recover(noisy, loss_mask, 1, method=method, noise=0)
    denoised = wavelet.recover(noisy, loss_mask, 1, method=method, noise=15)
    assert compute_psnr(CAMERA_IMAGE, denoised) > compute_psnr(CAMERA_IMAGE, baseline) + 1


@pytest.mark.parametrize("method", ["tv", "beta-process", "refined"])
def test_recover_preserves_the_value_range_of_a_small_uint16_colour_image(method):
    image = load_cat_image(20, 27).astype(np.uint16) * 257
    loss_mask = wavelet.lose((20, 27), 2, share=0.3)
    result = wavelet.recover(wavelet.decompose(image, 2), loss_mask, 2, method=method)
    assert compute_psnr(image / 257, result / 257) > 25


def test_lose_is_limited_to_region_and_bands():
    band_slices = wavelet.bands((64, 64), 2)
    loss_mask = wavelet.lose((64, 64), 2, share=1, region=(16, 32, 32, 64), bands=["LL2", "HH1"])
    assert loss_mask[band_slices["LL2"]][4:8, 8:].all()
    assert loss_mask[band_slices["HH1"]][8:16, 16:].all()
    assert loss_mask.sum() == 32 + 128


def test_lose_blocks_pattern_masks_whole_blocks():
    blocks = wavelet.lose((64, 64), 2, pattern="blocks", share=0.5).reshape(8, 8, 8, 8)
    assert set(blocks.mean(axis=(1, 3)).ravel()) == {0, 1}


def test_recover_error_names_mismatched_shapes():
    with pytest.raises(InputError, match=r"\(8, 9\).*\(8, 8\)"):
        wavelet.recover(np.zeros((8, 8)), np.zeros((8, 9)), 1)
