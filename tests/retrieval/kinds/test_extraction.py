"""`memory.graph.extract`, and how its edges follow their records."""

import asyncio
import random
import secrets

import pytest

from executors.drivers.steps import call, run
from retrieval import AsyncMemory, InputError, Memory, ModelError
from retrieval.memory import operations_of
from tests.retrieval.kinds.test_graph import decaying, removing, setting
from tests.retrieval.writing.test_forgetting import in_process

LEADS, LIVES = "Ximena leads Kestrel", "These days Ximena lives in Cork"
EDGE = {"edge_kind": "object_to_object", "subject_id": "Kestrel", "object_id": "Ximena"}


def cited(memory):
    return {(edge.subject_id, edge.object_id): edge.sources for edge in memory.graph.edges()}


def names(memory):
    return {name for pair in cited(memory) for name in pair}


def test_edges_cite_their_records_and_go_with_the_last(text_only, connect):
    text_only.add_many([{"id": "a", "text": LEADS}, {"id": "b", "text": LIVES}])
    assert text_only.graph.extract() == 2
    text_only.add("We showed Kestrel to Ximena", id="c")
    assert (text_only.graph.extract(), text_only.graph.extract()) == (1, 0)
    other = connect(embedder=None)
    assert cited(other) == {("Kestrel", "Ximena"): ("a", "c"), ("Cork", "Ximena"): ("b",)}

    other.delete("a")
    assert cited(text_only)["Kestrel", "Ximena"] == ("c",)
    other.delete(where={"id": {"$in": ["b", "c"]}})
    assert (cited(text_only), text_only.graph.tick()) == ({}, 0)


def test_a_rewritten_record_loses_its_edges_until_it_is_read_again(text_only):
    text_only.add(LEADS, id="a")
    text_only.graph.extract()
    text_only.update("a", metadata={"seen": True})
    assert names(text_only) == {"Kestrel", "Ximena"}

    text_only.update("a", text=LIVES)
    assert names(text_only) == set()
    text_only.graph.extract()
    assert names(text_only) == {"Cork", "Ximena"}
    text_only.add("Nothing to tell", id="a")
    assert names(text_only) == set()


def test_a_record_deleted_while_its_names_are_sought_leaves_no_edge(text_only, connect):
    text_only.add(LEADS)
    other = connect(embedder=None)

    with pytest.MonkeyPatch.context() as patch:
        store = operations_of(text_only).backend.store

        def overtaken(*arguments):
            patch.undo()
            yield from call(lambda: other.delete(where={"text": LEADS}))
            return (yield from store.edit_state(*arguments))

        patch.setattr(store, "edit_state", overtaken)
        text_only.graph.extract()

    assert cited(text_only) == {}


@pytest.mark.parametrize("extracted_before", [False, True])
def test_nor_does_one_that_is_read_just_as_it_is_deleted(connect, monkeypatch, extracted_before):
    ours, theirs = connect(embedder=None), connect(embedder=None)
    ours.add(LEADS, id="a")
    if extracted_before:
        ours.graph.extract()
    store = operations_of(ours).backend.store

    def overtaken(*arguments):
        monkeypatch.undo()
        assert (yield from call(theirs.graph.extract)) == 1
        return (yield from store.delete(*arguments))

    monkeypatch.setattr(store, "delete", overtaken)
    ours.delete("a")

    assert cited(theirs) == {}


@pytest.fixture
def notes():
    """For what no store has a part in."""
    with Memory(":memory:", embedder=None) as memory:
        yield memory


def test_the_next_extraction_removes_names_that_have_lost_their_record(notes):
    id = notes.add(LEADS)
    notes.graph.extract()
    run(operations_of(notes).store.delete([id]))  # without the write hooks
    assert cited(notes)

    notes.graph.extract()

    assert cited(notes) == {}


def test_a_deleted_records_names_leave_the_process_and_the_store(notes):
    halves = "Q" + secrets.token_hex(8), secrets.token_hex(8)
    id = notes.add(f"We gave {''.join(halves)} to Ximena")
    notes.graph.extract()
    assert len(notes.graph.neighbours("Ximena")) == len(notes.graph.edges()) == 1

    notes.delete(id)

    assert not in_process(notes, halves, "")
    assert run(operations_of(notes).backend.store.read_state("default", "graph.names")) == {}


@pytest.mark.parametrize(
    ("record", "found"),
    [
        ({"text": "Lunch with Ximena and Tobias Rehn"}, {"Ximena", "Tobias Rehn"}),
        ({"text": "Met Ximena in Cork. Bought maps there."}, {"Ximena", "Cork"}),
        ({"text": "Call Ximena about Kestrel's budget on Monday"}, {"Ximena", "Kestrel"}),
        ({"text": "Ximena and Tobias fixed ERR-4012"}, {"Ximena", "Tobias", "ERR-4012"}),
        ({"text": "It was opened by Ximena", "title": "Kestrel"}, {"Kestrel", "Ximena"}),
        ({"text": "I lead Kestrel", "actor": "Ximena"}, {"Kestrel", "Ximena"}),
        ({"text": "They shut Kestrel down", "actor": "Ximena"}, set()),
        ({"text": "I lead Kestrel", "actor": "user"}, set()),
    ],
)
def test_the_rules_find_names_and_not_every_capital(notes, record, found):
    notes.add(**record)

    notes.graph.extract()

    assert names(notes) == found


def test_edges_grow_in_step_with_a_records_names_and_skip_the_librarys_own(notes):
    notes.add("We thank " + ", ".join(f"Guest{n}" for n in range(500)), thread="speech")
    notes.consolidate()

    assert notes.graph.extract() == 1
    assert 39 <= len(notes.graph.edges()) <= 4 * 39


def test_a_function_finds_the_names_and_is_not_asked_twice(notes):
    notes.add_many({"id": id, "text": f"{id} needs redis"} for id in ("billing", "mail", "search"))
    asked = []

    def ends(record):
        asked.append(record.id)
        if asked == ["billing", "mail"]:
            raise TimeoutError("no reply")
        return [*record.text.split()[::2], "REDIS", "x" * 200]

    with pytest.raises(ModelError, match="'mail': TimeoutError: no reply"):
        notes.graph.extract(ends)
    assert notes.graph.extract(ends) == 2

    assert asked == ["billing", "mail", "mail", "search"]
    assert names(notes) == {"billing", "mail", "search", "redis"}


def test_an_async_memory_takes_an_async_function():
    async def words(record):
        return record.text.split()

    async def extracted():
        async with AsyncMemory(":memory:", embedder=None) as memory:
            await memory.add("mail redis")
            await memory.graph.extract(words)
            return await memory.graph.neighbours("mail")

    assert [each.name for each in asyncio.run(extracted())] == ["redis"]


@pytest.mark.parametrize("result", ["Ximena", None, [("Ximena", "Cork")]])
def test_what_is_not_a_function_or_a_list_of_names_is_refused(notes, result):
    notes.add(LEADS)

    with pytest.raises(InputError, match="names must be a function"):
        notes.graph.extract(["Ximena"])
    with pytest.raises(ModelError, match="a list of names"):
        notes.graph.extract(lambda record: result)


def test_a_patch_overrides_an_extracted_edge_and_outlives_its_record(notes):
    id = notes.add(LEADS)
    notes.graph.extract()
    extracted = notes.graph.edges()
    notes.graph.apply([decaying(1), removing(EDGE)])
    assert notes.graph.edges() == extracted

    notes.graph.apply([setting(EDGE, 0)])
    assert notes.graph.neighbours("Ximena") == []
    notes.graph.apply([removing(EDGE)])
    assert notes.graph.edges() == extracted

    notes.graph.apply([setting(EDGE, 0.9)])
    notes.delete(id)
    assert [(edge.weight, edge.sources) for edge in notes.graph.edges()] == [(0.9, ())]


def test_a_name_that_leads_to_few_other_records_is_the_strongest_link(notes):
    notes.add("Kestrel was started by Ximena in Europe with Tobias")
    notes.add(LIVES)
    notes.add_many({"text": f"It rained in Europe for {n} days"} for n in range(9))

    notes.graph.extract()

    assert [each.name for each in notes.graph.neighbours("Kestrel")] == [
        "Ximena",
        "Europe",
        "Tobias",
    ]


def test_a_graph_that_was_kept_up_equals_one_that_is_read_afresh(tmp_path):
    chance, people = random.Random(0), ["Ada", "Ben", "Cal", "Dot", "Eli", "Fay"]
    with Memory(tmp_path / "m.db", embedder=None) as memory:
        for step in range(120):
            id = str(chance.randrange(25))
            if chance.random() < 0.3:
                memory.delete(id)
            else:
                memory.add("We saw " + ", ".join(chance.sample(people, 3)), id=id)
            if step % 3 == 0:
                memory.graph.extract()
                memory.graph.neighbours("Ada")
        with Memory(tmp_path / "m.db", embedder=None) as fresh:
            assert cited(memory) == cited(fresh) != {}
            assert memory.graph.edges() == fresh.graph.edges()
            assert memory.graph.neighbours("Ada", 2) == fresh.graph.neighbours("Ada", 2)


def test_one_round_reaches_a_second_note_and_a_plain_answer_stays_direct(notes):
    notes.add_many({"text": text} for text in (LEADS, "The Leader was a film by Osk Varga"))
    answer = notes.add("Ximena has a flat in Cork")

    def why():
        hits = notes.search("where is the leader of Kestrel based?", mode="direct").hits
        return {hit.id: hit.why for hit in hits}

    assert answer not in why()
    plain = notes.search("who leads Kestrel?").coverage
    notes.graph.extract()

    assert "linked: Kestrel -> Ximena" in why()[answer]
    assert "linked: Leader" not in str(why())
    assert notes.search("who leads Kestrel?").coverage == plain == "direct"


@pytest.mark.parametrize(
    "constraint",
    [
        {"where": {"metadata.open": True}},
        {"as_of": "2024-06-01"},
        {"until": "2024-06-01"},
        {"since": "2024-01-01", "until": "2024-06-01"},
        {"since": "2023-06-01"},
        {"exact_evidence": True},
    ],
)
def test_a_constrained_search_follows_only_applied_edges(constraint):
    def account(**options):
        return memory.search("Kestrel", queries=["on Kestrel"], **options).explain().lower()

    with Memory(":memory:", embedder=None) as memory:
        shown = {"time": "2024-02-01", "metadata": {"open": True}, "source": "wiki"}
        memory.add_many({"text": text, **shown} for text in ("Kestrel is late", "Cork is wet"))
        hidden = "2023-01-01" if "since" in constraint else "2025-01-01"
        memory.add_many({"text": text, "time": hidden} for text in (LEADS, LIVES))
        memory.graph.extract()

        assert "kestrel -> ximena -> cork" in account()
        assert "ximena" not in account(**constraint)

        memory.graph.apply([setting(EDGE, 1)])
        assert "kestrel -> ximena" in account(**constraint)
        assert "-> cork" not in account(**constraint)

        memory.graph.apply([removing(EDGE)])
        assert "ximena" not in account(**constraint)
        assert "kestrel -> ximena -> cork" in account()
