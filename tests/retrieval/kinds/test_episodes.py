"""Episodes: what they say, how they are found, and that none outlives a change to its sources."""

import asyncio
from dataclasses import asdict
from datetime import UTC, datetime

import pytest

from executors.drivers.steps import call
from retrieval import AsyncMemory, InputError, Memory, ModelError
from retrieval.kinds.episodes import EpisodeSettings
from retrieval.memory import operations_of
from tests.conformance.conftest import sqlite
from tests.models import embed

THREADS = {
    "overcharge": [
        ("Ana", "Hi Bo!"),
        ("Bo", "Billing charged 40 customers twice on Monday. Do you know why?"),
        ("Ana", "The billing retry job sent each invoice again after a Zanzibar timeout."),
        ("Bo", "Sounds good."),
        ("Ana", "We refunded the customers and fixed the billing retry job."),
    ],
    "invoices": [
        ("Cy", "Billing sent some customers an invoice with the wrong tax."),
        ("Bo", "We corrected those invoices and refunded the customers on Friday."),
    ],
    "offsite": [
        ("Dara", "We booked a cabin near Bergen for the summer hike."),
        ("Cy", "The hike up to the glacier takes six hours."),
    ],
}
CAUSE = "overcharge-2"  # the only record with the word Zanzibar

on_one_store = pytest.mark.parametrize("connect", [sqlite], indirect=True)


def talk(memory):
    memory.add_many(
        {
            "id": f"{thread}-{turn}",
            "text": text,
            "actor": actor,
            "thread": thread,
            "time": f"2026-03-0{day}T10:0{turn}",
        }
        for day, (thread, turns) in enumerate(THREADS.items(), 1)
        for turn, (actor, text) in enumerate(turns)
    )
    return memory


def episodes(memory):
    """By thread, and the topic under None."""
    found = memory.records(where={"kind": "episode"})
    named = {each.metadata.get("thread"): each for each in found}
    assert len(named) == len(found)
    return named


def everything(records):
    return " ".join(record.text for record in records)


def mentions(memory, word):
    return [record.id for record in memory.records() if word in record.text]


def before(monkeypatch, memory, method, action):
    """Do `action` just before the store's first such call on anything but episodes' ids."""
    store = operations_of(memory).backend.store
    original, waiting = getattr(store, method), [action]

    def interrupted(tenant, subject, *more, **options):
        if waiting and (method != "delete" or "~episode" not in str(subject)):
            yield from call(waiting.pop())
        return (yield from original(tenant, subject, *more, **options))

    monkeypatch.setattr(store, method, interrupted)


@pytest.fixture
def summarised(memory):
    talk(memory).consolidate(everything)
    assert set(episodes(memory)) == {*THREADS, None}
    assert len(mentions(memory, "Zanzibar")) == 3
    return memory


@pytest.mark.parametrize("options", [{}, {"embedder": None}], ids=["model", "words"])
def test_each_thread_gets_an_episode_and_like_threads_a_topic(connect, options):
    memory = talk(connect(**options))
    memory.add("A note outside any thread")

    written = memory.consolidate()

    found = episodes(memory)
    assert sorted(written) == sorted(each.id for each in found.values())
    assert set(found) == {*THREADS, None}
    assert found["overcharge"].text == (
        "Bo: Billing charged 40 customers twice on Monday.\n"
        "Ana: The billing retry job sent each invoice again after a Zanzibar timeout.\n"
        "Ana: We refunded the customers and fixed the billing retry job."
    )
    assert found["overcharge"].metadata["sources"] == [f"overcharge-{n}" for n in range(5)]
    assert found[None].metadata["sources"] == [found["overcharge"].id, found["invoices"].id]
    assert "Bo: Billing charged 40" in found[None].text
    assert memory.count(where={"thread": {"$exists": True}}) == 9


@on_one_store
def test_the_default_prefers_what_is_central(connect):
    memory = talk(connect(kind_settings=[EpisodeSettings(sentences=2, max_topic_size=1)]))
    memory.add("I ate ramen at Kintaro for lunch yesterday.", thread="overcharge")

    memory.consolidate()

    found = episodes(memory)
    assert ["illing" in line for line in found["overcharge"].text.splitlines()] == [True, True]
    assert None not in found


@pytest.mark.parametrize(
    ("text", "summary"),
    [
        ("Why?", "Why?"),
        ("👍", "👍"),
        ("Dr. Okoye moved the launch to May. Thanks!", "Dr. Okoye moved the launch to May."),
        ("会议改到周五了。你来吗？", "会议改到周五了。"),
        ("word " * 2000, "word " * 79 + "word…"),
    ],
    ids=["question", "no words", "abbreviation", "unspaced", "endless"],
)
def test_any_text_has_a_summary(text, summary):
    with Memory(":memory:", embedder=None) as memory:
        memory.add(text, thread="t")

        assert [memory.get(id).text for id in memory.consolidate()] == [summary]


def test_a_broad_question_returns_an_episode_with_its_sources(memory):
    talk(memory).consolidate()

    best = memory.search("what has been going on with billing").hits[0]

    assert best.kind == "episode"
    assert "Billing" in best.text
    assert all(memory.get(id) for id in best.metadata["sources"])
    assert memory.search("why were the invoices sent again?").hits[0].id == CAUSE
    hits = memory.search("how many times did we mention a refund?").hits
    assert [hit.kind for hit in hits if "counts as a match" in hit.why] == ["event", "event"]


@on_one_store
def test_an_episode_is_dated_by_its_last_source(summarised):
    def found(**options):
        hits = summarised.search("what has been going on with billing", **options).hits
        return {hit.metadata.get("thread") for hit in hits if hit.kind == "episode"}

    assert episodes(summarised)[None].time == datetime(2026, 3, 2, 10, 1, tzinfo=UTC)
    assert found(as_of="2026-03-01T10:03") == set()
    assert found(as_of="2026-03-01T12:00") == {"overcharge"}
    assert found(since="2026-03-02", until="2026-03-03") == {"invoices", None}


def test_a_filter_that_excludes_a_source_shows_none_of_its_words(text_only):
    talk(text_only).update(CAUSE, metadata={"private": True})
    mine = text_only.add("Billing, the pilot", kind="episode")
    text_only.working_set.pin(*text_only.consolidate(everything))
    question, public = "what has been going on with billing", {"metadata.private": {"$ne": True}}

    for where in (public, {"actor": {"$ne": "Ana"}}):
        hits = text_only.search(question, where=where).hits
        assert mine in [hit.id for hit in hits]
        assert "Zanzibar" not in everything(hits) + text_only.context(question, where=where).text
    asked = text_only.search(question, where={"kind": "episode", **public})
    assert "Zanzibar" in everything(asked.hits)


def test_a_second_run_writes_nothing(summarised, connect):
    summarised.search("billing")

    assert connect().consolidate(lambda records: pytest.fail("nothing has changed")) == []
    assert summarised.search("billing").cache == "hit"


def test_only_what_has_changed_is_written_again(summarised):
    later = summarised.add("Billing now checks the tax of each invoice.", thread="invoices")
    old = episodes(summarised)

    written = summarised.consolidate(everything)

    new = episodes(summarised)
    assert written == [old["invoices"].id, old[None].id]
    assert new["invoices"].metadata["sources"][-1] == later
    assert "checks the tax" in new[None].text


@on_one_store
def test_the_librarys_records_are_not_sources_and_a_users_lookalikes_are_theirs(text_only):
    experience = text_only.values.add_experience("The deploy failed")
    text_only.update(f"~experience:full:{experience}", thread="ours")
    text_only.add("Season two opens", id="~episode:pilot", kind="episode", thread="theirs")
    (id,) = text_only.consolidate()
    text_only.update(id, thread="theirs")

    assert text_only.consolidate() == []
    assert text_only.get(id).metadata["sources"] == ["~episode:pilot"]
    assert text_only.count() == 3


def test_summarise_gets_the_records_in_order(text_only):
    for id, day in [("a", 2), ("c", 1), ("b", 1)]:
        text_only.add(id, id=id, thread="t", time=f"2026-01-0{day}")

    (id,) = text_only.consolidate(everything)

    assert text_only.get(id).text == "c b a"


def test_summarise_may_be_async():
    async def summarise(records):
        return f"{len(records)} turns"

    async def main():
        async with AsyncMemory(":memory:", embedder=None) as memory:
            await memory.add("Hello", thread="t")
            runs = await asyncio.gather(*(memory.consolidate(summarise) for _ in range(2)))
            return [(await memory.get(id)).text for ids in runs for id in ids]

    assert asyncio.run(main()) == ["1 turns"]
    with talk(Memory(":memory:", embedder=None)) as memory:
        with pytest.raises(InputError, match="AsyncMemory"):
            memory.consolidate(summarise)
        with pytest.raises(InputError, match="summarise must be a function"):
            memory.consolidate("a model")


@pytest.mark.parametrize("failure", [lambda: 1 / 0, lambda: " ", lambda: ["text"]])
@on_one_store
def test_a_failing_summarise_keeps_the_finished_work(text_only, failure):
    def summarise(records):
        return failure() if records[0].thread == "offsite" else "Done."

    with pytest.raises(ModelError, match="summarise failed on thread 'offsite'"):
        talk(text_only).consolidate(summarise)

    assert set(episodes(text_only)) == {"invoices"}
    text_only.consolidate()
    assert episodes(text_only)["invoices"].text == "Done."
    assert set(episodes(text_only)) >= set(THREADS)


CHANGES = {
    "delete": lambda memory: memory.delete(CAUSE),
    "delete by filter": lambda memory: memory.delete(where={"actor": "Ana"}),
    "update": lambda memory: memory.update(CAUSE, text="Redacted."),
    "add": lambda memory: memory.add("Redacted.", id=CAUSE),
    "add_many": lambda memory: memory.add_many([{"text": "Redacted.", "id": CAUSE}]),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_source_takes_its_words_from_every_summary(summarised, connect, change):
    assert "Zanzibar" in summarised.search("Zanzibar").hits[0].text

    CHANGES[change](connect())

    assert mentions(summarised, "Zanzibar") == []
    assert "Zanzibar" not in everything(summarised.search("Zanzibar").hits)
    assert set(episodes(summarised)) == {"invoices", "offsite"}


@pytest.mark.parametrize("field", [{"actor": "Eve"}, {"thread": "other"}, {"metadata": {"a": 1}}])
@on_one_store
def test_any_field_counts_as_an_edit(summarised, field):
    summarised.update(CAUSE, **field)

    assert set(episodes(summarised)) == {"invoices", "offsite"}


def test_other_writes_leave_the_episodes(summarised):
    old = episodes(summarised)
    talk(summarised.for_tenant("ben")).delete(CAUSE)
    summarised.delete(summarised.add("Said later", thread="overcharge"))
    summarised.update(CAUSE, actor="Ana")
    talk(summarised)

    assert episodes(summarised) == old


@on_one_store
def test_a_thread_that_is_gone_loses_its_episode(summarised):
    assert summarised.delete(where={"thread": "offsite"}) == 2

    assert summarised.consolidate() == []
    assert set(episodes(summarised)) == {"overcharge", "invoices", None}


def test_delete_counts_the_summaries_that_match_its_filter(summarised):
    early = {"time": {"$lt": "2026-03-02"}}

    assert summarised.count(where=early) == summarised.delete(where=early) == 6


@on_one_store
def test_a_changed_episode_takes_its_topic(summarised):
    id = episodes(summarised)["overcharge"].id
    summarised.update(id, text="Billing charged customers twice, and we refunded the invoices.")
    assert mentions(summarised, "Zanzibar") == [CAUSE]
    assert summarised.consolidate() == [episodes(summarised)[None].id]

    assert summarised.delete(id) == 1
    assert set(episodes(summarised)) == {"invoices", "offsite"}


@on_one_store
def test_an_episode_that_no_longer_names_its_sources_goes(summarised):
    summarised.update(episodes(summarised)["overcharge"].id, metadata={"sources": 3})

    assert mentions(summarised, "Zanzibar") == [CAUSE]


@on_one_store
def test_the_next_run_repairs_an_edit_by_a_release_without_episodes(summarised, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("retrieval.writing.writes._hooked", lambda *arguments: arguments[-1])
        summarised.delete(CAUSE)
    assert len(mentions(summarised, "Zanzibar")) == 2

    with pytest.raises(ModelError):
        summarised.consolidate(lambda records: None)

    assert mentions(summarised, "Zanzibar") == []


def test_a_copy_keeps_the_episodes_that_still_hold(summarised):
    summarised.add("Said later", thread="overcharge")
    records = [asdict(record) for record in summarised.records()]
    copy, edited = summarised.for_tenant("copy"), summarised.for_tenant("edited")

    copy.add_many(records)
    copy.add_many(records)
    edited.add_many(each for each in records if each["id"] != CAUSE)

    assert copy.records() == summarised.records()
    assert set(episodes(edited)) == {"invoices", "offsite"}
    edited.add_many(records)
    assert edited.records() == summarised.records()


def test_another_model_keeps_the_episodes(summarised):
    old = episodes(summarised)

    summarised.reembed(lambda texts: [vector[:200] for vector in embed(texts)])

    assert summarised.consolidate() == []
    assert episodes(summarised) == old


@pytest.mark.parametrize(("change", "method"), [("delete", "delete"), ("update", "swap_each")])
@on_one_store
def test_a_crash_loses_the_summaries_and_not_the_source(summarised, monkeypatch, change, method):
    before(monkeypatch, summarised, method, lambda: 1 / 0)

    with pytest.raises(ZeroDivisionError):
        CHANGES[change](summarised)

    assert mentions(summarised, "Zanzibar") == [CAUSE]


@pytest.mark.parametrize("had_episodes", [False, True])
@pytest.mark.parametrize(
    ("change", "method"), [("delete by filter", "delete"), ("update", "swap_each"), ("add", "put")]
)
def test_a_run_in_the_middle_of_a_change(connect, monkeypatch, change, method, had_episodes):
    memory, other, seen = talk(connect(embedder=None)), connect(embedder=None), []
    if had_episodes:
        other.consolidate(everything)

    def consolidate():
        other.consolidate(everything)
        seen.extend(mentions(other, "Zanzibar"))

    before(monkeypatch, memory, method, consolidate)
    CHANGES[change](memory)

    assert len(seen) == 3
    assert mentions(memory, "Zanzibar") == []
    assert set(episodes(memory)) == {"invoices", "offsite"}


def test_a_change_while_a_summary_is_being_made(text_only, connect):
    other = connect(embedder=None)

    def summarise(records):
        if "Zanzibar" in everything(records):
            other.delete(CAUSE)
        return everything(records)

    written = talk(text_only).consolidate(summarise)

    assert mentions(text_only, "Zanzibar") == []
    assert written == [episodes(text_only)[thread].id for thread in ("invoices", "offsite")]


@pytest.mark.parametrize("had_episodes", [False, True])
def test_a_change_just_before_a_summary_is_written(text_only, connect, monkeypatch, had_episodes):
    if had_episodes:
        text_only.add("Earlier", thread="earlier")
        text_only.consolidate()
    other = talk(connect(embedder=None))
    before(monkeypatch, text_only, "put", lambda: other.delete(CAUSE))

    written = text_only.consolidate()

    assert mentions(text_only, "Zanzibar") == []
    assert written == [episodes(text_only)[thread].id for thread in ("invoices", "offsite")]


@on_one_store
def test_a_thread_with_more_ids_than_metadata_holds(text_only):
    turns = [
        {"id": f"{n:0990}", "text": "Okay.", "thread": "long", "time": "2026-01-01"}
        for n in range(300)
    ]
    turns[-1]["text"] = "We moved the launch to May."
    ids = text_only.add_many(turns)
    (id,) = text_only.consolidate()
    text_only.add("Said later", thread="long", time="2026-01-02")
    copy = text_only.for_tenant("copy")
    copy.add_many(map(asdict, text_only.records()))

    cited = copy.get(id).metadata
    assert cited["records"] == 300
    assert ids[-1] in cited["sources"]
    assert ids[-2] not in cited["sources"]
    copy.delete(ids[-2])
    assert copy.get(id) is None


@on_one_store
def test_a_tenant_without_episodes_pays_two_look_ups(text_only, monkeypatch):
    store, asked = operations_of(text_only).backend.store, []
    select = store.select
    monkeypatch.setattr(store, "select", lambda *a, **k: asked.append(k) or select(*a, **k))

    id = text_only.add("New")
    assert asked == []
    text_only.delete(id)
    assert [each["limit"] for each in asked] == [1, 1, 1]  # the first is for `replaces`


@pytest.mark.parametrize(
    "bad", [{"sentences": 0}, {"max_topic_size": 5000}, {"topic_similarity": 2}]
)
def test_bad_settings_are_refused(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        EpisodeSettings(**bad)


def summary_of(memory, *turns):
    memory.add_many({"actor": actor, "text": text, "thread": "chat"} for actor, text in turns)
    (id,) = memory.consolidate()
    return memory.get(id).text.splitlines()


ADVICE = (
    "A cycling tour is a fine holiday! Most cycling tours cover 60 km a day. Book 3 nights ahead "
    "on a summer tour. Padded shorts make cycling in France far more pleasant."
)


@on_one_store
@pytest.mark.parametrize(("user", "assistant"), [("human", "ai"), ("Noa", "gpt-4o")])
def test_a_chat_with_an_assistant_is_summarised_by_what_the_user_said(memory, user, assistant):
    said = ["We cycle to Nantes in July.", "I'm diabetic.", "Pia joins us."]
    turns = [turn for text in said for turn in ((user, text), (assistant, ADVICE))]

    lines = summary_of(
        memory,
        ("system", "You are a travel agent for cycling tours in France since 1999."),
        *turns,
        (user, "Thanks a lot, those are great tips!"),
        (assistant, "I booked the ferry for 2 July."),
    )

    done = f"{assistant}: I booked the ferry for 2 July."
    assert lines == [*(f"{user}: {text}" for text in said), done]


@on_one_store
def test_if_the_user_only_asked_it_has_the_question_and_the_answer(memory):
    first, *rest = summary_of(memory, ("user", "How far can one cycle?"), ("assistant", ADVICE))

    assert first == "user: How far can one cycle?"
    assert "assistant: Most cycling tours cover 60 km a day." in rest
