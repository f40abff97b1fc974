"""The clone and heal brushes, and correcting a repair."""

import numpy as np
import pytest
import tifffile
from driver import NO_BUTTON
from PySide6.QtCore import QEvent, Qt
from samples import load_cat_image

from inpaint_studio.gui.editor.inspector import PanelId
from inpaint_studio.workflows.retouch import clone_region

CAT = load_cat_image()


def choose_source(ui, tool_key, point, size=12, hardness=100):
    ui.press_keys(tool_key)
    ui.editor.tool_options_bar.brush_size_field.setValue(size)
    ui.editor.tool_options_bar.hardness_field.setValue(hardness)
    ui.drag_mouse(point, modifiers=Qt.AltModifier)


def get_selected_repair(ui):
    return ui.editor.retouch_controller.selection.single_repair


def test_clone_stroke_previews_the_result_and_is_one_undo_step(ui):
    choose_source(ui, "S", (20.5, 80.5), hardness=50)
    ui.send_mouse_event(QEvent.Type.MouseButtonPress, (50.5, 30.5))
    ui.send_mouse_event(QEvent.Type.MouseMove, (90.5, 30.5), NO_BUTTON)
    ui.wait_until_idle()
    preview = ui.grab_canvas_pixels()
    assert np.array_equal(ui.document.image, CAT)
    ui.send_mouse_event(QEvent.Type.MouseButtonRelease, (90.5, 30.5), held_buttons=NO_BUTTON)
    ui.wait_until_idle()
    assert np.array_equal(ui.document.image, preview)
    assert np.array_equal(preview[28:33, 50:91], CAT[78:83, 20:61])
    assert np.array_equal(preview[37:], CAT[37:])
    ui.press_keys("Ctrl+Z")
    assert np.array_equal(ui.grab_canvas_pixels(), CAT)
    assert not ui.document.undo_stack.can_undo


def test_clone_brush_shows_its_source_under_the_cursor(ui):
    choose_source(ui, "S", (20.5, 80.5), size=20)
    ui.send_mouse_event(QEvent.Type.MouseMove, (50.5, 30.5), NO_BUTTON, NO_BUTTON)
    position = ui.canvas.viewport.transform.map(50.5, 30.5)
    colour = ui.canvas.grab().toImage().pixelColor(*map(int, position))
    assert colour.getRgb()[:3] == tuple(CAT[80, 20]) != tuple(CAT[30, 50])


@pytest.mark.parametrize(("is_aligned", "expected_column"), [(True, 70), (False, 20)])
def test_second_stroke_takes_an_aligned_or_fixed_source(ui, is_aligned, expected_column):
    choose_source(ui, "S", (20.5, 80.5))
    if not is_aligned:
        ui.click_button("Aligned")
    for x in (50.5, 100.5):
        ui.drag_mouse((x, 30.5), wait=False)  # the second waits for the first
    ui.wait_until_idle()
    assert len(ui.document.repairs) == 2
    assert np.array_equal(ui.document.image[30, 100], CAT[80, expected_column])


def test_opacity_does_not_build_up_within_a_stroke(ui):
    choose_source(ui, "S", (20.5, 80.5))
    ui.editor.tool_options_bar.opacity_field.setValue(40)
    ui.drag_mouse((50.5, 30.5), (90.5, 30.5), (50.5, 30.5))
    expected = 0.6 * CAT[30, 50:90] + 0.4 * CAT[80, 20:60]
    assert ui.document.image[30, 50:90] == pytest.approx(expected, abs=0.51)


def test_stroke_without_a_source_or_cancelled_changes_nothing(ui):
    ui.press_keys("J")
    ui.drag_mouse((50, 30), (90, 30))
    assert "Alt-click" in ui.window.message_bar.text
    choose_source(ui, "J", (20, 80))
    ui.send_mouse_event(QEvent.Type.MouseButtonPress, (50, 30))
    ui.press_keys("Esc")
    assert np.array_equal(ui.grab_canvas_pixels(), CAT)
    assert not ui.document.repairs


def test_stroke_stops_where_its_source_leaves_the_photo(ui):
    choose_source(ui, "J", (150.5, 80.5))
    ui.drag_mouse((50.5, 30.5), (90.5, 30.5))
    assert ui.document.repairs[0].region.box.right == 60


def test_heal_stroke_at_16_bits_matches_clone_region_and_reopens(ui, tmp_path):
    photo = CAT.astype(np.uint16) * 256 + np.random.default_rng(0).integers(256, size=CAT.shape)
    photo = photo.astype(np.uint16)
    tifffile.imwrite(tmp_path / "deep.tif", photo, photometric="rgb")
    ui.open_path(tmp_path / "deep.tif")
    choose_source(ui, "J", (20.5, 80.5), size=20, hardness=50)
    ui.drag_mouse((50.5, 30.5), (90.5, 30.5))
    expected = clone_region(
        photo, ui.document.repairs[0].region.crop_mask(ui.document.box), (50, -30)
    )
    assert np.array_equal(ui.document.image[27:34, 50:91], expected[27:34, 50:91])
    healed = ui.document.image.copy()
    ui.press_keys("Ctrl+S", tmp_path / "a.inpaint")
    assert np.array_equal(ui.open_path(tmp_path / "a.inpaint").image, healed)
    ui.press_keys("V")
    ui.drag_mouse((70, 30))
    ui.drag_mouse((40, 80), (60, 90))
    assert get_selected_repair(ui).source_offset == (60, -10)
    ui.drag_mouse((60, 90), (40, 80))
    assert get_selected_repair(ui).source_offset == (50, -30)
    assert np.array_equal(ui.document.image, healed)  # so the soft rim was not blended twice


def test_dragging_from_a_fill_heals_it_from_there_and_keeps_it_selected(ui):
    for row in (30, 100):
        ui.drag_mouse((50, row), (90, row))
    ui.press_keys("Return")
    filled = ui.document.image.copy()
    ui.click_button("Repairs")
    ui.press_keys("V")
    ui.drag_mouse((70, 30), (60, 50), (45, 70))
    repair = get_selected_repair(ui)
    expected = clone_region(filled, repair.region.crop_mask(ui.document.box), (40, -25))
    assert np.array_equal(ui.document.image, expected)
    (index,) = ui.get_panel(PanelId.REPAIRS).list_view.selectedIndexes()
    assert index.data() == "Painted area, top"
    ui.drag_mouse((45, 70), (-500, 70))
    assert get_selected_repair(ui).source_offset == (40, -repair.region.box.left)
    for _ in range(2):
        ui.press_keys("Ctrl+Z")
    assert np.array_equal(ui.document.image, filled)
    assert get_selected_repair(ui) is ui.document.repairs[0]


@pytest.mark.parametrize("tool_key", ["B", "J"])
def test_variations_differ_and_can_be_stepped_back_and_undone(ui, tool_key):
    choose_source(ui, tool_key, (20, 80))
    ui.drag_mouse((50, 30), (90, 30))
    if tool_key == "B":
        ui.press_keys("Return")
    outside = ~ui.document.repairs[0].region.crop_mask(ui.document.box)
    images = [ui.document.image.copy()]
    for _ in range(2):
        ui.press_keys("N")
        assert not any(np.array_equal(ui.document.image, image) for image in images)
        assert np.array_equal(ui.document.image[outside], CAT[outside])
        images.append(ui.document.image.copy())
    for keys, index in (("Shift+N", 1), ("Shift+N", 0), ("Shift+N", 0), ("N", 1), ("Ctrl+Z", 0)):
        ui.press_keys(keys)
        assert np.array_equal(ui.grab_canvas_pixels(), images[index])
        assert ui.document.repairs == (get_selected_repair(ui),)
