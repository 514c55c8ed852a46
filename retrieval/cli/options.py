"""The options that commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from planner.fields import Visibility
from planner.request import Mode
from retrieval.files.dates import DateOrder
from retrieval.service.settings import DEFAULT_STORE as DEFAULT_STORE

Command = Callable[..., None]

StoreOption = Annotated[
    str,
    typer.Option(envvar="RECALLPLAN_STORE", help="A SQLite file, or a mongodb:// address."),
]
ConfigOption = Annotated[
    Path | None,
    typer.Option(envvar="RECALLPLAN_CONFIG", metavar="FILE", help="The service's YAML settings."),
]
TenantOption = Annotated[str, typer.Option(envvar="RECALLPLAN_TENANT", help="Whose memory.")]
EmbedderOption = Annotated[
    str,
    typer.Option(metavar="NAME|none", help="A hub model, a model's folder, or none for text only."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ZoneOption = Annotated[str, typer.Option(help="The zone of times that have none, and of days.")]
EncodingOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Such as windows-1252. Default: detected.")
]
DateOrderOption = Annotated[DateOrder | None, typer.Option(help="How to read 01/02/2026.")]
VisibilityOption = Annotated[
    Visibility | None, typer.Option(help="Who sees the records, unless their files say fewer.")
]
AudienceOption = Annotated[
    list[str] | None, typer.Option(help="With --visibility group or room: which. Repeatable.")
]
ModeOption = Annotated[Mode, typer.Option(help="At most 1, 2 or 3 rounds.")]
IdArgument = Annotated[str, typer.Argument(metavar="ID", help="Whole, or as START...END.")]
SinceOption = Annotated[str | None, typer.Option(help="Only records from this time on.")]
UntilOption = Annotated[
    str | None,
    typer.Option(help="Only records before this time. The same date as --since means that day."),
]
WhereOption = Annotated[
    str | None, typer.Option(metavar="JSON", help='A filter, such as {"actor": "Bo"}.')
]


def embedder_from(text: str) -> str | None:
    return None if text.lower() == "none" else text
