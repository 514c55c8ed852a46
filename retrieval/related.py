"""`memory.related`: the current records that a new text may repeat or replace.

The text is a statement and not a question, so its dates, names and pronouns constrain nothing,
and records are compared with it by meaning and words alone.
"""

from dataclasses import replace

import numpy as np

from executors.candidates import Candidates
from executors.drivers.steps import Steps
from executors.pool import Pool
from executors.records import Record
from executors.stages.constraints import admit
from executors.stores.rows import Row
from planner.build import plan
from planner.catalog import PassKind
from planner.checks import check_count, check_text
from planner.filters import Where
from planner.request import MAX_QUESTION_LENGTH, SearchOptions
from planner.text.analysis import only_asks
from planner.weights import Signal
from retrieval.backend.kind import Registry
from retrieval.operations import Operations
from retrieval.searching.search import Search

MOST_RELATED = 100

_OFF = frozenset(Signal) - {Signal.WORDS, Signal.MEANING, Signal.EXPANSION}
_WORTH_OF_WORDS = 0.3  # beside the cosine
# It is low, because an update often shares no word with the old fact, and a model reads the result.
_LEAST_LIKENESS = 0.25
_ASSISTANT_DISCOUNT = 0.75  # its long replies are near every subject, and are seldom the fact


def related(
    operations: Operations, text: str, *, k: int = 5, where: Where | None = None
) -> Steps[list[Record]]:
    """Up to `k` current records that `text` may repeat or replace, the most alike first."""
    check_text("text", text, MAX_QUESTION_LENGTH)
    options = SearchOptions(k=check_count("k", k, MOST_RELATED), where=where, mode="direct")
    backend = operations.backend

    def compare(search: Search) -> Steps[list[Record]]:
        settings = replace(backend.settings, off=backend.settings.off | _OFF)
        catalog = search.view.catalog
        if backend.vectoriser.model is None:
            catalog = catalog.without(PassKind.VECTOR)
        planned = plan(search.request, catalog, settings=settings)
        results = yield from search.run_round(planned.passes, None)
        for result in results:
            if isinstance(result, Exception):  # a shorter list would pass for the whole one
                raise result
        pool = Pool(planned)
        pool.add_round(1, planned.passes, results)
        admitted = admit(pool, may_relax=False)
        alike = _most_alike(admitted.candidates, admitted.current, backend.kinds)[:k]
        return [row.record() for row in (yield from operations.store.masked(alike))]

    return (yield from operations.with_search(text, None, options, compare))


def _most_alike(candidates: Candidates, current: dict[int, int], kinds: Registry) -> list[Row]:
    """A superseded record counts for its successor, which is the one to replace."""
    if not candidates:
        return []
    cosines = candidates.usual_cosines() if candidates.cosines is None else candidates.cosines
    likeness = cosines + _WORTH_OF_WORDS * candidates.share
    likeness = np.where(candidates.by_assistant, _ASSISTANT_DISCOUNT * likeness, likeness).round(5)
    order = np.lexsort((-candidates.times, -likeness))
    alike = candidates.rows[order[likeness[order] >= _LEAST_LIKENESS]].tolist()
    rows = dict.fromkeys(current.get(row, row) for row in alike)
    records = (candidates.pool.record(row) for row in rows if row in candidates.at_row)
    return [
        record
        for record in records
        if not only_asks(record.text) and not any(kind.owns(record.id) for kind in kinds)
    ]
