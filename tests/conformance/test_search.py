"""Faults that users meet in other memory libraries, each with its right result."""

import pytest

from retrieval import Coverage
from tests.conformance.matrix import (
    on_each_database,
    on_each_ranking_path,
    on_each_search_path,
    on_one_store,
)

pytestmark = on_each_ranking_path

NOW = "2026-03-10T12:00Z"  # a Tuesday
SUBJECTS = "printer garden invoice bicycle window passport piano router oven ladder".split()


def filler(count, **fields):
    return [
        {"text": f"The {SUBJECTS[n % 10]} was checked, item {n}", **fields} for n in range(count)
    ]


def ids(response):
    return [hit.id for hit in response.hits]


def in_window(response):
    return {hit.id for hit in response.hits if not hit.relaxed}


@on_each_search_path
def test_an_empty_tenant_answers_none(memory):
    response = memory.search("anything at all")

    assert (response.hits, response.coverage, response.degraded) == ((), Coverage.NONE, None)


def test_a_filter_applies_before_the_top_k(memory):
    memory.add_many({"text": f"chat about refunds, number {n}"} for n in range(100))
    memory.add("Never share card digits", id="rule", kind="rule")

    assert ids(memory.search("refunds", k=3, where={"kind": "rule"})) == ["rule"]


@pytest.mark.parametrize(("tz", "expected"), [("Asia/Tokyo", {"a"}), ("UTC", set())])
def test_today_is_the_askers_day(memory, tz, expected):
    memory.add("budget review", id="a", time="2026-03-09T23:30Z")

    response = memory.search("what did we discuss today", now="2026-03-10T03:00Z", tz=tz)

    assert in_window(response) == expected


def test_a_back_dated_record_belongs_to_its_own_time(memory):
    memory.add("roof fixed", id="a", time="2021-06-02")

    assert in_window(memory.search("June 2021")) == {"a"}
    assert in_window(memory.search("today")) == set()


def test_yesterday_is_a_day_and_not_a_word(memory):
    decisions = ["We chose Postgres", "Launch is set for May", "No hiring this quarter"]
    added = memory.add_many({"text": text, "time": "2026-03-09T10:00Z"} for text in decisions)
    memory.add("Yesterday we decided to repaint", time="2026-01-24")

    assert sorted(ids(memory.search("what did we decide yesterday", now=NOW))) == added


def test_a_time_with_no_topic(text_only):
    text_only.add("ordered cables", id="a", time="2026-03-06T09:00Z")
    text_only.add("fixed fan", id="b", time="2026-03-06T15:00Z")
    text_only.add("painted wall", time="2026-03-09T09:00Z")

    response = text_only.search("what happened on Friday", now=NOW)

    assert (sorted(ids(response)), response.coverage) == (["a", "b"], Coverage.DIRECT)


def test_latest_and_first_are_orders_and_not_windows(memory):
    memory.add_many(filler(20, time="2026-03-09"))
    memory.add("Deployed the new search service to production", id="new", time="2026-02-17")
    memory.add("deploy", id="middle", time="2026-01-20")
    memory.add("Deployed the very small beta for the pilot group", id="old", time="2026-01-05")

    assert ids(memory.search("latest deploy", now=NOW))[:3] == ["new", "middle", "old"]
    assert ids(memory.search("when did we first deploy", now=NOW))[0] == "old"


def test_the_only_match_is_the_latest_however_old(memory):
    memory.add_many(filler(20, time="2026-03-09"))
    memory.add("Deployed the search service", id="a", time="2026-02-17")

    best = memory.search("latest deploy", now=NOW).hits[0]

    assert (best.id, best.relaxed) == ("a", False)


@on_each_database
def test_near_miss_words_are_no_month_no_who_and_one_actor(text_only):
    text_only.add_many({"text": "hello", "actor": actor} for actor in ("Will", "May", "Bo"))

    def reading(question):
        return text_only.plan(question, now=NOW).reading

    for question in ("may I reset it", "the march was long", "the whole team"):
        read = reading(question)
        assert (read.windows, read.actors, read.expects) == ((), (), None), question
        assert text_only.search(question, now=NOW).classification == "direct"
    assert (reading("Will will call").actors, reading("Will will call").topic) == (
        ("Will",),
        "I will call",
    )


def test_a_date_in_other_wording_only_ranks(memory):
    memory.add("I travelled to Rome", id="may", actor="Bo", time="2025-05-20")
    memory.add("I travelled to Oslo", id="march", actor="Bo", time="2025-03-02")

    response = memory.search("where did Bo travel in May", now=NOW)

    assert (ids(response), response.relaxations) == (["may", "march"], ())


def test_a_record_is_dated_by_its_own_words(memory):
    memory.add("We visited the castle last month", id="told", time="2025-06-25")
    memory.add("We visited the castle", id="plain", time="2025-06-26")

    assert ids(memory.search("which castle did we visit in May 2025", now=NOW))[0] == "told"


@pytest.mark.parametrize("key", [None, "room"])
@on_each_search_path
def test_the_new_fact_wins_until_as_of_hides_it(memory, key):
    memory.add_many(filler(20, time="2026-01-01"))
    memory.add("the demo room is 3A", id="old", key=key, time="2026-01-10")
    memory.add("demos moved to room 7C", id="new", key=key, time="2026-06-10")

    today = memory.search("which room is the demo in")
    then = memory.search("which room is the demo in", as_of="2026-02-01")

    assert [(h.id, h.superseded) for h in today.hits[:2]] == [("new", False), ("old", bool(key))]
    assert (then.hits[0].id, then.hits[0].superseded) == ("old", False)
    assert "new" not in ids(then)


def test_the_current_record_is_found_through_the_one_it_supersedes(text_only):
    text_only.add("the wifi password is daffodil", id="old", key="wifi", time="2026-01-01")
    text_only.add("tulip", id="new", key="wifi", time="2026-02-01")

    assert ids(text_only.search("wifi password", mode="direct")) == ["new", "old"]


def test_look_alike_identifiers(memory):
    memory.add_many({"text": f"ERR-{n} needs a restart", "id": str(n)} for n in range(4001, 4091))

    assert ids(memory.search("ERR-4012"))[0] == "4012"


def test_a_keyword_near_the_end_of_a_long_note(memory):
    memory.add_many({"text": f"Part PN-{n} is in stock"} for n in range(7600, 7700))
    memory.add("The audit went through every shelf. " * 150 + "PN-7731 is missing.", id="long")

    best = memory.search("PN-7731").hits[0]

    assert best.id == "long"
    assert best.passage.endswith("PN-7731 is missing.")


@on_each_search_path
def test_the_last_paragraph_of_a_long_document_asked_in_other_words(memory):
    paragraph = "The committee went over the accounts and approved the minutes as read. " * 8
    ending = "Our puppy chewed through the sofa cushions while everyone slept."
    memory.add_many(filler(80))
    memory.add("\n\n".join([paragraph] * 32 + [ending]), id="long")

    best = memory.search("which dog damaged furniture at night").hits[0]

    assert (best.id, best.passage) == ("long", ending)


def test_an_aggregation_gathers_all_and_says_when_it_cuts(memory):
    memory.add_many(filler(483))
    wanted = memory.add_many({"text": f"Talked over the migration, part {n}"} for n in range(17))
    question = "how many times did we discuss the migration"

    whole, cut = memory.search(question, k=20), memory.search(question, k=10)

    assert (sorted(ids(whole)[:17]), whole.truncated) == (wanted, False)
    assert (len(cut.hits), cut.truncated) == (10, True)


def test_equal_words_on_different_days_stay_apart(memory):
    memory.add_many(filler(30))
    memory.add_many({"text": "took the pill", "time": f"2026-03-0{day}"} for day in (1, 2, 3))

    hits = memory.search("took the pill", k=5).hits

    assert [hit.time.day for hit in hits[:3]] == [3, 2, 1]


@pytest.mark.parametrize("actor", [None, "Marek"])
def test_no_confident_nonsense(memory, actor):
    memory.add_many(filler(20))
    memory.add("Marek likes strong coffee", actor=actor)
    memory.add("I live in Porto", actor="Ana")

    assert memory.search("where does Marek live").coverage != Coverage.DIRECT


def test_scores_mean_the_same_for_every_question(memory):
    memory.add("blue kettle", id="a")

    assert ids(memory.search("blue kettle", min_score=0.5)) == ["a"]
    assert ids(memory.search("tax deadline", min_score=0)) == ["a"]
    unrelated = memory.search("tax deadline", min_score=0.5)
    assert (ids(unrelated), unrelated.rejected[0].reason) == ([], "min_score")


@on_one_store
def test_min_score_applies_to_the_rerankers_scores(connect):
    memory = connect(reranker=lambda question, texts: [0.1, 0.9])
    memory.add_many([{"text": "blue kettle", "id": "a"}, {"text": "tax form", "id": "b"}])

    hits = memory.search("blue kettle", min_score=0.5).hits

    assert [(hit.id, hit.score) for hit in hits] == [("b", 0.9)]
    assert ids(memory.search("blue kettle", min_score=0.5, rerank=False)) == ["a"]


def test_diversity_works_without_vectors(text_only):
    text_only.add_many([{"text": "The queue is slow"}] * 4)
    text_only.add("The queue was slow to recover after we swapped its disks", id="other")

    assert "other" in ids(text_only.search("slow queue", k=3, diversity=0.7))
    assert "other" not in ids(text_only.search("slow queue", k=3, diversity=0))


def test_diversity_makes_room_and_zero_turns_it_off(memory):
    memory.add_many([{"text": "The queue is slow"}] * 4)
    memory.add("The queue was slow to recover after we swapped its disks last winter", id="other")

    assert "other" in ids(memory.search("slow queue", k=3, diversity=0.7))
    assert "other" not in ids(memory.search("slow queue", k=3, diversity=0))


def test_each_side_of_a_comparison_is_represented(memory):
    memory.add_many({"text": f"Postgres benchmark {n}"} for n in range(80))
    memory.add("Finance frowned at last quarter's bill, most of it DynamoDB scans", id="rare")

    hits = memory.search("Postgres vs DynamoDB", k=2).hits

    assert sorted(hit.id == "rare" for hit in hits) == [False, True]


@on_each_search_path
def test_an_answer_is_found_through_its_question(memory):
    memory.add_many(filler(80))
    turns = [("Ana", "What did you name the puppy?"), ("Bo", "Biscuit, after my grandfather.")]
    said = memory.add_many({"text": t, "actor": a, "thread": "chat"} for a, t in turns)

    assert said[1] in ids(memory.search("what is the puppy's name", k=2))


@pytest.mark.parametrize("titled", [False, True])
@on_each_search_path
def test_a_hop_follows_a_name(memory, titled):
    people = ["Tomas Berg", "Lena Vogt", "Omar Said", "Priya Nair", "Ines Costa", "Ravi Shah"]
    memory.add_many(filler(40))
    memory.add("Priya Nair is the owner of billing", id="owner")
    memory.add_many(
        {"id": name, "text": f"{name} lives near the river", "title": name if titled else None}
        for name in people
    )

    hits = memory.search("where does the owner of billing live", k=2).hits

    assert {hit.id for hit in hits} == {"owner", "Priya Nair"}
    assert any("Priya Nair" in reason for hit in hits for reason in hit.why)


def test_a_named_actor_comes_first_whether_speaking_or_spoken_of(memory):
    memory.add_many({"text": "Billing worries me", "actor": f"Person{n}"} for n in range(80))
    memory.add("Billing needs a proper audit soon", id="said", actor="Bo")
    memory.add("Bo thinks that billing is fine", id="told", actor="Ana")

    assert set(ids(memory.search("what did Bo say about billing", k=2))) == {"said", "told"}


@pytest.mark.parametrize("soft", [{"prefer": {"kind": "rule"}}, {"kinds": ["rule"]}])
def test_a_preference_ranks_and_does_not_filter(memory, soft):
    memory.add_many({"text": f"refunds, case {n}"} for n in range(80))
    memory.add("Refunds over 100 need a second signature", id="rule", kind="rule")

    found = ids(memory.search("refunds", k=3, **soft))

    assert (found[0], len(found)) == ("rule", 3)


def test_a_callers_constraint_is_named_and_gives_way_only_when_asked(memory):
    memory.add("boiler serviced", id="a", actor="Bo", time="2026-03-01")
    strict = {"where": {"actor": "Bo"}, "since": "2026-03-05"}

    empty, loose = memory.search("boiler", **strict), memory.search("boiler", relax=True, **strict)

    assert empty.hits == ()
    assert "2026-03-05" in empty.notes[0]
    assert [(hit.id, hit.relaxed) for hit in loose.hits] == [("a", True)]
    assert {step.reason for step in loose.relaxations} == {"time_range"}


def test_a_dated_conversation_is_widened_stepwise_unless_forbidden(memory):
    memory.add("The outage was a certificate", id="near", time="2026-03-04T10:00Z")
    memory.add("The outage was a disk", id="far", time="2025-11-01")
    question = "what did we say about the outage on Thursday"

    response = memory.search(question, now=NOW)

    assert (ids(response), response.coverage) == (["near"], Coverage.PARTIAL)
    assert len(response.relaxations) == 1
    assert memory.search(question, now=NOW, relax=False).hits == ()


def test_exact_evidence_needs_a_source(memory):
    memory.add_many([{"text": "limit is 5"}, {"text": "limit is 5", "id": "a", "source": "faq"}])

    assert ids(memory.search("limit", exact_evidence=True)) == ["a"]


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("图书馆周末不开门", "周末"),
        ("東京に行きました", "東京"),
        ("Café in Zürich", "ZURICH cafe"),
        ('we said "ship it"', '"ship it"'),
        ('we said "ship it"', 'ship "it'),
        ("ship or sink", "ship OR"),
        ("temp -5 outside", "temp -5"),
        ("$where is a trap", "$where trap"),
        ("C++ builds", "C++"),
        ("[bold] markup", "[bold]"),
    ],
)
@on_each_search_path
def test_any_script_and_any_syntax_is_plain_text(text_only, text, question):
    text_only.add_many([{"text": text, "id": "a"}, {"text": "C# and 北海道, nothing else"}])

    response = text_only.search(question)

    assert ids(response) == ["a"]
    assert text in response.explain()


def test_an_operator_alone_is_only_its_word(memory):
    memory.add("$where is a trap", id="a")

    assert ids(memory.search("$where")) == ids(memory.search("where")) == ["a"]
