"""Quality scores and an error map of the photo against an undamaged reference."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from inpaint_studio.core import quality
from inpaint_studio.core.arrays import Floats, Pixels, get_white_level
from inpaint_studio.core.events import Event, EventGenerator
from inpaint_studio.document.masked_image import MaskedImage
from inpaint_studio.files.disk import FileError
from inpaint_studio.files.photo import Photo

MAX_MAP_SIZE_PIXELS = 2048
SATURATION_ERROR_FRACTION = 0.25  # of the white level; this error is 1 in the map
MAP_PROGRESS_FRACTION = 0.5  # of the job; the scores take the rest


@dataclass(frozen=True, eq=False)
class Comparison:
    reference: Photo
    psnr: float
    ssim: float
    error_map: Floats  # the maximum error in each cell of the photo, from 0 to 1


def compare_images_steps(
    masked_image: MaskedImage, reference: Photo | Path
) -> EventGenerator[Comparison]:
    photo = Photo.open(reference) if isinstance(reference, Path) else reference
    expected = photo.pixels
    actual: Pixels = masked_image.image
    if expected.shape != actual.shape:
        raise FileError(
            photo.path,
            f"a reference must have the photo's shape {actual.shape}, not {expected.shape}",
        )
    white_level = get_white_level(expected.dtype)
    if actual.dtype != expected.dtype:
        actual = actual * np.float32(white_level / get_white_level(actual.dtype))
    cell_size = -(-max(masked_image.shape) // MAX_MAP_SIZE_PIXELS)
    map_rows = []
    for top in range(0, len(expected), cell_size):
        strip = slice(top, top + cell_size)
        column_errors = abs(expected[strip] - actual[strip].astype(np.float32)).max(axis=0)
        cell_starts = np.arange(0, column_errors.size, cell_size * column_errors.shape[1])
        map_rows.append(np.maximum.reduceat(column_errors.ravel(), cell_starts))
        yield Event(MAP_PROGRESS_FRACTION * top / len(expected))
    error_map = np.array(map_rows) / np.float32(SATURATION_ERROR_FRACTION * white_level)
    return Comparison(
        reference=photo,
        psnr=quality.compute_psnr(expected, actual),
        ssim=quality.compute_ssim(expected, actual),
        error_map=np.nan_to_num(error_map).clip(0, 1),
    )
