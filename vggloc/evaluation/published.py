"""The paper's localization errors, and which of them a model should be compared with."""

from collections.abc import Sequence
from dataclasses import dataclass

DATA = "all 50,000 validation images of ILSVRC-2012"


@dataclass(frozen=True)
class Setup:
    """How a model was trained and is tested, in the paper's terms."""

    head: str
    tunes_all_layers: bool
    scale: int  # S
    test_scales: tuple[int, ...]  # Q


@dataclass(frozen=True)
class PublishedError:
    metric: str  # the attribute of `Scores` that it compares with
    error: float
    setup: str
    matches: bool  # False if the paper has no row for the model's head and layers, and this is the closest


def published_error(protocol: str, setups: Sequence[Setup]) -> PublishedError | None:
    """For one model, or a fusion of several. None unless they all have one of the paper's heads."""
    if any(each.head not in ("scr", "pcr") for each in setups):
        return None
    first = setups[0]
    if protocol == "gt-class":
        if first.head == "scr":
            error, setup = 0.364, "SCR, FC layers tuned"
        elif first.tunes_all_layers:
            error, setup = 0.331, "PCR, all layers tuned"
        else:
            error, setup = 0.343, "PCR, FC layers tuned"
        matches = len(setups) == 1 and not (first.head == "scr" and first.tunes_all_layers)
        return PublishedError("localization_error", error, setup, matches)

    if len(setups) > 1:
        error, scales = 0.269, "a fusion of the S = 256 and S = 384 models"
    elif abs(first.scale - 256) <= abs(first.scale - 384):
        error, scales = 0.295, "S = Q = 256"
    elif len(first.test_scales) == 1:
        error, scales = 0.282, "S = Q = 384"
    else:
        error, scales = 0.275, "S = 384, Q = 352 and 384"
    matches = all(each.head == "pcr" and each.tunes_all_layers for each in setups)
    return PublishedError("top5_error", error, f"PCR, all layers tuned, {scales}", matches)
