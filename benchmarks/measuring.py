"""Time and memory measurement, quality metrics, and the report that every benchmark prints."""

import argparse
import ctypes
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np
from scipy import ndimage
from skimage.metrics import peak_signal_noise_ratio

from inpaint_studio.core.arrays import Mask, Pixels

PROGRAM_COMMAND = (sys.executable, "-m", "inpaint_studio")
PICTURE_DIRECTORY = Path(__file__).parents[1] / "docs" / "pictures"
MEGABYTE = 1 << 20
GRAIN_FLOOR = 0.05  # grey levels; keeps the grain ratio finite in flat areas


def create_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--photos", type=Path, help="a directory of clean photos (default: scikit-image's)"
    )
    parser.add_argument("--large", type=Path, help="a photo of about 12 megapixels")
    parser.add_argument("--seed", type=int, default=0)
    return parser


def time_call[Result](
    function: Callable[..., Result], *arguments: Any, **options: Any
) -> tuple[Result, float]:
    start = time.perf_counter()
    result = function(*arguments, **options)
    return result, time.perf_counter() - start


def measure_median_seconds(function: Callable[[], object], run_count: int = 5) -> float:
    return float(np.median([time_call(function)[1] for _ in range(run_count)]))


def measure_time_and_memory(function: Callable[[], object]) -> tuple[float, float]:
    """Return the seconds, and the peak increase of the resident set in megabytes (Linux only)."""

    def read_peak_mb() -> float:
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024

    ctypes.CDLL(None).malloc_trim(0)  # otherwise reuse of freed memory would not be counted
    Path("/proc/self/clear_refs").write_text("5")  # resets VmHWM
    initial_mb = read_peak_mb()
    return time_call(function)[1], read_peak_mb() - initial_mb


def measure_subprocess(*command: object) -> tuple[float, float]:
    """Return the seconds and the peak megabytes of `command`, as GNU time reports them."""
    arguments = ["/usr/bin/time", "-f", "%e %M", *map(str, command)]
    process = subprocess.run(arguments, check=True, capture_output=True, text=True)
    seconds, kilobytes = process.stderr.split()[-2:]
    return float(seconds), int(kilobytes) / 1024


@contextmanager
def create_temporary_directory() -> Iterator[Path]:
    """Create a directory, and redirect the program's state and settings into it."""
    with tempfile.TemporaryDirectory() as directory:
        os.environ["INPAINT_STUDIO_STATE"] = os.environ["XDG_CONFIG_HOME"] = f"{directory}/home"
        yield Path(directory)


def compute_psnr(reference: Pixels, result: Pixels) -> float:
    return float(peak_signal_noise_ratio(np.float64(reference), np.float64(result), data_range=255))


def compute_grain_ratio(reference: Pixels, result: Pixels, mask: Mask) -> float:
    """Return the median high-pass amplitude in `mask` of `result`, over that of `reference`."""

    def measure_grain(image: Pixels) -> float:
        grey = image.mean(axis=2)
        return float(np.median(abs(grey - ndimage.gaussian_filter(grey, 1))[mask])) + GRAIN_FLOOR

    return measure_grain(result) / measure_grain(reference)


class _Check(NamedTuple):
    name: str
    value: float
    target: str
    has_passed: bool


class Report:
    """Prints Markdown rows, and exits with status 1 if a target was missed."""

    def __init__(self) -> None:
        self._checks: list[_Check] = []

    def print_header(self, *titles: str) -> None:
        print()
        self.print_row(*titles)
        print("|---" * len(titles) + "|")

    def print_row(self, *cells: object) -> None:
        texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
        print("|", " | ".join(texts), "|", flush=True)

    def check_minimum(self, name: str, value: float, target: float) -> None:
        self._checks.append(_Check(name, value, f"≥ {target:g}", value >= target))

    def check_maximum(self, name: str, value: float, target: float) -> None:
        self._checks.append(_Check(name, value, f"≤ {target:g}", value <= target))

    def finish(self) -> NoReturn:
        self.print_header("Figure", "Measured", "Target", "")
        for check in self._checks:
            status = "" if check.has_passed else "missed"
            self.print_row(check.name, f"{check.value:.4g}", check.target, status)
        sys.exit(not all(check.has_passed for check in self._checks))
