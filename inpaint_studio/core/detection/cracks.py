"""Finding the cracks and creases of monochrome prints, through which the paper shows."""

from dataclasses import dataclass
from functools import partial
from math import ceil

import numpy as np

from inpaint_studio.core import inference
from inpaint_studio.core.arrays import Floats, Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.detection.defect_features import measure_features
from inpaint_studio.core.detection.defect_ranking import create_detections, dilate_region
from inpaint_studio.core.detection.defect_scoring import Curve, compute_isolated_logits
from inpaint_studio.core.events import EventGenerator
from inpaint_studio.core.masks.regions import Detection, MaskRegion, find_components
from inpaint_studio.core.resampling import downsample_image

TILE_SIDE = 512
TILE_MARGIN = 32


@dataclass(frozen=True)
class CrackParameters:
    max_pixel_count: float = 1.5e6  # a larger photo is reduced
    colour_cell_size: int = 8  # pixels that are averaged, so that colour noise does not count
    print_weights: Curve = ((3.5, 7), (1, 0))  # by the chroma that luma does not predict, in levels
    max_blue_tint: float = 8  # levels of blue over red; a print is grey or yellowed, unlike a sky
    mask_logit: float = -0.5
    # By length over width. A collar or a highlight is as light as a crack, but more compact.
    elongation_logits: Curve = ((14, 25), (0, 4))
    min_elongation: float = 8
    min_contrast: float = 30  # levels of 255; a whisker or a stray hair has less than paper
    halo_radius: int = 1  # pixels
    min_halo_width: float = 3  # pixels; the mask of a thinner crack includes its rim


PARAMETERS = CrackParameters()


def detect_cracks_steps(rgb: Pixels, sensitivity: float) -> EventGenerator[list[Detection]]:
    """Return the light cracks of an 8-bit RGB image. A photo in full colour is not searched."""
    factor = ceil((rgb[..., 0].size / PARAMETERS.max_pixel_count) ** 0.5)
    image = downsample_image(rgb, factor)
    if not (print_weight := _compute_print_weight(image)):
        return []
    logits = yield from _segment_steps(image)
    mask = logits > PARAMETERS.mask_logit
    if not (regions := find_components(mask)):
        return []
    features = measure_features(image, logits, mask, regions)
    elongation = features.length / features.width
    scores = compute_isolated_logits(features)
    scores += print_weight * np.interp(elongation, *PARAMETERS.elongation_logits)
    scores[features.contrast < PARAMETERS.min_contrast] = -np.inf
    scores[elongation < PARAMETERS.min_elongation] = -np.inf
    add_halo = partial(_add_halo, mask.shape)
    return create_detections(regions, scores, sensitivity, factor, rgb.shape, add_halo)


def _add_halo(shape: tuple[int, ...], region: MaskRegion) -> MaskRegion:
    is_wide = np.count_nonzero(region.mask) >= PARAMETERS.min_halo_width * max(region.box.shape)
    return dilate_region(region, PARAMETERS.halo_radius, shape) if is_wide else region


def _compute_print_weight(rgb: Pixels) -> float:
    """Return 1 for the colours of a grey or toned print, falling to 0 for any others."""
    colours = downsample_image(rgb, PARAMETERS.colour_cell_size).reshape(-1, 3).astype(float)
    red, _, blue = colours.mean(axis=0)
    if blue - red > PARAMETERS.max_blue_tint:
        return 0
    design = np.vander(colours.mean(axis=1) / 255, 4)
    residuals = colours - design @ np.linalg.lstsq(design, colours)[0]
    return float(np.interp(residuals.std(), *PARAMETERS.print_weights))


def _segment_steps(rgb: Pixels) -> EventGenerator[Floats]:
    shape = rgb.shape[:2]
    logits = np.empty(shape, np.float32)

    def segment_tile(tile: Box) -> None:
        window = tile.expand(TILE_MARGIN, shape)
        image = inference.convert_to_planes(rgb[window.slices])
        output = inference.run_network("crack_segmenter", image=image)
        logits[tile.slices] = output[0, *tile.relative_to(window).slices]

    yield from inference.map_tiles_steps(segment_tile, inference.list_tiles(shape, TILE_SIDE, None))
    return logits
