"""Playback of the last fill, frame by frame."""

from functools import partial

import numpy as np
from PySide6.QtCore import QRectF, QSignalBlocker, Qt, QTimer, Signal, Slot
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QCheckBox, QSlider

from inpaint_studio.core.boxes import Box
from inpaint_studio.core.events import PixelsChanged, Refined, RingFilled, Textured, Unblended
from inpaint_studio.document import previews
from inpaint_studio.document.session import Session
from inpaint_studio.document.timeline import Timeline
from inpaint_studio.gui import dialogs
from inpaint_studio.gui.editor.canvas import Canvas, Overlay
from inpaint_studio.gui.editor.job_runner import EditorJobRunner
from inpaint_studio.gui.editor.output_paths import suggest_output_path
from inpaint_studio.gui.editor.panels.base import OverlayPanel
from inpaint_studio.gui.qt_images import create_image_overlay, render_heat_map
from inpaint_studio.gui.widgets import factory

FRAME_DURATION_MS = 150
MAX_DRAWN_PATCH_COUNT = 1500
MAX_MAP_SIZE_PIXELS = 2048
RING_OPACITY = 0.45
PATCH_OUTLINE_COLOUR = QColor(90, 210, 255, 150)
FRAME_LABELS = {
    RingFilled: "a ring",
    Refined: "refinement",
    Unblended: "unblending",
    Textured: "texture",
}
ANIMATION_FILTER_NAMES = {".webp": "WebP", ".png": "Animated PNG", ".gif": "GIF"}


class TimelinePanel(OverlayPanel):
    status_message_changed = Signal(str)

    def __init__(self, session: Session, canvas: Canvas, runner: EditorJobRunner) -> None:
        super().__init__(session, canvas)
        self._runner = runner
        create_action = partial(factory.create_action, self)
        self.play_action = create_action("Play", self._toggle_playback, icon="play", checkable=True)
        actions = (
            create_action("Previous step", partial(self._step_frames, -1), icon="previous"),
            self.play_action,
            create_action("Next step", partial(self._step_frames, 1), icon="next"),
        )
        self.slider = QSlider(Qt.Orientation.Horizontal)
        factory.set_accessible_name(self.slider, "Step")
        self.description_label = factory.create_label(is_hint=True)
        self.border_checkbox = factory.create_checked_box("Border")
        factory.set_accessible_name(
            self.border_checkbox, "Border", "Draw the ring of this frame, and its patches"
        )
        self.fill_order_checkbox = QCheckBox("Fill order")
        factory.set_accessible_name(
            self.fill_order_checkbox,
            "Fill order",
            "Colour each pixel by when it was filled: dark is first",
        )
        export_button = factory.create_button(
            "Save as an animation…", self.export_animation, "Save the fill as an animation"
        )
        self.setLayout(
            factory.create_column_layout(
                factory.create_row_layout(*map(factory.create_tool_button, actions), self.slider),
                self.description_label,
                self.border_checkbox,
                self.fill_order_checkbox,
                factory.create_row_layout(export_button, factory.STRETCH),
                factory.STRETCH,
                margin=8,
            )
        )
        self._playback_timer = QTimer(self, interval=FRAME_DURATION_MS)
        self._playback_timer.timeout.connect(partial(self._step_frames, 1))
        self.slider.valueChanged.connect(self._seek_to_position)
        for checkbox in (self.border_checkbox, self.fill_order_checkbox):
            checkbox.toggled.connect(self._refresh_if_active)
        runner.state_changed.connect(self._refresh_if_active)
        self._refresh_on(session.document_signals.timeline_changed)

    def _toggle_playback(self) -> None:
        if not self.play_action.isChecked():
            self._playback_timer.stop()
            return
        if self.slider.value() == self.slider.maximum():
            self.slider.setValue(0)
        self._playback_timer.start()

    def _step_frames(self, frame_count: int) -> None:
        self.slider.setValue(self.slider.value() + frame_count)
        if self.slider.value() == self.slider.maximum():
            self._stop_playback()

    def _stop_playback(self) -> None:
        self._playback_timer.stop()
        self.play_action.setChecked(False)

    @Slot(int)
    def _seek_to_position(self, position: int) -> None:
        if self._session.document and not self._runner.is_busy:
            self._session.document.seek_timeline(position)

    def refresh(self) -> None:
        document = self._session.document
        timeline = document.timeline if document else None
        self.setEnabled(timeline is not None and not self._runner.is_busy)
        if not (document and timeline):
            self.description_label.setText("After a fill, its steps can be replayed here.")
            self._set_overlay(None)
            self._stop_playback()
            return
        frame_count = len(timeline.frames)
        position = timeline.position if document.is_following_timeline else frame_count
        frame = timeline.current_frame if document.is_following_timeline else None
        with QSignalBlocker(self.slider):
            self.slider.setMaximum(frame_count)
            self.slider.setValue(position)
        description = f"Step {position} of {frame_count}"
        self.description_label.setText(
            f"{description}: {_describe_frame(frame)}" if frame else description
        )
        overlay = None
        if self.fill_order_checkbox.isChecked() and not self._runner.is_busy:
            overlay = _create_fill_order_overlay(timeline)
        elif self.border_checkbox.isChecked() and isinstance(frame, RingFilled):
            overlay = _create_ring_overlay(timeline, frame)
        self._set_overlay(overlay)

    def deactivate(self) -> None:
        """Seek to the end: without this panel, the canvas must show what an export contains."""
        self._stop_playback()
        self.slider.setValue(self.slider.maximum())
        super().deactivate()

    def export_animation(self) -> None:
        if not (document := self._runner.stop_pending_work()):
            return
        suggested_path = suggest_output_path(document.photo.path, "-fill.webp")
        if path := dialogs.ask_save_path(
            self, "Export the animation", suggested_path, ANIMATION_FILTER_NAMES
        ):
            self._runner.start(
                "Exporting",
                previews.write_animation_steps(document, path),
                lambda _: self.status_message_changed.emit(f"Saved {path.name}."),
            )


def _describe_frame(frame: PixelsChanged) -> str:
    label = FRAME_LABELS[type(frame)]
    return f"{label} at 1/{frame.scale}" if frame.scale > 1 else label


def _create_fill_order_overlay(timeline: Timeline) -> Overlay:
    """Colour each pixel by the fraction of the pixels that were filled no later than it."""
    stride = -(-max(timeline.fill_order.shape) // MAX_MAP_SIZE_PIXELS)
    fill_order = timeline.fill_order[::stride, ::stride]
    filled_counts = np.cumsum(np.bincount(fill_order.ravel())[1:], dtype=np.float32)
    fractions = np.r_[0, filled_counts / filled_counts[-1]] if len(filled_counts) else np.zeros(1)
    heat_map = render_heat_map(fractions[fill_order], (fill_order > 0) * 1.0)
    return create_image_overlay(heat_map, timeline.box)


def _create_ring_overlay(timeline: Timeline, frame: RingFilled) -> Overlay:
    """Tint the pixels of `frame`, and outline the patches that estimated them."""
    rows = (frame.rows - frame.rows.min()) // frame.scale
    columns = (frame.cols - frame.cols.min()) // frame.scale
    ring = np.zeros((rows.max() + 1, columns.max() + 1), np.float32)
    ring[rows, columns] = 1
    ring_box = Box(0, 0, *ring.shape).scale(frame.scale).translate(*frame.box[:2])
    draw_ring = create_image_overlay(
        render_heat_map(ring, RING_OPACITY * ring), ring_box.translate(*timeline.box[:2])
    )
    patch_rects = []
    if frame.patch_origins is not None:
        patch_rects = [
            QRectF(left, top, frame.patch_size, frame.patch_size)
            for top, left in frame.patch_origins[:MAX_DRAWN_PATCH_COUNT].tolist()
        ]

    def draw_overlay(painter: QPainter) -> None:
        draw_ring(painter)
        painter.setPen(QPen(PATCH_OUTLINE_COLOUR, 0))
        painter.drawRects(patch_rects)

    return draw_overlay
