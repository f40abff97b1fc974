"""Conversion of arrays to Qt images."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter

from inpaint_studio.core.arrays import Floats, Pixels
from inpaint_studio.core.boxes import Box

# Dark violet through red to pale yellow. Luminance is monotonic, so it also works in greyscale.
HEAT_MAP_COLOURS = np.array(
    [(20, 10, 70), (120, 30, 130), (220, 70, 70), (250, 160, 30), (255, 250, 170)]
)
FORMATS_BY_CHANNEL_COUNT = {
    1: QImage.Format.Format_Grayscale8,
    3: QImage.Format.Format_RGB888,
    4: QImage.Format.Format_RGBA8888,
}


def convert_to_rect(box: Box) -> QRectF:
    return QRectF(box.left, box.top, box.shape[1], box.shape[0])


def wrap_as_qimage(pixels: Pixels, box: Box, image_format: QImage.Format) -> QImage:
    """Return a view of `box` in the contiguous `pixels`, which must outlive it."""
    byte_offset = box.top * pixels.strides[0] + box.left * pixels.strides[1]
    return QImage(
        pixels.reshape(-1)[byte_offset:].data,
        box.shape[1],
        box.shape[0],
        pixels.strides[0],
        image_format,
    )


def convert_to_qimage(pixels: Pixels) -> QImage:
    """Return a copy of 8-bit grey, RGB or RGBA."""
    pixels = np.ascontiguousarray(np.atleast_3d(pixels))
    return wrap_as_qimage(
        pixels, Box(0, 0, *pixels.shape[:2]), FORMATS_BY_CHANNEL_COUNT[pixels.shape[2]]
    ).copy()


def render_heat_map(values: Floats, opacity: Floats) -> QImage:
    """Colour-map `values`. Both `values` and `opacity` range from 0 to 1."""
    stops = np.linspace(0, 1, len(HEAT_MAP_COLOURS))
    table = np.array(
        [np.interp(np.linspace(0, 1, 256), stops, channel) for channel in HEAT_MAP_COLOURS.T],
        np.uint8,
    ).T
    return convert_to_qimage(
        np.dstack([table[(values * 255).astype(np.uint8)], (opacity * 255).astype(np.uint8)])
    )


def create_image_overlay(image: QImage, box: Box) -> Callable[[QPainter], None]:
    """Return a canvas overlay that draws `image` into `box`."""
    return lambda painter: painter.drawImage(convert_to_rect(box), image)
