"""Measures how each candidate matches the question, in words and in meaning."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from executors import bm25
from executors.found import Entry, Vectors, unit_rows
from executors.stages.actors import involves
from executors.stages.merge import Pool
from planner.analysis import Trait
from planner.expansion import alternatives
from planner.plans import Plan
from planner.settings import Signal
from planner.window import Window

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
        records = pool.statistics.records if pool.statistics else 2 * len(entries)
        self._records = max(records, _FEWEST_RECORDS)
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
        return bm25.idf(held, self._records)

    def rarity(self, terms: Sequence[str]) -> float:
        """1 for terms that together are as rare as a term can be, 0 for those found everywhere."""
        return min(1.0, float(self.idf(terms).sum() / bm25.idf(0, self._records)))

    def find(self, phrase: Sequence[str]) -> NDArray[np.int64]:
        """For each entry: 0 if its terms begin with `phrase`, more if it comes later, else -1."""
        needle = f" {' '.join(phrase)} "
        return np.array([line.find(needle) for line in self._lines], np.int64)

    @cached_property
    def involved(self) -> NDArray[np.bool_]:
        """Whether an actor whom the question names said it, or is spoken of in it."""
        actors = self.plan.reading.actors
        return np.array([involves(entry, actors) for entry in self.entries], bool)

    @cached_property
    def in_scope(self) -> NDArray[np.bool_]:
        """Whether it is from the people, the thread and about the time that the question names."""
        reading = self.plan.reading
        fits = self.involved.copy() if reading.actors else np.ones(len(self), bool)
        if reading.threads:
            fits &= np.array([entry.thread in reading.threads for entry in self.entries], bool)
        return fits & self.near_window if reading.windows else fits

    @cached_property
    def near_window(self) -> NDArray[np.bool_]:
        margins = self.plan.settings.window_margins
        return self.during([window.widened(*margins) for window in self.plan.reading.windows])

    def during(self, windows: Sequence[Window]) -> NDArray[np.bool_]:
        times = (entry.time for entry in self.entries)
        return np.array([t is not None and any(t in each for each in windows) for t in times], bool)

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
        statistics = self.pool.statistics
        mean_length = (
            statistics.mean_length if statistics else self.lengths.sum() / (len(self) or 1)
        )
        earned = bm25.saturation(self._question_counts, self.lengths[:, np.newaxis], mean_length)
        scores = earned @ self.importance
        scores /= scores.max(initial=0) or 1
        if reported := self.pool.reported:
            theirs = [reported.get(e.id, own) for e, own in zip(self.entries, scores, strict=True)]
            return (scores + theirs) / 2
        return scores

    @cached_property
    def cosines(self) -> Values | None:
        """The cosine of each entry's best passage to the question, where there are vectors."""
        if (query := self.pool.query_vector) is not None:
            embedded = np.array([entry.vectors is not None for entry in self.entries], bool)
            return np.where(embedded, self.closeness(query), self._usual_cosines)
        if reported := self.pool.cosines:
            floor = 0.8 * min(reported.values())  # below all that the vector pass returned
            return np.array([reported.get(entry.id, floor) for entry in self.entries])
        return None

    @cached_property
    def likely_cosines(self) -> Values:
        """`cosines`, or without vectors what is usual for the share of words that match."""
        return self._usual_cosines if self.cosines is None else self.cosines

    @cached_property
    def relevance(self) -> Values:
        """A plain blend of words and meaning, from 0 to 1, for one entry to lend another."""
        if self.cosines is None:
            return self.words
        meaning = np.maximum(self.cosines, 0)
        return (self.words + (meaning / (meaning.max(initial=0) or 1)) ** 2) / 2

    @cached_property
    def centre(self) -> Vectors:
        """The direction that the candidates have in common."""
        return unit_rows(self._passages[2].sum(axis=0))

    def closeness(self, vector: Vectors) -> Values:
        owners, starts, matrix = self._passages
        cosines = np.zeros(len(self))
        if owners:
            cosines[owners] = np.maximum.reduceat(matrix @ vector, starts)
        return cosines

    @property
    def _usual_cosines(self) -> Values:
        return 0.15 + 0.5 * self.share

    @cached_property
    def _lines(self) -> list[str]:
        return [f" {' '.join(entry.analysis.terms)} " for entry in self.entries]

    @cached_property
    def _passages(self) -> tuple[list[int], list[int], Vectors]:
        held = {row: e.vectors for row, e in enumerate(self.entries) if e.vectors is not None}
        if len({vectors.shape[1] for vectors in held.values()}) != 1:
            return [], [], np.zeros((0, 0), np.float32)
        starts = np.cumsum([0, *map(len, held.values())])[:-1].tolist()
        return list(held), starts, np.concatenate(list(held.values()))

    @cached_property
    def _question_counts(self) -> Values:
        terms = self.plan.reading.terms
        if not self.plan.settings.uses(Signal.WORDS):
            return np.zeros((len(self), len(terms)))
        counts = self.counts(terms)
        if self.plan.settings.uses(Signal.EXPANSION):
            for column, term in enumerate(terms):
                if others := alternatives(term):
                    reworded = self.counts(others).any(axis=1) * _WORTH_OF_ALTERNATIVE
                    counts[:, column] = np.maximum(counts[:, column], reworded)
        return counts
