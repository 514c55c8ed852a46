"""`memory.check`: evidence for the sentences of a draft that its generator may have got wrong.

It works as FLARE does: `logprobs` finds the unlikely tokens, `claims` turns their sentences into
queries without them, and `evidence` runs the searches.
"""

from retrieval.checking.evidence import CheckedSentence, check

__all__ = ["CheckedSentence", "check"]
