"""Finding a known logo in a photo: the coarse search, then registration from coarse to fine."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from inpaint_studio.core.arrays import Floats
from inpaint_studio.core.events import Event, EventGenerator, scale_progress
from inpaint_studio.core.unblending.matting.images import NormalizedImage
from inpaint_studio.core.unblending.matting.logo import Logo, Placement
from inpaint_studio.core.unblending.matting.registration import Registration
from inpaint_studio.core.unblending.matting.search import search_logo_steps


@dataclass(frozen=True)
class FittingParameters:
    search_pixel_count: int = 500_000  # of the reduced photo in the first search
    coarse_size: float = 32  # pixels, as the square root of the logo's area, in the first fit
    min_evidence: float = 0.2  # see `Registration.measure_evidence`
    min_part_evidence: float = -0.1  # a part that the photo lacks would be imprinted on it
    min_significance: float = 12  # the evidence times the square root of the pair count
    max_aspect_change: float = 0.06
    max_linear_deficit: float = 0.3  # in evidence, for a full fit in linear light to be tried
    max_linear_start: float = 0.85  # the opacity from which that fit starts
    min_linear_advantage: float = 0.03  # in evidence; sRGB blending is the commoner
    min_chroma: float = 0.15  # of the mean ink, for a search in its hue


PARAMETERS = FittingParameters()


def fit_logo_steps(
    image: NormalizedImage, logo: Logo, is_exhaustive: bool = True
) -> EventGenerator[Placement | None]:
    """Return the placement of `logo` in `image`, or None if it is not there.

    `logo` has the channels of `image`. Unless `is_exhaustive`, only the first search is made.
    """
    searches = _list_searches(image, logo)
    for index, (factor, plane, weights, background, level_count) in enumerate(searches):
        steps = search_logo_steps(plane, logo.project_colours(weights), background, level_count)
        progress = 1 - 0.5**index
        candidates = yield from scale_progress(steps, progress, 1 - 0.5 ** (index + 1))
        candidates = [candidate.scale(factor) for candidate in candidates]
        if placement := refine_candidates(image, logo, weights, candidates):
            yield Event(1)
            return placement
        if not is_exhaustive:
            break
    return None


def _list_searches(
    image: NormalizedImage, logo: Logo
) -> Iterator[tuple[int, Floats, Floats, float, int | None]]:
    """Yield (factor, plane, colour weights, background, level count), the likeliest first."""
    factor = max(round((image.box.area / PARAMETERS.search_pixel_count) ** 0.5), 1)
    colours = image.read_reduced(factor)
    weights = image.luma_weights
    luma = colours @ weights
    ink = logo.planes[1:].sum(axis=(1, 2)) / logo.planes[0].sum()
    is_light = ink @ weights > 0.5
    background = 0.35 if is_light else 0.65
    yield factor, luma, weights, background, None
    chroma = ink - ink.mean()
    if np.linalg.norm(chroma) > PARAMETERS.min_chroma:
        hue_weights = chroma / abs(chroma).sum() * 2
        yield factor, colours @ hue_weights, hue_weights, 0, None
    if 0.1 < ink @ weights < 0.9:  # it is lighter than some backgrounds, and darker than others
        yield factor, luma, weights, float(is_light), None
    for finer_factor in sorted({-(-factor // 2), -(-factor // 4)} - {factor}, reverse=True):
        yield finer_factor, image.read_reduced(finer_factor) @ weights, weights, background, 1


def refine_candidates(
    image: NormalizedImage, logo: Logo, colour_weights: Floats, candidates: list[Placement]
) -> Placement | None:
    """Register the candidate that fits best at a coarse level. None if the evidence is weak."""
    fits = []
    for candidate in candidates:
        size = logo.get_content_box(candidate).area ** 0.5
        factor = max(int(size / PARAMETERS.coarse_size / 1.5), 1)
        candidate = replace(candidate, opacity=0.5 / float(logo.planes[0].max()))
        registration = Registration(image, logo, colour_weights, candidate, factor)
        if registration.is_valid:
            candidate = registration.refine_placement(candidate, 6)
            significance = (
                registration.measure_evidence(candidate).mean() * registration.pair_count**0.5
            )
            fits.append((significance, factor, candidate))
    if not fits:
        return None
    _, factor, placement = max(fits, key=lambda fit: fit[0])
    while (factor := factor // 3) > 1:
        registration = Registration(image, logo, colour_weights, placement, factor)
        if registration.is_valid:
            placement = registration.refine_placement(placement, 3)
    return _refine_finest_level(image, logo, colour_weights, placement)


def _refine_finest_level(
    image: NormalizedImage, logo: Logo, colour_weights: Floats, placement: Placement
) -> Placement | None:
    registration = Registration(image, logo, colour_weights, placement, 1)
    if not registration.is_valid:
        return None
    placement = registration.refine_placement(placement, 6, fits_blur=True)
    placement = registration.select_resampling(placement)
    part_evidence = registration.measure_evidence(placement)
    evidence = part_evidence.mean()
    aspect_change = placement.height / placement.width * logo.shape[1] / logo.shape[0] - 1
    if (
        evidence < PARAMETERS.min_evidence
        or part_evidence.min() < PARAMETERS.min_part_evidence
        or evidence * registration.pair_count**0.5 < PARAMETERS.min_significance
        or abs(aspect_change) > PARAMETERS.max_aspect_change + 1 / placement.height
    ):
        return None
    if colour_weights.min() >= 0:  # a hue has no transfer function
        linear_registration = registration.convert_to_linear(logo)
        # Light ink blended in linear light looks more opaque, even beyond what can be inverted.
        opacity = min(placement.opacity, PARAMETERS.max_linear_start / float(logo.planes[0].max()))
        linear = replace(placement, opacity=opacity, blur=0, is_linear=True)
        linear = linear_registration.refine_opacity(linear)
        deficit = evidence - linear_registration.measure_evidence(linear).mean()
        if deficit < PARAMETERS.max_linear_deficit or opacity < placement.opacity:
            linear = linear_registration.refine_placement(linear, 6, fits_blur=True)
            linear = linear_registration.select_resampling(linear)
            advantage = linear_registration.measure_evidence(linear).mean() - evidence
            if advantage > PARAMETERS.min_linear_advantage:
                return linear_registration.refine_opacity(linear)
    return registration.refine_opacity(placement)
