"""The display pyramids of an image, which are updated tile by tile."""

import time
from collections.abc import Callable
from itertools import product

import numpy as np
from PIL import Image

from inpaint_studio.core.arrays import Pixels, convert_to_uint8
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.events import Event, EventGenerator
from inpaint_studio.files.colour import SrgbConverter
from inpaint_studio.files.decoded_image import DecodedImage

TILE_SIZE_PIXELS = 128
MAX_COARSEST_SIZE_PIXELS = 256  # of the longer side of a pyramid's last level
MASK_BIT = 1
EXCLUSION_BIT = 2

# Returns the current pixels and mask bits of a box.
type TileSource = Callable[[Box], tuple[Pixels, Pixels]]


class DisplayPyramid:
    """Levels that halve in size, of either premultiplied BGRA or one plane of mask bits."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.levels: list[Pixels] = [np.zeros(shape, np.uint8)]
        while max(shape[:2]) > MAX_COARSEST_SIZE_PIXELS:
            shape = (-(-shape[0] // 2), -(-shape[1] // 2), *shape[2:])
            self.levels.append(np.zeros(shape, np.uint8))

    def update_box(self, box: Box, values: Pixels) -> None:
        self.levels[0][box.slices] = values
        for fine_level, coarse_level in zip(self.levels, self.levels[1:], strict=False):
            box = box.downscale(2)
            coarse_level[box.slices] = _downsample_by_two(fine_level[box.scale(2).slices])


def _downsample_by_two(values: Pixels) -> Pixels:
    """Reduce each 2 x 2 block to the mean of its colours, or to the OR of its mask bits."""
    if values.ndim == 3:
        # Pillow averages the four channels of CMYK independently, unlike those of RGBA.
        image = Image.frombytes("CMYK", values.shape[1::-1], values.tobytes())
        return np.asarray(image.reduce(2))
    merged_rows = values[::2].copy()
    merged_rows[: len(values) // 2] |= values[1::2]
    merged_blocks = merged_rows[:, ::2].copy()
    merged_blocks[:, : values.shape[1] // 2] |= merged_rows[:, 1::2]
    return merged_blocks


class TileCache:
    """Pyramids of the original image, the edited image and the mask bits."""

    def __init__(self, decoded_image: DecodedImage) -> None:
        self._original_pixels = decoded_image.pixels
        self._convert_to_srgb = SrgbConverter(decoded_image)
        self.shape = decoded_image.pixels.shape[:2]
        self.has_alpha = decoded_image.has_alpha
        self.original = DisplayPyramid((*self.shape, 4))
        self.current = DisplayPyramid((*self.shape, 4))
        self.mask_bits = DisplayPyramid(self.shape)
        # The value is whether the tile's colours are stale, in addition to its mask bits.
        self._stale_tiles: dict[tuple[int, int], bool] = {}

    def build_steps(self) -> EventGenerator[None]:
        height, width = self.shape
        for top in range(0, height, TILE_SIZE_PIXELS):
            strip = Box(top, 0, min(top + TILE_SIZE_PIXELS, height), width)
            bgra = self._convert_to_bgra(self._original_pixels[strip.slices])
            self.original.update_box(strip, bgra)
            yield Event(top / height)
        for source, target in zip(self.original.levels, self.current.levels, strict=True):
            target[:] = source

    @property
    def is_stale(self) -> bool:
        return bool(self._stale_tiles)

    def invalidate(self, box: Box, include_colours: bool) -> None:
        """Mark the tiles that `box` overlaps as stale."""
        top, left, bottom, right = box.expand(0, self.shape).downscale(TILE_SIZE_PIXELS)
        for tile in product(range(top, bottom), range(left, right)):
            self._stale_tiles[tile] = include_colours or self._stale_tiles.get(tile, False)

    def invalidate_colours(self, box: Box, mask: Pixels) -> None:
        """Mark the tiles as stale in which `mask`, of the shape of `box`, has a non-zero value."""
        top, left, bottom, right = box.downscale(TILE_SIZE_PIXELS)
        for row, column in product(range(top, bottom), range(left, right)):
            tile_box = Box(row, column, row + 1, column + 1).scale(TILE_SIZE_PIXELS)
            if mask[tile_box.intersection(box).relative_to(box).slices].any():
                self._stale_tiles[row, column] = True

    def refresh_tiles(self, source: TileSource, time_budget_seconds: float) -> Box | None:
        """Update stale tiles until the budget is spent, and return their bounding box."""
        deadline = time.perf_counter() + time_budget_seconds
        updated_box = None
        while self._stale_tiles and time.perf_counter() < deadline:
            (row, column), has_stale_colours = self._stale_tiles.popitem()
            tile = Box(row, column, row + 1, column + 1)
            box = tile.scale(TILE_SIZE_PIXELS).expand(0, self.shape)
            pixels, mask_bits = source(box)
            if not np.array_equal(mask_bits, self.mask_bits.levels[0][box.slices]):
                self.mask_bits.update_box(box, mask_bits)
            if has_stale_colours:
                self.current.update_box(box, self._convert_to_bgra(pixels))
            updated_box = updated_box.union(box) if updated_box else box
        return updated_box

    def _convert_to_bgra(self, pixels: Pixels) -> Pixels:
        image = Image.fromarray(self._convert_to_srgb(pixels))
        alpha = Image.fromarray(convert_to_uint8(pixels[..., -1])) if self.has_alpha else 255
        image.putalpha(alpha)
        packed = image.tobytes("raw", "BGRa" if self.has_alpha else "BGRA")
        return np.frombuffer(packed, np.uint8).reshape(*pixels.shape[:2], 4)
