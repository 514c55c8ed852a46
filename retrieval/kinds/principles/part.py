"""The operations of `memory.principles`."""

from collections import Counter
from typing import Any

from executors.drivers.steps import Steps
from planner.checks import check_count, check_share, check_text
from planner.request import MAX_QUESTION_LENGTH
from retrieval.kinds.checks import check_number
from retrieval.kinds.principles.facts import Band, Fact, Principle, check_label, fact_id, new_fact
from retrieval.kinds.principles.recall import Introspection, introspection, ranked, read_facts
from retrieval.kinds.principles.settings import LEVELS, Level, PrincipleSettings, check_level
from retrieval.operations.parts import CallStyle, MemoryPart, operation

_PROFILES = "principles.profiles"  # the namespace in which each profile's type is kept


class Principles(MemoryPart[CallStyle]):
    """What the agent must keep in mind: weighted facts, grouped in profiles."""

    @operation
    def set(
        self,
        profile: str,
        key: str,
        *,
        fact_type: str,
        weight: float = 0.5,
        l1: str | None = None,
        l2: str | None = None,
        l3: str | None = None,
        profile_type: str | None = None,
    ) -> Steps[str]:
        """Store a fact in place of any with this profile and key, and return its record's id.

        `l1` is a name, `l2` a sentence and `l3` the reasoning. One of them will do.
        """
        fact = new_fact(profile, key, fact_type, weight, {"L1": l1, "L2": l2, "L3": l3})
        if profile_type is not None:
            check_label("profile_type", profile_type)
        id = yield from self._operations.add(**fact.fields())
        if profile_type is not None:
            row = {profile: {"type": profile_type}}
            yield from self._store.change_state(_PROFILES, lambda _: (row, None))
        return id

    @operation
    def remove(self, profile: str, key: str) -> Steps[bool]:
        """Delete a fact, and return whether there was one."""
        return bool((yield from self._operations.delete(fact_id(profile, key))))

    @operation
    def get_data(
        self, level: Level = "L2", min_weight: float = 0.0, limit: int | None = None
    ) -> Steps[list[Principle]]:
        """The facts of at least this weight, heaviest first."""
        check_share("min_weight", min_weight)
        most = None if limit is None else check_count("limit", limit)
        principles = yield from self._at_level(level)
        return [each for each in principles if each.weight >= min_weight][:most]

    @operation
    def get_core_values(self, level: Level = "L2") -> Steps[list[Principle]]:
        """The facts whose type says "value", heaviest first."""
        return self._at_level(level, "value")

    @operation
    def get_ethical_bounds(self, level: Level = "L2") -> Steps[list[Principle]]:
        """The facts whose type says "bound" or "constraint", heaviest first."""
        return self._at_level(level, "bound", "constraint")

    @operation
    def get_reasoning_style(self, level: Level = "L2") -> Steps[list[Principle]]:
        """The facts whose type says "reasoning" or "style", heaviest first."""
        return self._at_level(level, "reasoning", "style")

    @operation
    def get_table_data(self) -> Steps[list[dict[str, Any]]]:
        """A row of JSON values for each fact, heaviest first. A missing wording is None."""
        settings = self._settings
        facts = yield from self._facts()
        profiles = yield from self._store.read_state(_PROFILES)
        types = {profile: row["type"] for profile, row in profiles.items()}
        return [
            {
                "profile": fact.profile,
                "profile_type": types.get(fact.profile, fact.profile.rpartition(".")[2]),
                "key": fact.key,
                "fact_type": fact.fact_type,
                "weight": fact.weight,
                "band": fact.band(settings).value,
                **{level.lower(): fact.wordings.get(level) for level in LEVELS},
            }
            for fact in facts
        ]

    @operation
    def health(self) -> Steps[dict[str, int]]:
        """How many profiles and facts there are, how many in each band, and how many damaged."""
        facts, settings = (yield from self._facts()), self._settings
        bands = Counter(fact.band(settings) for fact in facts)
        return {
            "profiles": len({fact.profile for fact in facts}),
            "facts": len(facts),
            **{band.value: bands[band] for band in Band},
            "damaged": sum(fact.damaged for fact in facts),
        }

    @operation
    def introspect(
        self, context_level: Level | None = None, query: str | None = None, threshold: float = 0
    ) -> Steps[Introspection]:
        """Every bound, then what fits of the facts that weigh `threshold` / 10 or more.

        They are ranked by relevance to `query`, or without one by weight.
        """
        settings = self._settings
        level = settings.context_level if context_level is None else context_level
        check_level("context_level", level)
        if query is not None:
            check_text("query", query, MAX_QUESTION_LENGTH)
        min_weight = check_number("threshold", threshold, 0, 10) / 10
        facts = yield from ranked(self._store, level, query)
        return introspection(facts, min_weight, settings.tokens(level))

    @property
    def _settings(self) -> PrincipleSettings:
        return self._backend.settings_of(PrincipleSettings)

    def _facts(self) -> Steps[list[Fact]]:
        return [each.fact for each in (yield from read_facts(self._store))]

    def _at_level(self, level: Level, *cues: str) -> Steps[list[Principle]]:
        check_level("level", level)
        facts, settings = (yield from self._facts()), self._settings
        return [fact.at(level, settings) for fact in facts if not cues or fact.type_has(*cues)]
