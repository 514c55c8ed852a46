"""Keeps an event for each change of an option, until a relay has published it.

A store cannot change a record and a state row in one transaction. So a change has three steps:

1. Write an intent, with the option's present revision. An option has one intent at a time, which
   puts its changes in order across replicas.
2. Change the option.
3. In one edit, replace the intent by the event. Only then is the change acknowledged.

If the writer dies on the way, its intent stays. Whoever then watches it for `ABANDONED_AFTER`
seconds settles it: if the option's revision has moved, the intent becomes an event after all.

Events are numbered rows, and one more row has the ends of the queue. So no step costs more when
the backlog is long.
"""

import json
import secrets
import time
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from xxhash import xxh3_128_hexdigest

from executors.drivers.steps import Steps, call
from executors.errors import ModelError, StoreError
from executors.stores.base import StateEdit
from executors.stores.commits import note_commit
from planner.errors import InputError
from planner.times import to_milliseconds
from retrieval.backend import Backend, TenantStore
from retrieval.kinds.options.repository import OptionRepository
from retrieval.kinds.options.stored import StoredOption
from retrieval.service.running import OUTBOX_TENANT

ABANDONED_AFTER = 10.0  # seconds

_INTENTS, _EVENTS = "outbox.intents", "outbox.events"
_ENDS = "ends"  # the name of that row, among the events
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
    payload: str  # Base64


class QueuedEvent(NamedTuple):
    event: OptionEvent
    number: int
    revision: int  # of its row


class _QueueEnds(NamedTuple):
    first: int
    next: int
    backlog: dict[str, int]  # by tenant
    revision: int | None

    def edit(self, first: int, next: int, backlog: Counter[str]) -> StateEdit:
        value = {"first": first, "next": next, "backlog": backlog}
        return StateEdit(_EVENTS, _ENDS, self.revision, value)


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
        self._backend, self.store = backend, TenantStore(backend, OUTBOX_TENANT)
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

    def wait_for_event(self, tenant: str, option_id: str) -> Steps[None]:
        """Returns once any change of the option that was under way or interrupted has its event."""
        intent = yield from self._begin(EventType.UPDATED, tenant, option_id)
        yield from self._finish(intent, None)

    def backlog(self) -> Steps[dict[str, int]]:
        """How many events each tenant has waiting, if it has any."""
        return (yield from self._ends()).backlog

    def oldest(self, most: int) -> Steps[list[QueuedEvent]]:
        """The front of the queue, up to the first event that is an option's second."""
        ends, found = (yield from self._ends()), dict[tuple[str, str], QueuedEvent]()
        for number in range(ends.first, min(ends.next, ends.first + most)):
            if (row := (yield from self.store.state_row(_EVENTS, str(number)))) is None:
                return []  # another relay has published it meanwhile
            event = OptionEvent(**row.value | {"type": EventType(row.value["type"])})
            if (option := (event.tenant, event.option_id)) in found:
                break
            found[option] = QueuedEvent(event, number, row.revision)
        return list(found.values())

    def remove(self, published: Sequence[QueuedEvent]) -> Steps[None]:
        """`published` is the start of what `oldest` gave."""
        return self.store.locked(self._remove(published), _ENDS)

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
        return self.store.locked(self._replace(intent, changed), _ENDS)  # spares most retries

    def _replace(self, intent: _Intent, changed: StoredOption | None) -> Steps[bool]:
        while True:  # an attempt fails only when another client's has succeeded
            row = yield from self.store.state_row(_INTENTS, intent.name)
            if row is None or row.value["event_id"] != intent.event_id:
                return False
            edits = [StateEdit(_INTENTS, intent.name, row.revision, None)]
            if changed:
                edits += yield from self._appending(intent, changed.payload)
            if (yield from self.store.edit_state(edits)):
                return True

    def _appending(self, intent: _Intent, payload: bytes) -> Steps[list[StateEdit]]:
        event = OptionEvent(
            id=intent.event_id,
            type=EventType(intent.type),
            tenant=intent.tenant,
            option_id=intent.option_id,
            timestamp=to_milliseconds(self._backend.now()),
            payload=b64encode(payload).decode(),
        )
        ends = yield from self._ends()
        return [
            StateEdit(_EVENTS, str(ends.next), None, event._asdict()),
            ends.edit(ends.first, ends.next + 1, Counter(ends.backlog) + Counter([event.tenant])),
        ]

    def _remove(self, published: Sequence[QueuedEvent]) -> Steps[None]:
        removals = [StateEdit(_EVENTS, str(x.number), x.revision, None) for x in published]
        while published and (ends := (yield from self._ends())).first == published[0].number:
            backlog = Counter(ends.backlog) - Counter(each.event.tenant for each in published)
            moved = ends.edit(published[-1].number + 1, ends.next, backlog)
            if (yield from self.store.edit_state([*removals, moved])):
                return

    def _ends(self) -> Steps[_QueueEnds]:
        row = yield from self.store.state_row(_EVENTS, _ENDS)
        return _QueueEnds(**row.value, revision=row.revision) if row else _QueueEnds(0, 0, {}, None)

    def _option(self, tenant: str, option_id: str) -> Steps[StoredOption | None]:
        return OptionRepository(self._backend, tenant).get(option_id)
