"""An image with a list of repairs painted over it, and the detections that await repair."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from inpaint_studio.core.arrays import Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.masks.regions import Detection, MaskRegion
from inpaint_studio.core.settings import DetectSettings
from inpaint_studio.document.masked_image import MaskedImage
from inpaint_studio.document.undo_stack import UndoCommand
from inpaint_studio.files.decoded_image import DecodedImage
from inpaint_studio.files.dictionary import Dictionary
from inpaint_studio.files.project import Repair

POINTER_BYTES = 8
# The kinds of repair that no detection leads to. Any other repair has its detection's kind.
PAINTED_KIND = "painted"
CLONE_KIND = "clone"  # the only kind whose copy is not healed
HEAL_KIND = "heal"
LOGO_KIND = "logo"
UNDETECTED_KINDS = ("", PAINTED_KIND, CLONE_KIND, HEAL_KIND, LOGO_KIND)


class Preview(Protocol):
    """An edit in progress, which is displayed but is not in the image yet."""

    coverage: Pixels  # of the image's size; non-zero where the edit shows
    box: Box  # contains all non-zero coverage

    def composite_preview(self, image: Pixels, box: Box) -> Pixels:
        """Return `box` of `image` with the edit."""


@dataclass(frozen=True, eq=False)
class DetectionState:
    """A detection is identified by its `region`, which rescoring leaves the same object."""

    listed: tuple[Detection, ...] = ()
    searched: tuple[Detection, ...] = ()  # as the last search returned them, before any filter
    searched_settings: DetectSettings | None = None
    max_size: int | None = None  # pixels; a detection with a longer side is not listed
    decided_regions: frozenset[MaskRegion] = frozenset()  # filters leave the user's choices alone


@dataclass(frozen=True, eq=False)
class _Content:
    repairs: tuple[Repair, ...] = ()
    dictionary: Dictionary | None = None
    detection_state: DetectionState = DetectionState()


class RepairedImage(MaskedImage):
    """`image` is the original with the repairs painted over it in order."""

    def __init__(self, decoded_image: DecodedImage) -> None:
        super().__init__(decoded_image)
        self.image = decoded_image.pixels.copy()
        self._preview: Preview | None = None
        # Undo commands swap the element, so that they need not capture `self`.
        self._content_cell = [_Content()]

    @property
    def repairs(self) -> tuple[Repair, ...]:
        return self._content_cell[0].repairs

    @property
    def dictionary(self) -> Dictionary | None:
        return self._content_cell[0].dictionary

    @property
    def detection_state(self) -> DetectionState:
        return self._content_cell[0].detection_state

    @property
    def detections(self) -> tuple[Detection, ...]:
        return self.detection_state.listed

    def set_preview(self, preview: Preview | None) -> None:
        """Display `preview`. Its owner invalidates the tiles that it changes afterwards."""
        for changed in filter(None, {self._preview, preview}):
            self.tile_cache.invalidate_colours(changed.box, changed.coverage[changed.box.slices])
        self._preview = preview

    def get_display_data(self, box: Box) -> tuple[Pixels, Pixels]:
        pixels, mask_bits = super().get_display_data(box)
        if self._preview and self._preview.box.intersection(box).area:
            pixels = self._preview.composite_preview(self.image, box)
        return pixels, mask_bits

    def render_without(self, repair: Repair, window: Box) -> Pixels:
        """Return `window` of the image, with the pixels of `repair` as they were before it."""
        box = repair.region.box
        earlier_pixels = self.decoded_image.pixels[box.slices].copy()
        for earlier_repair in self.repairs[: self.repairs.index(repair)]:
            _paint_overlap(earlier_repair, earlier_pixels, box)
        pixels = self.image[window.slices].copy()
        _paint_overlap(Repair(repair.region, earlier_pixels[repair.region.mask]), pixels, window)
        return pixels

    def replace_repair(self, repair: Repair, replacement: Repair) -> None:
        """Put `replacement` at the index of `repair`, as one undo step."""
        self.record_change(tuple(replacement if r is repair else r for r in self.repairs))
        self.undo_stack.commit()

    def set_dictionary(self, dictionary: Dictionary) -> None:
        """Replace the dictionary, as one undo step."""
        self.record_change(self.repairs, dictionary)
        self.undo_stack.commit()

    def record_change(
        self, repairs: tuple[Repair, ...], dictionary: Dictionary | None = None
    ) -> None:
        """Replace the repairs and, if given, the dictionary. The caller commits the undo step."""
        size_bytes = POINTER_BYTES * len(repairs) + (dictionary.atoms.nbytes if dictionary else 0)
        for repair in set(repairs) ^ set(self.repairs):
            size_bytes += repair.values.nbytes + repair.region.mask.nbytes
        content = _Content(repairs, dictionary or self.dictionary, self.detection_state)
        self._push_content(content, size_bytes)

    def record_detections(self, state: DetectionState) -> None:
        """Replace the detections. The caller commits the undo step."""
        size_bytes = POINTER_BYTES * (len(state.listed) + len(state.decided_regions))
        for detection in set(state.searched) - set(self.detection_state.searched):
            size_bytes += detection.region.mask.nbytes
        self._push_content(replace(self._content_cell[0], detection_state=state), size_bytes)

    def _push_content(self, content: _Content, size_bytes: int) -> None:
        content_cell = self._content_cell
        image = self.image
        original_image = self.decoded_image.pixels
        tile_cache = self.tile_cache

        def swap() -> None:
            nonlocal content
            content_cell[0], content = content, content_cell[0]
            new_repairs = content_cell[0].repairs
            if new_repairs is not content.repairs:
                _repaint_repairs(image, original_image, content.repairs, new_repairs)
                for repair in set(new_repairs) ^ set(content.repairs):
                    tile_cache.invalidate_colours(repair.region.box, repair.region.mask)

        self.undo_stack.push(UndoCommand(swap, size_bytes))


def _paint_overlap(repair: Repair, pixels: Pixels, window: Box) -> None:
    """Paint the part of `repair` that is inside `window` into `pixels`, which cover `window`."""
    box = repair.region.box
    if box.intersection(window).area:
        is_inside = MaskRegion(window, np.broadcast_to(True, window.shape)).crop_mask(box)
        pixels[repair.region.crop_mask(window)] = repair.values[is_inside[repair.region.mask]]


def _repaint_repairs(
    image: Pixels,
    original_image: Pixels,
    old_repairs: tuple[Repair, ...],
    new_repairs: tuple[Repair, ...],
) -> None:
    """Repairs can overlap, so after one is removed, all remaining ones are painted again."""
    prefix_length = 0
    for old_repair, new_repair in zip(old_repairs, new_repairs, strict=False):
        if old_repair is not new_repair:
            break
        prefix_length += 1
    erased_repairs = old_repairs[prefix_length:]
    for repair in erased_repairs:
        Repair.from_image(repair.region, original_image).paint(image)
    for repair in new_repairs if erased_repairs else new_repairs[prefix_length:]:
        repair.paint(image)
