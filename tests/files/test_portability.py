"""Rules of other platforms, applied through stand-ins, and records of earlier versions."""

import json
import sqlite3
import stat
import threading
from contextlib import closing
from pathlib import Path

import pytest
from samples import create_hole_mask, load_cat_image, save_image

from inpaint_studio import restore
from inpaint_studio.core import parallel
from inpaint_studio.files.disk import FileError, get_state_directory, write_atomically


@pytest.fixture
def read_only_path(tmp_path, monkeypatch):
    """A read-only file, under the rule of Windows that it cannot be replaced or removed."""

    def refuse_read_only(method):
        def call_method(*paths, **options):
            if paths[-1].exists() and not paths[-1].stat().st_mode & stat.S_IWUSR:
                raise PermissionError(13, "Access is denied")
            return method(*paths, **options)

        return call_method

    for name in ("replace", "unlink"):
        monkeypatch.setattr(Path, name, refuse_read_only(getattr(Path, name)))
    path = tmp_path / "output" / "file.txt"
    path.parent.mkdir()
    path.write_text("old")
    path.chmod(0o444)
    return path


def describe_directory(directory):
    return [(path.read_text(), stat.S_IMODE(path.stat().st_mode)) for path in directory.iterdir()]


def test_write_atomically_replaces_read_only_file(read_only_path):
    with write_atomically(read_only_path) as temporary_path:
        temporary_path.write_text("new")
    assert describe_directory(read_only_path.parent) == [("new", 0o444)]


def test_write_atomically_restores_read_only_file_that_is_in_use(read_only_path, monkeypatch):
    def refuse_replace(source, target):
        raise PermissionError(13, "The file is in use")

    monkeypatch.setattr(Path, "replace", refuse_replace)
    with pytest.raises(FileError, match="in use"), write_atomically(read_only_path) as path:
        path.write_text("new")
    assert describe_directory(read_only_path.parent) == [("old", 0o444)]


def test_run_chunks_limits_accelerate_on_each_thread(monkeypatch):
    class Accelerate(threading.local):
        model = 0

        def BLASGetThreading(self):
            return self.model

        def BLASSetThreading(self, model):
            self.model = model

    library = Accelerate()
    monkeypatch.setattr(parallel, "_load_accelerate", lambda: library)
    monkeypatch.setattr(parallel, "THREAD_COUNT", 2)
    barrier = threading.Barrier(2, timeout=30)

    def read_model(index):
        barrier.wait()  # so that two threads take part
        return library.model

    assert parallel.parallel_map(read_model, range(2)) == [1, 1]
    assert library.model == 0


@pytest.mark.parametrize(("strip_location", "status"), [(True, "repaired"), (False, "up-to-date")])
def test_restore_rewrites_stripped_outputs_of_version_1(tmp_path, strip_location, status):
    source = save_image(tmp_path / "photo.jpg", load_cat_image())
    mask_path = save_image(tmp_path / "mask.png", create_hole_mask((120, 160)))
    options = {"mask": mask_path, "effort": "quick", "strip_location": strip_location}
    restore(source, **options)
    with closing(sqlite3.connect(get_state_directory() / "exports.sqlite")) as database, database:
        [(text,)] = database.execute("SELECT entry FROM exports")
        entry = {key: json.loads(text)[key] for key in ("source", "job", "row")}
        database.execute("UPDATE exports SET entry = ?", [json.dumps(entry)])
    assert [restore(source, **options)[0].status for _ in range(2)] == [status, "up-to-date"]
