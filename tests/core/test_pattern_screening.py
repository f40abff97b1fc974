import numpy as np
from samples import load_cat_image

from inpaint_studio.core.events import run_to_completion
from inpaint_studio.core.unblending.matting import pattern
from inpaint_studio.core.unblending.matting.images import NormalizedImage


def test_estimate_pattern_rejects_a_repeating_scene_at_a_reduced_size(monkeypatch):
    estimate_matte_steps = pattern.estimate_matte_steps
    sample_heights = []

    def record_samples(samples):
        sample_heights.append(len(samples[0]))
        return estimate_matte_steps(samples)

    monkeypatch.setattr(pattern, "estimate_matte_steps", record_samples)
    cell = np.pad(load_cat_image(240, 320), ((0, 240), (0, 320), (0, 0)), "symmetric")
    image = NormalizedImage(np.tile(cell, (3, 3, 1)), 0, 255)
    assert run_to_completion(pattern.estimate_pattern_steps(image)) is None
    assert len(sample_heights) == 1
    assert sample_heights[0] < 0.6 * len(cell)
