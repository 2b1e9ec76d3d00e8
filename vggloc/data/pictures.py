"""An image whose size is known, and which is decoded only if its pixels turn out to be needed."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from vggloc.data.dataset import Sample
from vggloc.data.images import Photo, read_photo
from vggloc.data.views import View

TRAINING_SIDE = 512  # large JPEGs are decoded at a reduced size, down to this


class Picture:
    def __init__(self, width: int, height: int, decode: Callable[[], Photo]) -> None:
        self.width, self.height, self._decode = width, height, decode
        self._photo: Photo | None = None

    @staticmethod
    def of(photo: Photo) -> "Picture":
        return Picture(photo.width, photo.height, lambda: photo)

    def pixels(self, view: View) -> np.ndarray:
        self._photo = self._photo or self._decode()
        return view.render(self._photo)


class SamplePicture(Picture):
    def __init__(self, sample: Sample, min_side: int | None = TRAINING_SIDE) -> None:
        super().__init__(sample.width, sample.height, lambda: read_photo(sample.path, min_side))
        self.path, self.min_side = sample.path, min_side


def content_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
