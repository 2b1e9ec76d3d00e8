"""From a picture to classes and boxes: the one path of prediction, evaluation and validation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vggloc import boxes
from vggloc.config import TestSettings
from vggloc.data import views
from vggloc.data.pictures import Picture
from vggloc.inference import merging
from vggloc.inference.merging import Candidates
from vggloc.inference.network import Look, Network
from vggloc.inference.scores import box_evidence, guess_scores
from vggloc.results import Guess

MAX_GUESSES = 5
_SAME_OBJECT_IOU = 0.5
_FIRST_LOOK_WEIGHT = 0.3  # beside the close-ups


@dataclass(frozen=True, eq=False)
class Finding:
    box: np.ndarray
    candidates: Candidates


@dataclass(frozen=True, eq=False)
class Answer:
    probabilities: np.ndarray  # of the classifier's outputs
    ranking: list[int]  # the classes to guess, best first
    findings: dict[int, Finding]  # for those, and for the class that was asked for

    def evidence(self, label: int) -> np.ndarray:
        finding = self.findings[label]
        return box_evidence(finding.candidates, finding.box, self.probabilities[label])


class Pipeline:
    """With several networks, their class probabilities are averaged and their candidates pooled."""

    def __init__(self, networks: Sequence[Network], settings: TestSettings) -> None:
        self.networks, self.settings, self.about = networks, settings, networks[0].about
        self.voting = [network for network in networks if network.about.head == "vote"]
        self.looks_twice = settings.second_look and bool(self.voting)
        for network in networks:
            network.compile()

    @property
    def min_side(self) -> int:
        """Decoding an image any larger than this gains nothing."""
        sides = [side for network in self.networks for side in self._scales(network)]
        return max([views.CROP * (1 + self.looks_twice), *sides])

    def dense(self, picture: Picture, asked: int | None = None) -> Answer:
        """Every view that the settings name. `asked` gets a box too, and changes no other."""
        looks = []
        for network in self.networks:
            seen = [views.scaled(picture.width, picture.height, side) for side in self._scales(network)]
            seen = seen or [views.squeezed(picture.width, picture.height)]
            seen += [view.mirror() for view in seen if self.settings.mirror]
            looks += [(network, network.look(picture, view)) for view in seen]
        answer = self._answer(picture, looks, asked)
        return self._look_again(picture, looks, answer, asked) if self.looks_twice else answer

    def single_view(self, picture: Picture, asked: int | None = None) -> Answer:
        """The paper's first protocol: the central crop, or for the voting head the whole image once."""
        looks = []
        for network in self.networks:
            view = views.squeezed(picture.width, picture.height)
            if network not in self.voting:
                view = views.scaled(picture.width, picture.height, network.about.scale).central_crop()
            looks.append((network, network.look(picture, view)))
        return self._answer(picture, looks, asked)

    def guesses(self, answer: Answer) -> tuple[Guess, ...]:
        about = self.about
        calibration = about.second_look_calibration if self.looks_twice else about.calibration
        evidence = np.array([answer.evidence(label) for label in answer.ranking])
        scores = guess_scores(answer.probabilities, answer.ranking, evidence, calibration)
        return tuple(
            Guess(
                about.classes[label].name,
                about.classes[label].id,
                score,
                boxes.as_box(answer.findings[label].box),
            )
            for label, score in zip(answer.ranking, scores.tolist(), strict=True)
        )

    def merged(self, picture: Picture, candidates: Candidates) -> Finding:
        corners = boxes.clip(candidates.boxes, picture.width, picture.height)
        candidates = Candidates(corners, candidates.weights, candidates.side_weights)
        if self.settings.merge == "consensus":
            return Finding(merging.consensus(candidates), candidates)
        threshold = self.settings.merge_threshold or merging.DEFAULT_THRESHOLD
        return Finding(merging.greedy_merge(corners, candidates.weights, threshold)[0][0], candidates)

    def _scales(self, network: Network) -> Sequence[int]:
        own = network.about.test.scales or [network.about.scale]
        return () if network in self.voting else self.settings.scales or own

    def _answer(self, picture: Picture, looks: Sequence[tuple[Network, Look]], asked: int | None) -> Answer:
        probabilities = np.mean([look.probabilities for _, look in looks], axis=0)
        ranking = self._ranking(probabilities)
        labels = ranking + [label for label in [asked] if label is not None and label not in ranking]
        return Answer(probabilities, ranking, self._find(picture, looks, labels))

    def _ranking(self, probabilities: np.ndarray) -> list[int]:
        return np.argsort(-probabilities[: len(self.about.classes)], kind="stable")[:MAX_GUESSES].tolist()

    def _find(
        self, picture: Picture, looks: Sequence[tuple[Network, Look]], labels: list[int]
    ) -> dict[int, Finding]:
        proposals = [network.propose(look, labels) for network, look in looks]
        findings: dict[int, Finding] = {}
        merged_already: dict[tuple[Candidates, ...], Finding] = {}  # an unguided head has one box for all
        for label, parts in zip(labels, zip(*proposals, strict=True), strict=True):
            findings[label] = merged_already.get(parts) or self.merged(picture, merging.union(parts))
            merged_already[parts] = findings[label]
        return findings

    def _look_again(
        self, picture: Picture, looks: list[tuple[Network, Look]], first: Answer, asked: int | None
    ) -> Answer:
        """Two close-ups of the first guess, the second mirrored and centred on what the first one found."""
        leader = first.ranking[0]
        target = box = first.findings[leader].box
        close: list[tuple[Network, Look]] = []
        for mirrored in (False, True):
            if close:
                box = self._find(picture, close, [leader])[leader].box
            view = views.close_up(box).mirror() if mirrored else views.close_up(box)
            close += [(network, network.look(picture, view, close_up=True)) for network in self.voting]

        probabilities = np.mean([look.probabilities for _, look in looks + close], axis=0)
        ranking = self._ranking(probabilities)
        labels = list(dict.fromkeys([*ranking, leader if asked is None else asked]))
        findings = dict(first.findings)
        if unseen := [label for label in labels if label not in findings]:
            findings |= self._find(picture, looks, unseen)
        if same_object := [
            label for label in labels if boxes.iou(findings[label].box, target) > _SAME_OBJECT_IOU
        ]:
            for label, closer in self._find(picture, close, same_object).items():
                far = findings[label].candidates
                far = Candidates(far.boxes, far.weights * _FIRST_LOOK_WEIGHT, far.side_weights)
                findings[label] = self.merged(picture, merging.union([closer.candidates, far]))
        return Answer(probabilities, ranking, findings)
