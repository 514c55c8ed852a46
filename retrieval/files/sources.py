"""A file to import. It is opened only when its text is asked for."""

import os
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, repeat
from pathlib import Path

from planner.errors import InputError
from retrieval.files.lines import read_lines


class Source:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = os.fsencode(path).decode(errors="replace")  # for messages
        self.suffix = path.suffix.lower()

    @property
    def first_line(self) -> str:
        """The first line that is not blank, stripped; "" if the file has none."""
        return self._opened[0]

    @property
    def lines(self) -> Iterator[str]:
        """Every line. They can be read only once, since the file may be a pipe."""
        return self._opened[1]

    @cached_property
    def _opened(self) -> tuple[str, Iterator[str]]:
        lines = read_lines(self.path)
        for blanks, line in enumerate(lines):
            if "\0" in line:
                raise InputError(
                    f"{self.path}, line {blanks + 1}: not valid text; save it as UTF-8"
                )
            if line.strip():
                return line.strip(), chain(repeat("", blanks), [line], lines)
        return "", iter(())
