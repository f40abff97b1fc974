"""The fusion network, which corrects a fill with what shows through and around an overlay."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from inpaint_studio.core import inference
from inpaint_studio.core.arrays import Floats, Mask
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.events import EventGenerator, scale_progress
from inpaint_studio.core.fill.working_image import compute_distance_transform
from inpaint_studio.core.masks.regions import CONNECTIVITY_8, MaskRegion
from inpaint_studio.core.resampling import downsample_image, downsample_mask, upsample_bilinear

TILE_SIDE = 384
TILE_MARGIN = 32


@dataclass(frozen=True)
class FusionParameters:
    halo_radius: int = 16  # pixels around the mask that may change, as in training
    fade_width: int = 6  # pixels over which the correction fades out, so that no edge shows
    max_depth: float = 26  # pixels; a part of the mask that is deeper starts at half the size
    noise_level: float = 2.5 / 255  # of the network's own output; see `_suppress_noise`
    noise_window_size: int = 9  # pixels
    max_coarse_level_count: int = 3


PARAMETERS = FusionParameters()
MAX_HALO_RADIUS = PARAMETERS.halo_radius << PARAMETERS.max_coarse_level_count


def find_wide_components(mask: Mask) -> Mask:
    """Return the connected parts of `mask` that are too wide for one pass of the network."""
    deep = compute_distance_transform(mask) > PARAMETERS.max_depth
    if not deep.any():
        return deep
    labels, _ = ndimage.label(mask, CONNECTIVITY_8)
    return np.isin(labels, np.unique(labels[deep]))


def compute_halo_radius(overlay: MaskRegion, shape: tuple[int, ...]) -> int:
    """Return how far from `overlay` the network may change an image of this `shape`."""
    mask = overlay.crop_mask(overlay.box.expand(1, shape))
    relative_depth = max(float(compute_distance_transform(mask).max()) / PARAMETERS.max_depth, 1)
    return min(PARAMETERS.halo_radius << int(np.ceil(np.log2(relative_depth))), MAX_HALO_RADIUS)


def fuse_steps(
    image: Floats, fill: Floats, mask: Mask, required_mask: Mask | None = None, level: int = 0
) -> EventGenerator[tuple[Floats, Floats]]:
    """Return the corrected fill, and the standard deviation of its error.

    `image` and `fill` are (H, W, 3) from 0 to 1, and are equal outside `mask`. Only the halo of
    `required_mask`, by default all of `mask`, is corrected.
    """
    required_mask = mask if required_mask is None else required_mask
    wide_mask = find_wide_components(required_mask)
    wide_mask &= level < PARAMETERS.max_coarse_level_count
    coarse_fraction = 0.25 * wide_mask.any()
    if coarse_fraction:
        steps = _compute_coarse_correction_steps(image, fill, mask, wide_mask, level)
        fill = (fill + (yield from scale_progress(steps, 0, coarse_fraction))).clip(0, 1)
        image = np.where(mask[..., None], image, fill)
    distance = compute_distance_transform(~required_mask)
    weight = ((PARAMETERS.halo_radius - distance) / PARAMETERS.fade_width).clip(0, 1)
    result = fill.copy()
    error_std = np.zeros(mask.shape, np.float32)

    def fuse_tile(tile: Box) -> None:
        window = tile.expand(TILE_MARGIN, mask.shape)
        arrays = {"image": image, "fill": fill, "mask": mask, "is_corrected": wide_mask}
        inputs = {
            name: inference.convert_to_planes(array[window.slices])
            for name, array in arrays.items()
        }
        output = inference.run_network("fusion", **inputs)[:, *tile.relative_to(window).slices]
        change = np.moveaxis(output[:3], 0, 2).clip(0, 1) - fill[tile.slices]
        change = _suppress_noise(change, mask[tile.slices])
        result[tile.slices] += weight[tile.slices][..., None] * change
        error_std[tile.slices] = output[3]

    tiles = inference.list_tiles(mask.shape, TILE_SIDE, weight > 0)
    yield from scale_progress(inference.map_tiles_steps(fuse_tile, tiles), coarse_fraction, 1)
    return result, error_std


def _suppress_noise(change: Floats, mask: Mask) -> Floats:
    """Shrink corrections of the fill that are as weak as the network's own error.

    That error has the shape of the letters, and so shows on a smooth background. The fill has none.
    """
    power = ndimage.uniform_filter((change**2).mean(axis=2), PARAMETERS.noise_window_size).clip(0)
    gain = power**2 / (power**2 + PARAMETERS.noise_level**4 + 1e-20)
    return np.asarray(change * np.where(mask, gain, 1)[..., None])


def _compute_coarse_correction_steps(
    image: Floats, fill: Floats, mask: Mask, wide_mask: Mask, level: int
) -> EventGenerator[Floats]:
    coarse_image, coarse_fill = (
        np.dstack([downsample_image(plane, 2) for plane in np.moveaxis(array, 2, 0)])
        for array in (image, fill)
    )
    coarse_masks = (downsample_mask(mask, 2), downsample_mask(wide_mask, 2))
    result, _ = yield from fuse_steps(coarse_image, coarse_fill, *coarse_masks, level + 1)
    change = np.moveaxis(result - coarse_fill, 2, 0)
    return np.dstack([upsample_bilinear(plane, 2, mask.shape) for plane in change])
