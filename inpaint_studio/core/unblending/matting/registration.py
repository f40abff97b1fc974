"""Refining a logo's placement to a fraction of a pixel, by robust Gauss-Newton steps.

The residual is the photo's gradient minus the gradient that the logo adds. With the right
placement only the photo's own gradient remains, which is mostly small and has no preferred sign.
"""

from copy import copy
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image
from scipy import ndimage

from inpaint_studio.core.arrays import Floats
from inpaint_studio.core.unblending.matting.images import (
    LEVEL,
    NormalizedImage,
    decode_srgb,
    encode_srgb,
    interpolate_weighted,
)
from inpaint_studio.core.unblending.matting.logo import Logo, Placement


@dataclass(frozen=True)
class RegistrationParameters:
    margin: int = 8  # pixels around the logo
    max_pair_count: int = 20_000  # pairs of adjacent pixels across the logo's edges
    min_pair_count: int = 40
    min_edge_fraction: float = 0.08  # of the logo's strongest edge
    noise_floor: float = LEVEL
    step_size: float = 0.8  # central differences underestimate the slope of a sharp edge
    max_shift: float = 1  # pixels in one step
    tolerance: float = 0.02  # pixels
    part_count: int = 6
    max_invertible_opacity: float = 0.95
    opacity_tolerance: float = 0.001
    opacity_step_count: int = 4
    opacity_blur_std: float = 0.8  # pixels
    blur_range: tuple[float, float] = (-0.25, 0.3)


PARAMETERS = RegistrationParameters()
RESAMPLING_FILTERS = (
    Image.Resampling.LANCZOS,
    Image.Resampling.BICUBIC,
    Image.Resampling.BILINEAR,
    Image.Resampling.BOX,
)


class Registration:
    """The fit of `logo` to one colour projection of `image`, reduced by `factor`.

    The placements that its methods take and return are in the coordinates of `image`.
    """

    def __init__(
        self,
        image: NormalizedImage,
        logo: Logo,
        colour_weights: Floats,
        placement: Placement,
        factor: int,
    ) -> None:
        self._factor = factor
        self._logo = logo.project_colours(colour_weights)
        box = logo.get_content_box(placement).expand(PARAMETERS.margin * factor, image.box.shape)
        self._box = box.downscale(factor)
        self._rendered_planes: dict[Placement, Floats] = {}
        self.pair_count = 0
        if min(box.shape) < 4 * factor:
            return
        self._colour_weights = colour_weights
        self._colours = image.read_reduced(factor, self._box.scale(factor))
        self._plane = self._colours @ colour_weights
        self._select_pairs(self._render(placement))
        self._observed = self._compute_differences(self._plane)
        self._scale: Floats = np.ones_like(self._observed)  # to differences of sRGB values

    def convert_to_linear(self, logo: Logo) -> Registration:
        """Return the fit in linear light, on the same pairs, so that its cost is comparable."""
        linear = copy(self)
        linear._logo = logo  # its channels are projected after they are decoded
        linear._plane = decode_srgb(self._colours) @ self._colour_weights
        linear._observed = self._compute_differences(linear._plane)
        low, high = np.sort(linear._plane.take(self._pairs), axis=0)
        linear._scale = (encode_srgb(high + 1e-3) - encode_srgb(low)) / (high + 1e-3 - low)
        return linear

    @property
    def is_valid(self) -> bool:
        return self.pair_count >= PARAMETERS.min_pair_count

    def refine_placement(
        self, placement: Placement, step_count: int, fits_blur: bool = False
    ) -> Placement:
        for _ in range(step_count):
            planes = self._render(placement)
            self._update_background(planes)
            residuals = self._compute_residuals(planes)
            jacobian = self._compute_jacobian(planes, placement)[: 5 + fits_blur]
            step = self._solve_robustly(jacobian, residuals)
            placement = self._apply_step(placement, np.pad(step, (0, 6 - len(step))))
            if (
                abs(step[1:5]).max() < PARAMETERS.tolerance
                and abs(step[0]) < 2 * PARAMETERS.opacity_tolerance
            ):
                break
        return placement

    def select_resampling(self, placement: Placement) -> Placement:
        """Return the best of `placement` and its variants on whole pixels with common filters."""
        self._update_background(self._render(placement))
        variants = [placement]
        snapped = placement.snap_to_pixels()
        if abs(np.subtract(snapped.bounds, placement.bounds)).max() < 0.4:
            variants += [replace(snapped, resampling=name) for name in RESAMPLING_FILTERS]
        scored_variants = []
        for variant in variants:
            residuals = self._compute_residuals(self._render(variant))
            predicted = self._scale * self._observed - residuals
            [gain] = self._solve_robustly(predicted[None], residuals)
            cost = _compute_costs(residuals - gain * predicted).mean()
            scored_variants.append((cost, replace(variant, opacity=variant.opacity * (1 + gain))))
        return min(scored_variants, key=lambda scored: scored[0])[1]

    def refine_opacity(self, placement: Placement) -> Placement:
        """Fit the opacity so that the smoothed, inverted photo has no trace of the logo's edges.

        Compression weakens only the finest detail, so the smoothing removes its bias.
        """
        planes = self._render(replace(placement, opacity=1))
        max_opacity = PARAMETERS.max_invertible_opacity / float(planes[0].max())
        if placement.opacity > max_opacity:
            return placement
        opacity = placement.opacity
        background = ndimage.uniform_filter(self._update_background(opacity * planes), 9)
        for _ in range(PARAMETERS.opacity_step_count):
            transmittance = 1 - opacity * planes[0]
            photo = (self._plane - opacity * planes[1]) / transmittance
            sensitivity = (planes[1] - background * planes[0]) / transmittance
            predicted, residuals = map(self._compute_smoothed_differences, (sensitivity, photo))
            [step] = self._solve_robustly(predicted[None], residuals)
            opacity = float(np.clip(opacity + step, opacity / 2, max_opacity))
            if abs(step) < PARAMETERS.opacity_tolerance:
                break
        return replace(placement, opacity=opacity)

    def measure_evidence(self, placement: Placement) -> Floats:
        """Return the mean log ratio of gradient energy on the logo's edges, before and after.

        There is one value for each part of the logo, along its longer side.
        """
        planes = self._render(placement)
        self._update_background(planes)
        residuals = self._compute_residuals(planes)
        evidence = _compute_costs(self._scale * self._observed) - _compute_costs(residuals)
        coordinates = np.unravel_index(self._pairs[0], self._box.shape)[np.argmax(self._box.shape)]
        parts = np.array_split(
            evidence[np.argsort(coordinates, kind="stable")], PARAMETERS.part_count
        )
        return np.array([part.mean() for part in parts])

    def _compute_smoothed_differences(self, plane: Floats) -> Floats:
        smoothed = ndimage.gaussian_filter(plane, PARAMETERS.opacity_blur_std, radius=2)
        return self._scale * self._compute_differences(smoothed)

    def _render(self, placement: Placement) -> Floats:
        """Return the opacity and the projected ink. Most calls repeat an earlier geometry."""
        key = replace(placement, opacity=1).scale(1 / self._factor)
        if key not in self._rendered_planes:
            planes = self._logo.render_planes(key, self._box)
            if len(planes) > 2:
                planes = Logo(planes).project_colours(self._colour_weights).planes
            self._rendered_planes[key] = planes
        return self._rendered_planes[key] * np.float32(placement.opacity)

    def _select_pairs(self, planes: Floats) -> None:
        """Choose the flat indices of adjacent pixels between which the logo changes."""
        width = self._box.shape[1]
        strengths = np.zeros((2, *self._box.shape), np.float32)
        strengths[0, 1:-2, 1:-1] = abs(np.diff(planes, axis=1)).max(axis=0)[1:-1, 1:-1]
        strengths[1, 1:-1, 1:-2] = abs(np.diff(planes, axis=2)).max(axis=0)[1:-1, 1:-1]
        indices = np.flatnonzero(strengths > PARAMETERS.min_edge_fraction * strengths.max())
        indices = indices[:: len(indices) // PARAMETERS.max_pair_count + 1]
        axes, first = np.divmod(indices, self._box.area)
        self._pairs = np.stack([first, first + np.where(axes, 1, width)])
        self.pair_count = len(indices)

    def _compute_differences(self, plane: Floats) -> Floats:
        return np.asarray(plane.take(self._pairs[1]) - plane.take(self._pairs[0]))

    def _compute_means(self, plane: Floats) -> Floats:
        return np.asarray(plane.take(self._pairs).mean(axis=0))

    def _update_background(self, planes: Floats) -> Floats:
        """Estimate the photo under the logo, and the variance of its gradient at each pair."""
        transmittance = (1 - planes[0]).clip(0.02, 1)
        photo = ((self._plane - planes[1]) / transmittance).clip(-1, 1)
        weights = np.square(np.square(transmittance))
        background = interpolate_weighted(photo, weights, (3, 9))
        self._background = self._compute_means(background)
        energy = ndimage.uniform_filter(np.square((photo - background) * transmittance), 7)
        self._variance = self._scale**2 * self._compute_means(energy) + PARAMETERS.noise_floor**2
        return background

    def _predict_differences(self, values: Floats) -> Floats:
        """`values` is (2, 2, n): the opacity and the ink, at both pixels of each pair."""
        opacity_step, ink_step = values[:, 1] - values[:, 0]
        return np.asarray(self._scale * (ink_step - self._background * opacity_step))

    def _compute_residuals(self, planes: Floats) -> Floats:
        values = planes.reshape(2, -1)[:, self._pairs]
        return self._scale * self._observed - self._predict_differences(values)

    def _compute_jacobian(self, planes: Floats, placement: Placement) -> Floats:
        """Differentiate by the log opacity, the top, bottom, left and right edges, and the blur."""
        width = self._box.shape[1]
        centre, above, below, before, after = (
            planes.reshape(2, -1).take(self._pairs + offset, axis=1)
            for offset in (0, -width, width, -1, 1)
        )
        local = placement.scale(1 / self._factor)
        rows, columns = np.divmod(self._pairs, width)
        row_fractions = np.float32((rows + self._box.top + 0.5 - local.top) / local.height)
        column_fractions = np.float32((columns + self._box.left + 0.5 - local.left) / local.width)
        derivatives = (
            centre,
            (above - below) / 2 * (1 - row_fractions),
            (above - below) / 2 * row_fractions,
            (before - after) / 2 * (1 - column_fractions),
            (before - after) / 2 * column_fractions,
            above + below + before + after - 4 * centre,
        )
        return np.stack([self._predict_differences(values) for values in derivatives])

    def _solve_robustly(self, jacobian: Floats, residuals: Floats) -> Floats:
        """Minimize a Cauchy loss of the linearized residuals, by reweighted least squares."""
        step = np.zeros(len(jacobian))
        for _ in range(3):
            weighted = jacobian / (2 * self._variance + (residuals - step @ jacobian) ** 2)
            hessian = weighted @ jacobian.T
            hessian += np.eye(len(step)) * (1e-5 * hessian.trace() + 1e-9)
            step = np.linalg.solve(hessian, weighted @ residuals)
        return step

    def _apply_step(self, placement: Placement, step: Floats) -> Placement:
        shifts = PARAMETERS.step_size * step[1:5]
        limit = PARAMETERS.max_shift * max(self._logo.shape) / max(self._logo.content_box.shape)
        shifts *= self._factor * limit / max(float(abs(shifts).max()), limit)
        top, bottom, left, right = shifts.tolist()
        opacity = placement.opacity * (1 + float(np.clip(step[0], -0.7, 1)))
        return replace(
            placement,
            top=placement.top + top,
            left=placement.left + left,
            height=max(placement.height + bottom - top, placement.height / 2),
            width=max(placement.width + right - left, placement.width / 2),
            opacity=min(opacity, 1.02 / float(self._logo.planes[0].max())),
            blur=float(np.clip(placement.blur + step[5], *PARAMETERS.blur_range)),
        )


def _compute_costs(differences: Floats) -> Floats:
    return np.log(differences**2 + (2 * PARAMETERS.noise_floor) ** 2)
