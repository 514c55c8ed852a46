"""Plans the passes that look for a fact's other values, which may lack the question's words."""

from collections.abc import Iterator

from executors.candidates import Candidates
from executors.stages.claims import fact_asked
from executors.stages.histories import History
from executors.stages.hops import NewPass
from planner.catalog import PassKind
from planner.facts.statements import CHANGE_VERBS
from planner.filters import Filter, having
from planner.frozen import altered
from planner.plans import Pass, Purpose
from planner.question.tense import TimeAsked
from planner.text.tokenizer import token_terms, tokens
from planner.times import from_milliseconds
from planner.weights import Signal

_LIMIT = 12
_MOST_CLUES = 8  # words of the value


def update_passes(
    candidates: Candidates, history: History | None, new_pass: NewPass
) -> Iterator[Pass]:
    plan, statistics = candidates.plan, candidates.pool.statistics
    has_all = statistics is not None and statistics.records <= len(candidates)
    if has_all or PassKind.TEXT not in plan.catalog.passes or Signal.RECENCY in plan.settings.off:
        return
    fact = history.fact if history else fact_asked(candidates)
    attributes = fact.sole_attributes() if fact else []
    if history and (history.fact.attribute_of(history.answer.statement) or not attributes):
        queries, where = _queries(history), _filter(history)
    else:
        queries = [each.keywords for each in attributes]
        queries += _queries(history) if history else ()
        people = plan.reading.actors or plan.reading.speakers
        where = having("actor", "$in", *people) if people and queries else Filter()
    for query in queries:
        each = new_pass(kind=PassKind.TEXT, purpose=Purpose.CORRECTION, query=query, limit=_LIMIT)
        yield altered(each, filter=each.filter & where)


def _queries(history: History) -> list[str]:
    """The known value with words of change, and the other words for its attribute."""
    fact, (at, statement) = history.fact, history.spells[-1].claims[-1]
    wanted = statement.values.terms | statement.left
    record = fact.candidates.record(at)
    clues = dict.fromkeys(
        word for word in tokens(record.text) if not wanted.isdisjoint(token_terms(word))
    )
    words = [*list(clues)[:_MOST_CLUES], *fact.candidates.reading.spellings, CHANGE_VERBS]
    if record.thread and statement.values.numbers:
        words.append("make")  # "make it 4pm"
    attribute = fact.attribute_of(history.answer.statement)
    return [" ".join(words), attribute.keywords] if attribute else [" ".join(words)]


def _filter(history: History) -> Filter:
    """Later records if the question is about now, and the speaker's own for a personal fact."""
    fact, (at, statement) = history.fact, history.spells[-1].claims[-1]
    record, where = fact.candidates.record(at), Filter()
    if fact.tense.when is TimeAsked.NOW and not statement.looks_back:
        where = having("time", "$gte", from_milliseconds(record.time))
    is_own = history.answer.statement.is_personal or fact.attribute_of(statement)
    if record.actor and is_own and not fact.people:
        where &= having("actor", "$in", record.actor)
    return where
