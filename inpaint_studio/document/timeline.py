"""The frames of one fill, for the live view and for seeking afterwards."""

import copy
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from inpaint_studio.core.arrays import Indices, Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.events import Event, PixelsChanged, RingFilled
from inpaint_studio.core.masks.regions import MaskRegion
from inpaint_studio.core.unblending.fusion import MAX_HALO_RADIUS
from inpaint_studio.document.tile_cache import MASK_BIT

MAX_FRAME_BYTES = 192 << 20  # above this total, the frames so far are merged into position 0
MAX_FILL_ORDER = int(np.iinfo(np.uint16).max)


class Timeline:
    """Position n shows the first n frames. `image`, `fill_order` and the frames cover `box`."""

    def __init__(self, region: MaskRegion, image: Pixels) -> None:
        self.region = region
        # Unblending also changes pixels outside the region.
        self.box = region.box.expand(MAX_HALO_RADIUS, image.shape)
        self.image = image[self.box.slices].copy()
        # The number of the frame that first filled each pixel, or 0.
        self.fill_order = np.zeros(self.box.shape, np.uint16)
        self.frames: list[PixelsChanged] = []
        self.position = 0
        self._mask = region.crop_mask(self.box)
        self._initial_values: list[tuple[Indices, Pixels]] = []  # at position 0, by flat index
        self._frame_bytes = 0
        self._merged_frame_count = 0

    def add_frame(self, frame: PixelsChanged) -> list[Box]:
        """Append a frame from `crop_frame` and seek to it. Return the result of `seek`."""
        self._frame_bytes += 2 * frame.rows.nbytes + frame.values.nbytes
        if self._frame_bytes > MAX_FRAME_BYTES:
            self._merged_frame_count += len(self.frames)
            self._initial_values = [self._read_pixels(np.flatnonzero(self.fill_order))]
            self.frames = []
            self.position = 0
            self._frame_bytes = 0
        indices, _ = frame.compute_flat_updates(self._mask)
        unfilled_indices = indices[self.fill_order.take(indices) == 0]
        self._initial_values.append(self._read_pixels(unfilled_indices))
        self.frames.append(frame)
        frame_number = self._merged_frame_count + len(self.frames)
        self.fill_order.put(unfilled_indices, min(frame_number, MAX_FILL_ORDER))
        return self.seek(len(self.frames))

    def _read_pixels(self, indices: Indices) -> tuple[Indices, Pixels]:
        return indices, self.image.reshape(self.box.area, -1)[indices]

    def seek(self, position: int) -> list[Box]:
        """Move to `position`, and return the changed boxes in the photo's coordinates."""
        crossed_frames = self.frames[min(position, self.position) : max(position, self.position)]
        if position < self.position:
            for indices, values in self._initial_values:
                self.image.reshape(self.box.area, -1)[indices] = values
            self.position = 0
        for frame in self.frames[self.position : position]:
            frame.paint(self.image, self._mask)
        self.position = position
        return [frame.box.translate(*self.box[:2]) for frame in crossed_frames]

    @property
    def current_frame(self) -> PixelsChanged | None:
        return self.frames[self.position - 1] if self.position else None

    def copy_for_playback(self) -> Timeline:
        """Return a timeline that shares the frames of this one, and seeks independently."""
        timeline = copy.copy(self)
        timeline.image = self.image.copy()
        return timeline

    def composite_frame(self, box: Box, pixels: Pixels, mask_bits: Pixels) -> tuple[Pixels, Pixels]:
        """Return `box` of the photo at the current position, with unfilled pixels masked.

        `mask_bits` is modified in place.
        """
        overlap = box.intersection(self.box)
        if not overlap.area:
            return pixels, mask_bits
        target = overlap.relative_to(box).slices
        source = overlap.relative_to(self.box).slices
        fill_order = self.fill_order[source]
        pixels = pixels.copy()
        np.copyto(pixels[target], self.image[source], where=(fill_order > 0)[..., None])
        is_unfilled = (fill_order == 0) | (fill_order > self._merged_frame_count + self.position)
        frame_bits = mask_bits[target] & ~np.uint8(MASK_BIT) | is_unfilled
        np.copyto(mask_bits[target], frame_bits, where=self._mask[source])
        return pixels, mask_bits

    def iterate_positions(self, max_count: int) -> Iterator[int]:
        """Seek to at most `max_count` evenly spaced positions, from the first to the last."""
        for position in np.unique(np.linspace(0, len(self.frames), max_count).round().astype(int)):
            self.seek(int(position))
            yield self.position


def crop_frame(event: PixelsChanged, window: Box, timeline_box: Box) -> PixelsChanged | None:
    """Convert `event`, whose pixels are relative to `window`, to a frame of `timeline_box`.

    Patch origins become relative to the photo. Returns None if no pixel is inside the box.
    """
    rows = event.rows + (window.top - timeline_box.top)
    columns = event.cols + (window.left - timeline_box.left)
    height, width = timeline_box.shape
    is_inside = (rows >= 0) & (columns >= 0) & (rows < height) & (columns < width)
    if not is_inside.any():
        return None
    frame = replace(
        event, rows=rows[is_inside], cols=columns[is_inside], values=event.values[is_inside]
    )
    if isinstance(frame, RingFilled) and frame.patch_origins is not None:
        return replace(frame, patch_origins=frame.patch_origins + window[:2])
    return frame


@dataclass(frozen=True, eq=False)
class FrameQueue:
    """Passes the frames of a fill from its thread to the document's thread.

    The fill only appends to `frames`. The document moves them into `timeline`, which it owns.
    """

    timeline: Timeline
    frames: deque[PixelsChanged] = field(default_factory=deque)


@dataclass(frozen=True, eq=False)
class FrameQueueUpdated(Event):
    """A fill has started, or has appended a frame to `frame_queue`."""

    frame_queue: FrameQueue
