from itertools import permutations

import pytest

from arrivals.shared.base.names import delivery_id
from arrivals.shared.model.merge import merge
from tests.exports import apple_time, iso
from tests.unit.parsing import attributes, read, reasons, seen, times


def test_health_auto_export_sleep_pressure_and_workouts():
    night = {
        "sleepStart": apple_time(0),
        "sleepEnd": apple_time(30000),
        "asleep": 0,
        "core": 4,
        "deep": 1,
        "rem": 2,
    }
    stage = {"startDate": apple_time(0), "endDate": apple_time(600), "qty": 9}
    metrics = [
        {"data": [night, stage | {"value": "Tief"}, stage | {"value": "Dösen", "source": "b"}], "name": "sleep_analysis", "units": "hr"},
        {"name": "blood_pressure", "units": "mmHg", "data": [{"date": apple_time(0), "systolic": 120, "diastolic": 80}]},
        {"name": "heart_rate_variability", "units": "ms", "data": [{"date": apple_time(0), "qty": 40}]},
        {"name": "uv_exposure", "units": "count", "data": [{"date": apple_time(0), "qty": 3}]},
    ]  # fmt: skip
    workout = {
        "route": [{"latitude": 1, "longitude": 2, "timestamp": apple_time(1)}],
        "heartRateData": [{"date": apple_time(1), "Avg": 150}],
        "id": "W", "name": "Outdoor Run", "start": apple_time(0), "end": apple_time(99), "duration": 90,
        "activeEnergy": [{"qty": 1}], "activeEnergyBurned": {"qty": 418.4, "units": "kJ"},
    }  # fmt: skip
    part = read(
        {"data": {"metrics": metrics, "workouts": [workout]}},
        "health-auto-export",
        hints={"aggregation": "Hours"},
    )
    assert seen(part, "bucket", "workout") == [
        ("sleep", 25200, None, None),
        ("sleep_stage", 600, None, None),
        ("sleep_stage", 600, None, None),
        ("blood_pressure_systolic", 120, 3600, None),
        ("blood_pressure_diastolic", 80, 3600, None),
        ("hrv_sdnn", 40, 3600, None),
        ("uv_exposure", 3, 3600, None),
        ("workout", 90, None, "W"),
        ("location", None, None, "W"),
        ("heart_rate", 150, None, "W"),
    ]
    assert [attributes(part, n) for n in (1, 2, 7)] == [
        {"stage": "deep"},
        {"stage": "Dösen"},
        {"sport": "outdoor_run", "energy": 100},
    ]


def test_health_connect_from_either_app():
    stages = [{"stage": label, "start_time": iso(n), "end_time": iso(n + 60), "duration_seconds": 60} for n, label in ((0, "1"), (60, "deep"))]  # fmt: skip
    payload = {
        "timestamp": iso(9000),
        "sleep": [{"session_end_time": iso(7200), "duration_seconds": 7200, "stages": stages}],
        "heart_rate_variability": [{"rmssd_millis": 30, "time": iso(0)}, {"heart_rate_variability_millis": 31, "time": iso(1)}],
        "steps": [{"count": n, "start_time": iso(0), "end_time": iso(60)} for n in (5, 6)],
        "exercise": [{"type": "56", "start_time": iso(0), "end_time": iso(60)}],
        "bone_mass": [{"kilograms": 3, "time": iso(0)}],
    }  # fmt: skip
    part = read(payload, "health-connect")
    assert seen(part) == [
        ("sleep", 7140), ("sleep_stage", 60), ("sleep_stage", 60), ("hrv_rmssd", 30), ("hrv_rmssd", 31),
        ("steps", 5), ("steps", 6), ("workout", 60), ("bone_mass", 3),
    ]  # fmt: skip
    assert (times(part)[0], attributes(part, 7)) == (iso(0), {"sport": "running"})
    assert part.observations[5].variant != part.observations[6].variant
    assert read(payload | {"test": True}, "health-connect").observations == []


def test_overland_visits_trips_and_events():
    point = {"geometry": {"coordinates": [20.25, 10.5]}}
    features = [
        point | {"properties": {"timestamp": iso(0), "speed": -1, "battery_level": 0.5}},
        point | {"properties": {"action": "visit", "arrival_date": iso(0), "departure_date": None}},
        point | {"properties": {"type": "trip", "start": iso(0), "end": iso(60)}},
        point | {"properties": {"action": "will_terminate", "timestamp": iso(1)}},
    ]
    part = read({"current": features[0], "locations": features}, "overland")
    assert seen(part, "lat") == [
        ("location", None, 10.5),
        ("visit", None, 10.5),
        ("trip", 60, None),
    ]
    assert (attributes(part), len(part.ignored)) == ({"battery": 50}, 1)


@pytest.mark.parametrize(
    "query",
    [
        "lat=10,5&lon=20,25&timestamp=1748779200000&speed=5&speed_unit=m/s&bearing={6}&altitude=",
        "location=10.5,20.25&timestamp=2025-06-01T14:00:00+02:00&spd=5&batt=%BATT&accuracy=0.0",
    ],
)
def test_hand_made_osmand_templates(query):
    part = read(query, "osmand")
    assert (times(part), seen(part, "lat"), attributes(part)) == (
        [iso(0)],
        [("location", None, 10.5)],
        {"speed": 5},
    )
    assert reasons(read("id=a&lat=1&lon=2", "osmand")) == [(0, "missing_field", "timestamp")]


def test_a_night_keeps_its_name_as_it_grows_and_a_nap_has_another():
    def name(start, end):
        night = {
            "sleepStart": f"2025-06-{start}:00 +0200",
            "sleepEnd": f"2025-06-{end}:00 +0200",
            "asleep": 1,
        }
        body = {"data": {"metrics": [{"name": "sleep_analysis", "data": [night]}]}}
        return read(body, "health-auto-export").observations[0].source_id

    assert (
        name("01 22:00", "02 01:50") == name("02 00:10", "02 07:00") != name("02 14:00", "02 15:00")
    )


@pytest.mark.parametrize(
    ("versions", "kept"),
    [
        ({25: 9000, 58: 6000, 70: 200}, 9000),
        ({9: 500, 58: 6000, 70: 200}, 6000),
        ({25: 9000, 30: 8500}, 8500),
        ({25: 9000, 200: 8500}, 8500),
    ],
    ids=["cut by the window", "after an outage", "corrected", "exported later"],
)
def test_the_daily_total_that_covers_most_wins_in_any_order(versions, kept):
    for order in permutations(versions):
        rows = {}
        for hour in order:
            day = {"count": versions[hour], "start_time": iso(0), "end_time": iso(min(hour, 24) * 3600)}  # fmt: skip
            part = read({"timestamp": iso(hour * 3600), "steps": [day]}, "health-connect")
            merge(rows, delivery_id(hour), part.observations, 0)
        assert [row.observation.value for row in rows.values()] == [kept]
