"""Opening, repairing, saving and exporting a photo in the window."""

import subprocess
import sys

import numpy as np
import pytest
from overlay_samples import blend_logo, draw_logo, load_photos
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QGuiApplication
from PySide6.QtTest import QTest
from samples import (
    build_swapped_profile,
    compute_psnr,
    create_hole_mask,
    draw_text,
    load_cat_image,
    load_image,
    save_image,
)

from inpaint_studio import inpaint
from inpaint_studio.gui.editor.inspector import PanelId
from inpaint_studio.gui.qt_images import convert_to_qimage


def test_paint_learn_fill_and_export_match_inpaint(open_window, tmp_path):
    scratched = load_cat_image()
    scratched[59:62, 30:130] = 255
    ui = open_window()
    ui.click_button("Open a photo…", save_image(tmp_path / "cat.png", scratched))
    ui.drag_mouse((28, 60.5), (80, 60.5), (132, 60.5))
    mask = ui.document.mask.copy()
    ui.press_keys("Ctrl+L")
    assert len(ui.get_panel(PanelId.ATOMS).training_history) == 64
    ui.press_keys("Ctrl+F")
    ui.click_button("Export", tmp_path / "result.png")
    result = load_image(tmp_path / "result.png")
    assert np.array_equal(result, inpaint(scratched, mask, dictionary=ui.document.dictionary))
    assert np.array_equal(result, ui.grab_canvas_pixels())
    assert compute_psnr(load_cat_image(), result) > 36


def test_remove_erases_the_caption_of_the_sample(open_window):
    ui = open_window()
    ui.click_button("Try the sample")
    ui.click_button("Remove")
    caption = np.s_[315:350, 270:400]
    assert (ui.document.photo.pixels[caption].min(axis=2) > 245).mean() > 0.15
    assert (ui.document.image[caption].min(axis=2) > 245).mean() < 0.005


def test_export_matches_the_canvas_after_a_repair_at_low_zoom(ui, tmp_path):
    for _ in range(4):
        ui.press_keys("Ctrl+-")
    ui.drag_mouse((40, 40), (100, 80))
    mask = ui.document.mask.copy()
    ui.press_keys("Return")
    ui.press_keys("Ctrl+Shift+E", tmp_path / "result.png")
    ui.press_keys("Ctrl+0")
    assert np.array_equal(load_image(tmp_path / "result.png"), ui.grab_canvas_pixels())
    assert np.array_equal(load_image(tmp_path / "result.png"), inpaint(load_cat_image(), mask))


def test_fill_pauses_steps_and_cancels(ui, tmp_path):
    ui.trigger_menu_action(
        "Load a mask…",
        save_image(tmp_path / "mask.png", create_hole_mask((120, 160), slice(30, 80))),
    )
    masked_pixels = ui.grab_canvas_pixels()
    ui.press_keys("Ctrl+F", wait=False)
    ui.wait_until(lambda: ui.document.timeline and ui.document.timeline.frames)
    ui.click_button("Pause", wait=False)
    QTest.qWait(300)
    frame_count = len(ui.document.timeline.frames)
    ui.click_button("Step", wait=False)
    ui.wait_until(lambda: len(ui.document.timeline.frames) > frame_count)
    QTest.qWait(300)
    assert len(ui.document.timeline.frames) == frame_count + 1
    assert not np.array_equal(ui.grab_canvas_pixels(), masked_pixels)
    ui.press_keys("Esc")
    assert not ui.document.repairs
    assert np.array_equal(ui.grab_canvas_pixels(), masked_pixels)


def test_quit_during_a_job_saves_the_mask(ui, open_window, tmp_path):
    ui.drag_mouse((20, 20), (140, 100))
    mask = ui.document.mask.copy()
    ui.press_keys("Ctrl+L", wait=False)
    ui.press_keys("Ctrl+Q", None)
    assert ui.window.isVisible()
    ui.press_keys("Ctrl+Q", "Save the project", tmp_path / "half.inpaint")
    assert not ui.window.isVisible()
    reopened_ui = open_window()
    reopened_ui.click_button("half.inpaint")
    assert np.array_equal(reopened_ui.document.mask, mask)


def test_export_replaces_the_original_only_after_confirmation(ui, tmp_path):
    ui.drag_mouse((40, 40), (100, 80))
    ui.click_button("Remove")
    ui.click_button("Export", tmp_path / "cat.png", "Keep it")
    assert np.array_equal(load_image(tmp_path / "cat.png"), load_cat_image())
    ui.click_button("Export", tmp_path / "cat.png", "Replace it")
    assert np.array_equal(load_image(tmp_path / "cat.png"), ui.document.image)


def test_open_reports_an_invalid_file_and_keeps_the_document(ui, tmp_path):
    (tmp_path / "<b>&.jpg").write_text("not an image")
    assert ui.open_path(tmp_path / "<b>&.jpg").photo.path.name == "cat.png"
    assert "<b>&.jpg: it is not a photo" in ui.window.message_bar.text


def test_drop_displays_the_photo_with_its_icc_profile(open_window, tmp_path):
    ui = open_window()
    path = save_image(tmp_path / "a.png", load_cat_image(), icc_profile=build_swapped_profile())
    mime_data = QMimeData()
    mime_data.setUrls([QUrl.fromLocalFile(path)])
    ui.window.dropEvent(
        QDropEvent(QPointF(9, 9), Qt.CopyAction, mime_data, Qt.LeftButton, Qt.NoModifier)
    )
    ui.wait_until_idle()
    assert ui.grab_canvas_pixels() == pytest.approx(load_cat_image()[..., ::-1], abs=1)


def test_paste_and_copy_preserve_the_pixels(ui):
    QGuiApplication.clipboard().setImage(convert_to_qimage(draw_text(load_cat_image())[0]))
    ui.press_keys("Ctrl+V")
    assert np.array_equal(ui.document.image, draw_text(load_cat_image())[0])
    QGuiApplication.clipboard().clear()
    ui.press_keys("Ctrl+C")
    assert QGuiApplication.clipboard().image() == convert_to_qimage(ui.document.image)
    QGuiApplication.clipboard().clear()


def test_controller_loads_in_a_new_process_after_the_window_is_shown():
    program = (
        "from inpaint_studio.gui.application import MainWindow, create_application;"
        "application = create_application(); window = MainWindow(); window.show();"
        "print(window.controller.editor.remove_button.text())"
    )
    process = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert process.stdout.strip() == "Remove", process.stderr


def test_remove_my_logo_inverts_it_and_clears_its_marks(ui, tmp_path):
    clean = load_photos()[2]
    damaged, logo_mask = blend_logo(clean, draw_logo())
    draw_logo().save(tmp_path / "logo.png")
    ui.trigger_menu_action("Remove my logo…", tmp_path / "logo.png")
    assert "logo.png: No position" in ui.window.message_bar.text
    assert not ui.document.repairs
    ui.open_path(save_image(tmp_path / "marked.png", damaged))
    ui.trigger_menu_action("Load a mask…", save_image(tmp_path / "mask.png", logo_mask))
    ui.trigger_menu_action("Remove my logo…", tmp_path / "logo.png")
    assert compute_psnr(clean[logo_mask], ui.document.image[logo_mask]) > 40
    assert [repair.kind for repair in ui.document.repairs] == ["logo"]
    assert not ui.document.mask.any()
    ui.press_keys("Ctrl+Z")
    assert np.array_equal(ui.document.image, damaged)
