"""Reading mask files in the forms that image editors save, and writing our own."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngImageFile, PngInfo

from inpaint_studio.core.arrays import Mask, Pixels, get_white_level
from inpaint_studio.files import formats
from inpaint_studio.files.colour import SrgbConverter
from inpaint_studio.files.disk import FileError, PathLike, write_atomically
from inpaint_studio.files.mask_checks import is_inverted, is_photograph
from inpaint_studio.files.photo import Photo

# Thresholds, as fractions of a plane's value range. A stroke's soft edge is damage too, but the
# JPEG ringing around it is not.
MASK_THRESHOLD = 0.2
JPEG_MASK_THRESHOLD = 0.5
MIN_JPEG_CONTRAST = 0.1  # of the white level; a smaller range is compression noise
HALO_LEVEL = 192  # the 8-bit grey of an overlay's halo in a saved mask
OVERLAY_KEYWORD = "Inpaint Studio overlay"  # of a text chunk that holds the pixels' CRC-32
DEFECT_KEYWORD = "Inpaint Studio defects"  # of one that holds the target and that checksum
DEFECT_TARGETS = ("scratches", "sensor-dust")


def read_mask(path: PathLike, shape: tuple[int, ...] | None = None, invert: bool = False) -> Mask:
    """Read a mask file. A file that looks like a photograph raises InputError.

    Parameters
    ----------
    path : path-like
        An image of light marks on a dark background, or of strokes on transparency.
    shape : tuple of int, optional
        The photo's shape, whose height and width the mask must have.
    invert : bool
        Return the complement.

    Returns
    -------
    ndarray
        (H, W), of bool: true at the marks.
    """
    photo = Photo.open(path)
    image = photo.decoded_image
    height, width, channel_count = image.pixels.shape
    if shape and (height, width) != shape[:2]:
        cause = f"the mask is {width}x{height} pixels, but the photo is {shape[1]}x{shape[0]}"
        raise FileError(path, cause)
    colours = image.pixels[..., : channel_count - image.has_alpha]
    if image.colour_model == "cmyk":
        colours = SrgbConverter(image, is_colour_managed=False)(image.pixels)
    brightness = colours[..., 0]
    for channel in range(1, min(colours.shape[2], 3)):
        brightness = np.maximum(brightness, colours[..., channel])
    if photo.format is formats.JPEG:
        mask = _threshold_plane(brightness, JPEG_MASK_THRESHOLD, MIN_JPEG_CONTRAST)
    else:
        mask = _threshold_plane(brightness, MASK_THRESHOLD)
    if image.has_alpha and image.pixels[..., -1].min() < get_white_level(image.pixels.dtype) / 2:
        opaque_mask = _threshold_plane(image.pixels[..., -1], MASK_THRESHOLD)
        # White on a black layer that merely has a transparent margin is still white on black.
        is_mostly_black = 2 * np.count_nonzero(opaque_mask & ~mask) > mask.size
        is_white_on_black = is_mostly_black and (opaque_mask & mask).any()
        mask = opaque_mask & mask if is_white_on_black else opaque_mask
    elif is_photograph(brightness):
        raise FileError(path, "it is a photograph, not a mask of light marks on a dark background")
    return ~mask if invert else mask


def read_hole_mask(path: PathLike, shape: tuple[int, ...], invert: bool = False) -> Mask:
    """Read a mask of pixels to fill, and refuse one that is plainly inverted."""
    mask = read_mask(path, shape, invert)
    if is_inverted(mask):
        raise FileError(
            path,
            f"the mask marks {mask.mean():.1%} of the photo as damaged, so it looks inverted; "
            f"{'leave out' if invert else 'pass'} --invert-mask",
        )
    return mask


def read_overlay_mask(path: PathLike, shape: tuple[int, ...]) -> Mask | None:
    """Return the `overlay_mask` that `write_mask` saved, or None for an edited or other file."""
    with suppress(OSError, SyntaxError), PngImageFile(path) as image:
        checksum = image.info.get(OVERLAY_KEYWORD)
        if checksum and image.size == (shape[1], shape[0]) and checksum == _compute_checksum(image):
            return np.asarray(np.asarray(image) == 255)
    return None


def _compute_checksum(image: Image.Image) -> str:
    return f"{zlib.crc32(image.tobytes()):08x}"


def is_mask_file(path: Path) -> bool:
    try:
        read_mask(path)
    except FileError:
        return False
    return True


def _threshold_plane(plane: Pixels, threshold: float, min_contrast: float = 0) -> Mask:
    """Threshold relative to the plane's own range, so that 0 and 1, or grey on black, work too."""
    if plane.dtype.kind == "f":
        plane = np.nan_to_num(plane)
    low, high = float(plane.min()), float(plane.max())
    white = get_white_level(plane.dtype)
    if high - low <= min_contrast * white or low > white / 2:
        return np.full(plane.shape, low > white / 4)
    return plane > low + threshold * (high - low)


def read_defect_target(path: PathLike) -> str | None:
    """Return the `defect_target` that `write_mask` saved, or None for an edited or other file."""
    with suppress(OSError, SyntaxError), PngImageFile(path) as image:
        target, _, checksum = image.info.get(DEFECT_KEYWORD, "").partition(" ")
        if target in DEFECT_TARGETS and checksum == _compute_checksum(image):
            return str(target)
    return None


def write_mask(
    path: PathLike,
    mask: Mask,
    *,
    overlay_mask: Mask | None = None,
    defect_target: str | None = None,
    source: Path | None = None,
    before_rename: Callable[[Path], object] = lambda temporary_path: None,
) -> None:
    """Write a PNG that is white where the photo `source` is damaged.

    With `overlay_mask`, only that is white, and the rest of `mask`, its halo, is grey.
    `defect_target` records which search found the mask, so that its repair can be repeated.
    """
    image = Image.fromarray(mask)
    chunks = PngInfo()
    if defect_target:
        chunks.add_text(DEFECT_KEYWORD, f"{defect_target} {_compute_checksum(image)}")
    elif overlay_mask is not None and overlay_mask.any():
        image = Image.fromarray(np.where(overlay_mask, np.uint8(255), mask * np.uint8(HALO_LEVEL)))
        chunks.add_text(OVERLAY_KEYWORD, _compute_checksum(image))
    with write_atomically(path, source) as temporary_path:
        image.save(temporary_path, "PNG", pnginfo=chunks)
        before_rename(temporary_path)
