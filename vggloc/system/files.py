"""The rule for every output: we replace only what we wrote, and never leave a partial file.

Labels, results and models need a new name: `check_new` before the work, then `creating`.
Pages, curves and pictures carry a stamp, and may replace one of their own kind: `check_replaceable`
before the work, then `replacing`.
"""

import itertools
import os
import re
import shutil
import tempfile
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vggloc.core.errors import InputError

_MARKUP_STAMPS = {
    "page": b'<meta name="generator" content="vggloc">',
    "chart": b'<svg xmlns="http://www.w3.org/2000/svg" class="charts"',
}
# An image's EXIF text, which ends in a zero byte, or the last bytes of a video.
_PICTURE_STAMP = re.compile(rb"vggloc ([a-z]+(?: [0-9a-f]{8})?)(?:\0|\Z)")
_PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".mp4")
_HEAD_BYTES, _TAIL_BYTES = 2**20, 256


def stamp_of(path: Path) -> str:
    """The kind of a file that we wrote, such as "page", "sheet" or "crop 3f9a1c2b". Empty for any other."""
    if path.is_symlink() or not (path.is_file() and os.access(path, os.R_OK)):
        return ""
    with path.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
        stream.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        tail = stream.read()
    if path.suffix.lower() in _PICTURE_SUFFIXES:
        found = _PICTURE_STAMP.search(head) or _PICTURE_STAMP.search(tail)
        return found[1].decode() if found else ""
    return next((kind for kind, stamp in _MARKUP_STAMPS.items() if stamp in head[:200]), "")


def is_replaceable(path: Path, stamp: str) -> bool:
    return not os.path.lexists(path) or stamp_of(path) == stamp


def replaceable_name(path: Path, stamp: str) -> Path:
    """For a name that we chose: `sheet.jpg`, or `sheet-2.jpg` where that is someone else's file."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(each for each in itertools.chain([path], numbered) if is_replaceable(each, stamp))


def check_replaceable(path: Path, stamp: str) -> None:
    """Raise InputError unless the name is free, or has a file with this stamp: page, chart or sheet."""
    if not is_replaceable(path, stamp):
        raise InputError(f"{path}: exists, and is not a {stamp} that vggloc wrote; choose another name")
    check_writable(path.parent)


def check_new(path: Path, folder: bool = False) -> None:
    """Raise InputError unless the name is free. A `folder` may exist, if it holds only hidden files."""
    is_empty_folder = folder and path.is_dir() and not any(path.glob("[!.]*"))
    if os.path.lexists(path) and not is_empty_folder:
        advice = " and is not empty; name a new or empty folder" if folder else "; name a new file"
        raise InputError(f"{path}: already exists{advice}")
    check_writable(path if is_empty_folder else path.parent)


def check_writable(folder: Path) -> None:
    """Raise InputError unless files can be written in this folder, which need not exist yet."""
    nearest = nearest_existing(folder)
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        cause = "is a file" if nearest.is_file() else "is not a writable folder"
        raise InputError(f"{folder}: cannot be written to, since {nearest} {cause}")


def nearest_existing(path: Path) -> Path:
    return next(each for each in (path, *path.absolute().parents) if os.path.lexists(each))


@contextmanager
def creating(path: Path, folder: bool = False) -> Iterator[Path]:
    """Yield a hidden scratch file name or empty folder, which becomes `path` if the block succeeds."""
    check_new(path, folder)
    home = path if path.is_dir() else path.parent
    home.mkdir(parents=True, exist_ok=True)
    prefix = f".vggloc-part-{zlib.crc32(os.fsencode(path.name)):08x}-"
    with tempfile.TemporaryDirectory(prefix=prefix, dir=home) as hidden:
        scratch = Path(hidden, path.resolve().name)
        if folder:
            scratch.mkdir()
        yield scratch
        check_new(path, folder)
        if path.is_dir():
            for child in list(scratch.iterdir()):
                child.rename(path / child.name)
        else:
            scratch.rename(path)
    for left_by_killed_job in home.glob(f"{prefix}*"):
        shutil.rmtree(left_by_killed_job, ignore_errors=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which replaces `path`, whatever that is, if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.part{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
