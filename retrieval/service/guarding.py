"""Keeps the record routes and the tools away from what the other kinds of memory store.

An option or a principle is a record. Without this, any writer could forge one, and so get around
the policy and the events.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, Unpack

from executors.drivers.steps import Steps
from executors.records import Details, Record
from executors.stores.base import batched
from planner.checks import brief
from planner.errors import InputError, RecallplanError
from planner.filters import Where, having
from retrieval.backend.tenant_store import BATCH
from retrieval.kinds.options.stored import OPTION
from retrieval.kinds.principles.facts import PRINCIPLE
from retrieval.kinds.registry import KINDS
from retrieval.operations import Operations
from retrieval.service.policy import Action
from retrieval.service.problems import public_cause

# What the policy has to allow as well, before a record of these kinds is deleted.
DELETING_NEEDS = {OPTION: Action.OPTIONS_WRITE, PRINCIPLE: Action.PRINCIPLES_WRITE}


class GuardedOperations(Operations):
    @classmethod
    def of(cls, operations: Operations) -> Self:
        return cls(operations.backend, operations.tenant, operations.viewer)

    def cause_of(self, error: RecallplanError) -> str:
        return public_cause(error)

    def add(self, text: str, *, id: str | None = None, **details: Unpack[Details]) -> Steps[str]:
        yield from self._refuse_reserved([{"id": id, **details}])
        return (yield from super().add(text, id=id, **details))

    def add_many(self, records: Iterable[Mapping[str, Any]]) -> Steps[list[str]]:
        yield from self._refuse_reserved(records := list(records))
        return (yield from super().add_many(records))

    def delete(self, id: str | None = None, *, where: Where | None = None) -> Steps[int]:
        matching = yield from self.store.read_filter(where)
        if id is not None:
            matching &= having("id", "$eq", id)
        for reserved in DELETING_NEEDS:
            if (yield from self.store.count(reserved.filter & matching)):
                raise InputError(f"nothing was deleted: {reserved.kind}s cannot be deleted here")
        return (yield from super().delete(id, where=where))

    def _change(self, id: str, text: str | None, details: Details, keep_old: bool) -> Steps[Record]:
        yield from self._refuse_reserved([{"id": id, **details}])
        return (yield from super()._change(id, text, details, keep_old))

    def _refuse_reserved(self, records: Sequence[Mapping[str, Any]]) -> Steps[None]:
        for fields in records:
            for id in (fields.get("id"), *(fields.get("replaces") or ())):
                if id and any(kind.owns(id) for kind in KINDS):
                    raise _refusal(f"the id {brief(id)}")
            if (fields.get("kind") or "").strip().casefold() in KINDS.record_kinds:
                raise _refusal(f"the kind {brief(fields['kind'])}")
        # A later record with a principle's key would supersede it.
        for keys in batched({each["key"] for each in records if each.get("key")}, BATCH):
            if found := (
                yield from self.store.select(PRINCIPLE.filter & having("key", "$in", *keys))
            ):
                raise _refusal(f"the key {brief(found[0].key)}")


def _refusal(subject: str) -> InputError:
    return InputError(f"{subject} belongs to another kind of memory, and cannot be written here")
