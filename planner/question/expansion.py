"""Templates for the words in which an answer is likely to be put."""

from collections.abc import Iterator

from planner.question.reading import Reading
from planner.text.tokenizer import terms

LIGHT_VERBS = frozenset(terms("go get see take make give come put visit attend"))

# People ask with the first words and answer with any of them. Each line is one idea. The words
# after a colon are kinds of it, which do not stand for each other.
_WORDINGS = (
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


def _wordings_by_term() -> Iterator[tuple[str, list[str]]]:
    for line in _WORDINGS:
        general, _, kinds = (part.split() for part in line.partition(":"))
        for word in general + kinds:
            yield terms(word)[0], [*general, *([word] if word in kinds else kinds)]


_WORDINGS_BY_TERM = dict(_wordings_by_term())
_ALTERNATIVES = {
    term: tuple(dict.fromkeys(other for other in terms(" ".join(line)) if other != term))
    for term, line in _WORDINGS_BY_TERM.items()
}


def alternatives(term: str) -> tuple[str, ...]:
    """Other terms in which a record may say the same."""
    return _ALTERNATIVES.get(term, ())


def expansions(reading: Reading) -> list[str]:
    """The topic put in other words, if a template fits it."""
    if _WORDINGS_BY_TERM.keys().isdisjoint(reading.terms):
        return []
    reworded = (
        word
        for term, spelling in zip(reading.terms, reading.spellings, strict=True)
        for word in _WORDINGS_BY_TERM.get(term, (spelling,))
    )
    return [" ".join(dict.fromkeys(reworded))]
