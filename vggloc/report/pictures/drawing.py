"""Drawing boxes and their text on photographs."""

import threading
from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from vggloc.core import boxes
from vggloc.core.results import Prediction
from vggloc.core.views import View
from vggloc.media.images import AnyImage, decode_image, open_image, resized, upright_rgb
from vggloc.report.pictures.fonts import font_for
from vggloc.report.pictures.marks import Mark, Panel, prediction_marks

MAX_TEXT_LENGTH = 120
GAP = 6
_TEXT_LOCK = threading.Lock()  # a FreeType face serves one thread at a time


def draw_prediction(photo: AnyImage, prediction: Prediction, top: int = 1) -> Image.Image:
    """A copy of the upright image, with the box, label and score of the `top` best guesses."""
    with open_image(photo) as image:
        canvas = upright_rgb(image)
        canvas = canvas.copy() if canvas is photo else canvas
        canvas.load()
    canvas.info = {}
    draw_marks(canvas, prediction_marks(prediction, top), prediction.width, prediction.height)
    return canvas


def thumbnail(photo: AnyImage, side: int) -> Image.Image:
    """The upright image, with its longer side made `side` pixels."""
    return resized(Image.fromarray(decode_image(photo, side // 2).pixels), side, Image.Resampling.BILINEAR)


def draw_marks(canvas: Image.Image, marks: Iterable[Mark], width: int, height: int) -> None:
    """Draw marks that were measured on a `width` by `height` version of the same image."""
    pen, line_width = ImageDraw.Draw(canvas, "RGBA"), max(round(max(canvas.size) / 220), 2)
    view = View((0, 0, width, height), *canvas.size)
    placed = []
    for mark in marks:
        x0, y0, x1, y1 = boxes.clip(
            view.from_image(np.nan_to_num(mark.box)), canvas.width - 1, canvas.height - 1
        )
        box = boxes.as_box([x0, y0, max(x0, x1), max(y0, y1)])
        if mark.opacity is None:
            pen.rectangle(box, outline=mark.colour, width=line_width)
        else:
            colour = (*ImageColor.getrgb(mark.colour), round(255 * mark.opacity))
            pen.rectangle(box, outline=colour, width=max(line_width // 3, 1))
        placed.append((mark, box))
    for mark, (x0, y0, _, y1) in placed:
        if mark.text:
            tag = text_tag(mark.text, _text_size(canvas), canvas.width, mark.colour)
            top = y1 if mark.is_truth else y0 - tag.height + 1
            corner = min(x0, canvas.width - tag.width), max(min(top, canvas.height - tag.height), 0)
            canvas.paste(tag, (round(corner[0]), round(corner[1])))


def draw_panels(photo: Image.Image, panels: Sequence[Panel], width: int, height: int) -> Image.Image:
    """Copies of the photo side by side, each with its marks, and under it any caption."""
    size = _text_size(photo)
    captions = [each.caption and text_tag(each.caption, size, photo.width, "white") for each in panels]
    below = max((each.height for each in captions if each), default=0)
    picture = Image.new("RGB", (len(panels) * (photo.width + GAP) - GAP, photo.height + below), "white")
    for index, (panel, caption) in enumerate(zip(panels, captions, strict=True)):
        canvas, left = photo.copy(), index * (photo.width + GAP)
        draw_marks(canvas, panel.marks, width, height)
        picture.paste(canvas, (left, 0))
        if caption:
            picture.paste(caption, (left, photo.height))
    return picture


def _text_size(canvas: Image.Image) -> int:
    return max(round(max(canvas.size) / 40), 12)


def text_tag(text: str, size: int, max_width: int, background: str) -> Image.Image:
    """One line of text. A long one is shortened in the middle, which keeps the score at its end."""
    text = "".join(character if character.isprintable() else " " for character in text)
    padding = size // 4
    with _TEXT_LOCK:
        font, kept = font_for(text, size), min(len(text), MAX_TEXT_LENGTH)
        while (length := font.getlength(shown := _abridged(text, kept))) > max_width - 2 * padding and kept:
            kept -= 1
        tag = Image.new("RGB", (round(length) + 2 * padding, size + 2 * padding), background)
        ImageDraw.Draw(tag).text((padding, tag.height / 2), shown, "black", font, anchor="lm")
    return tag


def _abridged(text: str, kept: int) -> str:
    return text if kept == len(text) else f"{text[: kept // 2]}...{text[len(text) - (kept + 1) // 2 :]}"
