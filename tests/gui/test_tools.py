import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QFocusEvent, QPointingDevice, QTabletEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from samples import create_hole_mask, draw_text, load_cat_image, load_image, save_image


def test_stroke_is_removed_by_undo_or_the_eraser(ui):
    ui.drag_mouse((20, 30), (120, 30))
    first_stroke_mask = ui.document.mask.copy()
    assert first_stroke_mask[26:34, 20:120].all()
    assert first_stroke_mask.sum() == pytest.approx(100 * 8 + 50, abs=6)
    ui.drag_mouse((20, 80), (120, 80))
    ui.press_keys("Ctrl+Z")
    assert np.array_equal(ui.document.mask, first_stroke_mask)
    ui.press_keys("Ctrl+Shift+Z")
    ui.press_keys("E")
    ui.press_keys("]")
    ui.drag_mouse((20, 80), (120, 80))
    assert np.array_equal(ui.document.mask, first_stroke_mask)


def test_shift_click_draws_a_line(ui):
    ui.drag_mouse((20, 20))
    ui.drag_mouse((100, 100), modifiers=Qt.ShiftModifier)
    assert ui.document.mask.diagonal()[20:100].all()


def test_pen_pressure_scales_the_brush(ui):
    position = QPointF(9, 9)
    pen = QPointingDevice.primaryPointingDevice()
    pen_event = QTabletEvent(
        QEvent.TabletPress,
        pen,
        position,
        position,
        0.5,
        0,
        0,
        0,
        0,
        0,
        Qt.NoModifier,
        Qt.LeftButton,
        Qt.LeftButton,
    )
    QApplication.sendEvent(ui.canvas, pen_event)
    ui.drag_mouse((20, 30), (120, 30))
    assert ui.document.mask[:, 60].sum() == 4


def test_shape_tools_and_mask_commands_edit_the_mask(ui, tmp_path):
    ui.press_keys("M")
    ui.drag_mouse((30.5, 40.5), (89.5, 45.5))
    assert np.array_equal(ui.document.mask, create_hole_mask((120, 160)))
    ui.press_keys("G")
    assert ui.document.mask[39:47, 30:90].all()
    ui.press_keys("Shift+G")
    ui.press_keys("Ctrl+I")
    ui.trigger_menu_action("Export the mask…", tmp_path / "mask.png")
    assert np.array_equal(load_image(tmp_path / "mask.png"), ~create_hole_mask((120, 160)))
    ui.press_keys("Ctrl+D")
    ui.press_keys("L")
    ui.drag_mouse((10, 10), (110, 10), (10, 110))
    assert ui.document.mask.sum() == pytest.approx(5000, rel=0.04)


def test_wand_selects_one_component_and_picker_selects_all(ui, tmp_path):
    photo = load_cat_image(120, 390)
    photo[10:20, 5:385] = photo[60:70, 10:20] = 0, 255, 0
    ui.open_path(save_image(tmp_path / "green.png", photo))
    for key, expected_count in (("W", 3800), ("C", 3900)):
        ui.press_keys(key)
        ui.drag_mouse((12, 12))
        assert ui.document.mask.sum() == expected_count


@pytest.mark.parametrize(
    "points", [[(55, 98), (265, 142)], [(65, 120), (160, 123), (255, 119)]], ids=["box", "scribble"]
)
def test_box_or_scribble_snaps_to_the_strokes(ui, tmp_path, points):
    damaged, text_mask = draw_text(load_cat_image(240, 320))
    ui.open_path(save_image(tmp_path / "text.png", damaged))
    ui.press_keys("T")
    ui.drag_mouse(*points)
    assert ui.document.mask[damaged.min(axis=2) == 255].mean() > 0.98
    assert ui.document.mask.sum() < 1.3 * text_mask.sum()


def test_exclusion_area_is_not_a_fill_source(ui, tmp_path):
    photo = np.full((120, 160, 3), 60, np.uint8)
    photo[:, 80:] = 250
    ui.open_path(save_image(tmp_path / "face.png", photo))
    ui.press_keys("M")
    ui.drag_mouse((60, 40), (79.5, 70))
    ui.press_keys("X")
    ui.drag_mouse((80.5, -5), (170, 130))
    ui.click_button("Remove")
    assert len(ui.document.repairs) == 1
    assert np.array_equal(ui.document.image, photo)


def test_healed_strokes_accumulate_as_one_undo_step_each(ui):
    ui.click_button("Heal on release")
    for row in (20, 90):
        ui.drag_mouse((30, row), (60, row))
    assert (len(ui.document.repairs), ui.document.mask.any()) == (2, False)
    ui.press_keys("Ctrl+Z")
    assert (len(ui.document.repairs), ui.document.mask.any()) == (1, False)
    for col in (100, 120, 140):
        ui.drag_mouse((col, 60), wait=False)
    ui.wait_until_idle()
    assert not ui.document.mask.any()


def test_wheel_zooms_at_the_cursor_and_space_or_middle_button_pans(ui):
    position = QPointF(300, 200)
    viewport = ui.canvas.viewport
    photo_point = viewport.map_to_photo(position)
    zoom = viewport.zoom
    wheel_event = QWheelEvent(
        position,
        position,
        QPoint(),
        QPoint(0, 120),
        Qt.NoButton,
        Qt.NoModifier,
        Qt.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(ui.canvas, wheel_event)
    assert (viewport.zoom, viewport.map_to_photo(position)) == (zoom * 1.25, photo_point)
    ui.drag_mouse((50, 50), (60, 50), button=Qt.MiddleButton)
    QTest.keyPress(ui.canvas, Qt.Key_Space)
    ui.drag_mouse((50, 50), (60, 50))
    assert viewport.map_to_photo(position).x() == pytest.approx(photo_point.x() - 20)
    assert not ui.document.mask.any()
    ui.press_keys("Ctrl+1")
    assert ui.canvas.magnification == 1


def test_focus_loss_resets_held_keys(ui):
    for key in (Qt.Key_Space, Qt.Key_Alt):
        QTest.keyPress(ui.canvas, key)
    QApplication.sendEvent(ui.canvas, QFocusEvent(QEvent.FocusOut, Qt.ActiveWindowFocusReason))
    ui.drag_mouse((50, 50), (60, 50))
    assert ui.document.mask[50, 50:60].all()


def test_backslash_and_split_view_show_the_original(ui):
    ui.drag_mouse((20, 60), (140, 60))
    ui.click_button("Remove")
    QTest.keyPress(ui.canvas, Qt.Key_Backslash)
    assert np.array_equal(ui.grab_canvas_pixels(), load_cat_image())
    QTest.keyRelease(ui.canvas, Qt.Key_Backslash)
    ui.click_button("Compare")
    assert np.array_equal(ui.grab_canvas_pixels()[20:, :78], load_cat_image()[20:, :78])
    assert np.array_equal(ui.grab_canvas_pixels()[20:, 82:], ui.document.image[20:, 82:])
