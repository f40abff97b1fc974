"""Removing detected defects, whose observed pixels may still hold some of the photo."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inpaint_studio.core.arrays import Mask, Pixels
from inpaint_studio.core.events import EventGenerator, scale_progress
from inpaint_studio.core.masks.regions import Detection, rasterize_regions
from inpaint_studio.core.unblending.scratches import unblend_scratches_steps
from inpaint_studio.core.unblending.shading import divide_shading_steps
from inpaint_studio.files.decoded_image import COLOUR_CHANNEL_COUNTS, DecodedImage
from inpaint_studio.files.dictionary import Dictionary
from inpaint_studio.workflows.detection_input import get_value_range
from inpaint_studio.workflows.recipe import Recipe
from inpaint_studio.workflows.repair import InpaintingInput, repair_photo_steps

FILL_PROGRESS_FRACTION = 0.95


def remove_defects_steps(
    inpainting_input: InpaintingInput,
    detections: Sequence[Detection],
    decoded_image: DecodedImage,
    recipe: Recipe,
    dictionary: Dictionary | None,
) -> EventGenerator[Pixels]:
    """Repair the mask by the kinds of the `detections` that it covers, and fill the rest of it."""
    mask = inpainting_input.mask
    dust_mask, scratch_mask = (
        mask & rasterize_regions((d.region for d in detections if d.kind in kinds), mask.shape)
        for kinds in (("sensor-dust",), ("scratch", "dust"))
    )
    if dust_mask.any():
        steps = remove_sensor_dust_steps(replace(inpainting_input, mask=dust_mask), decoded_image)
        pixels = yield from scale_progress(steps, 0, 0)
        inpainting_input = replace(inpainting_input, image=pixels, mask=mask & ~dust_mask)
    return (
        yield from remove_scratches_steps(
            inpainting_input, scratch_mask & ~dust_mask, decoded_image, recipe, dictionary
        )
    )


def remove_scratches_steps(
    inpainting_input: InpaintingInput,
    scratch_mask: Mask,
    decoded_image: DecodedImage,
    recipe: Recipe,
    dictionary: Dictionary | None,
) -> EventGenerator[Pixels]:
    """Fill the mask, and unblend the translucent scratches in `scratch_mask`, a part of it."""
    fill_steps = repair_photo_steps(inpainting_input, recipe, dictionary)
    pixels = yield from scale_progress(fill_steps, 0, FILL_PROGRESS_FRACTION)
    if scratch_mask.any():
        channels = np.s_[..., : COLOUR_CHANNEL_COUNTS[decoded_image.colour_model]]
        observed = inpainting_input.image[channels]
        value_range = get_value_range(decoded_image)
        steps = unblend_scratches_steps(observed, pixels[channels], scratch_mask, value_range)
        yield from scale_progress(steps, FILL_PROGRESS_FRACTION, 1)
    return pixels


def remove_sensor_dust_steps(
    inpainting_input: InpaintingInput, decoded_image: DecodedImage
) -> EventGenerator[Pixels]:
    """Divide out the shading of each spot in the mask. Nothing is filled."""
    pixels = inpainting_input.image.copy()
    colours = pixels[..., : COLOUR_CHANNEL_COUNTS[decoded_image.colour_model]]
    low, span = get_value_range(decoded_image)
    black_level = low + span if decoded_image.colour_model == "cmyk" else low
    yield from divide_shading_steps(colours, inpainting_input.mask, black_level)
    return pixels
