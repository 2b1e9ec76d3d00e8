"""Named arrays that are read only when asked for. FC6 alone is 400 MB."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from vggloc.errors import InputError


class Lazy(Mapping[str, np.ndarray]):
    def __init__(
        self,
        names: Iterable[str],
        read: Callable[[str], np.ndarray],
        shape: Callable[[str], tuple[int, ...]] | None = None,
    ) -> None:
        self._names, self._read = names, read
        self.shape = shape or (lambda name: read(name).shape)

    @classmethod
    def of(cls, arrays: Mapping[str, np.ndarray]) -> "Lazy":
        return cls(arrays, arrays.__getitem__)

    @classmethod
    def opened_later(cls, open_arrays: Callable[[], Mapping[str, np.ndarray]]) -> "Lazy":
        opened = cache(open_arrays)

        class Names:
            def __iter__(self) -> Iterator[str]:
                return iter(opened())

        return cls(Names(), lambda name: opened()[name])

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self:
            raise KeyError(name)
        return self._read(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return sum(1 for _ in self._names)


def part(arrays: Mapping[str, np.ndarray], prefix: str) -> Lazy:
    """Those called `prefix.NAME`, by NAME."""
    names = [name.removeprefix(f"{prefix}.") for name in arrays if name.startswith(f"{prefix}.")]
    return Lazy(names, lambda name: arrays[f"{prefix}.{name}"])


def prefixed(arrays: Mapping[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {f"{prefix}.{name}": value for name, value in arrays.items()}


def read_tensors(path: Path) -> tuple[Lazy, dict[str, str]]:
    """A safetensors file's arrays and its metadata."""

    def read(name: str) -> np.ndarray:
        # Opened anew for each array, so that pages that have been copied out do not stay in memory.
        with safe_open(path, "numpy") as file:
            try:
                return file.get_tensor(name)
            except (TypeError, AttributeError):
                raise InputError(f"{path}: {name} must be float32 or float16") from None

    try:
        with safe_open(path, "numpy") as file:
            shapes = {name: tuple(file.get_slice(name).get_shape()) for name in file.keys()}  # noqa: SIM118
            return Lazy(shapes, read, shapes.__getitem__), file.metadata() or {}
    except (SafetensorError, OSError) as error:
        raise InputError(f"{path}: not a readable safetensors file: {error}") from None
