"""Inverting a translucent panel, whose transmittance the step across its edges gives."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from inpaint_studio.core.arrays import Floats, Mask, Pixels, quantise_values
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.masks.regions import find_clusters, find_components


@dataclass(frozen=True)
class InversionParameters:
    min_side: int = 16  # pixels
    min_fill_fraction: float = 0.97  # of its box, for a part of the mask to be a rectangle
    max_border_fraction: float = 0.25  # of the pixels beside the box, on three of its sides
    max_margin: int = 10  # pixels by which the mask may exceed the panel
    transmittance_range: tuple[float, float] = (0.18, 0.9)
    max_relative_spread: float = 0.45  # of the transmittance along the edges, between quartiles
    edge_distance: int = 1  # pixels between an edge and its samples, since it may be blurred
    smoothing: int = 9  # pixels along an edge, since texture differs between its two sides
    max_grey_error_ratio: float = 0.75  # most ink is black or white, so grey must fit much better
    noise_level: float = 0.004  # of the value range
    seam_radius: int = 2  # pixels on each side of an edge that are left to the fill
    corner_fraction: float = 0.2  # of the short side; a rounded corner is left to the fill too


PARAMETERS = InversionParameters()


@dataclass(frozen=True, eq=False)
class Panel:
    """`observed = ink + transmittance * (photo - ink)` in `box`."""

    box: Box
    ink: float
    transmittance: float

    def invert(self, image: Pixels) -> None:
        photo = self.ink + (image[self.box.slices] - np.float32(self.ink)) / self.transmittance
        image[self.box.slices] = quantise_values(photo, image.dtype)

    def compute_seam_mask(self, shape: tuple[int, ...]) -> Mask:
        """Return the pixels that inversion may get wrong: its blurred edges and its corners."""
        mask = np.zeros(shape[:2], bool)
        radius = PARAMETERS.seam_radius
        mask[self.box.expand(radius, shape).slices] = True
        top, left, bottom, right = self.box
        inner = Box(
            top + radius * (top > 0),
            left + radius * (left > 0),
            bottom - radius * (bottom < shape[0]),
            right - radius * (right < shape[1]),
        )
        rows, columns = (np.minimum(np.arange(n), np.arange(n)[::-1]) for n in inner.shape)
        corner_size = PARAMETERS.corner_fraction * min(inner.shape) * (inner.left > 0)
        mask[inner.slices] = rows[:, None] + columns < corner_size
        return mask


def estimate_panels(image: Pixels, mask: Mask, value_range: tuple[float, float]) -> list[Panel]:
    """Return the translucent panels that the rectangular parts of `mask` cover."""
    panels = []
    for cluster in find_clusters(mask):
        for part in find_components(cluster.mask):
            # Strokes may stick out of the rectangle, so it is the rows and columns that are full.
            rows, columns = (np.flatnonzero(part.mask.mean(axis) > 0.7) for axis in (1, 0))
            if min(len(rows), len(columns)) < PARAMETERS.min_side:
                continue
            box = Box.from_points(np.array([[rows[0], columns[0]], [rows[-1], columns[-1]]]))
            if _is_rectangle(part.mask, box):
                box = box.translate(*part.box[:2]).translate(*cluster.box[:2])
                panels.append(_estimate_panel(image, box, value_range))
    return [panel for panel in panels if panel]


def _is_rectangle(mask: Mask, box: Box) -> bool:
    """Whether `mask` fills `box` and ends at its sides, unlike the mask of a symbol or a word."""
    top, left, bottom, right = box.translate(1, 1)
    padded = np.pad(mask, 1)
    borders = (
        padded[top - 1, left:right],
        padded[bottom, left:right],
        padded[top:bottom, left - 1],
        padded[top:bottom, right],
    )
    is_sharp = [border.mean() < PARAMETERS.max_border_fraction for border in borders]
    return bool(sum(is_sharp) >= 3 and mask[box.slices].mean() >= PARAMETERS.min_fill_fraction)


def _estimate_panel(image: Pixels, box: Box, value_range: tuple[float, float]) -> Panel | None:
    rows, columns = box.slices
    # Each view has one side of the box at its top.
    sides = (
        (image[:, columns], box.top),
        (image[rows].swapaxes(0, 1), box.left),
        (image[::-1, columns], len(image) - box.bottom),
        (image[rows, ::-1].swapaxes(0, 1), image.shape[1] - box.right),
    )
    insets = []
    pairs = []
    for view, start in sides:
        if start < 2:  # the panel reaches the image's border
            insets.append(-start)
            continue
        strip = view[start - 1 : start + PARAMETERS.max_margin + 1].astype(np.float32)
        insets.append(int(np.median(abs(np.diff(strip, axis=0)).mean(axis=2), axis=1).argmax()))
        edge = start + insets[-1]
        rows_across = [edge - 1 - PARAMETERS.edge_distance, edge + PARAMETERS.edge_distance]
        pair = view[np.clip(rows_across, 0, len(view) - 1)].astype(np.float32)
        pairs.append(ndimage.uniform_filter1d(pair, PARAMETERS.smoothing, 1))
    if not pairs:
        return None
    black, span = value_range
    outside, inside = (np.concatenate(pairs, axis=1) - black) / span
    ink = _estimate_ink(outside, inside)
    low, median, high = np.quantile(
        _compute_transmittances(outside, inside, ink), [0.25, 0.5, 0.75]
    )
    minimum, maximum = PARAMETERS.transmittance_range
    if not minimum < median < maximum or high - low > PARAMETERS.max_relative_spread * median:
        return None
    top, left, bottom, right = np.add(box, np.multiply(insets, (1, 1, -1, -1))).tolist()
    return Panel(Box(top, left, bottom, right), black + span * ink, float(median))


def _compute_transmittances(outside: Floats, inside: Floats, ink: float) -> Floats:
    """Return one for each pair of pixels, from all channels, since chroma bleeds across an edge."""
    return np.asarray(abs(inside - ink).mean(axis=1) / abs(outside - ink).mean(axis=1).clip(0.01))


def _estimate_ink(outside: Floats, inside: Floats) -> float:
    """Return the grey level that best explains the pairs of pixels. All are from 0 to 1."""

    def compute_error(ink: float) -> float:
        transmittance = np.median(_compute_transmittances(outside, inside, ink))
        errors = abs(inside - ink - transmittance * (outside - ink)).mean(axis=1)
        return float(errors.mean()) + PARAMETERS.noise_level

    extreme = float(np.median(inside - outside) > 0)
    grey = float(min(np.linspace(0, 1, 128), key=compute_error))
    is_grey = compute_error(grey) < PARAMETERS.max_grey_error_ratio * compute_error(extreme)
    return grey if is_grey else extreme
