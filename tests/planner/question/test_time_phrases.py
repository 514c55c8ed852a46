"""English time phrases. Unless a test says otherwise, now is Wednesday 2026-03-11 15:30 UTC."""

from datetime import UTC, date, datetime, timedelta, timezone
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planner.question.timephrases import find_time_phrases, finder
from planner.question.timephrases.chart import Rule
from planner.question.timephrases.grammar import RULES
from planner.question.timephrases.lexicon import VOCABULARY, WORDS
from planner.times import Window

NOW = datetime(2026, 3, 11, 15, 30, 20, tzinfo=UTC)

# The phrase, its first day and its last. One day stands for both, and "..." for an open end.
DAYS = """
today                                   | 2026-03-11
yesterday                               | 2026-03-10
YESTERDAY                               | 2026-03-10
tomorrow                                | 2026-03-12
earlier today                           | 2026-03-11
the day before yesterday                | 2026-03-09
day after tomorrow                      | 2026-03-13
on Friday                               | 2026-03-06
Wednesday                               | 2026-03-04
on sat                                  | 2026-03-07
last Wednesday                          | 2026-03-04
last Monday                             | 2026-03-09
this past Tuesday                       | 2026-03-10
this Friday                             | 2026-03-13
next Wednesday                          | 2026-03-18
Tuesday last week                       | 2026-03-03
last week on Tuesday                    | 2026-03-03
Monday of next week                     | 2026-03-16
the Friday before last                  | 2026-02-27
this week                               | 2026-03-09 2026-03-15
last week                               | 2026-03-02 2026-03-08
the week before last                    | 2026-02-23 2026-03-01
the week after next                     | 2026-03-23 2026-03-29
last work week                          | 2026-03-02 2026-03-06
last weekend                            | 2026-03-07 2026-03-08
over the weekend                        | 2026-03-07 2026-03-08
this weekend                            | 2026-03-14 2026-03-15
last month                              | 2026-02-01 2026-02-28
next month                              | 2026-04-01 2026-04-30
last quarter                            | 2025-10-01 2025-12-31
last year                               | 2025-01-01 2025-12-31
last summer                             | 2025-06-01 2025-08-31
last winter                             | 2025-12-01 2026-02-28
this spring                             | 2026-03-01 2026-05-31
in the fall                             | 2025-09-01 2025-11-30
summer of 2019                          | 2019-06-01 2019-08-31
last March                              | 2025-03-01 2025-03-31
next May                                | 2026-05-01 2026-05-31
earlier this month                      | 2026-03-01 2026-03-10
later this week                         | 2026-03-11 2026-03-15
year to date                            | 2026-01-01 2026-03-11
3 days ago                              | 2026-03-08
twenty-one days ago                     | 2026-02-18
a hundred and two days ago              | 2025-11-29
a couple of days ago                    | 2026-03-08 2026-03-09
a few days ago                          | 2026-03-06 2026-03-09
two or three days ago                   | 2026-03-08 2026-03-09
about two weeks ago                     | 2026-02-22 2026-02-28
a month ago                             | 2026-01-27 2026-02-26
a year ago                              | 2024-09-10 2025-09-09
half a year ago                         | 2025-08-27 2025-09-26
a year and 2 months ago                 | 2024-12-27 2025-01-26
a week ago today                        | 2026-03-04
3 days from now                         | 2026-03-14
more than 2 weeks ago                   | ... 2026-02-24
in the past 7 days                      | 2026-03-04 2026-03-11
the past week                           | 2026-03-04 2026-03-11
in the last month                       | 2026-02-11 2026-03-11
the last few days                       | 2026-03-06 2026-03-11
the last 3 business days                | 2026-03-06 2026-03-11
the last 2 quarters                     | 2025-07-01 2025-12-31
the next 3 days                         | 2026-03-11 2026-03-14
2023-05-08                              | 2023-05-08
2023/5/8                                | 2023-05-08
on 8 May, 2023                          | 2023-05-08
May 8th 2023                            | 2023-05-08
Sept. 8, 2023                           | 2023-09-08
08-May-23                               | 2023-05-08
Monday, May 8, 2023                     | 2023-05-08
the twenty-first of May                 | 2025-05-21
eight May twenty twenty-three           | 2023-05-08
May 8th                                 | 2025-05-08
on the 8th of May                       | 2025-05-08
May, 8th                                | 2025-05-08
8 May of 98                             | 1998-05-08
March 11                                | 2026-03-11
March 12                                | 2025-03-12
Feb 29                                  | 2024-02-29
May 8 last year                         | 2025-05-08
on the 18th                             | 2026-02-18
on the 31st                             | 2026-01-31
the 3rd of last month                   | 2026-02-03
Friday the 13th                         | 2026-02-13
01/02/2024                              | 2024-01-02
13/02/2024                              | 2024-02-13
01.02.2024                              | 2024-02-01
1/2/99                                  | 1999-01-02
on 3/4                                  | 2026-03-04
in May                                  | 2025-05-01 2025-05-31
in may                                  | 2025-05-01 2025-05-31
in March                                | 2026-03-01 2026-03-31
October                                 | 2025-10-01 2025-10-31
June 2021                               | 2021-06-01 2021-06-30
June '21                                | 2021-06-01 2021-06-30
in 2021-06                              | 2021-06-01 2021-06-30
in 2019                                 | 2019-01-01 2019-12-31
Q3                                      | 2025-07-01 2025-09-30
2024-Q1                                 | 2024-01-01 2024-03-31
the second quarter of 2024              | 2024-04-01 2024-06-30
H2 2024                                 | 2024-07-01 2024-12-31
the first half of 2024                  | 2024-01-01 2024-06-30
week 2 of 2025                          | 2025-01-06 2025-01-12
in the 1990s                            | 1990-01-01 1999-12-31
in the 80s                              | 1980-01-01 1989-12-31
in the nineties                         | 1990-01-01 1999-12-31
earlier last week                       | 2026-03-02 2026-03-04
early May                               | 2025-05-01 2025-05-15
mid-May                                 | 2025-05-10 2025-05-20
at the end of last month                | 2026-02-16 2026-02-28
late 2023                               | 2023-09-01 2023-12-31
early last week                         | 2026-03-02 2026-03-04
the first week of May 2023              | 2023-05-01 2023-05-07
the last week of May 2023               | 2023-05-22 2023-05-28
the last Friday of May 2023             | 2023-05-26
the last day of February                | 2026-02-28
the first ten days of May               | 2025-05-01 2025-05-10
the week of 10 May 2023                 | 2023-05-08 2023-05-14
w/c 8 May 2023                          | 2023-05-08 2023-05-14
the week before 9 June 2023             | 2023-06-02 2023-06-08
the Friday before 9 June 2023           | 2023-06-02
the weekend after 9 June 2023           | 2023-06-10 2023-06-11
two days before 9 June 2023             | 2023-06-07
two weeks after 9 June 2023             | 2023-06-23
2 weeks starting 1 June 2023            | 2023-06-01 2023-06-14
on Christmas Eve                        | 2025-12-24
New Year’s Day                          | 2026-01-01
Thanksgiving 2023                       | 2023-11-23
Easter 2024                             | 2024-03-31
Good Friday 2019                        | 2019-04-19
Labor Day weekend                       | 2025-08-30 2025-09-01
May 3-5                                 | 2025-05-03 2025-05-05
May 3–5, 2023                           | 2023-05-03 2023-05-05
between 3 and 5 May 2023                | 2023-05-03 2023-05-05
from the 28th to the 3rd of May         | 2025-04-28 2025-05-03
between April and June                  | 2025-04-01 2025-06-30
from November to February 2024          | 2023-11-01 2024-02-29
from Dec 30, 2023 to Jan 2              | 2023-12-30 2024-01-02
from Monday to Friday                   | 2026-03-09 2026-03-13
from 2019 to 2021                       | 2019-01-01 2021-12-31
2019-2021                               | 2019-01-01 2021-12-31
between last Friday and now             | 2026-03-06 2026-03-11
beginning May 8, 2023                   | 2023-05-08 ...
since Monday                            | 2026-03-09 ...
since the start of the year             | 2026-01-01 ...
from May 2023 onwards                   | 2023-05-01 ...
after May 8, 2023                       | 2023-05-09 ...
after 2019                              | 2020-01-01 ...
before May 8, 2023                      | ... 2023-05-07
before the end of last year             | ... 2025-12-31
until May 8, 2023                       | ... 2023-05-08
by Friday                               | ... 2026-03-06
last Tuesday                            | 2026-03-03
the Tuesday before last                 | 2026-02-24
from Wednesday to Friday                | 2026-03-04 2026-03-06
from Monday to Wednesday                | 2026-03-09 2026-03-11
at the end of last week                 | 2026-03-05 2026-03-08
at the end of 2023                      | 2023-09-01 2023-12-31
from the middle of May to the end of June| 2025-05-16 2025-06-30
between 2019 and the start of 2022      | 2019-01-01 2021-12-31
from the end of May to August           | 2025-06-01 2025-08-31
from the end of May to the start of June| 2025-05-16 2025-06-15
from June 28th to the 2nd               | 2025-06-28 2025-07-02
from Feb. to Apr. 2024                  | 2024-02-01 2024-04-30
the past 2 months and 3 days            | 2026-01-08 2026-03-11
a month and two weeks ago               | 2026-01-25 2026-01-31
4 July seventeen seventy-six            | 1776-07-04
May nineteen hundred and eighty         | 1980-05-01 1980-05-31
in nineteen oh five                     | 1905-01-01 1905-12-31
June twenty-one                         | 2025-06-21
May 8-2023                              | 2023-05-08
8 May 23                                | 2023-05-08
20230508                                | 2023-05-08
on 2023 05 08                           | 2023-05-08
06/2021                                 | 2021-06-01 2021-06-30
6-2021                                  | 2021-06-01 2021-06-30
Q2-2021                                 | 2021-04-01 2021-06-30
CY21                                    | 2021-01-01 2021-12-31
Monday - May 8, 2023                    | 2023-05-08
Friday 13.3                             | 2026-03-13
Wednesday 3-11                          | 2026-03-11
last 7/4                                | 2025-07-04
Mother's Day 2024                       | 2024-05-12
May 2023 and after                      | 2023-05-01 ...
May 2023 or before                      | ... 2023-05-31
as late as last week                    | ... 2026-03-08
as of February                          | ... 2026-02-28
the last 7d                             | 2026-03-04 2026-03-11
2w ago                                  | 2026-02-22 2026-02-28
past 3mo                                | 2025-12-11 2026-03-11
2026-02-07/09                           | 2026-02-07 2026-02-09
2026-02-07..09                          | 2026-02-07 2026-02-09
2026-01-30/2026-02-02                   | 2026-01-30 2026-02-02
2026-01-30..2026-02-02                  | 2026-01-30 2026-02-02
14/15 February                          | 2026-02-14 2026-02-15
March 3/4                               | 2026-03-03 2026-03-04
on Fri/Sat                              | 2026-03-06 2026-03-07
"""

HOURS = """
this morning                            | 2026-03-11T00:00 2026-03-11T12:00
yesterday afternoon                     | 2026-03-10T12:00 2026-03-10T18:00
on Friday evening                       | 2026-03-06T17:00 2026-03-07T00:00
last night                              | 2026-03-10T18:00 2026-03-11T06:00
tonight                                 | 2026-03-11T18:00 2026-03-12T06:00
the morning of May 8                    | 2025-05-08T00:00 2025-05-08T12:00
in the past 2 hours                     | 2026-03-11T13:30 2026-03-11T15:31
in the last hour                        | 2026-03-11T14:30 2026-03-11T15:31
3 hours ago                             | 2026-03-11T12:00 2026-03-11T13:01
last 12h                                | 2026-03-11T03:30 2026-03-11T15:31
the past 48 h                           | 2026-03-09T15:30 2026-03-11T15:31
last 45m                                | 2026-03-11T14:45 2026-03-11T15:31
20 minutes ago                          | 2026-03-11T15:05 2026-03-11T15:16
from Monday evening to Tuesday morning  | 2026-03-09T17:00 2026-03-10T12:00
2026-03-09T23:30:05+09:00               | 2026-03-09T14:30 2026-03-09T14:31
"""

NEAR_MISSES = """
may I reset it | May I reset it | this may help | version 2 may fail | the march was long
Will will call | sat down | we last sat on it | the sun | on sun loungers | latest deploy | recently
the last time | last name | a last minute change | ERR-2019 | port 2020 | ports 2000-2010
room 2023 | v1.2.3 | 1.2.23 | 10.0.0.1 | 3/4 cup | stir in 3/4 cup | on 3/4 of the hosts | on 24/7
2000 users | after 2000 requests | set it to 2020 | the second try | on the 3rd try
for three days | in two weeks | every Monday | every other Friday | every Monday and Thursday
on Mondays | what did April say | a note from June | written by May | after April said no
in June's email | since April Smith joined | spring boot | in Spring Boot | fall back
in the fall of Rome | Saturday Night Live | we watched Saturday Night Live | I read USA Today
the Sunday Times | my last week there | the next day | the last 2 weeks of school
week 3 of the course | in her 30s | a 30s timeout | today.txt | logs/2023-05-08 | good morning
order 20230508 | ticket 2023-05 | the 2011-12 season | odds of 1/2000 | you may one day
fifteen hundred | in 1900 BC | in 3 weeks since May 8 | May 8 11 | the last 3/4 | version 5.12
24h support | my last 3d print | the last 100m sprint | logs/2026-02-07/09 | 2026-02-07/09.log
"""

IMPOSSIBLE = """
Feb 30 | February 30, 2023 | February 29, 2023 | January 32, 2023 | 2023-13-01 | 31/31/2023
0000-01-01 | May 8, 0000 | May 8, 99999 | January 99999 | in 99999 | 99999999999 days ago
the past 99999 years | May 5-3 | from May 9 to May 3 | between 2021 and 2019 | since Feb 30
the fifth Friday of February 2023 | ٣ days ago | ²⁰²³-05-08 | in ２０２３
"""


def rows(table: str) -> list[tuple[str, ...]]:
    return [tuple(map(str.strip, line.split("|"))) for line in table.strip().splitlines()]


def cells(table: str) -> list[str]:
    return [cell for row in rows(table) for cell in row]


def utc(moment: str) -> datetime:
    return datetime.fromisoformat(moment).replace(tzinfo=UTC)


def found(text: str, now: datetime = NOW) -> list[tuple[str, Window]]:
    return [(text[p.start : p.end], p.window) for p in find_time_phrases(text, now)]


def window(text: str, now: datetime) -> Window:
    (phrase,) = find_time_phrases(text, now)
    return phrase.window


@pytest.mark.parametrize(("phrase", "days"), rows(DAYS))
def test_phrase_covers_whole_days(phrase: str, days: str) -> None:
    first, last = days.split()[0], days.split()[-1]
    expected = Window(
        None if first == "..." else utc(first),
        None if last == "..." else utc(last) + timedelta(days=1),
    )
    assert found(phrase) == [(phrase, expected)]
    assert found(f"what did we decide {phrase}?") == [(phrase, expected)]


@pytest.mark.parametrize(("phrase", "hours"), rows(HOURS))
def test_phrase_covers_hours(phrase: str, hours: str) -> None:
    assert found(f"it broke {phrase}.") == [(phrase, Window(*map(utc, hours.split())))]


@pytest.mark.parametrize("text", cells(NEAR_MISSES))
def test_near_miss_is_no_phrase(text: str) -> None:
    assert found(text) == []


@pytest.mark.parametrize("text", cells(IMPOSSIBLE))
def test_impossible_time_is_no_phrase(text: str) -> None:
    assert found(text) == []


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("Yesterday Bo said we launch next month", ["Yesterday", "next month"]),
        ("On Friday Bo left", ["On Friday"]),
        ("In May Bo moved", ["In May"]),
        ("what did April say in June", ["in June"]),
        ("I gave it yesterday to June", ["yesterday"]),
        ("where were we last week", ["last week"]),
        ("What Did We Do Last Week", ["Last Week"]),
        ("yesterday's standup", ["yesterday"]),
        ("the May release and the 2019 budget", ["May", "2019"]),
        ("in May 20 users joined", ["in May"]),
        ("on May 8, 5000 people came", ["on May 8"]),
        ("on Friday 5 people came", ["on Friday"]),
        ("on May 8 at 10:30", ["on May 8"]),
        ("last week 3 people left", ["last week"]),
        ("open Monday 9-5", ["Monday"]),
        ("in May or June", ["in May", "June"]),
        ("in 2019 vs 2020", ["in 2019", "2020"]),
        ("on 3/4, 3/6, or 3/9", ["on 3/4", "3/6", "3/9"]),
        ("on 8 and 9 May", ["on 8", "9 May"]),
        ("we scored 2 and May 9 was next", ["May 9"]),
        ("she joined in 2019 and later left", ["in 2019"]),
        ("it came to an end in 2019", ["in 2019"]),
        ("2019 and later versions", ["2019 and later"]),
        ("in May two left", ["in May"]),
        ("later in Q1", ["later in Q1"]),
        ("Monday or Tuesday", ["Monday", "Tuesday"]),
        ("after 2010 and before 2018", ["after 2010", "before 2018"]),
        ("done in May\n1. pack", ["in May"]),
        ("İİİ 图书馆 🙂 last week", ["last week"]),
    ],
)
def test_phrases_are_cut_from_their_sentence(text: str, phrases: list[str]) -> None:
    assert [phrase for phrase, _ in found(text)] == phrases


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("what were you up to yesterday?", "yesterday"),
        ("what's Bo up to today", "today"),
        ("what did the kids get up to last week", "last week"),
        ("what did we pay Bo up to last week", "up to last week"),
        ("what was the total up to yesterday", "up to yesterday"),
    ],
)
def test_being_up_to_something_leaves_no_open_start(text: str, phrase: str) -> None:
    assert [words for words, _ in found(text)] == [phrase]


def test_days_begin_in_the_zone_of_now() -> None:
    now, record = utc("2026-03-10T03:00"), utc("2026-03-09T23:30")
    assert record in window("today", now.astimezone(ZoneInfo("Asia/Tokyo")))
    assert record not in window("today", now)


@pytest.mark.parametrize(
    ("zone", "day", "since", "hours"),
    [
        ("Europe/Paris", "2026-03-29", "2026-03-28T23:00", 23),
        ("Europe/Paris", "2026-10-25", "2026-10-24T22:00", 25),
        ("America/Sao_Paulo", "2018-11-04", "2018-11-04T03:00", 23),  # midnight is skipped
        ("America/Havana", "2023-11-05", "2023-11-05T04:00", 25),  # midnight comes twice
    ],
)
def test_a_day_is_as_long_as_its_zone_makes_it(zone: str, day: str, since: str, hours: int) -> None:
    now = datetime.fromisoformat(f"{day}T12:00").replace(tzinfo=ZoneInfo(zone), fold=1)
    today = window("today", now)
    assert today == Window(utc(since), utc(since) + timedelta(hours=hours))
    assert window("yesterday", now).until == today.since


def test_a_day_that_its_zone_skipped_is_no_phrase() -> None:
    assert found("yesterday", datetime(2011, 12, 31, 12, tzinfo=ZoneInfo("Pacific/Apia"))) == []


def test_hours_are_elapsed_time_across_a_clock_change() -> None:
    now = datetime(2026, 3, 29, 3, 30, tzinfo=ZoneInfo("Europe/Paris"))
    assert window("the past 2 hours", now).since == utc("2026-03-28T23:30")


def test_month_arithmetic_stops_at_the_end_of_a_short_month() -> None:
    assert window("the past month", utc("2026-03-31")).since == utc("2026-02-28")


def test_this_winter_is_the_one_under_way() -> None:
    assert window("this winter", utc("2026-01-15")).since == utc("2025-12-01")


@pytest.mark.parametrize("easter", ["1954-04-18", "1981-04-19", "2008-03-23", "2038-04-25"])
def test_easter_in_its_exceptional_years(easter: str) -> None:
    assert window(f"Easter {date.fromisoformat(easter).year}", NOW).since == utc(easter)


def test_windows_of_days_do_not_move_within_a_day() -> None:
    early, late = utc("2026-03-11T00:00"), utc("2026-03-11T23:59:59")
    for phrase, _ in rows(DAYS):
        assert window(phrase, early) == window(phrase, late), phrase


@pytest.mark.parametrize(
    "piece", ["early ", "the day before ", "1 day ", "1-", "1.", "9", "May 1 "]
)
def test_long_repetitive_text_is_read_to_its_end(piece: str) -> None:
    assert found(piece * 1000 + "; last week")[-1][0] == "last week"


RULE_WORDS = {
    word
    for rule in RULES
    for slot in rule.pattern.split()
    for word in slot.removesuffix("?").split("|")
    if not word.isupper()
}
PIECES = st.one_of(
    st.sampled_from(sorted(RULE_WORDS | set(WORDS))),
    st.sampled_from([phrase for phrase, _ in rows(DAYS) + rows(HOURS)] + cells(IMPOSSIBLE)),
    st.from_regex(r"'?[0-9]{1,5}(th|s|[-/.][0-9]{1,2}([-/.][0-9]{1,4})?)?", fullmatch=True),
    st.text(max_size=4),
)
TEXTS = st.builds(str.join, st.sampled_from([" ", " ", "-", ""]), st.lists(PIECES, max_size=8))
ZONES = st.sampled_from([UTC, ZoneInfo("America/Sao_Paulo"), timezone(timedelta(hours=14))])
NOWS = st.datetimes(timezones=ZONES) | st.builds(
    lambda moment, zone: moment.replace(tzinfo=zone),
    st.sampled_from([datetime.min, datetime.max]),  # noqa: DTZ901
    ZONES,
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(TEXTS, NOWS)
def test_any_text_at_any_time_gives_ordered_phrases(text: str, now: datetime) -> None:
    phrases = find_time_phrases(text, now)
    assert all(0 <= phrase.start < phrase.end <= len(text) for phrase in phrases)
    assert all(first.end <= second.start for first, second in pairwise(phrases))


# Each symbol in every shape that its value can take: fixed or recurring, a whole unit or not.
FILLERS = {symbol: sorted(words) for symbol, words in VOCABULARY.items()} | {
    "AMOUNT": ["0 days", "90 minutes", "a few weeks", "2 quarters", "9999 years", "1 month 2 days"],
    "DATE": ["Feb 29", "May 3-5", "2023-05-08"],
    "DAY": ["0", "1", "31", "99"],
    "DAY_AND_YEAR": ["5-2023"],
    "DOTTED": ["6.3", "0.99"],
    "LOOSE_YEAR": ["23"],
    "NUMERIC_DATE": ["20230508"],
    "POINT": ["the end of May", "the middle of today", "the start of 2023"],
    "DECADE": ["1990s"],
    "FULL_YEAR": ["1600", "'23"],
    "LONE_DAY": ["0", "31st"],
    "NO_YEAR": ["99999"],
    "NOW": ["now"],
    "NTH": ["31st"],
    "PAIR": ["2/29", "05/2023"],
    "PERIOD": ["today", "last month", "the past 3 days", "Christmas", "Q1"],
    "SHORT_DECADE": ["90s"],
    "SHORT_YEAR": ["00"],
    "THE_PERIOD": ["H1", "the 90s", "week 53"],
    "TIME": ["last night", "0 minutes ago"],
    "TIMESTAMP": ["0001-01-01T00:00+14:00", "2023-02-30T25:00"],
    "TWO_DAYS": ["18/19", "31/32"],
    "WHOLE": ["the day", "the year"],
    "YEAR": ["2023"],
}


def examples_of(rule: Rule) -> list[str]:
    slots = [
        [
            text
            for word in slot.removesuffix("?").split("|")
            for text in (FILLERS[word] if word.isupper() else [word])
        ]
        for slot in rule.pattern.split()
    ]
    turns = range(max(map(len, slots)))
    return [" ".join(slot[turn % len(slot)] for slot in slots) for turn in turns]


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.pattern[:40])
def test_every_rule_takes_every_kind_of_value(rule: Rule) -> None:
    for text in examples_of(rule):
        assert all(phrase.window.length for phrase in find_time_phrases(text, NOW))


def test_skipping_text_without_a_trigger_loses_no_real_phrase(monkeypatch) -> None:
    texts = {f"in {text}" for rule in RULES for text in examples_of(rule)}
    found = {text: find_time_phrases(text, NOW) for text in texts}
    monkeypatch.setattr(finder, "_may_hold_a_time", lambda text: True)
    monkeypatch.setattr(finder, "_runs", lambda words: range(len(words) - 1))

    lost = {text for text in texts if find_time_phrases(text, NOW) != found[text]}
    assert lost == {"in '23 1 1", "in between now — now"}  # which nobody writes
