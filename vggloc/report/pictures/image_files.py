"""Saving images, and naming them."""

import re
from pathlib import Path
from typing import BinaryIO

from PIL import ExifTags, Image

from vggloc.core.errors import InputError
from vggloc.system.files import check_replaceable, replacing

JPEG_QUALITY = 95
PNG_COMPRESSION = 3  # twice as quick as the usual 6, for about 5% more bytes
MAX_NAME_BYTES = 160  # file systems allow 255; the rest is for a number and a suffix

_FORBIDDEN = re.compile(r'[<>:"/\\|?*\x00-\x1f\ud800-\udfff]|^[. ]|[. ]$')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def check_image_destination(path: Path, stamp: str) -> None:
    if path.suffix.lower() not in (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff"):
        raise InputError(f"{path}: an image's name must end in .jpg, .png, .webp or .tif")
    check_replaceable(path, stamp)


def save_image(image: Image.Image, path: Path, stamp: str) -> None:
    check_image_destination(path, stamp)
    with replacing(path) as scratch:
        encode_image(image, scratch, path.suffix.lower(), stamp)


def encode_image(image: Image.Image, out: Path | BinaryIO, suffix: str, stamp: str) -> None:
    """With the image's colour profile and DPI, and with the stamp in its EXIF data."""
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = f"vggloc {stamp}"
    options = {key: image.info[key] for key in ("icc_profile", "dpi") if image.info.get(key)}
    quality = (
        {} if suffix.startswith(".tif") else {"quality": JPEG_QUALITY, "compress_level": PNG_COMPRESSION}
    )
    image.save(out, Image.registered_extensions()[suffix], exif=exif, **quality, **options)


def safe_name(text: str) -> str:
    """One part of a path that every system accepts, and that cannot lead out of its folder."""
    name = text.encode(errors="replace")[:MAX_NAME_BYTES].decode(errors="ignore")
    name = _FORBIDDEN.sub("_", name)
    return f"_{name}" if not name or _WINDOWS_DEVICE.match(name) else name


class UniqueNames:
    """Gives `cat`, then `cat-2`: names that differ even where a file system ignores case."""

    def __init__(self) -> None:
        self._last_number: dict[str, int] = {}

    def take(self, wanted: str) -> str:
        name, key = wanted, wanted.casefold()
        while name.casefold() in self._last_number:
            self._last_number[key] += 1
            name = f"{wanted}-{self._last_number[key]}"
        self._last_number[name.casefold()] = 1
        return name
