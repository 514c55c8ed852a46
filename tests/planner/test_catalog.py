import copy
import pickle
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planner import Catalog, InputError, PassKind, Request, plan

ACTORS = ["Ana", "ana", "Ana Silva", "ANA SILVA", "Ana Lee", "Jean-Luc", "Jean Luc", "Bo Li", "?"]
KEYS = ["ana", "ana silva", "ana lee", "jean", "jean luc", "bo", "bo li", "nobody"]


@given(st.lists(st.sampled_from(ACTORS)))
def test_adding_actors_one_by_one_equals_building_at_once(actors):
    grown = Catalog()
    for actor in actors:
        before, names = grown, dict(grown.actors_by_name)
        grown = grown.extended(actors=[actor])
        assert before.actors_by_name == names
    whole = Catalog(actors=actors)

    assert (grown, hash(grown), grown.digest) == (whole, hash(whole), whole.digest)
    assert grown.actors_by_name == whole.actors_by_name
    assert set(grown.first_names) == set(whole.first_names)
    assert list(map(grown.actors_named, KEYS)) == list(map(whole.actors_named, KEYS))


def test_a_first_name_stands_for_an_actor_until_another_shares_it():
    one = Catalog(actors=["Ana Silva"])
    assert one.actors_named("ana") == ("Ana Silva",)
    assert one.extended(actors=["Ana Lee"]).actors_named("ana") == ()
    assert one.extended(actors=["Ana"]).actors_named("ana") == ("Ana",)


def test_adding_threads_one_by_one_equals_building_at_once():
    threads = [f"t{number}" for number in range(50)]
    versions = [Catalog()]
    for thread in threads:
        versions.append(versions[-1].extended(threads=[thread, "t0"]))

    for count, grown in enumerate(versions):
        whole = Catalog(threads=threads[:count])
        assert (grown, hash(grown), len(grown.threads)) == (whole, hash(whole), count)
        assert pickle.loads(pickle.dumps(grown)) == whole
    assert plan(Request("What broke in t49?"), versions[-1]).reading.threads == ("t49",)


def test_an_extended_catalog_has_names_that_work_as_frozensets():
    threads = {f"t{number}" for number in range(9)}
    catalog = Catalog(actors=["Ana Lee"], threads=threads).extended(actors=["Bo"], threads=["new"])
    pairs = [
        (catalog.actors, frozenset({"Ana Lee", "Bo"})),
        (catalog.first_names, frozenset({"ana", "bo"})),
        (catalog.threads, frozenset({*threads, "new"})),
    ]

    for names, plain in pairs:
        assert names | {"x"} == names.union(["x"]) == plain | {"x"}
        assert names.issubset(plain)
        assert names.copy() == copy.deepcopy(names) == plain
        assert not hasattr(names, "add")


def test_catalogs_with_the_same_actors_share_their_tables():
    catalog = Catalog(actors=["Bo"])
    others = [replace(catalog, threads=["a"]), catalog.extended(threads=["a"])]
    for other in (*others, catalog.without(PassKind.VECTOR)):
        assert other.actors_by_name is catalog.actors_by_name


@pytest.mark.parametrize("field", ["actors", "threads"])
def test_one_name_is_refused_in_place_of_a_collection(field):
    with pytest.raises(InputError, match=f"{field} must be a collection of names"):
        Catalog().extended(**{field: "Bo"})


def test_a_grown_catalog_has_the_methods_of_sets_and_can_be_inspected():
    threads = Catalog(threads=[str(number) for number in range(9)]).extended(threads=["9"]).threads

    assert threads.intersection({"0", "9", "10"}) == {"0", "9"}
    assert not hasattr(threads, "__name__")
    assert pickle.loads(pickle.dumps(threads)) == threads
