"""Estimating the overlay that several photos share, wherever each of them has it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from inpaint_studio.core.arrays import Floats, Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.errors import InputError
from inpaint_studio.core.events import Event, EventGenerator, scale_progress
from inpaint_studio.core.unblending.matting.consensus import Thumbnail, find_consensus
from inpaint_studio.core.unblending.matting.estimation import MatteEstimate, estimate_matte_steps
from inpaint_studio.core.unblending.matting.fitting import fit_logo_steps
from inpaint_studio.core.unblending.matting.images import NormalizedImage
from inpaint_studio.core.unblending.matting.logo import Logo

MIN_PHOTO_COUNT = 4
MAX_PHOTO_COUNT = 24  # more add little accuracy, and the limit bounds time and memory


@dataclass(frozen=True)
class SharedParameters:
    max_sample_pixel_count: int = 1_500_000  # a larger overlay is estimated at a reduced size
    max_snap_distance: float = 0.3  # pixels; a sample this close to whole pixels is not resampled
    margin: int = 4  # transparent pixels around the result


PARAMETERS = SharedParameters()
NOT_FOUND_MESSAGE = (
    "the {} photos share no overlay: at least {} must have it at the same distance from a "
    "corner, an edge or the centre"
)

type ImageLoader = Callable[[], NormalizedImage | None]  # None for an unreadable photo


def estimate_shared_overlay_steps(loaders: Sequence[ImageLoader]) -> EventGenerator[Pixels]:
    """Return the overlay as 8-bit RGBA. Only one photo is in memory at a time."""
    thumbnails = {}
    for index, load_image in enumerate(loaders):
        if image := load_image():
            thumbnails[index] = Thumbnail.from_image(image)
        yield Event(0.15 * (index + 1) / len(loaders))
    loaders = [loaders[index] for index in thumbnails]
    if len(loaders) < MIN_PHOTO_COUNT:
        raise InputError(
            f"a shared overlay needs at least {MIN_PHOTO_COUNT} readable photos, not {len(loaders)}"
        )
    not_found_error = InputError(NOT_FOUND_MESSAGE.format(len(loaders), MIN_PHOTO_COUNT))
    bounds_by_index = find_consensus(list(thumbnails.values()), MIN_PHOTO_COUNT)
    if not bounds_by_index:
        raise not_found_error
    shape = _select_sample_shape(list(bounds_by_index.values()))
    samples = []
    for index, bounds in bounds_by_index.items():
        if image := loaders[index]():
            samples.append(_read_sample(image, bounds, shape))
        yield Event(0.15)
    estimate = yield from scale_progress(estimate_matte_steps(samples), 0.15, 0.3)
    if not estimate.matte.support_mask.any():
        raise not_found_error
    rgba = _convert_to_rgba(estimate) / np.float32(255)
    logo = Logo.from_ink(rgba[..., 3], rgba[..., :3])
    samples = []
    for index, load_image in enumerate(loaders):
        if not (image := load_image()):
            continue
        start, stop = (0.3 + 0.5 * step / len(loaders) for step in (index, index + 1))
        steps = fit_logo_steps(image, logo.match_channels(image))
        if placement := (yield from scale_progress(steps, start, stop)):
            samples.append(_read_sample(image, placement.bounds, shape))
    if len(samples) < MIN_PHOTO_COUNT:
        raise not_found_error
    estimate = yield from scale_progress(estimate_matte_steps(samples), 0.8, 1)
    rgba = _convert_to_rgba(estimate)
    if not (box := Box.from_mask(rgba[..., 3] > 0)):
        raise not_found_error
    return np.pad(rgba[box.slices], [(PARAMETERS.margin,) * 2] * 2 + [(0, 0)])


def _select_sample_shape(all_bounds: list[tuple[float, ...]]) -> tuple[int, int]:
    sizes = sorted(np.subtract(bounds[2:], bounds[:2]).tolist() for bounds in all_bounds)
    size = np.array(sizes[len(sizes) // 2])
    size *= min((PARAMETERS.max_sample_pixel_count / size.prod()) ** 0.5, 1)
    return round(size[0]), round(size[1])


def _read_sample(
    image: NormalizedImage, bounds: tuple[float, ...], shape: tuple[int, int]
) -> Floats:
    origin = np.rint(np.add(bounds[:2], bounds[2:]) / 2 - np.divide(shape, 2))
    snapped = (*origin, *(origin + shape))
    if abs(np.subtract(snapped, bounds)).max() < PARAMETERS.max_snap_distance:
        bounds = snapped
    return np.broadcast_to(image.read_resampled(bounds, shape), (*shape, 3))


def _convert_to_rgba(estimate: MatteEstimate) -> Pixels:
    """Quantize the opacity, and choose the ink that keeps the blend with the typical photo."""
    matte = estimate.matte
    signature = matte.premultiplied_ink - matte.opacity[..., None] * estimate.background
    opacity = np.rint(255 * matte.opacity.clip(0, 1))[..., None]
    ink = 255 * (estimate.background + 255 * signature / np.maximum(opacity, 1))
    return np.dstack([np.rint(ink).clip(0, 255) * (opacity > 0), opacity]).astype(np.uint8)
