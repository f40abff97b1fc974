import gc

import pytest
from driver import Driver
from PySide6.QtCore import QSettings
from samples import load_cat_image, save_image

from inpaint_studio.gui import dialogs
from inpaint_studio.gui.editor.controllers.saving import UnsavedWorkChoice
from inpaint_studio.gui.editor.export_dialog import ExportDialog


@pytest.fixture
def open_window(qtbot, qapp, tmp_path_factory, monkeypatch):
    """Return a function that opens a window. The test's windows share temporary settings."""
    qapp.setOrganizationName("tests")
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(
        QSettings.Format.IniFormat,
        QSettings.Scope.UserScope,
        str(tmp_path_factory.mktemp("settings")),
    )
    drivers = []

    def create_driver():
        drivers.append(Driver())
        for name in ("ask_open_path", "ask_save_path", "ask_directory", "ask_question"):
            monkeypatch.setattr(dialogs, name, drivers[-1].answer_dialog)
        driver = drivers[-1]
        monkeypatch.setattr(ExportDialog, "exec", lambda self: driver.answer_export_dialog(self))
        return driver

    gc.disable()  # as `create_application` does
    yield create_driver
    monkeypatch.setattr(dialogs, "ask_question", lambda *arguments: UnsavedWorkChoice.DISCARD)
    for driver in drivers:
        driver.window.close()
        driver.window.deleteLater()
    gc.enable()


@pytest.fixture
def ui(open_window, tmp_path):
    """A driver whose window has a 160 x 120 photo open, and a brush size of 8 pixels."""
    driver = open_window()
    driver.open_path(save_image(tmp_path / "cat.png", load_cat_image()))
    return driver
