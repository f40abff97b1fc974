"""TIFF. tifffile encodes the first page; its tags and the other pages are then appended."""

import mmap
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG

from inpaint_studio.core.arrays import Pixels
from inpaint_studio.core.errors import InputError
from inpaint_studio.files import codings
from inpaint_studio.files.decoded_image import (
    COLOUR_CHANNEL_COUNTS,
    TRUNCATED_FILE_MESSAGE,
    ColourModel,
    DecodedImage,
    DecodeResult,
    WriteRequest,
    check_size,
    select_present,
)
from inpaint_studio.files.formats import tiff_pages
from inpaint_studio.files.formats.tiff_pages import Page
from inpaint_studio.files.metadata import content, exif, maker_note
from inpaint_studio.files.metadata.ifd import Entries, Layout

# The colour model of the samples as decoded. Palette indices count as grey.
COLOUR_MODELS: dict[int, ColourModel] = {
    PHOTOMETRIC.MINISBLACK: "grey",
    PHOTOMETRIC.RGB: "rgb",
    PHOTOMETRIC.SEPARATED: "cmyk",
    PHOTOMETRIC.MINISWHITE: "grey",
    PHOTOMETRIC.PALETTE: "grey",
    PHOTOMETRIC.YCBCR: "rgb",
}
WRITTEN_PHOTOMETRICS: dict[int, int] = {
    PHOTOMETRIC.YCBCR: PHOTOMETRIC.RGB,
    # tifffile writes only plain 8- and 16-bit palettes, so the palette's tags are added afterwards.
    PHOTOMETRIC.PALETTE: PHOTOMETRIC.MINISBLACK,
}
LOSSLESS_COMPRESSIONS = {
    COMPRESSION.NONE,
    COMPRESSION.LZW,
    COMPRESSION.ADOBE_DEFLATE,
    COMPRESSION.DEFLATE,
    COMPRESSION.PACKBITS,
    COMPRESSION.LZMA,
    COMPRESSION.ZSTD,
}
BUFFER_BYTES = 32 << 20  # what tifffile may allocate beside the image
MAX_CLASSIC_TIFF_BYTES = 3.5 * 2**30
DNG_VERSION = 50706


def read_file(path: Path) -> DecodeResult:
    with path.open("rb") as file, tifffile.TiffFile(file) as tiff:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            layout = Layout.from_header(data)
            chain = layout.read_chain(data)
            if not chain:
                raise InputError(TRUNCATED_FILE_MESSAGE)
            pages = [item for item in chain if not tiff_pages.is_preview(item, layout)]
            if not pages or DNG_VERSION in chain[0].entries or data[8:10] == b"CR":
                raise InputError("it is a camera's raw file; develop it first")
            sub_image_is_preview = []
            for directory in pages:
                maker_note.mark_pointers(directory, data, layout.byte_order)
                sub_images = tiff_pages.list_sub_images(directory, layout, data)
                sub_image_is_preview += [tiff_pages.is_preview(item, layout) for item in sub_images]
            other_pages = [Page.from_directory(item, layout, data) for item in pages[1:]]
        entries = pages[0].entries
        page = tiff.pages[chain.index(pages[0])].aspage()
        _validate_page(page)
        is_ycbcr = page.photometric == PHOTOMETRIC.YCBCR
        is_palette = page.photometric == PHOTOMETRIC.PALETTE
        is_jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
        if is_ycbcr and not (is_jpeg and page.planarconfig == PLANARCONFIG.CONTIG):
            stored = _decode_ycbcr(path, chain.index(pages[0]), entries, layout)
        else:
            stored = _decode_samples(page)
        samples, colours, alpha = _interpret_samples(page, stored)
        options = _get_storage_options(page)
        is_recompressed = page.compression not in LOSSLESS_COMPRESSIONS

    def rewrite_file(request: WriteRequest) -> None:
        scrubber = request.metadata_filter
        if is_recompressed:
            scrubber.notes.append("It is now compressed with Deflate, which loses nothing.")
        if is_ycbcr:
            scrubber.notes.append("Its YCbCr samples are now stored as RGB.")
        palette_tags = {tiff_pages.PHOTOMETRIC, tiff_pages.COLOUR_MAP} if is_palette else set()
        output_entries = {
            tag: entry
            for tag, entry in tiff_pages.filter_entries(entries, scrubber).items()
            if tag not in tiff_pages.STORAGE_TAGS or tag in palette_tags
        }
        output_pages = [item.apply_filter(scrubber) for item in other_pages]
        output_samples = samples.apply_edit(request)
        _write_file(
            request.output_path, output_samples, layout, options, output_entries, output_pages
        )

    metadata = tiff_pages.read_metadata(entries, layout)
    lost_content = {
        content.LAYERS: any(tiff_pages.LAYERS in directory.entries for directory in pages),
        "the sub-images": not all(sub_image_is_preview),
    }
    removed_content = {
        content.PREVIEWS: len(pages) < len(chain) or any(sub_image_is_preview),
        content.CREDENTIALS: tiff_pages.CREDENTIALS in entries,
    }
    return DecodeResult(
        DecodedImage(samples.decode_pixels(), colours, alpha, metadata),
        exif.get_orientation(metadata.exif),
        rewrite_file,
        lost_content=select_present(lost_content),
        removed_content=select_present(removed_content),
        page_count=len(pages),
    )


def _validate_page(page: tifffile.TiffPage) -> None:
    check_size(page.imagelength * page.imagedepth, page.imagewidth, page.samplesperpixel)
    colours = COLOUR_MODELS.get(page.photometric)
    if colours is None or page.samplesperpixel < COLOUR_CHANNEL_COUNTS[colours]:
        name = getattr(page.photometric, "name", page.photometric)
        raise InputError(f"its colours are {name}; convert it to RGB, grey or CMYK")
    if page.dtype is None or not (page.dtype.kind == "f" or page.dtype.char in "?BH"):
        raise InputError(f"its samples are {page.dtype}; convert it to 8 or 16 bits, or float")
    segment_ends = np.add(page.dataoffsets, page.databytecounts)
    if not len(segment_ends) or segment_ends.max() > page.parent.filehandle.size:
        raise InputError(TRUNCATED_FILE_MESSAGE)


def _decode_samples(page: tifffile.TiffPage) -> Pixels:
    planes = page.asarray(squeeze=False, buffersize=BUFFER_BYTES)[:, 0]
    stored: Pixels = planes[0] if len(planes) == 1 else np.dstack(list(planes))
    return stored.view(np.uint8) if page.bitspersample == 1 else stored


def _decode_ycbcr(path: Path, page_index: int, entries: Entries, layout: Layout) -> Pixels:
    """Decode to RGB with libtiff, which handles chroma subsampling and ReferenceBlackWhite."""
    data = bytearray(path.read_bytes())
    if entry := entries.get(exif.ORIENTATION):  # libtiff would apply the flips but no transpose
        value = layout.create_entry(entry.field_type, [1]).value
        data[entry.offset : entry.offset + len(value)] = value
    return np.ascontiguousarray(imagecodecs.tiff_decode(data, page_index, asrgb=True)[..., :3])


def _get_extra_samples(page: tifffile.TiffPage) -> list[int]:
    """Return the meaning of each extra sample. One without an ExtraSamples value is unspecified."""
    count = page.samplesperpixel - COLOUR_CHANNEL_COUNTS[COLOUR_MODELS[page.photometric]]
    values = [*page.extrasamples, *[EXTRASAMPLE.UNSPECIFIED] * count][:count]
    return [value if value in EXTRASAMPLE else EXTRASAMPLE.UNSPECIFIED for value in values]


def _interpret_samples(
    page: tifffile.TiffPage, stored: Pixels
) -> tuple[codings.Samples, ColourModel, bool]:
    """Return the samples with their codings, the colour model, and whether there is alpha."""
    colours = COLOUR_MODELS[page.photometric]
    extra_samples = _get_extra_samples(page)[: stored.shape[2] - COLOUR_CHANNEL_COUNTS[colours]]
    steps: list[codings.Coding] = []
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        table = page.colormap.T
        if page.bitspersample <= 8:
            table = (table >> 8 if table.max() > 255 else table).astype(np.uint8)
        steps.append(codings.create_palette_coding(table))
        colours = DecodedImage.from_pixels(steps[0].decode(stored[:1, :, :1])).colour_model
    elif stored.dtype.kind != "f" and page.photometric != PHOTOMETRIC.YCBCR:
        steps += codings.select_depth_codings(page.bitspersample)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        steps.append(codings.create_white_is_zero_coding())
    colour_count = COLOUR_CHANNEL_COUNTS[colours]
    alpha_index = next((index for index, value in enumerate(extra_samples) if value), None)
    if alpha_index is not None:
        channel_count = colour_count + len(extra_samples)
        steps += codings.select_alpha_order_codings(colour_count + alpha_index, channel_count)
        if extra_samples[alpha_index] == EXTRASAMPLE.ASSOCALPHA:
            steps.append(codings.create_premultiplied_coding(colour_count))
    return codings.Samples(stored, tuple(steps)), colours, alpha_index is not None


def _get_storage_options(page: tifffile.TiffPage) -> dict[str, Any]:
    """Return the arguments with which tifffile stores samples as `page` does."""
    is_packed = page.bitspersample % 8 != 0
    is_lossless = page.compression in LOSSLESS_COMPRESSIONS
    return {
        "photometric": WRITTEN_PHOTOMETRICS.get(page.photometric, page.photometric),
        "extrasamples": _get_extra_samples(page) or None,
        "compression": page.compression if is_lossless else COMPRESSION.ADOBE_DEFLATE,
        "predictor": not is_packed and (page.predictor > 1 or not is_lossless),
        "bitspersample": page.bitspersample if is_packed else None,
        "planarconfig": page.planarconfig if page.samplesperpixel > 1 else None,
        "tile": (page.tilelength, page.tilewidth) if page.is_tiled else None,
    }


def _write_file(
    path: Path,
    samples: Pixels,
    layout: Layout,
    options: dict[str, Any],
    entries: Entries,
    other_pages: list[Page],
) -> None:
    byte_count = samples.nbytes + sum(page.byte_count for page in other_pages)
    layout = Layout(layout.byte_order, layout.is_bigtiff or byte_count > MAX_CLASSIC_TIFF_BYTES)
    if options.get("bitspersample") == 1:
        samples = samples.astype(bool)
        options = options | {"bitspersample": None}
    elif options.get("bitspersample"):  # tifffile packs these only without compression
        options = options | {"compression": None, "tile": None}
    if options.get("planarconfig") == PLANARCONFIG.SEPARATE:
        samples = np.moveaxis(samples, 2, 0)
    elif samples.shape[2] == 1:
        samples = samples[..., 0]
    with path.open("wb+") as file:
        tifffile.imwrite(
            file,
            samples,
            byteorder=layout.byte_order,  # type: ignore[arg-type]
            bigtiff=layout.is_bigtiff,
            metadata=None,
            software=False,
            buffersize=BUFFER_BYTES,
            **options,
        )
        tiff_pages.append_directories(file, layout, entries, other_pages)


def create_file(decoded_image: DecodedImage, path: Path) -> None:
    samples = decoded_image.pixels
    channel_count = samples.shape[2]
    colour_count = COLOUR_CHANNEL_COUNTS[decoded_image.colour_model]
    extra_samples = [EXTRASAMPLE.UNSPECIFIED] * (channel_count - colour_count)
    if decoded_image.has_alpha:  # most readers take only the first extra sample as alpha
        extra_samples[0] = EXTRASAMPLE.UNASSALPHA
        for coding in codings.select_alpha_order_codings(colour_count, channel_count):
            samples = coding.encode(samples)
    options = {
        "photometric": next(
            key for key in COLOUR_MODELS if COLOUR_MODELS[key] == decoded_image.colour_model
        ),
        "extrasamples": extra_samples or None,
        "planarconfig": "contig" if channel_count > 1 else None,
        "compression": COMPRESSION.ADOBE_DEFLATE,
        "predictor": True,
    }
    layout = Layout.from_header(decoded_image.metadata.exif or b"II")
    _write_file(
        path,
        samples,
        layout,
        options,
        tiff_pages.create_entries(decoded_image.metadata, layout),
        [],
    )
