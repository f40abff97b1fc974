"""The parameters of the fill for each method and effort setting."""

from dataclasses import dataclass, replace

from inpaint_studio.core.fill.block_matching import BlockMatchingParameters
from inpaint_studio.core.fill.gaussians import CovariancePrior
from inpaint_studio.core.fill.onion_peel import (
    LassoEstimator,
    OnionPeelParameters,
    PosteriorMeanEstimator,
)
from inpaint_studio.core.fill.refinement import RefinementSchedule
from inpaint_studio.core.settings import Effort, FillSettings


@dataclass(frozen=True)
class FillPreset:
    onion_peel: OnionPeelParameters
    thin_schedule: RefinementSchedule | None = None  # for thin lines and specks
    stroke_schedule: RefinementSchedule | None = None  # for thicker holes
    wide_schedule: RefinementSchedule | None = None  # for holes initialized from a coarser level
    scattered_schedule: RefinementSchedule | None = None  # where no patch is intact
    uses_beta_process: bool = False  # near known pixels, before onion peeling
    min_wide_depth: float = 0  # pixels; a deeper hole is wide. 0 disables the pyramid
    # In pixels. At a greater depth, a level has no information that the coarser one lacked.
    max_refined_depth: float = 14
    # Penalizes a wide hole's deviation from its coarser fill; per pixel of depth.
    regularization_weight: float = 1e-4
    max_tile_hole_pixel_count: int = 100_000


_ONION_PEEL = OnionPeelParameters(
    PosteriorMeanEstimator(
        CovariancePrior(
            smoothness_weight=3,
            correlation_length=40,
            taper_length=100,
            rotation_weight=0,
            noise_variance=1e-3,
        ),
        atoms_per_patch=48,
        weight_exponent=1.3,
    ),
    stride_fraction=0.67,
    max_unknown_fraction=0.8,
    ring_width=2,
)
_STROKES = RefinementSchedule(
    patch_sizes=(14, 10, 6),
    stride_fraction=0.5,
    block_matching=BlockMatchingParameters(
        radius=14,
        group_size=200,
        estimated_pixel_weight=0.05,
        overlap_penalty=0.5,
        weight_exponent=0.15,
        spatial_penalty=0.003,
    ),
    prior=CovariancePrior(
        smoothness_weight=0.08,
        correlation_length=6,
        taper_length=60,
        rotation_weight=0.4,
        noise_variance=0.003,
    ),
    max_iterations=80,
    tolerance=1e-4,
    momentum=0.5,
    pixel_variance_exponent=0.8,
    group_variance_exponent=0.7,
    averaged_round_count=2,
)
# A thin hole leaves more known pixels to match on, so smaller groups of closer matches are better.
_THIN = replace(
    _STROKES,
    patch_sizes=(10, 8, 6, 6),
    block_matching=replace(
        _STROKES.block_matching, group_size=80, estimated_pixel_weight=0.1, weight_exponent=0.4
    ),
    prior=CovariancePrior(
        smoothness_weight=0.05,
        correlation_length=6,
        taper_length=18,
        rotation_weight=0.3,
        noise_variance=0.002,
    ),
    momentum=0.7,
)
_WIDE = replace(
    _STROKES,
    patch_sizes=(8, 6),
    stride_fraction=0.67,
    block_matching=replace(_STROKES.block_matching, radius=12, group_size=80),
    max_iterations=20,
    tolerance=1e-3,
    averaged_round_count=1,
)
_SCATTERED = RefinementSchedule(
    patch_sizes=(6, 8, 4, 10, 6, 8, 4, 6),
    stride_fraction=0.5,
    block_matching=BlockMatchingParameters(
        radius=18,
        group_size=55,
        estimated_pixel_weight=0.03,
        overlap_penalty=1,
        weight_exponent=1.2,
        spatial_penalty=0.002,
    ),
    prior=CovariancePrior(
        smoothness_weight=0.02,
        correlation_length=10,
        taper_length=100,
        rotation_weight=0.25,
        noise_variance=0.001,
    ),
    max_iterations=20,
    tolerance=1e-4,
    momentum=0.9,
    pixel_variance_exponent=0,
    group_variance_exponent=0.7,
    averaged_round_count=4,
    noise_std_range=(0.04, 0.02),
)
# Averaging many rounds cancels the estimation noise that a weaker prior admits.
_THOROUGH = replace(
    _THIN,
    patch_sizes=(14, 10, 8, 6, 12, 8, 6, 4),
    stride_fraction=0.34,
    prior=replace(_THIN.prior, smoothness_weight=0.03, taper_length=100),
    momentum=0.6,
    pixel_variance_exponent=0.3,
    averaged_round_count=6,
)

REFINED_PRESETS: dict[Effort, FillPreset] = {
    "quick": FillPreset(
        _ONION_PEEL,
        replace(_THIN, patch_sizes=(8,), averaged_round_count=1),
        replace(_STROKES, patch_sizes=(10,), stride_fraction=0.6, averaged_round_count=1),
        replace(_WIDE, patch_sizes=(6,)),
        replace(_SCATTERED, patch_sizes=(8, 6), stride_fraction=0.67, averaged_round_count=1),
        min_wide_depth=5,
    ),
    "balanced": FillPreset(_ONION_PEEL, _THIN, _STROKES, _WIDE, _SCATTERED, min_wide_depth=5.5),
    "best": FillPreset(
        _ONION_PEEL,
        _THOROUGH,
        replace(
            _THOROUGH,
            patch_sizes=(14, 10, 16, 8, 12, 6, 8, 6),
            block_matching=replace(_STROKES.block_matching, group_size=150, weight_exponent=0.3),
        ),
        replace(_STROKES, patch_sizes=(12, 10, 8, 6), stride_fraction=0.4, averaged_round_count=3),
        replace(
            _SCATTERED,
            patch_sizes=(6, 8, 4, 12, 6, 8, 4, 10, 6, 8, 4, 12, 6, 4),
            averaged_round_count=8,
        ),
        min_wide_depth=6,
        max_refined_depth=16,
        max_tile_hole_pixel_count=40_000,
    ),
}
LASSO_STRIDE_FRACTIONS: dict[Effort, float] = {"quick": 0.4, "balanced": 0.2, "best": 0}


def get_fill_preset(settings: FillSettings) -> FillPreset:
    if settings.method == "lasso":
        estimator = LassoEstimator(settings.lasso_penalty, settings.known_weight)
        stride_fraction = LASSO_STRIDE_FRACTIONS[settings.effort]
        return FillPreset(
            OnionPeelParameters(estimator, stride_fraction, max_unknown_fraction=0.25)
        )
    if settings.method == "beta-process":
        return FillPreset(_ONION_PEEL, uses_beta_process=True, max_tile_hole_pixel_count=60_000)
    return REFINED_PRESETS[settings.effort]
