import numpy as np
import pytest
from samples import draw_text, load_cat_image, recode_as_jpeg

from inpaint_studio.core.masks.bars import find_bars


@pytest.mark.parametrize("rotation_count", range(4))
@pytest.mark.parametrize(("level", "ink"), [(0, "white"), (255, "black")])
def test_find_bars_measures_a_bar_with_text_on_any_side(level, ink, rotation_count):
    image = load_cat_image(288, 384)
    image[:32] = level
    image, _ = draw_text(
        image, "2020-03-16 10:00:00 AM", size=26, position=(0.5, 0.055), colour=ink
    )
    (bar,) = find_bars(np.rot90(recode_as_jpeg(image), -rotation_count), 255, 0.15)
    assert (bar.rotation_count, bar.rows) == (rotation_count, slice(0, 32))
    assert bar.colour == pytest.approx([level] * 3, abs=1)


def test_find_bars_rejects_a_sky_above_an_uneven_horizon():
    image = load_cat_image(288, 384)
    image[np.arange(288)[:, None] < 25 + 12 * np.sin(np.arange(384) / 30)] = 255
    assert not find_bars(image, 255, 0.15)


def test_find_bars_rejects_text_on_a_gradient():
    image = np.uint8(np.broadcast_to(np.linspace(90, 220, 288)[:, None, None], (288, 400, 3)))
    image, _ = draw_text(image, "HEADLINE TEXT", size=48, position=(0.5, 0.14))
    assert not find_bars(image, 255, 0.15)
