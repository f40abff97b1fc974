"""An overlay's matte in a photo's coordinates, and the inversion of its blend."""

from dataclasses import dataclass

import numpy as np

from inpaint_studio.core.arrays import Floats, Mask
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.unblending.matting.images import (
    LEVEL,
    decode_srgb,
    encode_srgb,
)

MIN_TRANSMITTANCE = 0.06  # less than this is opaque, and is filled


@dataclass(frozen=True, eq=False)
class Matte:
    """In `box`, `observed = (1 - opacity) * photo + premultiplied_ink`, with white as 1."""

    box: Box
    opacity: Floats  # (H, W)
    premultiplied_ink: Floats  # (H, W, C)
    is_linear: bool = False  # the blend was of linear light, not of sRGB values

    @property
    def support_mask(self) -> Mask:
        return np.asarray(abs(self.opacity) > LEVEL / 2)

    def crop(self, box: Box) -> Matte:
        """Return the matte in `box`, which is transparent outside `self.box`."""
        overlap = self.box.intersection(box)
        arrays = []
        for array in (self.opacity, self.premultiplied_ink):
            arrays.append(np.zeros((*box.shape, *array.shape[2:]), np.float32))
            if overlap.area:
                source = array[overlap.relative_to(self.box).slices]
                arrays[-1][overlap.relative_to(box).slices] = source
        return Matte(box, arrays[0], arrays[1], self.is_linear)

    def invert(self, observed: Floats) -> Floats:
        """Return the photo under `observed`, the (H, W, C) values in `box`."""
        transmittance = np.maximum(1 - self.opacity, MIN_TRANSMITTANCE)[..., None]
        if self.is_linear:
            return encode_srgb((decode_srgb(observed) - self.premultiplied_ink) / transmittance)
        return (observed - self.premultiplied_ink) / transmittance

    def blend(self, photo: Floats) -> Floats:
        """Return the (H, W, C) `photo` with the overlay on it."""
        transmittance = 1 - self.opacity[..., None]
        if self.is_linear:
            return encode_srgb(transmittance * decode_srgb(photo) + self.premultiplied_ink)
        return transmittance * photo + self.premultiplied_ink
