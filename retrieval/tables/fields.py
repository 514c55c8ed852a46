"""The types of the models' fields.

Each has a `FieldRule`. A usual value passes its quick test, which runs inside pydantic-core. Any
other goes to a Python function, which converts it or says what is wrong with it.
"""

import copy
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from numbers import Integral
from typing import Annotated, Any, get_args

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic.fields import FieldInfo
from pydantic_core import CoreSchema, from_json
from pydantic_core import core_schema as core

from planner.checks import MAX_NAME_LENGTH, as_float, check_name, check_unicode, refusal
from planner.errors import InputError
from planner.fields import MAX_AUDIENCE, MAX_TEXT_LENGTH
from retrieval.grammar.spelling import read_name
from retrieval.tables.structs import INT64, check_struct, copy_json

QUICK, FULL = "<quick>", "<full>"  # mark the two tests in the location of an error
SUBJECT = "<field>"  # stands in a message for the field's path, until that is known
AUDIENCE_KEYS = ("agents", "groups", "rooms")

_EXACT_FLOATS = 2**53  # a float holds every whole number below this
_QUICK_KEYS = 100  # too few for a struct to reach the limit on a row's length


class ColumnType(StrEnum):
    """How a column is typed outside Python."""

    STRING = "string"
    INT64 = "int64"
    FLOAT64 = "float64"
    STRUCT = "struct"
    STRING_LIST = "list<string>"
    STRUCT_LIST = "list<struct>"


@dataclass(frozen=True, eq=False)
class FieldRule:
    type: ColumnType
    check: Callable[[str, Any], object]  # takes the field's name and its value
    quick: CoreSchema | None = None  # passes only values that `check` would, with the same result
    keys: tuple[str, ...] = ()  # of a struct whose keys are fixed, each for a list of names
    words: tuple[str, ...] = ()  # all that the field may hold, if it is an enum

    def __get_pydantic_core_schema__(self, source: Any, _: GetCoreSchemaHandler) -> CoreSchema:
        full = core.no_info_plain_validator_function(partial(self.check, SUBJECT))
        if self.quick is None:
            return full
        return core.union_schema(
            [(self.quick, QUICK), (full, FULL)],
            mode="left_to_right",
            serialization=core.simple_ser_schema("any"),
        )

    def __get_pydantic_json_schema__(
        self, _: CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        if self.quick is None or self.type is ColumnType.STRUCT:
            return copy.deepcopy(_JSON_SCHEMAS[self.type])
        return handler(self.quick["steps"][-1] if self.quick["type"] == "chain" else self.quick)


_JSON_SCHEMAS: dict[ColumnType, dict[str, Any]] = {
    ColumnType.STRING: {"type": "string"},
    ColumnType.STRUCT: {"type": "object"},
    ColumnType.STRING_LIST: {"type": "array", "items": {"type": "string"}},
    ColumnType.STRUCT_LIST: {"type": "array", "items": {"type": "object"}},
}


def rule_of(field: FieldInfo) -> FieldRule:
    # The rule of `X | None` is among the annotations of X.
    notes = field.metadata or get_args(get_args(field.annotation)[0])
    return next(note for note in notes if isinstance(note, FieldRule))


def one_of(words: type[StrEnum]) -> FieldRule:
    """A member of an enum, in any spelling."""
    exact = core.enum_schema(words, list(words), sub_type="str")
    return FieldRule(
        ColumnType.STRING,
        lambda name, value: read_name(name, value, words),
        core.chain_schema([core.str_schema(strict=True), exact]),
        words=tuple(words),
    )


def _integer(expected: str, least: int, most: int, *, or_bool: bool = False) -> FieldRule:
    def check(name: str, value: object) -> int:
        is_whole = isinstance(value, Integral) and (or_bool or not isinstance(value, bool))
        if not is_whole or not least <= (number := int(value)) <= most:  # type: ignore[call-overload]
            raise refusal(name, expected, value)
        return int(number)

    return FieldRule(ColumnType.INT64, check, core.int_schema(strict=True, ge=least, le=most))


def _number(expected: str, least: float = -math.inf, most: float = math.inf) -> FieldRule:
    def check(name: str, value: object) -> float:
        if not (math.isfinite(number := as_float(value)) and least <= number <= most):
            raise refusal(name, expected, value)
        if isinstance(value, Integral) and number != int(value):
            raise refusal(name, "a number that a 64-bit float holds exactly", value)
        return number

    exact = _EXACT_FLOATS - 1
    in_range = core.float_schema(
        strict=True, allow_inf_nan=False, ge=max(least, -exact), le=min(most, exact)
    )
    # Even a strict float would take anything that has `__float__`.
    quick = core.chain_schema([core.is_instance_schema((float, int)), in_range])
    return FieldRule(ColumnType.FLOAT64, check, quick)


def _check_text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise refusal(name, "text", value)
    if len(value) > MAX_TEXT_LENGTH:
        raise InputError(f"{name} has {len(value):,} characters; the limit is {MAX_TEXT_LENGTH:,}")
    return check_unicode(name, value)


def _check_json_text(name: str, value: object) -> str:
    text = _check_text(name, value)
    try:
        return _if_json(text)
    except ValueError as error:
        raise refusal(name, f"JSON text ({error})", value) from None


def _if_json(text: str) -> str:
    from_json(text, allow_inf_nan=False, cache_strings=False)
    return text


def _check_names(name: str, value: object) -> list[str]:
    if not isinstance(value, list | tuple) or len(value) > MAX_AUDIENCE:
        raise refusal(name, f"a list of at most {MAX_AUDIENCE:,} names", value)
    return [check_name(f"{name}[{at}]", each) for at, each in enumerate(value)]


def _check_audience(name: str, value: object) -> dict[str, list[str]]:
    if not isinstance(value, dict | Mapping) or any(key not in AUDIENCE_KEYS for key in value):
        raise refusal(name, f"a mapping whose keys are among {', '.join(AUDIENCE_KEYS)}", value)
    given = (key for key in AUDIENCE_KEYS if value.get(key) is not None)
    return {key: _check_names(f"{name}[{key!r}]", value[key]) for key in given}


def _check_structs(name: str, value: object) -> list[dict[str, Any]]:
    if not isinstance(value, list | tuple):
        raise refusal(name, "a list of mappings", value)
    structs: list[Any] = copy_json(name, value)
    for at, each in enumerate(structs):
        if not isinstance(each, dict):
            raise refusal(f"{name}[{at}]", "a mapping", each)
    return structs


_QUICK_NAME = core.str_schema(
    strict=True, max_length=MAX_NAME_LENGTH, pattern=r"^[^\s\x00-\x1f][^\x00]*$"
)
_QUICK_TEXT = core.str_schema(strict=True, max_length=MAX_TEXT_LENGTH)
_QUICK_JSON = core.no_info_after_validator_function(_if_json, _QUICK_TEXT)
_QUICK_LABEL = core.str_schema(strict=True, max_length=MAX_NAME_LENGTH)
_QUICK_SCALAR = core.union_schema(
    [
        _QUICK_LABEL,
        core.int_schema(strict=True, ge=INT64[0], le=INT64[-1]),
        core.chain_schema([core.is_instance_schema(float), core.float_schema(allow_inf_nan=False)]),
        core.bool_schema(strict=True),
        core.none_schema(),
    ],
    mode="left_to_right",
)
_QUICK_STRUCT = core.no_info_after_validator_function(  # a small one with nothing nested
    lambda struct: dict(sorted(struct.items())),
    core.dict_schema(_QUICK_LABEL, _QUICK_SCALAR, strict=True, max_length=_QUICK_KEYS),
)

NameField = Annotated[str, FieldRule(ColumnType.STRING, check_name, _QUICK_NAME)]
TextField = Annotated[str, FieldRule(ColumnType.STRING, _check_text, _QUICK_TEXT)]
JsonTextField = Annotated[str, FieldRule(ColumnType.STRING, _check_json_text, _QUICK_JSON)]

CountField = Annotated[int, _integer("a whole number from 0 to 2**63 - 1", 0, INT64[-1])]
FlagField = Annotated[int, _integer("0 or 1", 0, 1, or_bool=True)]
SignField = Annotated[int, _integer("-1, 0 or 1", -1, 1)]

NumberField = Annotated[float, _number("a finite number")]
AmountField = Annotated[float, _number("a finite number, 0 or more", 0)]
ShareField = Annotated[float, _number("a number from 0 to 1", 0, 1)]

StructField = Annotated[dict[str, Any], FieldRule(ColumnType.STRUCT, check_struct, _QUICK_STRUCT)]
StructsField = Annotated[list[dict[str, Any]], FieldRule(ColumnType.STRUCT_LIST, _check_structs)]
NamesField = Annotated[list[str], FieldRule(ColumnType.STRING_LIST, _check_names)]
AudienceField = Annotated[
    dict[str, list[str]], FieldRule(ColumnType.STRUCT, _check_audience, keys=AUDIENCE_KEYS)
]
