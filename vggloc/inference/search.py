"""The passes made over one image so far, and what they add up to.

Recorded by export: see core/arrays.py.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from vggloc.core import boxes
from vggloc.core.arrays import only_if
from vggloc.core.candidates import Candidates, union
from vggloc.core.results import MAX_GUESSES
from vggloc.core.views import View
from vggloc.inference.merging import MergedBox
from vggloc.media.lazy_image import LazyImage
from vggloc.model.compiled import CompiledModel, ViewOutput
from vggloc.model.heads.head import BoxHead

Weight = Any  # a number from 0 to 1, which may be a recorded one
_CLOSE_UP_SHARE = 0.7  # of their weight, the wide views give up this much to a close-up
_NO_TILE_SIDE, _TILE_SIDE_FADE = 0.7, 0.35


@dataclass(eq=False)
class Pass:
    """One model's look at one view."""

    compiled: CompiledModel
    output: ViewOutput
    # Of a close-up: how far it shows a class's object, given what the wide views found for that class.
    relevance: Callable[[MergedBox], Weight] | None = None
    target: Any = None  # of a close-up: the box that it is centred on
    is_tile: bool = False
    class_weight: float = 1.0
    gate: Weight = 1.0  # 0 in an exported graph, if the image did not need this pass
    _proposed: dict[int | None, Candidates] = field(default_factory=dict)

    def candidates(self, labels: Sequence[int]) -> list[Candidates]:
        head = head_of(self.compiled)
        keys = [label if head.depends_on_class else None for label in labels]
        missing = {key: label for key, label in zip(keys, labels, strict=True) if key not in self._proposed}
        if missing:
            proposed = head.propose(self.compiled, self.output, list(missing.values()))
            self._proposed.update(zip(missing, map(self._weighted, proposed), strict=True))
        return [self._proposed[key] for key in keys]

    def _weighted(self, candidates: Candidates) -> Candidates:
        if not self.is_tile:
            return candidates.weighted(self.gate)
        # A box that fills much of a tile is likely a part of an object, which the whole view sees better.
        view = self.output.view
        side = boxes.sizes(view.from_image(candidates.boxes)).max(axis=-1) / view.width
        return candidates.weighted(self.gate * np.clip((_NO_TILE_SIDE - side) / _TILE_SIDE_FADE, 0, 1))


class Search:
    def __init__(
        self, image: LazyImage, models: Sequence[CompiledModel], merge: Callable[[Candidates], MergedBox]
    ) -> None:
        self.image, self.models, self._merge = image, models, merge
        self.passes: list[Pass] = []
        self.gate: Weight = 1.0  # of the passes that are made from now on
        self._merged: dict[tuple[object, ...], MergedBox] = {}  # classes may share their candidates

    def add(self, passes: Sequence[Pass]) -> None:
        """Updates `probabilities`, and `ranking`: the classes to guess, best first."""
        for each in passes:
            each.gate = self.gate
        self.passes += passes
        self.probabilities = self.mean(lambda each: each.output.probabilities)
        count = len(self.models[0].model.metadata.classes)
        order = np.argsort(-self.probabilities[:count], kind="stable")
        self.ranking: list[int] = [order[place].item() for place in range(min(count, MAX_GUESSES))]

    @property
    def close_ups(self) -> list[Pass]:
        return [each for each in self.passes if each.relevance]

    def mean(self, value_of: Callable[[Pass], np.ndarray]) -> np.ndarray:
        """Over the passes, each by its weight in naming the class."""
        weighted = [(each, each.class_weight * each.gate) for each in self.passes if each.class_weight]
        total = np.stack([value_of(each) * weight for each, weight in weighted]).sum(axis=0)
        return total / sum(weight for _, weight in weighted)

    def look(self, views_for: Callable[[int], Sequence[View]], **fields: Any) -> list[Pass]:
        """Passes over square views of that side, by each model that takes close-ups, with these fields."""
        return [
            Pass(each, self._run(each, view, close_up="relevance" in fields), **fields)
            for each in self.models
            if head_of(each).takes_close_ups
            for view in views_for(each.model.backbone.input_size)
        ]

    def _run(self, compiled: CompiledModel, view: View, close_up: bool) -> ViewOutput:
        """Where a graph skips the backbone, the first view's features stand in, and get no weight."""
        first = next(each.output for each in self.passes if each.compiled is compiled)
        features = only_if(self.gate, lambda: compiled.extract(self.image, view), first.features)
        return compiled.output(self.image, view, features, close_up)

    def merge(self, passes: Sequence[Pass], labels: Sequence[int]) -> list[MergedBox]:
        """Each class's box from these passes alone."""
        found = list(zip(*(each.candidates(labels) for each in passes), strict=True))
        for parts in found:
            self._merged[parts] = self._merged.get(parts) or self._merge(union(parts))
        return [self._merged[parts] for parts in found]

    def wide_boxes(self, labels: Sequence[int]) -> list[MergedBox]:
        return self.merge([each for each in self.passes if not each.relevance], labels)

    def boxes(self, labels: Sequence[int]) -> list[MergedBox]:
        """Each class's box from every pass. A close-up counts as far as it shows that class's object."""
        wide, close = self.wide_boxes(labels), self.close_ups
        if not close:
            return wide
        found = list(zip(wide, *(each.candidates(labels) for each in close), strict=True))
        for far, *near in (parts for parts in found if parts not in self._merged):
            shares = [each.relevance(far) for each in close if each.relevance]
            taken = np.stack([share * each.gate for share, each in zip(shares, close, strict=True)]).max()
            parts = [each.weighted(share) for each, share in zip(near, shares, strict=True)]
            parts.append(far.candidates.weighted(1 - taken * _CLOSE_UP_SHARE))
            self._merged[(far, *near)] = replace(self._merge(union(parts)), wide=far.candidates)
        return [self._merged[parts] for parts in found]


def head_of(compiled: CompiledModel) -> BoxHead:
    return cast(BoxHead, compiled.model.head)
