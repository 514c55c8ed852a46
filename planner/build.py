"""Builds the plan for a request."""

from __future__ import annotations  # or each call would evaluate nested functions' annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from planner.catalog import Catalog, PassKind
from planner.checks import refusal
from planner.classes import QuestionClass
from planner.constraints import Constraint, combined, hard_constraints
from planner.filters import Filter, having, within
from planner.frozen import altered, quick_constructor
from planner.plans import Pass, Plan, Purpose, job_of
from planner.question.classify import Order
from planner.question.codes import with_id
from planner.question.expansion import expanded_query
from planner.question.reading import NO_HINTS, Forms, Hints, Reading, read
from planner.request import Mode, Request
from planner.settings import Settings
from planner.text.names import title_candidates
from planner.text.tokenizer import split_words
from planner.times import hull
from planner.weights import Signal

_DEFAULT_CATALOG = Catalog()
_DEFAULT_SETTINGS = Settings()
_NO_FILTER = Filter()
# Reading an enum's member is slow before Python 3.12, and these are read for every pass.
_TEXT, _VECTOR = PassKind.TEXT, PassKind.VECTOR
_BY_TIME = {None: PassKind.NEWEST, Order.NEWEST: PassKind.NEWEST, Order.OLDEST: PassKind.OLDEST}
_new_pass, _new_plan = quick_constructor(Pass), quick_constructor(Plan)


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
    """`plan`, with context that only a store or a model can give."""
    if Signal.MEANING in settings.off:
        catalog = catalog.without(_VECTOR)
    elif Signal.WORDS in settings.off:
        catalog = catalog.without(_TEXT)
    reading = read(request, catalog, settings, hints)
    planned = _plan(request, reading, hard_constraints(request, reading), catalog, settings, hints)
    return _with_queries(planned) if request.queries else planned


def respelt(planned: Plan, respellings: Mapping[str, str]) -> Plan:
    """The plan for the same question, with some of its words replaced."""
    pieces = split_words(planned.request.question).pieces
    request = altered(planned.request, question="".join(map(respellings.get, pieces, pieces)))
    revised = hinted_plan(request, planned.catalog, planned.settings, planned.hints)
    return altered(revised, respellings=tuple(respellings.items()))


def with_forms(planned: Plan, forms: Forms) -> Plan:
    """The same plan, which also searches for other forms of the question's words."""
    query = " ".join([*planned.reading.spellings, *(term for _, held in forms for term in held)])
    by_words = (p for p in planned.passes if p.kind is _TEXT and p.purpose is Purpose.MAIN)
    wider = (altered(each, query=query, purpose=Purpose.EXPANSION) for each in by_words)
    hints = replace(planned.hints, forms=forms)
    return altered(planned, passes=(*planned.passes, *wider), hints=hints)


def _plan(
    request: Request,
    reading: Reading,
    constraints: tuple[Constraint, ...],
    catalog: Catalog,
    settings: Settings,
    hints: Hints,
) -> Plan:
    hard = combined(constraints) if constraints else _NO_FILTER
    kinds = request.kinds
    if kinds is None:
        kinds = reading.kinds or dict(settings.routes).get(reading.classification.main, ())
    return _new_plan(
        request=request,
        reading=reading,
        constraints=constraints,
        passes=_first_round(request, reading, catalog, settings, hard, kinds),
        follow_ups=_follow_ups(request, catalog, settings, constraints),
        catalog=catalog,
        kinds=kinds,
        summaries=hints.summaries,
        diversity=_diversity(request, reading, settings),
        settings=settings,
        hints=hints,
    )


def _with_queries(main: Plan) -> Plan:
    """Plan each of the caller's queries under the question's constraints, and add its passes."""
    plans, catalog, settings = [], main.catalog, main.settings
    for query in main.request.queries or ():
        request = altered(main.request, question=query, queries=None)
        own, asked = read(request, catalog, settings, main.hints), main.reading
        # A query may leave out the people and the time, which the question has given already.
        reading = altered(
            own,
            actors=own.actors or asked.actors,
            speakers=own.speakers if own.voice or own.actors else asked.speakers,
            windows=own.windows or asked.windows,
            dates_conversation=asked.dates_conversation and not own.windows,
            order=own.order or asked.order,
        )
        plans.append(_plan(request, reading, main.constraints, catalog, settings, main.hints))
    done = set(map(job_of, main.passes))
    new = {job: each for p in plans for each in p.passes if (job := job_of(each)) not in done}
    passes = (*main.passes, *(altered(each, purpose=Purpose.QUERY) for each in new.values()))
    return altered(main, passes=passes, queries=tuple(plans))


def _depth(request: Request, reading: Reading, settings: Settings) -> int:
    depth = max(settings.pass_depth, 2 * request.k)
    classes = reading.classification.classes
    if QuestionClass.AGGREGATION in classes and Signal.AGGREGATION not in settings.off:
        return 4 * depth
    return 2 * depth if QuestionClass.FAMILY in classes or reading.order else depth


def _diversity(request: Request, reading: Reading, settings: Settings) -> float:
    if request.diversity is not None:
        return request.diversity
    if reading.is_a(QuestionClass.AGGREGATION) or Signal.DIVERSITY in settings.off:
        return 0.0  # repeats are what an aggregation counts
    return dict(settings.diversity)[reading.classification.main]


def _first_round(
    request: Request,
    reading: Reading,
    catalog: Catalog,
    settings: Settings,
    hard: Filter,
    kinds: tuple[str, ...],
) -> tuple[Pass, ...]:
    passes: list[Pass] = []
    depth = _depth(request, reading, settings)
    half = max(depth // 2, 1)
    keywords = " ".join(dict.fromkeys(reading.spellings + reading.codes.plain))
    by_time = _BY_TIME[reading.order]

    def add(
        purpose: Purpose,
        kind: PassKind,
        query: str,
        limit: int = half,
        where: Filter = hard,
        targets: tuple[str, ...] = (),
    ) -> None:
        if kind in catalog.passes:
            passes.append(
                _new_pass(
                    kind=kind,
                    query=query,
                    limit=limit,
                    tenant=request.tenant,
                    filter=where,
                    purpose=purpose,
                    kinds=kinds,
                    targets=targets,
                )
            )

    def search(
        purpose: Purpose,
        where: Filter = hard,
        limit: int = half,
        words: str = keywords,
        topic: str = reading.topic,
    ) -> None:
        """Search by words and by meaning, and also by time if there is no topic."""
        if words or _VECTOR not in catalog.passes:
            add(purpose, _TEXT, words or topic, limit, where)
        add(purpose, _VECTOR, topic, limit, where)
        if reading.vague:
            add(purpose, by_time, "", limit, where)

    search(Purpose.MAIN, limit=depth)
    if PassKind.TITLE in catalog.passes and Signal.TITLES not in settings.off:
        titles = title_candidates(request.question, capitalised=False)
        add(Purpose.MAIN, PassKind.TITLE, "", depth, targets=tuple(titles))
    for purpose, preferred in _soft_constraints(request, reading, settings):
        search(purpose, hard & preferred)
    if reading.codes.ids and Signal.IDENTIFIERS not in settings.off:
        add(Purpose.ID, by_time, "", where=hard & with_id(reading.codes.ids))
    if reading.lists_kinds:
        listed = hard & having("kind", "$in", *reading.kinds)
        add(Purpose.SCOPE, by_time, "", depth, listed & _scope(reading))
    if reading.actors:  # what other people said about these actors
        query = " ".join((*reading.actors, keywords)).strip()
        add(Purpose.SCOPE, _TEXT, query, max(depth // 4, 1))
    for facet in reading.facets:
        if facet.terms:
            search(Purpose.FACET, words=facet.query, topic=facet.label)
        else:
            search(Purpose.FACET, hard & _said_by(facet.actors))
    for association in reading.associations:
        add(Purpose.HOP, _TEXT, f"{association.key} {keywords}".strip())
        if actors := catalog.actors_named(association.key):
            search(Purpose.HOP, hard & _said_by(actors))
    if Signal.EXPANSION not in settings.off and (expanded := expanded_query(reading)):
        add(Purpose.EXPANSION, _TEXT, expanded)
    may_repeat = reading.facets or reading.associations or request.prefer
    return tuple(dict.fromkeys(passes) if may_repeat else passes)  # hashing a pass is slow


@lru_cache(maxsize=256)  # most questions name the same few people
def _said_by(actors: tuple[str, ...]) -> Filter:
    return having("actor", "$in", *actors)


def _scope(reading: Reading) -> Filter:
    """The people, threads and times that the question names, all at once."""
    scope = within(hull(reading.windows)) if reading.windows else _NO_FILTER
    for field, names in (("actor", reading.actors), ("thread", reading.threads)):
        if names:
            scope &= having(field, "$in", *names)
    return scope


def _soft_constraints(
    request: Request, reading: Reading, settings: Settings
) -> list[tuple[Purpose, Filter]]:
    """The preferences. Each needs its own passes, or its records might never be retrieved."""
    found = []
    if reading.actors:
        found.append((Purpose.SCOPE, _said_by(reading.actors)))
    if reading.speakers and reading.speakers != reading.actors:
        found.append((Purpose.SCOPE, _said_by(reading.speakers)))
    if reading.threads:
        found.append((Purpose.SCOPE, having("thread", "$in", *reading.threads)))
    if reading.windows and not reading.dates_conversation:
        window = hull(reading.windows).widened(*settings.window_margins)
        found.append((Purpose.WINDOW, within(window)))
    if request.prefer:
        found.append((Purpose.PREFERENCE, request.prefer))
    if kinds := reading.kinds if request.kinds is None else request.kinds:
        found.append((Purpose.PREFERENCE, having("kind", "$in", *kinds)))
    return found


def _follow_ups(
    request: Request, catalog: Catalog, settings: Settings, constraints: tuple[Constraint, ...]
) -> tuple[Purpose, ...]:
    if request.max_rounds == 1:
        return ()
    allowed = []
    if PassKind.NEIGHBOURS in catalog.passes and Signal.NEIGHBOURS not in settings.off:
        allowed.append(Purpose.NEIGHBOURS)
    if Signal.HOPS not in settings.off:
        allowed.append(Purpose.HOP)
    allowed.append(Purpose.CORRECTION)
    if constraints and any(constraint.looser for constraint in constraints):
        allowed.append(Purpose.RELAXATION)
    if request.mode is Mode.AGENTIC:
        allowed.append(Purpose.REWRITE)
    return tuple(allowed)
