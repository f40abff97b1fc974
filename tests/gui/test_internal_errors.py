from pathlib import Path

import pytest
from PySide6.QtGui import QDesktopServices

from inpaint_studio.document import filling
from inpaint_studio.files.error_log import get_log_path


@pytest.fixture
def opened_urls(monkeypatch):
    urls = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: urls.append(url) or True)
    return urls


def test_bug_in_a_job_is_logged_and_the_help_menu_opens_the_log(ui, monkeypatch, opened_urls):
    def raise_key_error(*arguments):
        raise KeyError("injected bug")

    monkeypatch.setattr(filling, "find_clusters", raise_key_error)
    ui.drag_mouse((30, 20), (60, 20))
    ui.press_keys("Ctrl+F")
    assert "internal error" in ui.window.message_bar.text.lower()
    assert "cat.png" not in ui.window.message_bar.text
    assert ui.document.timeline is None
    ui.trigger_menu_action("Open the error log")
    (url,) = opened_urls
    log_text = Path(url.toLocalFile()).read_text()
    assert "in raise_key_error" in log_text
    assert "KeyError: 'injected bug'" in log_text


def test_invalid_file_is_not_logged(ui, tmp_path, opened_urls):
    (tmp_path / "invalid.png").write_text("not an image")
    ui.open_path(tmp_path / "invalid.png")
    assert not get_log_path().exists()
    ui.trigger_menu_action("Open the error log")
    assert not opened_urls
    assert "No internal error" in ui.window.message_bar.text
