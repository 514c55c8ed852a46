"""Chooses the sentences of a draft that need evidence, and words a query for each."""

import re
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from planner.text.courtesy import is_courtesy
from planner.text.sentences import sentence_spans
from planner.text.tokenizer import Words, split_words, terms

_CODE_BLOCK = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1[^\n]*|\Z)", re.S | re.M)
_LIST_MARK = re.compile(r"\s*(?:(?:[-*+•>]|\d{1,3}[.)])(?:\s+|$))*")
_ASKS_OR_INTRODUCES = re.compile(r"^#+ |[?？:：][\"')”’*_]{0,4}$")
# In a draft "you" is the asker, whom a question calls "I". A draft's own "I" may be the assistant,
# or the user for whom it writes, so it is left out and favours neither.
_AS_A_QUESTION_HAS_IT = {
    "you": "I",
    "your": "my",
    "yours": "mine",
    "yourself": "myself",
    "you're": "I'm",
    "you've": "I've",
    "you'd": "I'd",
    "you'll": "I'll",
    **dict.fromkeys("i me my mine myself i'm i've i'd i'll".split(), ""),
}


class Claim(NamedTuple):
    start: int
    end: int
    query: str
    masked: tuple[str, ...]  # the words that hold an unlikely token
    doubted: tuple[str, ...]  # those words, or with no probabilities to go by, all of them


def claims_in(draft: str, doubtful: Sequence[bool] | None) -> Iterator[Claim]:
    """The sentences with a `doubtful` character, or if that is None, all statements."""
    prose = _CODE_BLOCK.sub(lambda block: " " * len(block[0]), draft)
    for start, end in sentence_spans(prose if doubtful is None else draft):
        mark = _LIST_MARK.match(draft, start, end)
        start = mark.end() if mark else start
        sentence = draft[start:end]
        if not terms(sentence):
            continue
        if doubtful is None and _states(sentence):
            words = split_words(sentence)
            yield Claim(start, end, _query(words, ()), (), tuple(words.raw))
        elif doubtful is not None and any(flags := doubtful[start:end]):
            query, masked = _masking(split_words(sentence), flags)
            yield Claim(start, end, query, masked, masked)


def _states(sentence: str) -> bool:
    return not (_ASKS_OR_INTRODUCES.search(sentence) or is_courtesy(sentence))


def _masking(words: Words, flags: Sequence[bool]) -> tuple[str, tuple[str, ...]]:
    """The query without the words that have a flagged character, and those words."""
    spans = zip(*words.offsets(), strict=True)
    masked = {at: words.raw[at] for at, (start, end) in enumerate(spans) if any(flags[start:end])}
    if not terms(query := _query(words, masked)):  # then only the guess itself can be looked up
        query = _query(words, ())
    return query, tuple(masked.values())


def _query(words: Words, masked: Container[int]) -> str:
    pieces = words.pieces.copy()
    pieces[1::2] = [
        "" if at in masked else _AS_A_QUESTION_HAS_IT.get(folded, raw)
        for at, (raw, folded) in enumerate(zip(words.raw, words.folded, strict=True))
    ]
    return re.sub(r" (?=[.,!?](?: |$))", "", " ".join("".join(pieces).split()))
