"""Reads the settings: a flag comes before the environment, and that before the YAML file."""

import json
import re
from collections.abc import Mapping
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple, get_origin

import yaml
from pydantic import TypeAdapter, ValidationError

from planner.checks import brief, check_name, refusal
from planner.errors import InputError
from planner.times import read_zone
from retrieval.service.settings import PREFIX, ServiceSettings, flag_of, variable_of

_FIELDS = {each.name: each for each in fields(ServiceSettings)}
_OUR_VARIABLES = (PREFIX, "OAK_", "OPA_", "KAFKA_", "ENABLE_OA")
_SIMILAR = 0.88  # of an unknown name to a known one, above which it is taken for a slip
_HOST = r"(?:[\w.-]+|\[[\da-fA-F:.]+\])(?::\d+)?"
_LIST_FORMS = {
    "allowed_hosts": (_HOST, "memory.example.com"),
    "allowed_origins": (rf"[\w+.-]+://{_HOST}/?", "https://app.example.com"),
}
_YAML_NULLS = ("", "~", "null")


class _Given(NamedTuple):
    value: object
    origin: str  # the setting as the operator wrote it, for an error to name


def read_settings(
    flags: Mapping[str, object], environment: Mapping[str, str], file: Path | None = None
) -> ServiceSettings:
    given = (_from_file(file) if file else {}) | _from_environment(environment)
    given |= {name: _Given(x, flag_of(name)) for name, x in flags.items() if x is not None}

    def origin(name: str) -> str:
        return given[name].origin if name in given else variable_of(name)

    try:
        values = {name: _parsed(name, each) for name, each in given.items()}
        settings = TypeAdapter(ServiceSettings).validate_python(values)
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        got = "" if _FIELDS[name].metadata["secret"] else f", got {brief(given[name].value)}"
        raise InputError(f"{origin(name)}: {fault['msg'].lower()}{got}") from None
    _check_together(settings, {name: origin(name) for name in _FIELDS})
    return settings


def _check_together(settings: ServiceSettings, origins: Mapping[str, str]) -> None:
    check_name(origins["tenant"], settings.tenant)
    try:
        read_zone(settings.tz)
    except InputError as error:
        raise InputError(f"{origins['tz']}: {error}") from None
    try:
        settings.option_settings()
    except InputError as error:
        name, _, rule = str(error).partition(" ")  # every check starts with the field's name
        other = f" (see {origins['oak_tau_min']})" * (name == "tau_max")
        raise InputError(f"{origins[f'oak_{name}']} {rule}{other}") from None
    for name, (form, example) in _LIST_FORMS.items():
        for each in getattr(settings, name):
            if not re.fullmatch(form, each):
                raise refusal(origins[name], f"a list of the form {example}", each)
    if settings.opa_bundle_path and settings.opa_url:
        raise InputError(f"give {origins['opa_bundle_path']} or {origins['opa_url']}, not both")
    if settings.port and settings.port == settings.metrics_port:
        raise InputError(f"{origins['metrics_port']} must differ from {origins['port']}")


def _parsed(name: str, given: _Given) -> object:
    """Lists and mappings come as text from flags and variables. Pydantic converts the rest."""
    if not isinstance(given.value, str):
        return given.value
    if not (text := given.value.strip()).strip(", "):  # a blank host would mean every address
        raise InputError(f"{given.origin} is blank")
    if get_origin(_FIELDS[name].type) is tuple:
        return [each.strip() for each in text.split(",") if each.strip()]
    if name != "kafka_options":
        return text
    try:
        return json.loads(text, parse_int=str, object_hook=_with_flags_as_text)
    except ValueError:
        raise InputError(f"{given.origin} must be a JSON object") from None


def _with_flags_as_text(options: dict[str, Any]) -> dict[str, Any]:
    return {name: json.dumps(x) if isinstance(x, bool) else x for name, x in options.items()}


def _from_environment(environment: Mapping[str, str]) -> dict[str, _Given]:
    """An empty variable counts as unset. The prefix is accepted on those that have none."""
    given = {}
    for variable in sorted(environment, key=lambda each: each.startswith(PREFIX)):
        name = variable.removeprefix(PREFIX).lower()
        if name in _FIELDS and variable in (variable_of(name), PREFIX + name.upper()):
            if environment[variable]:
                given[name] = _Given(environment[variable], variable)
        elif variable.startswith(_OUR_VARIABLES) and (meant := _nearest(name)):
            raise InputError(f"{variable} is not a setting: did you mean {variable_of(meant)}?")
    return given


def _from_file(file: Path) -> dict[str, _Given]:
    try:
        # As nodes, whose scalars stay text: YAML's own types would read a tenant "007" as 7.
        root = yaml.compose(file.expanduser().read_bytes(), yaml.BaseLoader)
    except yaml.YAMLError as error:  # whose own message quotes the line, and so perhaps a secret
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or "it is not UTF-8 or UTF-16 text"
        line = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{file}{line} is not valid YAML: {cause}") from None
    if root is not None and not isinstance(root, yaml.MappingNode):
        raise InputError(f"{file} must hold lines such as 'port: 8420'")
    given, seen = {}, set()
    for key, node in root.value if root else ():
        name, origin = str(key.value).lower().replace("-", "_"), f"{key.value} in {file}"
        if name not in _FIELDS:
            advice = f": did you mean {meant}?" if (meant := _nearest(name)) else ""
            raise InputError(f"{origin} is not a setting{advice}")
        if name in seen:
            raise InputError(f"{origin} is set twice")
        seen.add(name)
        if node.value not in _YAML_NULLS:
            given[name] = _Given(yaml.BaseLoader("").construct_document(node), origin)
    return given


def _nearest(name: str) -> str | None:
    """Whatever the order of its words, so that "oak_enabled" is near "enable_oak"."""
    spellings = {"_".join(sorted(each.split("_"))): each for each in _FIELDS}
    near = get_close_matches("_".join(sorted(name.split("_"))), spellings, 1, _SIMILAR)
    return spellings[near[0]] if near else None
