"""The dense protocol at work: the box of every window, beside what those boxes merge into."""

from collections.abc import Sequence

from vggloc.config import TestSettings
from vggloc.core.candidates import Candidates
from vggloc.inference.merging import DEFAULT_THRESHOLD, greedy_merge
from vggloc.report.pictures.marks import Mark, Panel, candidate_marks


def window_panels(candidates: Candidates, settings: TestSettings, answer: Sequence[Mark]) -> list[Panel]:
    """`answer` marks the best merged box, and any true boxes."""
    runners_up: list[Mark] = []
    merged = "merged by consensus into 1"
    if settings.merge == "greedy":
        threshold = settings.merge_threshold or DEFAULT_THRESHOLD
        corners, scores = greedy_merge(candidates.boxes, candidates.weights, threshold)
        runners_up = candidate_marks(corners, scores)[:-1]
        merged = f"merged greedily into {len(corners):,}"
    return [
        Panel(
            candidate_marks(candidates.boxes, candidates.weights),
            f"{len(candidates.boxes):,} candidate boxes",
        ),
        Panel([*runners_up, *answer], merged),
    ]
