"""Decides what a question's time phrases mean for the search."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from enum import StrEnum

from planner.errors import InputError
from planner.question.timephrases import TimePhrase, find_time_phrases
from planner.request import Request
from planner.text.english import BASE_FORMS, word_set
from planner.text.tokenizer import Word
from planner.window import Window

SPEECH_VERBS = word_set("""
    say says saying tell telling talk talked talking discuss discussed discussing mention mentioned
    speak chat chatted
""")
_CONVERSATION_VERBS = SPEECH_VERBS | word_set("decide decided agree agreed ask asked noted logged")
_TOPIC_MARKERS = word_set("about regarding for")
_PARTICIPANTS = word_set("i we you")
_RECENT_SPAN = timedelta(days=32)
_ANY_TWO_DAYS = (datetime(2001, 2, 3, tzinfo=UTC), datetime(2032, 11, 18, tzinfo=UTC))


def time_phrases(request: Request) -> tuple[TimePhrase, ...]:
    if request.now:
        return find_time_phrases(request.question, _local(request.now, request))
    one, other = (find_time_phrases(request.question, _local(d, request)) for d in _ANY_TWO_DAYS)
    if one != other:
        phrase = next(phrase for phrase in (*one, *other) if (phrase in one) != (phrase in other))
        words = request.question[phrase.start : phrase.end]
        raise InputError(f"{words!r} depends on today's date: pass now= to the Request")
    return one


class Age(StrEnum):
    """All that planning makes of the clock, once a phrase has its window."""

    AHEAD = "ahead"
    RECENT = "recent"
    OLD = "old"


def age_of(window: Window, now: datetime | None) -> Age:
    if now is None or window.since is None or now - window.since > _RECENT_SPAN:
        return Age.OLD
    return Age.AHEAD if window.since > now else Age.RECENT


def dates_conversation(
    phrase: TimePhrase, words: Sequence[Word], now: datetime | None, *, alone: bool
) -> bool:
    """Whether the phrase says when something was said, not when what was told of took place.

    `alone` says that the question has nothing else to go by.
    """
    age = age_of(phrase.window, now)
    if age is Age.AHEAD or _is_possessive(phrase, words):
        return False
    before = [
        BASE_FORMS.get(word.bare, word.bare)
        for word in words
        if word.end <= phrase.start or (word.start == phrase.start and word.bare in _TOPIC_MARKERS)
    ]
    if not before:  # "On Friday, what did we discuss?"
        after = (BASE_FORMS.get(word.bare, word.bare) for word in words if word.start >= phrase.end)
        return alone or not _CONVERSATION_VERBS.isdisjoint(after)
    verb = max((at for at, word in enumerate(before) if word in _CONVERSATION_VERBS), default=None)
    if verb is None:
        return alone
    if before[-1] in _TOPIC_MARKERS:  # "talk about yesterday" is dated, "decide about Friday" not
        return before[verb] in ("talk", "talked", "talking", "speak", "chat", "chatted")
    if alone or verb >= len(before) - 2:
        return True
    # In "what did I say about my trip in May" the date may be the trip's. It is taken for the
    # conversation's only if a participant asks about the last days.
    return age is Age.RECENT and not _PARTICIPANTS.isdisjoint(before[:verb])


def hull(windows: Sequence[Window]) -> Window:
    """The smallest window that holds them all."""
    starts = [window.since for window in windows if window.since]
    ends = [window.until for window in windows if window.until]
    return Window(
        min(starts) if len(starts) == len(windows) else None,
        max(ends) if len(ends) == len(windows) else None,
    )


def _is_possessive(phrase: TimePhrase, words: Sequence[Word]) -> bool:
    return any(word.start < phrase.end <= word.end and word.bare != word.folded for word in words)


def _local(moment: datetime, request: Request) -> datetime:
    try:
        return moment.astimezone(request.tz)
    except OverflowError:
        raise InputError(f"now is out of range in {request.tz}: {moment}") from None
