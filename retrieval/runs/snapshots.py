"""Saves `memory.graph` as rows of `identity_edges`, and reads it back.

An observer's rows at one tick of a run are a snapshot: the whole graph, not a change to it. So an
edge that a later snapshot lacks is gone.
"""

from contextlib import ExitStack
from typing import Any, NamedTuple, Self, cast

from executors.drivers.steps import Steps, call
from executors.stores.table_rows import LAST_TICK
from planner.checks import brief, check_name
from planner.errors import InputError
from retrieval.backend import TenantStore
from retrieval.grammar.edges import EdgeKind, Key, Pattern
from retrieval.kinds.graph.repository import GraphRepository
from retrieval.operations import NotFoundError
from retrieval.runs.appending import commit_append, prepare_append
from retrieval.runs.reading import ReadRow, RowReader
from retrieval.runs.selecting import RowSelection, select_rows
from retrieval.tables import PatchOp, RepresentationPatch, TableName, get_table, hash_row
from retrieval.tables.fields import rule_of

EdgeWeights = dict[Key, float]

_TABLE = get_table(TableName.IDENTITY_EDGES)
# The one row of an empty graph, which would otherwise leave the snapshot before it in force.
# No saved edge looks like this, since each has a sign.
_NO_EDGES = {"edge_kind": EdgeKind.SELF_TO_POSITIVE_VALENCE, "edge_weight": 0.0, "edge_sign": None}


class Snapshots(NamedTuple):
    """One observer's snapshots in one run."""

    store: TenantStore
    observer: str
    run: str

    @classmethod
    def of(cls, store: TenantStore, observer: str, run: str) -> Self:
        return cls(store, check_name("observer", observer), check_name("run", run))

    def save(self, tick: int) -> Steps[int]:
        tick = _check_tick(tick)
        weights = yield from call((yield from GraphRepository.of(self.store).index()).weights)
        saved = yield from self._at((yield from RowReader.open(self.store)), tick)
        if saved is None:
            if (yield from self._append(tick, weights)):
                return len(weights)
            # Another writer has just saved this tick.
            saved = yield from self._at((yield from RowReader.open(self.store)), tick)
        if saved != weights:
            raise InputError(
                f"run {brief(self.run)} already has another graph of {brief(self.observer)} at "
                f"tick {tick}: save this one at a later tick"
            )
        return len(weights)

    def as_of(self, tick: int | None) -> Steps[EdgeWeights]:
        """The last snapshot at or before the tick."""
        last = LAST_TICK if tick is None else _check_tick(tick)
        reader = yield from RowReader.open(self.store)
        latest = yield from self._latest_tick(reader, last)
        if latest is None:
            when = "" if tick is None else f" at or before tick {last}"
            raise NotFoundError(
                f"run {brief(self.run)} has no graph of {brief(self.observer)}{when}"
            )
        return (yield from self._at(reader, latest)) or {}

    def restore(self, tick: int | None) -> Steps[int]:
        return (yield from GraphRepository.of(self.store).replace((yield from self.as_of(tick))))

    def _append(self, tick: int, weights: EdgeWeights) -> Steps[int]:
        shared = {"tick": tick, "observer_agent_id": self.observer}
        edges = (
            (_columns(key, weight) for key, weight in weights.items()) if weights else [_NO_EDGES]
        )
        rows = (shared | edge for edge in edges)
        with ExitStack() as files:
            append = yield from prepare_append(
                files, self.store, _TABLE, rows, self.run, id=hash_row(shared)
            )
            return (yield from commit_append(self.store, append))

    def _at(self, reader: RowReader, tick: int) -> Steps[EdgeWeights | None]:
        rows: list[ReadRow] = []
        yield from reader.scan(self._between(tick, tick), rows.extend)
        return (yield from call(_weights_of, rows)) if rows else None

    def _latest_tick(self, reader: RowReader, last: int) -> Steps[int | None]:
        """Rows are read in rising order only, so this doubles and bisects to spare a full scan."""
        latest, probe = None, 0
        while probe <= last:
            if found := (yield from reader.page(self._between(probe, last), 1, None)):
                latest = found[0].tick
            else:
                last = probe - 1
            if latest is None:
                break
            probe = 1 + min(2 * latest, (latest + last) // 2)
        return latest

    def _between(self, first: int, last: int) -> RowSelection:
        where = {"observer_agent_id": self.observer}
        return select_rows(_TABLE, where, range(first, last + 1), self.run)


def as_patch(weights: EdgeWeights) -> RepresentationPatch:
    setting = PatchOp.SET_IDENTITY_EDGE_WEIGHT
    edits = (
        {"operation": setting, "edge_kind": key.kind, **key.slots, "new_weight": weight}
        for key, weight in weights.items()
    )
    return RepresentationPatch.model_validate({"edits": list(edits)})


def _check_tick(tick: object) -> int:
    return cast(int, rule_of(_TABLE.row_model.model_fields["tick"]).check("tick", tick))


def _columns(key: Key, weight: float) -> dict[str, Any]:
    sign = (weight > 0) - (weight < 0)
    return {"edge_kind": key.kind, **key.slots, "edge_weight": weight, "edge_sign": sign}


def _weights_of(rows: list[ReadRow]) -> EdgeWeights:
    """Of two rows for one edge the later counts, and so it is with two viewers' snapshots."""
    latest = (row.values for row in rows if row.owner == rows[-1].owner)
    edges = (values for values in latest if not _NO_EDGES.items() <= values.items())
    return {Pattern.read(edge).key(): edge["edge_weight"] for edge in edges}
