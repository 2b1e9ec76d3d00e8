"""The layers from FC6's output to class scores, and back again to what those scores look for."""

from collections.abc import Callable

import numpy as np

from vggloc.model.backbones.vgg.architecture import WINDOW_CELLS, Architecture
from vggloc.model.layers import Dense, set_weights
from vggloc.model.tensors import blocks_of_rows
from vggloc.system.framework import Tensor, nn


class PretrainedClassifier(nn.Layer):
    def __init__(self, architecture: Architecture, classes: int) -> None:
        super().__init__()
        width = architecture.fc_channels
        self.fc7, self.fc8, self.relu = Dense(width, width), Dense(width, classes), nn.ReLU()

    def forward(self, fc6: Tensor) -> Tensor:
        return self.fc8(self.relu(self.fc7(fc6)))

    def gradient(self, fc6: Tensor, one_hot: Tensor) -> Tensor:
        """Of each chosen class's score, with respect to `fc6`."""
        active = (self.fc7(fc6) > 0).astype("float32")
        return (one_hot @ self.fc8.weight * active) @ self.fc7.weight


class ChannelWeights(nn.Layer):
    """Grad-CAM's weights: how much each channel of pool5 speaks for a class.

    This is the backward pass written out as forward layers, since the fast runtime has no gradients.
    """

    def __init__(
        self, architecture: Architecture, classifier: nn.Layer, read_fc6: Callable[[], np.ndarray]
    ) -> None:
        super().__init__()
        self.classifier = classifier
        self.to_channels = Dense(architecture.fc_channels, architecture.channels)
        summed = np.concatenate(
            [rows.reshape(len(rows), -1, WINDOW_CELLS**2).sum(axis=2) for rows in blocks_of_rows(read_fc6)]
        )
        set_weights(self.to_channels, {"weight": summed.T, "bias": np.zeros(architecture.channels)})

    def forward(self, fc6: Tensor, one_hot: Tensor) -> Tensor:
        weights = self.to_channels(self.classifier.gradient(fc6, one_hot) * (fc6 > 0).astype("float32"))
        return weights / ((weights * weights).mean(axis=1, keepdim=True) + 1e-20).sqrt()
