"""The `quality` and `max_side` of `Photo.save`."""

import numpy as np
import pytest
from PIL import ExifTags, Image
from skimage import data
from skimage.metrics import peak_signal_noise_ratio

from inpaint_studio.core.errors import InputError
from inpaint_studio.files.disk import FileError
from inpaint_studio.files.photo import Photo

XMP_PACKET = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    b'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    b'<rdf:Description xmlns:exif="http://ns.adobe.com/exif/1.0/" exif:PixelXDimension="400" '
    b'xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" GPano:FullPanoWidthPixels="1000">'
    b"<exif:PixelYDimension>300</exif:PixelYDimension>"
    b"<exif:FocalPlaneXResolution>8000/3</exif:FocalPlaneXResolution>"
    b"</rdf:Description></rdf:RDF></x:xmpmeta>"
)


def create_photo(path, orientation=1):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    exif[ExifTags.Base.Copyright] = "The owner"
    exif.get_ifd(ExifTags.IFD.Exif).update({40962: 400, 40963: 300, 37396: (200, 100)})
    Image.fromarray(data.chelsea()[:, :400]).save(path, quality=92, exif=exif, xmp=XMP_PACKET)
    return Photo.open(path)


@pytest.mark.parametrize("suffix", [".jpg", ".webp", ".avif", ".jxl"])
def test_save_quality_sets_file_size_and_error(tmp_path, suffix):
    photo = create_photo(tmp_path / "photo.jpg")
    paths = {quality: tmp_path / f"{quality}{suffix}" for quality in (30, 90)}
    psnr = {}
    for quality, path in paths.items():
        assert photo.save(path, photo.pixels, quality=quality) == []
        psnr[quality] = peak_signal_noise_ratio(photo.pixels, Photo.open(path).pixels)
    assert paths[30].stat().st_size < paths[90].stat().st_size / 2
    assert 25 < psnr[30] < psnr[90] - 3


def test_save_ignores_options_without_effect(tmp_path):
    photo = create_photo(tmp_path / "photo.png")
    photo.save(tmp_path / "default.png", photo.pixels)
    photo.save(tmp_path / "options.png", photo.pixels, quality=10, max_side=4000)
    assert (tmp_path / "options.png").read_bytes() == (tmp_path / "default.png").read_bytes()


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize(("orientation", "size"), [(1, (100, 75)), (6, (75, 100))])
def test_save_max_side_resizes_pixels_and_metadata(tmp_path, suffix, orientation, size):
    photo = create_photo(tmp_path / "photo.jpg", orientation)
    path = tmp_path / f"small{suffix}"
    photo.save(path, photo.pixels, max_side=100)
    expected = np.asarray(Image.fromarray(photo.pixels).resize(size, Image.Resampling.LANCZOS))
    assert peak_signal_noise_ratio(expected, Photo.open(path).pixels) > 33
    with Image.open(path) as image:
        exif = image.getexif()
        tags = exif.get_ifd(ExifTags.IFD.Exif)
        assert exif[ExifTags.Base.Copyright] == "The owner"
    assert (tags[40962], tags[40963]) == size
    assert tags[37396] == (50, 25)
    packet = Photo.open(path).decoded_image.metadata.xmp.decode()
    assert f'PixelXDimension="{size[0]}"' in packet
    assert f"PixelYDimension>{size[1]}<" in packet
    assert 'FullPanoWidthPixels="250"' in packet
    assert ">2000/3<" in packet


def test_save_max_side_excludes_transparent_colours(tmp_path):
    pixels = np.full((64, 64, 4), (0, 255, 0, 0), np.uint8)
    pixels[:, :31] = 200, 0, 0, 255
    Image.fromarray(pixels).save(tmp_path / "logo.png")
    Photo.open(tmp_path / "logo.png").save(tmp_path / "small.png", pixels, max_side=16)
    resized = Photo.open(tmp_path / "small.png").pixels
    assert 0 < resized[0, 7, 3] < 255
    assert (resized[resized[..., 3] > 0, :3] == (200, 0, 0)).all()


@pytest.mark.parametrize(
    ("options", "cause"), [({"max_side": 100}, "100x75"), ({"quality": 80}, "quality 80")]
)
def test_save_reduced_export_never_replaces_original(tmp_path, options, cause):
    photo = create_photo(tmp_path / "photo.jpg")
    original = photo.path.read_bytes()
    with pytest.raises(FileError, match=cause):
        photo.save(photo.path, photo.pixels, overwrite=True, **options)
    assert photo.path.read_bytes() == original


@pytest.mark.parametrize(("name", "value"), [("quality", 0), ("quality", 101), ("max_side", 0)])
def test_save_rejects_option_out_of_range(tmp_path, name, value):
    photo = create_photo(tmp_path / "photo.jpg")
    with pytest.raises(InputError, match=f"{name} must be .*, not {value}"):
        photo.save(tmp_path / "output.jpg", photo.pixels, **{name: value})
