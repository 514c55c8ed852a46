"""Evidence as text for a prompt. `gathering` finds it, `packing` fits it in, `markup` writes it."""

from retrieval.context.gathering import context_for
from retrieval.context.packing import Budget, Context

__all__ = ["Budget", "Context", "context_for"]
