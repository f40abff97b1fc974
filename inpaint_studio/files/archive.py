"""Project and dictionary files: a ZIP of a JSON header and .npy arrays, no pickles."""

import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from inpaint_studio.core.arrays import Pixels
from inpaint_studio.core.errors import InputError
from inpaint_studio.files.disk import PathLike, wrap_decoder_errors, write_atomically

HEADER_FILE_NAME = "header.json"
MAX_HEADER_BYTES = 1 << 20


@dataclass(frozen=True)
class ArchiveContents:
    header: dict[str, Any]
    _archive: zipfile.ZipFile

    def __contains__(self, name: str) -> bool:
        return f"{name}.npy" in self._archive.namelist()

    def read_array(self, name: str, max_value_count: int) -> Pixels:
        """Read an array after checking its header, so that a small file cannot exhaust memory."""
        with self._archive.open(f"{name}.npy") as member:
            npy.read_magic(member)
            shape, _, dtype = npy.read_array_header_1_0(member)
            if prod(shape) > max_value_count or dtype.kind not in "buif":
                raise InputError(f"it is damaged ({name} cannot be {shape} of {dtype})")
            member.seek(0)
            return npy.read_array(member, allow_pickle=False)


@dataclass(frozen=True)
class ArchiveFormat:
    name: str
    version: int

    def write(
        self,
        path: PathLike,
        header: Mapping[str, Any],
        arrays: Mapping[str, Pixels],
        source: Path | None = None,
    ) -> None:
        identity = {"format": f"inpaint-studio {self.name}", "version": self.version}
        with (
            write_atomically(path, source) as temporary_path,
            zipfile.ZipFile(temporary_path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            archive.writestr(HEADER_FILE_NAME, json.dumps({**identity, **header}, indent=2))
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    npy.write_array(member, np.asarray(array), (1, 0), allow_pickle=False)

    @contextmanager
    def open_archive(self, path: PathLike) -> Iterator[ArchiveContents]:
        with (
            wrap_decoder_errors(path, f"it is not an Inpaint Studio {self.name}, or is damaged"),
            zipfile.ZipFile(path) as archive,
        ):
            with archive.open(HEADER_FILE_NAME) as member:
                header = json.loads(member.read(MAX_HEADER_BYTES))
            if header["format"] != f"inpaint-studio {self.name}":
                raise InputError(f"it is not an Inpaint Studio {self.name}")
            if header["version"] > self.version:
                raise InputError(f"this {self.name} needs a newer Inpaint Studio")
            yield ArchiveContents(header, archive)
