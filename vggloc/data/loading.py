"""Loading a labelled data set."""

from pathlib import Path

import numpy as np

from vggloc.data.dataset import Dataset, Sample
from vggloc.data.headers import read_header
from vggloc.data.text import read_lines
from vggloc.data.xml_files import read_xml
from vggloc.results import Category


def _sample(path: Path, boxes: list, labels: list[int]) -> Sample:
    width, height, _ = read_header(str(path))
    corners = np.clip(np.array(boxes, float).reshape(-1, 4), 0, [width, height] * 2)
    return Sample(path, width, height, corners, np.array(labels, int), np.zeros(len(labels), bool))


def load_dataset(path: Path, images: Path | None = None) -> Dataset:
    """Read a Pascal VOC, CUB or Kaggle ILSVRC folder."""
    path = path.resolve()
    splits: dict[str, list[Sample]] = {}
    if (path / "images.txt").exists():
        names = ("classes", "images", "bounding_boxes", "image_class_labels", "train_test_split")
        kinds, files, boxes, labels, train = (
            dict(line.split(None, 1) for line in read_lines(path / f"{name}.txt")) for name in names
        )
        for key, file in files.items():
            x, y, w, h = map(float, boxes[key].split())
            sample = _sample(path / "images" / file, [x, y, x + w, y + h], [list(kinds).index(labels[key])])
            splits.setdefault("train" if train[key] == "1" else "test", []).append(sample)
        return Dataset(path, "cub", tuple(Category(int(k), name) for k, name in kinds.items()), splits)
    if (path / "LOC_synset_mapping.txt").exists():
        rows = [line.split(None, 1) for line in read_lines(path / "LOC_synset_mapping.txt")]
        index = {row[0]: i for i, row in enumerate(rows)}
        for split in ("train", "val"):
            for line in read_lines(path / f"LOC_{split}_solution.csv")[1:]:
                stem, text = line.split(",")
                words = np.array(text.split()).reshape(-1, 5)
                sample = _sample(
                    path / split / f"{stem}.JPEG", words[:, 1:].tolist(), [index[w] for w in words[:, 0]]
                )
                splits.setdefault(split, []).append(sample)
        return Dataset(path, "ilsvrc", tuple(Category(k, name.split(",")[0]) for k, name in rows), splits)
    objects = {file.stem: read_xml(file).findall("object") for file in (path / "Annotations").glob("*.xml")}
    classes = sorted({item.findtext("name", "") for items in objects.values() for item in items})
    for listing in (path / "ImageSets" / "Main").glob("*.txt"):
        splits[listing.stem] = [
            _sample(
                path / "JPEGImages" / f"{stem}.jpg",
                [
                    [o.findtext(f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax")]
                    for o in objects[stem]
                ],
                [classes.index(o.findtext("name", "")) for o in objects[stem]],
            )
            for stem in read_lines(listing)
        ]
    return Dataset(path, "voc", tuple(Category(name, name) for name in classes), splits)
