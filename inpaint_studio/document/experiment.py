"""A wavelet experiment for display: the subbands with their loss mask, and the reconstructions."""

from dataclasses import dataclass, replace

import numpy as np

from inpaint_studio.core.arrays import Pixels, convert_to_uint8, get_white_level, quantise_values
from inpaint_studio.core.events import EventGenerator, run_to_completion
from inpaint_studio.core.masks.regions import MaskRegion
from inpaint_studio.core.wavelet.loss import LossSettings
from inpaint_studio.core.wavelet.transform import WaveletTransform
from inpaint_studio.document.masked_image import MaskedImage
from inpaint_studio.files.decoded_image import DecodedImage
from inpaint_studio.workflows.wavelets import Transmission

DETAIL_GAIN = 6  # the contrast factor of detail coefficients, before tanh compresses them


@dataclass(frozen=True, eq=False)
class WaveletExperiment:
    decoded_image: DecodedImage
    transmission: Transmission
    bands: MaskedImage  # its mask is the loss mask, which the user can paint

    @classmethod
    def create_steps(
        cls, decoded_image: DecodedImage, settings: LossSettings, bands: list[str] | None
    ) -> EventGenerator[WaveletExperiment]:
        transmission = Transmission.simulate_loss(decoded_image, settings, bands=bands)
        masked_image = MaskedImage(
            DecodedImage.from_pixels(
                _render_bands(transmission, get_white_level(decoded_image.pixels.dtype))
            )
        )
        yield from masked_image.tile_cache.build_steps()
        masked_image.paint_region(MaskRegion.from_mask(transmission.loss_mask))
        masked_image.undo_stack.clear()
        return cls(decoded_image, transmission, masked_image)

    def get_received_transmission(self) -> Transmission:
        return replace(self.transmission, loss_mask=self.bands.mask.copy())

    def create_masked_image(self, image: Pixels) -> MaskedImage:
        """Return a displayable `image`, whose original is the reference image."""
        reference = self.decoded_image.pixels[..., : image.shape[2]]
        masked_image = MaskedImage(replace(self.decoded_image, pixels=reference, has_alpha=False))
        run_to_completion(masked_image.tile_cache.build_steps())
        masked_image.image = quantise_values(image, reference.dtype)
        masked_image.tile_cache.invalidate(masked_image.box, include_colours=True)
        return masked_image


def _render_bands(transmission: Transmission, white: float) -> Pixels:
    """Render the coarsest band as an image, and the detail bands around mid-grey."""
    values = (
        transmission.coefficients[..., : 3 if transmission.coefficients.shape[2] > 2 else 1] / white
    )
    transform = WaveletTransform(values.shape[:2], transmission.levels)
    mosaic = 0.5 + 0.5 * np.tanh(DETAIL_GAIN * values / 2 ** transform.depth[..., None])
    coarsest_slices = transform.bands[0].box.slices
    mosaic[coarsest_slices] = values[coarsest_slices] / 2 ** transform.depth[0, 0]
    return convert_to_uint8(mosaic)
