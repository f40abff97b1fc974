"""Finding damage of any kind, in the part of the photo that the settings name."""

from collections.abc import Iterable

from inpaint_studio.core.arrays import Floats, Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.detection.bars import merge_bar_detections
from inpaint_studio.core.detection.defects import detect_defects_steps
from inpaint_studio.core.detection.infrared import detect_infrared_defects
from inpaint_studio.core.detection.overlays import detect_overlays_steps
from inpaint_studio.core.detection.sensor_dust import convert_to_detections, find_spots_steps
from inpaint_studio.core.events import EventGenerator
from inpaint_studio.core.masks import shapes
from inpaint_studio.core.masks.regions import Detection, find_clusters
from inpaint_studio.core.settings import Area, DetectSettings


def detect_damage_steps(
    rgb: Pixels, settings: DetectSettings, infrared: Floats | None = None
) -> EventGenerator[list[Detection]]:
    """`rgb` is 8-bit, and `infrared` a scan's extra channel from 0 to 1."""
    sensitivity = settings.sensitivity
    detections: list[Detection] | None = None
    if settings.target == "colour":
        mask = shapes.match_colour(rgb, bytes.fromhex(settings.colour[1:]), settings.tolerance)
        detections = [Detection(region, 1, True, "colour") for region in find_clusters(mask)]
    elif settings.target == "text":
        overlays = yield from detect_overlays_steps(rgb, sensitivity)
        detections = merge_bar_detections(rgb, overlays)
    elif settings.target == "sensor-dust":
        spots = yield from find_spots_steps(rgb)
        detections = convert_to_detections(spots, rgb.shape, sensitivity)
    elif infrared is not None:
        detections = detect_infrared_defects(rgb, infrared, sensitivity)
    if detections is None:
        detections = yield from detect_defects_steps(rgb, sensitivity)
    return select_in_area(detections, settings.area, rgb.shape)


def select_in_area(
    detections: Iterable[Detection], area: Area, shape: tuple[int, ...]
) -> list[Detection]:
    """Return the detections whose centre lies in `area` of a photo of `shape`."""
    height, width = shape[:2]
    box = Box(
        height // 2 * ("lower" in area),
        width // 2 * ("right" in area),
        height // 2 if "upper" in area else height,
        width // 2 if "left" in area else width,
    )
    return [detection for detection in detections if box.contains(*detection.region.box.centre)]
