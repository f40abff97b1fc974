"""Removing the user's logo, given as a file, from a document."""

from pathlib import Path

from inpaint_studio.core.arrays import find_changed_pixels
from inpaint_studio.core.events import EventGenerator
from inpaint_studio.core.masks.regions import MaskRegion, find_clusters
from inpaint_studio.document import detections
from inpaint_studio.document.document import Document
from inpaint_studio.document.filling import create_inpainting_input
from inpaint_studio.document.repaired_image import LOGO_KIND
from inpaint_studio.files.disk import FileError
from inpaint_studio.files.project import Repair
from inpaint_studio.workflows import known_overlays


def compute_logo_repair_steps(document: Document, logo_path: Path) -> EventGenerator[Repair]:
    """Fit and invert the logo. Raise FileError if it is unusable or not in the photo."""
    logo = known_overlays.read_overlay(logo_path)
    # As the hole, the mask is ignored. Otherwise a marked logo would be excluded as a source.
    inpainting_input = create_inpainting_input(document, document.get_layer_region())
    recipe = document.recipe
    dictionary = document.dictionary if recipe.files.dictionary else None
    removal = yield from known_overlays.remove_known_overlay_steps(
        inpainting_input, document.decoded_image, logo, recipe, dictionary
    )
    if removal:
        changed_mask = find_changed_pixels(document.image, removal.pixels) | removal.mask
        if region := MaskRegion.from_mask(changed_mask):
            return Repair.from_image(region, removal.pixels, LOGO_KIND)
    raise FileError(logo_path, known_overlays.NOT_FOUND_MESSAGE)


def apply_logo_repair(document: Document, repair: Repair) -> None:
    """Add `repair`, and drop the marks and detections of the logo, as one undo step."""
    covered_detections = [
        detection
        for detection in document.detections
        if detections.is_covered(detection, repair.region.crop_mask(detection.region.box))
    ]
    document.clear_timeline()
    document.record_change((*document.repairs, repair))
    for cluster in find_clusters(document.mask):  # a loose mark would otherwise be filled next
        if (repair.region.crop_mask(cluster.box) & cluster.mask).any():
            document.paint_region(cluster, value=False)
    detections.replace_detections(document, covered_detections, [])
    document.undo_stack.commit()
