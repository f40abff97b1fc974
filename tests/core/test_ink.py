import numpy as np
from samples import draw_text, load_cat_image, recode_as_jpeg

from inpaint_studio.core.detection.compression import find_lossless_ink
from inpaint_studio.core.detection.ink import find_missed_ink

INK = (40, 230, 160)
TYPE_SIZE = 30


def create_stroke():
    rgb = load_cat_image(200, 300)
    strokes = np.zeros(rgb.shape[:2], bool)
    strokes[85:115, 40:260] = True
    rgb[strokes] = INK
    return rgb, strokes


def test_find_missed_ink_adds_a_hole_a_descender_and_a_dot():
    rgb, strokes = create_stroke()
    expected = np.zeros_like(strokes)
    for shape in (np.s_[95:105, 60:70], np.s_[115:140, 100:104], np.s_[76:80, 150:154]):
        expected[shape] = True
    rgb[expected] = INK
    np.testing.assert_array_equal(find_missed_ink(rgb, strokes & ~expected, TYPE_SIZE), expected)


def test_find_missed_ink_leaves_the_scene_and_the_counters_of_letters():
    rgb, strokes = create_stroke()
    rgb[115:, 100:103] = INK  # runs on into the photo
    rgb[55:59, 150:154] = INK  # is too distant for a dot
    strokes[95:105, 60:70] = False
    rgb[95:105, 60:70] = (150, 110, 80)
    assert not find_missed_ink(rgb, strokes, TYPE_SIZE).any()


def test_find_lossless_ink_accepts_thin_strokes_until_they_are_compressed():
    rgb, strokes = draw_text(load_cat_image(120, 300), size=20, colour=INK)
    np.testing.assert_array_equal(find_lossless_ink(rgb, strokes), (rgb == INK).all(axis=2))
    assert find_lossless_ink(recode_as_jpeg(rgb), strokes) is None
