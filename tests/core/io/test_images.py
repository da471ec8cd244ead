import numpy as np
import pillow_heif
import pytest
from PIL import Image

from gazezoo import GazezooError, read_image

GREY = np.arange(0, 240, 10, dtype=np.uint8).reshape(4, 6)
RGB = np.dstack([GREY, 255 - GREY, GREY // 2])


def with_palette(pixels):
    """Each pixel has a palette entry of its own, so no colour is rounded."""
    height, width, _ = pixels.shape
    image = Image.frombytes("P", (width, height), bytes(range(width * height)))
    image.putpalette(pixels.tobytes())
    return image


@pytest.mark.parametrize(
    ("name", "image", "expected"),
    [
        ("grey.png", Image.fromarray(GREY), np.dstack([GREY] * 3)),
        ("16.png", Image.fromarray(GREY.astype(np.uint16) * 257), np.dstack([GREY] * 3)),
        ("16.tiff", Image.fromarray(GREY.astype(np.uint16) * 257), np.dstack([GREY] * 3)),
        ("rgba.png", Image.fromarray(RGB).convert("RGBA"), RGB),
        ("clear.png", Image.fromarray(np.dstack([RGB, 0 * GREY])), 0 * RGB),
        ("palette.png", with_palette(RGB), RGB),
        ("cmyk.tiff", Image.fromarray(RGB).convert("CMYK"), RGB),
    ],
)
def test_every_mode_reads_as_rgb(name, image, expected):
    image.save(name)
    np.testing.assert_array_equal(read_image(name), expected)


def test_an_exif_rotation_is_applied():
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(RGB)).save("phone.png", exif=exif)
    np.testing.assert_array_equal(read_image("phone.png"), RGB)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_huge_cut_and_foreign_files_are_refused(tmp_path):
    (tmp_path / "huge.ppm").write_bytes(b"P6 12000 12000 255 ")
    Image.fromarray(np.tile(RGB, (40, 40, 1))).save("whole.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "whole.jpg").read_bytes()[:2000])
    (tmp_path / "text.png").write_text("hello")
    for name, message in (("huge.ppm", "120 megapixels"), ("cut.jpg", "truncated"), ("text.png", "not an image")):
        with pytest.raises(GazezooError, match=f"{name}.*{message}"):
            read_image(name)


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_a_cameras_bits_in_a_16_bit_file(bits):
    grey = np.arange(240, dtype=np.uint8).reshape(12, 20)
    Image.fromarray((grey * ((2**bits - 1) / 255)).round().astype(np.uint16)).save("deep.png")
    assert (np.asarray(read_image("deep.png"))[..., 0] == grey).all()


def test_heic_is_upright_and_leaves_pillow_alone(monkeypatch):
    monkeypatch.delitem(Image.OPEN, "HEIF", raising=False)  # Another library in this process may have added it.
    image = Image.new("RGB", (64, 32), "red")
    image.paste("blue", (32, 0, 64, 32))
    exif = Image.Exif()
    exif[0x0112] = 6
    pillow_heif.from_bytes("RGB", image.size, image.tobytes()).save("a.heic", exif=exif.tobytes())
    found = read_image("a.heic")
    assert found.size == (32, 64)
    assert found.getpixel((16, 8))[0] > 200 > found.getpixel((16, 56))[0]
    assert "HEIF" not in Image.OPEN
