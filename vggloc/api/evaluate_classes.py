"""Scoring a classifier on labelled images."""

from collections.abc import Sequence

import numpy as np

from vggloc.data.dataset import Dataset, Sample
from vggloc.data.pictures import SamplePicture
from vggloc.data.splits import training_split
from vggloc.evaluation.class_scoring import ClassificationScores, score_classes
from vggloc.inference import team
from vggloc.inference.classifier import Classifier
from vggloc.progress import track
from vggloc.threads import map_ahead


def classification_scores(
    classifier: Classifier, dataset: Dataset, samples: Sequence[Sample], shared: bool
) -> ClassificationScores:
    """With `shared`, the whole team is at it."""

    def probabilities(sample: Sample) -> np.ndarray:
        whole, main = np.array([0, 0, sample.width, sample.height]), sample.main_object
        picture = SamplePicture(sample, classifier.min_side)
        return classifier.probabilities(picture, whole if main is None else sample.boxes[main]).astype(
            np.float32
        )

    own = team.share(samples) if shared else samples
    rows = list(track(map_ahead(probabilities, own), "Scoring (classes)", len(own)))
    if shared and team.size() > 1:
        rows = team.joined([row.tolist() for row in rows])
    training = dataset.splits.get(training_split(dataset) or "", samples)
    return score_classes(samples, np.array(rows), dataset.classes, classifier.classes, training)
