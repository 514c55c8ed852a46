"""Decides what a question's time phrases mean for the search."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from enum import StrEnum

from planner.errors import InputError
from planner.question.timephrases import TimePhrase, find_time_phrases
from planner.request import Request
from planner.text.english import BASE_FORMS, word_set
from planner.text.tokenizer import Words
from planner.times import Window

SPEECH_VERBS = word_set("""
    say says saying tell telling talk talked talking discuss discussed discussing mention mentioned
    speak chat chatted
""")
_CONVERSATION_VERBS = SPEECH_VERBS | word_set("decide decided agree agreed ask asked noted logged")
_TOPIC_MARKERS = word_set("about regarding for")
_PARTICIPANTS = word_set("i we you")
_TALKING = word_set("talk talked talking speak chat chatted")
_PHRASES_JUDGED = 16  # each takes a pass over the whole question
_RECENT_SPAN = timedelta(days=32)
_ANY_TWO_DAYS = (datetime(2001, 2, 3, tzinfo=UTC), datetime(2032, 11, 18, tzinfo=UTC))


def time_phrases(text: str, request: Request) -> tuple[TimePhrase, ...]:
    """Of the request's question or a query. Without `now`, one that needs it is an error."""
    if request.now:
        return find_time_phrases(text, _local(request.now, request))
    one, other = (find_time_phrases(text, _local(d, request)) for d in _ANY_TWO_DAYS)
    if one != other:
        phrase = next(phrase for phrase in (*one, *other) if (phrase in one) != (phrase in other))
        words = text[phrase.start : phrase.end]
        raise InputError(f"{words!r} depends on today's date: pass now= to the Request")
    return one


class Age(StrEnum):
    """Where a window lies relative to now. A plan depends on the clock in no other way."""

    AHEAD = "ahead"
    RECENT = "recent"
    OLD = "old"


def age_of(window: Window, now: datetime | None) -> Age:
    if now is None or window.since is None or now - window.since > _RECENT_SPAN:
        return Age.OLD
    return Age.AHEAD if window.since > now else Age.RECENT


def dates_conversation(
    phrases: Sequence[TimePhrase], words: Words, now: datetime | None, *, alone: bool
) -> bool:
    """Whether every phrase says when something was said, rather than when an event took place.

    `alone` means that the question has no topic and names nobody.
    """
    starts, ends = words.offsets()
    bases = [BASE_FORMS.get(word, word) for word in words.bare]
    for phrase in phrases[:_PHRASES_JUDGED]:
        age = age_of(phrase.window, now)
        first, stop = bisect_right(ends, phrase.start), bisect_left(starts, phrase.end)
        last = stop - 1
        possessive = stop and ends[last] >= phrase.end and words.bare[last] != words.folded[last]
        if age is Age.AHEAD or possessive:  # "yesterday's game"
            return False
        if first < stop and starts[first] == phrase.start and bases[first] in _TOPIC_MARKERS:
            first += 1  # the "for" of "for the last week"
        if not _dates_speech(bases[:first], bases[stop:], age, alone=alone):
            return False
    return True


def _dates_speech(before: list[str], after: list[str], age: Age, *, alone: bool) -> bool:
    """Judge one phrase by the base forms of the words before and after it."""
    if not before:  # "On Friday, what did we discuss?"
        return alone or not _CONVERSATION_VERBS.isdisjoint(after)
    if _CONVERSATION_VERBS.isdisjoint(before):
        return alone
    verb = max(at for at, word in enumerate(before) if word in _CONVERSATION_VERBS)
    if before[-1] in _TOPIC_MARKERS:  # "talk about yesterday" is dated, "decide about Friday" not
        return before[verb] in _TALKING
    if alone or verb >= len(before) - 2:
        return True
    # In "what did I say about my trip in May" the date may be the trip's. It is taken for the
    # conversation's only if a participant asks about recent days.
    return age is Age.RECENT and not _PARTICIPANTS.isdisjoint(before[:verb])


def _local(moment: datetime, request: Request) -> datetime:
    try:
        return moment.astimezone(request.tz)
    except OverflowError:
        raise InputError(f"now is out of range in {request.tz}: {moment}") from None
