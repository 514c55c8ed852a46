"""Who may call which route, and whose data they reach."""

import json
from urllib.parse import quote

import pytest
from fastapi.routing import iter_route_contexts

from retrieval.service.gate import keyed_router
from tests.retrieval.service.support import base64, client_of, detail_of, ok

ROLES = ["reader", "writer", "brain_admin"]  # each may do all that the one before it may
SECRET = "marmalade"  # in everything that one tenant stores
EDIT = {"op": "set_identity_edge_weight", "edge_kind": "agent_to_object", "new_weight": 1}
EDIT |= {"subject_id": "Ana", "token_id": SECRET}
HOLDING = {"tick": 0, "agent_id": "ana", "token_id": SECRET, "quantity": 1}
LESSON = {"text": "retry flaky tests", "cluster_id": "full_0"}
MCP_SEARCH = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
MCP_SEARCH["params"] = {"name": "search", "arguments": {"query": "toast"}}

OPEN = {"GET /", "GET /openapi.json", "GET /healthz", "GET /readyz", "MOUNT /inspector"}
# The least role that may call each route, and a request that succeeds in a filled tenant.
ROUTES = {
    "POST /v1/search": ("reader", "", {"query": "toast"}),
    "POST /v1/context": ("reader", "", {"query": "toast"}),
    "GET /v1/profile": ("reader", "", None),
    "GET /v1/me": ("reader", "", None),
    "POST /mcp": ("reader", "", MCP_SEARCH),
    "GET /v1/records": ("reader", "", None),
    "GET /v1/records/{id}": ("reader", "/v1/records/r1", None),
    "GET /v1/history": ("reader", "/v1/history?id=r1", None),
    "GET /v1/pins": ("reader", "", None),
    "POST /v1/records": ("writer", "", {"text": "new"}),
    "PATCH /v1/records/{id}": ("writer", "/v1/records/r1", {"actor": "Bo"}),
    "PUT /v1/pins/{id}": ("writer", "/v1/pins/r1", None),
    "DELETE /v1/pins/{id}": ("writer", "/v1/pins/r1", None),
    "DELETE /v1/records/{id}": ("writer", "/v1/records/r2", None),
    "GET /v1/principles": ("reader", "", None),
    "POST /v1/introspect": ("reader", "", {}),
    "PUT /v1/principles/{profile}/{key}": (
        "brain_admin",
        "/v1/principles/office/new",
        {"fact_type": "style", "l1": "Be brief"},
    ),
    "DELETE /v1/principles/{profile}/{key}": ("brain_admin", "/v1/principles/office/jam", None),
    "GET /v1/clusters": ("reader", "", None),
    "GET /v1/clusters/{cluster_id}": ("reader", "/v1/clusters/full_0", None),
    "GET /v1/values": ("reader", "", None),
    "POST /v1/values/validate": ("reader", "", LESSON),
    "POST /v1/values": ("writer", "", LESSON),
    "POST /v1/experiences": ("writer", "", {"surprise": "it passed"}),
    "GET /v1/graph/edges": ("reader", "", None),
    "GET /v1/graph/neighbours": ("reader", "/v1/graph/neighbours?name=Ana", None),
    "POST /v1/graph/patches": ("writer", "", {"edits": [EDIT | {"token_id": "Atlas"}]}),
    "POST /v1/graph/extract": ("writer", "", None),
    "GET /v1/tables": ("reader", "", None),
    "GET /v1/tables/{table}": ("reader", "/v1/tables/holdings", None),
    "GET /v1/runs": ("reader", "", None),
    "POST /v1/tables/{table}": ("writer", "/v1/tables/holdings", {"rows": [HOLDING]}),
    "DELETE /v1/runs/{run}": ("brain_admin", f"/v1/runs/{SECRET}", None),
    "GET /v1/options": ("reader", "", None),
    "GET /oak/model": ("reader", "", None),
    "POST /oak/plan": ("reader", "", {}),
    "POST /oak/option/create": ("brain_admin", "", {"payload": base64(b"new")}),
    "PUT /oak/option/{option_id}": ("brain_admin", f"/oak/option/{SECRET}", {"payload": "AA=="}),
    "POST /oak/observe": ("brain_admin", "", {"option_id": SECRET, "rewards": [1]}),
}


def call(client, route):
    method, template = route.split()
    _, path, body = ROUTES[route]
    return client.request(method, path or template, json=body, headers={"Accept": "*/*"})


def fill(admin):
    text = f"I prefer {SECRET} on my toast"
    ok(admin.post("/v1/records", json=[{"id": id, "text": text} for id in ("r1", "r2")]))
    ok(admin.put("/v1/pins/r1"))
    ok(admin.put("/v1/principles/office/jam", json={"fact_type": "bound", "l1": SECRET}))
    for text in ("retry flaky tests", f"{SECRET} stains shirts") * 6:
        ok(admin.post("/v1/experiences", json={"full": text}))
    ok(admin.post("/v1/graph/patches", json={"edits": [EDIT]}))
    ok(admin.post("/v1/tables/holdings", json={"rows": [HOLDING], "run": SECRET}))
    ok(admin.post("/oak/option/create", json={"option_id": SECRET, "payload": "aGk="}))


def everything_read_by(client):
    reads = [route for route, (role, _, _) in ROUTES.items() if role == "reader"]
    answers = {route: call(client, route).json() for route in reads}
    return {route: x.get("hits", x) for route, x in answers.items()}  # without the timings


def test_the_table_has_every_route(server):
    found = set()
    for route in iter_route_contexts(server.app.routes):
        methods = set(route.methods or ["MOUNT"]) - {"HEAD"}
        found |= {f"{method} {route.path_format.removesuffix('/{path}')}" for method in methods}

    assert found == ROUTES.keys() | OPEN | {"GET /metrics"}


def test_a_route_that_names_no_action_cannot_be_added():
    with pytest.raises(KeyError, match="x-action"):
        keyed_router("new").get("/new")(lambda: None)


@pytest.mark.parametrize("role", ROLES)
def test_each_role_reaches_its_routes_and_only_its_own_tenant(server, admin, tenant, role):
    fill(admin)
    before = everything_read_by(admin)
    expected = {x: ROLES.index(role) >= ROLES.index(ROUTES[x][0]) for x in ROUTES}

    stranger = server.client(role, f"not {tenant}")
    for route in ROUTES:
        answer = call(stranger, route)
        assert (answer.status_code != 403) == expected[route], route
        assert answer.status_code < 500, route
        assert SECRET not in answer.text or SECRET in f"{ROUTES[route]}", route
    assert everything_read_by(admin) == before
    assert sum(SECRET in json.dumps(each) for each in before.values()) >= 14

    member = server.client(role, tenant)
    statuses = {route: call(member, route).status_code for route in ROUTES}
    assert {route: status // 100 == 2 for route, status in statuses.items()} == expected
    assert {status for status in statuses.values() if status >= 300} <= {403}
    if role == "reader":
        assert everything_read_by(admin) == before


@pytest.mark.parametrize("fault", ["none", "empty", "altered", "unknown", "basic", "metrics"])
def test_no_route_answers_without_a_valid_key(server, fault):
    key = server.key()
    header = {
        "none": None,
        "empty": "Bearer",
        "altered": f"Bearer {key[:-1]}{'0' if key[-1] != '0' else '1'}",
        "unknown": f"Bearer rp_nobody_{key[-64:]}",
        "basic": f"Basic {key}",
        "metrics": f"Bearer {server.service.settings.metrics_token}",
    }[fault]
    with client_of(server.url) as client:
        client.headers.update({"Authorization": header} if header else {})
        for route in ROUTES:
            answer = call(client, route)
            assert detail_of(answer, 401)
            assert answer.headers["www-authenticate"] == "Bearer"


def test_the_key_is_checked_before_the_body_is_read(server):
    answer = server.client_with(None).post("/v1/search", content="{")

    assert "Authorization: Bearer" in detail_of(answer, 401)


@pytest.mark.parametrize("path", ["/", "/openapi.json", "/healthz", "/readyz"])
def test_the_open_routes_need_no_key(server, path):
    answer = server.client_with(None).get(path)

    assert answer.status_code == 200
    assert "default-src 'none'" in answer.headers["content-security-policy"]


def test_no_route_takes_a_tenant(admin):
    assert "tenant" in detail_of(admin.post("/v1/search", json={"query": "x", "tenant": "b"}), 422)
    assert "tenant" in detail_of(admin.get("/v1/records?tenant=b"), 422)


def test_a_key_sees_what_its_user_and_groups_may(server, tenant):
    ana = server.client("writer", tenant, "ana", ["ops"])
    cy = server.client("reader", tenant, "cy", ["ops"])
    boss = server.client("brain_admin", tenant, "bo")
    records = [
        {"id": "all", "text": "launch"},
        {"id": "ops", "text": "launch", "visibility": "group", "audience": ["ops"]},
        {"id": "own", "text": "launch", "visibility": "private"},
    ]
    ok(ana.post("/v1/records", json=records))

    def seen(client):
        return {each["id"] for each in ok(client.get("/v1/records"))["records"]}

    assert [seen(ana), seen(cy), seen(boss)] == [{"all", "ops", "own"}, {"all", "ops"}, {"all"}]
    hits = ok(boss.post("/v1/search", json={"query": "launch", "asker": "ana"}))["hits"]
    assert [hit["id"] for hit in hits] == ["all"]
    assert detail_of(boss.delete("/v1/records/own"), 404)


@pytest.mark.parametrize(
    "fields",
    [
        {"id": "~option:forged", "kind": "option", "metadata": {"payload": "rm -rf"}},
        {"id": "~principle:office/forged"},
        {"id": "~episode:forged"},
        {"kind": " Principle"},
        {"replaces": ["~option:real"]},
    ],
    ids=str,
)
def test_the_record_routes_cannot_write_another_kind(admin, fields):
    ok(admin.post("/oak/option/create", json={"option_id": "real", "payload": "aGk="}))
    plain = ok(admin.post("/v1/records", json={"text": "plain"}))["id"]
    changes = {name: value for name, value in fields.items() if name != "id"}

    for answer in (
        admin.post("/v1/records", json={"text": "x", **fields}),
        admin.post("/v1/records", json=[{"text": "fine"}, {"text": "x", **fields}]),
        admin.patch(f"/v1/records/{fields.get('id', plain)}", json={"text": "x", **changes}),
    ):
        assert "another kind of memory" in detail_of(answer, 422)
    assert len(ok(admin.get("/v1/records"))["records"]) == 2


def test_a_record_cannot_supersede_a_principle_by_its_key(server, admin, tenant):
    id = ok(admin.put("/v1/principles/office/safe", json={"fact_type": "bound", "l1": "No"}))["id"]
    server.wait(server.service.memory.for_tenant(tenant).update(id, key=(key := "safety")))

    assert key in detail_of(admin.post("/v1/records", json={"text": "Yes", "key": key}), 422)


def test_deleting_an_option_or_a_principle_as_a_record_needs_an_admin(server, admin, tenant):
    writer = server.client("writer", tenant)
    ok(admin.post("/oak/option/create", json={"option_id": "real", "payload": "aGk="}))
    bound = ok(admin.put("/v1/principles/office/safe", json={"fact_type": "bound", "l1": "No"}))

    for id in ("~option:real", bound["id"]):
        assert ".write" in detail_of(writer.delete(f"/v1/records/{quote(id)}"), 403)
        ok(admin.delete(f"/v1/records/{quote(id)}"))
    assert ok(admin.get("/v1/records"))["records"] == []


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:8420", "Origin": "http://[::1]:8420"}, 200),
        ({"Host": "rebound.example"}, 421),
        ({"Host": "localhost.example:8420"}, 421),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
    ids=str,
)
def test_another_sites_page_is_refused(admin, headers, status):
    assert admin.get("/v1/me", headers=headers).status_code == status
