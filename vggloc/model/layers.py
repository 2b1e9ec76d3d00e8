"""Small layers that Paddle lacks, and moving weights in and out of any layer."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from vggloc.system.framework import Tensor, nn, paddle


class Dense(nn.Layer):
    """A fully connected layer, with its weight as [outputs, inputs] like a flattened convolution's."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        # Drawing FC6's hundred million numbers takes seconds, only for them to be replaced.
        zeros = nn.initializer.Constant(0.0)
        self.weight = self.create_parameter([outputs, inputs], default_initializer=zeros)
        self.bias = self.create_parameter([outputs], default_initializer=zeros)

    def forward(self, inputs: Tensor) -> Tensor:
        return paddle.matmul(inputs, self.weight, transpose_y=True) + self.bias


class StoredDense(nn.Layer):
    """A frozen `Dense` whose weights stay in their file until Paddle runs it. Tracing streams them."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        super().__init__()
        self.weights = weights

    @cached_property
    def loaded(self) -> nn.Layer:
        return set_weights(Dense(*self.weights["weight"].shape[::-1]), self.weights)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.loaded(inputs)


class Join(nn.Layer):
    """Concatenation along the channels."""

    def forward(self, *parts: Tensor) -> Tensor:
        return paddle.concat(parts, axis=1)


class LinearClassifier(nn.Layer):
    """One layer on an embedding, scaled to unit length."""

    def __init__(self, inputs: int, classes: int) -> None:
        super().__init__()
        self.fc8 = Dense(inputs, classes)

    def forward(self, embedding: Tensor) -> Tensor:
        return self.fc8(embedding / ((embedding * embedding).sum(axis=1, keepdim=True) + 1e-12).sqrt())

    def gradient(self, embedding: Tensor, one_hot: Tensor) -> Tensor:
        """Of each chosen class's score, up to a factor, and ignoring the scaling."""
        return one_hot @ self.fc8.weight


def weights_of(layer: nn.Layer) -> dict[str, np.ndarray]:
    return {name: tensor.numpy() for name, tensor in layer.state_dict().items()}


def set_weights(layer: nn.Layer, weights: Mapping[str, np.ndarray]) -> nn.Layer:
    """Raises KeyError or ValueError unless every weight is there, in its shape."""
    for name, tensor in layer.state_dict().items():
        value = weights[name]
        if list(value.shape) != list(tensor.shape):
            raise ValueError(f"{name} is {list(value.shape)}, not {list(tensor.shape)}")
        tensor.set_value(np.ascontiguousarray(value, np.float32))
    return layer
