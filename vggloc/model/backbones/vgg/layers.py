"""The VGG networks' layers."""

from vggloc.model.backbones.vgg.architecture import Architecture, Convolution
from vggloc.model.layers import Dense, Join
from vggloc.system.framework import Tensor, nn, paddle


class Convolutions(nn.Layer):
    """The five blocks, with the preprocessing that their weights expect."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        for name in ("mean", "std"):
            value = paddle.to_tensor(getattr(architecture, name), "float32").reshape([3, 1, 1]) * 255
            self.register_buffer(name, value, persistable=False)
        self.blocks = [[each.name for each in block] for block in architecture.blocks()]
        for each in architecture.convolutions():
            self.add_sublayer(each.name, _convolution(each, architecture.bias))
        # Paddle averages the squares where AlexNet sums them.
        lrn = architecture.configuration == "A-LRN"
        self.lrn = nn.LocalResponseNorm(5, alpha=5 * 1e-4, beta=0.75, k=2.0) if lrn else None
        for number in range(1, len(self.blocks) + 1):
            self.add_sublayer(f"pool{number}", nn.MaxPool2D(2))
        self.relu, self.join = nn.ReLU(), Join()

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """RGB from 0 to 255, [images, height, width, 3], to pool5, and to the voting head's finer cells."""
        maps = (pixels.astype("float32").transpose([0, 3, 1, 2]) - self.mean) / self.std
        for number, block in enumerate(self.blocks, 1):
            before = maps
            for name in block:
                maps = self.relu(getattr(self, name)(maps))
                if self.lrn and name == "conv1_1":
                    maps = self.lrn(maps)
            unpooled, maps = maps, getattr(self, f"pool{number}")(maps)
        # The root evens out the few very large activations.
        return maps, self.join(before, unpooled).sqrt()


class FullyConnected(nn.Layer):
    """FC6 and FC7. On every 7x7 window of pool5, flattened, FC6 is the paper's 7x7 convolution."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        width = architecture.fc_channels
        self.fc6, self.fc7, self.relu = Dense(architecture.window_size, width), Dense(width, width), nn.ReLU()

    def forward(self, windows: Tensor, dropout: Tensor | None = None) -> Tensor:
        """`dropout` is [windows, 2, channels]: a factor for each output of FC6 and FC7."""
        fc6 = self.relu(self.fc6(windows))
        if dropout is None:
            return self.relu(self.fc7(fc6))
        return self.relu(self.fc7(fc6 * dropout[:, 0])) * dropout[:, 1]


def _convolution(shape: Convolution, bias: bool) -> nn.Layer:
    return nn.Conv2D(
        shape.inputs,
        shape.outputs,
        shape.kernel,
        padding=shape.kernel // 2,
        weight_attr=nn.initializer.Constant(0.0),
        bias_attr=None if bias else False,
    )
