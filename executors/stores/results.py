"""What a pass returns, whichever store or callback ran it."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from executors.arrays import Mask
from executors.bm25 import TermStatistics
from executors.cosines import Unrelated
from executors.records import Candidate
from executors.stores.table.records import RecordTable, StoredRow
from executors.vectors import Vectors


class PassResult(NamedTuple):
    """The records that one pass found, best first."""

    records: Sequence[StoredRow]
    path: str  # what answered, for the trace
    statistics: TermStatistics | None = None  # from a text pass, for its query's terms at least
    query_vector: Vectors | None = None  # from a vector pass
    # The latest record with each of their keys as of the request, those that replace them, and
    # the same for these in turn.
    current: Mapping[int, StoredRow] = {}

    # From an index: where the records are. Without a table, the numbers in `current` mean nothing.
    table: RecordTable | None = None
    rows: Sequence[int] = ()
    allowed: Mask | None = None  # the rows that the pass's filter let through
    visible: Mask | None = None  # the rows that the viewer may see, unless that is all of them

    # From a callback: the records as it gave them, and its scores, which cannot be recomputed.
    offered: Sequence[Candidate] = ()
    scores: Sequence[float] | None = None
    degraded: str | None = None

    # From a vector pass, where it is known: whether the model can read a text.
    reads: Callable[[str], bool] | None = None
    unrelated: Unrelated | None = None  # the model's cosine for unrelated texts, if that is known
