"""`recallplan serve` in a process of its own, with its default settings, and a client for it."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

from executors.drivers.steps import run
from retrieval import Memory
from retrieval.memory import operations_of
from retrieval.service.keys import Keys, Role

USER = "reviewer"

_LOOPBACK = "127.0.0.1"


class Replica(NamedTuple):
    process_id: int
    port: int


class Connection(HTTPConnection):
    """Kept alive between requests, as any client's would be."""

    def ask(self, key: str, method: str, path: str, body: object = None) -> Any:
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        self.request(method, path, None if body is None else json.dumps(body).encode(), headers)
        answer = self.getresponse()
        content = answer.read()
        if answer.status >= 300:
            raise RuntimeError(f"{method} {path}: {content.decode()}")
        return json.loads(content) if content else None


def connected(replica: Replica) -> "closing[Connection]":
    return closing(Connection(_LOOPBACK, replica.port))


def new_key(store: str | Path, tenant: str) -> str:
    with Memory(store, embedder=None) as memory:
        return run(Keys(operations_of(memory).backend).create(tenant, USER, (), Role.BRAIN_ADMIN))


@contextmanager
def replica_of(store: str | Path) -> Iterator[Replica]:
    """Its decisions are logged to a file, so the timings include that."""
    command = [sys.executable, "-m", "retrieval", "serve", f"--store={store}", "--port=0"]
    with (
        TemporaryFile() as log,
        subprocess.Popen([*command, "--enable-oak"], stdout=subprocess.PIPE, stderr=log) as process,
    ):
        try:
            assert process.stdout
            if not (address := re.search(rb":(\d+)/", process.stdout.readline())):
                log.seek(0)
                raise RuntimeError(f"the service did not start: {log.read().decode()}")
            yield Replica(process.pid, int(address[1]))
        finally:
            process.terminate()
