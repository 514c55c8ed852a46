"""The names that were found in each record, and the edges that follow from them. Pure."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from executors.stores.rows import Row
from retrieval.grammar.edges import EdgeKind, Key

_REACH = 3  # a name is linked to this many before it, so that edges grow in step with names
_STRONGEST = 0.35  # any more, and names that merely share a record push the best matches down
_LEADS_NOWHERE = 0.1  # the weight where neither name is in any other record


class NameList(NamedTuple):
    """The names in one record, as it was when it had this fingerprint."""

    fingerprint: str
    names: tuple[str, ...]


MentionChanges = Mapping[str, NameList | None]  # by the record's id; None removes one


def fingerprint(row: Row) -> str:
    content = [row.text, row.title, row.actor, *[row.expires] * (row.expires is not None)]
    content += [row.visibility] * (row.visibility is not None)  # so hiding a record changes it
    return xxh3_64_hexdigest(json.dumps(content).encode())


class Mentions:
    def __init__(self) -> None:
        self.by_record: dict[str, NameList] = {}
        self.sources: dict[Key, set[str]] = {}  # the ids of each edge's records
        self._holders: Counter[str] = Counter()  # how many records have each name
        self._edges_of: dict[str, set[Key]] = {}

    def weight(self, key: Key) -> float | None:
        """A link tells more the more records share it, and less the commoner its names are."""
        if key not in self.sources:
            return None
        if (commonness := max(map(self._commonness, key.names))) == 1:
            return _LEADS_NOWHERE
        return round(_STRONGEST * float(min(2 * len(self.sources[key]) / commonness, 1) ** 0.5), 3)

    def update(self, changed: MentionChanges) -> set[Key]:
        """Returns the edges whose weights may have changed."""
        touched: set[Key] = set()
        before: dict[str, int] = {}
        for id, new in changed.items():
            old = self.by_record.pop(id, None)
            for name in (*(old.names if old else ()), *(new.names if new else ())):
                before.setdefault(name, self._commonness(name))
            if old:
                touched.update(self._remove(id, old))
            if new:
                touched.update(self._add(id, new))
        for name, commonness in before.items():
            if commonness != self._commonness(name):
                touched.update(self._edges_of.get(name, ()))
        return touched

    def _commonness(self, name: str) -> int:
        """Rounded down to a power of two, so that a common name's edges are seldom reweighed."""
        return 1 << self._holders[name].bit_length() >> 1

    def _add(self, id: str, mention: NameList) -> Iterator[Key]:
        self.by_record[id] = mention
        self._holders.update(mention.names)
        for key in _edges(mention.names):
            self.sources.setdefault(key, set()).add(id)
            for name in key.names:
                self._edges_of.setdefault(name, set()).add(key)
            yield key

    def _remove(self, id: str, mention: NameList) -> Iterator[Key]:
        for key in _edges(mention.names):
            self.sources[key].remove(id)
            if not self.sources[key]:
                del self.sources[key]
                for name in key.names:
                    self._edges_of[name].remove(key)
            yield key
        for name in mention.names:
            self._holders[name] -= 1
            if not self._holders[name]:
                del self._holders[name]
                self._edges_of.pop(name, None)


def _edges(names: tuple[str, ...]) -> set[Key]:
    """Each name is linked to the first, which is most often the subject, and to those near it."""
    return {
        Key(EdgeKind.OBJECT_TO_OBJECT, (min(name, other), max(name, other)))
        for at, name in enumerate(names[1:], 1)
        for other in (names[0], *names[max(at - _REACH, 0) : at])
    }
