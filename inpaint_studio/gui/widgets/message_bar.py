"""A non-modal message, for errors and information, that floats over the page."""

from PySide6.QtCore import QEvent, QObject, QPoint
from PySide6.QtWidgets import QFrame, QSizePolicy, QWidget

from inpaint_studio.gui import theme
from inpaint_studio.gui.widgets import factory

STYLE_TEMPLATE = (
    "MessageBar {{ background: palette(base); border: 1px solid palette(mid);"
    " border-left: 4px solid {colour}; }}"
)
MAX_WIDTH_PIXELS = 640
SIDE_MARGIN_PIXELS = 16
TOP_MARGIN_PIXELS = 38  # leaves the labels of the split view visible


class MessageBar(QFrame):
    """It is in no layout, so that showing it moves nothing."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._anchor = parent
        self._label = factory.create_label(wrap=True)
        self._label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        dismiss_button = factory.create_tool_button(
            factory.create_action(self, "Dismiss", self.hide, icon="close")
        )
        layout = factory.create_row_layout(self._label, dismiss_button)
        layout.setContentsMargins(14, 3, 6, 3)
        self.setLayout(layout)
        self.hide()

    def set_anchor(self, anchor: QWidget) -> None:
        """Float at the top of `anchor`, a widget in the window that is the parent."""
        self._anchor.removeEventFilter(self)
        self._anchor = anchor
        anchor.installEventFilter(self)
        self._update_geometry()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.Move):
            self._update_geometry()
        return False

    def _update_geometry(self) -> None:
        text_width = self._label.fontMetrics().horizontalAdvance(self._label.text())
        width = min(
            text_width + self.minimumSizeHint().width() + SIDE_MARGIN_PIXELS,
            self._anchor.width() - 2 * SIDE_MARGIN_PIXELS,
            MAX_WIDTH_PIXELS,
        )
        position = QPoint((self._anchor.width() - width) // 2, TOP_MARGIN_PIXELS)
        self.move(self._anchor.mapTo(self.window(), position))
        self.resize(width, self.heightForWidth(width))

    @property
    def text(self) -> str:
        return "" if self.isHidden() else self._label.text()

    def show_info(self, text: str, colour: str = theme.SUCCESS_COLOUR) -> None:
        self._label.setText(text)
        self.setStyleSheet(STYLE_TEMPLATE.format(colour=colour))
        self.show()
        self.raise_()
        self._update_geometry()

    def show_error(self, text: str) -> None:
        """Show `text` after a prefix, with its case unchanged, as it may start with a file name."""
        self.show_info(f"Error: {text.removesuffix('.')}.", theme.ERROR_COLOUR)
