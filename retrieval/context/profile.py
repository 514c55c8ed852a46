"""`memory.profile`: the records in which the asker says what is still true of them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from executors.drivers.steps import Steps, call
from executors.records import Record
from executors.stores.base import View
from executors.stores.rows import Row
from executors.vectors import Vectors
from planner.catalog import Catalog
from planner.checks import check_name
from planner.facts.doubts import Remark, remarks_in
from planner.facts.standing import Statement, standing_statements
from planner.filters import AnyOf, Filter, having
from planner.roles import nameless_actors
from planner.text.analysis import only_asks
from planner.text.passages import embedding_inputs
from planner.text.tokenizer import terms
from retrieval.backend import TenantStore
from retrieval.context.changes import EarlierStatements
from retrieval.context.outdating import LaterStatements
from retrieval.embedding.models import Reads
from retrieval.operations import Operations


class ProfileEntry(NamedTuple):
    """A record, and those of its statements that no later one has made out of date."""

    row: Row
    statements: Sequence[Statement]
    may_change: Sequence[str] = ()  # the ids of earlier entries

    @property
    def text(self) -> str:
        return " ".join(dict.fromkeys(each.sentence for each in self.statements))


class _Parsed(NamedTuple):
    statements: Sequence[Statement]
    remarks: Sequence[Remark]


def profile(operations: Operations, *, asker: str | None = None) -> Steps[list[Record]]:
    """The asker's current facts and preferences, as their own records, the newest first.

    The asker is an actor or a viewer. The default is this viewer, or else a chat's user.
    """
    viewer = operations.viewer
    if asker is not None:
        check_name("asker", asker)
    elif viewer:
        asker = viewer.name
    view = yield from (yield from operations.backend.ready()).view(operations.tenant, viewer)
    entries = yield from read_profile(operations.store, view, asker)
    return (yield from call(lambda: [each.row.record() for each in entries]))


def read_profile(
    store: TenantStore,
    view: View,
    asker: str | None,
    where: Filter = Filter(),
    as_of: datetime | None = None,
) -> Steps[list[ProfileEntry]]:
    """The newest first. The list is shared, and must not be changed."""
    theirs = _records_of(asker, view.catalog)
    reading = _read(store, theirs, where, as_of)
    return store.cached(("profile", theirs), (view.version, where, as_of), reading)


def by_relevance(
    entries: Sequence[ProfileEntry], question: str, vector: Vectors | None, reads: Reads | None
) -> list[ProfileEntry]:
    """An allergy, a diet or an instruction matters even to a question that is nothing like it.

    `entries` are the newest first. One that may change another stays ahead of it.
    """
    asked = set(terms(question))

    def is_read(row: Row) -> bool:
        return reads is None or any(map(reads, embedding_inputs(row.text, row.title)))

    def relevance(entry: ProfileEntry) -> float:
        matrix, cosine = entry.row.matrix(), 0.0
        if vector is not None and matrix is not None and matrix.shape[1] == len(vector):
            cosine = float((matrix @ vector).max()) if is_read(entry.row) else 0.0
        held = asked.intersection(term for each in entry.statements for term in each.terms)
        binds = any(each.binds for each in entry.statements)
        return cosine + (len(held) / (len(asked) or 1) + binds) / 3

    scores: dict[str, float] = {}
    for entry in reversed(entries):
        scores[entry.row.id] = max([relevance(entry), *map(scores.__getitem__, entry.may_change)])
    return sorted(entries, key=lambda entry: scores[entry.row.id], reverse=True)


def _records_of(asker: str | None, catalog: Catalog) -> Filter:
    """A record with no actor, or one like "user", speaks for the viewer who wrote it.

    If no viewer did, it speaks for the chat's user: a note to self, or an agent's note on them.
    """
    named = catalog.askers(asker)
    is_user = asker is None or not catalog.actors or set(named) <= set(catalog.roles.users)
    theirs = having("actor", "$in", *named, *[None] * is_user)
    if asker is None:
        return theirs
    nameless = nameless_actors(catalog.roles)
    written = having("actor", "$in", *nameless) & having("owner", "$eq", asker)
    unowned = theirs & having("owner", "$exists", False)
    by_name = [having("actor", "$eq", each) for each in named if each not in nameless]
    return Filter((AnyOf((written, unowned, *by_name)),))


def _read(
    store: TenantStore, theirs: Filter, where: Filter, as_of: datetime | None
) -> Steps[list[ProfileEntry]]:
    backend, name = store.backend, ("statements", theirs, store.viewer)
    # Every write outdates the profile, but only new records need to be parsed.
    known = backend.memo.find(store.tenant, name, None) or {}
    parsed: dict[tuple[str, int], _Parsed] = {}
    found: list[tuple[Row, _Parsed]] = []

    def take(rows: Iterable[Row]) -> None:
        for row in rows:
            if row.kind != "document" and not any(kind.owns(row.id) for kind in backend.kinds):
                key = row.id, row.revision
                parsed[key] = known.get(key) or _Parsed(_statements(row), remarks_in(row.text))
                if any(parsed[key]):
                    found.append((row, parsed[key]))

    yield from store.scan(take, where & theirs)
    backend.memo.put(store.tenant, name, None, parsed)
    superseded = yield from store.superseded([row.id for row, _ in found], as_of)
    return (yield from call(_entries, [each for each in found if each[0].id not in superseded]))


def _statements(row: Row) -> list[Statement]:
    if found := list(standing_statements(row.text, third_person=row.actor is None)):
        return found
    # Whoever stored it has said that it lasts, in whatever words or language.
    is_declared = row.kind == "preference" or (row.actor and (row.key or row.kind == "fact"))
    if is_declared and not only_asks(row.text):
        text = f"{row.key}: {row.text}" if row.key else row.text
        return [Statement(text, frozenset(terms(text)))]
    return []


def _entries(records: Sequence[tuple[Row, _Parsed]]) -> list[ProfileEntry]:
    oldest_first = sorted(records, key=lambda each: (each[0].time, each[0].position))
    later, current = LaterStatements(), {}
    for row, (statements, _) in reversed(oldest_first):
        current[row.id] = [each for each in statements if not later.outdate(each)]
        later.add(statements)

    earlier = EarlierStatements()
    for row, (statements, remarks) in oldest_first:
        outdated = {x.sentence for x in statements} - {x.sentence for x in current[row.id]}
        left = [x for x in remarks if not any(old.startswith(x.sentence) for old in outdated)]
        earlier.add(row.id, left, current[row.id])
    may_change = defaultdict(list)
    for change in earlier.changes():
        may_change[change.later].append(change.earlier)
        if not any(each.sentence.startswith(change.sentence) for each in current[change.later]):
            added = Statement(change.sentence, frozenset(terms(change.sentence)))
            current[change.later].append(added)
    return [
        ProfileEntry(row, current[row.id], may_change.get(row.id, ()))
        for row, _ in reversed(oldest_first)
        if current[row.id]
    ]
