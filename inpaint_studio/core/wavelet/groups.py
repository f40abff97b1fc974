"""The pixel fill's refinement, with wavelet coefficients as its unknowns."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from inpaint_studio.core.arrays import Floats, Mask
from inpaint_studio.core.fill.block_matching import BlockMatchingParameters
from inpaint_studio.core.fill.gaussians import CovariancePrior
from inpaint_studio.core.fill.refinement import Refinement, RefinementSchedule
from inpaint_studio.core.fill.working_image import WorkingImage
from inpaint_studio.core.wavelet.transform import WaveletTransform


@dataclass(frozen=True)
class WaveletRefinementParameters:
    schedule: RefinementSchedule
    preconditioner_ratio: float = 1.4  # of a decomposition level to the next finer one
    data_term_weight: float = 1.5  # of noisy received coefficients, relative to the group energy


PARAMETERS = WaveletRefinementParameters(
    RefinementSchedule(
        patch_sizes=(8, 6, 4) * 4,
        stride_fraction=0.5,
        block_matching=BlockMatchingParameters(
            radius=14,
            group_size=120,
            estimated_pixel_weight=1,
            overlap_penalty=0,
            weight_exponent=0.1,
            spatial_penalty=0.001,
            includes_reference_patch=True,
        ),
        prior=CovariancePrior(
            smoothness_weight=0.02,
            correlation_length=6,
            taper_length=100,
            rotation_weight=0.45,
            noise_variance=0.003,
        ),
        max_iterations=15,
        tolerance=1e-5,
        momentum=0.7,
        pixel_variance_exponent=0,
        group_variance_exponent=0.8,
        averaged_round_count=2,
        noise_std_range=(0.016, 0.004),
    )
)


@dataclass(frozen=True)
class WaveletParameterization:
    transform: WaveletTransform
    free_mask: Mask  # (C, H, W); the coefficients that may change

    def to_pixels(self, unknowns: Floats) -> Floats:
        return self.transform.inverse(unknowns).reshape(len(unknowns), -1)

    def from_pixels(self, pixels: Floats) -> Floats:
        return self.transform.inverse_adjoint(pixels.reshape(self.free_mask.shape))

    def compute_preconditioner(self, hessian_diagonal: Floats) -> Floats:
        return np.float32(PARAMETERS.preconditioner_ratio) ** self.transform.depth * self.free_mask


def refine_coefficients(
    coefficients: Floats, loss_mask: Mask, transform: WaveletTransform, noise_std: float
) -> Iterator[float]:
    """Refine (C, H, W) `coefficients` in place, and yield progress.

    If `noise_std` is positive, the received coefficients are denoised as well.
    """
    schedule = PARAMETERS.schedule
    _, height, width = coefficients.shape
    free_mask = loss_mask | (noise_std > 0)
    working_image = WorkingImage.from_estimate(transform.inverse(coefficients))
    noise_scale = (noise_std or 1) ** (2 * schedule.group_variance_exponent)
    data_weight = PARAMETERS.data_term_weight / (schedule.stride_fraction**2 * noise_scale)
    data_weights = np.float32(data_weight) * ~loss_mask

    def compute_data_gradient(offset: Floats, hessian_diagonal: Floats) -> Floats:
        coefficient_offset = transform.forward(offset.reshape(coefficients.shape))
        return transform.forward_adjoint(data_weights * coefficient_offset).reshape(offset.shape)

    refinement = Refinement(
        working_image,
        WaveletParameterization(transform, free_mask),
        regularizer=compute_data_gradient if noise_std else None,
    )
    for round_index in range(schedule.round_count):
        for event in refinement.run_round_steps(schedule, round_index):
            yield (round_index + event.progress) / schedule.round_count
        estimate = transform.forward(working_image.planes[:, :height, :width])
        np.copyto(coefficients, estimate, where=free_mask)
