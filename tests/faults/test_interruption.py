"""Ctrl-C in a search leaves a Memory that works."""

import itertools

from executors.stores.table.growing import Growing
from tests.faults.support import TOY


def test_an_index_that_is_interrupted_at_any_point_of_growing_is_not_used(connect, monkeypatch):
    memory, extend, left = connect(embedder=TOY), Growing.extend, 0

    def interrupting(self, values):
        nonlocal left
        if (left := left - 1) == 0:
            raise KeyboardInterrupt
        extend(self, values)

    def found():
        return {
            hit.id for hit in memory.search("note", k=99, where={"metadata.n": {"$gte": 0}}).hits
        }

    monkeypatch.setattr(Growing, "extend", interrupting)
    added = set()
    for point in itertools.count(1):
        added.add(memory.add("note", metadata={"n": point}))
        left = point
        try:
            found()
            break
        except KeyboardInterrupt:
            assert found() == added
    assert point > 10
