"""Who and what is linked: `memory.graph`."""

from retrieval.grammar.edges import Edge, EdgeKind
from retrieval.grammar.errors import GrammarError, SchemaError
from retrieval.kinds.graph.part import Graph, Neighbour

__all__ = ["Edge", "EdgeKind", "GrammarError", "Graph", "Neighbour", "SchemaError"]
