"""What several deliveries leave behind, when their records have no ids."""

import pytest

from arrivals.shared.base.names import delivery_id
from arrivals.shared.model.merge import is_deleted, merge
from tests.exports import apple_time, calendar, event, iso
from tests.unit.parsing import read


def stored(form, *bodies, **parsing):
    rows = {}
    for number, body in enumerate(bodies):
        part = read(body, form, **parsing)
        assert part.rejected == []
        merge(rows, delivery_id(number), part.observations, 0)
    return [row.observation for row in rows.values() if not is_deleted(row.observation)]


def amounts(form, *bodies, **parsing):
    return sorted(each.value for each in stored(form, *bodies, **parsing))


def sleep(start, end, hours, **more):
    start, end = (f"2025-06-{each}:00 +0200" for each in (start, end))
    return {"sleepStart": start, "sleepEnd": end, "asleep": hours, **more}


def sleeps(*entries):
    return {"data": {"metrics": [{"name": "sleep_analysis", "units": "hr", "data": entries}]}}


NIGHT = sleep("01 23:00", "02 06:00", 7, source="Watch")
RING = sleep("01 23:10", "02 06:00", 6, source="Ring")


@pytest.mark.parametrize(
    ("bodies", "hours"),
    [
        ([[NIGHT], [sleep("02 09:00", "02 09:40", 0.5)]], [0.5, 7]),
        ([[sleep("01 18:30", "01 19:30", 1), NIGHT], [NIGHT, sleep("02 23:00", "03 07:00", 8)]], [1, 7, 8]),
        ([[sleep("01 22:00", "02 02:00", 4)], [sleep("02 03:00", "02 06:00", 3)]], [3, 4]),
        ([[sleep("02 00:10", "02 02:00", 2, source="Watch|Phone")], [NIGHT]], [7]),
        ([[NIGHT], [NIGHT, RING], [RING, NIGHT]], [6, 7]),
    ],
    ids=["morning nap", "evening nap", "split night", "growing night", "two sources"],
)  # fmt: skip
def test_each_aggregated_sleep_is_one_row(bodies, hours):
    found = amounts("health-auto-export", *(sleeps(*each) for each in bodies))
    assert found == [each * 3600 for each in hours]


def test_a_night_with_only_time_in_bed_is_not_sleep():
    found = stored("health-auto-export", sleeps(NIGHT), sleeps(NIGHT | {"asleep": 0, "inBed": 8}))
    assert [(each.metric, each.value) for each in found] == [("sleep", 25200), ("in_bed", 28800)]


def steps(made, *intervals):
    counts = [{"count": n, "start_time": iso(0), "end_time": iso(end)} for n, end in intervals]
    return {"timestamp": iso(100_000 + made), "source": "health_connect", "steps": counts}


@pytest.mark.parametrize(
    ("bodies", "zone", "kept"),
    [
        ([[(100, 60)], [(900, 900)]], None, [100, 900]),
        ([[(50, 60), (700, 900)], [(700, 900)]], None, [50, 700]),
        ([[(50, 60), (51, 60)]] * 2, None, [50, 51]),
        ([[(50, 60)], [(55, 60)]], None, [55]),
        ([[(500, 7200)], [(900, 9000)]], None, [900]),
        ([[(500, 7200)], [(900, 9000)]], "Pacific/Auckland", [900]),
        ([[(500, 7200)], [(900, 9000)]], "UTC", [500, 900]),
    ],
)
def test_raw_intervals_that_share_a_start_stay_apart_and_totals_grow(bodies, zone, kept):
    bodies = [steps(made, *each) for made, each in enumerate(bodies)]
    assert amounts("health-connect", *bodies, zone=zone) == kept


def apple(kind, *quantities):
    records = "".join(
        f'<Record type="HKQuantityTypeIdentifier{kind}" value="{value}" unit="{unit}" '
        f'startDate="{apple_time(0)}" endDate="{apple_time(60)}"/>'
        for value, unit in map(str.split, quantities)
    )
    return f"<HealthData>{records}</HealthData>"


@pytest.mark.parametrize(
    ("kind", "before", "after"),
    [
        ("DistanceWalkingRunning", ["1.609344 km"], ["1 mi"]),
        ("DistanceCycling", ["12.5 km"], ["7.76714 mi"]),
        ("ActiveEnergyBurned", ["5 Cal"], ["20.92 kJ"]),
        ("BodyMass", ["70.25 kg"], ["154.875 lb"]),
        ("BodyTemperature", ["37 degC"], ["98.6 degF"]),
        ("DietaryEnergyConsumed", ["100 Cal", "100.01 Cal", "250 Cal"], ["418.4 kJ", "418.442 kJ", "1046 kJ"]),
    ],
)  # fmt: skip
def test_an_apple_export_in_other_units_adds_nothing(kind, before, after):
    assert len(stored("import", apple(kind, *before), apple(kind, *after))) == len(before)


def test_a_series_outranks_the_override_that_it_dropped():
    rule, start = "RRULE:FREQ=DAILY;COUNT=2", "20250601T120000Z"
    older = calendar(
        event("a", start, rule, "SUMMARY:Old", "LAST-MODIFIED:20250501T000000Z"),
        event("a", "20250602T150000Z", "RECURRENCE-ID:20250602T120000Z", "SEQUENCE:3"),
    )
    newer = calendar(
        event("a", start, rule, "SUMMARY:New", "SEQUENCE:1", "LAST-MODIFIED:20250502T000000Z")
    )
    for order in ((older, newer), (newer, older)):
        assert ["New" in each.detail.attributes for each in stored("import", *order)] == [True] * 2


def test_events_that_share_a_uid_are_kept_or_counted():
    first = event("a", "20250601T120000Z")
    assert len(stored("import", calendar(first, event("a", "20250602T120000Z")))) == 2
    part = read(calendar(first, event("a", "20250602T120000Z", "SEQUENCE:1")), "import")
    assert [each.raw[:10] for each in part.observations] == ["2025-06-02"]
    assert [each.note for each in part.ignored] == ["superseded"]
