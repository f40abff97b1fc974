"""Invertible mappings between a file's stored samples and pixel values."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from inpaint_studio.core.arrays import Pixels, find_changed_pixels, get_white_level, quantise_values
from inpaint_studio.files.decoded_image import WriteRequest

SampleMapping = Callable[[Pixels], Pixels]  # channels are the last axis


@dataclass(frozen=True)
class Coding:
    decode: SampleMapping
    encode: SampleMapping


@dataclass(frozen=True, eq=False)
class Samples:
    """A file's stored samples. Those of unchanged pixels are written back exactly."""

    stored: Pixels
    codings: tuple[Coding, ...]

    def decode_pixels(self) -> Pixels:
        values = self.stored
        for coding in self.codings:
            values = coding.decode(values)
        return values

    def apply_edit(self, request: WriteRequest) -> Pixels:
        """Return the stored samples, with those of changed pixels encoded again."""
        if not self.codings:
            return request.edited_pixels
        changed_mask = find_changed_pixels(request.original_pixels, request.edited_pixels)
        values = request.edited_pixels[changed_mask]
        for coding in reversed(self.codings):
            values = coding.encode(values)
        stored = self.stored.copy()
        stored[changed_mask] = values
        return stored


def create_palette_coding(palette: Pixels) -> Coding:
    """Map channel 0 through `palette`. An edited pixel takes the nearest entry."""
    is_grey = (palette[:, :3] == palette[:, :1]).all() and palette.shape[1] >= 3
    table = palette[:, 2:] if is_grey else palette
    colour_count = table.shape[1]

    def decode(samples: Pixels) -> Pixels:
        colours = table.take(samples[..., 0], axis=0, mode="clip")
        if samples.shape[-1] == 1:
            return colours
        return np.concatenate([colours, samples[..., 1:]], axis=-1)

    def encode(pixels: Pixels) -> Pixels:
        from scipy.spatial import KDTree

        indices = KDTree(table).query(pixels[:, :colour_count])[1]
        return np.column_stack([indices, pixels[:, colour_count:]])

    return Coding(decode, encode)


def create_depth_coding(bit_depth: int) -> Coding:
    """Scale samples that do not fill their bytes, such as those of 1, 10 or 12 bits."""
    dtype = np.dtype(np.uint8 if bit_depth <= 8 else np.uint16)
    max_sample = 2**bit_depth - 1
    table = quantise_values(np.linspace(0, get_white_level(dtype), max_sample + 1), dtype)
    return Coding(
        lambda samples: table[samples.clip(max=max_sample)],
        lambda pixels: quantise_values(pixels * (max_sample / get_white_level(dtype)), dtype),
    )


def select_depth_codings(bit_depth: int) -> tuple[Coding, ...]:
    return () if bit_depth in (8, 16) else (create_depth_coding(bit_depth),)


def select_alpha_order_codings(alpha_index: int, channel_count: int) -> tuple[Coding, ...]:
    """Return the coding that moves channel `alpha_index` to the end, unless it is there."""
    if alpha_index == channel_count - 1:
        return ()
    order = [*range(alpha_index), *range(alpha_index + 1, channel_count), alpha_index]
    coding = Coding(
        lambda samples: samples.take(order, axis=-1),
        lambda pixels: pixels.take(np.argsort(order), axis=-1),
    )
    return (coding,)


def create_white_is_zero_coding() -> Coding:
    def invert_grey(values: Pixels) -> Pixels:
        inverted = values.copy()
        inverted[..., 0] = values.dtype.type(get_white_level(values.dtype)) - values[..., 0]
        return inverted

    return Coding(invert_grey, invert_grey)


def create_premultiplied_coding(colour_channel_count: int) -> Coding:
    def scale_by_alpha(values: Pixels, exponent: int) -> Pixels:
        white = np.float32(get_white_level(values.dtype))
        factor = (np.where(values[..., -1] > 0, values[..., -1], white) / white) ** exponent
        if exponent > 0:
            factor *= values[..., -1] > 0
        scaled = values.copy()
        for channel in range(colour_channel_count):
            scaled[..., channel] = quantise_values(values[..., channel] * factor, values.dtype)
        return scaled

    return Coding(
        lambda samples: scale_by_alpha(samples, -1), lambda pixels: scale_by_alpha(pixels, 1)
    )


def create_colour_key_coding(key: Pixels) -> Coding:
    """Add an alpha channel in which the colour `key` is transparent."""
    white = key.dtype.type(get_white_level(key.dtype))

    def encode(pixels: Pixels) -> Pixels:
        colours = pixels[:, :-1].copy()
        colours[(colours == key).all(axis=1), -1] ^= 1
        colours[pixels[:, -1] < white / 2] = key
        return colours

    return Coding(lambda values: np.dstack([values, (values != key).any(axis=2) * white]), encode)
