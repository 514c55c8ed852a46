"""The part of an index that one viewer may see."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from executors.arrays import Integers, Mask
from executors.stores.table.postings import Subset
from executors.stores.table.records import RecordTable
from planner.catalog import Catalog, useful_passes

_CATALOGUED = ("actor", "thread", "kind")


class Sight(NamedTuple):
    """Names and term statistics come from the visible rows, so hidden ones shape no search."""

    rows: Subset
    catalog: Catalog
    codes: dict[str, Integers]  # of the names in the catalog

    @classmethod
    def of(cls, table: RecordTable, visible: Mask, earlier: "Sight | None") -> "Sight":
        """`earlier` lends the names that have not changed, as those are costly to index."""
        codes = {field: _codes_in(table, field, visible) for field in _CATALOGUED}
        changes = {
            f"{field}s": frozenset(filter(None, map(table.labels[field].names.__getitem__, used)))
            for field, used in codes.items()
            if earlier is None or not np.array_equal(used, earlier.codes[field])
        }
        catalog = earlier.catalog if earlier else Catalog()
        titles = table.labels["title_key"].codes.values[visible].any()
        passes = useful_passes(table.vectors.any_in(visible), titles, len(codes["thread"]))
        if changes or passes != catalog.passes:
            catalog = replace(catalog, passes=passes, **changes)
        length = int(table.lengths.values[visible].sum(dtype=np.int64))
        return cls(Subset(visible, int(np.count_nonzero(visible)), length), catalog, codes)


def _codes_in(table: RecordTable, field: str, rows: Mask) -> Integers:
    uses = np.bincount(table.labels[field].codes.values[rows])
    return np.flatnonzero(uses[1:]) + 1  # code 0 stands for no name
