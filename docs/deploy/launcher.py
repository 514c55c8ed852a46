#!/usr/bin/env python3
"""The image's `recallplan` command: the usual one, with two additions for the chart.

It makes the store's address from MONGODB_URI and MONGODB_OPTIONS. Kubernetes' $(VAR) expansion
cannot, since the separator is "?" or "&" depending on the Secret's content. An entrypoint would
not do either, since `kubectl exec` skips it.

`recallplan create-store` creates the store if there is none. It makes no key, and prints nothing.
"""

import os
import sys

from planner.errors import RecallplanError
from retrieval import Memory
from retrieval.cli import main


def with_options(address: str, options: str) -> str:
    """Each of `options` replaces the address's own of the same name."""
    base, _, query = address.strip().partition("?")
    added = _pairs(options)
    replaced = set(map(_name, added))
    pairs = [pair for pair in _pairs(query) if _name(pair) not in replaced] + added
    return f"{base}?{'&'.join(pairs)}" if pairs else base


def _pairs(query: str) -> list[str]:
    return [pair for pair in query.replace(";", "&").split("&") if pair]


def _name(pair: str) -> str:
    return pair.partition("=")[0].lower()


def launch() -> None:
    if (address := os.environ.get("MONGODB_URI")) is not None:
        store = with_options(address, os.environ.get("MONGODB_OPTIONS", ""))
        if not store.startswith(("mongodb://", "mongodb+srv://")):
            # It would be taken for a SQLite file's name, which errors quote.
            sys.exit("error: MONGODB_URI must start with mongodb:// or mongodb+srv://")
        os.environ["RECALLPLAN_STORE"] = store
    if sys.argv[1:] == ["create-store"]:
        _create_store()
    else:
        main()


def _create_store() -> None:
    if not (store := os.environ.get("RECALLPLAN_STORE")):
        sys.exit("error: create-store needs MONGODB_URI or RECALLPLAN_STORE")
    try:
        with Memory(store, embedder=None, cache=False):
            pass
    except RecallplanError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    launch()
