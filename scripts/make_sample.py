"""Make the sample photo: Rachel Michetti's cup of coffee (CC0), with a caption and a date."""

from PIL import Image, ImageDraw, ImageFont
from skimage import data

from inpaint_studio.resources import RESOURCE_DIRECTORY


def main() -> None:
    photo = Image.fromarray(data.coffee()).resize((900, 600), Image.Resampling.LANCZOS)
    draw = ImageDraw.Draw(photo)
    load_font = ImageFont.load_default
    draw.text((450, 330), "Sunday morning", "white", load_font(54), "mm", stroke_width=0.6)
    draw.text((860, 570), "'98  7  14", (255, 170, 40), load_font(34), "rs", stroke_width=0.6)
    photo.save(RESOURCE_DIRECTORY / "sample.jpg", quality=93, subsampling=0)


if __name__ == "__main__":
    main()
