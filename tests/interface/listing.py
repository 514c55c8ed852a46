"""Describes the public interface as lines of text, one for each name, flag or tool argument.

A line is a name, then either the parameters of a callable or " is " and a description:

    retrieval.Memory.get(id)
    retrieval.Memory.tenant is an attribute

Classes that are in no `__all__` are named by the path that leads to them, so they can be renamed.
"""

import ast
import dataclasses
import inspect
import json
import re
import textwrap
from datetime import timedelta, timezone
from enum import Enum
from importlib import import_module
from inspect import Parameter
from typing import Unpack, get_args, get_origin, get_type_hints

from typer.main import get_command

from retrieval import Memory
from retrieval.cli import app
from retrieval.integrations.tools import tool_schemas

PACKAGES = ("retrieval", "planner", "executors")
MODULES = (
    *PACKAGES,
    "retrieval.evaluation",
    "retrieval.mongodb",
    "retrieval.integrations.cross_encoder",
    "retrieval.integrations.langchain",
    "retrieval.integrations.langgraph",
    "retrieval.integrations.llama_index",
    "retrieval.integrations.mcp",
    "retrieval.integrations.openai",
    "retrieval.integrations.tools",
    "retrieval.kinds.episodes",
    "retrieval.kinds.graph",
    "retrieval.kinds.options",
    "retrieval.kinds.principles",
    "retrieval.kinds.values",
    "retrieval.runs",
    "retrieval.tables",
)
# Members whose annotations name a class that users meet but cannot import from a public module.
REACHED = (
    "retrieval.Cache.stats",
    "retrieval.Response.passes",
    "retrieval.Response.rejected",
    "retrieval.Response.relaxations",
    "retrieval.Response.steps",
    "retrieval.Settings.calibration",
    "retrieval.Settings.off",
    "retrieval.Settings.weights",
    "planner.Pass.purpose",
    "planner.Plan.classification",
    "planner.Plan.classification.cues",
    "planner.Plan.constraints",
    "planner.Plan.reading",
    "planner.Plan.reading.windows",
    "retrieval.evaluation.Report.compare",
    "retrieval.evaluation.Report.conditions",
    "retrieval.evaluation.Report.trials",
    "retrieval.evaluation.Report.trials.negative",
    "retrieval.evaluation.Report.trials.outcomes",
)
# Their defaults are fitted to data, so only the names are promised.
FITTED = ("retrieval.Settings.weights", "retrieval.Settings.calibration")
PROTOCOL_METHODS = {
    f"__{name}__"
    for name in "aenter aexit and bool call contains enter exit getitem iter len or".split()
}


def describe():
    """Every line, in the order of the file."""
    return [*_python(), *_commands(), *_tools()]


def _python():
    exported = {}
    for module in map(import_module, MODULES):
        exported |= {f"{module.__name__}.{n}": getattr(module, n) for n in sorted(module.__all__)}
    yield from (f"{module} is a module" for module in MODULES)

    first_names = {}
    for name, value in exported.items():
        if not (inspect.isclass(value) or inspect.isfunction(value)):
            yield f"{name} is a value"
        elif first_names.setdefault(value, name) != name:
            yield f"{name} is {first_names[value]}"
        elif inspect.isclass(value):
            yield from _class(name, value)
            yield from _bases(name, value, exported.values())
        else:
            yield _callable(name, value)

    with Memory(":memory:", embedder=None) as memory:
        for part in ("graph", "options", "principles", "values", "working_set"):
            name, cls = f"retrieval.Memory.{part}", type(getattr(memory, part))
            if cls in first_names:
                yield f"{name} is of the class {first_names[cls]}"
            else:
                yield from _members(name, cls)

    classes = dict(exported)
    for name in REACHED:
        owner, member = name.rsplit(".", 1)
        classes[name] = cls = _annotated_class(classes[owner], member)
        if name in FITTED:
            yield _callable(name, cls, default=lambda value: "...")
        yield from _members(name, cls)


def _class(name, cls):
    constructor = next(base for base in cls.__mro__ if {"__init__", "__new__"} & set(vars(base)))
    if hasattr(cls, "model_fields") and not _is_ours(constructor):  # a framework's pydantic model
        own = {field for base in _our_bases(cls) for field in inspect.get_annotations(base)}
        yield _callable(name, cls, only=own)
    elif _is_ours(constructor) and not issubclass(cls, Enum):
        yield _callable(name, cls)
    else:
        yield f"{name} is a class"
    yield from _members(name, cls)


def _bases(name, cls, exported):
    """The base classes that `except` and `isinstance` may rely on."""
    foreign = [base for own in _our_bases(cls) for base in own.__bases__ if not _is_ours(base)]
    for base in cls.__mro__[1:]:
        plumbing = base is object or base.__module__ in ("abc", "typing")
        if not plumbing and (base in foreign or base in exported):
            yield f"{name} is a subclass of {base.__name__}"


def _members(name, cls):
    if issubclass(cls, Enum):
        yield from (f"{name}.{member.name} is {member.value!r}" for member in cls)
    members = {member for base in _our_bases(cls) for member in _declared(base)}
    for member in sorted(members - set(getattr(cls, "__members__", ()))):
        is_private = member.startswith("_") and member not in PROTOCOL_METHODS
        if is_private or member in ("model_config", "model_post_init"):  # pydantic adds these
            continue
        value = getattr(cls, member, None)
        if (inspect.isfunction(value) or inspect.ismethod(value)) and not _is_field(cls, member):
            is_static = isinstance(inspect.getattr_static(cls, member), staticmethod)
            takes_self = inspect.isfunction(value) and not is_static
            yield _callable(f"{name}.{member}", value, skip=int(takes_self))
        else:
            yield f"{name}.{member} is an attribute"


def _declared(cls):
    """The names in the body of a class, and those that its methods assign to `self`."""
    yield from vars(cls)
    yield from inspect.get_annotations(cls)
    if inspect.isfunction(init := vars(cls).get("__init__")) and not dataclasses.is_dataclass(cls):
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(init)))):
            match node:
                case ast.Attribute(ast.Name("self"), attribute, ast.Store()):
                    yield attribute


def _is_field(cls, member):
    return member in getattr(cls, "__dataclass_fields__", ())


def _is_ours(cls):
    return cls.__module__.partition(".")[0] in PACKAGES


def _our_bases(cls):
    return filter(_is_ours, cls.__mro__)


def _annotated_class(owner, member):
    """The class of ours in a member's annotation: `Hit` for `hits: tuple[Hit, ...]`."""
    value = getattr(owner, member, None)
    function = getattr(value, "fget", None) or getattr(value, "func", value)
    if inspect.isfunction(function):
        pending = [get_type_hints(function)["return"]]
    else:
        pending = [get_type_hints(owner)[member]]
    while not (inspect.isclass(hint := pending.pop()) and _is_ours(hint)):
        pending += get_args(hint)
    return hint


def _default(value):
    """A default as source text, or "..." if it is not a plain value."""
    if isinstance(value, Enum):
        return repr(value.value)
    if type(value) is tuple:
        return f"({', '.join(map(_default, value))}{',' * (len(value) == 1)})"
    plain = value is None or isinstance(value, str | int | float | timedelta | timezone)
    return repr(value) if plain else "..."


class _Source(str):
    """Text that a signature prints without quotes."""

    __repr__ = str.__str__


def _callable(name, function, *, skip=0, only=None, default=_default):
    parameters = [
        each.replace(
            annotation=each.empty,
            default=each.empty if each.default is each.empty else _Source(default(each.default)),
        )
        for each in list(_parameters(function))[skip:]
        if (only is None or each.name in only) and not re.match(r"_\w", each.name)
    ]
    prefix = "async " if inspect.iscoroutinefunction(function) else ""
    return f"{prefix}{name}{inspect.Signature(parameters)}"


def _parameters(function):
    """The parameters, with `**options: Unpack[Options]` spelt out."""
    for parameter in inspect.signature(function).parameters.values():
        if get_origin(parameter.annotation) is Unpack:
            (options,) = get_args(parameter.annotation)
            for key in options.__annotations__:
                default = Parameter.empty if key in options.__required_keys__ else ...
                yield Parameter(key, Parameter.KEYWORD_ONLY, default=default)
        else:
            yield parameter


def _named_commands(group, prefix=""):
    for name, command in getattr(group, "commands", {}).items():
        yield prefix + name, command
        yield from _named_commands(command, f"{prefix}{name} ")


def _commands():
    for name, command in _named_commands(get_command(app)):
        yield f"recallplan {name} is a command"
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        for each in command.params:
            kind = _value_type(each.type_descriptor.annotation)
            facts = ["a choice" if issubclass(kind, Enum) else kind.__name__]
            facts += ["repeatable"] * (each.multiple or each.nargs == -1)
            facts += [f"or ${each.envvar}"] * bool(each.envvar)
            facts += ["required" if each.required else f"by default {_default(each.default)}"]
            if each in arguments:
                spellings = [f"argument {arguments.index(each) + 1}"]
            else:
                spellings = [*each.opts, *each.secondary_opts]
            for spelling in spellings:
                yield f"recallplan {name} {spelling} is {', '.join(facts)}"
                for choice in kind if issubclass(kind, Enum) else ():
                    yield f"recallplan {name} {spelling} {choice.value} is accepted"


def _value_type(annotation):
    """`str` for `list[str]`."""
    return _value_type(get_args(annotation)[0]) if get_args(annotation) else annotation


def _tools():
    for tool in tool_schemas():
        name, schema = f"tool {tool['name']}", tool["parameters"]
        yield f"{name} is a tool"
        for argument, accepted in schema["properties"].items():
            rules = {k: v for k, v in accepted.items() if k not in ("description", "title")}
            need = "required" if argument in schema.get("required", ()) else "optional"
            yield f"{name} {argument} is {json.dumps(rules, sort_keys=True)}, {need}"
