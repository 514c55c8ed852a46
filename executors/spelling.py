"""Finds the question's mistyped words, by the words that the tenant's records hold."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import groupby
from operator import itemgetter

from executors.arrays import Integers
from executors.drivers.steps import Deadline, Steps, call, limited
from executors.errors import DeadlineError
from executors.forking import delaying_forks
from executors.inflections import inflected_plan
from executors.pool import Pool
from executors.stores.table.records import unpacked
from planner.build import respelt
from planner.errors import InputError
from planner.plans import Plan
from planner.question.reading import foreign_language
from planner.text.english import STOP_WORDS, TIME_WORDS, word_set
from planner.text.names import plain_words
from planner.text.slips import intended_words
from planner.text.spellings import camel_parts
from planner.text.tokenizer import fold, stems, terms
from planner.weights import Signal

_MOST_WORDS = 4  # with more unknown words, the question is about something else
_SHORTEST = 4  # letters
_RECORDS_READ = 3  # to see how they spell a term
# These shape a question although no record need hold them.
_PLANNER_WORDS = STOP_WORDS | TIME_WORDS | word_set("latest newest earliest recent first happened")


class _Dictionary:
    """Words between spaces, by their first two letters: a twentieth of the memory of a set."""

    def __init__(self, words: Iterable[str]) -> None:
        groups = groupby(sorted(words), itemgetter(slice(2)))
        self._lines = {opening: f" {' '.join(group)} " for opening, group in groups}

    def __contains__(self, word: str) -> bool:
        return f" {word} " in self._lines.get(word[:2], "")


def respelt_plan(pool: Pool, deadline: Deadline) -> Steps[Plan | None]:
    """A plan for the question as it was meant, if the records spell its words otherwise."""
    if language := foreign_language(pool.plan.reading):  # slips are known only in English
        return inflected_plan(pool, language)
    # Planning fails if the question now says "yesterday", and the request has no `now`.
    with suppress(InputError, DeadlineError):
        if respellings := (yield from _respellings(pool, deadline)):
            return respelt(pool.plan, respellings)
    return None


def _respellings(pool: Pool, deadline: Deadline) -> Steps[dict[str, str]]:
    respellings = {}
    for word in _unknown_words(pool):
        if regrouped := next((each for each in _regrouped(word) if _is_held(pool, each)), None):
            respellings[word] = regrouped
        elif (typed := fold(word)).isalpha() and (near := _near_words(pool, typed)):
            english = yield from limited(call(_dictionary), deadline.remaining)
            # "Horse" is no slip for "house", however few horses the records have.
            if typed not in english and (meant := _likeliest(pool, near, english)):
                respellings[word] = meant.capitalize() if word[0].isupper() else meant
    return respellings


def _unknown_words(pool: Pool) -> list[str]:
    """The question's words, as it wrote them, that have a term which no record holds."""
    reading = pool.plan.reading
    counted = pool.statistics.frequencies if pool.statistics else {}
    unknown = {term for term in reading.terms if not counted.get(term)}
    if not unknown or Signal.SPELLING in pool.plan.settings.off or pool.with_asked_id():
        return []
    unknown -= pool.known(unknown).union(dict(reading.kind_terms))
    spelt = zip(reading.terms, reading.spellings, strict=True)
    words = list(dict.fromkeys(word for term, word in spelt if term in unknown))
    return [word for word in words if len(word) >= _SHORTEST] if len(words) <= _MOST_WORDS else []


def _regrouped(word: str) -> Iterator[str]:
    """A compound written another way: "wifi" for "wi-fi", and a file for its path."""
    if "-" in word and (joined := word.replace("-", "")).isalpha():
        yield joined
    if "/" in word and "." in (name := word.rpartition("/")[2]):
        yield name
    if len(parts := camel_parts(word)) > 1 and len(terms(" ".join(parts))) > 1:
        yield " ".join(parts).lower()


def _is_held(pool: Pool, text: str) -> bool:
    wanted = terms(text)
    return bool(wanted) and all(len(_holders(pool, term)) for term in wanted)


def _holders(pool: Pool, term: str) -> Integers:
    """Only records that the search may see can suggest a word."""
    return pool.table.postings.holders(term, pool.allowed())


def _near_words(pool: Pool, typed: str) -> dict[str, str]:
    """The words one slip away that would match something, each with its term."""
    catalog, words = pool.plan.catalog, list(intended_words(typed))
    stemmed = stems(words)
    held = {term for term in pool.table.postings.known(stemmed) if len(_holders(pool, term))}
    held.update(terms(" ".join(catalog.kinds)))
    names = catalog.first_names.intersection(words) | _PLANNER_WORDS.intersection(words)
    pairs = zip(words, stemmed, strict=True)
    return {word: term for word, term in pairs if word in names or term in held}


def _likeliest(pool: Pool, near: dict[str, str], english: _Dictionary) -> str | None:
    """The first that is a real word or name. Stemming also matches "marted" to "mart"."""
    for word, term in near.items():
        if word in english or word in pool.plan.catalog.first_names:
            return word
        stored = map(pool.table.stored.__getitem__, _holders(pool, term)[:_RECORDS_READ].tolist())
        for record in map(unpacked, filter(None, stored)):  # a writer may have emptied a row
            if word == term or word in plain_words(f"{record.title} {record.text}").split():
                return word
    return None


@cache
def _dictionary() -> _Dictionary:
    with delaying_forks():
        from spellchecker import SpellChecker  # slow to load, and seldom needed

    return _Dictionary(SpellChecker().word_frequency.words())
