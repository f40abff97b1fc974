"""Round trips of each format. Outputs are verified with independent decoders."""

from contextlib import suppress
from io import BytesIO
from pathlib import Path

import imagecodecs
import jpeglib
import numpy as np
import pytest
import tifffile
from PIL import Image, JpegImagePlugin
from samples import (
    MAKE,
    ORIENTATION,
    build_camera_exif,
    compute_psnr,
    create_hole_mask,
    load_cat_image,
    load_image,
    save_image,
)

from inpaint_studio import InputError, Photo, inpaint


def edit_pixels(photo, value=None):
    pixels = photo.pixels.copy()
    pixels[2:5, 1:4] = pixels[-1, -1] if value is None else value
    return pixels


def create_noise(rng, dtype, channels):
    values = rng.random((*rng.integers(6, 40, 2), channels))
    return np.squeeze((values * (np.iinfo(dtype).max if dtype != "f4" else 1)).astype(dtype))


LOSSLESS_CODECS = {
    ".png": (imagecodecs.png_encode, imagecodecs.png_decode, ["u1", "u2"], [1, 2, 3, 4]),
    ".tif": (imagecodecs.tiff_encode, imagecodecs.tiff_decode, ["u1", "u2", "f4"], [1, 3]),
    ".webp": (imagecodecs.webp_encode, imagecodecs.webp_decode, ["u1"], [3, 4]),
    ".jp2": (imagecodecs.jpeg2k_encode, imagecodecs.jpeg2k_decode, ["u1", "u2"], [1, 3, 4]),
    ".avif": (imagecodecs.avif_encode, imagecodecs.avif_decode, ["u1"], [3, 4]),
    ".jxl": (imagecodecs.jpegxl_encode, imagecodecs.jpegxl_decode, ["u1", "u2", "f4"], [1, 3, 4]),
    ".bmp": (imagecodecs.bmp_encode, imagecodecs.bmp_decode, ["u1"], [1, 3]),
}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("suffix", LOSSLESS_CODECS)
def test_save_round_trips_lossless_formats(tmp_path, suffix, seed):
    encode, decode, dtypes, channels = LOSSLESS_CODECS[suffix]
    source = tmp_path / "misnamed.jpg"
    target = tmp_path / "result.jpg"
    values = create_noise(
        np.random.default_rng(seed), dtypes[seed % len(dtypes)], channels[seed // 2 % len(channels)]
    )
    source.write_bytes(encode(values))
    photo = Photo.open(source)
    assert np.array_equal(np.squeeze(photo.pixels), decode(source.read_bytes()))
    photo.save(target, edit_pixels(photo))
    assert np.array_equal(decode(target.read_bytes()), np.squeeze(edit_pixels(photo)))


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("RGB", {}),
        ("RGB", {"subsampling": 1, "progressive": True}),
        ("RGB", {"keep_rgb": True}),
        ("L", {"restart_marker_rows": 1}),
        ("CMYK", {}),
        ("CMYK", {"progressive": True}),
    ],
)
def test_save_jpeg_changes_only_edited_blocks(tmp_path, mode, options):
    source = tmp_path / "a.jpg"
    target = tmp_path / "b.jpg"
    Image.fromarray(load_cat_image(117, 155)).convert(mode).save(source, quality=92, **options)
    photo = Photo.open(source)
    pixels = photo.pixels.copy()
    pixels[96:, 144:] = [200, 40, 90, 170][: pixels.shape[2]]
    photo.save(target, pixels)
    before = Image.open(source)
    after = Image.open(target)
    assert (after.mode, after.quantization) == (mode, before.quantization)
    assert JpegImagePlugin.get_sampling(after) == JpegImagePlugin.get_sampling(before)
    assert after.info.get("progressive") == before.info.get("progressive")
    assert abs(np.atleast_3d(after).astype(int) - pixels)[99:, 147:].max() <= 3
    changed = (jpeglib.read_dct(source).Y != jpeglib.read_dct(target).Y).any(axis=(2, 3))
    assert not changed[:12].any()
    assert not changed[:, :18].any()
    assert target.stat().st_size == pytest.approx(source.stat().st_size, rel=0.15)


def test_save_jpeg_preserves_ycck(tmp_path):
    cmyk_pixels = np.asarray(Image.fromarray(load_cat_image(32, 32)).convert("CMYK"))
    encoded_bytes = imagecodecs.jpeg8_encode(
        cmyk_pixels, 95, colorspace="CMYK", outcolorspace="YCCK"
    )
    (tmp_path / "a.jpg").write_bytes(encoded_bytes)
    photo = Photo.open(tmp_path / "a.jpg")
    photo.save(tmp_path / "b.jpg", np.full_like(photo.pixels, (200, 40, 90, 170)))
    assert abs(load_image(tmp_path / "b.jpg") - np.array([200, 40, 90, 170])).max() <= 2


@pytest.mark.parametrize("suffix", [".webp", ".avif", ".jp2"])
def test_save_keeps_lossy_encoding(tmp_path, suffix):
    options = {"irreversible": True, "quality_layers": [15]} if suffix == ".jp2" else {}
    photo = Photo.open(save_image(tmp_path / f"a{suffix}", load_cat_image(), **options))
    photo.save(tmp_path / f"b{suffix}", edit_pixels(photo))
    assert 39 < compute_psnr(edit_pixels(photo), load_image(tmp_path / f"b{suffix}")) < 60
    assert (tmp_path / f"b{suffix}").stat().st_size < load_cat_image().nbytes / 4


def test_save_avif_preserves_depth_and_transfer_function(tmp_path):
    values = load_cat_image().astype(np.uint16) * 4
    encoded_bytes = imagecodecs.avif_encode(
        values, 90, bitspersample=10, primaries=9, transfer=16, matrix=9
    )
    (tmp_path / "a.avif").write_bytes(encoded_bytes)
    photo = Photo.open(tmp_path / "a.avif")
    photo.save(tmp_path / "b.avif", photo.pixels)
    output_bytes = (tmp_path / "b.avif").read_bytes()
    assert b"nclx\0\x09\0\x10\0\x09" in output_bytes
    assert compute_psnr(values / 4, imagecodecs.avif_decode(output_bytes) / 4) > 38


@pytest.mark.parametrize("suffix", [".png", ".bmp", ".tif", ".gif"])
@pytest.mark.parametrize("colours", [2, 16, 200])
def test_save_preserves_palette(tmp_path, suffix, colours):
    source = tmp_path / f"a{suffix}"
    target = tmp_path / f"b{suffix}"
    Image.fromarray(load_cat_image()).quantize(colours).save(source)
    photo = Photo.open(source)
    photo.save(target, edit_pixels(photo))
    assert Image.open(target).getpalette() == Image.open(source).getpalette()
    assert np.array_equal(Image.open(target).convert("RGB"), edit_pixels(photo))


def test_save_png_preserves_colour_key(tmp_path):
    pixels = load_cat_image()
    pixels[50:] = 1, 2, 3
    photo = Photo.open(save_image(tmp_path / "a.png", pixels, transparency=(1, 2, 3)))
    photo.save(tmp_path / "b.png", edit_pixels(photo, (1, 2, 3, 255)))
    assert Image.open(tmp_path / "b.png").mode == "RGB"
    assert np.array_equal(
        np.asarray(Image.open(tmp_path / "b.png").convert("RGBA"))[..., 3], photo.pixels[..., 3]
    )


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "lzw", "predictor": True, "byteorder": ">"},
        {"compression": "zlib", "tile": (32, 32), "bigtiff": True},
        {"planarconfig": "separate"},
        {"photometric": "separated"},
        {"extrasamples": ["assocalpha"]},
        {"extrasamples": ["unspecified"]},
    ],
)
def test_save_tiff_preserves_storage_and_depth(tmp_path, options):
    source = tmp_path / "a.tif"
    target = tmp_path / "b.tif"
    options = {"photometric": "rgb", **options}
    values = load_cat_image().astype(np.uint16) * 200
    mask = create_hole_mask((120, 160))
    if "extrasamples" in options or options["photometric"] == "separated":
        values = np.dstack([values, np.full(mask.shape, 60000, np.uint16)])
    planar = "planarconfig" in options
    tifffile.imwrite(source, np.moveaxis(values, 2, 0) if planar else values, **options)
    photo = Photo.open(source)
    photo.save(target, inpaint(photo.pixels, mask, alpha=photo.decoded_image.has_alpha))
    with tifffile.TiffFile(source) as before, tifffile.TiffFile(target) as after:
        for name in ("compression", "predictor", "photometric", "extrasamples", "tile", "shape"):
            assert getattr(after.pages[0], name) == getattr(before.pages[0], name)
        assert (after.byteorder, after.is_bigtiff) == (before.byteorder, before.is_bigtiff)
        result = np.moveaxis(after.asarray(), 0, 2) if planar else after.asarray()
    assert np.array_equal(result[~mask], values[~mask])
    assert len(np.unique(result[mask][:, 0])) > 256
    assert compute_psnr(values[mask] / 200, result[mask] / 200) > 22


def test_save_group4_tiff_preserves_bit_depth(tmp_path):
    photo = Photo.open(
        save_image(tmp_path / "a.tif", load_cat_image()[..., 0] > 150, compression="group4")
    )
    notes = photo.save(tmp_path / "b.tif", edit_pixels(photo, 255))
    assert np.array_equal(load_image(tmp_path / "b.tif"), edit_pixels(photo, 255)[..., 0] > 0)
    assert "Deflate" in notes[0]


def test_save_keeps_or_reports_other_tiff_pages(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(load_cat_image(), metadata=None)
        file.write(load_cat_image(12, 16), subfiletype=1, metadata=None)
        file.write(load_cat_image(50, 60), compression="zlib", metadata=None)
    photo = Photo.open(tmp_path / "a.tif")
    assert "previews" in photo.save(tmp_path / "b.tif", edit_pixels(photo))[0]
    with tifffile.TiffFile(tmp_path / "b.tif") as result:
        assert len(result.pages) == 2
        assert np.array_equal(result.pages[1].asarray(), load_cat_image(50, 60))
    assert "2 pages" in photo.save(tmp_path / "b.png", photo.pixels)[0]


def test_open_heic_applies_orientation_once(tmp_path):
    """The file is red above blue when oriented, with a rotation in both its boxes and its EXIF."""
    photo = Photo.open(Path(__file__).with_name("sideways.heic"))
    photo.save(tmp_path / f"b{photo.suffix}", photo.pixels)
    result = Image.open(tmp_path / "b.jpg")
    assert (result.size, result.getexif()[ORIENTATION], result.getexif()[MAKE]) == (
        (64, 96),
        1,
        "Pinhole",
    )
    assert (np.asarray(result)[10, 30].argmax(), np.asarray(result)[85, 30].argmax()) == (0, 2)


@pytest.mark.parametrize(
    "suffix", [".jpg", ".png", ".tif", ".webp", ".avif", ".jp2", ".bmp", ".gif"]
)
@pytest.mark.parametrize("seed", range(3))
def test_open_corrupt_file_succeeds_or_raises_input_error(tmp_path, suffix, seed):
    rng = np.random.default_rng(seed)
    path = save_image(
        tmp_path / f"a{suffix}", load_cat_image(48, 48), exif=build_camera_exif().tobytes()
    )
    valid_bytes = path.read_bytes()
    path.write_bytes(valid_bytes[: rng.integers(len(valid_bytes) * 0.9)])
    with pytest.raises(InputError, match=rf"\A[^\n]*a\{suffix}: [^\n]+\Z"):
        Photo.open(path)
    for _ in range(15):
        corrupt_bytes = bytearray(valid_bytes)
        corrupt_bytes[rng.integers(400)] = rng.integers(256)
        path.write_bytes(corrupt_bytes)
        with suppress(InputError):
            photo = Photo.open(path)
            photo.save(path, 255 - photo.pixels, overwrite=True)


def test_open_rejects_oversized_header(tmp_path):
    file = BytesIO()
    Image.fromarray(load_cat_image(16, 16)).save(file, "JPEG")
    (tmp_path / "a.jpg").write_bytes(
        file.getvalue().replace(b"\x08\0\x10\0\x10", b"\x08\x75\x30\x75\x30")
    )
    with pytest.raises(InputError, match=r"30000x30000 pixels.*600 megapixels"):
        Photo.open(tmp_path / "a.jpg")


def test_open_exceeds_pillow_pixel_limit(tmp_path):
    Image.new("L", (14000, 13000), 9).save(tmp_path / "a.jpg")
    assert Photo.open(tmp_path / "a.jpg").pixels.shape == (13000, 14000, 1)
