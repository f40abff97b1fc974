"""Replacing blocks of a JPEG, with libjpeg as the reference."""

import os
import tempfile

import jpeglib
import numpy as np
import pytest
from PIL import Image
from samples import load_cat_image

from inpaint_studio.files.formats import jpeg_scan, jpeg_transcoding
from inpaint_studio.files.formats.jpeg_segments import parse_segments
from inpaint_studio.files.photo import Photo


def edit_pixels(photo, seed=0):
    """Paint noise, saturated blocks and the last pixel, which needs the rarest symbols."""
    pixels = photo.pixels.copy()
    pixels[10:40, 20:60] = np.random.default_rng(seed).integers(256, size=pixels[:30, :40].shape)
    pixels[48:64, :16] = 0
    pixels[48:64, 16:32] = 255
    pixels[-1, -1] ^= 128
    return pixels


def save_with_both_writers(source, monkeypatch):
    """Return the outputs of the default path and of libjpeg, and whether the former used it."""
    photo = Photo.open(source)
    calls = []
    transcode = jpeg_transcoding.transcode_with_patches
    paths = source.with_stem("actual"), source.with_stem("expected")
    with monkeypatch.context() as patch:
        patch.setattr(
            jpeg_transcoding,
            "transcode_with_patches",
            lambda *arguments: calls.append(1) or transcode(*arguments),
        )
        photo.save(paths[0], edit_pixels(photo), overwrite=True)
    with monkeypatch.context() as patch:
        patch.setattr(jpeg_scan.BaselineScan, "parse_segments", lambda segments: None)
        photo.save(paths[1], edit_pixels(photo), overwrite=True)
    return *paths, bool(calls)


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("RGB", {"subsampling": 0, "quality": 100}),
        ("RGB", {"subsampling": 1, "quality": 30, "optimize": True}),
        ("RGB", {"subsampling": 2, "restart_marker_blocks": 3}),
        ("RGB", {"keep_rgb": True}),
        ("RGB", {"qtables": [list(range(250, 314))]}),
        ("L", {"subsampling": 2, "restart_marker_rows": 1}),
        ("CMYK", {}),
    ],
)
def test_replace_blocks_matches_libjpeg(tmp_path, monkeypatch, mode, options):
    source = tmp_path / "photo.jpg"
    Image.fromarray(load_cat_image(115, 149)).convert(mode).save(source, **options)
    actual, expected, has_used_libjpeg = save_with_both_writers(source, monkeypatch)
    assert not has_used_libjpeg
    assert np.array_equal(jpeglib.read_dct(actual).Y, jpeglib.read_dct(expected).Y)
    assert np.array_equal(Image.open(actual), Image.open(expected))
    assert actual.stat().st_size < 1.02 * expected.stat().st_size


def test_replace_blocks_leaves_corrupt_scans_to_libjpeg(tmp_path, monkeypatch):
    source = tmp_path / "photo.jpg"
    Image.fromarray(load_cat_image()).save(source)
    data = source.read_bytes()
    scan_size = len(parse_segments(data)[0][-1].scan_data)
    rng = np.random.default_rng(0)
    libjpeg_count = 0
    for _ in range(20):
        start = len(data) - rng.integers(30, scan_size)
        source.write_bytes(
            data[:start] + bytes(rng.integers(255, size=3).tolist()) + data[start + 20 :]
        )
        actual, expected, has_used_libjpeg = save_with_both_writers(source, monkeypatch)
        assert np.array_equal(Image.open(actual), Image.open(expected))
        libjpeg_count += has_used_libjpeg
    assert libjpeg_count > 0


def test_compute_code_lengths_limits_the_length():
    counts = np.zeros(256, np.int64)
    counts[:30] = 2 ** np.arange(30)
    lengths = jpeg_scan._compute_code_lengths(counts)
    assert lengths[jpeg_scan.RESERVED_SYMBOL] == max(lengths.values()) <= 16
    assert sum(2.0**-length for length in lengths.values()) == 1


@pytest.mark.parametrize("name", ["José 写真", os.fsdecode(b"caf\xe9")])
@pytest.mark.parametrize("is_progressive", [False, True])
def test_save_jpeg_with_non_ascii_temporary_directory(tmp_path, monkeypatch, name, is_progressive):
    (tmp_path / name).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / name))
    Image.fromarray(load_cat_image()).save(tmp_path / "photo.jpg", progressive=is_progressive)
    photo = Photo.open(tmp_path / "photo.jpg")
    photo.save(tmp_path / "output.jpg", edit_pixels(photo))
    assert Photo.open(tmp_path / "output.jpg").pixels[50:62, 18:30].min() > 240
    assert not list((tmp_path / name).iterdir())
