import numpy as np
import pytest
from PIL import Image
from samples import draw_text, load_cat_image, recode_as_jpeg
from scipy import ndimage
from skimage import data

from inpaint_studio import detect_mask, inpaint
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.detection.overlay_pyramid import DetectionLevel
from inpaint_studio.core.detection.panels import fit_panel
from inpaint_studio.core.detection.scoring import compute_geometry_logit
from inpaint_studio.core.inference import ALIGNMENT, list_tiles
from inpaint_studio.core.masks.regions import MaskRegion


def find_changed_pixels(clean, damaged, threshold=24):
    return abs(clean.astype(int) - damaged).max(axis=2) > threshold


@pytest.mark.parametrize(
    "style",
    [{}, {"colour": "yellow", "size": 20}, {"stroke_width": 2, "stroke_fill": "black"}],
    ids=["plain", "small", "outlined"],
)
@pytest.mark.parametrize("rotation_count", [0, 1])
def test_detect_mask_covers_the_strokes_and_stays_near_them(style, rotation_count):
    clean = load_cat_image(240, 320)
    damaged, changed = draw_text(clean, **style)
    mask = np.rot90(detect_mask(np.rot90(damaged, rotation_count)), -rotation_count)
    assert mask[find_changed_pixels(clean, damaged)].mean() > 0.99
    assert (mask & ~ndimage.binary_dilation(changed, iterations=14)).sum() < 0.05 * changed.sum()


def test_detect_mask_covers_large_type():
    clean = np.asarray(Image.fromarray(load_cat_image(150, 300)).resize((1400, 700)))
    damaged, changed = draw_text(clean, size=150)
    mask = detect_mask(damaged)
    assert mask[find_changed_pixels(clean, damaged)].mean() > 0.99
    assert (mask & ~ndimage.binary_dilation(changed, iterations=28)).sum() < 0.05 * changed.sum()


def test_detect_mask_covers_a_tilted_watermark_that_reaches_the_border():
    clean = ndimage.gaussian_filter(load_cat_image(280, 380), (6, 6, 0))
    letters = draw_text(np.zeros_like(clean), "Proof Summer Market", size=30)[0]
    alpha = 0.5 * np.asarray(Image.fromarray(letters).rotate(-20, 3, translate=(0, -80))) / 255
    mask = detect_mask(np.uint8(clean + alpha * (255 - clean)))
    assert mask[alpha[..., 0] > 0.25].mean() > 0.95


def test_inpaint_with_detect_mask_leaves_no_ghost_in_a_jpeg():
    clean = np.full((160, 320, 3), (90, 130, 190), np.uint8)
    damaged = recode_as_jpeg(draw_text(clean, colour="yellow")[0])
    result = inpaint(damaged, detect_mask(damaged), texture=0)
    error = ndimage.uniform_filter(result - recode_as_jpeg(clean).astype(float), (5, 5, 0))
    assert abs(error).max() < 8


@pytest.mark.parametrize("name", ["chelsea", "coffee", "astronaut", "brick"])
def test_detect_mask_is_empty_for_a_clean_photo(name):
    assert not detect_mask(getattr(data, name)()).any()


def test_detect_mask_keeps_to_the_area():
    damaged, upper = draw_text(load_cat_image(300, 380), position=(0.4, 0.2))
    damaged, lower = draw_text(damaged, "1998 07 14", position=(0.75, 0.9), size=24)
    mask = detect_mask(damaged, area="lower-right")
    assert mask[lower].mean() > 0.9
    assert not mask[upper].any()


@pytest.mark.parametrize("size", [22, 28])
def test_detect_mask_covers_the_glow_of_a_film_date(size):
    clean = load_cat_image(200, 300)
    digits = draw_text(np.zeros_like(clean), "98 11 23", size=size)[0][..., :1] / 255
    core, glow = (ndimage.gaussian_filter(digits, (sigma, sigma, 0)) for sigma in (0.5, 1.6))
    ink = core * (255, 170, 40) + (1 - core) * (220, 40, 20)
    damaged = np.uint8(clean + (core + glow).clip(max=1) * (ink - clean) + 0.5)
    assert detect_mask(damaged)[find_changed_pixels(clean, damaged, 12)].mean() > 0.98


def create_strokes(box):
    return MaskRegion(box, np.ones(box.shape, bool))


def create_level(rgb, panel_box):
    """A level whose detector output has a panel in the cells of `panel_box`."""
    level = DetectionLevel(rgb, 1)
    level.panel_logits[panel_box.downscale(8).slices] = 5
    return level


@pytest.mark.parametrize("expected", [Box(101, 43, 150, 277), Box(190, 0, 240, 320)])
def test_fit_panel_finds_the_exact_edges_from_a_partial_map(expected):
    rgb = load_cat_image(240, 320)
    rgb[expected.slices] //= 2
    text_box = Box(expected.top + 12, 110, expected.bottom - 12, 210)
    level = create_level(rgb, expected._replace(left=90, right=230))
    assert fit_panel(level, create_strokes(text_box), 24) == expected


def test_fit_panel_mirrors_a_side_that_the_photo_hides():
    expected = Box(101, 43, 150, 277)
    rgb = load_cat_image(240, 320)
    rgb[:, 240:] = 0
    rgb[expected.slices] //= 2
    assert (
        fit_panel(create_level(rgb, expected), create_strokes(Box(113, 60, 138, 260)), 24)
        == expected
    )


def test_fit_panel_rejects_a_panel_without_edges():
    level = create_level(np.full((240, 320, 3), 90, np.uint8), Box(100, 40, 150, 280))
    assert fit_panel(level, create_strokes(Box(112, 110, 138, 210)), 24) is None


@pytest.mark.parametrize("seed", range(10))
def test_list_tiles_covers_each_required_pixel_once(seed):
    generator = np.random.default_rng(seed)
    shape = tuple(generator.integers(1, 700, 2))
    required_mask = generator.random(shape) < 10 ** generator.uniform(-5, -2)
    counts = np.zeros(shape, int)
    for tile in list_tiles(shape, 128, required_mask):
        assert tile.top % ALIGNMENT == tile.left % ALIGNMENT == 0
        assert max(tile.shape) <= 128
        counts[tile.slices] += 1
    assert counts.max() <= 1
    assert counts[required_mask].all()


@pytest.mark.parametrize(("degrees", "expected"), [(0, 1), (2, -1), (-4, -1), (30, 0)])
def test_compute_geometry_logit_penalizes_only_a_slight_tilt(degrees, expected):
    _, mask = draw_text(np.zeros((240, 320, 3), np.uint8))
    rotated = np.asarray(Image.fromarray(mask).rotate(degrees))
    assert compute_geometry_logit(np.argwhere(rotated), 30) == expected
