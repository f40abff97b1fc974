"""The words that the editor shows for targets, detections and repairs."""

from inpaint_studio.core.boxes import Box

TARGET_LABELS = {
    "text": "Text and date stamps",
    "scratches": "Scratches and dust",
    "sensor-dust": "Sensor dust",
    "colour": "The picked colour",
}
KIND_LABELS = {
    "": "Repair",
    "painted": "Painted area",
    "colour": "Picked colour",
    "pattern": "Tiled watermark",
    "clone": "Clone stroke",
    "heal": "Heal stroke",
}
POSITION_LABELS = (
    ("upper left", "top", "upper right"),
    ("left", "centre", "right"),
    ("lower left", "bottom", "lower right"),
)


def format_target(target: str) -> str:
    return TARGET_LABELS.get(target) or format_kind(target)


def format_kind(kind: str) -> str:
    """Return the name of a kind of detection or repair."""
    return KIND_LABELS.get(kind) or kind.replace("-", " ").capitalize()


def format_position(box: Box, shape: tuple[int, ...]) -> str:
    """Name the ninth of a photo of `shape` that contains the centre of `box`."""
    row, column = (
        min(3 * centre // side, 2) for centre, side in zip(box.centre, shape, strict=False)
    )
    return POSITION_LABELS[row][column]
