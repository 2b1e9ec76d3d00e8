import json

import numpy as np
import pytest
from PIL import Image

from vggloc.data.loading import load_dataset


class Folder:
    """Builds a small data set on disk, and reads it back as plain values."""

    def __init__(self, root):
        self.root = root
        self._photos = 0

    def __truediv__(self, name):
        return self.root / name

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = json.dumps(content) if isinstance(content, dict | list) else content
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def photos(self, *names, size=(100, 50), orientation=1):
        """Each is a different picture. `size` is that of the stored pixels."""
        for name in names:
            self._photos += 1
            cells = np.random.default_rng(self._photos).integers(0, 256, (4, 4, 3), np.uint8)
            exif = Image.Exif()
            exif[0x0112] = orientation
            path = self.write(name, b"")
            Image.fromarray(cells).resize(size).save(path, exif=exif)
        return path

    def voc(self, name, *objects, image="", size=(100, 50)):
        """An object is a class, four corners and, if wanted, more XML."""
        items = "".join(
            f"<object><name>{label}</name>{''.join(more)}<bndbox><xmin>{x0}</xmin><ymin>{y0}</ymin>"
            f"<xmax>{x1}</xmax><ymax>{y1}</ymax></bndbox></object>"
            for label, x0, y0, x1, y1, *more in objects
        )
        stated = "<size><width>{}</width><height>{}</height></size>".format(*size) if size else ""
        return self.write(name, f"<annotation><filename>{image}</filename>{stated}{items}</annotation>")

    def load(self, name=".", images=None):
        return load_dataset(self.root / name, images and self.root / images)

    def boxes(self, dataset=None):
        """By image, its class and corners for each box; those that are ignored end in "ignored"."""
        dataset = dataset or self.load()
        return {
            self.name(sample): [
                (dataset.classes[label].name, *box, *["ignored"] * ignored)
                for label, box, ignored in zip(
                    sample.labels, sample.boxes.tolist(), sample.ignored.tolist(), strict=True
                )
            ]
            for sample in dataset.distinct_samples
        }

    def splits(self, dataset=None):
        return {k: [self.name(s) for s in samples] for k, samples in (dataset or self.load()).splits.items()}

    def kinds(self, dataset=None):
        return sorted(problem.kind for problem in (dataset or self.load()).problems)

    def name(self, sample):
        return sample.path.relative_to(self.root).as_posix()


@pytest.fixture
def folder(tmp_path):
    # Deep enough that no search for images leaves the test's own folder.
    root = tmp_path.resolve() / "home" / "work" / "data"
    root.mkdir(parents=True)
    return Folder(root)
