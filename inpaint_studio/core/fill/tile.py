"""The fill of one tile of one pyramid level: onion peeling, then refinement."""

from dataclasses import dataclass, replace
from math import isqrt

import numpy as np

from inpaint_studio.core import patches
from inpaint_studio.core.arrays import Floats, Indices, Mask
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.events import (
    Event,
    EventGenerator,
    PixelsChanged,
    Refined,
    RingFilled,
    scale_progress,
)
from inpaint_studio.core.fill.level import PyramidLevel
from inpaint_studio.core.fill.onion_peel import fill_onion_peel
from inpaint_studio.core.fill.presets import FillPreset
from inpaint_studio.core.fill.refinement import Refinement, RefinementSchedule
from inpaint_studio.core.fill.working_image import WorkingImage, compute_distance_transform
from inpaint_studio.core.learn import beta_blocks

# The tile's progress at the end of each stage.
BETA_PROCESS_END_PROGRESS = 0.9
ONION_PEEL_END_PROGRESS = 0.15  # if refinement follows


@dataclass(frozen=True)
class TileParameters:
    refinement_overlap: int = 10  # pixels of a neighbouring tile's hole that are refined as well

    # The thresholds that select a tile's refinement schedule.
    min_wide_fraction: float = 0.6  # of the hole pixels
    scatter_patch_size: int = 6  # pixels
    min_scatter_fraction: float = 0.8  # of those patches
    max_thin_mean_depth: float = 1.75  # pixels


PARAMETERS = TileParameters()


@dataclass(frozen=True)
class FillJob:
    """The inputs that all tiles of a fill share."""

    preset: FillPreset
    atoms: Floats
    seed: int


class Tile:
    """Fills the hole in `box`, with `margin` pixels of context, or more if none is known."""

    def __init__(self, job: FillJob, level: PyramidLevel, box: Box, margin: int) -> None:
        self._job = job
        self._level = level
        self._box = box
        while True:
            self._window = box.expand(margin, level.hole_mask.shape)
            hole_mask, invalid_mask = level.get_window_masks(self._window)
            hole_depth = level.hole_depth[self._window.slices]
            # Wide holes already hold the coarser level's estimate.
            uninitialized_mask = hole_mask & (hole_depth == 0)
            if not (uninitialized_mask | invalid_mask).all():
                break
            margin *= 2
        self._working_image = WorkingImage.from_pixels(
            level.pixels[self._window.slices], uninitialized_mask, invalid_mask
        )
        self._hole_mask = self._working_image.pad_plane(hole_mask)
        self._hole_depth = self._working_image.pad_plane(hole_depth * hole_mask)
        self._output_mask = self._select_hole_near_box(0)

    def fill_steps(self) -> EventGenerator[None]:
        preset = self._job.preset
        has_refinement = preset.stroke_schedule is not None
        peel_start = BETA_PROCESS_END_PROGRESS if preset.uses_beta_process else 0.0
        peel_end = ONION_PEEL_END_PROGRESS if has_refinement else 1
        if preset.uses_beta_process:
            yield from scale_progress(self._run_beta_process_steps(), 0, peel_start)
        yield from scale_progress(self._fill_onion_peel_steps(), peel_start, peel_end)
        if has_refinement:
            yield from scale_progress(self._refine_steps(), peel_end, 1)
        self._level.mark_filled(self._box)

    def _run_beta_process_steps(self) -> EventGenerator[None]:
        """Fill the hole pixels that lie within about half a block of a known pixel."""
        image = self._working_image
        hole_box = Box.from_mask(image.hole_mask) or self._box
        crop = hole_box.expand(2 * beta_blocks.BLOCK_SIZE, image.hole_mask.shape).slices
        planes = image.planes[:, *crop]
        known_mask = image.known_mask[crop]
        estimate = yield from beta_blocks.estimate_posterior_mean_steps(
            planes, known_mask, self._job.seed
        )
        is_near_known = compute_distance_transform(~known_mask) < beta_blocks.BLOCK_SIZE / 2 + 1
        filled_mask = image.hole_mask[crop] & is_near_known
        planes[:, filled_mask] = estimate[:, filled_mask]
        image.hole_mask[crop][filled_mask] = False
        output_indices = np.flatnonzero(self._output_mask & ~image.hole_mask)
        yield self._store_pixels(RingFilled, output_indices, 1)

    def _fill_onion_peel_steps(self) -> EventGenerator[None]:
        level = self._level
        hole_pixel_count = np.count_nonzero(self._working_image.hole_mask)
        filled_count = 0
        rings = fill_onion_peel(
            self._working_image, self._job.atoms, self._job.preset.onion_peel, level.scale
        )
        for ring_indices, patch_origins in rings:
            filled_count += len(ring_indices)
            progress = filled_count / hole_pixel_count
            output_indices = ring_indices[self._output_mask.ravel()[ring_indices]]
            if not len(output_indices):
                yield Event(progress)
                continue
            yield replace(  # type: ignore[call-arg]
                self._store_pixels(RingFilled, output_indices, progress),
                patch_origins=level.origin + (patch_origins + self._window[:2]) * level.scale,
                patch_size=isqrt(self._job.atoms.shape[-1]) * level.scale,
            )

    def _refine_steps(self) -> EventGenerator[None]:
        preset = self._job.preset
        free_mask = self._select_hole_near_box(PARAMETERS.refinement_overlap)
        free_mask &= self._hole_depth <= preset.max_refined_depth
        schedule = self._select_schedule(free_mask) if free_mask.any() else None
        if not schedule:
            return
        weights = np.float32(preset.regularization_weight) * self._hole_depth[free_mask]
        refinement = Refinement(
            replace(self._working_image, hole_mask=free_mask),
            regularizer=lambda offset, hessian_diagonal: weights * hessian_diagonal * offset,
        )
        output_indices = np.flatnonzero(free_mask & self._output_mask)
        for round_index in range(schedule.round_count):
            start = round_index / schedule.round_count
            end = (round_index + 1) / schedule.round_count
            yield from scale_progress(refinement.run_round_steps(schedule, round_index), start, end)
            yield self._store_pixels(Refined, output_indices, end)

    def _select_schedule(self, free_mask: Mask) -> RefinementSchedule | None:
        preset = self._job.preset
        wide_pixel_count = np.count_nonzero(self._hole_depth[free_mask])
        if wide_pixel_count > PARAMETERS.min_wide_fraction * np.count_nonzero(free_mask):
            return preset.wide_schedule
        if self._has_scattered_loss():
            return preset.scattered_schedule
        mean_depth = compute_distance_transform(self._hole_mask)[free_mask].mean()
        if mean_depth < PARAMETERS.max_thin_mean_depth:
            return preset.thin_schedule
        return preset.stroke_schedule

    def _has_scattered_loss(self) -> bool:
        """Return whether most patches contain a hole pixel, and most contain another pixel."""
        patch_size = PARAMETERS.scatter_patch_size
        box = self._box.relative_to(self._window).expand(patch_size, self._hole_mask.shape)
        hole_mask = self._hole_mask[box.slices]
        return all(
            patches.find_overlapping_patches(mask, patch_size).mean()
            > PARAMETERS.min_scatter_fraction
            for mask in (hole_mask, ~hole_mask)
        )

    def _select_hole_near_box(self, margin: int) -> Mask:
        """Return the hole pixels within `margin` pixels of the tile's box."""
        box_mask = np.zeros_like(self._hole_mask)
        box_mask[self._box.relative_to(self._window).expand(margin, box_mask.shape).slices] = True
        return box_mask & self._hole_mask

    def _store_pixels(
        self, event_type: type[PixelsChanged], indices: Indices, progress: float
    ) -> Event:
        """Copy the pixels at flat `indices` from the working image to the pyramid level."""
        rows, columns = np.divmod(indices, self._hole_mask.shape[1])
        values = self._working_image.get_pixel_values(indices)
        return self._level.store_pixels(
            event_type, rows + self._window.top, columns + self._window.left, values, progress
        )
