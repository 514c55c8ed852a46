"""A fact, its band, and the record that holds it. Pure."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from executors.records import Record
from planner.checks import check_share, check_text, refusal
from planner.errors import InputError
from retrieval.backend.kind import Reserved
from retrieval.kinds.principles.settings import LEVELS, Level, PrincipleSettings

PRINCIPLE = Reserved("principle")

_LONGEST_NAME = 200
_TYPE_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


class Band(StrEnum):
    BOUND = "bound"
    CORE_VALUE = "core_value"
    REASONING_PREFERENCE = "reasoning_preference"
    STYLE = "style"


class Principle(NamedTuple):
    """A fact, worded at one level."""

    profile: str
    key: str
    fact_type: str
    weight: float
    band: Band
    wording: str

    @property
    def line(self) -> str:
        # The id and metadata of a record may have been written without `set`, and its checks.
        return _one_line(f"philosophy.{self.fact_type}.{self.key}: {self.wording}")


@dataclass(frozen=True, slots=True)
class Fact:
    profile: str
    key: str
    fact_type: str
    weight: float
    wordings: Mapping[Level, str]  # at least one, shortest level first
    damaged: bool = False

    def type_has(self, *cues: str) -> bool:
        """Whether a word of the type begins with a cue: "hard_bounds" does, and not "outbound"."""
        return any(word.lower().startswith(cues) for word in _TYPE_WORD.findall(self.fact_type))

    def at(self, level: Level, settings: PrincipleSettings) -> Principle:
        shorter = [text for each, text in self.wordings.items() if each <= level]
        wording = shorter[-1] if shorter else next(iter(self.wordings.values()))
        band = self.band(settings)
        return Principle(self.profile, self.key, self.fact_type, self.weight, band, wording)

    def band(self, settings: PrincipleSettings) -> Band:
        if self.weight >= settings.bound_weight or self.type_has("bound"):
            return Band.BOUND
        if self.weight >= settings.core_value_weight:
            return Band.CORE_VALUE
        return (
            Band.REASONING_PREFERENCE if self.weight >= settings.preference_weight else Band.STYLE
        )

    def fields(self) -> dict[str, Any]:
        """The fields of the fact's record. The wordings are its text, so `update` can edit them."""
        return {
            "id": fact_id(self.profile, self.key),
            "kind": PRINCIPLE.kind,
            "text": "\n".join(self.wordings.values()),
            "metadata": {
                "fact_type": self.fact_type,
                "weight": self.weight,
                "levels": list(self.wordings),
            },
        }


def new_fact(
    profile: str, key: str, fact_type: str, weight: float, wordings: Mapping[Level, str | None]
) -> Fact:
    given = {
        level: check_text(level.lower(), _one_line(check_text(level.lower(), text)))
        for level, text in wordings.items()
        if text is not None
    }
    if not given:
        raise InputError("a fact needs a wording: l1, l2 or l3")
    fact_type, weight = check_label("fact_type", fact_type), check_share("weight", weight)
    return Fact(profile, key, fact_type, weight, given)


def read_fact(record: Record) -> Fact | None:
    """The fact in a record that has the prefix, even if `add` or `update` has damaged it."""
    profile, _, key = record.id.removeprefix(PRINCIPLE.prefix).partition(":")
    metadata = record.metadata
    wordings = _wordings(record.text, metadata.get("levels"))
    try:
        fact_type = check_text("fact_type", metadata.get("fact_type"))
        return Fact(
            profile, key, fact_type, check_share("weight", metadata.get("weight")), wordings
        )
    except InputError:
        if record.kind != PRINCIPLE.kind:
            return None
        # The fact may have been a bound, so it is treated as one.
        return Fact(profile, key, "unknown", 1.0, wordings, damaged=True)


def fact_id(profile: str, key: str) -> str:
    if ":" in check_label("profile", profile):
        raise refusal("profile", "free of colons", profile)
    return f"{PRINCIPLE.prefix}{profile}:{check_label('key', key)}"


def check_label(name: str, value: object) -> str:
    text = check_text(name, value, _LONGEST_NAME)
    if text != _one_line(text):
        raise refusal(name, "one line, with single spaces between words and none around", value)
    return text


def _wordings(text: str, levels: object) -> dict[Level, str]:
    lines = [_one_line(line) for line in text.split("\n")]
    named = [level for level in LEVELS if isinstance(levels, list) and level in levels]
    if len(named) == len(lines) and all(lines):
        return dict(zip(named, lines, strict=True))
    return {"L1": _one_line(text)}  # used at every level


def _one_line(text: str) -> str:
    return _BREAKS.sub(" ", text).strip()
