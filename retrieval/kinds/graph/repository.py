"""Keeps the edges in a tenant's state: a row for each, and one for the tick."""

import json
import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from executors.drivers.steps import Steps, call
from executors.errors import StoreError
from executors.stores.base import State, StateEdit
from planner.errors import InputError
from planner.question.links import Links
from retrieval.backend import Backend
from retrieval.kinds.graph.grammar import EdgeKind, Key
from retrieval.kinds.graph.patches import Edit, changes
from retrieval.kinds.graph.walks import joined

T = TypeVar("T")

_EDGES = "graph"
GRAPH_TICK = "graph.tick"
_TICK = "tick"
_ROWS, _LINKS = "graph rows", "graph links"  # names in the memo
# MongoDB commits a patch in one document of at most 16 MB, which also holds the tenant's log.
# Every store has the same limit, so that code which works on one works on the others.
_MOST_BYTES = 12_000_000
_BYTES_BESIDE_NAME = 90

WeightChanges = Mapping[Key, float | None]


class _Snapshot(NamedTuple):
    weights: dict[Key, float]
    revisions: dict[Key, int]

    def after(self, changed: WeightChanges, revision: int) -> "_Snapshot":
        weights, revisions = self.weights.copy(), self.revisions.copy()
        for key, weight in changed.items():
            if weight is None:
                del weights[key], revisions[key]
            else:
                weights[key], revisions[key] = weight, revision
        return _Snapshot(weights, revisions)


@dataclass(frozen=True)
class GraphRepository:
    """The edges are read again only once someone else has moved the tick."""

    backend: Backend
    tenant: str

    def tick(self) -> Steps[int]:
        return _count((yield from self._tick_row()))

    def weights(self) -> Steps[Mapping[Key, float]]:
        tick = yield from self._tick_row()
        return (yield from self._kept(_ROWS, tick, self._read())).weights

    def links(self) -> Steps[Links]:
        def derive() -> Steps[Links]:
            return (yield from call(Links, joined((yield from self.weights()))))

        return (yield from self._kept(_LINKS, (yield from self._tick_row()), derive()))

    def apply(self, edits: Sequence[Edit]) -> Steps[int]:
        # Queueing our own threads and tasks is cheaper than letting them undo each other's work.
        return self.backend.turns.holding((self.tenant, "state", _EDGES), self._apply(edits))

    def _apply(self, edits: Sequence[Edit]) -> Steps[int]:
        old = yield from self._tick_row()
        snapshot = yield from self._kept(_ROWS, old, self._read())
        while True:  # with rows read afresh, an attempt is lost only to another that succeeded
            changed = yield from call(changes, edits, snapshot.weights)
            rows = yield from call(_state_edits, changed, snapshot.revisions)
            # The stamp tells this table from a dropped one that had come as far.
            tick = {"count": _count(old) + 1, "stamp": secrets.token_hex(8)}
            rows.append(StateEdit(GRAPH_TICK, _TICK, old.revision if old else None, tick))
            if (yield from self.backend.store.edit_state(self.tenant, rows)):
                break
            old = yield from self._tick_row()
            snapshot = yield from self._read()
        with suppress(StoreError):  # the patch is in, and a caller who saw an error might repeat it
            new = yield from self._tick_row()
            if new and new.value == tick:  # the rows of one edit share its revision
                yield from self._kept(_ROWS, new, call(snapshot.after, changed, new.revision))
        return _count(old) + 1

    def _tick_row(self) -> Steps[State | None]:
        store = yield from self.backend.ready()
        return (yield from store.read_state(self.tenant, GRAPH_TICK)).get(_TICK)

    def _kept(self, what: str, tick: State | None, derive: Steps[T]) -> Steps[T]:
        return self.backend.memo.get(self.tenant, what, repr(tick), derive) if tick else derive

    def _read(self) -> Steps[_Snapshot]:
        rows = yield from self.backend.store.read_state(self.tenant, _EDGES)
        return (yield from call(_snapshot, rows))


def links(backend: Backend, tenant: str) -> Steps[Links]:
    return GraphRepository(backend, tenant).links()


def _count(tick: State | None) -> int:
    return int(tick.value["count"]) if tick else 0


def _snapshot(rows: Mapping[str, State]) -> _Snapshot:
    snapshot = _Snapshot({}, {})
    for name, (weight, revision) in rows.items():
        kind, *names = json.loads(name)
        key = Key(EdgeKind(kind), tuple(names))
        snapshot.weights[key], snapshot.revisions[key] = weight, revision
    return snapshot


def _row_name(key: Key) -> str:
    return json.dumps([key.kind, *key.names], ensure_ascii=False, separators=(",", ":"))


def _state_edits(changed: WeightChanges, revisions: Mapping[Key, int]) -> list[StateEdit]:
    rows = [StateEdit(_EDGES, _row_name(key), revisions.get(key), changed[key]) for key in changed]
    size = sum(len(row.name.encode()) + _BYTES_BESIDE_NAME for row in rows)
    if size > _MOST_BYTES:
        raise InputError(
            f"the patch changes {len(rows):,} edges, which take {size:,} bytes; the limit is "
            f"{_MOST_BYTES:,}: split it, or decay one edge_kind or subject_id at a time"
        )
    return rows
