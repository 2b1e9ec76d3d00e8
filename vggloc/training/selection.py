"""Which weights to hand back, judged by mean IoU or top-1 accuracy on the held-out images."""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class Selection:
    """Later weights have seen more, so they win unless they are worse by more than chance explains.

    Nothing that scores below the start is ever chosen.
    """

    start: float = 0.0
    peak: list[float] = field(default_factory=list)  # each image's figure, when their mean was highest
    stale: int = 0  # validations since the peak
    step: int = 0  # of the chosen weights

    def chooses(self, figures: np.ndarray, step: int) -> bool:
        if not self.peak:
            self.start, self.peak = float(figures.mean()), figures.tolist()
        gains = figures - self.peak
        self.stale = 0 if gains.mean() > 0 or step == 0 else self.stale + 1
        if not self.stale:
            self.peak = figures.tolist()
        chosen = figures.mean() >= self.start and gains.mean() >= -gains.std() / np.sqrt(len(gains))
        self.step = step if chosen else self.step
        return bool(chosen)
