"""Runs the real service on a loopback port, in a thread of the test's process."""

import asyncio
import re
import ssl
import subprocess
import sys
import time
from base64 import b64encode
from contextlib import ExitStack, contextmanager

import httpx
from anyio.from_thread import start_blocking_portal
from prometheus_client.parser import text_string_to_metric_families

from retrieval import AsyncMemory
from retrieval.service.keys import Role
from retrieval.service.running import perform
from retrieval.service.server import serving
from retrieval.service.settings import ServiceSettings

METRICS_TOKEN = "for-prometheus"
PATIENCE_SECONDS = 60

_NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # httpx would load certificates for each client


def client_of(url, key=None):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return httpx.Client(
        base_url=url, headers=headers, verify=_NO_TLS, trust_env=False, timeout=PATIENCE_SECONDS
    )


class Served:
    def __init__(self, listening, portal, stack):
        self.service, self.app, self.url, self.metrics_url = listening
        self._portal, self._stack = portal, stack

    def run(self, steps):
        return self._portal.call(perform, steps)

    def wait(self, awaitable):
        return self._portal.call(asyncio.wait_for, awaitable, PATIENCE_SECONDS)

    def key(self, role="brain_admin", tenant="acme", user="ana", groups=()):
        return self.run(self.service.keys.create(tenant, user, groups, Role(role)))

    def client(self, *arguments, **details):
        """With a new key."""
        return self.client_with(self.key(*arguments, **details))

    def client_with(self, key):
        return self._stack.enter_context(client_of(self.url, key))

    def metric(self, name, **labels):
        """The sum of the samples that have these labels, or None if there are none."""
        text = self.client_with(METRICS_TOKEN).get("/metrics").raise_for_status().text
        samples = [x for family in text_string_to_metric_families(text) for x in family.samples]
        found = [x.value for x in samples if x.name == name and labels.items() <= x.labels.items()]
        return sum(found) if found else None


@contextmanager
def served(store=":memory:", embedder=None, memory_options=None, **settings):
    defaults = {"port": 0, "enable_oak": True, "metrics_token": METRICS_TOKEN}
    settings = ServiceSettings(**defaults | settings)
    kinds = [settings.option_settings()]
    memory = AsyncMemory(store, embedder=embedder, kind_settings=kinds, **memory_options or {})
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(serving(memory, settings)) as listening,
        ExitStack() as clients,
    ):
        yield Served(listening, portal, clients)


def ok(response):
    assert response.is_success, response.text
    return response.json() if response.content else None


def detail_of(response, status):
    """The cause in a problem, which must have this status."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()["detail"]


def eventually(probe):
    """The first true result of `probe`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def base64(payload):
    return b64encode(payload).decode()


def command(*arguments, **options):
    """`recallplan` in a new process, with its output in pipes."""
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-m", "retrieval", *arguments], **piped | options)


@contextmanager
def served_by_command(store, *flags, **options):
    """Yields the process and its address."""
    flags = (f"--store={store}", "--port=0", "--embedder=none", *flags)
    with command("serve", *flags, **options) as process:
        try:
            yield process, re.search(r"http://[\d.:]+", process.stdout.readline())[0]
        finally:
            process.kill()
