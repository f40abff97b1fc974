"""The inspector, the navigator, messages, the export dialog and the Help menu."""

import runpy
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPointF, QRectF, QSettings, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QDockWidget, QMainWindow, QWidget
from samples import GPS, build_camera_exif, load_cat_image, load_image, save_image

from inpaint_studio.core.settings import Target
from inpaint_studio.gui.editor.inspector import PANEL_TITLES, PanelId
from inpaint_studio.gui.help import GUIDE_PATH


def test_each_panel_has_one_button_that_shows_it_without_moving_the_canvas(ui):
    geometry = ui.canvas.geometry()
    for panel_id, title in PANEL_TITLES.items():
        buttons = ui.editor.findChildren(QAbstractButton)
        assert sum(button.isVisible() and button.text() == title for button in buttons) == 1
        for _ in range(2):
            ui.click_button(title)
            assert ui.get_panel(panel_id).isVisible()
        assert ui.canvas.geometry() == geometry


def test_inspector_state_persists(ui, open_window, tmp_path):
    ui.click_button("Repairs")
    ui.press_keys("F8")
    assert not ui.get_panel(PanelId.REPAIRS).is_active
    ui.window.close()
    ui = open_window()
    ui.open_path(tmp_path / "cat.png")
    assert not ui.editor.inspector.isVisible()
    ui.click_button("Inspector")
    assert ui.get_panel(PanelId.REPAIRS).isVisible()


def test_settings_of_the_docked_layout_still_open(open_window, tmp_path):
    old_page = QMainWindow()
    old_page.addDockWidget(Qt.RightDockWidgetArea, QDockWidget(objectName="Finds"))
    QSettings().setValue("layout", old_page.saveState())
    QSettings().setValue("mask colour", "#8000ff00")
    ui = open_window()
    ui.open_path(save_image(tmp_path / "cat.png", load_cat_image()))
    assert ui.get_panel(PanelId.SETTINGS).isVisible()
    assert ui.canvas.mask_colour.green() == 255


def test_target_selector_lists_every_target_and_follows_the_recipe(ui):
    selector = ui.editor.target_selector
    assert selector.isVisible()
    assert tuple(map(selector.itemData, range(selector.count()))) == get_args(Target)
    ui.press_keys("C")
    ui.drag_mouse((20, 20))
    assert selector.currentText() == "The picked colour"


def test_advanced_settings_are_folded(ui):
    panel = ui.get_panel(PanelId.SETTINGS)
    assert not any(form.isVisible() for form in panel.forms.values())
    ui.click_button("Advanced")
    assert all(form.isVisible() for form in panel.forms.values())


def test_message_floats_inside_the_canvas_and_moves_nothing(ui):
    def get_window_rect(widget):
        return widget.rect().translated(widget.mapTo(ui.window, widget.rect().topLeft()))

    widgets = [widget for widget in ui.editor.findChildren(QWidget) if widget.isVisible()]
    rects = list(map(get_window_rect, widgets))
    ui.window.message_bar.show_error("a long message " * 30)
    ui.wait_until_idle()
    assert list(map(get_window_rect, widgets)) == rects
    ui.window.resize(1150, 600)
    ui.wait_until_idle()
    assert get_window_rect(ui.canvas).contains(ui.window.message_bar.geometry())


def test_navigator_click_centres_the_canvas(ui):
    ui.canvas.set_magnification(16)
    ui.wait_until_idle()
    navigator = ui.editor.navigator
    position = navigator.viewport.transform.map(QPointF(120, 30)).toPoint()
    QTest.mouseClick(navigator, Qt.LeftButton, pos=position)
    centre = ui.canvas.viewport.map_to_photo(QRectF(ui.canvas.rect()).center())
    assert centre.toTuple() == pytest.approx((120, 30), abs=1)


def test_export_dialog_applies_format_quality_size_and_location(ui, tmp_path):
    ui.open_path(save_image(tmp_path / "a.png", load_cat_image(), exif=build_camera_exif()))
    ui.drag_mouse((20, 20), (40, 20))
    ui.press_keys("Return")
    (tmp_path / "web").mkdir()

    def choose_options(dialog):
        assert not dialog.quality_checkbox.isEnabled()
        dialog.directory_field.setText(str(tmp_path / "missing"))
        assert not dialog.export_button.isEnabled()
        dialog.directory_field.setText(str(tmp_path / "web"))
        dialog.name_field.setText("small v1.2")
        dialog.format_selector.setCurrentIndex(dialog.format_selector.findData(".jpg"))
        for checkbox in (dialog.quality_checkbox, dialog.size_checkbox, dialog.location_checkbox):
            QTest.keyClick(checkbox, Qt.Key_Space)
        dialog.quality_field.setValue(50)
        dialog.size_field.setValue(80)

    ui.click_button("Export", choose_options)
    exported = Image.open(tmp_path / "web/small v1.2.jpg")
    assert exported.size == (80, 60)
    assert exported.quantization[0][0] == 16  # the standard table's, which quality 50 selects
    assert not exported.getexif().get_ifd(GPS)
    assert ui.document.is_modified  # a reduced copy does not keep the work


def test_export_defaults_keep_the_pixels_and_ask_before_replacing(ui, tmp_path):
    ui.click_button("Export", lambda dialog: None)
    (path,) = tmp_path.glob("cat?*.png")
    assert np.array_equal(load_image(path), load_cat_image())
    path.write_text("other")
    ui.click_button("Export", lambda dialog: None, "Keep it")
    assert path.read_text() == "other"


def test_help_shows_the_guide_and_the_keys(ui):
    ui.trigger_menu_action("Guide")
    browser = ui.controller.help_window.browser
    assert browser.isVisible()
    assert "A photographer's guide" in browser.toPlainText()
    ui.trigger_menu_action("Keys")
    assert "\nS\nClone brush\n" in browser.toPlainText()


def test_packaged_guide_matches_the_docs():
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "make_help.py"))
    assert GUIDE_PATH.read_text("utf-8") == script["render_guide"](), (
        "run `python -m scripts.make_help`"
    )
