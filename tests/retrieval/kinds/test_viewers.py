"""What is derived from records shows a viewer nothing of those that are hidden from them."""

import json

import pytest

from executors.drivers.steps import run
from retrieval import InputError, NotFoundError, Settings
from retrieval.backend.visible_state import visible_state
from retrieval.browsing import list_records, surroundings, versions_with_key
from retrieval.kinds.registry import KINDS
from retrieval.memory import operations_of
from retrieval.writing.drafts import KINDS_PREFIXES
from tests.conformance import conftest as stores

on_one_store = pytest.mark.parametrize("connect", [stores.sqlite], indirect=True)
on_both = pytest.mark.parametrize("connect", [stores.sqlite, stores.mongodb], indirect=True)

PRIVATE, OPS = {"visibility": "private"}, {"visibility": "group", "audience": ["ops"]}
HIDINGS = {
    "update": lambda viewer, id: viewer.update(id, **PRIVATE),
    "correct": lambda viewer, id: viewer.correct(id, **OPS),
    "add": lambda viewer, id: viewer.add(**fields_of(viewer.get(id)), **PRIVATE),
}


def fields_of(record):
    return {name: getattr(record, name) for name in ("id", "text", "time", "thread")}


@pytest.fixture
def team(connect):
    """The tenant's owner, Ana and Cy of ops, and Bo."""
    memory = connect(embedder=None, settings=Settings(working_set=2))
    ana, cy = (memory.as_viewer(name, groups=["ops"]) for name in ("ana", "cy"))
    return memory, ana, cy, memory.as_viewer("bo")


def say(viewer, word, threads=("billing", "invoices"), **access):
    for thread in threads:
        text = f"Marek sent the {word} invoices to {word} twice on Monday."
        viewer.add(text, id=f"{word}-{thread}", thread=thread, time="2026-03-01", **access)


def episodes(viewer):
    return viewer.records(where={"kind": "episode"})


def words_in(value):
    return {word for word in ("Atlas", "Osprey", "Zanzibar", "Quokka") if word in repr(value)}


def ids(records):
    return [record.id for record in records]


def store_of(viewer):
    return operations_of(viewer).store


@on_both
def test_each_audience_gets_summaries_of_its_own_records(team):
    memory, ana, cy, bo = team
    say(bo, "Atlas")
    memory.consolidate()
    public = episodes(bo)
    say(ana, "Osprey", **OPS)
    say(ana, "Zanzibar", **PRIVATE)
    say(cy, "Quokka", **PRIVATE)

    assert len(memory.consolidate()) == 9  # for each access, two threads and their topic

    assert episodes(bo) == public
    assert words_in(episodes(ana)) == {"Atlas", "Osprey", "Zanzibar"}
    assert words_in(episodes(cy)) == {"Atlas", "Osprey", "Quokka"}
    assert all(len(words_in(each)) == 1 for each in episodes(memory))
    assert words_in(bo.context("what has been going on with the invoices?")) == {"Atlas"}
    assert [each.consolidate() for each in team] == [[]] * 4


@on_one_store
def test_a_viewers_run_reads_and_counts_only_what_they_see_and_harms_nothing(team):
    memory, ana, cy, bo = team
    say(ana, "Zanzibar", **PRIVATE)
    say(ana, "Osprey", **OPS)
    ana.consolidate()
    theirs, read = episodes(memory), []
    say(ana, "Atlas")
    ana.update("Atlas-billing", replaces=["Zanzibar-billing"])

    written = bo.consolidate(lambda records: read.extend(records) or "The invoices went twice.")

    assert words_in(read) == {"Atlas"}
    assert sorted(written) == ids(episodes(bo))
    assert [each for each in episodes(memory) if each.id not in written] == theirs
    assert {each.owner for each in episodes(cy)} == {None}
    assert memory.consolidate() == []


@on_one_store
@pytest.mark.parametrize("hide", HIDINGS.values(), ids=HIDINGS)
def test_what_was_derived_from_a_record_goes_when_it_is_hidden(team, hide):
    memory, ana, _, bo = team
    say(bo, "Atlas")
    say(ana, "Zanzibar", ["billing"])
    memory.consolidate()
    memory.graph.extract()
    bo.working_set.pin("Zanzibar-billing")

    def seen():
        asked = bo.context("what has been going on with Marek?"), bo.search("who knows Marek?")
        derived = episodes(bo), bo.graph.edges(), bo.working_set.records()
        return [*asked, *derived, bo.graph.neighbours("Marek"), run(visible_state(store_of(bo)))]

    assert all("Zanzibar" in words_in(each) for each in seen())

    hide(ana, "Zanzibar-billing")

    assert words_in(seen()) == {"Atlas"}
    memory.consolidate()
    assert memory.graph.extract() == 0
    assert words_in(seen()) == {"Atlas"}


@on_one_store
def test_a_summary_goes_when_its_source_has_another_audience_or_owner(team):
    memory, ana, cy, _ = team
    say(ana, "Osprey", ["billing"], **OPS)
    say(memory, "Zanzibar", ["billing"], **PRIVATE)
    assert len(memory.consolidate()) == 2
    assert words_in(episodes(cy)) == {"Osprey"}

    ana.update("Osprey-billing", audience=["sales"])
    assert episodes(cy) == []

    say(ana, "Quokka", ["billing"], **PRIVATE)
    ana.consolidate()
    memory.add(**fields_of(ana.get("Quokka-billing")), **PRIVATE)
    assert episodes(ana) == []


@on_one_store
def test_a_record_hidden_during_a_run_reaches_no_shared_result(team):
    memory, ana, _, bo = team
    say(bo, "Atlas", ["billing"])
    say(ana, "Zanzibar", ["invoices"])
    say(ana, "Quokka", ["billing"])

    def summarise(records):
        ana.update("Zanzibar-invoices", **PRIVATE)
        return " ".join(each.text for each in records)

    def names(record):
        ana.update("Quokka-billing", **PRIVATE)
        return ["Marek", *words_in(record)]

    memory.consolidate(summarise)
    assert words_in(episodes(bo)) == {"Atlas", "Quokka"}
    memory.graph.extract(names)
    assert words_in(bo.graph.edges()) == {"Atlas"}


@on_one_store
def test_an_episodes_text_can_be_edited_but_not_who_sees_it(team):
    memory, ana, _, bo = team
    say(ana, "Zanzibar", ["billing"], **PRIVATE)
    (id,) = ana.consolidate()

    for viewer in (ana, memory):
        with pytest.raises(InputError, match="cannot be set"):
            viewer.update(id, visibility="public")
    ana.update(id, text="They went twice")
    assert (ana.get(id).text, bo.get(id)) == ("They went twice", None)

    for guess in (id, id[:-4] + "0000"):  # the answer does not tell which exists
        with pytest.raises(InputError, match=r"records\[0\]: this id cannot be used"):
            bo.add_many([{"text": "A guess", "id": guess}])


@on_both
def test_everyone_extracts_the_same_edges_from_the_public_records(team):
    memory, ana, _, bo = team
    say(bo, "Atlas")
    say(ana, "Osprey", **OPS)
    say(ana, "Zanzibar", **PRIVATE)

    assert [each.graph.extract() for each in (ana, bo, memory)] == [2, 0, 0]
    assert words_in(memory.graph.edges()) == {"Atlas"}

    ana.update("Osprey-billing", visibility="public")
    assert bo.graph.extract() == 1
    assert words_in(bo.graph.edges()) == {"Atlas", "Osprey"}


@on_one_store
def test_a_shared_edge_leads_only_to_visible_records(team):
    _, ana, _, bo = team
    ana.add("Atlas ships in Zanzibar", **PRIVATE)
    bo.add("Atlas ships in May")
    edge = {"edge_kind": "agent_to_object", "subject_id": "Marek", "token_id": "Atlas"}
    ana.graph.apply([{"op": "set_identity_edge_weight", **edge, "new_weight": 0.9}])

    assert len(ana.search("what does Marek work on?").hits) == 2
    assert words_in(bo.search("what does Marek work on?").to_dict()) == {"Atlas"}


@on_one_store
def test_the_shared_kinds_hold_only_public_records(team, tmp_path):
    memory, ana, _, bo = team
    bound = ana.principles.set("team", "honesty", fact_type="bound", l1="Never lie")
    option = "~option:" + ana.options.create("Restart the server", b"restart").id
    experience = "~experience:full:" + ana.values.add_experience("The retry hid a race")
    before = memory.records()
    path = tmp_path / "records.jsonl"

    for id in (bound, option, experience, "~value:full_0:1"):
        path.write_text(json.dumps({"id": id, "text": "Zanzibar", **PRIVATE}))
        with pytest.raises(InputError, match="cannot be set"):
            ana.add("Zanzibar", id=id, **OPS)
        with pytest.raises(InputError, match=r"line 1.*cannot be set"):
            memory.import_files([path])
    for id in (bound, option, experience):
        with pytest.raises(InputError, match="cannot be set"):
            ana.update(id, **PRIVATE)

    assert bo.records() == before
    assert {each.owner for each in before} == {"ana"}


def test_every_kinds_prefix_is_guarded():
    assert set(KINDS_PREFIXES) == {each.prefix for kind in KINDS for each in kind.records}


@on_one_store
def test_a_hidden_record_of_a_reserved_kind_is_no_part_of_that_kind(team):
    _, ana, _, bo = team
    bo.principles.set("team", "honesty", fact_type="bound", l1="Never lie")
    bo.options.create("Restart the server", b"restart")

    def seen():
        plans = [bo.plan(each).kinds for each in ("give me a recap", "what have we learnt?")]
        context = bo.context("how should I restart the server?").text
        return plans, context, bo.principles.health(), bo.options.list(), bo.values.list_values()

    before = seen()
    for kind in KINDS.record_kinds:
        ana.add("Restart the server in Zanzibar", kind=kind, metadata={"payload": "x"}, **PRIVATE)

    assert seen() == before


@on_both
@pytest.mark.parametrize("actor", [None, "user"])
def test_the_profile_is_the_viewers_own(team, actor):
    memory, ana, _, bo = team
    vegan = ana.add("I am vegan.", actor=actor)
    asthma = ana.add("I have asthma.", actor=actor, **PRIVATE)
    leeds = bo.add("I live in Leeds.", actor=actor)
    assert (ids(ana.profile()), ids(bo.profile())) == ([asthma, vegan], [leeds])

    nurse = bo.add("I am a nurse.", actor="Ana")
    assert ids(ana.profile()) == ids(memory.profile(asker="ana")) == [nurse, asthma, vegan]
    assert (ids(bo.profile()), ids(bo.profile(asker="ana"))) == ([leeds], [nurse, vegan])

    text = bo.context("what should I cook?", profile=True).text
    assert "Leeds" in text
    assert "vegan" not in text


@on_one_store
def test_a_hidden_record_outdates_nothing_in_a_profile(team):
    _, ana, _, bo = team
    leeds = bo.add("I live in Leeds.", actor="bo")
    porto = ana.add("We relocated to Porto.", actor="bo", replaces=[leeds], **PRIVATE)

    assert (ids(ana.profile(asker="bo")), ids(bo.profile())) == ([porto], [leeds])


@on_both
def test_each_viewer_has_a_working_set_and_a_delete_reaches_them_all(team):
    memory, ana, _, bo = team
    for id in "abc":
        memory.add(f"note {id}", id=id, thread="notes")
    (episode,) = memory.consolidate()
    memory.working_set.pin("a")
    ana.working_set.pin("a", "b")
    bo.working_set.pin("c", episode)

    def sets():
        return [ids(each.working_set.records()) for each in team]

    assert sets() == [["a"], ["a", "b"], [], ["c", episode]]
    assert "note b" in ana.context("weather").text
    assert "note b" not in memory.context("weather").text

    bo.delete("a")
    memory.add("another note", id="a")
    assert memory.consolidate() == [episode]
    assert sets() == [[], ["b"], [], ["c"]]

    bo.delete(where={"text": "note b"})
    memory.add("another note", id="b")
    ana.working_set.pin("c")
    bo.working_set.clear()
    assert sets() == [[], ["c"], [], []]


@on_one_store
def test_a_hidden_record_cannot_be_pinned_and_takes_up_no_room(team):
    _, ana, _, bo = team
    ana.add_many({"text": f"note {id}", "id": id} for id in "abc")
    bo.working_set.pin("a", "b")
    ana.update("a", **PRIVATE)

    with pytest.raises(NotFoundError):
        bo.working_set.pin("a")
    bo.working_set.pin("c")

    assert ids(bo.working_set.records()) == ["c", "b"]


@on_one_store
def test_a_delete_by_id_makes_no_more_reads_with_more_viewers(team, monkeypatch):
    memory, *_ = team
    added = memory.add_many({"text": f"note {n}"} for n in range(60))
    store, calls = operations_of(memory).backend.store, []
    monkeypatch.setattr("retrieval.backend.working_set.BATCH", 2)
    for name in ("select", "count", "read_state"):
        read = getattr(store, name)
        monkeypatch.setattr(store, name, lambda *a, f=read, **k: calls.append(f) or f(*a, **k))

    def reads_with(viewers):
        for n in viewers:
            memory.as_viewer(f"viewer {n}").working_set.pin(added[n])
        calls.clear()
        memory.delete(added[viewers[0]])
        return len(calls)

    assert reads_with(range(2)) == reads_with(range(2, 60))


@on_one_store
def test_a_viewer_sees_the_shared_state_and_their_own_set(team):
    memory, ana, _, bo = team
    say(bo, "Atlas")
    say(ana, "Zanzibar", **PRIVATE)
    memory.consolidate()
    memory.graph.extract()
    ana.principles.set("team", "honesty", fact_type="bound", l1="Never lie", profile_type="ethics")
    memory.working_set.pin("Zanzibar-billing")
    ana.working_set.pin("Zanzibar-invoices")
    bo.working_set.pin("Atlas-billing")

    state = run(visible_state(store_of(bo)))

    shown = {"graph.names", "graph.tick", "principles.profiles", "working_set"}
    assert {namespace for namespace, _ in state} == shown
    assert words_in(state) == {"Atlas"}
    assert run(visible_state(store_of(memory))).keys() > state.keys()


@on_one_store
def test_folding_counts_only_the_visible_copies(team):
    _, ana, _, bo = team
    for day, access in enumerate([{}, {}, PRIVATE], 1):
        ana.add("The backup is done", time=f"2026-03-0{day}", **access)

    assert 'count="3"' in ana.context("is the backup done?").text
    assert 'count="2"' in bo.context("is the backup done?").text


@on_both
def test_related_check_and_browsing_name_no_hidden_record(team):
    _, ana, _, bo = team
    place = {"thread": "office", "key": "office"}
    first = ana.add("The office is in Leeds", **place)
    ana.add("The office is in Zanzibar", id="Zanzibar", **place, **PRIVATE)
    last = ana.add("The office is in Quokka", replaces=["Zanzibar"], **place, **PRIVATE)
    ana.correct(last, text="The office is in Porto", visibility="public")
    ana.add("The office is in Osprey", id="Osprey", replaces=[last], **place, **OPS)

    def seen(viewer):
        store = store_of(viewer)
        return (
            viewer.related("The office is in Rome"),
            [each.to_dict() for each in viewer.check("Our office is in Porto.")],
            viewer.history(id=first),
            run(versions_with_key(store, "office")),
            run(list_records(store)),
            run(surroundings(store, last, 5)),
        )

    assert all(map(words_in, seen(ana)))
    assert not words_in(seen(bo))
    related, _, history, _, _, around = seen(bo)
    assert (ids(related), ids(history), ids(around.before)) == ([last], [first, last], [first])
    assert (around.superseded, around.corrected) == (False, False)
