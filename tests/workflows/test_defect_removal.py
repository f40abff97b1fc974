import numpy as np
import pytest
import tifffile
from PIL import Image
from samples import load_cat_image
from scipy import ndimage

from inpaint_studio import Photo, Recipe, detect_mask, restore
from inpaint_studio.core.events import run_to_completion
from inpaint_studio.workflows.batch import Batch
from inpaint_studio.workflows.detection_input import detect_damage_steps
from inpaint_studio.workflows.overlay_removal import repair_selection_steps
from inpaint_studio.workflows.repair import InpaintingInput
from inpaint_studio.workflows.tasks import create_plan

SHAPE = (200, 300)


def create_dusty_sky(seed=0, depth=0.12):
    """Return the clean pixels, the dusty ones, and the mask of the spots."""
    clean = np.random.default_rng(seed).normal(0, 1.5, (*SHAPE, 1)) + np.array([120, 160, 210])
    centres = np.zeros(SHAPE, bool)
    centres[[40, 60, 150], [50, 220, 120]] = True
    spots = ndimage.distance_transform_edt(~centres) < 6
    transmission = 1 - depth * ndimage.gaussian_filter(np.float32(spots), 2)
    return clean, np.uint8(np.rint(clean * transmission[..., None])), spots


def write_infrared_scan(path, extra_sample="unspecified"):
    """The scratch is translucent, and too faint to be found on the fur without infrared."""
    clean = np.float32(load_cat_image(*SHAPE))
    scratch = np.zeros(SHAPE, bool)
    scratch[90:93, 20:280] = True
    transmission = 1 - 0.1 * scratch[..., None]
    scan = np.uint16(257 * np.dstack([clean, np.full(SHAPE, 220)]) * transmission)
    tifffile.imwrite(path, scan, photometric="rgb", extrasamples=[extra_sample])
    return clean, scan, scratch


@pytest.mark.parametrize("extra_sample", ["unspecified", "unassalpha"])
def test_restore_unblends_the_scratch_in_the_infrared_channel(tmp_path, extra_sample):
    clean, scan, scratch = write_infrared_scan(tmp_path / "scan.tif", extra_sample)
    mask = detect_mask(scan, target="scratches")
    assert mask[scratch].all()
    assert mask.sum() < 4 * scratch.sum()
    Image.fromarray(mask).save(tmp_path / "mask.png")
    restore(tmp_path / "scan.tif", tmp_path / "filled.tif", mask=tmp_path / "mask.png")
    restore(tmp_path / "scan.tif", tmp_path / "unblended.tif", target="scratches")
    damaged_error, fill_error, error = (
        abs(tifffile.imread(tmp_path / f"{name}.tif")[..., :3] / 257 - clean)[scratch].mean()
        for name in ("scan", "filled", "unblended")
    )
    assert error < 0.8 * min(fill_error, damaged_error)


@pytest.mark.parametrize("target", ["scratches", "sensor-dust"])
def test_saved_mask_and_window_repeat_the_pixels_of_a_batch(tmp_path, target):
    source = tmp_path / "photo.tif"
    if target == "scratches":
        write_infrared_scan(source)
    else:
        tifffile.imwrite(source, create_dusty_sky()[1])
    recipe = Recipe().changed(target=target)
    plan = create_plan([source], tmp_path / "first.tif", recipe)
    [row] = run_to_completion(Batch(recipe, mask_output_directory=tmp_path / "m").run_steps(plan))
    assert row.status == "repaired"
    expected = tifffile.imread(row.output)
    restore(source, tmp_path / "second.tif", mask=row.mask)
    assert np.array_equal(tifffile.imread(tmp_path / "second.tif"), expected)

    image = Photo.open(source).decoded_image
    detections = run_to_completion(detect_damage_steps(image, image.pixels, recipe.detect))
    marked = InpaintingInput.validate_input(image.pixels, Image.open(row.mask), None, False)
    result = run_to_completion(repair_selection_steps(marked, detections, image, recipe, None))
    assert np.array_equal(result.pixels, expected)


def test_restore_confirms_sensor_dust_across_a_directory(tmp_path):
    (directory := tmp_path / "photos").mkdir()
    clean, dusty, spots = create_dusty_sky(depth=0.014)
    Image.fromarray(dusty).save(directory / "faint.png")
    Image.fromarray(np.rot90(create_dusty_sky(seed=1)[1])).save(directory / "portrait.png")
    (directory / "truncated.png").write_bytes((directory / "faint.png").read_bytes()[:100])
    settings = {"target": "sensor-dust", "sensitivity": 0}
    [row] = restore(directory / "faint.png", tmp_path / "alone.png", **settings)
    assert row.status == "nothing-found"
    rows = restore(directory, tmp_path / "output", **settings)
    assert [row.status for row in rows] == ["repaired", "repaired", "failed"]
    repaired = np.asarray(Image.open(rows[0].output))
    assert abs((repaired - clean)[spots].mean()) < 0.25 * abs((dusty - clean)[spots].mean())
