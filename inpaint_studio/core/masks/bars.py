"""Opaque bars along a photo's border, on which cameras and agencies print their text."""

from dataclasses import dataclass

import numpy as np

from inpaint_studio.core.arrays import Floats, Mask, Pixels


@dataclass(frozen=True)
class BarParameters:
    tolerance: float = 10 / 255  # of the value range; a pixel within it has the bar's colour
    min_depth: int = 8  # pixels
    max_sample_count: int = 600  # columns
    min_border_fraction: float = 0.4  # of its first and last row, that has the bar's colour
    min_clear_fraction: float = 0.08  # of the columns, that have only that colour across the bar
    min_step: float = 1.5  # tolerances, across the bar's edge
    min_step_fraction: float = 0.65  # of those columns, that have such a step
    max_median_deviation: float = 0.25  # tolerances; a clear sky has more
    transition_depth: int = 2  # pixels over which resizing spreads each edge of the bar


PARAMETERS = BarParameters()


@dataclass(frozen=True, eq=False)
class Bar:
    rotation_count: int  # quarter turns that bring the bar to the top
    rows: slice  # after that rotation
    colour: Floats
    tolerance: float

    def orient_array(self, array: np.ndarray) -> np.ndarray:
        """Return a view of a photo-sized array in which the bar is at the top."""
        return np.rot90(array, self.rotation_count)

    def find_content(self, image: Pixels) -> Mask:
        """Return the pixels of the bar that differ from its colour, oriented like it."""
        rows = self.orient_array(image)[self.rows]
        return np.asarray((abs(rows - self.colour) > self.tolerance).any(axis=2))


def find_bars(image: Pixels, value_span: float, max_depth_fraction: float) -> list[Bar]:
    """Return the bands of one colour that span a side of an (H, W, C) image and end in a line."""
    bars = (_find_top_bar(image, count, value_span, max_depth_fraction) for count in range(4))
    return [bar for bar in bars if bar]


def _find_top_bar(
    image: Pixels, rotation_count: int, value_span: float, max_depth_fraction: float
) -> Bar | None:
    view = np.rot90(image, rotation_count)
    row_count = int(max_depth_fraction * len(view)) + PARAMETERS.transition_depth + 1
    view = view[:row_count, :: view.shape[1] // PARAMETERS.max_sample_count + 1]
    tolerance = PARAMETERS.tolerance * value_span
    for start in range(min(PARAMETERS.transition_depth + 1, len(view))):
        colour = np.median(view[start].astype(np.float32), axis=0)
        deviations = abs(view[start : start + 3] - colour).max(axis=2)
        if (deviations <= tolerance).all(axis=0).mean() > PARAMETERS.min_border_fraction:
            break
    else:
        return None
    view = view[start:]
    depth = _measure_depth(abs(view - colour).max(axis=2) / tolerance)
    if depth < PARAMETERS.min_depth:
        return None
    colour = np.median(view[:depth].astype(np.float32), axis=(0, 1))
    return Bar(rotation_count, slice(start, start + depth), colour, tolerance)


def _measure_depth(deviations: Floats) -> int:
    """Return the row count of the bar at the top, or 0. `deviations` are in tolerances."""
    is_clear = np.logical_and.accumulate(deviations <= 1)
    offset = PARAMETERS.transition_depth + 1
    has_step = is_clear[:-offset] & (deviations[offset:] > PARAMETERS.min_step)
    fractions = is_clear.mean(axis=1)
    is_edge = has_step.mean(axis=1) > PARAMETERS.min_step_fraction * fractions[:-offset]
    is_edge &= fractions[:-offset] > PARAMETERS.min_clear_fraction
    if not is_edge.any():
        return 0
    # The top of a line of text ends many columns too, so the edge is the last such row.
    row = int(np.flatnonzero(is_edge)[-1])
    depth = int(np.count_nonzero(fractions > fractions[row] / 2))
    is_spanning = np.ptp(np.flatnonzero(has_step[row])) > deviations.shape[1] / 2
    is_spanning &= np.mean(deviations[depth - 1] <= 1) > PARAMETERS.min_border_fraction
    is_flat = np.median(deviations[:depth]) < PARAMETERS.max_median_deviation
    return depth if is_spanning and is_flat else 0
