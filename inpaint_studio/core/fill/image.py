"""The entry point of the fill: an image's colour channels, and its alpha channel if present."""

from dataclasses import replace

import numpy as np

from inpaint_studio.core.arrays import Floats, Mask, Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.errors import InputError
from inpaint_studio.core.events import (
    Event,
    EventGenerator,
    PixelsChanged,
    map_events,
    scale_progress,
)
from inpaint_studio.core.fill.level import PyramidLevel
from inpaint_studio.core.fill.presets import get_fill_preset
from inpaint_studio.core.fill.pyramid import add_grain_steps, fill_level_steps
from inpaint_studio.core.fill.synthesis import synthesize_texture_steps
from inpaint_studio.core.fill.tile import FillJob
from inpaint_studio.core.settings import FillSettings

ALPHA_PROGRESS_FRACTION = 0.2
# The progress of the colour channels at the end of each stage, if grain follows.
FILL_END_PROGRESS = 0.75
SYNTHESIS_END_PROGRESS = 0.95


def fill_image_steps(
    image: Pixels,
    mask: Mask,
    atoms: Floats,
    settings: FillSettings,
    exclusion_mask: Mask | None,
    alpha: bool,
    alpha_exclusion_mask: Mask | None,
) -> EventGenerator[Pixels]:
    """Return a copy of the (H, W, C) `image` with `mask` filled.

    Colours in `exclusion_mask` are never used as a source. If `alpha` is true, the last channel is
    opacity, and `alpha_exclusion_mask` applies to it.
    """
    result = image.copy()
    hole_box = Box.from_mask(mask)
    if hole_box is None:
        return result
    colours = result[..., : result.shape[2] - alpha]
    if atoms.ndim == 3 and len(atoms) != colours.shape[2]:
        raise InputError(
            f"the dictionary is for {len(atoms)} colour channels, "
            f"but the photo has {colours.shape[2]}"
        )

    def fill_channels(
        channel_settings: FillSettings, channel_atoms: Floats, pixels: Pixels, excluded: Mask | None
    ) -> EventGenerator[None]:
        job = FillJob(get_fill_preset(channel_settings), channel_atoms, settings.seed)
        hole_mask = np.zeros(mask.shape, bool)  # pages that are never written are not allocated
        hole_mask[hole_box.slices] = mask[hole_box.slices]
        if excluded is not None:
            excluded = excluded & ~mask
        level = PyramidLevel(pixels, hole_mask, excluded, image.dtype)
        if not (channel_settings.texture and settings.method == "refined"):
            yield from fill_level_steps(job, level)
            return
        yield from scale_progress(fill_level_steps(job, level), 0, FILL_END_PROGRESS)
        hole_mask[hole_box.slices] = mask[hole_box.slices]
        if level.hole_depth[hole_box.slices].any():
            steps = synthesize_texture_steps(pixels, mask, excluded, settings)
            completed_mask = yield from scale_progress(
                steps, FILL_END_PROGRESS, SYNTHESIS_END_PROGRESS
            )
            hole_mask[hole_box.slices] &= ~completed_mask[hole_box.slices]
        grain_steps = add_grain_steps(job, level, settings.texture)
        yield from scale_progress(grain_steps, SYNTHESIS_END_PROGRESS, 1)
        yield Event(1)

    if not alpha:
        yield from fill_channels(settings, atoms, colours, exclusion_mask)
        return result

    def assign_alpha_channel(event: Event) -> Event:
        if isinstance(event, PixelsChanged):
            return replace(event, first_channel=colours.shape[2])
        return event

    steps = fill_channels(
        replace(settings, effort="quick", texture=0),
        atoms[0] if atoms.ndim == 3 else atoms,
        result[..., -1:],
        alpha_exclusion_mask,
    )
    yield from scale_progress(map_events(steps, assign_alpha_channel), 0, ALPHA_PROGRESS_FRACTION)
    steps = fill_channels(settings, atoms, colours, exclusion_mask)
    yield from scale_progress(steps, ALPHA_PROGRESS_FRACTION, 1)
    return result
