"""Columns of short names, such as actors and threads, held as integer codes."""

from collections.abc import Iterable, Sequence
from itertools import count

import numpy as np

from executors.arrays import Integers, Mask, is_in
from executors.stores.table.growing import Growing

_NAME_BYTES = 200


class Labels:
    """A dictionary-encoded column. Code 0 stands for no name, and codes are never reused."""

    def __init__(self) -> None:
        self.codes = Growing(np.int32)
        self.names: list[str | None] = [None]  # by code; None once no row has the name
        self._code_of: dict[object, int] = {None: 0}
        self._uses = Growing(np.int64)  # for each code, how many rows have it

    def __bool__(self) -> bool:
        return len(self._code_of) > 1

    def __contains__(self, name: object) -> bool:
        return name in self._code_of

    @property
    def size(self) -> int:
        return self.codes.size + len(self._code_of) * _NAME_BYTES

    def in_use(self) -> list[str]:
        return list(filter(None, self.names))

    def codes_of(self, names: Iterable[object]) -> list[int]:
        """Names that no row has are left out."""
        return [code for code in map(self._code_of.get, names) if code is not None]

    def among(self, codes: Integers, names: Iterable[object]) -> Mask:
        """Which of `codes` stand for one of `names`."""
        return is_in(codes, self.codes_of(names), len(self.names))

    def extend(self, names: Sequence[str | None]) -> None:
        new = [name for name in dict.fromkeys(names) if name not in self._code_of]
        self.names += new
        self._code_of.update(zip(new, count(len(self.names) - len(new))))
        self._uses.extend(np.zeros(len(self.names) - len(self._uses), np.int64))
        codes = np.zeros(len(names), np.intp)
        if self:
            codes = np.fromiter(map(self._code_of.__getitem__, names), np.intp, len(names))
        np.add.at(self._uses.values, codes, 1)
        self.codes.extend(codes)

    def release(self, name: str | None) -> None:
        """Count one row fewer with this name, and forget the name with its last row."""
        if name is not None:
            self._uses.values[code := self._code_of[name]] -= 1
            if not self._uses.values[code]:
                del self._code_of[name]
                self.names[code] = None
