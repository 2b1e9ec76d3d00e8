import io
import os
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps, ImageSequence

from vggloc.core.errors import InputError
from vggloc.media.headers import read_header
from vggloc.media.images import KeptImage, decode_image, find_images, safe_inputs
from vggloc.system.threads import map_or_error


@pytest.mark.parametrize(
    ("mode", "colour", "suffix", "expected"),
    [
        ("L", 90, "jpg", (90, 90, 90)),
        ("I;16", 40_000, "png", (156, 156, 156)),
        ("I;16", 3_000, "tif", (187, 187, 187)),  # 12 bits are in use
        ("RGBA", (255, 0, 0, 0), "png", (255, 255, 255)),
        ("LA", (0, 128), "png", (127, 127, 127)),
        ("CMYK", (0, 255, 255, 0), "jpg", (255, 0, 0)),
        ("RGB", (10, 200, 30), "webp", (10, 200, 30)),
    ],
)
def test_every_kind_of_image_becomes_rgb(tmp_path, mode, colour, suffix, expected):
    path = tmp_path / f"图.{suffix}"
    Image.new(mode, (32, 16), colour).save(path)
    decoded = decode_image(path)
    assert (decoded.pixels.shape, decoded.pixels.dtype, read_header(str(path))) == (
        (16, 32, 3),
        np.uint8,
        (32, 16, 1),
    )
    assert decoded.pixels[8, 8].tolist() == pytest.approx(expected, abs=2)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pixels_and_header_are_upright(photo, tmp_path, suffix, orientation):
    path = photo(f"a.{suffix}", orientation=orientation)
    with Image.open(path) as image:
        upright = ImageOps.exif_transpose(image)
    decoded = decode_image(path)
    assert np.array_equal(decoded.pixels, upright)
    assert read_header(str(path)) == (decoded.width, decoded.height, orientation)
    assert (decoded.width, decoded.height) == ((50, 100) if orientation >= 5 else (100, 50))


def test_a_reduced_photo_keeps_its_full_size(photo, tmp_path):
    decoded = decode_image(photo("a.jpg", size=(800, 400)), min_side=100)
    assert (decoded.pixels.shape, decoded.width, decoded.height) == ((100, 200, 3), 800, 400)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "bmp"])
def test_a_truncated_image_is_refused_by_name(photo, tmp_path, suffix):
    whole = photo(f"a.{suffix}", size=(400, 200)).read_bytes()
    (cut := tmp_path / f"cut.{suffix}").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match=f"cut.{suffix}: "):
        decode_image(cut)


def test_an_image_past_the_limit_is_refused_from_its_header(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", None)
    stream = io.BytesIO()
    Image.new("L", (1, 1)).save(stream, "PNG")
    png = stream.getvalue()
    header = b"IHDR" + struct.pack(">II", 16_000, 16_000) + png[24:29]
    with pytest.raises(InputError, match="250,000,000 pixels"):
        decode_image(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])


def test_paths_bytes_arrays_and_pil_images_give_one_photo(photo, tmp_path):
    path = photo("a.png")
    pixels = decode_image(path).pixels
    for form in (str(path), path.read_bytes(), pixels, Image.fromarray(pixels)):
        assert np.array_equal(decode_image(form).pixels, pixels)
    with pytest.raises(InputError, match="must be uint8"):
        decode_image(pixels / 255)


def test_only_images_are_found(photo, tmp_path):
    for name in ("b/2.PNG", "1.jpg", "._1.jpg", ".cache/3.jpg"):
        photo(name)
    (tmp_path / "notes.txt").touch()
    assert find_images(tmp_path) == [tmp_path / "1.jpg", tmp_path / "b/2.PNG"]


def test_a_heic_photo_is_found_and_turned_once():
    """Stored as 96x64 with a red 32x16 corner at the top left, and to be turned clockwise."""
    (path,) = find_images(Path(__file__).parent)
    decoded = decode_image(path)
    assert read_header(str(path)) == (decoded.width, decoded.height, 6) == (64, 96, 6)
    assert Image.fromarray(decoded.pixels[..., 0] > 128).getbbox() == (48, 0, 64, 32)


def test_an_mpo_gives_its_first_picture(tmp_path):
    first, second = (Image.new("RGB", (32, 16), colour) for colour in ("white", "black"))
    first.save(tmp_path / "a.MPO", save_all=True, append_images=[second])
    assert decode_image(*find_images(tmp_path)).pixels.min() == 255


def noisy_jpeg(seed=0, **options):
    stream = io.BytesIO()
    noise = np.random.default_rng(seed).integers(0, 256, (60, 40, 3), np.uint8)
    Image.fromarray(noise).resize((320, 480)).save(stream, "JPEG", **options)
    return stream.getvalue()


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
@pytest.mark.parametrize("seed", range(3))
def test_a_jpeg_may_lack_its_end_mark_or_last_rows_but_no_more(tmp_path, seed, options):
    whole, path = noisy_jpeg(seed, **options), tmp_path / "a.jpg"
    pixels = decode_image(whole).pixels
    assert np.array_equal(decode_image(whole[:-2]).pixels, pixels)
    path.write_bytes(whole[:-200])
    assert np.array_equal(decode_image(path).pixels[:440], pixels[:440])
    assert read_header(str(path)) == (320, 480, 1)
    for share in np.linspace(0.02, 0.85, 12):
        path.write_bytes(whole[: int(share * len(whole))])
        for read in (decode_image, read_header):
            with pytest.raises(InputError, match="a.jpg"):
                read(str(path))


def test_a_png_may_lack_its_end_mark(tmp_path):
    Image.new("RGB", (32, 16)).save(path := tmp_path / "a.png")
    path.write_bytes(path.read_bytes()[:-12])
    assert read_header(str(path)) == (32, 16, 1)


@pytest.mark.parametrize(
    ("dtype", "values", "odd_pixel", "expected"),
    [
        (np.uint16, (0, 2048, 4095), 65535, (0, 128, 255)),
        (np.uint16, (0, 2048, 4095), 40000, (0, 128, 255)),
        (np.float32, (0, 2**-12, 2**-10), np.nan, (0, 64, 255)),
        (np.float32, (0, 0.2, 0.8), np.inf, (0, 51, 204)),
        (np.float32, (-3, -2.5, -1), -3e38, (0, 64, 255)),
        (np.float32, (-3, -2.5, -1), -9999, (0, 64, 255)),
        (np.int32, (-1000, -500, 1000), -32768, (0, 64, 255)),
    ],
)
def test_deep_and_signed_images_keep_their_contrast(tmp_path, dtype, values, odd_pixel, expected):
    pixels = np.tile(np.array(values, dtype), (20, 10))
    pixels[9, 9] = odd_pixel
    Image.fromarray(pixels).save(tmp_path / "a.tif")
    assert decode_image(tmp_path / "a.tif").pixels[0, :3, 0].tolist() == list(expected)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_pipes_loops_and_raw_files_neither_block_nor_stop_a_folder(photo, tmp_path):
    tiff = photo("a.tif")
    os.mkfifo(tmp_path / "pipe.jpg")
    (tmp_path / "loop.jpg").symlink_to("loop.jpg")
    (tmp_path / "b.NEF").write_bytes(tiff.read_bytes())
    assert find_images(tmp_path) == [tiff]
    for name in ("pipe.jpg", "loop.jpg", "b.NEF"):
        for read in (decode_image, read_header):
            with pytest.raises(InputError, match=name):
                read(str(tmp_path / name))


GUEST = """
import sys, warnings, numpy
from PIL import Image, ImageFile
def state():
    return Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, warnings.filters[:], "HEIF" in Image.OPEN
before = state()
from vggloc.media.images import decode_image
for file in sys.argv[1:]:
    decoded = decode_image(file, 224)
    print(decoded.width, decoded.height, decoded.pixels.max())
assert state() == before
"""


def test_a_200_megapixel_photo_is_read_and_pillows_settings_are_left_alone(tmp_path):
    Image.new("L", (16320, 12240), 77).save(tmp_path / "a.jpg")
    command = [sys.executable, "-c", GUEST, tmp_path / "a.jpg", Path(__file__).with_name("turned.heic")]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout.splitlines()[0], done.stderr) == ("16320 12240 77", "")


def test_a_limit_that_the_caller_lowered_holds(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    with pytest.raises(InputError, match="exceeds limit"):
        decode_image(noisy_jpeg())


def test_an_iterator_may_reuse_one_image_array_or_file():
    frames = [Image.new("L", (8, 8), 10 * step) for step in range(9)]
    frames[0].save(animation := io.BytesIO(), "GIF", save_all=True, append_images=frames[1:])

    def arrays(array=np.zeros((8, 8), np.uint8)):  # noqa: B008
        for frame in frames:
            array[:] = frame
            yield array

    def files():
        for frame in frames:
            with io.BytesIO() as file:
                frame.save(file, "PNG")
                yield file

    for images in (ImageSequence.Iterator(Image.open(animation)), arrays(), files()):
        held = list(safe_inputs(images))
        assert [decode_image(each).pixels.max() for each in held] == list(range(0, 90, 10))


def test_one_folder_file_or_image_is_not_taken_apart(photo, tmp_path):
    photo("a.png"), photo("deep/b.jpg")
    path = tmp_path / "a.png"
    assert list(safe_inputs(str(tmp_path))) == [path, tmp_path / "deep/b.jpg"]
    with path.open("rb") as file:
        for one in (str(path), path, file, path.read_bytes(), decode_image(path).pixels, Image.open(path)):
            assert [decode_image(each).width for each in safe_inputs(one)] == [100]


def test_a_bad_item_gives_its_error_and_the_rest_go_on():
    items = [Image.open(io.BytesIO(noisy_jpeg()[:2000])), io.StringIO("text"), 7, io.BytesIO(noisy_jpeg())]
    *errors, decoded = map_or_error(decode_image, safe_inputs(items))
    assert [type(error) for error in errors] == [InputError] * 3
    assert decoded.width == 320


def test_only_pixels_of_the_full_size_are_kept(tmp_path):
    Image.new("RGB", (64, 64)).save(path := tmp_path / "a.jpg")
    kept = KeptImage(str(path))
    assert (decode_image(kept, 16).pixels.shape, kept.loaded) == ((16, 16, 3), None)
    assert (decode_image(kept).pixels.shape, kept.loaded.size) == ((64, 64, 3), (64, 64))
    assert decode_image(kept, 32).pixels.shape == (32, 32, 3)
