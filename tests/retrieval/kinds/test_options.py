import json
import random
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import pairwise, permutations
from threading import Barrier

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.parts.samples import embed as scatter
from executors.drivers.steps import run
from executors.stores.sqlite.store import SqliteStore
from retrieval import Embedder, InputError, Memory, ModelError, NotFoundError, StoreError
from retrieval.backend import TenantStore
from retrieval.embedding.identity import PROBE
from retrieval.kinds.options import OptionSettings, Outcomes, Trajectory, lease
from retrieval.kinds.options.planning import cheapest
from retrieval.kinds.options.repository import OptionRepository
from retrieval.memory import operations_of
from tests.conformance.conftest import mongodb, sqlite
from tests.models import MODEL, embed

FAILING, DRAINED = "errors are rising", "traffic is drained"
REVERTED, HEALTHY = "the old release is installed", "the site is healthy"
NOON = datetime(2026, 3, 9, 12, tzinfo=UTC)


class Clock:
    def __init__(self):
        self.seconds = 0

    def __call__(self):
        return NOON + timedelta(seconds=self.seconds)


def link(memory, id, start, final, payload=b"run"):
    return memory.options.create(f"do {id}", payload, id=id, start_state=start, final_state=final)


def reward(memory, id, *rewards, **more):
    return memory.options.observe(Trajectory(option_id=id, rewards=rewards, **more))


def watch(memory, description, payload, gain, **states):
    seen = Trajectory(description=description, payload=payload, rewards=[gain], **states)
    return memory.options.observe(seen)


def listening(texts):
    return Embedder(MODEL.name, lambda batch: texts.extend(batch) or embed(batch))


@pytest.fixture
def local():
    """For rules, which do not depend on the store."""
    with Memory(":memory:", embedder=None) as memory:
        yield memory


@pytest.fixture(scope="module")
def five_hundred():
    """Three lead from FAILING to HEALTHY. The rest have more utility, and lead nowhere."""
    things = "oven piano garden ladder kettle window bicycle carpet mirror candle".split()
    states = [f"the {thing} is {how}" for thing in things for how in ("new", "wet", "sold")]
    rng = random.Random(0)
    decoys = [(f"chore {n}", *rng.sample(states, 2), b"x" * 20) for n in range(496)]
    links = [
        ("drain", FAILING, DRAINED, b"a"),
        ("revert", "traffic has been drained", REVERTED, b"b"),
        ("restore", REVERTED, HEALTHY, b"c"),
        ("tempting", FAILING, states[0], b"x" * 500),
        *decoys,
    ]
    embed([f"do {id}" for id, *_ in links] + states)  # in one batch
    with Memory(":memory:", embedder=MODEL) as memory:
        for each in links:
            link(memory, *each)
        return [record.to_dict() for record in memory.records()]


def test_a_chain_of_three_is_found_among_500_and_rewards_change_it(connect, five_hundred):
    connect().add_many(five_hundred)
    texts = []
    memory = connect(embedder=listening(texts))

    plan = memory.options.plan("errors are rising fast", HEALTHY)
    assert (plan, plan.reached, plan.similarity) == (["drain", "revert", "restore"], True, 1)
    assert sorted(texts) == [PROBE, "errors are rising fast", HEALTHY]
    ranking = memory.options.list()
    assert (len(ranking), ranking[0].id, ranking[0].start_state) == (500, "tempting", FAILING)
    assert not memory.options.plan(ranking[0].final_state, HEALTHY).reached

    link(memory, "reboot", DRAINED, HEALTHY)
    assert memory.options.plan(FAILING, HEALTHY) == ["drain", "reboot"]
    reward(memory, "reboot", -1)
    assert memory.options.plan(FAILING, HEALTHY) == ["drain", "revert", "restore"]
    assert memory.options.plan(FAILING, HEALTHY, 0.9, 2) == ["drain", "reboot"]


def test_the_better_rewarded_of_two_is_chosen(memory):
    for id in "ab":
        link(memory, id, FAILING, HEALTHY)
    assert memory.options.plan(FAILING, HEALTHY) == ["a"]
    reward(memory, "b", 1)
    assert memory.options.plan(FAILING, HEALTHY) == ["b"]
    reward(memory, "a", 2)
    assert memory.options.plan(FAILING, HEALTHY) == ["a"]


def test_an_expired_option_drops_out_until_it_is_used(connect):
    clock = Clock()
    memory = connect(clock=clock, kind_settings=[OptionSettings(expire=True)])
    assert link(memory, "brief", FAILING, HEALTHY).tau == 30
    link(memory, "drain", FAILING, DRAINED, b"x" * 1000)
    link(memory, "reboot", DRAINED, HEALTHY, b"x" * 1000)
    clock.seconds = 29
    assert memory.options.plan(FAILING, HEALTHY) == ["brief"]

    clock.seconds = 30
    assert memory.options.plan(FAILING, HEALTHY) == ["drain", "reboot"]
    assert memory.options.plan() == ["drain", "reboot"]
    assert [each.id for each in memory.options.list() if each.expired] == ["brief"]
    assert connect(clock=clock).options.plan(FAILING, HEALTHY) == ["brief"]

    assert not memory.options.use("brief").expired
    clock.seconds = 0
    assert memory.options.use("brief").renewed == NOON + timedelta(seconds=30)
    clock.seconds = 59
    assert memory.options.plan(FAILING, HEALTHY) == ["brief"]
    clock.seconds = 60
    assert memory.options.get("brief").expired
    assert not reward(memory, "brief", 1).expired


def test_search_finds_an_option(memory):
    memory.add_many(
        {"text": text}
        for text in ("We had to roll back the release on Monday", "Lunch is at noon", "Bo is away")
    )
    option = memory.options.create("Roll back the release with the deploy tool", b"deploy --undo")
    hit = memory.search("how do I roll back the release?").hits[0]
    assert (hit.kind, hit.metadata) == ("option", {"payload": "deploy --undo"})
    assert memory.options.get(hit.id) == option


def test_create_update_export_and_remove(connect):
    memory = connect(clock=Clock(), tenant="ana")
    options = memory.options
    made = options.create("Bake bread", b"\xff\0" * 20, start_state=[3, 4], final_state=HEALTHY)
    assert (made.utility, made.tau, made.start_state, made.created) == (5, 50, (3, 4), NOON)
    assert options.get(made.id) == made
    assert memory.for_tenant("ben").options.list() == []

    (exported,) = json.loads(options.export())
    assert b64decode(exported["payload"]) == b"\xff\0" * 20
    names = ("id", "tenant_id", "utility", "tau", "created_ts", "final_state")
    assert [exported[name] for name in names] == [made.id, "ana", 5, 50, NOON.timestamp(), HEALTHY]

    changed = options.update(made.id, description="Fix a bicycle", payload=b"fix", start_state=None)
    assert (changed.payload, changed.start_state, changed.final_state) == (b"fix", None, HEALTHY)
    assert options.list() == [changed]
    assert memory.search("mend my bike").hits[0].score > memory.search("a loaf").hits[0].score

    assert options.remove(made.id)
    assert not options.remove(made.id)
    assert (options.get(made.id), options.list(), memory.count()) == (None, [], 0)
    for act in (options.use, options.update, lambda id: reward(memory, id, 1)):
        with pytest.raises(NotFoundError, match=made.id):
            act(made.id)


def test_plans_follow_ordinary_edits_by_another_client(connect):
    memory, other = connect(), connect()
    link(memory, "a", FAILING, HEALTHY)
    link(memory, "b", FAILING, DRAINED)
    other.add("Not a skill", id="~option:mine", metadata={"payload": "x"})
    other.add("Nor this", kind="option", metadata={"payload": "x"})
    assert memory.options.plan() == ["a", "b"]
    assert not memory.options.remove("mine")

    other.delete("~option:a")
    assert not memory.options.plan(FAILING, HEALTHY).reached

    metadata = other.get("~option:b").metadata | {"note": None}
    metadata["final_state"]["text"] = HEALTHY
    other.update("~option:b", actor="Bo", metadata=metadata)
    assert memory.options.plan(FAILING, HEALTHY).reached
    memory.options.use("b")
    record = other.get("~option:b")
    assert (record.actor, record.metadata["note"]) == ("Bo", None)

    other.update("~option:b", metadata={})
    assert memory.options.plan() == []


@pytest.mark.parametrize(
    "damage",
    [
        {"payload": 3},
        {"uses": "often"},
        {"renewed": "soon"},
        {"outcomes": {"count": 1}},
        {"start_state": "text"},
        {"start_state": {"float32": "AAA="}},
        {"start_state": {"float32": "AADAfw=="}},  # NaN
    ],
    ids=str,
)
def test_a_damaged_option_is_named_and_can_be_removed(local, damage):
    local.add("Skill", id="~option:a", kind="option", metadata={"payload": "x"} | damage)
    with pytest.raises(StoreError, match="~option:a"):
        local.options.plan()
    assert local.options.remove("a")


def test_the_stored_format(local):
    metadata = {
        "payload_base64": "/wA=",
        "start_state": {"float32": "AACAPwAAAEA="},
        "final_state": {"text": "done"},
        "outcomes": {"count": 1, "reward": 2.0, "success": 1.0},
        "uses": 1,
        "renewed": "2026-03-09T12:00:00+00:00",
    }
    with Memory(":memory:", embedder=None, clock=Clock()) as memory:
        link(memory, "a", [1, 2], "done", b"\xff\0")
        reward(memory, "a", 2)
        option = memory.options.use("a")
        assert memory.get("~option:a").metadata == metadata
    local.add("do a", id="~option:a", kind="option", time=NOON, metadata=metadata)
    assert local.options.get("a") == option


@pytest.mark.parametrize("size", [384, 16])
def test_texts_are_embedded_once_more_after_reembed(connect, size):
    texts = []
    model = Embedder("other", lambda batch: texts.extend(batch) or scatter(batch)[:, :size])
    memory = connect()
    link(memory, "drain", FAILING, DRAINED)
    link(memory, "reboot", DRAINED, HEALTHY)
    link(memory.for_tenant("ben"), "step", [1, 0], [0, 1])
    assert memory.options.plan(FAILING, HEALTHY).reached

    memory.reembed(model)
    assert memory.options.plan(FAILING, HEALTHY) == ["drain", "reboot"]
    assert memory.for_tenant("ben").options.plan([2, 0], [0, 2]) == ["step"]
    texts.clear()
    assert connect(embedder=model).options.plan(FAILING, HEALTHY) == ["drain", "reboot"]
    assert DRAINED not in texts


def test_texts_match_exactly_without_a_model_and_by_meaning_with_one(connect):
    text_only = connect(embedder=None)
    link(text_only, "fix", FAILING, HEALTHY)
    assert text_only.options.plan(FAILING, HEALTHY).reached
    assert not text_only.options.plan("errors are rising fast", HEALTHY).reached
    assert connect().options.plan("errors are rising fast", HEALTHY).reached
    assert connect().options.plan(FAILING, HEALTHY, similarity_thresh=1).reached
    assert text_only.options.plan(FAILING, HEALTHY).reached


def test_a_store_that_cannot_be_written_still_plans(tmp_path, monkeypatch, caplog):
    def refuse(*_):
        raise StoreError("read-only")

    with Memory(tmp_path / "m.db", embedder=None) as memory:
        link(memory, "fix", FAILING, HEALTHY)
    monkeypatch.setattr(SqliteStore, "swap_each", refuse)
    with Memory(tmp_path / "m.db", embedder=MODEL) as memory:
        assert memory.options.plan(FAILING, HEALTHY).reached
    assert "read-only" in caplog.text


def test_states_that_cannot_be_compared_are_named(memory):
    link(memory, "a", embed([FAILING])[0], HEALTHY)
    assert memory.options.plan(FAILING, HEALTHY) == ["a"]
    link(memory, "b", FAILING, [1, 2, 3])
    for start in (FAILING, None):
        with pytest.raises(ModelError, match=r"384 dim.*final state of 'b' is a vector of 3 dim"):
            memory.options.plan(start, HEALTHY)


def test_observe_creates_for_reward_or_novelty_and_makes_no_twin(memory):
    first = watch(memory, "Restart the web server", b"restart", 0)
    assert first.outcomes == Outcomes(count=1, reward=0, success=0)
    assert watch(memory, "Restart the web server now", b"reboot", 0.5) is None
    assert watch(memory, "Restart the web server now", b"reboot", 0.6).id != first.id
    assert watch(memory, "Bake bread", b"bake", -1).description == "Bake bread"

    again = watch(memory, "Bounce nginx", b"restart", 1)
    assert (again.id, again.outcomes) == (first.id, Outcomes(count=2, reward=0.1, success=0.1))
    assert len(memory.options.list()) == 3


def test_the_same_payload_between_other_states_is_another_option(local):
    def north(start, final):
        return watch(local, "Go north", b"n", 0, start_state=start, final_state=final).id

    first, second = north([1, 0, 0], [0, 1, 0]), north([0, 1, 0], [0, 0, 1])
    assert north([1, 0.1, 0], [0, 1, 0]) == first
    assert local.options.plan([1, 0, 0], [0, 0, 1]) == [first, second]


def test_concurrent_calls_from_several_clients_all_count(connect):
    clients = [connect(embedder=None) for _ in range(3)]
    together = Barrier(6)

    def work(memory):
        together.wait()
        for _ in range(3):
            memory.options.use(watch(memory, "Restart the server", b"restart", 1).id)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, clients * 2))
    (option,) = clients[0].options.list()
    assert (option.uses, option.outcomes.count) == (18, 18)


@pytest.mark.parametrize("connect", [sqlite, mongodb], indirect=True)
def test_a_dead_process_leaves_a_lease_that_is_not_the_tenants(text_only, monkeypatch):
    def die(*_):
        raise GeneratorExit  # which, like a kill, skips the clean-up

    with monkeypatch.context() as patch:
        patch.setattr(OptionRepository, "put", die)
        with pytest.raises(GeneratorExit):
            watch(text_only, "Restart", b"restart", 1)
    backend = operations_of(text_only).backend
    leases = TenantStore(backend, lease.INTERNAL_TENANT)
    assert run(leases.read_state(lease._NAMESPACE))
    assert run(backend.store.namespaces(text_only.tenant)) == []  # all that an export reads

    monkeypatch.setattr(lease, "_TIMEOUT", 0.05)
    assert watch(text_only, "Restart", b"restart", 1) == text_only.options.list()[0]
    assert run(leases.read_state(lease._NAMESPACE)) == {}
    assert run(backend.store.tenants()) == {text_only.tenant: 1}


@pytest.mark.filterwarnings("error")
def test_returns_estimates_and_lifetimes(local):
    assert [link(local, "a", None, None, b"x" * n).tau for n in (0, 90, 1000)] == [30, 100, 300]
    first = reward(local, "a", *np.float32([0, 0, 10]))
    assert (first.utility, first.tau) == pytest.approx((9.801, 98.01))
    second = reward(local, "a", 20, success=False).outcomes
    assert (second.reward, second.success) == pytest.approx((9.801 * 0.9 + 2, 0.9))
    assert local.options.update("a", payload=b"").outcomes == second


def test_options_rank_by_standing_and_then_utility(local):
    for id, length in {"failed": 900, "long": 90, "short": 9, "good": 0, "better": 0}.items():
        link(local, id, None, [1, 0] if id == "good" else None, b"x" * length)
    reward(local, "failed", 50, success=False)
    reward(local, "good", 0.6)
    reward(local, "better", 0.9)
    ranking = ["better", "good", "long", "short", "failed"]
    assert local.options.plan() == [each.id for each in local.options.list()] == ranking
    assert local.options.plan(target_feature=[1, 0], max_options=2) == ["good", "better"]
    unchained = local.options.plan([0, 1], [-1, 0])
    assert (unchained, unchained.reached, unchained.cost) == (ranking, False, None)


def test_a_plan_says_how_near_it_gets(local):
    link(local, "half", [1, 0], [1, 1])
    link(local, "back", [1, 1], [1, -1])

    def planned(start, target):
        plan = local.options.plan(start, target)
        return plan, plan.reached, round(plan.similarity, 2)

    assert planned([1, 0], [0, 1]) == (["half"], False, 0.71)
    assert planned([1, 1], [0, 1]) == ([], False, 0.71)
    assert planned([-1, 0], [0, 1]) == ([], False, 0)
    assert planned([1, 0], [9, 1]) == ([], True, 0.99)


@settings(max_examples=300, deadline=None)
@given(st.data(), st.integers(0, 6), st.integers(1, 6))
def test_the_search_agrees_with_brute_force(data, count, most):
    def each(values):
        return st.lists(values, min_size=count, max_size=count)

    costs, shortfalls = data.draw(each(st.integers(0, 4))), data.draw(each(st.integers(0, 4)))
    first = np.array(data.draw(each(st.sampled_from([False, False, True]))), bool)
    follows = np.array(data.draw(each(each(st.booleans()))), bool)
    routes = [
        (shortfalls[steps[-1]], sum(costs[step] for step in steps), length, steps)
        for length in range(1, most + 1)
        for steps in permutations(range(count), length)
        if first[steps[0]] and all(follows[pair] for pair in pairwise(steps))
    ]
    found = cheapest(costs, shortfalls, first, follows.__getitem__, most)
    assert found == (min(routes)[1:] if routes else None)


@settings(max_examples=60, deadline=None)
@given(
    st.lists(
        st.tuples(st.integers(0, 3), st.integers(-1, 2), st.sampled_from([None, -1, 1, 3])),
        min_size=3,
        max_size=8,
    ),
    st.integers(1, 4),
)
def test_plans_agree_with_brute_force(moves, most):
    states, options = np.eye(7), {}
    with Memory(":memory:", embedder=None) as memory:
        for id, (start, stride, gain) in zip("abcdefgh", moves, strict=False):
            final = start + stride
            link(memory, id, states[start], states[final], b"")
            floor, utility = 1, 1
            if gain is not None:
                reward(memory, id, gain)
                floor, utility = 0 if gain > 0 else 20, gain + (final == 3)
            options[id] = (start, final, floor + 0.5 - utility / (2 + 2 * abs(utility)))
        plan = memory.options.plan(states[0], states[3], max_options=most)
    chains = [
        (round(sum(options[id][2] for id in ids), 9), length, list(ids))
        for length in range(1, most + 1)
        for ids in permutations(options, length)
        if [0, *(options[id][1] for id in ids)] == [*(options[id][0] for id in ids), 3]
    ]
    cost, _, ids = min(chains, default=(0, 0, []))
    assert (plan, plan.reached, plan.cost) == (ids, bool(chains), pytest.approx(cost))


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda o: o.create(" ", b"x"), "description"),
        (lambda o: o.create("Skill", "text"), "payload must be bytes"),
        (lambda o: o.create("Skill", b"x" * 100_001), "the limit is 100,000"),
        (lambda o: o.create("Skill", b"x", id="~option:"), "id"),
        (lambda o: o.create("Skill", b"x", id="~option:~option:a"), "second"),
        (lambda o: o.create("Skill", b"x", start_state=[0, 0]), "start_state"),
        (lambda o: o.create("Skill", b"x", final_state=[1, np.nan]), "final_state"),
        (lambda o: o.update("a", description=None), "description"),
        (lambda o: o.update("a", payload=None), "payload"),
        (lambda o: o.update("a", utility=3), "unknown field 'utility'"),
        (lambda o: o.plan("here"), "needs a target_feature"),
        (lambda o: o.plan("here", ""), "target_feature"),
        (lambda o: o.plan(similarity_thresh=2), "similarity_thresh"),
        (lambda o: o.plan(max_options=0), "max_options"),
        (lambda o: o.observe({"rewards": [1]}), "a Trajectory"),
        (lambda o: Trajectory(option_id="a", rewards=[]), "at least one reward"),
        (lambda o: Trajectory(option_id="a", rewards=1), "a list of numbers"),
        (lambda o: Trajectory(option_id="a", rewards=[np.nan]), "each reward"),
        (lambda o: Trajectory(option_id="a", rewards=[10**400]), "each reward"),
        (lambda o: Trajectory(option_id="a", rewards=[1], success="yes"), "success"),
        (lambda o: Trajectory(option_id="a", payload=b"x", rewards=[1]), "either"),
        (lambda o: Trajectory(rewards=[1]), "either"),
        (lambda o: Trajectory(description="Skill", rewards=[1]), "payload"),
        (lambda o: OptionSettings(tau_min=400), "tau_max"),
        (lambda o: OptionSettings(alpha=1.5), "alpha"),
        (lambda o: OptionSettings(failure_cost=-1), "failure_cost"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(local, act, cause):
    before = link(local, "a", "here", "there")
    with pytest.raises(InputError, match=cause):
        act(local.options)
    assert local.options.list() == [before]


def test_the_largest_option_fits_its_record(local):
    link(local, "a", '"' * 10_000, '"' * 10_000, b'"' * 100_000)
    assert local.options.use("a").payload == b'"' * 100_000
