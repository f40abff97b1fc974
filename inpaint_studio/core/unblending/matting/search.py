"""A coarse search for a logo over all positions and sizes, by correlating edge directions."""

from dataclasses import dataclass

import numpy as np
import scipy
from PIL import Image

from inpaint_studio.core.arrays import Floats
from inpaint_studio.core.events import Event, EventGenerator
from inpaint_studio.core.resampling import downsample_image
from inpaint_studio.core.unblending.matting.images import (
    compute_divergence,
    compute_edge_directions,
    compute_gradients,
)
from inpaint_studio.core.unblending.matting.logo import Logo, Placement


@dataclass(frozen=True)
class SearchParameters:
    min_template_size: float = 24  # pixels, as the square root of its area
    max_edge_shift: float = 1.8  # pixels by which the template's ends move from size to size
    max_oversize: float = 1.1  # of the logo, relative to the photo
    candidate_count: int = 4
    min_score_fraction: float = 0.75  # of the best candidate's score


PARAMETERS = SearchParameters()
TEMPLATE_MARGIN = 2  # pixels


def search_logo_steps(
    plane: Floats, logo: Logo, background: float, level_count: int | None = None
) -> EventGenerator[list[Placement]]:
    """Return the best placements in `plane` of the one-channel `logo`, drawn on `background`.

    Each pyramid level covers an octave of sizes. `level_count` limits the search to the smallest.
    """
    content = logo.content_box
    signature = (logo.planes[1] - background * logo.planes[0])[content.slices]
    template_image = Image.fromarray(signature)
    min_scale = PARAMETERS.min_template_size / content.area**0.5
    max_scale = PARAMETERS.max_oversize * min(np.divide(plane.shape, content.shape))
    scale_step = 2 * PARAMETERS.max_edge_shift / max(content.shape)
    scales = np.arange(min_scale, 2 * min_scale, scale_step)
    level_count = level_count or int(np.log2(max(max_scale / min_scale, 1))) + 1
    matches = []
    for level in range(level_count):
        factor = 1 << level
        reduced = downsample_image(plane, factor)
        shape = [
            scipy.fft.next_fast_len(length + 2 * TEMPLATE_MARGIN, True) for length in reduced.shape
        ]
        spectrum = scipy.fft.rfft2(-compute_divergence(compute_edge_directions(reduced)), shape)
        for scale in scales[scales * factor <= max_scale]:
            size = np.maximum(np.rint(scale * np.array(content.shape)), 1).astype(int)
            template = np.asarray(template_image.resize(size[::-1], Image.Resampling.BILINEAR))
            score, corner = _find_best_match(spectrum, shape, template)
            top, left = corner + size / 2 - scale * np.add(content[:2], content[2:]) / 2
            placement = Placement(top, left, *(scale * np.array(logo.shape)))
            matches.append((score, placement.scale(factor)))
            yield Event(1 - 4.0**-level)
    matches.sort(key=lambda match: -match[0])
    min_score = PARAMETERS.min_score_fraction * matches[0][0] if matches else 0
    return _suppress_duplicates([placement for score, placement in matches if score >= min_score])


def _find_best_match(spectrum: Floats, shape: list[int], template: Floats) -> tuple[float, Floats]:
    """Return the highest correlation per unit of the template's gradient norm, and its origin."""
    norm = np.linalg.norm(compute_gradients(np.pad(template, TEMPLATE_MARGIN))) + 1e-9
    product = scipy.fft.fft(scipy.fft.rfft(template, shape[1], axis=1), shape[0], axis=0)
    np.conjugate(product, out=product)
    product *= spectrum
    correlation = scipy.fft.irfft2(product, shape, overwrite_x=True)
    index = np.unravel_index(correlation.argmax(), shape)
    # The correlation is circular, so a template that starts before the photo appears at its end.
    half_size = np.array(template.shape) // 2
    return float(correlation[index] / norm), (index + half_size) % shape - half_size


def _suppress_duplicates(placements: list[Placement]) -> list[Placement]:
    distinct: list[Placement] = []
    for placement in placements:
        tolerance = 0.08 * max(placement.height, placement.width)
        if all(abs(np.subtract(placement.bounds, x.bounds)).max() > tolerance for x in distinct):
            distinct.append(placement)
        if len(distinct) == PARAMETERS.candidate_count:
            break
    return distinct
