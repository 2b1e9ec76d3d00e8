"""Uncertainty and ranking figures."""

import math
from collections.abc import Sequence

import numpy as np

Z_95 = 1.959964
Interval = tuple[float, float]


def wilson_interval(rate: float, count: int) -> Interval:
    """The 95% interval of a proportion. Wilson's also holds near 0 or 1 and on few images."""
    if not count:
        return 0.0, 1.0
    prior = Z_95**2 / count
    centre = (rate + prior / 2) / (1 + prior)
    margin = Z_95 * math.sqrt(rate * (1 - rate) / count + prior / (4 * count)) / (1 + prior)
    return max(centre - margin, 0.0), min(centre + margin, 1.0)


def paired_difference(first: Sequence[bool], second: Sequence[bool]) -> tuple[float, Interval]:
    """How much more often `second` holds than `first` on the same images, and the 95% interval of that.

    Only the images on which they differ count. Agresti and Min's half a pair in each of the four cells
    keeps the interval honest where there are few of those.
    """
    changes = np.subtract(second, first, dtype=int)
    count, gained, lost = len(changes) + 2, (changes > 0).sum() + 0.5, (changes < 0).sum() + 0.5
    centre = (gained - lost) / count
    margin = Z_95 * math.sqrt(gained + lost - (gained - lost) ** 2 / count) / count
    return float(changes.mean()), (max(centre - margin, -1.0), min(centre + margin, 1.0))


def auroc(right_scores: Sequence[float], wrong_scores: Sequence[float]) -> float | None:
    """The chance that a right guess outscores a wrong one, with ties as half.

    scikit-learn has this too, but takes longer to import than a small evaluation takes to run.
    """
    if not right_scores or not wrong_scores:
        return None
    wrong = np.sort(wrong_scores)
    beaten = np.searchsorted(wrong, right_scores, "left") + np.searchsorted(wrong, right_scores, "right")
    return float(beaten.mean() / 2 / len(wrong))
