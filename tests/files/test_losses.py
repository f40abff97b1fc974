"""`Photo.predict_losses`, and the refusal to replace an original with an incomplete file."""

import numpy as np
import pytest
import tifffile
from samples import build_exif_with_thumbnail, load_cat_image, save_image

from inpaint_studio import InputError, Photo


def test_save_refuses_to_replace_a_layered_tiff(tmp_path):
    path = tmp_path / "a.tif"
    layers = b"Adobe Photoshop Document Data Block\0" + bytes(100)
    tifffile.imwrite(path, load_cat_image(), extratags=[(37724, 7, len(layers), layers)])
    original_bytes = path.read_bytes()
    photo = Photo.open(path)
    assert photo.predict_losses(path) == ["Left out: the layers."]
    with pytest.raises(InputError, match=r"a\.tif: it is the original.*layers"):
        photo.save(path, 255 - photo.pixels, overwrite=True)
    assert path.read_bytes() == original_bytes


def test_predict_losses_ignores_deliberate_removals(tmp_path):
    photo = Photo.open(
        save_image(tmp_path / "a.jpg", load_cat_image(), exif=build_exif_with_thumbnail()[0])
    )
    assert photo.predict_losses(photo.path, strip_location=True) == []
    assert "thumbnail" in photo.save(photo.path, photo.pixels, overwrite=True)[0]


def test_predict_losses_matches_the_notes_of_a_conversion(tmp_path):
    pixels = np.full((8, 8, 4), 65535, np.uint16)
    pixels[5, 5, 3] = 0
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb", extrasamples=["unassalpha"])
    photo = Photo.open(tmp_path / "a.tif")
    losses = photo.predict_losses(tmp_path / "b.jpg")
    assert losses == ["It now has 8 bits a channel.", "What was transparent is now white."]
    assert photo.save(tmp_path / "b.jpg", photo.pixels) == losses
    assert photo.predict_losses(tmp_path / "b.png") == []
