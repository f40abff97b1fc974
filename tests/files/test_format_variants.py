"""Less common variants of each format open and save, or are rejected with their cause."""

import struct
from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from metadata_samples import (
    ARTIST,
    LONG,
    SHORT,
    build_box,
    build_exif,
    build_ifd,
    build_xmp,
    encode_image,
    export_bytes,
)
from PIL import Image
from samples import build_swapped_profile, compute_psnr, load_cat_image, load_image, save_image

from inpaint_studio import InputError, Photo
from inpaint_studio.files.formats import heif_items


@pytest.mark.parametrize("width", [7, 32, 45])
def test_save_round_trips_1_bit_bmp(tmp_path, width):
    bits = load_cat_image(20, width)[..., 0] > 150
    photo = Photo.open(save_image(tmp_path / "a.bmp", bits))
    bits[2:9, 1:5] ^= True
    photo.save(tmp_path / "b.bmp", np.uint8(bits * 255))
    assert (tmp_path / "b.bmp").read_bytes() == save_image(tmp_path / "c.bmp", bits).read_bytes()


@pytest.mark.parametrize("bit_depth", [1, 2, 4, 8])
def test_save_round_trips_palette_tiff(tmp_path, bit_depth):
    rng = np.random.default_rng(bit_depth)
    colour_map = rng.integers(0, 256, (3, 2**bit_depth)).astype("<u2") * np.uint16(257)
    strip = rng.bytes(8 * bit_depth)
    fields = {256: 8, 257: 8, 258: bit_depth, 262: 3, 273: 8, 278: 8, 279: len(strip)}
    entries = {tag: (LONG, struct.pack("<I", value)) for tag, value in fields.items()}
    entries[320] = SHORT, colour_map.tobytes()
    offset = 8 + len(strip)
    data = b"II*\0" + struct.pack("<I", offset) + strip + build_ifd(entries, offset)
    expected = np.array(Image.open(BytesIO(data)).convert("RGB"))
    expected[:2, :2] = expected[-1, -1]
    result = Image.open(export_bytes(tmp_path, data)[0])
    assert (result.mode, result.tag_v2.get(258, (1,))) == ("P", (bit_depth,))
    assert np.array_equal(result.convert("RGB"), expected)


@pytest.mark.parametrize("orientation", [1, 3])
@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
def test_open_converts_ycbcr_tiff(tmp_path, compression, orientation):
    image = Image.fromarray(load_cat_image()).convert("YCbCr")
    image.save(tmp_path / "a.tif", compression=compression, tiffinfo={274: orientation})
    photo = Photo.open(tmp_path / "a.tif")
    assert compute_psnr(np.rot90(load_cat_image(), orientation - 1), photo.pixels) > 40
    assert "RGB" in photo.save(tmp_path / "b.tif", photo.pixels)[0]
    assert np.array_equal(
        tifffile.imread(tmp_path / "b.tif"), np.rot90(photo.pixels, orientation - 1)
    )


def test_open_converts_subsampled_ycbcr_tiff(tmp_path):
    strip = bytes([76, 76, 76, 76, 85, 255]) * 4  # red, in 2 x 2 blocks
    fields = {256: 4, 257: 4, 258: 8, 262: 6, 273: 8, 277: 3, 278: 4, 279: len(strip)}
    entries = {tag: (LONG, struct.pack("<I", value)) for tag, value in fields.items()}
    entries[530] = SHORT, struct.pack("<2H", 2, 2)
    data = b"II*\0" + struct.pack("<I", 32) + strip + build_ifd(entries, 32)
    assert abs(load_image(export_bytes(tmp_path, data)[0]) - np.array([255, 0, 0])).max() <= 2


def test_open_avif_accepts_alpha_without_size_property(tmp_path):
    pixels = np.dstack([load_cat_image(32, 32), load_cat_image(32, 32)[..., 0]])
    container = heif_items.parse_container(bytes(imagecodecs.avif_encode(pixels)))
    alpha = container.items[container.find_sources(b"auxl", container.primary_id)[0]]
    alpha.properties = tuple(box for box in alpha.properties if box[0] != b"ispe")
    data = heif_items.serialize_container(container, b"avif\0\0\0\0avifmif1")
    assert np.array_equal(load_image(export_bytes(tmp_path, data)[0])[2:], pixels[2:])


def test_open_avif_accepts_shared_grid_tiles(tmp_path):
    tile = np.dstack([load_cat_image(64, 64), load_cat_image(64, 64)[..., 0]])
    container = heif_items.parse_container(bytes(imagecodecs.avif_encode(tile)))
    tile_id = container.primary_id
    size = (b"ispe", struct.pack(">3I", 0, 128, 64))
    grid = heif_items.Item(b"grid", struct.pack(">4B2H", 0, 0, 0, 1, 128, 64), (size,))
    container.primary_id = container.add_item(grid)
    container.references.append(heif_items.Reference(b"dimg", container.primary_id, (tile_id,) * 2))
    path = tmp_path / "a.avif"
    path.write_bytes(heif_items.serialize_container(container, b"avif\0\0\0\0avifmif1"))
    assert np.array_equal(Photo.open(path).pixels, np.hstack([tile, tile]))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [(b"\0\0hvc1", b"\0\0vvc1", "H.266, and only HEVC"), (b"pitm", b"free", "image sequence")],
)
def test_open_reports_why_heif_is_unsupported(tmp_path, old, new, cause):
    data = Path(__file__).with_name("sideways.heic").read_bytes()
    (tmp_path / "a.heic").write_bytes(data.replace(old, new))
    with pytest.raises(InputError, match=cause):
        Photo.open(tmp_path / "a.heic")


def test_save_gif_preserves_transparency_and_comment(tmp_path):
    data = encode_image("GIF", transparency=3, comment="Owner")
    expected = np.array(Image.open(BytesIO(data)).convert("RGBA"))
    expected[:2, :2] = expected[-1, -1]
    result = Image.open(export_bytes(tmp_path, data)[0])
    assert expected[..., 3].min() == 0
    assert np.array_equal(result.convert("RGBA"), expected)
    assert result.info["comment"] == b"Owner"


@pytest.mark.parametrize("colour_count", [2, 256, 1024])
def test_save_as_gif_is_exact_or_reports_quantization(tmp_path, colour_count):
    rng = np.random.default_rng(0)
    pixels = rng.integers(0, 256, (colour_count, 3), np.uint8)[np.arange(1024) % colour_count]
    pixels = pixels.reshape(32, 32, 3)
    notes = Photo.open(save_image(tmp_path / "a.png", pixels)).save(tmp_path / "b.gif", pixels)
    is_exact = np.array_equal(Image.open(tmp_path / "b.gif").convert("RGB"), pixels)
    assert (is_exact, not notes) == (colour_count <= 256, colour_count <= 256)


def test_save_jpeg_xl_keeps_profile_and_compressed_metadata(tmp_path):
    data = imagecodecs.jpegxl_encode(
        load_cat_image(), iccprofile=build_swapped_profile(), usecontainer=True
    )
    data += build_box(b"Exif", bytes(4) + build_exif(b"MAKER")[6:])
    data += build_box(b"brob", b"xml " + imagecodecs.brotli_encode(build_xmp()))
    data = export_bytes(tmp_path, data)[0].read_bytes()
    result = Image.open(export_bytes(tmp_path, data, ".png")[0])
    assert result.info["icc_profile"] == build_swapped_profile()
    assert (result.getexif()[ARTIST], result.info["xmp"]) == ("A Owner", build_xmp())


@pytest.mark.parametrize("options", [{}, {"bitspersample": 10, "primaries": 9, "transfer": 13}])
def test_save_jpeg_xl_keeps_lossy_encoding_and_colour_space(tmp_path, options):
    scale = 4 if options else 1
    pixels = load_cat_image().astype(np.uint16) * scale if options else load_cat_image()
    data = imagecodecs.jpegxl_encode(pixels, 90, **options)
    output = export_bytes(tmp_path, data)[0].read_bytes()
    before, after = (imagecodecs.jpegxl_info(item) for item in (data, output))
    for key in ("xyb", "bitspersample", "primaries", "transfer"):
        assert after[key] == before[key]
    assert (
        compute_psnr(*(imagecodecs.jpegxl_decode(item)[2:] / scale for item in (data, output)))
        > 43.5
    )


def test_save_jpeg_xl_keeps_hdr_transfer_function(tmp_path):
    data = imagecodecs.jpegxl_encode(
        load_cat_image().astype(np.uint16) * 257, primaries=9, transfer=16
    )
    data = export_bytes(tmp_path, data)[0].read_bytes()
    assert b"cICP\x09\x10" in export_bytes(tmp_path, data, ".png")[0].read_bytes()


def test_save_transcoded_jpeg_xl_changes_only_edited_blocks(tmp_path):
    jpeg = encode_image(size=64, exif=build_exif(b"MAKER"))
    output, _ = export_bytes(tmp_path, imagecodecs.jpegxl_encode_jpeg(jpeg))
    result = Image.open(BytesIO(imagecodecs.jpegxl_decode_jpeg(output.read_bytes())))
    assert np.array_equal(np.asarray(result)[32:], load_image(BytesIO(jpeg))[32:])
    assert result.getexif()[ARTIST] == "A Owner"


@pytest.mark.parametrize("shape", [(8, 8), (9, 700), (600, 31)])
@pytest.mark.parametrize(("alpha_type", "expected_red"), [("assocalpha", 200), ("unassalpha", 40)])
def test_open_jpeg_xl_detects_premultiplied_alpha(tmp_path, shape, alpha_type, expected_red):
    samples = np.tile(np.uint16([40, 20, 10, 51]) * 257, (*shape, 1))
    data = imagecodecs.jpegxl_encode(samples, extrasample=alpha_type)
    output, _ = export_bytes(tmp_path, data)
    assert np.array_equal(imagecodecs.jpegxl_decode(output.read_bytes()), samples)
    assert Photo.open(output).pixels[5, 5, 0] == expected_red * 257
