"""The kinds of edge, the slots that each needs, and patterns over them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from itertools import product
from typing import NamedTuple

from planner.checks import check_text, refusal
from retrieval.grammar.errors import SchemaError
from retrieval.grammar.spelling import read_name

SLOTS = ("subject_id", "related_agent_id", "object_id", "token_id")

_LONGEST_NAME = 150  # three names, escaped as JSON, must fit in the name of a state row
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class EdgeKind(StrEnum):
    SELF_TO_POSITIVE_VALENCE = "self_to_positive_valence"
    SELF_TO_NEGATIVE_VALENCE = "self_to_negative_valence"
    SELF_TO_OBJECT = "self_to_object"
    SELF_TO_AGENT = "self_to_agent"
    AGENT_TO_POSITIVE_VALENCE = "agent_to_positive_valence"
    AGENT_TO_NEGATIVE_VALENCE = "agent_to_negative_valence"
    AGENT_TO_OBJECT = "agent_to_object"
    AGENT_TO_AGENT = "agent_to_agent"
    AGENT_PAIR_TO_OBJECT = "agent_pair_to_object"
    OBJECT_TO_POSITIVE_VALENCE = "object_to_positive_valence"
    OBJECT_TO_NEGATIVE_VALENCE = "object_to_negative_valence"
    OBJECT_TO_OBJECT = "object_to_object"


# The order of each kind's slots is part of the stored format.
SLOTS_OF: Mapping[EdgeKind, tuple[str, ...]] = {
    EdgeKind.SELF_TO_POSITIVE_VALENCE: (),
    EdgeKind.SELF_TO_NEGATIVE_VALENCE: (),
    EdgeKind.SELF_TO_OBJECT: ("subject_id", "token_id"),
    EdgeKind.SELF_TO_AGENT: ("subject_id", "object_id"),
    EdgeKind.AGENT_TO_POSITIVE_VALENCE: ("subject_id",),
    EdgeKind.AGENT_TO_NEGATIVE_VALENCE: ("subject_id",),
    EdgeKind.AGENT_TO_OBJECT: ("subject_id", "token_id"),
    EdgeKind.AGENT_TO_AGENT: ("subject_id", "object_id"),
    EdgeKind.AGENT_PAIR_TO_OBJECT: ("subject_id", "related_agent_id", "token_id"),
    EdgeKind.OBJECT_TO_POSITIVE_VALENCE: ("token_id",),
    EdgeKind.OBJECT_TO_NEGATIVE_VALENCE: ("token_id",),
    EdgeKind.OBJECT_TO_OBJECT: ("subject_id", "object_id"),
}


class _EdgeFields(NamedTuple):
    edge_kind: EdgeKind
    weight: float
    subject_id: str | None = None
    related_agent_id: str | None = None
    object_id: str | None = None
    token_id: str | None = None


class Edge(_EdgeFields):
    """An edge and its weight. The slots that its kind does not have are None."""

    # The ids of the records that it was extracted from. Not an item: callers unpack the six.
    sources: tuple[str, ...] = ()


class Key(NamedTuple):
    """The identity of an edge: its kind, and the names in that kind's slots."""

    kind: EdgeKind
    names: tuple[str, ...]

    @property
    def slots(self) -> dict[str, str]:
        return dict(zip(SLOTS_OF[self.kind], self.names, strict=True))


class Pattern(NamedTuple):
    """A partial key. It matches the edges that have its kind, if any, and its slots' names."""

    kind: EdgeKind | None
    slots: Mapping[str, str]

    @classmethod
    def read(cls, fields: Mapping[str, object]) -> "Pattern":
        """Read `edge_kind` and the slots from a caller's fields. None counts as absent."""
        spelt = fields.get("edge_kind")
        kind = None if spelt is None else read_name("edge_kind", spelt, EdgeKind)
        slots = {s: _check_slot(s, fields[s]) for s in SLOTS if fields.get(s) is not None}
        if kind and (extra := [slot for slot in slots if slot not in SLOTS_OF[kind]]):
            raise _broken_rule(kind, f"{extra[0]} was given")
        return cls(kind, slots)

    def key(self) -> Key:
        """The pattern as a complete key. Raises SchemaError if the kind or a slot is missing."""
        if self.kind is None:
            raise SchemaError("edge_kind is missing")
        if missing := [slot for slot in SLOTS_OF[self.kind] if slot not in self.slots]:
            raise _broken_rule(self.kind, f"{missing[0]} is missing")
        return Key(self.kind, tuple(self.slots[slot] for slot in SLOTS_OF[self.kind]))


class PatternIndex:
    """A set of keys that finds a pattern's matches without looking at any other key.

    Each key is filed under every way to replace some of its names with None: at most eight.
    """

    def __init__(self, keys: Iterable[Key] = ()) -> None:
        self._keys: dict[tuple[str | None, ...], set[Key]] = {}
        for key in keys:
            self.add(key)

    def add(self, key: Key) -> None:
        for template in _templates(key):
            self._keys.setdefault(template, set()).add(key)

    def remove(self, key: Key) -> None:
        for template in _templates(key):
            self._keys[template].remove(key)
            if not self._keys[template]:
                del self._keys[template]

    def matching(self, pattern: Pattern) -> Iterator[Key]:
        for kind in [pattern.kind] if pattern.kind else EdgeKind:
            if all(slot in SLOTS_OF[kind] for slot in pattern.slots):
                yield from self._keys.get((kind, *map(pattern.slots.get, SLOTS_OF[kind])), ())


def _templates(key: Key) -> Iterable[tuple[str | None, ...]]:
    return product([key.kind], *((name, None) for name in key.names))


def is_name(text: str) -> bool:
    """Whether a slot can hold it."""
    return 0 < len(text) <= _LONGEST_NAME and not _CONTROL.search(text)


def _check_slot(slot: str, value: object) -> str:
    name = check_text(slot, value, _LONGEST_NAME)
    if _CONTROL.search(name):
        raise refusal(slot, "free of control characters", value)
    return name


def _broken_rule(kind: EdgeKind, fault: str) -> SchemaError:
    wanted = f"exactly {', '.join(SLOTS_OF[kind])}" if SLOTS_OF[kind] else "no slots"
    return SchemaError(f"{kind} takes {wanted}, but {fault}")
