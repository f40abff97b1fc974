"""Copying a region from an offset, with Poisson blending (Pérez, Gangnet and Blake 2003)."""

import numpy as np

from inpaint_studio.core.arrays import Floats, Indices, Pixels, quantise_values
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.masks.regions import MaskRegion
from inpaint_studio.core.retouch.multigrid import NEIGHBOUR_OFFSETS, GridGraph, solve_laplace_system

type Offset = tuple[int, int]  # (rows, columns) from a destination pixel to its source

FULL_COVERAGE = 255  # a coverage is the uint8 opacity of the copy at one pixel


def get_clonable_box(shape: tuple[int, ...], offset: Offset) -> Box:
    """Return the pixels of an image of `shape` whose source is inside the image."""
    image_box = Box(0, 0, *shape[:2])
    return image_box.intersection(image_box.translate(-offset[0], -offset[1]))


def clamp_offset(box: Box, offset: Offset, shape: tuple[int, ...]) -> Offset:
    """Return the offset nearest to `offset` that keeps `box` inside an image of `shape`."""
    return (
        min(max(offset[0], -box.top), shape[0] - box.bottom),
        min(max(offset[1], -box.left), shape[1] - box.right),
    )


def compute_cloned_values(image: Pixels, region: MaskRegion, offset: Offset, heal: bool) -> Pixels:
    """Return a row for each pixel of `region`, whose source must be inside the (H, W, C) `image`.

    With `heal`, the values have the source's gradients and meet `image` at the region's border.
    """
    rows, columns = np.divmod(np.flatnonzero(region.mask), region.box.shape[1])
    values: Pixels = image[region.box.translate(*offset).slices][rows, columns]
    if not heal:
        return values
    membrane = _compute_membrane(image, region.box, rows, columns, offset)
    return quantise_values(values + membrane, image.dtype)


def blend_values(background: Pixels, foreground: Pixels, coverage: Pixels) -> Pixels:
    """Composite `foreground` over `background`. `coverage` lacks their last axis."""
    # Repeated, because NumPy broadcasts slowly along an axis as short as the channels.
    weights = coverage[..., None].repeat(background.shape[-1], axis=-1) / np.float32(FULL_COVERAGE)
    if background.dtype.kind != "f":
        blended = np.subtract(foreground, background, dtype=np.float32)
        blended *= weights
        blended += background
        return np.asarray(np.rint(blended, out=blended), background.dtype)
    with np.errstate(invalid="ignore"):  # an infinite value times a weight of 0
        blended = ((1 - weights) * background + weights * foreground).astype(background.dtype)
    np.copyto(blended, background, where=(coverage == 0)[..., None])
    np.copyto(blended, foreground, where=(coverage == FULL_COVERAGE)[..., None])
    return blended


def _compute_membrane(
    image: Pixels, box: Box, rows: Indices, columns: Indices, offset: Offset
) -> Floats:
    """Interpolate harmonically the difference between the destination's and the source's border.

    `rows` and `columns` are relative to `box`. Where the difference is undefined, outside the
    image or at a value that is not finite, the boundary is free (Neumann).
    """
    count = len(rows)
    padded_width = box.shape[1] + 2
    flat_indices = (rows + 1) * padded_width + columns + 1
    node_numbers = np.zeros((box.shape[0] + 2) * padded_width, np.uint32)  # from 1; 0 is no node
    node_numbers[flat_indices] = np.arange(1, count + 1)
    neighbours = np.column_stack(
        [node_numbers[flat_indices + step] for step in NEIGHBOUR_OFFSETS @ (padded_width, 1)]
    )
    has_edge = neighbours > 0
    neighbours -= has_edge

    border_indices, directions = np.divmod(np.flatnonzero(~has_edge), len(NEIGHBOUR_OFFSETS))
    border_points = np.c_[rows[border_indices], columns[border_indices]] + box[:2]
    differences = _compute_differences(image, border_points + NEIGHBOUR_OFFSETS[directions], offset)
    is_defined = np.isfinite(differences).all(axis=1)
    scale = abs(differences[is_defined]).max(initial=0) or 1  # any range then fits float32
    right_sides = np.zeros((count, image.shape[2]), np.float32)
    np.add.at(right_sides, border_indices[is_defined], differences[is_defined] / scale)

    degrees = len(NEIGHBOUR_OFFSETS) - np.bincount(border_indices[~is_defined], minlength=count)
    graph = GridGraph(
        rows, columns, neighbours, has_edge.astype(np.float32), degrees.astype(np.float32)
    )
    membrane = solve_laplace_system(graph, right_sides)
    return np.asarray(membrane * np.result_type(image, np.float32).type(scale))


def _compute_differences(image: Pixels, points: Indices, offset: Offset) -> Floats:
    """Return the image at `points` minus its sources, or NaN where either is outside."""
    box = get_clonable_box(image.shape, offset)
    is_inside = ((points >= box[:2]) & (points < box[2:])).all(axis=1)
    inside_points = points[is_inside]
    differences = np.full((len(points), image.shape[2]), np.nan)
    with np.errstate(invalid="ignore", over="ignore"):
        differences[is_inside] = np.subtract(
            image[*inside_points.T], image[*(inside_points + offset).T], dtype=np.float64
        )
    return differences
