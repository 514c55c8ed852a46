"""Pools what the passes of one search have found, as rows of one table."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy, deepcopy
from dataclasses import fields
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np

from executors.arrays import Mask
from executors.bm25 import TermStatistics
from executors.records import Candidate, RecordFields
from executors.stores.results import PassResult
from executors.stores.rows import Row
from executors.stores.supersession import current_for
from executors.stores.table.records import NO_TIME, RecordTable, StoredRow, unpacked
from executors.vectors import Vectors
from planner.catalog import PassKind
from planner.fields import PUBLIC
from planner.filters import Filter, verdict
from planner.plans import Pass, Plan, Purpose
from planner.question.codes import with_id
from planner.question.reading import foreign_language
from planner.times import to_milliseconds
from planner.weights import Signal

_RANK_CONSTANT = 10  # a result without scores falls to half its worth at about this rank


class PassRows(NamedTuple):
    """A pass that has run, and the rows that it found."""

    asked: Pass
    round: int
    rows: Sequence[int]
    returned: int  # which also counts the records of other tenants
    filtered: bool  # whether the rows are sure to match the pass's filter


class Seed(NamedTuple):
    """A candidate that answers part of the question, and its names, which a hop follows."""

    row: int
    weight: float  # 1 for the best candidate, and less for those behind it
    names: dict[str, tuple[str, ...]]  # each with its terms
    actors: dict[str, tuple[str, ...]]  # the names that are actors', with whose they are


class Pool:
    """An index lends its own table. Records from a server or a callback go into a new one."""

    def __init__(self, plan: Plan) -> None:
        self.passes: list[PassRows] = []
        self.rows: dict[int, None] = {}  # in the order in which they were found
        self.seeds: list[Seed] = []  # of the hops so far
        self.foreign: list[str] = []  # ids that a callback offered from another tenant
        self.statistics: TermStatistics | None = None
        self.event: int | None = None  # the row of "I moved", in "just before I moved"
        # Pairs of rows that are known to follow each other in a thread: the earlier, the later.
        self.adjacent: tuple[list[int], list[int]] = ([], [])
        self._table: RecordTable | None = None
        # Held here, because a writer may empty the table's row while the search goes on.
        self._records: dict[int, StoredRow] = {}
        self._offered: dict[int, Candidate] = {}
        self._frequencies: dict[str, int] = {}
        self._scored: list[tuple[Pass, PassResult, Sequence[int]]] = []
        self._allowed: Mask | None = None
        self._visible: Mask | None = None
        self._measure_against(plan)

    def _measure_against(self, plan: Plan) -> None:
        """Set all that depends on the question's wording."""
        self.plan = plan
        self.query_vector: Vectors | None = None
        self.unrelated: float | None = None  # the model's cosine for unrelated texts, if known
        self.reads: Callable[[str], bool] | None = None  # whether its model can read a text
        # By row, from the passes whose order cannot be recomputed: a callback's, and those by time
        # or title. They are cosines, or else scaled to run from 0 to 1.
        self.given_cosines: dict[int, float] = {}
        self.given_scores: dict[int, float] = {}
        self._main_queries = {each.query for each in plan.passes if each.purpose is Purpose.MAIN}
        for scored in self._scored:
            self._note_scores(*scored)

    def asked_as(self, plan: Plan) -> "Pool":
        """The same rows, to be measured against another wording of the question."""
        pool = copy(self)
        pool.seeds, pool.event = [], None
        pool._measure_against(plan)
        return pool

    @property
    def table(self) -> RecordTable:
        if self._table is None:
            self._table = RecordTable(compact=False)
        return self._table

    def add_round(
        self, number: int, passes: Sequence[Pass], results: Sequence[PassResult | Exception]
    ) -> None:
        for asked, result in zip(passes, results, strict=True):
            if isinstance(result, PassResult):
                self._add(number, asked, result)

    def allowed(self) -> Mask:
        """The table's rows that the search may see."""
        if self._allowed is not None:
            return self._allowed
        allowed = np.zeros(len(self.table), bool)
        allowed[list(self.rows)] = True
        return allowed

    def known(self, terms: Iterable[str]) -> set[str]:
        """The terms that some record holds, whatever the filter. Hidden records do not count."""
        postings = self.table.postings
        if self._visible is None:
            return postings.known(terms)
        return {term for term in terms if len(postings.holders(term, self._visible))}

    def with_asked_id(self) -> list[int]:
        """The rows whose id is a word of the question."""
        ids = self.plan.reading.codes.ids
        if not ids or Signal.IDENTIFIERS in self.plan.settings.off:
            return []
        wanted = with_id(ids)
        by_id = (each.rows for each in self.passes if not each.asked.query)
        rows = dict.fromkeys((*map(self.table.row_of.get, ids), *chain(*by_id)))
        return [row for row in rows if row in self.rows and self.verdict(wanted, row)]

    def record(self, row: int) -> Row:
        if isinstance(record := self._records[row], bytes):
            record = self._records[row] = unpacked(record)
        return record

    def fields(self, row: int) -> dict[str, Any]:
        """The record's fields as users see them. The caller may keep and change them."""
        if (offered := self._offered.get(row)) is None:
            return self.record(row).fields()
        given = {each.name: getattr(offered, each.name) for each in fields(RecordFields)}
        given["visibility"] = offered.visibility or PUBLIC
        return given | {"metadata": deepcopy(dict(offered.metadata or {}))}

    def verdict(self, where: Filter, row: int, *, complete: bool = False) -> bool | None:
        """Whether the record passes, or None if that hangs on a field that a callback left out."""
        if (offered := self._offered.get(row)) is None:
            return verdict(where, self.record(row).fields(), complete=True)
        return verdict(where, offered, complete=complete or offered.complete)

    def distinct(self, rows: Iterable[int]) -> list[int]:
        """One row for each record. One that was rewritten during the search may have two."""
        rows = list(rows)
        if not self.table.removals or self.table.alive.values[rows].all():
            return rows
        first: dict[str, int] = {}
        return [row for row in rows if first.setdefault(self.record(row).id, row) == row]

    def current(self) -> dict[int, int]:
        """For each row that is superseded as of the request, the row that is current instead."""
        table, as_of = self.table, self.plan.request.as_of
        if table.replacements.ever_used:
            return current_for({row: self.record(row) for row in list(self._records)}, as_of)
        if not (keys := table.labels["key"]):
            return {}
        # With keys alone, the columns give the same answer, and no record is unpacked.
        rows = np.array(list(self._records), np.intp)
        rows = rows[keys.codes.values[rows] > 0]
        rows = rows[table.time_order(rows)]
        codes, times = keys.codes.values[rows], table.times.values[rows]
        known = (times > NO_TIME) & (times <= to_milliseconds(as_of) if as_of else True)
        latest = dict(zip(codes[known].tolist(), rows[known].tolist(), strict=True))
        keyed = zip(rows.tolist(), codes.tolist(), strict=True)
        pairs = ((row, latest.get(code, row)) for row, code in keyed)
        order = table.sort_key
        return {row: last for row, last in pairs if row != last and order(row) < order(last)}

    def _add(self, number: int, asked: Pass, result: PassResult) -> None:
        if result.table is None:
            rows = self._add_fetched(result)
        else:
            self._table, rows, self._visible = result.table, result.rows, result.visible
            self._records.update(zip(rows, result.records, strict=True))
            self._records.update(result.current)
        self.rows.update(dict.fromkeys(rows))
        if asked.purpose is Purpose.MAIN:
            self._allowed = result.allowed
        filtered = result.table is not None
        self.passes.append(PassRows(asked, number, rows, len(result.records), filtered))
        if statistics := result.statistics:
            self._frequencies.update(statistics.frequencies)
            self.statistics = TermStatistics(*statistics[:2], self._frequencies)
        elif asked.kind is PassKind.NEIGHBOURS:
            self._link_turns(asked, rows)
        elif asked.purpose is not Purpose.ORDER:
            self._scored.append((asked, result, rows))
            self._note_scores(asked, result, rows)

    def _add_fetched(self, result: PassResult) -> Sequence[int]:
        """Put records from a server or a callback into the table, and return their rows."""
        records, offered = list(map(unpacked, result.records)), result.offered
        if offered:
            own = list(map(self._is_own, offered))
            self.foreign += (each.id for each in offered if not self._is_own(each))
            records, offered = list(compress(records, own)), list(compress(offered, own))
        rows = self._store(records)
        self._store(list(map(unpacked, result.current.values())))
        for row, candidate in zip(rows, offered, strict=False):
            self._offered.setdefault(row, candidate)
        return rows

    def _is_own(self, candidate: Candidate) -> bool:
        return candidate.tenant in (None, self.plan.request.tenant)

    def _note_scores(self, asked: Pass, result: PassResult, rows: Sequence[int]) -> None:
        if asked.query not in self._main_queries:
            return
        if result.query_vector is not None:
            self.query_vector, self.reads = result.query_vector, result.reads
            if known := result.unrelated:
                is_foreign = foreign_language(self.plan.reading)
                self.unrelated = known.foreign if is_foreign else known.english
        if result.query_vector is not None or not rows:
            return
        are_cosines, scores = _comparable_scores(asked, result)
        if result.offered:
            scores = list(compress(scores, map(self._is_own, result.offered)))
        given = self.given_cosines if are_cosines else self.given_scores
        for row, score in zip(rows, scores, strict=True):
            given[row] = max(score, given.get(row, score))

    def _store(self, records: Sequence[Row]) -> list[int]:
        """The row of each record, which is added to the table unless its id is there."""
        table, new = self.table, dict[str, Row]()
        width = 4 * table.vectors.dimensions
        for record in records:
            if record.passages:
                width = width or len(record.vectors) // record.passages
            if len(record.vectors) != width * record.passages:  # it cannot be compared with others
                record = record._replace(passages=0, vectors=b"")
            if record.id not in table.row_of:
                new.setdefault(record.id, record)
        self._records.update((row, table.stored[row]) for row in table.add(list(new.values())))
        return [table.row_of[record.id] for record in records]

    def _link_turns(self, asked: Pass, rows: Sequence[int]) -> None:
        """Only around an anchor is it certain that no turn lies between two that were found."""
        table, turns, reach = self.table, np.array(rows, np.intp), asked.reach
        threads = table.labels["thread"].codes.values[turns].astype(np.intp)
        order = table.time_order(turns, within=threads)
        turns = turns[order]
        # The turns in a line, with a gap between threads that no reach spans.
        spots = np.arange(len(turns)) + threads[order] * (2 * reach)
        is_anchor = set(map(table.row_of.get, asked.targets)).__contains__
        anchors = spots.compress(list(map(is_anchor, turns.tolist())))
        first_in_reach = anchors.searchsorted(spots[1:] - reach)
        linked = first_in_reach < anchors.searchsorted(spots[:-1] + reach, "right")
        self.adjacent[0].extend(turns[:-1][linked].tolist())
        self.adjacent[1].extend(turns[1:][linked].tolist())


def _comparable_scores(asked: Pass, result: PassResult) -> tuple[bool, Sequence[float]]:
    """Whether a pass's scores are cosines, and the scores: if not cosines, from 0 to 1."""
    if (scores := result.scores) is None:
        ranks = range(len(result.records))
        return False, [_RANK_CONSTANT / (_RANK_CONSTANT + rank) for rank in ranks]
    low, high = min(scores), max(scores)
    # Whole numbers are counts, and equal scores have not measured any similarity.
    measured = (low < high or len(scores) == 1) and not all(map(float.is_integer, scores))
    if asked.kind is PassKind.VECTOR and measured and low >= -1.001 and high <= 1.001:
        return True, scores
    floor = min(low, 0)
    return False, [(score - floor) / (high - floor or 1) for score in scores]
