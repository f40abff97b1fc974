import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage import data

from inpaint_studio import PixelsChanged, Refined, RingFilled, Textured, inpaint_steps


def record_fill(mask):
    """Return the events that change pixels, and the number of the first to fill each pixel."""
    image = data.astronaut()[: mask.shape[0], : mask.shape[1]]
    events = [event for event in inpaint_steps(image, mask) if isinstance(event, PixelsChanged)]
    fill_order = np.zeros(mask.shape, int)
    for number, event in enumerate(events, 1):
        indices, _ = event.compute_flat_updates(mask)
        fill_order.put(indices[fill_order.take(indices) == 0], number)
    return events, fill_order


@pytest.mark.parametrize("seed", range(8))
def test_inpaint_steps_closes_a_wide_hole_from_the_border_in_small_steps(seed):
    top, left = np.random.default_rng(seed).integers(20, 200, 2)
    mask = np.zeros((400, 400), bool)
    mask[top : top + 75, left : left + 100] = True
    events, fill_order = record_fill(mask)
    numbers, pixel_counts = np.unique(fill_order[mask], return_counts=True)
    assert len(numbers) >= 8
    assert pixel_counts.max() <= 0.3 * mask.sum()
    assert all(type(events[number - 1]) is RingFilled for number in numbers)
    depth = ndimage.distance_transform_edt(mask)
    assert np.corrcoef(depth[mask], fill_order[mask])[0, 1] > 0.85
    stages = [(RingFilled, Refined, Textured).index(type(event)) for event in events]
    assert stages == sorted(stages)
    assert set(stages) == {0, 1, 2}


@pytest.mark.parametrize("end_point", [(130, 30), (131, 71), (130, 130), (30, 130)])
def test_inpaint_steps_closes_a_10_pixel_stroke_in_at_least_3_steps(end_point):
    stroke = Image.new("1", (160, 160))
    ImageDraw.Draw(stroke).line([(30, 30), end_point], 1, 10)
    mask = np.array(stroke)
    events, fill_order = record_fill(mask)
    rings = [n for n in np.unique(fill_order[mask]) if type(events[n - 1]) is RingFilled]
    mean_depths = ndimage.mean(ndimage.distance_transform_edt(mask), fill_order, rings)
    assert len(rings) >= 3
    assert mean_depths[0] < mean_depths[1] < mean_depths[2]
