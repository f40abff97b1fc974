"""The public function that clones or heals a region of an array."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from inpaint_studio.core.arrays import Pixels, validate_image, validate_mask
from inpaint_studio.core.errors import InputError
from inpaint_studio.core.masks.regions import MaskRegion
from inpaint_studio.core.retouch.cloning import Offset, clamp_offset, compute_cloned_values


def clone_region(
    image: ArrayLike, mask: ArrayLike, offset: Sequence[int], *, heal: bool = True
) -> Pixels:
    """Replace the masked pixels of an image with those at an offset from them.

    Parameters
    ----------
    image : array_like
        (H, W) or (H, W, C), of uint8, uint16 or float. All channels are treated alike.
    mask : array_like
        (H, W), true or non-zero at the pixels to replace.
    offset : (int, int)
        The (rows, columns) from a masked pixel to its source. Sources are read from `image` as
        it is given, also where they are masked themselves.
    heal : bool
        Whether to keep only the source's texture, and take brightness and colour from the
        pixels around `mask` by Poisson blending [1]_. Otherwise the copy is exact.

    Returns
    -------
    ndarray
        A copy of `image`, with its shape and dtype, that is bit-identical outside `mask`.

    Raises
    ------
    InputError
        If an argument is invalid, or the source of a masked pixel is outside `image`.

    References
    ----------
    .. [1] Pérez, Gangnet and Blake, "Poisson Image Editing", 2003.

    Examples
    --------
    >>> image = np.array([[10, 10, 99, 10, 50, 53, 50]], np.uint8)
    >>> clone_region(image, image == 99, (0, 3))
    array([[10, 10, 13, 10, 50, 53, 50]], dtype=uint8)
    """
    pixels = validate_image(image)
    region = MaskRegion.from_mask(validate_mask(mask, pixels))
    source_offset = _validate_offset(offset)
    if heal not in (True, False):
        raise InputError(f"heal must be True or False, not {heal!r}")
    result = pixels.copy()
    if region:
        nearest_offset = clamp_offset(region.box, source_offset, pixels.shape)
        if nearest_offset != source_offset:
            raise InputError(
                f"offset {source_offset} puts part of the source outside the image; "
                f"the nearest valid offset is {nearest_offset}"
            )
        values = compute_cloned_values(pixels, region, source_offset, heal)
        result[region.box.slices][region.mask] = values
    return result.reshape(np.shape(image))


def _validate_offset(offset: Sequence[int]) -> Offset:
    values = np.asarray(offset, object)
    if values.shape != (2,) or not all(isinstance(value, int | np.integer) for value in values):
        raise InputError(f"offset must be two integers (rows, columns), not {offset!r}")
    return int(values[0]), int(values[1])
