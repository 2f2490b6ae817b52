from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arrivals.shared.base.timestamps import common, micros, parse
from tests.harness import sample
from tests.unit.parsing import read, reasons, times, values

NOON = "2025-06-13T12:00:00Z"
moments = st.datetimes(datetime(1900, 1, 3), datetime(2099, 12, 29))  # noqa: DTZ001


@pytest.mark.parametrize(
    "raw",
    [
        NOON, "2025-06-13t12:00:00z", " 2025-06-13 12:00Z ", "2025-06-13T14:00:00.000+0200",
        "2025-06-13 14:00:00 +0200", "2025-06-13 2:00:00\u202fPM +0200", "2025-06-13T07:00:00-05",
        "2025-06-13 12:00:00 am -12:00", "20250613140000+0200", "20250613T120000Z",
        "2025/6/13 12:00:00 UTC", "13.06.2025 12:00:00 GMT", "06/13/2025 14:00 GMT+2",
        "Fri, 13 Jun 2025 12:00:00 GMT", "June 13, 2025 12:00 PM UTC", "13-Jun-2025 12:00:00Z",
        "2025-06-13T21:00:00+09:00[Asia/Tokyo]", "2025-06-13T12:00:00.000000999Z",
        1749816000, 1749816000.0, "1749816000", 1749816000000, 1749816000000000000,
    ],
)  # fmt: skip
def test_spellings_of_one_instant(raw):
    part = read(sample(raw))
    assert times(part) == [NOON]
    assert part.observations[0].raw == str(raw)


@pytest.mark.parametrize(
    ("raw", "reason"),
    [
        ("2025-06-13T12:00:00", "missing_zone"),
        ("2025-06-13", "missing_zone"),
        ("01/02/2025 12:00Z", "ambiguous_date"),
        ("2025-02-30T12:00:00Z", "invalid_timestamp"),
        ("2025-06", "invalid_timestamp"),
        ("2025-06-13 12:00:00 CEST", "invalid_timestamp"),
        ("2025-06-13 13:00 PM UTC", "invalid_timestamp"),
        ("2025-06-13T12:00:00Z\x00", "invalid_timestamp"),
        (True, "invalid_timestamp"),
        ("0001-01-01T00:00:00+14:00", "implausible_time"),
        ("9999-12-31T23:59:59-12:00", "implausible_time"),
        (20250613, "implausible_time"),
        ("202506131200", "ambiguous_date"),
        (202506131200, "ambiguous_date"),
        (-1, "implausible_time"),
        (1e300, "implausible_time"),
    ],
)
def test_times_that_are_not_guessed(raw, reason):
    assert reasons(read(sample(raw))) == [(0, reason, "timestamp")]


@given(moments, st.integers(-14 * 60, 14 * 60), st.sampled_from("T "), st.booleans())
def test_any_offset_time_is_read_exactly_by_either_path(wall, minutes, gap, plain):
    moment = wall.replace(tzinfo=timezone(timedelta(minutes=minutes)))
    [each] = read(sample(moment.isoformat(gap), **({} if plain else {"origin": "x"}))).observations
    assert (each.time, each.offset) == (micros(moment), minutes * 60)


@given(
    moments,
    st.sampled_from(["%H:%M:%S", "24:00:00", "24:%M:%S", "%H:60:%S", "%H:%M:60"]),
    st.from_regex(
        r"([.,][0-9]{0,10}){0,2}[0-9]?(Z|z| ?[-+](0[0-9]|2[345])(:?(00|45|60))?)?", fullmatch=True
    ),
)
@settings(max_examples=500)
def test_the_quick_reading_never_disagrees_with_the_full_one(wall, clock, ending):
    raw = wall.strftime(f"%Y-%m-%dT{clock}") + ending
    if found := common(raw, "UTC"):
        parsed = parse(raw, "timestamp")
        assert found[0] == micros(parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC))


@given(moments, st.sampled_from(["Europe/Berlin", "America/St_Johns", "Australia/Lord_Howe"]))
def test_a_wall_time_is_read_back_or_reported(moment, zone):
    moment = moment.replace(tzinfo=UTC)
    part = read(
        sample(moment.astimezone(ZoneInfo(zone)).replace(tzinfo=None).isoformat()), zone=zone
    )
    assert [each.time for each in part.observations] == [micros(moment)] or reasons(part) == [
        (0, "ambiguous_time", "timestamp")
    ]


def berlin(*clock, **options):
    records = [sample(f"2025-10-26 {each}:00", number) for number, each in enumerate(clock)]
    return read(records, zone="Europe/Berlin", **options)


def test_row_order_resolves_a_repeated_hour_in_either_direction():
    clock = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]
    start = datetime(2025, 10, 25, 23, 30, tzinfo=UTC)
    expected = [micros(start + timedelta(minutes=30 * n)) for n in range(6)]
    assert [each.time for each in berlin(*clock).observations] == expected
    assert [each.time for each in berlin(*clock[::-1]).observations] == expected[::-1]


@pytest.mark.parametrize("clock", [("02:30",), ("02:00", "02:30"), ("02:30", "02:30")])
def test_a_repeated_hour_without_evidence_is_reported(clock):
    assert [reason for _, reason, _ in reasons(berlin(*clock))] == ["ambiguous_time"] * len(clock)


def test_the_second_pass_of_an_hour_cannot_be_meant_before_it_happens():
    received = micros(datetime(2025, 10, 26, 0, 31, tzinfo=UTC))
    assert times(berlin("02:30", received=received)) == ["2025-10-26T00:30:00Z"]


def test_a_repeated_hour_longer_than_a_part_is_resolved():
    start = datetime(2025, 10, 25, 23, 30, tzinfo=UTC)
    instants = [start + timedelta(seconds=n) for n in range(3 * 3600)]
    walls = [each.astimezone(ZoneInfo("Europe/Berlin")).strftime("%F %T") for each in instants]
    part = read([sample(wall) for wall in walls], zone="Europe/Berlin")
    assert [each.time for each in part.observations] == list(map(micros, instants))


def test_a_skipped_hour_is_reported():
    part = read(
        [sample("2025-03-30 02:30:00"), sample("2025-03-30 03:30:00", 1)], zone="Europe/Berlin"
    )
    assert (reasons(part), values(part)) == ([(0, "skipped_time", "timestamp")], [1])
