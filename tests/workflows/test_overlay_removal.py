import numpy as np
import pytest
from PIL import Image, ImageDraw
from samples import compute_psnr, draw_text, load_cat_image, load_image, recode_as_jpeg, save_image
from scipy import ndimage

from inpaint_studio import (
    InputError,
    Unblended,
    detect_mask,
    inpaint,
    read_mask,
    remove_overlay,
    restore,
)
from inpaint_studio.cli.main import run_command_line
from inpaint_studio.core.detection.residues import detect_residues_steps
from inpaint_studio.core.events import run_to_completion
from inpaint_studio.core.masks.regions import Detection, MaskRegion
from inpaint_studio.core.unblending.panels import estimate_panels
from inpaint_studio.document.document import Document
from inpaint_studio.files.photo import Photo
from inpaint_studio.workflows.recipe import Recipe


def draw_watermark(clean, opacity=0.5):
    opaque, mask = draw_text(clean, size=40, stroke_width=1)
    return np.uint8(clean + opacity * (opaque - clean.astype(float)) + 0.5), mask


def create_box_mask(shape, rows=slice(85, 155), columns=slice(15, 305)):
    mask = np.zeros(shape[:2], bool)
    mask[rows, columns] = True
    return mask


@pytest.mark.parametrize("is_region_given", [False, True])
def test_remove_overlay_beats_a_fill_of_the_detected_mask(is_region_given):
    clean = load_cat_image(240, 320)
    damaged, mask = draw_watermark(clean)
    region = create_box_mask(mask.shape) if is_region_given else None
    result = remove_overlay(damaged, region, texture=0)
    assert (
        compute_psnr(clean, result)
        > compute_psnr(clean, inpaint(damaged, detect_mask(damaged), texture=0)) + 1
    )
    distant = ndimage.distance_transform_edt(~mask) > 24
    assert np.array_equal(result[distant], damaged[distant])


@pytest.mark.parametrize("ink", [0, 150])
def test_remove_overlay_removes_a_translucent_panel(ink):
    clean = load_cat_image(240, 320)
    image = Image.fromarray(clean)
    ImageDraw.Draw(image, "RGBA").rectangle((40, 180, 280, 220), (ink, ink, ink, 130))
    damaged, _ = draw_text(np.asarray(image), size=26, position=(0.5, 200 / 240))
    panel = np.s_[180:221, 40:281]
    result = remove_overlay(damaged)
    assert result[panel].mean() == pytest.approx(clean[panel].mean(), rel=0.04)
    beside_text = np.s_[186:215, 48:70]
    assert compute_psnr(clean[beside_text], result[beside_text]) > 32


@pytest.mark.parametrize(("is_round", "expected_count"), [(False, 1), (True, 0)])
def test_estimate_panels_takes_only_a_rectangular_mask_for_a_panel(is_round, expected_count):
    image = np.full((100, 100, 3), 200, np.uint8)
    image[36:64, 36:64] = 100
    offsets = abs(np.indices((100, 100)) - 49.5)
    mask = np.hypot(*offsets) < 21 if is_round else offsets.max(axis=0) < 16
    assert len(estimate_panels(image, mask, (0, 255))) == expected_count


@pytest.mark.parametrize(("bar_level", "ink"), [(0, "white"), (255, "black")])
def test_remove_overlay_keeps_an_opaque_bar(bar_level, ink):
    clean = load_cat_image(240, 320)
    clean[200:] = bar_level
    damaged, _ = draw_text(
        clean, "2019-04-09 21:53", size=24, position=(0.5, 220 / 240), colour=ink
    )
    np.testing.assert_array_equal(remove_overlay(damaged), clean)


@pytest.mark.parametrize("rotation_count", [0, 1])
def test_remove_overlay_clears_symbols_and_a_protruding_logo_from_a_bar(rotation_count):
    clean = np.full((320, 480, 3), (90, 110, 130), np.uint8)
    clean[284:] = 255
    damaged, _ = draw_text(
        clean, "2019-04-09 21:53", size=22, position=(0.7, 0.945), colour="black"
    )
    damaged = damaged.copy()
    damaged[300:304, 120:124] = 0
    damaged[250:, :70] = (220, 90, 40)
    damaged[265:300, 20:50] = 30
    result = np.rot90(remove_overlay(np.rot90(damaged, rotation_count)), -rotation_count)
    assert abs(result - clean.astype(int)).max() <= 2


@pytest.mark.parametrize("channels", [0, slice(None)], ids=["grey", "colour"])
@pytest.mark.parametrize(("dtype", "white"), [(np.uint16, 65535), (np.uint16, 4095), (float, 1)])
def test_remove_overlay_keeps_deep_gradients_free_of_bands(channels, dtype, white):
    clean = np.broadcast_to(np.linspace(0.3, 0.36, 320)[:, None], (160, 320, 3))
    alpha = draw_text(np.zeros(clean.shape, np.uint8))[0] / 255
    damaged = ((clean + 0.6 * alpha * (1 - clean)) * white).astype(dtype)[..., channels]
    result = remove_overlay(damaged, create_box_mask(clean.shape, slice(55, 105)))
    assert (result.dtype, result.shape) == (damaged.dtype, damaged.shape)
    strokes = alpha[..., 0] > 0.5
    assert abs(result / white - clean[..., channels])[strokes].mean() < 2 / 255
    assert len(np.unique(result[strokes])) > 100  # 8 bits have 16 levels in this range


def test_remove_overlay_restores_grain():
    clean = np.uint8(np.random.default_rng(0).normal(110, 6, (160, 320, 1)).repeat(3, 2))
    damaged, mask = draw_text(clean, size=44, stroke_width=1.5)
    core = ndimage.binary_erosion(mask)
    assert remove_overlay(damaged)[core].std() == pytest.approx(6, rel=0.3)
    assert remove_overlay(damaged, texture=0)[core].std() < 3


def test_remove_overlay_returns_a_clean_photo_unchanged():
    assert np.array_equal(remove_overlay(load_cat_image(240, 320)), load_cat_image(240, 320))


def test_saved_mask_bounds_the_change_and_repeats_it(tmp_path):
    source = save_image(
        tmp_path / "in" / "a.png", recode_as_jpeg(draw_watermark(load_cat_image(240, 320))[0])
    )
    run_command_line(
        ["remove", str(source), "-o", str(tmp_path / "b.png"), "--save-masks", str(tmp_path / "m")]
    )
    mask_path = tmp_path / "m" / "a.png.png"
    changed = (load_image(tmp_path / "b.png") != load_image(source)).any(axis=2)
    assert changed.any()
    assert read_mask(mask_path)[changed].all()
    restore(source, tmp_path / "c.png", mask=mask_path)
    assert np.array_equal(load_image(tmp_path / "c.png"), load_image(tmp_path / "b.png"))


def test_restore_ignores_the_pixels_under_a_mask_but_not_under_a_region(tmp_path):
    clean = load_cat_image(240, 320)
    damaged, _ = draw_watermark(clean)
    box_mask = create_box_mask(clean.shape)
    source = save_image(tmp_path / "a.png", damaged)
    mask_path = save_image(tmp_path / "box.png", box_mask)
    restore(source, tmp_path / "b.png", mask=mask_path)
    assert np.array_equal(load_image(tmp_path / "b.png"), inpaint(clean, box_mask))
    restore(source, tmp_path / "b.png", region=mask_path)
    assert np.array_equal(load_image(tmp_path / "b.png"), remove_overlay(damaged, box_mask))
    with pytest.raises(InputError, match="mask or region"):
        restore(source, tmp_path / "b.png", mask=mask_path, region=mask_path)


def test_detect_residues_reports_only_what_lies_on_the_repair():
    image, upper = draw_text(load_cat_image(240, 320), position=(0.5, 0.3))
    image, lower = draw_text(image, position=(0.5, 0.7))
    (residue,) = run_to_completion(detect_residues_steps(image, upper, np.asarray))
    assert residue.region.box.bottom < np.flatnonzero(lower.any(axis=1))[0]
    assert not residue.is_confident
    assert residue.confidence < 0.3


def fill_document(tmp_path, image, mask):
    document = Document(Photo.open(save_image(tmp_path / "a.png", image)), Recipe())
    piece = MaskRegion.from_mask(mask)
    document.paint_region(piece)
    document.apply_fill_result(
        run_to_completion(document.fill_region_steps(piece, document.recipe))
    )
    return document


def test_document_unblends_an_overlay_under_a_loose_box(tmp_path):
    clean = load_cat_image(240, 320)
    damaged, _ = draw_watermark(clean)
    box_mask = create_box_mask(clean.shape)
    document = fill_document(tmp_path, damaged, box_mask)
    assert np.array_equal(document.image, remove_overlay(damaged, box_mask))
    assert not document.mask.any()
    timeline = document.timeline
    assert any(isinstance(frame, Unblended) for frame in timeline.frames)
    assert np.array_equal(timeline.image, document.image[timeline.box.slices])
    timeline.seek(0)
    assert np.array_equal(timeline.image, damaged[timeline.box.slices])


def test_document_fills_a_painted_area_that_has_no_overlay(tmp_path):
    image = load_cat_image(240, 320)
    mask = create_box_mask(image.shape, slice(30, 80), slice(80, 150))
    assert np.array_equal(fill_document(tmp_path, image, mask).image, inpaint(image, mask))


def test_document_fills_a_detected_defect_even_if_it_resembles_text(tmp_path):
    image, mask = draw_text(load_cat_image(240, 320))
    document = Document(Photo.open(save_image(tmp_path / "a.png", image)), Recipe())
    region = MaskRegion.from_mask(mask)
    document.add_detections([Detection(region, 1, True, "scratch")])
    document.paint_region(region)
    document.apply_fill_result(
        run_to_completion(document.fill_region_steps(region, document.recipe))
    )
    assert np.array_equal(document.image, inpaint(image, mask))
