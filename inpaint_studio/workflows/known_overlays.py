"""Removing an overlay that is known: from its file, or as estimated from photos that share it."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from PIL.PngImagePlugin import PngImageFile, PngInfo

from inpaint_studio.core.arrays import Mask, Pixels, get_white_level, validate_image
from inpaint_studio.core.errors import InputError
from inpaint_studio.core.events import EventGenerator, scale_progress
from inpaint_studio.core.unblending.matting import recovery
from inpaint_studio.core.unblending.matting.fitting import fit_logo_steps
from inpaint_studio.core.unblending.matting.images import NormalizedImage
from inpaint_studio.core.unblending.matting.logo import Logo
from inpaint_studio.core.unblending.matting.matte import Matte
from inpaint_studio.core.unblending.matting.shared import (
    MAX_PHOTO_COUNT,
    estimate_shared_overlay_steps,
)
from inpaint_studio.files.decoded_image import DecodedImage
from inpaint_studio.files.dictionary import Dictionary
from inpaint_studio.files.disk import (
    FileError,
    PathLike,
    create_parent_directory,
    write_atomically,
)
from inpaint_studio.files.photo import Photo
from inpaint_studio.workflows.detection_input import create_normalized_image
from inpaint_studio.workflows.matte_removal import remove_matte_steps
from inpaint_studio.workflows.recipe import SHARED_OVERLAY, Recipe
from inpaint_studio.workflows.repair import InpaintingInput, repair_photo_steps

ESTIMATE_KEYWORD = "Inpaint Studio estimate"  # of a text chunk that holds the pixels' CRC-32
MIN_OVERLAY_SIDE = 4  # pixels
NOT_FOUND_MESSAGE = (
    "No position or size of the overlay matches: it is absent, rotated or different."
)


@dataclass(frozen=True, eq=False)
class KnownOverlayResult:
    pixels: Pixels
    mask: Mask  # of the overlay; its halo may change too


def validate_overlay(overlay: ArrayLike) -> Pixels:
    """Return `overlay` as float32 RGBA from 0 to 1. Grey with alpha is accepted too."""
    pixels = np.asarray(overlay)
    if pixels.ndim != 3 or pixels.shape[2] not in (2, 3, 4):
        raise InputError(f"overlay must be RGBA with the shape (H, W, 4), not {pixels.shape}")
    if pixels.shape[2] == 3:
        raise InputError("overlay has no alpha channel; use the logo with its transparency")
    if min(pixels.shape[:2]) < MIN_OVERLAY_SIDE:
        raise InputError(f"overlay must be at least {MIN_OVERLAY_SIDE} pixels high and wide")
    values = validate_image(pixels).astype(np.float32) / np.float32(get_white_level(pixels.dtype))
    if not (values.min() >= 0 and values.max() <= 1):
        raise InputError("an overlay of floats must have values from 0 to 1")
    if not values[..., -1].any():
        raise InputError("overlay is completely transparent")
    return values if values.shape[2] == 4 else values[..., [0, 0, 0, 1]]


def read_overlay(path: PathLike) -> Pixels:
    """Read a logo's file as float32 RGBA. Raise FileError if it is not usable as an overlay."""
    image = Photo.open(path).decoded_image
    pixels = image.pixels
    if not image.has_alpha or image.colour_model == "cmyk":
        raise FileError(path, "it has no transparency; use the logo's RGBA file, such as a PNG")
    try:
        return validate_overlay(pixels)
    except InputError as error:
        raise FileError(path, str(error)) from error


def write_overlay(path: Path, overlay: Pixels) -> None:
    """Write the 8-bit RGBA `overlay` as a PNG."""
    chunks = PngInfo()
    chunks.add_text(ESTIMATE_KEYWORD, f"{zlib.crc32(overlay.tobytes()):08x}")
    create_parent_directory(path)
    with write_atomically(path) as temporary_path:
        Image.fromarray(overlay).save(temporary_path, "PNG", pnginfo=chunks)


def is_saved_overlay(path: Path) -> bool:
    """Whether `write_overlay` wrote `path`, and its pixels have not been edited since."""
    with suppress(OSError, SyntaxError), PngImageFile(path) as image:
        return image.info.get(ESTIMATE_KEYWORD) == f"{zlib.crc32(image.tobytes()):08x}"
    return False


def fit_overlay_steps(
    decoded_image: DecodedImage, pixels: Pixels, overlay: ArrayLike
) -> EventGenerator[Matte | None]:
    """Return the matte of the RGBA `overlay` in `pixels`, or None if it is not there.

    `pixels` are those of `decoded_image`, or an edited copy of them.
    """
    rgba = validate_overlay(overlay)
    if decoded_image.colour_model == "cmyk":
        raise InputError("a known overlay can be removed from an RGB or grey photo, not from CMYK")
    image = create_normalized_image(decoded_image, pixels)
    logo = Logo.from_ink(rgba[..., 3], rgba[..., :3]).match_channels(image)
    placement = yield from fit_logo_steps(image, logo)
    if not placement:
        return None
    margin = 2 * recovery.PARAMETERS.halo_radius
    return logo.render_matte(
        placement, logo.get_content_box(placement).expand(margin, pixels.shape)
    )


def rasterize_matte(matte: Matte, shape: tuple[int, ...]) -> Mask:
    mask = np.zeros(shape[:2], bool)
    mask[matte.box.slices] = matte.support_mask
    return mask


def remove_known_overlay_steps(
    inpainting_input: InpaintingInput,
    decoded_image: DecodedImage,
    overlay: ArrayLike,
    recipe: Recipe,
    dictionary: Dictionary | None = None,
) -> EventGenerator[KnownOverlayResult | None]:
    """Fit the RGBA `overlay`, invert it, and fill its opaque parts. None if it is not there.

    `inpainting_input.mask` is ignored. `NOT_FOUND_MESSAGE` explains None to the user.
    """
    pixels = inpainting_input.image
    matte = yield from scale_progress(fit_overlay_steps(decoded_image, pixels, overlay), 0, 0.5)
    if not matte:
        return None
    image = create_normalized_image(decoded_image, pixels)
    result = pixels.copy()
    output = result[..., : image.pixels.shape[2]]
    steps = remove_matte_steps(image, output, matte.box, matte.crop, recipe.fill.texture)
    hole_mask = yield from scale_progress(steps, 0.5, 0.7)
    if hole_mask.any():
        holes = replace(inpainting_input, image=result, mask=hole_mask)
        result = yield from scale_progress(repair_photo_steps(holes, recipe, dictionary), 0.7, 1)
    return KnownOverlayResult(result, rasterize_matte(matte, pixels.shape))


def select_sample_indices(photo_count: int) -> list[int]:
    """Return the indices of the photos that an estimate reads, spread evenly over all."""
    sample_count = min(photo_count, MAX_PHOTO_COUNT)
    return [index * photo_count // sample_count for index in range(sample_count)]


def estimate_overlay_from_files_steps(paths: Sequence[Path]) -> EventGenerator[Pixels]:
    """Return the overlay that the photos share, as 8-bit RGBA. Unreadable files are left out.

    Raises InputError, with the cause, if the photos are too few or share no overlay.
    """
    loaders = [partial(_load_image, paths[index]) for index in select_sample_indices(len(paths))]
    return (yield from estimate_shared_overlay_steps(loaders))


def resolve_shared_overlay_steps(
    recipe: Recipe, paths: Sequence[Path], overlay_path: Path
) -> EventGenerator[Recipe]:
    """If the recipe's overlay is "shared", estimate it and save it at `overlay_path`.

    Returns the recipe with that file as its overlay, which `restore_photo_steps` takes.
    """
    if recipe.files.overlay != SHARED_OVERLAY:
        return recipe
    write_overlay(overlay_path, (yield from estimate_overlay_from_files_steps(paths)))
    return recipe.changed(overlay=overlay_path.absolute())


def _load_image(path: Path) -> NormalizedImage | None:
    with suppress(FileError):  # such a photo fails later, in its own row
        image = Photo.open(path).decoded_image
        return create_normalized_image(image, image.pixels)
    return None
