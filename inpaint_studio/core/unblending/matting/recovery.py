"""Inverting a matte, and deciding which pixels are denoised and which are left to the fill."""

from dataclasses import dataclass

import numpy as np

from inpaint_studio.core.arrays import Floats, Mask
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.masks.morphology import dilate_mask
from inpaint_studio.core.resampling import downsample_image, upsample_bilinear
from inpaint_studio.core.unblending.matting.denoising import denoise_plane
from inpaint_studio.core.unblending.matting.images import LEVEL, LUMA_WEIGHTS, interpolate_weighted
from inpaint_studio.core.unblending.matting.matte import MIN_TRANSMITTANCE, Matte


@dataclass(frozen=True)
class RecoveryParameters:
    halo_radius: int = 8  # pixels around the overlay that may change: one JPEG block
    window_sizes: tuple[int, int] = (5, 21)  # pixels, for interpolating the photo under the overlay
    chroma_iteration_count: int = 2
    max_retained_chroma: float = 0.7  # of the overlay's fine chroma, in a subsampled photo
    min_halo_std: float = 0.7 * LEVEL  # less noise is rounding, which stays on the overlay
    max_error_std: float = 40 * LEVEL  # after inversion; a fill is better than noisier pixels


PARAMETERS = RecoveryParameters()
CONTEXT_MARGIN = 32  # pixels around the overlay from which the photo's own detail is measured
TO_LUMA_CHROMA = np.array([LUMA_WEIGHTS, (-0.169, -0.331, 0.5), (0.5, -0.419, -0.081)], np.float32)
TO_RGB = np.linalg.inv(TO_LUMA_CHROMA)


@dataclass(frozen=True, eq=False)
class Recovery:
    values: Floats  # (H, W, C), in the matte's box
    changed_mask: Mask
    hole_mask: Mask  # too opaque to invert


def recover_photo(observed: Floats, matte: Matte, texture: float, is_jpeg: bool) -> Recovery:
    """Remove `matte` from `observed`. `texture`, from 0 to 1, is how much grain is kept."""
    support_mask = matte.support_mask
    halo_mask = dilate_mask(support_mask, PARAMETERS.halo_radius)
    transmittance = _compute_transmittance(observed, matte)
    inverted = _invert_matte(observed, matte, transmittance)
    inverted = inverted.clip(min(float(observed.min()), 0), max(float(observed.max()), 1))
    transform = TO_LUMA_CHROMA if observed.shape[2] == 3 else np.eye(1, dtype=np.float32)
    planes = np.moveaxis(inverted @ transform.T, 2, 0).copy()
    noise_stds = [
        denoise_plane(plane, transmittance, support_mask, halo_mask, texture, index > 0, is_jpeg)
        for index, plane in enumerate(planes)
    ]
    values = np.moveaxis(planes, 0, 2) @ np.linalg.inv(transform).T
    is_noisy = max(noise_stds) > PARAMETERS.min_halo_std
    hole_mask = transmittance <= max(MIN_TRANSMITTANCE, noise_stds[0] / PARAMETERS.max_error_std)
    hole_mask = dilate_mask(hole_mask, int(is_noisy)) & halo_mask
    return Recovery(values, halo_mask if is_noisy else support_mask, hole_mask)


def _compute_transmittance(observed: Floats, matte: Matte) -> Floats:
    """Return the slope of the observed values by the photo's, which scales the noise."""
    transmittance = (1 - matte.opacity).clip(MIN_TRANSMITTANCE, 1)
    if not matte.is_linear:
        return transmittance
    brightness = matte.invert(observed).clip(0, 1).mean(axis=2)
    background = interpolate_weighted(brightness, transmittance**4, PARAMETERS.window_sizes)[
        ..., None
    ]
    slope = (matte.blend(background + LEVEL) - matte.blend(background)).mean(axis=2) / LEVEL
    return np.asarray(
        np.maximum(slope.clip(max=1), np.minimum(transmittance, 1.5 * MIN_TRANSMITTANCE))
    )


def _invert_matte(observed: Floats, matte: Matte, transmittance: Floats) -> Floats:
    """Invert the blend. If 4:2:0 coding blurred the overlay's chroma, restore that first."""
    inverted = matte.invert(observed)
    if observed.shape[2] != 3:
        return inverted
    weights = transmittance**4
    for iteration in range(PARAMETERS.chroma_iteration_count):
        planes = np.moveaxis(inverted.clip(0, 1) @ TO_LUMA_CHROMA.T, 2, 0)
        for plane in planes[1:]:
            plane[:] = interpolate_weighted(plane, weights, PARAMETERS.window_sizes)
        photo = np.moveaxis(planes, 0, 2) @ TO_RGB.T
        lost_chroma = _compute_chroma_detail(matte.blend(photo), matte.box)
        lost_chroma -= transmittance[..., None] * _compute_chroma_detail(photo, matte.box)
        if not iteration:
            retained = np.vdot(_compute_chroma_detail(observed, matte.box), lost_chroma)
            if retained > PARAMETERS.max_retained_chroma * np.vdot(lost_chroma, lost_chroma):
                break
        inverted = matte.invert(observed + lost_chroma @ TO_RGB[:, 1:].T)
    return inverted


def _compute_chroma_detail(rgb: Floats, box: Box) -> Floats:
    """Return the (H, W, 2) chroma that halving on the photo's grid and interpolating removes."""
    padding = ((box.top % 2, 0), (box.left % 2, 0))
    details = []
    for weights in TO_LUMA_CHROMA[1:]:
        plane = np.pad(rgb @ weights, padding, "edge")
        detail = plane - upsample_bilinear(downsample_image(plane, 2), 2, plane.shape)
        details.append(detail[box.top % 2 :, box.left % 2 :])
    return np.dstack(details)
