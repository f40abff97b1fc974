"""Small pyqtgraph views that suit both themes."""

import pyqtgraph as pg
from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QSizePolicy

from inpaint_studio.core.arrays import Pixels

GREY = "#858a93"
BLUE = "#3d82f0"
ORANGE = "#f08a24"

pg.setConfigOptions(imageAxisOrder="row-major", background=None, foreground=GREY, antialias=True)


def create_plot(title: str, height: int = 110) -> pg.PlotWidget:
    plot = pg.PlotWidget(enableMenu=False)
    plot.setTitle(title, size="9pt")
    plot.setAccessibleName(title)
    plot.setMouseEnabled(False, False)
    plot.hideButtons()
    for side in ("left", "bottom"):  # minor labels would overlap on so small a plot
        plot.getAxis(side).setStyle(maxTextLevel=0, maxTickLevel=1)
    plot.getAxis("left").setTickDensity(0.7)
    plot.setFixedHeight(height)
    plot.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    plot.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    return plot


class ImageView(pg.GraphicsView):  # type: ignore[misc]
    """Shows an 8-bit image, scaled to fit at its aspect ratio."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.view_box = pg.ViewBox(
            lockAspect=True, invertY=True, enableMouse=False, enableMenu=False, defaultPadding=0.01
        )
        self.image_item = pg.ImageItem()
        self.view_box.addItem(self.image_item)
        self.setCentralItem(self.view_box)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumSize(self.sizeHint())

    def sizeHint(self) -> QSize:
        return QSize(48, 48)

    def show_pixels(self, pixels: Pixels | None) -> None:
        if pixels is None:
            self.image_item.clear()
        else:
            self.image_item.setImage(pixels, autoLevels=False, levels=(0, 255))
