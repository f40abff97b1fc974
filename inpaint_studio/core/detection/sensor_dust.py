"""Finding sensor dust: soft, round spots that attenuate all channels by about the same factor."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from math import ceil

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage
from scipy.special import expit

from inpaint_studio.core.arrays import Floats, Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.detection import defect_ranking
from inpaint_studio.core.detection.skin import is_skin_colour
from inpaint_studio.core.events import Event, EventGenerator
from inpaint_studio.core.masks.regions import Detection, MaskRegion
from inpaint_studio.core.parallel import parallel_map
from inpaint_studio.core.resampling import downsample_image
from inpaint_studio.core.unblending.shading import compute_quadratic_basis

SENSOR_DUST_KIND = "sensor-dust"


@dataclass(frozen=True)
class SensorDustParameters:
    """A depth is the logarithm of a spot's attenuation. A radius is where it has half of that."""

    max_pixel_count: float = 6.5e6  # of the finest pyramid level
    level_radii: tuple[float, ...] = (2.5, 3.5)  # pixels of each level
    max_radius_fraction: float = 0.025  # of the photo's longer side
    edge_width: float = 0.25  # radii
    mask_radius: float = 2.2  # radii; the annulus outside it is the background
    window_radius: float = 4.5  # radii
    black_offset: float = 12  # levels of 255; bounds the noise of the logarithm in shadows
    min_depth: float = 0.008
    visible_contrast: float = 2.5  # levels of 255; a spot with less loses `snr_logit` per halving
    max_depth: float = 0.4  # a spot with more is likelier to be a bird or an aircraft
    noise_floor: float = 0.2  # levels of 255; quantization leaves smooth areas falsely exact
    smooth_clutter: float = 0.004  # as a depth; texture, unlike noise, has many outliers
    clutter_logit: float = 2  # lost per doubling above it
    confident_snr: float = 8  # the depth over the background's RMS at the spot's scale
    snr_logit: float = 4  # per doubling
    max_snr_logit: float = 5
    max_shape_error: float = 0.2  # RMS, of the depth
    max_colour_error: float = 0.3  # standard deviation of the channels' depths, of their mean
    excess_logit: float = 8  # lost per multiple by which a spot exceeds one of the three maxima
    skin_logit: float = -5
    shape_error_logit: float = -4  # of the radii that fit a spot, this selects the best
    min_peak_ratio: float = 3.5  # of a candidate's response to the mean response around it
    min_logit: float = -4  # another photo may confirm a spot above this
    uncertain_logit: float = -1.5


PARAMETERS = SensorDustParameters()


@dataclass(frozen=True)
class Spot:
    """A candidate, in pixels of the photo from its top left corner. Above logit 0 it is dust."""

    row: float
    column: float
    radius: float
    logit: float


def find_spots_steps(rgb: Pixels) -> EventGenerator[list[Spot]]:
    """Return the candidates of an 8-bit RGB image, the likeliest first."""
    factor = ceil((rgb[..., 0].size / PARAMETERS.max_pixel_count) ** 0.5)
    log_table = np.log(np.arange(256, dtype=np.float32) + np.float32(PARAMETERS.black_offset))
    planes = [log_table[plane] for plane in np.moveaxis(downsample_image(rgb, factor), 2, 0)]
    max_radius = PARAMETERS.max_radius_fraction * max(rgb.shape[:2])
    spots: list[Spot] = []
    progress = 0.0
    while factor * min(PARAMETERS.level_radii) <= max_radius:
        search = partial(_find_level_spots, planes, factor)
        spots += chain.from_iterable(parallel_map(search, PARAMETERS.level_radii))
        progress += 0.75 * (1 - progress)
        yield Event(progress)
        planes = [downsample_image(plane, 2) for plane in planes]
        factor *= 2
    return _suppress_duplicates(spots)


def convert_to_detections(
    spots: Sequence[Spot], shape: tuple[int, ...], sensitivity: float
) -> list[Detection]:
    """Return a disc for each spot that is at least uncertain, in a photo of `shape`."""
    detections = []
    for spot in sorted(spots, key=lambda spot: -spot.logit):
        logit = spot.logit + defect_ranking.PARAMETERS.sensitivity_logit_range * (sensitivity - 0.5)
        if logit > PARAMETERS.uncertain_logit:
            radius = PARAMETERS.mask_radius * spot.radius
            box = Box.from_points(np.array([[spot.row, spot.column]])).expand(ceil(radius), shape)
            rows, columns = np.ogrid[box.slices]
            disc = np.hypot(rows + 0.5 - spot.row, columns + 0.5 - spot.column) <= radius
            region = MaskRegion(box, disc)
            detections.append(Detection(region, float(expit(logit)), logit > 0, SENSOR_DUST_KIND))
    return detections


def _find_level_spots(planes: Sequence[Floats], factor: int, radius: float) -> list[Spot]:
    """`planes` are the logarithms of the channels, reduced by `factor`."""
    luma = np.mean(planes, axis=0)
    smooth = ndimage.gaussian_filter(luma, radius / 2, truncate=3)
    window_radius = round(PARAMETERS.window_radius * radius)
    response = ndimage.uniform_filter(smooth, window_radius | 1) - smooth
    is_peak = response == ndimage.maximum_filter(response, 2 * round(radius) + 1)
    background = ndimage.uniform_filter(abs(response), 2 * window_radius + 1)
    is_peak &= response > np.maximum(
        PARAMETERS.min_depth / 2, PARAMETERS.min_peak_ratio * background
    )
    is_peak[[0, -1]] = is_peak[:, [0, -1]] = False  # any gradient has a peak at the border
    rows, columns = np.nonzero(is_peak)
    if not len(rows):
        return []

    def extract_windows(plane: Floats) -> Floats:
        padded = np.pad(plane, window_radius, "symmetric")
        windows = sliding_window_view(padded, (2 * window_radius + 1,) * 2)[rows, columns]
        return np.asarray(windows.reshape(len(rows), -1), float)

    channels = np.stack([extract_windows(plane) for plane in planes])
    logits = _score_windows(channels, extract_windows(smooth), radius, window_radius)
    return [
        Spot(float(row + 0.5) * factor, float(column + 0.5) * factor, radius * factor, float(logit))
        for row, column, logit in zip(rows, columns, logits, strict=True)
        if logit > PARAMETERS.min_logit
    ]


def _score_windows(channels: Floats, smooth: Floats, radius: float, window_radius: int) -> Floats:
    """Return the logit of each window, from a soft disc fitted on a quadratic background.

    `channels` is (3, window_count, pixel_count), and `smooth` their smoothed mean.
    """
    size = 2 * window_radius + 1
    distance = np.hypot(*(np.indices((size, size)) - window_radius)).ravel() / radius
    is_inside = distance <= PARAMETERS.mask_radius
    is_annulus = ~is_inside & (distance <= PARAMETERS.window_radius)
    basis = compute_quadratic_basis((size, size)).reshape(size**2, -1)
    projection = np.linalg.pinv(basis[is_annulus])

    def subtract_background(windows: Floats) -> Floats:
        return np.asarray(windows - windows[..., is_annulus] @ projection.T @ basis.T)

    disc = expit((1 - distance[is_inside]) / PARAMETERS.edge_width)
    residuals = subtract_background(channels)
    channel_depths = -residuals[..., is_inside] @ disc / (disc @ disc)
    depth = channel_depths.mean(axis=0).clip(1e-6)
    clutter = np.sqrt((subtract_background(smooth)[:, is_annulus] ** 2).mean(axis=1))
    brightness = np.exp(smooth[:, is_annulus].mean(axis=1))
    snr = depth / np.hypot(clutter, PARAMETERS.noise_floor / brightness)
    logits = PARAMETERS.snr_logit * np.log2(snr / PARAMETERS.confident_snr)
    logits = logits.clip(max=PARAMETERS.max_snr_logit)
    visibility = depth * brightness / PARAMETERS.visible_contrast
    logits += PARAMETERS.snr_logit * np.log2(visibility.clip(max=1))
    logits -= PARAMETERS.clutter_logit * np.log2((clutter / PARAMETERS.smooth_clutter).clip(1))
    residual = residuals.mean(axis=0)
    misfit_variance = ((residual[:, is_inside] + depth[:, None] * disc) ** 2).mean(axis=1)
    shape_error = np.sqrt((misfit_variance - residual[:, is_annulus].var(axis=1)).clip(0)) / depth
    for ratio in (
        shape_error / PARAMETERS.max_shape_error,
        channel_depths.std(axis=0) / depth / PARAMETERS.max_colour_error,
        depth / PARAMETERS.max_depth,
    ):
        logits -= PARAMETERS.excess_logit * (ratio - 1).clip(0)
    colours = np.exp(channels[..., is_annulus].mean(axis=2)).T - PARAMETERS.black_offset
    logits += PARAMETERS.skin_logit * is_skin_colour(colours)
    return np.asarray(logits + PARAMETERS.shape_error_logit * shape_error)


def _suppress_duplicates(spots: Sequence[Spot]) -> list[Spot]:
    if not spots:
        return []
    spots = sorted(spots, key=lambda spot: -spot.logit)
    centres = np.array([(spot.row, spot.column) for spot in spots])
    neighbours = scipy.spatial.KDTree(centres).query_ball_point(
        centres, [1.5 * spot.radius for spot in spots]
    )
    is_kept = np.ones(len(spots), bool)
    for index, indices in enumerate(neighbours):
        if is_kept[index]:
            is_kept[index] = not any(is_kept[other] for other in indices if other < index)
        if is_kept[index]:
            is_kept[[other for other in indices if other > index]] = False
    return [spot for spot, flag in zip(spots, is_kept, strict=True) if flag]
