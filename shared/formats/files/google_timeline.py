"""Google Timeline, in the three layouts of Takeout and the two of the phones."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from arrivals.shared.base import timestamps
from arrivals.shared.base.errors import Invalid
from arrivals.shared.formats import json_records
from arrivals.shared.formats.context import Context
from arrivals.shared.formats.interface import Body, Ignored, Item, Record
from arrivals.shared.formats.json_records import part
from arrivals.shared.formats.vendors import amount, known, present, snake, span

LISTS = ("locations", "timelineObjects", "timelineEdits", "semanticSegments", "rawSignals")
_PAIR = re.compile(r"(?:geo:)?\s*(-?[\d.]+)°?\s*,\s*(-?[\d.]+)°?\s*")
Json = dict[str, Any]


def records(body: Body, context: Context) -> Iterator[Record]:
    for texts in _lists(body):
        for text in texts:
            if b'"latitudeE7"' in text and b'"duration"' not in text:
                yield text, _fix
            else:
                yield from _segment(text)


def _lists(body: Body) -> Iterator[Iterator[bytes]]:
    if not next(json_records.members(body), None):
        yield json_records.split(body)
    for name, at in json_records.members(body):
        if name in LISTS:
            yield json_records.elements(body, at)
        if name == "locations":
            return  # nothing follows it, and finding its end would take as long again


def _coordinates(place: Any) -> Json:
    """From E7 integers, "geo:1,2" or "1°, 2°", however deep the layout puts them."""
    if isinstance(place, str) and (pair := _PAIR.fullmatch(place)):
        return {"lat": amount(pair[1]), "lon": amount(pair[2])}
    if not isinstance(place, dict):
        return {}
    for names in (("latitudeE7", "longitudeE7"), ("latE7", "lngE7")):
        if names[0] in place:
            lat, lon = (_degrees(amount(place.get(name))) for name in names)
            return {"lat": lat, "lon": lon}
    return _coordinates(place.get("latLng") or place.get("LatLng") or place.get("point"))


def _degrees(e7: Any) -> Any:
    if type(e7) not in (int, float) or abs(e7) > 2**32:
        return e7
    return (e7 - 2**32 if e7 > 1_800_000_000 else e7) / 1e7  # some exports dropped the sign bit


def _fix(context: Context, number: int, text: bytes) -> Iterator[Item]:
    yield _position(json_records.load(text), context, number)


def _point(point: Json, context: Context, number: int, _: bytes) -> Iterator[Item]:
    yield _position(point, context, number)


def _position(point: Json, context: Context, number: int) -> Item:
    get = point.get
    time = get("timestamp") or get("timestampMs") or get("time")
    if time is None and "durationMinutesOffsetFromStartTime" in point:
        start, minutes = (
            timestamps.parse(get("startTime"), "startTime"),
            known(point["durationMinutesOffsetFromStartTime"]),
        )
        if isinstance(start, datetime) and minutes is not None and minutes < 1e6:
            time = (start + timedelta(minutes=minutes)).isoformat()
    place = _coordinates(point)
    if not place:
        return Ignored(number, "no_position")
    attributes = present(
        accuracy=known(get("accuracy", get("accuracyMeters"))) or known(get("accuracyMm"), 0.001),
        altitude=known(get("altitude", get("altitudeMeters")), signed=True),
        speed=known(get("velocity", get("speedMetersPerSecond"))),
    )
    origin = get("deviceTag", get("deviceId"))
    return context.observation(
        number, "location", time, origin=origin, attributes=attributes, **place
    )


def _segment(text: bytes) -> Iterator[Record]:
    try:
        entry = json_records.load(text)
    except Invalid:
        yield text, _fix  # which fails in the same way, and says so
        return
    old = part(entry, "placeVisit") or part(entry, "activitySegment")
    signal = part(part(entry, "rawSignal"), "signal") or entry
    path = entry.get("timelinePath") or part(old, "simplifiedRawPath").get("points")
    if "position" in signal:
        yield text, partial(_point, part(signal, "position") | {"deviceId": entry.get("deviceId")})
    elif old or isinstance(entry.get("visit", entry.get("activity")), dict):
        yield text, partial(_span, entry)
    elif not path:
        yield text, partial(_point, {})
    for point in path if isinstance(path, list) else ():
        if isinstance(point, dict):
            yield text, partial(_point, point | {"startTime": entry.get("startTime")})


def _span(entry: Json, context: Context, number: int, _: bytes) -> Iterator[Item]:
    """Visits and trips are Google's guesses and may be revised, so they go by kind and start."""
    visit = part(entry, "placeVisit") or part(entry, "visit")
    inner = visit or part(entry, "activitySegment") or part(entry, "activity")
    times, guess = part(inner, "duration"), part(inner, "topCandidate") or part(inner, "location")
    start, end = (
        entry.get(f"{side}Time") or times.get(f"{side}Timestamp") or times.get(f"{side}TimestampMs")
        for side in ("start", "end")
    )
    began = context.observation(number, "trip", start).time
    if "visit" in entry or "placeVisit" in entry:
        metric, place = "visit", _coordinates(guess.get("placeLocation", guess))
        attributes = present(
            place_id=guess.get("placeId", guess.get("placeID")), name=guess.get("name"),
            kind=guess.get("semanticType") and snake(guess["semanticType"]),
        )  # fmt: skip
    else:
        metric, place = "trip", _coordinates(inner.get("start", inner.get("startLocation")))
        mode = guess.get("type", inner.get("activityType"))
        distance = known(inner.get("distanceMeters", inner.get("distance")))
        attributes = present(mode=mode and snake(mode), distance=distance)
    name = f"{metric}:{began // timestamps.SECOND}:{inner.get('hierarchyLevel', 0)}"
    more = {"source_record_id": name, "attributes": attributes, **place}
    yield span(context, number, metric, start, end=end, **more)
