"""Measures how each candidate matches the question, in words and in meaning."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress, count, repeat
from operator import attrgetter, is_not
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from executors import bm25
from executors.found import Entry, spaced
from executors.stages.actors import spoken_of
from executors.stages.merge import Pool
from executors.vectors import Vectors
from planner.plans import Plan
from planner.question.expansion import LIGHT_VERBS, alternatives
from planner.settings import Signal
from planner.text import tokenizer as text
from planner.text.analysis import Trait
from planner.window import Window

Values = NDArray[np.float64]
Flags = NDArray[np.bool_]
Rows = NDArray[np.intp]

# A few records say little of how rare a word is, so they are taken as part of this many.
_FEWEST_RECORDS = 100
_WORTH_OF_ALTERNATIVE = 0.6  # "chose" for "decide"
_WORTH_OF_LINK = 0.8  # "Atlas" for "Ana", who is linked to it


class Matches:
    """Arrays with a row for each entry. The same for every store, since they are computed here.

    Loops over the entries go through `map` with built-in functions, which keeps them out of Python.
    """

    def __init__(self, plan: Plan, pool: Pool, entries: Sequence[Entry]) -> None:
        self.plan, self.pool, self.entries = plan, pool, entries
        self.row_of = dict(zip(self.column("id"), range(len(entries)), strict=True))
        self.actors, self.threads = self.column("actor"), self.column("thread")
        self.lengths = self.array("length", np.float64)
        self.seconds = self.array("seconds", np.float64)
        self._traits = self.array("traits", np.int64)
        self._lines = self.column("line")
        records = pool.statistics.records if pool.statistics else 2 * len(entries)
        self._records = max(records, _FEWEST_RECORDS)

        # For each association: its strength, where the entry is by or about the name it leads to.
        self.linked = [way.strength * self._about(way.key) for way in plan.reading.associations]

        idf = np.array(self.idf(plan.reading.terms))
        counts = self._question_counts()
        # Each of the question's terms' share of its IDF.
        self.importance: Values = idf / (idf.sum() or 1)
        # For each of those terms: 1 if the entry holds it, less if it has it in other words.
        self.held: Values = np.minimum(counts, 1)
        self.share: Values = self.held @ self.importance
        self.words = self._words(counts)

        self.cosines = self._cosines()
        # A plain blend of words and meaning, from 0 to 1, for one entry to lend another.
        self.relevance = self.words
        if self.cosines is not None:
            meaning = np.maximum(self.cosines, 0)
            self.relevance = (self.words + (meaning / (meaning.max(initial=0) or 1)) ** 2) / 2

        reading, margins = plan.reading, plan.settings.window_margins
        self.involved = self.involving(reading.actors)
        self.near_window = self.during([window.widened(*margins) for window in reading.windows])
        # From the people and the thread, and about the time, that the question names.
        self.in_scope = self.involved if reading.actors else np.ones(len(self), bool)
        if reading.threads:
            self.in_scope = self.in_scope & self.among(self.threads, reading.threads)
        if reading.windows:
            self.in_scope = self.in_scope & self.near_window
        self.before, self.after = self._adjacent()
        summaries = plan.summaries
        self.restating = np.fromiter(map(summaries.matches, entries), bool) if summaries else None

    def __len__(self) -> int:
        return len(self.entries)

    def column(self, field: str) -> list[Any]:
        return list(map(attrgetter(field), self.entries))

    def array(self, field: str, dtype: DTypeLike) -> NDArray[Any]:
        return np.fromiter(map(attrgetter(field), self.entries), dtype, len(self.entries))

    def among(self, column: Sequence[object], wanted: Iterable[object]) -> Flags:
        return np.fromiter(map(frozenset(wanted).__contains__, column), bool, len(column))

    def has(self, trait: Trait) -> Flags:
        return np.asarray(self._traits & trait.value, bool)

    def counts(self, term: str) -> Values:
        """How often each entry holds the term."""
        found = map(str.count, self._lines, repeat(spaced(term)))
        return np.fromiter(found, np.float64, len(self._lines))

    def find(self, phrase: Sequence[str]) -> Rows:
        """For each entry: 0 if its terms begin with `phrase`, more if it comes later, else -1."""
        found = map(str.find, self._lines, repeat(spaced(" ".join(phrase))))
        return np.fromiter(found, np.intp, len(self._lines))

    def idf(self, terms: Sequence[str]) -> list[float]:
        known = self.pool.statistics.frequencies if self.pool.statistics else {}
        held = (known[t] if t in known else np.count_nonzero(self.counts(t)) for t in terms)
        return [bm25.idf(int(frequency), self._records) for frequency in held]

    def rarity(self, terms: Sequence[str]) -> float:
        """1 for terms that together are as rare as a term can be, 0 for those found everywhere."""
        return min(1.0, sum(self.idf(terms)) / bm25.idf(0, self._records))

    def involving(self, actors: tuple[str, ...]) -> Flags:
        """Whether one of the actors said it, or is spoken of in it."""
        if not actors:
            return np.zeros(len(self), bool)
        involved = self.among(self.actors, actors)
        others = ~involved
        texts = compress(self.column("text"), others.tolist())
        involved[others] = list(map(spoken_of, texts, repeat(actors)))
        return involved

    def during(self, windows: Sequence[Window]) -> Flags:
        inside = np.zeros(len(self), bool)
        for window in windows:
            since = window.since.timestamp() if window.since else np.finfo(float).min
            until = window.until.timestamp() if window.until else np.inf
            inside |= (self.seconds >= since) & (self.seconds < until)
        return inside

    @property
    def turns(self) -> Flags:
        """Whether someone said it in a conversation."""
        return ~(self.among(self.actors, [None]) | self.among(self.threads, [None]))

    @property
    def subject_share(self) -> Values:
        """`share` without the verbs that any telling may swap: "go to the dentist", "see" one."""
        weights = self.importance * [term not in LIGHT_VERBS for term in self.plan.reading.terms]
        return self.held @ weights / weights.sum() if weights.any() else self.share

    @property
    def likely_cosines(self) -> Values:
        """`cosines`, or without vectors what is usual for the share of words that match."""
        return self._usual_cosines() if self.cosines is None else self.cosines

    def _usual_cosines(self) -> Values:
        return 0.15 + 0.5 * self.share

    def _question_counts(self) -> Values:
        terms, settings = self.plan.reading.terms, self.plan.settings
        counts = np.zeros((len(terms), len(self)))
        for row, term in enumerate(terms if settings.uses(Signal.WORDS) else ()):
            counts[row] = self.counts(term)
            for other in alternatives(term) if settings.uses(Signal.EXPANSION) else ():
                reworded = np.minimum(self.counts(other), _WORTH_OF_ALTERNATIVE)
                np.maximum(counts[row], reworded, out=counts[row])
        for way, linked in zip(self.plan.reading.associations, self.linked, strict=True):
            for row in compress(count(), map(text.terms(way.source).__contains__, terms)):
                np.maximum(counts[row], _WORTH_OF_LINK * linked, out=counts[row])
        return counts.T

    def _about(self, name: str) -> Flags:
        spoke = self.among(self.actors, self.plan.catalog.actors_named(name))
        return spoke | (self.find(text.terms(name)) >= 0)

    def _words(self, counts: Values) -> Values:
        """BM25 as a share of the best, fused with a callback's own scores if it gave any."""
        statistics = self.pool.statistics
        mean = statistics.mean_length if statistics else self.lengths.sum() / (len(self) or 1)
        scores: Values = (
            bm25.saturation(counts, self.lengths[:, np.newaxis], mean) @ self.importance
        )
        scores /= scores.max(initial=0) or 1
        if reported := self.pool.reported:
            return (scores + list(map(reported.get, self.column("id"), scores))) / 2
        return scores

    def _cosines(self) -> Values | None:
        """The cosine of each entry's best passage to the question, where there are vectors."""
        if (query := self.pool.query_vector) is not None:
            return _best_cosines(self.column("vectors"), query, self._usual_cosines())
        if reported := self.pool.cosines:
            floor = 0.8 * min(reported.values())  # below all that the vector pass returned
            return np.array([reported.get(entry.id, floor) for entry in self.entries])
        return None

    def _adjacent(self) -> tuple[Rows, Rows]:
        """The row before and after each, in its thread. The row past the last stands for none."""
        none = len(self)
        before, after = [none] * (none + 1), [none] * (none + 1)
        for asked, _, found in self.pool.runs:
            threads = defaultdict(list)
            for entry in sorted(found.entries, key=attrgetter("place")):
                threads[entry.thread].append(entry.id)
            anchors = set(asked.targets)
            for ids in threads.values():
                rows = list(map(self.row_of.get, ids, repeat(none)))
                # Only around an anchor is it certain that nothing lies between two entries.
                for at in (at for at, id in enumerate(ids) if id in anchors):
                    for left in range(
                        max(at - asked.reach, 0), min(at + asked.reach, len(ids) - 1)
                    ):
                        before[rows[left + 1]], after[rows[left]] = rows[left], rows[left + 1]
        before[none] = after[none] = none
        return np.array(before), np.array(after)


def _best_cosines(each: list[Vectors | None], query: Vectors, otherwise: Values) -> Values:
    """The cosine of each entry's best passage, written over `otherwise` where it has vectors."""
    if present := [vectors for vectors in each if vectors is not None]:
        cosines = np.concatenate(present) @ query
        if len(cosines) > len(present):
            cosines = np.maximum.reduceat(cosines, np.cumsum([0, *map(len, present[:-1])]))
        otherwise[np.fromiter(map(is_not, each, repeat(None)), bool, len(each))] = cosines
    return otherwise
