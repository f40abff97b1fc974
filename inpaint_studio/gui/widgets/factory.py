"""Factory functions for small widgets and layouts. No label interprets its text as markup."""

import html
from collections.abc import Callable, Sequence

from PySide6.QtCore import QEvent, QObject, QSize, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QLabel,
    QLayout,
    QMainWindow,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolBar,
    QToolButton,
    QWidget,
)

from inpaint_studio.gui import icons

STRETCH = None  # in a list of widgets, a spacer that takes the free space
ICON_NAME_PROPERTY = "icon_name"


def create_label(text: str = "", is_hint: bool = False, wrap: bool = False) -> QLabel:
    label = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    if is_hint:
        label.setObjectName("hint")
    return label


def escape_tooltip(text: str) -> str:
    return f"<qt>{html.escape(text)}</qt>"


def escape_mnemonics(text: str) -> str:
    """Escape `text` for a button or a menu, where a single & marks a mnemonic."""
    return text.replace("&", "&&")


def create_button(
    text: str, callback: Callable[[], object], tooltip: str = "", primary: bool = False
) -> QPushButton:
    button = QPushButton(escape_mnemonics(text))
    button.setToolTip(tooltip and escape_tooltip(tooltip))
    button.setObjectName("primary" if primary else "")
    button.clicked.connect(lambda: callback())
    return button


def create_action(
    parent: QObject,
    text: str,
    callback: Callable[[], object] | None = None,
    shortcuts: Sequence[str] = (),
    icon: str = "",
    tooltip: str = "",
    checkable: bool = False,
) -> QAction:
    action = QAction(text, parent, checkable=checkable)
    action.setShortcuts([QKeySequence(shortcut) for shortcut in shortcuts])
    shortcut_text = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    action.setToolTip(
        escape_tooltip((tooltip or action.iconText()) + f" ({shortcut_text})" * bool(shortcut_text))
    )
    if icon:
        set_icon(action, icon)
    if callback:
        action.triggered.connect(lambda: callback())
    return action


def set_icon(action: QAction, name: str) -> None:
    action.setProperty(ICON_NAME_PROPERTY, name)
    action.setIcon(icons.create_icon(name))


def redraw_icons(root: QObject) -> None:
    for action in root.findChildren(QAction):
        if name := action.property(ICON_NAME_PROPERTY):
            action.setIcon(icons.create_icon(name))


def create_tool_button(
    default_action: QAction, with_text: bool = False, primary: bool = False
) -> QToolButton:
    button = QToolButton()
    styles = Qt.ToolButtonStyle
    button.setDefaultAction(default_action)
    button.setAccessibleName(default_action.iconText())
    button.setIconSize(QSize(icons.ICON_SIZE, icons.ICON_SIZE))
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    button.setObjectName("primary" if primary else "")
    button.setToolButtonStyle(
        styles.ToolButtonTextBesideIcon if with_text else styles.ToolButtonIconOnly
    )
    return button


def create_tool_bar(name: str, *widgets: QWidget | None) -> QToolBar:
    bar = QToolBar(name, movable=False)
    bar.setObjectName(name)
    bar.toggleViewAction().setVisible(False)
    add_to_tool_bar(bar, *widgets)
    return bar


def add_to_tool_bar(bar: QToolBar, *widgets: QWidget | None) -> None:
    for widget in widgets:
        if widget is STRETCH:
            spacer = QWidget()
            spacer.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
            bar.addWidget(spacer)
        else:
            bar.addWidget(widget)


def populate_status_bar(page: QMainWindow, message: QLabel, *permanent_widgets: QWidget) -> None:
    """Add the widgets. A long `message` is clipped, so that it never widens the window."""
    message.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    message.setIndent(8)
    page.statusBar().setSizeGripEnabled(False)
    page.statusBar().addWidget(message, 1)
    for widget in permanent_widgets:
        page.statusBar().addPermanentWidget(widget)


def set_accessible_name(widget: QWidget, name: str, tooltip: str = "") -> None:
    widget.setAccessibleName(name)
    widget.setToolTip(escape_tooltip(tooltip or name))


class _UnfocusedWheelFilter(QObject):
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Wheel and not watched.property("focus"):
            event.ignore()  # so that it propagates to the scroll area
            return True
        return False


def require_focus_for_wheel(*fields: QWidget) -> None:
    """Let the mouse wheel edit each field only while that field has the focus."""
    for field in fields:
        if field.focusPolicy() == Qt.FocusPolicy.WheelFocus:
            field.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        field.installEventFilter(_UnfocusedWheelFilter(field))


def _create_box_layout(
    direction: QBoxLayout.Direction, children: Sequence[QWidget | QLayout | None], margin: int
) -> QBoxLayout:
    layout = QBoxLayout(direction)
    layout.setContentsMargins(margin, margin, margin, margin)
    for child in children:
        if child is STRETCH:
            layout.addStretch(1)
        elif isinstance(child, QLayout):
            layout.addLayout(child)
        else:
            layout.addWidget(child)
    return layout


def create_row_layout(*children: QWidget | QLayout | None, margin: int = 0) -> QBoxLayout:
    return _create_box_layout(QBoxLayout.Direction.LeftToRight, children, margin)


def create_column_layout(*children: QWidget | QLayout | None, margin: int = 0) -> QBoxLayout:
    return _create_box_layout(QBoxLayout.Direction.TopToBottom, children, margin)


def format_count(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def create_checked_box(text: str) -> QCheckBox:
    checkbox = QCheckBox(text)
    checkbox.setChecked(True)
    return checkbox


def create_heading(text: str) -> QLabel:
    label = create_label(text)
    label.setStyleSheet("font-weight: 600")
    return label


def create_scroll_area(layout: QLayout) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    content = QWidget()
    content.setLayout(layout)
    area.setWidget(content)
    area.setFrameShape(QScrollArea.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return area
