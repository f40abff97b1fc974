from . import wavelet
from .core.errors import InputError
from .core.events import (
    AtomsSampled,
    AtomsUpdated,
    Event,
    PixelsChanged,
    Refined,
    RingFilled,
    Textured,
    Unblended,
)
from .core.learn.atoms import learn_atoms
from .core.learn.lasso import sparse_code
from .files.dictionary import Dictionary
from .files.masks import read_mask
from .files.photo import Photo
from .workflows.arrays import (
    detect_mask,
    estimate_overlay,
    inpaint,
    inpaint_steps,
    learn_dictionary,
    remove_overlay,
)
from .workflows.files import restore
from .workflows.recipe import Recipe
from .workflows.retouch import clone_region

__all__ = [
    "AtomsSampled",
    "AtomsUpdated",
    "Dictionary",
    "Event",
    "InputError",
    "Photo",
    "PixelsChanged",
    "Recipe",
    "Refined",
    "RingFilled",
    "Textured",
    "Unblended",
    "clone_region",
    "detect_mask",
    "estimate_overlay",
    "inpaint",
    "inpaint_steps",
    "learn_atoms",
    "learn_dictionary",
    "read_mask",
    "remove_overlay",
    "restore",
    "sparse_code",
    "wavelet",
]
