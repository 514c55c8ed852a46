"""The part of an index that one viewer may see."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from executors.arrays import Integers, Mask
from executors.stores.table.labels import Labels
from executors.stores.table.postings import Subset
from executors.stores.table.records import RecordTable
from planner.catalog import Catalog, useful_passes

_CATALOGUED = ("actor", "thread", "kind")
_COUNTED = (*_CATALOGUED, "title_key")


class Sight(NamedTuple):
    """Names and term statistics come from the visible rows, so hidden ones shape no search."""

    rows: Subset
    catalog: Catalog
    uses: Mapping[str, Integers]  # for each code of a label, how many visible rows have it

    @classmethod
    def empty(cls) -> "Sight":
        uses = dict.fromkeys(_COUNTED, np.zeros(0, np.int32))
        return cls(Subset(np.zeros(0, bool), 0, 0), Catalog(), uses)

    def updated(self, table: RecordTable, visible: Mask) -> "Sight":
        """Reads only the rows that have come or gone, since a row's columns never change."""
        was_visible = _padded(self.rows.mask, len(visible))
        changed = np.flatnonzero(visible != was_visible)
        signs = np.where(visible[changed], 1, -1).astype(np.int32)
        uses, catalog = {}, self.catalog
        for field in _COUNTED:
            labels = table.labels[field]
            before = _padded(self.uses[field], len(labels.names))
            uses[field] = after = before.copy()
            np.add.at(after, labels.codes.values[changed], signs)
            after[0] = 0  # which stands for no name
            if field in _CATALOGUED:
                catalog = _renamed(catalog, f"{field}s", labels, before > 0, after > 0)
        vectors = table.vectors.any_in(visible)
        passes = useful_passes(vectors, uses["title_key"].any(), uses["thread"].any())
        if passes != catalog.passes:
            catalog = replace(catalog, passes=passes)
        growth = table.lengths.values[changed].astype(np.int64).dot(signs)
        length = self.rows.total_length + int(growth)
        return Sight(Subset(visible, int(np.count_nonzero(visible)), length), catalog, uses)


def _renamed(catalog: Catalog, name: str, labels: Labels, before: Mask, after: Mask) -> Catalog:
    """The catalog with the names whose codes are in `after`. Indexing them all anew is costly."""

    def names(codes: Mask) -> frozenset[str]:
        return frozenset(filter(None, map(labels.names.__getitem__, np.flatnonzero(codes))))

    if np.array_equal(before, after):
        return catalog
    if name != "kinds" and before.any() and not (before & ~after).any():
        return catalog.extended(**{name: names(after & ~before)})
    return replace(catalog, **{name: names(after)})


def _padded(values: NDArray[Any], length: int) -> NDArray[Any]:
    return np.concatenate((values, np.zeros(length - len(values), values.dtype)))
