"""Wavelet recovery in windows, which are made small here."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from samples import compute_psnr, load_cat_image

from inpaint_studio import wavelet
from inpaint_studio.core.errors import InputError
from inpaint_studio.core.wavelet import recovery, tiles


def set_window_size(monkeypatch, size):
    monkeypatch.setattr(tiles, "PARAMETERS", replace(tiles.PARAMETERS, window_size_pixels=size))


@pytest.mark.parametrize(
    ("method", "levels", "noise", "window_size"),
    [("refined", 1, 0, 100), ("tv", 0, 0, 100), ("tv", 2, 10, 100), ("tv", 5, 0, 128)],
)
def test_recover_in_tiles_matches_whole_recovery(monkeypatch, method, levels, noise, window_size):
    image = np.float64(load_cat_image(117, 163)[..., : 1 if method == "refined" else 3])
    coefficients = wavelet.decompose(image, levels)
    coefficients += np.random.default_rng(0).normal(0, noise, image.shape)
    loss_mask = wavelet.lose(image.shape, levels, share=0.4)
    received = np.where(loss_mask[..., None], np.nan, coefficients)
    expected = wavelet.recover(received, loss_mask, levels, method=method, noise=noise)
    set_window_size(monkeypatch, window_size)
    result = wavelet.recover(received, loss_mask, levels, method=method, noise=noise)
    assert not np.array_equal(result, expected)
    assert compute_psnr(image, result) > compute_psnr(image, expected) - 0.3
    if not noise:
        preserved = wavelet.decompose(result, levels)[~loss_mask]
        assert np.allclose(preserved, coefficients[~loss_mask], atol=1e-7, rtol=0)


@pytest.mark.parametrize("shape", [(1, 11000), (3001, 5), (201, 301)])
def test_recover_in_tiles_fills_a_loss_wider_than_a_window(monkeypatch, shape):
    set_window_size(monkeypatch, 100)
    parameters = replace(recovery.PARAMETERS, tv_iteration_count=10)
    monkeypatch.setattr(recovery, "PARAMETERS", parameters)
    image = np.full(shape, 180, np.float32)
    region = (0, 0, max(shape[0] * 3 // 4, 1), shape[1] * 3 // 4)
    loss_mask = wavelet.lose(shape, 1, share=1, region=region)
    result = wavelet.recover(wavelet.decompose(image, 1), loss_mask, 1, method="tv")
    assert abs(result - 180).max() < 1


def test_recover_memory_is_a_small_multiple_of_the_result(monkeypatch):
    set_window_size(monkeypatch, 64)
    monkeypatch.setattr(tiles, "PARAMETERS", replace(tiles.PARAMETERS, max_preview_pixel_count=0))
    coefficients = wavelet.decompose(np.float32(np.tile(load_cat_image(), (10, 10, 1))), 1)
    loss_mask = wavelet.lose(coefficients.shape, 1, region=(40, 40, 60, 60))
    wavelet.recover(coefficients[:32, :32], np.eye(32), 1)  # compiles the kernels
    tracemalloc.start()
    try:
        wavelet.recover(coefficients, loss_mask, 1)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 2.5 * coefficients.nbytes


def test_recover_steps_accepts_24_megapixels_and_names_its_limit():
    wavelet.recover_steps(np.zeros((4000, 6000), np.float32), np.zeros((4000, 6000), bool), 5)
    too_large = np.broadcast_to(0, (6000, 6000))
    with pytest.raises(InputError, match="up to 32 megapixels"):
        wavelet.recover_steps(too_large, too_large, 1)
