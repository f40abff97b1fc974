import json

import numpy as np
import pytest
from overlay_samples import (
    blend_logo,
    blend_tiled_text,
    draw_logo,
    draw_repeating_scene,
    load_photos,
)
from PIL import Image
from samples import compute_psnr, load_image, save_image
from skimage import data

from inpaint_studio import InputError, Recipe, estimate_overlay, remove_overlay, restore
from inpaint_studio.cli.main import run_command_line
from inpaint_studio.core.events import run_to_completion
from inpaint_studio.core.masks.regions import rasterize_regions
from inpaint_studio.core.unblending.matting.images import NormalizedImage
from inpaint_studio.core.unblending.matting.pattern import estimate_pattern_steps
from inpaint_studio.files.photo import Photo
from inpaint_studio.workflows import tiled_overlays
from inpaint_studio.workflows.detection_input import detect_damage_steps
from inpaint_studio.workflows.overlay_removal import repair_selection_steps
from inpaint_studio.workflows.repair import InpaintingInput


def test_remove_overlay_inverts_a_known_logo():
    clean = load_photos()[2]
    damaged, mask = blend_logo(clean, draw_logo())
    result = remove_overlay(damaged, overlay=draw_logo())
    assert compute_psnr(clean[mask], result[mask]) > 40
    assert np.array_equal(result[:150], clean[:150])


@pytest.mark.parametrize(
    ("overlay", "message"),
    [
        (np.ones((20, 20, 3), np.uint8), "no alpha channel"),
        (np.zeros((20, 20, 4), np.uint8), "completely transparent"),
        (np.ones((20, 20)), r"shape \(H, W, 4\)"),
        (np.full((20, 20, 4), 255.0), "from 0 to 1"),
    ],
)
def test_remove_overlay_rejects_an_invalid_overlay(overlay, message):
    with pytest.raises(InputError, match=message):
        remove_overlay(load_photos()[0], overlay=overlay)


def test_estimate_overlay_rejects_too_few_photos():
    with pytest.raises(InputError, match="at least 4 readable photos, not 3"):
        estimate_overlay(load_photos()[:3])


def test_restore_reports_a_photo_without_the_logo(tmp_path):
    save_image(tmp_path / "a.png", blend_logo(load_photos()[0], draw_logo())[0])
    save_image(tmp_path / "b.png", load_photos()[1])
    draw_logo().save(tmp_path / "logo.png")
    rows = restore(tmp_path, overlay=tmp_path / "logo.png")
    assert [row.status for row in rows] == ["repaired", "nothing-found"]
    assert "No position or size of the overlay matches" in rows[1].notes[0]
    assert not (tmp_path / "b-restored.png").exists()
    assert restore(tmp_path, overlay=tmp_path / "logo.png")[0].status == "up-to-date"


def test_remove_command_estimates_and_saves_a_shared_overlay(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cases = [blend_logo(photo, draw_logo()) for photo in load_photos()]
    for index, (damaged, _) in enumerate(cases):
        save_image(tmp_path / f"in/{index}.png", damaged)
    arguments = "remove in -o out --overlay shared --save-overlay logo.png --save-recipe r.json"
    assert run_command_line(arguments.split()) == 0
    psnrs = [
        compute_psnr(clean[mask], load_image(f"out/{index}.png")[mask])
        for index, (clean, (_, mask)) in enumerate(zip(load_photos(), cases, strict=True))
    ]
    assert np.mean(psnrs) > 33
    assert json.loads((tmp_path / "r.json").read_text())["settings"]["overlay"] == "shared"
    assert Recipe.load("r.json").files.overlay == "shared"
    restore("in/1.png", "again.png", overlay="logo.png")
    assert np.array_equal(load_image("again.png"), load_image("out/1.png"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--overlay a.png", "a.png: it has no transparency"),
        ("--overlay logo.png --mask a.png", "either --mask or --overlay"),
        ("--save-overlay new.png", "needs --overlay shared"),
        ("--overlay shared --save-overlay logo.png", "only --overwrite replaces it"),
        ("--overlay shared --save-overlay a.png --overwrite", "already uses it"),
        ("--overlay shared", "at least 4 readable photos, not 1"),
    ],
)
def test_remove_command_names_the_cause(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    save_image(tmp_path / "a.png", load_photos()[0])
    draw_logo().save("logo.png")
    assert run_command_line(["remove", "a.png", *arguments.split()]) == 1
    assert message in capsys.readouterr().err


def test_tiled_pattern_gives_the_same_pixels_on_every_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clean = data.chelsea()
    damaged, mask = blend_tiled_text(clean)
    Image.fromarray(damaged).save("a.png")
    expected = remove_overlay(damaged)
    assert compute_psnr(clean[mask], expected[mask]) > 36
    assert run_command_line(["remove", "a.png", "-o", "first.png", "--save-masks", "masks"]) == 0
    assert np.array_equal(load_image("first.png"), expected)
    tiled_overlays._recent_patterns.clear()  # as in a new process
    assert run_command_line(["remove", "a.png", "-o", "second.png", "--mask", "masks"]) == 0
    assert np.array_equal(load_image("second.png"), expected)
    image = Photo.open("a.png").decoded_image  # the steps that the window takes
    detections = run_to_completion(detect_damage_steps(image, damaged, Recipe().detect))
    selection = rasterize_regions((x.region for x in detections if x.is_confident), mask.shape)
    inpainting_input = InpaintingInput(damaged, selection, None, False)
    steps = repair_selection_steps(inpainting_input, detections, image, Recipe(), None)
    assert np.array_equal(run_to_completion(steps).pixels, expected)


@pytest.mark.parametrize("kind", ["fence", "brick", "windows"])
def test_estimate_pattern_ignores_a_repeating_scene(kind):
    image = NormalizedImage(draw_repeating_scene(data.chelsea(), kind))
    assert run_to_completion(estimate_pattern_steps(image)) is None
