"""Finds what the names in a question are linked to."""

from collections.abc import Iterable


class Links:
    """Weighted links between names. Each can be followed both ways."""

    def __init__(self, links: Iterable[tuple[str, str, float]] = ()) -> None:
        self._links = tuple(links)
