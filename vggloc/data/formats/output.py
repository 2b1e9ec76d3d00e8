"""What the writers of labels take."""

from collections.abc import Sequence
from typing import NamedTuple

from vggloc.core.results import Category
from vggloc.data.dataset import Sample
from vggloc.data.formats.records import DECIMALS

SPLIT_JOINER = "+"  # between the names of an image's splits, where one field holds them all


class OutputImage(NamedTuple):
    """An image to write."""

    sample: Sample
    image: str  # its path from the images' folder, with forward slashes
    stem: str  # the same for its label file, without the suffix
    splits: tuple[str, ...]
    score: float | None = None  # set if its boxes are a model's

    def shapes(self, names: Sequence[str]) -> list[tuple[str, list[float], bool]]:
        """Class name, corners and whether it is ignored, for each box."""
        sample = self.sample
        objects = zip(sample.labels.tolist(), sample.boxes.tolist(), sample.ignored.tolist(), strict=True)
        return [(names[label], list(map(tidy, box)), ignored) for label, box, ignored in objects]


def tidy(value: float) -> float:
    """The number to write: whole ones have no decimal point, which many tools insist on."""
    if float(value).is_integer():  # rounding is slow
        return int(value)
    rounded = round(float(value), DECIMALS)
    return int(rounded) if rounded.is_integer() else rounded


def entries_by_split(entries: Sequence[OutputImage]) -> dict[str, list[OutputImage]]:
    splits: dict[str, list[OutputImage]] = {}
    for entry in entries:
        for split in entry.splits:
            splits.setdefault(split, []).append(entry)
    return splits


def distinct_names(classes: Sequence[Category]) -> list[str]:
    """The names, with the id added to a repeated one: ILSVRC has two classes called "crane"."""
    first = {category.name.casefold(): category for category in reversed(classes)}
    return [
        category.name if first[category.name.casefold()] is category else f"{category.name} ({category.id})"
        for category in classes
    ]
