"""Checks many rows at once, by the rules of their model but without building one for each."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import SchemaValidator, to_json
from pydantic_core import core_schema as core

from planner.checks import brief, refusal
from planner.errors import InputError
from retrieval.grammar.errors import SchemaError
from retrieval.tables.catalogue import TableDescriptor
from retrieval.tables.fields import rule_of
from retrieval.tables.hashing import json_dumps_canonical
from retrieval.tables.model import at_path, first_fault
from retrieval.tables.rows import TableRow
from retrieval.tables.structs import MAX_ROW_LENGTH

# The two serialisers spell very small and very large floats differently, so a row that may have one
# goes to the slower, canonical one. Pydantic writes 1e-7 for 1e-07, and 0.00001 for 1e-05.
_EXPONENT, _TINY = re.compile(r"e[-+\d]\d{1,3}[,}\]]"), "0.0000"


class CheckedRows(NamedTuple):
    """Rows in plain JSON types with every column filled in, and the canonical JSON of each."""

    values: list[dict[str, Any]]
    json: list[str]


def check_rows(
    table: TableDescriptor,
    rows: Iterable[object],
    start: int = 0,
    named: Callable[[int], str] = "rows[{}]".format,
) -> CheckedRows:
    """Check mappings or models. An error names the row, counting from `start`, and its field."""
    model, values, texts = table.row_model, [], []
    validate, complete = _validator(model).validate_python, model._complete
    for position, row in enumerate(check_list_of_rows(rows), start):
        try:
            fields = validate(row if type(row) is dict else _fields_of(row, model))
            complete(fields)
            text = to_json(fields).decode()
            if _TINY in text or _EXPONENT.search(text):
                text = json_dumps_canonical(fields)
            if len(text) > MAX_ROW_LENGTH:
                raise _too_long(fields, len(text))
        except ValidationError as error:
            raise first_fault(error, named(position)) from None
        except InputError as error:
            raise at_path(named(position), error) from None
        values.append(fields)
        texts.append(text)
    return CheckedRows(values, texts)


def check_list_of_rows(rows: object) -> Iterable[object]:
    if isinstance(rows, str | bytes | Mapping | BaseModel) or not isinstance(rows, Iterable):
        raise refusal("rows", "a list of rows", rows)
    return rows


def _fields_of(row: object, model: type[TableRow]) -> dict[str, Any]:
    """A model is checked again, since its structs can change and `model_copy` checks nothing."""
    if not isinstance(row, model | Mapping):
        raise SchemaError(f"a row must be a mapping or a {model.__name__}, got {brief(row)}")
    return dict(vars(row) if isinstance(row, model) else row)


def _too_long(fields: dict[str, Any], length: int) -> SchemaError:
    longest = max(fields, key=lambda name: len(to_json(fields[name])))
    return SchemaError(
        f"{longest} takes the row to {length:,} characters of JSON; the limit is {MAX_ROW_LENGTH:,}"
    )


@cache
def _validator(model: type[TableRow]) -> SchemaValidator:
    """Turns a row into a dict whose keys are in sorted order, as its structs' keys are."""
    columns = {}
    for name, field in sorted(model.model_fields.items()):
        schema = TypeAdapter[Any](field.rebuild_annotation()).core_schema
        if rule_of(field).words:  # a plain string serialises faster than an enum's member
            schema = core.chain_schema([schema, core.nullable_schema(core.str_schema())])
        if field.default_factory:
            schema = core.with_default_schema(schema, default_factory=field.default_factory)
        elif not field.is_required():
            schema = core.with_default_schema(schema, default=field.default)
        columns[name] = core.typed_dict_field(schema, required=field.is_required())
    return SchemaValidator(core.typed_dict_schema(columns, extra_behavior="forbid"))
