import os

import pytest

from inpaint_studio.cli.main import run_command_line

os.environ["QT_QPA_PLATFORM"] = "offscreen"


@pytest.fixture(autouse=True)
def _isolate_state_directory(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("INPAINT_STUDIO_STATE", str(tmp_path_factory.mktemp("state")))


@pytest.fixture
def run_remove(tmp_path, monkeypatch, capsys):
    """Run `remove` in `tmp_path`, and return its exit status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    return lambda arguments: (
        run_command_line(["remove", *arguments.split()]),
        *capsys.readouterr(),
    )
