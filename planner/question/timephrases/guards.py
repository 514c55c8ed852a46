"""Rejects false matches: words that look like a time but, in their context, are not one."""

from collections.abc import Callable, Mapping

from planner.question.timephrases.lexicon import VOCABULARY, WORDS, Readings
from planner.question.timephrases.tokens import Tokens
from planner.text.english import word_set

# Words that can follow a date without showing it to be a verb or a quantity.
_FUNCTION_WORDS = word_set(
    "a about after an and around as at because before but by did do does during for from had has"
    " he her his how i if in is it its my of on onwards or our perhaps plus she since so than that"
    " the their then there they this through thru till to towards until us versus vs was we were"
    " what when where which while who why with you your afterwards always"
)
_HOMOGRAPHS = word_set("may march mar sat sun wed mon spring fall")
_NAMES = word_set("april may june august jan")
_SPEECH = word_set("said says say told tells asked asks wrote writes thinks wants mentioned 's")
_MEASURES = word_set("% am pm people cup inch mile tsp tbsp kg km mb gb ms px")
_LABELS = word_set(
    "# $ € £ build code error flight id issue line lines number page pages port ports pr room"
    " rooms ticket version"
)
_NUMBERED = word_set("account case commit invoice no order pin release seed serial")
_AUXILIARIES = word_set("is are was were did do does has have had will")
_PERSONS = word_set("i we you he she they everyone everybody people")
_BUSY_VERBS = word_set("been get got getting")
_UNPARSED_SUFFIXES = word_set("ago bc bce hundred thousand")
_DETERMINERS = word_set("the my our your his their its a")
_HABITUAL = word_set("every each")
_LIST_WORDS = word_set(", and or other") | set(VOCABULARY["WEEKDAY"])
_LOWER_CASE = word_set("yesterday today tomorrow tonight night morning week")
_CLAUSE_ENDS = frozenset(("", *".,;!?)"))
_JOINERS = frozenset("-_/.@#$=\\")

_ANY_PLACE = word_set("in during throughout")
_OF_TIME = _ANY_PLACE | word_set("from for of around over")

# Alone, these symbols and words are times only after one of the given prepositions.
_CUES: Mapping[str, frozenset[str]] = {
    "YEAR": _OF_TIME,
    "SEASON": _ANY_PLACE | {"over"},
    "WEEKEND": word_set("on at over during"),
    "PAIR": word_set("on in from during"),
    "NTH": word_set("on"),
    "THE_PERIOD": _ANY_PLACE | {"from"},
    "march": _OF_TIME,
    **dict.fromkeys(("mar", "dec", "sep", "oct", "jun"), _OF_TIME),
    **dict.fromkeys(_NAMES, _ANY_PLACE),
    **dict.fromkeys(("sat", "sun", "wed", "mon", "thu"), word_set("on")),
}


def lacks_cue(symbol: str, tokens: Tokens, start: int, end: int) -> bool:
    """Whether a phrase that needs a preposition to be a time stands without one."""
    words = tokens.words
    if words[start] == "up":
        return _asks_what_someone_did(tokens, start)
    cues = _CUES.get(words[start] if symbol in ("MONTH", "WEEKDAY") else symbol)
    if cues is None or words[start - 1] in cues:
        return False
    if symbol in ("MONTH", "YEAR") and words[start - 1] == "the":
        # "the May release", "the 2019 budget"; but not "the march was long".
        return not (_is_content(words[end]) and not tokens.written(start).islower())
    return True


def _asks_what_someone_did(tokens: Tokens, up: int) -> bool:
    """In "what was Bo up to last week", the words "up to" do not mean "until"."""
    words = tokens.words
    if words[up + 1] != "to" or up < 2 or "what" not in words[max(up - 6, 0) : up]:
        return False
    is_person = words[up - 1] in _PERSONS or tokens.written(up - 1).istitle()
    return words[up - 1] in _BUSY_VERBS or (is_person and words[up - 2] in (*_AUXILIARIES, "'s"))


def plausible(readings: Readings, tokens: Tokens, index: int) -> Readings:
    """The readings of a token that its neighbours do not rule out."""
    if _VETOES.keys().isdisjoint(readings):
        return readings
    return {
        symbol: value
        for symbol, value in readings.items()
        if symbol not in _VETOES or not _VETOES[symbol](tokens, index)
    }


def _is_content(word: str) -> bool:
    return word.isalpha() and word not in _FUNCTION_WORDS and word not in WORDS


def _is_counted(word: str) -> bool:
    """Whether a number before this word is probably a quantity of it."""
    plural = word.endswith("s") and not word.endswith("ss") and word.isalpha()
    return word in _MEASURES or (plural and word not in _FUNCTION_WORDS)


def _is_ordinary_word(tokens: Tokens, index: int) -> bool:
    """As in "this may help", "last sat on it" and "Spring Boot"."""
    words = tokens.words
    word, following = words[index], words[index + 1]
    if word not in _HOMOGRAPHS:
        return False
    if word in VOCABULARY["SEASON"]:
        return _is_content(following) or (following == "of" and _is_content(words[index + 2]))
    if tokens.written(index).istitle() or words[index - 1].endswith(("1st", "2nd", "3rd", "th")):
        return False
    return _is_content(following) or (word in ("sat", "wed") and following in ("on", "in", "with"))


def _is_no_month(tokens: Tokens, index: int) -> bool:
    words = tokens.words
    previous, following = words[index - 1], words[index + 1]
    if words[index] in _NAMES and not previous[:1].isdigit() and previous != "of":
        surname = _is_content(following) and tokens.written(index + 1).istitle()
        if following in _SPEECH or (surname and previous not in _ANY_PLACE):
            return True
        if previous == "by" and not following[:1].isdigit():
            return True
    return _is_ordinary_word(tokens, index)


def _is_no_day(tokens: Tokens, index: int) -> bool:
    words = tokens.words
    following = words[index + 1]
    return (
        words[index - 1] in _LABELS
        or following in ("%", "am", "pm")
        or following in VOCABULARY["UNITS"]
        # "in May 20 users joined": a day would take "on".
        or (words[index - 2] == "in" and _is_counted(following))
        or (int(words[index]) > 31 and _is_content(following))
    )


def _is_no_year(tokens: Tokens, index: int) -> bool:
    words = tokens.words
    return words[index - 1] in _LABELS or _is_counted(words[index + 1])


def _is_round_quantity(tokens: Tokens, index: int) -> bool:
    return tokens.words[index].endswith("00") and _is_counted(tokens.words[index + 1])


def _is_fraction(tokens: Tokens, index: int) -> bool:
    following = tokens.words[index + 1]
    return _is_no_year(tokens, index) or following == "of" or following in VOCABULARY["UNIT"]


def _qualifies_a_word(tokens: Tokens, index: int) -> bool:
    """As in "the 3rd try"."""
    following = tokens.words[index + 1]
    return following.isalpha() and (following not in _FUNCTION_WORDS or following == "of")


def _is_no_lone_day(tokens: Tokens, index: int) -> bool:
    """A plain number after a weekday must end its clause: "Monday 9 to 5" gives hours."""
    if tokens.words[index].isdigit():
        return tokens.words[index + 1] not in _CLAUSE_ENDS
    return _qualifies_a_word(tokens, index)


def _is_not_from_now(tokens: Tokens, index: int) -> bool:
    """As in "my last week there" and "the next day", which count from some other time."""
    return tokens.words[index - 1] in _DETERMINERS and tokens.words[index] in ("last", "next")


def _continues_sentence(tokens: Tokens, index: int) -> bool:
    """As in "in 2019 and later moved" and "today and after lunch", but not "and later versions"."""
    following = tokens.words[index + 1]
    return not (following in _CLAUSE_ENDS or following in _AUXILIARIES or _is_counted(following))


def _is_no_loose_year(tokens: Tokens, index: int) -> bool:
    """Two digits after a date may be its year only if nothing follows that they could count."""
    following = tokens.words[index + 1]
    if following == ",":
        return tokens.words[index + 2][:1].isdigit()
    return following not in _CLAUSE_ENDS and following not in ("at", "is", "was")


def _is_no_spelt_day(tokens: Tokens, index: int) -> bool:
    """As in "in May two of us left" and "you may one day"."""
    words = tokens.words
    if words[index + 1] not in _CLAUSE_ENDS and words[index + 1] != "at":
        return True
    month = index - 1
    while month > 0 and (words[month] == "-" or words[month] in VOCABULARY["TENS"]):
        month -= 1
    return not tokens.written(month).istitle() or words[month - 1] in _ANY_PLACE


def _is_no_numeric_date(tokens: Tokens, index: int) -> bool:
    """With no preposition, as in "order 20230508" and "a 2023-05 ruling"."""
    words = tokens.words
    previous = words[index - 1]
    labelled = previous in _LABELS or previous in _NUMBERED or previous in (":", "=")
    name = index > 0 and _is_content(previous) and not tokens.written(index - 1).islower()
    return labelled or name or _is_content(words[index + 1]) or _is_fraction(tokens, index)


def _is_no_amount(tokens: Tokens, index: int) -> bool:
    """As in "last 3d print" and "the last 100m sprint"."""
    word, following = tokens.words[index : index + 2]
    return word[-1] in "dm" and _is_content(following) and following not in ("ago", "back")


_VETOES: Mapping[str, Callable[[Tokens, int], bool]] = {
    "MONTH": _is_no_month,
    "WEEKDAY": _is_ordinary_word,
    "SEASON": _is_ordinary_word,
    "DAY": _is_no_day,
    "LONE_DAY": _is_no_lone_day,
    "NTH": _qualifies_a_word,
    "YEAR": _is_no_year,
    "NO_YEAR": _is_no_year,
    "SHORT_YEAR": _is_no_year,
    "FULL_YEAR": _is_round_quantity,
    "PAIR": _is_fraction,
    "AMOUNT": _is_no_amount,
    "LOOSE_YEAR": _is_no_loose_year,
    "NUMERIC_DATE": _is_no_numeric_date,
    "SPELT_DAY": _is_no_spelt_day,
    "ONWARD": _continues_sentence,
    "BACKWARD": _continues_sentence,
    "SHIFT": _is_not_from_now,
}


def is_near_miss(tokens: Tokens, start: int, end: int) -> bool:
    """Whether the tokens from `start` up to `end` parse as a time without being one."""
    return (
        _is_in_identifier(tokens.text, tokens.start(start), tokens.end(end - 1))
        # A part of "the last 2 days ago" or "in 1900 BC" would give the wrong window.
        or tokens.words[end] in _UNPARSED_SUFFIXES
        or _is_habitual(tokens.words, start)
        or _is_in_title(tokens, start, end)
        or _is_of_something_else(tokens.words, start, end)
    )


def _is_in_identifier(text: str, start: int, end: int) -> bool:
    """As in "ERR-2019", "logs/2023-05-08" and "today.txt"."""
    for neighbours in (text[max(start - 2, 0) : start][::-1], text[end : end + 2]):
        near, far = neighbours[:1], neighbours[1:]
        if near.isalnum() or near == "_" or (near in _JOINERS and far.isalnum()):
            return True
    return text[start - 1 : start] in ("$", "#", "@")


def _is_habitual(words: list[str], start: int) -> bool:
    """As in "every Monday" and "every Monday and Thursday"."""
    index = start - 1
    if words[start] in VOCABULARY["WEEKDAY"]:
        furthest = max(start - 12, -1)
        while index > furthest and words[index] in _LIST_WORDS:
            index -= 1
    return words[index] in _HABITUAL


def _is_in_title(tokens: Tokens, start: int, end: int) -> bool:
    """As in "Saturday Night Live", "USA Today" and "the Sunday Times"."""
    words = tokens.words
    runs_on = _is_content(words[end]) and tokens.written(end).istitle()
    if runs_on and words[start - 1] == "the" and words[start] in VOCABULARY["WEEKDAY"]:
        return True
    for index in range(start, end):
        if words[index] in _LOWER_CASE and tokens.written(index).istitle():
            gap = tokens.text[tokens.end(index - 1) : tokens.start(index)] if index else ""
            if words[index - 1].isalpha() and gap == " ":
                # In a heading every word has a capital, so one more proves nothing.
                return runs_on or not _is_heading(tokens, start)
    return False


def _is_heading(tokens: Tokens, start: int) -> bool:
    return start >= 3 and all(tokens.written(start - back).istitle() for back in (1, 2, 3))


def _is_of_something_else(words: list[str], start: int, end: int) -> bool:
    """As in "the last 2 weeks of school" and "week 3 of the course"."""
    ranked = "last" in words[start : start + 2] and "the" in (words[start - 1], words[start])
    return words[end] == "of" and (ranked or words[start] == "week")
