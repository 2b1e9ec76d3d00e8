"""Cutting an object out of its photograph, at full resolution and in the photograph's own colours."""

import math
import re
from contextlib import suppress
from typing import Any

import numpy as np
from PIL import Image

from vggloc.core import boxes
from vggloc.core.errors import InputError
from vggloc.core.results import Prediction
from vggloc.core.views import View
from vggloc.media.colour import is_high_depth, value_range
from vggloc.media.images import MAX_PIXELS, AnyImage, exif_orientation, make_upright, open_image, resized

_KEPT_INFO = ("icc_profile", "dpi", "transparency")
_SUFFIXES = {"JPEG": ".jpg", "MPO": ".jpg", "HEIF": ".jpg", "TIFF": ".tif", "PPM": ".tif"}

Aspect = float | str | None  # width over height: 1.5, or "4:3"
Size = int | tuple[int, int] | str | None  # the longer side, or width and height: 512, or "640x480"
Colour = str | tuple[int, ...] | None  # "white", "#808080" or (128, 128, 128)
Window = tuple[int, int, int, int]

DEFAULT_PAD = "black"


class CropShape:
    """The settings of `crop_prediction`, checked."""

    def __init__(
        self,
        margin: float = 0.0,
        aspect: Aspect = None,
        size: Size = None,
        pad: Colour = None,
        cut: bool = False,
    ) -> None:
        if not 0 <= margin <= 100:
            raise InputError(f"--margin is a share of the box, such as 0.1, not {margin}")
        if cut and pad is not None:
            raise InputError("--cut never pads a crop, so it cannot be given with --pad")
        self.margin, self.may_cut = margin, cut
        self.pad = _parse_colour(DEFAULT_PAD if pad is None else pad)
        self.ratio = None if aspect is None else _parse_aspect(aspect)
        self.size = None if size is None else _parse_size(size)
        if isinstance(self.size, tuple):
            wanted, self.ratio = self.ratio, self.size[0] / self.size[1]
            if wanted and not math.isclose(wanted, self.ratio, rel_tol=0.01):
                raise InputError(f"--size {size} does not have the aspect ratio {aspect}")

    def window(self, box: boxes.Box, width: int, height: int) -> Window:
        """Whole pixels that hold the box. They reach outside the image where the crop is padded.

        To get its ratio the window grows, then slides, then gives up margin, and only then is padded or cut.
        """
        extent, inside = np.array([width, height]), boxes.clip(box, width, height)
        first = np.minimum(np.floor(inside[:2]), extent - 1)  # the box, rounded outwards
        last = np.maximum(np.ceil(inside[2:]), first + 1)
        with_margin = np.rint(boxes.clip(boxes.enlarge(box, 1 + 2 * self.margin), width, height))
        wanted = np.concatenate([np.minimum(with_margin[:2], first), np.maximum(with_margin[2:], last)])
        size = boxes.sizes(wanted)
        if self.ratio:
            shape = np.array([self.ratio, 1])
            least = 0 if self.may_cut else ((last - first) / shape).max()
            size = np.maximum(
                np.rint(shape * max(min((size / shape).max(), (extent / shape).min()), least)), 1
            )
        corner = np.clip(np.rint(boxes.centres(wanted) - size / 2), *np.sort([first, last - size], axis=0))
        corner = np.where(size > extent, (extent - size) // 2, np.clip(corner, 0, extent - size))
        x0, y0, x1, y1 = map(int, (*corner, *(corner + size)))
        return x0, y0, x1, y1

    def enlarges(self, window: boxes.Box) -> bool:
        return self.size is not None and np.max(self.size) > boxes.sizes(window).max()

    def crop(self, image: AnyImage, prediction: Prediction) -> Image.Image:
        if not prediction.guesses:
            raise InputError(f"{prediction.image or 'the image'}: there is no guess to crop")
        with open_image(image) as stored:
            # Not converted to RGB: a grey or CMYK colour profile would then no longer apply.
            whole = make_upright(stored, exif_orientation(stored.info.get("exif")))
            if stored is not whole and stored is not image:
                stored.close()  # frees its pixels, which may take 800 MB
            view = View((0, 0, prediction.width, prediction.height), *whole.size)
            window = self.window(boxes.as_box(view.from_image(prediction.guesses[0].box)), *whole.size)
            x0, y0, x1, y1 = window
            if (x1 - x0) * (y1 - y0) > MAX_PIXELS:
                name = prediction.image or "the image"
                raise InputError(f"{name}: padded to that ratio, its crop would pass {MAX_PIXELS:,} pixels")
            padded = is_padded(window, *whole.size)
            if whole.mode in ("P", "1") and (padded or self.size):  # these cannot mix or add colours
                whole = whole.convert("RGBA" if whole.has_transparency_data else "RGB")
            crop = Image.new(whole.mode, (x1 - x0, y1 - y0), _fill_for(whole, self.pad) if padded else 0)
            crop.paste(whole, (-x0, -y0))  # unlike `crop`, this is not held to Pillow's limit on pixels
            if whole.mode in ("P", "PA") and whole.palette:
                crop.putpalette(whole.getpalette(whole.palette.mode) or [], whole.palette.mode)
            crop.info = {key: whole.info[key] for key in _KEPT_INFO if key in whole.info}
        crop = crop if self.size is None else resized(crop, self.size, Image.Resampling.LANCZOS)
        crop.format = stored.format  # for `crop_suffix`
        return crop


def crop_prediction(
    image: AnyImage,
    prediction: Prediction,
    margin: float = 0.0,
    aspect: Aspect = None,
    size: Size = None,
    pad: Colour = None,
    cut: bool = False,
) -> Image.Image:
    """The best guess's part of the upright image, with its colour profile in `info["icc_profile"]`.

    `margin` is added on each side, as a share of the box. Where the photo is too small for `aspect` or
    `size`, the crop is padded with the colour `pad`, or with `cut` loses part of the box.
    """
    return CropShape(margin, aspect, size, pad, cut).crop(image, prediction)


def crop_suffix(photo: Image.Image) -> str:
    """Of a format that is like the photo's own, and can hold its mode."""
    if photo.format == "HEIF" and photo.mode not in ("RGB", "L"):
        return ".png"
    return _SUFFIXES.get(photo.format or "", ".png")


def is_padded(window: boxes.Box, width: int, height: int) -> bool:
    return min(window) < 0 or window[2] > width or window[3] > height


def _fill_for(image: Image.Image, colour: Image.Image) -> Any:
    """The colour as a pixel of this image's mode and range."""
    if is_high_depth(image):
        black, white = value_range(image)
        value = black + (white - black) * np.asarray(colour.convert("L")).item() / 255
        return value if image.mode == "F" else round(value)
    with_alpha = image.mode in ("RGBA", "LA")
    return (colour if with_alpha else colour.convert("RGB")).convert(image.mode).getpixel((0, 0))


def _parse_colour(colour: str | tuple[int, ...]) -> Image.Image:
    """One RGBA pixel."""
    try:
        return Image.new("RGBA", (1, 1), "#0000" if colour == "transparent" else colour)
    except (ValueError, TypeError):
        raise InputError(
            f"--pad {colour}: expected a colour such as white, '#808080' or transparent"
        ) from None


def _parse_aspect(aspect: float | str) -> float:
    width, _, height = str(aspect).partition(":")
    with suppress(ValueError, ZeroDivisionError):
        if 0.001 <= (ratio := float(width) / float(height or 1)) <= 1000:
            return ratio
    raise InputError(f"--aspect {aspect}: expected width over height, such as 4:3 or 1.5")


def _parse_size(size: Size) -> int | tuple[int, int]:
    text = "x".join(map(str, size)) if isinstance(size, tuple | list) else str(size)
    if found := re.fullmatch(r"\s*(\d{1,9})\s*(?:[xX×]\s*(\d{1,9})\s*)?", text):
        width, height = int(found[1]), int(found[2] or found[1])
        if 0 < width * height <= MAX_PIXELS:
            return (width, height) if found[2] else width
    raise InputError(f"--size {size}: expected something like 512 or 640x480, of up to {MAX_PIXELS:,} pixels")
