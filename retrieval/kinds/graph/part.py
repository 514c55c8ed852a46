"""The operations of `memory.graph`."""

from collections.abc import Iterable, Mapping
from typing import Any

from executors.drivers.steps import Steps, call
from planner.checks import check_count, check_name
from retrieval.kinds.graph.grammar import Edge, Key, Pattern
from retrieval.kinds.graph.patches import read_patch
from retrieval.kinds.graph.repository import GraphRepository
from retrieval.kinds.graph.walks import Neighbour
from retrieval.operations import Operations
from retrieval.operations.parts import CallStyle, MemoryPart, operation


class Graph(MemoryPart[CallStyle]):
    """Who and what is linked, as this tenant sees it."""

    @operation
    def apply(self, patch: Iterable[Mapping[str, Any]]) -> Steps[int]:
        """Make a list of edits in order, all or none, and return the new tick.

        Each is like {"op": "set_identity_edge_weight", "edge_kind": "agent_to_object",
        "subject_id": "Ana", "token_id": "Atlas", "new_weight": 0.9}.
        """
        edits = yield from call(read_patch, patch)
        return (yield from _repository(self._operations).apply(edits))

    @operation
    def tick(self) -> Steps[int]:
        """How many patches have been applied."""
        return _repository(self._operations).tick()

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
        pattern = Pattern.read(
            {
                "edge_kind": edge_kind,
                "subject_id": subject_id,
                "related_agent_id": related_agent_id,
                "object_id": object_id,
                "token_id": token_id,
            }
        )
        weights = yield from _repository(self._operations).weights()
        return (yield from call(_matching, pattern, weights))

    @operation
    def neighbours(self, name: str, depth: int = 1) -> Steps[list[Neighbour]]:
        """The names within `depth` links of this one, strongest first. "I" is the observer."""
        name, depth = check_name("name", name), check_count("depth", depth)
        links = yield from _repository(self._operations).links()
        ways = yield from call(links.around, name, depth)
        return [Neighbour(path[-1], strength, path) for path, strength in ways]


def _repository(operations: Operations) -> GraphRepository:
    return GraphRepository(operations.backend, operations.tenant)


def _matching(pattern: Pattern, weights: Mapping[Key, float]) -> list[Edge]:
    keys = sorted(filter(pattern.matches, weights))
    return [Edge(key.kind, weights[key], **key.slots) for key in keys]
