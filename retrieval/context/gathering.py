"""Gathers what a context may show: the kinds' sections, the working set and the evidence."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Unpack

from numpy.typing import ArrayLike

from executors.drivers.steps import Steps, call, limited
from executors.errors import DeadlineError
from executors.records import Record, RecordFields
from executors.response import Coverage, Hit, Response
from executors.stages.coverage import JUDGED
from executors.stores.base import View
from planner.checks import check_flag
from planner.constraints import combined, stated_constraints
from planner.request import SearchOptions
from planner.text.tokenizer import terms
from planner.times import from_milliseconds
from retrieval.backend import TenantStore
from retrieval.backend.kind import Kind, Registry, load_hook
from retrieval.backend.working_set import read_members
from retrieval.context.folding import fold
from retrieval.context.markup import dated_line
from retrieval.context.packing import Budget, Context, Material, Section, estimate_tokens, pack
from retrieval.context.profile import by_relevance, read_profile
from retrieval.operations import Operations
from retrieval.searching.search import Search

_PROFILE_SHARE = 1 / 3  # of the budget


def context(
    operations: Operations,
    query: str,
    *,
    budget: int = 1000,
    count_tokens: Callable[[str], int] = estimate_tokens,
    profile: bool = False,
    vector: ArrayLike | None = None,
    **options: Unpack[SearchOptions],
) -> Steps[Context]:
    """Text for a prompt, within `budget` tokens: principles, pinned records and evidence.

    With `profile`, it leads with the asker's own facts and preferences.
    """
    check_flag("profile", profile)
    packing = partial(context_for, operations, budget=Budget(budget, count_tokens), profile=profile)
    return operations.with_search(query, vector, options, packing)


def context_for(
    operations: Operations, search: Search, budget: Budget, profile: bool = False
) -> Steps[Context]:
    response = yield from search.run()
    store, sections, evidence = operations.store, [], _related(response, search.request.question)
    for kind in operations.backend.kinds:
        if kind.context_hook and (yield from _tenant_has(kind, store, search.view)):
            sections.append((yield from load_hook(kind.context_hook)(operations, search)))
            # The section shows the kind's records, so they are not repeated as evidence.
            evidence = tuple(hit for hit in evidence if not kind.owns(hit.id))
    if profile:
        sections.append((yield from _profile_section(store, search, budget)))
    pinned, touched, superseded = yield from _working_set(store, search)
    folded = yield from fold(store, search, response, evidence)
    material = Material(
        sections=sections,
        pinned=pinned,
        response=response,
        evidence=folded.hits,
        touched=touched,
        superseded=superseded,
        times=folded.times,
        attachments=_attachments(operations.backend.kinds, (*pinned, *evidence, *touched)),
        tz=search.request.tz,
    )
    return (yield from call(pack, material, budget))


def _profile_section(store: TenantStore, search: Search, budget: Budget) -> Steps[Section]:
    request, vectoriser, vector = search.request, store.backend.vectoriser, search.vector
    stated = combined(stated_constraints(request))
    entries = yield from read_profile(store, search.view, request.asker, stated, request.as_of)
    if vector is None and vectoriser.model and any(each.row.vectors for each in entries):
        topic = (yield from search.planned()).reading.topic  # which the search has just embedded
        with suppress(DeadlineError):  # fall back on words alone, as the search did
            embedded = yield from limited(
                vectoriser.for_queries([topic]), search.deadline.remaining
            )
            vector = embedded[topic]
    reads = None if vector is None else (yield from vectoriser.reads())

    def lines() -> list[str]:
        ranked = by_relevance(entries, request.question, vector, reads)
        dated = (dated_line(from_milliseconds(x.row.time), x.text, request.tz) for x in ranked)
        return budget.lines_within(dated, _PROFILE_SHARE)

    return Section("profile", (), (yield from call(lines)))


def _related(response: Response, question: str) -> tuple[Hit, ...]:
    """A search returns the nearest records even when none answers. Then only those of the best
    that have most of the question's words are worth their tokens, in case coverage is wrong.
    """
    if response.coverage is not Coverage.NONE:
        return response.hits
    asked = set(terms(question))

    def held(hit: Hit) -> set[str]:
        return asked.intersection(terms(" ".join((hit.title or "", hit.passage, *hit.keywords))))

    return tuple(hit for hit in response.hits[:JUDGED] if 2 * len(held(hit)) > len(asked))


def _attachments(kinds: Registry, records: Sequence[RecordFields]) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for kind, record in product(kinds, records):
        for name in kind.attached_metadata:
            text = record.metadata.get(name)
            if kind.owns(record.id) and isinstance(text, str) and text.strip():
                found.setdefault(record.id, {})[name] = text
    return found


def _tenant_has(kind: Kind, store: TenantStore, view: View) -> Steps[bool]:
    """Ids are checked too, so that a record still counts after `update` has changed its kind."""
    if any(each.kind in view.catalog.kinds for each in kind.records):
        return True
    return (yield from store.cached(kind, view.version, store.has_records(kind)))


def _working_set(
    store: TenantStore, search: Search
) -> Steps[tuple[list[Record], list[Record], set[str]]]:
    """The pinned and the unpinned members that the request allows, and the superseded ids."""
    if not search.view.has_state:
        return [], [], set()
    version, as_of = search.view.version, search.request.as_of
    members = yield from store.cached("working set", version, read_members(store))
    stated = [each.filter for each in stated_constraints(search.request)]
    allowed = [(each, pin) for each, pin in members if all(test.matches(each) for test in stated)]
    finding = store.superseded([record.id for record, _ in members], as_of)
    return (
        [record for record, pinned in allowed if pinned],
        [record for record, pinned in allowed if not pinned],
        (yield from store.cached("superseded", (version, as_of), finding)),
    )
