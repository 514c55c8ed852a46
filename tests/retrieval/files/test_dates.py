from datetime import UTC, datetime

import pytest

from planner.errors import InputError
from planner.times import read_time
from retrieval.files.dates import DateParser

MOMENT = datetime(2026, 3, 25, 14, 30, tzinfo=UTC)


def read(value):
    dates = DateParser(None, spreadsheet=True)
    dates.notice(value, "here")
    return read_time(dates.read(value), UTC)


@pytest.mark.parametrize(
    "spelling",
    [
        *("2026-03-25 14:30", "2026/03/25 14:30", "2026-03-25 14:30:00 UTC", "20260325143000"),
        *("25/03/2026 14:30", "25.03.26 14:30", "3/25/2026, 2:30 PM", "14:30 25-03-2026"),
        *("25 Mar 2026 14:30", "March 25th, 2026 at 2:30pm", "25-Mar-26 14:30"),
        *("Wed, 25 Mar 2026 09:30:00 -0500", "Wed Mar 25 2026 15:30:00 GMT+0100 (CET)"),
        *(1774449000, 1774449000.0, "1774449000", 1774449000000, "1774449000000000"),
        *(1774449000 * 10**9, "46106.604166667"),
    ],
)
def test_spellings(spelling):
    assert read(spelling) == MOMENT


@pytest.mark.parametrize(
    "value",
    [
        *("14:30", "March 2026", "25 March", "2026", "Wednesday", "01 02 2026", "31/02/2026"),
        *("13/13/2026", "25 Mar 2026 14:30 IST", 0, 12, -5, True, float("nan"), 1e30, ["2026"]),
        *("9999999999999999999999", "2026 " * 50),
    ],
)
def test_nothing_is_made_up(value):
    with pytest.raises(InputError, match="time must be"):
        read(value)


def test_a_number_of_days_is_a_date_only_in_a_table(recallplan):
    assert "time must be" in recallplan.refused("a.jsonl", '{"text": "a", "time": 46106}')


def test_the_last_date_settles_the_first(recallplan):
    table = "text,time\n" + "a,01/02/2026\n" * 501 + "b,02/25/2026\n"

    assert recallplan.imported("a.csv", table)[0].time.month == 1


def test_an_unsettled_order_needs_the_option(recallplan):
    table = "text,time\na,03/03/2026\nb,01/02/2026\n"

    assert "line 3: in '01/02/2026', either" in recallplan.refused("a.csv", table)
    assert recallplan.imported("a.csv", table, "--date-order", "day-first")[1].time.month == 2


def test_two_orders_are_refused(recallplan):
    table = "text,time\na,25/03/2026\nb,03/25/2026\n"

    assert recallplan.refused("a.csv", table) == (
        "a.csv, line 3: '03/25/2026' is month-first, but '25/03/2026' (a.csv, line 2) is day-first"
    )
    assert "but --date-order is" in recallplan.refused(
        "a.csv", table, "--date-order", "month-first"
    )
