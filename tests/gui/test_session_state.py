"""State that must not leak to the next document, and state that must persist."""

import threading
import weakref

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication
from samples import GPS, build_camera_exif, create_hole_mask, load_cat_image, load_image, save_image

from inpaint_studio import Recipe, learn_dictionary, restore
from inpaint_studio.gui.editor.inspector import PanelId
from inpaint_studio.gui.jobs import wrap_as_steps

MASK = create_hole_mask((120, 160))


def send_wheel_event(widget):
    position = QPointF(5, 5)
    event = QWheelEvent(
        position,
        position,
        QPoint(),
        QPoint(0, -120),
        Qt.NoButton,
        Qt.NoModifier,
        Qt.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(widget, event)


def open_review(ui, directory, recipe):
    recipe.save(directory.parent / "recipe.json")
    ui.click_button("Open a folder…", directory)
    ui.click_button("Load…", directory.parent / "recipe.json")


def test_queued_heal_stroke_is_not_applied_to_the_next_photo(ui, tmp_path):
    ui.click_button("Heal on release")
    ui.press_keys("Ctrl+L", wait=False)
    ui.drag_mouse((30, 20), (60, 20), wait=False)
    ui.press_keys("Ctrl+O", save_image(tmp_path / "next.png", load_cat_image()), "Discard")
    ui.click_button("Heal on release")
    ui.drag_mouse((30, 20), (60, 20))
    masked_count = ui.document.mask.sum()
    ui.click_button("Heal on release")
    ui.drag_mouse((30, 90), (60, 90))
    assert (len(ui.document.repairs), ui.document.mask.sum()) == (1, masked_count)


def test_queued_heal_stroke_is_filled_after_the_running_job(ui):
    ui.click_button("Heal on release")
    ui.press_keys("Ctrl+L", wait=False)
    ui.drag_mouse((30, 20), (60, 20))
    assert (len(ui.document.repairs), ui.document.mask.any()) == (1, False)


def test_changed_setting_marks_the_project_modified(ui, tmp_path):
    ui.press_keys("Ctrl+S", tmp_path / "a.inpaint")
    ui.editor.tool_options_bar.tolerance_field.stepUp()
    assert "•" in ui.window.windowTitle()
    ui.press_keys("Ctrl+S")
    assert not ui.document.is_modified
    assert ui.open_path(tmp_path / "a.inpaint").recipe.detect.tolerance == 25
    assert not ui.document.is_modified


@pytest.mark.parametrize("name", ["effort", "texture"])
def test_wheel_edits_only_a_focused_setting(ui, name):
    ui.click_button("Settings")
    field = ui.get_panel(PanelId.SETTINGS).sliders[name].slider
    send_wheel_event(field)
    assert ui.session.recipe == Recipe()
    field.setFocus()
    send_wheel_event(field)
    assert ui.session.recipe != Recipe()


@pytest.mark.parametrize("has_proposal", [True, False])
def test_editing_a_review_item_keeps_the_exclusion_and_the_dictionary(
    open_window, tmp_path, has_proposal
):
    source = save_image(tmp_path / "in/a.png", load_cat_image())
    learn_dictionary(load_cat_image(), n_atoms=20, iterations=2).save(tmp_path / "a.atoms")
    recipe = Recipe().changed(
        mask=str(save_image(tmp_path / "mask.png", MASK)),
        exclude=str(
            save_image(tmp_path / "exclude.png", create_hole_mask(MASK.shape, slice(20, 40)))
        ),
        dictionary=str(tmp_path / "a.atoms"),
    )
    ui = open_window()
    open_review(ui, source.parent, recipe)
    if has_proposal:
        ui.press_keys("Ctrl+R")
    ui.press_keys("F")
    if not has_proposal:
        ui.trigger_menu_action("Load a mask…", tmp_path / "mask.png")
    ui.click_button("Back to the review")
    ui.press_keys("Ctrl+Shift+E", tmp_path / "out")
    restore(source, tmp_path / "expected.png", recipe=recipe)
    assert np.array_equal(load_image(tmp_path / "out/a.png"), load_image(tmp_path / "expected.png"))
    assert ui.open_path(source).recipe == Recipe()


def test_review_strips_the_location_of_undamaged_photos(open_window, tmp_path):
    save_image(tmp_path / "in/clean.jpg", load_cat_image(), exif=build_camera_exif())
    (tmp_path / "in/raw.CR2").write_bytes(b"II*\0")
    ui = open_window()
    open_review(ui, tmp_path / "in", Recipe().changed(target="colour", strip_location=True))
    ui.press_keys("Ctrl+R")
    assert "raw.CR2" in ui.controller.review_page.status_label.text()
    ui.press_keys("Ctrl+Shift+E", tmp_path / "out")
    assert not Image.open(tmp_path / "out/clean.jpg").getexif().get_ifd(GPS)


def test_review_persists_after_its_directory_is_renamed(open_window, tmp_path):
    save_image(tmp_path / "in/a.png", load_cat_image())
    ui = open_window()
    open_review(
        ui, tmp_path / "in", Recipe().changed(mask=str(save_image(tmp_path / "mask.png", MASK)))
    )
    for keys in ("Ctrl+R", "A"):
        ui.press_keys(keys)
    ui.press_keys("Ctrl+Shift+O", (tmp_path / "in").rename(tmp_path / "renamed"))
    ui.press_keys("Ctrl+Shift+E", tmp_path / "out")
    assert (load_image(tmp_path / "out/a.png") != load_cat_image())[MASK].any()
    ui.press_keys("F")
    assert np.array_equal(ui.document.mask, MASK)


def test_closed_document_is_freed_without_garbage_collection(ui):
    ui.drag_mouse((30, 20), (60, 20))
    ui.click_button("Remove")
    document_reference = weakref.ref(ui.document)
    ui.press_keys("Ctrl+W", "Discard")
    assert document_reference() is None


def test_cancel_ends_a_read_only_job_within_a_step_and_discards_its_result(ui):
    may_return = threading.Event()
    outcomes = []
    steps = wrap_as_steps(lambda: may_return.wait(60))
    ui.runner.start("Waiting", steps, outcomes.append, outcomes.append, is_read_only=True)
    worker = ui.runner.worker
    ui.click_button("Cancel", wait=False)
    assert not ui.runner.is_busy
    assert worker.isRunning()
    may_return.set()
    ui.runner.cancel_and_wait()
    assert worker.isFinished()
    assert outcomes == [None]
