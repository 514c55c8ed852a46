"""The index's masks against `Filter.matches`, which tests one record at a time."""

from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from executors import Record
from executors.stores.index.filtering import FilterIndex
from executors.stores.rows import Row
from executors.stores.table.records import RecordTable, unpacked
from planner import Filter

IDS = st.sampled_from("abcdef")
NAMES = st.sampled_from(["Ana", "Bo", "é"])
TIMES = st.integers(1, 3).map(lambda day: datetime(2026, 3, day, tzinfo=UTC))
ORDERED = NAMES | st.sampled_from([0, 1, 1.0, 1.5, 2**53, 2**53 + 1, -(10**400)])
SCALARS = ORDERED | st.booleans() | st.none()
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.fixed_dictionaries({"y": inner})
)
RECORDS = st.builds(
    Record,
    id=IDS,
    text=st.just("note"),
    kind=NAMES,
    time=TIMES,
    actor=st.none() | NAMES,
    source=st.none() | NAMES,
    metadata=st.dictionaries(st.sampled_from("xz"), VALUES),
)


def conditions(paths, ordered, equal):
    tests = (
        st.tuples(st.sampled_from(["$gt", "$gte", "$lt", "$lte"]), ordered)
        | st.tuples(st.sampled_from(["$eq", "$ne"]), equal)
        | st.tuples(st.sampled_from(["$in", "$nin"]), st.lists(equal, max_size=3))
        | st.tuples(st.just("$exists"), st.booleans())
    )
    return st.builds(lambda path, test: {path: dict([test])}, st.sampled_from(paths), tests)


FILTERS = st.recursive(
    conditions(["metadata.x", "metadata.x.y", "metadata.z"], ORDERED, SCALARS)
    | conditions(["id", "actor", "kind", "source"], NAMES | IDS, NAMES | IDS | st.none())
    | conditions(["time"], TIMES, TIMES | st.none()),
    lambda inner: st.dictionaries(
        st.sampled_from(["$and", "$or"]), st.lists(inner, min_size=1, max_size=3), min_size=1
    ),
    max_leaves=4,
).map(Filter.parse)


def masked_and_matching(table, index, where):
    rows = table.row_of.values()
    matching = [row for row in rows if where.matches(unpacked(table.stored[row]).record())]
    return index.mask(where).nonzero()[0].tolist(), sorted(matching)


@settings(max_examples=80)
@given(st.lists(RECORDS | IDS, min_size=1, max_size=10), st.lists(FILTERS, min_size=2, max_size=4))
def test_a_mask_has_the_matching_records_after_any_writes(writes, filters):
    index = FilterIndex(table := RecordTable(compact=True))
    for number, write in enumerate(writes):
        id = write if isinstance(write, str) else write.id
        removed = table.remove({id} & table.row_of.keys())
        table.add([] if isinstance(write, str) else [Row.of(write, number, None)])
        index.note_change(removed)

        for where in filters[number % 2 :]:  # so that some fields fall behind the others
            masked, matching = masked_and_matching(table, index, where)
            assert masked == matching


def test_ranges_hold_while_many_values_come_and_go():
    index = FilterIndex(table := RecordTable(compact=True))
    where = Filter.parse({"metadata.n": {"$gt": 40, "$lte": 2500}})
    time = datetime(2026, 3, 1, tzinfo=UTC)

    for added, removed in [(range(0, 4400, 2), []), (range(1, 99, 2), range(0, 600, 4)), ([7], [])]:
        emptied = table.remove(filter(table.row_of.__contains__, map(str, [*removed, *added])))
        records = (
            Record(id=str(n), text="x", kind="k", time=time, metadata={"n": n}) for n in added
        )
        table.add([Row.of(record, 0, None) for record in records])
        index.note_change(emptied)

        masked, matching = masked_and_matching(table, index, where)
        assert masked == matching != []
