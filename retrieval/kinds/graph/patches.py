"""Reads a patch, and works out what it changes. Pure."""

import math
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

from planner.checks import refusal
from planner.errors import InputError
from retrieval.grammar.edges import Key, Pattern, PatternIndex
from retrieval.grammar.edits import Edit, PatchOp, read_edit

WeightChanges = Mapping[Key, float | None]  # the new weights; None removes an edge


def read_patch(patch: object) -> list[Edit]:
    """The models are recognised by their fields, which spares the graph the import of pydantic."""
    patch = [patch] if _is_edit_model(patch) else getattr(patch, "edits", patch)
    if isinstance(patch, str | Mapping) or _is_model(patch) or not isinstance(patch, Iterable):
        raise refusal("patch", "a list of edits like {'op': ..., 'edge_kind': ...}", patch)
    edits = []
    for index, fields in enumerate(patch):
        try:
            edits.append(read_edit(vars(fields) if _is_edit_model(fields) else fields))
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
    has_decay = any(edit.op is PatchOp.DECAY_IDENTITY_EDGES for edit in edits)
    for index, (op, target, amount) in enumerate(edits):
        if isinstance(target, Pattern):
            for key in chain(matching(target), created.matching(target)):
                if weight := current[key]:
                    current[key] = weight * (1 - amount)
            continue
        if has_decay and target not in current:
            created.add(target)
        if op is PatchOp.ADJUST_IDENTITY_EDGE_WEIGHT:
            current[target] = weight = (current.get(target) or 0.0) + amount
            if math.isinf(weight):
                raise InputError(f"patch[{index}]: delta_weight makes the weight overflow")
        else:
            current[target] = amount if op is PatchOp.SET_IDENTITY_EDGE_WEIGHT else None
    return {key: weight for key, weight in changed.items() if weight != weights.get(key)}


def _is_model(value: object) -> bool:
    return hasattr(type(value), "model_dump")


def _is_edit_model(value: object) -> bool:
    return _is_model(value) and hasattr(value, "operation")
