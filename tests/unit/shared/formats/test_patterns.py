"""A mapping's time patterns, and its paths around the records."""

import pytest

from arrivals.shared.base import timestamps
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.formats.mapping import parse_mapping
from tests.exports import iso
from tests.unit.parsing import read, reasons, times


def mapping(pattern):
    return f"""
        paths = {{timestamp = "t", value = "v"}}
        fixed = {{metric = "steps"}}
        time = {{format = "{pattern}", zone = "Asia/Tokyo"}}
    """


@pytest.mark.parametrize(("end", "text"), [(" %Z", " UTC"), (" %Z", " GMT"), ("Z", "Z")])
def test_a_time_that_says_utc_is_in_utc(end, text):
    records = [{"t": f"2025-06-01 12:00{each}", "v": 1} for each in (text, " CST")]
    part = read(records, "mapped", mapping=mapping(f"%Y-%m-%d %H:%M{end}"))
    assert (times(part), reasons(part)) == ([iso(0)], [(1, "invalid_timestamp", "t")])


@pytest.mark.parametrize(
    "pattern", ["%H:%M", "%d.%m. %H:%M", "%x %H:%M%p", "%x %I:%M", "%x %M", "%Y-%m-%d %H:%m", "%s"]
)
def test_a_pattern_that_cannot_give_the_time_is_refused(pattern):
    with pytest.raises(WrongUse, match=r"time\.format"):
        parse_mapping(mapping(pattern))


@pytest.mark.parametrize("pattern", ["%Y-%m", "%Y%j", "%c", "%d %b %y %I:%M%p %Z%z", "%x %X.%f"])
def test_sound_patterns_are_accepted(pattern):
    assert timestamps.pattern_fault(pattern) is None


def test_week_dates_are_left_to_the_full_parser():
    assert timestamps.common("2026-W15-7T07:30:00Z", None) is None


def test_jmespath_reaches_the_object_around_the_records():
    text = """
        records = "day-detail.points"
        paths = {timestamp = '$."day-total"[0].date', time_of_day = "at", value = "v"}
        fixed = {metric = "steps"}
    """
    points = {"points": [{"at": "12:00:00", "v": 1}]}
    body = {"day-total": [{"date": "2025-06-01"}], "day-detail": points}
    assert times(read(body, "mapped", mapping=text, zone="UTC")) == [iso(0)]
    part = read({"day-detail": points}, "mapped", mapping=text, zone="UTC")
    assert [each.reason for each in part.rejected] == ["missing_field"]
