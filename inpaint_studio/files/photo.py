"""The single reader and writer of photo files."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from inpaint_studio.core.arrays import Pixels
from inpaint_studio.core.errors import InputError
from inpaint_studio.files import conversion, formats
from inpaint_studio.files.colour import requires_cicp
from inpaint_studio.files.decoded_image import DecodedImage, DecodeResult, WriteRequest
from inpaint_studio.files.disk import (
    FileError,
    PathLike,
    is_same_file,
    wrap_decoder_errors,
    wrap_encoder_errors,
    wrap_file_errors,
    write_atomically,
)
from inpaint_studio.files.metadata import photoshop
from inpaint_studio.files.metadata.filtering import MetadataFilter
from inpaint_studio.files.orientation import TRANSFORMS, apply_orientation, revert_orientation
from inpaint_studio.files.resizing import compute_export_size, resize_image

MAX_QUALITY = 100

# Without a handler, Python prints these libraries' log records beside our own message.
for _library in ("tifffile", "imagecodecs"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


@dataclass(frozen=True, eq=False)
class Photo:
    """An open photo file. `pixels` is oriented, (H, W, C), read-only and at the file's depth."""

    path: Path
    format: formats.Format
    decoded_image: DecodedImage
    _decode_result: DecodeResult

    @classmethod
    def open(cls, path: PathLike) -> Photo:
        """Read and decode a photo file.

        Parameters
        ----------
        path : path-like
            The file. Its format is detected from its content.

        Returns
        -------
        Photo
        """
        path = Path(path)
        with wrap_decoder_errors(path, "it could not be read"):
            file_format = formats.detect_format(path)
        with wrap_decoder_errors(path, f"it is a damaged or unusual {file_format.name} file"):
            result = file_format.read(path)
            pixels = apply_orientation(result.decoded_image.pixels, result.orientation)
        pixels.flags.writeable = False
        image = replace(result.decoded_image, pixels=pixels)
        return cls(path, file_format, image, replace(result, decoded_image=image))

    @property
    def pixels(self) -> Pixels:
        return self.decoded_image.pixels

    @property
    def suffix(self) -> str:
        """The suffix of the default export format."""
        if self._decode_result.rewrite_file:
            return self.path.suffix
        fits_jpeg = self.pixels.dtype == np.uint8 and not self.decoded_image.has_alpha
        return ".jpg" if fits_jpeg and not requires_cicp(self.decoded_image.metadata) else ".png"

    def save(
        self,
        path: PathLike,
        pixels: Pixels,
        *,
        strip_location: bool = False,
        overwrite: bool = False,
        quality: int | None = None,
        max_side: int | None = None,
        when_whole: Callable[[Path], object] = lambda temporary_path: None,
    ) -> list[str]:
        """Write the photo with `pixels`, in the format that the suffix of `path` selects.

        Parameters
        ----------
        path : path-like
            The output file.
        pixels : ndarray
            The edited pixels, with the shape and dtype of `self.pixels`.
        strip_location : bool
            Keep only the metadata that is known to hold no location.
        overwrite : bool
            Replace an existing file. The original is replaced only if `predict_losses` finds none.
        quality : int, optional
            From 1 to 100: encode the whole image at this quality, if the format has one (JPEG,
            WebP, AVIF and JPEG XL). By default the original's quality is kept.
        max_side : int, optional
            Reduce the image so that its longer side has at most this many pixels.
        when_whole : callable
            Called with the complete temporary file, before it is renamed to `path`.

        Returns
        -------
        list of str
            Notes on what the output lacks.
        """
        path = Path(path)
        pixels = np.atleast_3d(pixels)
        if (pixels.shape, pixels.dtype) != (self.pixels.shape, self.pixels.dtype):
            raise InputError(
                f"pixels must be {self.pixels.shape} of {self.pixels.dtype}, "
                f"not {pixels.shape} of {pixels.dtype}"
            )
        if quality is not None and not 1 <= quality <= MAX_QUALITY:
            raise InputError(f"quality must be from 1 to {MAX_QUALITY}, not {quality}")
        if max_side is not None and max_side < 1:
            raise InputError(f"max_side must be at least 1, not {max_side}")
        target_format = self.check_target(path, overwrite)
        if is_same_file(path, self.path) and (
            losses := self.predict_losses(
                path, strip_location=strip_location, quality=quality, max_side=max_side
            )
        ):
            raise FileError(
                path,
                "it is the original, and the output would lack part of it; choose another output "
                f"path. {' '.join(losses)}",
            )
        result = self._decode_result
        is_converted = target_format is not self.format or bool(
            self._list_reductions(target_format, quality, max_side)
        )
        metadata_filter = self._create_metadata_filter(is_converted, strip_location)
        with write_atomically(path, self.path) as temporary_path:
            if not is_converted and result.rewrite_file:
                request = WriteRequest(
                    original_pixels=revert_orientation(self.pixels, result.orientation),
                    edited_pixels=revert_orientation(pixels, result.orientation),
                    output_path=temporary_path,
                    metadata_filter=metadata_filter,
                )
                # This parses the original again, including parts that decoding skipped.
                with wrap_decoder_errors(path, "it could not be written from the original"):
                    result.rewrite_file(request)
                if result.page_count > 1:
                    metadata_filter.notes.append(
                        f"Only the first of its {result.page_count} pages is changed."
                    )
            else:
                with wrap_decoder_errors(self.path, "its metadata is damaged"):
                    size = compute_export_size(pixels.shape[1], pixels.shape[0], max_side)
                    image = resize_image(self._orient_metadata(pixels), size)
                    plan = conversion.plan_conversion(image, target_format, metadata_filter)
                image = conversion.apply_plan(image, target_format, plan)
                with wrap_encoder_errors(path):
                    metadata_filter.notes += target_format.create(image, temporary_path, quality)
            when_whole(temporary_path)
        return metadata_filter.format_notes()

    def predict_losses(
        self,
        target: Path,
        *,
        strip_location: bool = False,
        quality: int | None = None,
        max_side: int | None = None,
    ) -> list[str]:
        """Return notes on the original's content that saving to `target` would not keep.

        No pixels are encoded. Deliberate removals are not losses: previews, content credentials,
        and what `strip_location` removes.

        Parameters
        ----------
        target : Path
            The output file, whose suffix selects the format.
        strip_location, quality, max_side
            As for `save`.

        Returns
        -------
        list of str
        """
        target_format = self._select_format(target)
        reductions = self._list_reductions(target_format, quality, max_side)
        is_converted = target_format is not self.format or bool(reductions)
        metadata_filter = self._create_metadata_filter(is_converted, strip_location)
        with wrap_decoder_errors(self.path, "its metadata is damaged"):
            if is_converted:
                conversion.plan_conversion(self.decoded_image, target_format, metadata_filter)
            else:
                self.decoded_image.metadata.apply_filter(metadata_filter)
        return metadata_filter.losses + reductions

    def check_target(self, path: Path, overwrite: bool) -> formats.Format:
        """Return the format for `path`. Raise if it cannot be written, or if `path` is in use."""
        target_format = self._select_format(path)
        with wrap_file_errors(path, "it could not be written"):
            if path.exists() and not overwrite:
                raise OutputExistsError(
                    path, "it is the original" if is_same_file(path, self.path) else "it exists"
                )
        return target_format

    def _select_format(self, path: Path) -> formats.Format:
        suffix = path.suffix.lower()
        target_format = (
            self.format
            if suffix == self.path.suffix.lower()
            else formats.FORMATS_BY_SUFFIX.get(suffix)
        )
        if target_format is None or not target_format.capabilities:
            suffixes = ", ".join(
                file_format.suffixes[0]
                for file_format in formats.FORMATS
                if file_format.capabilities
            )
            raise FileError(path, f"photos can be written as {suffixes}")
        return target_format

    def _list_reductions(
        self, target_format: formats.Format, quality: int | None, max_side: int | None
    ) -> list[str]:
        """Describe the effects of `quality` and `max_side`. Each requires encoding every pixel."""
        height, width = self.pixels.shape[:2]
        size = compute_export_size(width, height, max_side)
        reductions = []
        if size != (width, height):
            reductions.append(f"It is reduced to {size[0]}x{size[1]} pixels.")
        if quality and "quality" in target_format.capabilities:
            reductions.append(f"Every pixel is encoded again, at quality {quality}.")
        return reductions

    def _create_metadata_filter(self, is_converted: bool, strip_location: bool) -> MetadataFilter:
        result = self._decode_result
        metadata_filter = MetadataFilter(strip_location, list(result.removed_content))
        for content in result.lost_content:
            metadata_filter.record_loss(content)
        if is_converted:
            for content in result.format_specific_content:
                metadata_filter.record_loss(content)
            if result.page_count > 1:
                metadata_filter.record_loss(f"all but the first of {result.page_count} pages")
        return metadata_filter

    def _orient_metadata(self, pixels: Pixels) -> DecodedImage:
        """Return an image of `pixels` whose paths and resolution refer to the oriented axes."""
        metadata = self.decoded_image.metadata
        row_step, column_step, transpose = TRANSFORMS[self._decode_result.orientation]
        metadata = replace(
            metadata,
            photoshop=photoshop.transform_paths(
                metadata.photoshop, row_step, column_step, transpose
            ),
            dpi=metadata.dpi[::-1] if metadata.dpi and transpose else metadata.dpi,
        )
        return replace(self.decoded_image, pixels=pixels, metadata=metadata)


class OutputExistsError(FileError):
    """The output path exists, and `overwrite` is not set."""

    def add_remedy(self, remedy: str) -> FileError:
        """Return this error, extended with a clause on what the front end's user can do."""
        return FileError(self.path, f"{self.cause}, {remedy}")
