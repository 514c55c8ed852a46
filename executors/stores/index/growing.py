"""A numpy array that can be appended to."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray


class Growing:
    def __init__(self, dtype: DTypeLike, width: int | None = None) -> None:
        self._buffer: NDArray[Any] = np.empty((0,) if width is None else (0, width), dtype)
        self._length = 0

    def __len__(self) -> int:
        return self._length

    @property
    def values(self) -> NDArray[Any]:
        return self._buffer[: self._length]

    def extend(self, values: ArrayLike) -> None:
        added = np.asarray(values)
        end = self._length + len(added)
        if end > len(self._buffer):
            # Spare room even after the first fill, so the add that follows a load copies nothing.
            larger = np.empty((end + end // 4, *self._buffer.shape[1:]), self._buffer.dtype)
            larger[: self._length] = self.values
            self._buffer = larger
        self._buffer[self._length : end] = added
        self._length = end
