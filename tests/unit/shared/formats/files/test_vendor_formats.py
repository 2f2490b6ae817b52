import gzip
import io
import random
import zipfile
from collections import Counter

import pytest

from arrivals.schemas.archives import Layout, Manifest
from arrivals.services.backup_audit import content as archive_content
from arrivals.shared.base.errors import Invalid
from tests import exports
from tests.exports import FORMATS, START, apple_time, calendar, content, event, iso
from tests.unit.parsing import attributes, read, reasons, seen, times, values

each_format = pytest.mark.parametrize("make", FORMATS, ids=lambda make: make.__name__)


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
