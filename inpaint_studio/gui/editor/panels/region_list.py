"""The thumbnails and the navigation that the lists of detections and repairs share."""

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QPointF, QSize, Qt
from PySide6.QtGui import QImage, QPainter, QPainterPath, QPixmap

from inpaint_studio.core.boxes import Box
from inpaint_studio.document.previews import compute_context_box
from inpaint_studio.document.tile_cache import DisplayPyramid
from inpaint_studio.gui.editor.canvas import Canvas
from inpaint_studio.gui.editor.tools.base import draw_outline
from inpaint_studio.gui.qt_images import convert_to_rect, wrap_as_qimage

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

THUMBNAIL_SIZE_PIXELS = QSize(96, 40)
THUMBNAIL_CONTEXT_FACTOR = 1.2  # the crop's size relative to the region's, before the margin
THUMBNAIL_MARGIN_PIXELS = 10
MAX_CIRCLED_SIZE_PIXELS = 24
CIRCLE_RADIUS_PIXELS = 17
UNBOUNDED_SHAPE = (1 << 30, 1 << 30)


def render_thumbnail(pyramid: DisplayPyramid, box: Box, pixel_ratio: float) -> QPixmap:
    """Return a crop that contains `box`. Near an edge of the photo, the crop is shifted inwards."""
    size = THUMBNAIL_SIZE_PIXELS * pixel_ratio
    aspect_ratio = size.width() / size.height()
    region_height = max(box.shape[0], box.shape[1] / aspect_ratio)
    crop_height = THUMBNAIL_CONTEXT_FACTOR * region_height + THUMBNAIL_MARGIN_PIXELS
    photo_shape = pyramid.levels[0].shape
    height = min(round(crop_height), photo_shape[0])
    width = min(round(crop_height * aspect_ratio), photo_shape[1])
    top = min(max(box.centre[0] - height // 2, 0), photo_shape[0] - height)
    left = min(max(box.centre[1] - width // 2, 0), photo_shape[1] - width)
    level_index = min(max((height // size.height()).bit_length() - 1, 0), len(pyramid.levels) - 1)
    level_box = Box(top, left, top + height, left + width).downscale(2**level_index)
    image = wrap_as_qimage(pyramid.levels[level_index], level_box, QImage.Format.Format_RGB32)
    image = image.scaled(
        size,
        Qt.AspectRatioMode.KeepAspectRatioByExpanding,
        Qt.TransformationMode.SmoothTransformation,
    )
    excess = (image.size() - size) / 2
    pixmap = QPixmap.fromImage(
        image.copy(excess.width(), excess.height(), size.width(), size.height())
    )
    pixmap.setDevicePixelRatio(pixel_ratio)
    scale = THUMBNAIL_SIZE_PIXELS.width() / width
    if scale * max(box.shape) < MAX_CIRCLED_SIZE_PIXELS:  # a faint speck would look like nothing
        centre = (convert_to_rect(box).center() - QPointF(left, top + height / 2)) * scale
        centre += QPointF(0, THUMBNAIL_SIZE_PIXELS.height() / 2)
        path = QPainterPath()
        path.addEllipse(centre, CIRCLE_RADIUS_PIXELS, CIRCLE_RADIUS_PIXELS)
        with QPainter(pixmap) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            draw_outline(painter, path)
    return pixmap


def zoom_to_region(canvas: Canvas, box: Box) -> None:
    canvas.zoom_to_box(compute_context_box(box, UNBOUNDED_SHAPE))
