"""Reads and writes one tenant's options."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from executors.drivers.steps import Steps, call
from executors.errors import StoreError
from executors.stores.rows import Row
from executors.trace import logger
from planner.filters import having
from retrieval.backend import TenantStore
from retrieval.embedding.models import Reads
from retrieval.kinds.options.states import OptionState
from retrieval.kinds.options.stored import (
    OPTION,
    STATE_FIELDS,
    Fields,
    StoredOption,
    check_payload,
    payload_fields,
    read,
    state_field,
)
from retrieval.operations import NotFoundError
from retrieval.writing.writes import new_rows, put, remove, revise


class OptionRepository(TenantStore):
    def get(self, id: str) -> Steps[StoredOption | None]:
        row = yield from self.row(OPTION.prefix + id)
        return read(row) if row else None

    def all(self) -> Steps[list[StoredOption]]:
        """In the order of their ids. The list is shared, and must not be changed."""
        store = yield from self.backend.ready()
        model = yield from self._model()
        version = (yield from store.view(self.tenant)).version

        def selected() -> Steps[list[StoredOption]]:
            rows = yield from self.select(OPTION.filter)
            # Most writes are to other records, and then these need not be decoded again.
            revisions = (model, tuple((row.id, row.revision) for row in rows))
            decoded = call(lambda: [each for row in rows if (each := read(row, model))])
            return (yield from self.cached("decoded options", revisions, decoded))

        return (yield from self.cached("options", (model, version), selected()))

    def comparable(self) -> Steps[list[StoredOption]]:
        """Every option, with each text state embedded by the current model."""
        options = yield from self.all()
        if not options or self.backend.vectoriser.model is None:
            return options
        reads = yield from self.backend.vectoriser.reads()
        stale = yield from call(lambda: [o for o in options if _stale((o.start, o.final), reads)])
        if not stale:
            return options
        states = yield from self.embedded([s for each in stale for s in (each.start, each.final)])
        fresh = {
            each.id: replace(each, start=start, final=final)
            for each, start, final in zip(stale, states[::2], states[1::2], strict=True)
        }
        yield from self._save_states(fresh.values())
        return [fresh.get(each.id, each) for each in options]

    def embedded(self, states: Sequence[OptionState | None]) -> Steps[list[OptionState | None]]:
        yield from self.backend.ready()
        if self.backend.vectoriser.model is None or not any(each and each.text for each in states):
            return list(states)
        reads = yield from self.backend.vectoriser.reads()
        texts = yield from call(_stale, states, reads)
        # Read before embedding: if the model changes meanwhile, the tags are stale but not wrong.
        model = yield from self._model()
        vectors = yield from self.backend.vectoriser.for_texts(texts)
        model = model or (yield from self._model())
        assert model  # the first embedding has set the store's model
        pairs = zip(texts, vectors, strict=True)
        made = yield from call(
            lambda: {t: OptionState.embedded(t, v, model, reads) for t, v in pairs}
        )
        return [made.get(each.text, each) if each and each.text else each for each in states]

    def fields(self, given: Mapping[str, Any]) -> Steps[Fields]:
        """The metadata for whichever of a payload and the two states the caller gave."""
        fields = payload_fields(check_payload(given["payload"])) if "payload" in given else {}
        names = [name for name in STATE_FIELDS if name in given]
        states = yield from self.embedded([OptionState.of(name, given[name]) for name in names])
        return fields | dict(zip(names, map(state_field, states), strict=True))

    def draft(self, id: str, description: str, fields: Fields) -> Steps[StoredOption]:
        """A new option, embedded and not yet stored."""
        record = {"id": OPTION.prefix + id, "text": description, "kind": OPTION.kind}
        (row,) = yield from new_rows(self.backend, record | {"metadata": _merged({}, fields)})
        return _decoded(row, (yield from self._model()))

    def put(self, option: StoredOption) -> Steps[None]:
        return put(self, [option.row])

    def edit(
        self, id: str, change: Callable[[StoredOption], Fields], description: str | None = None
    ) -> Steps[StoredOption]:
        """Apply a pure `change`, retrying if the record has changed meanwhile."""

        def attempts() -> Steps[StoredOption]:
            while True:  # an attempt fails only when another client's has succeeded
                if (old := (yield from self.get(id))) is None:
                    raise NotFoundError(f"there is no option with id {id!r}")
                if row := (yield from self._revise(old.row, change(old), description)):
                    return _decoded(row)

        return self.locked(attempts(), "option", id)

    def remove(self, id: str) -> Steps[bool]:
        where = having("id", "$eq", OPTION.prefix + id) & having("kind", "$eq", OPTION.kind)
        return bool((yield from remove(self, where)))

    def _revise(self, row: Row, fields: Fields, text: str | None = None) -> Steps[Row | None]:
        changes = {"text": text or row.text, "metadata": _merged(row.record().metadata, fields)}
        return revise(self, row, changes)

    def _save_states(self, options: Iterable[StoredOption]) -> Steps[None]:
        """Save the vectors for later plans. Errors are logged, so a read-only store can plan."""
        try:
            for each in options:
                start, final = state_field(each.start), state_field(each.final)
                yield from self._revise(each.row, {"start_state": start, "final_state": final})
        except StoreError as error:
            logger.warning("the new vectors of options' states were not saved: %s", error)

    def _model(self) -> Steps[str | None]:
        vectoriser = self.backend.vectoriser
        return (yield from vectoriser.fingerprint()) if vectoriser.model else None


def _stale(states: Iterable[OptionState | None], reads: Reads | None) -> list[str]:
    """The texts of the states that need a new vector."""
    return [each.text for each in states if each and each.text and each.is_stale(reads)]


def _merged(metadata: Fields, changes: Fields) -> Fields:
    removed = {name for name, value in changes.items() if value is None}
    return {name: value for name, value in (metadata | changes).items() if name not in removed}


def _decoded(row: Row, model: str | None = None) -> StoredOption:
    option = read(row, model)
    assert option
    return option
