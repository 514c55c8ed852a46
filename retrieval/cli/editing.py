"""The command that corrects a record, from its options or in the user's editor."""

import os
import shlex
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Annotated, Any

import typer

from executors.drivers.steps import run
from executors.stores.corrections import changed_fields
from planner.checks import refusal
from planner.errors import InputError, RecallplanError
from planner.fields import ID, TEXT, TIME, WRITABLE_FIELDS
from planner.request import DEFAULT_TENANT
from planner.visibility import Viewer
from retrieval.browsing import surroundings
from retrieval.cli.fields import note_if_expired, read_fields, with_field_options
from retrieval.cli.ids import Ids
from retrieval.cli.options import (
    DEFAULT_STORE,
    EmbedderOption,
    IdArgument,
    JsonOption,
    StoreOption,
    TenantOption,
    ZoneOption,
)
from retrieval.cli.output import show_result
from retrieval.cli.stores import open_existing
from retrieval.cli.viewers import with_viewer_options
from retrieval.embedding.models import DEFAULT_MODEL
from retrieval.memory import operations_of

_CLEARABLE = [field.name for field in WRITABLE_FIELDS if field not in (ID, TEXT, TIME)]


@with_viewer_options
@with_field_options(editing=True)
def edit(
    id: IdArgument,
    text: Annotated[str | None, typer.Option(help="The new text.")] = None,
    clear: Annotated[
        list[str] | None, typer.Option(metavar="FIELD", help="Remove this field. Repeatable.")
    ] = None,
    tz: ZoneOption = "UTC",
    store: StoreOption = DEFAULT_STORE,
    tenant: TenantOption = DEFAULT_TENANT,
    viewer: Viewer | None = None,
    embedder: EmbedderOption = DEFAULT_MODEL,
    as_json: JsonOption = False,
    **fields: Any,
) -> None:
    """Correct a record. What it said before stays in its history.

    Fields that are not named stay as they are. With none, the text opens in $EDITOR.

    Example: recallplan edit 18f48e8b1da9c3b0ee88d133 --text "We picked MySQL" --clear key
    """
    changes = read_fields({"text": text, **fields}, tz)
    changes |= _cleared(clear or (), changes)
    if not (changes or (sys.stdin.isatty() and sys.stdout.isatty())):
        raise InputError("edit needs --text or another field, or a terminal to open an editor in")
    embeds = (not changes or changes.keys() & {"text", "title"}) and _has_model(store)
    with open_existing(store, tenant, viewer, embedder if embeds else "none", tz) as memory:
        ids = Ids(opened := operations_of(memory).store)
        old = run(surroundings(opened, ids.full(id), 0)).record
        shown = ids.shown(old.id)
        if changes.get("replaces"):
            changes["replaces"] = list(map(ids.full, changes["replaces"]))
        with ExitStack() as editor:
            changes = changes or {"text": editor.enter_context(_edited(old.text))}
            new = memory.correct(old.id, **changes)
    changed = list(changed_fields(old, new))
    outcome = f"corrected {shown}\nchanged: {', '.join(changed)}" if changed else "nothing changed"
    show_result(as_json, new.to_dict() | {"changed": changed}, outcome)
    note_if_expired(new.expires)


def _has_model(store: str) -> bool:
    """A store of text only stays so."""
    with open_existing(store, DEFAULT_TENANT, None) as memory:
        return run(operations_of(memory).backend.store.model()) is not None


def _cleared(given: Sequence[str], changes: dict[str, Any]) -> dict[str, None]:
    names = [name.replace("-", "_") for name in given]
    for name in names:
        if name not in _CLEARABLE:
            raise refusal("--clear", f"one of {', '.join(_CLEARABLE)}", name)
        if name in changes:
            raise InputError(f"{name} cannot be both set and cleared")
    return dict.fromkeys(names)


@contextmanager
def _edited(text: str) -> Iterator[str]:
    """`text` as the user saves it. If that cannot be stored, the file is kept."""
    with NamedTemporaryFile(prefix="recallplan-", suffix=".md", delete=False) as file:
        file.write(original := text.encode())
    path = Path(file.name)
    try:
        _run_editor(path)
        yield _as_saved(path.read_bytes(), text)
    except (RecallplanError, OSError) as error:
        if path.exists() and path.read_bytes().strip() not in (b"", original.strip()):
            raise InputError(f"{error}. Your text is kept in {path}") from error
        path.unlink(missing_ok=True)
        raise
    path.unlink()


def _run_editor(path: Path) -> None:
    default = "notepad" if os.name == "nt" else "vi"
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or default
    # Through the shell, as git does it, since the variable may hold options and quotes.
    name = f'"{path}"' if os.name == "nt" else shlex.quote(str(path))
    if status := subprocess.run(f"{editor} {name}", shell=True, check=False).returncode:
        raise InputError(f"nothing was changed: the editor {editor!r} ended with status {status}")


def _as_saved(content: bytes, original: str) -> str:
    """Without what editors add unasked: a byte order mark, their line ends, and a last one."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("nothing was changed: the editor did not save UTF-8") from None
    text = text if "\r" in original else text.replace("\r\n", "\n")
    return text.rstrip("\r\n") + original[len(original.rstrip("\r\n")) :]
