"""Adapts a search to the kinds of memory that its tenant has, as their registry entries ask."""

from executors.drivers.steps import Steps
from executors.stores.base import View
from planner.catalog import Catalog
from planner.constraints import stated_constraints
from planner.filters import AnyOf, Condition, Filter
from planner.frozen import altered
from planner.question.reading import NO_HINTS, Hints
from planner.question.wording import Route, wording
from planner.request import Request
from retrieval.backend import TenantStore
from retrieval.backend.kind import Registry, Reserved, load_hook


def hints_for(store: TenantStore, request: Request, view: View) -> Steps[Hints]:
    """The routes, links and summaries for the planner. Most tenants have none, and return early."""
    present = store.backend.kinds.record_kinds.intersection(view.catalog.kinds)
    if not present and not view.has_state:
        return NO_HINTS
    # An extracted link tells what its records say, and a constraint may exclude them. To find out,
    # every source of every link around the question's names would have to be read.
    extracted = not stated_constraints(request)
    name = "hints" if extracted else "constrained hints"
    return (yield from store.cached(name, (view.version, present), _hints(store, view, extracted)))


def filtered_safely(request: Request, catalog: Catalog, kinds: Registry) -> Request:
    """Exclude summaries from a filtered request, unless its filter asks for them by kind.

    A summary lacks its sources' fields, so it would pass a filter that excludes what it quotes.
    """
    if clauses := request.where.clauses:
        for summary in _summaries(kinds, catalog):
            if not any(_selects_kind(clause, summary.kind) for clause in clauses):
                request = altered(request, where=request.where & summary.others)
    return request


def _hints(store: TenantStore, view: View, extracted: bool) -> Steps[Hints]:
    kinds, routes, links = store.backend.kinds, [], None
    for kind in kinds:
        preferred = tuple(each.kind for each in kind.records if each.kind in view.catalog.kinds)
        if preferred and kind.wording:
            routes.append(Route(preferred, wording(kind.wording)))
        # The planner follows one set of links: that of the first kind that has any state.
        hook = view.has_state and links is None and kind.links_hook
        if hook and kind.state and (yield from store.state_rows(kind.state)):
            links = yield from load_hook(hook)(store, extracted)
    filters = tuple(each.filter for each in _summaries(kinds, view.catalog))
    return Hints(
        routes=tuple(routes),
        links=links or NO_HINTS.links,
        summaries=Filter((AnyOf(filters),)) if len(filters) > 1 else next(iter(filters), None),
    )


def _summaries(kinds: Registry, catalog: Catalog) -> list[Reserved]:
    reserved = (each for kind in kinds if kind.summarises for each in kind.records)
    return [each for each in reserved if each.kind in catalog.kinds]


def _selects_kind(clause: Condition | AnyOf, kind: str) -> bool:
    return (
        isinstance(clause, Condition)
        and (clause.path, clause.operator) in (("kind", "$eq"), ("kind", "$in"))
        and kind in clause.operands
    )
