"""Progress events. A long-running job is a generator that yields them and returns its result."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inpaint_studio.core.arrays import Floats, Indices, Mask, Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.errors import InputError


@dataclass(frozen=True, eq=False)
class Event:
    """A progress report, and the base class of all events.

    Attributes
    ----------
    progress : float
        The completed fraction of the whole job, from 0 to 1.
    """

    progress: float


@dataclass(frozen=True, eq=False)
class AtomsUpdated(Event):
    """Dictionary learning finished a mini-batch.

    Attributes
    ----------
    atoms : ndarray of shape (n_atoms, patch_size**2) or (C, n_atoms, patch_size**2)
        The current atoms.
    iteration : int
        The number of finished iterations.
    objective : float
        The mean lasso objective of the mini-batch.
    sparsity : float
        The mean number of atoms per patch.
    """

    atoms: Floats
    iteration: int
    objective: float
    sparsity: float


@dataclass(frozen=True, eq=False)
class AtomsSampled(AtomsUpdated):
    """The beta process finished a Gibbs sweep. `objective` is the noise variance.

    Attributes
    ----------
    probabilities : ndarray of shape (n_atoms,)
        For each atom, the probability that a block uses it.
    noise : float
        The inferred standard deviation of the noise.
    band : str
        The name of the wavelet band being sampled, or "" for pixels.
    """

    probabilities: NDArray[np.float64]
    noise: float
    band: str = ""


@dataclass(frozen=True, eq=False)
class PixelsChanged(Event):
    """New values for some pixels. Painting these events in order gives the result.

    Attributes
    ----------
    rows, cols : ndarray of shape (n,)
        The coordinates of the pixels in the image.
    values : ndarray of shape (n, channel_count)
        Their new values.
    scale : int
        Each value covers a square of this side, in pixels. It is above 1 on coarse pyramid levels.
    first_channel : int
        The image channel that the first column of `values` belongs to.
    """

    rows: Indices
    cols: Indices
    values: Pixels
    scale: int = 1
    first_channel: int = 0

    @property
    def box(self) -> Box:
        """The bounding box of the changed pixels."""
        bottom = int(self.rows.max()) + self.scale
        right = int(self.cols.max()) + self.scale
        return Box(int(self.rows.min()), int(self.cols.min()), bottom, right)

    def compute_flat_updates(self, mask: Mask) -> tuple[Indices, Pixels]:
        """Return the row-major indices and the new values of the changed pixels in `mask`."""
        height, width = mask.shape
        if self.scale == 1:
            return self.rows * width + self.cols, self.values
        offsets = np.arange(self.scale)[:, None]
        rows = (self.rows + offsets).clip(0, height - 1)
        columns = (self.cols + offsets).clip(0, width - 1)
        flat_indices = (rows[:, None] * width + columns).ravel()
        is_masked = mask.take(flat_indices).astype(bool)
        values = np.tile(self.values, (self.scale**2, 1))
        return flat_indices[is_masked], values.compress(is_masked, axis=0)

    def paint(self, image: Pixels, mask: ArrayLike) -> None:
        """Write the new values into an image.

        Parameters
        ----------
        image : ndarray of shape (H, W) or (H, W, C)
            The image to modify in place.
        mask : array_like of shape (H, W)
            The mask of the repair. Coarse values are written only where it is true or non-zero.

        Raises
        ------
        InputError
            If `mask` and `image` differ in size.
        """
        hole_mask = np.asarray(mask)
        if hole_mask.shape != image.shape[:2]:
            raise InputError(f"mask must have the shape {image.shape[:2]}, not {hole_mask.shape}")
        flat_indices, values = self.compute_flat_updates(hole_mask)
        image = np.atleast_3d(image)
        pixel_offsets = flat_indices * image.shape[2]
        for channel, channel_values in enumerate(values.T, self.first_channel):
            image.put(pixel_offsets + channel, channel_values)


@dataclass(frozen=True, eq=False)
class RingFilled(PixelsChanged):
    """One onion-peel layer (a ring) at the border of the hole was filled.

    Attributes
    ----------
    patch_origins : ndarray of shape (n_patches, 2) or None
        The top left (row, column) of each patch that contributed.
    patch_size : int
        The side of those patches, in pixels of the image.
    """

    patch_origins: Indices | None = None
    patch_size: int = 0


class Refined(PixelsChanged):
    """Filled pixels were re-estimated, or interpolated to a finer pyramid level."""


class Unblended(PixelsChanged):
    """Pixels in and around an overlay were corrected with the signal that it transmits."""


class Textured(PixelsChanged):
    """Texture from the surroundings was added to filled pixels."""


type EventGenerator[Result] = Generator[Event, None, Result]


def run_to_completion[Result](
    steps: EventGenerator[Result], on_event: Callable[[Event], object] = lambda event: None
) -> Result:
    """Exhaust `steps`, calling `on_event` with each event, and return the generator's result."""
    while True:
        try:
            event = next(steps)
        except StopIteration as stop:
            result: Result = stop.value
            return result
        on_event(event)


def map_events[Result](
    steps: EventGenerator[Result], transform: Callable[[Event], Event]
) -> EventGenerator[Result]:
    """Apply `transform` to each event of `steps`, and pass on the generator's result."""
    while True:
        try:
            event = next(steps)
        except StopIteration as stop:
            result: Result = stop.value
            return result
        yield transform(event)


def scale_progress[Result](
    steps: EventGenerator[Result], start: float, stop: float
) -> EventGenerator[Result]:
    """Map the progress of `steps` from [0, 1] to [start, stop], as a part of a larger job."""
    return map_events(
        steps, lambda event: replace(event, progress=start + (stop - start) * event.progress)
    )
