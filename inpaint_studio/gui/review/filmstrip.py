"""The row of a review's thumbnails, each with a badge of its state."""

from typing import Any, NamedTuple

import numpy as np
from PySide6.QtCore import (
    QAbstractListModel,
    QModelIndex,
    QPersistentModelIndex,
    QPoint,
    QRect,
    QSize,
    Qt,
)
from PySide6.QtGui import QColor, QIcon, QImage, QPainter, QPixmap
from PySide6.QtWidgets import QListView, QWidget

from inpaint_studio.document import previews
from inpaint_studio.document.review_item import ReviewItem, ReviewState
from inpaint_studio.files.photo import Photo
from inpaint_studio.gui import icons, theme
from inpaint_studio.gui.jobs import JobRunner, wrap_as_steps
from inpaint_studio.gui.qt_images import convert_to_qimage
from inpaint_studio.gui.widgets import factory

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

THUMBNAIL_SIZE = QSize(112, 76)
THUMBNAIL_PIXEL_RATIO = 2
BADGE_HEIGHT_PIXELS = 32  # in device pixels, like the font size
BADGE_FONT_SIZE_PIXELS = 22
PLACEHOLDER_ICON_SIZE = QSize(56, 56)


class StateStyle(NamedTuple):
    label: str
    colour: str


STATE_STYLES: dict[ReviewState, StateStyle] = {
    "waiting": StateStyle("Not searched yet", "transparent"),
    "proposed": StateStyle("To review", theme.ACCENT),
    "accepted": StateStyle("Accepted", theme.SUCCESS_COLOUR),
    "skipped": StateStyle("Skipped", theme.NEUTRAL_COLOUR),
    "nothing-found": StateStyle("Nothing found", theme.NEUTRAL_COLOUR),
    "failed": StateStyle("Failed", theme.ERROR_COLOUR),
}
WARNING_STYLE = StateStyle("Low confidence", "#b85c00")  # an orange on which white is legible


def get_state_style(item: ReviewItem) -> StateStyle:
    return WARNING_STYLE if item.has_warning else STATE_STYLES[item.status.state]


class ReviewListModel(QAbstractListModel):
    """Loads each thumbnail when it is first displayed, the most recent request first."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.items: list[ReviewItem] = []
        self._thumbnails: dict[ReviewItem, QImage] = {}  # a null image if it is unreadable
        self._loading_item: ReviewItem | None = None
        self._pending_items: dict[ReviewItem, None] = {}  # an ordered set
        self._runner = JobRunner(self)

    def set_items(self, items: list[ReviewItem]) -> None:
        self.beginResetModel()
        self.items = items
        self._pending_items = {}
        self._thumbnails = {
            item: self._thumbnails[item] for item in items if item in self._thumbnails
        }
        self.endResetModel()

    def redraw(self) -> None:
        if self.items:
            self.dataChanged.emit(self.index(0), self.index(len(self.items) - 1))

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.items)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        item = self.items[index.row()]
        if role == Role.DisplayRole:
            return item.source.name
        if role == Role.ToolTipRole:
            return factory.escape_tooltip(f"{item.relative_path}: {get_state_style(item).label}")
        return self._render_thumbnail(item) if role == Role.DecorationRole else None

    def _render_thumbnail(self, item: ReviewItem) -> QIcon:
        if item not in self._thumbnails and item is not self._loading_item:
            self._pending_items[item] = None
            self._load_next_thumbnail()
        style = get_state_style(item)
        pixmap = QPixmap(THUMBNAIL_SIZE * THUMBNAIL_PIXEL_RATIO)
        pixmap.fill(QColor(128, 128, 128, 50))
        with QPainter(pixmap) as painter:
            image = self._thumbnails.get(item)
            if image is not None and not image.isNull():
                painter.drawImage(pixmap.rect().center() - image.rect().center(), image)
            else:
                icon_rect = QRect(QPoint(), PLACEHOLDER_ICON_SIZE)
                icon_rect.moveCenter(pixmap.rect().center() - QPoint(0, BADGE_HEIGHT_PIXELS // 2))
                icon = icons.create_icon("waiting" if image is None else "warning")
                icon.paint(painter, icon_rect)
            if item.status.state != "waiting":
                badge_rect = pixmap.rect().adjusted(0, pixmap.height() - BADGE_HEIGHT_PIXELS, 0, 0)
                font = painter.font()
                font.setPixelSize(BADGE_FONT_SIZE_PIXELS)
                painter.setFont(font)
                painter.fillRect(badge_rect, QColor(style.colour))
                painter.setPen(Qt.GlobalColor.white)
                painter.drawText(badge_rect, Qt.AlignmentFlag.AlignCenter, style.label)
        pixmap.setDevicePixelRatio(THUMBNAIL_PIXEL_RATIO)
        thumbnail = QIcon(pixmap)
        thumbnail.addPixmap(pixmap, QIcon.Mode.Selected)  # otherwise the style tints it
        return thumbnail

    def _load_next_thumbnail(self) -> None:
        if self._runner.is_busy or not self._pending_items:
            return
        item, _ = self._pending_items.popitem()
        self._loading_item = item

        def load_thumbnail() -> QImage:
            photo = Photo.open(item.source)
            height, width = photo.pixels.shape[:2]
            fitted_size = QSize(width, height).scaled(
                THUMBNAIL_SIZE * THUMBNAIL_PIXEL_RATIO, Qt.AspectRatioMode.KeepAspectRatio
            )
            size = max(fitted_size.width(), fitted_size.height())
            thumbnail = previews.create_thumbnail(photo.decoded_image, photo.pixels, size)
            return convert_to_qimage(np.asarray(thumbnail))

        def store_thumbnail(image: QImage) -> None:
            self._thumbnails[item] = image
            self._loading_item = None
            self.redraw()
            self._load_next_thumbnail()

        self._runner.start(
            "",
            wrap_as_steps(load_thumbnail),
            store_thumbnail,
            lambda error: store_thumbnail(QImage()),
        )


def create_filmstrip(model: ReviewListModel) -> QListView:
    view = QListView(uniformItemSizes=True, viewMode=QListView.ViewMode.IconMode)
    view.setIconSize(THUMBNAIL_SIZE)
    view.setModel(model)
    view.setWrapping(False)
    view.setMovement(QListView.Movement.Static)
    view.setGridSize(THUMBNAIL_SIZE + QSize(12, 30))
    view.setTextElideMode(Qt.TextElideMode.ElideMiddle)
    view.setFixedHeight(THUMBNAIL_SIZE.height() + 52)
    view.setAccessibleName("Photos")
    return view
