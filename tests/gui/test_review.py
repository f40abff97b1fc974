"""The directory review: its comparison view, its order, and its stored statuses."""

import json

import numpy as np
import pytest
from overlay_samples import blend_logo, draw_logo, load_photos
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QImage, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from samples import compute_psnr, create_hole_mask, load_cat_image, load_image, save_image
from workflows.test_defect_removal import create_dusty_sky

from inpaint_studio import restore
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.events import run_to_completion
from inpaint_studio.core.masks.regions import Detection, MaskRegion
from inpaint_studio.document.review import Review
from inpaint_studio.document.review_risk import WARNING_RISK, estimate_trace_risk
from inpaint_studio.files.decoded_image import DecodedImage
from inpaint_studio.gui.review.filmstrip import (
    BADGE_HEIGHT_PIXELS,
    THUMBNAIL_PIXEL_RATIO,
    THUMBNAIL_SIZE,
)
from inpaint_studio.gui.review.recipe_form import MaskSource
from inpaint_studio.workflows.known_overlays import NOT_FOUND_MESSAGE
from inpaint_studio.workflows.recipe import Recipe

SHAPE = (120, 160)
MASK = create_hole_mask(SHAPE, slice(40, 60), slice(30, 90))


def create_damaged_photo(background):
    return np.where(MASK[..., None], np.uint8([255, 0, 255]), background)


def create_checkerboard():
    rows, columns = np.indices(SHAPE) // 5
    return np.dstack([np.uint8(40 + 160 * ((rows + columns) % 2))] * 3)


def read_pixels(image):
    image = image.convertToFormat(QImage.Format.Format_RGBA8888)
    return np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1, 4)[..., :3].copy()


def grab_photo_box(canvas, box):
    """Return what `canvas` shows at the centre of each pixel of `box`."""
    rows, columns = np.mgrid[box.slices] + 0.5
    viewport = canvas.viewport
    ratio = canvas.devicePixelRatioF()
    ys = (viewport.origin.y() + viewport.zoom * rows) * ratio
    xs = (viewport.origin.x() + viewport.zoom * columns) * ratio
    return read_pixels(canvas.grab().toImage())[ys.astype(int), xs.astype(int)]


@pytest.fixture
def review_ui(open_window, tmp_path):
    """A window that has proposed repairs of one mask on a flat and on a busy photo."""
    flat_photo = create_damaged_photo(np.full((*SHAPE, 3), 90, np.uint8))
    save_image(tmp_path / "in/a-flat.png", flat_photo)
    save_image(tmp_path / "in/b-busy.png", create_damaged_photo(create_checkerboard()))
    mask_path = save_image(tmp_path / "mask.png", MASK)
    Recipe().changed(mask=str(mask_path), effort="quick").save(tmp_path / "recipe.json")
    ui = open_window()
    ui.click_button("Open a folder…", tmp_path / "in")
    ui.click_button("Load…", tmp_path / "recipe.json")
    ui.press_keys("Ctrl+R")
    return ui


def test_review_ranks_busy_texture_first_and_names_the_cause(review_ui):
    page = review_ui.controller.review_page
    assert [item.source.name for item in page.list_model.items] == ["b-busy.png", "a-flat.png"]
    assert page.description_label.text() == "Low confidence. A wide fill lies on busy texture."
    review_ui.press_keys("Right")
    assert page.description_label.text() == "To review."


def test_comparison_view_zooms_and_pans_both_canvases_at_full_resolution(review_ui, tmp_path):
    view = review_ui.controller.review_page.comparison_view
    source = tmp_path / "in/b-busy.png"
    restore(source, tmp_path / "expected.png", mask=tmp_path / "mask.png", effort="quick")
    review_ui.press_keys("O")
    review_ui.press_keys("Ctrl+1")
    canvas = view.after_canvas
    assert canvas.magnification == 1
    position = canvas.viewport.transform.map(QPointF(60, 50))
    buttons_and_modifiers = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
    wheel_event = QWheelEvent(
        position,
        canvas.mapToGlobal(position),
        QPoint(),
        QPoint(0, 5 * 120),
        *buttons_and_modifiers,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(canvas, wheel_event)
    origin = QPointF(view.before_canvas.viewport.origin)
    review_ui.drag_mouse((60, 50), (70, 50), canvas=canvas)
    assert view.before_canvas.magnification == pytest.approx(1.25**5)
    assert view.before_canvas.viewport.origin.x() > origin.x()
    box = Box(35, 25, 65, 95)
    assert np.array_equal(grab_photo_box(view.before_canvas, box), load_image(source)[box.slices])
    expected = load_image(tmp_path / "expected.png")[box.slices]
    assert np.array_equal(grab_photo_box(canvas, box), expected)


def test_comparison_view_outlines_the_change_without_covering_it(review_ui):
    review_ui.press_keys("Right")
    canvas = review_ui.controller.review_page.comparison_view.after_canvas
    box = Box(28, 18, 72, 102)
    outlined = grab_photo_box(canvas, box)
    review_ui.press_keys("O")
    outline_mask = (outlined != grab_photo_box(canvas, box)).any(axis=2)
    assert Box.from_mask(outline_mask).contains(*np.subtract((39, 29), box[:2]))
    assert Box.from_mask(outline_mask).contains(*np.subtract((60, 90), box[:2]))
    assert not outline_mask[MASK[box.slices]].any()


def test_review_shows_originals_and_marks_unreadable_thumbnails(open_window, tmp_path):
    save_image(tmp_path / "in/a.png", load_cat_image())
    (tmp_path / "in/broken.png").write_text("not an image")
    ui = open_window()
    ui.click_button("Open a folder…", tmp_path / "in")
    page = ui.controller.review_page
    assert np.array_equal(page.comparison_view.comparison.before.image, load_cat_image())
    ui.press_keys("Right")
    assert page.comparison_view.comparison is None
    for row in range(2):
        icon = page.list_model.index(row).data(Qt.ItemDataRole.DecorationRole)
        pixmap = icon.pixmap(THUMBNAIL_SIZE, THUMBNAIL_PIXEL_RATIO)
        assert read_pixels(pixmap.toImage())[:-BADGE_HEIGHT_PIXELS].std() > 5


def test_estimate_trace_risk_ranks_residues_then_uncertain_detections():
    pixels = load_cat_image()
    region = MaskRegion.from_mask(MASK)
    residue, uncertain, confident = (
        estimate_trace_risk(DecodedImage.from_pixels(pixels), pixels, MASK, [detection])
        for detection in (
            Detection(region, 0.1, False, "residue"),
            Detection(region, 0.4, False, "text"),
            Detection(region, 0.3, True, "text"),
        )
    )
    assert residue.value > uncertain.value > WARNING_RISK > confident.value
    assert uncertain.note == "Low-confidence detections not repaired: 1."
    assert (residue.boxes, confident.boxes, confident.note) == ([region.box], [], "")


def test_review_opens_version_1_statuses(review_ui, tmp_path):
    items = Review([tmp_path / "in"], Recipe()).items
    stored = [("accepted", 0.3, ""), ("proposed", 0.4, "Doubtful finds left alone: 1.")]
    for item, (state, confidence, note) in zip(items, stored, strict=True):
        fields = {"state": state, "confidence": confidence, "note": note, "repaired": True}
        fields |= {"job": item.status.job, "stamp": item.status.stamp}
        status_path = item.project_path.with_suffix(".json")
        status_path.write_text(json.dumps({"version": 1, "verdict": fields}))
    review_ui.press_keys("Ctrl+Shift+O", tmp_path / "in")
    page = review_ui.controller.review_page
    assert [item.status.state for item in page.list_model.items] == ["proposed", "accepted"]
    assert page.description_label.text() == "Low confidence. Doubtful finds left alone: 1."
    assert np.median(page.comparison_view.comparison.after.image[MASK, 1]) > 0  # not magenta
    review_ui.press_keys("Ctrl+Shift+E", tmp_path / "out")
    assert (load_image(tmp_path / "out/a-flat.png") == 90).all()


def choose_mask_source(ui, source, *answers):
    ui.answers += answers
    selector = ui.controller.review_page.form.source_selector
    selector.showPopup()
    selector.view().setCurrentIndex(selector.model().index(source, 0))
    QTest.keyClick(selector.view(), Qt.Key.Key_Return)
    ui.window.activateWindow()
    QTest.qWaitForWindowActive(ui.window)


def test_review_offers_removes_and_saves_a_shared_overlay(open_window, tmp_path):
    cases = [blend_logo(photo, draw_logo()) for photo in load_photos()]
    for index, (damaged, _) in enumerate(cases):
        save_image(tmp_path / f"in/{index}.png", damaged)
    ui = open_window()
    ui.click_button("Open a folder…", tmp_path / "in")
    ui.click_button("Save as PNG…", tmp_path / "logo.png")
    ui.click_button("Remove it")
    ui.click_button("Save…", tmp_path / "recipe.json")
    assert Recipe.load(tmp_path / "recipe.json").files.overlay == "shared"
    ui.click_button("Accept the rest")
    ui.press_keys("Ctrl+Shift+E", tmp_path / "out")
    psnrs = [
        compute_psnr(clean[mask], load_image(tmp_path / f"out/{index}.png")[mask])
        for index, (clean, (_, mask)) in enumerate(zip(load_photos(), cases, strict=True))
    ]
    assert np.mean(psnrs) > 30
    restore(tmp_path / "in/1.png", tmp_path / "expected.png", overlay=tmp_path / "logo.png")
    assert np.array_equal(load_image(tmp_path / "out/1.png"), load_image(tmp_path / "expected.png"))


def test_review_removes_a_chosen_logo_and_reports_photos_without_it(open_window, tmp_path):
    draw_logo().save(tmp_path / "logo.png")
    save_image(tmp_path / "in/marked.png", blend_logo(load_photos()[0], draw_logo())[0])
    save_image(tmp_path / "in/clean.png", load_photos()[2])
    ui = open_window()
    ui.click_button("Open a folder…", tmp_path / "in")
    page = ui.controller.review_page
    assert not page.overlay_offer.isVisible()
    choose_mask_source(ui, MaskSource.LOGO, tmp_path / "logo.png")
    ui.click_button("Repair all")
    marked, clean = (item.status for item in page.list_model.items)
    assert (marked.state, marked.note) == ("proposed", "")
    assert (clean.state, clean.note) == ("nothing-found", NOT_FOUND_MESSAGE)
    assert Review([tmp_path / "in"], Recipe()).recipe.files.overlay == str(tmp_path / "logo.png")
    choose_mask_source(ui, MaskSource.SHARED_OVERLAY)
    errors = []
    page.runner.failed.connect(errors.append)
    ui.click_button("Repair all")
    assert errors == ["a shared overlay needs at least 4 readable photos, not 2"]


def test_review_confirms_faint_sensor_dust_with_other_photos(tmp_path):
    faint_path = save_image(tmp_path / "in/faint.png", create_dusty_sky(depth=0.014)[1])
    save_image(tmp_path / "in/other.png", create_dusty_sky(seed=1)[1])
    recipe = Recipe().changed(target="sensor-dust", sensitivity=0)
    for path, is_repaired in ((faint_path, False), (faint_path.parent, True)):
        review = Review([path], recipe)
        run_to_completion(review.propose_repairs_steps(recipe))
        assert review.items[0].status.repaired == is_repaired
