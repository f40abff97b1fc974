"""Updating the EXIF and XMP fields that are measured in pixels, for a resized image."""

import struct
from contextlib import suppress
from fractions import Fraction
from xml.dom import minidom

from inpaint_studio.files.metadata import ifd, xmp

# By field, the index of its value in (width, height).
SIZE_TAGS = {256: 0, 257: 1, 40962: 0, 40963: 1}
SIZE_URIS = {
    xmp.NAMESPACES["tiff"] + "ImageWidth": 0,
    xmp.NAMESPACES["tiff"] + "ImageLength": 1,
    xmp.NAMESPACES["exif"] + "PixelXDimension": 0,
    xmp.NAMESPACES["exif"] + "PixelYDimension": 1,
}
# SubjectArea, FocalPlaneXResolution, FocalPlaneYResolution and SubjectLocation.
SCALED_TAGS = (37396, 41486, 41487, 41492)
SCALED_URIS = {
    *(
        xmp.NAMESPACES["exif"] + name
        for name in (
            "SubjectArea",
            "FocalPlaneXResolution",
            "FocalPlaneYResolution",
            "SubjectLocation",
        )
    ),
    *(
        f"http://ns.google.com/photos/1.0/panorama/{name}Pixels"
        for name in (
            "CroppedAreaImageWidth",
            "CroppedAreaImageHeight",
            "CroppedAreaLeft",
            "CroppedAreaTop",
            "FullPanoWidth",
            "FullPanoHeight",
        )
    ),
    "http://www.metadataworkinggroup.com/schemas/regions/AppliedToDimensions",
}


def resize_exif(block: bytes, size: tuple[int, int], scale: float) -> bytes:
    """Return `block` for an image that was resampled by `scale` to `size`, (width, height)."""
    layout = ifd.Layout.from_header(block)
    result = bytearray(block)
    main = next(iter(layout.read_chain(block)), ifd.Directory())
    for directory in main.walk_tree():
        for tag, entry in directory.entries.items():
            if entry.field_type not in (ifd.SHORT, ifd.LONG, ifd.RATIONAL):
                continue
            code = layout.byte_order + ifd.STRUCT_CODES[entry.field_type]
            offset = entry.offset
            for value, *denominator in struct.iter_unpack(code, entry.value):
                if tag in SCALED_TAGS:
                    struct.pack_into(code, result, offset, round(value * scale), *denominator)
                elif tag in SIZE_TAGS and not denominator:
                    with suppress(struct.error):  # a SHORT was already too small for this size
                        struct.pack_into(code, result, offset, size[SIZE_TAGS[tag]])
                offset += struct.calcsize(code)
    return bytes(result)


def resize_xmp(packet: bytes, size: tuple[int, int], scale: float) -> bytes:
    """Return `packet` for an image that was resampled by `scale` to `size`, (width, height)."""
    document = xmp.parse_packet(packet)
    if not document:
        return packet
    for node in xmp.walk_nodes(document):
        uri = xmp.get_uri(node)
        if uri in SIZE_URIS:
            xmp.set_text(node, str(size[SIZE_URIS[uri]]))
        elif uri in SCALED_URIS:
            children = xmp.walk_nodes(node) if isinstance(node, minidom.Element) else ()
            for leaf in (node, *children):
                _scale_number(leaf, scale)
    return xmp.serialize_packet(document)


def _scale_number(node: xmp.Node, scale: float) -> None:
    """Scale an integer, or a rational's numerator. Other text, such as a unit, is kept."""
    numerator, separator, denominator = xmp.get_text(node).partition("/")
    with suppress(ValueError):
        xmp.set_text(node, f"{round(Fraction(numerator) * scale)}{separator}{denominator}")
