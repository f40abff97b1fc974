"""The array types of the core, and the validation of arrays at the API boundary."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inpaint_studio.core.errors import InputError

Floats = NDArray[np.floating[Any]]  # float32 wherever speed matters
Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Pixels = NDArray[Any]  # uint8, uint16 or float, as stored in the photo

OUTLIER_DIVISOR = 200  # 1/200 of the values at each end is left out of a range estimate
ROWS_PER_STRIP = 32


def validate_image(image: ArrayLike) -> Pixels:
    """Validate `image` and return it as (H, W, C), without a copy."""
    pixels = np.asarray(image)
    if pixels.ndim not in (2, 3) or pixels.size == 0:
        raise InputError(f"image must have the shape (H, W) or (H, W, C), not {pixels.shape}")
    if pixels.dtype.kind != "f" and pixels.dtype.str[1:] not in ("u1", "u2"):
        raise InputError(f"image must have the dtype uint8, uint16 or float, not {pixels.dtype}")
    return np.atleast_3d(pixels)


def validate_mask(mask: ArrayLike, image: Pixels, name: str = "mask") -> Mask:
    """Validate `mask` against the size of `image`, and return it as booleans."""
    mask_array = np.asarray(mask)
    if mask_array.ndim != 2:
        raise InputError(f"the {name} must have the shape (H, W), not {mask_array.shape}")
    if mask_array.shape != image.shape[:2]:
        raise InputError(
            f"the {name} is {mask_array.shape[1]}x{mask_array.shape[0]} pixels, "
            f"but the photo is {image.shape[1]}x{image.shape[0]}"
        )
    return mask_array.astype(bool, copy=False)


def get_white_level(dtype: np.dtype[Any]) -> float:
    return 1.0 if dtype.kind == "f" else float(np.iinfo(dtype).max)


def quantise_values(values: NDArray[Any], dtype: np.dtype[Any]) -> Pixels:
    """Round and clip `values` to the nearest ones that `dtype` can represent."""
    if dtype.kind == "f":
        limit = np.finfo(dtype).max
        return values.astype(np.result_type(values, dtype)).clip(-limit, limit).astype(dtype)
    return np.asarray(np.rint(values).clip(0, get_white_level(dtype)), dtype)


def estimate_value_range(values: NDArray[Any]) -> tuple[np.floating[Any], np.floating[Any]]:
    """Estimate a robust minimum and a non-zero span, for normalizing `values` to about 0 to 1."""
    float_type = np.result_type(values, np.float32).type
    if not values.size:
        return float_type(0), float_type(1)
    sorted_values = np.sort(values, axis=None).astype(float_type)
    outlier_count = len(sorted_values) // OUTLIER_DIVISOR
    low = sorted_values[outlier_count]
    high = sorted_values[-1 - outlier_count]
    return low, high - low or sorted_values[-1] - sorted_values[0] or abs(low) or float_type(1)


def find_changed_pixels(first: Pixels, second: Pixels) -> Mask:
    """Return where two (H, W, C) images differ bitwise, so that NaN equals NaN."""
    changed_mask = np.zeros(first.shape[:2], bool)
    unsigned_dtype = f"u{first.itemsize}"
    for top in range(0, len(first), ROWS_PER_STRIP):
        rows = slice(top, top + ROWS_PER_STRIP)
        unequal = first[rows].view(unsigned_dtype) != second[rows].view(unsigned_dtype)
        if unequal.any():
            for plane in np.moveaxis(unequal, 2, 0):
                changed_mask[rows] |= plane
    return changed_mask


def convert_to_uint8(values: Pixels, low: float = 0, span: float = 1) -> Pixels:
    """Convert to uint8. For floats, `low` maps to 0 and `low + span` to 255."""
    if values.dtype.kind == "f":
        scaled = (values.astype(np.float32).clip(low, low + span) - low) * np.float32(255 / span)
        return quantise_values(np.nan_to_num(scaled), np.dtype(np.uint8))
    return values if values.itemsize == 1 else (values >> 8).astype(np.uint8)
