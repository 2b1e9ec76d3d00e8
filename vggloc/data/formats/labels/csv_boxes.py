"""CSV, TSV and workbooks with a row per box, under the usual column names or those of a layout file."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path

from vggloc.core.boxes import Box
from vggloc.core.errors import InputError
from vggloc.core.results import Category
from vggloc.data.formats.geometry import box_around, four_numbers
from vggloc.data.formats.output import SPLIT_JOINER, OutputImage, distinct_names
from vggloc.data.formats.records import Annotation, Convention, Labels, ReadOptions, Shape, class_name
from vggloc.data.parsing.spreadsheet import plain_text, spreadsheet_text
from vggloc.data.parsing.tables import Table, column_name, open_table
from vggloc.data.parsing.text import is_true
from vggloc.data.problems import layout_hint

HEADER = ("filename", "width", "height", "class", "xmin", "ymin", "xmax", "ymax")
ROLES = ("image", "box", "class", "width", "height", "ignored", "split", "score", "angle")
Chosen = Mapping[str, str | list[str]]  # a layout file's titles for some of the roles

# Each column's names, best first, in lower case and without spaces or punctuation.
_SPELLINGS = {
    "image": "filename filepath imagepath imgpath imagename imgname imagefile file image img path imageid "
    "fname photo picture imageurl frame 文件名 name id",
    "class": "class classname label labelname category categoryname classes labels objectname name 类别 标签 "
    "classid categoryid labelid",
    "width": "imagewidth imgwidth originalwidth width w",
    "height": "imageheight imgheight originalheight height h",
    "ignored": "difficult iscrowd isgroupof ignore ignored",
    "split": "split subset set",
    "score": "score confidence conf probability",
    "angle": "angle rotation theta",
    "left": "xmin minx left xtl startx x0 x1 bboxx boxx",
    "top": "ymin miny top ytl starty y0 y1 bboxy boxy",
    "right": "xmax maxx right xbr endx x2 x1",
    "bottom": "ymax maxy bottom ybr endy y2 y1",
    "x": "xmin minx left xtl startx x0 x1 bboxx boxx x",
    "y": "ymin miny top ytl starty y0 y1 bboxy boxy y",
    "centre x": "xcenter xcentre centerx centrex cx xc",
    "centre y": "ycenter ycentre centery centrey cy yc",
    "box width": "bboxwidth bboxw boxwidth boxw w width",
    "box height": "bboxheight bboxh boxheight boxh h height",
    "all four": "bbox box boundingbox",
}
_NAMES = {column: names.split() for column, names in _SPELLINGS.items()}
_UNSTATED = Convention("corner-size", open_in=("pixels", "fractions", "percent"))
_BOX_COLUMNS = (
    (Convention(), ("x0", "y0", "x1", "y1", "x2", "y2", "x3", "y3")),
    (Convention(), ("x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4")),
    (Convention(), ("x", "y", "right", "bottom")),
    (Convention("centre-size"), ("centre x", "centre y", "box width", "box height")),
    (Convention("corner-size"), ("left", "top", "box width", "box height")),
    # In fractions, x and y are as often YOLO's centre as COCO's corner.
    (Convention("corner-size", open_in=("fractions",)), ("x", "y", "box width", "box height")),
    (_UNSTATED, ("all four",)),
)
_NEVER_A_CLASS = re.compile(r"|unnamed\d*|index|(ann\w*|box|bbox|object|image)?id|area|notes?|comments?")
_BLANK = {"", "nan", "na", "n/a", "null", "none", "[]"}


def is_header(header: list[str], chosen: Chosen | None = None) -> bool:
    return _box_columns(header, chosen or {}) is not None


def _box_columns(header: list[str], chosen: Chosen) -> tuple[Convention, list[str]] | None:
    if titles := chosen.get("box"):
        names = [column_name(title) for title in ([titles] if isinstance(titles, str) else titles)]
        usual = _box_columns(names, {})
        convention = usual[0] if usual and usual[1] == names else _UNSTATED
        return (Convention() if names[4:] else convention, names) if set(names) <= set(header) else None
    for convention, sides in _BOX_COLUMNS:
        found = [next((name for name in _NAMES.get(side, [side]) if name in header), "") for side in sides]
        if all(found) and len(set(found)) == len(sides) and sum(map(bool, header)) > 1:
            return convention, found
    return None


class Columns:
    """Where each thing stands in a table whose header `is_header`."""

    def __init__(self, table: Table, chosen: Chosen | None = None) -> None:
        self.table, self._chosen = table, chosen or {}
        self.convention, sides = _box_columns(table.header, self._chosen) or (Convention(), [])
        self.sides = [table.column(name) or 0 for name in sides]
        self._taken = {*sides, *(column_name(str(title)) for title in self._chosen.values())}
        if (image := self._find("image")) is None:
            raise InputError(explain_columns(table, self._chosen))
        self.image = image
        self.label, self.width, self.height, self.ignored, self.split, self.score, self.angle = map(
            self._find, ROLES[2:]
        )
        is_label_studio = "originalwidth" in table.header
        if is_label_studio or any(re.search("%|percent", table.titles[side].lower()) for side in self.sides):
            self.convention = self.convention._replace(units="percent")

    def _find(self, role: str) -> int | None:
        if title := self._chosen.get(role):
            column = self.table.column(column_name(str(title)))
            if column is None and title != "none":
                raise ValueError(
                    f"the layout file's column {title!r:.60} is not among {self.table.titles!r:.300}"
                )
            return column
        column = self.table.column(*(name for name in _NAMES[role] if name not in self._taken))
        self._taken.add("" if column is None else self.table.header[column])
        return column

    def unread_titles(self) -> list[str]:
        """Those that might hold a class."""
        pairs = zip(self.table.titles, self.table.header, strict=True)
        return [
            title for title, name in pairs if name not in self._taken and not _NEVER_A_CLASS.fullmatch(name)
        ]

    def number(self, row: list[str], column: int) -> float:
        try:
            return self.table.number(row[column])
        except ValueError as error:
            raise ValueError(f"column {self.table.titles[column]!r:.40}: {error}") from None

    def box(self, row: list[str]) -> Box | None:
        """Its four numbers, in the table's convention."""
        if all(row[side].lower() in _BLANK for side in self.sides):
            return None
        if self.angle is not None and row[self.angle] and self.number(row, self.angle) % 360:
            raise ValueError(
                f"column {self.table.titles[self.angle]!r} rotates the box, in units and about a point that "
                "are not stated; give its four corners as x1, y1 to x4, y4, or to ignore the column "
                + layout_hint("columns: {angle: none}")
            )
        if len(self.sides) == 1:
            try:
                return four_numbers(re.split(r"[\s,;]+", row[self.sides[0]].strip("[]() ")))
            except ValueError as error:
                raise ValueError(f"column {self.table.titles[self.sides[0]]!r:.40}: {error}") from None
        numbers = [self.number(row, side) for side in self.sides]
        return box_around(numbers) if numbers[4:] else four_numbers(numbers)

    def size(self, row: list[str]) -> tuple[float, float] | None:
        if self.width is None or self.height is None:
            return None
        try:
            return self.table.number(row[self.width]), self.table.number(row[self.height])
        except ValueError:
            return 0, 0

    def is_remark(self, row: list[str]) -> bool:
        """Whether the row holds a comment or units, and no box."""
        return not row[self.image] and not any(c.isdigit() for side in self.sides for c in row[side])


def explain_columns(table: Table, chosen: Chosen) -> str:
    """What a table lacks, with a mapping that is guessed from its first row."""

    def is_number(cell: str) -> bool:
        return bool(re.fullmatch(r"[-+]?\d[\d.,e-]*", cell))

    if sum(map(is_number, table.titles)) >= 4:
        return f"{table.file}: starts with numbers, not names; add a header line such as {','.join(HEADER)}"
    cells = dict(zip(filter(None, table.titles), table.first_row(), strict=False))
    texts = [title for title, cell in cells.items() if not is_number(cell)]
    missing = {}
    if "image" not in chosen and not set(_NAMES["image"]) & set(table.header):
        missing["image"] = repr(next(iter(texts or table.titles)))
    if not is_header(table.header, chosen):
        numeric = [title for title in cells if title not in texts]
        missing["box"] = repr(numeric[-4:]) if numeric[3:] else "[LEFT, TOP, RIGHT, BOTTOM]"
    if not missing:
        return f"{table.file}: has no rows below its header"
    mapping = ", ".join(f"{role}: {titles}" for role, titles in missing.items())
    return (
        f"{table.file}: has the columns {list(cells or table.titles)!r:.300}, and none is known to hold the "
        f"{' or the '.join(missing)}; if this guess is right, {layout_hint(f'columns: {{{mapping}}}')}"
    )


def read(file: Path, text: str | None, options: ReadOptions) -> Labels | None:
    with open_table(file, lambda header: is_header(header, options.columns), text) as table:
        if table is None:
            return None
        return read_rows(Columns(table, options.columns), "class" in options.columns)


def read_rows(columns: Columns, is_class_chosen: bool = False) -> Labels:
    label, ignored, split, score = columns.label, columns.ignored, columns.split, columns.score
    if label is None and not is_class_chosen and (unread := columns.unread_titles()):
        hint = layout_hint(*(f"columns: {{class: {title}}}" for title in [*map(repr, unread[:3]), "none"]))
        raise ValueError(f"no column is called class or label, and {unread!r:.200} may hold one; {hint}")
    images: dict[tuple[str, str], Annotation] = {}
    for row in columns.table:
        key = plain_text(row[columns.image]), "" if split is None else plain_text(row[split])
        if not key[0]:
            if columns.is_remark(row):
                continue
            raise ValueError("the row names no image")
        if key not in images:
            images[key] = Annotation(
                columns.table.file, key[0], [], columns.size(row), key[1], columns.convention
            )
        name = "" if label is None else class_name(plain_text(row[label]))
        # A row with neither class nor box says that the image holds no object.
        if (box := columns.box(row)) or name:
            confidence = columns.number(row, score) if box and score is not None and row[score] else None
            images[key].shapes.append(
                Shape(name, box, ignored is not None and is_true(row[ignored]), confidence)
            )
    return Labels("csv", list(images.values()))


def text(entries: Sequence[OutputImage], classes: Sequence[Category]) -> str:
    """The columns `difficult`, `split` and `score` are added only where the data needs them."""
    names = [spreadsheet_text(name) for name in distinct_names(classes)]
    optional = {
        "difficult": any(any(entry.sample.ignored.tolist()) for entry in entries),
        "split": any(entry.splits for entry in entries),
        "score": any(entry.score is not None for entry in entries),
    }
    is_written = [True] * len(HEADER) + list(optional.values())
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(compress([*HEADER, *optional], is_written))
    for entry in entries:
        image = spreadsheet_text(entry.image), entry.sample.width, entry.sample.height
        split = spreadsheet_text(SPLIT_JOINER.join(entry.splits))
        objects = [(name, *corners, int(ignored)) for name, corners, ignored in entry.shapes(names)]
        for cells in objects or [("",) * 6]:
            writer.writerow(compress((*image, *cells, split, entry.score), is_written))
    return stream.getvalue()
