"""Every kind of memory: an entry for each, above the accessor that users call.

A kind's folder is imported on first use, so a tenant that has none of a kind pays nothing for it.
`Kind` describes the fields of an entry.
"""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Generic

from executors.drivers.steps import Steps
from executors.forking import delaying_forks
from executors.records import Record
from retrieval.backend.kind import Kind, Registry, Reserved
from retrieval.operations import Operations
from retrieval.operations.parts import CallStyle

if TYPE_CHECKING:
    from retrieval.kinds.graph import Graph
    from retrieval.kinds.options import Options
    from retrieval.kinds.principles import Principles
    from retrieval.kinds.values import Values

KINDS = Registry()

_WE = "(?:i|we|you|one)"


class KindAccessors(Generic[CallStyle]):
    """The `memory.<name>` properties, which `Memory` and `AsyncMemory` inherit."""

    _operations: Operations

    @property
    @KINDS.register(
        Kind(
            records=(Reserved("option"),),
            wording=f"how (?:do|can|could|should|would) {_WE}|how to|(?:steps|procedure) (?:to|for)"
            "|(?:best|right|a|any) way to",
            attached_metadata=("payload",),
            metadata_hook="retrieval.kinds.options.stored:readable_metadata",
        )
    )
    def options(self) -> "Options[CallStyle]":
        """Skills worth reusing."""
        with delaying_forks():
            from retrieval.kinds.options import Options

        return Options(self._operations)

    @property
    @KINDS.register(
        Kind(
            records=(Reserved("value"), Reserved("experience")),
            shared_state=("values",),
            wording=f"(?:have|has|did) {_WE} learn(?:t|ed)?"
            f"|{_WE}(?:'ve| have)? learn(?:t|ed) (?:about|from)"
            "|(?:lessons?|takeaways?) (?:learnt|learned|from|about|of)|learnings"
            "|(?:(?<=^ )|(?:any|what|which|key|main|our|the) )(?:lessons|takeaways)",
            hidden_metadata=("fingerprint",),
        )
    )
    def values(self) -> "Values[CallStyle]":
        """Experiences, and the lessons that they support."""
        with delaying_forks():
            from retrieval.kinds.values import Values

        return Values(self._operations)

    @property
    @KINDS.register(
        Kind(
            records=(Reserved("principle"),),
            shared_state=("principles.profiles",),
            wording=f"(?<!how )(?:should|shall|must|ought) {_WE}|may {_WE}|(?:am|are) {_WE} allowed"
            "|is it (?:ok|okay|right|wrong|safe|fine|acceptable|ethical|allowed)|principles?",
            context_hook="retrieval.kinds.principles.recall:context_section",
        )
    )
    def principles(self) -> "Principles[CallStyle]":
        """What the agent must keep in mind."""
        with delaying_forks():
            from retrieval.kinds.principles import Principles

        return Principles(self._operations)

    @property
    @KINDS.register(
        Kind(
            state="graph.tick",
            shared_state=("graph", "graph.names", "graph.tick"),
            links_hook="retrieval.kinds.graph.repository:links",
            write_hooks="retrieval.kinds.graph.upkeep",
        )
    )
    def graph(self) -> "Graph[CallStyle]":
        """Who and what is linked."""
        with delaying_forks():
            from retrieval.kinds.graph import Graph

        return Graph(self._operations)


@KINDS.register(
    Kind(
        records=(Reserved("episode"),),
        wording="(?:what's|what is|what has|what was) (?:been )?(?:going on|happening)"
        "|what happened with|summar(?:y|ise|ize)|recap|overview"
        f"|where (?:are|do) {_WE} (?:with|stand)|big picture|catch (?:me|us) up"
        "|the story (?:of|with|so far)|bring (?:me|us) up to (?:date|speed)",
        summarises=True,
        hidden_metadata=("fingerprint",),
        write_hooks="retrieval.kinds.episodes.upkeep",
    )
)
def consolidate(
    operations: Operations, summarise: Callable[[list[Record]], str | Awaitable[str]] | None = None
) -> Steps[list[str]]:
    """Summarise each new or changed thread as an episode, and return the ids written."""
    with delaying_forks():
        from retrieval.kinds.episodes import consolidate

    return consolidate(operations, summarise)
