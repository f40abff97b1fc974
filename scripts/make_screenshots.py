"""Drive the real window, and save screenshots in docs/pictures/."""

from pathlib import Path

from PIL import Image, ImageQt
from PySide6.QtTest import QTest
from skimage import data

from benchmarks.damage import DamageGenerator
from benchmarks.measuring import PICTURE_DIRECTORY, create_temporary_directory
from inpaint_studio.gui import dialogs
from inpaint_studio.gui.application import create_application
from inpaint_studio.gui.editor.controllers.saving import UnsavedWorkChoice
from inpaint_studio.gui.editor.inspector import PanelId
from tests.driver import LEFT_BUTTON, Driver

FRAME_MS = 100
PAUSE_MS = 1300


def grab_window(ui: Driver) -> Image.Image:
    return ImageQt.fromqpixmap(ui.window.grab()).convert("RGB")


def save_screenshot(ui: Driver, name: str) -> None:
    QTest.qWait(300)
    ui.wait_until_idle()
    grab_window(ui).save(PICTURE_DIRECTORY / f"{name}.webp", quality=85)


def record_repair(ui: Driver) -> None:
    frames = [(grab_window(ui), PAUSE_MS)]
    for keys in ("D", "Ctrl+L", "Ctrl+F"):
        ui.press_keys(keys, wait=False)
        while ui.runner.is_busy:
            QTest.qWait(FRAME_MS * (8 if keys == "Ctrl+L" else 2))
            frames.append((grab_window(ui), FRAME_MS))
        QTest.qWait(FRAME_MS)
        frames.append((grab_window(ui), PAUSE_MS))
        if keys == "D":
            save_screenshot(ui, "editor")
    (first, *rest), durations = zip(*frames, strict=True)
    first.save(
        PICTURE_DIRECTORY / "repair.webp", save_all=True, append_images=rest, duration=durations
    )


def show_atom(ui: Driver) -> None:
    grid = ui.get_panel(PanelId.ATOMS).grid
    QTest.mouseClick(grid.viewport(), LEFT_BUTTON, pos=grid.rect().center() / 2)
    save_screenshot(ui, "atoms")


def show_workspace(ui: Driver, directory: Path) -> None:
    Image.fromarray(data.camera()[60:316, 130:386]).save(directory / "camera.png")
    ui.controller.open_paths([directory / "camera.png"])
    ui.wait_until_idle()
    ui.trigger_menu_action("Wavelet workspace")
    ui.click_button("Recover")
    save_screenshot(ui, "workspace")


def show_review(ui: Driver, directory: Path) -> None:
    directory.mkdir()
    for seed, name in enumerate(("astronaut", "chelsea", "coffee", "rocket")):
        stamped = DamageGenerator(getattr(data, name)(), seed).create_case("stamp").damaged
        Image.fromarray(stamped).save(directory / f"{name}.jpg", quality=92)
    ui.controller.open_paths([directory])
    ui.wait_until_idle()
    for keys in ("Ctrl+R", "A"):
        ui.press_keys(keys)
    save_screenshot(ui, "review")


def main() -> None:
    with create_temporary_directory() as directory:
        application = create_application()
        ui = Driver()
        dialogs.ask_question = lambda *question: UnsavedWorkChoice.DISCARD
        ui.controller.dark_theme_action.setChecked(False)
        ui.controller.dark_theme_action.trigger()
        ui.controller.warm_up()
        ui.click_button("Try the sample")
        record_repair(ui)
        show_atom(ui)
        show_workspace(ui, directory)
        show_review(ui, directory / "scans")
        application.closeAllWindows()


if __name__ == "__main__":
    main()
