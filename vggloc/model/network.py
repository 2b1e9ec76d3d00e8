"""How the model package asks for a network to be run, without importing a runtime or Paddle."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from vggloc.core.views import View

if TYPE_CHECKING:
    from vggloc.system.framework import nn

Signature = Sequence[tuple[str, Sequence[int | None]]]  # each input's type and shape
Forward = Callable[..., tuple[np.ndarray, ...]]  # a network that is ready to run on arrays
Features = Mapping[str, np.ndarray]  # see `Backbone.features`
Extract = Callable[[Any, View], Features]  # of a view of a LazyImage


@dataclass(frozen=True)
class NetworkSpec:
    identity: object  # stands for all that `build` depends on, so that a kept graph can be found again
    build: Callable[[], "nn.Layer"]
    signature: Signature
    heavy: bool = False  # its arithmetic takes most of the time, and is worth doing in fewer bits
    ranges: Mapping[str, float] = field(default_factory=dict)  # each 8-bit convolution's largest input
    export_ranges: Mapping[str, float] = field(default_factory=dict)  # further ones, for 8-bit exports
    by_rows: bool = False  # it is a large matrix, through which several images' rows may go together
    static_shapes: bool = False  # compile it anew for each shape of the inputs


def floats(*shape: int | None) -> tuple[str, Sequence[int | None]]:
    return "float32", shape
