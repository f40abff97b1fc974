import pytest
from metadata_samples import ARTIST, COPYRIGHT, build_xmp, encode_image, export_bytes
from PIL import Image


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("strip_location", [False, True])
def test_save_keeps_copyright_tags(tmp_path, suffix, strip_location):
    exif = Image.Exif()
    exif.update({ARTIST: "Ann Bay", COPYRIGHT: "(c) Ann Bay"})
    source = encode_image(exif=exif, xmp=build_xmp())
    output, _ = export_bytes(tmp_path, source, suffix, strip_location=strip_location)
    with Image.open(output) as image:
        assert (image.getexif()[ARTIST], image.getexif()[COPYRIGHT]) == ("Ann Bay", "(c) Ann Bay")
    assert b">Test Owner<" in output.read_bytes()
