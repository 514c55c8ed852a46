"""A record's fields as the options of `add` and `edit`."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from inspect import Parameter, signature
from typing import Annotated, Any

import typer

from planner.checks import json_from
from planner.fields import EXPIRES, ID, TEXT, WRITABLE_FIELDS, FieldSpec, FieldType
from planner.times import read_zone
from retrieval.cli.options import Command
from retrieval.cli.output import show_note
from retrieval.periods import EXPIRY_HELP, expiry_from


def with_field_options(*, editing: bool) -> Callable[[Command], Command]:
    """Replace `**fields` in the signature that Typer reads by an option for each record field."""

    def decorate(command: Command) -> Command:
        *own, _ = signature(command).parameters.values()
        at = [each.name for each in own].index("tz")  # where the shared options begin
        options = [
            Parameter(field.name, own[0].kind, default=None, annotation=_option(field, editing))
            for field in WRITABLE_FIELDS
            if field is not TEXT and not (editing and field is ID)
        ]
        parameters = [*own[:at], *options, *own[at:]]
        vars(command)["__signature__"] = signature(command).replace(parameters=parameters)
        return command

    return decorate


def read_fields(options: Mapping[str, Any], tz: str) -> dict[str, Any]:
    """The fields that were given, as `add` and `correct` take them."""
    fields = {name: value for name, value in options.items() if value is not None}
    if "metadata" in fields:
        fields["metadata"] = json_from("--metadata", fields["metadata"])
    if "expires" in fields:
        fields["expires"] = expiry_from(fields["expires"], datetime.now(UTC), read_zone(tz))
    return fields


def note_if_expired(expires: datetime | None) -> None:
    if expires and expires <= datetime.now(UTC):
        show_note("the record has already expired, so no command will show it")


def _option(field: FieldSpec, editing: bool) -> object:
    if field.type is FieldType.LIST:
        return Annotated[list[str] | None, typer.Option(help=f"{field.description} Repeatable.")]
    metavar = "JSON" if field.type is FieldType.OBJECT else None
    help = EXPIRY_HELP if field is EXPIRES else field.description
    help = help.partition(" Default: ")[0] if editing else help
    return Annotated[str | None, typer.Option(metavar=metavar, help=help)]
