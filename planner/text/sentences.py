"""Cuts text into sentences."""

import re
from collections.abc import Iterator
from itertools import pairwise

from planner.text.passages import Span

# The mark comes first, and then what rules it out, which is far quicker to search for.
_SENTENCE_END = re.compile(
    r"[.!?](?<!\b[A-Z].)(?<!\b[DMS][rst].)(?<!\bMrs.)(?<!\bvs.)(?<!\be\.g.)(?<!\bi\.e.)"
    r"""["')\]”’]?\s+|[。！？]|\n"""
)


def sentence_spans(text: str) -> Iterator[Span]:
    """The character range of each sentence or line, without the space around it."""
    ends = (end.end() for end in _SENTENCE_END.finditer(text))
    for start, end in pairwise([0, *ends, len(text)]):
        if sentence := text[start:end].lstrip():
            yield end - len(sentence), end - len(sentence) + len(sentence.rstrip())
