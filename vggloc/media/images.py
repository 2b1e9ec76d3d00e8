"""Decoding photographs: any common kind of file in, upright 8-bit RGB out."""

import io
import os
import stat
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, UnidentifiedImageError

from vggloc.core.errors import InputError
from vggloc.media import jpeg
from vggloc.media.colour import to_rgb
from vggloc.system.folders import suffix_of, walk
from vggloc.system.machine import release_freed_memory

IMAGE_SUFFIXES = frozenset(
    (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".heic", ".heif", ".hif", ".avif", ".webp")
    + (".png", ".bmp", ".tif", ".tiff", ".gif", ".ppm", ".pgm", ".pnm")
)
# Cameras' raw files, and other pictures that we cannot decode.
UNSUPPORTED_SUFFIXES = frozenset(
    (".dng", ".cr2", ".cr3", ".crw", ".nef", ".nrw", ".arw", ".sr2", ".srf", ".raf", ".orf", ".rw2", ".rwl")
    + (".pef", ".srw", ".x3f", ".3fr", ".iiq", ".raw", ".jxl", ".jp2", ".psd", ".exr", ".tga", ".dcm")
)
MAX_PIXELS = 250_000_000
LARGE_PIXELS = 64_000_000
MAX_KEPT_PIXELS = 25_000_000  # a job may hold twenty such photos, of 100 MB each
ORIENTATION_TAG = 0x0112

# Pillow knows many more, and hands some of them to outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "PPM", "AVIF")
_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_LARGE_IMAGE_LOCK = threading.RLock()


@dataclass(frozen=True, eq=False)
class DecodedImage:
    pixels: np.ndarray  # [rows, columns, 3], upright RGB bytes; may be smaller than the full size
    width: int  # of the full-size upright image
    height: int


@dataclass(eq=False)
class KeptImage:
    """A file, or its bytes, to predict and then draw or crop. Its pixels are kept if decoded at full size."""

    source: str | bytes
    loaded: Image.Image | None = None  # in its own mode and orientation


AnyImage = str | Path | bytes | BinaryIO | np.ndarray | Image.Image | DecodedImage | KeptImage


def find_images(folder: Path) -> list[Path]:
    """Every image at or below a folder, in order of path."""
    return sorted(Path(file) for file in walk(folder) if suffix_of(file) in IMAGE_SUFFIXES)


def decode_image(image: AnyImage, min_side: int | None = None) -> DecodedImage:
    """Take an image in any form that the Python API accepts. Arrays are grey, RGB or RGBA.

    With `min_side`, a JPEG or a very large image is reduced as long as its shorter side stays that long.
    """
    if isinstance(image, DecodedImage):
        return image
    if isinstance(image, np.ndarray) and _needs_no_conversion(image):
        return DecodedImage(np.ascontiguousarray(image), image.shape[1], image.shape[0])
    with open_image(image) as opened:
        exif = opened.info.get("exif")
        width, height = opened.size[::-1] if exif_orientation(exif) >= 5 else opened.size
        if min_side and opened is not image:
            opened.draft(None, (min_side, min_side))
        rgb = upright_rgb(opened)
        if min_side and rgb.width * rgb.height > LARGE_PIXELS:
            rgb = rgb.reduce(min(max(min(rgb.size) // min_side, 1), 8))
        decoded = DecodedImage(np.array(rgb), width, height)
        if isinstance(image, KeptImage) and rgb.width * rgb.height == width * height <= MAX_KEPT_PIXELS:
            opened.info["exif"] = exif  # not one that followed a PNG's pixels, since that was not applied
            image.loaded = opened
        return decoded


def rereadable(image: AnyImage) -> AnyImage:
    """The image in a form that can be decoded more than once, which a file object cannot."""
    return _snapshot(image) if hasattr(image, "read") else image


def upright_rgb(image: Image.Image) -> Image.Image:
    """Returns the same object where it is already upright RGB."""
    orientation = exif_orientation(image.info.get("exif"))
    return make_upright(to_rgb(image), orientation)


def make_upright(image: Image.Image, orientation: int) -> Image.Image:
    return image.transpose(_TO_UPRIGHT[orientation]) if orientation > 1 else image


def resized(image: Image.Image, size: int | tuple[int, int], method: Image.Resampling) -> Image.Image:
    """To a width and height, or to a longer side."""
    if isinstance(size, int):
        scale = size / max(image.size)
        size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
    return image.resize(size, method)


def name_of(image: AnyImage) -> str:
    image = image.source if isinstance(image, KeptImage) else image
    return os.fspath(image) if isinstance(image, str | os.PathLike) else ""


def safe_inputs(images: AnyImage | Iterable[AnyImage]) -> Iterator[AnyImage]:
    """A caller's images, in a form that threads can decode later. One folder gives its photos.

    An iterator may reuse one array, PIL image or file for every item, so each is copied at once.
    """
    items: Any = images
    if isinstance(images, str | os.PathLike) and Path(images).is_dir():
        items = find_images(Path(images))
    elif isinstance(images, np.ndarray):
        items = [images] if images.shape[2:] in ((), (1,), (3,), (4,)) else images
    elif isinstance(images, str | bytes) or hasattr(images, "read") or not isinstance(images, Iterable):
        items = [images]
    return map(_snapshot, items)


def _snapshot(image: Any) -> Any:
    """A failure becomes an item, which `open_image` raises, so that the other images go on."""
    try:
        if isinstance(image, Image.Image):
            return decode_image(image)
        if hasattr(image, "read"):
            with _errors_for_file("", "the image file"):
                return _read_all(image)
    except InputError as error:
        return error
    return image.copy() if isinstance(image, np.ndarray | bytearray) else image


@contextmanager
def open_image(source: AnyImage) -> Iterator[Image.Image]:
    """Open without decoding. Any exception inside the block becomes an InputError that names the file."""
    if isinstance(source, InputError):
        raise source
    source = source.source if isinstance(source, KeptImage) else source
    with _errors_for_file(name_of(source), "the image"), ExitStack() as stack:
        if isinstance(source, Image.Image):
            image = source
        elif isinstance(source, DecodedImage):
            image = Image.fromarray(source.pixels)
        elif isinstance(source, np.ndarray):
            image = _from_array(source)
        else:
            image = stack.enter_context(_open_stream(stack.enter_context(_as_stream(source))))
        check_size(*image.size)
        with one_large_image_at_a_time(*image.size):
            yield image


@contextmanager
def one_large_image_at_a_time(width: int, height: int) -> Iterator[None]:
    """Bounds the memory of threads: a 200-megapixel photo takes 800 MB for each copy."""
    if width * height <= LARGE_PIXELS:
        yield
        return
    with _LARGE_IMAGE_LOCK:
        release_freed_memory()
        yield


def check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise ValueError(f"it is {width}x{height}, and an image must have 1 to {MAX_PIXELS:,} pixels")


def exif_orientation(exif: bytes | None) -> int:
    """1 for an image that is stored upright, and up to 8; from 5 on, width and height change places.

    The TIFF and HEIC decoders turn an image themselves, and leave no orientation in `info["exif"]`.
    """
    if not exif:
        return 1
    tags = Image.Exif()
    try:
        tags.load(exif)
        orientation = tags.get(ORIENTATION_TAG)
    except Exception:  # viewers show such a photo as it is stored
        return 1
    return int(orientation) if orientation in _TO_UPRIGHT else 1


def _needs_no_conversion(array: np.ndarray) -> bool:
    return array.dtype == np.uint8 and array.shape[2:] == (3,) and 0 < array.size <= 3 * LARGE_PIXELS


def _from_array(array: np.ndarray) -> Image.Image:
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (1,), (3,), (4,)):
        raise ValueError(f"an array must be uint8, height x width x 3 (RGB), not {array.dtype} {array.shape}")
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)


def _as_stream(source: Any) -> BinaryIO:
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if not stat.S_ISREG(path.stat().st_mode):  # opening a pipe would block
            raise ValueError("it is a folder, pipe or device, not a file")
        if path.suffix.lower() in UNSUPPORTED_SUFFIXES:  # many raw files would open as their thumbnail
            raise ValueError(f"{path.suffix} files are not supported; export it as JPEG or TIFF")
        return path.open("rb")
    if isinstance(source, bytes | bytearray):
        return io.BytesIO(source)
    if hasattr(source, "read"):
        return io.BytesIO(_read_all(source))
    raise ValueError(f"it is a path, bytes, a file, an array or a PIL image, not {type(source).__name__}")


def _read_all(file: BinaryIO) -> bytes:
    if getattr(file, "seekable", bool)():  # from the start, as Pillow does
        file.seek(0)
    if not isinstance(data := file.read(0), bytes):
        raise ValueError('open the file in binary mode, "rb"')
    return data + file.read()


def _open_stream(stream: BinaryIO) -> Image.Image:
    frame = jpeg.read_frame_header(stream)
    stream.seek(0)
    if frame:
        check_size(frame.width, frame.height)
        return jpeg.open_jpeg(stream.read(), frame)
    start = stream.read(48)
    stream.seek(0)
    if start[4:8] == b"ftyp" and b"avi" not in start:
        from pi_heif import HeifImageFile  # used directly: registering it would change the caller's Pillow

        return HeifImageFile(stream)
    return Image.open(stream, formats=_FORMATS)


@contextmanager
def _errors_for_file(file: str, unnamed: str) -> Iterator[None]:
    def refusal(reason: str) -> InputError:
        return InputError(f"{file or unnamed}: {reason}", Path(file) if file else None)

    try:
        yield
    except InputError:
        raise
    except UnidentifiedImageError:
        raise refusal(f"not an image of a known kind ({', '.join(_FORMATS)}, HEIC)") from None
    except Exception as error:  # Pillow's decoders raise many kinds
        cause = "not enough memory" if isinstance(error, MemoryError) else getattr(error, "strerror", None)
        raise refusal(f"cannot read the image: {cause or str(error).strip()}") from None
