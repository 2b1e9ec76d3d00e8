"""The stages that may follow the first pass. A preset is a list of them.

Recorded by export: see core/arrays.py.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from vggloc.config import TestSettings
from vggloc.core import boxes, views
from vggloc.core.candidates import Candidates
from vggloc.inference.merging import MergedBox, consensus
from vggloc.inference.search import Pass, Search, Weight

_SAME_OBJECT_IOU = 0.5
_SURE_WEIGHT = 0.1  # of the best candidate, which then expects an IoU of 0.56
_UNSURE_REACH = 1.4  # an unsure box is zoomed in on up to this many times the usual size
_RIVAL_SHARE = 0.25  # of the best candidate's weight, from which another place is looked at too
_WELL_FRAMED_IOU = 0.7
_LEAST_SUPPORT = 0.03


class Stage(ABC):
    calibration_key = ""  # set, if scores mean something else after this stage
    zooms = False  # it needs a head that takes close-ups

    def is_needed(self, search: Search) -> Weight:
        """1 or 0. A stage that is not needed is skipped, also in an export."""
        return 1.0

    @abstractmethod
    def passes(self, search: Search) -> list[Pass]: ...


@dataclass(frozen=True)
class Tiles(Stage):
    """The image in overlapping parts, for objects that are too small to see in the whole."""

    count: int
    zooms = True

    def passes(self, search: Search) -> list[Pass]:
        width, height = search.image.width, search.image.height
        return search.look(
            lambda side: views.tiles(width, height, self.count, side), is_tile=True, class_weight=0.0
        )


class Flip(Stage):
    """Every view so far, flipped."""

    def passes(self, search: Search) -> list[Pass]:
        return [
            Pass(
                each.compiled,
                each.compiled.run(search.image, each.output.view.flip()),
                class_weight=each.class_weight,
            )
            for each in search.passes
        ]


@dataclass(frozen=True)
class Zoom(Stage):
    """A close-up of the best box, if that is small or unsure."""

    below: float  # a box is small if its side is less than this share of the image's
    class_weight: float
    calibration_key, zooms = "zoom", True

    def is_needed(self, search: Search) -> Weight:
        (best,) = search.boxes(search.ranking[:1])
        side = np.sqrt(boxes.area(best.box) / (search.image.width * search.image.height))
        is_unsure = best.candidates.weights.max() < _SURE_WEIGHT
        return (side < self.below * (1 + is_unsure * (_UNSURE_REACH - 1))) * 1.0

    def passes(self, search: Search) -> list[Pass]:
        return _close_up(search, search.boxes(search.ranking[:1])[0].box, self.class_weight)


class ZoomOnRival(Stage):
    """A close-up of the best place that has had none, if the wide views found it nearly as likely."""

    zooms = True

    def is_needed(self, search: Search) -> Weight:
        best = search.wide_boxes(search.ranking[:1])[0].candidates.weights.max()
        return _has_zoomed(search) * (self._unvisited(search).weights.max() > _RIVAL_SHARE * best)

    def passes(self, search: Search) -> list[Pass]:
        return _close_up(search, consensus(self._unvisited(search)), class_weight=0.0)

    def _unvisited(self, search: Search) -> Candidates:
        candidates = search.wide_boxes(search.ranking[:1])[0].candidates
        for each in search.close_ups:
            overlap = boxes.iou(candidates.boxes, each.target)
            candidates = candidates.weighted(1 - each.gate * np.clip((overlap - 0.05) / 0.15, 0, 1))
        return candidates


@dataclass(frozen=True)
class ZoomAgain(Stage):
    """A flipped close-up of the best box as it now is, unless the first one framed it well."""

    always: bool
    class_weight: float
    zooms = True

    def is_needed(self, search: Search) -> Weight:
        if self.always or not search.close_ups:
            return _has_zoomed(search)
        overlap = boxes.iou(search.boxes(search.ranking[:1])[0].box, search.close_ups[0].target)
        return _has_zoomed(search) * (overlap < _WELL_FRAMED_IOU)

    def passes(self, search: Search) -> list[Pass]:
        return _close_up(search, search.boxes(search.ranking[:1])[0].box, self.class_weight, flip=True)


class SecondLook(Stage):
    """For a head that has seen no close-ups of background, and so cannot judge whether one is right.

    Two close-ups of the first guess, the second flipped and centred on what the first one found.
    """

    calibration_key, zooms = "second_look", True

    def passes(self, search: Search) -> list[Pass]:
        best = search.ranking[:1]
        target = search.boxes(best)[0].box

        def relevance(wide: MergedBox) -> Weight:
            return boxes.iou(wide.box, target) > _SAME_OBJECT_IOU

        first = search.look(lambda side: [views.close_up(target, side)], relevance=relevance)
        box = search.merge(first, best)[0].box
        return first + search.look(lambda side: [views.close_up(box, side).flip()], relevance=relevance)


def stages_for(settings: TestSettings) -> list[Stage]:
    tiled = (settings.tiles or 1) > 1
    stages: list[Stage] = [Tiles(settings.tiles or 1)] if tiled else []
    stages += [Flip()] if settings.mirror else []
    if not settings.zoom:
        return stages + ([SecondLook()] if settings.second_look else [])
    # Where objects need tiles, the whole image says little about their class.
    zoom = Zoom(2.0 if settings.second_look else settings.zoom, class_weight=4.0 if tiled else 1.0)
    again = ZoomAgain(settings.second_look or tiled, class_weight=8.0 if tiled else 1.0)
    return [*stages, zoom, *[ZoomOnRival()] * (2 if tiled else 1), again]


def _has_zoomed(search: Search) -> Weight:
    return search.close_ups[0].gate if search.close_ups else 0.0


def _close_up(search: Search, target: np.ndarray, class_weight: float, flip: bool = False) -> list[Pass]:
    def relevance(wide: MergedBox) -> Weight:
        """By the wide views' best candidate at the target, against their best anywhere."""
        weights = wide.candidates.weights + 1e-30
        at_target = np.clip((boxes.overlap_of_smaller(wide.candidates.boxes, target) - 0.3) / 0.3, 0, 1)
        support = (weights * at_target).max() / weights.max()
        return np.sqrt(np.maximum(support - _LEAST_SUPPORT, 0) / (1 - _LEAST_SUPPORT))

    def view(side: int) -> list[views.View]:
        return [replace(views.close_up(target, side), flipped=flip)]

    return search.look(view, relevance=relevance, target=target, class_weight=class_weight)
