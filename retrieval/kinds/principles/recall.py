"""Reads a tenant's facts, and ranks them for a question."""

from collections.abc import Sequence
from contextlib import suppress

from executors.drivers.steps import Steps, call, limited
from executors.errors import DeadlineError
from executors.stores.base import View
from executors.stores.rows import Row
from executors.vectors import Vectors
from planner.build import plan
from planner.catalog import Catalog
from planner.request import Request
from planner.text.tokenizer import terms
from retrieval.backend import Backend
from retrieval.context.packing import Section
from retrieval.context.tokens import estimate_tokens
from retrieval.kinds.principles.facts import PRINCIPLE, Band, Principle, read_fact
from retrieval.kinds.principles.selection import IndexedFact, Relevance, fitting
from retrieval.kinds.principles.settings import Level, PrincipleSettings
from retrieval.operations import Operations
from retrieval.searching.search import Search

Ranked = list[tuple[Principle, Relevance]]


def context_section(operations: Operations, search: Search) -> Steps[Section]:
    """All bounds, and the relevant facts that fit. Bounds do not use up the level's budget."""
    settings = operations.backend.settings_of(PrincipleSettings)
    level = settings.context_level
    question, vector = search.request.question, search.vector
    facts = yield from _cached_facts(operations, search.view)
    if vector is None:
        embedding = _vector(operations.backend, search.view, facts, question)
        with suppress(DeadlineError):  # fall back on words alone, as the search did
            vector = yield from limited(embedding, search.deadline.remaining)
    bounds, relevant = [], []
    for each, (cosine, share) in (yield from call(_rank, facts, level, settings, question, vector)):
        if each.band is Band.BOUND:
            bounds.append(each.line)
        elif each.band is Band.CORE_VALUE or share or cosine >= settings.min_similarity:
            relevant.append(each)
    # The best fact is kept however long it is: the search's coverage may rest on it.
    best = estimate_tokens(relevant[0].wording) if relevant else 0
    fitted = fitting(relevant, max(settings.tokens(level), best))
    return Section("principles", bounds, [each.line for each in fitted])


def read_facts(operations: Operations) -> Steps[list[IndexedFact]]:
    """Heaviest first, then in the order of their ids."""
    store = yield from operations.backend.ready()
    rows = yield from store.select(operations.tenant, PRINCIPLE.filter)
    return (yield from call(_indexed, rows))


def ranked(operations: Operations, level: Level, question: str | None) -> Steps[Ranked]:
    """Every fact, the most relevant first, and among equals the heaviest."""
    backend = operations.backend
    yield from backend.ready()
    view = yield from backend.vectoriser.view(operations.tenant, has_vector=False)
    facts = yield from _cached_facts(operations, view)
    vector = (yield from _vector(backend, view, facts, question)) if question else None
    settings = backend.settings_of(PrincipleSettings)
    return (yield from call(_rank, facts, level, settings, question or "", vector))


def _cached_facts(operations: Operations, view: View) -> Steps[list[IndexedFact]]:
    memo = operations.backend.memo
    return memo.get(operations.tenant, PRINCIPLE, view.version, read_facts(operations))


def _vector(
    backend: Backend, view: View, facts: Sequence[IndexedFact], question: str
) -> Steps[Vectors | None]:
    if backend.vectoriser.model is None or all(each.vectors is None for each in facts):
        return None
    topic = yield from call(_topic, backend, view.catalog, question)
    return (yield from backend.vectoriser.for_queries([topic]))[topic]


def _topic(backend: Backend, catalog: Catalog, question: str) -> str:
    """The text that a search embeds for this question, so that its cached vector is reused."""
    request = Request(question, now=backend.now(), tz=backend.tz)
    return plan(request, catalog, settings=backend.settings).reading.topic


def _rank(
    facts: Sequence[IndexedFact],
    level: Level,
    settings: PrincipleSettings,
    question: str,
    vector: Vectors | None,
) -> Ranked:
    asked = frozenset(terms(question))
    judged = [(each.fact.at(level, settings), Relevance.of(each, asked, vector)) for each in facts]
    return sorted(judged, key=lambda pair: -pair[1].score)


def _indexed(rows: Sequence[Row]) -> list[IndexedFact]:
    facts = [
        IndexedFact(
            fact, frozenset((*row.up_to_date().terms.split(), *terms(fact.key))), row.matrix()
        )
        for row in rows
        if (fact := read_fact(row.record()))
    ]
    return sorted(facts, key=lambda each: -each.fact.weight)
