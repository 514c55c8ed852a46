"""Tells the planner of the kinds of memory that a tenant has. Others cost it nothing."""

from executors.cache import altered
from executors.drivers.steps import Steps
from executors.stores.base import View
from planner.catalog import Catalog
from planner.filters import AnyOf, Condition
from planner.question.hints import NO_HINTS, Hints, Route
from planner.question.links import Links
from planner.question.wording import wording
from planner.request import Request
from retrieval.backend import Backend
from retrieval.reserved import EPISODE, EXPERIENCE, GRAPH_TICK, OPTION, PRINCIPLE, VALUE

_WE = "(?:i|we|you|one)"
_ROUTES = (
    (
        (OPTION.kind,),
        f"how (?:do|can|could|should|would) {_WE}|how to|(?:steps|procedure) (?:to|for)"
        "|(?:best|right|a|any) way to",
    ),
    (
        (VALUE.kind, EXPERIENCE.kind),
        f"(?:have|has|did) {_WE} learn(?:t|ed)?|{_WE}(?:'ve| have)? learn(?:t|ed) (?:about|from)"
        "|(?:lessons?|takeaways?) (?:learnt|learned|from|about|of)|learnings"
        "|(?:(?<=^ )|(?:any|what|which|key|main|our|the) )(?:lessons|takeaways)",
    ),
    (
        (PRINCIPLE.kind,),
        f"(?<!how )(?:should|shall|must|ought) {_WE}|may {_WE}|(?:am|are) {_WE} allowed"
        "|is it (?:ok|okay|right|wrong|safe|fine|acceptable|ethical|allowed)|principles?",
    ),
    (
        (EPISODE.kind,),
        "(?:what's|what is|what has|what was) (?:been )?(?:going on|happening)|what happened with"
        f"|summar(?:y|ise|ize)|recap|overview|where (?:are|do) {_WE} (?:with|stand)|big picture"
        "|catch (?:me|us) up|the story (?:of|with|so far)|bring (?:me|us) up to (?:date|speed)",
    ),
)
_ROUTED_KINDS = frozenset(kind for kinds, _ in _ROUTES for kind in kinds)


def hints_for(backend: Backend, tenant: str, view: View) -> Steps[Hints]:
    held = _ROUTED_KINDS.intersection(view.catalog.kinds)
    if not held and not view.has_state:
        return NO_HINTS
    routes = (
        Route(present, wording(pattern))
        for kinds, pattern in _ROUTES
        if (present := tuple(kind for kind in kinds if kind in held))
    )
    links = NO_HINTS.links
    if view.has_state:
        links = yield from backend.memo.get(tenant, "links", view.version, _links(backend, tenant))
    return Hints(
        routes=tuple(routes),
        links=links,
        summaries=EPISODE.filter if EPISODE.kind in held else None,
    )


def has_principles(backend: Backend, tenant: str, view: View) -> Steps[bool]:
    """By id too, so that a bound still holds once `update` has changed its record's kind."""
    if PRINCIPLE.kind in view.catalog.kinds:
        return True
    first = backend.store.select(tenant, PRINCIPLE.filter, after=PRINCIPLE.prefix, limit=1)
    return bool((yield from backend.memo.get(tenant, "first principle", view.version, first)))


def filtered_safely(request: Request, catalog: Catalog) -> Request:
    """Without episodes, if there is a filter that does not ask for them.

    An episode lacks its sources' fields, so it would pass a filter that excludes what it quotes.
    """
    clauses = request.where.clauses
    if not clauses or EPISODE.kind not in catalog.kinds or any(map(_asks_for_episodes, clauses)):
        return request
    return altered(request, where=request.where & EPISODE.others)


def _asks_for_episodes(clause: Condition | AnyOf) -> bool:
    return (
        isinstance(clause, Condition)
        and (clause.path, clause.operator) in (("kind", "$eq"), ("kind", "$in"))
        and EPISODE.kind in clause.operands
    )


def _links(backend: Backend, tenant: str) -> Steps[Links]:
    if not (yield from backend.store.read_state(tenant, GRAPH_TICK)):
        return NO_HINTS.links
    from retrieval.kinds.graph.table import Table

    return (yield from Table(backend, tenant).links())
