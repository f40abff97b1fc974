"""Detail and speed of the fill in wide holes, compared with PatchMatch."""

from functools import partial

import numpy as np
from scipy import ndimage

from benchmarks import photos
from benchmarks.measuring import Report, create_parser, measure_median_seconds, time_call
from benchmarks.removals import inpaint_patchmatch
from inpaint_studio import inpaint
from inpaint_studio.core.arrays import Floats, Mask, Pixels

DETAIL_SCALES = (1, 2, 4, 8)  # pixels
AMPLITUDE_FLOOR = 0.05  # grey levels; keeps the ratios finite in flat areas
# Half of a hole's height and width, as fractions of the photo's longer side.
HOLE_RADII = {"box": (1 / 32, 1 / 7), "ellipse": (1 / 8, 1 / 16)}
HOLES_PER_PHOTO = 4
LARGE_SHAPE = (4000, 6000)
LARGE_HOLE_SIZE = 400  # pixels


def create_mask(shape: tuple[int, ...], kind: str, rng: np.random.Generator) -> Mask:
    centre = rng.uniform(0.25, 0.75, 2) * shape[:2]
    radii = np.multiply(HOLE_RADII[kind], max(shape))
    positions = (np.moveaxis(np.indices(shape[:2]), 0, 2) - centre) / radii
    return np.linalg.norm(positions, np.inf if kind == "box" else 2, axis=2) <= 1


def measure_detail(image: Pixels, mask: Mask) -> Floats:
    """Return the mean band-pass amplitude in `mask` at each of `DETAIL_SCALES`."""
    levels = [ndimage.gaussian_filter(image.mean(axis=2), std) for std in (0, *DETAIL_SCALES)]
    return abs(np.diff(levels, axis=0))[:, mask].mean(axis=1) + AMPLITUDE_FLOOR


def compare_with_patchmatch(report: Report, cases: list[tuple[Pixels, Mask]], kind: str) -> None:
    scores = {}
    for name, inpainter in {"PatchMatch": inpaint_patchmatch, "Defaults": inpaint}.items():
        log_ratios = []
        durations = []
        for photo, mask in cases:
            result, seconds = time_call(inpainter, photo * ~mask[..., None], mask)
            log_ratios.append(np.log(measure_detail(result, mask) / measure_detail(photo, mask)))
            durations.append(seconds)
        scores[name] = np.exp(np.mean(log_ratios, axis=0)), np.mean(durations)
        report.print_row(kind, name, *scores[name][0], scores[name][1])
    ratios, seconds = scores["Defaults"]
    report.check_minimum(f"{kind}: lowest detail", ratios.min(), 0.8)
    report.check_maximum(f"{kind}: highest detail", ratios.max(), 1.25)
    report.check_minimum(f"{kind}: speed-up", scores["PatchMatch"][1] / seconds, 2)


def time_large_hole(report: Report, photo: Pixels) -> None:
    photo = photos.extend_by_mirroring(photo, *LARGE_SHAPE)
    mask = np.zeros(LARGE_SHAPE, bool)
    mask[1500 : 1500 + LARGE_HOLE_SIZE, 2000 : 2000 + LARGE_HOLE_SIZE] = True
    plain_seconds, default_seconds = (
        measure_median_seconds(partial(inpaint, photo, mask, texture=amount), 3)
        for amount in (0, 1)
    )
    report.print_header("Seconds", "texture=0", "Defaults")
    report.print_row(f"{LARGE_HOLE_SIZE} pixels on 24 megapixels", plain_seconds, default_seconds)
    report.check_maximum("Large hole: time, in plain fills", default_seconds / plain_seconds, 2)


def main() -> None:
    options = create_parser(__doc__).parse_args()
    report = Report()
    rng = np.random.default_rng(options.seed)
    clean_photos = photos.load_small_photos(options.photos)
    inpaint(clean_photos[0], create_mask(clean_photos[0].shape, "ellipse", rng))  # compiles
    report.print_header("Hole", "Method", *(f"Detail at {s}" for s in DETAIL_SCALES), "Seconds")
    for kind in HOLE_RADII:
        cases = [
            (photo, create_mask(photo.shape, kind, rng))
            for photo in clean_photos
            for _ in range(1 if options.photos else HOLES_PER_PHOTO)
        ]
        compare_with_patchmatch(report, cases, kind)
    time_large_hole(report, photos.load_large_photo(options.large))
    report.finish()


if __name__ == "__main__":
    main()
