"""The real window with a 45-megapixel photo: how soon it draws, heals and stops."""

import gc
import time
from collections.abc import Callable

import numpy as np
import psutil
from PIL import Image
from PySide6.QtCore import QEvent, QEventLoop, QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from benchmarks import photos
from benchmarks.damage import DamageGenerator
from benchmarks.measuring import (
    MEGABYTE,
    Report,
    create_parser,
    create_temporary_directory,
    time_call,
)
from inpaint_studio.core.events import run_to_completion
from inpaint_studio.core.masks.regions import MaskRegion
from inpaint_studio.document.document import Document
from inpaint_studio.gui.application import create_application
from inpaint_studio.gui.editor.inspector import PanelId
from inpaint_studio.workflows.overlay_removal import repair_selection_steps
from inpaint_studio.workflows.repair import InpaintingInput
from tests.driver import LEFT_BUTTON, NO_BUTTON, Driver

MIDDLE = Qt.MouseButton.MiddleButton
VIEWS = {"whole photo": "Ctrl+0", "100%": "Ctrl+1"}


def measure_frame_time_ms(send_event: Callable[[int], object], count: int = 200) -> float:
    """The 95th percentile, from an event to the end of the painting that it asks for."""
    times = [
        time_call(lambda index=index: (send_event(index), QApplication.processEvents()))[1]
        for index in range(count)
    ]
    return 1000 * float(np.percentile(times, 95))


def measure_drag_time_ms(ui: Driver, button: Qt.MouseButton) -> float:
    """The frame time of a drag in circles, by 14 pixels of the screen a move."""

    def get_cursor_position(index: int) -> tuple[float, float]:
        offset = 200 * np.exp(0.07j * index)
        return ui.canvas.viewport.map_to_photo(
            QPointF(500 + offset.real, 320 + offset.imag)
        ).toTuple()

    ui.send_mouse_event(QEvent.Type.MouseButtonPress, get_cursor_position(0), button, button)
    frame_time_ms = measure_frame_time_ms(
        lambda index: ui.send_mouse_event(
            QEvent.Type.MouseMove, get_cursor_position(index), NO_BUTTON, button
        )
    )
    ui.send_mouse_event(QEvent.Type.MouseButtonRelease, get_cursor_position(0), button, NO_BUTTON)
    return frame_time_ms


def benchmark_drawing(ui: Driver, report: Report) -> None:
    def send_wheel_event(index: int) -> None:
        position = QPointF(500, 300)
        offset = QPoint(0, 120 if index % 40 < 20 else -120)
        modifiers_and_phase = Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
        ui.canvas.wheelEvent(
            QWheelEvent(
                position, position, QPoint(), offset, NO_BUTTON, *modifiers_and_phase, False
            )
        )

    for view, keys in VIEWS.items():
        for name, button in {"Brush": LEFT_BUTTON, "Pan": MIDDLE}.items():
            ui.press_keys(keys)
            report.check_maximum(f"{name}, {view}, ms", measure_drag_time_ms(ui, button), 16)
    ui.press_keys("Ctrl+0")
    report.check_maximum("Zoom, ms", measure_frame_time_ms(send_wheel_event), 16)
    ui.press_keys("Ctrl+0")
    ui.press_keys("Ctrl+D")


def measure_longest_stall_ms(work: Callable[[], object]) -> float:
    tick_times = [time.perf_counter()]
    timer = QTimer(interval=2)
    timer.timeout.connect(lambda: tick_times.append(time.perf_counter()))
    timer.start()
    work()
    timer.stop()
    return 1000 * float(np.diff([*tick_times, time.perf_counter()]).max())


def remove_without_polling(ui: Driver) -> None:
    """In a plain event loop, since polling would itself slow the job."""
    loop = QEventLoop()
    ui.press_keys("Return", wait=False)
    ui.runner.state_changed.connect(loop.quit)
    loop.exec()


def remove_without_window(document: Document) -> None:
    """The computation of Remove, with no timeline, repairs or drawing."""
    inpainting_input = InpaintingInput.validate_input(document.image, document.mask, None, False)
    steps = repair_selection_steps(
        inpainting_input, document.detections, document.decoded_image, document.recipe, None
    )
    run_to_completion(steps)


def benchmark_jobs(ui: Driver, report: Report, caption: MaskRegion | None) -> None:
    report.check_maximum(
        "Longest stall in Detect, ms", measure_longest_stall_ms(lambda: ui.press_keys("D")), 100
    )
    for keys in ("Ctrl+Z", "Ctrl+D", "B"):  # without the detections, and with an empty mask
        ui.press_keys(keys)
    ui.document.paint_region(caption)
    ui.document.undo_stack.commit()
    ui.press_keys("Ctrl+0")
    ui.editor.inspector.show_panel(PanelId.ATOMS)
    report.check_maximum(
        "Longest stall in Remove, ms",
        measure_longest_stall_ms(lambda: ui.press_keys("Return")),
        100,
    )
    ui.press_keys("Ctrl+Z")
    window_seconds = []
    api_seconds = []
    for _ in range(5):
        window_seconds.append(time_call(remove_without_polling, ui)[1])
        ui.press_keys("Ctrl+Z")
        api_seconds.append(time_call(remove_without_window, ui.document)[1])
    report.check_maximum(
        f"Live views add to {min(api_seconds):.1f} s, %",
        100 * (min(window_seconds) / min(api_seconds) - 1),
        10,
    )
    runner = ui.runner
    latencies = []
    for progress in np.linspace(0, 0.8, 9):
        ui.press_keys("Return", wait=False)
        ui.wait_until(lambda progress=progress: runner.worker.progress >= progress)
        latencies.append(
            time_call(lambda: (runner.cancel(), ui.wait_until(lambda: not runner.is_busy)))[1]
        )
    report.check_maximum("Slowest cancel, ms", 1000 * max(latencies), 200)
    ui.press_keys("Ctrl+D")
    ui.editor.inspector.show_panel(PanelId.SETTINGS)


def benchmark_retouching(ui: Driver, report: Report) -> None:
    """The brush has its initial size, 137 pixels. A healed stroke is 1000 pixels long."""
    ui.press_keys("S")
    ui.drag_mouse((4400, 2500), modifiers=Qt.KeyboardModifier.AltModifier)
    for view, keys in VIEWS.items():
        ui.press_keys(keys)
        report.check_maximum(f"Clone, {view}, ms", measure_drag_time_ms(ui, LEFT_BUTTON), 16)
        ui.wait_until_idle()
        assert ui.document.repairs
        ui.press_keys("Ctrl+Z")
    ui.press_keys("Ctrl+0")
    ui.press_keys("J")
    latencies = []
    for start in np.random.default_rng(0).uniform(1000, 4000, (20, 2)):
        ui.drag_mouse(start - 400, modifiers=Qt.KeyboardModifier.AltModifier)
        ui.send_mouse_event(QEvent.Type.MouseButtonPress, start)
        for point in np.linspace(start, start + np.array([800, 600]), 10):
            ui.send_mouse_event(QEvent.Type.MouseMove, point, NO_BUTTON)
            ui.wait_until_idle()
        release_time = time.perf_counter()
        ui.send_mouse_event(QEvent.Type.MouseButtonRelease, point, LEFT_BUTTON, NO_BUTTON)
        ui.wait_until_idle()
        latencies.append(time.perf_counter() - release_time)
        assert ui.document.repairs
        ui.press_keys("Ctrl+Z")
    report.check_maximum(
        "Healed stroke, 95th percentile, ms", 1000 * np.percentile(latencies, 95), 150
    )
    ui.press_keys("B")


def benchmark_healing(ui: Driver, report: Report) -> None:
    ui.click_button("Heal on release")
    ui.editor.tool_options_bar.brush_size_field.setValue(16)
    latencies = []
    memory = []
    for point in np.random.default_rng(0).uniform(100, 5000, (220, 2)):
        latencies.append(time_call(ui.drag_mouse, point)[1])
        assert ui.document.repairs
        ui.press_keys("Ctrl+Z")
        memory.append(psutil.Process().memory_info().rss / MEGABYTE)
    report.check_maximum(
        "Healed speck, 95th percentile, ms", 1000 * np.percentile(latencies, 95), 150
    )
    report.check_maximum(
        "Growth over 200 rounds of paint, fill and undo, MB", memory[-1] - memory[19], 20
    )


def main() -> None:
    options = create_parser(__doc__).parse_args()
    report = Report()
    photo = photos.load_large_photo(options.large)
    case = DamageGenerator(photo, options.seed).create_case("caption")
    with create_temporary_directory() as directory:
        canvas = photos.extend_by_mirroring(photo, 5500, 8200)
        canvas[: len(photo), : photo.shape[1]] = case.damaged
        Image.fromarray(canvas).save(directory / "large.jpg", quality=92)
        application = create_application()
        ui = Driver()
        ui.window.start_loading([])
        ui.wait_until(gc.get_freeze_count)  # the last step of loading
        ui.wait_until_idle()
        stall = measure_longest_stall_ms(
            lambda: (ui.controller.open_paths([directory / "large.jpg"]), ui.wait_until_idle())
        )
        report.check_maximum("Longest stall in Open, ms", stall, 100)
        benchmark_drawing(ui, report)
        benchmark_retouching(ui, report)
        benchmark_jobs(ui, report, MaskRegion.from_mask(case.mask))
        benchmark_healing(ui, report)
        ui.document.saved_revision = ui.document.undo_stack.revision
        application.closeAllWindows()
    report.finish()


if __name__ == "__main__":
    main()
