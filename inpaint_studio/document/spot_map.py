"""A band-pass view of the displayed photo, in which faint spots stand out."""

import zlib
from itertools import product

import numpy as np
from scipy import ndimage

from inpaint_studio.core.arrays import Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.document.tile_cache import TileCache

TILE_SIZE_PIXELS = 256
MAX_CACHED_TILE_COUNT = 512
# The widths, in pixels of a pyramid level, of the centre and the surround of each band, and the
# band's gain. The wider band averages more grain away, so it can show a fainter spot.
BANDS = ((3, 13, 1), (7, 35, 2.5))
MARGIN_PIXELS = max(surround_width for _, surround_width, _ in BANDS)
# The mean response around a pixel is subtracted, so that texture is not solid white.
ACTIVITY_WEIGHT = 1.3
CODES_PER_GREY_LEVEL = 6
MIN_THRESHOLD_CODE = 3
MAX_THRESHOLD_CODE = 170


class SpotMap:
    """Computes the contrast of the current pyramid with its surroundings, in tiles, on demand."""

    def __init__(self, tile_cache: TileCache) -> None:
        self._tile_cache = tile_cache
        # By level and tile: the checksum of the pixels that the contrast was computed from, and it.
        self._tiles: dict[tuple[int, Box], tuple[int, Pixels]] = {}

    def get_contrast(self, level_index: int, box: Box) -> Pixels:
        """Return the uint8 contrast in `box` of a level."""
        if len(self._tiles) > MAX_CACHED_TILE_COUNT:
            self._tiles = {}
        level = self._tile_cache.current.levels[level_index]
        top, left, bottom, right = box.downscale(TILE_SIZE_PIXELS)
        contrast = np.empty(box.shape, np.uint8)
        for row, column in product(range(top, bottom), range(left, right)):
            tile = Box(row, column, row + 1, column + 1).scale(TILE_SIZE_PIXELS)
            overlap = tile.intersection(box)
            window = tile.expand(MARGIN_PIXELS, level.shape)
            bgra = level[window.slices].copy()
            checksum = zlib.crc32(bgra.data)
            key = (level_index, tile)
            if key not in self._tiles or self._tiles[key][0] != checksum:
                self._tiles[key] = checksum, _compute_contrast(bgra)
            values = self._tiles[key][1][overlap.relative_to(window).slices]
            contrast[overlap.relative_to(box).slices] = values
        return contrast


def create_threshold_table(threshold: float) -> Pixels:
    """Return the grey level of each contrast code. A lower `threshold`, 0 to 1, shows more."""
    code = MIN_THRESHOLD_CODE * (MAX_THRESHOLD_CODE / MIN_THRESHOLD_CODE) ** threshold
    return np.interp(np.arange(256), [0.7 * code, 1.4 * code], [0, 255]).astype(np.uint8)


def _compute_contrast(bgra: Pixels) -> Pixels:
    grey = bgra @ np.array([1 / 3, 1 / 3, 1 / 3, 0], np.float32)
    contrast = np.zeros_like(grey)
    for centre_width, surround_width, gain in BANDS:
        band = abs(
            ndimage.uniform_filter(grey, centre_width)
            - ndimage.uniform_filter(grey, surround_width)
        )
        band -= ACTIVITY_WEIGHT * ndimage.uniform_filter(band, surround_width)
        np.maximum(contrast, gain * band, out=contrast)
    return np.asarray((CODES_PER_GREY_LEVEL * contrast).clip(0, 255), np.uint8)
