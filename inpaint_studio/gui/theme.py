"""The light and dark themes."""

from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QColor, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication

from inpaint_studio.resources import RESOURCE_DIRECTORY

ICON_DIRECTORY = (RESOURCE_DIRECTORY / "indicators").as_posix()
Role = QPalette.ColorRole
ACCENT = "#2f6fde"
SUCCESS_COLOUR = "#2f9e5b"
WARNING_COLOUR = "#f08a24"
ERROR_COLOUR = "#e5484d"
NEUTRAL_COLOUR = "#6b6f77"
PALETTE_COLOURS = {  # dark, light
    (Role.Window, Role.AlternateBase): ("#26282c", "#f3f4f6"),
    (Role.Base, Role.ToolTipBase): ("#1c1d20", "#ffffff"),
    (Role.Button,): ("#35383e", "#ffffff"),
    (Role.WindowText, Role.Text, Role.ButtonText, Role.ToolTipText): ("#e6e7ea", "#1d2025"),
    (Role.PlaceholderText,): ("#9a9ea6", "#646a73"),
    (Role.Mid, Role.Light, Role.Midlight): ("#44484f", "#d3d6db"),
    (Role.Dark, Role.Shadow): ("#161616", "#c9c9c9"),  # a neutral grey around the photo
    (Role.Highlight, Role.Link, Role.Accent): (ACCENT, ACCENT),
    (Role.HighlightedText,): ("#ffffff", "#ffffff"),
}
STYLE_SHEET = f"""
QToolBar {{ border: none; padding: 4px; spacing: 3px; background: palette(window); }}
QToolButton {{ border: 1px solid transparent; border-radius: 6px; padding: 5px; }}
QToolButton:hover, QToolButton:pressed {{ background: palette(mid); }}
QToolButton:checked {{ background: palette(mid); border-color: {ACCENT}; }}
QToolButton:focus {{ border-color: palette(text); }}
QToolButton[popupMode="1"] {{ padding-right: 20px; }}
QToolButton::menu-button {{ border: none; width: 18px; }}
#tab {{ background: palette(base); padding: 5px 2px; }}
#tab:hover, #tab:checked {{ background: palette(mid); }}
#primary {{ background: {ACCENT}; color: white; font-weight: 600; border: 1px solid {ACCENT};
            border-radius: 6px; padding: 6px 16px; }}
#primary:hover, #primary:focus {{ background: #4681e8; border-color: palette(text); }}
#primary:disabled {{ background: palette(mid); border-color: palette(mid);
                     color: palette(placeholder-text); }}
#hint {{ color: palette(placeholder-text); }}
QCheckBox::indicator, QAbstractItemView::indicator {{ width: 14px; height: 14px;
    border: 1px solid palette(placeholder-text); border-radius: 3px; background: palette(base); }}
QCheckBox::indicator:checked, QAbstractItemView::indicator:checked {{
    border-color: {ACCENT}; background: {ACCENT}; image: url("{ICON_DIRECTORY}/checked.svg"); }}
QCheckBox::indicator:indeterminate, QAbstractItemView::indicator:indeterminate {{
    border-color: {ACCENT}; background: {ACCENT}; image: url("{ICON_DIRECTORY}/partial.svg"); }}
QCheckBox::indicator:focus {{ border-color: palette(text); }}
QCheckBox::indicator:disabled {{ border-color: palette(mid); background: palette(mid); }}
QAbstractItemView::indicator:selected {{ border-color: white; }}
QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
QStatusBar::item {{ border: none; }}
"""


def is_dark_theme() -> bool:
    """Whether the user chose the dark theme. Without a choice, the desktop's scheme decides."""
    is_desktop_light = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Light
    return bool(QSettings().value("theme", "light" if is_desktop_light else "dark") == "dark")


def apply_theme(dark: bool) -> None:
    palette = QPalette()
    for roles, (dark_colour, light_colour) in PALETTE_COLOURS.items():
        for role in roles:
            palette.setColor(role, QColor(dark_colour if dark else light_colour))
    for role in (Role.WindowText, Role.Text, Role.ButtonText):
        palette.setColor(
            QPalette.ColorGroup.Disabled, role, QColor("#6b6f77" if dark else "#a2a6ad")
        )
    application = QApplication.instance()
    if isinstance(application, QApplication):
        if not application.styleSheet():
            application.setStyle("Fusion")
        application.setPalette(palette)
        application.setStyleSheet(STYLE_SHEET)
