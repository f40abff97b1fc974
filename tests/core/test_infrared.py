import numpy as np
import pytest
from samples import load_cat_image
from scipy import ndimage

from inpaint_studio.core.detection.infrared import detect_infrared_defects
from inpaint_studio.core.masks.regions import rasterize_regions

SHAPE = (200, 300)


def create_scan(leakage):
    """Return RGB with thin dark lines in its scene, the infrared plane, and the dust's mask."""
    generator = np.random.default_rng(0)
    scene = load_cat_image(*SHAPE) / 255
    scene[:, 20::40] *= 0.1
    dust = ndimage.binary_dilation(generator.random(SHAPE) < 0.0004, iterations=2)
    transmission = 1 - 0.3 * dust
    illumination = np.linspace(0.7, 0.9, SHAPE[1])
    infrared = illumination * (scene[..., 0] + 0.02) ** leakage * transmission
    infrared += generator.normal(0, 0.004, SHAPE)
    return np.uint8(255 * scene * transmission[..., None]), np.float32(infrared), dust


def rasterize_confident(detections):
    return rasterize_regions((item.region for item in detections if item.is_confident), SHAPE)


@pytest.mark.parametrize("leakage", [0, 0.1, 0.3])
def test_detect_infrared_defects_finds_dust_and_not_the_leaked_picture(leakage):
    rgb, infrared, dust = create_scan(leakage)
    mask = rasterize_confident(detect_infrared_defects(rgb, infrared, 0.5))
    assert mask[dust].all()
    assert not mask[~ndimage.binary_dilation(dust, iterations=6)].any()


def test_detect_infrared_defects_ignores_the_film_holder():
    rgb, infrared, dust = create_scan(0.1)
    rgb[:20] = infrared[:20] = 0
    mask = rasterize_confident(detect_infrared_defects(rgb, infrared, 0.5))
    assert not mask[:20].any()
    assert mask[30:][dust[30:]].all()


@pytest.mark.parametrize("channel", ["silver film", "selection", "inverted selection", "scene"])
def test_detect_infrared_defects_rejects_other_extra_channels(channel):
    rgb, silver_film, dust = create_scan(1)
    planes = {
        "silver film": silver_film,
        "selection": dust,
        "inverted selection": ~dust,
        "scene": rgb[::-1, ::-1, 1] / 255,
    }
    assert detect_infrared_defects(rgb, np.float32(planes[channel]), 0.5) is None
