"""One-click removal of overlays, beside FSR fast with the true mask."""

from functools import partial

import numpy as np
from PIL import Image, ImageOps
from scipy import ndimage

from benchmarks import damage, photos
from benchmarks.damage import Case, DamageGenerator
from benchmarks.measuring import Report, create_parser, measure_median_seconds, time_call
from benchmarks.peers import inpaint_fsr_fast
from inpaint_studio import detect_mask, remove_overlay
from inpaint_studio.core.arrays import Pixels

MIN_LEADS_DB = {  # lossless, JPEG and reupload
    "caption": (1, 2, 2),
    "stamp": (1.5, 4, 5),
    "outlined": (0.5, 2, 2),
    "glowing": (3, 3, 3),
    "translucent": (5, 5, 4),
    "banner": (5, 5, 5),
}
REUPLOAD_SCALE = 0.8
MAX_SEARCH_DECODES = 20


def recode_jpeg(image: Pixels) -> Pixels:
    return np.asarray(Image.open(photos.encode_jpeg(image)))


def resize_image(image: Pixels, method: Image.Resampling = Image.Resampling.LANCZOS) -> Pixels:
    return np.asarray(ImageOps.scale(Image.fromarray(image), REUPLOAD_SCALE, method))


def list_deliveries(case: Case) -> list[Case]:
    """The case as it is, saved as a JPEG, and that JPEG resized and saved again."""
    clean, damaged = recode_jpeg(case.clean), recode_jpeg(case.damaged)
    resized_mask = resize_image(np.uint8(255) * case.mask, Image.Resampling.BOX) > 0
    return [
        case,
        Case(clean, damaged, ndimage.binary_dilation(case.mask)),
        Case(
            recode_jpeg(resize_image(clean)),
            recode_jpeg(resize_image(damaged)),
            ndimage.binary_dilation(resized_mask),
        ),
    ]


def measure_case(case: Case) -> tuple[float, float, float]:
    """Our lead in dB over the whole photo, so that harm counts too; our seconds; and FSR's."""
    result, seconds = time_call(remove_overlay, case.damaged, texture=0)
    peer_result, peer_seconds = time_call(inpaint_fsr_fast, case.damaged, case.mask)
    peer_result = np.where(case.mask[..., None], peer_result, case.damaged)
    error, peer_error = (np.mean((np.float64(case.clean) - x) ** 2) for x in (result, peer_result))
    return 10 * np.log10(peer_error / error), seconds, peer_seconds


def main() -> None:
    options = create_parser(__doc__).parse_args()
    report = Report()
    clean_photos = photos.load_small_photos(options.photos)
    remove_overlay(damage.create_cases(clean_photos, "caption", 0)[0].damaged)  # compiles and loads
    report.print_header("Lead in dB", "Lossless", "JPEG", "Reupload", "Seconds", "FSR's seconds")
    for kind, min_leads in MIN_LEADS_DB.items():
        cases = damage.create_cases(clean_photos, kind, options.seed)
        figures = np.mean([list(map(measure_case, list_deliveries(case))) for case in cases], 0)
        report.print_row(kind, *figures[:, 0], *figures[:, 1:].mean(0))
        report.check_minimum(f"{kind}: least margin, dB", min(figures[:, 0] - min_leads), 0)
    changed_count = sum(detect_mask(photo).any() for photo in clean_photos)
    report.check_maximum("Clean photos with text found", changed_count, len(clean_photos) // 12)
    dust = np.mean([detect_mask(photo, target="scratches").mean() for photo in clean_photos])
    report.check_maximum("Clean pixels marked as scratches, %", 100 * dust, 0.3)

    case = DamageGenerator(photos.load_large_photo(options.large), options.seed).create_case(
        "stamp", size=20
    )
    file = photos.encode_jpeg(case.damaged)
    image = np.asarray(Image.open(file))
    report.check_minimum(
        "12 MP: recall of 20-pixel type", detect_mask(image)[case.mask].mean(), 0.98
    )
    decode_seconds = measure_median_seconds(lambda: Image.open(file).load())
    for target in ("text", "scratches", "sensor-dust"):
        seconds = measure_median_seconds(partial(detect_mask, image, target=target), 3)
        name = f"12 MP: search for {target}, {seconds:.2f} s in decodes"
        report.check_maximum(name, seconds / decode_seconds, MAX_SEARCH_DECODES)
    report.finish()


if __name__ == "__main__":
    main()
