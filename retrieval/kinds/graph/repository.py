"""Stores the graph in a tenant's state rows: one for each edge, and one for the tick."""

import json
import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress

from executors.drivers.steps import Steps, call
from executors.errors import StoreError
from executors.stores.base import State, StateEdit
from planner.errors import InputError
from planner.question.links import Links
from retrieval.backend import TenantStore
from retrieval.kinds.graph.grammar import EdgeKind, Key
from retrieval.kinds.graph.index import EdgeIndex
from retrieval.kinds.graph.patches import Edit, WeightChanges

_EDGES, _TICKS = "graph", "graph.tick"  # state namespaces
_TICK = "tick"
# MongoDB commits a patch in one document of at most 16 MB, which also holds the tenant's log.
# Every store has the same limit, so that code which works on one works on the others.
_MOST_BYTES = 12_000_000
_BYTES_BESIDE_NAME = 90


class GraphRepository(TenantStore):
    """Caches the edges under the tick, and reads them again only after another client's patch."""

    def tick(self) -> Steps[int]:
        return _count((yield from self._tick_row()))

    def index(self) -> Steps[EdgeIndex]:
        tick = yield from self._tick_row()
        index: EdgeIndex | None = self.backend.state_memo.find(self.tenant, _EDGES, tick)
        if index is None:
            # Wait for any patch of our own: it may be stored, and about to update the cached index.
            _, index = yield from self.locked(self._current(), _EDGES)
        return index

    def apply(self, edits: Sequence[Edit]) -> Steps[int]:
        return self.locked(self._apply(edits), _EDGES)

    def _apply(self, edits: Sequence[Edit]) -> Steps[int]:
        while True:  # an attempt fails only when another client's has succeeded
            old, index = yield from self._current()
            changed = yield from call(index.changes, edits)
            rows = yield from call(_state_edits, changed, index.revisions)
            # The count restarts if the tenant is dropped, so a random stamp keeps ticks distinct.
            tick = {"count": _count(old) + 1, "stamp": secrets.token_hex(8)}
            rows.append(StateEdit(_TICKS, _TICK, old.revision if old else None, tick))
            if (yield from self.edit_state(rows)):
                yield from self._update_cache(index, changed, tick)
                return _count(old) + 1
            self.backend.state_memo.clear(self.tenant)

    def _update_cache(self, index: EdgeIndex, changed: WeightChanges, tick: object) -> Steps[None]:
        backend, stored = self.backend, None
        backend.state_memo.clear(self.tenant)  # stays empty if the update below is interrupted
        with suppress(StoreError):  # the patch is stored, and an error would invite a repeat
            stored = yield from self._tick_row()
        if stored and stored.value == tick:  # the rows of one patch share its revision
            yield from call(index.update, changed, stored.revision)
            backend.state_memo.put(self.tenant, _EDGES, stored, index)
        if None in changed.values():  # cached responses may name what was removed
            backend.forget(self.tenant)

    def _current(self) -> Steps[tuple[State | None, EdgeIndex]]:
        """The tick is read first, so the index is never older than the tick it is cached under."""
        tick, index = (yield from self._tick_row()), self._read()
        if tick:
            index = self.backend.state_memo.get(self.tenant, _EDGES, tick, index)
        return tick, (yield from index)

    def _tick_row(self) -> Steps[State | None]:
        return (yield from self.state_rows(_TICKS)).get(_TICK)

    def _read(self) -> Steps[EdgeIndex]:
        return (yield from call(_index_of, (yield from self.state_rows(_EDGES))))


def links(store: TenantStore) -> Steps[Links]:
    index = yield from GraphRepository(store.backend, store.tenant).index()
    return (yield from call(index.links))


def _count(tick: State | None) -> int:
    return int(tick.value["count"]) if tick else 0


def _index_of(rows: Mapping[str, State]) -> EdgeIndex:
    weights, revisions = {}, {}
    for name, (weight, revision) in rows.items():
        kind, *names = json.loads(name)
        key = Key(EdgeKind(kind), tuple(names))
        weights[key], revisions[key] = weight, revision
    return EdgeIndex(weights, revisions)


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
