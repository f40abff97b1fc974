import json
import signal
import subprocess
import sys

import numpy as np
import pytest
from samples import (
    compute_psnr,
    create_hole_mask,
    draw_text,
    load_cat_image,
    load_image,
    save_image,
)

from inpaint_studio import Dictionary, Photo, inpaint, wavelet
from inpaint_studio.cli.main import run_command_line

MASK = create_hole_mask((120, 160))


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys):
    """Run a command beside a photo and a mask, and return its exit status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    save_image(tmp_path / "a.png", load_cat_image())
    save_image(tmp_path / "mask.png", MASK)
    return lambda command_line: (run_command_line(command_line.split()), *capsys.readouterr())


def read_statuses(path):
    return {row["source"]: row["status"] for row in json.loads(path.read_text())["photos"]}


def test_remove_output_matches_inpaint(run_command, tmp_path):
    assert run_command("remove a.png --mask mask.png --effort quick")[0] == 0
    assert np.array_equal(
        load_image(tmp_path / "a-restored.png"), inpaint(load_cat_image(), MASK, effort="quick")
    )
    assert np.array_equal(load_image(tmp_path / "a.png"), load_cat_image())


@pytest.mark.parametrize(
    ("command_line", "cause"),
    [
        ("missing.png --mask mask.png", "missing.png: no such file"),
        ("notes.png --mask mask.png", "notes.png: it is not a photo"),
        ("a.png --mask small.png", "small.png: the mask is 8x8 pixels, but the photo is 160x120"),
        ("a.png --mask all.png", "a.png: the mask covers the whole photo"),
        ("a.png --mask mask.png -o a.png", "it is the original"),
        ("a.png --mask mask.png -o .", "it is the original"),
        ("a.png --mask mask.png -o all.png", "only --overwrite"),
        ("a.png --mask mask.png -o b.psd", "can be written as"),
        ("a.png --texture 3", "texture must be a number from 0.0 to 1.0"),
    ],
)
def test_remove_error_is_one_line_and_changes_no_file(run_command, tmp_path, command_line, cause):
    (tmp_path / "notes.png").write_text("milk")
    save_image(tmp_path / "small.png", MASK[:8, :8])
    save_image(tmp_path / "all.png", MASK | True)
    original_contents = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, _, errors = run_command(f"remove {command_line}")
    assert (status, errors.count("\n")) == (1, 1)
    assert cause in errors
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == original_contents


def test_remove_copies_photo_with_empty_mask(run_command, tmp_path):
    save_image(tmp_path / "none.png", MASK & False)
    save_image(tmp_path / "a.webp", load_cat_image())
    assert run_command("remove a.webp --mask none.png -o b.webp")[0] == 0
    assert (tmp_path / "b.webp").read_bytes() == (tmp_path / "a.webp").read_bytes()


def test_remove_recursive_continues_after_corrupt_file(run_command, tmp_path):
    for name in ("in/a.png", "in/1998/b.png"):
        save_image(tmp_path / name, load_cat_image())
    (tmp_path / "in/broken.jpg").write_bytes(b"\xff\xd8\xff\xe0\1")
    status, _, errors = run_command("remove in -r --mask mask.png -o in/out --report report.json")
    assert (status, "broken.jpg" in errors) == (1, True)
    assert np.array_equal(
        load_image(tmp_path / "in/out/1998/b.png"), inpaint(load_cat_image(), MASK)
    )
    run_command("remove in -r --mask mask.png -o in/out --report report.json")
    assert read_statuses(tmp_path / "report.json") == {
        "in/a.png": "up-to-date",
        "in/broken.jpg": "failed",
        "in/1998/b.png": "up-to-date",
    }


def test_remove_reruns_changed_input_and_keeps_edited_output(run_command, tmp_path):
    command = "remove a.png --mask mask.png"
    run_command(command)
    save_image(tmp_path / "a.png", 255 - load_cat_image())
    assert "repaired" in run_command(command)[1]
    assert "repaired" in run_command(f"{command} --texture 0")[1]
    save_image(tmp_path / "a-restored.png", load_cat_image())
    assert run_command(command)[0] == 1
    assert np.array_equal(load_image(tmp_path / "a-restored.png"), load_cat_image())


def test_remove_avoids_name_collisions_and_skips_its_outputs(run_command, tmp_path):
    for name in ("x/a.png", "y/A.png"):
        save_image(tmp_path / name, load_cat_image())
    run_command("remove x y --mask mask.png -o out")
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"a.png", "A-2.png"}
    for command_line in ("x", "x", "x/a.png x/a-restored.png"):
        assert run_command(f"remove {command_line} --mask mask.png")[0] == 0
    assert len(list((tmp_path / "x").iterdir())) == 2


def test_remove_reports_and_copies_photos_without_overlay(run_command, tmp_path):
    clean = load_cat_image(240, 320)
    save_image(tmp_path / "in/clean.png", clean)
    save_image(tmp_path / "in/dated.png", draw_text(clean)[0])
    run_command("remove in -o out --dry-run --save-masks masks --report report.json")
    assert read_statuses(tmp_path / "report.json") == {
        "in/clean.png": "nothing-found",
        "in/dated.png": "would-repair",
    }
    assert not (tmp_path / "out").exists()
    run_command("remove in -o out")
    run_command("remove in/dated.png --mask masks -o again.png")
    assert (tmp_path / "out/clean.png").read_bytes() == (tmp_path / "in/clean.png").read_bytes()
    assert compute_psnr(clean, load_image(tmp_path / "out/dated.png")) > 36
    assert np.array_equal(
        load_image(tmp_path / "again.png"), load_image(tmp_path / "out/dated.png")
    )


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
def test_remove_resumes_after_signal(run_command, tmp_path, signal_number):
    for index in range(30):
        save_image(tmp_path / f"in/{index}.png", load_cat_image())
    command_line = "remove in --mask mask.png -o out --workers 1 --report report.json"
    command = [sys.executable, "-u", "-m", "inpaint_studio", *command_line.split()]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        process.stdout.readline()
        process.send_signal(signal_number)
    completed_paths = list((tmp_path / "out").glob("*.png"))
    assert 0 < len(completed_paths) < 30
    assert all(Photo.open(path).pixels.shape == (120, 160, 3) for path in completed_paths)
    assert run_command(command_line)[0] == 0
    assert list(read_statuses(tmp_path / "report.json").values()).count("up-to-date") == len(
        completed_paths
    )
    assert len(list((tmp_path / "out").iterdir())) == 30


def test_remove_uses_saved_recipe_and_dictionary(run_command, tmp_path):
    run_command("learn a.png --atoms 30 --iterations 3")
    run_command(
        "remove a.png --mask mask.png --dictionary a.atoms --texture 0 "
        "--save-recipe r.json --dry-run"
    )
    run_command("remove a.png --recipe r.json -o b.png")
    dictionary = Dictionary.load(tmp_path / "a.atoms")
    assert len(dictionary.atoms) == 30
    assert np.array_equal(
        load_image(tmp_path / "b.png"),
        inpaint(load_cat_image(), MASK, texture=0, dictionary=dictionary),
    )


def test_remove_escapes_control_characters_in_file_names(run_command, tmp_path):
    assert "\x1b" not in run_command("remove \x1b[2J.png")[2]


def test_wavelet_recovers_image_and_coefficient_file(run_command, tmp_path):
    assert "dB" in run_command("wavelet a.png --share 0.3 --method tv -o b.png")[1]
    assert compute_psnr(load_cat_image(), load_image(tmp_path / "b.png")) > 30
    coefficients = wavelet.decompose(load_cat_image()[..., 0], 2)
    lost = wavelet.lose((120, 160), 2)
    np.savez(tmp_path / "valid.npz", coefficients=coefficients, lost=lost, levels=2)
    np.savez(tmp_path / "invalid.npz", coefficients=coefficients, lost=lost[1:], levels=2)
    run_command("wavelet valid.npz --method tv -o valid.npy")
    assert np.array_equal(
        np.load(tmp_path / "valid.npy"), wavelet.recover(coefficients, lost, 2, method="tv")
    )
    assert (
        "invalid.npz: the loss mask has the shape"
        in run_command("wavelet invalid.npz -o invalid.npy")[2]
    )
