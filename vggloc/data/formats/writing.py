"""Writing a data set for another tool."""

import logging
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

import yaml

from vggloc.core.errors import InputError
from vggloc.core.results import Category
from vggloc.data.dataset import Dataset, Sample
from vggloc.data.formats.labels import coco, csv_boxes, voc
from vggloc.data.formats.labels.yolo import files as yolo
from vggloc.data.formats.output import OutputImage, distinct_names, entries_by_split
from vggloc.data.problems import LAYOUT_FILE
from vggloc.data.split_names import ORDER
from vggloc.media.images import IMAGE_SUFFIXES
from vggloc.system.files import check_new, creating
from vggloc.system.folders import suffix_of
from vggloc.system.progress import track

logger = logging.getLogger(__name__)

FORMATS = ("voc", "coco", "yolo", "csv")
_FILE_SUFFIXES = {"coco": ".json", "csv": ".csv"}
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\udc80-\udcff\ufffe\uffff]")


def write_dataset(
    dataset: Dataset,
    format: str,
    out: Path,
    copy_images: bool = False,
    scores: Mapping[Sample, float] | None = None,
) -> None:
    """Write the labels to `out`: a new or empty folder, or a new .json file for COCO or .csv file for CSV.

    Images are named by their paths from the folder that holds them all. `scores` mark a model's boxes.
    """
    check_destination(format, out, copy_images)
    folder, entries = _entries(dataset)
    if scores:
        entries = [e._replace(score=round(scores[e.sample], 5)) if e.sample in scores else e for e in entries]
    if format == "yolo" and (ignored := sum(int(entry.sample.ignored.sum()) for entry in entries)):
        logger.warning("YOLO cannot mark boxes as difficult or crowds: %d are written as ordinary.", ignored)
    with creating(out, folder=not is_one_file(format, out)) as scratch:
        if is_one_file(format, out):
            _write_new(scratch, _text(format, entries, dataset))
            return
        for file, text in track(_files(format, entries, dataset), "Writing labels", None):
            _write_new(scratch / file, text)
        if copy_images:
            for entry in track(entries, "Copying images", len(entries)):
                copy = scratch / (voc.IMAGE_FOLDER if format == "voc" else "images") / entry.image
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(entry.sample.path, copy)
        elif entries[0].sample.path.exists():
            _write_new(scratch / LAYOUT_FILE, yaml.safe_dump({"images": str(folder)}, allow_unicode=True))


def check_destination(format: str, out: Path, copy_images: bool = False) -> None:
    """Raise InputError unless `write_dataset` can write there without replacing anything."""
    if format not in FORMATS:
        raise InputError(f"cannot write the format {format!r}; choose from {', '.join(FORMATS)}")
    if is_one_file(format, out) and copy_images:
        raise InputError(f"{out}: name a folder, not a file, to copy the images too")
    check_new(out, folder=not is_one_file(format, out))


def is_one_file(format: str, out: Path) -> bool:
    return out.suffix.lower() == _FILE_SUFFIXES.get(format) and not out.is_dir()


def _entries(dataset: Dataset) -> tuple[Path, list[OutputImage]]:
    """The folder that holds every image, and the images."""
    splits: dict[Sample, tuple[str, ...]] = {}
    for split, samples in dataset.splits.items():
        names = () if list(dataset.splits) == ["all"] else (re.sub(r"[^\w-]", "_", split)[:100],)
        for sample in samples:
            splits[sample] = splits.get(sample, ()) + names
    if not splits:
        raise InputError(f"{dataset.source}: no images to write")
    # Each folder is parsed once, since a Path for every image would take longer than reading its header.
    paths = [str(sample.path).rpartition(os.sep) for sample in splits]
    parents = {parent + sep for parent, sep, _ in paths}
    absolute = {parent: os.path.abspath(parent) for parent in parents}  # noqa: PTH100
    try:
        folder = Path(os.path.commonpath(list(absolute.values())))
    except ValueError:
        raise InputError(f"{dataset.source}: the images are on different drives") from None
    below = {
        key: "".join(f"{p}/" for p in Path(each).relative_to(folder).parts) for key, each in absolute.items()
    }
    images = [_quoted(below[parent + sep] + name) for parent, sep, name in paths]
    stems = [image.rpartition(".")[0] if suffix_of(image) in IMAGE_SUFFIXES else image for image in images]
    # a.jpg and a.png keep their suffixes, or their label files would have the same name.
    uses = Counter(stem.casefold() for stem in stems)
    return folder, [
        OutputImage(sample, image, image if uses[stem.casefold()] > 1 else stem, names)
        for (sample, names), image, stem in zip(splits.items(), images, stems, strict=True)
    ]


def _quoted(name: str) -> str:
    """XML and lists of names cannot hold every character. These are quoted as in a URL, and read back."""
    return _UNWRITABLE.sub(lambda match: quote(match[0], errors="surrogateescape"), name)


def _text(format: str, entries: Sequence[OutputImage], dataset: Dataset) -> str:
    if format == "coco":
        return coco.text(entries, dataset.classes, keeps_ids=dataset.format == "coco")
    return csv_boxes.text(entries, dataset.classes)


def _files(format: str, entries: Sequence[OutputImage], dataset: Dataset) -> Iterator[tuple[str, str]]:
    if format not in _FILE_SUFFIXES:
        if repeated := [image for image, count in Counter(e.image for e in entries).items() if count > 1]:
            raise InputError(f"{repeated[0]} has different boxes in two splits, which {format} cannot hold")
        classes = [Category(each.id, _quoted(each.name)) for each in dataset.classes]
        if dataset.format == "predictions":  # people correct these, so they need names, not WordNet ids
            classes = [Category(name, name) for name in distinct_names(classes)]
        yield from (voc.files if format == "voc" else yolo.files)(entries, classes)
        return
    for split, members in (entries_by_split(entries) or {"all": list(entries)}).items():
        # A usual split is recognised from the file's name, so only the others are stated inside.
        stated = () if split in (*ORDER, "all") else (split,)
        name = f"annotations/instances_{split}.json" if format == "coco" else f"{split}.csv"
        yield name, _text(format, [entry._replace(splits=stated) for entry in members], dataset)


def _write_new(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("x", encoding="utf-8", newline="") as stream:
        stream.write(text)
