"""The paper's training on random crops, which its box heads and its classifiers share."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from vggloc.core import boxes
from vggloc.data import augmentation
from vggloc.data.colours import ColourShift
from vggloc.data.training_view import TRAINING_SIDE, by_sample, image_of
from vggloc.media.lazy_image import Resolution
from vggloc.model.backbones.vgg.backbone import windows_of
from vggloc.model.backbones.vgg.winograd import pool5_of
from vggloc.model.heads.head import TaskInputs
from vggloc.model.heads.task import Draw, Task, dropout_mask
from vggloc.system.framework import Tensor, mixed_precision, nn, paddle
from vggloc.system.threads import map_ahead

Example = tuple[np.ndarray, np.ndarray, int]  # the input, its box's code, and its class


class CropTask(Task):
    """With convolutions among `layers`, as `trunk`, crops are cut from pixels, else from cached maps."""

    def __init__(self, layers: nn.LayerDict, inputs: TaskInputs) -> None:
        self.layers, self.settings, self.extract = layers, inputs.settings, inputs.compiled.extract
        self.backbone, self.from_pixels = inputs.compiled.model.backbone, "trunk" in layers
        # A crop's activations and gradients take 300 MB, so a batch goes in pieces.
        self.largest_batch = (4 if paddle.get_device() == "cpu" else 16) if self.from_pixels else 256
        self.views = by_sample([view for view in inputs.views if view.sample.main_object is not None])
        self.colour_shift = None
        if self.from_pixels and (std := self.settings.train.colour_shift):
            self.colour_shift = ColourShift([each[0].sample for each in self.views], std)

    def __len__(self) -> int:
        return len(self.views)

    @abstractmethod
    def criterion(self, outputs: Tensor, codes: np.ndarray, labels: np.ndarray) -> Tensor: ...

    def loss(self, draws: Sequence[Draw]) -> Tensor:
        windows, codes, labels = self.batch(draws)
        dropout = dropout_mask(draws, (2, self.backbone.embedding_size), self.settings.head.dropout)
        return self.criterion(self.outputs(windows, paddle.to_tensor(dropout)), codes, labels)

    def batch(self, draws: Sequence[Draw]) -> tuple[Tensor, np.ndarray, np.ndarray]:
        """FC6's inputs, the codes of their boxes, and their classes."""
        examples = map_ahead(self._crop if self.from_pixels else self._window, draws)
        inputs, codes, labels = map(np.array, zip(*examples, strict=True))
        windows = paddle.to_tensor(inputs)
        if self.from_pixels:
            with mixed_precision():
                windows = pool5_of(self.layers.trunk, windows).flatten(1).astype("float32")
        return windows, codes, labels

    def outputs(self, windows: Tensor, dropout: Tensor) -> Tensor:
        return self.layers.head(windows, dropout)

    def _crop(self, draw: Draw) -> Example:
        (index, random), scale, side = draw, self.settings.train.scale, self.backbone.input_size
        sample = self.views[index][0].sample
        corners, labels = sample.boxes[~sample.ignored], sample.labels[~sample.ignored]
        whole = augmentation.randomly_scaled(sample, scale, random)
        view, item = augmentation.random_crop(whole, corners, side, random)
        pixels = image_of(sample, Resolution(max(TRAINING_SIDE, *scale))).pixels(view)
        pixels = pixels + self.colour_shift.draw(random) if self.colour_shift else pixels
        return (
            pixels,
            boxes.encode_in_window(view.from_image(corners[item]), (0, 0, side, side)),
            labels[item],
        )

    def _window(self, draw: Draw) -> Example:
        index, random = draw
        chosen = self.views[index][random.integers(len(self.views[index]))]
        sample, windows = chosen.sample, self.backbone.windows(chosen.view)
        corners, labels = chosen.boxes[~sample.ignored], sample.labels[~sample.ignored]
        window, item = augmentation.pick_window(windows, corners, random)
        maps = windows_of(self.extract(image_of(sample), chosen.view)["pool5"])
        inputs = maps[divmod(window, maps.shape[1])].astype(np.float32).ravel()
        return inputs, boxes.encode_in_window(corners[item], windows[window]), labels[item]
