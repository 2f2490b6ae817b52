"""Invented bodies and files. Their times are fixed, and long enough ago to be flagged late."""

import json

from tests.harness import sample


def at(minute, day=1):
    return f"2024-06-{day:02}T10:{minute:02}:00Z"


def beats(*minutes, day=1, **more):
    return [sample(at(minute, day), 60 + minute, **more) for minute in minutes]


def large(records):
    """Over the 512 KB that one message takes, and yet small in the repository."""
    return json.dumps(records) + " " * 600_000


def every_identity(day):
    """A record for each thing that tells rows apart, and for each optional field."""
    now = at(0, day)
    return [
        sample(now),
        sample(now, 61, source_sequence=2),
        sample(now, 62, origin="Armbånd ⌚"),
        sample(now, 63, workout=f"walk-{day}"),
        sample(now, 64, source_record_id=f'beat "{day}" é', updated_at=at(5, day)),
        sample(now, 154.5, "weight", unit="lb", attributes={"scale": {"tare": 0.5}}),
        sample(f"2024-06-{day:02}T23:10:00", 27000, "sleep", timezone="Asia/Tokyo", end=at(0, day + 1)),
        {"metric": "location", "timestamp": now, "lat": 10.5, "lon": -20.000125},
        {"metric": "location", "timestamp": at(1, day), "lat": 1e-7, "lon": 20, "origin": "phone", "workout": f"walk-{day}", "source_sequence": 3},
    ]  # fmt: skip


def health_auto_export(day):
    date = f"2024-06-{day:02} 08:00:00 +0200"
    night = {"sleepStart": f"2024-06-{day:02} 00:10:00 +0200", "sleepEnd": date, "asleep": 7.5}
    metrics = [
        {"name": "step_count", "units": "count", "data": [{"date": date, "qty": 1200, "source": "Phone"}]},
        {"name": "handwashing", "units": "s", "data": [{"date": date, "qty": 20}]},
        {"name": "sleep_analysis", "units": "hr", "data": [night]},
    ]  # fmt: skip
    return {"data": {"metrics": metrics}}


def osmand(minute):
    return f"id=tracker&lat=10.5&lon=20.25&timestamp={at(minute)}&speed=9.72&batt=50"


def mapping(value="bpm", time=""):
    return f'paths = {{timestamp = "when", value = "{value}"}}\nfixed = {{metric = "heart_rate"}}\n{time}'


def table(heading, *minutes):
    return "".join([f"{heading}\n", *(f"{at(minute)},{60 + minute}\n" for minute in minutes)])


HOURLY = {"automation-aggregation": "Hours"}
_POINT = {"type": "Feature", "geometry": {"type": "Point", "coordinates": [20.25, 10.5]}}

# By format: the arguments of one POST.
PUSHES = {
    "native": {"json": every_identity(1)},
    "mapped": {"json": [{"when": at(0), "bpm": 58}]},
    "owntracks": {"json": {"_type": "location", "tid": "aa", "lat": 10.5, "lon": 20.25, "tst": 1717236000, "acc": 12, "batt": 80}},
    "overland": {"json": {"locations": [
        _POINT | {"properties": {"timestamp": at(0), "speed": 2, "battery_level": 0.5}},
        _POINT | {"properties": {"type": "trip", "start": at(0), "end": at(9)}},
    ]}},
    "osmand": {"params": osmand(0)},
    "health-auto-export": {"json": health_auto_export(1), "headers": HOURLY},
    "health-connect": {"json": {
        "timestamp": at(30),
        "heart_rate": [{"bpm": 71, "time": at(0)}],
        "steps": [{"count": 90, "start_time": at(0), "end_time": at(1)}],
        "exercise": [{"type": "56", "start_time": at(0), "end_time": at(20)}],
    }},
}  # fmt: skip

_TRACK = "".join(
    f'<trkpt lat="10.50{n}" lon="20.25"><ele>{100 + 4 * n}</ele><time>{at(n, 3)}</time></trkpt>\n'
    for n in range(4)
)
_CALENDAR = """\
BEGIN:VCALENDAR
VERSION:2.0
PRODID:-//Invented//EN
BEGIN:VEVENT
UID:swim
DTSTAMP:20240501T000000Z
DTSTART;TZID=Europe/Berlin:20240603T070000
DTEND;TZID=Europe/Berlin:20240603T080000
RRULE:FREQ=WEEKLY;COUNT={count}
SEQUENCE:{sequence}
SUMMARY:Swim
END:VEVENT
END:VCALENDAR
"""

IMPORTS = {
    "headings.csv": f"timestamp,Heart rate,Weight (lb)\n{at(0)},61,154\n{at(1)},62,\n",
    "by-option.csv": table("when,bpm", 10, 11),
    "by-feed.csv": table("when,bpm", 20, 21),
    "wall-clock.csv": "timestamp,Heart rate\n2024-06-01 10:00:00,61\n2024-06-01 10:01:00,62\n",
    "track.gpx": f'<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>\n{_TRACK}</trkseg></trk></gpx>\n',
    "three-weeks.ics": _CALENDAR.format(count=3, sequence=0),
    "two-weeks.ics": _CALENDAR.format(count=2, sequence=1),
    "deletion.json": json.dumps([{"source_record_id": "kept", "deleted": True}]),
    "good.toml": mapping(),
    "bad.toml": mapping(time='time = {format = "%d.%m.%Y %H:%M"}\n'),
    "renamed.toml": mapping("pulse"),
    "with-ids.toml": mapping().replace("{timestamp", '{id = "key", timestamp'),
    "local-time.toml": mapping(time='time = {zone = "UTC", ignore_offset = true}\n'),
}

ARCHIVES = {
    "nights.csv": (
        "Exported at 2024-06-04 02:00:00\n"
        "id,Date,Hours,Note\n"
        'n-1,2024-06-01 23:10:00,7.50,"früh, müde"\n'
        "n-2,2024-06-02 22:40:00,8,\n"
        "n-3,2024-06-03 23:55:00,6.25,N/A\n"
    ),
    "weights.json": json.dumps(
        {
            "exported_at": at(0, 4),
            "records": [
                {"id": n, "time": at(0, n), "kg": 70 + n / 4, "tags": ["å", None], "scale": {"ok": True}}
                for n in (1, 2, 3)
            ],
        }
    ),
}  # fmt: skip
