from dataclasses import replace

import numpy as np
import pytest
from samples import load_cat_image
from scipy import ndimage

from inpaint_studio.core.detection.dust_recurrence import SpotMap, confirm_spots
from inpaint_studio.core.detection.sensor_dust import convert_to_detections, find_spots_steps
from inpaint_studio.core.events import run_to_completion
from inpaint_studio.core.masks.regions import rasterize_regions
from inpaint_studio.core.unblending.shading import divide_shading_steps

SHAPE = (400, 600)
CENTRES = [(80, 100), (150, 420), (300, 230), (330, 520)]


def create_sky(seed=0, colour=(120, 160, 210)):
    gradient = np.linspace(-15, 15, SHAPE[0])[:, None, None]
    return colour + gradient + np.random.default_rng(seed).normal(0, 1.5, (*SHAPE, 1))


def compute_transmission(depth, radius=7, centres=CENTRES):
    rows, columns = np.indices(SHAPE)
    discs = sum(np.hypot(rows - row, columns - column) < radius for row, column in centres)
    return 1 - depth * ndimage.gaussian_filter(np.float32(discs), radius / 3)[..., None]


def create_spot_map(image):
    rgb = np.uint8(np.rint(image))
    return SpotMap.from_image(rgb, run_to_completion(find_spots_steps(rgb)))


def rasterize_confident(spots):
    detections = convert_to_detections(spots, SHAPE, 0.5)
    return rasterize_regions((item.region for item in detections if item.is_confident), SHAPE)


@pytest.mark.parametrize("radius", [3, 7, 14])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_divide_shading_removes_detected_spots_and_keeps_the_grain(radius, dtype):
    clean = create_sky()
    transmission = compute_transmission(0.15, radius)
    mask = rasterize_confident(create_spot_map(clean * transmission).spots)
    assert ndimage.label(mask)[1] == len(CENTRES)
    pixels = np.rint(clean * transmission).astype(dtype)
    damaged = pixels.copy()
    run_to_completion(divide_shading_steps(pixels, mask, 0))
    core = transmission[..., 0] < 0.95
    assert abs(pixels - clean)[core].mean() < 0.1 * abs(damaged - clean)[core].mean()
    grains = [(x - np.roll(x, 1, 1))[core].ravel() for x in (np.float32(pixels), clean)]
    assert np.corrcoef(grains)[0, 1] > 0.85
    assert np.array_equal(pixels[~mask], damaged[~mask])


@pytest.mark.parametrize(
    "image",
    [
        pytest.param(create_sky(), id="clean sky"),
        pytest.param(create_sky() * compute_transmission(0.85, 4), id="birds"),
        pytest.param(create_sky() * compute_transmission(0.2) ** [1, 0.4, 0], id="coloured spots"),
        pytest.param(
            create_sky(colour=(215, 165, 140)) * compute_transmission(0.2, 4) ** [0.6, 1, 1.2],
            id="moles",
        ),
        pytest.param(load_cat_image(), id="fur"),
    ],
)
def test_find_spots_is_not_confident_about_the_scene(image):
    assert all(spot.logit < 0 for spot in create_spot_map(image).spots)


@pytest.mark.parametrize("quarter_turn_count", range(4))
def test_confirm_spots_accepts_recurring_spots_in_any_orientation(quarter_turn_count):
    transmission = compute_transmission(0.05, centres=[*CENTRES, (200, 60)])
    spot_map = create_spot_map(create_sky(1) * transmission)
    spots = [replace(spot, logit=min(spot.logit, -1)) for spot in spot_map.spots]
    spot_map = replace(spot_map, spots=spots)
    reference = np.rot90(create_sky(2) * compute_transmission(0.1), quarter_turn_count)
    mask = rasterize_confident(confirm_spots(spot_map, [create_spot_map(reference)]))
    assert all(mask[centre] for centre in CENTRES)
    assert ndimage.label(mask)[1] == len(CENTRES)


def test_confirm_spots_ignores_a_second_photo_of_the_same_scene():
    scene = create_sky(1) * compute_transmission(0.05)
    spot_map = create_spot_map(scene)
    assert len(spot_map.spots) >= len(CENTRES)
    assert confirm_spots(spot_map, [create_spot_map(scene * 1.05)]) == spot_map.spots
