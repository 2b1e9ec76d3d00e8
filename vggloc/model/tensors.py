"""Named arrays that are read only when asked for. FC6 alone is 400 MB."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from vggloc.core.errors import InputError

_BLOCK_ROWS = 256


class LazyArrays(Mapping[str, np.ndarray]):
    def __init__(self, names: Callable[[], Collection[str]], read: Callable[[str], np.ndarray]) -> None:
        self._names, self._read = cache(names), read

    def __contains__(self, name: object) -> bool:
        return name in self._names()

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self:
            raise KeyError(name)
        return self._read(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())


class TensorFile(LazyArrays):
    """A safetensors file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with safe_open(path, "numpy") as file:
                self.metadata: dict[str, str] = file.metadata() or {}
                self.shapes = {name: tuple(file.get_slice(name).get_shape()) for name in file.offset_keys()}
        except (SafetensorError, OSError) as error:
            raise InputError(f"{path}: not a readable safetensors file: {error}") from None
        super().__init__(self.shapes.keys, self._tensor)

    def _tensor(self, name: str) -> np.ndarray:
        # Opened anew for each array, so that pages that have been copied out do not stay in memory.
        with safe_open(self.path, "numpy") as file:
            try:
                return file.get_tensor(name)
            except (TypeError, AttributeError):
                raise InputError(f"{self.path}: {name} must be float32 or float16") from None

    def mapped(self, name: str) -> np.ndarray:
        """A view of the file. Only the parts that are read take memory, until the view is dropped."""
        with self.path.open("rb") as file:
            size = int.from_bytes(file.read(8), "little")
            entry = json.loads(file.read(size))[name]
        if entry["dtype"] != "F32":
            return self[name]
        return np.memmap(self.path, "<f4", "r", 8 + size + entry["data_offsets"][0], self.shapes[name])


def blocks_of_rows(read: Callable[[], np.ndarray]) -> Iterator[np.ndarray]:
    """Copies of a few rows at a time. With `TensorFile.mapped`, the whole matrix is never in memory."""
    for start in range(0, read().shape[0], _BLOCK_ROWS):
        yield np.array(read()[start : start + _BLOCK_ROWS], np.float32)


def part(arrays: Mapping[str, np.ndarray], prefix: str) -> LazyArrays:
    """Those called `prefix.NAME`, by NAME."""
    names = [name.removeprefix(f"{prefix}.") for name in arrays if name.startswith(f"{prefix}.")]
    return LazyArrays(lambda: names, lambda name: arrays[f"{prefix}.{name}"])


def prefixed(arrays: Mapping[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {f"{prefix}.{name}": value for name, value in arrays.items()}
