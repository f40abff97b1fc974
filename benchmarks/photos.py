"""Clean test photos. None of them is in the detector's training set."""

from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from skimage import data

from inpaint_studio.core.arrays import Pixels


def _read_photo(path: Path) -> Pixels:
    return np.asarray(ImageOps.exif_transpose(Image.open(path)).convert("RGB"))


def load_small_photos(directory: Path | None) -> list[Pixels]:
    if directory:
        return [
            _read_photo(path)
            for path in sorted(directory.iterdir())
            if path.suffix in (".png", ".jpg")
        ]
    return [data.astronaut(), data.coffee(), data.stereo_motorcycle()[0]]


def extend_by_mirroring(photo: Pixels, height: int, width: int) -> Pixels:
    """Pad or crop `photo` to `height` x `width`. Mirroring preserves the scale of its detail."""
    padding = [(0, max(height - len(photo), 0)), (0, max(width - photo.shape[1], 0)), (0, 0)]
    return np.pad(photo, padding, "symmetric")[:height, :width].copy()


def load_large_photo(path: Path | None) -> Pixels:
    if path:
        return _read_photo(path)
    upsampled = np.asarray(Image.fromarray(data.coffee()).resize((1800, 1200), Image.LANCZOS))
    noise = np.random.default_rng(0).normal(0, 2, (3000, 4000, 1))
    return (extend_by_mirroring(upsampled, 3000, 4000) + noise).clip(0, 255).astype(np.uint8)


def encode_jpeg(photo: Pixels) -> BytesIO:
    buffer = BytesIO()
    Image.fromarray(photo).save(buffer, "JPEG", quality=90)
    return buffer
