"""The sparse codes of a photo: one patch in detail, and a usage map of each atom."""

from dataclasses import dataclass
from math import isqrt

import numpy as np

from inpaint_studio.core import patches
from inpaint_studio.core.arrays import Floats, Indices, Mask, Pixels, estimate_value_range
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.events import Event, EventGenerator
from inpaint_studio.core.learn.from_photo import normalize_patches
from inpaint_studio.core.learn.lasso import sparse_code
from inpaint_studio.document.masked_image import MaskedImage

USAGE_MAP_PATCH_COUNT = 20_000
MIN_USAGE_STRIDE_PIXELS = 2
USAGE_LASSO_TOLERANCE = 0.01
PATCHES_PER_CHUNK = 2000
MAX_LASSO_STEP_COUNT = 5000
MID_GREY = 127.5  # in 8-bit levels


def _extract_signals(
    masked_image: MaskedImage, patch_origins: Indices, patch_size: int, channel: int | None
) -> Floats:
    """Return one row per patch, of `channel` or, if it is None, of the mean colour channel."""
    colour_count = masked_image.image.shape[2] - masked_image.decoded_image.has_alpha
    colours = masked_image.image[..., :colour_count]
    values = patches.extract_patches(colours, patch_origins, patch_size).astype(np.float32)
    values = np.nan_to_num(values)
    signals: Floats = values.mean(axis=1) if channel is None else values[:, channel]
    return signals


def get_patch_box(patch_index: int, patch_size: int, shape: tuple[int, ...]) -> Box:
    """Patches are indexed from 0 by their top left pixel, in row-major order."""
    top, left = divmod(patch_index, shape[1] - patch_size + 1)
    return Box(top, left, top + patch_size, left + patch_size)


def get_patch_index(row: float, column: float, patch_size: int, shape: tuple[int, ...]) -> int:
    """Return the index of the patch whose centre is nearest to (`row`, `column`)."""
    origin = [int(row) - patch_size // 2, int(column) - patch_size // 2]
    top, left = np.clip(origin, 0, np.subtract(shape, patch_size))
    return int(top * (shape[1] - patch_size + 1) + left)


@dataclass(frozen=True, eq=False)
class Patch:
    """A patch as the lasso takes it: `signal` has zero mean and unit norm on `known_mask`."""

    signal: Floats
    known_mask: Mask
    atoms: Floats

    @classmethod
    def from_image(
        cls, masked_image: MaskedImage, box: Box, atoms: Floats, channel: int | None
    ) -> Patch:
        values = _extract_signals(masked_image, np.array([box[:2]]), box.shape[0], channel)[0]
        known_mask = ~masked_image.mask[box.slices].ravel()
        mean = values[known_mask].mean() if known_mask.any() else 0
        signal = (values - mean) * known_mask
        return cls(signal / (np.linalg.norm(signal) or np.float32(1)), known_mask, atoms)

    def compute_code(self, penalty: float) -> Floats:
        return sparse_code(
            self.signal,
            self.atoms,
            penalty=penalty,
            known=self.known_mask,
            max_steps=MAX_LASSO_STEP_COUNT,
        )

    def compute_lasso_path(self, penalties: Pixels) -> Floats:
        """Return the codes, one row per penalty."""
        return np.array([self.compute_code(float(penalty)) for penalty in penalties])


def measure_atom_usage_steps(
    masked_image: MaskedImage, atoms: Floats, penalty: float, channel: int | None
) -> EventGenerator[Floats]:
    """Return the absolute coefficients on a grid of patches, as (rows, columns, atoms)."""
    patch_size = isqrt(atoms.shape[1])
    stride = max((masked_image.box.area / USAGE_MAP_PATCH_COUNT) ** 0.5, MIN_USAGE_STRIDE_PIXELS)
    rows, columns = (
        np.arange(0, length - patch_size + 1, stride).astype(np.intp)
        for length in masked_image.shape
    )
    patch_origins = np.stack([rows.repeat(len(columns)), np.tile(columns, len(rows))], axis=1)
    usage = np.zeros((len(patch_origins), len(atoms)), np.float32)
    if len(patch_origins):
        values = _extract_signals(masked_image, patch_origins, patch_size, channel)
        signals = normalize_patches(values / estimate_value_range(values[:, 0])[1])
        signals[patches.count_masked_pixels(masked_image.mask, patch_origins, patch_size) > 0] = 0
        for start in range(0, len(usage), PATCHES_PER_CHUNK):
            chunk = slice(start, start + PATCHES_PER_CHUNK)
            usage[chunk] = abs(
                sparse_code(signals[chunk], atoms, penalty=penalty, tolerance=USAGE_LASSO_TOLERANCE)
            )
            yield Event(start / len(usage))
    return usage.reshape(len(rows), len(columns), len(atoms))


def compute_atom_frequencies(atoms: Floats) -> Floats:
    """Return the power-weighted mean spatial frequency of each atom, in cycles per pixel."""
    patch_size = isqrt(atoms.shape[1])
    power = abs(np.fft.fft2(atoms.reshape(-1, patch_size, patch_size))) ** 2
    radial_frequency = np.hypot.outer(np.fft.fftfreq(patch_size), np.fft.fftfreq(patch_size))
    total_power = power.sum(axis=(1, 2)) + 1e-20
    mean_frequency: Floats = (power * radial_frequency).sum(axis=(1, 2)) / total_power
    return mean_frequency


def render_atom_mosaic(atoms: Floats, column_count: int) -> Pixels:
    """Return an RGBA grid of the atoms, each at full contrast, with transparent gaps."""
    patch_size = isqrt(atoms.shape[1])
    cell_size = patch_size + 1
    row_count = -(-len(atoms) // column_count)
    peaks = np.maximum(abs(atoms).max(axis=1, keepdims=True), 1e-12)
    grey_levels = MID_GREY + MID_GREY * atoms / peaks
    cells = np.zeros((row_count * column_count, cell_size, cell_size, 4), np.uint8)
    atom_pixels = cells[: len(atoms), :patch_size, :patch_size]
    atom_pixels[..., :3] = grey_levels.reshape(-1, patch_size, patch_size, 1)
    atom_pixels[..., 3] = 255
    grid = cells.reshape(row_count, column_count, cell_size, cell_size, 4).swapaxes(1, 2)
    return grid.reshape(row_count * cell_size, column_count * cell_size, 4)[:-1, :-1]
