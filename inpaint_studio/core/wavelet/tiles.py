"""Recovery of a large image in overlapping windows, so that the working memory is bounded.

A window whose origin is a multiple of 2 ** levels has its own coefficients in every band, and they
equal the image's except near its border. It is recovered as an image of its own, and only the
coefficients of its tile, the part inside the margin, are kept.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, product
from math import prod

import numpy as np

from inpaint_studio.core.arrays import Mask, Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.events import (
    AtomsSampled,
    Event,
    EventGenerator,
    map_events,
    scale_progress,
)
from inpaint_studio.core.wavelet.transform import WaveletTransform

COARSE_PROGRESS_FRACTION = 0.25  # for the levels that are too coarse for a window

# Recovers (C, H, W) planes from their coefficients, their loss mask and their transform.
type Solver = Callable[[Pixels, Mask, WaveletTransform], EventGenerator[Pixels]]
type Slices = tuple[slice, ...]


@dataclass(frozen=True)
class TileParameters:
    window_size_pixels: int = 576  # refinement needs about 1400 bytes for each pixel of a window
    # By the number of levels in a window, which is at most the last index. Each margin is a
    # multiple of 2 ** levels.
    margins_pixels: tuple[int, ...] = (16, 16, 24, 40)
    max_preview_pixel_count: int = 4_000_000  # a preview is another copy of the whole image


PARAMETERS = TileParameters()


@dataclass(frozen=True, eq=False)
class Recovered(Event):
    """An intermediate result of a wavelet recovery.

    Attributes
    ----------
    image : ndarray
        The current estimate, of the shape of the coefficients.
    """

    image: Pixels


def recover_in_tiles_steps(
    planes: Pixels, loss_mask: Mask, levels: int, solver: Solver, denoise: bool
) -> EventGenerator[None]:
    """Replace the (C, H, W) coefficients in `planes`, which are 0 where lost, by the image.

    `loss_mask` has the same shape, and is overwritten. With `denoise`, `solver` changes the
    received coefficients too.
    """
    pixel_count = prod(planes.shape[1:])
    if pixel_count <= PARAMETERS.window_size_pixels**2:
        transform = WaveletTransform(planes.shape, levels)
        planes[:] = yield from solver(np.ascontiguousarray(planes), loss_mask, transform)
        return
    window_levels = min(levels, len(PARAMETERS.margins_pixels) - 1)
    transform = WaveletTransform(planes.shape, window_levels)
    progress = 0.0
    if levels > window_levels:
        progress = COARSE_PROGRESS_FRACTION
        steps = _recover_coarse_band_steps(planes, loss_mask, levels, transform, solver, denoise)
        yield from scale_progress(map_events(steps, _convert_coarse_event), 0, progress)
    coarse_means = _compute_coarse_means(planes, loss_mask, transform)
    tiles = _list_tiles(planes.shape[1:], window_levels)
    for tile, (start, stop) in zip(
        tiles, pairwise(np.linspace(progress, 1, len(tiles) + 1).tolist()), strict=True
    ):
        window = tile.expand(PARAMETERS.margins_pixels[window_levels], planes.shape[1:])
        window_transform = WaveletTransform(window.shape, window_levels)
        tile_slices = list(_pair_band_slices(transform, window_transform, window, tile))
        if not (denoise or any(loss_mask[source].any() for source, _ in tile_slices)):
            continue
        received = np.empty((len(planes), *window.shape), planes.dtype)
        window_mask = np.empty(received.shape, bool)
        for source, target in _pair_band_slices(transform, window_transform, window, window):
            received[target] = planes[source]
            window_mask[target] = loss_mask[source]
        _seed_lost_coarse_band(received, window_mask, window_transform, coarse_means)
        window_steps = solver(received, window_mask, window_transform)
        image = yield from scale_progress(map_events(window_steps, _drop_preview), start, stop)
        estimate = window_transform.forward(image)
        for source, target in tile_slices:
            np.copyto(planes[source], estimate[target], where=loss_mask[source] | denoise)
            loss_mask[source] = False  # later windows continue this tile, which leaves no seam
        if pixel_count <= PARAMETERS.max_preview_pixel_count:
            yield Recovered(stop, transform.inverse(planes))
    for plane in planes:
        plane[:] = transform.inverse(plane)


def _recover_coarse_band_steps(
    planes: Pixels,
    loss_mask: Mask,
    levels: int,
    transform: WaveletTransform,
    solver: Solver,
    denoise: bool,
) -> EventGenerator[None]:
    """Replace the levels beyond those of `transform` by its coarsest band, which becomes known.

    They are recovered as part of the half-size image, so that the finer details inform them.
    """
    half_slices = np.s_[:, : (planes.shape[1] + 1) // 2, : (planes.shape[2] + 1) // 2]
    half_planes = planes[half_slices].copy()
    half_mask = loss_mask[half_slices].copy()
    yield from recover_in_tiles_steps(half_planes, half_mask, levels - 1, solver, denoise)
    half_transform = WaveletTransform(half_planes.shape, transform.bands[0].level - 1)
    band_slices = transform.bands[0].box.slices
    for plane, half_plane in zip(planes, half_planes, strict=True):
        plane[band_slices] = half_transform.forward(half_plane)[band_slices]
    loss_mask[:, *band_slices] = False


def _drop_preview(event: Event) -> Event:
    return Event(event.progress) if isinstance(event, Recovered) else event


def _convert_coarse_event(event: Event) -> Event:
    """Convert an event of the half-size image, whose band names are one level too low."""
    if isinstance(event, AtomsSampled):
        return replace(event, band=f"{event.band[:2]}{int(event.band[2:]) + 1}")
    return _drop_preview(event)


def _list_tiles(shape: tuple[int, ...], levels: int) -> list[Box]:
    """Split an image into tiles of about equal size, whose origins are multiples of 2 ** levels."""
    alignment = 2**levels
    margin = PARAMETERS.margins_pixels[levels]

    def split_axis(length: int) -> Iterator[tuple[int, int]]:
        count = max(-(-(length - 2 * margin) // (PARAMETERS.window_size_pixels - 2 * margin)), 1)
        inner_edges = np.linspace(margin, length - margin, count + 1)[1:-1] // alignment * alignment
        return pairwise([0, *map(int, inner_edges), length])

    return [
        Box(top, left, bottom, right)
        for (top, bottom), (left, right) in product(split_axis(shape[0]), split_axis(shape[1]))
    ]


def _pair_band_slices(
    transform: WaveletTransform, window_transform: WaveletTransform, window: Box, box: Box
) -> Iterator[tuple[Slices, Slices]]:
    """For each band, yield the slices of `box`'s coefficients in the image and in `window`."""
    for band, window_band in zip(transform.bands, window_transform.bands, strict=True):
        factor = 2**band.level
        part = box.relative_to(window).downscale(factor).expand(0, window_band.box.shape)
        source = part.translate(*window.downscale(factor)[:2]).translate(*band.box[:2])
        yield np.s_[:, *source.slices], np.s_[:, *part.translate(*window_band.box[:2]).slices]


def _compute_coarse_means(planes: Pixels, loss_mask: Mask, transform: WaveletTransform) -> Pixels:
    """Return each channel's mean of the received coefficients of the coarsest band, or 0."""
    band_slices = np.s_[:, *transform.bands[0].box.slices]
    received_counts = np.count_nonzero(~loss_mask[band_slices], axis=(1, 2))
    return np.asarray(planes[band_slices].sum(axis=(1, 2), dtype=float) / received_counts.clip(1))


def _seed_lost_coarse_band(
    received: Pixels, loss_mask: Mask, transform: WaveletTransform, coarse_means: Pixels
) -> None:
    """Where a channel's whole coarsest band is lost, take its brightness from the whole image."""
    for plane, plane_mask, mean in zip(received, loss_mask, coarse_means, strict=True):
        if plane_mask[transform.bands[0].box.slices].all():
            plane[0, 0] = mean
            plane_mask[0, 0] = False
