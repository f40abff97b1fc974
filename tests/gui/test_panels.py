import numpy as np
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from samples import compute_psnr, draw_text, load_cat_image, load_image, save_image

from inpaint_studio import Dictionary, restore, sparse_code
from inpaint_studio.core.settings import DetectSettings
from inpaint_studio.document.inspection import compute_atom_frequencies
from inpaint_studio.gui.editor.inspector import PanelId


def click_row(view, row, x=60, group_row=None):
    model = view.model()
    index = model.index(row) if group_row is None else model.index(row, 0, model.index(group_row))
    position = QPoint(view.visualRect(index).left() + x, view.visualRect(index).center().y())
    QTest.mouseClick(view.viewport(), Qt.LeftButton, pos=position)


def test_detections_panel_unmasks_an_unchecked_detection(ui, tmp_path):
    damaged, upper_text_mask = draw_text(load_cat_image(300, 380), position=(0.5, 0.2))
    damaged, lower_text_mask = draw_text(damaged, position=(0.5, 0.8))
    ui.open_path(save_image(tmp_path / "two.png", damaged))
    ui.click_button("Detect")
    click_row(ui.get_panel(PanelId.DETECTIONS).tree_view, 0, x=10, group_row=0)
    assert not ui.document.mask[upper_text_mask].any()
    assert ui.document.mask[lower_text_mask].mean() > 0.7


def test_repairs_panel_recomputes_and_reverts_one_repair(ui):
    for row in (20, 90):
        ui.drag_mouse((30, row), (120, row))
    ui.click_button("Remove")
    first_result = ui.document.image.copy()
    ui.click_button("Repairs")
    click_row(ui.get_panel(PanelId.REPAIRS).list_view, 0)
    ui.click_button("Fill again")
    assert not np.array_equal(ui.document.image[:60], first_result[:60])
    click_row(ui.get_panel(PanelId.REPAIRS).list_view, 1)
    ui.click_button("Revert")
    assert np.array_equal(ui.document.image, np.vstack([load_cat_image()[:60], first_result[60:]]))


def test_atoms_panel_inspects_trains_and_saves_the_dictionary(ui, tmp_path):
    ui.session.update_settings({"iterations": 3, "n_atoms": 16, "per_channel": True})
    ui.press_keys("Ctrl+L")
    panel = ui.get_panel(PanelId.ATOMS)
    initial_atoms = ui.document.dictionary.atoms
    ui.click_button("Train further")
    assert 0 < abs(ui.document.dictionary.atoms - initial_atoms).mean() < 0.03
    QTest.keyClick(panel.order_selector, Qt.Key_Down)
    QTest.mouseClick(panel.grid.viewport(), Qt.LeftButton, pos=panel.grid.rect().center())
    ui.wait_until_idle()
    assert panel.channel_selector.count() == 3
    assert "of the patches" in panel.description_label.text()
    assert not np.array_equal(ui.grab_canvas_pixels(), load_cat_image())
    ui.click_button("Settings")  # its tab deactivates the atoms panel and its heat map
    assert np.array_equal(ui.grab_canvas_pixels(), load_cat_image())
    ui.answers += [tmp_path / "a.atoms", tmp_path / "a.png"]
    for command in (panel.save_dictionary, panel.export_mosaic):
        command()
        ui.wait_until_idle()
    assert np.array_equal(Dictionary.load(tmp_path / "a.atoms").atoms, ui.document.dictionary.atoms)
    assert load_image(tmp_path / "a.png").std() > 10


def test_patch_panel_codes_only_the_known_pixels(ui):
    ui.drag_mouse((50, 44), (70, 44))
    ui.press_keys("I")
    ui.drag_mouse((60.5, 50.5))
    panel = ui.get_panel(PanelId.PATCH)
    known_mask = ~ui.document.mask[44:56, 54:66].ravel()
    assert panel.index_field.value() == 44 * 149 + 54
    initial_atom_count = np.count_nonzero(panel.code)
    QTest.keyClick(panel.penalty_field, Qt.Key_Home)
    signal = load_cat_image()[44:56, 54:66].mean(axis=2).ravel()
    signal = (signal - signal[known_mask].mean()) / (
        signal[known_mask].std() * known_mask.sum() ** 0.5
    )
    expected = sparse_code(signal, Dictionary.load_builtin().atoms, penalty=0.005, known=known_mask)
    assert np.allclose(panel.code, expected, atol=0.02)
    assert np.count_nonzero(panel.code) > initial_atom_count


def test_timeline_panel_seeks_and_exports_an_animation_that_ends_in_the_result(ui, tmp_path):
    ui.drag_mouse((20, 20), (140, 100))
    masked_pixels = ui.grab_canvas_pixels()
    ui.click_button("Remove")
    ui.click_button("Step through fill")
    panel = ui.get_panel(PanelId.TIMELINE)
    QTest.keyClick(panel.slider, Qt.Key_Home)
    ui.wait_until_idle()
    assert np.array_equal(ui.grab_canvas_pixels(), masked_pixels)
    ui.click_button("Play")
    ui.wait_until(lambda: not panel.play_action.isChecked())
    ui.wait_until_idle()
    assert np.array_equal(ui.grab_canvas_pixels(), ui.document.image)
    ui.click_button("Save as an animation…", tmp_path / "fill.webp")
    animation = Image.open(tmp_path / "fill.webp")
    animation.seek(animation.n_frames - 1)
    assert animation.n_frames > 3
    assert np.array_equal(animation.convert("RGB"), ui.document.image)


def test_settings_panel_edits_and_resets_the_recipe(ui):
    ui.click_button("Settings")
    QTest.keyClick(ui.get_panel(PanelId.SETTINGS).sliders["effort"].slider, Qt.Key_Right)
    assert ui.document.recipe.fill.effort == "best"
    ui.click_button("Reset")
    assert ui.document.recipe.fill.effort == "balanced"


def test_reference_scores_update_after_a_repair(ui, tmp_path):
    ui.trigger_menu_action("Load a reference…", tmp_path / "cat.png")
    ui.drag_mouse((20, 20), (140, 100))
    ui.click_button("Remove")
    assert (
        f"PSNR {compute_psnr(load_cat_image(), ui.document.image):.2f} dB"
        in ui.editor.scores_label.text()
    )
    ui.trigger_menu_action("Error map")
    assert not np.array_equal(ui.grab_canvas_pixels(), ui.document.image)


def test_review_persists_keyboard_decisions_and_exports_the_same_pixels_as_restore(
    open_window, tmp_path
):
    for name in "abc":
        save_image(tmp_path / f"in/{name}.png", draw_text(load_cat_image(200, 300))[0])
    save_image(tmp_path / "in/clean.png", load_cat_image(300, 200))
    (tmp_path / "in/broken.png").write_text("not an image")
    ui = open_window()
    ui.click_button("Open a folder…", tmp_path / "in")
    for keys in ("Ctrl+R", "A", "S"):
        ui.press_keys(keys)
    ui.window.close()
    ui = open_window()
    ui.click_button("in")
    states = [item.status.state for item in ui.controller.review_page.list_model.items]
    assert states == ["accepted", "skipped", "proposed", "failed", "nothing-found"]
    ui.press_keys("F")
    ui.drag_mouse((20, 20), (60, 20))
    ui.click_button("Back to the review")
    ui.press_keys("Ctrl+Shift+E", tmp_path / "out")
    restore(tmp_path / "in/a.png", tmp_path / "a.png")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "a.png",
        "c.png",
        "clean.png",
    ]
    assert np.array_equal(load_image(tmp_path / "out/a.png"), load_image(tmp_path / "a.png"))
    assert (load_image(tmp_path / "out/c.png") != load_cat_image(200, 300))[
        18:22, 20:60
    ].mean() > 0.5


def test_wavelet_workspace_recovers_painted_losses(ui, tmp_path):
    ui.open_path(save_image(tmp_path / "small.png", load_cat_image(64, 64)[..., 1]))
    ui.trigger_menu_action("Wavelet workspace")
    page = ui.controller.wavelet_page
    ui.drag_mouse((48, 48), canvas=page.canvases["bands"])
    assert page.experiment.get_received_transmission().loss_mask[42:54, 42:54].all()
    ui.click_button("Recover")
    assert set(page.outcomes) == {"refined", "beta-process", "tv"}
    assert all(outcome.psnr > 24 for outcome in page.outcomes.values())
    assert "Band HH1" in page.band_label.text()


def test_atoms_panel_sorts_by_frequency(ui):
    ui.click_button("Atoms")
    panel = ui.get_panel(PanelId.ATOMS)
    QTest.keyClick(panel.order_selector, Qt.Key_End)
    QTest.keyClick(panel.grid, Qt.Key_Right)  # selects the first atom of the grid
    frequencies = compute_atom_frequencies(Dictionary.load_builtin().atoms)
    assert panel.grid.selected_index == frequencies.argmin() != 0


def test_settings_panel_reports_and_reverts_an_invalid_value(ui):
    ui.click_button("Settings")
    field = ui.get_panel(PanelId.SETTINGS).forms[DetectSettings].fields["colour"]
    default_colour = field.text()
    field.setText("not a colour")
    field.editingFinished.emit()
    assert "colour" in ui.window.message_bar.text
    assert field.text() == ui.document.recipe.detect.colour == default_colour
