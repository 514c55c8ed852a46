"""Ids for a viewer's own copy of an imported record, such as `git:5e158ca@by-1f3a9c02`.

Files give every viewer the same ids, so a copy that others must not see has a suffix. It comes last
so that a note's sections still share a prefix. This is part of the stored format.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from xxhash import xxh3_64_hexdigest

from executors.drivers.steps import Steps, call
from executors.stores.rows import Row
from planner.checks import MAX_NAME_LENGTH
from planner.filters import Filter
from planner.visibility import Viewer
from retrieval.backend import TenantStore

_SUFFIX = re.compile(r"@by-[0-9a-f]{8}\Z")


def copy_id(id: str, viewer: Viewer | None) -> str:
    """The tenant's owner sees every record, and so needs no copies."""
    if id.endswith(suffix := _suffix(viewer)):
        return id
    fits = len(id + suffix) <= MAX_NAME_LENGTH
    return (id if fits else xxh3_64_hexdigest(id.encode())) + suffix


def may_continue(row: Row, viewer: Viewer | None, *, restricted: bool) -> bool:
    """Whether an import may take the row for its own, to change or delete it.

    One that is `restricted` leaves alone what others have stored.
    """
    if suffix := _SUFFIX.search(row.id):
        return suffix[0] == _suffix(viewer)
    return not (viewer and restricted) or row.owner == viewer.name


@dataclass(frozen=True)
class ContinuedRows(TenantStore):
    """The rows that an import may continue, under the ids that files give. Only for reading."""

    restricted: bool = False

    def with_ids(self, ids: Iterable[str]) -> Steps[list[Row]]:
        both = {each for id in ids for each in (id, copy_id(id, self.viewer))}
        return (yield from self._continued((yield from super().with_ids(both))))

    def scan(
        self,
        take: Callable[[list[Row]], object],
        where: Filter = Filter(),
        after: str | None = None,
    ) -> Steps[None]:
        def visit(page: list[Row]) -> Steps[None]:
            yield from call(take, (yield from self._continued(page)))

        return self.for_each_page(visit, where, after)

    def _continued(self, rows: list[Row]) -> Steps[list[Row]]:
        """A copy takes the place of the record that it copies."""
        rows = [x for x in rows if may_continue(x, self.viewer, restricted=self.restricted)]
        if not (suffix := _suffix(self.viewer)):
            return rows
        copies = yield from super().with_ids(row.id + suffix for row in rows)
        copied = {row.id.removesuffix(suffix) for row in copies}
        return [x._replace(id=x.id.removesuffix(suffix)) for x in rows if x.id not in copied]


def _suffix(viewer: Viewer | None) -> str:
    return f"@by-{xxh3_64_hexdigest(viewer.name.encode())[:8]}" if viewer else ""
