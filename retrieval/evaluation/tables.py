"""Plain text that fits a terminal of 80 columns."""

import textwrap
from collections.abc import Sequence

from executors.explain import printable

WIDTH = 80
_GAP = "  "


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The first column is set left, and cut short if need be. The others are set right."""
    lines = [header, *rows]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    first = max(min(first, WIDTH - sum(widths) - len(_GAP) * len(widths)), 10)
    body = [
        _GAP.join([clipped(label, first).ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for label, *cells in lines
    ]
    return "\n".join([paragraph(title), *body])


def paragraph(text: str) -> str:
    return textwrap.fill(printable(text), WIDTH, break_on_hyphens=False)


def clipped(line: str, width: int) -> str:
    return line if len(line) <= width else f"{line[: width - 3]}..."


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
