"""Ordinary inputs to the public functions give the right result or an InputError."""

import numpy as np
import pytest
from PIL import Image
from samples import create_hole_mask, draw_text, load_cat_image, load_image, save_image

from inpaint_studio import (
    InputError,
    PixelsChanged,
    detect_mask,
    inpaint,
    inpaint_steps,
    remove_overlay,
    restore,
)

MASK = create_hole_mask((120, 160))


@pytest.mark.parametrize("function", [inpaint, inpaint_steps])
def test_inpaint_rejects_mask_of_none(function):
    with pytest.raises(InputError, match="not None"):
        function(load_cat_image(), None)


def test_inpaint_fills_a_palette_image_by_its_colours():
    image = Image.fromarray(load_cat_image()).quantize(64)
    mask = Image.fromarray(np.uint8(~MASK), "P")
    mask.putpalette([255, 255, 255, 0, 0, 0])
    assert np.array_equal(inpaint(image, mask), inpaint(np.asarray(image.convert("RGB")), MASK))


@pytest.mark.parametrize("mode", ["P", "CMYK", "YCbCr"])
def test_detect_mask_converts_pillow_modes(mode):
    pixels = load_cat_image()
    pixels[MASK] = (255, 0, 255)
    image = Image.fromarray(pixels).convert(mode)
    assert detect_mask(image, target="colour")[MASK].all()


def test_array_functions_reject_unsupported_mode_and_channel_order():
    with pytest.raises(InputError, match="HSV"):
        inpaint(Image.fromarray(load_cat_image()).convert("HSV"), MASK)
    with pytest.raises(InputError, match=r"\(3, 120, 160\)"):
        detect_mask(load_cat_image().transpose(2, 0, 1))


@pytest.mark.parametrize("bit_depth", [8, 10, 12, 14, 16])
def test_detection_is_independent_of_the_bit_depth_in_uint16(tmp_path, bit_depth):
    image = draw_text(load_cat_image(200, 300))[0][..., 1]
    expected = detect_mask(image)
    deep_image = image.astype(np.uint16) << (bit_depth - 8)
    assert expected.any()
    assert np.array_equal(detect_mask(deep_image), expected)
    [row] = restore(save_image(tmp_path / "a.png", deep_image), effort="quick", texture=0)
    result = load_image(row.output) / 2 ** (bit_depth - 8)
    assert abs(result - remove_overlay(image, effort="quick", texture=0))[expected].mean() < 1


@pytest.mark.parametrize("value", [np.uint8(1), np.uint8(255), 1.0])
def test_paint_accepts_any_mask_that_inpaint_accepts(value):
    mask = create_hole_mask((120, 160), slice(30, 70))
    expected = load_cat_image()
    actual = load_cat_image()
    events = [
        event
        for event in inpaint_steps(load_cat_image(), mask, effort="quick")
        if isinstance(event, PixelsChanged)
    ]
    assert any(event.scale > 1 for event in events)
    for event in events:
        event.paint(expected, mask)
        event.paint(actual, mask * value)
        assert np.array_equal(actual, expected)
    with pytest.raises(InputError, match="shape"):
        events[0].paint(actual, mask[1:])


def test_restore_accepts_a_glob(tmp_path):
    for name in "ba":
        save_image(tmp_path / f"{name}.png", load_cat_image())
    rows = restore(tmp_path.glob("*.png"), tmp_path / "out", target="colour")
    assert [row.output for row in rows] == [str(tmp_path / f"out/{name}.png") for name in "ab"]
    assert restore(tmp_path.glob("*.jpg")) == []


def test_inpaint_fills_hole_with_whole_tiles_without_warning():
    image = np.asarray(Image.fromarray(load_cat_image()[..., 0]).resize((1500, 1500)))
    mask = create_hole_mask(image.shape, slice(100, 1400), slice(100, 1400))
    result = inpaint(image * ~mask, mask, effort="quick", texture=0)
    assert result[mask].mean() == pytest.approx(image[~mask].mean(), abs=30)
