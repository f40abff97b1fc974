"""Dilation, erosion and upsampling of masks."""

from inpaint_studio.core.arrays import Mask


def upsample_nearest(mask: Mask, factor: int, shape: tuple[int, ...]) -> Mask:
    return mask.repeat(factor, axis=0)[: shape[0]].repeat(factor, axis=1)[:, : shape[1]]


def dilate_mask(mask: Mask, radius: int) -> Mask:
    """Dilate by an octagon of `radius` pixels, or erode if `radius` is negative."""
    if radius < 0:
        return ~dilate_mask(~mask, -radius)
    for step in range(radius):
        dilated = mask.copy()
        dilated[1:] |= mask[:-1]
        dilated[:-1] |= mask[1:]
        # Alternating a cross and a square as the structuring element gives the octagon.
        horizontal_source = dilated.copy() if step % 2 else mask
        mask = dilated
        mask[:, 1:] |= horizontal_source[:, :-1]
        mask[:, :-1] |= horizontal_source[:, 1:]
    return mask
