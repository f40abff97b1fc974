"""Replacing blocks through libjpeg, in the JPEG files that `jpeg_scan` does not handle."""

import ctypes
import locale
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import jpeglib
from jpeglib._bind import CJpegLib

from inpaint_studio.core.arrays import Indices
from inpaint_studio.core.errors import InputError
from inpaint_studio.files.formats.jpeg_scan import BlockPatch
from inpaint_studio.files.formats.jpeg_segments import (
    COMPONENT_IDS,
    DHT,
    DQT,
    FRAME_MARKERS,
    PROGRESSIVE_FRAME_MARKERS,
    SOS,
    Segment,
    get_frame,
    parse_segments,
    serialize_segments,
)

PLANE_NAMES = ("Y", "Cb", "Cr", "K")

# jpeglib passes the paths of temporary files to `fopen` as strict UTF-8. A POSIX path may be in
# another encoding, and the C runtime of Windows expects the ANSI code page unless told otherwise.
CJpegLib.cstr = staticmethod(lambda path: path and ctypes.c_char_p(os.fsencode(path)))
if sys.platform == "win32":
    locale.setlocale(locale.LC_CTYPE, ".UTF8")


class _BackendLock:
    """jpeglib's backend is process-wide, so only threads that need the same one run at once."""

    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._backend_name = ""
        self._holder_count = 0

    @contextmanager
    def use_backend(self, name: str) -> Iterator[None]:
        with self._condition:
            self._condition.wait_for(lambda: not self._holder_count or self._backend_name == name)
            if not self._holder_count:
                jpeglib.version.set(name)
            self._backend_name = name
            self._holder_count += 1
        try:
            yield
        finally:
            with self._condition:
                self._holder_count -= 1
                self._condition.notify_all()


_BACKEND_LOCK = _BackendLock()


def transcode_with_patches(
    segments: list[Segment],
    encode_blocks: Callable[[Indices, Indices], list[BlockPatch]],
    changed_pixel_count: int,
) -> list[Segment]:
    """Patch any kind of JPEG, such as a progressive one, or one whose scan is corrupt."""
    with tempfile.TemporaryDirectory() as directory:
        temporary_path = Path(directory, "photo.jpg")
        source = serialize_segments(segments)
        # libjpeg terminates the process if a write fails.
        if shutil.disk_usage(directory).free < 4 * len(source) + 8 * changed_pixel_count + 2**20:
            raise InputError("there is no space left in the temporary directory")
        temporary_path.write_bytes(source)
        with _BACKEND_LOCK.use_backend("turbo210"):
            jpeg = jpeglib.read_dct(temporary_path)
            jpeg.markers = []
            jpeg.load()
            patches = encode_blocks(jpeg.samp_factor, jpeg.qt[jpeg.quant_tbl_no])
            for name, patch in zip(PLANE_NAMES, patches, strict=False):
                getattr(jpeg, name)[patch.rows, patch.columns] = patch.coefficients
            if jpeg.num_components == 4:
                jpeg.content = _create_black_plane_source(jpeg, segments, temporary_path)
        # Of jpeglib's backends, only mozjpeg writes coefficients progressively.
        is_progressive = get_frame(segments).marker in PROGRESSIVE_FRAME_MARKERS
        with _BACKEND_LOCK.use_backend("mozjpeg403" if is_progressive else "turbo210"):
            jpeg.write_dct(str(temporary_path), flags=["+OPTIMIZE_CODING"])
        written_segments, _ = parse_segments(temporary_path.read_bytes())
    return _restore_component_ids(written_segments, get_frame(segments).payload[COMPONENT_IDS])


def _restore_component_ids(segments: list[Segment], component_ids: bytes) -> list[Segment]:
    """Undo jpeglib's renumbering. Decoders infer the colour space from these IDs."""
    table = bytes.maketrans(get_frame(segments).payload[COMPONENT_IDS], component_ids)
    restored = []
    for segment in segments:
        payload = bytearray(segment.payload)
        if segment.marker in FRAME_MARKERS:
            payload[COMPONENT_IDS] = component_ids
        elif segment.marker == SOS:
            selectors = slice(1, 1 + 2 * payload[0], 2)
            payload[selectors] = payload[selectors].translate(table)
        restored.append(replace(segment, payload=bytes(payload)))
    return restored


def _create_black_plane_source(jpeg: Any, segments: list[Segment], temporary_path: Path) -> bytes:
    """Return a JPEG that holds `jpeg.K`. jpeglib copies a fourth component from its source file."""
    jpeglib.from_dct(Y=jpeg.K, qt=jpeg.qt[:1]).write_dct(str(temporary_path))
    grey_segments, _ = parse_segments(temporary_path.read_bytes())
    frame = get_frame(segments)
    header = [segment for segment in segments if segment.is_metadata or segment.marker == DQT]
    scan = grey_segments[-1]
    scan = replace(scan, payload=b"\1" + frame.payload[15:16] + scan.payload[2:])
    huffman_tables = [segment for segment in grey_segments if segment.marker == DHT]
    return serialize_segments([*header, replace(frame, marker=0xC1), *huffman_tables, scan])
