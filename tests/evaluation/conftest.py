from pathlib import Path

import numpy as np
import pytest

from vggloc.data.dataset import Sample


@pytest.fixture
def sample():
    """Makes a 100x100 sample from objects given as (label, box), or (label, box, "ignored")."""

    def make(*objects, name="a.jpg"):
        boxes = np.array([each[1] for each in objects], dtype=float).reshape(-1, 4)
        labels = np.array([each[0] for each in objects], dtype=int)
        return Sample(
            Path(name), 100, 100, boxes, labels, np.array([len(each) > 2 for each in objects], bool)
        )

    return make
