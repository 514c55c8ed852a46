"""Reads a tenant's facts, ranks them for a question, and chooses those that fit a budget."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from executors.drivers.steps import Steps, call, limited
from executors.errors import DeadlineError
from executors.stores.base import View
from executors.stores.rows import Row
from executors.vectors import Vectors
from planner.build import plan
from planner.request import Request
from planner.text.tokenizer import terms
from retrieval.backend import Backend, TenantStore
from retrieval.context.packing import Section, estimate_tokens
from retrieval.embedding.models import Reads
from retrieval.kinds.principles.facts import PRINCIPLE, Band, Fact, Principle, read_fact
from retrieval.kinds.principles.settings import Level, PrincipleSettings
from retrieval.kinds.vectors import is_unread
from retrieval.operations import Operations
from retrieval.searching.search import Search


class IndexedFact(NamedTuple):
    """A fact, with its terms and its record."""

    fact: Fact
    terms: frozenset[str]
    row: Row


class RankedFact(NamedTuple):
    principle: Principle
    cosine: float  # of its closest passage to the question; 0 without vectors
    share: float  # of the question's terms that it has


@dataclass(frozen=True, kw_only=True)
class Introspection:
    """Every bound, then the other facts that fit the budget. Each group is best first."""

    principles: tuple[Principle, ...]
    tokens: int  # of their wordings
    budget: int
    omitted: int  # facts that passed the threshold and did not fit

    @property
    def over_budget(self) -> bool:
        """The bounds alone exceed the budget. They are all here nonetheless."""
        return self.tokens > self.budget

    @property
    def lines(self) -> tuple[str, ...]:
        return tuple(each.line for each in self.principles)

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def context_section(operations: Operations, search: Search) -> Steps[Section]:
    """All bounds, and the relevant facts that fit. Bounds do not use up the level's budget."""
    settings = operations.backend.settings_of(PrincipleSettings)
    level = settings.context_level
    store, view = operations.store, search.view
    question, vector = search.request.question, search.vector
    facts = yield from store.cached(PRINCIPLE, view.version, read_facts(store))
    if vector is None:
        embedding = _vector(store.backend, view, facts, question)
        with suppress(DeadlineError):  # fall back on words alone, as the search did
            vector = yield from limited(embedding, search.deadline.remaining)
    bounds, relevant = [], []
    # A caller's own vector is trusted, as in a search.
    is_ours = vector is not None and search.vector is None
    reads = (yield from store.backend.vectoriser.reads()) if is_ours else None
    ranking = yield from call(_rank, facts, level, settings, question, vector, reads)
    for each, cosine, share in ranking:
        if each.band is Band.BOUND:
            bounds.append(each.line)
        elif each.band is Band.CORE_VALUE or share or cosine >= settings.min_similarity:
            relevant.append(each)
    # The best fact is kept however long it is: the search's coverage may rest on it.
    best = estimate_tokens(relevant[0].wording) if relevant else 0
    fitted = _fitting(relevant, max(settings.tokens(level), best))
    return Section("principles", bounds, [each.line for each in fitted])


def read_facts(store: TenantStore) -> Steps[list[IndexedFact]]:
    """Heaviest first, then in the order of their ids."""
    return (yield from call(_indexed, (yield from store.select(PRINCIPLE.filter))))


def ranked(store: TenantStore, level: Level, question: str | None) -> Steps[list[RankedFact]]:
    """Every fact, the most relevant first, and among equals the heaviest."""
    backend = store.backend
    yield from backend.ready()
    view = yield from backend.vectoriser.view(store.tenant, store.viewer, has_vector=False)
    facts = yield from store.cached(PRINCIPLE, view.version, read_facts(store))
    vector = (yield from _vector(backend, view, facts, question)) if question else None
    settings = backend.settings_of(PrincipleSettings)
    reads = None if vector is None else (yield from backend.vectoriser.reads())
    return (yield from call(_rank, facts, level, settings, question or "", vector, reads))


def introspection(facts: Sequence[RankedFact], min_weight: float, budget: int) -> Introspection:
    ordered = [each.principle for each in facts]
    bounds = [each for each in ordered if each.band is Band.BOUND]
    others = [each for each in ordered if each.band is not Band.BOUND and each.weight >= min_weight]
    fitted = _fitting(others, budget - _tokens(bounds))
    chosen = (*bounds, *fitted)
    return Introspection(
        principles=chosen, tokens=_tokens(chosen), budget=budget, omitted=len(others) - len(fitted)
    )


def _vector(
    backend: Backend, view: View, facts: Sequence[IndexedFact], question: str
) -> Steps[Vectors | None]:
    if backend.vectoriser.model is None or not any(each.row.vectors for each in facts):
        return None
    # Embed the same text as a search would, so that its cached vector is reused.
    request = yield from call(Request, question, now=backend.now(), tz=backend.tz)
    topic = (yield from call(plan, request, view.catalog, settings=backend.settings)).reading.topic
    return (yield from backend.vectoriser.for_queries([topic]))[topic]


def _rank(
    facts: Sequence[IndexedFact],
    level: Level,
    settings: PrincipleSettings,
    question: str,
    vector: Vectors | None,
    reads: Reads | None,
) -> list[RankedFact]:
    asked, judged = frozenset(terms(question)), []
    for fact, own_terms, row in facts:
        vectors = None if is_unread(row, reads) else row.matrix()
        cosine = 0.0 if vector is None or vectors is None else float((vectors @ vector).max())
        share = len(asked & own_terms) / (len(asked) or 1)
        judged.append(RankedFact(fact.at(level, settings), cosine, share))
    return sorted(judged, key=lambda each: -(each.cosine + each.share))


def _indexed(rows: Sequence[Row]) -> list[IndexedFact]:
    facts = [
        IndexedFact(fact, frozenset((*row.up_to_date().terms.split(), *terms(fact.key))), row)
        for row in rows
        if (fact := read_fact(row.record()))
    ]
    return sorted(facts, key=lambda each: -each.fact.weight)


def _fitting(principles: Iterable[Principle], room: int) -> list[Principle]:
    """The principles that fit whole. None is cut, since half of one may say the opposite."""
    fitted = []
    for each in principles:
        if (cost := estimate_tokens(each.wording)) <= room:
            fitted.append(each)
            room -= cost
    return fitted


def _tokens(principles: Iterable[Principle]) -> int:
    return sum(estimate_tokens(each.wording) for each in principles)
