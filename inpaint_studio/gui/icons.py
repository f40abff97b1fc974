"""Line icons in the colour of the theme's text. Each is an SVG path in a 24 x 24 view box."""

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QGuiApplication, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer

ICON_SIZE = 20
SVG_PATHS = {
    "open": "M3 19V5h6l2 3h8v3M3 19l3-8h16l-3 8z",
    "undo": "M8 5L4 9l4 4M4 9h10a5 5 0 0 1 0 10h-4",
    "redo": "M16 5l4 4-4 4M20 9H10a5 5 0 0 0 0 10h4",
    "brush": "M20 4L10 12l2.5 2.5zM10 12c-4 0-2 6-6 7c5 2 9 0 8.5-4.5",
    "select": "M6 3v16l4.2-4 2.8 6 2.6-1.2-2.8-5.8H19z",
    "heal": "M4 14.5L14.5 4a3.9 3.9 0 0 1 5.5 5.5L9.5 20A3.9 3.9 0 0 1 4 14.5zM7 11.5l5.5 5.5"
    "M11.5 7l5.5 5.5M12 12v.1",
    "clone": "M5 21h14M5 17.5V14h14v3.5zM10 14c1-4-1.5-5-1.5-7.5a3.5 3.5 0 0 1 7 0"
    "C15.5 9 13 10 14 14",
    "spots": "M3 5h18v14H3zM8 9.5v.1M16.5 9v.1M12 13a1.5 1.5 0 1 0 .1 0",
    "inspector": "M3 5h18v14H3zM15 5v14",
    "expand": "M9 6l6 6-6 6",
    "collapse": "M6 9l6 6 6-6",
    "eraser": "M9 20l-5-5L14 5l7 7-8 8zM9 10l7 7M13 20h8",
    "rectangle": "M4 9V5h4M11 5h2M16 5h4v4M20 15v4h-4M13 19h-2M8 19H4v-4M4 11.5v1M20 11.5v1",
    "lasso": "M8 14.5C1 12 3 4 12 4s11 9 2 11q-3 .5-6-.5M8 13c-3 2 3 5-2 8",
    "wand": "M4 20L15 9M16 2v3M22 8h-3M20.5 3.5l-2 2M11.5 3.5l1.5 2M20.5 12.5l-2-1.5",
    "snap": "M3 7V3h4M17 3h4v4M21 17v4h-4M7 21H3v-4M8 8h8M12 8v9",
    "picker": "M13 6l5 5M15.5 8.5l4-4M14 7l-9 9-1 4 4-1 9-9",
    "inspect": "M4 4h12v12H4zM10 4v12M4 10h12M16 16l5 5",
    "exclude": "M12 3a9 9 0 1 0 0 18a9 9 0 0 0 0-18M5.7 5.7l12.6 12.6",
    "split": "M3 6h18v12H3zM12 3v18M6 15l3-4 3 3",
    "detect": "M10 3a7 7 0 1 0 0 14a7 7 0 0 0 0-14M15 15l6 6M7.5 8h5M10 8v5",
    "export": "M12 15V3M8 7l4-4 4 4M5 13v7h14v-7",
    "play": "M7 5l12 7-12 7z",
    "pause": "M8 5v14M16 5v14",
    "next": "M6 6l9 6-9 6zM19 5v14",
    "previous": "M18 6l-9 6 9 6zM5 5v14",
    "close": "M6 6l12 12M18 6L6 18",
    "back": "M10 6l-6 6 6 6M4 12h16",
    "accept": "M4 13l5 5L20 6",
    "warning": "M12 4L2.5 20h19zM12 10v5M12 17.5v.1",
    "waiting": "M4 5h16v14H4zM4 16l5-5 4 4 3-2 4 3",
}


def create_icon(name: str) -> QIcon:
    icon = QIcon()
    palette = QGuiApplication.palette()
    colour_groups = {
        QIcon.Mode.Normal: QPalette.ColorGroup.Active,
        QIcon.Mode.Disabled: QPalette.ColorGroup.Disabled,
    }
    pixel_ratios = {1.0, 2.0, 3.0} | {
        screen.devicePixelRatio() for screen in QGuiApplication.screens()
    }
    for mode, group in colour_groups.items():
        colour = palette.color(group, QPalette.ColorRole.WindowText).name()
        svg = (
            '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24">'
            f'<path d="{SVG_PATHS[name]}" '
            f'fill="none" stroke="{colour}" stroke-width="1.7" stroke-linecap="round" '
            'stroke-linejoin="round"/></svg>'
        )
        renderer = QSvgRenderer(QByteArray(svg.encode()))
        for ratio in pixel_ratios:
            pixmap = QPixmap(round(ICON_SIZE * ratio), round(ICON_SIZE * ratio))
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as painter:
                renderer.render(painter)
            icon.addPixmap(pixmap, mode)
    return icon
