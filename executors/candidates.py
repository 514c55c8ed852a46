"""The candidate table: a search's candidates, and how each matches the question.

A candidate is a row number in the pool's table. Every attribute here is a column, with one value
for each candidate, and a candidate's place in those columns is called `at`. The columns are
computed in the same way for every store, which is why the stores agree.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, count, islice

import numpy as np

from executors import bm25
from executors.arrays import Floats, Integers, Mask
from executors.mentions import is_spoken_of, name_terms
from executors.pool import Pool
from executors.stores.rows import Row
from executors.stores.table.records import NO_TIME
from planner.filters import Filter
from planner.question.expansion import LIGHT_VERBS, alternatives
from planner.text import tokenizer
from planner.text.analysis import Trait
from planner.times import to_milliseconds
from planner.weights import Signal
from planner.window import Window

# A few records say little of how rare a word is, so they are taken as part of this many.
_FEWEST_RECORDS = 100
_WORTH_OF_ALTERNATIVE = 0.6  # "chose" for "decide"
_WORTH_OF_LINK = 0.8  # "Atlas" for "Ana", who is linked to it


class Candidates:
    def __init__(self, pool: Pool, rows: list[int]) -> None:
        self.pool, self.plan, self.table = pool, pool.plan, pool.table
        self.reading = reading = pool.plan.reading
        self.row_list, self.rows = rows, np.array(rows, np.intp)
        self.at_row = dict(zip(rows, count()))
        # What a signal notes about a candidate as it measures, to say later in `why`.
        self.remarks: defaultdict[str, dict[int, str]] = defaultdict(dict)
        self._term_lines: dict[int, str] = {}
        self._record_count = max(
            pool.statistics.records if pool.statistics else 2 * len(rows), _FEWEST_RECORDS
        )

        # What the table worked out when each record came in.
        self.times: Integers = self.table.times.values[self.rows]
        self.lengths: Integers = self.table.lengths.values[self.rows]
        self.traits: Integers = self.table.traits.values[self.rows]
        self.actors, self.threads = self.codes("actor"), self.codes("thread")
        self.turns: Mask = np.logical_and(self.actors, self.threads)  # said in a conversation

        # The question's words. `held` has a line for each term: 1 where the candidate holds it,
        # and less where it has it in other words. `importance` is each term's share of the IDF.
        idf = self.idf(reading.terms)
        self.importance: Floats = np.array(idf) / (sum(idf) or 1)
        # A line for each association: its strength, where a candidate is by or about its name.
        self.linked = [way.strength * self._about(way.key) for way in reading.associations]
        counts = self._question_counts()
        self.held: Floats = np.minimum(counts, 1)
        self.share: Floats = self.importance @ self.held
        self.words = self._bm25(counts)
        self.holds_name: Mask = self.find(reading.names) >= 0  # a line for each of its names

        # Its meaning. `relevance` blends the two, from 0 to 1, for one candidate to lend another.
        self.cosines = self._cosines()
        self.relevance = self.words
        if self.cosines is not None:
            self.relevance = (self.words + _scaled(np.maximum(self.cosines, 0)) ** 2) / 2

        # The people, threads and times that it names.
        self.involved = self.involving(reading.actors)
        margins = self.plan.settings.window_margins
        self.near_window = self.during([window.widened(*margins) for window in reading.windows])
        self.in_scope = self.involved if reading.actors else np.ones(len(rows), bool)
        if reading.threads:
            self.in_scope = self.in_scope & self.labelled("thread", reading.threads)
        if reading.windows:
            self.in_scope = self.in_scope & self.near_window

        # The turn before and after each. The place past the last stands for none, and has none.
        self.before, self.after = self._adjacent_turns()
        summaries = self.plan.summaries
        self.is_summary = self.passing(summaries) if summaries else None

    def __len__(self) -> int:
        return len(self.row_list)

    def record(self, at: int) -> Row:
        """Unpacks it, so this is for the few candidates whose text is needed."""
        return self.pool.record(self.row_list[at])

    def codes(self, field: str) -> Integers:
        """Equal names have equal codes, and 0 stands for none."""
        return self.table.labels[field].codes.values.take(self.rows)

    def labelled(self, field: str, names: Iterable[str]) -> Mask:
        return self.table.labels[field].among(self.codes(field), names)

    def has(self, trait: Trait) -> Mask:
        return (self.traits & int(trait)).astype(bool)

    def passing(self, where: Filter) -> Mask:
        return np.array(
            [self.pool.verdict(where, row, complete=True) for row in self.row_list], bool
        )

    def during(self, windows: Sequence[Window]) -> Mask:
        inside = np.zeros(len(self), bool)
        for window in windows:
            since = to_milliseconds(window.since) if window.since else NO_TIME + 1
            until = to_milliseconds(window.until) if window.until else -NO_TIME
            inside |= (self.times >= since) & (self.times < until)
        return inside

    def involving(self, actors: tuple[str, ...]) -> Mask:
        """Whether one of the actors said it, or is spoken of in it."""
        if not actors:
            return np.zeros(len(self), bool)
        involved = self.labelled("actor", actors)
        unsure = ~involved
        if terms := name_terms(actors):  # only a text that holds a name has to be read
            unsure &= self.counts(terms).any(axis=0)
        for at in unsure.nonzero()[0].tolist():
            involved[at] = is_spoken_of(self.record(at).text, actors)
        return involved

    def counts(self, terms: Sequence[str]) -> Floats:
        """How often each candidate holds each term, with a line for each term."""
        counts = self.table.postings.counts(terms, self.rows)
        if self.table.removals:  # a row that was emptied during the search has no postings left
            for at in np.flatnonzero(~self.table.alive.values[self.rows]).tolist():
                held = Counter(self.record(at).terms.split())
                counts[:, at] = [held[term] for term in terms]
        return counts

    def find(self, phrases: Sequence[Sequence[str]]) -> Integers:
        """A line for each phrase: 0 where a candidate's terms begin with it, 1 where it comes
        later, and -1 where it is missing.
        """
        places = np.full((len(phrases), len(self)), -1)
        if phrases:
            starts = [0, *accumulate(map(len, phrases[:-1]))]
            has_terms = np.minimum.reduceat(self.counts(list(chain(*phrases))), starts)
            lines, holders = has_terms.nonzero()
            needles = [f" {' '.join(phrase)} " for phrase in phrases]
            pairs = zip(lines.tolist(), holders.tolist(), strict=True)
            found = [self._term_line(at).find(needles[line]) for line, at in pairs]
            places[lines, holders] = np.minimum(found, 1)
        return places

    def idf(self, terms: Sequence[str]) -> list[float]:
        """From the tenant's figures if a pass gave them, or else from the candidates'."""
        known = self.pool.statistics.frequencies if self.pool.statistics else {}
        if unknown := [term for term in terms if term not in known]:
            holders = np.count_nonzero(self.counts(unknown), axis=1).tolist()
            known = {**known, **dict(zip(unknown, holders, strict=True))}
        return [bm25.idf(known[term], self._record_count) for term in terms]

    def rarities(self, phrases: Sequence[Sequence[str]]) -> Floats:
        """1 for a phrase whose terms together are as rare as a term can be, 0 for the commonest."""
        idf = iter(self.idf(list(chain(*phrases))))
        sums = [sum(islice(idf, len(phrase))) for phrase in phrases]
        return np.minimum(np.array(sums) / bm25.idf(0, self._record_count), 1)

    def subject_share(self) -> Floats:
        """`share` without the verbs that any telling may swap: "go to the dentist", "see" one."""
        weights = self.importance * [term not in LIGHT_VERBS for term in self.reading.terms]
        return weights @ self.held / weights.sum() if weights.any() else self.share

    def usual_cosines(self) -> Floats:
        """Stands in where there are no vectors: what is usual for the share of matching words."""
        return 0.15 + 0.5 * self.share

    def _term_line(self, at: int) -> str:
        if at not in self._term_lines:
            self._term_lines[at] = f" {self.record(at).terms} "
        return self._term_lines[at]

    def _about(self, name: str) -> Mask:
        spoke = self.labelled("actor", self.plan.catalog.actors_named(name))
        return spoke | (self.find([tokenizer.terms(name)])[0] >= 0)

    def _question_counts(self) -> Floats:
        terms, settings = self.reading.terms, self.plan.settings
        counts = np.zeros((len(terms), len(self)))
        if settings.uses(Signal.WORDS):
            counts = self.counts(terms)
            for line, term in enumerate(terms if settings.uses(Signal.EXPANSION) else ()):
                if others := alternatives(term):
                    reworded = _WORTH_OF_ALTERNATIVE * self.counts(others).any(axis=0)
                    np.maximum(counts[line], reworded, out=counts[line])
        for way, linked in zip(self.reading.associations, self.linked, strict=True):
            source = tokenizer.terms(way.source)
            lines = [line for line, term in enumerate(terms) if term in source]
            counts[lines] = np.maximum(counts[lines], _WORTH_OF_LINK * linked)
        return counts

    def _bm25(self, counts: Floats) -> Floats:
        """As a share of the best, and averaged with any scores that the passes gave."""
        statistics = self.pool.statistics
        mean = statistics.mean_length if statistics else self.lengths.sum() / (len(self) or 1)
        scores = _scaled(self.importance @ bm25.saturation(counts, self.lengths, mean))
        if given := self.pool.given_scores:
            return (scores + np.array(list(map(given.get, self.row_list, scores)))) / 2
        return scores

    def _cosines(self) -> Floats | None:
        """The cosine of each candidate's best passage to the question, where there are vectors."""
        if (query := self.pool.query_vector) is not None:
            return self.table.vectors.cosines(self.rows, query, self.usual_cosines())
        if given := self.pool.given_cosines:
            floor = 0.8 * min(given.values())  # below all that the vector pass returned
            return np.array([given.get(row, floor) for row in self.row_list])
        return None

    def _adjacent_turns(self) -> tuple[Integers, Integers]:
        none = len(self)
        before, after = [none] * (none + 1), [none] * (none + 1)
        for row, next_row in self.pool.next_turn.items():
            if row in self.at_row and next_row in self.at_row:
                at, next_at = self.at_row[row], self.at_row[next_row]
                before[next_at], after[at] = at, next_at
        return np.array(before), np.array(after)


def _scaled(values: Floats) -> Floats:
    """As shares of the highest. None may be negative."""
    return values / (np.maximum.reduce(values, initial=0) or 1)
