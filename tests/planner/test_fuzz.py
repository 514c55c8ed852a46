"""Whatever the input, the parsers and `plan` give a sound result or an InputError."""

import unicodedata
from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from executors import Candidate, execute
from planner import Catalog, Filter, InputError, Request, plan
from planner.catalog import PassKind
from planner.filters import FIELDS
from planner.question.timephrases import find_time_phrases
from planner.request import SearchOptions
from planner.text.analysis import analyse
from planner.text.tokenizer import fold
from tests.planner.question.test_time_phrases import NOWS, TEXTS, ZONES

CATALOG = Catalog(actors=["Bo", "Will", "April Lee"], threads=["standup"], passes=list(PassKind))
CUES = """
    what when who did we I Bo Bo's Will April Lee her say discuss about in standup docs vs or and
    compare between both better than latest first how many times the owner of ? , ; ERR-1 字
""".split()
CUED = st.lists(st.sampled_from(CUES) | st.text(max_size=5), max_size=6).map(" ".join)
QUESTIONS = st.builds("{} {} {}".format, CUED, TEXTS, CUED) | st.text()
ANY_TEXT = st.text(st.characters(exclude_categories=()))  # lone surrogates too
ATOMS = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.builds(pow, st.just(10), st.sampled_from([400, 5000]))
    | st.sampled_from([b"x", (), Ellipsis, "UTC", "../UTC", "agentic"])
    | ANY_TEXT
    | st.dates()
    | NOWS
)
KEYS = st.sampled_from(
    [*FIELDS, "metadata.a", "metadata.a.b", "metadata.", *"$and $or $eq $in $lt $exists".split()]
)
JUNK = st.recursive(
    ATOMS,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(KEYS | ANY_TEXT | st.integers(), inner, max_size=3)
    ),
    max_leaves=8,
)

VALUES = st.sampled_from([None, True, False, 0, 1, 1.0, 2.5, "", "a", "b"])
CONDITIONS = st.fixed_dictionaries(
    {
        "metadata.a": st.dictionaries(st.sampled_from(["$eq", "$ne"]), VALUES, min_size=1)
        | st.dictionaries(st.sampled_from(["$in", "$nin"]), st.lists(VALUES), min_size=1)
        | st.dictionaries(st.sampled_from(["$gt", "$lte"]), st.sampled_from([1, "a"]), min_size=1)
        | st.fixed_dictionaries({"$exists": st.booleans()})
    }
)
FILTERS = st.recursive(
    CONDITIONS,
    lambda inner: st.dictionaries(
        st.sampled_from(["$and", "$or"]), st.lists(inner, min_size=1, max_size=3), min_size=1
    ),
    max_leaves=5,
)
RECORDS = st.fixed_dictionaries(
    {"metadata": st.fixed_dictionaries({}, optional={"a": VALUES | st.lists(VALUES)})}
)


@given(QUESTIONS.filter(str.strip), NOWS, ZONES)
def test_any_question_at_any_time_is_planned_and_answered(question, now, tz):
    try:
        planned = plan(Request(question, now=now, tz=tz, mode="agentic"), CATALOG)
    except InputError as error:
        assert now.year in (1, 9999), error  # noqa: PT017
        return
    echo = Candidate(id="a", text=question, time=datetime(2026, 3, 9, tzinfo=UTC), actor="Bo")

    response = execute(planned, lambda each: [echo])

    assert planned.passes
    assert 0 <= response.confidence <= 1
    assert response.explain()


@given(st.sampled_from(["question", "tenant", *SearchOptions.__annotations__]), JUNK)
def test_any_value_for_any_option_is_planned_or_refused(name, value):
    try:
        planned = plan(Request(**{"question": "what broke in May 2024", name: value}), CATALOG)
    except InputError as error:
        assert len(str(error)) < 2000  # noqa: PT017
    else:
        assert planned.signature
        assert str(planned)


@given(st.dictionaries(KEYS, JUNK, min_size=1, max_size=2), RECORDS)
def test_any_filter_is_refused_or_can_be_printed_and_applied(where, record):
    try:
        parsed = Filter.parse(where)
    except InputError:
        return
    assert str(parsed)
    assert Filter.parse(parsed.to_dict()).matches(record) == parsed.matches(record)


@given(FILTERS, FILTERS, RECORDS)
def test_and_and_or_mean_what_they_say(one, other, record):
    verdicts = [Filter.parse(each).matches(record) for each in (one, other)]

    assert Filter.parse({"$and": [one, other]}).matches(record) == all(verdicts)
    assert Filter.parse({"$or": [one, other]}).matches(record) == any(verdicts)


@given(ANY_TEXT, TEXTS, ANY_TEXT, NOWS)
def test_a_time_phrase_among_any_characters_has_a_window_with_room_in_it(before, text, after, now):
    text = before + text + after

    for phrase in find_time_phrases(text, now):
        assert text[phrase.start : phrase.end].strip()
        assert phrase.window.length.total_seconds() > 0


@given(st.text(), st.text())
def test_any_record_has_terms_that_can_be_stored(text, title):
    terms = analyse(text, title).terms

    assert tuple(" ".join(terms).split()) == terms


def test_only_an_unnatural_run_of_marks_is_normalised_in_pieces():
    marks = "\u0f74\u0f72"  # out of their canonical order

    assert fold(marks * 100) == unicodedata.normalize("NFC", marks * 100)
    assert fold(marks * 256) == unicodedata.normalize("NFC", marks * 128) * 2
