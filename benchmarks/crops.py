"""A figure for docs/ that compares crops of each inpainter's result at 200%."""

from PIL import Image, ImageDraw, ImageFont
from skimage import data

from benchmarks import peers
from benchmarks.damage import DamageGenerator
from benchmarks.measuring import PICTURE_DIRECTORY
from inpaint_studio import inpaint

CROP_SIZE = 96  # pixels
TITLE_HEIGHT = 24  # pixels
INPAINTERS = {
    "Telea": peers.inpaint_telea,
    "Biharmonic": peers.inpaint_with_biharmonic,
    "FSR fast": peers.inpaint_fsr_fast,
    "Inpaint Studio": inpaint,
}


def main() -> None:
    examples = [
        (data.astronaut(), "text", (170, 70)),
        (data.stereo_motorcycle()[0], "caption", (330, 300)),
        (data.coffee(), "scratches", (330, 240)),
        (data.coffee(), "holes", (450, 250)),
    ]
    titles = ["Damaged", *INPAINTERS, "Original"]
    cell_size = 2 * CROP_SIZE + 4
    figure = Image.new(
        "RGB", (cell_size * len(titles), TITLE_HEIGHT + cell_size * len(examples)), "white"
    )
    for column, title in enumerate(titles):
        ImageDraw.Draw(figure).text(
            (column * cell_size + 4, 3), title, "black", ImageFont.load_default(15)
        )
    for row, (photo, kind, (left, top)) in enumerate(examples):
        case = DamageGenerator(photo, 0).create_case(kind)
        results = (
            inpainter(photo * ~case.mask[..., None], case.mask) for inpainter in INPAINTERS.values()
        )
        for column, image in enumerate([case.damaged, *results, photo]):
            crop = (
                image[top : top + CROP_SIZE, left : left + CROP_SIZE]
                .repeat(2, axis=0)
                .repeat(2, axis=1)
            )
            figure.paste(
                Image.fromarray(crop), (column * cell_size, TITLE_HEIGHT + row * cell_size)
            )
    figure.save(PICTURE_DIRECTORY / "peers.webp", quality=92)


if __name__ == "__main__":
    main()
