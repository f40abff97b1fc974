"""Reducing an image's size for export, with the metadata that is measured in pixels."""

from dataclasses import replace

import numpy as np
from PIL import Image

from inpaint_studio.core.arrays import Floats, Pixels, quantise_values
from inpaint_studio.files.decoded_image import DecodedImage
from inpaint_studio.files.metadata import dimensions


def compute_export_size(width: int, height: int, max_side: int | None) -> tuple[int, int]:
    """Return the (width, height) whose longer side is at most `max_side`. It is never larger."""
    scale = min((max_side or np.inf) / max(width, height), 1)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def resize_image(decoded_image: DecodedImage, size: tuple[int, int]) -> DecodedImage:
    """Return `decoded_image` resampled to `size`, which is (width, height)."""
    pixels = decoded_image.pixels
    if size == pixels.shape[1::-1]:
        return decoded_image
    scale = max(size) / max(pixels.shape[:2])
    metadata = replace(
        decoded_image.metadata,
        exif=dimensions.resize_exif(decoded_image.metadata.exif, size, scale),
        xmp=dimensions.resize_xmp(decoded_image.metadata.xmp, size, scale),
    )
    resample = _resample_with_alpha if decoded_image.has_alpha else _resample_channels
    return replace(decoded_image, pixels=resample(pixels, size), metadata=metadata)


def _resample_channels(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    planes = (_resample_plane(plane, size) for plane in np.moveaxis(pixels, 2, 0))
    return np.dstack([quantise_values(plane, pixels.dtype) for plane in planes])


def _resample_with_alpha(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    """Weight the colours by alpha, so that those of transparent pixels do not bleed."""
    alpha = pixels[..., -1].astype(np.float32)
    resized_alpha = _resample_plane(alpha, size)
    resized = np.zeros((*resized_alpha.shape, pixels.shape[2]), pixels.dtype)
    resized[..., -1] = quantise_values(resized_alpha.clip(0, alpha.max()), pixels.dtype)
    visible_mask = resized[..., -1] > 0
    for channel in range(pixels.shape[2] - 1):
        weighted = _resample_plane(pixels[..., channel] * alpha, size)
        resized[visible_mask, channel] = quantise_values(
            weighted[visible_mask] / resized_alpha[visible_mask], pixels.dtype
        )
    return resized


def _resample_plane(plane: Pixels, size: tuple[int, int]) -> Floats:
    image = Image.fromarray(plane.astype(np.float32))
    return np.asarray(image.resize(size, Image.Resampling.LANCZOS))
