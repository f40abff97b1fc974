"""The features on which exemplar synthesis compares patches, at each resolution of a window.

Colour alone prefers a smooth source, which is the nearest to every texture. As in Newson et al.
(2017), the local gradient amplitude is therefore compared too.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from inpaint_studio.core import patches
from inpaint_studio.core.arrays import Floats, Mask
from inpaint_studio.core.fill.interpolation import (
    halve_planes,
    interpolate_along_lines,
    interpolate_isotropically,
)
from inpaint_studio.core.fill.level import sum_2x2_blocks
from inpaint_studio.core.fill.offset_field import (
    CELL_MARGIN,
    CELL_SIZE,
    CONTEXT_SCALE,
    PATCH_SIZE,
    MatchingLevel,
)
from inpaint_studio.core.fill.offset_statistics import compute_offset_statistics
from inpaint_studio.core.fill.working_image import WorkingImage, compute_distance_transform

AMPLITUDE_CHANNEL = 3  # of the context; the colour channels come first


@dataclass(frozen=True)
class MatchingParameters:
    """Weights multiply features, and lengths are in pixels of a level."""

    # The features, which are compared pixel by pixel.
    chroma_weight: float = 1.0
    bias_filter_size: int = 9
    bias_weight: float = 0.85  # of the local mean; below 1, because blending corrects it
    # Detail is divided by its local contrast, or a seam would always be cheapest in a smooth area.
    contrast_filter_size: int = 7
    contrast_exponent: float = 0.75
    contrast_floor: float = 0.02  # for values from 0 to 1
    amplitude_filter_size: int = 3
    amplitude_weight: float = 1.0

    # The weights of the squared differences in the data cost.
    known_confidence: float = 8.0
    estimate_confidence: float = 1.0  # at the hole's border
    confidence_depth: float = 12  # at which the estimate's confidence reaches 0

    # The context, which is compared at a low resolution and at any depth.
    context_colour_weight: float = 0.5
    context_amplitude_weights: tuple[float, float] = (1.5, 2.2)  # of the finest and the next level
    # The best match of an average amplitude is a source with less, so the hole's is raised.
    hole_amplitude_gain: float = 1.25
    # The hole's two amplitudes are at least these multiples of the estimate's own, whose edges are
    # blurred but mostly right.
    estimate_amplitude_gains: tuple[float, float] = (1.0, 2.0)

    cell_ring_width: int = 3  # around the hole; its cells get offsets too, and anchor the others
    min_source_count: int = 100  # patches; a level with fewer would repeat them visibly


PARAMETERS = MatchingParameters()


def build_matching_levels(
    image: WorkingImage, source_mask: Mask, level_count: int
) -> list[MatchingLevel]:
    """Return up to `level_count` levels, from the finest, each with at least one source patch.

    `image` holds an estimate in its hole. Only pixels in `source_mask` are copied.
    """
    planes = image.planes
    luma = image.compute_guide_plane()
    chroma = np.float32(PARAMETERS.chroma_weight)
    colours = np.stack(
        [luma, chroma / 2 * (planes[0] - planes[-1]), chroma * (planes[len(planes) // 2] - luma)]
    )
    if image.invalid_mask.any():
        colours = interpolate_isotropically(colours, ~image.invalid_mask)
    fine_amplitude = _measure_amplitude(colours[0], image.known_mask)
    planes = np.concatenate([colours, fine_amplitude[None]])
    hole_mask = image.hole_mask
    invalid_mask = image.invalid_mask
    levels = []
    for level_index in range(level_count):
        if not _has_enough_sources(source_mask):
            break
        coarse_planes = halve_planes(planes)
        coarse_source_mask = halve_source_mask(source_mask)
        is_coarsest = level_index == level_count - 1 or not _has_enough_sources(coarse_source_mask)
        context = _build_context(coarse_planes, hole_mask, invalid_mask, is_coarsest)
        levels.append(
            _build_level(planes, context, hole_mask, invalid_mask, source_mask, is_coarsest)
        )
        planes = coarse_planes
        source_mask = coarse_source_mask
        hole_mask = sum_2x2_blocks(hole_mask)
        invalid_mask = sum_2x2_blocks(invalid_mask)
    return levels


def halve_source_mask(source_mask: Mask) -> Mask:
    """Return the blocks of 2 x 2 pixels that are all sources, and all inside the window."""
    padding = [(0, length % 2) for length in source_mask.shape]
    return ~sum_2x2_blocks(~np.pad(source_mask, padding))


def _has_enough_sources(source_mask: Mask) -> bool:
    if min(source_mask.shape) < PATCH_SIZE:
        return False
    source_count = np.count_nonzero(~patches.find_overlapping_patches(~source_mask, PATCH_SIZE))
    return bool(source_count >= PARAMETERS.min_source_count)


def _split_local_mean(colours: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the detail over its relative local contrast, the local mean, and that contrast."""
    size = PARAMETERS.bias_filter_size
    means = ndimage.uniform_filter(colours, (1, size, size))
    detail = colours - means
    contrast = ndimage.uniform_filter(abs(detail[0]), PARAMETERS.contrast_filter_size)
    contrast += PARAMETERS.contrast_floor
    contrast = (contrast / contrast.mean()) ** PARAMETERS.contrast_exponent
    return detail / contrast, means, contrast


def _compute_gradient_amplitude(luma: Floats) -> Floats:
    padded = np.pad(luma, (0, 1), "edge")
    return np.asarray(abs(padded[1:, :-1] - luma) + abs(padded[:-1, 1:] - luma))


def _measure_amplitude(luma: Floats, known_mask: Mask) -> Floats:
    """Return the local gradient amplitude, interpolated across the pixels that are not known."""
    amplitude = interpolate_isotropically(_compute_gradient_amplitude(luma)[None], known_mask)[0]
    return np.asarray(ndimage.uniform_filter(amplitude, PARAMETERS.amplitude_filter_size))


def _compute_padding(shape: tuple[int, ...]) -> list[tuple[int, int]]:
    """Return the padding that makes a plane a whole number of cells, with their margins."""
    return [(CELL_MARGIN, -length % CELL_SIZE + CELL_MARGIN) for length in shape]


def _build_context(
    coarse_planes: Floats, hole_mask: Mask, invalid_mask: Mask, is_coarsest: bool
) -> Floats:
    """Return the (H, W, 5) colour and two amplitudes. `coarse_planes` is half the masks' size."""
    padding = [
        (before // 2, after // 2 + CONTEXT_SCALE)
        for before, after in _compute_padding(hole_mask.shape)
    ]
    unknown_mask = sum_2x2_blocks(hole_mask | invalid_mask)
    coarse_amplitude = _measure_amplitude(coarse_planes[0], ~unknown_mask)
    estimate_amplitude = _compute_gradient_amplitude(coarse_planes[0])
    planes = np.concatenate([coarse_planes, [coarse_amplitude, estimate_amplitude]])
    planes = halve_planes(np.pad(planes, [(0, 0), *padding], "edge"))
    amplitude_weights = np.array(PARAMETERS.context_amplitude_weights, np.float32)
    context = planes[:-1]
    context[:AMPLITUDE_CHANNEL] *= PARAMETERS.context_colour_weight
    context[AMPLITUDE_CHANNEL:] *= amplitude_weights[:, None, None]
    hole_mask = sum_2x2_blocks(np.pad(sum_2x2_blocks(hole_mask), padding))
    hole_values = context[:, hole_mask]
    if is_coarsest:  # where the layout is decided
        known_mask = ~sum_2x2_blocks(np.pad(unknown_mask, padding, constant_values=True))
        hole_values = interpolate_along_lines(context, hole_mask, known_mask)
    context[AMPLITUDE_CHANNEL:, hole_mask] = np.maximum(
        PARAMETERS.hole_amplitude_gain * hole_values[AMPLITUDE_CHANNEL:],
        np.outer(amplitude_weights * PARAMETERS.estimate_amplitude_gains, planes[-1][hole_mask]),
    )
    return np.stack(list(context), axis=2)


def _build_level(
    planes: Floats,
    context: Floats,
    hole_mask: Mask,
    invalid_mask: Mask,
    source_mask: Mask,
    is_coarsest: bool,
) -> MatchingLevel:
    """`planes` has three colour channels and the amplitude."""
    detail, means, contrast = _split_local_mean(planes[:AMPLITUDE_CHANNEL])
    features = [
        *(detail + PARAMETERS.bias_weight * means),
        PARAMETERS.amplitude_weight * planes[AMPLITUDE_CHANNEL],
    ]
    relative_depth = compute_distance_transform(hole_mask) / PARAMETERS.confidence_depth
    confidence = np.where(
        hole_mask,
        PARAMETERS.estimate_confidence * (1 - relative_depth).clip(0) ** 2,
        np.float32(PARAMETERS.known_confidence) * ~invalid_mask,
    )
    confidence *= contrast**2  # a strong edge at the border matters more than a faint one

    padding = _compute_padding(hole_mask.shape)
    cells = ndimage.maximum_filter(hole_mask, 2 * PARAMETERS.cell_ring_width + 1)
    cells = np.pad(cells, [(0, after - CELL_MARGIN) for _, after in padding])
    is_unusable = patches.find_overlapping_patches(~np.pad(source_mask, padding), PATCH_SIZE)
    statistics = None
    if is_coarsest:
        statistics = compute_offset_statistics(detail[0] * source_mask, hole_mask)
    return MatchingLevel(
        features=np.pad(np.stack(features, axis=2), [*padding, (0, 0)]),
        confidence=np.pad(confidence, padding)[..., None].repeat(len(features), axis=2),
        context=context,
        source_mask=np.ascontiguousarray(~is_unusable),
        cell_mask=cells.reshape(len(cells) // CELL_SIZE, CELL_SIZE, -1, CELL_SIZE).any(axis=(1, 3)),
        statistics=statistics,
    )
