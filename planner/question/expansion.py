"""Query expansion: synonyms that an answer is likely to use for a question's words."""

from collections.abc import Iterator

from planner.question.reading import Reading
from planner.text.tokenizer import terms

LIGHT_VERBS = frozenset(terms("go get see take make give come put visit attend"))
# A record gives the figure, and seldom says that it is one.
MEASURES = frozenset(
    terms("reading measurement value figure number level count amount result total")
)

# Each line is a group of synonyms. Words after a colon are special cases of the group ("son" of
# "child"): each matches the general words, but not the other special cases.
_SYNONYMS = (
    "decide decision chose picked agreed settled",
    "try tested evaluated trialled experimented",
    "own owner responsible maintains",
    "live moved resides",
    "buy purchased ordered",
    "fix repaired resolved solved",
    "problem issue trouble",
    "cost price paid",
    "recommend suggested advised",
    "favorite favourite fave love",
    "child kid: son daughter",
    "mother mom mum",
    "father dad",
    "spouse married: wife husband",
    "job work career",
    "travel trip visit vacation",
    "photo picture pic",
    "movie film",
    "start began",
    "die death",
    "birth born",
)


def _synonyms_by_term() -> Iterator[tuple[str, list[str]]]:
    for line in _SYNONYMS:
        general, _, kinds = (part.split() for part in line.partition(":"))
        for word in general + kinds:
            yield terms(word)[0], [*general, *([word] if word in kinds else kinds)]


_SYNONYMS_BY_TERM = dict(_synonyms_by_term())
_ALTERNATIVES = {
    term: tuple(dict.fromkeys(other for other in terms(" ".join(line)) if other != term))
    for term, line in _SYNONYMS_BY_TERM.items()
}


def alternatives(term: str) -> tuple[str, ...]:
    """The terms of the synonyms of `term`."""
    return _ALTERNATIVES.get(term, ())


def expanded_query(reading: Reading) -> str | None:
    """The question's keywords with their synonyms, or None if none of them has any."""
    if _SYNONYMS_BY_TERM.keys().isdisjoint(reading.terms):
        return None
    reworded = (
        word
        for term, spelling in zip(reading.terms, reading.spellings, strict=True)
        for word in _SYNONYMS_BY_TERM.get(term, (spelling,))
    )
    return " ".join(dict.fromkeys(reworded))
