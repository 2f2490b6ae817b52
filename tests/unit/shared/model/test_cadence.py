from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arrivals.schemas.log import Cadence, Watch
from arrivals.shared.base.durations import parse_duration
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.feeds.changes import CadenceChange
from arrivals.shared.model.cadence import CONTINUOUS, NEVER, Schedule

BERLIN = ZoneInfo("Europe/Berlin")


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=BERLIN).astimezone(UTC)


def schedule(cadence=None, **more):
    return Schedule.of(Watch(cadence, **more), None, BERLIN)


def test_with_no_cadence_a_feed_is_daily():
    assert schedule().deadlines(at("2026-01-01 12:00")) == (
        at("2026-01-02 12:00"),
        at("2026-01-02 14:00"),
    )


def test_cron_is_in_the_feeds_zone_across_a_clock_change():
    nightly = schedule(Cadence(3600, cron="0 6 * * *"))
    assert nightly.deadlines(at("2026-10-24 05:59:58")) == (
        at("2026-10-25 06:00"),
        at("2026-10-25 07:00"),
    )
    assert nightly.is_recent(at("2026-10-23 23:00"), at("2026-10-24 06:01"))
    assert not nightly.is_recent(at("2026-10-21 23:00"), at("2026-10-24 06:01"))


def test_a_sporadic_feed_is_due_by_its_date_until_data_comes():
    lab = schedule(Cadence(0, expected_by=at("2026-03-01"), expected_since=at("2026-02-01")))
    assert lab.deadlines(at("2026-01-15"))[1] == at("2026-03-01")
    assert lab.deadlines(at("2026-02-01 00:01"), delivered=False)[1] == at("2026-03-01")
    assert lab.deadlines(at("2026-02-20"))[1] == NEVER


def test_the_clock_stands_still_in_quiet_hours():
    quiet = schedule(CONTINUOUS, quiet=(23 * 60, 7 * 60))
    assert quiet.deadlines(at("2026-10-24 22:50")) == (
        at("2026-10-24 22:55"),
        at("2026-10-25 07:20"),
    )
    assert quiet.deadlines(at("2026-03-29 01:00"))[1] == at("2026-03-29 07:30")


@given(st.integers(0, 365 * 24), st.integers(0, 23), st.integers(1, 22), st.integers(1, 80))
def test_a_deadline_is_as_many_waking_hours_away_as_asked(start, begins, length, hours):
    quiet = schedule(quiet=(begins * 60, (begins + length) % 24 * 60))
    since = at("2026-01-01") + timedelta(hours=start)
    end = quiet.after(since, hours * 3600)
    every_hour = (since + timedelta(hours=n) for n in range((end - since) // timedelta(hours=1)))
    awake = sum((each.astimezone(BERLIN).hour - begins) % 24 >= length for each in every_hour)
    changes = since.astimezone(BERLIN).utcoffset() != end.astimezone(BERLIN).utcoffset()
    assert abs(awake - hours) <= changes


@pytest.mark.parametrize(("grace", "expected"), [(None, 2 * 3600), (7, 7)])
def test_a_new_beat_keeps_only_a_grace_that_was_chosen(grace, expected):
    now = at("2026-01-01 12:00")
    quick = CadenceChange(every=5, grace=grace).cadence(None, now=now)
    assert CadenceChange(every=86400).cadence(quick, now=now).grace == expected


def test_a_capital_m_is_not_taken_for_minutes():
    assert parse_duration("1H30M") == 5400
    with pytest.raises(WrongUse, match="months"):
        parse_duration("1M")
