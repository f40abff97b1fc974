"""A dictionary of patch atoms, and its file."""

from dataclasses import dataclass
from functools import cache
from math import isqrt

import numpy as np

from inpaint_studio.core.arrays import Floats
from inpaint_studio.core.errors import InputError
from inpaint_studio.core.settings import MAX_ATOM_COUNT, PATCH_SIZE_LIMITS
from inpaint_studio.files.archive import ArchiveFormat
from inpaint_studio.files.disk import PathLike
from inpaint_studio.resources import RESOURCE_DIRECTORY

SUFFIX = ".atoms"
FORMAT = ArchiveFormat("dictionary", version=1)
MAX_VALUE_COUNT = 16 * MAX_ATOM_COUNT * PATCH_SIZE_LIMITS[1] ** 2
MAX_ATOM_VALUE = 1e3  # far above any value of an atom with unit norm


@dataclass(frozen=True, eq=False)
class Dictionary:
    """A dictionary of square patches.

    Parameters
    ----------
    atoms : array_like
        (n_atoms, patch_size**2), or (channels, n_atoms, patch_size**2) if learned per channel.
    """

    atoms: Floats

    def __post_init__(self) -> None:
        atoms = np.array(self.atoms, np.float32, order="C")
        min_size, max_size = PATCH_SIZE_LIMITS
        valid_lengths = [size * size for size in range(min_size, max_size + 1)]
        if atoms.ndim not in (2, 3) or atoms.shape[-1] not in valid_lengths:
            raise InputError(
                f"atoms must be rows of square patches, {min_size} to {max_size} pixels a side, "
                f"not of shape {atoms.shape}"
            )
        is_bounded = (abs(atoms) < MAX_ATOM_VALUE).all()  # also false for NaN
        if not atoms.size or atoms.shape[-2] > MAX_ATOM_COUNT or not is_bounded:
            raise InputError(
                f"a dictionary has 1 to {MAX_ATOM_COUNT} atoms, each with a norm near 1"
            )
        object.__setattr__(self, "atoms", atoms)

    @property
    def patch_size(self) -> int:
        return isqrt(self.atoms.shape[-1])

    def save(self, path: PathLike) -> None:
        """Write the dictionary to a file.

        Parameters
        ----------
        path : path-like
            The output file, by convention `*.atoms`. It is replaced if it exists.
        """
        FORMAT.write(path, {}, {"atoms": self.atoms})

    @classmethod
    def load(cls, path: PathLike) -> Dictionary:
        """Read a dictionary file.

        Parameters
        ----------
        path : path-like
            A file that `save` wrote.

        Returns
        -------
        Dictionary
        """
        with FORMAT.open_archive(path) as contents:
            return cls(contents.read_array("atoms", MAX_VALUE_COUNT))

    @classmethod
    def load_builtin(cls) -> Dictionary:
        """Return the general-purpose dictionary that learning starts from."""
        return cls(_load_builtin_atoms())


@cache
def _load_builtin_atoms() -> Floats:
    return Dictionary.load(RESOURCE_DIRECTORY / f"builtin{SUFFIX}").atoms
