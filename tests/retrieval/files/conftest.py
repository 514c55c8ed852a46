import json
import sys
from pathlib import Path

import pytest

from executors.drivers.steps import run
from planner.filters import Filter
from retrieval import Memory, cli
from retrieval.cli import output
from retrieval.embedding import models as embedding
from retrieval.embedding.identity import PROBE
from retrieval.memory import operations_of


class Command:
    """Runs `recallplan` in this process, in an empty folder."""

    def __init__(self, monkeypatch, capsys):
        self._monkeypatch, self._capsys = monkeypatch, capsys
        self.log = ""

    def __call__(self, *arguments):
        status, out = self.run(*arguments)
        assert status == 0
        return out

    def error(self, *arguments):
        status, _ = self.run(*arguments)
        assert status.startswith("error: ")
        assert "\n" not in status
        assert not status.startswith("error: unexpected")
        return status.removeprefix("error: ")

    def imported(self, name, content, *options):
        """Every record of the store, in order, once this file has been imported."""
        self("import", write(name, content), "--embedder", "none", *options)
        return stored()

    def refused(self, name, content, *options):
        error = self.error("import", write(name, content), "--embedder", "none", *options)
        assert not Path("recallplan.db").exists()
        return error

    def run(self, *arguments):
        self._monkeypatch.setattr(sys, "argv", ["recallplan", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            cli.main()
        out, self.log = self._capsys.readouterr()
        return exit.value.code, out


def write(name, content):
    path = Path(name)
    path.parent.mkdir(exist_ok=True, parents=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def chatgpt_export(conversations, text="Fine."):
    """One line of JSON, with a question and an answer in each conversation."""

    def node(role, parent):
        content = {"content_type": "text", "parts": [text]}
        return {"parent": parent, "message": {"author": {"role": role}, "content": content}}

    mapping = {"q": node("user", None), "a": node("assistant", "q")}
    shared = {"create_time": 1_770_000_000, "current_node": "a", "mapping": mapping}
    return json.dumps([{"id": f"c{number}"} | shared for number in range(conversations)])


def rows_of(store="recallplan.db", tenant="default"):
    with Memory(store, embedder=None) as memory:
        rows = run(operations_of(memory).backend.store.select(tenant, Filter()))
    return sorted(rows, key=lambda row: row.position)


def stored():
    return [row.record() for row in rows_of()]


@pytest.fixture
def recallplan(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(output, "QUIET_SECONDS", float("inf"))
    for name in ("STORE", "TENANT", "VIEWER", "GROUPS", "DEBUG"):
        monkeypatch.delenv(f"RECALLPLAN_{name}", raising=False)
    return Command(monkeypatch, capsys)


@pytest.fixture
def embedded(monkeypatch):
    """Replaces every model with a cheap one, and lists the texts that it embeds."""
    texts = []

    def embed(name, batch, **how):
        texts.extend(text for text in batch if text != PROBE)
        return [[len(text), sum(text.encode()) % 97, len(name)] for text in batch]

    monkeypatch.setattr(embedding, "embed_with", embed)
    monkeypatch.setattr(embedding.local, "declaration", lambda name: (None, embedding.PLAIN))
    return texts
