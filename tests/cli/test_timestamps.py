from datetime import datetime, timedelta, timezone

import pytest

from refmem.cli.importing.timestamps import Dates, parse_time
from refmem.domain.errors import InvalidInput

MOMENT = datetime(2024, 3, 14, 15, 30, tzinfo=timezone.utc)


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-03-14T15:30:00Z",
        "2024-03-14t15:30:00.000000000z",
        "2024-03-14T15:30:00,000+00:00",
        "2024-03-14 15:30",
        " 2024-03-14  15:30:00 UTC ",
        "2024-03-14T23:30:00+08:00",
        "2024-03-14 23:30:00 +0800",
        "2024-03-14 23:30:00+08",
        "2024-03-14T12:00:00-03:30",
        "20240314T153000Z",
        "20240314153000",
        "2024/3/14 15:30:00",
        "2024/03/14 (Thu) 15:30",
        "2024年3月14日 15:30",
        "14/03/2024 15:30",
        "14.03.2024, 15:30",
        "3/14/2024 3:30:00\u202fPM",
        "Thu, 14 Mar 2024 15:30:00 GMT",
        "Thu Mar 14 15:30:00 2024",
        "Thu Mar 14 15:30:00 +0000 2024",
        "Thu Mar 14 2024 16:30:00 GMT+0100 (Central European Standard Time)",
        "Thursday, March 14th, 2024 at 3:30 p.m.",
        "3:30 pm on 14 March, 2024",
        "14-Mar-24 15:30",
        1710430200,
        1710430200.0,
        "1710430200",
        1710430200_000,
        1710430200_000_000,
        1710430200_000_000_000,
        "1.7104302E9",
    ],
)
def test_the_usual_spellings_name_one_moment(spelling):
    assert parse_time(spelling, Dates()) == MOMENT


def test_the_speakers_offset_is_kept_because_yesterday_depends_on_it():
    assert parse_time("2024-03-01T09:00+08:00", Dates()).utcoffset() == timedelta(hours=8)


def test_the_given_zone_applies_only_to_times_that_name_none():
    tokyo = Dates(zone=timezone(timedelta(hours=9)))
    assert parse_time("2024-03-15 00:30", tokyo) == MOMENT
    assert parse_time("2024-03-14 15:30Z", tokyo) == MOMENT


@pytest.mark.parametrize(("clock", "hour"), [("12:05 am", 0), ("12:05 pm", 12)])
def test_twelve_am_is_midnight(clock, hour):
    assert parse_time(f"2024-03-14 {clock}", Dates()).hour == hour


@pytest.mark.parametrize("date", ["01/02/2024", "1.2.2024 10:00", "01-02-2024", "24/03/14"])
def test_a_date_that_reads_two_ways_is_refused_with_the_fix(date):
    with pytest.raises(InvalidInput, match="--date-order"):
        parse_time(date, Dates())


@pytest.mark.parametrize(("order", "month", "day"), [("dmy", 2, 1), ("mdy", 1, 2)])
def test_a_stated_order_settles_it(order, month, day):
    time = parse_time("01/02/2024", Dates(order))
    assert (time.year, time.month, time.day) == (2024, month, day)


def test_a_date_that_contradicts_the_stated_order_is_refused():
    with pytest.raises(InvalidInput):
        parse_time("03/14/2024", Dates("dmy"))


@pytest.mark.parametrize(
    "value",
    [
        *("yesterday", "15:30", "2024-02-30", "2024-03-14 15:30 CST", "2024-03-14 13:30 pm"),
        *("14 Marmalade 2024", "2024-03", "9" * 5000, 45365.6, -5, True, float("nan"), [], {}),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_not_a_time_is_refused(value):
    with pytest.raises(InvalidInput, match="2024-03-01T09:00"):
        parse_time(value, Dates())
