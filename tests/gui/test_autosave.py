import numpy as np
from PySide6.QtWidgets import QPushButton

from inpaint_studio.core.events import run_to_completion
from inpaint_studio.files.project import Project
from inpaint_studio.gui.autosave import find_orphaned_autosaves


def write_autosave(ui):
    ui.editor.autosave_controller.write_autosave()
    ui.wait_until_idle()
    return ui.editor.autosave_controller.file


def test_autosave_is_recovered_after_a_crash(ui, open_window):
    ui.drag_mouse((20, 20), (140, 100))
    autosave_file = write_autosave(ui)
    assert not find_orphaned_autosaves()
    autosave_file._lock.unlock()  # as the termination of the process would
    recovered_ui = open_window()
    labels = [button.text() for button in recovered_ui.window.findChildren(QPushButton)]
    recovered_ui.click_button(next(label for label in labels if "Recover" in label))
    assert np.array_equal(recovered_ui.document.mask, ui.document.mask)
    assert recovered_ui.document.is_modified
    assert recovered_ui.editor.autosave_controller.file.path.exists()


def test_autosave_is_a_snapshot_although_editing_continues(ui, monkeypatch):
    controller = ui.editor.autosave_controller
    deferred_jobs = []
    monkeypatch.setattr(controller.runner, "start", lambda _, steps: deferred_jobs.append(steps))
    ui.drag_mouse((20, 20), (140, 100))
    masked_count = ui.document.mask.sum()
    controller.write_autosave()
    ui.drag_mouse((20, 100), (140, 20))
    run_to_completion(deferred_jobs[0])
    assert Project.load(controller.file.path).mask.mask.sum() == masked_count


def test_autosave_is_deleted_after_the_project_is_saved(ui, tmp_path):
    ui.drag_mouse((20, 20), (140, 100))
    assert write_autosave(ui).path.exists()
    ui.press_keys("Ctrl+S", tmp_path / "cat.inpaint")
    assert not write_autosave(ui).path.exists()


def test_autosave_failure_is_reported(ui):
    ui.editor.autosave_controller.file.path.mkdir()
    ui.drag_mouse((20, 20), (140, 100))
    write_autosave(ui)
    assert "would not survive a crash" in ui.window.message_bar.text
