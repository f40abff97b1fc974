"""Each photo gets its own mask, or is refused with the cause."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from samples import create_hole_mask, load_cat_image, load_image, save_image

from inpaint_studio import Photo

SHAPE = (120, 160)
DETECT = "--detect colour --tolerance 90"


def create_mask(index=0):
    return create_hole_mask(
        SHAPE, slice(16 + 16 * index, 20 + 16 * index), slice(32, 48 + 8 * index)
    )


def save_photo(name, mask=None):
    pixels = load_cat_image()
    if mask is not None:
        pixels[mask] = (255, 0, 255)
    return (
        save_image(Path(name), pixels, quality=100, subsampling=0)
        if name.endswith("jpg")
        else save_image(Path(name), pixels)
    )


def read_rows():
    return {row["source"]: row for row in json.loads(Path("report.json").read_text())["photos"]}


def read_tree(root):
    paths = filter(Path.is_file, Path(root).rglob("*"))
    return {path.relative_to(root): Photo.open(path).pixels.tobytes() for path in paths}


@pytest.mark.parametrize("options", ["", "--format tif"])
def test_saved_masks_reproduce_every_output_of_a_tree(run_remove, options):
    for index, name in enumerate(["x/a.jpg", "x/a.png", "y/a.png", "x/b-restored.png", "x/A.png"]):
        save_photo(name, create_mask(index))
    save_photo("x/2019/a.png")
    shutil.copy(Path(__file__).parents[1] / "files/sideways.heic", "x/c.heic")
    common = f"x y -r --effort quick {options}"
    assert run_remove(f"{common} {DETECT} --save-masks masks -o detected")[0] == 0
    assert run_remove(f"{common} --mask masks -o masked")[0] == 0
    assert len(read_tree("detected")) == 7
    assert read_tree("masked") == read_tree("detected")


def test_saved_masks_do_not_depend_on_the_order_of_inputs(run_remove):
    save_photo("x/a.png", create_mask(0))
    save_photo("y/a.png", create_mask(1))
    run_remove(f"x y {DETECT} --dry-run --save-masks masks --report report.json")
    expected = {source: row["damaged_pixels"] for source, row in read_rows().items()}
    for inputs in ("y x", "y"):
        assert run_remove(f"{inputs} --mask masks --dry-run --report report.json")[0] == 0
        assert (
            read_rows()["y/a.png"]["damaged_pixels"] == expected["y/a.png"] != expected["x/a.png"]
        )


def test_saved_mask_is_refreshed_for_up_to_date_output(run_remove):
    save_photo("a.png", create_mask())
    run_remove(f"a.png {DETECT} --save-masks masks")
    run_remove(f"a.png {DETECT} --area lower-right --dry-run --save-masks masks")
    assert not load_image("masks/a.png.png").any()
    run_remove(f"a.png {DETECT} --save-masks masks")
    assert load_image("masks/a.png.png")[create_mask()].all()


@pytest.mark.parametrize(
    ("photos", "masks", "arguments", "cause"),
    [
        (
            "a.jpg 2019/a.jpg",
            "a.jpg.png",
            "in -r",
            "in/2019/a.jpg: the directory of masks has none",
        ),
        ("a.jpg 2019/a.png", "a-mask.png", "in -r", "in/2019/a.png: the directory of masks has no"),
        ("a.jpg a.tif", "a.png", "in", "in/a.jpg: its mask is ambiguous"),
        ("a.jpg a.png", "a.png", "in", "in/a.png: its mask is ambiguous"),
        ("a.jpg", "a-mask.png a_mask.tif", "in", "in/a.jpg: its mask is ambiguous"),
        ("x/a.jpg y/a.jpg", "a.jpg.png", "in -r", "in/x/a.jpg: its mask is ambiguous"),
        ("2019/a.jpg", "a.jpg.png 2019/a.jpg.png", "in/2019", "its mask is ambiguous"),
    ],
)
def test_remove_rejects_missing_or_ambiguous_mask(run_remove, photos, masks, arguments, cause):
    for name in photos.split():
        save_photo(f"in/{name}")
    for name in masks.split():
        save_image(Path("masks", name), create_mask())
    status, _, errors = run_remove(f"{arguments} --mask masks --dry-run")
    assert status == 1
    assert cause in errors


def test_remove_finds_unique_names_in_flat_mask_directory(run_remove):
    save_photo("in/2019/a.jpg")
    save_image(Path("masks/A_mask.PNG"), create_mask())
    assert "64 pixels would be" in run_remove("in -r --mask masks --dry-run")[1]


@pytest.mark.parametrize("mask_name", ["a.jpg.png", "a-mask.png", "a_mask.tif", "a.png"])
def test_remove_excludes_masks_beside_photos_from_inputs(run_remove, mask_name):
    save_photo("in/a.jpg")
    save_image(Path("in", mask_name), create_mask())
    for inputs in ("in", f"in/a.jpg in/{mask_name}"):
        assert run_remove(f"{inputs} --mask in --dry-run --report report.json")[0] == 0
        assert {name: row["damaged_pixels"] for name, row in read_rows().items()} == {
            "in/a.jpg": 64
        }


def test_remove_skips_mask_but_not_photograph_named_like_one(run_remove):
    for name in ("a.jpg", "carnival.jpg", "carnival-mask.jpg"):
        save_photo(f"in/{name}")
    save_image(Path("in/a-mask.png"), create_mask())
    run_remove(f"in {DETECT} --report report.json")
    assert read_rows()["in/a-mask.png"]["status"] == "skipped"
    assert read_rows()["in/carnival-mask.jpg"]["status"] == "nothing-found"


def test_remove_rejects_photograph_as_mask(run_remove):
    save_photo("in/a.jpg")
    save_photo("in/a.tif")
    for arguments in ("in --mask in", "in/a.jpg --mask in/a.tif", "in/a.jpg --mask in/a.jpg"):
        status, output, errors = run_remove(f"{arguments} -o out/")
        assert (status, "repaired" in output) == (1, False)
        assert "it is a photograph" in errors
    save_image(Path("in/a.jpg.png"), create_mask(0))
    save_image(Path("in/a.tif.png"), create_mask(1))
    assert run_remove("in --mask in --dry-run --report report.json")[0] == 0
    assert [row["damaged_pixels"] for row in read_rows().values()] == [64, 96]


def test_remove_rejects_mask_that_contradicts_invert_option(run_remove):
    save_photo("a.png")
    save_image(Path("black.png"), ~create_mask())
    save_image(Path("white.png"), create_mask())
    assert "pass --invert-mask" in run_remove("a.png --mask black.png")[2]
    assert "leave out --invert-mask" in run_remove("a.png --mask white.png --invert-mask")[2]
    assert not Path("a-restored.png").exists()
    assert run_remove("a.png --mask black.png --invert-mask")[0] == 0
    assert np.array_equal(
        load_image("a-restored.png")[~create_mask()], load_cat_image()[~create_mask()]
    )
