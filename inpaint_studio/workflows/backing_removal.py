"""The first stage of removing an overlay: the opaque bar or translucent panel behind its text."""

from dataclasses import replace
from functools import partial

import numpy as np

from inpaint_studio.core.detection.selection import analyse_selection_steps
from inpaint_studio.core.events import EventGenerator, Unblended
from inpaint_studio.core.masks.regions import rasterize_regions
from inpaint_studio.core.unblending.bars import plan_bar_repairs
from inpaint_studio.core.unblending.panels import estimate_panels
from inpaint_studio.files.decoded_image import DecodedImage
from inpaint_studio.files.dictionary import Dictionary
from inpaint_studio.workflows.detection_input import convert_for_detection, get_value_range
from inpaint_studio.workflows.recipe import Recipe
from inpaint_studio.workflows.repair import InpaintingInput, repair_photo_steps


def clear_bars_steps(
    inpainting_input: InpaintingInput,
    decoded_image: DecodedImage,
    recipe: Recipe,
    dictionary: Dictionary | None,
) -> EventGenerator[InpaintingInput]:
    """Return the input with what is masked on its opaque bars repaired and unmasked."""
    _, span = get_value_range(decoded_image)
    result = inpainting_input
    for repair in plan_bar_repairs(result.colour_channels, result.mask, span):
        if repair.protrusion_mask.any():
            exclusion_mask = (repair.exclusion_mask | result.mask) & ~repair.protrusion_mask
            if result.exclusion_mask is not None:
                exclusion_mask |= result.exclusion_mask
            logos = replace(result, mask=repair.protrusion_mask, exclusion_mask=exclusion_mask)
            image = yield from repair_photo_steps(logos, recipe, dictionary)
        else:
            image = result.image.copy()
        mask = result.mask & ~repair.mask & ~repair.protrusion_mask
        result = replace(result, image=image, mask=mask)
        repair.paint(result.colour_channels)
        rows, columns = np.nonzero(repair.mask)
        yield Unblended(1, rows, columns, result.colour_channels[rows, columns])
    return result


def invert_panels_steps(
    inpainting_input: InpaintingInput, decoded_image: DecodedImage
) -> EventGenerator[InpaintingInput]:
    """Return the input without its translucent panels, and with only their lettering masked."""
    value_range = get_value_range(decoded_image)
    panels = estimate_panels(inpainting_input.colour_channels, inpainting_input.mask, value_range)
    if not panels:
        return inpainting_input
    shape = inpainting_input.mask.shape
    panel_mask = np.zeros(shape, bool)
    for panel in panels:
        panel_mask[panel.box.slices] = True
    convert_to_rgb = partial(convert_for_detection, decoded_image)
    areas = yield from analyse_selection_steps(inpainting_input.image, panel_mask, convert_to_rgb)
    detections = [area.detection for area in areas if area.detection]
    mask = rasterize_regions((d.lettering for d in detections if d.lettering), shape) & panel_mask
    mask |= inpainting_input.mask & ~panel_mask
    result = replace(inpainting_input, image=inpainting_input.image.copy(), mask=mask)
    for panel in panels:
        panel.invert(result.colour_channels)
        mask |= panel.compute_seam_mask(shape)
    rows, columns = np.nonzero(panel_mask)
    yield Unblended(1, rows, columns, result.colour_channels[rows, columns])
    return result
