"""Recognising the names of splits in the names of files and folders."""

import re
from collections.abc import Sequence

_SPELLINGS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
    "trainval": "trainval",
}
ORDER = ("train", "trainval", "val", "test")


def normal_split_name(name: str) -> str:
    """`valid` is val and `train2017` is train. Other names stay, in lower case."""
    name = name.strip().lower()
    return _SPELLINGS.get(name.rstrip("0123456789"), name)


def split_named_in(parts: Sequence[str]) -> str | None:
    """The split that the innermost of a path's parts names, as `instances_val2017` or `train_labels` do."""
    for part in reversed(parts):
        named = {_SPELLINGS[word] for word in re.findall("[a-z]+", part.lower()) if word in _SPELLINGS}
        if named == {"train", "val"}:
            return "trainval"
        if len(named) == 1:
            return named.pop()
    return None


def overlap_is_a_leak(first: str, second: str) -> bool:
    """VOC's trainval is meant to repeat train and val."""
    return first != second and {first, second} not in ({"trainval", "train"}, {"trainval", "val"})
