"""Outlines of regions of the photo, for overlays of the canvas."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter, QPainterPath, QPolygonF
from scipy import ndimage
from skimage.measure import find_contours

from inpaint_studio.core.boxes import Box
from inpaint_studio.core.masks.regions import MaskRegion
from inpaint_studio.core.resampling import downsample_mask
from inpaint_studio.gui.editor.canvas import Overlay
from inpaint_studio.gui.editor.tools.base import create_outline_pens
from inpaint_studio.gui.qt_images import convert_to_rect

BOX_MARGIN_PIXELS = 3  # logical pixels of the widget, so that a speck shows at any zoom
MAX_CONTOUR_SIZE_PIXELS = 200  # a longer region is reduced before it is traced
CONTOUR_SMOOTHING_PIXELS = 2  # of the reduced region
CONTOUR_LEVEL = 0.25  # of the smoothed mask's maximum; below 0.5, the outline clears the seam


def create_outline_overlay(boxes: Sequence[Box], colour: str) -> Overlay | None:
    """Return an overlay that draws a rectangle around each box in the repainted area."""
    edges = np.array(boxes)

    def draw_boxes(painter: QPainter) -> None:
        margin = BOX_MARGIN_PIXELS / painter.transform().m11()
        exposed = painter.clipBoundingRect().adjusted(*np.multiply([-2, -2, 2, 2], margin))
        is_exposed = (edges[:, :2] < (exposed.bottom(), exposed.right())) & (
            edges[:, 2:] > (exposed.top(), exposed.left())
        )
        rects = [
            convert_to_rect(boxes[index]).adjusted(-margin, -margin, margin, margin)
            for index in np.flatnonzero(is_exposed.all(axis=1)).tolist()
        ]
        for pen in create_outline_pens(painter, colour):
            painter.setPen(pen)
            painter.drawRects(rects)

    return draw_boxes if boxes else None


def trace_outline(region: MaskRegion) -> QPainterPath:
    """Return the contours of `region`, without its small holes and gaps."""
    factor = -(-max(region.box.shape) // MAX_CONTOUR_SIZE_PIXELS)
    padding = 4 * CONTOUR_SMOOTHING_PIXELS
    mask = np.pad(downsample_mask(region.mask, factor), padding)
    density = ndimage.gaussian_filter(mask.astype(np.float32), CONTOUR_SMOOTHING_PIXELS)
    path = QPainterPath()
    for contour in find_contours(density, CONTOUR_LEVEL * density.max()):  # type: ignore[no-untyped-call]
        points = (contour - padding + 0.5) * factor + region.box[:2]
        path.addPolygon(QPolygonF([QPointF(x, y) for y, x in points.tolist()]))
    return path
