"""Visualize Spots: shows the photo's local contrast on the canvas, instead of its colours."""

from PySide6.QtCore import QObject, QRectF, Slot
from PySide6.QtGui import QPainter

from inpaint_studio.document.session import Session
from inpaint_studio.document.spot_map import SpotMap, create_threshold_table
from inpaint_studio.gui.editor.canvas import Canvas
from inpaint_studio.gui.qt_images import convert_to_qimage

DEFAULT_THRESHOLD_PERCENT = 35


class SpotsController(QObject):
    def __init__(self, session: Session, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._session = session
        self._canvas = canvas
        self._spot_map: SpotMap | None = None
        self.set_threshold(DEFAULT_THRESHOLD_PERCENT)
        session.document_replaced.connect(self._discard_spot_map)
        canvas.tiles_refreshed.connect(self._repaint_stale_contrast)

    @Slot(bool)
    def set_enabled(self, enabled: bool) -> None:
        self._canvas.photo_renderer = self._draw_spots if enabled else None
        self._discard_spot_map()
        self._canvas.update()

    @Slot(int)
    def set_threshold(self, percent: int) -> None:
        self._grey_levels = create_threshold_table(percent / 100)
        self._canvas.update()

    def _discard_spot_map(self) -> None:
        self._spot_map = None

    @Slot()
    def _repaint_stale_contrast(self) -> None:
        """A changed pixel also changes the contrast of neighbours outside the repainted box."""
        if self._spot_map and not self._canvas.is_drawing:
            self._canvas.update()

    def _draw_spots(self, painter: QPainter, rect: QRectF) -> None:
        if not (document := self._session.document):
            return
        self._spot_map = self._spot_map or SpotMap(document.tile_cache)
        viewport = self._canvas.viewport
        level_index, box = viewport.select_level(painter, document.tile_cache.current, rect)
        if box.area:
            image = convert_to_qimage(
                self._grey_levels[self._spot_map.get_contrast(level_index, box)]
            )
            viewport.draw_image(painter, image, box.scale(2**level_index), may_smooth=True)
