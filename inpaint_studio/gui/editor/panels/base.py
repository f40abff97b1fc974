"""The base classes of the panels."""

from psygnal import SignalInstance
from PySide6.QtCore import Slot
from PySide6.QtWidgets import QWidget

from inpaint_studio.document.session import Session
from inpaint_studio.gui.editor.canvas import Canvas, Overlay


class Panel(QWidget):
    """A view of the open document that does no work while it is inactive."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.is_active = False
        self._refresh_on(session.document_replaced)

    def refresh(self) -> None:
        """Update the widgets from the document."""
        raise NotImplementedError

    def deactivate(self) -> None:
        """Undo the panel's effects outside its own widgets."""

    def set_active(self, is_active: bool) -> None:
        self.is_active = is_active
        if is_active:
            self.refresh()
        else:
            self.deactivate()

    def _refresh_on(self, *signals: SignalInstance) -> None:
        for signal in signals:
            signal.connect(self._refresh_if_active)

    @Slot()
    def _refresh_if_active(self) -> None:
        if self.is_active:
            self.refresh()


class OverlayPanel(Panel):
    """A panel that also draws on the canvas while it is active."""

    def __init__(self, session: Session, canvas: Canvas) -> None:
        super().__init__(session)
        self._canvas = canvas

    def deactivate(self) -> None:
        self._set_overlay(None)

    def _set_overlay(self, overlay: Overlay | None) -> None:
        self._canvas.set_overlay(type(self).__name__, overlay)
