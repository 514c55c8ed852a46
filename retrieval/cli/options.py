"""The options that commands share, and how they print."""

import json
import re
import sys
from typing import Annotated, Any

import typer

from executors.printing import printable
from planner.errors import InputError

DEFAULT_STORE = "recallplan.db"

StoreOption = Annotated[
    str,
    typer.Option(envvar="RECALLPLAN_STORE", help="A SQLite file, or a mongodb:// address."),
]
TenantOption = Annotated[str, typer.Option(envvar="RECALLPLAN_TENANT", help="Whose memory.")]
EmbedderOption = Annotated[
    str,
    typer.Option(metavar="NAME|none", help="A hub model, a model's folder, or none for text only."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ZoneOption = Annotated[str, typer.Option(help="The zone of times that have none, and of days.")]
WhereOption = Annotated[
    str | None, typer.Option(metavar="JSON", help='A filter, such as {"actor": "Bo"}.')
]


def embedder_from(text: str) -> str | None:
    return None if text.lower() == "none" else text


def json_from(option: str, text: str | None) -> Any:
    try:
        return None if text is None else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f'{option} must be JSON, such as \'{{"actor": "Bo"}}\': {error}') from None


def show(text: str) -> None:
    """Print `text` with its spaces and line breaks, and no other control characters."""
    print(re.sub(r"[^ \n]+", lambda word: printable(word[0]), text), flush=True)


def show_note(text: str) -> None:
    print(f"note: {printable(text)}", file=sys.stderr)


def show_json(value: object) -> None:
    print(json.dumps(value, indent=2), flush=True)
