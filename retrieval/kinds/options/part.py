"""The methods of `memory.options`."""

import builtins
import json
from base64 import b64encode
from dataclasses import asdict
from typing import Any, TypedDict, Unpack

from executors.drivers.steps import Steps, call
from planner.checks import check_count, check_share, check_text
from planner.errors import InputError
from planner.request import UnknownOptionError
from retrieval.kinds.options.matching import UsualThreshold, matchings
from retrieval.kinds.options.observing import Trajectory, observe
from retrieval.kinds.options.planning import Chain, Network, ranked
from retrieval.kinds.options.repository import OptionRepository
from retrieval.kinds.options.settings import OptionSettings
from retrieval.kinds.options.states import OptionState, StateLike
from retrieval.kinds.options.stored import Option, StoredOption, check_id, renewal_fields
from retrieval.operations.parts import CallStyle, MemoryPart, operation
from retrieval.writing.drafts import new_id

USUAL_MAX_OPTIONS = 10
_USUAL_THRESHOLD = UsualThreshold(0.9)


class OptionChanges(TypedDict, total=False):
    description: str
    payload: bytes
    start_state: StateLike | None
    final_state: StateLike | None


class Options(MemoryPart[CallStyle]):
    """One tenant's skills. Each method accepts an option's id or the id of its record."""

    @operation
    def create(
        self,
        description: str,
        payload: bytes,
        *,
        id: str | None = None,
        start_state: StateLike | None = None,
        final_state: StateLike | None = None,
    ) -> Steps[Option]:
        """Store an untried option. One with the same id is replaced."""
        id = new_id() if id is None else check_id(id)
        check_text("description", description)
        given = {"payload": payload, "start_state": start_state, "final_state": final_state}
        fields = yield from self._repository.fields(given)
        new = yield from self._repository.draft(id, description, fields)
        yield from self._repository.put(new)
        return self._public(new)

    @operation
    def update(self, id: str, **changes: Unpack[OptionChanges]) -> Steps[Option]:
        """Change what is given, and keep the rest, outcomes included. None clears a state."""
        id = check_id(id)
        if unknown := sorted(changes.keys() - OptionChanges.__optional_keys__):
            names = ", ".join(OptionChanges.__annotations__)
            raise UnknownOptionError(f"unknown field {unknown[0]!r}: use {names}")
        if "description" in changes:
            check_text("description", changes["description"])
        fields = yield from self._repository.fields(changes)
        edit = self._repository.edit(id, lambda _: fields, changes.get("description"))
        return self._public((yield from edit))

    @operation
    def get(self, id: str) -> Steps[Option | None]:
        """The option with this id, expired or not, or None."""
        found = yield from self._repository.get(check_id(id))
        return self._public(found) if found else None

    @operation
    def list(self) -> Steps[builtins.list[Option]]:
        """Every option, expired or not: successes, the untried, then failures, each by utility."""
        return self._listed()

    @operation
    def export(self) -> Steps[str]:
        """`list` as a JSON array, with payloads in Base64 and times in seconds since 1970."""
        exported = (_exported(each, self._tenant) for each in (yield from self._listed()))
        return (yield from call(lambda: json.dumps(list(exported))))

    @operation
    def remove(self, id: str) -> Steps[bool]:
        """Delete an option, and say whether there was one."""
        return self._repository.remove(check_id(id))

    @operation
    def use(self, id: str) -> Steps[Option]:
        """Count a use of an option, and start its lifetime anew, even if it has expired."""
        now = self._backend.now()
        used = yield from self._repository.edit(
            check_id(id), lambda old: {"uses": old.uses + 1, **renewal_fields(old, now)}
        )
        return self._public(used)

    @operation
    def observe(self, trajectory: Trajectory) -> Steps[Option | None]:
        """Learn from a run: the option that it updated or created, or None if it taught nothing."""
        learnt = yield from observe(self._repository, trajectory, self._settings)
        return self._public(learnt) if learnt else None

    @operation
    def plan(
        self,
        start_state: StateLike | None = None,
        target_feature: StateLike | None = None,
        similarity_thresh: float = _USUAL_THRESHOLD,
        max_options: int = USUAL_MAX_OPTIONS,
    ) -> Steps[Chain]:
        """The cheapest chain of live options to the target or, failing that, towards it.

        Unless `similarity_thresh` is given, texts also match by their words: see docs/options.md.
        Without a start state, or if no option has states, returns the live options by rank.
        """
        threshold = check_share("similarity_thresh", similarity_thresh)
        most = check_count("max_options", max_options)
        ends = [
            OptionState.of("start_state", start_state),
            OptionState.of("target_feature", target_feature),
        ]
        if start_state is not None and target_feature is None:
            raise InputError("a plan from a start_state needs a target_feature")
        start, target = yield from self._repository.embedded(ends)
        options = yield from (self._repository.comparable() if target else self._repository.all())
        settings, now = self._settings, self._backend.now()
        live: list[StoredOption] = [each for each in options if not each.expired(settings, now)]
        if start and target:
            chains = []
            stated = similarity_thresh is not _USUAL_THRESHOLD
            level = (yield from self._backend.vectoriser.measured()) if start.text else None
            for matching in matchings(threshold, level.english if level else 0.0, stated=stated):
                name = ("network of options", matching.takes_rewordings)
                built = call(Network, live, matching, settings)
                network = yield from self._store.cached(name, (matching, *live), built)
                chains.append((yield from call(network.chain, start, target, most)))
                if chains[-1].reached:
                    return chains[-1]
            if network.ids:
                return chains[0] or chains[-1]
        return Chain(each.id for each in (yield from call(ranked, live, settings, target))[:most])

    @property
    def _repository(self) -> OptionRepository:
        return OptionRepository(**vars(self._store))

    @property
    def _settings(self) -> OptionSettings:
        return self._backend.settings_of(OptionSettings)

    def _public(self, option: StoredOption) -> Option:
        return option.option(self._settings, self._backend.now())

    def _listed(self) -> Steps[builtins.list[Option]]:
        options = yield from self._repository.all()
        settings, now = self._settings, self._backend.now()
        ranking = yield from call(ranked, options, settings)
        return (yield from call(lambda: [each.option(settings, now) for each in ranking]))


def _exported(option: Option, tenant: str) -> dict[str, Any]:
    fields = asdict(option)
    times = {f"{name}_ts": fields.pop(name).timestamp() for name in ("created", "renewed")}
    return fields | times | {"tenant_id": tenant, "payload": b64encode(option.payload).decode()}
