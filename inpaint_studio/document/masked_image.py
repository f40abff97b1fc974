"""An image with editable mask layers and an undo stack."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from inpaint_studio.core.arrays import Mask, Pixels, convert_to_uint8
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.masks.morphology import dilate_mask
from inpaint_studio.core.masks.regions import MaskRegion
from inpaint_studio.document.tile_cache import EXCLUSION_BIT, TileCache
from inpaint_studio.document.undo_stack import UndoCommand, UndoStack
from inpaint_studio.files.colour import SrgbConverter
from inpaint_studio.files.decoded_image import DecodedImage

COMMAND_OVERHEAD_BYTES = 1000  # an estimate for the Python objects of one undo command

Layer = Literal["mask", "exclusion"]


class MaskedImage:
    def __init__(self, decoded_image: DecodedImage) -> None:
        self.decoded_image = decoded_image
        self.image = decoded_image.pixels
        self.shape = decoded_image.pixels.shape[:2]
        self.box = Box(0, 0, *self.shape)
        self.layers: dict[Layer, Mask] = {
            "mask": np.zeros(self.shape, bool),
            "exclusion": np.zeros(self.shape, bool),
        }
        self.pixel_counts: dict[Layer, int] = {"mask": 0, "exclusion": 0}
        self.undo_stack = UndoStack()
        self.tile_cache = TileCache(decoded_image)

    @property
    def mask(self) -> Mask:
        return self.layers["mask"]

    def get_layer_region(self, layer: Layer = "mask") -> MaskRegion | None:
        return MaskRegion.from_mask(self.layers[layer]) if self.pixel_counts[layer] else None

    def get_display_data(self, box: Box) -> tuple[Pixels, Pixels]:
        """Return the pixels and the mask bits of `box`, for the tile cache."""
        exclusion_bits = self.layers["exclusion"][box.slices] * np.uint8(EXCLUSION_BIT)
        return self.image[box.slices], exclusion_bits | self.mask[box.slices]

    def convert_to_srgb(self) -> Pixels:
        """Return the image as 8-bit RGB, or as RGBA if it has alpha."""
        rgb = SrgbConverter(self.decoded_image)(self.image)
        if not self.decoded_image.has_alpha:
            return rgb
        return np.dstack([rgb, convert_to_uint8(self.image[..., -1])])

    def paint_region(
        self, region: MaskRegion | None, value: bool = True, layer: Layer = "mask"
    ) -> None:
        """Set `region` of `layer` to `value`. The caller ends the step with `undo_stack.commit`."""
        if region:
            differs = self.layers[layer][region.box.slices] != value
            self._toggle_pixels(region.box, region.mask & differs, layer)

    def transform_layer(self, transform: Callable[[Mask], Mask], layer: Layer = "mask") -> None:
        """Replace `layer` with the result of `transform`, as one undo step."""
        self._toggle_pixels(self.box, transform(self.layers[layer]) ^ self.layers[layer], layer)
        self.undo_stack.commit()

    def dilate_layer(self, radius: int, layer: Layer = "mask") -> None:
        """Dilate `layer`, or erode it if `radius` is negative, as one undo step."""
        if bounding_box := Box.from_mask(self.layers[layer]):
            box = bounding_box.expand(abs(radius), self.shape)
            mask = self.layers[layer][box.slices]
            self._toggle_pixels(box, dilate_mask(mask, radius) ^ mask, layer)
            self.undo_stack.commit()

    def _toggle_pixels(self, window: Box, toggle_mask: Mask, layer: Layer) -> None:
        if not (bounding_box := Box.from_mask(toggle_mask)):
            return
        packed_bits = np.packbits(toggle_mask[bounding_box.slices])
        box = bounding_box.translate(window.top, window.left)
        # `swap` must not capture `self`: without that cycle, a closed photo is freed at once.
        layer_view = self.layers[layer][box.slices]
        pixel_counts = self.pixel_counts
        tile_cache = self.tile_cache

        def swap() -> None:
            bits = np.unpackbits(packed_bits, count=box.area).reshape(box.shape).view(bool)
            pixel_counts[layer] -= int(np.count_nonzero(layer_view))
            np.bitwise_xor(layer_view, bits, out=layer_view)
            pixel_counts[layer] += int(np.count_nonzero(layer_view))
            tile_cache.invalidate(box, include_colours=False)

        self.undo_stack.push(UndoCommand(swap, packed_bits.nbytes + COMMAND_OVERHEAD_BYTES))
