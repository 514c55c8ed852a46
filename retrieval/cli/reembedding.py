"""The command that changes a store's model."""

from functools import partial
from typing import Annotated

import typer

from executors.printing import printable
from planner.request import DEFAULT_TENANT
from retrieval.cli.options import (
    DEFAULT_STORE,
    JsonOption,
    StoreOption,
    embedder_from,
    show,
    show_json,
)
from retrieval.cli.progress import progress_on_stderr
from retrieval.cli.stores import open_existing


def reembed(
    embedder: Annotated[
        str, typer.Option(metavar="NAME", help="The model to move to: a hub name or a folder.")
    ],
    store: StoreOption = DEFAULT_STORE,
    as_json: JsonOption = False,
) -> None:
    """Move every tenant of the store to another model. If it is interrupted, run it again.

    With the store's own model, it embeds the records that have no vector.

    Example: recallplan reembed --embedder ./models/minilm
    """

    with open_existing(store, DEFAULT_TENANT) as memory, progress_on_stderr() as progress:
        count = memory.reembed(embedder_from(embedder), progress=partial(progress, "embedding"))
    if as_json:
        show_json({"embedded": count, "model": embedder})
    else:
        show(f"embedded {count} with {printable(embedder)}")
