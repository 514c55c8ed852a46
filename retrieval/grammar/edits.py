"""The four operations on edges, and the fields that each takes."""

import math
from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from planner.checks import as_float, brief, check_share, refusal
from retrieval.grammar.edges import SLOTS, Key, Pattern
from retrieval.grammar.errors import GrammarError, SchemaError
from retrieval.grammar.spelling import read_name


class PatchOp(StrEnum):
    """What an edit does to the graph."""

    SET_IDENTITY_EDGE_WEIGHT = "set_identity_edge_weight"
    ADJUST_IDENTITY_EDGE_WEIGHT = "adjust_identity_edge_weight"
    DECAY_IDENTITY_EDGES = "decay_identity_edges"
    REMOVE_IDENTITY_EDGE = "remove_identity_edge"


_AMOUNT_OF = {
    PatchOp.SET_IDENTITY_EDGE_WEIGHT: "new_weight",
    PatchOp.ADJUST_IDENTITY_EDGE_WEIGHT: "delta_weight",
    PatchOp.DECAY_IDENTITY_EDGES: "decay_lambda",
}
_OP_FIELDS = ("op", "operation")  # synonyms
_FIELDS = (*_OP_FIELDS, "edge_kind", *SLOTS, *_AMOUNT_OF.values())


class Edit(NamedTuple):
    op: PatchOp
    target: Key | Pattern  # only a decay has a pattern
    amount: float


def read_edit(fields: object) -> Edit:
    if not isinstance(fields, Mapping):
        raise refusal("an edit", "a mapping like {'op': ..., 'edge_kind': ...}", fields)
    if unknown := [name for name in fields if name not in _FIELDS]:
        raise GrammarError(f"unknown field {brief(unknown[0])}: use {', '.join(_FIELDS)}")
    op, pattern = _read_op(fields), Pattern.read(fields)
    for owner, name in _AMOUNT_OF.items():
        if (fields.get(name) is not None) != (owner is op):
            raise SchemaError(f"{op} {'needs' if owner is op else 'takes no'} {name}")
    if op is PatchOp.REMOVE_IDENTITY_EDGE:
        return Edit(op, pattern.key(), 0.0)
    name = _AMOUNT_OF[op]
    if op is PatchOp.DECAY_IDENTITY_EDGES:
        return Edit(op, pattern, check_share(name, fields[name]))
    key, amount = pattern.key(), as_float(fields[name])
    if not math.isfinite(amount):
        raise refusal(name, "a finite number", fields[name])
    return Edit(op, key, amount)


def _read_op(fields: Mapping[str, object]) -> PatchOp:
    ops = [read_name(f, fields[f], PatchOp) for f in _OP_FIELDS if fields.get(f) is not None]
    if not ops:
        raise SchemaError(f"op is missing: use {', '.join(PatchOp)}")
    if ops[0] is not ops[-1]:
        raise SchemaError(f"op is {ops[0]}, but operation is {ops[-1]}: give one of them")
    return ops[0]
