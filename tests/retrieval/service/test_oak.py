from concurrent.futures import ThreadPoolExecutor

import pytest

from retrieval.service.configuring import read_settings
from tests.retrieval.service.support import base64, detail_of, ok, served


def create(client, id, payload=b"x", **details):
    body = {"option_id": id, "payload": base64(payload), **details}
    return ok(client.post("/oak/option/create", json=body))


def plan(client, start, target, **options):
    body = {"start_state": start, "target_feature": target, **options}
    return ok(client.post("/oak/plan", json=body))["plan"]


def options_of(client):
    return {each["id"]: each for each in ok(client.get("/oak/model"))["options"]}


@pytest.mark.parametrize("ends", [("a", "b"), ("same", "same"), ([1, 0], [0.5, 1])], ids=str)
def test_create_update_then_plan_returns_an_option_with_only_a_payload(server, admin, tenant, ends):
    (id,) = ok(admin.post("/oak/option/create", json={"payload": base64(b"one")}))["plan"]
    updated = ok(admin.put(f"/oak/option/{id}", json={"payload": base64(b"\xff\0")}))

    assert updated == {"plan": [id]}
    assert plan(server.client("reader", tenant), *ends) == [id]
    assert options_of(admin)[id]["payload"] == base64(b"\xff\0")


def test_an_option_without_states_is_planned_where_no_chain_helps(admin):
    create(admin, "boil", start_state="water cold", final_state="tea made")
    create(admin, "bare")

    def planned(start, target):
        answer = admin.post("/oak/plan", json={"start_state": start, "target_feature": target})
        return ok(answer)["plan"], answer.headers["plan-reached"]

    assert planned("water cold", "tea made") == (["boil"], "true")
    assert planned("tea made", "tea made") == ([], "true")
    assert planned("lost", "found") == (["bare"], "false")


def test_a_state_that_would_break_every_plan_is_refused(admin):
    create(admin, "a", start_state=[1, 0], final_state=[0, 1])
    ok(admin.put("/oak/option/a", json={"start_state": "water cold", "final_state": "tea made"}))
    create(admin, "b")
    odd = {"final_state": [1, 0], "payload": "aGk="}

    for answer in (
        admin.post("/oak/option/create", json=odd),
        admin.put("/oak/option/a", json=odd),
        admin.put("/oak/option/b", json=odd),
        admin.post("/oak/observe", json=odd | {"description": "Odd", "rewards": [1]}),
    ):
        assert "cannot be compared" in detail_of(answer, 422)
    create(admin, "c", start_state=[1] * 48)  # the size of the model's vectors
    assert plan(admin, "water cold", "tea made") == ["a"]


def test_of_racing_first_states_only_one_form_is_stored(admin):
    bodies = [{"payload": "aGk=", "start_state": [1] * size} for size in range(1, 7)]

    with ThreadPoolExecutor(len(bodies)) as pool:
        answers = pool.map(lambda body: admin.post("/oak/option/create", json=body), bodies)

    assert sorted(answer.status_code for answer in answers) == [200] + [422] * 5


def test_nor_can_a_new_option_race_with_a_change_of_the_only_form(admin):
    create(admin, "a", start_state=[1, 1, 1])
    bodies = [
        {"option_id": id, "payload": "aGk=", "start_state": [1] * size}
        for id, size in {"a": 5, "b": 3}.items()
    ]

    with ThreadPoolExecutor(len(bodies)) as pool:
        answers = pool.map(lambda body: admin.post("/oak/option/create", json=body), bodies)

    assert sorted(answer.status_code for answer in answers) == [200, 422]


def test_options_without_a_start_are_ranked_by_the_target(admin):
    create(admin, "unrelated", start_state=[0, 1, 0], final_state=[0, -1, 0])
    for id, final in {"far": [0, 0, -1], "near": [0, 0, 1]}.items():
        create(admin, id, final_state=final)
        ok(admin.post("/oak/observe", json={"option_id": id, "rewards": [1]}))

    assert plan(admin, [-1, 0, 0], [0, 0, 1], max_options=1) == ["near"]


def test_options_chain_and_a_failure_changes_the_plan(admin):
    create(admin, "drain", start_state="errors rise", final_state="traffic drained")
    create(admin, "revert", b"longer", start_state="traffic drained", final_state="site healthy")
    create(admin, "reboot", start_state="traffic drained", final_state="site healthy")

    assert plan(admin, "errors rise", "site healthy") == ["drain", "revert"]
    observed = admin.post("/oak/observe", json={"option_id": "revert", "rewards": [0, -1]})
    assert ok(observed) == {"plan": ["revert"]}
    assert plan(admin, "errors rise", "site healthy") == ["drain", "reboot"]


def test_a_retried_creation_keeps_what_was_learnt_and_another_replaces_it(admin):
    create(admin, "a", start_state=[0.1, 0.7])
    ok(admin.post("/oak/observe", json={"option_id": "a", "rewards": [1]}))

    create(admin, "a", start_state=[0.1, 0.7])
    assert options_of(admin)["a"]["outcomes"]["count"] == 1
    create(admin, "a", b"new")
    assert options_of(admin)["a"]["outcomes"] is None


def test_an_update_keeps_what_it_leaves_out_and_null_clears_a_state(admin):
    create(admin, "a/b", description="Boil", start_state="cold", final_state="hot")
    ok(admin.put("/oak/option/a%2Fb", json={"option_id": "a/b", "final_state": None}))

    option = options_of(admin)["a/b"]
    assert [option[x] for x in ("description", "start_state", "final_state")] == [
        "Boil",
        "cold",
        None,
    ]


@pytest.mark.parametrize(
    ("request_line", "body", "status", "cause"),
    [
        ("POST /oak/option/create", {"payload": "not base64!"}, 422, "Base64"),
        ("POST /oak/option/create", {"payload": "é"}, 422, "Base64"),
        ("POST /oak/option/create", {"payload": base64(bytes(100_001))}, 422, "limit"),
        ("POST /oak/option/create", {}, 422, "payload"),
        ("PUT /oak/option/none", {"payload": "aGk="}, 404, "no option"),
        ("PUT /oak/option/a", {"option_id": "b", "payload": "aGk="}, 422, "differs"),
        ("PUT /oak/option/a", {}, 422, "needs a payload"),
        ("POST /oak/observe", {"rewards": [1]}, 422, "either"),
        ("POST /oak/plan", {"start_state": [1], "target_feature": [1, 2]}, 422, "compared"),
        ("POST /oak/plan", {"start_state": [1], "target_feature": "b", "x": 1}, 422, "body.x"),
    ],
    ids=lambda each: str(each)[:30],
)
def test_a_bad_request_names_the_cause(admin, request_line, body, status, cause):
    assert cause in detail_of(admin.request(*request_line.split(), json=body), status)


def test_the_routes_exist_only_when_enabled():
    with served(enable_oak=False) as server:
        client = server.client()

        assert detail_of(client.post("/oak/plan", json={}), 404)
        assert not [path for path in ok(client.get("/openapi.json"))["paths"] if "oak" in path]
        assert ok(client.get("/v1/options"))["options"] == []


def test_the_variables_set_the_options_settings_and_the_plans_defaults():
    values = {"base_utility": 2, "utility_factor": 0.5, "tau_min": 1, "tau_max": 32, "kappa": 3}
    values |= {"reward_threshold": 4, "novelty_threshold": 0.7, "gamma": 0.5, "alpha": 0.25}
    variables = {f"OAK_{name.upper()}": str(value) for name, value in values.items()}
    variables |= {"OAK_PLAN_MAX_OPTIONS": "1", "OAK_SIMILARITY_THRESHOLD": "0.5", "ENABLE_OAK": "1"}

    with served(**vars(read_settings({"port": "0"}, variables))) as server:
        client = server.client()
        create(client, "a", b"abcd", start_state=[1, 0, 0], final_state=[0, 1, 0])
        create(client, "b", start_state=[0, 1, 0], final_state=[0, 0, 1])
        model = ok(client.get("/oak/model"))

        assert values.items() <= model["settings"].items()
        assert [(x["utility"], x["tau"]) for x in model["options"]] == [(4, 32), (2.5, 25)]
        near = [1, 0, 1]  # at a cosine of 0.71 to the start of "a"
        assert plan(client, near, [0, 1, 0]) == ["a"]
        assert plan(client, near, [0, 1, 0], similarity_thresh=0.8) == []
        assert plan(client, [1, 0, 0], [0, 0, 1], max_options=2) == ["a", "b"]
        assert plan(client, None, None) == ["a"]
