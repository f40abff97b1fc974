"""Metadata and colours survive an export, or their loss is reported."""

import hashlib
import struct
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from metadata_samples import (
    ASCII,
    COPYRIGHT,
    EXIF_IFD,
    LENS_MODEL,
    MAKER_NOTE,
    build_exif,
    build_ifd,
    build_iptc,
    build_resource_segment,
    build_segment,
    build_xmp,
    encode_image,
    export_bytes,
)
from PIL import Image, ImageCms, IptcImagePlugin, PngImagePlugin
from samples import (
    build_camera_exif,
    build_swapped_profile,
    compute_psnr,
    load_cat_image,
    load_image,
    save_image,
)
from scipy.ndimage import gaussian_filter

from inpaint_studio import InputError, Photo
from inpaint_studio.files.colour import SrgbConverter
from inpaint_studio.files.formats import heif_items

HEIC_PATH = Path(__file__).with_name("sideways.heic")
SRGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
EXTENDED_XMP_SIGNATURE = b"http://ns.adobe.com/xmp/extension/\0"
NOTE_ENTRIES = {6: (ASCII, b"Camera Mark II\0\0"), 9: (ASCII, b"Note Owner\0\0")}


def build_heic(item_type, data):
    container = heif_items.parse_container(HEIC_PATH.read_bytes()).extract_primary_image()
    item_id = container.add_item(heif_items.Item(item_type, data))
    container.references.append(heif_items.Reference(b"cdsc", item_id, (container.primary_id,)))
    return heif_items.serialize_container(container, b"heic\0\0\0\0mif1heic")


@pytest.mark.parametrize("signature", [b"", b"Panasonic\0\0\0"])
def test_save_relocates_absolute_maker_note_offsets(tmp_path, signature):
    block = build_exif(lambda offset: signature + build_ifd(NOTE_ENTRIES, offset + len(signature)))
    data = encode_image(exif=block)
    for suffix in (".tif", ".tif", ".jpg"):
        data = export_bytes(tmp_path, data, suffix)[0].read_bytes()
        tiff = data[data.index(b"II*\0") :]
        note = Image.open(BytesIO(data)).getexif().get_ifd(EXIF_IFD)[MAKER_NOTE]
        assert note == signature + build_ifd(NOTE_ENTRIES, tiff.index(note) + len(signature))


@pytest.mark.parametrize("gap_size", [0, 500])
def test_save_keeps_relative_maker_note_offsets(tmp_path, gap_size):
    note = b"Nikon\0\2\x10\0\0II*\0\x08\0\0\0" + build_ifd(NOTE_ENTRIES, 8) + bytes(200)
    source = encode_image(exif=build_exif(note, bytes(gap_size)))
    output, _ = export_bytes(tmp_path, source, ".tif")
    assert Image.open(output).getexif().get_ifd(EXIF_IFD)[MAKER_NOTE] == note


@pytest.mark.parametrize("carrier", ["gap", "maker note", "not an image"])
def test_save_fits_large_heic_exif_into_jpeg(tmp_path, carrier):
    preview = encode_image(size=296, quality=100, subsampling=0, comment=b"x" * 60000)
    preview += bytes(len(preview) % 2)
    block = {
        "gap": build_exif(b"MAKER\0", preview),
        "maker note": build_exif(b"MAKER\0" + preview),
        "not an image": build_exif(b"MAKER\0" * 30000),
    }[carrier]
    assert len(block) > 2**17
    output, notes = export_bytes(tmp_path, build_heic(b"Exif", b"\0\0\0\6" + block), ".jpg")
    tags = Image.open(output).getexif().get_ifd(EXIF_IFD)
    is_note_dropped = carrier == "not an image"
    assert tags[LENS_MODEL] == "Pinhole 50mm"
    assert (MAKER_NOTE not in tags, "MakerNote" in notes) == (is_note_dropped, is_note_dropped)


def test_save_keeps_heic_iptc(tmp_path):
    output, _ = export_bytes(tmp_path, build_heic(b"iptc", build_iptc(116, b"Owner")), ".jpg")
    assert IptcImagePlugin.getiptcinfo(Image.open(output)) == {(2, 116): b"Owner"}


def test_open_heic_ignores_metadata_item_with_invalid_type(tmp_path):
    (tmp_path / "a.heic").write_bytes(build_heic(b"\xff\xfe\xfd\xfc", b"data"))
    assert np.array_equal(Photo.open(tmp_path / "a.heic").pixels, Photo.open(HEIC_PATH).pixels)


def test_save_merges_and_splits_extended_xmp(tmp_path):
    caption = "caption " * 9000
    extension = build_xmp(elements=f"<dc:description>{caption}</dc:description>")
    header = EXTENDED_XMP_SIGNATURE + b"0" * 32 + len(extension).to_bytes(4)
    segments = b"".join(
        build_segment(0xE1, header + start.to_bytes(4) + extension[start : start + 60000])
        for start in (60000, 0)
    )
    source = encode_image(xmp=build_xmp('v:main="kept"'), extra=segments)
    tiff_path, _ = export_bytes(tmp_path, source, ".tif")
    root = ElementTree.fromstring(Image.open(tiff_path).info["xmp"])
    assert root.findtext(".//{*}description") == caption
    for data in (source, tiff_path.read_bytes()):
        image = Image.open(export_bytes(tmp_path, data, ".jpg")[0])
        chunks = [item[75:] for _, item in image.applist if item.startswith(EXTENDED_XMP_SIGNATURE)]
        assert ElementTree.fromstring(b"".join(chunks)).findtext(".//{*}description") == caption
        assert hashlib.md5(b"".join(chunks)).hexdigest().upper().encode() in image.info["xmp"]
        assert b'v:main="kept"' in image.info["xmp"]


@pytest.mark.parametrize(("orientation", "expected"), [(1, (0.25, 0.125)), (6, (0.125, 0.75))])
def test_save_keeps_clipping_path_on_the_same_pixels(tmp_path, orientation, expected):
    def build_path(y, x):
        return struct.pack(">H6i", 1, *[int(y * 2**24), int(x * 2**24)] * 3)

    segment = build_resource_segment(2000, build_path(0.25, 0.125))
    source = encode_image(extra=segment, exif=build_camera_exif(orientation))
    png_data = export_bytes(tmp_path, source, ".png")[0].read_bytes()
    for data in (source, png_data):
        assert build_path(*expected) in export_bytes(tmp_path, data, ".tif")[0].read_bytes()
    assert "clipping paths" in export_bytes(tmp_path, source, ".webp")[1]


@pytest.mark.parametrize("suffix", [".jpg", ".tif", ".webp", ".avif"])
def test_save_converts_png_text_or_reports_it(tmp_path, suffix):
    info = PngImagePlugin.PngInfo()
    for keyword, text in {"Copyright": "Owner", "Title": "A & B", "Seed": "7"}.items():
        info.add_text(keyword, text)
    output, notes = export_bytes(tmp_path, encode_image("PNG", pnginfo=info), suffix)
    image = Image.open(output)
    assert image.getexif()[COPYRIGHT] == "Owner"
    assert ElementTree.fromstring(image.info["xmp"]).findtext(".//{*}title//{*}li") == "A & B"
    assert notes.startswith("Left out: text fields (Seed).")


def test_predict_losses_lists_gain_map_and_video(tmp_path):
    gain_map = encode_image(xmp=build_xmp('v:hdrgm="1"'))
    path = tmp_path / "a.jpg"
    path.write_bytes(encode_image() + gain_map + b"\0\0\0\x18ftypmp42" + b"V" * 9000)
    photo = Photo.open(path)
    expected = ["Left out: the HDR gain map.", "Left out: the motion photo's video."]
    assert photo.predict_losses(path) == expected
    with pytest.raises(InputError, match="video"):
        photo.save(path, photo.pixels, overwrite=True)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("keep_rgb", [False, True])
def test_save_jpeg_preserves_component_ids(tmp_path, keep_rgb, progressive):
    data = encode_image(size=64, keep_rgb=keep_rgb, progressive=progressive)
    if keep_rgb:  # without APP14, only the IDs declare the colour space
        start = data.index(b"\xff\xee")
        data = data[:start] + data[start + 16 :]
    original = Image.open(BytesIO(data))
    result = Image.open(export_bytes(tmp_path, data)[0])
    assert result.layer == original.layer
    assert np.array_equal(np.asarray(result)[32:], np.asarray(original)[32:])


def test_save_tiff_keeps_untagged_extra_sample_unspecified(tmp_path):
    buffer = BytesIO()
    tifffile.imwrite(buffer, np.full((8, 8, 4), 300, np.uint16), photometric="rgb")
    data = buffer.getvalue().replace(
        struct.pack("<HHI", 338, 3, 1), struct.pack("<HHI", 65000, 3, 1)
    )
    with tifffile.TiffFile(export_bytes(tmp_path, data)[0]) as result:
        assert result.pages[0].extrasamples == (0,)


def test_open_tiff_finds_alpha_before_other_extra_samples(tmp_path):
    samples = np.tile(np.uint8([40, 20, 10, 51, 77]), (8, 8, 1))
    tifffile.imwrite(
        tmp_path / "a.tif", samples, photometric="rgb", planarconfig="contig", extrasamples=[1, 0]
    )
    photo = Photo.open(tmp_path / "a.tif")
    pixels = photo.pixels.copy()
    pixels[0, 0, :3] = 100
    photo.save(tmp_path / "b.png", pixels)
    photo.save(tmp_path / "b.tif", pixels)
    samples[0, 0, :3] = 20
    assert load_image(tmp_path / "b.png")[4, 4].tolist() == [200, 100, 50, 51]
    assert np.array_equal(tifffile.imread(tmp_path / "b.tif"), samples)


@pytest.mark.parametrize("suffix", [".webp", ".avif"])
def test_save_reaches_target_psnr_on_texture_outside_the_centre(tmp_path, suffix):
    texture = gaussian_filter(np.random.default_rng(0).normal(size=(1280, 256)), 0.9)
    pixels = np.dstack([np.uint8((120 + 25 * texture / texture.std()).clip(0, 255))] * 3)
    pixels[:1024] = 170
    photo = Photo.open(save_image(tmp_path / f"a{suffix}", pixels, quality=95))
    assert photo.save(tmp_path / f"b{suffix}", photo.pixels) == []
    assert compute_psnr(photo.pixels[1024:], load_image(tmp_path / f"b{suffix}")[1024:]) >= 44


def test_save_reports_psnr_below_the_target(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)
    notes = Photo.open(save_image(tmp_path / "a.png", pixels)).save(tmp_path / "b.webp", pixels)
    assert f"only {int(compute_psnr(pixels, load_image(tmp_path / 'b.webp')))} dB" in notes[0]


def test_srgb_converter_applies_linear_profile_named_srgb(tmp_path):
    profile = bytearray(SRGB_PROFILE)
    start = profile.index(b"para")
    profile[start : start + 16] = b"para" + bytes(8) + struct.pack(">I", 0x10000)
    pixels = np.full((4, 4, 3), 55, np.uint8)
    photo = Photo.open(save_image(tmp_path / "a.png", pixels, icc_profile=bytes(profile)))
    assert (SrgbConverter(photo.decoded_image)(photo.pixels) == 128).all()


@pytest.mark.parametrize(
    ("cicp", "profile", "is_profile_kept"),
    [
        ((9, 16), SRGB_PROFILE, False),
        ((1, 13), build_swapped_profile(), False),
        ((1, 13), SRGB_PROFILE, True),
    ],
    ids=["pq", "contradicting profile", "matching profile"],
)
def test_open_png_prefers_cicp_to_icc(tmp_path, cicp, profile, is_profile_kept):
    info = PngImagePlugin.PngInfo()
    info.add(b"cICP", bytes([*cicp, 0, 1]))
    reference = Photo.open(save_image(tmp_path / "a.png", load_cat_image(), pnginfo=info))
    photo = Photo.open(
        save_image(tmp_path / "b.png", load_cat_image(), pnginfo=info, icc_profile=profile)
    )
    assert np.array_equal(
        SrgbConverter(photo.decoded_image)(load_cat_image()),
        SrgbConverter(reference.decoded_image)(load_cat_image()),
    )
    photo.save(tmp_path / "b.tif", photo.pixels)
    assert ("icc_profile" in Image.open(tmp_path / "b.tif").info) == is_profile_kept


@pytest.mark.parametrize("shape", [(4, 4), (4, 4, 3)])
@pytest.mark.parametrize(("gamma", "expected"), [(100000, 128), (45455, 55)])
def test_open_png_applies_gamma_chunk(tmp_path, shape, gamma, expected):
    info = PngImagePlugin.PngInfo()
    info.add(b"gAMA", gamma.to_bytes(4))
    photo = Photo.open(save_image(tmp_path / "a.png", np.full(shape, 55, np.uint8), pnginfo=info))
    photo.save(tmp_path / "b.tif", photo.pixels)
    for image in (photo.decoded_image, Photo.open(tmp_path / "b.tif").decoded_image):
        assert abs(SrgbConverter(image)(image.pixels).astype(int) - expected).max() <= 1


def test_save_reports_unknown_trailers_and_items(tmp_path):
    assert "data after the image" in export_bytes(tmp_path, encode_image("PNG") + b"data")[1]
    assert "data after the image" in export_bytes(tmp_path, encode_image() + b"data" * 2000)[1]
    assert "vendor-specific" in export_bytes(tmp_path, build_heic(b"uri ", b"data"), ".jpg")[1]
