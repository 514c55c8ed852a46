"""Reads a patch, and works out what it changes. Pure."""

import math
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import StrEnum
from itertools import chain
from typing import Any, NamedTuple

from planner.checks import as_float, brief, check_share, refusal
from planner.errors import InputError
from retrieval.kinds.graph.grammar import (
    SLOTS,
    GrammarError,
    Key,
    Pattern,
    PatternIndex,
    SchemaError,
    read_name,
)

WeightChanges = Mapping[Key, float | None]  # the new weights; None removes an edge


class Op(StrEnum):
    SET = "set_identity_edge_weight"
    ADJUST = "adjust_identity_edge_weight"
    DECAY = "decay_identity_edges"
    REMOVE = "remove_identity_edge"


_AMOUNT_OF = {Op.SET: "new_weight", Op.ADJUST: "delta_weight", Op.DECAY: "decay_lambda"}
_FIELDS = ("op", "edge_kind", *SLOTS, *_AMOUNT_OF.values())


class Edit(NamedTuple):
    op: Op
    target: Key | Pattern  # only a decay has a pattern
    amount: float


def read_patch(patch: object) -> list[Edit]:
    if isinstance(patch, str | Mapping) or not isinstance(patch, Iterable):
        raise refusal("patch", "a list of edits like {'op': ..., 'edge_kind': ...}", patch)
    edits = []
    for index, fields in enumerate(patch):
        try:
            edits.append(_read_edit(fields))
        except InputError as error:
            raise type(error)(f"patch[{index}]: {error}") from None
    return edits


def changes(
    edits: Sequence[Edit], weights: dict[Key, float], matching: Callable[[Pattern], Iterable[Key]]
) -> WeightChanges:
    """What the edits do to `weights`, among whose keys `matching` finds a pattern's matches."""
    changed: dict[Key, float | None] = {}
    current = ChainMap[Key, Any](changed, weights)  # writes go to `changed`
    created = PatternIndex()  # the edges that this patch adds, if a decay has to find them
    has_decay = any(edit.op is Op.DECAY for edit in edits)
    for index, (op, target, amount) in enumerate(edits):
        if isinstance(target, Pattern):
            for key in chain(matching(target), created.matching(target)):
                if weight := current[key]:
                    current[key] = weight * (1 - amount)
            continue
        if has_decay and target not in current:
            created.add(target)
        if op is Op.ADJUST:
            current[target] = weight = (current.get(target) or 0.0) + amount
            if math.isinf(weight):
                raise InputError(f"patch[{index}]: delta_weight makes the weight overflow")
        else:
            current[target] = amount if op is Op.SET else None
    return {key: weight for key, weight in changed.items() if weight != weights.get(key)}


def _read_edit(fields: object) -> Edit:
    if not isinstance(fields, Mapping):
        raise refusal("an edit", "a mapping like {'op': ..., 'edge_kind': ...}", fields)
    if unknown := [name for name in fields if name not in _FIELDS]:
        raise GrammarError(f"unknown field {brief(unknown[0])}: use {', '.join(_FIELDS)}")
    if fields.get("op") is None:
        raise SchemaError(f"op is missing: use {', '.join(Op)}")
    op, pattern = read_name("op", fields["op"], Op), Pattern.read(fields)
    for owner, name in _AMOUNT_OF.items():
        if (fields.get(name) is not None) != (owner is op):
            raise SchemaError(f"{op} {'needs' if owner is op else 'takes no'} {name}")
    if op is Op.REMOVE:
        return Edit(op, pattern.key(), 0.0)
    name = _AMOUNT_OF[op]
    if op is Op.DECAY:
        return Edit(op, pattern, check_share(name, fields[name]))
    key, amount = pattern.key(), as_float(fields[name])
    if not math.isfinite(amount):
        raise refusal(name, "a finite number", fields[name])
    return Edit(op, key, amount)
