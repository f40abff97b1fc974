import numpy as np
import pytest
from samples import draw_text, load_cat_image
from scipy.special import expit

from inpaint_studio.core.boxes import Box
from inpaint_studio.core.detection.defects import detect_defects_steps
from inpaint_studio.core.detection.overlays import detect_overlays_steps
from inpaint_studio.core.detection.thresholds import apply_sensitivity
from inpaint_studio.core.events import run_to_completion
from inpaint_studio.core.masks.regions import Detection, MaskRegion


def create_detection(kind, logit, is_confident):
    region = MaskRegion(Box(0, 0, 10, 40), np.ones((10, 40), bool))
    return Detection(region, float(expit(logit)), is_confident, kind)


def draw_speck(image):
    image[50:54, 60:63] = 255
    return image


@pytest.mark.parametrize(
    ("search", "draw"),
    [(detect_defects_steps, draw_speck), (detect_overlays_steps, lambda x: draw_text(x)[0])],
)
def test_apply_sensitivity_agrees_with_a_new_search(search, draw):
    image = draw(load_cat_image(200, 300).copy())
    searched, expected = (
        max(run_to_completion(search(image, sensitivity)), key=lambda x: x.confidence)
        for sensitivity in (0.5, 0.4)
    )
    (actual,) = apply_sensitivity([searched], 0.5, 0.4)
    assert 1 - actual.confidence == pytest.approx(1 - expected.confidence, rel=0.2)
    assert actual.is_confident == expected.is_confident


@pytest.mark.parametrize(
    ("sensitivity", "expected"),
    [(0, [0, 0, 0, 0, 1]), (0.5, [1, 0, 1, 0, 1]), (1, [1, 1, 1, 1, 1])],
)
def test_apply_sensitivity_uses_the_threshold_of_each_kind(sensitivity, expected):
    rows = [("dust", 1, 1), ("scratch", -1, 0), ("text", 5, 1), ("text", 2, 0), ("colour", 40, 1)]
    results = apply_sensitivity([create_detection(*row) for row in rows], 0.5, sensitivity)
    assert [result.is_confident for result in results] == expected
