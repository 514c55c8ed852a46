"""Stores the graph in a tenant's state rows: one for each patched edge, one for the names of each
record that was read, and one for the tick.
"""

import json
import secrets
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

from executors.drivers.steps import Steps, call
from executors.errors import StoreError
from executors.stores.base import State, StateEdit, batched
from planner.errors import InputError
from planner.question.links import Links
from retrieval.backend.tenant_store import BATCH, TenantStore
from retrieval.grammar.edges import EdgeKind, Key
from retrieval.grammar.edits import Edit
from retrieval.kinds.graph.index import EdgeIndex
from retrieval.kinds.graph.mentions import MentionChanges, NameList
from retrieval.kinds.graph.patches import WeightChanges

_EDGES, _NAMES, _TICKS = "graph", "graph.names", "graph.tick"  # state namespaces
_TICK = "tick"
# MongoDB commits a patch in one document of at most 16 MB, which also holds the tenant's log.
# Every store has the same limit, so that code which works on one works on the others.
_MOST_BYTES = 12_000_000
_BYTES_BESIDE_NAME = 90

Changes = tuple[WeightChanges, MentionChanges]


class GraphRepository(TenantStore):
    """Caches the edges under the tick, and reads them again only after another client's patch."""

    @classmethod
    def of(cls, store: TenantStore) -> Self:
        return cls(**vars(store))

    def last_extraction(self) -> Steps[str | None]:
        """A stamp that is new whenever names are stored, or None if none ever were."""
        tick = yield from self._tick_row()
        return tick.value.get("extraction") if tick else None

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
        return self.locked(self._commit(lambda index: (index.changes(edits), {}), 1), _EDGES)

    def replace(self, weights: Mapping[Key, float]) -> Steps[int]:
        """Apply the one patch that leaves these edges, and no others but extracted ones."""
        return self.locked(self._commit(lambda index: (index.changes_to(weights), {}), 1), _EDGES)

    def cite(self, mentions: Mapping[str, NameList]) -> Steps[int]:
        return self.locked(self._commit(lambda index: ({}, mentions), 0), _EDGES)

    def uncite(self, ids: Sequence[str]) -> Steps[None]:
        """Remove the names of these records, if they were read."""

        def removal(batch: list[str]) -> Callable[[EdgeIndex], Changes]:
            return lambda index: ({}, dict.fromkeys(filter(index.read_as, batch)))

        for batch in batched(ids, BATCH):
            yield from self.locked(self._commit(removal(batch), 0), _EDGES)

    def _commit(self, changes_to: Callable[[EdgeIndex], Changes], patches: int) -> Steps[int]:
        while True:  # an attempt fails only when another client's has succeeded
            old, index = yield from self._current()
            weights, mentions = changes = yield from call(changes_to, index)
            if not (patches or mentions):
                return _count(old)
            rows = yield from call(_state_edits, weights, mentions, index.revisions)
            # The count restarts if the tenant is dropped, so a random stamp keeps ticks distinct.
            tick: dict[str, Any] = {**(old.value if old else {}), "stamp": secrets.token_hex(8)}
            tick["count"] = _count(old) + patches
            if any(mentions.values()):
                tick["extraction"] = tick["stamp"]
            rows.append(StateEdit(_TICKS, _TICK, old.revision if old else None, tick))
            if (yield from self.edit_state(rows)):
                yield from self._update_cache(index, changes, tick)
                return _count(old) + patches
            self.backend.state_memo.clear(self.tenant)

    def _update_cache(self, index: EdgeIndex, changes: Changes, tick: object) -> Steps[None]:
        backend, stored = self.backend, None
        backend.state_memo.clear(self.tenant)  # stays empty if the update below is interrupted
        with suppress(StoreError):  # the patch is stored, and an error would invite a repeat
            stored = yield from self._tick_row()
        if stored and stored.value == tick:
            revision = stored.revision  # the rows of one commit share it
            yield from call(index.update, *changes, lambda _: revision)
            backend.state_memo.put(self.tenant, _EDGES, stored, index)
        if any(None in each.values() for each in changes):  # cached responses may name them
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
        edges, names = (yield from self.state_rows(_EDGES)), (yield from self.state_rows(_NAMES))
        return (yield from call(_index_of, edges, names))


def links(store: TenantStore, extracted: bool) -> Steps[Links]:
    index = yield from GraphRepository.of(store).index()
    return (yield from call(index.links, extracted))


def _count(tick: State | None) -> int:
    return int(tick.value["count"]) if tick else 0


def _index_of(edges: Mapping[str, State], names: Mapping[str, State]) -> EdgeIndex:
    weights, mentions = {}, {}
    revisions: dict[Key | str, int] = {}
    for name, (weight, revision) in edges.items():
        kind, *slots = json.loads(name)
        key = Key(EdgeKind(kind), tuple(slots))
        weights[key], revisions[key] = weight, revision
    for id, (value, revision) in names.items():
        mentions[id], revisions[id] = (
            NameList(value["fingerprint"], tuple(value["names"])),
            revision,
        )
    index = EdgeIndex()
    index.update(weights, mentions, revisions.__getitem__)
    return index


def _row_name(key: Key) -> str:
    return json.dumps([key.kind, *key.names], ensure_ascii=False, separators=(",", ":"))


def _state_edits(
    changed: WeightChanges, mentions: MentionChanges, revisions: Mapping[Key | str, int]
) -> list[StateEdit]:
    rows = [StateEdit(_EDGES, _row_name(key), revisions.get(key), changed[key]) for key in changed]
    size = sum(len(row.name.encode()) + _BYTES_BESIDE_NAME for row in rows)
    if size > _MOST_BYTES:
        raise InputError(
            f"the patch changes {len(rows):,} edges, which take {size:,} bytes; the limit is "
            f"{_MOST_BYTES:,}: split it, or decay one edge_kind or subject_id at a time"
        )
    for id, mention in mentions.items():
        value = mention and {"fingerprint": mention.fingerprint, "names": list(mention.names)}
        rows.append(StateEdit(_NAMES, id, revisions.get(id), value))
    return rows
