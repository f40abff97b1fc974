"""The window that shows the guide, and the list of keys."""

import html
from collections.abc import Iterator

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QDialog, QTextBrowser, QWidget

from inpaint_studio.gui.widgets import factory
from inpaint_studio.resources import RESOURCE_DIRECTORY

GUIDE_PATH = RESOURCE_DIRECTORY / "guide.md"  # scripts/make_help.py derives it from the docs
WINDOW_SIZE_PIXELS = (760, 620)
TEXT_MARGIN_PIXELS = 18
# The input that has no menu item.
GESTURES = {
    "On the photo": (
        ("Hold \\", "Show the original"),
        ("Hold Space", "Pan; the middle button does too"),
        ("Wheel", "Zoom at the cursor"),
        ("Alt-click", "Choose the source of the clone and heal brushes"),
        ("Alt-drag", "Take marks away"),
        ("Shift-click", "Draw a line from the last point"),
    ),
    "While a job runs": (("Esc", "Cancel"), ("P", "Pause"), (".", "Run one step")),
}


class HelpWindow(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.browser = QTextBrowser(openLinks=False)
        self.browser.document().setDocumentMargin(TEXT_MARGIN_PIXELS)
        self.setLayout(factory.create_column_layout(self.browser))
        self.resize(*WINDOW_SIZE_PIXELS)

    def show_guide(self) -> None:
        self.browser.setMarkdown(GUIDE_PATH.read_text("utf-8"))
        self._show_window("Guide")

    def show_keys(self, sections: dict[str, list[QAction]]) -> None:
        """List the gestures, and the shortcuts of the actions under each title."""
        rows_by_title = GESTURES | {
            title: tuple(_describe_shortcuts(actions)) for title, actions in sections.items()
        }
        table_rows = []
        for title, rows in rows_by_title.items():
            if rows:
                table_rows.append(f"<tr><td colspan=2><h3>{html.escape(title)}</h3></td></tr>")
            for keys, text in rows:
                table_rows.append(
                    f"<tr><td width=190>{html.escape(keys)}</td><td>{html.escape(text)}</td></tr>"
                )
        self.browser.setHtml(f"<table cellpadding=3>{''.join(table_rows)}</table>")
        self._show_window("Keys")

    def _show_window(self, title: str) -> None:
        self.setWindowTitle(title)
        self.show()
        self.raise_()
        self.activateWindow()


def _describe_shortcuts(actions: list[QAction]) -> Iterator[tuple[str, str]]:
    for action in actions:
        if keys := action.shortcut().toString(QKeySequence.SequenceFormat.NativeText):
            yield keys, action.iconText().removesuffix("…")
