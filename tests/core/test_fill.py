import numpy as np
import pytest
from PIL import Image, ImageDraw
from samples import compute_psnr, create_hole_mask, draw_text, load_cat_image
from scipy import ndimage
from skimage import data
from skimage.restoration import inpaint_biharmonic

from inpaint_studio import InputError, PixelsChanged, RingFilled, inpaint, inpaint_steps
from inpaint_studio.core import parallel


@pytest.mark.parametrize("seed", range(24))
def test_inpaint_changes_only_masked_pixels_and_ignores_their_values(seed):
    rng = np.random.default_rng(seed)
    dtype = [np.uint8, np.uint16, np.float32, np.float64, np.float16][seed % 5]
    height = rng.choice([1, 2, 7, 33, 60])
    width = rng.choice([3, 9, 50])
    shape = (height, width, *[(), (1,), (2,), (3,), (4,), (5,)][seed % 6])
    image = (rng.random(shape) * 255).astype(dtype)
    mask = ndimage.uniform_filter(rng.random(shape[:2]), rng.integers(1, 9)) < rng.uniform(0.4, 0.6)
    mask[0, 0] = False
    damaged = image.copy()
    damaged[mask] = np.nan if image.dtype.kind == "f" else 7
    method = ["refined", "refined", "lasso", "beta-process"][seed % 4]
    input_copy = damaged.copy()
    result = inpaint(damaged, mask, method=method)
    assert (result.shape, result.dtype) == (image.shape, image.dtype)
    assert np.array_equal(result[~mask], image[~mask])
    assert np.array_equal(result, inpaint(image, mask, method=method))
    assert np.array_equal(damaged, input_copy, equal_nan=True)
    assert np.isfinite(result).all()


def test_inpaint_psnr_increases_with_effort_and_exceeds_biharmonic():
    crops = (
        data.astronaut()[250:370, 60:300],
        data.coffee()[200:320, 200:440],
        load_cat_image(120, 240),
    )
    clean = np.vstack(crops)
    damaged, mask = map(np.vstack, zip(*map(draw_text, crops), strict=True))
    results = [255 * inpaint_biharmonic(damaged, mask, channel_axis=-1)]
    for effort in ("quick", "balanced", "best"):
        results.append(inpaint(damaged, mask, texture=0, effort=effort))
    crop_masks = [mask & (np.arange(360) // 120 == index)[:, None] for index in range(3)]
    psnrs = [
        np.mean([compute_psnr(clean[crop_mask], result[crop_mask]) for crop_mask in crop_masks])
        for result in results
    ]
    assert psnrs == sorted(psnrs)
    assert psnrs[2] > psnrs[0] + 1.5


@pytest.mark.parametrize("method", ["refined", "lasso", "beta-process"])
def test_inpaint_continues_stripes_across_a_stroke(method):
    rows, columns = np.indices((80, 120))
    clean = np.uint8(128 + 90 * np.sin((columns + rows / 3) / 1.5))
    mask = create_hole_mask(clean.shape, rows=slice(40, 44))
    assert compute_psnr(clean[mask], inpaint(clean, mask, method=method, texture=0)[mask]) > 25


def test_inpaint_continues_an_edge_across_a_wide_hole_and_at_the_image_border():
    rows, columns = np.indices((200, 260))
    clean = np.uint8(255 * ndimage.gaussian_filter(0.2 + 0.6 * (rows > 70 + columns / 4), 0.8))
    letter = Image.new("1", (260, 200))
    ImageDraw.Draw(letter).line([(70, 170), (70, 40), (130, 130), (190, 40), (190, 170)], 1, 24)
    mask = np.asarray(letter) | create_hole_mask(clean.shape, slice(0, 30), slice(0, 40))
    errors = abs(inpaint(clean, mask).astype(int) - clean)[mask]
    assert np.mean(errors > 25) < 0.02


@pytest.mark.parametrize("hole_height", [6, 50])
def test_inpaint_texture_matches_the_surrounding_noise_std(hole_height):
    image = np.uint8(np.random.default_rng(0).normal(120, 8, (220, 220)))
    mask = create_hole_mask(image.shape, slice(80, 80 + hole_height), slice(50, 170))
    stds = [inpaint(image, mask, texture=amount)[mask].std() for amount in (0, 0.5, 1)]
    assert stds[0] < stds[1] < stds[2]
    assert stds[2] == pytest.approx(8, rel=0.25)


def test_inpaint_psnr_exceeds_biharmonic_on_scattered_loss():
    clean = data.camera()[120:200, 220:300]
    mask = np.random.default_rng(0).random(clean.shape) < 0.8
    baseline_psnr = compute_psnr(clean, 255 * inpaint_biharmonic(clean, mask))
    assert compute_psnr(clean, inpaint(clean, mask)) > baseline_psnr + 1


def test_inpaint_ignores_excluded_pixels():
    image = load_cat_image()
    mask = create_hole_mask((120, 160), slice(40, 70))
    exclusion_mask = create_hole_mask((120, 160), slice(20, 90), slice(90, 130))
    modified = np.where(exclusion_mask[..., None], np.uint8([255, 0, 255]), image)
    expected = inpaint(image, mask, exclude=exclusion_mask)[mask]
    assert np.array_equal(inpaint(modified, mask, exclude=exclusion_mask)[mask], expected)


def test_inpaint_ignores_the_colour_of_transparent_pixels():
    image = np.full((80, 120, 4), (40, 90, 160, 255), np.uint8)
    image[:, 80:] = 255, 0, 0, 0
    mask = create_hole_mask(image.shape, slice(40, 46), slice(60, 80))
    filled = inpaint(image, mask)[mask][:, :3]
    assert abs(filled.astype(int) - (40, 90, 160)).max() <= 1


def test_inpaint_accepts_any_float_range_and_ignores_nan():
    clean = load_cat_image() / 255
    mask = create_hole_mask((120, 160))
    expected = inpaint(clean, mask, texture=0)
    rescaled_result = inpaint(clean * 1e6 - 5e5, mask, texture=0)
    assert rescaled_result == pytest.approx(expected * 1e6 - 5e5, abs=2e4)
    clean[36:39, 40:50] = np.nan
    assert abs(inpaint(clean, mask, texture=0) - expected)[mask].mean() < 0.02


def test_inpaint_keeps_a_constant_image_constant_when_almost_fully_masked():
    mask = np.ones((100, 100), bool)
    mask[:10, :10] = False
    assert (inpaint(np.full((100, 100, 3), 77, np.uint8) * ~mask[..., None], mask) == 77).all()


def test_inpaint_steps_events_paint_the_result_with_monotonic_progress():
    image = load_cat_image()
    mask = create_hole_mask((120, 160), slice(30, 70))
    painted = image.copy()
    progress_values = []
    for event in inpaint_steps(image, mask):
        progress_values.append(event.progress)
        if isinstance(event, PixelsChanged):
            event.paint(painted, mask)
    assert np.array_equal(painted, inpaint(image, mask))
    assert np.diff(progress_values).min() > -1e-9


def test_inpaint_steps_fills_rings_from_the_border_inwards():
    mask = create_hole_mask((120, 160), slice(30, 70))
    events = inpaint_steps(load_cat_image(), mask, method="lasso")
    rings = [event for event in events if isinstance(event, RingFilled)]
    hole_depth = ndimage.distance_transform_cdt(mask)
    mean_depths = [hole_depth[ring.rows, ring.cols].mean() for ring in rings]
    assert sum(len(ring.rows) for ring in rings) == mask.sum()
    assert mean_depths[0] < 3 < 12 < mean_depths[-1]


def test_inpaint_is_independent_of_the_thread_count(monkeypatch):
    damaged, mask = draw_text(load_cat_image(120, 240))
    expected = inpaint(damaged, mask)
    monkeypatch.setattr(parallel, "THREAD_COUNT", 1)
    assert np.array_equal(inpaint(damaged, mask), expected)


@pytest.mark.parametrize(
    ("mask", "expected_message"),
    [(np.ones((120, 160)), "whole photo"), (np.ones((5, 6)), "6x5.*160x120")],
)
def test_inpaint_rejects_an_invalid_mask(mask, expected_message):
    with pytest.raises(InputError, match=expected_message):
        inpaint(load_cat_image(), mask)
