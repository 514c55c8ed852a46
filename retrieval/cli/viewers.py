"""The options `--viewer` and `--group`, which a command receives as one checked `Viewer`."""

import os
from functools import wraps
from inspect import signature
from typing import Annotated, Any, TypeVar

import typer

from planner.errors import InputError
from planner.visibility import Viewer
from retrieval.cli.options import Command
from retrieval.memory import AsyncMemory, Memory

M = TypeVar("M", Memory, AsyncMemory)

_VARIABLE = "RECALLPLAN_VIEWER"
_ViewerOption = Annotated[
    str | None,
    typer.Option(envvar=_VARIABLE, help="Act as this member of the tenant. Default: its owner."),
]
_GroupOption = Annotated[
    list[str] | None,
    typer.Option(envvar="RECALLPLAN_GROUPS", help="A group or room of the viewer. Repeatable."),
]


def with_viewer_options(command: Command) -> Command:
    """Replace the parameter `viewer`, in the signature that Typer reads, by the two options."""

    @wraps(command)
    def checked(*, viewer: str | None, group: list[str] | None, **options: Any) -> None:
        command(viewer=_viewer_from(viewer, group or []), **options)

    parameters = list(signature(command).parameters.values())
    at = [each.name for each in parameters].index("viewer")
    parameters[at : at + 1] = (
        parameters[at].replace(annotation=_ViewerOption),
        parameters[at].replace(name="group", annotation=_GroupOption),
    )
    vars(checked)["__signature__"] = signature(command).replace(parameters=parameters)
    checked.__annotations__ = {}  # which Typer would prefer to the signature's
    return checked


def seen_by(viewer: Viewer | None, memory: M) -> M:
    return memory.as_viewer(viewer.name, groups=viewer.groups) if viewer else memory


def refuse_viewer(viewer: Viewer | None, action: str) -> None:
    if viewer:
        raise InputError(f"a viewer cannot {action}: run it without --viewer or {_VARIABLE}")


def _viewer_from(name: str | None, groups: list[str]) -> Viewer | None:
    # Typer takes an empty variable for an unset one, which would show a script's user everything.
    name = os.environ.get(_VARIABLE) if name is None else name
    if name is None:
        if groups:
            raise InputError("--group needs --viewer: without one, every record is shown")
        return None
    if not name.strip():
        raise InputError(f"the viewer is blank: give a name in --viewer or {_VARIABLE}")
    return Viewer.of(name, groups)
