"""What a viewer sees and may change. test_hidden_records.py tries every path on random data."""

import pytest

from retrieval import Cache, InputError, NotFoundError
from retrieval.integrations.tools import Tools
from tests.conformance.matrix import on_each_database, on_each_search_path, on_one_store


def ids(records):
    return sorted(each.id for each in records)


@pytest.fixture
def ana(text_only):
    return text_only.as_viewer("ana", groups=["ops", "lobby"])


@pytest.fixture
def bo(text_only):
    return text_only.as_viewer("bo", groups=["sales"])


@on_each_search_path
def test_a_viewer_sees_public_records_their_groups_and_their_own(text_only, ana, bo):
    bo.add("kettle rota", id="public")
    bo.add("kettle budget", id="ops", visibility="group", audience=["hr", "ops"])
    bo.add("kettle noise", id="lobby", visibility="room", audience=["lobby"])
    bo.add("kettle deal", id="sales", visibility="group", audience=["sales", "ana"])
    bo.add("kettle diary", id="bo", visibility="private")
    ana.add("kettle notes", id="ana", visibility="private")
    text_only.add("kettle audit", id="nobody", visibility="private")

    for memory, expected in (
        (ana, ["ana", "lobby", "ops", "public"]),
        (bo, ["bo", "public", "sales"]),
        (text_only.as_viewer("ops"), ["public"]),
        (text_only, ["ana", "bo", "lobby", "nobody", "ops", "public", "sales"]),
    ):
        assert ids(memory.search("kettle").hits) == ids(memory.records()) == expected
        assert memory.count() == len(expected)


@on_each_search_path
def test_hidden_records_do_not_crowd_out_a_visible_one(memory):
    memory.as_viewer("bo").add_many([{"text": "green tea", "visibility": "private"}] * 200)
    memory.add_many([{"text": "oolong"}, {"text": "tea is in the tin behind the flour"}])

    assert len(memory.as_viewer("ana").search("green tea", k=2).hits) == 2


@on_each_search_path
def test_a_change_of_access_takes_effect_at_once_in_every_client(connect):
    writer, ana = connect(embedder=None).as_viewer("bo"), connect(embedder=None).as_viewer("ana")
    writer.add("kettle rota", id="1", actor="Bo")
    writer.add("kettle diary", id="2", visibility="private")
    assert ids(ana.search("kettle").hits) == ["1"]

    writer.update("1", visibility="private")
    assert ids(ana.search("kettle").hits) == []
    writer.update("2", visibility=None)
    assert ids(ana.search("kettle").hits) == ["2"]


@on_one_store
def test_the_cache_keeps_viewers_apart_even_if_they_give_one_asker(connect):
    memory = connect(cache=Cache(semantic=0))
    memory.add("locker is 12", visibility="group", audience=["ops"])
    memory.as_viewer("ana", groups=["ops"]).search("what is the locker number?", asker="ana")

    for question in ("what is the locker number?", "locker number"):
        assert memory.as_viewer("ana").search(question, asker="ana").hits == ()
    again = memory.as_viewer("ana", groups=("ops", "ops"))
    assert again.search("what is the locker number?").cache == "hit"


@on_one_store
def test_the_viewer_is_the_asker(text_only, ana, bo):
    text_only.add_many(
        {"text": f"I live in {city}", "actor": actor}
        for actor, city in (("ana", "Porto"), ("bo", "Leeds"))
    )

    assert [each.search("where do I live?").hits[0].actor for each in (ana, bo)] == ["ana", "bo"]
    assert ana.search("where do I live?", asker="bo").hits[0].actor == "bo"


@on_one_store
def test_a_hidden_word_neither_blocks_nor_suggests_a_spelling(ana, bo):
    bo.add("the recieve log, and the zeppelin", visibility="private")
    ana.add("we receive parcels on Mondays", id="1")

    assert ids(ana.search("recieve").hits) == ["1"]
    assert "zeppelin" not in ana.search("zepelin").explain()


@on_each_database
def test_the_owner_is_the_viewer_who_wrote_it(text_only, ana, bo):
    ana.add("one", id="1")
    ana.add_many([{"text": "two", "id": "2"}])
    text_only.add("three", id="3")

    assert bo.update("1", text="uno").owner == "ana"
    assert [each.owner for each in text_only.records()] == ["ana", "ana", None]
    assert ids(bo.records(where={"owner": "ana"})) == ["1", "2"]
    assert bo.update("2", visibility="private").owner == "bo"
    assert ana.get("2") is None
    for forge in (lambda: bo.add("x", owner="ana"), lambda: bo.update("1", owner="bo")):
        with pytest.raises(InputError, match="owner cannot be given"):
            forge()


@on_each_database
def test_a_viewer_cannot_change_replace_or_delete_a_hidden_record(text_only, ana, bo):
    bo.add("diary", id="hidden", visibility="private", thread="t")
    before = text_only.get("hidden")

    for id in ("hidden", "absent"):
        for change in (ana.update, ana.correct):
            with pytest.raises(NotFoundError, match=f"^there is no record with id '{id}'$"):
                change(id, text="mine")
        with pytest.raises(NotFoundError, match="there is no record with that id"):
            ana.add("mine", replaces=[id])
        assert ana.delete(id) == 0
    assert ana.delete(where={"thread": "t"}) == 0
    with pytest.raises(InputError, match="this id cannot be used"):
        ana.add("mine", id="hidden")
    with pytest.raises(InputError, match=r"records\[1\]: this id cannot be used"):
        ana.add_many([{"text": "fine"}, {"text": "mine", "id": "hidden"}])

    assert text_only.records() == [before]


@on_one_store
def test_a_viewer_purges_only_what_they_saw(text_only, ana, bo):
    for viewer in (ana, bo):
        viewer.add("old", visibility="private", expires="2001-01-01")

    assert [each.purge() for each in (ana, ana, text_only)] == [1, 0, 1]


@on_one_store
def test_a_viewer_stays_a_viewer(text_only, ana):
    text_only.for_tenant("other").add("diary", visibility="private")

    assert ana.for_tenant("other").count() == 0
    for escape in (lambda: ana.as_viewer("bo"), ana.drop_tenant, lambda: ana.reembed(None)):
        with pytest.raises(InputError, match="a viewer cannot"):
            escape()
    ana.close()
    assert text_only.count() == 0


@on_each_search_path
def test_a_hidden_record_supersedes_only_for_those_who_see_it(text_only, ana, bo):
    text_only.add("demo room is 3A", id="keyed", key="room", time="2026-01-01")
    text_only.add("demo day is Monday", id="linked", time="2026-01-01")
    bo.add("7C now", key="room", replaces=["linked"], visibility="private")

    def superseded(viewer):
        return ids(hit for hit in viewer.search("demo").hits if hit.superseded)

    assert (superseded(ana), superseded(bo)) == ([], ["keyed", "linked"])


@on_each_database
def test_a_hidden_id_in_replaces_is_not_shown_and_survives_an_edit(text_only, ana, bo):
    bo.add("draft", id="draft", visibility="private")
    bo.add("older", id="older")
    bo.add("final plan", id="final", replaces=["draft", "older"])

    assert ana.get("final").replaces == ana.search("final plan").hits[0].replaces == ("older",)
    assert ana.correct("final", text="last plan").replaces == ("older",)
    assert ana.correct("final", replaces=None).replaces == ()
    assert "draft" not in repr(ana.history(id="final"))
    assert bo.get("final").replaces == ("draft",)
    with pytest.raises(NotFoundError):
        ana.update("final", replaces=["draft"])


@on_one_store
def test_a_circle_through_a_hidden_record_is_refused_without_its_id(ana, bo):
    bo.add("a", id="a")
    bo.add("b", id="secret", replaces=["a"], visibility="private")
    bo.add("c", id="c", replaces=["secret"])

    with pytest.raises(InputError, match="circle") as raised:
        ana.update("a", replaces=["c"])
    assert "secret" not in str(raised.value)


@on_each_database
@pytest.mark.parametrize("share", ["update", "correct"])
def test_sharing_a_record_does_not_share_what_it_said_before(ana, bo, share):
    bo.add("rude draft", id="1", visibility="private")
    bo.correct("1", text="second draft")
    getattr(bo, share)("1", text="polite note", visibility="public")
    ana.correct("1", text="very polite note")

    assert [each.text for each in ana.history(id="1")] == ["polite note", "very polite note"]
    assert bo.history(id="1")[0].text == "rude draft"


@on_one_store
def test_an_audience_lasts_while_the_record_is_for_groups_or_rooms(ana):
    ana.add("plan", id="1", visibility="group", audience=["ops"])

    assert ana.update("1", text="plans").audience == ("ops",)
    assert ana.update("1", visibility="room").audience == ("ops",)
    assert ana.update("1", visibility="private").audience == ()
    with pytest.raises(InputError, match="needs an audience"):
        ana.update("1", visibility="group")


@on_each_search_path
def test_public_is_a_value_like_the_others_in_a_filter(ana):
    ana.add("tea", id="public", visibility="public")
    ana.add("tea time", id="private", visibility="private")

    for test, expected in (("public", ["public"]), ({"$ne": "public"}, ["private"])):
        where = {"visibility": test}
        assert ids(ana.records(where=where)) == expected
        assert ids(ana.search("tea", where=where).hits) == expected
    assert ana.get("public").visibility == "public"
    assert "visibility" not in ana.get("public").to_dict()


@on_one_store
@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda m: m.add("x", visibility="Private"), "one of public, group, room, private"),
        (lambda m: m.add("x", visibility="group"), "needs an audience"),
        (lambda m: m.add("x", audience=["ops"]), "an audience needs visibility"),
        (lambda m: m.add("x", visibility="private", audience=["bo"]), "an audience needs"),
        (lambda m: m.add("x", visibility="group", audience="ops"), "a list of strings"),
        (lambda m: m.count(where={"visibility": "secret"}), "one of public"),
        (lambda m: m.count(where={"visibility": {"$exists": True}}), "cannot be tested"),
        (lambda m: m.as_viewer(None), "name is missing"),
        (lambda m: m.as_viewer(" "), "not blank"),
        (lambda m: m.as_viewer("ana", groups="ops"), "a list of names"),
        (lambda m: m.as_viewer("ana", groups=map(str, range(10**9))), "at most 1,000"),
    ],
)
def test_a_mistake_is_named(text_only, mistake, message):
    with pytest.raises(InputError, match=message):
        mistake(text_only)

    assert text_only.count() == 0


@on_each_search_path
@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ({"$exists": True}, ["both"]),
        ({"$gte": "s"}, []),
        ({"$lt": "s"}, ["both"]),
        ({"$in": ["secret"]}, []),
        ({"$ne": "secret"}, ["both", "older", "one"]),
        (None, ["older", "one"]),
    ],
)
def test_a_filter_on_replaces_sees_no_hidden_id(ana, bo, test, expected):
    bo.add("plan a", id="secret", visibility="private")
    bo.add("plan b", id="older")
    bo.add("plan c", id="one", replaces=["secret"])
    bo.add("plan d", id="both", replaces=["secret", "older"])
    where = {"$or": [{"replaces": test}, {"kind": "other"}]}

    assert ids(ana.records(where=where)) == ids(ana.search("plan", where=where).hits) == expected
    assert ids(ana.search_many(["plan c", "plan"], where=where)[1].hits) == expected
    assert ana.count(where=where) == ana.delete(where=where) == len(expected)


@on_one_store
def test_a_filter_on_replaces_is_shown_as_it_was_asked(text_only, ana):
    ana.add("tea", id="old")
    ana.add("more tea", replaces=["old"])

    for test in ("x", "y", {"$exists": False}):  # the first two select the same ids
        where = {"replaces": test}
        notes = ana.search("coffee", where=where).notes
        assert "replaces" in str(notes)
        assert notes == text_only.search("coffee", where=where).notes


@on_one_store
@pytest.mark.parametrize("field", ["text", "title", "source"])
def test_what_is_written_in_private_stays_out_of_shared_versions(ana, bo, field):
    ana.add("first", id="note", title="first", source="first")
    ana.correct("note", visibility="private")
    ana.update("note", **{field: "SECRET"})
    ana.correct("note", **{field: "last"}, visibility="public")

    assert [getattr(each, field) for each in bo.history(id="note")] == ["first", "last"]
    assert [getattr(each, field) for each in ana.history(id="note")] == ["first", "SECRET", "last"]


@on_each_search_path
@pytest.mark.parametrize("actor", [None, "user"])
@pytest.mark.parametrize(
    ("question", "hers", "his"),
    [
        ("where do I live?", "I live in Leeds", "I live in Porto"),
        ("what is my locker number?", "My locker number is 12", "My locker number is now 40"),
        ("which editor do I prefer?", "The user prefers the editor Vim", "User prefers editor Zed"),
    ],
)
def test_i_is_the_viewer_who_wrote_a_record(ana, bo, actor, question, hers, his):
    ana.add(hers, actor=actor, time="2026-01-01")
    bo.add(his, actor=actor, time="2026-02-01")

    for viewer, own in ((ana, hers), (bo, his)):
        response = viewer.search(question)
        assert response.hits[0].text == own
        assert "later" not in str([response.notes, response.hits[0].why])


@on_one_store
def test_a_colleagues_note_answers_unless_it_is_about_themselves(ana, bo):
    bo.add("The guest wifi password is otter", id="wifi")
    bo.add("My locker number is 40")

    assert ana.search("what guest wifi password do I use?").hits[0].id == "wifi"
    assert ana.search("what is my locker number?").coverage != "direct"
    assert bo.search("what is my locker number?").coverage == "direct"
    assert 'owner="bo"' in ana.context("locker number").text


@on_one_store
def test_remember_does_not_take_a_colleagues_record_for_a_repeat(ana, bo):
    old = ana.add("I live in Leeds", time="2020-01-01")
    his = bo.add("I live in Porto")

    Tools(ana).call("remember", {"text": "I live in Porto", "replaces": [old]})

    assert [each.text for each in ana.profile()] == ["I live in Porto"]
    assert bo.get(his).replaces == ()
