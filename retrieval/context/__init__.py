"""Evidence as text for a prompt.

`gathering` finds it, `folding` merges copies, `profile` adds the asker's own facts, `packing` fits
it all in, and `markup` writes it.
"""

from retrieval.context.gathering import context_for
from retrieval.context.packing import Budget, Context

__all__ = ["Budget", "Context", "context_for"]
