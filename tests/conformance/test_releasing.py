"""What a successful call no longer needs is freed at once, without the garbage collector.

A reference cycle would hold an outdated index, deleted text included, until a full collection.
In a process that runs for long, those are rare.
"""

import gc
from weakref import WeakSet

import pytest

from executors.stores.table.records import RecordTable
from tests.conformance.matrix import on_each_database
from tests.toy_models import OLD

RECORDS = 100


@pytest.fixture
def tables(monkeypatch):
    """The tables of records that exist, while the garbage collector is off."""
    existing, initialise = WeakSet(), RecordTable.__init__

    def noting(table, **options):
        existing.add(table)
        initialise(table, **options)

    monkeypatch.setattr(RecordTable, "__init__", noting)
    gc.disable()
    yield existing
    gc.enable()


def write(memory, count):
    memory.add_many(
        {"id": str(number), "text": f"Kettle {number} broke", "actor": "Bo", "thread": "tea"}
        for number in range(count)
    )


def test_no_read_keeps_an_outdated_index(connect, tables):
    memory = connect(embedder=OLD, cache=True)
    for _ in range(2):
        write(memory, RECORDS)
        memory.search("what did Bo say of the kettle yesterday?")
        memory.search("kettle", timeout=60)
        memory.as_viewer("ana").context("which kettle broke?")
        memory.related("The kettle works")

        assert len(tables) <= 1


@on_each_database
def test_rewrites_do_not_swell_the_index(text_only, tables):
    write(text_only, 10 * RECORDS)
    sizes = []
    for _ in range(12):
        text_only.search("kettle")
        sizes.append(max(map(len, tables)))
        write(text_only, RECORDS // 2)

    assert max(sizes) <= 13 * RECORDS  # a quarter more, and the write that passed that
    assert sizes.count(10 * RECORDS) <= 3  # most searches catch up, and do not load again
