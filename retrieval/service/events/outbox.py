"""Keeps an event for each change of an option, until a relay has published it.

A store cannot change a record and a state row in one transaction. So a change has three steps:

1. Write an intent, with the option's present revision. An option has one intent at a time, which
   puts its changes in order across replicas.
2. Change the option.
3. In one edit, replace the intent by the event. Only then is the change acknowledged.

If the writer dies on the way, its intent stays. Whoever then watches it for `ABANDONED_AFTER`
seconds settles it: if the option's revision has moved, the intent becomes an event after all.
"""

import json
import secrets
import time
from base64 import b64decode, b64encode
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from xxhash import xxh3_128_hexdigest

from executors.drivers.steps import Steps, call
from executors.errors import ModelError, StoreError
from executors.stores.base import State, StateEdit
from executors.stores.commits import note_commit
from planner.errors import InputError
from planner.times import to_milliseconds
from retrieval.backend import Backend, TenantStore
from retrieval.kinds.options.repository import OptionRepository
from retrieval.kinds.options.stored import StoredOption
from retrieval.service.running import WORK_TENANT

ABANDONED_AFTER = 10.0  # seconds

_INTENTS, _EVENTS = "outbox.intents", "outbox.events"
_PAYLOADS = "outbox.payloads"  # apart from the events, so that a long backlog is cheap to list
_POLL_INTERVAL = 0.02


class EventType(StrEnum):
    CREATED = "created"
    UPDATED = "updated"


class OptionEvent(NamedTuple):
    id: str
    type: EventType
    tenant: str
    option_id: str
    timestamp: int  # milliseconds since 1970


class _Intent(NamedTuple):
    event_id: str
    type: str
    tenant: str
    option_id: str
    revision: int | None  # the option's before the change, or None if there was no option

    @property
    def name(self) -> str:
        return xxh3_128_hexdigest(json.dumps([self.tenant, self.option_id]).encode())


class Outbox:
    def __init__(self, backend: Backend) -> None:
        self._backend, self.store = backend, TenantStore(backend, WORK_TENANT)
        # When each intent was first seen. The watcher times it, so clocks need not agree.
        self._watched: dict[str, float] = {}

    def recording(
        self, type: EventType, tenant: str, option_id: str, change: Steps[StoredOption]
    ) -> Steps[StoredOption]:
        """Run `change`, and return only once its event is stored."""

        def steps() -> Steps[StoredOption]:
            intent = yield from self._begin(type, tenant, option_id)
            try:
                changed = yield from change
            except (InputError, ModelError):  # nothing was changed; after other errors it may be
                yield from self._finish(intent, None)
                raise
            yield from note_commit()  # a failure from here on says that the change may stand
            if (yield from self._finish(intent, changed)):
                return changed
            # We stalled and were taken for dead, so later changes may have their events already.
            # One for the option as it is now leaves consumers up to date.
            again = yield from self._begin(type, tenant, option_id)
            yield from self._finish(again, (yield from self._option(tenant, option_id)))
            raise StoreError("a change of an option took too long to keep its place in order")

        # The lock spares this process's own tasks the polling.
        return self.store.locked(steps(), "intent", tenant, option_id)

    def waiting(self) -> Steps[list[OptionEvent]]:
        """In the order in which they were stored."""
        rows = yield from self.store.state_rows(_EVENTS)
        return (yield from call(_in_order, rows.values()))

    def payload_of(self, event: OptionEvent) -> Steps[bytes | None]:
        """None if the event has been published meanwhile."""
        row = (yield from self.store.state_rows(_PAYLOADS, event.id)).get(event.id)
        return b64decode(row.value["base64"]) if row else None

    def remove(self, events: Sequence[OptionEvent]) -> Steps[None]:
        """Call this once they are published."""
        edits = []
        for event in events:
            # An event and its payload were written by one edit, and so have one revision.
            if row := (yield from self.store.state_rows(_EVENTS, event.id)).get(event.id):
                edits += [StateEdit(x, event.id, row.revision, None) for x in (_EVENTS, _PAYLOADS)]
        if edits:
            yield from self.store.edit_state(edits)

    def settle_abandoned(self) -> Steps[None]:
        intents = [
            _Intent(**each) for each in (yield from self.store.read_state(_INTENTS)).values()
        ]
        now = time.monotonic()
        self._watched = {x.event_id: self._watched.get(x.event_id, now) for x in intents}
        for intent in [x for x in intents if now - self._watched[x.event_id] > ABANDONED_AFTER]:
            option = yield from self._option(intent.tenant, intent.option_id)
            has_changed = option and option.row.revision != intent.revision
            yield from self._finish(intent, option if has_changed else None)

    def _begin(self, type: EventType, tenant: str, option_id: str) -> Steps[_Intent]:
        while True:
            old = yield from self._option(tenant, option_id)
            revision = old.row.revision if old else None
            intent = _Intent(secrets.token_hex(16), type, tenant, option_id, revision)
            insert = StateEdit(_INTENTS, intent.name, None, intent._asdict())
            if (yield from self.store.edit_state([insert])):
                return intent
            yield from self.settle_abandoned()
            yield from call(time.sleep, _POLL_INTERVAL)

    def _finish(self, intent: _Intent, changed: StoredOption | None) -> Steps[bool]:
        """Returns False if another has finished this intent."""
        row = (yield from self.store.state_rows(_INTENTS, intent.name)).get(intent.name)
        if row is None or row.value["event_id"] != intent.event_id:
            return False
        edits = [StateEdit(_INTENTS, intent.name, row.revision, None)]
        if changed:
            id, now = intent.event_id, to_milliseconds(self._backend.now())
            event = OptionEvent(id, EventType(intent.type), intent.tenant, intent.option_id, now)
            edits += [
                StateEdit(_EVENTS, id, None, event._asdict()),
                StateEdit(_PAYLOADS, id, None, {"base64": b64encode(changed.payload).decode()}),
            ]
        return (yield from self.store.edit_state(edits))

    def _option(self, tenant: str, option_id: str) -> Steps[StoredOption | None]:
        return OptionRepository(self._backend, tenant).get(option_id)


def _in_order(rows: Iterable[State]) -> list[OptionEvent]:
    ordered = (row.value for row in sorted(rows, key=lambda row: row.revision))
    return [OptionEvent(**each | {"type": EventType(each["type"])}) for each in ordered]
