"""A batch of date-stamped 12-megapixel JPEGs, compared with only decoding and encoding them."""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import photos
from benchmarks.damage import DamageGenerator
from benchmarks.measuring import (
    PROGRAM_COMMAND,
    Report,
    create_parser,
    create_temporary_directory,
    measure_subprocess,
)

PILLOW_LOOP_SCRIPT = """
import sys
from PIL import Image
for path in sys.argv[2:]:
    Image.open(path).save(sys.argv[1], quality=90)
"""
SMALL_BATCH_SIZE = 20  # photos


def measure_remove_command(
    source_paths: list[Path], output_directory: Path, *options: object
) -> tuple[float, float]:
    """Return the seconds and peak megabytes of `remove`, and delete its outputs."""
    measurement = measure_subprocess(
        *PROGRAM_COMMAND, "remove", *source_paths, "-o", f"{output_directory}/", *options
    )
    for path in output_directory.iterdir():
        path.unlink()
    return measurement


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--count", type=int, default=200)
    options = parser.parse_args()
    photo = photos.load_large_photo(options.large)
    with create_temporary_directory() as directory:
        source_paths = [directory / f"{index:03}.jpg" for index in range(options.count)]
        output_directory = directory / "out"
        report_path = directory / "report.json"
        for index, path in enumerate(source_paths):
            shifted = np.roll(photo, (index * 379, index * 631), axis=(0, 1))
            case = DamageGenerator(shifted, options.seed + index).create_case("stamp")
            Image.fromarray(case.damaged).save(path, quality=90)
        measure_remove_command(source_paths[:1], output_directory)  # compiles the kernels
        pillow_seconds, _ = measure_subprocess(
            sys.executable, "-c", PILLOW_LOOP_SCRIPT, directory / "pillow.jpg", *source_paths
        )
        seconds, peak_mb = measure_remove_command(
            source_paths, output_directory, "--report", report_path
        )
        photo_reports = json.loads(report_path.read_text())["photos"]
        small_batch = source_paths[:SMALL_BATCH_SIZE]
        serial_seconds, _ = measure_remove_command(small_batch, output_directory, "--workers", 1)
        parallel_seconds, small_peak_mb = measure_remove_command(
            small_batch, output_directory, "--workers", 2
        )
    report = Report()
    repaired_count = sum(row["status"] == "repaired" for row in photo_reports)
    report.check_minimum("Photos repaired", repaired_count, options.count)
    report.check_maximum(
        f"{seconds:.0f} s over Pillow's {pillow_seconds:.0f} s", seconds / pillow_seconds, 8
    )
    report.check_minimum("Two workers over one", serial_seconds / parallel_seconds, 1.7)
    report.check_maximum(
        f"{peak_mb:.0f} MB over {small_peak_mb:.0f} MB at {SMALL_BATCH_SIZE} photos",
        peak_mb / small_peak_mb,
        1.1,
    )
    report.finish()


if __name__ == "__main__":
    main()
