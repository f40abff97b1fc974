"""A batch accounts for every file, resumes, and neither leaks nor destroys anything."""

import json
import os
import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from samples import (
    GPS,
    build_camera_exif,
    compute_psnr,
    create_hole_mask,
    load_cat_image,
    load_image,
    save_image,
)

from inpaint_studio import Photo, Recipe, restore
from inpaint_studio.files.disk import compute_file_digest, get_state_directory

DETECT = "--detect colour --tolerance 90 --effort quick"


def create_damaged_pixels():
    pixels = load_cat_image()
    pixels[create_hole_mask(pixels.shape, slice(16, 24), slice(16, 48))] = (255, 0, 255)
    return pixels


@pytest.fixture
def _photos(tmp_path):
    save_image(tmp_path / "in/clean.jpg", load_cat_image(), exif=build_camera_exif())
    save_image(
        tmp_path / "in/damaged.jpg", create_damaged_pixels(), exif=build_camera_exif(), quality=98
    )


pytestmark = pytest.mark.usefixtures("_photos")


def read_statuses():
    rows = json.loads(Path("report.json").read_text())["photos"]
    return {row["source"]: row["status"] for row in rows}


def has_gps(path):
    return bool(Image.open(path).getexif().get_ifd(GPS))


def test_remove_copies_clean_photos_only_to_output_directory(run_remove):
    run_remove(f"in {DETECT}")
    assert not Path("in/clean-restored.jpg").exists()
    assert "would be copied" in run_remove(f"in {DETECT} -o out --dry-run")[1]
    run_remove(f"in {DETECT} -o out")
    assert sorted(path.name for path in Path("out").iterdir()) == ["clean.jpg", "damaged.jpg"]
    assert Path("out/clean.jpg").read_bytes() == Path("in/clean.jpg").read_bytes()
    run_remove(f"in {DETECT} -o out --strip-location")
    assert not has_gps("out/clean.jpg")
    assert np.array_equal(load_image("out/clean.jpg"), load_image("in/clean.jpg"))


@pytest.mark.parametrize(
    ("option", "output"), [("-o out", "out/damaged.jpg"), ("", "in/damaged-restored.jpg")]
)
def test_remove_rerun_without_detections_strips_earlier_output(run_remove, option, output):
    run_remove(f"in {DETECT} {option}")
    assert has_gps(output)
    run_remove(f"in {DETECT} {option} --area lower-right --strip-location")
    assert not has_gps(output)


def test_remove_warns_of_unstripped_output_in_another_format(run_remove):
    run_remove(f"in {DETECT} -o out")
    output = run_remove(f"in {DETECT} -o out --format png --strip-location")[1]
    assert "out/clean.jpg may still hold the location" in output


def test_remove_reports_a_row_for_every_file(run_remove):
    save_image(Path("in/damaged-restored.jpg"), load_cat_image())
    Path("in/raw.CR2").write_bytes(b"II*\0")
    Path("in/link.jpg").symlink_to("clean.jpg")
    for expected_status in ("repaired", "up-to-date"):
        status, output, _ = run_remove(f"in {DETECT} --report report.json")
        assert (status, "in/raw.CR2: skipped" in output) == (0, True)
        assert read_statuses() == {
            "in/clean.jpg": "nothing-found",
            "in/damaged.jpg": expected_status,
            "in/damaged-restored.jpg": "nothing-found",
            "in/link.jpg": "skipped",
            "in/raw.CR2": "skipped",
        }
    assert Path("in/damaged-restored-2.jpg").exists()


@pytest.mark.parametrize("move", [os.rename, shutil.copytree])
def test_remove_recognizes_outputs_in_moved_directory(run_remove, move):
    run_remove(f"in {DETECT}")
    move("in", "año")
    assert run_remove(f"año {DETECT} --report report.json")[0] == 0
    assert read_statuses() == {"año/clean.jpg": "nothing-found", "año/damaged.jpg": "up-to-date"}
    assert "pixels repaired" in run_remove(f"año {DETECT} --texture 0")[1]


@pytest.mark.parametrize(("source", "output"), [("new", "out"), ("in", "new2"), ("new", "new2")])
def test_remove_resumes_after_directory_rename(run_remove, source, output):
    run_remove(f"in {DETECT} -o out")
    Path("in").rename(source)
    Path("out").rename(output)
    run_remove(f"{source} {DETECT} -o {output} --report report.json")
    assert list(read_statuses().values()) == ["up-to-date"] * 2
    assert run_remove(f"{source} {DETECT} -o {output} --strip-location")[0] == 0


def test_remove_distinguishes_original_from_logged_copy(run_remove):
    os.utime("in/clean.jpg", (1e9, 1e9))
    run_remove(f"in {DETECT} -o out")
    assert run_remove(f"out/clean.jpg {DETECT} -o in --strip-location")[0] == 1
    assert has_gps("in/clean.jpg")


def test_remove_resumes_from_version_1_export_log(run_remove):
    output = save_image(Path("in/damaged-restored.jpg"), load_cat_image())
    settings = Recipe().changed(target="colour", tolerance=90, effort="quick").to_flat_dict()
    omitted_names = ("mask", "exclude", "dictionary", "region", "overlay")  # not in version 1's
    settings = {name: value for name, value in settings.items() if name not in omitted_names}
    entry = {
        "source": str(Path("in/damaged.jpg").resolve()),
        "job": [compute_file_digest(Path("in/damaged.jpg")), "", "", "", json.dumps(settings)],
        "row": {"source": "in/damaged.jpg", "status": "repaired", "damaged_pixels": 256},
    }
    with closing(sqlite3.connect(get_state_directory() / "exports.sqlite")) as database, database:
        database.execute(
            "CREATE TABLE exports (path BLOB, digest TEXT, entry TEXT, PRIMARY KEY (path, digest))"
        )
        values = (os.fsencode(output.resolve()), compute_file_digest(output), json.dumps(entry))
        database.execute("INSERT INTO exports VALUES (?, ?, ?)", values)
    run_remove(f"in {DETECT} --report report.json")
    assert read_statuses() == {"in/clean.jpg": "nothing-found", "in/damaged.jpg": "up-to-date"}


@pytest.mark.parametrize("name", ["año é.png", "a.b c.png", os.fsdecode(b"caf\xe9.png")])
def test_restore_resumes_with_any_file_name(tmp_path, name):
    source = save_image(tmp_path / "día" / name, create_damaged_pixels())
    rows = [restore(source, target="colour", effort="quick")[0] for _ in range(2)]
    assert [row.status for row in rows] == ["repaired", "up-to-date"]


def test_remove_restricts_output_permissions_to_those_of_source(run_remove):
    run_remove(f"in {DETECT} -o out")
    for path in Path("in").iterdir():
        path.chmod(0o400)
    run_remove(f"in {DETECT} -o out --texture 0 --save-masks masks")
    paths = [*Path("out").iterdir(), *Path("masks").iterdir()]
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o600] * 4


def test_save_keeps_temporary_file_of_concurrent_writer(tmp_path):
    photo = Photo.open(tmp_path / "in/clean.jpg")
    target = tmp_path / "b.png"
    photo.save(target, photo.pixels, when_whole=lambda _: photo.save(target, 255 - photo.pixels))
    assert np.array_equal(load_image(target), photo.pixels)


def test_remove_reports_losses_and_refuses_lossy_overwrite_of_original(run_remove):
    layers = b"Adobe Photoshop Document Data Block\0" + bytes(1000)
    tifffile.imwrite("a.tif", create_damaged_pixels(), extratags=[(37724, 7, len(layers), layers)])
    original = Path("a.tif").read_bytes()
    assert "layers" in run_remove(f"a.tif {DETECT} --dry-run")[1]
    for options in ("-o a.tif", "-o .", "-o a.tif --dry-run"):
        status, _, errors = run_remove(f"a.tif {DETECT} --overwrite {options}")
        assert (status, "layers" in errors) == (1, True)
    assert Path("a.tif").read_bytes() == original


@pytest.mark.parametrize(
    "options",
    [
        "--report notes.json",
        "--report recipe.json",
        "--save-recipe notes.json",
        "--recipe recipe.json --report recipe.json --overwrite",
        "--report in/clean.jpg --overwrite",
        "--report in/damaged-restored.jpg",
    ],
)
def test_remove_report_and_recipe_never_replace_other_files(run_remove, options):
    Path("notes.json").write_text("[1]")
    Recipe().save("recipe.json")
    contents = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert run_remove(f"in {DETECT} {options}")[0] == 1
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == contents


@pytest.mark.parametrize("suffix", ["gif", "jxl"])
def test_remove_format_option_converts_every_photo(run_remove, suffix):
    assert run_remove(f"in {DETECT} -o out --format {suffix}")[0] == 0
    for stem in ("clean", "damaged"):
        photo = Photo.open(f"out/{stem}.{suffix}")
        assert f".{suffix}" in photo.format.suffixes
        assert compute_psnr(load_cat_image(), photo.pixels) > 28


def test_existing_output_error_names_the_front_end_option(run_remove):
    save_image(Path("b.jpg"), load_cat_image())
    [row] = restore("in/damaged.jpg", "b.jpg")
    assert row.error == "in/damaged.jpg: b.jpg: it exists, and only overwrite=True replaces it"
    assert "it exists, and only --overwrite replaces it" in run_remove("in/damaged.jpg -o b.jpg")[2]
