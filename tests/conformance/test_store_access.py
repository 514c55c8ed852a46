"""What the stores themselves do about access, below the checks that `Memory` makes first."""

from itertools import product

import pytest

from executors.stores.base import TimeOrder
from planner.fields import ACCESS_NAMES
from planner.filters import Filter, having
from planner.visibility import MAX_GROUPS, Viewer
from retrieval import InputError
from tests.conformance.matrix import on, on_each_database, on_each_search_path
from tests.toy_models import finish, store_of

PRIVATE = {"visibility": "private"}
ACCESSES = [
    {},
    PRIVATE,
    {"visibility": "group", "audience": ["ops"]},
    {"visibility": "room", "audience": ["ana", '😀"']},
]


@on("sqlite", "mongodb", "motor", "sharded")
def test_a_record_that_is_hidden_at_the_last_moment_is_not_replaced(text_only, monkeypatch):
    store, ana = store_of(text_only), text_only.as_viewer("ana", groups=["ops"])
    text_only.add_many({"id": id, "text": "old", **ACCESSES[2]} for id in "bc")
    (row,) = finish(text_only, store.select("default", having("id", "$eq", "c")))
    hidden = row._replace(audience='["dev"]', revision=row.revision + 1)

    def hide_and_put(*arguments, **options):
        monkeypatch.undo()
        yield from store.put("default", [hidden])
        yield from store.put(*arguments, **options)

    monkeypatch.setattr(store, "put", hide_and_put)
    with pytest.raises(InputError, match=r"^this id cannot be used: choose another, or give none$"):
        ana.add_many({"id": id, "text": "new"} for id in "abcd")

    assert {each.id: each.text for each in text_only.records()} == {"b": "old", "c": "old"}
    ana.add_many({"id": id, "text": "new"} for id in "ab")
    assert [each.text for each in text_only.records()] == ["new", "new", "old"]


def filled(memory):
    for writer in (memory, memory.as_viewer("ana"), memory.as_viewer("ben")):
        writer.add_many({"text": "entry", **access} for access in ACCESSES)
    return memory.records()


def access_filters():
    values = {"visibility": ["public", "room"], "audience": ["ops", '😀"'], "owner": ["ana", "x"]}
    for name in ACCESS_NAMES:
        first, second = values[name]
        tests = [*product(("$eq", "$ne"), (first, second, None))]
        tests += product(("$in", "$nin"), ([], [second, None]))
        if name != "visibility":
            tests += [("$exists", True), ("$exists", False), ("$gt", "b")]
        yield from ({name: dict([test])} for test in tests)


@on_each_search_path
def test_filters_on_access_mean_the_same_on_every_path(text_only):
    records = filled(text_only)
    for where in access_filters():
        matching = [each.id for each in records if Filter.parse(where).matches(each)]
        response = text_only.search("entry", where=where, k=20, mode="direct", diversity=0)
        assert sorted(hit.id for hit in response.hits) == matching, where
        assert [each.id for each in text_only.records(where=where)] == matching, where
        assert text_only.count(where=where) == len(matching), where


@on_each_database
@pytest.mark.parametrize("others", [0, MAX_GROUPS - 1])
def test_a_viewers_filter_selects_counts_and_deletes_what_they_see(text_only, others):
    store, records = store_of(text_only), filled(text_only)
    viewer = Viewer.of("ana", ["ops", *map(str, range(others))])
    seen = [x.id for x in records if viewer.sees(x.visibility, x.audience, x.owner)]
    assert len(seen) == 7

    by_id = finish(text_only, store.select("default", viewer.filter))
    by_time = finish(text_only, store.select_by_time("default", viewer.filter, TimeOrder(True), 20))

    assert [row.id for row in by_id] == [row.id for row in by_time] == seen
    assert finish(text_only, store.count("default", viewer.filter)) == 7
    assert finish(text_only, store.delete("default", viewer.filter)) == 7
    assert [each.id for each in text_only.records()] == [x.id for x in records if x.id not in seen]
