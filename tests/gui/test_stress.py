import numpy as np
import pytest
import tifffile
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from samples import load_cat_image, save_image

from inpaint_studio.files.error_log import get_log_path
from inpaint_studio.gui import dialogs
from inpaint_studio.gui.editor.inspector import PanelId
from inpaint_studio.gui.editor.tools.base import ToolId


@pytest.mark.parametrize("seed", range(3))
def test_random_input_causes_no_internal_error_and_can_be_undone(ui, seed):
    rng = np.random.default_rng(seed)
    keys = [
        *"BEMLWTIXGDYPVJSNA",
        "Esc",
        "Return",
        "Ctrl+Shift+Z",
        *(f"Ctrl+{key}" for key in "ZDLF10"),
    ]
    for _ in range(70):
        sample = rng.random()
        if sample < 0.4:
            modifiers = Qt.AltModifier if sample < 0.1 else Qt.NoModifier
            ui.drag_mouse(*rng.uniform(-20, 170, (3, 2)), wait=False, modifiers=modifiers)
        elif sample < 0.5:
            ui.editor.editor_actions.tools[ToolId.BRUSH].trigger()  # which shows the checkbox
            ui.click_button(
                rng.choice(
                    ["Heal on release", "Detections", "Repairs", "Atoms", "Step through fill"]
                ),
                wait=False,
            )
        else:
            ui.canvas.setFocus()
            ui.press_keys(rng.choice(keys), wait=False)
        QTest.qWait(rng.integers(25))
    ui.canvas.setFocus()
    while ui.runner.stop_pending_work().undo_stack.can_undo:
        ui.press_keys("Ctrl+Z")
    assert not get_log_path().exists(), get_log_path().read_text()
    assert np.array_equal(ui.document.image, load_cat_image())
    assert not any(layer.any() for layer in ui.document.layers.values())


@pytest.mark.parametrize("seed", range(2))
def test_opening_and_closing_during_jobs_causes_no_internal_error(ui, tmp_path, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    other_path = save_image(tmp_path / "other.jpg", load_cat_image(90, 70))
    monkeypatch.setattr(dialogs, "ask_question", lambda *arguments: "Discard")
    for _ in range(12):
        ui.controller.open_paths([rng.choice([other_path, tmp_path / "cat.png"])])
        ui.wait_until_idle()
        ui.drag_mouse(*rng.uniform(0, 70, (3, 2)))
        ui.press_keys(rng.choice(["Return", "Ctrl+L", "Ctrl+F", "D"]), wait=False)
        QTest.qWait(rng.integers(60))
        if rng.random() < 0.5:
            ui.press_keys("Ctrl+W")
            assert ui.document is None
    assert np.array_equal(ui.open_path(tmp_path / "cat.png").image, load_cat_image())
    assert not get_log_path().exists(), get_log_path().read_text()


DEGENERATE_PHOTOS = {
    "one pixel": load_cat_image(1, 1),
    "one row": load_cat_image(1, 300),
    "two columns": load_cat_image(200, 2),
    "flat": np.zeros((40, 50), np.uint16),
    "floats with NaN": np.where(
        load_cat_image(60, 60) % 17, load_cat_image(60, 60) / np.float32(255), np.nan
    ),
}


@pytest.mark.parametrize("name", DEGENERATE_PHOTOS)
def test_all_panels_and_jobs_accept_a_degenerate_photo(ui, tmp_path, name):
    pixels = DEGENERATE_PHOTOS[name]
    tifffile.imwrite(
        tmp_path / "input.tif", pixels, photometric="rgb" if pixels.ndim == 3 else None
    )
    assert ui.open_path(tmp_path / "input.tif").shape == pixels.shape[:2]
    for tool_key in "TWIB":
        ui.press_keys("Ctrl+D")
        ui.press_keys(tool_key)
        ui.drag_mouse((0.5, 0.5), (6, 5))
    mask = ui.document.mask.copy()
    for keys in ("Ctrl+L", "Return"):
        ui.press_keys(keys)
        assert not get_log_path().exists(), get_log_path().read_text()
    for panel_id in PanelId:
        ui.editor.inspector.show_panel(panel_id)
        ui.wait_until_idle()
    assert bool(ui.document.repairs) != mask.all()
    ui.click_button("Export", tmp_path / "result.tif")
    assert np.array_equal(
        tifffile.imread(tmp_path / "result.tif")[~mask], pixels[~mask], equal_nan=True
    )
    ui.trigger_menu_action("Wavelet workspace")
    ui.click_button("Recover")
    assert not get_log_path().exists(), get_log_path().read_text()
