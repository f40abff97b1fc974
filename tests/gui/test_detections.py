"""Reviewing many detections: the filters, the groups, the canvas and Visualize Spots."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from samples import save_image

from inpaint_studio.core.boxes import Box
from inpaint_studio.core.events import Event
from inpaint_studio.core.masks.regions import Detection, MaskRegion, rasterize_regions
from inpaint_studio.gui.editor.controllers import repair
from inpaint_studio.gui.editor.inspector import PanelId


def create_detection(box, confidence, kind="dust"):
    return Detection(MaskRegion(box, np.ones(box.shape, bool)), confidence, confidence > 0.5, kind)


SPECKS = [
    create_detection(Box(row, column, row + 2, column + 2), 0.9)
    for row in range(4, 64, 6)
    for column in range(4, 154, 5)
]
FAINT_SPECK = create_detection(Box(80, 20, 83, 23), 0.3)
SCRATCH = create_detection(Box(100, 40, 102, 140), 0.6, "scratch")


@pytest.fixture
def searches(ui, monkeypatch):
    """Press Detect with a detector that finds the above. Return the settings of each search."""
    searched_settings = []

    def detect_steps(decoded_image, pixels, settings):
        searched_settings.append(settings)
        yield Event(0)
        return [*SPECKS, FAINT_SPECK, SCRATCH] if settings.target == "scratches" else []

    monkeypatch.setattr(repair, "detect_damage_steps", detect_steps)
    QTest.keyClick(ui.editor.target_selector, Qt.Key_Down)
    ui.click_button("Detect")
    return searched_settings


def is_mask_of(ui, *detections):
    expected = rasterize_regions((detection.region for detection in detections), ui.document.shape)
    return np.array_equal(ui.document.mask, expected)


def list_groups(ui):
    view = ui.get_panel(PanelId.DETECTIONS).tree_view
    indices = [view.model().index(row) for row in range(view.model().rowCount())]
    return [(index.data(), view.isExpanded(index)) for index in indices]


def test_detections_are_grouped_and_a_large_group_is_collapsed(ui, searches):
    assert list_groups(ui) == [
        ("Low confidence: dust (1)", True),
        ("Dust (300)", False),
        ("Scratch (1)", True),
    ]


def test_sensitivity_updates_the_mask_without_a_search_as_one_undo_step(ui, searches):
    slider = ui.get_panel(PanelId.DETECTIONS).sensitivity_slider.slider
    for _ in range(3):
        QTest.keyClick(slider, Qt.Key_PageUp)
    assert is_mask_of(ui, *SPECKS, FAINT_SPECK, SCRATCH)
    for _ in range(5):
        QTest.keyClick(slider, Qt.Key_PageDown)
    assert is_mask_of(ui, *SPECKS)
    assert len(searches) == 1
    ui.press_keys("Ctrl+Z")
    assert is_mask_of(ui, *SPECKS, SCRATCH)


def test_largest_size_hides_and_unmasks_larger_detections(ui, searches):
    slider = ui.get_panel(PanelId.DETECTIONS).size_slider.slider
    QTest.keyClick(slider, Qt.Key_Home)
    assert is_mask_of(ui, *SPECKS)
    assert len(list_groups(ui)) == 2
    QTest.keyClick(slider, Qt.Key_End)
    assert is_mask_of(ui, *SPECKS, SCRATCH)


def test_click_toggles_a_detection_and_filters_keep_that_choice(ui, searches):
    for point in ((24, 81), (90, 101), (140, 80)):
        ui.drag_mouse(point)
    assert is_mask_of(ui, *SPECKS, FAINT_SPECK)
    slider = ui.get_panel(PanelId.DETECTIONS).sensitivity_slider.slider
    QTest.keyClick(slider, Qt.Key_Home)
    assert is_mask_of(ui, FAINT_SPECK)
    QTest.keyClick(slider, Qt.Key_End)
    assert is_mask_of(ui, *SPECKS, FAINT_SPECK)


def test_remove_names_the_repairs_and_unlists_their_detections_until_undone(ui, searches):
    ui.click_button("Remove")
    assert {repair.kind for repair in ui.document.repairs} == {"dust", "scratch"}
    QTest.keyClick(ui.get_panel(PanelId.DETECTIONS).sensitivity_slider.slider, Qt.Key_End)
    assert is_mask_of(ui, FAINT_SPECK)
    assert list_groups(ui) == [("Dust (1)", True)]
    for _ in range(2):
        ui.press_keys("Ctrl+Z")
    assert len(list_groups(ui)) == 3


def test_new_search_replaces_detections_of_its_target_and_keeps_other_accepted_ones(ui, searches):
    ui.click_button("Detect")
    assert len(ui.document.detections) == 302
    ui.trigger_menu_action("Text and date stamps")
    assert ui.editor.target_selector.currentText() == "Text and date stamps"
    assert is_mask_of(ui, *SPECKS, SCRATCH)
    assert len(ui.document.detections) == 301


def test_visualize_spots_shows_a_faint_spot_up_to_its_threshold(ui, tmp_path):
    rows, columns = np.indices((120, 160))
    sky = 140 + rows / 6 - 8 * np.exp(-((rows - 60) ** 2 + (columns - 80) ** 2) / 50)
    photo = sky.round().astype(np.uint8)
    ui.open_path(save_image(tmp_path / "sky.png", photo))
    ui.click_button("Visualize Spots")
    spots = ui.grab_canvas_pixels()
    assert spots[58:62, 78:82].min() == 255
    assert spots[20:100, :50].max() == 0
    QTest.keyClick(ui.editor.threshold_slider, Qt.Key_End)
    assert ui.grab_canvas_pixels().max() == 0
    ui.editor.threshold_slider.setValue(35)
    ui.editor.tool_options_bar.brush_size_field.setValue(36)
    ui.drag_mouse((80, 60))
    ui.press_keys("Return")
    assert ui.grab_canvas_pixels()[58:62, 78:82].max() == 0
    ui.click_button("Visualize Spots")
    assert np.array_equal(ui.grab_canvas_pixels()[..., 0], ui.document.image[..., 0])
