"""The layers of SCR and PCR, their start and their loss."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from vggloc.config import TrainSettings
from vggloc.core import boxes
from vggloc.model.backbones.vgg.architecture import Architecture
from vggloc.model.backbones.vgg.backbone import as_vgg
from vggloc.model.backbones.vgg.layers import Convolutions, FullyConnected
from vggloc.model.heads.crops import CropTask
from vggloc.model.heads.head import TaskInputs
from vggloc.model.heads.regression.head import RegressionHead
from vggloc.model.layers import Dense, set_weights, weights_of
from vggloc.model.model import Model
from vggloc.model.tensors import part
from vggloc.system.framework import Tensor, nn, paddle

_LAST_LAYER_STD = 0.01  # in the units of `units_per_side`
_MOST_GAIN = 1.5  # dropout of 0.5 needs about 1.2


class Regressor(FullyConnected):
    def __init__(self, architecture: Architecture, outputs: int) -> None:
        super().__init__(architecture)
        self.boxes, self.box = outputs // 4, Dense(architecture.fc_channels, outputs)

    def forward(self, windows: Tensor, dropout: Tensor | None = None) -> Tensor:
        return self.codes(super().forward(windows, dropout))

    def codes(self, fc7: Tensor) -> Tensor:
        return self.box(fc7).reshape([-1, self.boxes, 4])


def units_per_side(train: TrainSettings) -> float:
    """The loss measures boxes in this many units to the crop's side. The paper does not give its units.

    With one unit, the last layer stays so small that SGD passes almost no gradient through it to FC6 and FC7.
    With more than the root of the batch size, the paper's learning rate can diverge.
    """
    return train.box_units or min(train.batch_size**0.5, 8)


def of_true_class(predicted: Tensor, labels: np.ndarray) -> Tensor:
    """From [crops, boxes, 4] to [crops, 4]."""
    rows = paddle.arange(len(labels))
    columns = paddle.to_tensor(labels if predicted.shape[1] > 1 else np.zeros_like(labels), "int64")
    return paddle.gather_nd(predicted, paddle.stack([rows, columns], axis=1))


def euclidean_loss(predicted: Tensor, codes: np.ndarray, labels: np.ndarray) -> Tensor:
    """With a box for each class, only the true class's has a loss."""
    return ((of_true_class(predicted, labels) - paddle.to_tensor(codes, "float32")) ** 2).sum(axis=1).mean()


def gain_and_offset(predicted: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least-squares line from each of the four outputs to its target. It never shrinks an output."""
    centred = predicted - predicted.mean(axis=0, dtype=np.float64)  # a diverging run's squares are huge
    gain = np.clip((centred * codes).sum(axis=0) / ((centred**2).sum(axis=0) + 1e-12), 1, _MOST_GAIN)
    return gain, (codes - gain * predicted).mean(axis=0)


class RegressionTask(CropTask):
    def __init__(self, layers: nn.LayerDict, inputs: TaskInputs) -> None:
        super().__init__(layers, inputs)
        for parameter in layers.head.box.parameters():
            parameter.register_hook(self._shared_at_first)

    def outputs(self, windows: Tensor, dropout: Tensor) -> Tensor:
        """The weights stay in units of the crop's side, as models are saved, but move as in `units_per_side`.

        With u units to the side, the last layer and its steps are both u times larger, which cancels out.
        The layers below it get u * u times the gradient.
        """
        fc7 = FullyConnected.forward(self.layers.head, windows, dropout)
        fc7.register_hook(lambda gradient: gradient * units_per_side(self.settings.train) ** 2)
        return self.layers.head.codes(fc7)

    def criterion(self, outputs: Tensor, codes: np.ndarray, labels: np.ndarray) -> Tensor:
        return euclidean_loss(outputs, codes, labels)

    @contextmanager
    def for_testing(self) -> Iterator[None]:
        """Without dropout's noise, less passes FC7's ReLU, and every box shrinks towards the mean box.

        That hardly matters to a classifier's ranking. Here, the last layer is scaled to make up for it.
        """
        layer = self.layers.head.box
        trained = weights_of(layer)
        if self.settings.head.dropout and self.settings.train.dropout_gain:
            gain, offset = (np.tile(each, self.layers.head.boxes) for each in self._fit_without_dropout())
            set_weights(
                layer, {"weight": trained["weight"] * gain[:, None], "bias": trained["bias"] * gain + offset}
            )
        yield
        set_weights(layer, trained)

    def _fit_without_dropout(self) -> tuple[np.ndarray, np.ndarray]:
        count = min(4 * len(self), 128 if self.from_pixels else 1024)
        draws = [
            (place * len(self) // count, np.random.default_rng([self.settings.train.seed, 2, place]))
            for place in range(count)
        ]
        predicted, targets = [], []
        with paddle.no_grad():
            for start in range(0, count, self.largest_batch):
                windows, codes, labels = self.batch(draws[start : start + self.largest_batch])
                predicted.append(of_true_class(self.layers.head(windows), labels).numpy())
                targets.append(codes)
        return gain_and_offset(np.concatenate(predicted), np.concatenate(targets))

    def _shared_at_first(self, gradient: Tensor) -> Tensor:
        """While each class's rows get the sum of all classes' gradients, PCR is trained exactly as SCR is."""
        if self.progress >= self.settings.train.shared_start:
            return gradient
        by_class = gradient.reshape([self.layers.head.boxes, -1])
        total = paddle.ones([1, len(by_class)]) @ by_class  # ten times quicker than Paddle's sum
        return total.expand(by_class.shape).reshape(gradient.shape)


def starting_layers(head: RegressionHead, inputs: TaskInputs) -> nn.LayerDict:
    """The regressor, and the convolutions if they are to be tuned or have been."""
    model, tunes_all = inputs.compiled.model, inputs.settings.train.layers == "all"
    vgg, classes = as_vgg(model.backbone, head.kind), model.metadata.classes
    start = inputs.start if inputs.start and isinstance(inputs.start.head, RegressionHead) else None
    regressor = Regressor(vgg.architecture, head.last_layer_size(len(classes)))
    for name in ("fc6", "fc7"):
        set_weights(
            getattr(regressor, name), part(part(start.weights, "head") if start else vgg.weights, name)
        )
    keys = [category.key for category in classes] if head.per_class else [""]
    set_weights(
        regressor.box, _inherited_last_layer(start, keys) if start else _random_last_layer(inputs, keys)
    )
    layers = nn.LayerDict({"head": regressor})
    tuned = part(start.weights, "trunk") if start else None
    if tuned or tunes_all:
        layers["trunk"] = set_weights(Convolutions(vgg.architecture), tuned or vgg.weights)
        for parameter in layers.trunk.parameters():
            parameter.stop_gradient = not tunes_all
    return layers


def _random_last_layer(inputs: TaskInputs, keys: list[str]) -> dict[str, np.ndarray]:
    """Every box starts in the middle of the crop, at the mean size.

    All classes get the same random rows, so that what FC6 and FC7 learn from one class serves the others.
    """
    backbone, random = inputs.compiled.model.backbone, np.random.default_rng(inputs.settings.train.seed)
    sizes = np.concatenate([boxes.sizes(view.boxes) for view in inputs.views[:1000]]) / backbone.input_size
    std = _LAST_LAYER_STD / units_per_side(inputs.settings.train)
    weight = random.normal(0, std, (4, backbone.embedding_size))
    return {
        "weight": np.tile(weight, (len(keys), 1)),
        "bias": np.tile([0, 0, *sizes.mean(axis=0)], len(keys)),
    }


def _inherited_last_layer(start: Model, keys: list[str]) -> dict[str, np.ndarray]:
    """A class takes its own rows from the start, and otherwise the mean of all classes' rows."""
    layer = np.column_stack([start.weights["head.box.weight"], start.weights["head.box.bias"]])
    layer = layer.reshape(-1, 4, layer.shape[1])
    own = dict(zip((category.key for category in start.metadata.classes), layer, strict=False))
    shared = layer.mean(axis=0)
    rows = np.concatenate([own.get(key, shared) for key in keys])
    return {"weight": rows[:, :-1], "bias": rows[:, -1]}
