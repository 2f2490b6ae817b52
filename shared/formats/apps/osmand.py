"""The OsmAnd protocol: one position in a query, a form or Traccar Client's JSON."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl

from arrivals.shared.base.errors import Invalid, quoted
from arrivals.shared.formats import json_records, vendors
from arrivals.shared.formats.context import Context
from arrivals.shared.formats.interface import Body, Format, Ignored, Item, Record, of_records
from arrivals.shared.formats.vendors import KNOTS, OLDEST_FIX, amount, known, present

# A query does not say which; Traccar Client sends knots, and our templates add speed_unit=m/s.
_SPEEDS = {"kn": KNOTS, "knots": KNOTS, "m/s": 1, "mps": 1, "km/h": 1 / 3.6, "kmh": 1 / 3.6}
_PLACEHOLDER = re.compile(r"\{\d+\}|%[A-Z_]+|")
# An unescaped + arrives as a space.
_LOST_PLUS = re.compile(r"(?<=:\d\d)(\.\d+)? (?=\d\d:?\d\d$)")


def _records(body: Body, context: Context) -> Iterator[Record]:
    if not json_records.looks_like_json(body):
        yield json_records.text_at(body, 0, len(body)), _form
    elif not json_records.is_empty_batch(body):
        for text in json_records.split(body):
            yield text, _json


def _values(text: str) -> dict[str, Any]:
    pairs = parse_qsl(text.strip().removeprefix("/").removeprefix("?"))
    return {k.lower(): v for k, v in pairs if not _PLACEHOLDER.fullmatch(v.strip())}


def _form(context: Context, number: int, text: bytes) -> Iterator[Item]:
    yield _flat(context, number, _values(text.decode(errors="replace")))


def _json(context: Context, number: int, text: bytes) -> Iterator[Item]:
    message = json_records.load(text)
    if not isinstance(message.get("location"), dict):
        yield _flat(context, number, {name.lower(): value for name, value in message.items()})
        return
    location = message["location"]
    values = json_records.part(location, "coords") | {
        "id": message.get("device_id"),
        "timestamp": location.get("timestamp"),
        "batt": known(json_records.part(location, "battery").get("level"), 100),
        "speed_unit": "m/s",
        "mock": location.get("mock"),
    }
    yield _flat(context, number, values)


def _flat(context: Context, number: int, sent: dict[str, Any]) -> Item:
    values = _values(context.hints.get("query", "")) | {
        k: v for k, v in sent.items() if v is not None
    }

    def first(*names: str) -> Any:
        return next((values[name] for name in names if name in values), None)

    lat, lon = first("lat", "latitude"), first("lon", "lng", "longitude")
    if lat is None and isinstance(values.get("location"), str):
        lat, _, lon = values["location"].partition(",")
    device, time = (
        first("id", "deviceid", "device_id", "aid"),
        first("timestamp", "time", "timeoffset"),
    )
    if lat is None and lon is None:
        if time is None and device is None:
            raise Invalid("missing_field", "lat", "is missing, and so are the time and the device")
        return Ignored(number, "ping")
    if str(values.get("valid")).lower() in ("false", "0") or amount(lat) == amount(lon) == 0:
        return Ignored(number, "no_fix")
    unit = str(values.get("speed_unit", "kn")).lower()
    if unit not in _SPEEDS:
        raise Invalid("unknown_unit", "speed_unit", f"{quoted(unit)} is not kn, m/s or km/h")
    attributes = present(
        accuracy=known(first("accuracy", "acc", "hacc")) or None,
        altitude=known(first("altitude", "alt"), signed=True),
        speed=known(values["speed"], _SPEEDS[unit]) if "speed" in values else known(first("spd")),
        course=known(first("bearing", "heading", "dir")),
        battery=known(first("batt", "battery")),
        hdop=known(first("hdop")) or None,
        alarm=first("alarm"),
        mock=str(first("mock")).lower() in ("true", "1") or None,
    )
    time = _LOST_PLUS.sub(r"\1+", time) if isinstance(time, str) else time
    fix = vendors.fix(context, number, time, amount(lat), amount(lon), device or None, attributes)
    if fix.time < OLDEST_FIX:
        raise Invalid("implausible_time", "timestamp", "is before 2010; it may be a GPS rollover")
    return fix


OSMAND: Format = of_records("osmand", 1, _records, reply=b"", takes_query=True)
