"""Selections that run as jobs: the wand's flood fill, and snapping to text."""

from dataclasses import replace
from functools import partial

from inpaint_studio.core.boxes import Box
from inpaint_studio.core.detection.selection import analyse_selection_steps
from inpaint_studio.core.events import Event, EventGenerator
from inpaint_studio.core.masks import shapes
from inpaint_studio.core.masks.regions import Detection, MaskRegion
from inpaint_studio.document.masked_image import MaskedImage
from inpaint_studio.workflows.detection_input import convert_for_detection

INITIAL_WINDOW_RADIUS_PIXELS = 256
WINDOW_GROWTH_FACTOR = 4


def flood_select_steps(
    masked_image: MaskedImage, row: int, column: int, tolerance: int
) -> EventGenerator[MaskRegion | None]:
    """Select the connected pixels whose colour is within `tolerance` of the seed pixel's.

    The search window grows until the selection no longer touches its border.
    """
    radius = INITIAL_WINDOW_RADIUS_PIXELS
    while True:
        window = Box(row, column, row + 1, column + 1).expand(radius, masked_image.shape)
        rgb = convert_for_detection(masked_image.decoded_image, masked_image.image[window.slices])
        seed = (row - window.top, column - window.left)
        colour_mask = shapes.match_colour(rgb, rgb[seed], tolerance)
        region = MaskRegion.from_mask(shapes.flood_fill(colour_mask, *seed), *window[:2])
        if not region or region.box.expand(1, masked_image.shape).union(window) == window:
            return region
        radius *= WINDOW_GROWTH_FACTOR
        yield Event(0)


def snap_to_text_steps(
    masked_image: MaskedImage, prompt_region: MaskRegion
) -> EventGenerator[list[Detection]]:
    """Detect the overlays or other text that `prompt_region`, a box or a scribble, selects."""
    convert_to_rgb = partial(convert_for_detection, masked_image.decoded_image)
    selection = prompt_region.crop_mask(masked_image.box)
    areas = yield from analyse_selection_steps(masked_image.image, selection, convert_to_rgb)
    return [replace(area.detection, is_confident=True) for area in areas if area.detection]
