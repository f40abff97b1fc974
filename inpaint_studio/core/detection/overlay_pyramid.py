"""The overlay detector and segmenter, applied to the levels of an image pyramid."""

from dataclasses import dataclass

import numpy as np

from inpaint_studio.core import inference
from inpaint_studio.core.arrays import Floats, Mask, Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.events import EventGenerator, scale_progress
from inpaint_studio.core.masks.morphology import dilate_mask, upsample_nearest
from inpaint_studio.core.resampling import downsample_image, downsample_mask

CELL_SIZE = 8  # pixels per output of the detector
DETECTOR_STRIDE = 32
DETECTOR_CHANNEL_COUNT = 35  # the three properties below, and context features for the segmenter
DETECTOR_TILE_SIDE = 1024
DETECTOR_MARGIN = 64
SEGMENTER_TILE_SIDE = 512
SEGMENTER_MARGIN = 32
REFERENCE_TYPE_SIZE = 32  # pixels; the detector's second channel counts doublings from it


@dataclass(frozen=True)
class PyramidParameters:
    max_searched_pixel_count: float = 2.2e6  # a larger level is searched only where hinted
    max_pixel_count: float = 14e6  # a larger level is not searched at all
    min_side: int = 80  # pixels, of the coarsest level
    hint_logit: float = -1
    max_hint_type_size: float = 28  # pixels; the coarser level sees larger type well enough
    hint_radius: int = 3  # cells of the coarser level
    hinted_tile_side: int = 384  # pixels


PARAMETERS = PyramidParameters()


class DetectionLevel:
    """An image, and the detector's output for those of its cells that have been evaluated."""

    def __init__(self, rgb: Pixels, factor: int) -> None:
        self.rgb = rgb
        self.factor = factor  # pixels of the photo per pixel of this level
        grid_shape = Box(0, 0, *rgb.shape[:2]).downscale(CELL_SIZE).shape
        self.cells = np.zeros((DETECTOR_CHANNEL_COUNT, *grid_shape), np.float32)
        self.cells[[0, 2]] = inference.BACKGROUND_LOGIT
        self._is_evaluated = np.zeros(grid_shape, bool)

    @property
    def logits(self) -> Floats:
        """For each cell, the logit that it belongs to an overlay."""
        return np.asarray(self.cells[0])

    @property
    def type_sizes(self) -> Floats:
        """For each cell, the size of the text there, in pixels of this level."""
        return np.asarray(REFERENCE_TYPE_SIZE * np.exp2(self.cells[1]))

    @property
    def panel_logits(self) -> Floats:
        """For each cell, the logit that it lies on a translucent panel or on a logo's tile."""
        return np.asarray(self.cells[2])

    def detect_steps(self, required_cells: Mask | None = None) -> EventGenerator[None]:
        """Run the detector on `required_cells`, by default all, unless it already has."""
        shape = self.rgb.shape[:2]

        def detect_tile(tile: Box) -> None:
            window = tile.expand(DETECTOR_MARGIN, shape)
            image = inference.convert_to_planes(self.rgb[window.slices], DETECTOR_STRIDE)
            output = inference.run_network("overlay_detector", image=image)
            cells = tile.downscale(CELL_SIZE).slices
            self.cells[:, *cells] = output[:, *tile.relative_to(window).downscale(CELL_SIZE).slices]
            self._is_evaluated[cells] = True

        if required_cells is None:
            tiles = inference.list_tiles(shape, DETECTOR_TILE_SIDE, None)
        else:
            missing = upsample_nearest(required_cells & ~self._is_evaluated, CELL_SIZE, shape)
            tiles = inference.list_tiles(shape, PARAMETERS.hinted_tile_side, missing)
        return inference.map_tiles_steps(detect_tile, tiles)

    def segment_steps(self, required_mask: Mask) -> EventGenerator[Floats]:
        """Return two planes of logits: of the overlay's mask, and of its footprint.

        They are valid in `required_mask`, which must lie in or near an overlay.
        """
        shape = self.rgb.shape[:2]
        logits = np.full((2, *shape), inference.BACKGROUND_LOGIT, np.float16)

        def segment_tile(tile: Box) -> None:
            window = tile.expand(SEGMENTER_MARGIN, shape)
            image = inference.convert_to_planes(self.rgb[window.slices])
            cells = self.cells[:, *window.downscale(CELL_SIZE).slices]
            cells = inference.convert_to_planes(
                np.moveaxis(cells, 0, 2), inference.ALIGNMENT // CELL_SIZE
            )
            output = inference.run_network("overlay_segmenter", image=image, cells=cells)
            logits[:, *tile.slices] = output[:, *tile.relative_to(window).slices]

        context_cells = dilate_mask(downsample_mask(required_mask, CELL_SIZE), 2)
        yield from scale_progress(self.detect_steps(context_cells), 0, 0.2)
        tiles = inference.list_tiles(shape, SEGMENTER_TILE_SIDE, required_mask)
        yield from scale_progress(inference.map_tiles_steps(segment_tile, tiles), 0.2, 1)
        return logits


def build_pyramid_steps(rgb: Pixels) -> EventGenerator[list[DetectionLevel]]:
    """Return the levels at each power of 2, the finest first, after running the detector.

    A large level is searched only around what the next coarser one takes for small type.
    """
    factor = 1
    while rgb[::factor, ::factor, 0].size > PARAMETERS.max_pixel_count:
        factor *= 2
    levels = [DetectionLevel(downsample_image(rgb, factor), factor)]
    while min(levels[-1].rgb.shape[:2]) >= 2 * PARAMETERS.min_side:
        levels.append(DetectionLevel(downsample_image(levels[-1].rgb, 2), 2 * levels[-1].factor))
    coarser = None
    for index, level in enumerate(reversed(levels)):
        hints = None
        if coarser and level.rgb[..., 0].size > PARAMETERS.max_searched_pixel_count:
            hints = coarser.logits > PARAMETERS.hint_logit
            hints &= coarser.type_sizes < PARAMETERS.max_hint_type_size
            hints = dilate_mask(hints, PARAMETERS.hint_radius)
            hints = upsample_nearest(hints, 2, level.logits.shape)
        start, stop = ((step / len(levels)) ** 2 for step in (index, index + 1))
        yield from scale_progress(level.detect_steps(hints), start, stop)
        coarser = level
    return levels
