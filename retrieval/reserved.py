"""The kinds of record that the library writes itself, and how a question finds its way to them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from planner.filters import AnyOf, Filter, having


class Reserved(NamedTuple):
    """Its records have this kind, and ids that begin with `prefix`: a user's own may share either.

    Both are part of the stored format.
    """

    kind: str

    @property
    def prefix(self) -> str:
        return f"~{self.kind}:"

    @property
    def filter(self) -> Filter:
        """A range of ids, which every store finds through an index."""
        return having("id", "$gte", self.prefix) & having("id", "$lt", self._beyond)

    @property
    def others(self) -> Filter:
        sides = (having("id", "$lt", self.prefix), having("id", "$gte", self._beyond))
        return Filter((AnyOf(sides),))

    @property
    def _beyond(self) -> str:
        return f"~{self.kind};"


EPISODE = Reserved("episode")
EXPERIENCE = Reserved("experience")
VALUE = Reserved("value")
PRINCIPLE = Reserved("principle")
OPTION = Reserved("option")

GRAPH_TICK = "graph.tick"  # the namespace of the state row that every patch of the graph changes


def readable_metadata(id: str, metadata: dict[str, Any]) -> dict[str, Any]:
    """Without the vectors and hashes that the library keeps there for itself."""
    if id.startswith((EPISODE.prefix, VALUE.prefix)):
        return {name: value for name, value in metadata.items() if name != "fingerprint"}
    if id.startswith(OPTION.prefix):
        return {
            name: value.get("text", "a vector")
            if name in ("start_state", "final_state") and isinstance(value, dict)
            else value
            for name, value in metadata.items()
        }
    return metadata


@dataclass(frozen=True, kw_only=True)
class KindSettings:
    """The base of each kind's settings, which `Memory(kind_settings=[...])` takes."""
