"""The metadata fields that are known to hold no location. Stripping location keeps only these.

They describe pixel storage, colour, exposure, equipment, dates, authorship and ratings. Free text,
such as captions, titles and keywords, often names a location and is not listed.
"""

import re

from PIL import ExifTags

from inpaint_studio.files.metadata import ifd, photoshop, xmp

TIFF_TAGS = frozenset(
    {
        *(1, 2, 0x1001, 0x1002),  # interoperability
        *(254, 255, *range(256, 260), *range(262, 267), 273, 274, *range(277, 285)),  # storage
        *(*range(290, 294), 296, 297, 301, *range(317, 329), 332, 334, 336, *range(338, 343), 347),
        *(*range(512, 522), *range(529, 533)),  # old-style JPEG, YCbCr
        *(271, 272, 305, 306, 315, 33432, 18246, 18249, 40093),  # camera, date, author, rating
        *(33434, 33437, 34850, 34855, *range(34864, 34870)),  # exposure and sensitivity
        *(36864, 36867, 36868, *range(36880, 36883), *range(37520, 37523)),  # version and dates
        *(37121, 37122, *range(37377, 37387), 37396, *range(40960, 40964)),
        *(41483, *range(41486, 41489), 41492, 41493, 41495, *range(41728, 41731)),
        *(*range(41985, 41995), 41996, 42016, *range(42032, 42038), *range(42039, 42045)),
        *(*range(42080, 42083), 42240),  # composite images, gamma
        *(ifd.EXIF_IFD, ifd.INTEROPERABILITY_IFD, ifd.ICC),
        *(ifd.XMP, ifd.IPTC, ifd.PHOTOSHOP),  # containers, which are filtered in turn
    }
)

IPTC_DATASETS = frozenset(
    {
        *((1, 0), (1, 90), (2, 0), (2, 10)),  # versions, character set, urgency
        *((2, 55), (2, 60), (2, 62), (2, 63), (2, 65), (2, 70)),  # dates, software
        *((2, 80), (2, 110), (2, 116), (2, 122)),  # creator, credit, copyright, writer
    }
)

PHOTOSHOP_RESOURCES = frozenset(
    {
        *(0x3ED, 0x3EF, *range(0x3F2, 0x3F9), 0x406, 0x408, 0x40A, 0x40D, 0x411, 0x414, 0x419),
        *(0x41D, 0x421, 0x426, 0x428, 0x435, 0x2710),  # resolution, printing, guides, version
        *(*photoshop.PATHS, photoshop.CLIPPING_PATH_NAME, photoshop.ICC),
        *(photoshop.IPTC, photoshop.EXIF, photoshop.EXIF_3, photoshop.XMP),  # containers
    }
)

TEXT_KEYWORDS = frozenset(
    {"author", "copyright", "creation time", "software", "date:create", "date:modify"}
)

_EXIF_NAMES = "|".join(
    [
        *(ExifTags.TAGS[tag] for tag in sorted(TIFF_TAGS) if tag in ExifTags.TAGS),
        "Pixel[XY]Dimension|FlashpixVersion|PhotographicSensitivity|ExposureBiasValue",
        "Fired|Return|Mode|Function|RedEyeMode",  # the fields of Flash
    ]
)
_XMP_NAMES = {
    "adobe:ns:meta/": "x[am]pmeta|x[am]ptk",
    "http://www.w3.org/XML/1998/namespace": "lang",
    xmp.RDF: "RDF|Description|Alt|Bag|Seq|li|about|parseType|value",
    xmp.NAMESPACES["dc"]: "creator|rights|date|format",
    xmp.NAMESPACES["exif"]: _EXIF_NAMES,
    xmp.NAMESPACES["tiff"]: _EXIF_NAMES,
    xmp.NAMESPACES["xmp"]: "(Create|Modify|Metadata)Date|CreatorTool|Rating",
    xmp.NAMESPACES["xmpRights"]: "Marked|Owner|UsageTerms|WebStatement",
    "http://cipa.jp/exif/1.0/": _EXIF_NAMES,
    "http://ns.adobe.com/exif/1.0/aux/": "Lens(ID|Info|SerialNumber)?|SerialNumber|Firmware",
    "http://ns.adobe.com/xap/1.0/mm/": "(Original)?DocumentID|InstanceID",
    "http://ns.adobe.com/photoshop/1.0/": "DateCreated|Credit|ColorMode|ICCProfile|Urgency",
    "http://iptc.org/std/Iptc4xmpExt/2008-02-29/": "DigitalSourceType",
    "http://ns.google.com/photos/1.0/panorama/": (
        r"ProjectionType|UsePanoramaViewer|(CroppedArea|FullPano)\w+Pixels|InitialView\w+Degrees"
    ),
}
# Matches a node's namespace followed by its local name. It is slow to compile, so that is left to
# its first use.
XMP_URI_PATTERN = "|".join(
    f"{re.escape(namespace)}({names})" for namespace, names in _XMP_NAMES.items()
)
