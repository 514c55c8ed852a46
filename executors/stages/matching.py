"""Measures how each candidate matches the question, in words and in meaning."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from executors import bm25
from executors.found import Entry, Vectors
from executors.stages.merge import Pool
from planner.analysis import Trait
from planner.expansion import alternatives
from planner.plans import Plan
from planner.settings import Signal

Values = NDArray[np.float64]

# A few records say little of how rare a word is, so they are taken as part of this many.
_FEWEST_RECORDS = 100
_WORTH_OF_ALTERNATIVE = 0.6  # "chose" for "decide"


class Matches:
    """Arrays with a row for each entry. The same for every store, since they are computed here."""

    def __init__(self, plan: Plan, pool: Pool, entries: Sequence[Entry]) -> None:
        self.plan = plan
        self.pool = pool
        self.entries = entries
        self.lengths = np.array([len(entry.analysis.terms) for entry in entries], np.float64)
        self._traits = np.array([entry.analysis.traits for entry in entries], np.int64)
        self._counts: dict[str, list[int]] = {}

    def __len__(self) -> int:
        return len(self.entries)

    def has(self, trait: Trait) -> Values:
        return (self._traits & int(trait) > 0).astype(np.float64)

    def counts(self, terms: Sequence[str]) -> Values:
        """How often each entry holds each term."""
        for term in terms:
            if term not in self._counts:
                self._counts[term] = [entry.analysis.terms.count(term) for entry in self.entries]
        columns = np.array([self._counts[term] for term in terms], np.float64)
        return columns.reshape(len(terms), len(self)).T

    def idf(self, terms: Sequence[str]) -> Values:
        statistics = self.pool.statistics
        known = statistics.frequencies if statistics else {}
        held = [
            known[term] if term in known else int(np.count_nonzero(self.counts([term])))
            for term in terms
        ]
        records = statistics.records if statistics else 2 * len(self)
        return bm25.idf(held, max(records, _FEWEST_RECORDS))

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {entry.id: row for row, entry in enumerate(self.entries)}

    @cached_property
    def importance(self) -> Values:
        """Each of the question's terms' share of its IDF."""
        idf = self.idf(self.plan.reading.terms)
        return idf / (idf.sum() or 1)

    @cached_property
    def held(self) -> Values:
        """For each of the question's terms: 1 if the entry holds it, less if in other words."""
        return np.minimum(self._question_counts, 1)

    @cached_property
    def share(self) -> Values:
        """The IDF-weighted share of the question's terms that each entry holds."""
        return self.held @ self.importance

    @cached_property
    def words(self) -> Values:
        """BM25 as a share of the best, fused with a callback's own scores if it gave any."""
        if not self.plan.settings.uses(Signal.WORDS):
            return np.zeros(len(self))
        statistics = self.pool.statistics
        mean_length = (
            statistics.mean_length if statistics else self.lengths.sum() / (len(self) or 1)
        )
        earned = bm25.saturation(self._question_counts, self.lengths[:, np.newaxis], mean_length)
        scores = earned @ self.importance
        scores /= scores.max(initial=0) or 1
        if reported := self.pool.reported:
            return (scores + [reported.get(entry.id, 0) for entry in self.entries]) / 2
        return scores

    @cached_property
    def cosines(self) -> Values | None:
        """The cosine of each entry's best passage to the question, where there are vectors."""
        if (query := self.pool.query_vector) is not None:
            return self.closeness(query)
        if reported := self.pool.cosines:
            floor = 0.8 * min(reported.values())  # below all that the vector pass returned
            return np.array([reported.get(entry.id, floor) for entry in self.entries])
        return None

    @cached_property
    def relevance(self) -> Values:
        """A plain blend of words and meaning, from 0 to 1, for one entry to lend another."""
        if self.cosines is None:
            return self.words
        meaning = np.maximum(self.cosines, 0)
        return (self.words + (meaning / (meaning.max(initial=0) or 1)) ** 2) / 2

    def closeness(self, vector: Vectors) -> Values:
        owners, starts, matrix = self._passages
        cosines = np.zeros(len(self))
        if owners:
            cosines[owners] = np.maximum.reduceat(matrix @ vector, starts)
        return cosines

    @cached_property
    def _passages(self) -> tuple[list[int], list[int], Vectors]:
        held = {row: e.vectors for row, e in enumerate(self.entries) if e.vectors is not None}
        if not held:
            return [], [], np.zeros((0, 0), np.float32)
        starts = np.cumsum([0, *map(len, held.values())])[:-1].tolist()
        return list(held), starts, np.concatenate(list(held.values()))

    @cached_property
    def _question_counts(self) -> Values:
        terms = self.plan.reading.terms
        counts = self.counts(terms)
        if self.plan.settings.uses(Signal.EXPANSION):
            for column, term in enumerate(terms):
                if others := alternatives(term):
                    reworded = self.counts(others).any(axis=1) * _WORTH_OF_ALTERNATIVE
                    counts[:, column] = np.maximum(counts[:, column], reworded)
        return counts
