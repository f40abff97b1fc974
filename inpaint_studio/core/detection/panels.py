"""The exact rectangle of a panel behind text.

The detector says whether there is a panel, but only for cells of 8 pixels. Its straight edges give
the rectangle, and confirm it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from inpaint_studio.core.arrays import Floats, Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.detection.overlay_pyramid import CELL_SIZE, DetectionLevel
from inpaint_studio.core.masks.morphology import dilate_mask
from inpaint_studio.core.masks.regions import MaskRegion


@dataclass(frozen=True)
class PanelParameters:
    min_probability: float = 0.07  # of a panel, on average under the text
    text_percentiles: tuple[int, int] = (8, 92)  # of the strokes' positions, to ignore outliers
    max_padding: float = 2.5  # type sizes between the text and the top or bottom edge
    ink_levels: tuple[int, ...] = (0, 255, 110, 165)  # of 255; stock agencies use grey
    max_overlap: int = 2  # pixels by which the text's mask may cross an edge
    step_saturation: float = 0.1  # opacity; a larger step is no stronger evidence of an edge
    min_ink_distance: float = 15  # levels of 255
    prior_count: int = 4  # pixels without evidence that are added to each edge, against chance
    min_edge_score: float = 0.55  # the mean evidence along an edge, from -1 to 1
    # A row of windows has weak edges too, so those need the detector's support.
    probability_weight: float = 0.4
    min_total_score: float = 0.85
    # An opaque bar is flat and neutral, where a panel shows the photo and a tile is coloured.
    bar_quantile: float = 0.55  # of its pixels; the others may be text
    max_bar_deviation: float = 2.5  # levels of 255, from its median
    max_bar_chroma: float = 40  # levels of 255, between its channels


PARAMETERS = PanelParameters()


def fit_panel(level: DetectionLevel, strokes: MaskRegion, type_size: float) -> Box | None:
    """Return the panel or logo tile under `strokes`. All are in pixels of `level`."""
    low, high = np.percentile(strokes.get_points(), PARAMETERS.text_percentiles, axis=0)
    text = Box.from_points(np.array([low, high]))
    probability = expit(level.panel_logits[text.downscale(CELL_SIZE).slices]).mean()
    if probability < PARAMETERS.min_probability:
        return None
    padding = round(PARAMETERS.max_padding * type_size)
    band = text.expand(padding + 2, level.rgb.shape)
    rgb = level.rgb[band.top : band.bottom].astype(np.float32)
    letters = dilate_mask(strokes.crop_mask(band._replace(left=0, right=rgb.shape[1])), 1)
    rgb[letters] = np.nan  # their own edges are no evidence
    text = text.translate(-band.top, 0)
    # Any panel is dark in the image of each pixel's distance from the panel's ink.
    distances = (abs(rgb - ink).mean(axis=2) for ink in PARAMETERS.ink_levels)
    fits = [fit for plane in distances if (fit := _fit_dark_rectangle(plane, text, padding))]
    if not fits:
        return None
    score, panel = max(fits)
    if score + PARAMETERS.probability_weight * probability < PARAMETERS.min_total_score:
        return None
    panel = panel.translate(band.top, 0)
    return None if _is_opaque_bar(level.rgb[panel.slices]) else panel


def _is_opaque_bar(rgb: Pixels) -> bool:
    colour = np.median(rgb, axis=(0, 1))
    deviation = np.quantile(abs(rgb - colour).mean(axis=2), PARAMETERS.bar_quantile)
    return bool(
        deviation < PARAMETERS.max_bar_deviation and np.ptp(colour) < PARAMETERS.max_bar_chroma
    )


def _fit_dark_rectangle(distance: Floats, text: Box, padding: int) -> tuple[float, Box] | None:
    """Return the score and box of a rectangle around `text` that is darker than its outside."""
    columns = text.slices[1]
    top, top_evidence = _find_upper_edge(distance, text.top, padding, columns)
    flipped_row, bottom_evidence = _find_upper_edge(
        distance[::-1], len(distance) - text.bottom, padding, columns
    )
    bottom = len(distance) - flipped_row
    edges = [evidence for evidence in (top_evidence, bottom_evidence) if evidence is not None]
    if top < 0 or flipped_row < 0 or bottom <= top or not edges:
        return None
    # The panel runs on sideways as far as its edges do.
    evidence = np.mean(edges, axis=0)
    sums = np.r_[0, np.cumsum(evidence - PARAMETERS.min_edge_score)]
    left = int(sums[: text.centre[1] + 1].argmin())
    right = text.centre[1] + 1 + int(sums[text.centre[1] + 1 :].argmax())
    rows = slice(top, bottom)
    slack = padding // 2
    left, _ = _find_upper_edge(distance.T, text.left, max(text.left - left, 0) + slack, rows, left)
    width = distance.shape[1]
    flipped_column, _ = _find_upper_edge(
        distance.T[::-1],
        width - text.right,
        max(right - text.right, 0) + slack,
        rows,
        width - right,
    )
    if max(left, flipped_column) <= 0 and min(left, flipped_column) < 0:
        return None
    # Where the photo hides one side, the text is taken to be centred.
    letter_columns = np.flatnonzero(np.isnan(distance[rows]).any(axis=0))
    shift = int(letter_columns[0] - (width - 1 - letter_columns[-1]))
    left, flipped_column = (
        left if left >= 0 else max(flipped_column + shift, 0),
        flipped_column if flipped_column >= 0 else max(left - shift, 0),
    )
    return float(evidence[columns].mean()), Box(
        top, left, bottom, distance.shape[1] - flipped_column
    )


def _find_upper_edge(
    distance: Floats, row: int, max_distance: int, columns: slice, expected_row: int | None = None
) -> tuple[int, Floats | None]:
    """Find the row at or above `row` from which `distance` is darker across `columns`.

    Of several such edges, a strong one close to `expected_row`, by default `row`, wins.
    Returns that row and the evidence for it in every column. Without such an edge, the row is 0
    if the image's border is within `max_distance`, and otherwise -1.
    """
    stop = min(row + PARAMETERS.max_overlap + 1, len(distance) - 1)
    rows = np.arange(max(row - max_distance, 2), stop)
    if len(rows):
        # A resized edge spreads over two rows, so each side also counts the row beyond.
        outside = (distance[rows - 2] + distance[rows - 1]) / 2
        steps = outside - (distance[rows] + distance[rows + 1]) / 2
        # No edge can show on a letter, or where the photo has the colour of the ink.
        is_visible = (outside > PARAMETERS.min_ink_distance) & np.isfinite(steps)
        steps = np.where(is_visible, steps / np.maximum(outside, 1), 0)
        evidence = (steps / PARAMETERS.step_saturation).clip(-1, 1)
        counts = is_visible[:, columns].sum(axis=1) + PARAMETERS.prior_count
        is_edge = evidence[:, columns].sum(axis=1) > PARAMETERS.min_edge_score * counts
        evidence[~is_visible] = PARAMETERS.min_edge_score
        if is_edge.any():
            scores = steps[:, columns].sum(axis=1) / counts * is_edge
            scores /= CELL_SIZE + abs(rows - (row if expected_row is None else expected_row))
            index = int(scores.argmax())
            return int(rows[index]), evidence[index]
    return 0 if row <= max_distance else -1, None
