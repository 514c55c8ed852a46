import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from fastapi import HTTPException

from retrieval.service.limits import Limiter
from tests.retrieval.service.support import PATIENCE_SECONDS, client_of, detail_of, ok, served
from tests.toy_models import toy

JSON = {"Content-Type": "application/json"}


def admitted(limiter, key, attempts):
    count = 0
    for _ in range(attempts):
        try:
            with limiter.admitting(key):
                count += 1
        except HTTPException:
            pass
    return count


def test_a_bucket_holds_a_seconds_requests_and_refills():
    now = [0.0]
    limiter = Limiter(10, 5, lambda: now[0])

    assert (admitted(limiter, "a", 15), admitted(limiter, "b", 1)) == (10, 1)
    now[0] = 0.5
    assert admitted(limiter, "a", 15) == 5
    now[0] = 3600
    assert admitted(limiter, "a", 15) == 10


def test_a_failed_request_frees_its_place():
    limiter = Limiter(100, 1)
    with pytest.raises(ZeroDivisionError), limiter.admitting("a"):
        raise ZeroDivisionError

    assert admitted(limiter, "a", 2) == 2


def test_a_key_over_its_rate_is_refused_and_another_is_not():
    with served(rate_limit=1) as server:
        eager = server.client()
        refused = next(x for _ in range(100) if (x := eager.get("/v1/pins")).is_error)

        assert "1 requests a second" in detail_of(refused, 429)
        assert refused.headers["retry-after"] == "1"
        ok(server.client().get("/v1/pins"))


def test_a_key_with_too_many_requests_under_way_is_refused():
    entered, leave = threading.Event(), threading.Event()

    def hold(texts):
        if "slow" in texts:
            entered.set()
            leave.wait(PATIENCE_SECONDS)

    with served(embedder=toy("toy", 8, hold), max_in_flight=1) as server, ExitStack() as stack:
        client, pool = server.client(), stack.enter_context(ThreadPoolExecutor())
        stack.callback(leave.set)
        slow = pool.submit(client.post, "/v1/records", json={"text": "slow"})
        assert entered.wait(PATIENCE_SECONDS)

        assert "at once" in detail_of(client.get("/v1/pins"), 429)
        leave.set()
        ok(slow.result())
        ok(client.get("/v1/pins"))


def test_a_request_that_outlasts_a_shutdown_gets_a_problem(monkeypatch):
    monkeypatch.setattr("retrieval.service.server._DRAIN_SECONDS", 0)
    entered, leave = threading.Event(), threading.Event()

    def hold(texts):
        if "slow" in texts:
            entered.set()
            leave.wait(PATIENCE_SECONDS)

    with ThreadPoolExecutor() as pool, ExitStack() as clients:
        with served(embedder=toy("toy", 8, hold)) as server:
            client = clients.enter_context(client_of(server.url, server.key()))
            slow = pool.submit(client.post, "/v1/records", json={"text": "slow"})
            slow.add_done_callback(lambda _: leave.set())
            assert entered.wait(PATIENCE_SECONDS)

        assert "stopped" in detail_of(slow.result(), 503)


@pytest.mark.parametrize("path", ["/v1/records", "/mcp"])
def test_a_large_body_is_refused_with_or_without_its_length(path):
    with served(max_body_bytes=100) as server:
        client, body = server.client(), b'{"text": "%s"}' % (b"x" * 88)

        assert len(body) == 100
        ok(client.post("/v1/records", content=body, headers=JSON))
        for content in (body + b" ", iter([body, b" "])):
            assert "100 bytes" in detail_of(client.post(path, content=content, headers=JSON), 413)


def test_a_declared_length_is_refused_before_any_of_the_body_is_sent(server):
    address = urlsplit(server.url)
    head = f"POST /v1/records HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Length: {10**12}\r\n"
    with socket.create_connection((address.hostname, address.port), PATIENCE_SECONDS) as sender:
        sender.sendall(f"{head}Authorization: Bearer {server.key()}\r\n\r\n".encode())

        assert sender.recv(12) == b"HTTP/1.1 413"
