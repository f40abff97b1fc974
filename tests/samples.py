"""Images and files that tests generate."""

import struct
from functools import cache
from io import BytesIO

import numpy as np
from PIL import Image, ImageCms, ImageDraw, ImageFont
from skimage import data

XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF '
    b'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description '
    b'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:exif="http://ns.adobe.com/exif/1.0/" '
    b'xmlns:xmp="http://ns.adobe.com/xap/1.0/" exif:GPSLatitude="48,51.5N" dc:source="harbour">'
    b"<xmp:Thumbnails>OLDPICTURE</xmp:Thumbnails></rdf:Description></rdf:RDF></x:xmpmeta>"
)
EXIF_TAGS = 34665
GPS = 34853
MAKE = 271
ORIENTATION = 274
DATE_TIME_ORIGINAL = 36867


@cache
def _load_chelsea():
    return data.chelsea()


def load_cat_image(height=120, width=160):
    return _load_chelsea()[-height:, 60 : 60 + width].copy()


def create_hole_mask(shape, rows=slice(40, 46), cols=slice(30, 90)):
    mask = np.zeros(shape[:2], bool)
    mask[rows, cols] = True
    return mask


def draw_text(clean, text="Quiet harbour", size=30, position=(0.5, 0.5), colour="white", **style):
    """Return `clean` with a caption, and the mask of the pixels that changed."""
    image = Image.fromarray(clean)
    (height, width) = clean.shape[:2]
    font = ImageFont.load_default(size)
    anchor_point = (position[0] * width, position[1] * height)
    ImageDraw.Draw(image).text(
        anchor_point, text, colour, font, "mm", **{"stroke_width": 0.5, **style}
    )
    return np.asarray(image), (np.asarray(image) != clean).any(axis=2)


def recode_as_jpeg(image):
    file = BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=85)
    return np.asarray(Image.open(file))


def compute_psnr(reference, result):
    return 10 * np.log10(255**2 / np.mean((reference.astype(float) - result) ** 2))


def save_image(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def load_image(path):
    return np.asarray(Image.open(path))


def build_camera_exif(orientation=1):
    exif = Image.Exif()
    exif[MAKE] = "Pinhole"
    exif[ORIENTATION] = orientation
    exif[EXIF_TAGS] = {DATE_TIME_ORIGINAL: "1998:07:14 10:00:00"}
    exif[GPS] = {1: "N", 2: (48.0, 51.0, 29.0)}
    return exif


def build_exif_with_thumbnail():
    """Return an EXIF block, and the JPEG thumbnail that it embeds."""
    file = BytesIO()
    Image.fromarray(load_cat_image(16, 16)).save(file, "JPEG")
    thumbnail = file.getvalue()
    main_ifd = struct.pack("<HHHI4sI", 1, MAKE, 2, 4, b"Pin\0", 26)
    thumbnail_ifd = struct.pack("<HHHIIHHIII", 2, 513, 4, 1, 56, 514, 4, 1, len(thumbnail), 0)
    return b"Exif\0\0II*\0\x08\0\0\0" + main_ifd + thumbnail_ifd + thumbnail, thumbnail


@cache
def build_swapped_profile():
    """Return the sRGB ICC profile with its red and blue primaries swapped."""
    icc = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    icc = icc.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    return icc.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
