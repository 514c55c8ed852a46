"""Builds the plan for a request."""

from collections.abc import Iterator
from dataclasses import replace

from planner.catalog import Catalog, PassKind
from planner.checks import refusal
from planner.classify import Order, QuestionClass
from planner.constraints import combined, hard_constraints
from planner.dating import hull
from planner.expansion import expansions
from planner.filters import Filter, having, within
from planner.names import title_candidates
from planner.plans import Pass, Plan, Purpose
from planner.reading import Reading, read
from planner.request import Mode, Request
from planner.settings import Settings, Signal

_DEFAULT_CATALOG = Catalog()
_DEFAULT_SETTINGS = Settings()


def plan(
    request: Request, catalog: Catalog = _DEFAULT_CATALOG, *, settings: Settings = _DEFAULT_SETTINGS
) -> Plan:
    """Plan a search. Pure: equal arguments give equal plans."""
    if not isinstance(request, Request):
        raise refusal("request", "a Request, as in plan(Request('a question'))", request)
    if not isinstance(catalog, Catalog):
        raise refusal("catalog", "a Catalog", catalog)
    catalog = _without_switched_off(catalog, settings)
    reading = read(request, catalog, settings)
    constraints = hard_constraints(request, reading)
    main = reading.classification.main
    routed = reading.kinds or dict(settings.routes).get(main, ())
    kinds = routed if request.kinds is None else request.kinds
    template = Pass(
        kind=PassKind.TEXT,
        query=" ".join(dict.fromkeys(reading.spellings)),
        limit=_depth(request, reading, settings),
        tenant=request.tenant,
        filter=combined(constraints),
        kinds=kinds,
    )
    wanted = _first_round(template, request, reading, catalog, settings)
    return Plan(
        request=request,
        reading=reading,
        constraints=constraints,
        passes=tuple(dict.fromkeys(each for each in wanted if each.kind in catalog.passes)),
        follow_ups=_follow_ups(request, catalog, settings, any(c.looser for c in constraints)),
        catalog=catalog,
        kinds=kinds,
        diversity=_diversity(request, reading, settings),
        settings=settings,
    )


def _without_switched_off(catalog: Catalog, settings: Settings) -> Catalog:
    for signal, kind in ((Signal.MEANING, PassKind.VECTOR), (Signal.WORDS, PassKind.TEXT)):
        if not settings.uses(signal):
            return catalog.without(kind)
    return catalog


def _depth(request: Request, reading: Reading, settings: Settings) -> int:
    depth = max(settings.pass_depth, 2 * request.k)
    if reading.is_a(QuestionClass.AGGREGATION) and settings.uses(Signal.AGGREGATION):
        return 4 * depth
    return 2 * depth if reading.is_a(QuestionClass.FAMILY) or reading.order else depth


def _diversity(request: Request, reading: Reading, settings: Settings) -> float:
    if request.diversity is not None:
        return request.diversity
    if reading.is_a(QuestionClass.AGGREGATION) or not settings.uses(Signal.DIVERSITY):
        return 0.0  # repeats are what an aggregation counts
    return dict(settings.diversity)[reading.classification.main]


def _first_round(
    template: Pass, request: Request, reading: Reading, catalog: Catalog, settings: Settings
) -> Iterator[Pass]:
    def searches(base: Pass, topic: str = reading.topic) -> Iterator[Pass]:
        if base.query or PassKind.VECTOR not in catalog.passes:
            yield replace(base, query=base.query or topic)
        yield replace(base, kind=PassKind.VECTOR, query=topic)
        if reading.vague:
            by_time = PassKind.OLDEST if reading.order is Order.OLDEST else PassKind.NEWEST
            yield replace(base, kind=by_time, query="")

    def side_pass(purpose: Purpose, narrowing: Filter = Filter()) -> Pass:
        limit = template.limit // 2
        return replace(template, purpose=purpose, limit=limit, filter=template.filter & narrowing)

    yield from searches(template)
    if PassKind.TITLE in catalog.passes and settings.uses(Signal.TITLES):
        keys = tuple(title_candidates(request.question, capitalised=False))
        yield replace(template, kind=PassKind.TITLE, query="", targets=keys)
    for purpose, narrowing in _soft_constraints(request, reading, settings):
        yield from searches(side_pass(purpose, narrowing))
    if reading.actors:  # what others said of them
        query = " ".join((*reading.actors, template.query)).strip()
        yield replace(side_pass(Purpose.SCOPE), query=query, limit=template.limit // 4)
    for facet in reading.facets:
        speakers = having("actor", "$in", *facet.actors) if not facet.terms else Filter()
        base = replace(side_pass(Purpose.FACET, speakers), query=facet.query or template.query)
        yield from searches(base, facet.label if facet.terms else reading.topic)
    if settings.uses(Signal.EXPANSION):
        for query in expansions(reading):
            yield replace(side_pass(Purpose.EXPANSION), query=query)


def _soft_constraints(
    request: Request, reading: Reading, settings: Settings
) -> Iterator[tuple[Purpose, Filter]]:
    """Each gets passes of its own, or the records that it favours might never be seen."""
    if reading.actors:
        yield Purpose.SCOPE, having("actor", "$in", *reading.actors)
    if reading.threads:
        yield Purpose.SCOPE, having("thread", "$in", *reading.threads)
    if reading.windows and not reading.dates_conversation:
        yield Purpose.WINDOW, within(hull(reading.windows).widened(*settings.window_margins))
    if request.prefer:
        yield Purpose.PREFERENCE, request.prefer
    if kinds := reading.kinds if request.kinds is None else request.kinds:
        yield Purpose.PREFERENCE, having("kind", "$in", *kinds)


def _follow_ups(
    request: Request, catalog: Catalog, settings: Settings, loosens: bool
) -> tuple[Purpose, ...]:
    possible = {
        Purpose.NEIGHBOURS: PassKind.NEIGHBOURS in catalog.passes
        and settings.uses(Signal.NEIGHBOURS),
        Purpose.HOP: settings.uses(Signal.HOPS),
        Purpose.CORRECTION: True,
        Purpose.RELAXATION: loosens,
        Purpose.REWRITE: request.mode is Mode.AGENTIC,
    }
    return tuple(purpose for purpose in possible if possible[purpose] and request.max_rounds > 1)
