"""Finds the names in the records that the graph has not read yet, and stores them.

All viewers share one graph, so only public records are read.
"""

from collections.abc import Awaitable, Callable, Iterable

from executors.drivers.steps import AwaitableError, Steps, call
from executors.errors import ModelError
from executors.records import Record
from executors.stores.base import batched
from executors.stores.rows import Row
from planner.checks import check_unicode, refusal
from planner.text.names import plain_words
from planner.visibility import IS_PUBLIC
from retrieval.grammar.edges import is_name
from retrieval.kinds.graph import upkeep
from retrieval.kinds.graph.mentions import NameList, fingerprint
from retrieval.kinds.graph.naming import names_in
from retrieval.kinds.graph.repository import GraphRepository

FindNames = Callable[[Record], Iterable[str] | Awaitable[Iterable[str]]]

_MOST_NAMES = 40  # of a record
_BATCH = 250  # records in one write; a model's names are costly, so each record's are saved at once


def extract(repository: GraphRepository, find_names: FindNames | None) -> Steps[int]:
    kinds, count = repository.backend.kinds, 0

    unseen = set((yield from repository.index()).records())

    def read_page(page: list[Row]) -> Steps[None]:
        nonlocal count
        index = yield from repository.index()
        unseen.difference_update(row.id for row in page)
        # The library's own records restate others, or are not about the world.
        own = (row for row in page if not any(kind.owns(row.id) for kind in kinds))
        own = (row for row in own if row.expires is None)  # or its names would outlive it
        unread = yield from call(list, (r for r in own if index.read_as(r.id) != fingerprint(r)))
        for rows in batched(unread, 1 if find_names else _BATCH):
            if find_names:
                found = {rows[0].id: (yield from _ask(find_names, rows[0]))}
            else:
                found = yield from call(_by_rules, rows)
            # A record may have changed, gone or been hidden since it was read. The check that
            # follows the write settles that, but alone it would let the names show until then.
            yield from repository.cite((yield from _still_true(repository, found)))
            yield from upkeep.remove_stale(repository, found)
            count += len(rows)

    yield from repository.for_each_page(read_page, IS_PUBLIC)
    # Left by a client that died between storing a record's names and checking the record.
    yield from upkeep.remove_stale(repository, unseen)
    if not count:
        yield from repository.confirm()
    return count


def _still_true(
    repository: GraphRepository, found: dict[str, NameList]
) -> Steps[dict[str, NameList]]:
    rows = yield from repository.with_ids(found)
    same = (row.id for row in rows if fingerprint(row) == found[row.id].fingerprint)
    return (yield from call(lambda: {id: found[id] for id in same}))


def _by_rules(rows: list[Row]) -> dict[str, NameList]:
    return {row.id: _mention(row, names_in(row.record())) for row in rows}


def _ask(find_names: FindNames, row: Row) -> Steps[NameList]:
    try:
        names: object = yield from call(find_names, row.record())
        listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else None
        if listed is None or not all(isinstance(name, str) for name in listed):
            raise refusal("its result", "a list of names", names)
        return _mention(row, [check_unicode("a name", name) for name in listed])
    except AwaitableError:
        raise
    except Exception as error:
        raise ModelError(
            f"names failed on record {row.id!r}: {type(error).__name__}: {error}. "
            "The names found before it are kept"
        ) from error


def _mention(row: Row, names: Iterable[str]) -> NameList:
    """Keeps the first spelling of each name, and none that an edge could not hold."""
    spellings: dict[str, str] = {}
    for name in filter(is_name, (" ".join(each.split()) for each in names)):
        spellings.setdefault(plain_words(name) or name, name)
    return NameList(fingerprint(row), tuple(spellings.values())[:_MOST_NAMES])
