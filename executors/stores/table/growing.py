"""A numpy array that can be appended to."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray


class Growing:
    __slots__ = ("_buffer", "values")

    def __init__(self, dtype: DTypeLike, width: int | None = None) -> None:
        self._buffer: NDArray[Any] = np.empty((0,) if width is None else (0, width), dtype)
        self.values = self._buffer

    def __len__(self) -> int:
        return len(self.values)

    @property
    def size(self) -> int:
        return self._buffer.nbytes

    def extend(self, values: ArrayLike) -> None:
        added = np.asarray(values)
        start, end = len(self), len(self) + len(added)
        if end > len(self._buffer):
            # Spare room even after the first fill, so the add that follows a load copies nothing.
            self._buffer = np.empty((end + end // 4, *added.shape[1:]), self._buffer.dtype)
            self._buffer[:start] = self.values
        self._buffer[start:end] = added
        self.values = self._buffer[:end]
