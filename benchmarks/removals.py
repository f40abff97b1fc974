"""A figure for docs/ that shows wide removals at 200% beside PatchMatch's."""

import numpy as np
from patchmatch import patch_match
from PIL import Image, ImageDraw, ImageFont
from skimage import data

from benchmarks.measuring import PICTURE_DIRECTORY
from inpaint_studio import inpaint
from inpaint_studio.core.arrays import Mask, Pixels
from inpaint_studio.core.boxes import Box

CROP_SIZE = 104  # pixels
CONTEXT_MARGIN = 140  # pixels around a hole that both methods are given
ZOOM = 2
TITLE_HEIGHT = 24  # pixels
GAP = 4  # pixels
TITLES = ("Original", "PatchMatch", "Inpaint Studio")
COLUMN_COUNT = 2  # removals side by side
# A public-domain or CC0 photo of scikit-image, and the hole in it.
REMOVALS = (
    (data.grass, Box(231, 211, 281, 301)),
    (data.brick, Box(221, 221, 291, 291)),
    (data.gravel, Box(220, 220, 290, 290)),
    (data.coffee, Box(295, 460, 365, 520)),
    (data.camera, Box(185, 430, 265, 480)),
    (data.chelsea, Box(25, 210, 75, 270)),
    (data.astronaut, Box(130, 10, 200, 60)),
    (data.rocket, Box(250, 425, 330, 469)),
)


def inpaint_patchmatch(image: Pixels, mask: Mask) -> Pixels:
    return patch_match.inpaint(image, mask.astype(np.uint8), patch_size=3)


def draw_removal(photo: Pixels, hole: Box) -> list[Image.Image]:
    """Return a zoomed crop for each of `TITLES`. The original has the hole's outline."""
    window = hole.expand(CONTEXT_MARGIN, photo.shape)
    photo = np.array(Image.fromarray(photo[window.slices]).convert("RGB"))
    hole = hole.relative_to(window)
    mask = np.zeros(window.shape, bool)
    mask[hole.slices] = True
    damaged = photo * ~mask[..., None]
    images = [
        Image.fromarray(pixels)
        for pixels in (photo, inpaint_patchmatch(damaged, mask), inpaint(damaged, mask))
    ]
    outline = (hole.left - 1, hole.top - 1, hole.right, hole.bottom)
    ImageDraw.Draw(images[0]).rectangle(outline, outline="magenta")
    top, left = np.subtract(hole.centre, CROP_SIZE // 2).clip(0).tolist()
    crops = (image.crop((left, top, left + CROP_SIZE, top + CROP_SIZE)) for image in images)
    return [crop.resize((ZOOM * CROP_SIZE,) * 2, Image.Resampling.NEAREST) for crop in crops]


def main() -> None:
    crops = [crop for load_photo, hole in REMOVALS for crop in draw_removal(load_photo(), hole)]
    titles = TITLES * COLUMN_COUNT
    cell_size = ZOOM * CROP_SIZE + GAP
    size = (cell_size * len(titles), TITLE_HEIGHT + cell_size * len(crops) // len(titles))
    figure = Image.new("RGB", size, "white")
    font = ImageFont.load_default(15)
    for column, title in enumerate(titles):
        ImageDraw.Draw(figure).text((column * cell_size + GAP, 3), title, "black", font)
    for index, crop in enumerate(crops):
        row, column = divmod(index, len(titles))
        figure.paste(crop, (column * cell_size, TITLE_HEIGHT + row * cell_size))
    figure.save(PICTURE_DIRECTORY / "removals.webp", quality=92)


if __name__ == "__main__":
    main()
