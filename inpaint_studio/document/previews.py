"""Thumbnails for a review, and the animation of a fill."""

from pathlib import Path

from PIL import Image

from inpaint_studio.core.arrays import Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.events import Event, EventGenerator
from inpaint_studio.document.document import Document
from inpaint_studio.files.colour import SrgbConverter
from inpaint_studio.files.decoded_image import DecodedImage
from inpaint_studio.files.disk import FileError, write_atomically

ANIMATION_FORMATS_BY_SUFFIX = {".webp": "WEBP", ".png": "PNG", ".gif": "GIF"}
MAX_FRAME_COUNT = 60
FRAME_DURATION_MS = 100
LAST_FRAME_DURATION_MS = 1500
RENDER_PROGRESS_FRACTION = 0.8  # of the job; encoding takes the rest
MAX_THUMBNAIL_SIZE_PIXELS = 1280
THUMBNAIL_OVERSAMPLING = 3  # decimation keeps at least this multiple of the thumbnail's size
MIN_CONTEXT_MARGIN_PIXELS = 32
CONTEXT_MARGIN_FRACTION = 1 / 8  # of the box's longer side


def compute_context_box(box: Box, shape: tuple[int, ...]) -> Box:
    """Return `box` with a margin, clipped to an image of `shape`."""
    margin = MIN_CONTEXT_MARGIN_PIXELS + int(CONTEXT_MARGIN_FRACTION * max(box.shape))
    return box.expand(margin, shape)


def create_thumbnail(
    decoded_image: DecodedImage, pixels: Pixels, max_size: int = MAX_THUMBNAIL_SIZE_PIXELS
) -> Image.Image:
    stride = max(max(pixels.shape) // (THUMBNAIL_OVERSAMPLING * max_size), 1)
    image = Image.fromarray(SrgbConverter(decoded_image)(pixels[::stride, ::stride]))
    image.thumbnail((max_size, max_size))
    return image


def write_animation_steps(document: Document, path: Path) -> EventGenerator[None]:
    """Write the timeline, cropped to the damage. WebP and PNG are lossless."""
    format_name = ANIMATION_FORMATS_BY_SUFFIX.get(path.suffix.lower())
    if not format_name or not document.timeline:
        suffixes = ", ".join(ANIMATION_FORMATS_BY_SUFFIX)
        raise FileError(path, f"the suffix of an animation must be one of {suffixes}")
    timeline = document.timeline.copy_for_playback()
    box = compute_context_box(timeline.region.box, document.shape)
    frames = []
    for position in timeline.iterate_positions(MAX_FRAME_COUNT):
        pixels, _ = timeline.composite_frame(box, *document.get_display_data(box))
        frames.append(create_thumbnail(document.decoded_image, pixels))
        yield Event(RENDER_PROGRESS_FRACTION * position / max(len(timeline.frames), 1))
    with write_atomically(path) as temporary_path:
        frames[0].save(
            temporary_path,
            format_name,
            save_all=True,
            append_images=frames[1:],
            duration=[FRAME_DURATION_MS] * (len(frames) - 1) + [LAST_FRAME_DURATION_MS],
            loop=0,
            lossless=True,
            quality=0,
        )
