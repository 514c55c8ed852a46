"""The candidate table: a search's candidates, and how each matches the question.

A candidate is a row number in the pool's table, and its place among the candidates is called `at`.
A column has a value for each candidate. A matrix has a line of such values for each term or name.
They are computed in the same way for every store, which is why the stores agree.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, count, islice, repeat

import numpy as np

from executors import bm25
from executors.arrays import Floats, Integers, Mask, scaled
from executors.cosines import rescaled, unrelated_cosine
from executors.labels import credit_labels
from executors.mentions import is_spoken_of, name_terms, speaks_of_self
from executors.pool import Pool
from executors.stores.rows import Row
from executors.stores.table.records import NO_TIME
from planner.filters import Filter
from planner.lazy import lazy
from planner.question.expansion import LIGHT_VERBS, alternatives
from planner.question.voice import Voice
from planner.roles import nameless_actors
from planner.text import tokenizer
from planner.text.analysis import Trait
from planner.text.passages import embedding_inputs
from planner.times import Window, to_milliseconds
from planner.weights import Signal

# A few records say little of how rare a word is, so they are taken as part of this many.
_FEWEST_RECORDS = 100
_SHORT_TURN = 25  # terms
_WORTH_OF_ALTERNATIVE = 0.6  # "chose" for "decide"
_WORTH_OF_LINK = 0.8  # "Atlas" for "Ana", who is linked to it


class Candidates:
    """The columns that every ranking needs are computed at once, and the others when first read."""

    def __init__(self, pool: Pool, rows: list[int]) -> None:
        self.pool, self.plan, self.table = pool, pool.plan, pool.table
        self.reading = reading = pool.plan.reading
        self.row_list, self.rows = rows, np.array(rows, np.intp)
        self.times: Integers = self.table.times.values[self.rows]
        self.lengths: Integers = self.table.lengths.values[self.rows]
        self.threads = self.codes("thread")
        # What a signal notes about a candidate as it measures, to say later in `why`.
        self.remarks: defaultdict[str, dict[int, str]] = defaultdict(dict)

        idf = self.idf(reading.terms)
        # Each of the question's terms' share of its IDF.
        self.importance: Floats = np.array(idf) / (sum(idf) or 1)
        # A line for each association: its strength, where a candidate is by or about its name.
        # One that has the question's own name needs no link.
        self.linked = [
            way.strength * (self._about(way.key) & ~self._mentions(way.source))
            for way in reading.associations
        ]
        counts = self._question_counts()
        # A line for each term: 1 where the candidate holds it, and less if it has another wording.
        self.held: Floats = np.minimum(counts, 1.0)
        self.share: Floats = self.importance.dot(self.held)
        self.words = self._bm25(counts)
        self.unrelated = 0.0  # the raw cosine that counts as 0
        self.cosines = self._cosines()
        # A blend of words and meaning, from 0 to 1. Neighbours and threads are scored by it.
        self.relevance = self.words
        if self.cosines is not None:
            meaning = scaled(np.maximum(self.cosines, 0.0))
            self.relevance = (self.words + meaning * meaning) / 2

    def __len__(self) -> int:
        return len(self.row_list)

    @lazy
    def at_row(self) -> dict[int, int]:
        return dict(zip(self.row_list, count()))

    def record(self, at: int) -> Row:
        """Unpacks it, so this is for the few candidates whose text is needed."""
        return self.pool.record(self.row_list[at])

    def passing(self, where: Filter) -> Mask:
        verdicts = [self.pool.verdict(where, row, complete=True) for row in self.row_list]
        return np.array(verdicts, bool)

    @lazy
    def is_summary(self) -> Mask | None:
        """None if the tenant has no summaries."""
        return self.passing(self.plan.summaries) if self.plan.summaries else None

    # What the table worked out when each record came in

    def codes(self, field: str) -> Integers:
        """Equal names have equal codes, and 0 stands for none."""
        return self.table.labels[field].codes.values[self.rows]

    def labelled(self, field: str, names: Iterable[str | None]) -> Mask:
        return self.table.labels[field].among(self.codes(field), names)

    @lazy
    def traits(self) -> Integers:
        return self.table.traits.values[self.rows]

    def has(self, trait: Trait) -> Mask:
        return (self.traits & int(trait)).astype(bool)

    @lazy
    def turns(self) -> Mask:
        """Whether someone said it in a conversation."""
        return np.logical_and(self.codes("actor"), self.threads)

    @lazy
    def brevity(self) -> float:
        """1 where turns are as short as in speech, and toward 0 where they are like essays.

        A short turn leans on those around it, while a long one stands by itself.
        """
        terms = int(self.lengths.dot(self.turns))
        return min(_SHORT_TURN * np.count_nonzero(self.turns) / terms, 1.0) if terms else 1.0

    @lazy
    def by_assistant(self) -> Mask:
        return self.labelled("actor", self.plan.catalog.roles.assistants)

    @lazy
    def of_other_viewer(self) -> Mask:
        """Whether the question says "I", and so does a record in which that is another viewer.

        A record with no actor, or with one like "user", speaks for the viewer who wrote it.
        """
        others, request = np.zeros(len(self), bool), self.plan.request
        is_shared = self.reading.voice is Voice.ASKER and self.table.labels["owner"]
        if is_shared and request.asker and speaks_of_self(request.question):
            nameless = self.labelled("actor", nameless_actors(self.plan.catalog.roles))
            by_others = nameless & ~self.labelled("owner", (None, request.asker))
            for at in np.flatnonzero(by_others).tolist():
                text = self.record(at).text
                others[at] = speaks_of_self(text) and not is_spoken_of(text, (request.asker,))
        return others

    @lazy
    def speakers(self) -> Integers:
        """Equal for the candidates in which "I" is the same person."""
        actors = self.codes("actor")
        if not self.of_other_viewer.any():
            return actors
        return np.where(self.of_other_viewer, -self.codes("owner"), actors)

    # The people, threads and times that the question names

    @lazy
    def involved(self) -> Mask:
        return self.involving(self.reading.actors)

    def involving(self, actors: tuple[str, ...]) -> Mask:
        """Whether one of the actors said it, or is spoken of in it."""
        if not actors:
            return np.zeros(len(self), bool)
        involved = self.labelled("actor", actors)
        terms = name_terms(actors)  # only a text that holds one has to be read
        unsure = np.logical_and(self.counts(terms) if terms else [[True]], ~involved)
        for at in unsure.nonzero()[1].tolist():
            involved[at] = is_spoken_of(self.record(at).text, actors)
        return involved

    @lazy
    def near_window(self) -> Mask:
        margins = self.plan.settings.window_margins
        return self.during([window.widened(*margins) for window in self.reading.windows])

    def during(self, windows: Sequence[Window]) -> Mask:
        inside = np.zeros(len(self), bool)
        for window in windows:
            since = to_milliseconds(window.since) if window.since else NO_TIME + 1
            until = to_milliseconds(window.until) if window.until else -NO_TIME
            inside |= (self.times >= since) & (self.times < until)
        return inside

    @lazy
    def in_scope(self) -> Mask:
        reading = self.reading
        in_scope = self.involved if reading.actors else np.ones(len(self), bool)
        if reading.threads:
            in_scope = in_scope & self.labelled("thread", reading.threads)
        return in_scope & self.near_window if reading.windows else in_scope

    @lazy
    def adjacent(self) -> tuple[Integers, Integers]:
        """The places of the turn before and after each. The place past the last stands for none."""
        none = len(self.rows)
        earlier, later = (list(map(self.at_row.get, x, repeat(none))) for x in self.pool.adjacent)
        before, after = sides = np.empty((2, none + 1), np.intp)
        sides.fill(none)
        before[later], after[earlier] = earlier, later
        sides[:, none] = none
        return before, after

    # Words

    def counts(self, terms: Sequence[str]) -> Floats:
        """How often each candidate holds each term, with a line for each term."""
        counts = self.table.postings.counts(terms, self.rows)
        if self.table.removals:  # a row that was emptied during the search has no postings left
            for at in np.flatnonzero(~self.table.alive.values[self.rows]).tolist():
                held = Counter(self.record(at).terms.split())
                counts[:, at] = [held[term] for term in terms]
        return counts

    def find(self, phrases: Sequence[Sequence[str]]) -> Integers:
        """A line for each phrase: 0 where a candidate begins with it, -1 where it lacks it."""
        places = np.full((len(phrases), len(self)), -1)
        if phrases:
            starts = [0, *accumulate(map(len, phrases[:-1]))]
            has_terms = np.minimum.reduceat(self.counts(list(chain(*phrases))), starts)
            lines, holders = (each.tolist() for each in has_terms.nonzero())
            texts = {at: f" {self.record(at).terms} " for at in set(holders)}
            wanted = [f" {' '.join(phrase)} " for phrase in phrases]
            pairs = zip(lines, holders, strict=True)
            places[lines, holders] = [texts[at].find(wanted[line]) for line, at in pairs]
        return places

    @lazy
    def holds_name(self) -> Mask:
        """A line for each name in the question that is not an actor's."""
        return self.find(self.reading.names) >= 0

    def idf(self, terms: Sequence[str]) -> list[float]:
        """From the tenant's figures if a pass gave them, or else from the candidates'."""
        known = self.pool.statistics.frequencies if self.pool.statistics else {}
        if unknown := [term for term in terms if term not in known]:
            holders = np.count_nonzero(self.counts(unknown), axis=1).tolist()
            known = {**known, **dict(zip(unknown, holders, strict=True))}
        records = self._record_count()
        return [bm25.idf(known[term], records) for term in terms]

    def rarities(self, phrases: Sequence[Sequence[str]]) -> Floats:
        """1 for a phrase whose terms together are as rare as a term can be, 0 for the commonest."""
        idf = iter(self.idf(list(chain(*phrases))))
        most = bm25.idf(0, self._record_count())
        return np.array([min(sum(islice(idf, len(phrase))) / most, 1.0) for phrase in phrases])

    def subject_share(self) -> Floats:
        """`share` without the verbs that any telling may swap: "go to the dentist", "see" one."""
        weights = self.importance * [term not in LIGHT_VERBS for term in self.reading.terms]
        return np.asarray(weights @ self.held / weights.sum()) if weights.any() else self.share

    def usual_cosines(self) -> Floats:
        """Stands in where there are no vectors: what is usual for the share of matching words."""
        return 0.15 + 0.5 * self.share

    def _record_count(self) -> int:
        statistics = self.pool.statistics
        return max(statistics.records if statistics else 2 * len(self), _FEWEST_RECORDS)

    def _about(self, name: str) -> Mask:
        return self.labelled("actor", self.plan.catalog.actors_named(name)) | self._mentions(name)

    def _mentions(self, name: str) -> Mask:
        terms = tokenizer.terms(name)
        return (self.find([terms]) >= 0).ravel() if terms else np.zeros(len(self), bool)

    def _question_counts(self) -> Floats:
        terms = self.reading.terms
        if Signal.WORDS in self.plan.settings.off:
            counts: Floats = np.zeros((len(terms), len(self)))
        else:
            counts = self._counts_with_alternatives(terms)
        credit_labels(self.pool, self.rows, counts)
        for way, linked in zip(self.reading.associations, self.linked, strict=True):
            source = tokenizer.terms(way.source)
            lines = [line for line, term in enumerate(terms) if term in source]
            counts[lines] = np.maximum(counts[lines], _WORTH_OF_LINK * linked)
        return counts

    def _counts_with_alternatives(self, terms: Sequence[str]) -> Floats:
        synonyms = [] if Signal.EXPANSION in self.plan.settings.off else [*map(alternatives, terms)]
        counts, start = self.counts([*terms, *chain(*synonyms)]), len(terms)  # in one look-up
        for line, others in enumerate(synonyms):
            if others:
                reworded = _WORTH_OF_ALTERNATIVE * counts[start : start + len(others)].any(axis=0)
                np.maximum(counts[line], reworded, out=counts[line])
                start += len(others)
        return counts[: len(terms)]

    def _bm25(self, counts: Floats) -> Floats:
        """As a share of the best, and averaged with any scores that the passes gave."""
        statistics = self.pool.statistics
        mean = statistics.mean_length if statistics else self.lengths.sum() / (len(self) or 1)
        scores = scaled(self.importance.dot(bm25.saturation(counts, self.lengths, mean)))
        if given := self.pool.given_scores:
            scores += np.array(list(map(given.get, self.row_list, scores)))
            scores /= 2
        return scores

    @lazy
    def unread(self) -> list[int]:
        """The places of candidates whose vectors mean nothing: the model cannot read their text."""
        if (reads := self.pool.reads) is None:
            return []
        doubtful = np.flatnonzero(~self.table.is_ascii.values[self.rows]).tolist()
        records = zip(doubtful, map(self.record, doubtful), strict=True)
        return [at for at, r in records if not any(map(reads, embedding_inputs(r.text, r.title)))]

    def _cosines(self) -> Floats | None:
        """The cosine of each candidate's best passage, on a scale that holds for any model."""
        if (query := self.pool.query_vector) is not None:
            cosines = self.table.vectors.cosines(
                self.rows, query, lambda: np.full(len(self), np.nan)
            )
            if self.unread:
                cosines[self.unread] = np.nan
        elif given := self.pool.given_cosines:
            low, high = min(given.values()), max(given.values())
            below_all = max(low - (high - low) / 4, 0.8 * low)  # that the vector pass returned
            cosines = np.array([given.get(row, below_all) for row in self.row_list])
        else:
            return None
        missing = np.isnan(cosines)
        if (known := self.pool.unrelated) is None:
            self.unrelated = unrelated_cosine(cosines[~missing])
        else:
            self.unrelated = known
        cosines = rescaled(cosines, self.unrelated)
        if not np.count_nonzero(missing):
            return cosines
        usual = self.usual_cosines()
        # The vector pass may have found these, which says nothing for them.
        usual[self.unread] *= self.share[self.unread] > 0
        return np.where(missing, usual, cosines)
