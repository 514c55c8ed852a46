"""Who and what is linked: `memory.graph`."""

from retrieval.kinds.graph.grammar import Edge, EdgeKind, GrammarError, SchemaError
from retrieval.kinds.graph.part import Graph, Neighbour

__all__ = ["Edge", "EdgeKind", "GrammarError", "Graph", "Neighbour", "SchemaError"]
