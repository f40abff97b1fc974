"""No export keeps an image of the unrepaired photo, nor a location with `strip_location`."""

import base64
import struct
import textwrap

import imagecodecs
import numpy as np
import pytest
from metadata_samples import (
    ARTIST,
    EXIF_IFD,
    LENS_MODEL,
    MAKER_NOTE,
    build_box,
    build_exif,
    build_iptc,
    build_resource_segment,
    build_segment,
    build_xmp,
    encode_image,
    export_bytes,
)
from PIL import Image, PngImagePlugin
from samples import load_cat_image

from inpaint_studio import Photo

PREVIEW = encode_image(quality=30)
PREVIEWS = {
    "jpeg": PREVIEW,
    "progressive": encode_image(progressive=True),
    "overwritten first byte": b"\2\xd8" + PREVIEW[20:],
    "nested thumbnail": encode_image(exif=build_exif(encode_image(size=8))),
    "truncated": PREVIEW[:-2],
    "png": encode_image("PNG"),
    "webp": encode_image("WEBP"),
}


def build_png_info(**texts):
    info = PngImagePlugin.PngInfo()
    for keyword, text in texts.items():
        info.add_text(keyword, text)
    return info


@pytest.mark.parametrize("suffix", [".jpg", ".tif", ".webp"])
@pytest.mark.parametrize("name", PREVIEWS)
def test_save_erases_maker_note_preview(tmp_path, name, suffix):
    source = encode_image(size=48, exif=build_exif(b"MAKER\0" + PREVIEWS[name]))
    output, notes = export_bytes(tmp_path, source, suffix)
    tags = Image.open(output).getexif().get_ifd(EXIF_IFD)
    assert tags[MAKER_NOTE] == b"MAKER\0" + bytes(len(PREVIEWS[name]))
    assert tags[LENS_MODEL] == "Pinhole 50mm"
    assert "thumbnail" in notes


@pytest.mark.parametrize("seed", range(8))
def test_save_keeps_maker_note_that_resembles_jpeg_markers(tmp_path, seed):
    values = np.random.default_rng(seed).integers(-64, 0, 300).astype("<i2").tobytes()
    block = build_exif(values + struct.pack("<4h", -60, -40, -20, 0) + b"\xff\xd9")
    output, notes = export_bytes(tmp_path, encode_image(exif=block))
    assert (Image.open(output).info["exif"], notes) == (block, "")


@pytest.mark.parametrize("format_name", ["JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP", "AVIF"])
@pytest.mark.parametrize("syntax", ["attribute", "wrapped element", "data URI", "hexadecimal"])
def test_save_removes_image_from_any_xmp_property(tmp_path, format_name, syntax):
    image = encode_image(format_name, size=16)
    text = image.hex() if syntax == "hexadecimal" else base64.b64encode(image).decode()
    packet = {
        "wrapped element": build_xmp(elements=f"<v:a>{'&#xA;'.join(textwrap.wrap(text))}</v:a>"),
        "data URI": build_xmp(f'v:a="data:image/x;base64,{text}"'),
    }.get(syntax, build_xmp(f'v:a="{text}"'))
    output, notes = export_bytes(tmp_path, encode_image(xmp=packet))
    assert b"v:a" not in output.read_bytes()
    assert b"Test Owner" in Image.open(output).info["xmp"]
    assert "thumbnail" in notes


ENCODED_PREVIEW = base64.b64encode(PREVIEW)
IMAGE_CARRIERS = {
    "comment": lambda: encode_image(comment=ENCODED_PREVIEW),
    "vendor segment": lambda: encode_image(extra=build_segment(0xE5, b"ACME\0" + PREVIEW)),
    "resource": lambda: encode_image(extra=build_resource_segment(4000, PREVIEW)),
    "iptc": lambda: encode_image(extra=build_resource_segment(0x404, build_iptc(230, PREVIEW))),
    "trailer": lambda: encode_image() + PREVIEW,
    "malformed xmp": lambda: encode_image(xmp=b"<a><b>" + ENCODED_PREVIEW),
    "png text": lambda: encode_image("PNG", pnginfo=build_png_info(a=ENCODED_PREVIEW)),
    "tiff tag": lambda: encode_image("TIFF", tiffinfo={65000: PREVIEW}),
    "jp2 box": lambda: encode_image("JPEG2000") + build_box(b"xml ", ENCODED_PREVIEW),
    "gif comment": lambda: encode_image("GIF", comment=ENCODED_PREVIEW),
}


@pytest.mark.parametrize("name", IMAGE_CARRIERS)
def test_save_removes_image_from_any_field(tmp_path, name):
    source = IMAGE_CARRIERS[name]()
    output, notes = export_bytes(tmp_path, source)
    fragments = PREVIEW[-40:], ENCODED_PREVIEW[-40:-20]
    assert any(fragment in source for fragment in fragments)
    assert not any(fragment in output.read_bytes() for fragment in fragments)
    assert notes.startswith("Left out")


LOCATION_CARRIERS = {
    "maker note": lambda: encode_image(exif=build_exif(b"Panasonic\0\0\0Paris")),
    "xmp schema": lambda: encode_image(xmp=build_xmp('v:site="Paris"')),
    "xmp keyword": lambda: encode_image(xmp=build_xmp(elements="<dc:subject>Paris</dc:subject>")),
    "xmp qualifier": lambda: encode_image(xmp=build_xmp(elements='<dc:date v:at="Paris"/>')),
    "utf-16 xmp": lambda: encode_image(xmp=build_xmp('v:a="Paris"').decode().encode("utf-16-be")),
    "malformed xmp": lambda: encode_image(xmp=b"<a><b>Paris"),
    "iptc": lambda: encode_image(extra=build_resource_segment(0x404, build_iptc(25, b"Paris"))),
    "resource": lambda: encode_image(extra=build_resource_segment(4000, b"Paris")),
    "comment": lambda: encode_image(comment="Paris"),
    "vendor segment": lambda: encode_image(extra=build_segment(0xE6, b"GoPro\0Paris")),
    "trailer": lambda: encode_image() + b"Paris",
    "png text": lambda: encode_image("PNG", pnginfo=build_png_info(City="Paris")),
    "tiff description": lambda: encode_image("TIFF", description="Paris"),
    "tiff private tag": lambda: encode_image("TIFF", tiffinfo={34737: "Paris|"}),
    "webp": lambda: encode_image("WEBP", xmp=build_xmp('v:site="Paris"')),
    "avif": lambda: encode_image("AVIF", xmp=build_xmp('v:site="Paris"')),
    "jp2 xml": lambda: encode_image("JPEG2000") + build_box(b"xml ", b"<a>Paris</a>"),
    "jp2 uuid": lambda: encode_image("JPEG2000") + build_box(b"uuid", bytes(16) + b"Paris"),
    "gif comment": lambda: encode_image("GIF", comment="Paris"),
    "jxl": lambda: (
        imagecodecs.jpegxl_encode(load_cat_image(16, 16), usecontainer=True)
        + build_box(b"xml ", build_xmp('v:site="Paris"'))
    ),
}


def contains_location(path):
    return b"Paris" in path.read_bytes().replace(b"\0", b"")


@pytest.mark.parametrize("name", LOCATION_CARRIERS)
def test_strip_location_removes_and_reports_any_carrier(tmp_path, name):
    source = LOCATION_CARRIERS[name]()
    assert contains_location(export_bytes(tmp_path, source)[0])
    output, notes = export_bytes(tmp_path, source, strip_location=True)
    assert not contains_location(output)
    assert "possible location data" in notes
    assert not contains_location(export_bytes(tmp_path, source, ".tif", strip_location=True)[0])


def test_strip_location_keeps_authorship_and_discards_unreferenced_bytes(tmp_path):
    packet = build_xmp(elements="<!-- Paris -->")
    source = encode_image(exif=build_exif(b"MAKER", gap=b"Paris\0"), xmp=packet)
    output, notes = export_bytes(tmp_path, source, strip_location=True)
    tags = Image.open(output).getexif()
    assert not contains_location(output)
    assert (tags[ARTIST], tags.get_ifd(EXIF_IFD)) == ("A Owner", {LENS_MODEL: "Pinhole 50mm"})
    assert b"Test Owner" in Photo.open(output).decoded_image.metadata.xmp
    assert notes == "Removed as possible location data: EXIF MakerNote."
