"""Time and memory of the fill on large photos."""

import sys

import numpy as np
import tifffile
from PIL import Image

from benchmarks import peers, photos
from benchmarks.damage import DamageGenerator
from benchmarks.measuring import (
    MEGABYTE,
    PROGRAM_COMMAND,
    Report,
    create_parser,
    create_temporary_directory,
    measure_median_seconds,
    measure_subprocess,
)
from inpaint_studio import inpaint

INPAINT_SCRIPT = "import sys, numpy, inpaint_studio as s; s.inpaint(*map(numpy.load, sys.argv[1:]))"


def main() -> None:
    options = create_parser(__doc__).parse_args()
    report = Report()
    photo = photos.load_large_photo(options.large)
    cases = {
        kind: DamageGenerator(photo, options.seed).create_case(kind)
        for kind in ("stamp", "caption")
    }
    stamp_mask = cases["stamp"].mask
    inpaint(photo, stamp_mask)  # compiles the kernels
    report.print_header("Damage", "FSR fast, dB", "seconds", "Defaults, dB", "seconds", "Grain")
    for kind, case in cases.items():
        baseline = peers.score_inpainter(peers.inpaint_fsr_fast, [case])
        score = peers.score_inpainter(inpaint, [case])
        report.print_row(
            kind, baseline.psnr, baseline.seconds, score.psnr, score.seconds, score.grain_ratio
        )
        report.check_minimum(f"{kind}: speed-up", baseline.seconds / score.seconds, 4)
        report.check_minimum(f"{kind}: lead, dB", score.psnr - baseline.psnr, 0)
        report.check_maximum(
            f"{kind}: grain, off by a factor", max(score.grain_ratio, 1 / score.grain_ratio), 1.25
        )

    extended_photo = photos.extend_by_mirroring(
        photo, *(round(length * 10**0.5) for length in stamp_mask.shape)
    )
    mask = np.zeros(extended_photo.shape[:2], bool)
    mask[: len(stamp_mask), : stamp_mask.shape[1]] = stamp_mask
    extended_seconds = measure_median_seconds(lambda: inpaint(extended_photo, mask))
    extra_seconds = extended_seconds - measure_median_seconds(lambda: inpaint(photo, stamp_mask))
    copy_seconds = measure_median_seconds(lambda: (extended_photo.copy(), mask.copy()))
    report.check_maximum(
        "Ten times the pixels: extra time, in copies", extra_seconds / copy_seconds, 1
    )

    with create_temporary_directory() as directory:
        np.save(directory / "photo.npy", photo)
        np.save(directory / "mask.npy", cases["caption"].mask)
        _, peak_mb = measure_subprocess(
            sys.executable, "-c", INPAINT_SCRIPT, directory / "photo.npy", directory / "mask.npy"
        )
        report.check_maximum("Caption: peak MB", peak_mb, round(3 * photo.nbytes / MEGABYTE + 500))
        scan = extended_photo[:10_000, :10_000] * np.uint16(257)
        scan_path = directory / "scan.tif"
        tifffile.imwrite(scan_path, scan)
        Image.fromarray(mask[:10_000, :10_000]).save(directory / "mask.png")
        seconds, peak_mb = measure_subprocess(
            *PROGRAM_COMMAND, "remove", scan_path, "--mask", directory / "mask.png"
        )
        title = f"16-bit TIFF of {scan.size / 3e6:.0f} megapixels, in {seconds:.1f} s"
        report.check_maximum(
            f"{title}: peak memory, in photos", peak_mb * MEGABYTE / scan.nbytes, 4
        )
    report.finish()


if __name__ == "__main__":
    main()
