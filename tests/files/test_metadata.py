import errno
import os

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps, PngImagePlugin
from samples import (
    DATE_TIME_ORIGINAL,
    EXIF_TAGS,
    GPS,
    MAKE,
    ORIENTATION,
    XMP,
    build_camera_exif,
    build_exif_with_thumbnail,
    build_swapped_profile,
    create_hole_mask,
    load_cat_image,
    load_image,
    save_image,
)

from inpaint_studio import InputError, Photo, read_mask, restore
from inpaint_studio.files.colour import SrgbConverter

TAGGED_SUFFIXES = [".jpg", ".png", ".tif", ".webp", ".avif"]
CREATOR = b"\x1c\x02\x50\0\x05Owner"
CITY = b"\x1c\x02\x5a\0\x05Brest"


def save_with_metadata(path):
    text = PngImagePlugin.PngInfo()
    exif = build_camera_exif()
    text.add_itxt("XML:com.adobe.xmp", XMP.decode())
    if path.suffix == ".tif":
        exif[700] = XMP
    return save_image(
        path,
        load_cat_image(),
        exif=exif.tobytes(),
        icc_profile=build_swapped_profile(),
        xmp=XMP,
        pnginfo=text,
        dpi=(300, 300),
    )


@pytest.mark.parametrize("strip", [False, True])
@pytest.mark.parametrize(
    ("suffix", "target_suffix"),
    [
        *zip(TAGGED_SUFFIXES, TAGGED_SUFFIXES, strict=True),
        *zip(TAGGED_SUFFIXES, np.roll(TAGGED_SUFFIXES, 1), strict=True),
    ],
)
def test_save_keeps_metadata_and_strips_location_on_request(tmp_path, suffix, target_suffix, strip):
    photo = Photo.open(save_with_metadata(tmp_path / f"a{suffix}"))
    target = tmp_path / f"b{target_suffix}"
    photo.save(target, 255 - photo.pixels, strip_location=strip)
    result = Image.open(target)
    exif = result.getexif()
    xmp = result.info["xmp"]
    assert result.info["icc_profile"] == build_swapped_profile()
    assert (exif[MAKE], exif.get_ifd(EXIF_TAGS)[DATE_TIME_ORIGINAL]) == (
        "Pinhole",
        "1998:07:14 10:00:00",
    )
    assert exif.get_ifd(GPS).get(2) == (None if strip else (48, 51, 29))
    assert (b"harbour" in xmp, b"48,51.5N" in xmp) == (not strip, not strip)
    assert b"OLDPICTURE" not in xmp
    if strip:
        assert b"\0\0\0\x33\0\0\0\x01\0\0\0\x1d" not in target.read_bytes()
    if not {suffix, target_suffix} & {".webp", ".avif"}:
        assert result.info["dpi"] == pytest.approx((300, 300), abs=0.01)


def test_srgb_converter_applies_icc_profile(tmp_path):
    photo = Photo.open(
        save_image(tmp_path / "a.png", load_cat_image(), icc_profile=build_swapped_profile())
    )
    assert (
        abs(
            SrgbConverter(photo.decoded_image)(photo.pixels).astype(int)
            - load_cat_image()[..., ::-1]
        ).max()
        <= 1
    )


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
def test_save_removes_exif_thumbnail(tmp_path, suffix):
    block, thumbnail = build_exif_with_thumbnail()
    photo = Photo.open(save_image(tmp_path / f"a{suffix}", load_cat_image(), exif=block))
    target = tmp_path / f"b{suffix}"
    assert photo.save(target, photo.pixels) == ["Left out: the embedded thumbnail."]
    assert thumbnail[-60:] in photo.path.read_bytes()
    assert thumbnail[-60:] not in target.read_bytes()
    assert Image.open(target).getexif()[MAKE] == "Pin"


@pytest.mark.parametrize("suffix", [".mpo", ".png", ".webp", ".avif"])
def test_save_reports_dropped_frames(tmp_path, suffix):
    source = save_image(
        tmp_path / f"a{suffix}",
        load_cat_image(),
        save_all=True,
        append_images=[Image.fromarray(255 - load_cat_image())],
    )
    photo = Photo.open(source)
    assert "frames" in photo.save(tmp_path / f"b{suffix}", photo.pixels)[0]
    assert getattr(Image.open(tmp_path / f"b{suffix}"), "n_frames", 1) == 1


def test_save_filters_iptc_location_and_photoshop_thumbnail(tmp_path):
    block = (
        b"Photoshop 3.0\08BIM\4\4\0\0\0\0\0\x14" + CREATOR + CITY + b"8BIM\4\x0c\0\0\0\0\0\4OLD!"
    )
    photo = Photo.open(
        save_image(
            tmp_path / "a.jpg",
            load_cat_image(),
            extra=b"\xff\xed\0" + bytes([len(block) + 2]) + block,
        )
    )
    photo.save(tmp_path / "b.jpg", photo.pixels, strip_location=True)
    photo.save(tmp_path / "b.tif", photo.pixels)
    assert Image.open(tmp_path / "b.jpg").info["photoshop"] == {0x404: CREATOR}
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        assert file.pages[0].tags[33723].value == CREATOR + CITY


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".avif"])
def test_save_maps_edit_to_stored_orientation(tmp_path, suffix, orientation):
    source = save_image(
        tmp_path / f"a{suffix}", load_cat_image(), exif=build_camera_exif(orientation), quality=95
    )
    photo = Photo.open(source)
    oriented = np.array(ImageOps.exif_transpose(Image.open(source)))
    assert abs(photo.pixels.astype(int) - oriented).max() <= 2
    oriented[16:32, 16:48] = 255
    for name in (f"b{suffix}", "b.png"):
        photo.save(tmp_path / name, oriented)
        assert (
            np.asarray(ImageOps.exif_transpose(Image.open(tmp_path / name)))[20:28, 20:44].min()
            > 230
        )
    assert Image.open(tmp_path / f"b{suffix}").getexif().get(ORIENTATION, 1) == orientation


def test_restore_preserves_alpha(tmp_path):
    alpha = np.random.default_rng(0).integers(100, 250, (120, 160), np.uint8)
    source = save_image(tmp_path / "a.png", np.dstack([load_cat_image(), alpha]))
    mask = save_image(tmp_path / "m.png", create_hole_mask(alpha.shape))
    restore(source, tmp_path / "b.png", mask=mask)
    assert np.array_equal(load_image(tmp_path / "b.png")[..., 3], alpha)


EXPECTED_MASK = create_hole_mask((120, 160), slice(40, 56), slice(32, 96))
STROKE_MASK = EXPECTED_MASK[..., None]


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("bit.png", EXPECTED_MASK),
        ("labels.png", np.uint8(EXPECTED_MASK)),
        ("grey.jpg", np.uint8(EXPECTED_MASK * 255)),
        ("red.png", np.uint8(STROKE_MASK * [255, 0, 0])),
        ("opaque.png", np.uint8(STROKE_MASK * [255, 255, 255, 0] + [0, 0, 0, 255])),
        ("black-strokes.png", np.uint8(STROKE_MASK * [0, 0, 0, 255])),
        ("faint-strokes.png", np.uint8(STROKE_MASK * [0, 0, 0, 90] + [255, 255, 255, 0])),
    ],
)
def test_read_mask_accepts_common_encodings(tmp_path, name, pixels):
    path = save_image(tmp_path / name, pixels)
    assert np.array_equal(read_mask(path), EXPECTED_MASK)
    assert np.array_equal(read_mask(path, invert=True), ~EXPECTED_MASK)


def test_save_failure_preserves_existing_file(tmp_path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    photo = Photo.open(save_image(tmp_path / "a.png", load_cat_image()))
    with pytest.raises(InputError, match="it is the original"):
        photo.save(photo.path, 255 - photo.pixels)
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(InputError, match=r"a\.png: no space left"):
        photo.save(photo.path, 255 - photo.pixels, overwrite=True)
    assert list(tmp_path.iterdir()) == [photo.path]
    assert np.array_equal(load_image(photo.path), load_cat_image())


def test_save_keeps_png_raw_exif_with_trailing_bytes(tmp_path):
    block = build_camera_exif().tobytes()
    info = PngImagePlugin.PngInfo()
    info.add_text("Raw profile type exif", f"\nExif\n{len(block):08}\n{block.hex()}\n$#\x91", True)
    photo = Photo.open(save_image(tmp_path / "a.png", load_cat_image(), pnginfo=info))
    photo.save(tmp_path / "b.png", photo.pixels)
    assert Photo.open(tmp_path / "b.png").decoded_image.metadata.exif == block[6:]
