"""Removing text from an opaque bar, whose colour is known exactly."""

from dataclasses import dataclass

import numpy as np

from inpaint_studio.core.arrays import Mask, Pixels, quantise_values
from inpaint_studio.core.masks.bars import PARAMETERS, Bar, find_bars
from inpaint_studio.core.masks.regions import find_components

MAX_DEPTH_FRACTION = 0.9  # the image may be a crop around the bar
MAX_UNEVEN_FRACTION = 0.25  # of the unmasked pixels; the block row at its edge has ringing
MAX_EDGE_DEVIATION = 3  # tolerances; a blended row that is this close belongs to the bar
MAX_PROTRUSION = 2  # bar depths; a masked shape that reaches further is not a logo on the bar


@dataclass(frozen=True, eq=False)
class BarRepair:
    bar: Bar
    row_colours: Pixels  # from the photo's border to the bar's edge
    mask: Mask  # the masked pixels on the bar
    protrusion_mask: Mask  # the masked pixels that continue them onto the photo
    exclusion_mask: Mask  # the bar and its blurred edge, which must not spread into a fill

    def paint(self, image: Pixels) -> None:
        depth = len(self.row_colours)
        where = self.bar.orient_array(self.mask)[:depth, :, None]
        np.copyto(self.bar.orient_array(image)[:depth], self.row_colours[:, None], where=where)


def plan_bar_repairs(image: Pixels, mask: Mask, value_span: float) -> list[BarRepair]:
    """Return a repair for each flat bar that `mask` touches."""
    repairs = (
        _plan_repair(image, mask, bar) for bar in find_bars(image, value_span, MAX_DEPTH_FRACTION)
    )
    return [repair for repair in repairs if repair]


def _plan_repair(image: Pixels, mask: Mask, bar: Bar) -> BarRepair | None:
    edge_deviation = np.median(abs(bar.orient_array(image)[bar.rows.stop] - bar.colour))
    depth = bar.rows.stop + int(edge_deviation < MAX_EDGE_DEVIATION * bar.tolerance)
    pixels, masked = bar.orient_array(image)[:depth], bar.orient_array(mask)
    known = ~masked[:depth]
    if known.all() or not known.any(axis=1).all():
        return None
    colours = np.array(
        [np.median(row[kept], axis=0) for row, kept in zip(pixels, known, strict=True)]
    )
    # Only JPEG rounding may differ from the colour; a gradient or grain needs the fill.
    is_uneven = (abs(pixels - colours[:, None]) > bar.tolerance / 4).any(axis=2)
    if is_uneven[known].mean() > MAX_UNEVEN_FRACTION:
        return None
    bar_mask, protrusion_mask, exclusion_mask = np.zeros((3, *mask.shape), bool)
    bar.orient_array(bar_mask)[:depth] = ~known
    bar.orient_array(exclusion_mask)[: depth + PARAMETERS.transition_depth] = True
    beyond = masked[depth : (1 + MAX_PROTRUSION) * depth]
    for part in find_components(beyond):
        if part.box.top == 0 and part.box.bottom < len(beyond):
            bar.orient_array(protrusion_mask)[depth:][part.box.slices] |= part.mask
    colours = quantise_values(colours, image.dtype)
    return BarRepair(bar, colours, bar_mask, protrusion_mask, exclusion_mask)
