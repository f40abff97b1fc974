"""Multi-image matting: the opacity and ink of an overlay, from aligned samples of it.

It follows Dekel et al., "On the Effectiveness of Visible Watermarks", 2017, in taking a robust
average of the samples' gradients and integrating it. The opacity comes from how the strength of
each edge varies with the brightness of the photo under it.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from inpaint_studio.core.arrays import Floats, Mask
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.events import Event, EventGenerator
from inpaint_studio.core.masks.morphology import dilate_mask
from inpaint_studio.core.masks.regions import CONNECTIVITY_8
from inpaint_studio.core.unblending.matting.edge_statistics import EdgeModel, EdgeStatistics
from inpaint_studio.core.unblending.matting.images import LEVEL
from inpaint_studio.core.unblending.matting.matte import Matte
from inpaint_studio.core.unblending.matting.poisson import integrate_in_mask


@dataclass(frozen=True)
class EstimationParameters:
    iteration_count: int = 4
    misfit_window_size: int = 5  # pixels
    max_misfit: float = 6  # per pair, in variances, for the dominant ink to hold
    max_misfit_fraction: float = 0.015  # of the energy, in addition
    flat_significance: float = 2.3  # standard deviations below which a step is taken as 0
    flat_weight: float = 10  # on the precision of such a step
    ink_variability: float = 1  # see `EdgeStatistics.fit_model`
    second_ink_variability: float = 0.01
    min_amplitude: float = 2 * LEVEL  # of the overlay's faintest part
    min_edge_significance: float = 10  # variances
    min_seed_significance: float = 60  # somewhere on each connected edge
    min_headroom: float = 0.15  # between the typical photo and black or white
    support_margin: int = 3  # pixels
    max_step: float = 1.92  # 2 is the edge of an opaque part
    max_opaque_std_fraction: float = 0.06  # of the samples' deviation outside the overlay


PARAMETERS = EstimationParameters()


@dataclass(frozen=True, eq=False)
class MatteEstimate:
    matte: Matte
    signature: Floats  # (H, W, C): what the overlay adds to `background`
    background: Floats  # (H, W, C): the typical photo, on which the estimate is most exact


def estimate_matte_steps(samples: list[Floats]) -> EventGenerator[MatteEstimate]:
    """Estimate the overlay of (H, W, C) `samples`, in which NaN is missing."""
    model = None
    for iteration in range(PARAMETERS.iteration_count):
        statistics = EdgeStatistics.from_samples(samples, model)
        ink = statistics.estimate_ink(statistics.compute_energy())
        if iteration:
            model, other_ink_fraction = _fit_two_inks(statistics, ink)
        else:
            model = statistics.fit_model(ink, PARAMETERS.ink_variability)
        yield Event(0.7 * (iteration + 1) / PARAMETERS.iteration_count)
    support_mask = _find_support(statistics)
    yield Event(0.8)
    assert model
    gain = _integrate_gain(model, support_mask)
    opacity = 1 - 1 / gain
    premultiplied_ink = opacity[..., None] * ink
    yield Event(0.9)
    deviation, background = _integrate_remainder(
        samples, gain, ink, other_ink_fraction, support_mask
    )
    premultiplied_ink += deviation / gain[..., None]
    signature = premultiplied_ink - opacity[..., None] * background
    opacity = np.maximum(opacity, _compute_min_opacity(signature, background))
    premultiplied_ink = signature + opacity[..., None] * background
    _mark_opaque_parts(samples, support_mask, opacity, premultiplied_ink)
    _clear_faint_parts(opacity, premultiplied_ink, signature)
    matte = Matte(Box(0, 0, *opacity.shape), opacity, premultiplied_ink)
    return MatteEstimate(matte, signature, background)


def _integrate_remainder(
    samples: list[Floats], gain: Floats, ink: Floats, other_ink_fraction: Floats, support_mask: Mask
) -> tuple[Floats, Floats]:
    """Return what other inks leave in all samples once `ink` is removed, and the typical photo."""
    inverted: list[Floats] = [gain[..., None] * (sample - ink) for sample in samples]
    remainder = EdgeStatistics.from_samples(inverted, None)
    zeros = np.zeros_like(remainder.weight)
    remainder = EdgeStatistics.from_samples(inverted, EdgeModel(zeros, remainder.difference, zeros))
    significance = remainder.weight * np.square(remainder.difference).mean(axis=3)
    shrinkage = 1 - (1 - other_ink_fraction) * _compute_flatness(significance)
    deviation = integrate_in_mask(
        remainder.difference * shrinkage[..., None], remainder.weight, support_mask
    )
    background = ndimage.uniform_filter(
        remainder.mean.mean(axis=0) + ink - deviation, 3, axes=(0, 1)
    )
    return deviation, background.clip(0, 1)


def _compute_flatness(significance: Floats) -> Floats:
    """Return from 1 to 0 how likely a gradient of this squared z-score is to be only noise."""
    return np.asarray(1 / (1 + (significance / PARAMETERS.flat_significance**2) ** 2))


def _compute_min_opacity(signature: Floats, background: Floats) -> Floats:
    """Return the opacity that black or white ink needs for `signature`. It decides for shadows."""
    headroom = np.where(signature < 0, background, 1 - background).mean(axis=2)
    amplitude = abs(signature).mean(axis=2) - PARAMETERS.min_amplitude
    return np.asarray((amplitude / np.maximum(headroom, PARAMETERS.min_headroom)).clip(0, 1))


def _fit_two_inks(statistics: EdgeStatistics, ink: Floats) -> tuple[EdgeModel, Floats]:
    """Use `ink` where it fits, and a weak prior of a second ink elsewhere, with its weight."""
    misfit = statistics.compute_misfit(ink)
    local_misfit, local_energy = (
        ndimage.uniform_filter(x.mean(axis=0), PARAMETERS.misfit_window_size)
        for x in (misfit, statistics.compute_energy())
    )
    ratio = (
        local_misfit / (PARAMETERS.max_misfit + PARAMETERS.max_misfit_fraction * local_energy)
    ).clip(0, 9)
    fraction = ratio**4 / (1 + ratio**4)
    first = statistics.fit_model(ink, 0)
    second = statistics.fit_model(
        statistics.estimate_ink(misfit * fraction), PARAMETERS.second_ink_variability
    )
    step = first.step + fraction * (second.step - first.step)
    precision = 1 / ((1 - fraction) / first.precision + fraction / second.precision)
    offset = first.offset + fraction[..., None] * (second.offset - first.offset)
    return EdgeModel(step, offset, precision), fraction


def _find_support(statistics: EdgeStatistics) -> Mask:
    """Return a generous mask: all that the significant edges enclose, and a margin."""
    energy = statistics.compute_energy().sum(axis=0) / statistics.mean.shape[3]
    significance = ndimage.uniform_filter(energy, 3)
    edge_mask = significance > PARAMETERS.min_edge_significance
    seed_mask = significance > PARAMETERS.min_seed_significance
    edge_mask = ndimage.binary_propagation(seed_mask, CONNECTIVITY_8, edge_mask)
    return np.asarray(ndimage.binary_fill_holes(dilate_mask(edge_mask, PARAMETERS.support_margin)))


def _clear_faint_parts(opacity: Floats, premultiplied_ink: Floats, signature: Floats) -> None:
    """Make the matte exactly transparent where it is as weak as its own error."""
    amplitude = np.maximum(abs(signature).max(axis=2), opacity / 4)
    is_visible = ndimage.uniform_filter(amplitude, 3) > PARAMETERS.min_amplitude
    for array in (opacity, premultiplied_ink, signature):
        array[~is_visible] = 0


def _integrate_gain(model: EdgeModel, support_mask: Mask) -> Floats:
    """Return the reciprocal of the transmittance, whose logarithm has the steps as gradients."""
    half_step = model.step.clip(-PARAMETERS.max_step, PARAMETERS.max_step) / 2
    weights = model.precision * (1 - half_step**2) ** 2
    flatness = _compute_flatness(model.step**2 * model.precision)
    half_step *= 1 - flatness
    weights *= 1 + PARAMETERS.flat_weight * flatness
    log_gain = integrate_in_mask(2 * np.arctanh(half_step)[..., None], weights, support_mask)
    return np.asarray(np.exp(log_gain[..., 0].clip(-0.1, 4)))


def _mark_opaque_parts(
    samples: list[Floats], support_mask: Mask, opacity: Floats, premultiplied_ink: Floats
) -> None:
    """Where all samples are equal, nothing shows through, and the gradients say nothing."""
    counts = np.maximum(sum(np.isfinite(sample[..., :1]) for sample in samples), 1)
    mean = np.asarray(sum(np.nan_to_num(sample) for sample in samples) / counts)
    variance = sum(np.nan_to_num(sample - mean) ** 2 for sample in samples) / counts
    std = np.sqrt(np.mean(variance, axis=2))
    if not support_mask.all():
        limit = PARAMETERS.max_opaque_std_fraction * np.median(std[~support_mask])
        opaque_mask = support_mask & (std < limit) & (counts[..., 0] > 2)
        opacity[opaque_mask] = 1
        premultiplied_ink[opaque_mask] = mean[opaque_mask]
