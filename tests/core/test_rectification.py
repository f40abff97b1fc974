import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

from inpaint_studio.core.detection.rectification import RectifiedView
from inpaint_studio.core.masks.regions import Detection, MaskRegion

SHAPE = (240, 320, 3)


def draw_tilted_bar(degrees):
    """Return the mask of a bar of 160 x 16 pixels, `degrees` below the horizontal."""
    image = Image.new("L", SHAPE[1::-1])
    ImageDraw.Draw(image).rectangle((80, 112, 239, 127), fill=255)
    return np.asarray(image.rotate(-degrees, Image.Resampling.BILINEAR)) > 127


def render_view(mask, degrees, factor):
    view = RectifiedView.from_points(
        np.argwhere(mask), np.radians(degrees), np.array([10, 10]), factor, SHAPE
    )
    return view, view.render(np.dstack([np.uint8(255 * mask)] * 3))[..., 0] > 127


@pytest.mark.parametrize("factor", [1, 2])
@pytest.mark.parametrize("degrees", [-45, -20, 30])
def test_render_levels_a_tilted_bar(degrees, factor):
    _, rendered = render_view(draw_tilted_bar(degrees), degrees, factor)
    height, width = MaskRegion.from_mask(rendered).box.shape
    assert (height * factor, width * factor) == pytest.approx((16, 160), abs=2)


@pytest.mark.parametrize("factor", [1, 2])
@pytest.mark.parametrize("degrees", [-45, -20, 30])
def test_map_detection_inverts_render(degrees, factor):
    expected = draw_tilted_bar(degrees)
    view, rendered = render_view(expected, degrees, factor)
    region = view.map_detection(
        Detection(MaskRegion.from_mask(rendered), 1, True, "text"), SHAPE
    ).region
    mapped = np.zeros_like(expected)
    mapped[region.box.slices] = region.mask
    assert mapped[ndimage.binary_erosion(expected, iterations=factor)].all()
    assert not mapped[~ndimage.binary_dilation(expected, iterations=factor + 1)].any()
