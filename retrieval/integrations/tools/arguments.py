"""The base of the tools' argument models: a compact JSON schema, and errors for a model to read."""

import json
from collections.abc import Mapping
from numbers import Integral
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from planner.checks import brief, check_name, check_text
from planner.errors import InputError

# Models often fill the optional parameters that they have no use for with one of these.
_BLANKS: tuple[object, ...] = (None, "", [], {})
# What pydantic adds to a property's schema that would only cost a model tokens.
_OMITTED_KEYWORDS = ("title", "default", "additionalProperties")
# By pydantic's type of error.
_MESSAGES = {
    "missing": "{name} is missing",
    "string_type": "{name} must be text, got {got}",
    "string_unicode": "{name} is not valid Unicode",
    "string_too_long": "{name} is too long; the limit is {max_length:,} characters",
    "int_type": "{name} must be a whole number, 1 or more, got {got}",
    "greater_than_equal": "{name} must be a whole number, {ge} or more, got {got}",
    "less_than_equal": "{name} must be at most {le:,}, got {got}",
    "list_type": "{name} must be a list of strings, got {got}",
    "too_long": "{name} must be a list of at most {max_length} strings",
    "dict_type": "{name} must be a JSON object, got {got}",
    "value_error": "{error}",
}


class Arguments(BaseModel):
    """A subclass declares one tool's parameters. An argument that is left out is not passed on."""

    model_config = ConfigDict(strict=True, extra="forbid")

    @classmethod
    def compact_schema(cls) -> dict[str, Any]:
        schema = cls.model_json_schema()
        properties = {
            name: {word: value for word, value in each.items() if word not in _OMITTED_KEYWORDS}
            for name, each in schema["properties"].items()
        }
        return {
            "type": "object",
            "properties": properties,
            "required": schema.get("required", []),
            "additionalProperties": False,
        }

    @classmethod
    def read(cls, arguments: object) -> dict[str, Any]:
        """Check a mapping or its JSON text, and return the arguments that were given."""
        given = {}
        for name, raw in _as_mapping(arguments).items():
            if name not in cls.model_fields:
                known = ", ".join(cls.model_fields)
                raise InputError(f"unknown argument {brief(name)}: use {known}")
            value = _int_if_whole(raw)
            if value not in ((None,) if cls.model_fields[name].is_required() else _BLANKS):
                given[name] = value
        try:
            checked = cls.model_validate(given)
        except ValidationError as error:
            raise InputError(_first_message(error)) from None
        return {name: getattr(checked, name) for name in given}

    @field_validator("*")
    @classmethod
    def _refuse_blank_text(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, list):
            check = check_text if info.field_name == "queries" else check_name
            return [check(f"each of {info.field_name}", each) for each in value]
        return check_text(str(info.field_name), value) if isinstance(value, str) else value


def _as_mapping(arguments: object) -> Mapping[str, object]:
    if arguments in _BLANKS:
        return {}
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except (ValueError, RecursionError) as error:
            raise InputError(f"the arguments are not valid JSON: {error}") from None
    if not isinstance(arguments, Mapping):
        raise InputError(_MESSAGES["dict_type"].format(name="the arguments", got=brief(arguments)))
    return arguments


def _int_if_whole(value: Any) -> object:
    """To JSON Schema 5.0 is an integer, but not to pydantic's strict mode."""
    is_whole = value.is_integer() if isinstance(value, float) else isinstance(value, Integral)
    return int(value) if is_whole and not isinstance(value, bool) else value


def _first_message(error: ValidationError) -> str:
    first = error.errors()[0]
    field, *index = first["loc"]
    name = f"each of {field}" if index else field
    template = _MESSAGES.get(first["type"], "{name}: {cause}")
    details = first.get("ctx", {})
    return template.format(name=name, got=brief(first["input"]), cause=first["msg"], **details)
