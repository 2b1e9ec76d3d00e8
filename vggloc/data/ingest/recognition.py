"""Finding the label files in a folder, and handing each to the reader of its format."""

import os
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vggloc.core.errors import InputError
from vggloc.data import problems
from vggloc.data.dataset import Problem
from vggloc.data.formats import page_file
from vggloc.data.formats.labels import class_folders, csv_boxes, ilsvrc, voc
from vggloc.data.formats.records import Labels, ReadOptions
from vggloc.data.formats.registry import FORMATS
from vggloc.data.ingest.split_lists import find_split_lists
from vggloc.data.parsing import workbooks
from vggloc.data.parsing.json_files import read_json
from vggloc.data.parsing.tables import open_table
from vggloc.data.parsing.text import errors_for_file, peek
from vggloc.data.parsing.xml_files import read_xml
from vggloc.data.split_names import split_named_in
from vggloc.media.images import IMAGE_SUFFIXES
from vggloc.system.folders import suffix_of, walk
from vggloc.system.progress import track

_KINDS = {
    **{".xml": "xml", ".json": "json", ".jsonl": "json", ".txt": "text"},
    **dict.fromkeys((".csv", ".tsv", *workbooks.SUFFIXES), "table"),
    **dict.fromkeys(IMAGE_SUFFIXES, "image"),
}
_ARCHIVES = {".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".7z", ".rar"}
_NOT_BOXES = re.compile(r"((captions|person_keypoints|panoptic|stuff|image_info)_.*|dataset_meta)\.json")
_STARTS_LIKE_LABELS = re.compile(
    r'\A\W*\Z|<annotation|"(annotations?|images?|categories|shapes|regions|file_?name|info|_via_\w+)"'
)


class NoLabels(InputError):
    """Nothing there is a label file, well formed or not."""


def read_labels(path: Path, options: ReadOptions) -> Labels:
    """Read a label file or a folder of them. Malformed files among good ones become problems."""
    root = path if path.is_dir() else path.parent
    labels = _read_folder(root, options) if path.is_dir() else _read_file(path, options)
    if ilsvrc.has_wordnet_classes(labels):
        labels.classes = ilsvrc.declared_classes(root) or labels.classes
        labels.format = "ilsvrc" if labels.format == "voc" else labels.format
    elif labels.format == "voc":
        with errors_for_file(root):
            labels.classes = voc.declared_classes(root)
    return labels


def _read_file(file: Path, options: ReadOptions) -> Labels:
    kind = _KINDS.get(suffix_of(file.name), "")
    for each in {"text": ["text", "table"], "image": [], "": []}.get(kind, [kind]):
        labels = _read_kind(file.parent, each, [file], options)
        problems.refuse([*labels.problems, *labels.suspects], problems.MALFORMED)
        if labels.annotations:
            return labels
    raise _not_recognised(file, {kind: [str(file)]}, options)


def _read_folder(root: Path, options: ReadOptions) -> Labels:
    files, attempts = _files_by_kind(root), dict[str, Labels]()
    for kind in dict.fromkeys(format.kind for format in FORMATS):
        if kind == "image":  # broken labels must not be read as a folder of classes
            problems.refuse((p for each in attempts.values() for p in each.problems), problems.MALFORMED)
        labels = attempts[kind] = _read_kind(root, kind, list(map(Path, files[kind])), options)
        if labels.has_shapes and not _are_stray_notes(labels, files["image"]):
            break
    if not labels.has_shapes or (labels.format == class_folders.FORMAT and options.needs_boxes):
        has_class_folders = labels.has_shapes
        others = [each for kind, each in attempts.items() if kind != "image" and each.annotations]
        if not (labels := max(others, key=lambda each: each.has_shapes, default=Labels(""))).has_shapes:
            failures = (p for each in attempts.values() for p in each.problems + each.suspects)
            problems.refuse(failures, problems.MALFORMED)
            if has_class_folders or not others:
                raise _not_recognised(root, files, options, has_class_folders)
    if kind in ("xml", "json"):
        _add_other_formats(labels, root, [*files["json"], *files["text"]], kind, options)
    read = labels.files()
    # Text files are left out, since lists, licences and notes abound.
    files_of_labels = (Path(file) for kind in ("xml", "json", "table") for file in files[kind])
    unread = (file for file in files_of_labels if file not in read and file.name != voc.META_FILE)
    labels.problems += [Problem(problems.NOT_READ, file) for file in unread]
    labels.members = find_split_lists(root, [file for file in map(Path, files["text"]) if file not in read])
    return labels


def _are_stray_notes(labels: Labels, images: list[str]) -> bool:
    """Any text file of numbers reads as YOLO. It counts as labels only if an image has the same stem."""
    if labels.format != "yolo" or not images:
        return False
    stems = {each.file.stem for each in labels.annotations}
    return not any(Path(image).stem in stems for image in images)


def _add_other_formats(
    labels: Labels, root: Path, files: list[str], kind_read: str, options: ReadOptions
) -> None:
    """labelImg saves each image in the format that was selected at the time, all in one folder."""
    labelled = {(each.file.parent, each.file.stem) for each in labels.annotations if each.own_file}
    folders = {folder for folder, _ in labelled}
    for kind in ("json", "text")[kind_read == "json" :]:
        others = (Path(file) for file in files if _KINDS[suffix_of(file)] == kind)
        unread = [
            file for file in others if file.parent in folders and (file.parent, file.stem) not in labelled
        ]
        more = _read_kind(root, kind, unread, options)
        # A file of many images, such as COCO's, is a second copy of the same labels.
        uses = Counter(each.file for each in more.annotations)
        more.annotations = [
            each
            for each in more.annotations
            if each.own_file or (uses[each.file] == 1 and Path(each.image).stem == each.file.stem)
        ]
        labelled |= {(each.file.parent, each.file.stem) for each in more.annotations}
        labels.suspects += more.suspects + [each for each in more.problems if each.kind == problems.MALFORMED]
        if more.has_shapes:
            kept = [each for each in more.problems if each.kind != problems.MALFORMED]
            labels.extend(Labels(more.format, more.annotations, more.classes, kept))


def _files_by_kind(root: Path) -> dict[str, list[str]]:
    """ILSVRC has its boxes twice over, and beside those of other tasks, so only one copy is listed."""
    if solutions := sorted(root.glob(ilsvrc.SOLUTIONS)):
        return defaultdict(list, table=list(map(str, solutions)))
    is_kit = (root / ilsvrc.KIT_LABELS).is_dir()
    folders = [root / ilsvrc.KIT_LABELS, root / ilsvrc.KIT_LISTS] if is_kit else [root]
    files = defaultdict(list)
    for file in sorted(file for folder in folders if folder.is_dir() for file in walk(folder)):
        if not file.endswith(os.sep + page_file.NAME):  # it is read together with the others, not instead
            files[_KINDS.get(suffix_of(file), "")].append(file)
    return files


def _read_kind(root: Path, kind: str, files: Sequence[Path], options: ReadOptions) -> Labels:
    def first_reading(path: Path, content: Any) -> Labels:
        readings = (format.read(path, content, options) for format in FORMATS if format.kind == kind)
        return next(filter(None, readings), Labels(""))

    if kind in ("text", "image"):
        return first_reading(root, files)
    labels = Labels("")
    for file in track(files, "Reading labels", len(files)):
        if len(files) > 1 and _NOT_BOXES.fullmatch(file.name):
            continue
        documents = None
        try:
            with errors_for_file(file):
                documents = _parse(file, kind)
                for name, document in documents.items():
                    found, sheet = first_reading(name, document), name.name.removeprefix(file.name)
                    for annotation in found.annotations if name != file else ():
                        annotation.split = annotation.split or split_named_in([sheet]) or ""
                    found.inputs = {str(file)} if found.annotations and name != file else set()
                    labels.extend(found)
        except InputError as error:
            is_labels = documents or (
                file.suffix.lower() not in workbooks.SUFFIXES and _starts_like_labels(file)
            )
            listed = labels.problems if is_labels else labels.suspects
            listed.append(problems.problem_from(problems.MALFORMED, file, error))
    return labels


def _starts_like_labels(file: Path) -> bool:
    try:
        return bool(_STARTS_LIKE_LABELS.search(peek(file)))
    except InputError:
        return True


def _parse(file: Path, kind: str) -> dict[Path, Any]:
    """The file's documents, by the name that messages use: `boxes.xlsx [June]` for one of several sheets."""
    if kind != "table":
        return {file: read_xml(file) if kind == "xml" else read_json(file)}
    if file.suffix.lower() not in workbooks.SUFFIXES:
        return {file: None}
    sheets = workbooks.read_sheets(file)
    return {Path(f"{file} [{name}]") if len(sheets) > 1 else file: text for name, text in sheets.items()}


def _not_recognised(
    path: Path, files: dict[str, list[str]], options: ReadOptions, has_class_folders: bool = False
) -> InputError:
    """Says which files were seen, and what to do about them."""
    to_label = f". To draw boxes on these photos: vggloc label {shlex.quote(str(path))}"
    to_label *= path.is_dir() and bool(files.get("image"))
    for file in map(Path, files.get("table", [])[:1]):
        for name, text in _parse(file, "table").items():
            with open_table(name, lambda header: sum(map(bool, header)) > 2, text) as table:
                if table:
                    return NoLabels(csv_boxes.explain_columns(table, options.columns) + to_label, path)
    everything = [Path(file) for kind in files if kind != "image" for file in files[kind]]
    counts = Counter(file.suffix.lower() for file in everything)
    example = {file.suffix.lower(): file.name for file in reversed(everything)}
    seen = [f"{count:,} like {example[suffix]}" for suffix, count in counts.most_common(5)]
    seen += [f"{len(images):,} images"] if (images := files.get("image")) else []
    if counts.keys() & _ARCHIVES:
        advice = "Unpack the archive first"
    elif counts.keys() & {".xls", ".ods", ".numbers", ".parquet"}:
        advice = "Save the table as CSV or .xlsx"
    elif has_class_folders:
        advice = (
            "If each folder is a class, train a classifier with -c svm, or score one with --protocol classify"
        )
    else:
        titles = ", ".join(dict.fromkeys(format.title for format in FORMATS[:-1]))
        advice = f"Export the labels as COCO, or in another of these formats: {titles}"
    files_seen = f" among its files ({', '.join(seen) or 'none'})" * path.is_dir()
    return NoLabels(f"{path}: found no labels of a known format{files_seen}. {advice}{to_label}", path)
