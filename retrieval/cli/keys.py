"""The commands that make, list and revoke the service's keys."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from executors.drivers.steps import run
from executors.printing import printable
from retrieval.cli.options import ConfigOption, JsonOption
from retrieval.cli.output import show, show_note, show_result
from retrieval.cli.stores import check_exists, described, store_exists
from retrieval.memory import Memory, operations_of
from retrieval.service.keys import ApiKey, Keys, Role
from retrieval.service.settings import ServiceSettings, variable_of

app = typer.Typer(
    help="""Make, list and revoke the keys of 'recallplan serve'.

    Example: recallplan keys create --user ana --role writer
    """,
    rich_markup_mode=None,
)

_StoreOption = Annotated[str | None, typer.Option(help="By default, the one that serve opens.")]


@app.command()
def create(
    user: Annotated[str, typer.Option(help="The viewer that the key acts as.")],
    role: Annotated[Role, typer.Option(help="What the policy lets it do.")],
    store: _StoreOption = None,
    config: ConfigOption = None,
    tenant: Annotated[
        str | None, typer.Option(help="Whose memory. By default, as for serve.")
    ] = None,
    group: Annotated[
        list[str] | None, typer.Option(help="A group or room of the user. Repeatable.")
    ] = None,
) -> None:
    """Make a key and print it. It cannot be shown again.

    Example: recallplan keys create --tenant acme --user ana --role writer --group ops
    """
    settings = _as_served(config, store, tenant)
    is_new = not store_exists(store := settings.store)
    with _keys_in(store, create=True) as keys:
        show(run(keys.create(settings.tenant, user, group or (), role)))
    if any("," in each for each in group or ()):
        show_note("a name with a comma is one group: for several, repeat --group")
    if is_new:
        show_note(f"created a store at {described(store)}")


@app.command("list")
def list_keys(
    store: _StoreOption = None,
    config: ConfigOption = None,
    tenant: Annotated[str | None, typer.Option(help="Only this tenant's.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the keys, without their secrets.

    Example: recallplan keys list --tenant acme
    """
    with _keys_in(_as_served(config, store).store) as keys:
        found = [key for key in run(keys.all()) if tenant in (None, key.tenant)]
    show_result(as_json, list(map(asdict, found)), "\n".join(map(_line, found)) or "no keys")


@app.command()
def revoke(
    id: Annotated[str, typer.Argument(metavar="ID", help="From 'keys list', or the key itself.")],
    store: _StoreOption = None,
    config: ConfigOption = None,
) -> None:
    """Make every replica refuse a key, within seconds.

    Example: recallplan keys revoke 3f9a1c07b2de
    """
    with _keys_in(_as_served(config, store).store) as keys:
        show(_line(run(keys.revoke(id))))


def _as_served(
    config: Path | None, store: str | None, tenant: str | None = None
) -> ServiceSettings:
    """The store and the tenant that `serve` would use. No other variable can stop a revocation."""
    from retrieval.service.configuring import read_settings

    flags = {"store": store, "tenant": tenant}
    variables = {name: os.environ.get(name, "") for name in map(variable_of, flags)}
    return read_settings(flags, variables, config)


@contextmanager
def _keys_in(store: str, *, create: bool = False) -> Iterator[Keys]:
    if not create:
        check_exists(store, "create a key first")
    with Memory(store, embedder=None) as memory:
        yield Keys(operations_of(memory).backend)


def _line(key: ApiKey) -> str:
    parts = (
        f"{key.id:12}",
        f"{key.role:11}",
        f"tenant {key.tenant}",
        f"user {key.user}",
        key.groups and f"groups {', '.join(key.groups)}",
        f"revoked {key.revoked}" if key.revoked else f"created {key.created}",
    )
    return "  ".join(printable(part) for part in parts if part)
