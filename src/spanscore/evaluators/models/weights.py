"""A safetensors file, read a piece at a time so that building a graph takes little memory."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from safetensors import safe_open

_ROWS_AT_ONCE = 8192


class Weights:
    """Arrays in float32, by their names less the architecture's prefix."""

    def __init__(self, file: Path) -> None:
        self._file = file
        with safe_open(file, "numpy") as opened:
            names = opened.keys()
        self._names = {name.removeprefix("bert.").removeprefix("deberta."): name for name in names}

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> np.ndarray:
        # The file is mapped, and what was read of it counts as memory until it is closed.
        with safe_open(self._file, "numpy") as opened:
            return np.asarray(opened.get_tensor(self._names[name]), np.float32)

    def in_parts(self, name: str) -> Iterator[np.ndarray]:
        """The rows of a large table."""
        with safe_open(self._file, "numpy") as opened:
            rows = opened.get_slice(self._names[name]).get_shape()[0]
        for first in range(0, rows, _ROWS_AT_ONCE):
            with safe_open(self._file, "numpy") as opened:
                part = opened.get_slice(self._names[name])[first : min(first + _ROWS_AT_ONCE, rows)]
            yield np.asarray(part, np.float32)
