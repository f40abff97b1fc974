"""Lose wavelet coefficients of an image and recover them, or recover your own."""

import argparse
from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np

from inpaint_studio.cli.options import add_settings, get_explicit_options
from inpaint_studio.cli.terminal import print_message, run_with_progress_bar
from inpaint_studio.core.arrays import Pixels, quantise_values
from inpaint_studio.core.errors import InputError
from inpaint_studio.core.wavelet.loss import LossSettings
from inpaint_studio.core.wavelet.recovery import Method
from inpaint_studio.files import conversion, formats
from inpaint_studio.files.decoded_image import DecodedImage
from inpaint_studio.files.disk import (
    FileError,
    format_path,
    restrict_permissions,
    wrap_encoder_errors,
    write_atomically,
)
from inpaint_studio.files.metadata.filtering import MetadataFilter
from inpaint_studio.files.photo import Photo
from inpaint_studio.workflows.wavelets import Transmission

# Coefficients carry no bit depth, so a high percentile of the recovered values selects the dtype.
PEAK_PERCENTILE = 99
MAX_FLOAT_PEAK = 2
MAX_UINT8_PEAK = 300


def add_options(parser: argparse.ArgumentParser) -> None:
    add_argument = parser.add_argument
    edge_names = ("TOP", "LEFT", "BOTTOM", "RIGHT")
    add_argument(
        "source", type=Path, metavar="FILE", help="An image, or an .npz of coefficients and lost."
    )
    add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="The recovered image, or an .npy of floats.",
    )
    add_argument("--overwrite", action="store_true", help="Replace an existing file.")
    add_argument(
        "--method",
        nargs="+",
        choices=get_args(Method),
        default=["refined"],
        help="The first is saved.",
    )
    add_argument(
        "--region", nargs=4, type=int, metavar=edge_names, help="Lose only over these pixels."
    )
    add_argument(
        "--bands", nargs="+", metavar="BAND", help="Lose only in these bands, such as HH1 LL2."
    )
    add_argument(
        "--seed", type=int, default=0, metavar="N", help="Of the loss, the noise and the sampler."
    )
    add_settings(parser, "loss", LossSettings)


def run_command(options: argparse.Namespace) -> int:
    target = options.output
    is_coefficient_file = options.source.suffix.lower() == ".npz"
    setting_names = [setting.name for setting in LossSettings.list_settings()]
    values = get_explicit_options(options, setting_names)
    if target:
        _check_target(target, options.overwrite)
    elif is_coefficient_file:
        raise InputError("--output is required for an .npz file")
    if options.seed < 0:
        raise InputError(f"--seed must be 0 or more, not {options.seed}")
    photo = None if is_coefficient_file else Photo.open(options.source)
    if photo:
        transmission = Transmission.simulate_loss(
            photo.decoded_image, LossSettings(**values), options.seed, options.region, options.bands
        )
    else:
        noise = values.get("noise", LossSettings.noise)
        transmission = Transmission.load(options.source, values.get("levels"), noise)
    for method in options.method:
        result = run_with_progress_bar(transmission.recover_steps(method, options.seed), method)
        scores = f"{result.psnr:6.2f} dB  SSIM {result.ssim:.3f}  " if photo else ""
        print_message(f"{method:13} {scores}{result.seconds:.1f} s")
        if target and method == options.method[0]:
            notes = _save_result(result.image, target, photo)
            print_message(" ".join([f"Saved as {format_path(target)}.", *notes]))
    return 0


def _check_target(target: Path, overwrite: bool) -> None:
    target_format = formats.FORMATS_BY_SUFFIX.get(target.suffix.lower())
    if target.suffix != ".npy" and not (target_format and target_format.capabilities):
        raise FileError(target, "--output must be an .npy file, or an image such as .png or .tif")
    if target.exists() and not overwrite:
        raise FileError(target, "it exists, and only --overwrite replaces it")


def _save_result(image: Pixels, target: Path, photo: Photo | None) -> list[str]:
    """Write the recovered `image`, and return notes on what the output lacks."""
    if target.suffix == ".npy":
        with (
            write_atomically(target, photo.path if photo else None) as temporary_path,
            temporary_path.open("wb") as file,
        ):
            np.save(file, image[..., 0] if photo and image.shape[2] == 1 else image)
        return []
    if not photo:
        return _create_image_file(image, target)
    pixels = photo.pixels.copy()
    pixels[..., : image.shape[2]] = quantise_values(image, pixels.dtype)
    return photo.save(
        target, pixels, overwrite=True, when_whole=partial(restrict_permissions, source=photo.path)
    )


def _create_image_file(image: Pixels, target: Path) -> list[str]:
    peak = np.percentile(image, PEAK_PERCENTILE)
    dtype = np.dtype(
        np.float32 if peak < MAX_FLOAT_PEAK else np.uint8 if peak < MAX_UINT8_PEAK else np.uint16
    )
    target_format = formats.FORMATS_BY_SUFFIX[target.suffix.lower()]
    metadata_filter = MetadataFilter(False)
    decoded_image = conversion.convert_image(
        DecodedImage.from_pixels(quantise_values(image, dtype)), target_format, metadata_filter
    )
    with write_atomically(target) as temporary_path, wrap_encoder_errors(target):
        target_format.create(decoded_image, temporary_path)
    return metadata_filter.notes
