"""Replicas on one MongoDB, and a store that fails."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from retrieval.service import resources
from tests.executors.stores.mongo.support import failing, with_options
from tests.retrieval.service.support import detail_of, eventually, ok, served
from tests.retrieval.service.test_access import MCP_SEARCH
from tests.servers.databases import empty_store
from tests.servers.process import run_server


@pytest.fixture(scope="module")
def replicas(replicated_store):
    store = with_options(empty_store(replicated_store), appName="replica")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(resources, "KEY_CACHE_SECONDS", 0.2)
        with served(store) as one, served(store) as other:
            yield one, other


def found(client, query):
    return [hit["text"] for hit in ok(client.post("/v1/search", json={"query": query}))["hits"]]


def test_replicas_that_start_together_make_one_first_key(replicas):
    with ThreadPoolExecutor() as pool:
        keys = pool.map(lambda x: x.run(x.service.keys.create_first("acme")), replicas * 2)

    (key,) = filter(None, keys)
    assert [ok(x.client_with(key).get("/v1/me"))["role"] for x in replicas] == ["brain_admin"] * 2


def test_each_sees_the_others_writes_at_once(replicas, tenant):
    key = replicas[0].key(tenant=tenant)
    one, other = (each.client_with(key) for each in replicas)
    assert found(other, "room") == []

    ok(one.post("/v1/records", json={"id": "r", "text": "room 3A"}))
    assert found(other, "room") == found(one, "room") == ["room 3A"]
    ok(other.patch("/v1/records/r", json={"text": "room 7C"}))
    assert found(one, "room") == ["room 7C"]
    ok(one.delete("/v1/records/r"))
    assert found(other, "room") == []


def test_a_revoked_key_stops_working_on_each(replicas):
    key, kept = replicas[0].key(), replicas[0].key()
    clients = [each.client_with(key) for each in replicas]
    assert all(client.get("/v1/pins").is_success for client in clients)

    replicas[0].run(replicas[0].service.keys.revoke(key))

    eventually(lambda: all(client.get("/v1/pins").status_code == 401 for client in clients))
    ok(replicas[1].client_with(kept).get("/v1/pins"))


def test_a_retried_transaction_is_counted_for_its_tenant(replicas, replicated_store, tenant):
    client = replicas[0].client(tenant=tenant)
    ok(client.post("/v1/records", json={"text": "first"}))
    conflict = {"errorCode": 112, "errorLabels": ["TransientTransactionError"]}

    with failing(replicated_store, "replica", ["commitTransaction"], {"times": 1}, **conflict):
        ok(client.post("/v1/records", json={"text": "second"}))

    assert replicas[0].metric("recallplan_store_retries_total", tenant=tenant) == 1
    assert len(ok(client.get("/v1/records"))["records"]) == 2


def test_a_store_that_is_down_gives_503_and_never_an_empty_result(monkeypatch):
    monkeypatch.setattr(resources, "KEY_CACHE_SECONDS", 3600)
    with (
        run_server("mongod") as mongod,
        served(f"mongodb://{mongod.address}/agent?serverSelectionTimeoutMS=1000") as server,
    ):
        known, unchecked = server.client(), server.client()
        ok(known.post("/v1/records", json={"id": "r", "text": "room 3A"}))
        assert found(known, "room") == ["room 3A"]  # and now it is cached
        mongod.kill()
        paths = "records records/r profile pins principles values options runs graph/edges".split()
        requests = [
            *(known.build_request("GET", f"/v1/{path}") for path in paths),
            known.build_request("POST", "/v1/search", json={"query": "room"}),
            known.build_request("POST", "/v1/context", json={"query": "room"}),
            known.build_request("POST", "/v1/records", json={"text": "new"}),
            known.build_request("POST", "/oak/plan", json={}),
            known.build_request("GET", "/readyz"),
            unchecked.build_request("GET", "/v1/me"),  # and not 401
        ]

        with ThreadPoolExecutor(len(requests) + 2) as pool:
            tool = pool.submit(known.post, "/mcp", json=MCP_SEARCH)
            store_up = pool.submit(server.metric, "recallplan_store_up")
            details = [detail_of(answer, 503) for answer in pool.map(known.send, requests)]

        assert store_up.result() == 0
        assert ok(tool.result())["result"]["isError"]
        assert not [each for each in (*details, tool.result().text) if mongod.address in each]
        ok(known.get("/healthz"))
        mongod.start()
        eventually(lambda: known.get("/readyz").is_success)
        assert found(known, "room") == ["room 3A"]
        assert server.metric("recallplan_store_failures_total", tenant="acme") == len(paths) + 5
