import numpy as np
import pytest
from samples import load_cat_image
from skimage import metrics

from inpaint_studio.core.quality import ROWS_PER_STRIP, compute_psnr, compute_ssim


@pytest.mark.parametrize("first_changed_row", [0, ROWS_PER_STRIP + 10])
def test_metrics_over_strips_equal_those_of_the_whole_image(first_changed_row):
    reference = load_cat_image(300, 90)
    result = reference.copy()
    result[first_changed_row:] = np.roll(reference, 1, axis=1)[first_changed_row:]
    expected_ssim = metrics.structural_similarity(reference, result, channel_axis=2)
    assert compute_ssim(reference, result) == pytest.approx(expected_ssim, abs=1e-5)
    expected_psnr = metrics.peak_signal_noise_ratio(reference, result)
    assert compute_psnr(reference, result) == pytest.approx(expected_psnr)


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 9, 3), (9, 4, 3)])
def test_compute_ssim_accepts_an_image_smaller_than_its_window(shape):
    reference = np.full(shape, 0.8)
    luminance_term = (2 * 0.8 * 0.4 + 0.01**2) / (0.8**2 + 0.4**2 + 0.01**2)
    assert compute_ssim(reference, reference / 2) == pytest.approx(luminance_term, abs=1e-3)


def test_metrics_of_identical_images_are_maximal():
    image = load_cat_image()
    assert compute_psnr(image, image) == np.inf
    assert compute_ssim(image, image) == 1
