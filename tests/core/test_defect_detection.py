import numpy as np
import pytest
from PIL import Image, ImageDraw
from samples import draw_text, load_cat_image, recode_as_jpeg
from scipy import ndimage

from inpaint_studio import detect_mask, inpaint
from inpaint_studio.core.detection.compression import has_jpeg_blocks
from inpaint_studio.core.detection.defect_features import DefectFeatures
from inpaint_studio.core.detection.defect_scoring import compute_defect_logits


def visible(clean, damaged):
    return abs(clean.astype(int) - damaged).max(axis=2) > 24


@pytest.mark.parametrize("ink", ["white", "black"])
def test_scratches_and_dust_are_found(ink):
    clean = np.uint8(60 + load_cat_image(200, 300) * 0.6)
    image = Image.fromarray(clean)
    ImageDraw.Draw(image).line([(10, 20), (150, 90), (290, 120)], ink, 2)
    ImageDraw.Draw(image).ellipse((60, 150, 66, 155), ink)
    found, changed = detect_mask(image, target="scratches"), visible(clean, np.asarray(image))
    assert found[changed].mean() > 0.95
    assert found.sum() < 2.5 * changed.sum()


def test_a_speck_with_a_soft_rim_leaves_no_dark_ring():
    rows, cols = np.indices((96, 96)) - 48
    speck = 140 * np.exp(-(((rows**2 + cols**2) / 16) ** 1.5))
    film = np.uint8(np.random.default_rng(0).normal(180, 1.5, (96, 96)) - speck)
    repaired = inpaint(film, detect_mask(film, target="scratches"))
    assert ndimage.uniform_filter(repaired.astype(float), 3).min() > 172


def test_faint_fine_dust_on_a_soft_dark_scan_is_found_and_a_glint_is_not():
    rng, (rows, cols) = np.random.default_rng(0), np.indices((200, 300))
    glint = 200 * np.exp(-((np.hypot(rows - 100, cols - 150) - 60) ** 2) / 6) * cols / 300
    scan = ndimage.gaussian_filter(load_cat_image(200, 300) * 0.3, (2, 2, 0)) + glint[..., None]
    dust = ndimage.binary_dilation(rng.random((200, 300)) < 0.001, np.ones((1, 3))) & (glint < 1)
    scan += rng.normal(0, 2, (200, 300, 1)) + 60 * dust[..., None]
    found = detect_mask(np.uint8(scan.clip(0, 255)), target="scratches")
    assert found[dust].mean() > 0.85
    assert found[glint > 30].mean() < 0.02


def test_marked_pixels_are_found_by_their_colour():
    photo = load_cat_image()
    photo[10:12, 5:50], photo[50, 50] = (250, 6, 255), (200, 0, 255)
    assert detect_mask(photo, target="colour", colour="#ff00ff", tolerance=10).sum() == 90


@pytest.mark.parametrize("target", ["text", "scratches"])
@pytest.mark.parametrize("shape", [(1, 1), (2, 900, 4), (40, 40, 3)])
def test_flat_photos_of_any_shape_have_no_damage(target, shape):
    found = detect_mask(np.full(shape, 0.5, np.float32), target=target)
    assert found.shape == shape[:2]
    assert not found.any()


@pytest.mark.parametrize("row", [60, 200, 330])
def test_a_lone_speck_on_a_large_scan_is_found_in_any_strip(row):
    scan = np.uint8(np.random.default_rng(0).normal(90, 2, (400, 2600)))
    scan[row : row + 4, 900:905] = 245
    found = detect_mask(scan, target="scratches")
    assert found[row : row + 4, 900:905].all()
    assert found.sum() < 150


def test_has_jpeg_blocks_finds_the_grid_of_a_rotated_photo():
    damaged, changed = draw_text(load_cat_image(237, 317))
    assert not has_jpeg_blocks(damaged, changed)
    assert has_jpeg_blocks(np.rot90(recode_as_jpeg(damaged), 2), np.rot90(changed, 2))


def test_detect_mask_covers_a_wide_crack_on_a_toned_print():
    generator = np.random.default_rng(0)
    luma = ndimage.gaussian_filter(load_cat_image(300, 380).mean(axis=2), 1.5)
    rows, columns = np.indices(luma.shape)
    centre = 120 + 0.4 * rows + np.cumsum(generator.normal(0, 1, 300))[:, None]
    half_width = 5 + 6 * ndimage.gaussian_filter1d(generator.normal(size=300), 4)[:, None]
    crack = abs(columns - centre) < half_width
    alpha = ndimage.gaussian_filter(np.float32(crack), 0.7)[..., None]
    scan = luma[..., None] * (0.75, 0.66, 0.52) * (1 - alpha) + alpha * (230, 220, 200)
    mask = detect_mask(np.uint8(scan + generator.normal(0, 2, (300, 380, 1))), target="scratches")
    assert mask[crack].mean() > 0.95
    assert mask.sum() < 2.5 * crack.sum()


def create_features(clear_count=0, **changes):
    """Return a doubtful speck, followed by `clear_count` clear ones."""
    speck = DefectFeatures(3, 10, 4, 2, 60, 0, 3, 0, 10)._replace(**changes)
    rows = [speck] + [speck._replace(evidence=6)] * clear_count
    return DefectFeatures(*np.array(rows, float).T)


@pytest.mark.parametrize(
    ("defect", "scene_detail"),
    [
        pytest.param({"clutter": 1}, {"clutter": 15}, id="sky and foliage"),
        pytest.param({"clear_count": 200}, {}, id="dusty and clean photo"),
        pytest.param(
            {"evidence": 4, "length": 60, "nearby_area": 120},
            {"evidence": 4, "length": 60, "nearby_area": 600},
            id="hair and twig",
        ),
        pytest.param(
            {"contrast": -60, "clutter": 1},
            {"contrast": -60, "clutter": 1, "skin_fraction": 1},
            id="speck and mole",
        ),
    ],
)
def test_compute_defect_logits_weighs_equal_evidence_by_its_context(defect, scene_detail):
    assert compute_defect_logits(create_features(**defect), 10**6)[0] > 0
    assert compute_defect_logits(create_features(**scene_detail), 10**6)[0] < 0
