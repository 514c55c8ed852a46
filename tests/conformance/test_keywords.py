"""A record's keywords are searched like its words, and are never its text."""

import pytest

from retrieval import Embedder, InputError
from tests.conformance.matrix import on_each_search_path, on_one_store

WAVES = "Caught three waves at dawn"


def found(memory, question, **options):
    return [hit.id for hit in memory.search(question, **options).hits]


@on_each_search_path
def test_keywords_are_searched_until_they_are_removed(text_only):
    text_only.add(WAVES, id="a", keywords=["surfing", "Water sport", "surfing"])
    text_only.add("Paid the gas bill", id="b")

    (hit,) = text_only.search("which sports?").hits
    context = text_only.context("which sports?").text

    assert (hit.text, hit.passage, hit.keywords) == (WAVES, WAVES, ("surfing", "Water sport"))
    assert WAVES in context
    assert "surfing" not in context
    text_only.update("a", keywords=None)
    assert (found(text_only, "which sports?"), text_only.get("a").keywords) == ([], ())


@on_each_search_path
def test_a_filter_tests_each_keyword(text_only):
    lists = {"both": ["sea", "café"], "one": ["sea"], "none": []}
    text_only.add_many({"id": id, "text": WAVES, "keywords": each} for id, each in lists.items())

    for test, expected in [
        ("café", ["both"]),
        ({"$in": ["sea", "air"]}, ["both", "one"]),
        ({"$ne": "café"}, ["none", "one"]),
        ({"$lt": "d"}, ["both"]),
        ({"$exists": False}, ["none"]),
        (None, ["none"]),
    ]:
        where = {"keywords": test}
        assert [record.id for record in text_only.records(where=where)] == expected
        assert sorted(found(text_only, "waves", where=where, diversity=0)) == expected


@on_one_store
def test_new_keywords_need_no_embedding(connect):
    embedded = []
    memory = connect(embedder=Embedder("e", lambda x: embedded.extend(x) or [[1, 0]] * len(x)))
    memory.add(WAVES, id="a", keywords=["sea"])
    before = embedded.copy()

    assert memory.update("a", keywords=["sport"]).to_dict()["keywords"] == ["sport"]
    assert embedded == before
    assert WAVES in embedded


@on_one_store
@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"keywords": "surfing"}, "keywords must be a list of strings"),
        ({"keywords": ["surfing", " "]}, "each of keywords must be text that is not blank"),
        ({"keywords": ["k"] * 101}, "keywords has 101 items; the limit is 100"),
        ({"replaces": [7]}, "each of replaces must be text"),
        ({"replaces": ["a"] * 1001}, "the limit is 1,000"),
    ],
)
def test_a_bad_list_is_explained(text_only, fields, cause):
    with pytest.raises(InputError, match=cause):
        text_only.add(WAVES, **fields)
