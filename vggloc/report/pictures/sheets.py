"""Labelled images with their boxes drawn: one file each, or many on a contact sheet."""

import logging
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PIL import Image

from vggloc.core.errors import InputError
from vggloc.core.results import Category
from vggloc.data.dataset import Sample
from vggloc.evaluation.outcomes import Outcome
from vggloc.evaluation.verdicts import judge
from vggloc.media.images import decode_image
from vggloc.report.pictures.drawing import GAP, draw_panels, text_tag, thumbnail
from vggloc.report.pictures.image_files import UniqueNames, check_image_destination, safe_name, save_image
from vggloc.report.pictures.marks import Panel, label_marks, outcome_marks
from vggloc.report.pictures.picture_folder import PictureFolder
from vggloc.system.progress import track
from vggloc.system.threads import map_ahead

logger = logging.getLogger(__name__)

STAMP = "sheet"
MAX_TILES = 400
TILE_SIDE, CAPTION_HEIGHT = 288, 20

Picture = tuple[Sample, list[Panel]]


def check_sheet_destination(path: Path) -> None:
    """Raise InputError, before the work starts, where writing a sheet would."""
    check_image_destination(path, STAMP)


def outcome_pictures(outcomes: Sequence[Outcome], classes: Sequence[Category]) -> list[Picture]:
    """Predicted and true boxes, with label, score and IoU."""
    verdicts = {id(verdict.outcome): verdict for verdict in judge(outcomes, classes)}
    return [(each.sample, [Panel(outcome_marks(each, verdicts.get(id(each)), classes))]) for each in outcomes]


def write_label_sheet(samples: Sequence[Sample], classes: Sequence[Category], path: Path) -> None:
    """The labels as they were read, in the order given."""
    write_sheet([(each, [Panel(label_marks(each, classes))]) for each in _fitting(samples, path)], path)


def write_images(pictures: Sequence[Picture], folder: Path) -> list[Path]:
    """Draw each picture at full size. Gives the files, which replace only earlier drawings of ours."""
    drawings, names, files = PictureFolder(folder, "comparison"), UniqueNames(), []
    for sample, panels in track(pictures, "Drawing", len(pictures)):
        photo = Image.fromarray(decode_image(sample.path).pixels)
        files.append(drawings.place(sample.path, names.take(safe_name(sample.path.stem)), ".jpg"))
        drawings.save(draw_panels(photo, panels, sample.width, sample.height), sample.path, files[-1])
    return files


def write_sheet(pictures: Sequence[Picture], path: Path) -> None:
    """In the order given. Every picture has as many panels as the first."""
    if not pictures:
        raise InputError(f"{path}: there is no image to put on the sheet")
    pictures, panels = _fitting(pictures, path), pictures[0][1]
    columns = math.ceil(math.sqrt(len(pictures) / len(panels)))
    across = len(panels) * (TILE_SIDE + GAP)
    down = TILE_SIDE + CAPTION_HEIGHT * (2 if panels[0].caption else 1) + GAP
    size = columns * across + GAP, math.ceil(len(pictures) / columns) * down + GAP
    sheet = Image.new("RGB", size, "white")
    for index, tile in enumerate(map_ahead(partial(_tile, size=(across - GAP, down - GAP)), pictures)):
        sheet.paste(tile, (GAP + index % columns * across, GAP + index // columns * down))
    save_image(sheet, path, STAMP)


def _fitting[Item](items: Sequence[Item], path: Path) -> Sequence[Item]:
    if len(items) > MAX_TILES:
        logger.info("%s shows the first %d of %d images", path, MAX_TILES, len(items))
    return items[:MAX_TILES]


def _tile(picture: Picture, size: tuple[int, int]) -> Image.Image:
    (sample, panels), tile = picture, Image.new("RGB", size, "#eeeeee")
    name_top = tile.height - CAPTION_HEIGHT
    tile.paste(text_tag(sample.path.name, 12, tile.width, "#eeeeee"), (0, name_top + 1))
    try:
        image = draw_panels(thumbnail(sample.path, TILE_SIDE), panels, sample.width, sample.height)
    except InputError as error:
        logger.warning("%s", error)
        return tile
    tile.paste(image, ((tile.width - image.width) // 2, (name_top - image.height) // 2))
    return tile
