"""From an image to classes and boxes: the one path of prediction, evaluation, validation and export.

Recorded by export: see core/arrays.py.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from vggloc.config import TestSettings
from vggloc.core import boxes, views
from vggloc.core.arrays import may_hold
from vggloc.core.errors import InputError
from vggloc.core.results import Guess
from vggloc.inference.merging import MergedBox, merge
from vggloc.inference.refinement import Stage, stages_for
from vggloc.inference.scores import box_chance, box_evidence, familiarity, guess_scores, nearest_similarity
from vggloc.inference.search import Pass, Search, Weight, head_of
from vggloc.media.lazy_image import LazyImage, Resolution
from vggloc.model.compiled import CompiledModel
from vggloc.model.heads.head import BoxHead
from vggloc.model.metadata import Calibration
from vggloc.model.model import Model
from vggloc.model.tensors import part


@dataclass(frozen=True, eq=False)
class RawPrediction:
    probabilities: np.ndarray  # of the classifier's outputs
    ranking: list[int]  # the classes to guess, best first
    merged: dict[int, MergedBox]  # for those, and for the class that was asked for
    familiarity: Weight = 1.0
    passes: int = 1  # through a backbone

    def evidence(self, label: int) -> np.ndarray:
        return box_evidence(self.merged[label], self.probabilities[label])


class Pipeline:
    """With several models, their class probabilities are averaged and their candidates pooled.

    With `full_size`, large JPEGs are not decoded at a reduced size, so that the boxes are an export's.
    """

    def __init__(self, models: Sequence[CompiledModel], settings: TestSettings, full_size: bool) -> None:
        self.models, self.settings, self.metadata = models, settings, models[0].model.metadata
        can_zoom = any(head_of(each).takes_close_ups for each in models)
        self.stages = [stage for stage in stages_for(settings) if can_zoom or not stage.zooms]
        self.calibration_key = "+".join(dict.fromkeys(filter(None, (s.calibration_key for s in self.stages))))
        input_size = max(each.model.backbone.input_size for each in models)
        sides = [side for each in models for side in head_of(each).scales(each.model, settings)]
        zooms = any(stage.zooms for stage in self.stages)
        # Without `zoom`, the close-ups of a second look come from pixels that were decoded twice as large.
        least = max([input_size * (2 if zooms and not settings.zoom else 1), *sides])
        self.resolution = Resolution(None if full_size else least, zooms and bool(settings.zoom))
        novelty = part(models[0].model.weights, "novelty") if settings.novelty else {}
        self._novelty = {name: values.astype(np.float32) for name, values in novelty.items()}

    def dense(self, image: LazyImage, asked: int | None = None) -> RawPrediction:
        """Every view and stage that the settings name. `asked` gets a box too, and changes no other."""

        def first_views(head: BoxHead, model: Model) -> list[views.View]:
            scaled = [
                views.scaled(image.width, image.height, side) for side in head.scales(model, self.settings)
            ]
            return scaled or [head.single_view(model, image)]

        return self._run(image, first_views, self.stages, asked)

    def single_view(self, image: LazyImage, asked: int | None = None) -> RawPrediction:
        """The paper's first protocol: the central crop, or for the voting head the whole image once."""
        return self._run(image, lambda head, model: [head.single_view(model, image)], [], asked)

    @property
    def calibration(self) -> Calibration:
        return self.metadata.calibration_for(self.calibration_key)

    def scores(self, raw: RawPrediction) -> np.ndarray:
        evidence = np.stack([raw.evidence(label) for label in raw.ranking])
        return guess_scores(raw.probabilities, raw.ranking, evidence, self.calibration) * raw.familiarity

    def box_score(self, raw: RawPrediction) -> float:
        """The chance that the first box is right, whatever its class."""
        evidence = box_evidence(raw.merged[raw.ranking[0]], class_probability=1.0)
        return float(box_chance(evidence, np.array(self.calibration.box)) * raw.familiarity)

    def guesses(self, raw: RawPrediction) -> tuple[Guess, ...]:
        classes = self.metadata.classes
        return tuple(
            Guess(classes[label].name, classes[label].id, score, boxes.as_box(raw.merged[label].box))
            for label, score in zip(raw.ranking, self.scores(raw).tolist(), strict=True)
        )

    def _run(
        self,
        image: LazyImage,
        first_views: Callable[[BoxHead, Model], list[views.View]],
        stages: Sequence[Stage],
        asked: int | None,
    ) -> RawPrediction:
        search = Search(image, self.models, partial(merge, self.settings, image.width, image.height))
        seen = [(each, view) for each in self.models for view in first_views(head_of(each), each.model)]
        search.add([Pass(each, each.run(image, view)) for each, view in seen])
        search.wide_boxes(search.ranking)  # most images need no other boxes, and one call is quicker than two
        for stage in stages:
            search.gate = stage.is_needed(search)
            if may_hold(search.gate):
                search.add(stage.passes(search))
        labels = search.ranking if asked is None or asked in search.ranking else [*search.ranking, asked]
        merged = dict(zip(labels, search.boxes(labels), strict=True))
        return RawPrediction(
            search.probabilities, search.ranking, merged, self._familiarity(search), len(search.passes)
        )

    def _familiarity(self, search: Search) -> Weight:
        if not self._novelty or len(self.models) > 1:  # each model's prototypes suit only its own backbone
            return 1.0

        def similarity(each: Pass) -> np.ndarray:
            embedding = each.output.features["embedding"].astype(np.float32)
            return nearest_similarity(embedding, self._novelty["prototypes"]).mean()

        return familiarity(search.mean(similarity), float(self._novelty["threshold"][0]))


def check_finds_boxes(models: Sequence[Model]) -> None:
    for model in models:
        if not isinstance(model.head, BoxHead):
            raise InputError(f"{model.name} is a classifier, and predicts no boxes: use `vggloc classify`")
