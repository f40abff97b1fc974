"""What a first pass of the defect segmenter tells the second: the defects' colour and kind."""

from dataclasses import dataclass

import numpy as np

from inpaint_studio.core.arrays import Floats, Mask, Pixels
from inpaint_studio.core.detection.compression import has_jpeg_blocks
from inpaint_studio.core.masks.regions import find_components

MASK, CORE, SOFT, TRANSLUCENT = range(4)  # the defect segmenter's output channels
MAX_SAMPLE_COUNT = 400
COLOUR_QUANTILE = 0.8  # the colour is read from the pixels whose logit is above it
MIN_TRANSLUCENT_FRACTION = 0.9  # of defects; some specks seem translucent among any opaque ones


@dataclass(frozen=True, eq=False)
class DefectStyle:
    colour: Floats  # RGB, from 0 to 255
    has_ringing: bool
    is_soft: bool
    is_translucent: bool

    def to_conditioning(self) -> list[float]:
        """Return the segmenter's second input. In the first pass, it is all zeros."""
        flags = (2 * self.is_soft - 1, 2 * self.is_translucent - 1)
        return [*self.colour / 255, self.has_ringing, *flags]


def estimate_style(rgb: Pixels, logits: Floats) -> DefectStyle | None:
    """Return the style of the defects that the first pass saw, or None if it saw none."""
    core_logits = np.minimum(logits[MASK], logits[CORE], dtype=np.float32)
    core = core_logits > 0
    if not core.any():
        return None

    def select_above(quantile: float) -> Mask:
        return np.asarray(core_logits >= np.quantile(core_logits[core], quantile))

    # Each defect has one vote, or a few bright ones would outvote the fine dust.
    translucent_fraction = np.mean(
        [
            logits[TRANSLUCENT][defect.box.slices][defect.mask].mean() > 0
            for defect in find_components(logits[MASK] > 0)
        ]
    )
    is_translucent = logits[TRANSLUCENT][core].mean(dtype=float) > 0
    return DefectStyle(
        compute_modal_colour(rgb[select_above(COLOUR_QUANTILE)]),
        has_jpeg_blocks(rgb, select_above(0.5)),
        bool(logits[SOFT][core].mean(dtype=float) > 0),
        bool(is_translucent or translucent_fraction > MIN_TRANSLUCENT_FRACTION),
    )


def compute_modal_colour(colours: Pixels) -> Floats:
    """Return the mode of 8-bit colours, which are rows. It is exact for a flat colour."""
    sample = colours[:: len(colours) // MAX_SAMPLE_COUNT + 1].astype(np.float32)
    distances = np.max([abs(plane[:, None] - plane) for plane in sample.T], axis=0)
    mode: Floats = sample[(1 / (4 + distances)).sum(axis=1).argmax()]
    return mode
