"""The start-up time of the command line and of the window."""

import os
import sys

import numpy as np
from PIL import Image
from skimage import data

from benchmarks.damage import DamageGenerator
from benchmarks.measuring import (
    PROGRAM_COMMAND,
    Report,
    create_temporary_directory,
    measure_subprocess,
)

RUN_COUNT = 7
BASELINE_WINDOW_SCRIPT = """
import pyqtgraph
application = pyqtgraph.mkQApp()
window = pyqtgraph.PlotWidget()
"""
MAIN_WINDOW_SCRIPT = """
from inpaint_studio.gui.application import MainWindow, create_application
application = create_application()
window = MainWindow()
"""
EXIT_WHEN_EXPOSED_SCRIPT = """
import os
window.show()
while not window.windowHandle().isExposed():
    application.processEvents()
window.repaint()
os._exit(0)
"""


def measure_script_seconds(script: str) -> float:
    """Return the median run time of the Python source `script` in a new process."""
    durations = [measure_subprocess(sys.executable, "-c", script)[0] for _ in range(RUN_COUNT)]
    return float(np.median(durations))


def main() -> None:
    report = Report()
    with create_temporary_directory() as directory:
        case = DamageGenerator(data.coffee(), 0).create_case("stamp")
        photo_path = directory / "photo.jpg"
        mask_path = directory / "mask.png"
        Image.fromarray(case.damaged).save(photo_path, quality=90)
        Image.fromarray(case.mask).save(mask_path)
        os.environ["NUMBA_CACHE_DIR"] = str(directory / "compiled")
        command = (*PROGRAM_COMMAND, "remove", photo_path, "--overwrite", "-o")
        cold_seconds, _ = measure_subprocess(*command, directory / "first.jpg")
        import_seconds = measure_script_seconds("import numba, scipy.ndimage")
        for name, options in {"detecting": (), "with a mask": ("--mask", mask_path)}.items():
            # Each run has its own output path, because an up-to-date output would be skipped.
            durations = [
                measure_subprocess(*command, directory / f"{name}{index}.jpg", *options)[0]
                for index in range(RUN_COUNT)
            ]
            seconds = float(np.median(durations))
            report.check_maximum(
                f"remove, {name}: {seconds:.2f} s, in imports", seconds / import_seconds, 3
            )
        report.check_maximum("Compiling at the first repair, s", cold_seconds - seconds, 10)
        baseline_seconds = measure_script_seconds(BASELINE_WINDOW_SCRIPT + EXIT_WHEN_EXPOSED_SCRIPT)
        window_seconds = measure_script_seconds(MAIN_WINDOW_SCRIPT + EXIT_WHEN_EXPOSED_SCRIPT)
        report.check_maximum(
            f"Window: {window_seconds:.2f} s over a bare one's {baseline_seconds:.2f} s",
            window_seconds / baseline_seconds,
            1.5,
        )
    report.finish()


if __name__ == "__main__":
    main()
