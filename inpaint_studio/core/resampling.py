"""Changing the size of images and planes by whole factors."""

import numpy as np
from PIL import Image

from inpaint_studio.core.arrays import Floats, Mask, Pixels


def downsample_image(image: Pixels, factor: int) -> Pixels:
    """Average blocks of `factor` pixels a side. `image` is uint8 RGB or a float32 plane."""
    return image if factor == 1 else np.asarray(Image.fromarray(image).reduce(factor))


def downsample_mask(mask: Mask, factor: int) -> Mask:
    """True for each block of `factor` pixels a side that has a true pixel."""
    for axis in (0, 1):
        mask = np.logical_or.reduceat(mask, range(0, mask.shape[axis], factor), axis)
    return mask


def upsample_bilinear(plane: Floats, factor: int, shape: tuple[int, ...]) -> Floats:
    """Enlarge `plane` by `factor`, and crop it to `shape`."""
    if factor == 1:
        return plane[: shape[0], : shape[1]]
    source_box = (0, 0, shape[1] / factor, shape[0] / factor)
    image = Image.fromarray(plane.astype(np.float32))
    return np.asarray(image.resize((shape[1], shape[0]), Image.Resampling.BILINEAR, source_box))
