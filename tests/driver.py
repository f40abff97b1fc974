"""Drives the real window with mouse and key events. Only the modal dialogs are stubbed."""

import time

import numpy as np
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QImage, QKeySequence, QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication

from inpaint_studio.gui.jobs import JobRunner
from inpaint_studio.gui.main_window import MainWindow

LEFT_BUTTON = Qt.MouseButton.LeftButton
NO_BUTTON = Qt.MouseButton.NoButton
NO_MODIFIERS = Qt.KeyboardModifier.NoModifier
POLL_INTERVAL_SECONDS = 0.002


class Driver:
    """A method's `answers` are the return values of the dialogs that it opens, in order."""

    def __init__(self):
        self.window = MainWindow()
        self.window.resize(1200, 720)
        self.window.show()
        self.window.activateWindow()
        QTest.qWaitForWindowActive(self.window)
        self.controller = self.window.controller
        self.session = self.controller.session
        self.editor = self.controller.editor
        self.canvas = self.editor.canvas
        self.runner = self.editor.runner
        self.answers = []
        self.wait_until_idle()

    @property
    def document(self):
        return self.session.document

    def get_panel(self, panel_id):
        return self.editor.inspector.get_panel(panel_id)

    def answer_dialog(self, *dialog_arguments):
        """The stub for each function of `gui.dialogs` that opens a dialog."""
        return self.answers.pop(0)

    def answer_export_dialog(self, dialog):
        """The stub for `ExportDialog.exec`. The answer is a path, or a function of the dialog."""
        dialog.show()
        answer = self.answers.pop(0)
        if callable(answer):
            answer(dialog)
        else:
            dialog.directory_field.setText(str(answer.parent))
            dialog.name_field.setText(answer.name)
        QTest.mouseClick(dialog.export_button, LEFT_BUTTON)
        dialog.hide()
        self.window.activateWindow()
        QTest.qWaitForWindowActive(self.window)
        return dialog.result()

    def wait_until(self, condition, timeout_seconds=120):
        deadline = time.monotonic() + timeout_seconds
        while QApplication.processEvents() or not condition():
            assert time.monotonic() < deadline, f"timed out after {timeout_seconds} s"
            time.sleep(POLL_INTERVAL_SECONDS)

    def wait_until_idle(self):
        runners = self.window.findChildren(JobRunner)
        self.wait_until(lambda: not any(runner.is_busy for runner in runners))
        self.wait_until(lambda: not (self.document and self.document.tile_cache.is_stale))

    def open_path(self, path):
        self.press_keys("Ctrl+O", path)
        return self.document

    def press_keys(self, keys, *answers, wait=True):
        self.answers += answers
        combination = QKeySequence(keys)[0]
        target = QApplication.focusWidget() or self.window
        QTest.keyClick(target, combination.key(), combination.keyboardModifiers())
        if wait:
            self.wait_until_idle()

    def click_button(self, name, *answers, wait=True):
        """Click the visible button whose text or accessible name is `name`."""
        self.answers += answers
        button = next(
            button
            for button in self.window.findChildren(QAbstractButton)
            if button.isVisible()
            and name in (button.text().replace("&", ""), button.accessibleName())
        )
        QTest.mouseClick(button, LEFT_BUTTON, pos=QPointF(10, button.height() / 2).toPoint())
        if wait:
            self.wait_until_idle()

    def trigger_menu_action(self, text, *answers):
        self.answers += answers
        menus = [menu_action.menu() for menu_action in self.window.menuBar().actions()]
        actions = (action for menu in menus for action in menu.actions())
        next(action for action in actions if action.text().replace("&", "") == text).trigger()
        self.wait_until_idle()

    def send_mouse_event(
        self,
        event_type,
        point,
        button=LEFT_BUTTON,
        held_buttons=LEFT_BUTTON,
        modifiers=NO_MODIFIERS,
        canvas=None,
    ):
        canvas = canvas or self.canvas
        position = canvas.viewport.transform.map(QPointF(*point))
        event = QMouseEvent(
            event_type, position, canvas.mapToGlobal(position), button, held_buttons, modifiers
        )
        QApplication.sendEvent(canvas, event)

    def drag_mouse(self, *points, button=LEFT_BUTTON, wait=True, **options):
        """Drag through `points`, which are (x, y) in the photo."""
        self.send_mouse_event(QEvent.Type.MouseButtonPress, points[0], button, button, **options)
        for point in points[1:]:
            self.send_mouse_event(QEvent.Type.MouseMove, point, NO_BUTTON, button, **options)
        self.send_mouse_event(
            QEvent.Type.MouseButtonRelease, points[-1], button, NO_BUTTON, **options
        )
        if wait:
            self.wait_until_idle()

    def grab_canvas_pixels(self):
        """Return the canvas as RGB, sampled at the centre of each pixel of the photo."""
        QApplication.sendEvent(self.canvas, QEvent(QEvent.Type.Leave))  # hides the brush's outline
        image = self.canvas.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
        pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1, 4)
        viewport = self.canvas.viewport
        height, width = self.document.shape
        rows = viewport.origin.y() + viewport.zoom * (np.arange(height) + 0.5)
        columns = viewport.origin.x() + viewport.zoom * (np.arange(width) + 0.5)
        pixel_ratio = image.devicePixelRatio()
        indices = np.ix_((rows * pixel_ratio).astype(int), (columns * pixel_ratio).astype(int))
        return pixels[indices][..., :3]
