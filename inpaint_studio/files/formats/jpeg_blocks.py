"""Re-encoding only the changed DCT blocks of a JPEG, with the file's own quantization tables."""

from functools import partial

import numpy as np

from inpaint_studio.core.arrays import Floats, Indices, Pixels, find_changed_pixels
from inpaint_studio.files.formats.jpeg_scan import BaselineScan, BlockPatch
from inpaint_studio.files.formats.jpeg_segments import (
    APP0,
    APP14,
    COMPONENT_IDS,
    Segment,
    get_frame,
)

RGB_TO_YCC = np.array(
    [[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]], np.float32
)
DCT_MATRIX = np.cos(np.outer(np.arange(8), np.arange(8) + 0.5) * np.pi / 8).astype(np.float32) / 2
DCT_MATRIX[0] /= 2**0.5
BLOCKS_PER_CHUNK = 4096


def patch_blocks(segments: list[Segment], original: Pixels, edited: Pixels) -> list[Segment]:
    """Return the segments that encode `edited`, without metadata. `segments` encode `original`."""
    rows, columns = np.divmod(
        np.flatnonzero(find_changed_pixels(original, edited)), edited.shape[1]
    )
    if len(rows):
        encode_blocks = partial(_encode_blocks, edited, rows, columns, _is_ycc(segments))
        scan = BaselineScan.parse_segments([item for item in segments if not item.is_metadata])
        patched_segments = None
        if scan:
            patches = encode_blocks(scan.sampling_factors, scan.quantization_tables)
            patched_segments = scan.replace_blocks(patches)
        if not patched_segments:
            from inpaint_studio.files.formats.jpeg_transcoding import transcode_with_patches

            patched_segments = transcode_with_patches(segments, encode_blocks, len(rows))
        segments = patched_segments
    return [segment for segment in segments if not segment.is_metadata]


def _is_ycc(segments: list[Segment]) -> bool:
    """Infer the colour transform as libjpeg does. jpeglib reports YCCK as CMYK."""
    component_ids = get_frame(segments).payload[COMPONENT_IDS]
    payloads = {segment.marker: segment.payload for segment in segments}
    if len(component_ids) == 1 or (len(component_ids) == 3 and APP0 in payloads):  # JFIF
        return len(component_ids) == 3
    if APP14 in payloads:  # Adobe
        return payloads[APP14][11:12] != b"\0"
    return len(component_ids) == 3 and component_ids != b"RGB"


def _encode_blocks(
    pixels: Pixels,
    rows: Indices,
    columns: Indices,
    is_ycc: bool,
    sampling_factors: Indices,
    quantization_tables: Indices,
) -> list[BlockPatch]:
    """Encode, for each component, the blocks that hold a pixel at (`rows`, `columns`)."""
    height, width, _ = pixels.shape
    patches = []
    for component, quantization_table in enumerate(quantization_tables.clip(1)):
        row_factor, column_factor = sampling_factors.max(axis=0) // sampling_factors[component]
        block_height, block_width = 8 * row_factor, 8 * column_factor
        changed_mask = np.zeros((-(-height // block_height), -(-width // block_width)), bool)
        changed_mask[rows // block_height, columns // block_width] = True
        block_rows, block_columns = np.nonzero(changed_mask)
        patch = BlockPatch(block_rows, block_columns, np.empty((len(block_rows), 8, 8), np.int16))
        for start in range(0, len(block_rows), BLOCKS_PER_CHUNK):
            chunk = slice(start, start + BLOCKS_PER_CHUNK)
            ys = np.add.outer(block_rows[chunk] * block_height, range(block_height))
            xs = np.add.outer(block_columns[chunk] * block_width, range(block_width))
            block_pixels = pixels[
                ys.clip(max=height - 1)[:, :, None], xs.clip(max=width - 1)[:, None]
            ]
            values = _compute_component(block_pixels, component, is_ycc)
            values = values.reshape(-1, 8, row_factor, 8, column_factor).mean(axis=(2, 4))
            coefficients = DCT_MATRIX @ values @ DCT_MATRIX.T / quantization_table
            patch.coefficients[chunk] = np.rint(coefficients).clip(-1023, 1023)
        patches.append(patch)
    return patches


def _compute_component(pixels: Pixels, component: int, is_ycc: bool) -> Floats:
    """Return one of the file's components, centred on 0. Adobe stores CMYK inverted."""
    values: Floats = pixels.astype(np.float32) - 128
    if is_ycc and component < 3:
        return np.asarray(values[..., :3] @ RGB_TO_YCC[component])
    return -1 - values[..., component] if pixels.shape[-1] == 4 else values[..., component]
