"""The operations of `memory.graph`."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from executors.drivers.steps import Steps, call
from planner.checks import check_count, check_name, refusal
from retrieval.grammar.edges import SLOTS, Edge, Pattern
from retrieval.kinds.graph.extraction import FindNames, extract
from retrieval.kinds.graph.patches import read_patch
from retrieval.kinds.graph.repository import GraphRepository
from retrieval.operations.parts import CallStyle, MemoryPart, operation

if TYPE_CHECKING:
    from retrieval.tables import GraphEdit, RepresentationPatch


class Neighbour(NamedTuple):
    """A name, and the strongest path to it. Its strength is at most 1."""

    name: str
    strength: float
    path: tuple[str, ...]  # including both ends


class Graph(MemoryPart[CallStyle]):
    """Who and what is linked, as this tenant sees it."""

    @operation
    def apply(
        self, patch: "RepresentationPatch | GraphEdit | Iterable[GraphEdit | Mapping[str, Any]]"
    ) -> Steps[int]:
        """Make a list of edits in order, all or none, and return the new tick.

        Each is like {"op": "set_identity_edge_weight", "edge_kind": "agent_to_object",
        "subject_id": "Ana", "token_id": "Atlas", "new_weight": 0.9}, where "operation" may stand
        for "op". The models `GraphEdit` and `RepresentationPatch` are accepted too.
        """
        edits = yield from call(read_patch, patch)
        return (yield from self._repository.apply(edits))

    @operation
    def extract(self, names: FindNames | None = None) -> Steps[int]:
        """Link the names that occur together in new public records, and return how many were read.

        `names` is a function from a record to its names. By default, rules find them.
        """
        if names is not None and not callable(names):
            raise refusal("names", "a function from a record to a list of names", names)
        return self._store.locked(extract(self._repository, names), "extract")

    @operation
    def tick(self) -> Steps[int]:
        """How many patches have been applied."""
        return self._repository.tick()

    @operation
    def edges(
        self,
        edge_kind: str | None = None,
        *,
        subject_id: str | None = None,
        related_agent_id: str | None = None,
        object_id: str | None = None,
        token_id: str | None = None,
    ) -> Steps[list[Edge]]:
        """The edges that match all that is given, in the order of their kinds and slots."""
        slots = zip(SLOTS, (subject_id, related_agent_id, object_id, token_id), strict=True)
        pattern = Pattern.read(dict(slots, edge_kind=edge_kind))
        index = yield from self._repository.index()
        return (yield from call(index.edges, pattern))

    @operation
    def neighbours(self, name: str, depth: int = 1) -> Steps[list[Neighbour]]:
        """The names within `depth` links of this one, strongest first. "I" is the observer."""
        name, depth = check_name("name", name), check_count("depth", depth)
        index = yield from self._repository.index()
        ways = yield from call(lambda: index.links().around(name, depth))
        return [Neighbour(way.path[-1], way.strength, way.path) for way in ways]

    @property
    def _repository(self) -> GraphRepository:
        return GraphRepository.of(self._store)
