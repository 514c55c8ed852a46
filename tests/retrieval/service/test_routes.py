"""The routes give what the library gives."""

import json
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from urllib.parse import quote

import pytest

from executors.drivers.steps import call
from executors.errors import IN_DOUBT, StoreError
from planner.request import SearchOptions
from retrieval.memory import operations_of
from retrieval.service import problems, retries
from retrieval.service.guarding import GuardedOperations
from retrieval.service.routes.records import NewRecord
from retrieval.service.routes.search import SearchBody
from retrieval.writing.drafts import FIELD_NAMES
from tests.retrieval.service.support import PATIENCE_SECONDS, detail_of, ok

NOW = "2026-03-10T09:00:00Z"
ADJUST = {"op": "adjust_identity_edge_weight", "edge_kind": "agent_to_object", "delta_weight": 1}
ADJUST |= {"subject_id": "Ana", "token_id": "Atlas"}


def pages(client, path, name, /, **parameters):
    found = [page := ok(client.get(path, params=parameters))]
    while cursor := page["next_cursor"]:
        found.append(page := ok(client.get(path, params=parameters | {"cursor": cursor})))
    return [page[name] for page in found]


def test_the_bodies_have_every_field_and_option_of_the_library():
    assert NewRecord.model_fields.keys() == set(FIELD_NAMES)
    assert SearchBody.model_fields.keys() == {"query", "vector", *SearchOptions.__annotations__}


def test_search_context_and_profile_are_the_librarys(server, admin, tenant):
    records = [
        {"text": "We picked Postgres", "actor": "Bo", "time": "2026-03-09T10:00Z"},
        {"text": "We picked Redis", "actor": "Cy", "time": "2026-01-09T10:00Z"},
        {"text": "I am allergic to nuts"},
    ]
    ok(admin.post("/v1/records", json=records))
    memory = server.service.memory.for_tenant(tenant).as_viewer("ana")
    question, options = "what did we pick?", {"now": NOW, "k": 2, "where": {"actor": "Bo"}}

    found = ok(admin.post("/v1/search", json={"query": question, **options}))
    context = ok(admin.post("/v1/context", json={"query": question, "profile": True, "now": NOW}))

    varying = {"elapsed_ms": 0, "cache": ""}
    assert found | varying == server.wait(memory.search(question, **options)).to_dict() | varying
    assert [hit["text"] for hit in found["hits"]] == ["We picked Postgres"]
    assert context == server.wait(memory.context(question, profile=True, now=NOW)).to_dict()
    assert [x["text"] for x in ok(admin.get("/v1/profile"))["records"]] == ["I am allergic to nuts"]


@pytest.mark.parametrize("id", ["plain", "notes/a b.md#2?x=%41", "é\n", "a/history", "💾/"])
def test_a_record_is_added_corrected_pinned_and_deleted(admin, id):
    path, pin = (f"/v1/{part}/{quote(id, safe='')}" for part in ("records", "pins"))
    ok(admin.post("/v1/records", json={"id": "é", "text": "a bystander"}))

    added = admin.post("/v1/records", json={"id": id, "text": "From Dover", "title": "Ferry"})
    assert (added.status_code, added.json()) == (201, {"id": id, "ids": [id]})
    corrected = ok(admin.patch(path, json={"text": "From Hull", "title": None}))
    assert (corrected["text"], corrected["title"], corrected["owner"]) == ("From Hull", None, "ana")
    ok(admin.patch(path, params={"history": False}, json={"actor": "Bo"}))
    versions = ok(admin.get("/v1/history", params={"id": id}))["versions"]
    assert [(x["text"], x["current"]) for x in versions] == [
        ("From Dover", False),
        ("From Hull", True),
    ]
    ok(admin.put(pin))
    assert [each["id"] for each in ok(admin.get("/v1/pins"))["records"]] == [id]
    ok(admin.delete(pin))
    assert ok(admin.get("/v1/pins"))["records"] == []
    assert admin.delete(path).status_code == 204
    assert "no record" in detail_of(admin.get(path), 404)
    assert ok(admin.get("/v1/records/é"))["text"] == "a bystander"


def test_records_are_paged_by_time_and_opened_in_their_thread(admin):
    turns = [
        {"id": f"t{n}", "text": "hello", "thread": "ab"[n % 2], "time": f"2026-03-0{n}"}
        for n in range(1, 8)
    ]
    ok(admin.post("/v1/records", json=turns))

    def ids(**parameters):
        return [
            [x["id"] for x in page] for page in pages(admin, "/v1/records", "records", **parameters)
        ]

    assert ids(limit=3) == [["t7", "t6", "t5"], ["t4", "t3", "t2"], ["t1"]]
    assert ids(where='{"thread": "a"}', since="2026-03-03", oldest_first=True) == [["t4", "t6"]]
    opened = ok(admin.get("/v1/records/t3?around=1"))
    assert [x["id"] for x in (*opened["before"], *opened["after"])] == ["t1", "t5"]


def test_a_keys_history_and_an_expiry(admin):
    ok(admin.post("/v1/records", json={"text": "3A", "key": "room", "time": "2026-01-01"}))
    id = ok(admin.post("/v1/records", json={"text": "7C", "key": "room", "expires": "30d"}))["id"]

    assert [x["text"] for x in ok(admin.get("/v1/history?key=room"))["versions"]] == ["3A", "7C"]
    assert ok(admin.get(f"/v1/records/{id}"))["expires"]


def test_principles(admin):
    body = {"fact_type": "ethical_bound", "weight": 1, "l2": "Never share keys."}
    ok(admin.put("/v1/principles/office/keys", json=body))

    (listed,) = ok(admin.get("/v1/principles"))["principles"]
    assert (listed["key"], listed["band"], listed["l2"]) == ("keys", "bound", "Never share keys.")
    assert "Never share keys." in ok(admin.post("/v1/introspect", json={"query": "keys"}))["text"]
    ok(admin.delete("/v1/principles/office/keys"))
    assert detail_of(admin.delete("/v1/principles/office/keys"), 404)


def test_a_lesson_is_kept_only_near_its_cluster(admin):
    for text in ("retry flaky tests", "pin every version") * 6:
        ok(admin.post("/v1/experiences", json={"full": text}))
    cluster = ok(admin.get("/v1/clusters"))["clusters"][0]
    members = pages(admin, f"/v1/clusters/{cluster['cluster_id']}", "members", limit=4)
    lesson = {"text": members[0][0]["text"], "cluster_id": cluster["cluster_id"]}

    assert (cluster["size"], list(map(len, members))) == (6, [4, 2])
    assert ok(admin.post("/v1/values/validate", json=lesson))["valid"]
    assert "does not fit" in detail_of(admin.post("/v1/values", json=lesson | {"text": "tea"}), 422)
    ids = [ok(admin.post("/v1/values", json=lesson))["id"] for _ in range(2)]
    assert {page[0]["id"] for page in pages(admin, "/v1/values", "values", limit=1)} == set(ids)


def test_edges_are_paged_strongest_first_and_a_write_shifts_no_page(admin):
    def link(**weights):
        edits = [ADJUST | {"token_id": name, "delta_weight": w} for name, w in weights.items()]
        return ok(admin.post("/v1/graph/patches", json={"edits": edits}))["tick"]

    assert link(a=0.2, b=-0.9, c=0.5, d=0.5) == 1
    first = ok(admin.get("/v1/graph/edges?limit=2"))
    link(e=1)
    second = ok(admin.get("/v1/graph/edges", params={"cursor": first["next_cursor"]}))

    assert [x["token_id"] for x in first["edges"] + second["edges"]] == ["b", "c", "d", "a"]
    assert (first["total"], second["next_cursor"]) == (4, None)
    around = pages(admin, "/v1/graph/neighbours", "neighbours", name="Ana", limit=3)
    assert [[each["name"] for each in page] for page in around] == [["e", "b", "c"], ["d", "a"]]


def test_edges_are_extracted(admin):
    ok(admin.post("/v1/records", json={"id": "n1", "text": "Marek leads Atlas"}))

    assert ok(admin.post("/v1/graph/extract")) == {"count": 1}
    assert ok(admin.get("/v1/graph/edges"))["edges"][0]["sources"] == ["n1"]


def test_tables(admin):
    rows = [{"tick": n, "agent_id": "bo", "token_id": "tea", "quantity": n} for n in range(5)]
    body = {"rows": rows, "run": "a/b", "id": "once"}

    counts = [ok(admin.post("/v1/tables/holdings", json=body))["count"] for _ in range(2)]
    found = pages(admin, "/v1/tables/holdings", "rows", where='{"tick": {"$gt": 1}}', limit=2)

    assert counts == [5, 0]
    assert [[row["quantity"] for row in page] for page in found] == [[2, 3], [4]]
    assert ok(admin.get("/v1/runs")) == {"runs": {"a/b": {"holdings": 5}}}
    assert rows[0].keys() < {x["name"] for x in ok(admin.get("/v1/tables"))["tables"]["holdings"]}
    assert ok(admin.delete("/v1/runs/a%2Fb")) == {"count": 5}


HOLDING = {"tick": 0, "agent_id": "bo", "token_id": "tea", "quantity": 1}
SKILL = {"description": "Boil water", "payload": "aGk=", "rewards": [1]}


@pytest.mark.parametrize(
    ("path", "body", "count"),
    [
        ("/v1/records", {"text": "once"}, lambda get: len(get("/v1/records")["records"])),
        ("/v1/records", [{"text": "once"}], lambda get: len(get("/v1/records")["records"])),
        ("/v1/experiences", {"full": "once"}, lambda get: len(get("/v1/records")["records"])),
        (
            "/v1/graph/patches",
            {"edits": [ADJUST]},
            lambda get: get("/v1/graph/edges")["edges"][0]["weight"],
        ),
        (
            "/v1/tables/holdings",
            {"rows": [HOLDING]},
            lambda get: len(get("/v1/tables/holdings")["rows"]),
        ),
        ("/oak/option/create", {"payload": "aGk="}, lambda get: len(get("/v1/options")["options"])),
        ("/oak/observe", SKILL, lambda get: get("/v1/options")["options"][0]["outcomes"]["count"]),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_repeat_with_an_idempotency_key_adds_nothing(admin, path, body, count):
    def post(key):
        return admin.post(path, json=body, headers={"Idempotency-Key": key})

    with ThreadPoolExecutor(4) as pool:
        racing = list(pool.map(post, "aaaa"))
    ok(post("a"))
    assert {answer.status_code for answer in racing} <= {200, 201, 409}
    assert count(lambda path: ok(admin.get(path))) == 1
    ok(post("b"))
    assert count(lambda path: ok(admin.get(path))) == 2


def test_a_receipt_gives_the_first_answer_until_it_is_old(admin, monkeypatch):
    def patch(edit=ADJUST):
        headers = {"Idempotency-Key": "k"}
        return admin.post("/v1/graph/patches", json={"edits": [edit]}, headers=headers)

    assert [patch(ADJUST | {"op": "?"}).status_code for _ in range(2)] == [422, 422]
    assert [ok(patch())["tick"] for _ in range(2)] == [1, 1]
    assert ok(patch(ADJUST | {"token_id": "another body"}))["tick"] == 2
    monkeypatch.setattr(retries, "KEPT_SECONDS", -1)
    assert ok(patch())["tick"] == 3


def test_a_late_repeat_undoes_nothing(admin):
    def repeat():
        headers, option = {"Idempotency-Key": "k"}, {"option_id": "a", "payload": "aGk="}
        ok(admin.post("/oak/option/create", json=option, headers=headers))
        return ok(admin.post("/v1/records", json=[{"text": "x"}] * 2, headers=headers))["ids"]

    hidden, deleted = repeat()
    ok(admin.patch(f"/v1/records/{hidden}", json={"visibility": "private"}))
    ok(admin.delete(f"/v1/records/{deleted}"))
    ok(admin.put("/oak/option/a", json={"payload": "AA=="}))
    before = ok(admin.get("/v1/records"))

    assert repeat() == [hidden, deleted]
    assert ok(admin.get("/v1/records")) == before


def test_a_repeat_waits_for_a_slow_first_attempt_until_that_is_taken_for_dead(admin, monkeypatch):
    add, entered, leave = GuardedOperations.add, Event(), Event()

    def slow_once(*arguments, **fields):
        if not entered.is_set():
            entered.set()
            yield from call(leave.wait, PATIENCE_SECONDS)
        return (yield from add(*arguments, **fields))

    def post():
        return admin.post("/v1/records", json={"text": "x"}, headers={"Idempotency-Key": "k"})

    monkeypatch.setattr(GuardedOperations, "add", slow_once)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(post)
        assert entered.wait(PATIENCE_SECONDS)
        early = post()
        monkeypatch.setattr(retries, "UNDER_WAY_SECONDS", -1)
        late = post()
        leave.set()

    assert "not finished" in detail_of(early, 409)
    assert ok(late) == ok(first.result())


def test_a_repeat_that_claimed_nothing_does_not_write_though_the_first_then_fails(
    server, admin, monkeypatch
):
    change = retries._ReceiptSlot.change

    async def beside_a_first_attempt(slot, function):
        await change(slot, lambda old: {"claim": "first"})
        receipt = await change(slot, function)
        monkeypatch.setitem(server.service.void_claims, "first", True)
        return receipt

    monkeypatch.setattr(retries._ReceiptSlot, "change", beside_a_first_attempt)
    headers = {"Idempotency-Key": "k"}
    repeat = admin.post("/v1/graph/patches", json={"edits": [ADJUST]}, headers=headers)

    assert "not finished" in detail_of(repeat, 409)
    assert ok(admin.get("/v1/graph/edges"))["total"] == 0


@pytest.mark.parametrize("is_in_doubt", [False, True])
def test_a_key_can_be_used_again_after_an_outage_unless_its_write_is_in_doubt(
    server, admin, monkeypatch, is_in_doubt
):
    store = operations_of(server.service.memory).backend.store
    edit_state, edits = store.edit_state, []

    def failing_after_the_claim(*arguments):
        edits.append(arguments)
        if len(edits) > 1:
            raise StoreError("the store is down" + IN_DOUBT * is_in_doubt)
        return (yield from edit_state(*arguments))

    def patch():
        headers = {"Idempotency-Key": "k"}
        return admin.post("/v1/graph/patches", json={"edits": [ADJUST]}, headers=headers)

    with monkeypatch.context() as outage:
        outage.setattr(store, "edit_state", failing_after_the_claim)
        assert detail_of(patch(), 503).endswith(IN_DOUBT) == is_in_doubt

    if is_in_doubt:
        assert "retry-after" in patch().headers
        monkeypatch.setattr(retries, "UNDER_WAY_SECONDS", -1)
        assert "new key" in detail_of(patch(), 409)
    else:
        assert [ok(patch())["tick"] for _ in range(2)] == [1, 1]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/records", [{"text": "x", "vector": [""] * 50, "keywords": [1] * 50}] * 50),
        ("/v1/search", {"query": "x", "kinds": [1] * 50, **dict.fromkeys(map(str, range(50)))}),
        ("/v1/tables/holdings", {"rows": [1] * 50}),
        ("/oak/observe", {"rewards": [""] * 50, "start_state": [""] * 50}),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_body_full_of_faults_is_refused_at_the_first_few(admin, monkeypatch, path, body):
    monkeypatch.setattr(problems, "_MOST_FAULTS", None)
    monkeypatch.setattr(problems, "_LONGEST_DETAIL", 10**6)

    assert detail_of(admin.post(path, json=body), 422).count("body") < 25


def test_a_batch_with_ids_is_safe_to_repeat(admin):
    batch = [{"id": "a", "text": "old"}, {"id": "b", "text": "new", "replaces": ["a"]}]

    assert ok(admin.post("/v1/records", json=batch)) == ok(admin.post("/v1/records", json=batch))
    assert len(ok(admin.get("/v1/records"))["records"]) == 2


@pytest.mark.parametrize(
    ("request_line", "body", "status", "cause"),
    [
        ("POST /v1/search", "{'query': 1}", 400, "not JSON"),
        ("POST /v1/search", "[" * 100_000, 400, "pars"),
        ("POST /v1/search", b"\xff\xfd", 400, "pars"),
        ("POST /v1/search", "", 422, "body: Field required"),
        ("POST /v1/search", {"question": "x"}, 422, "body.question: Extra"),
        ("POST /v1/search", {"query": " "}, 422, "not blank"),
        ("POST /v1/search", {"query": "\ud83d"}, 422, "body.query"),
        ("POST /v1/search", {"query": "x", "k": "3"}, 422, "body.k"),
        ("POST /v1/search", {"query": "x", "min_score": float("nan")}, 422, "body.min_score"),
        ("POST /v1/search", {"query": "x", "where": {"\ud83d": 1}}, 422, "ud83d"),
        ("POST /v1/search", {"query": "x", "since": "Tuesday"}, 422, "since"),
        ("POST /v1/search", {"query": "x", "vector": [1, 2]}, 422, "dimensions"),
        ("POST /v1/search", {"query": "x", "timeout": 1e-9}, 408, "timeout"),
        ("POST /v1/records", [{"text": "x"}, {"text": "x", "time": "?"}], 422, "records[1]"),
        ("POST /v1/records", [{"text": "x"}] * 1001, 422, "at most 1000"),
        ("POST /v1/records", {"text": "x", "owner": "bo"}, 422, "body.owner"),
        ("PATCH /v1/records/none", {"text": "x"}, 404, "no record"),
        ("PATCH /v1/records/none", {"text": None}, 422, "body.text"),
        ("GET /v1/records?where={", "", 422, "where must be JSON"),
        ("GET /v1/records?cursor=x", "", 422, "cursor"),
        ("GET /v1/options?cursor=x", "", 422, "cursor"),
        ("GET /v1/records?thread=a", "", 422, "unknown query parameter 'thread'"),
        ("GET /v1/history", "", 422, "either"),
        ("GET /v1/nothing", "", 404, "Not Found"),
        ("GET /inspector/nothing.js", "", 404, "Not Found"),
        ("PUT /v1/records", "", 405, "use GET, POST"),
        ("POST /v1/tables/holdings", {"rows": [{"tick": 0}]}, 422, "rows[0]"),
    ],
    ids=lambda each: str(each)[:30].encode("ascii", "replace").decode(),
)
def test_a_bad_request_gets_a_problem_that_names_the_cause(
    server, admin, request_line, body, status, cause
):
    ok(server.client().post("/v1/records", json={"text": "This sets the size of vectors."}))
    content = body if isinstance(body, str | bytes) else json.dumps(body)
    headers = {"Content-Type": "application/json"}

    answer = admin.request(*request_line.split(), content=content, headers=headers)

    assert cause in detail_of(answer, status)
    assert ok(admin.get("/v1/records"))["records"] == []


def test_a_body_must_be_marked_as_json_and_may_have_a_byte_order_mark(admin):
    body, marked = '{"text": "Zoë"}', {"Content-Type": "application/json; charset=utf-8"}

    assert "Content-Type" in detail_of(admin.post("/v1/records", data={"text": "x"}), 415)
    for encoding in ("utf-8-sig", "utf-16"):
        id = ok(admin.post("/v1/records", content=body.encode(encoding), headers=marked))["id"]
        assert ok(admin.get(f"/v1/records/{id}"))["text"] == "Zoë"
