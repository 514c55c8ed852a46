"""Builds the plan for a request."""

from __future__ import annotations  # or nested functions would evaluate theirs with every call

from collections.abc import Iterator
from typing import NamedTuple

from planner.catalog import Catalog, PassKind
from planner.checks import refusal
from planner.classes import QuestionClass
from planner.constraints import combined, hard_constraints
from planner.filters import Filter, having, within
from planner.plans import Pass, Plan, Purpose
from planner.question.classify import Order
from planner.question.dating import hull
from planner.question.expansion import expansions
from planner.question.hints import NO_HINTS, Hints
from planner.question.reading import Reading, read
from planner.request import Mode, Request
from planner.settings import Settings, Signal
from planner.text.names import title_candidates

_DEFAULT_CATALOG = Catalog()
_DEFAULT_SETTINGS = Settings()


class _Wanted(NamedTuple):
    """A pass of the first round, without what they all have in common."""

    purpose: Purpose
    kind: PassKind
    query: str = ""
    divisor: int = 1  # of the plan's depth
    narrowing: Filter = Filter()
    targets: tuple[str, ...] = ()


def plan(
    request: Request, catalog: Catalog = _DEFAULT_CATALOG, *, settings: Settings = _DEFAULT_SETTINGS
) -> Plan:
    """Plan a search. Pure: equal arguments give equal plans."""
    if not isinstance(request, Request):
        raise refusal("request", "a Request, as in plan(Request('a question'))", request)
    if not isinstance(catalog, Catalog):
        raise refusal("catalog", "a Catalog", catalog)
    return hinted_plan(request, catalog, settings, NO_HINTS)


def hinted_plan(request: Request, catalog: Catalog, settings: Settings, hints: Hints) -> Plan:
    catalog = _without_switched_off(catalog, settings)
    reading = read(request, catalog, settings, hints)
    constraints = hard_constraints(request, reading)
    main = reading.classification.main
    routed = reading.kinds or dict(settings.routes).get(main, ())
    kinds = routed if request.kinds is None else request.kinds
    wanted = _first_round(request, reading, catalog, settings)
    depth, hard = _depth(request, reading, settings), combined(constraints)
    passes = (
        Pass(
            kind=each.kind,
            query=each.query,
            limit=max(depth // each.divisor, 1),
            tenant=request.tenant,
            filter=hard & each.narrowing,
            purpose=each.purpose,
            kinds=kinds,
            targets=each.targets,
        )
        for each in dict.fromkeys(wanted)
        if each.kind in catalog.passes
    )
    return Plan(
        request=request,
        reading=reading,
        constraints=constraints,
        passes=tuple(passes),
        follow_ups=_follow_ups(request, catalog, settings, any(c.looser for c in constraints)),
        catalog=catalog,
        kinds=kinds,
        summaries=hints.summaries,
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
    request: Request, reading: Reading, catalog: Catalog, settings: Settings
) -> Iterator[_Wanted]:
    keywords = " ".join(dict.fromkeys(reading.spellings))

    def searches(
        purpose: Purpose, narrowing: Filter, words: str = keywords, topic: str = reading.topic
    ) -> Iterator[_Wanted]:
        divisor = 1 if purpose is Purpose.MAIN else 2
        if words or PassKind.VECTOR not in catalog.passes:
            yield _Wanted(purpose, PassKind.TEXT, words or topic, divisor, narrowing)
        yield _Wanted(purpose, PassKind.VECTOR, topic, divisor, narrowing)
        if reading.vague:
            by_time = PassKind.OLDEST if reading.order is Order.OLDEST else PassKind.NEWEST
            yield _Wanted(purpose, by_time, "", divisor, narrowing)

    yield from searches(Purpose.MAIN, Filter())
    if PassKind.TITLE in catalog.passes and settings.uses(Signal.TITLES):
        keys = tuple(title_candidates(request.question, capitalised=False))
        yield _Wanted(Purpose.MAIN, PassKind.TITLE, targets=keys)
    for purpose, narrowing in _soft_constraints(request, reading, settings):
        yield from searches(purpose, narrowing)
    if reading.actors:  # what others said of them
        query = " ".join((*reading.actors, keywords)).strip()
        yield _Wanted(Purpose.SCOPE, PassKind.TEXT, query, divisor=4)
    for facet in reading.facets:
        if facet.terms:
            yield from searches(Purpose.FACET, Filter(), facet.query, facet.label)
        else:
            yield from searches(Purpose.FACET, having("actor", "$in", *facet.actors))
    for association in reading.associations:
        yield _Wanted(Purpose.HOP, PassKind.TEXT, f"{association.key} {keywords}".strip(), 2)
        if actors := catalog.actors_named(association.key):
            yield from searches(Purpose.HOP, having("actor", "$in", *actors))
    for query in expansions(reading) if settings.uses(Signal.EXPANSION) else ():
        yield _Wanted(Purpose.EXPANSION, PassKind.TEXT, query, divisor=2)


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
