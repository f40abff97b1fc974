import numpy as np
import pytest
from samples import create_hole_mask
from scipy import ndimage
from skimage import data

from inpaint_studio import inpaint
from inpaint_studio.core.events import run_to_completion
from inpaint_studio.core.fill import exemplar, synthesis
from inpaint_studio.core.settings import FillSettings

SHAPE = (200, 220)
MASK = create_hole_mask(SHAPE, slice(70, 130), slice(75, 145))


def load_gravel():
    return data.gravel()[: SHAPE[0], : SHAPE[1]]


def measure_octave_amplitudes(image, mask):
    levels = [ndimage.gaussian_filter(image.astype(float), std) for std in (0, 1, 2, 4, 8)]
    return abs(np.diff(levels, axis=0))[:, mask].mean(axis=1)


def synthesize_from_mean(image, mask, exclusion_mask=None, **settings):
    """Return the synthesis that a constant estimate guides, and the mask of completed pixels."""
    result = np.atleast_3d(image).copy()
    result[mask] = result[mask].mean(axis=0)
    steps = synthesis.synthesize_texture_steps(
        result, mask, exclusion_mask, FillSettings(**settings)
    )
    completed_mask = run_to_completion(steps)
    return result.reshape(image.shape), completed_mask


def assert_detail_matches(result, clean, mask):
    ratios = measure_octave_amplitudes(result, mask) / measure_octave_amplitudes(clean, mask)
    assert ratios == pytest.approx(1, abs=0.25)


def test_inpaint_restores_the_detail_of_every_octave_in_a_wide_hole():
    assert_detail_matches(inpaint(load_gravel(), MASK), load_gravel(), MASK)


def test_inpaint_continues_a_periodic_pattern_in_phase_across_a_wide_hole():
    rows, columns = np.indices(SHAPE)
    is_mortar = (rows % 13 < 2) | ((columns + 14 * (rows // 13)) % 28 < 2)
    noise = np.random.default_rng(0).normal(0, 3, SHAPE)
    clean = np.uint8(80 + 120 * is_mortar + noise)
    assert np.mean((inpaint(clean, MASK) > 140)[MASK] == is_mortar[MASK]) > 0.98


@pytest.mark.parametrize("slope", [0, 0.13, 0.3, 0.8])
def test_inpaint_continues_a_thin_line_across_a_wide_hole(slope):
    rows, columns = np.indices(SHAPE)
    distance = abs(rows - 100 - slope * (columns - 110))
    noise = np.random.default_rng(0).normal(0, 4, SHAPE)
    result = inpaint(np.uint8(80 + 120 * (3 - distance).clip(0, 1) + noise), MASK)
    assert result[MASK & (distance < 1)].min() > 140
    assert result[MASK & (distance > 5)].max() < 140


def test_synthesize_texture_steps_gives_a_different_texture_for_each_seed():
    first, second = (synthesize_from_mean(load_gravel(), MASK, seed=n)[0][MASK] for n in (0, 1))
    assert np.corrcoef(first, second)[0, 1] < 0.7


def test_synthesize_texture_steps_changes_only_the_wide_parts_of_the_mask():
    mask = MASK | create_hole_mask(SHAPE, slice(10, 18), slice(20, 200))
    result, completed_mask = synthesize_from_mean(load_gravel(), mask)
    assert np.array_equal(result[~mask], load_gravel()[~mask])
    assert np.ptp(result[mask & ~MASK]) == 0
    assert np.array_equal(completed_mask, MASK)


@pytest.mark.parametrize("excluded_value", [0.0, np.nan])
def test_synthesize_texture_steps_ignores_excluded_pixels(excluded_value):
    image = load_gravel() / 255
    exclusion_mask = create_hole_mask(SHAPE, slice(30, 170), slice(145, 190))
    expected, _ = synthesize_from_mean(image, MASK, exclusion_mask)
    image[exclusion_mask] = excluded_value
    result, _ = synthesize_from_mean(image, MASK, exclusion_mask)
    assert np.array_equal(result[MASK], expected[MASK])


def test_synthesize_texture_steps_keeps_the_estimate_if_no_source_patch_is_intact():
    exclusion_mask = (np.indices(SHAPE)[0] % 8 == 0) & ~MASK
    result, completed_mask = synthesize_from_mean(load_gravel(), MASK, exclusion_mask)
    assert np.ptp(result[MASK]) == 0
    assert not completed_mask.any()


def test_synthesize_texture_steps_matches_detail_in_tiles_and_at_a_reduced_resolution(monkeypatch):
    parameters = synthesis.SynthesisParameters(
        max_tile_hole_pixel_count=12_000, tile_hole_per_squared_depth=1
    )
    monkeypatch.setattr(synthesis, "PARAMETERS", parameters)
    monkeypatch.setattr(
        exemplar, "PARAMETERS", exemplar.ExemplarParameters(max_search_pixel_count=30_000)
    )
    clean = data.gravel()[:251, :401]
    mask = create_hole_mask(clean.shape, slice(100, 160), slice(0, 401))
    assert_detail_matches(synthesize_from_mean(clean, mask)[0], clean, mask)


@pytest.mark.parametrize("seed", range(10))
def test_inpaint_fills_a_wide_hole_at_any_position_and_in_any_format(seed):
    rng = np.random.default_rng(seed)
    dtype = [np.uint8, np.uint16, np.float32, np.float64, np.float16][seed % 5]
    height = rng.choice([15, 53, 91])
    image = (rng.random((height, 141, 1 + seed % 4)) * 255).astype(dtype)
    left = rng.choice([0, 37, 91])
    mask = create_hole_mask(image.shape[:2], slice(-50, None), slice(left, left + 50))
    result = inpaint(image * ~mask[..., None], mask, effort="quick")
    assert np.array_equal(result[~mask], image[~mask])
    assert result[mask].std(dtype=float) == pytest.approx(image.std(dtype=float), rel=0.35)
