import gzip
import io
import json
import random
import zipfile
from collections import Counter
from itertools import permutations

import pytest

from arrivals.schemas.archives import Layout, Manifest
from arrivals.shared.archives import content as archive_content
from arrivals.shared.errors import Invalid
from arrivals.shared.merge import merge
from arrivals.shared.names import delivery_id
from tests import exports
from tests.exports import FORMATS, START, apple_time, calendar, content, event, iso
from tests.unit.parsing import read, reasons, times, values

each_format = pytest.mark.parametrize("make", FORMATS, ids=lambda make: make.__name__)


def seen(part, *names):
    """Each observation's metric and value, and these of its details."""
    return [
        (each.metric, each.value, *(getattr(each.detail, name, None) for name in names))
        for each in part.observations
    ]


def attributes(part, index=0):
    return json.loads(part.observations[index].detail.attributes)


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


@each_format
def test_a_file_is_recognised_plain_gzipped_or_zipped(make):
    body, (each, once) = content(make(6)), FORMATS[make]
    part = read(body, "import")
    assert (len(part.observations), part.rejected) == (6 * each + once, [])
    assert read(gzip.compress(body), "import") == part
    assert times(read(zipped({"a/photo.bin": b"\x00", "a/x": body}), "import")) == times(part)


@each_format
def test_damage_is_named_and_never_crashes_a_parser(make):
    body, rng = content(make(6)), random.Random(1)
    assert read(body[: len(body) * 2 // 3 - 3], "import").rejected or make is exports.csv
    for _ in range(150):
        damaged = bytearray(body)
        at = rng.randrange(len(body))
        damaged[at : at + rng.randrange(8)] = rng.choice(
            [b"", b'"', b"[]", b"null", b"\xff", b"-", b"<", b"9" * 30]
        )
        found = read(bytes(damaged), "import").rejected
        assert "parser_error" not in [each.reason for each in found], (bytes(damaged), found)


@pytest.mark.parametrize("make", [exports.apple, exports.fit, exports.icalendar, exports.google])
def test_the_backup_audit_reads_through_the_same_parsers(make, tmp_path):
    def manifest(body):
        (tmp_path / "export").write_bytes(body)
        archive_content.describe([tmp_path / "export"], Layout(), found := Manifest(START))
        return found

    body = content(make(6))
    assert manifest(body).record_count == len(read(body, "import").observations)
    assert (
        manifest(zipped({"export.xml": body})).canonical_digest == manifest(body).canonical_digest
    )
    with pytest.raises(Invalid):
        manifest(body[:-20])


def test_workout_files_tie_samples_to_one_workout_and_count_both_feet():
    for make in (exports.gpx, exports.fit):
        part = read(content(make(2)), "import")
        assert {each.detail.workout for each in part.observations} == {iso(0)}
        assert ("cadence", 166) in seen(part)
    assert {each.reason for each in read(content(exports.fit(2, 5000)), "import").rejected} == {
        "implausible_time"
    }


def test_xml_entities_are_never_resolved(tmp_path):
    (tmp_path / "secret").write_text("SECRET")
    doctype = f'<!DOCTYPE gpx [<!ENTITY a SYSTEM "file://{tmp_path}/secret"><!ENTITY b "SECRET">]>'
    body = doctype + content(exports.gpx(1)).decode().replace("<trk>", "<trk><name>&a;&b;</name>")
    part = read(body, "import")
    assert len(part.observations) == 4
    assert "SECRET" not in str(part)


def test_apple_records_workouts_and_routes():
    def record(kind, value, unit="", source="Watch", more=""):
        return (
            f'<Record type="HK{kind}" sourceName="{source}" unit="{unit}" value="{value}" '
            f'startDate="{apple_time(0)}" endDate="{apple_time(60)}">{more}</Record>'
        )

    pressure = record("QuantityTypeIdentifierBloodPressureSystolic", 120, "mmHg")
    export = "".join([
        "<HealthData>", f"<Correlation>{pressure}</Correlation>", pressure,
        record("QuantityTypeIdentifierOxygenSaturation", 0.97, "%"),
        record("QuantityTypeIdentifierBodyMass", 100, "lb", more='<MetadataEntry key="HKTimeZone" value="Asia/Tokyo"/>'),
        record("QuantityTypeIdentifierDietaryCaffeine", 80, "mg"),
        record("CategoryTypeIdentifierSleepAnalysis", "HKCategoryValueSleepAnalysisAsleepCore"),
        record("CategoryTypeIdentifierSleepAnalysis", "HKCategoryValueSleepAnalysisInBed"),
        *(record("QuantityTypeIdentifierStepCount", n, "count", source) for n, source in ((5, "Watch"), (5, "Phone"), (6, "Watch"))),
        f'<Workout workoutActivityType="HKWorkoutActivityTypeTrailRunning" duration="1" durationUnit="min" startDate="{apple_time(0)}" endDate="{apple_time(90)}">',
        '<WorkoutStatistics type="HKQuantityTypeIdentifierDistanceWalkingRunning" startDate="a" startDate="b" sum="1" unit="mi"/>',
        '<WorkoutRoute><FileReference path="/workout-routes/r.gpx"/></WorkoutRoute></Workout></HealthData>',
    ])  # fmt: skip
    part = read(
        zipped({"x/eksport.xml": export, "x/workout-routes/r.gpx": content(exports.gpx(1))}),
        "import",
    )
    assert seen(part, "sent_unit")[:11] == [
        ("blood_pressure_systolic", 120, None), ("oxygen_saturation", 97, None), ("weight", 45.359237, "lb"),
        ("HKQuantityTypeIdentifierDietaryCaffeine", 80, "mg"), ("sleep_stage", 60, None), ("in_bed", 60, None),
        ("steps", 5, None), ("steps", 5, None), ("steps", 6, None), ("workout", 60, None), ("location", None, None),
    ]  # fmt: skip
    steps = [each.variant for each in part.observations[6:9]]
    alone = read(
        f"<HealthData>{record('QuantityTypeIdentifierStepCount', 6, 'count')}</HealthData>",
        "import",
    )
    assert (len(set(steps)), alone.observations[0].variant) == (3, steps[2])
    assert part.observations[2].zone == "Asia/Tokyo"
    assert attributes(part, 9) == {"sport": "trail_running", "distance": 1609.344}
    assert {each.detail.workout for each in part.observations[9:]} == {iso(0)}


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


def test_google_layouts_of_the_phones_and_of_takeout():
    span = {"startTime": iso(0), "endTime": iso(600)}
    ios = [
        span
        | {"visit": {"hierarchyLevel": "0", "topCandidate": {"placeLocation": "geo:10.5,20.25"}}},
        span
        | {
            "timelinePath": [{"point": "geo:10.5,20.25", "durationMinutesOffsetFromStartTime": "2"}]
        },
    ]
    android = {
        "semanticSegments": [
            span | {"activity": {"start": {"latLng": "10.5°, 20.25°"}, "distanceMeters": 5}}
        ],
        "rawSignals": [
            {"position": {"LatLng": "10.5°, 20.25°", "timestamp": iso(120)}},
            {"wifiScan": {}},
        ],
    }
    old = {"duration": {"startTimestampMs": "1748779200000", "endTimestampMs": "1748779800000"}}
    takeout = {
        "timelineObjects": [
            {"placeVisit": old | {"location": {"latitudeE7": 105000000, "longitudeE7": 0}}}
        ]
    }
    for body, metric in ((ios, "visit"), (android, "trip")):
        part = read(body, "import")
        assert (seen(part, "lat"), times(part)) == (
            [(metric, 600, 10.5), ("location", None, 10.5)],
            [iso(0), iso(120)],
        )
    assert seen(read(takeout, "import"), "lat") == [("visit", 600, 10.5)]


def test_a_calendars_recurrence_overrides_and_cancellations():
    part = read(
        calendar(
            event("a", "20251019T100000", "RRULE:FREQ=WEEKLY;COUNT=4", "EXDATE:20251102T090000Z"),
            event("a", "20251027T100000", "RECURRENCE-ID:20251026T090000Z", "SEQUENCE:1"),
            event(
                "a",
                "20251109T100000",
                "RECURRENCE-ID;TZID=Europe/Berlin:20251109T100000",
                "STATUS:CANCELLED",
            ),
            event("b", "20250601T120000", "RRULE:FREQ=NEVER"),
            event("c").replace("DTSTART:20250601T120000Z", "DTSTART;TZID=Nowhere:20250601T120000"),
            event("d", "20250601T120000Z", "RRULE:FREQ=SECONDLY"),
        ),
        "import",
    )
    assert times(part)[:2] == ["2025-10-19T08:00:00Z", "2025-10-27T09:00:00Z"]
    assert [(each.source_id, each.detail.deleted) for each in part.observations] == [
        ("a#20251019T080000", False),
        ("a#20251026T090000", False),
        ("a#20251109T090000", True),
    ]
    assert [each.reason for each in part.rejected] == [
        "invalid_calendar",
        "unknown_zone",
        "too_large",
    ]


def test_csv_is_read_by_its_headings():
    part = read(
        "Date;Time;Weight (lb);Pulse;Notes\n2025-06-01;12:00;100,0;;x\n", "import", zone="UTC"
    )
    assert (times(part), seen(part)) == ([iso(0)], [("weight", 45.359237)])
    part = read(f"timestamp,metric,value,unit\n{iso(0)},sleep,1,h\n", "import")
    assert values(part) == [3600]
    assert reasons(read(f"time,weight\n{iso(0)},150\n", "import")) == [
        (0, "unknown_unit", "weight")
    ]
    part = read('Activity Type,Date,Distance,Time,Steps\nRunning,2025-06-01 12:00:00,5.48,00:31:24,"4,808"', "import", zone="UTC")  # fmt: skip
    assert (seen(part), attributes(part)["steps"]) == ([("workout", 1884)], 4808)
    assert Counter(each.reason for each in read("a,b\n1,2", "import").rejected) == {
        "unknown_format": 1
    }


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


def test_tables_as_vendors_and_spreadsheets_write_them():
    trends = f'date,Bedtime Start,Total Sleep Duration,Steps\n2025-06-02,{iso(0)},100,"10,234"\n2025-06-03,,,5\nTotal,,,9'
    part = read(trends, "import", zone="UTC")
    assert list(zip(times(part), values(part), strict=True)) == [
        (iso(0), 100),
        ("2025-06-02T00:00:00Z", 10234),
        ("2025-06-03T00:00:00Z", 5),
    ]
    assert values(read(f"time,weight\n{iso(0)},100 lb", "import")) == [45.359237]
    part = read(
        f"time,lat,lon,elevation,accuracy,bearing,speed\n{iso(0)},10,5,20,25,3,0,,,", "import"
    )
    assert reasons(part) == [(0, "invalid_csv", None)]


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


def test_fitbits_samples_are_in_utc_and_its_days_and_nights_local():
    def tokyo(*entries):
        return read(list(entries), "import", zone="Asia/Tokyo")

    noon = {"dateTime": "06/01/25 12:00:00"}
    part = tokyo(noon | {"value": {"bpm": "61", "confidence": 2}})
    assert (seen(part), times(part)) == ([("heart_rate", 61)], [iso(0)])
    day = {"dateTime": "06/02/25 00:00:00"}
    part = tokyo(*(day | {"value": {"date": None, "value": n, "error": 0}} for n in (0.0, 54.5)))
    assert (seen(part), times(part)) == ([("resting_heart_rate", 54.5)], [iso(3 * 3600)])
    run = {"activityName": "Run", "activeDuration": 60000, "distance": 1, "distanceUnit": "Mile"}
    part = tokyo(run | {"startTime": noon["dateTime"]})
    assert seen(part, "workout") == [("workout", 60, iso(0))]
    assert attributes(part) == {"sport": "running", "distance": 1609.344}
    start = "2025-06-01T21:00:00.000"
    part = tokyo({
        "dateOfSleep": "2025-06-02", "startTime": start, "endTime": "2025-06-02T05:00:00.000",
        "minutesAsleep": 400, "levels": {"data": [{"dateTime": start, "level": "wake", "seconds": 30}]},
    })  # fmt: skip
    assert (seen(part), times(part)) == ([("sleep", 24000), ("sleep_stage", 30)], [iso(0)] * 2)
    assert attributes(part, 1) == {"stage": "awake"}
    assert "does not name its metric" in tokyo(noon | {"value": "12"}).rejected[0].message


def test_withings_sleep_and_weight():
    span = f"{iso(0)},{iso(900)}"
    nights = (
        f'from,to,"light (s)","deep (s)","rem (s)","awake (s)"\n{span},400,200,,60\n{span},0,0,0,0'
    )
    assert seen(read(nights, "import")) == [("sleep", 600), ("in_bed", 900)]
    part = read(f'Date,"Weight (kg)","Hydration (kg)"\n{iso(0)},70,40', "import")
    assert (seen(part), part.rejected) == ([("weight", 70)], [])


def test_a_tcx_keeps_its_workout_when_trimmed_and_has_no_heart_rate_of_zero():
    def activity(*points):
        track = "".join(
            f"<Trackpoint><Time>{iso(n)}</Time><HeartRateBpm><Value>{bpm}</Value></HeartRateBpm></Trackpoint>"
            for n, bpm in points
        )
        root = "TrainingCenterDatabase"
        return read(f"<{root}><Activity><Id>{iso(0)}</Id>{track}</Activity></{root}>", "import")

    whole, trimmed = activity((0, 0), (1, 90), (2, 91)), activity((2, 91))
    assert values(whole) == [90, 91, 2]
    assert whole.observations[1].variant == trimmed.observations[0].variant


def test_a_zipped_apple_export_gives_no_record_unless_it_is_whole():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("export.xml", "".join(exports.apple(1500)))
    assert len(read(packed.getvalue(), "import").observations) == 1500
    part = read(packed.getvalue().replace(b'value="77"', b'value="78"', 1), "import")
    assert (part.observations, [each.reason for each in part.rejected]) == ([], ["invalid_zip"])
