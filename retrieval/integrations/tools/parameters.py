"""A tool's parameters. Each gives its JSON schema, and holds a model's argument to it."""

import json
import reprlib
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

from planner.checks import MAX_NAME_LENGTH, check_count, check_name, check_text, refusal
from planner.errors import InputError

# Models often fill the parameters that they have no use for with one of these.
_BLANKS: tuple[object, ...] = (None, "", [], {})


@dataclass(frozen=True)
class Parameter:
    name: str
    description: str
    schema: Mapping[str, Any]
    check: Callable[[str, object], object]
    required: bool = False


def text(
    name: str, description: str, longest: int = MAX_NAME_LENGTH, *, required: bool = False
) -> Parameter:
    schema = {"type": "string", "maxLength": longest}
    return Parameter(name, description, schema, partial(check_text, longest=longest), required)


def number(name: str, description: str, most: int) -> Parameter:
    def check(name: str, value: object) -> int:
        if isinstance(value, float) and value.is_integer():  # to JSON Schema, 5.0 is an integer
            value = int(value)
        return check_count(name, value, most)

    return Parameter(name, description, {"type": "integer", "minimum": 1, "maximum": most}, check)


def names(name: str, description: str, most: int) -> Parameter:
    def check(name: str, value: object) -> list[str]:
        if not isinstance(value, list) or len(value) > most:
            raise refusal(name, f"a list of at most {most} strings", value)
        return [check_name(f"each of {name}", each) for each in value]

    schema = {"type": "array", "items": {"type": "string"}, "maxItems": most}
    return Parameter(name, description, schema, check)


def mapping(name: str, description: str) -> Parameter:
    return Parameter(name, description, {"type": "object"}, _check_object)


def schema_of(parameters: Sequence[Parameter]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {
            each.name: {**deepcopy(each.schema), "description": each.description}
            for each in parameters
        },
        "required": [each.name for each in parameters if each.required],
        "additionalProperties": False,
    }


def read_arguments(parameters: Sequence[Parameter], arguments: object) -> dict[str, Any]:
    if arguments in _BLANKS:
        arguments = {}
    elif isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except (ValueError, RecursionError) as error:
            raise InputError(f"the arguments are not valid JSON: {error}") from None
    given = _check_object("the arguments", arguments)
    known = [each.name for each in parameters]
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"unknown argument {reprlib.repr(unknown[0])}: use {', '.join(known)}")
    return {
        each.name: each.check(each.name, given.get(each.name))
        for each in parameters
        if each.required or given.get(each.name) not in _BLANKS
    }


def _check_object(name: str, value: object) -> Mapping[str, object]:
    if not isinstance(value, Mapping):
        raise refusal(name, "a JSON object", value)
    return value
