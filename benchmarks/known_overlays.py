"""Removal of a logo whose file is known or is estimated, beside FSR fast with the true mask."""

import tracemalloc
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import data

from benchmarks import logos, photos
from benchmarks.damage import Case
from benchmarks.measuring import (
    MEGABYTE,
    Report,
    create_parser,
    create_temporary_directory,
    measure_median_seconds,
)
from benchmarks.overlays import recode_jpeg
from benchmarks.peers import inpaint_fsr_fast
from inpaint_studio import estimate_overlay, remove_overlay
from inpaint_studio.core.arrays import Pixels
from inpaint_studio.core.events import run_to_completion
from inpaint_studio.core.unblending.matting.images import NormalizedImage
from inpaint_studio.core.unblending.matting.pattern import estimate_pattern_steps
from inpaint_studio.files.decoded_image import DecodedImage
from inpaint_studio.workflows import known_overlays

TARGETS_DB = {"With the logo's file": (40, 6), "Estimated from 12 photos": (35, 5)}  # PSNR, lead
OPACITY_RANGE = (0.3, 0.9)
SHARED_PHOTO_COUNT = 12
LINEAR_BLEND_FRACTION = 0.25
MAX_FIT_DECODES = 10
MAX_MEMORY_GROWTH = 1.1


def load_photos(directory: Path | None) -> list[Pixels]:
    """Return at least 12 photos. Too few are turned to give more, and to give portraits."""
    originals = photos.load_small_photos(directory)
    if not directory:
        originals += [data.chelsea(), data.rocket(), data.immunohistochemistry()]
    turned = [np.rot90(photo, turn).copy() for turn in range(4) for photo in originals]
    return turned[: max(SHARED_PHOTO_COUNT, len(originals))]


def create_known_case(photo: Pixels, logo: Image.Image, rng: Random) -> Case:
    resized = logos.resize_logo(logo, int(photo.shape[1] * rng.uniform(0.25, 0.6)), rng)
    origin = (
        rng.randint(0, len(photo) - resized.height),
        rng.randint(0, photo.shape[1] - resized.width),
    )
    is_linear = rng.random() < LINEAR_BLEND_FRACTION
    return logos.composite_logo(photo, resized, origin, rng.uniform(*OPACITY_RANGE), is_linear)


def create_shared_cases(
    clean_photos: Sequence[Pixels], logo: Image.Image, rng: Random
) -> list[Case]:
    """Anchor one logo to a corner, an edge or the centre of each photo."""
    min_width = min(photo.shape[1] for photo in clean_photos)
    resized = logos.resize_logo(logo, int(min_width * rng.uniform(0.5, 0.8)), rng)
    anchor = np.array([rng.choice((0, 0.5, 1)), rng.choice((0, 0.5, 1))])
    inset = rng.randint(8, 28)
    opacity = rng.uniform(*OPACITY_RANGE)
    cases = []
    for photo in clean_photos:
        free_space = np.subtract(photo.shape[:2], resized.size[::-1]) - 2 * inset
        top, left = (inset + anchor * free_space).astype(int)
        cases.append(logos.composite_logo(photo, resized, (top, left), opacity))
    return cases


def compress_case(case: Case) -> Case:
    return Case(recode_jpeg(case.clean), recode_jpeg(case.damaged), case.mask)


def compute_overlay_psnr(case: Case, result: Pixels) -> float:
    """Divide the error of the whole photo by the overlay's area, so that harm counts too."""
    squared_error = np.square(np.float32(case.clean) - result).mean(axis=2).sum()
    return float(10 * np.log10(255**2 * case.mask.sum() / max(squared_error, 1)))


def measure_psnr(case: Case, overlay: Pixels) -> float:
    return compute_overlay_psnr(case, remove_overlay(case.damaged, overlay=overlay, texture=0))


def measure_lead(case: Case, overlay: Pixels) -> float:
    mask = ndimage.binary_dilation(case.mask)
    filled = np.where(mask[..., None], inpaint_fsr_fast(case.damaged, mask), case.damaged)
    return measure_psnr(case, overlay) - compute_overlay_psnr(case, filled)


def measure_style(style: str, clean_photos: list[Pixels], rng: Random) -> list[float]:
    """Return the lossless PSNR and the JPEG lead with the file, and then with an estimate."""
    logo = logos.draw_logo(style, rng)
    sample = rng.sample(clean_photos, SHARED_PHOTO_COUNT)
    known_cases = [create_known_case(photo, logo, rng) for photo in sample]
    shared_cases = create_shared_cases(sample, logo, rng)
    figures = []
    for cases, is_estimated in ((known_cases, False), (shared_cases, True)):
        for measure, delivered in (
            (measure_psnr, cases),
            (measure_lead, [*map(compress_case, cases)]),
        ):
            images = [case.damaged for case in delivered]
            overlay = estimate_overlay(images) if is_estimated else np.asarray(logo)
            figures.append(float(np.mean([measure(case, overlay) for case in delivered])))
    return figures


def check_fit_speed(report: Report, photo: Pixels, rng: Random) -> None:
    logo = logos.draw_logo("shadowed", rng)
    resized = logos.resize_logo(logo, photo.shape[1] // 4, rng)
    origin = len(photo) - resized.height - 80, photo.shape[1] - resized.width - 80
    file = photos.encode_jpeg(logos.composite_logo(photo, resized, origin, 0.6).damaged)
    image = DecodedImage.from_pixels(np.asarray(Image.open(file)))

    def fit_logo() -> object:
        return run_to_completion(known_overlays.fit_overlay_steps(image, image.pixels, logo))

    report.check_minimum("12 MP: the logo is found", bool(fit_logo()), 1)
    seconds = measure_median_seconds(fit_logo)
    decode_seconds = measure_median_seconds(lambda: Image.open(file).load())
    name = f"12 MP: fitting the logo, {seconds:.2f} s in decodes"
    report.check_maximum(name, seconds / decode_seconds, MAX_FIT_DECODES)
    clean = NormalizedImage(photo)
    seconds = measure_median_seconds(lambda: run_to_completion(estimate_pattern_steps(clean)))
    name = f"12 MP: search for a pattern in vain, {seconds:.2f} s in decodes"
    report.check_maximum(name, seconds / decode_seconds, 1)


def check_memory_growth(report: Report, clean_photos: list[Pixels], rng: Random) -> None:
    cases = create_shared_cases(clean_photos, logos.draw_logo("white", rng), rng)
    peaks = []
    with create_temporary_directory() as directory:
        paths = [directory / f"{index}.jpg" for index in range(len(cases))]
        for path, case in zip(paths, cases, strict=True):
            Image.fromarray(case.damaged).save(path, quality=90)
        for photo_count in (24, 600):
            inputs = sorted(islice(cycle(paths), photo_count))
            tracemalloc.start()
            run_to_completion(known_overlays.estimate_overlay_from_files_steps(inputs))
            peaks.append(tracemalloc.get_traced_memory()[1] / MEGABYTE)
            tracemalloc.stop()
    name = f"Estimate's peak memory for 600 photos over that for 24, {peaks[0]:.0f} MB"
    report.check_maximum(name, peaks[1] / peaks[0], MAX_MEMORY_GROWTH)


def main() -> None:
    options = create_parser(__doc__).parse_args()
    report = Report()
    rng = Random(options.seed)
    clean_photos = load_photos(options.photos)
    report.print_header(
        "Logo", "File: lossless dB", "JPEG lead", "Estimate: lossless dB", "JPEG lead"
    )
    rows = []
    for style in logos.LOGO_STYLES:
        rows.append(measure_style(style, clean_photos, rng))
        report.print_row(style, *rows[-1])
    means = np.mean(rows, axis=0).reshape(2, 2)
    for (name, targets), figures in zip(TARGETS_DB.items(), means, strict=True):
        report.check_minimum(f"{name}: lossless, dB", figures[0], targets[0])
        report.check_minimum(f"{name}: JPEG, lead over FSR in dB", figures[1], targets[1])
    logo = np.asarray(logos.draw_logo("white", rng))
    changed_count = sum((remove_overlay(x, overlay=logo) != x).any() for x in clean_photos)
    report.check_maximum("Photos without the logo that changed", changed_count, 0)
    check_fit_speed(report, photos.load_large_photo(options.large), rng)
    check_memory_growth(report, clean_photos[:SHARED_PHOTO_COUNT], rng)
    report.finish()


if __name__ == "__main__":
    main()
