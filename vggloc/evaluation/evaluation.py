"""One model on one split, under each protocol that was run."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from vggloc.core.results import Category
from vggloc.evaluation.class_scoring import ClassifierEvaluation
from vggloc.evaluation.outcomes import Outcome
from vggloc.evaluation.published import PublishedError
from vggloc.evaluation.scoring import Scores


@dataclass(frozen=True)
class Evaluation:
    model: str
    data: str
    split: str
    classes: Sequence[Category]
    outcomes: dict[str, list[Outcome]]  # by the protocol's name
    scores: dict[str, Scores]
    left_out: int = 0  # images that the model trained on
    coco: dict[str, float] | None = None
    classification: ClassifierEvaluation | None = None  # set when only classes are scored
    published: dict[str, PublishedError] = field(default_factory=dict)  # by protocol, for SCR and PCR

    def to_dict(self) -> dict[str, Any]:
        """What `eval --json` prints."""
        header = {"model": self.model, "data": self.data, "split": self.split, "left_out": self.left_out}
        protocols = {name: scores.to_dict() for name, scores in self.scores.items()}
        if "dense" in protocols:  # the manual promises these two keys, even without guesses
            protocols["dense"] = {"top1_error": None, "top5_error": None} | protocols["dense"]
        for name, figure in self.published.items():
            protocols[name]["published"] = asdict(figure)
        if self.classification:
            protocols["classify"] = self.classification.to_dict()
        return header | protocols | ({"coco": self.coco} if self.coco else {})
