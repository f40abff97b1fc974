"""Metadata structures that tests build byte by byte, independently of the code under test."""

import struct
from io import BytesIO

from PIL import Image
from samples import load_cat_image

from inpaint_studio import Photo

ASCII = 2
SHORT = 3
LONG = 4
UNDEFINED = 7
MAKE = 271
ARTIST = 315
COPYRIGHT = 33432
EXIF_IFD = 34665
MAKER_NOTE = 37500
LENS_MODEL = 42036


def encode_image(format_name="JPEG", size=32, **options):
    buffer = BytesIO()
    Image.fromarray(load_cat_image(size, size)).save(buffer, format_name, **options)
    return buffer.getvalue()


def build_ifd(entries, offset):
    """Return a little-endian IFD for `offset`. `entries` maps a tag to its type and value."""
    table = struct.pack("<H", len(entries))
    values = b""
    for tag, (field_type, value) in sorted(entries.items()):
        count = len(value) // {SHORT: 2, LONG: 4}.get(field_type, 1)
        if len(value) > 4:
            pointer = struct.pack("<I", offset + 6 + 12 * len(entries) + len(values))
            values += value + bytes(len(value) % 2)
            value = pointer
        table += struct.pack("<HHI4s", tag, field_type, count, value)
    return table + bytes(4) + values


def build_exif(maker_note, gap=b""):
    """Return EXIF with Artist, a MakerNote and LensModel, with `gap` between its two IFDs.

    `maker_note` is bytes, or a function of the note's offset.
    """
    exif_offset = 46 + len(gap)
    main = {ARTIST: (ASCII, b"A Owner\0"), EXIF_IFD: (LONG, struct.pack("<I", exif_offset))}
    note = maker_note(exif_offset + 30) if callable(maker_note) else maker_note
    child = {MAKER_NOTE: (UNDEFINED, note), LENS_MODEL: (ASCII, b"Pinhole 50mm\0")}
    return b"Exif\0\0II*\0\x08\0\0\0" + build_ifd(main, 8) + gap + build_ifd(child, exif_offset)


def build_xmp(attributes="", elements=""):
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF '
        'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:v="urn:vendor:" '
        'xmlns:dc="http://purl.org/dc/elements/1.1/">'
        f'<rdf:Description rdf:about="" {attributes}><dc:rights>Test Owner</dc:rights>{elements}'
        "</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def build_segment(marker, payload):
    return struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload


def build_resource_segment(identifier, data):
    resource = b"8BIM" + struct.pack(">HHI", identifier, 0, len(data)) + data + bytes(len(data) % 2)
    return build_segment(0xED, b"Photoshop 3.0\0" + resource)


def build_iptc(number, value):
    return struct.pack(">BBBH", 0x1C, 2, number, len(value)) + value


def build_box(box_type, payload):
    return (len(payload) + 8).to_bytes(4) + box_type + payload


def export_bytes(directory, data, suffix=None, **options):
    """Edit the file `data` and save it. Return the output path and the notes as one string."""
    source = directory / "source.img"
    source.write_bytes(data)
    photo = Photo.open(source)
    pixels = photo.pixels.copy()
    pixels[:2, :2] = pixels[-1, -1]
    output = directory / f"output{suffix or photo.format.suffixes[0]}"
    return output, " ".join(photo.save(output, pixels, overwrite=True, **options))
