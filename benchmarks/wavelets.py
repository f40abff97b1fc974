"""The beta-process papers' experiments on freely licensed images, and the scaling of their cost."""

from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage import color, data

from benchmarks import photos
from benchmarks.measuring import (
    PICTURE_DIRECTORY,
    Report,
    compute_psnr,
    measure_time_and_memory,
    time_call,
)
from inpaint_studio import inpaint, wavelet
from inpaint_studio.core.arrays import Floats
from inpaint_studio.core.wavelet import groups

IMAGE_SIZE = 256  # pixels
LARGE_ASPECT_RATIO = 1.5
TITLE_HEIGHT = 22  # pixels
METHOD_TITLES = {"tv": "TV", "beta-process": "Beta process", "refined": "Refined"}
GREY_IMAGE_NAMES = ("astronaut", "coffee", "chelsea", "rocket", "brick", "coins", "moon")


def draw_shapes() -> Floats:
    image = Image.new("L", (IMAGE_SIZE, IMAGE_SIZE), 40)
    draw = ImageDraw.Draw(image)
    draw.rectangle((30, 30, 120, 110), 200)
    draw.circle((180, 80), 45, 120)
    draw.polygon([(40, 225), (130, 135), (150, 230)], 250)
    draw.rectangle((175, 160, 230, 225), 150)
    return np.float32(image)


def draw_bar() -> Floats:
    image = np.full((IMAGE_SIZE, IMAGE_SIZE), 50, np.float32)
    image[122:134, 30:226] = 220
    return image


def recover_mosaic(size: int, method: str) -> None:
    reference = np.float32(
        photos.extend_by_mirroring(data.camera()[100:356, 150:406, None], size, size)
    )
    loss_mask = wavelet.lose(reference.shape, 1)
    wavelet.recover(wavelet.decompose(reference, 1), loss_mask, 1, method=method)


def benchmark_recovery(report: Report) -> None:
    experiments = {
        "Geometric drawing": (draw_shapes(), "random"),
        "Portrait": (data.astronaut()[:IMAGE_SIZE, 100 : 100 + IMAGE_SIZE].mean(axis=2), "random"),
        "Low contrast": (np.float32(data.moon()[::2, ::2]), "random"),
        "Connectivity": (draw_bar(), "region"),
    }
    figure = Image.new(
        "L", (5 * (IMAGE_SIZE + 4), len(experiments) * (IMAGE_SIZE + TITLE_HEIGHT)), 255
    )
    report.print_header("dB, seconds", "Damaged", *METHOD_TITLES.values())
    for row, (name, (reference, pattern)) in enumerate(experiments.items()):
        loss_mask = wavelet.lose(reference.shape, 1, pattern=pattern)
        received = wavelet.decompose(reference, 1) * ~loss_mask
        panels = {name: reference, "Damaged": wavelet.reconstruct(received, 1).clip(0, 255)}
        cells: list[object] = [compute_psnr(reference, panels["Damaged"])]
        for method, title in METHOD_TITLES.items():
            image, seconds = time_call(wavelet.recover, received, loss_mask, 1, method=method)
            panels[title] = image.clip(0, 255)
            cells.append(f"{compute_psnr(reference, panels[title]):.2f}, {seconds:.1f}")
        report.print_row(name, *cells)
        for column, (title, image) in enumerate(panels.items()):
            left, top = column * (IMAGE_SIZE + 4), row * (IMAGE_SIZE + TITLE_HEIGHT)
            ImageDraw.Draw(figure).text((left + 2, top + 3), title, 0, ImageFont.load_default(15))
            figure.paste(Image.fromarray(np.uint8(image + 0.5)), (left, top + TITLE_HEIGHT))
    figure.save(PICTURE_DIRECTORY / "wavelets.webp", quality=90)


def load_grey_centre_crop(name: str) -> Floats:
    photo = getattr(data, name)()
    grey = photo if photo.ndim == 2 else np.round(255 * color.rgb2gray(photo))
    top, left = (length // 2 - IMAGE_SIZE // 2 for length in grey.shape)
    return np.float32(grey[top : top + IMAGE_SIZE, left : left + IMAGE_SIZE])


def benchmark_pixel_loss(report: Report) -> None:
    """The targets are the PSNRs that prototypes of both methods reached on the same inputs."""
    report.print_header("80% of pixels lost, dB", *GREY_IMAGE_NAMES, "Mean")
    for method, target in (("beta-process", 30.26), ("refined", 32.22)):
        psnrs = []
        for seed, reference in enumerate(map(load_grey_centre_crop, GREY_IMAGE_NAMES)):
            loss_mask = np.random.default_rng(seed).random(reference.shape) < 0.8
            filled = inpaint(reference * ~loss_mask, loss_mask, method=method)
            psnrs.append(compute_psnr(reference, filled.clip(0, 255)))
        report.print_row(METHOD_TITLES[method], *psnrs, np.mean(psnrs))
        report.check_minimum(f"{METHOD_TITLES[method]}, 80% of pixels lost", np.mean(psnrs), target)


def measure_recovery(size: int, method: str) -> tuple[float, float]:
    recover_mosaic(32, method)
    return measure_time_and_memory(lambda: recover_mosaic(size, method))


def benchmark_scaling(report: Report) -> None:
    sizes = (256, 1024, 2048)
    report.print_header("Seconds, MB", *(f"{size} x {size}" for size in sizes))
    for method, title in METHOD_TITLES.items():
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as executor:
            costs = np.array(list(executor.map(measure_recovery, sizes, [method] * len(sizes))))
        report.print_row(title, *(f"{seconds:.1f}, {peak_mb:.0f}" for seconds, peak_mb in costs))
        costs_per_pixel = costs / np.square(sizes)[:, None]
        for name, values in zip(("time", "memory"), costs_per_pixel.T, strict=True):
            report.check_maximum(
                f"{title}: {name} per pixel, over that at 256", max(values[1:]) / values[0], 1.25
            )


def measure_large_recovery(
    megapixels: float, round_count: int | None
) -> tuple[float, float, float]:
    """Return the seconds, the megabytes including the result, and the PSNR of a colour recovery."""
    if round_count:
        schedule = groups.PARAMETERS.schedule
        schedule = replace(
            schedule,
            patch_sizes=schedule.patch_sizes[:round_count],
            averaged_round_count=min(round_count, schedule.averaged_round_count),
        )
        groups.PARAMETERS = replace(groups.PARAMETERS, schedule=schedule)
    recover_mosaic(32, "refined")
    height = round((megapixels * 1e6 / LARGE_ASPECT_RATIO) ** 0.5)
    width = round(height * LARGE_ASPECT_RATIO)
    reference = np.float32(photos.extend_by_mirroring(data.coffee(), height, width))
    coefficients = wavelet.decompose(reference, 1)
    loss_mask = wavelet.lose(reference.shape, 1)
    results = []
    seconds, peak_mb = measure_time_and_memory(
        lambda: results.append(wavelet.recover(coefficients, loss_mask, 1))
    )
    return seconds, peak_mb, compute_psnr(reference, results[0].clip(0, 255))


def benchmark_large_sizes(report: Report, sizes: list[float], round_count: int | None) -> None:
    for megapixels in sizes:
        with ProcessPoolExecutor(1) as executor:
            future = executor.submit(measure_large_recovery, megapixels, round_count)
        seconds, peak_mb, psnr = future.result()
        title = f"{megapixels:g} megapixels, {seconds:.0f} s, {psnr:.2f} dB: peak MB"
        report.check_maximum(title, peak_mb, 1000)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--growth", action="store_true", help="also measure the scaling of cost")
    parser.add_argument(
        "--megapixels", type=float, nargs="+", help="only measure refined recovery at these sizes"
    )
    parser.add_argument(
        "--rounds",
        type=int,
        help="with --megapixels: stop early; the first round needs most memory",
    )
    options = parser.parse_args()
    report = Report()
    if options.megapixels:
        benchmark_large_sizes(report, options.megapixels, options.rounds)
        report.finish()
        return
    for method in METHOD_TITLES:
        recover_mosaic(32, method)  # compiles the kernels
    benchmark_recovery(report)
    benchmark_pixel_loss(report)
    if options.growth:
        benchmark_scaling(report)
    report.finish()


if __name__ == "__main__":
    main()
