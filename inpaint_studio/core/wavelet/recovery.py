"""Recovery of an image from a subset of its wavelet coefficients, by one of three methods."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise, product
from math import prod
from time import monotonic
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from inpaint_studio.core.arrays import Floats, Mask, Pixels, estimate_value_range
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.errors import InputError
from inpaint_studio.core.events import (
    AtomsSampled,
    Event,
    EventGenerator,
    map_events,
    scale_progress,
)
from inpaint_studio.core.learn import beta_blocks
from inpaint_studio.core.wavelet.groups import refine_coefficients
from inpaint_studio.core.wavelet.tiles import Recovered, recover_in_tiles_steps
from inpaint_studio.core.wavelet.total_variation import (
    initialize_coefficients,
    minimize_total_variation,
)
from inpaint_studio.core.wavelet.transform import WaveletTransform

Method = Literal["refined", "beta-process", "tv"]

MAX_PIXEL_COUNT = 32_000_000  # the last inverse transform needs three more planes
PREVIEW_INTERVAL_SECONDS = 0.25
WARM_START_PROGRESS_FRACTION = 0.1


@dataclass(frozen=True)
class RecoveryParameters:
    tv_iteration_count: int = 600
    warm_start_iteration_count: int = 100  # of total variation, before refinement
    # The beta process works on tiles of a band: their blocks fit the CPU cache, and each tile gets
    # its own atoms. Both lengths are in coefficients.
    band_tile_size: int = 128
    band_tile_margin: int = 8


PARAMETERS = RecoveryParameters()


def convert_to_planes(values: ArrayLike, name: str) -> Pixels:
    """Convert (H, W) or (H, W, C) numbers to (C, H, W) floats. `name` is used in errors."""
    planes = _view_as_planes(values, name)
    return np.ascontiguousarray(planes, _select_float_type(planes))


def _select_float_type(values: Pixels) -> type:
    return np.float32 if values.dtype in (np.float16, np.float32) else np.float64


def _view_as_planes(values: ArrayLike, name: str) -> Pixels:
    array = np.asarray(values)
    if array.ndim not in (2, 3) or not array.size or array.dtype.kind not in "buif":
        raise InputError(
            f"the {name} must be numbers of shape (H, W) or (H, W, C), "
            f"not {array.shape} of {array.dtype}"
        )
    return np.moveaxis(np.atleast_3d(array), 2, 0)


def check_size(shape: tuple[int, ...]) -> None:
    if prod(shape[:2]) > MAX_PIXEL_COUNT:
        limit = MAX_PIXEL_COUNT // 10**6
        raise InputError(f"wavelet recovery takes up to {limit} megapixels, not shape {shape}")


def restore_layout(planes: Pixels, original: ArrayLike) -> Pixels:
    """Invert `convert_to_planes`: return `planes` in the shape of `original`."""
    return np.ascontiguousarray(np.moveaxis(planes, 0, 2)).reshape(np.shape(original))


def recover_steps(
    coefficients: ArrayLike,
    lost: ArrayLike,
    levels: int,
    *,
    method: Method = "refined",
    noise: float = 0.0,
    seed: int = 0,
) -> EventGenerator[Pixels]:
    """Recover an image from its remaining wavelet coefficients, as a generator of events.

    Parameters
    ----------
    coefficients : array_like of shape (H, W) or (H, W, C)
        As returned by `decompose`. Lost coefficients are ignored, and may be NaN.
    lost : array_like of shape (H, W), or of the shape of `coefficients`
        True or non-zero for each lost coefficient.
    levels : int
        The number of decomposition levels.
    method : {"refined", "beta-process", "tv"}, optional
        Refinement by block matching, beta-process sampling of each band [1]_, or minimization of
        the total variation [2]_.
    noise : float, optional
        The standard deviation of the noise on the received coefficients. At 0 they are kept
        exactly.
    seed : int, optional
        The seed of the beta process.

    Returns
    -------
    steps : generator of Event
        Yields `Recovered` events with intermediate images of up to 4 megapixels, among others. Its
        return value is the recovered image, as floats of the shape of `coefficients`.

    Raises
    ------
    InputError
        If an argument is invalid, or the image has more than 32 megapixels. It is raised by this
        call, before iteration starts.

    References
    ----------
    .. [1] M. Zhou et al., "Non-Parametric Bayesian Dictionary Learning for Sparse Image
           Representations", NIPS, 2009.
    .. [2] T. F. Chan, J. Shen and H.-M. Zhou, "Total Variation Wavelet Inpainting", Journal of
           Mathematical Imaging and Vision, 2006.
    """
    shape = np.shape(coefficients)
    check_size(shape)
    source = _view_as_planes(coefficients, "coefficients")
    # The only copy of the whole image. It keeps the input's memory order, and becomes the result.
    planes: Pixels = source.astype(_select_float_type(source))
    if np.shape(lost) not in (shape, shape[:2]):
        raise InputError(
            f"the loss mask has the shape {np.shape(lost)}, but the coefficients have {shape}"
        )
    loss_mask = np.broadcast_to(_view_as_planes(lost, "loss mask") != 0, planes.shape).copy()
    if method not in get_args(Method):
        raise InputError(f"method must be one of {', '.join(get_args(Method))}, not {method!r}")
    if not 0 <= noise < np.inf:
        raise InputError(f"noise must be finite and at least 0, not {noise}")
    if loss_mask.all():
        raise InputError("every coefficient is lost, so there is nothing to recover from")
    np.copyto(planes, 0, where=loss_mask)
    if not np.isfinite(planes).all():
        raise InputError("the coefficients that are not lost must be finite")
    WaveletTransform(planes.shape, levels)  # validates `levels`

    def restore_event_layout(event: Event) -> Event:
        if isinstance(event, Recovered):
            return replace(event, image=restore_layout(event.image, coefficients))
        return event

    def generate_events() -> EventGenerator[Pixels]:
        solver = partial(_recover_planes_steps, method=method, noise_std=noise, seed=seed)
        steps = recover_in_tiles_steps(planes, loss_mask, levels, solver, denoise=noise > 0)
        yield from map_events(steps, restore_event_layout)
        return restore_layout(planes, coefficients)

    return generate_events()


def _recover_planes_steps(
    received: Pixels,
    loss_mask: Mask,
    transform: WaveletTransform,
    method: Method,
    noise_std: float,
    seed: int,
) -> EventGenerator[Pixels]:
    if not (noise_std or loss_mask.any()):
        return transform.inverse(received)
    # The methods work on the coefficients of an image that is normalized to about 0 to 1.
    initial = initialize_coefficients(received, loss_mask, transform)
    low, span = estimate_value_range(transform.inverse(initial)[:, ::3, ::3])
    offset = transform.forward(np.full_like(received, low))
    estimate = ((initial - offset) / span).astype(np.float32)
    noise_std /= float(span)

    def reconstruct_image() -> Pixels:
        free_mask = loss_mask | (noise_std > 0)
        return transform.inverse(np.where(free_mask, estimate * span + offset, received))

    def report_progress(solver: Iterator[float]) -> EventGenerator[None]:
        last_preview_time = monotonic()
        for progress in solver:
            if monotonic() > last_preview_time + PREVIEW_INTERVAL_SECONDS:
                yield Recovered(progress, reconstruct_image())
                last_preview_time = monotonic()
            else:
                yield Event(progress)

    if method == "tv":
        solver = minimize_total_variation(
            estimate, loss_mask, transform, noise_std, PARAMETERS.tv_iteration_count
        )
        yield from report_progress(solver)
    elif method == "refined":
        solver = minimize_total_variation(
            estimate, loss_mask, transform, 0, PARAMETERS.warm_start_iteration_count
        )
        yield from scale_progress(report_progress(solver), 0, WARM_START_PROGRESS_FRACTION)
        solver = refine_coefficients(estimate, loss_mask, transform, noise_std)
        yield from scale_progress(report_progress(solver), WARM_START_PROGRESS_FRACTION, 1)
    else:
        progress = 0.0
        for band_name, band_box, tile in _iterate_band_tiles(transform):
            end_progress = progress + tile.area / loss_mask[0].size
            steps = _sample_tile_steps(estimate, loss_mask, band_box, tile, noise_std > 0, seed)
            steps = _label_band_events(steps, band_name, float(span))
            yield from scale_progress(steps, progress, end_progress)
            progress = min(end_progress, 1)
            yield Recovered(progress, reconstruct_image())
    return reconstruct_image()


def _iterate_band_tiles(transform: WaveletTransform) -> Iterator[tuple[str, Box, Box]]:
    """Yield (band name, band box, tile), with the tile relative to the band's box."""
    for band_name, band_box in transform.bands:
        row_edges, column_edges = (
            np.linspace(0, length, -(-length // PARAMETERS.band_tile_size) + 1).astype(int).tolist()
            for length in band_box.shape
        )
        for (top, bottom), (left, right) in product(pairwise(row_edges), pairwise(column_edges)):
            yield band_name, band_box, Box(top, left, bottom, right)


def _sample_tile_steps(
    coefficients: Floats, loss_mask: Mask, band_box: Box, tile: Box, denoise: bool, seed: int
) -> EventGenerator[None]:
    """Replace the tile's lost coefficients, or all with `denoise`, by their posterior mean."""
    window = tile.expand(PARAMETERS.band_tile_margin, band_box.shape)
    crop = (slice(None), *window.translate(band_box.top, band_box.left).slices)
    if denoise or loss_mask[crop].any():
        estimate = yield from beta_blocks.estimate_posterior_mean_steps(
            coefficients[crop], ~loss_mask[crop], seed, denoise=denoise
        )
        tile_mask = np.zeros(window.shape, bool)
        tile_mask[tile.relative_to(window).slices] = True
        update_mask = tile_mask & (loss_mask[crop] | denoise) & np.isfinite(estimate)
        np.copyto(coefficients[crop], estimate, where=update_mask)


def _label_band_events(
    steps: EventGenerator[None], band_name: str, value_span: float
) -> EventGenerator[None]:
    """Set the band of each `AtomsSampled` event, and convert its noise to the caller's scale."""

    def label_event(event: Event) -> Event:
        if isinstance(event, AtomsSampled):
            return replace(event, band=band_name, noise=event.noise * value_span)
        return event

    return map_events(steps, label_event)
