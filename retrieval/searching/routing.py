"""Adapts a search to the kinds of memory that its tenant has, as their registry entries ask."""

from executors.cache import altered
from executors.drivers.steps import Steps
from executors.stores.base import View
from planner.catalog import Catalog
from planner.filters import AnyOf, Condition, Filter
from planner.question.hints import NO_HINTS, Hints, Route
from planner.question.links import Links
from planner.question.wording import wording
from planner.request import Request
from retrieval.backend import Backend
from retrieval.backend.kind import Registry, Reserved, load_hook


def hints_for(backend: Backend, tenant: str, view: View) -> Steps[Hints]:
    """The routes, links and summaries for the planner. Most tenants have none, and return early."""
    present = backend.kinds.record_kinds.intersection(view.catalog.kinds)
    if not present and not view.has_state:
        return NO_HINTS
    version, hints = (view.version, present), _hints(backend, tenant, view)
    return (yield from backend.memo.get(tenant, "hints", version, hints))


def filtered_safely(request: Request, catalog: Catalog, kinds: Registry) -> Request:
    """Exclude summaries from a filtered request, unless its filter asks for them by kind.

    A summary lacks its sources' fields, so it would pass a filter that excludes what it quotes.
    """
    if clauses := request.where.clauses:
        for summary in _summaries(kinds, catalog):
            if not any(_selects_kind(clause, summary.kind) for clause in clauses):
                request = altered(request, where=request.where & summary.others)
    return request


def _hints(backend: Backend, tenant: str, view: View) -> Steps[Hints]:
    routes = []
    for kind in backend.kinds:
        preferred = tuple(each.kind for each in kind.records if each.kind in view.catalog.kinds)
        if preferred and kind.wording:
            routes.append(Route(preferred, wording(kind.wording)))
    filters = tuple(each.filter for each in _summaries(backend.kinds, view.catalog))
    return Hints(
        routes=tuple(routes),
        links=(yield from _links(backend, tenant)) if view.has_state else NO_HINTS.links,
        summaries=Filter((AnyOf(filters),)) if len(filters) > 1 else next(iter(filters), None),
    )


def _links(backend: Backend, tenant: str) -> Steps[Links]:
    """The planner follows one set of links: that of the first kind that has any state."""
    for kind in backend.kinds:
        hook, namespace = kind.links_hook, kind.state
        if hook and namespace and (yield from backend.store.read_state(tenant, namespace)):
            links: Links = yield from load_hook(hook)(backend, tenant)
            return links
    return NO_HINTS.links


def _summaries(kinds: Registry, catalog: Catalog) -> list[Reserved]:
    reserved = (each for kind in kinds if kind.summarises for each in kind.records)
    return [each for each in reserved if each.kind in catalog.kinds]


def _selects_kind(clause: Condition | AnyOf, kind: str) -> bool:
    return (
        isinstance(clause, Condition)
        and (clause.path, clause.operator) in (("kind", "$eq"), ("kind", "$in"))
        and kind in clause.operands
    )
