import numpy as np
import pytest
from overlay_samples import blend_logo, draw_logo, load_photos
from samples import compute_psnr, recode_as_jpeg

from inpaint_studio import InputError, estimate_overlay, remove_overlay
from inpaint_studio.core.events import run_to_completion
from inpaint_studio.core.unblending.matting.consensus import Thumbnail, find_consensus
from inpaint_studio.core.unblending.matting.images import NormalizedImage, compute_gradients
from inpaint_studio.core.unblending.matting.poisson import integrate_in_mask
from inpaint_studio.files.decoded_image import DecodedImage
from inpaint_studio.workflows.known_overlays import fit_overlay_steps


def test_integrate_in_mask_matches_dense_least_squares():
    rng = np.random.default_rng(0)
    mask = np.pad(rng.random((5, 6)) < 0.8, 1)
    gradients = rng.normal(size=(2, 7, 8, 1))
    weights = rng.uniform(0.5, 2, (2, 7, 8))
    impulses = np.eye(mask.size)[mask.ravel()].reshape(-1, *mask.shape)
    matrix = np.transpose([(weights**0.5 * compute_gradients(x)).ravel() for x in impulses])
    expected = np.linalg.lstsq(matrix, (weights**0.5 * gradients[..., 0]).ravel())[0]
    assert integrate_in_mask(gradients, weights, mask)[mask, 0] == pytest.approx(expected, abs=2e-3)


def test_remove_overlay_fits_a_blend_in_linear_light():
    clean = load_photos()[4]
    damaged, mask = blend_logo(clean, draw_logo(), opacity=0.4, is_linear=True)
    assert compute_psnr(clean[mask], remove_overlay(damaged, overlay=draw_logo())[mask]) > 40


def test_fit_overlay_recognizes_a_nearly_opaque_blend_in_linear_light():
    damaged, mask = blend_logo(load_photos()[4], draw_logo(), opacity=0.85, is_linear=True)
    image = DecodedImage.from_pixels(damaged)
    matte = run_to_completion(fit_overlay_steps(image, damaged, draw_logo()))
    assert matte.is_linear
    assert np.quantile(matte.opacity[mask[matte.box.slices]], 0.9) == pytest.approx(0.85, abs=0.01)


def test_remove_overlay_keeps_16_bit_grey_and_its_precision():
    clean = load_photos()[4]
    damaged, mask = blend_logo(clean, draw_logo())
    result = remove_overlay(damaged[..., 1] * np.uint16(257), overlay=draw_logo())
    assert (result.dtype, result.shape) == (np.uint16, mask.shape)
    assert compute_psnr(clean[mask, 1], result[mask] / 257) > 40


def test_remove_overlay_fills_an_opaque_logo():
    clean = load_photos()[6]
    damaged, mask = blend_logo(clean, draw_logo(), opacity=1)
    result = remove_overlay(damaged, overlay=draw_logo(), texture=0)
    assert compute_psnr(clean[mask], result[mask]) > compute_psnr(clean[mask], damaged[mask]) + 15


def test_remove_overlay_leaves_no_ringing_on_a_plain_sky():
    clean = np.uint8(np.linspace((90, 140, 210), (130, 170, 225), 240)[:, None].repeat(320, axis=1))
    damaged, mask = blend_logo(clean, draw_logo(), opacity=0.7)
    result = remove_overlay(recode_as_jpeg(damaged), overlay=draw_logo())
    assert compute_psnr(recode_as_jpeg(clean)[mask], result[mask]) > 38


def test_remove_overlay_ignores_a_logo_that_matches_only_in_part():
    damaged, _ = blend_logo(load_photos()[4], draw_logo("Ann Fox"))
    assert np.array_equal(remove_overlay(damaged, overlay=draw_logo("Ann Bay")), damaged)


def test_estimate_overlay_rejects_photos_that_share_nothing():
    with pytest.raises(InputError, match="the 5 photos share no overlay"):
        estimate_overlay(iter(load_photos()[:5]))


def test_find_consensus_aligns_a_minority_of_portraits():
    photos = [np.rot90(x, int(i in (1, 3, 5))).copy() for i, x in enumerate(load_photos())]
    cases = [blend_logo(photo, draw_logo()) for photo in photos]
    thumbnails = [Thumbnail.from_image(NormalizedImage(damaged)) for damaged, _ in cases]
    bounds_by_index = find_consensus(thumbnails, 4)
    offsets = {
        tuple(np.argwhere(mask)[0] - bounds_by_index[index][:2])
        for index, (_, mask) in enumerate(cases)
    }
    assert len(offsets) == 1
