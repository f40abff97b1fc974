"""Quality selection for formats whose whole image must be encoded again."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from inpaint_studio.core.arrays import Pixels, get_white_level

TARGET_PSNR_DB = 44
TILE_SIZE = 256  # pixels; tiles are up to twice as large, so that none is a sliver
TILE_ALIGNMENT = 64  # pixels; keeps a probe on the codec's block grid


def encode_to_target_psnr(
    pixels: Pixels,
    qualities: Sequence[int],
    encode: Callable[[Pixels, int], bytes],
    decode: Callable[[bytes], Pixels],
    peak_value: float = 0,
) -> tuple[bytes, list[str]]:
    """Encode at the first of `qualities` at which every tile reaches `TARGET_PSNR_DB`.

    Qualities that fail on the most textured tile are skipped without encoding the whole image.
    Returns the file, and a note if even the last quality is below the target.
    """
    peak_value = peak_value or get_white_level(pixels.dtype)
    tiles = list(_list_tiles(pixels))

    def measure_psnr(original: Pixels, data: bytes) -> float:
        decoded = np.atleast_3d(decode(data))
        error = max(_measure_error(original[tile], decoded[tile]) for tile in _list_tiles(original))
        return 10 * math.log10(peak_value**2 / error) if error else math.inf

    probe = np.ascontiguousarray(max((pixels[tile] for tile in tiles), key=_measure_texture))
    for quality in qualities[:-1]:
        if len(tiles) == 1 or measure_psnr(probe, encode(probe, quality)) >= TARGET_PSNR_DB:
            data = encode(pixels, quality)
            if measure_psnr(pixels, data) >= TARGET_PSNR_DB:
                return data, []
    data = encode(pixels, qualities[-1])
    psnr = measure_psnr(pixels, data)
    note = f"Lossy encoding reaches only {math.floor(min(psnr, TARGET_PSNR_DB))} dB; PNG is exact."
    return data, [note] if psnr < TARGET_PSNR_DB else []


def _list_tiles(pixels: Pixels) -> Iterator[tuple[slice, slice]]:
    def split_axis(length: int) -> Iterator[slice]:
        count = max(length // TILE_SIZE, 1)
        starts = (length * i // count // TILE_ALIGNMENT * TILE_ALIGNMENT for i in range(count))
        return itertools.starmap(slice, itertools.pairwise([*starts, length]))

    return itertools.product(split_axis(pixels.shape[0]), split_axis(pixels.shape[1]))


def _measure_error(original: Pixels, decoded: Pixels) -> float:
    """Return the mean squared error. An encoder may omit an opaque alpha channel."""
    channel_count = min(original.shape[2], decoded.shape[2])
    difference = decoded[..., :channel_count].astype(np.float32) - original[..., :channel_count]
    return float(np.mean(difference**2))


def _measure_texture(tile: Pixels) -> float:
    return float(abs(np.diff(tile[::4].astype(np.float32), axis=1)).sum() / tile.size)
