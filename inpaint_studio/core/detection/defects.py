"""Finding scratches, hairs and dust."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from inpaint_studio.core import inference
from inpaint_studio.core.arrays import Floats, Mask, Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.detection.cracks import detect_cracks_steps
from inpaint_studio.core.detection.defect_features import measure_features
from inpaint_studio.core.detection.defect_ranking import add_smooth_halo, create_detections
from inpaint_studio.core.detection.defect_scoring import compute_defect_logits
from inpaint_studio.core.detection.defect_style import (
    MASK,
    DefectStyle,
    estimate_style,
)
from inpaint_studio.core.events import EventGenerator, scale_progress
from inpaint_studio.core.masks.regions import Detection, find_components
from inpaint_studio.core.resampling import downsample_image

TILE_SIDE = 512
TILE_MARGIN = 16


@dataclass(frozen=True)
class DefectParameters:
    max_pixel_count: float = 6e6  # a larger photo is reduced, so that its dust has the usual size
    style_pixel_count: int = 500_000  # the style of a larger photo is read from strips of it
    strip_height: int = 128  # pixels
    uncertain_logit: float = -2  # of a pixel
    colour_tolerance: int = 2  # levels of 255


PARAMETERS = DefectParameters()


def detect_defects_steps(rgb: Pixels, sensitivity: float) -> EventGenerator[list[Detection]]:
    """Return the defects of an 8-bit RGB image, the likeliest first."""
    factor = int(np.ceil((rgb[..., 0].size / PARAMETERS.max_pixel_count) ** 0.5))
    image = downsample_image(rgb, factor)
    logits, style = yield from scale_progress(_compute_logits_steps(image), 0, 0.8)
    mask = logits > min(1 - 2 * sensitivity, 0.5)
    if style:  # a scratch continues through an uncertain stretch of its exact colour
        uncertain = ~mask & (logits > PARAMETERS.uncertain_logit)
        colour_distance = abs(image[uncertain] - style.colour).max(axis=1)
        mask[uncertain] = colour_distance <= PARAMETERS.colour_tolerance
    detections = yield from scale_progress(detect_cracks_steps(rgb, sensitivity), 0.8, 0.95)
    if regions := find_components(mask):
        scores = compute_defect_logits(measure_features(image, logits, mask, regions), mask.size)
        add_halo = partial(add_smooth_halo, image)
        detections += create_detections(regions, scores, sensitivity, factor, rgb.shape, add_halo)
    return sorted(detections, key=lambda detection: -detection.confidence)


def _compute_logits_steps(rgb: Pixels) -> EventGenerator[tuple[Floats, DefectStyle | None]]:
    """A first pass estimates the defects' style, on which a second is conditioned."""
    interval = rgb[..., 0].size // PARAMETERS.style_pixel_count
    style = required_mask = None
    if 1 < interval <= len(rgb) // PARAMETERS.strip_height:
        # The last rows are kept, since the JPEG grid of a rotated photo starts from them.
        strip_indices = np.arange(len(rgb)) // PARAMETERS.strip_height
        strips = rgb[(strip_indices - strip_indices[-1]) % interval == 0]
        style = estimate_style(strips, (yield from scale_progress(_segment_steps(strips), 0, 0.15)))
    if not style:
        logits = yield from scale_progress(_segment_steps(rgb), 0.15, 0.55)
        if not (style := estimate_style(rgb, logits)):
            return logits[MASK].astype(np.float32), None
        required_mask = logits[MASK] > PARAMETERS.uncertain_logit
    start = 0.15 if required_mask is None else 0.55
    logits = yield from scale_progress(_segment_steps(rgb, style, required_mask), start, 1)
    return logits[MASK].astype(np.float32), style


def _segment_steps(
    rgb: Pixels, style: DefectStyle | None = None, required_mask: Mask | None = None
) -> EventGenerator[Floats]:
    shape = rgb.shape[:2]
    conditioning = np.reshape(style.to_conditioning() if style else [0] * 6, (-1, 1, 1))
    logits = np.full((4, *shape), inference.BACKGROUND_LOGIT, np.float16)

    def segment_tile(tile: Box) -> None:
        window = tile.expand(TILE_MARGIN, shape)
        image = inference.convert_to_planes(rgb[window.slices])
        output = inference.run_network("defect_segmenter", image=image, conditioning=conditioning)
        logits[:, *tile.slices] = output[:, *tile.relative_to(window).slices]

    tiles = inference.list_tiles(shape, TILE_SIDE, None)
    tiles = [tile for tile in tiles if required_mask is None or required_mask[tile.slices].any()]
    yield from inference.map_tiles_steps(segment_tile, tiles)
    return logits
