"""Invented files and payloads of any size, in each vendor's format."""

import json
import struct
from datetime import UTC, datetime, timedelta

START = datetime(2025, 6, 1, 12, tzinfo=UTC)


def iso(seconds):
    return (START + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


def apple_time(seconds):
    return f"{START + timedelta(seconds=seconds, hours=2):%Y-%m-%d %H:%M:%S} +0200"


def place(n):
    return round(10.5 + n % 100_000 / 1e6, 6), 20.25


def _joined(start, pieces, end):
    yield start
    for number, piece in enumerate(pieces):
        yield "," * bool(number) + json.dumps(piece, separators=(",", ":"))
    yield end


def apple(count):
    kinds = [
        ("HeartRate", "count/min", 0),
        ("StepCount", "count", 20),
        ("ActiveEnergyBurned", "Cal", 20),
    ]
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<HealthData locale="en_GB">\n'
    for n in range(count):
        kind, unit, length = kinds[3 * n // count]
        yield (
            f' <Record type="HKQuantityTypeIdentifier{kind}" sourceName="Watch" sourceVersion="10.1"'
            ' device="&lt;&lt;HKDevice: 0x1&gt;, name:Watch, manufacturer:Apple Inc., model:Watch&gt;"'
            f' unit="{unit}" creationDate="{apple_time(-30 * n + 60)}" startDate="{apple_time(-30 * n)}"'
            f' endDate="{apple_time(-30 * n + length)}" value="{50 + n % 90}"'
        ) + ("/>\n" if length else '>\n  <MetadataEntry key="HKMetadataKeyHeartRateMotionContext" value="1"/>\n </Record>\n')  # fmt: skip
    yield "</HealthData>\n"


def google(count):
    activity = [{"timestamp": iso(-3600), "activity": [{"type": "STILL", "confidence": 90}]}]
    fixes = (
        {
            "latitudeE7": 105_000_000 + n % 1000,
            "longitudeE7": 202_500_000,
            "accuracy": 15,
            "deviceTag": 1,
        }
        | {"source": "WIFI", "timestamp": iso(n), "activity": activity}
        for n in range(count)
    )
    return _joined('{"locations":[', fixes, "]}")


def gpx(count):
    yield '<gpx xmlns="http://www.topografix.com/GPX/1/1"><trk><type>running</type><trkseg>'
    for n in range(count):
        yield '<trkpt lat="{}" lon="{}"><ele>5</ele><time>{}</time>'.format(*place(n), iso(n))
        yield '<extensions><x:TrackPointExtension xmlns:x="x"><x:hr>140</x:hr><x:cad>83</x:cad>'
        yield "</x:TrackPointExtension></extensions></trkpt>\n"
    yield "</trkseg></trk></gpx>"


def tcx(count):
    yield f'<TrainingCenterDatabase><Activities><Activity Sport="Biking"><Id>{iso(0)}</Id><Lap>'
    yield f"<TotalTimeSeconds>{count}</TotalTimeSeconds><DistanceMeters>100</DistanceMeters><Track>"
    for n in range(count):
        yield f"<Trackpoint><Time>{iso(n)}</Time><Position>"
        yield "<LatitudeDegrees>{}</LatitudeDegrees><LongitudeDegrees>{}</LongitudeDegrees>".format(
            *place(n)
        )
        yield "</Position><HeartRateBpm><Value>140</Value></HeartRateBpm></Trackpoint>\n"
    yield "</Track></Lap></Activity></Activities></TrainingCenterDatabase>"


def fit(count, start=None):
    """Records with position, heart rate and cadence, then a running session. Its CRC is not set."""
    start = start or int(START.timestamp()) - 631_065_600

    def definition(local, message, *fields):
        return struct.pack("<BBBHB", 0x40 | local, 0, 0, message, len(fields)) + bytes(
            sum(fields, ())
        )

    data = [definition(0, 20, (253, 4, 0x86), (0, 4, 0x85), (1, 4, 0x85), (3, 1, 2), (4, 1, 2))]
    for n in range(count):
        lat, lon = (round(each * 2**31 / 180) for each in place(n))
        data.append(struct.pack("<BIiiBB", 0, start + n, lat, lon, 140, 83))
    data.append(definition(1, 18, (2, 4, 0x86), (7, 4, 0x86), (5, 1, 0)))
    data.append(struct.pack("<BIIB", 1, start, count * 1000, 1))
    yield (
        struct.pack("<BBHI4s", 12, 16, 2100, sum(map(len, data)), b".FIT")
        + b"".join(data)
        + bytes(2)
    )


def event(uid, start="20250601T120000Z", *lines):
    zone = "" if start.endswith("Z") else ";TZID=Europe/Berlin"
    return "\r\n".join(
        [
            "BEGIN:VEVENT",
            f"UID:{uid}",
            f"DTSTART{zone}:{start}",
            "DURATION:PT1H",
            *lines,
            "END:VEVENT",
        ]
    )


def calendar(*events):
    return "\r\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", *events, "END:VCALENDAR", ""])


def icalendar(count):
    yield calendar(
        *(
            event(n, f"{START + timedelta(hours=n):%Y%m%dT%H%M%S}Z", "SUMMARY:Run")
            for n in range(count)
        )
    )


def csv(count):
    yield "Time,Heart rate (bpm)\n"
    yield from (f"{iso(n)},{50 + n % 90}\n" for n in range(count))


def native(count):
    for n in range(count):
        yield json.dumps({"metric": "heart_rate", "timestamp": iso(n), "value": 50 + n % 90}) + "\n"


def recorder(count):
    for n in range(count):
        fix = {"_type": "location", "tst": int(START.timestamp()) + n, "acc": 9}
        yield f"{iso(n)}\t*\t{json.dumps(fix | dict(zip(('lat', 'lon'), place(n), strict=True)))}\n"


def overland(count):
    features = (
        {"geometry": {"coordinates": place(n)[::-1]}, "properties": {"timestamp": iso(n), "speed": -1, "battery_level": 0.5}}
        for n in range(count)
    )  # fmt: skip
    return _joined('{"locations":[', features, "]}")


def health_auto_export(count):
    points = ({"date": apple_time(60 * n), "qty": n % 90, "source": "Watch"} for n in range(count))
    return _joined(
        '{"data":{"metrics":[{"name":"step_count","units":"count","data":[', points, "]}]}}"
    )


def health_connect(count):
    points = ({"bpm": 50 + n % 90, "time": iso(n)} for n in range(count))
    return _joined(f'{{"timestamp":"{iso(0)}","app_version":"1","heart_rate":[', points, "]}")


def content(pieces):
    return b"".join(each.encode() if isinstance(each, str) else each for each in pieces)


# With the observations that each record gives, and that the whole file adds.
FORMATS = {
    apple: (1, 0), google: (1, 0), gpx: (3, 1), tcx: (2, 1), fit: (3, 1), icalendar: (1, 0),
    csv: (1, 0), native: (1, 0), recorder: (1, 0), overland: (1, 0), health_auto_export: (1, 0),
    health_connect: (1, 0),
}  # fmt: skip
