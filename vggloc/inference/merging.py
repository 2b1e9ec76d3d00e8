"""From many candidate boxes of one class to one box."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vggloc import boxes

DEFAULT_THRESHOLD = 1.0
_VOTERS = 96  # the weights of the rest are too small to matter
_AGREEING_IOU = 0.6


@dataclass(frozen=True, eq=False)
class Candidates:
    boxes: np.ndarray  # [candidates, 4], in the image
    weights: np.ndarray  # [candidates], from 0 to 1
    side_weights: np.ndarray  # [candidates, 4]: how sure each is of each of its sides


def union(parts: Sequence[Candidates]) -> Candidates:
    fields = zip(*((part.boxes, part.weights, part.side_weights) for part in parts), strict=True)
    return Candidates(*map(np.concatenate, fields))


def consensus(candidates: Candidates) -> np.ndarray:
    """The weighted mean of the boxes that agree most. Of two objects it picks one, not their average."""
    voters = np.argsort(-candidates.weights, kind="stable")[:_VOTERS]
    corners, weights = candidates.boxes[voters], candidates.weights[voters]
    overlaps = boxes.iou(corners[:, None], corners[None])
    np.fill_diagonal(overlaps, 1)
    agreeing = overlaps[np.argmax((overlaps * weights).sum(axis=1))] > _AGREEING_IOU
    votes = (weights[:, None] * candidates.side_weights[voters])[agreeing] + 1e-30
    return np.average(corners[agreeing], axis=0, weights=votes)


def match_score(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """0 for the same box: the distance between centres over the mean diagonal, plus 1 - IoU."""
    distance = np.linalg.norm(boxes.centres(first) - boxes.centres(second), axis=-1)
    diagonals = np.linalg.norm(boxes.sizes(first), axis=-1) + np.linalg.norm(boxes.sizes(second), axis=-1)
    return distance / np.maximum(diagonals / 2, 1e-9) + 1 - boxes.iou(first, second)


def greedy_merge(corners: np.ndarray, scores: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """OverFeat's merge: average the closest pair until none is within the threshold. Best box first.

    Scores add up, and weigh the average, so that a merged box counts for all that went into it.
    """
    corners, scores = np.array(corners, float), np.array(scores, float) + 1e-30
    alive = np.ones(len(corners), bool)
    match = match_score(corners[:, None], corners[None])
    np.fill_diagonal(match, np.inf)
    while match.min() <= threshold:
        pair = list(np.unravel_index(np.argmin(match), match.shape))
        kept, gone = pair
        corners[kept] = scores[pair] @ corners[pair] / scores[pair].sum()
        scores[kept] += scores[gone]
        alive[gone] = False
        match[kept] = match[:, kept] = np.where(alive, match_score(corners[kept], corners), np.inf)
        match[gone] = match[:, gone] = match[kept, kept] = np.inf
    order = np.argsort(-scores[alive], kind="stable")
    return corners[alive][order], scores[alive][order]
