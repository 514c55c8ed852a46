"""Reads a tenant's facts, and ranks them for a question."""

from collections.abc import Sequence
from typing import NamedTuple

from executors.found import Vectors
from executors.steps import Steps, call
from executors.stores.rows import Row
from planner.build import plan
from planner.catalog import Catalog
from planner.request import Request
from planner.text import terms
from retrieval.backend import Backend
from retrieval.kinds.principles.facts import Band, Principle, fact_in
from retrieval.kinds.principles.selection import Relevance, Stored, fitting
from retrieval.kinds.principles.settings import Level, PrincipleSettings
from retrieval.operations import Operations
from retrieval.reserved import PRINCIPLE
from retrieval.tokens import estimate_tokens

Ranked = list[tuple[Principle, Relevance]]


class ContextLines(NamedTuple):
    bounds: tuple[str, ...]
    relevant: tuple[str, ...]


def for_context(
    operations: Operations, question: str, vector: Vectors | None
) -> Steps[ContextLines]:
    """The level's budget is for the relevant facts alone, or a few bounds would shut them out."""
    settings = operations.backend.settings_of(PrincipleSettings)
    level = settings.context_level
    bounds, relevant = [], []
    for each, (cosine, share) in (yield from ranked(operations, level, question, vector)):
        if each.band is Band.BOUND:
            bounds.append(each.line)
        elif each.band is Band.CORE_VALUE or share or cosine >= settings.min_similarity:
            relevant.append(each)
    # However long the best is: as a hit, it may be what the search's coverage rests on.
    best = estimate_tokens(relevant[0].wording) if relevant else 0
    fitted = fitting(relevant, max(settings.tokens(level), best))
    return ContextLines(tuple(bounds), tuple(each.line for each in fitted))


def read_facts(operations: Operations) -> Steps[list[Stored]]:
    """Heaviest first, then in the order of their ids."""
    store = yield from operations.backend.ready()
    rows = yield from store.select(operations.tenant, PRINCIPLE.filter)
    return (yield from call(_stored, rows))


def ranked(
    operations: Operations, level: Level, question: str | None, vector: Vectors | None
) -> Steps[Ranked]:
    """Every fact, the most relevant first, and among equals the heaviest."""
    backend, tenant = operations.backend, operations.tenant
    yield from backend.ready()
    vectoriser = backend.vectoriser
    view = yield from vectoriser.view(tenant, has_vector=vector is not None)
    facts = yield from backend.memo.get(tenant, PRINCIPLE, view.version, read_facts(operations))
    if vector is not None:
        yield from vectoriser.check(len(vector), claim=False)
    elif question and vectoriser.model and any(each.vectors is not None for each in facts):
        topic = yield from call(_topic, backend, view.catalog, question)
        vector = (yield from vectoriser.for_queries([topic]))[topic]
    settings = backend.settings_of(PrincipleSettings)
    return (yield from call(_rank, facts, level, settings, question or "", vector))


def _topic(backend: Backend, catalog: Catalog, question: str) -> str:
    """What a search embeds of the question, so that the two need one vector between them."""
    request = Request(question, now=backend.now(), tz=backend.tz)
    return plan(request, catalog, settings=backend.settings).reading.topic


def _rank(
    facts: Sequence[Stored],
    level: Level,
    settings: PrincipleSettings,
    question: str,
    vector: Vectors | None,
) -> Ranked:
    asked = frozenset(terms(question))
    judged = [(each.fact.at(level, settings), Relevance.of(each, asked, vector)) for each in facts]
    return sorted(judged, key=lambda pair: -pair[1].score)


def _stored(rows: Sequence[Row]) -> list[Stored]:
    facts = [
        Stored(fact, frozenset((*row.up_to_date().terms.split(), *terms(fact.key))), row.matrix())
        for row in rows
        if (fact := fact_in(row.record()))
    ]
    return sorted(facts, key=lambda each: -each.fact.weight)
