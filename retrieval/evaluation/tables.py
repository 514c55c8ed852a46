"""Plain text that fits a terminal of 80 columns."""

import textwrap
from collections.abc import Sequence

from executors.printing import printable

WIDTH = 80


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The first column is left-aligned and shortened to fit. The others are right-aligned."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    figures = (Column(justify="right", no_wrap=True) for _ in header[1:])
    grid = Table.grid(Column(), *figures, padding=(0, 2))
    for row in (header, *rows):
        grid.add_row(*(Text(cell, no_wrap=True) for cell in row))  # a Text is not read as markup
    lines = Console(width=WIDTH, legacy_windows=False).render_lines(grid)
    body = ("".join(segment.text for segment in line).rstrip() for line in lines)
    return "\n".join([paragraph(title), *body])


def paragraph(text: str) -> str:
    return textwrap.fill(printable(text), WIDTH, break_on_hyphens=False)


def clipped(line: str, width: int) -> str:
    return line if len(line) <= width else f"{line[: width - 3]}..."


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
