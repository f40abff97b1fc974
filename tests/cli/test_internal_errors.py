"""A bug is logged and reported as an internal error. A corrupt file is reported as a file error."""

from pathlib import Path

import numpy as np
import pytest
from samples import load_cat_image, save_image

from inpaint_studio import InputError, Photo, Recipe
from inpaint_studio.cli import remove
from inpaint_studio.core.events import run_to_completion
from inpaint_studio.document.review import Review
from inpaint_studio.files import conversion, error_log
from inpaint_studio.workflows import export, photos

DETECT = "--detect colour"


@pytest.fixture(autouse=True)
def _photos(tmp_path):
    for name in "ab":
        save_image(tmp_path / f"in/{name}.png", load_cat_image(16, 16))


def raise_injected_error(*arguments):
    raise IndexError("injected")


def inject_error_for_first_photo(monkeypatch, module, function_name):
    original_function = getattr(module, function_name)

    def call_or_raise(photo, *arguments):
        function = raise_injected_error if photo.path.name == "a.png" else original_function
        return function(photo, *arguments)

    monkeypatch.setattr(module, function_name, call_or_raise)


def assert_is_logged_internal_error(message):
    assert "internal error (IndexError('injected'))" in message
    assert str(error_log.get_log_path()) in message
    assert "in raise_injected_error" in error_log.get_log_path().read_text()


def test_remove_fails_only_the_photo_with_an_internal_error(run_remove, monkeypatch):
    inject_error_for_first_photo(monkeypatch, photos, "build_mask_steps")
    status, _, errors = run_remove(f"in {DETECT} -o out")
    assert status == 1
    assert errors.startswith("inpaint-studio: in/a.png: internal error")
    assert_is_logged_internal_error(errors)
    assert [path.name for path in Path("out").iterdir()] == ["b.png"]


def test_remove_reports_a_bug_during_a_write_as_internal(run_remove, monkeypatch):
    monkeypatch.setattr(conversion, "apply_plan", raise_injected_error)
    assert_is_logged_internal_error(run_remove(f"in/a.png {DETECT} -o out/a.tif")[2])
    assert not list(Path("out").iterdir())


def test_command_line_reports_an_internal_error_outside_the_batch(run_remove, monkeypatch):
    monkeypatch.setattr(remove, "create_plan", raise_injected_error)
    status, _, errors = run_remove("in")
    assert (status, errors.count("\n")) == (1, 1)
    assert_is_logged_internal_error(errors)


def test_review_proposal_fails_only_the_photo_with_an_internal_error(tmp_path, monkeypatch):
    inject_error_for_first_photo(monkeypatch, photos, "build_mask_steps")
    review = Review([tmp_path / "in"], Recipe().changed(target="colour"))
    run_to_completion(review.propose_repairs_steps(review.recipe))
    assert [item.status.state for item in review.items] == ["failed", "nothing-found"]
    assert_is_logged_internal_error(review.items[0].status.note)


def test_review_export_fails_only_the_photo_with_an_internal_error(tmp_path, monkeypatch):
    inject_error_for_first_photo(monkeypatch, export, "export_photo")
    review = Review([tmp_path / "in"], Recipe().changed(target="colour"))
    run_to_completion(review.propose_repairs_steps(review.recipe))
    rows = run_to_completion(review.export_steps(tmp_path / "out", review.recipe))
    assert [row.status for row in rows] == ["failed", "nothing-found"]
    assert_is_logged_internal_error(rows[0].error)


def test_remove_reports_a_corrupt_file_without_logging(run_remove):
    Path("in/a.png").write_bytes(Path("in/a.png").read_bytes()[:100])
    errors = run_remove(f"in {DETECT}")[2]
    assert errors.startswith("inpaint-studio: in/a.png: ")
    assert "internal error" not in errors
    assert not error_log.get_log_path().exists()


@pytest.mark.parametrize("suffix", ["jpg", "webp", "gif"])
def test_save_reports_a_size_past_the_format_limit_as_a_file_error(tmp_path, suffix):
    photo = Photo.open(save_image(tmp_path / "wide.png", np.zeros((1, 70_000, 3), np.uint8)))
    with pytest.raises(InputError, match=f"wide.{suffix}: "):
        photo.save(tmp_path / f"wide.{suffix}", photo.pixels)


def test_log_exception_limits_the_log_size(monkeypatch):
    monkeypatch.setattr(error_log, "MAX_LOG_BYTES", 1000)
    for index in range(100):
        error_log.log_exception(ValueError(index))
    log_path = error_log.get_log_path()
    assert log_path.read_text().endswith("ValueError: 99\n")
    assert sum(path.stat().st_size for path in log_path.parent.iterdir()) <= 2000


def test_log_exception_uses_stderr_if_the_log_is_not_writable(capsys):
    error_log.get_log_path().mkdir()
    error_log.log_exception(ValueError("unlogged"))
    assert "ValueError: unlogged" in capsys.readouterr().err
