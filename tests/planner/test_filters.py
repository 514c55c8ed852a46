import pytest
from hypothesis import given
from hypothesis import strategies as st

from planner import Filter, InputError


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"actor": {"$regex": "B"}}, r"unknown operator '\$regex'"),
        ({"$not": {"actor": "Bo"}}, r"cannot filter on '\$not'"),
        ({"speaker": "Bo"}, "cannot filter on 'speaker'"),
        ({"tenant": "other"}, "cannot filter on 'tenant'"),
        ({"metadata": {"a": 1}}, "metadata.NAME"),
        ({"actor": {"$in": "Bo"}}, "must be a list"),
        ({"actor": 5}, "must be text"),
        ({"metadata.n": float("nan")}, "finite"),
        ({"time": {"$gt": "soon"}}, "ISO 8601"),
        ({"$or": []}, "none of them empty"),
        ({"$or": [{}]}, "none of them empty"),
        ("actor = Bo", "must be a mapping"),
    ],
)
def test_a_bad_filter_names_its_fault(where, message):
    with pytest.raises(InputError, match=message):
        Filter.parse(where)


def test_nesting_is_bounded():
    where = {"actor": "Bo"}
    for _ in range(2000):
        where = {"$and": [where]}

    with pytest.raises(InputError, match="nest"):
        Filter.parse(where)


def test_true_and_one_are_different_filters():
    assert Filter.parse({"metadata.x": True}) != Filter.parse({"metadata.x": 1})


def test_a_filter_reads_a_callers_own_mappings():
    where = Filter.parse({"time": {"$gte": "2026-03-09"}, "metadata.tags": "db"})
    record = {"time": "2026-03-09T10:00Z", "metadata": {"tags": ["db"]}}

    assert where.matches(record)
    assert not where.matches(record | {"time": "2026-03-08"})


KEYS = st.sampled_from(["$and", "$or", "$eq", "$in", "$gt", "$exists", "time", "id", "metadata.a"])
SOUP = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.datetimes(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(st.dictionaries(KEYS, SOUP, max_size=2))
def test_anything_is_refused_plainly_or_survives_a_round_trip(where):
    try:
        parsed = Filter.parse(where)
    except InputError:
        return
    assert Filter.parse(parsed.to_dict()) == parsed
