import asyncio
import json
import threading

import pytest

from executors import Candidate, DeadlineError, PassError, aexecute, execute
from executors.records import Answer
from planner import InputError
from tests.executors.callbacks import ids, over, planned

BOILER = [Candidate(id="a", text="boiler serviced", time="2026-03-01", actor="Bo")]


def test_a_covered_direct_question_stops_after_one_round():
    notes = [Candidate(id="a", text="Mira set the wifi password")]

    assert execute(planned("what is the wifi password?"), over(notes)).rounds == 1
    assert execute(planned("what is the wifi address?"), over(notes)).rounds == 2


def test_a_round_that_adds_nothing_is_the_last():
    notes = [Candidate(id="a", text="Mira set the wifi password")]

    assert execute(planned("what is the wifi address?", mode="agentic"), over(notes)).rounds == 2


def test_each_rejection_has_its_reason():
    good = {"text": "boiler", "time": "2026-03-05", "actor": "Bo", "source": "log"}
    faults = {
        "tenant": {"tenant": "other"},
        "where": {"actor": "Ana"},
        "time_range": {"time": "2026-01-01"},
        "as_of": {"time": "2026-03-08"},
        "no_source": {"source": None, "complete": True},
        "unverifiable": {"time": None},
    }
    candidates = [Candidate(id=name, **good | fault) for name, fault in faults.items()]
    plan = planned(
        "boiler", where={"actor": "Bo"}, since="2026-03-01", as_of="2026-03-07", exact_evidence=True
    )

    response = execute(plan, over(candidates, filters=False))

    assert {each.id: each.reason for each in response.rejected} == {name: name for name in faults}
    assert any("may be missing" in note for note in response.notes)


def test_a_pass_spent_on_rejects_is_run_again_deeper():
    crowd = [Candidate(id=str(n), text="boiler noise", actor="Ana") for n in range(100)]
    plan = planned("boiler noise", where={"actor": "Bo"})

    response = execute(plan, over(crowd + BOILER, filters=False))

    assert ids(response) == ["a"]
    assert response.passes[-1].purpose == "correction"


def test_words_that_the_best_hits_lack_get_a_pass_of_their_own():
    crowd = [Candidate(id=str(n), text="boiler room") for n in range(100)]
    notes = [*crowd, Candidate(id="rare", text="gasket")]

    assert "rare" in ids(execute(planned("boiler room gasket"), over(notes)))
    assert "rare" not in ids(execute(planned("boiler room gasket", mode="direct"), over(notes)))


def test_the_most_restrictive_constraint_gives_way_first():
    notes = [
        Candidate(id="a", text="boiler", actor="Bo", kind="event"),
        Candidate(id="b", text="boiler", actor="Bo", kind="event"),
        Candidate(id="c", text="boiler", actor="Ana", kind="fact"),
    ]
    plan = planned("boiler", where={"actor": "Bo", "kind": "fact"}, relax=True)

    response = execute(plan, over(notes))

    assert ids(response) == ["a", "b"]
    assert [(step.before, step.after) for step in response.relaxations] == [
        ("kind = 'fact'", "anything")
    ]


def test_a_window_is_not_widened_for_records_that_are_no_nearer_the_topic():
    notes = [*BOILER, Candidate(id="b", text="lunch", time="2026-03-09")]

    response = execute(planned("what did we say about Kafka yesterday"), over(notes))

    assert (ids(response), response.relaxations, response.coverage) == (["b"], (), "none")


@pytest.mark.parametrize("scores", [(None, None), (900, 3), (-1.5, -8)])
def test_a_callbacks_own_ranking_counts_on_any_scale(scores):
    offered = [Candidate(id=id, text="heater", score=s) for id, s in zip("ba", scores, strict=True)]

    assert ids(execute(planned("boiler"), lambda p: offered)) == ["b", "a"]


def test_a_high_score_from_the_callback_is_not_evidence():
    offered = [Candidate(id="a", text="lunch menu", score=1.0)]

    assert execute(planned("wifi password"), lambda p: offered).coverage == "none"
    assert (
        execute(planned("is the menu"), over([*BOILER, Candidate(id="b", text="the end")])).coverage
        == "none"
    )


@pytest.mark.parametrize(
    ("vectors", "second"), [((None,) * 3, "c"), (([1, 0], [0, 1], [1, 0]), "b")]
)
def test_diversity_uses_vectors_or_else_words(vectors, second):
    texts = ["slow queue", "queue slow", "slow queue after disks were swapped"]
    notes = [
        Candidate(id=i, text=t, vector=v) for i, t, v in zip("abc", texts, vectors, strict=True)
    ]

    assert ids(execute(planned("slow queue", k=2, diversity=0.6), over(notes))) == ["a", second]


def test_a_callbacks_candidates_may_have_keywords_and_replace_each_other():
    notes = [
        Candidate(id="old", text="3A", keywords=["demo room"]),
        Candidate(id="new", text="7C", replaces=["old", "new", "not returned"], keywords=None),
    ]

    new, old = execute(planned("demo room"), over(notes)).hits

    assert (new.id, new.superseded, new.keywords) == ("new", False, ())
    assert (old.id, old.superseded, old.keywords) == ("old", True, ("demo room",))


def test_a_key_supersedes_among_what_a_callback_returns():
    notes = [
        Candidate(id="old", text="demo room 3A", key="room", time="2026-01-01"),
        Candidate(id="new", text="7C", key="room", time="2026-02-01"),
    ]

    hits = execute(planned("demo room"), over(notes)).hits

    assert [(hit.id, hit.superseded) for hit in hits] == [("new", False), ("old", True)]


def vectors_down(text_results):
    def run_pass(p):
        if p.kind == "vector":
            raise ConnectionError("index is down")
        return text_results

    return run_pass


def test_a_failed_pass_degrades_an_answer_and_never_empties_one():
    assert "index is down" in execute(planned("boiler"), vectors_down(BOILER)).degraded
    with pytest.raises(PassError, match="index is down") as raised:
        execute(planned("boiler"), vectors_down([]))
    assert isinstance(raised.value.__cause__, ConnectionError)


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (None, "a list of Candidate"),
        ([{"id": "a"}], "a Candidate"),
        ([Candidate(id="a", text="x", score=float("nan"))], "finite"),
        ([Candidate(id="a", text="x", time="soon")], "ISO 8601"),
    ],
)
def test_a_callback_that_returns_the_wrong_thing_is_told_so(returned, message):
    with pytest.raises(InputError, match=message):
        execute(planned("boiler"), lambda p: returned)


def test_an_async_callback_is_refused_by_the_sync_driver():
    async def run_pass(p):
        return BOILER

    with pytest.raises(InputError, match="aexecute"):
        execute(planned("boiler"), run_pass)


def test_generators_serve_as_callbacks():
    def generator(p):
        yield from BOILER

    async def async_generator(p):
        yield BOILER[0]

    assert ids(execute(planned("boiler"), generator)) == ["a"]
    assert ids(asyncio.run(aexecute(planned("boiler"), async_generator))) == ["a"]


def test_the_follow_up_passes_of_a_round_run_side_by_side():
    notes = [Candidate(id=name, text=f"{name} is owner") for name in ("Mira", "Olek")]
    both_hops = asyncio.Barrier(2)

    async def run_pass(p):
        if p.purpose == "hop":
            await both_hops.wait()
        return notes

    plan = planned("where does the owner of billing live", timeout=30)
    response = asyncio.run(aexecute(plan, run_pass))

    assert [each.error for each in response.passes if each.purpose == "hop"] == [None, None]


def test_a_deadline_leaves_a_stuck_sync_pass_behind():
    release = threading.Event()

    def stuck_on(kind):
        return lambda p: (p.kind != kind or release.wait()) and BOILER

    try:
        response = execute(planned("boiler", timeout=1), stuck_on("vector"))
        with pytest.raises(DeadlineError):
            execute(planned("boiler", timeout=0.05), stuck_on("text"))
    finally:
        release.set()

    assert ids(response) == ["a"]
    assert "timeout" in response.degraded


@pytest.mark.parametrize("ending", [DeadlineError, asyncio.CancelledError])
def test_no_async_pass_outlives_its_search(ending):
    async def scenario():
        started = asyncio.Event()

        async def never(p):
            started.set()
            await asyncio.Event().wait()

        plan = planned("boiler", timeout=0.05 if ending is DeadlineError else None)
        search = asyncio.create_task(aexecute(plan, never))
        if ending is asyncio.CancelledError:
            await started.wait()
            search.cancel()
        with pytest.raises(ending):
            await search
        return asyncio.all_tasks() - {asyncio.current_task()}

    assert asyncio.run(scenario()) == set()


def test_a_response_prints_as_plain_text_and_as_json():
    notes = [Candidate(id="a", text="boiler \x1b[2J[bold] " + "long " * 40, time="2026-03-08")]

    response = execute(planned("what did we say about the boiler yesterday"), over(notes))

    text = response.explain()
    assert "boiler [2J[bold]" in text
    assert "relaxed: time 2026-03-09" in text
    assert max(map(len, text.splitlines())) <= 80
    assert json.loads(json.dumps(response.to_dict()))["hits"][0]["relaxed"] is True


@pytest.mark.parametrize("lead", ["", "x"])
def test_wide_characters_count_as_two_columns(lead):
    text = lead + "图书馆周末不开门" * 20

    lines = execute(planned("周末"), over([Candidate(id="a", text=text)])).explain().splitlines()

    assert max(len(line.encode("gbk")) for line in lines) <= 80  # two bytes for each wide one
    assert text in "".join(map(str.strip, lines))


def test_the_error_names_the_pass_that_failed_and_not_an_earlier_warning():
    def run_pass(p):
        return Answer([], "ours", "may have missed some") if p.kind == "text" else 1 / 0

    with pytest.raises(PassError, match=r"^the vector pass failed: ZeroDivisionError"):
        execute(planned("boiler"), run_pass)


def test_a_blank_key_is_no_key():
    notes = [
        Candidate(id="old", text="boiler serviced", key="", time="2026-02-01"),
        Candidate(id="new", text="boiler room painted", key="", time="2026-03-01"),
    ]

    hits = execute(planned("boiler serviced"), over(notes)).hits

    assert [(hit.id, hit.superseded) for hit in hits] == [("old", False), ("new", False)]


def test_hops_count_only_if_their_round_has_run():
    texts = ["boiler noise", "boiler is old and grey", "boiler is cheap", "roof leaks in the rain"]
    notes = over([Candidate(id=text, text=text) for text in texts])

    auto, direct = (
        execute(planned("what about the boiler roof?", mode=mode), notes)
        for mode in ("auto", "direct")
    )

    assert auto.rounds == 1
    assert auto.hits == direct.hits
