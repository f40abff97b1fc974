"""HEIC, which is read-only because its encoders are under the GPL."""

from pathlib import Path

import numpy as np
import pi_heif

from inpaint_studio.core.errors import InputError
from inpaint_studio.files import codings
from inpaint_studio.files.decoded_image import DecodedImage, DecodeResult, Metadata, check_size
from inpaint_studio.files.formats import heif_items
from inpaint_studio.files.metadata import exif, photoshop, xmp

FILE_TYPE = b"heic\0\0\0\0heicheixmif1"
UNSUPPORTED_CODECS = {
    b"av01": "AV1 without the AVIF brand",
    b"avc1": "H.264",
    b"j2k1": "JPEG 2000",
    b"jpeg": "JPEG",
    b"unci": "uncompressed samples",
    b"vvc1": "H.266",
}


def read_file(path: Path) -> DecodeResult:
    data = path.read_bytes()
    container = heif_items.parse_container(data)
    if container is None:
        raise InputError(
            "it is a HEIF file without a still image item, such as an image sequence; "
            "export a frame as HEIC, JPEG or PNG"
        )
    item_type = container.find_coded_item().item_type
    if item_type not in (b"hvc1", b"grid", b"iden", b"iovl"):
        codec = UNSUPPORTED_CODECS.get(item_type, f"the codec {str(item_type)[1:]}")
        raise InputError(f"it is a HEIF file that uses {codec}, and only HEVC is decoded")
    data = heif_items.serialize_container(container.extract_primary_image(), FILE_TYPE)
    file = pi_heif.open_heif(data, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    if not len(file):
        raise InputError("the HEIF decoder supports none of its images (bit depth or layout)")
    check_size(*file.size[::-1])
    info = file.info
    stored = np.atleast_3d(np.array(file))
    steps = codings.select_depth_codings(info["bit_depth"])
    if file.premultiplied_alpha:
        steps += (codings.create_premultiplied_coding(stored.shape[2] - 1),)
    nclx = info.get("nclx_profile")
    iptc = container.read_metadata_item(b"iptc")
    # The decoder has applied the orientation, so the tags must not apply it again.
    metadata = Metadata(
        icc=info.get("icc_profile") or b"",
        exif=exif.reset_orientation(container.read_exif()),
        xmp=xmp.remove_orientation(container.read_xmp()),
        iptc=photoshop.extract_iptc(iptc) or iptc,
        cicp=(nclx["color_primaries"], nclx["transfer_characteristics"]) if nclx else None,
    )
    picture = DecodedImage.from_pixels(codings.Samples(stored, steps).decode_pixels(), metadata)
    return DecodeResult(
        picture, 1, None, container.list_lost_content(), container.list_removed_content()
    )
