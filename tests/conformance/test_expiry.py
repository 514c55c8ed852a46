"""An expired record is in no read, and a purge erases it."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from retrieval import InputError, NotFoundError
from tests.conformance.matrix import (
    on_each_database,
    on_each_search_path,
    on_each_write_path,
    on_one_store,
)
from tests.toy_models import NEW, OLD, finish, makers, store_of, stored_rows

START = datetime(2026, 5, 4, 12, tzinfo=UTC)
HOUR = timedelta(hours=1)
CODE = "4471X"  # with a letter that no id or timing has
SECRET = f"The door code is {CODE}"


class Clock:
    def __init__(self):
        self.time = START

    def __call__(self):
        return self.time


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def memory(connect, clock):
    return connect(embedder=OLD, clock=clock)


def ids(records):
    return [record.id for record in records]


def everything_read(memory):
    question = "what is the door code?"
    fixed = {"now": START, "as_of": START + HOUR / 2}  # so that only the expiry can empty the cache
    return repr(
        [
            memory.get("secret"),
            memory.records(),
            memory.history("door"),
            memory.history(id="old"),
            memory.search(question, **fixed).to_dict(),
            memory.search("what did Bo ask about the entrance?", **fixed).to_dict(),
            memory.search("what is the latest note?", **fixed).to_dict(),
            memory.search_many([question]),
            memory.context(question, **fixed),
            memory.related("The door code has changed"),
            memory.check("The door code is easy."),
            memory.profile(),
            memory.working_set.records(),
        ]
    )


@on_each_search_path
def test_a_record_leaves_every_read_at_the_moment_that_it_expires(memory, clock):
    memory.add("The door code is 1234", id="old", key="door", time=START - HOUR)
    memory.add("How do we get through the entrance?", actor="Bo", thread="flat")
    memory.add(SECRET, id="secret", actor="user", thread="flat", key="door", expires=HOUR)
    memory.add(f"I prefer the door code {CODE}", actor="user", expires=START + HOUR)
    memory.working_set.pin("secret")
    memory.consolidate()

    clock.time = START + HOUR - timedelta(milliseconds=1)
    assert SECRET in everything_read(memory)
    assert memory.count() == 5

    clock.time = START + HOUR
    assert CODE not in everything_read(memory)
    assert (memory.count(), memory.count(where={"key": "door"})) == (2, 1)
    best = memory.search("what is the door code?").hits[0]
    assert (best.id, best.superseded) == ("old", False)


@on_each_search_path
def test_searches_agree_with_a_tenant_whose_expired_records_are_purged(memory, clock):
    chance, purged = random.Random(5), memory.for_tenant("purged")
    for step in range(16):
        fields = {
            "id": f"r{chance.randrange(14)}",
            "key": chance.choice([None, "a", "b"]),
            "thread": chance.choice([None, "t"]),
            "expires": chance.choice([None, -HOUR, HOUR, 3 * HOUR, 6 * HOUR]),
        }
        seen = []
        clock.time += chance.choice([HOUR / 60, HOUR])
        for each in (memory, purged):
            each.add(f"note {step}", **fields)
            purged.purge()
            hits = each.search("note", k=50, diversity=0).hits
            seen.append(({hit.id: hit.superseded for hit in hits}, each.count()))
        assert seen[0] == seen[1]


@on_each_database
def test_pages_are_full_though_records_between_have_expired(memory):
    memory.add_many(
        {"id": f"r{n:02}", "text": "note", "expires": HOUR if n % 4 == 3 else -HOUR}
        for n in range(20)
    )

    assert ids(memory.records(limit=3)) == ["r03", "r07", "r11"]
    assert ids(memory.records(limit=3, after="r11")) == ["r15", "r19"]


@on_each_search_path
def test_a_filter_can_test_the_expiry(memory):
    expiries = {"never": None, "soon": HOUR, "later": "2026-06-01"}
    memory.add_many({"id": id, "text": "note", "expires": each} for id, each in expiries.items())

    for test, expected in [
        ({"$lt": "2026-05-05"}, ["soon"]),
        ({"$exists": True}, ["later", "soon"]),
        ({"$ne": "2026-06-01"}, ["never", "soon"]),
        (None, ["never"]),
    ]:
        where = {"expires": test}
        assert ids(memory.records(where=where)) == expected
        assert sorted(ids(memory.search("note", where=where, diversity=0).hits)) == expected


@on_each_search_path
def test_another_client_can_extend_an_expiry(memory, connect, clock):
    memory.add(SECRET, id="a", expires=HOUR, time="2020-01-01")
    assert memory.search("door code").hits

    extended = connect(embedder=OLD, clock=clock).update("a", expires=3 * HOUR)
    clock.time += 2 * HOUR

    (hit,) = memory.search("door code").hits
    assert hit.expires == extended.expires == START + 3 * HOUR
    assert hit.to_dict()["expires"] == "2026-05-04T15:00:00+00:00"
    assert "expires" not in memory.update("a", expires=None).to_dict()


@on_each_search_path
def test_a_clock_that_was_wrong_has_lost_nothing(memory, clock):
    memory.add(SECRET, id="a", expires=HOUR)
    clock.time += 1000 * HOUR
    assert not memory.search("door code", now=START).hits

    clock.time = START

    assert ids(memory.search("door code", now=START).hits) == ["a"]


@on_each_write_path
def test_a_purge_erases_the_expired_records_with_their_summaries(memory, clock):
    memory.add(SECRET, id="a", thread="flat", expires=HOUR)
    memory.add("The bins go out on Monday", id="b", thread="flat", expires=9 * HOUR)
    memory.for_tenant("other").add("note", id="c", expires=HOUR)
    memory.consolidate()
    memory.working_set.pin("a")
    assert memory.purge() == 0
    clock.time += HOUR

    assert finish(memory, store_of(memory).tenants(clock.time)) == {"default": 2, "other": 1}
    assert memory.purge() == 2

    assert set(stored_rows(memory)) == {("default", "b"), ("other", "c")}
    memory.add("A new record with the old id", id="a")
    assert memory.working_set.records() == []


@on_one_store
def test_a_thread_is_summarised_again_without_what_has_expired(memory, clock):
    memory.add(SECRET, thread="flat", expires=HOUR)
    memory.add("The bins go out on Monday", thread="flat")
    memory.consolidate()
    clock.time += HOUR

    (episode,) = map(memory.get, memory.consolidate())

    assert ("bins" in episode.text, CODE in episode.text, episode.expires) == (True, False, None)


@on_one_store
def test_giving_a_record_an_expiry_removes_what_was_derived_from_it(memory):
    memory.add("Ana Lopez met Karl Weiss in Oslo", id="a", thread="trip")
    (episode,) = memory.consolidate()
    memory.graph.extract()
    assert memory.graph.edges()

    memory.update("a", expires=HOUR)
    memory.graph.extract()

    assert (memory.get(episode), memory.graph.edges()) == (None, [])


@on_each_database
@pytest.mark.parametrize("given", ["one by one", "together", "afterwards"])
def test_an_expiry_in_the_middle_of_a_chain_revives_nothing(memory, clock, given):
    expiries = {"a": None, "b": HOUR, "c": 2 * HOUR, "d": None}
    chain = [
        {"id": id, "text": f"office {id}", "expires": expiries[id], "replaces": list(old)}
        for id, old in zip("abcd", ["", "a", "b", "c"], strict=True)
    ]
    if given == "together":
        memory.add_many(chain)
    for each in chain if given != "together" else ():
        memory.add(**each | ({"expires": None} if given == "afterwards" else {}))
    for id in "bc" if given == "afterwards" else ():
        memory.update(id, expires=expiries[id])

    for _ in range(2):
        clock.time += HOUR
        assert [hit.id for hit in memory.search("office").hits if not hit.superseded] == ["d"]


@on_one_store
def test_nor_does_it_after_the_oldest_record_is_kept_for_longer(memory, clock):
    memory.add("office a", id="a", expires=HOUR)
    memory.add("office b", id="b", expires=2 * HOUR, replaces=["a"])
    memory.add("office c", id="c", replaces=["b"])

    memory.update("a", expires=None)
    clock.time += 2 * HOUR

    assert [hit.id for hit in memory.search("office").hits if not hit.superseded] == ["c"]


@on_each_database
@pytest.mark.parametrize("many", [False, True])
def test_a_new_record_inherits_nothing_from_an_expired_one_with_its_id(memory, clock, many):
    memory.add("home is Leeds", id="home", expires=HOUR)
    memory.working_set.pin("home")
    memory.add("home is Oslo", replaces=["home"])
    clock.time += HOUR

    new = {"text": "home is Porto", "id": "home"}
    memory.add_many([new]) if many else memory.add(**new)

    assert [hit.superseded for hit in memory.search("home").hits] == [False, False]
    assert memory.working_set.records() == []


@on_one_store
def test_a_chain_whose_records_expire_in_turn_does_not_grow(memory, clock):
    replaced = []
    for _ in range(5):
        clock.time += HOUR / 60
        replaced = [memory.add("status", replaces=replaced, expires=HOUR)]

    assert max(len(record.replaces) for record in memory.records()) == 1


@on_one_store
def test_an_expired_record_cannot_be_changed_but_can_be_deleted(memory):
    memory.add(SECRET, id="a", expires=-HOUR)

    for attempt in (
        lambda: memory.update("a", expires=None),
        lambda: memory.add("new", replaces=["a"]),
        lambda: memory.working_set.pin("a"),
    ):
        with pytest.raises(NotFoundError):
            attempt()
    memory.delete("a")
    assert not stored_rows(memory)


@on_one_store
def test_reembed_leaves_no_old_vector_on_an_expired_record(memory):
    memory.add_many([{"text": SECRET, "expires": -HOUR}, {"text": "note"}])

    memory.reembed(NEW)

    assert makers(memory) == {"new"}


@on_one_store
@pytest.mark.parametrize("expires", [30, "tomorrow", timedelta.max, ""])
def test_a_bad_expiry_is_explained(memory, expires):
    with pytest.raises(InputError, match="expires must be a timedelta, or a time like"):
        memory.add("note", expires=expires)
