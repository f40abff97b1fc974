"""Removing a matte from a photo of any size and depth, one tile at a time."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from inpaint_studio.core.arrays import Mask, Pixels, convert_to_uint8, quantise_values
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.detection.compression import has_jpeg_blocks
from inpaint_studio.core.events import EventGenerator, Unblended
from inpaint_studio.core.unblending.matting.images import NormalizedImage
from inpaint_studio.core.unblending.matting.matte import Matte
from inpaint_studio.core.unblending.matting.recovery import CONTEXT_MARGIN, recover_photo

MAX_TILE_SIDE = 800  # pixels
JPEG_BLOCK_SIZE = 8


def list_tiles(box: Box) -> list[Box]:
    """Split `box` into tiles of about equal size."""
    rows, columns = (
        np.linspace(start, stop, -((start - stop) // MAX_TILE_SIDE) + 1).astype(int).tolist()
        for start, stop in ((box.top, box.bottom), (box.left, box.right))
    )
    return [
        Box(top, left, bottom, right)
        for top, bottom in pairwise(rows)
        for left, right in pairwise(columns)
    ]


def remove_matte_steps(
    image: NormalizedImage,
    output: Pixels,
    box: Box,
    render_matte: Callable[[Box], Matte],
    texture: float,
    allowed_mask: Mask | None = None,
) -> EventGenerator[Mask]:
    """Write the photo under the matte into `output`, a copy of `image.pixels`.

    Only pixels in both `box` and `allowed_mask` change. Returns the mask that remains to be filled.
    """
    hole_mask = np.zeros(image.box.shape, bool)
    tiles = list_tiles(box)
    for index, tile in enumerate(tiles):
        window = tile.expand(CONTEXT_MARGIN, hole_mask.shape)
        matte = render_matte(window)
        if not matte.support_mask.any():
            continue
        is_jpeg = _has_jpeg_blocks(image, matte)
        recovery = recover_photo(image.read_box(window), matte, texture, is_jpeg)
        inner = tile.relative_to(window).slices
        changed_mask = recovery.changed_mask[inner] & np.isfinite(output[tile.slices][..., 0])
        if allowed_mask is not None:
            changed_mask &= allowed_mask[tile.slices]
        hole_mask[tile.slices] = recovery.hole_mask[inner] & changed_mask
        values = recovery.values[inner][changed_mask] * np.float32(image.span) + image.black
        output[tile.slices][changed_mask] = values = quantise_values(values, output.dtype)
        if len(values):
            rows, columns = np.nonzero(changed_mask)
            yield Unblended((index + 1) / len(tiles), rows + tile.top, columns + tile.left, values)
    return hole_mask


def _has_jpeg_blocks(image: NormalizedImage, matte: Matte) -> bool:
    """Test a crop that lies on the block grid, whichever corner of the photo that starts at."""
    start = np.array(matte.box[:2]) // JPEG_BLOCK_SIZE * JPEG_BLOCK_SIZE
    stop = matte.box[2:] + np.subtract(image.box.shape, matte.box[2:]) % JPEG_BLOCK_SIZE
    box = Box(*start.tolist(), *stop.tolist())
    rgb = np.broadcast_to(convert_to_uint8(image.read_box(box)), (*box.shape, 3))
    return has_jpeg_blocks(np.ascontiguousarray(rgb), matte.crop(box).support_mask)
