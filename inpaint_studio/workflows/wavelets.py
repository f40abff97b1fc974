"""Wavelet experiments on an image, and recovery of coefficients loaded from a file."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from inpaint_studio.core import quality
from inpaint_studio.core.arrays import Mask, Pixels, get_white_level
from inpaint_studio.core.errors import InputError
from inpaint_studio.core.events import EventGenerator
from inpaint_studio.core.wavelet import loss
from inpaint_studio.core.wavelet.recovery import (
    Method,
    check_size,
    convert_to_planes,
    recover_steps,
    restore_layout,
)
from inpaint_studio.core.wavelet.transform import WaveletTransform
from inpaint_studio.files.decoded_image import DecodedImage
from inpaint_studio.files.disk import wrap_decoder_errors


@dataclass(frozen=True, eq=False)
class RecoveryResult:
    method: Method
    image: Pixels
    seconds: float
    psnr: float | None
    ssim: float | None


@dataclass(frozen=True, eq=False)
class Transmission:
    """Received coefficients, and the `reference` image that they encode, if it is known."""

    coefficients: Pixels
    loss_mask: Mask
    levels: int
    noise: float = 0
    reference: Pixels | None = None

    @classmethod
    def simulate_loss(
        cls,
        image: DecodedImage,
        settings: loss.LossSettings,
        seed: int = 0,
        region: tuple[int, int, int, int] | None = None,
        bands: list[str] | None = None,
    ) -> Transmission:
        reference = image.pixels[..., : image.pixels.shape[2] - image.has_alpha]
        check_size(reference.shape)
        noise = settings.noise / 255 * get_white_level(reference.dtype)
        planes = convert_to_planes(np.float32(reference), "image")
        coefficients = restore_layout(
            WaveletTransform(planes.shape, settings.levels).forward(planes), reference
        )
        coefficients += noise * np.random.default_rng([seed, 1]).standard_normal(
            reference.shape, np.float32
        )
        loss_mask = loss.lose(
            reference.shape,
            settings.levels,
            pattern=settings.pattern,
            share=settings.share,
            region=region,
            block_size=settings.block_size,
            bands=bands,
            seed=seed,
        )
        return cls(coefficients, loss_mask, settings.levels, noise, reference)

    @classmethod
    def load(cls, path: Path, levels: int | None = None, noise: float = 0) -> Transmission:
        """Load an .npz file with `coefficients`, `lost` and, unless it is given, `levels`."""
        with (
            wrap_decoder_errors(path, "it is not an .npz file of arrays"),
            np.load(path, allow_pickle=False) as arrays,
        ):
            required_names = ["coefficients", "lost"] + ["levels"] * (levels is None)
            if missing_names := [name for name in required_names if name not in arrays]:
                raise InputError(f"it has no array called {missing_names[0]!r}")
            levels = arrays["levels"].item() if levels is None else levels
            transmission = cls(arrays["coefficients"], arrays["lost"], levels, noise)
            transmission.recover_steps("tv")  # validates the arrays before its first step
            return transmission

    def reconstruct_zero_filled(self) -> Pixels:
        """Return the inverse transform, with the lost coefficients set to 0."""
        planes = np.where(
            convert_to_planes(self.loss_mask, "loss mask"),
            0,
            convert_to_planes(self.coefficients, "coefficients"),
        )
        return restore_layout(
            WaveletTransform(planes.shape, self.levels).inverse(planes), self.coefficients
        )

    def recover_steps(self, method: Method, seed: int = 0) -> EventGenerator[RecoveryResult]:
        steps = recover_steps(
            self.coefficients,
            self.loss_mask,
            self.levels,
            method=method,
            noise=self.noise,
            seed=seed,
        )

        def recover_and_score_steps() -> EventGenerator[RecoveryResult]:
            start_time = time.perf_counter()
            image = yield from steps
            seconds = time.perf_counter() - start_time
            if self.reference is None:
                return RecoveryResult(method, image, seconds, None, None)
            clipped_image = (
                image
                if self.reference.dtype.kind == "f"
                else image.clip(0, get_white_level(self.reference.dtype))
            )
            return RecoveryResult(
                method,
                image,
                seconds,
                quality.compute_psnr(self.reference, clipped_image),
                quality.compute_ssim(self.reference, clipped_image),
            )

        return recover_and_score_steps()
