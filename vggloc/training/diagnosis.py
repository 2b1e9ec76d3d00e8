"""Naming the commonest failure of box regression."""

import logging
from collections.abc import Sequence

import numpy as np

from vggloc.evaluation.outcomes import Outcome

logger = logging.getLogger(__name__)

_FEWEST_IMAGES = 5
_LEAST_SPREAD = 0.25  # of the true boxes' own


def warn_of_one_box(outcomes: Sequence[Outcome]) -> None:
    pairs = [
        np.array([outcome.true_class_box, sample.boxes[sample.main_object]])
        / ([sample.width, sample.height] * 2)
        for outcome in outcomes
        if (sample := outcome.sample).main_object is not None
    ]
    if len(pairs) >= _FEWEST_IMAGES:
        predicted, true = np.std(pairs, axis=0).mean(axis=1)
        if predicted < _LEAST_SPREAD * true:
            logger.warning(
                "this model gives nearly the same box for every image: it has not learned to look. "
                "Train for longer, see the labels with `vggloc check --sheet`, or use the default recipe"
            )
