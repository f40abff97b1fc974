"""Clone and heal strokes, and the variations of a repair."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from inpaint_studio.core.arrays import Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.errors import InputError
from inpaint_studio.core.events import Event, EventGenerator
from inpaint_studio.core.masks.regions import MaskRegion
from inpaint_studio.core.retouch import cloning
from inpaint_studio.core.retouch.cloning import FULL_COVERAGE, Offset
from inpaint_studio.core.retouch.source_search import find_source_offset
from inpaint_studio.document import filling
from inpaint_studio.document.document import Document
from inpaint_studio.document.repaired_image import CLONE_KIND, HEAL_KIND
from inpaint_studio.files.project import Repair
from inpaint_studio.workflows.repair import repair_photo_steps

SEED_MODULUS = 2**31
WARM_UP_SIZE_PIXELS = 32


@dataclass(eq=False)
class ClonePreview:
    """Displays the pixels at `offset` through `coverage`, without healing."""

    coverage: Pixels  # uint8, of the photo's size
    offset: Offset
    box: Box  # contains all non-zero coverage

    @classmethod
    def from_repair(cls, repair: Repair, shape: tuple[int, ...]) -> ClonePreview:
        coverage = np.zeros(shape[:2], np.uint8)
        values = FULL_COVERAGE if repair.coverage is None else repair.coverage
        coverage[repair.region.box.slices][repair.region.mask] = values
        return cls(coverage, repair.source_offset or (0, 0), repair.region.box)

    def composite_preview(self, image: Pixels, box: Box) -> Pixels:
        overlap = box.intersection(cloning.get_clonable_box(image.shape, self.offset))
        if not (overlap.area and self.coverage[overlap.slices].any()):
            return image[box.slices]
        pixels = image[box.slices].copy()
        pixels[overlap.relative_to(box).slices] = cloning.blend_values(
            image[overlap.slices],
            image[overlap.translate(*self.offset).slices],
            self.coverage[overlap.slices],
        )
        return pixels


def compute_stroke_repair(image: Pixels, stroke: ClonePreview, kind: str) -> Repair | None:
    """Return the repair of a finished stroke, without the part whose source is outside `image`."""
    box = stroke.box.intersection(cloning.get_clonable_box(image.shape, stroke.offset))
    if not box.area or not (
        region := MaskRegion.from_mask(stroke.coverage[box.slices] > 0, box.top, box.left)
    ):
        return None
    coverage = stroke.coverage[region.box.slices][region.mask]
    copied_values = cloning.compute_cloned_values(image, region, stroke.offset, kind != CLONE_KIND)
    values = cloning.blend_values(Repair.from_image(region, image).values, copied_values, coverage)
    return Repair(region, values, kind, stroke.offset, coverage)


def compute_moved_source(document: Document, repair: Repair, offset: Offset) -> Repair:
    """Return `repair` as a copy from `offset`, which must keep its source inside the photo."""
    region = repair.region
    values = cloning.compute_cloned_values(
        document.image, region, offset, heal=repair.kind != CLONE_KIND
    )
    if repair.coverage is not None:
        background = document.render_without(repair, region.box)[region.mask]
        values = cloning.blend_values(background, values, repair.coverage)
    return replace(repair, values=values, source_offset=offset)


def compute_variation_steps(
    document: Document, repair: Repair, variations: Sequence[Repair]
) -> EventGenerator[Repair]:
    """Compute an alternative to `repair` that is none of its `variations` so far.

    A stroke of the clone or heal brush takes another source. Any other repair is filled again
    with another seed.
    """
    if repair.kind in (CLONE_KIND, HEAL_KIND):
        used_offsets = [v.source_offset for v in variations if v.source_offset]
        blocked_masks = list(document.layers.values())
        offset = find_source_offset(document.image, repair.region, blocked_masks, used_offsets)
        if offset is None:
            raise InputError("there is no other source near this stroke; drag its source instead")
        yield Event(0.5)
        return compute_moved_source(document, repair, offset)
    # The digest keeps a reopened project from repeating the variation that it was saved with.
    seed = (zlib.crc32(variations[-1].values.tobytes()) + len(variations)) % SEED_MODULUS
    recipe = document.recipe.changed(seed=seed)
    window = filling.get_local_window(document, repair.region)
    inpainting_input = filling.create_inpainting_input(document, repair.region, window)
    dictionary = document.dictionary if recipe.files.dictionary else None
    pixels = yield from repair_photo_steps(inpainting_input, recipe, dictionary)
    values = pixels[repair.region.box.relative_to(window).slices][repair.region.mask]
    return replace(repair, values=values, source_offset=None)


def warm_up_healing() -> None:
    """Compile the kernels of the heal brush ahead of its first stroke."""
    size = WARM_UP_SIZE_PIXELS
    region = MaskRegion(Box(0, 0, size, size), np.ones((size, size), bool))
    cloning.compute_cloned_values(np.zeros((2 * size, size, 3), np.uint8), region, (size, 0), True)
