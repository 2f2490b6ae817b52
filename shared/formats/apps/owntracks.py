"""OwnTracks in HTTP mode. Only `location` messages are places where the phone has been."""

import math
from collections.abc import Iterator
from typing import Any

from arrivals.shared.base import timestamps
from arrivals.shared.base.errors import Invalid
from arrivals.shared.formats import json_records, vendors
from arrivals.shared.formats.context import Context
from arrivals.shared.formats.interface import Body, Format, Ignored, Item, Record, of_records
from arrivals.shared.formats.vendors import OLDEST_FIX

_KMH_PER_METRE_A_SECOND = 3.6
# The app sends -1 for unknown, except for altitude.
_ATTRIBUTES = {
    "acc": "accuracy",
    "vac": "vertical_accuracy",
    "cog": "course",
    "batt": "battery",
    "vel": "speed",
    "alt": "altitude",
}


def _records(body: Body, context: Context) -> Iterator[Record]:
    if not json_records.is_empty_batch(body):
        yield from ((text, convert) for text in json_records.split(body))


def convert(context: Context, number: int, text: bytes) -> Iterator[Item]:
    message = json_records.load(text)
    kind = message.get("_type")
    if not isinstance(kind, str):
        raise Invalid("missing_field", "_type", "is missing, so this is not an OwnTracks message")
    if kind == "encrypted":
        raise Invalid("encrypted", "data", "is encrypted; clear the encryption key in the app")
    if kind != "location":
        yield Ignored(number, "no_observation")
        return
    try:
        time, lat, lon = map(message.get, ("tst", "lat", "lon"))
        fix = vendors.fix(context, number, time, lat, lon, _device(message), _attributes(message))
    except Invalid as error:
        error.field = {"timestamp": "tst", "origin": "topic"}.get(error.field or "", error.field)
        raise
    created = message.get("created_at")
    age = created * timestamps.SECOND - fix.time if isinstance(created, int) else 0
    if abs(age - timestamps.GPS_ROLLOVER) < 30 * timestamps.DAY:
        raise Invalid("implausible_time", "tst", "is 1024 weeks behind created_at: a GPS rollover")
    if fix.time < OLDEST_FIX:
        raise Invalid("implausible_time", "tst", "is before 2010; it may count from 2001, not 1970")
    if message.get("t") == "p":
        context.note = "ping"
    if message.get("t") == "p" or age > timestamps.MINUTE:
        # A phone at rest repeats its last fix with a new battery level. That must not edit the
        # fix, but it is kept if the fix itself never came, so the earliest report ranks highest.
        fix.updated_at = -context.clock.received
    yield fix


def _device(message: dict[str, Any]) -> str | None:
    topic = message.get("topic")
    return (topic.rpartition("/")[2] or None) if isinstance(topic, str) else None


def _attributes(message: dict[str, Any]) -> dict[str, float]:
    found: dict[str, float] = {}
    for key, name in _ATTRIBUTES.items():
        value = message.get(key)
        if type(value) is int or (type(value) is float and math.isfinite(value)):
            if 0 <= value < 1e9 or (key == "alt" and abs(value) < 1e9):
                found[name] = round(value / _KMH_PER_METRE_A_SECOND, 3) if key == "vel" else value
    return found


OWNTRACKS: Format = of_records("owntracks", 1, _records, reply=b"[]", empty_is_routine=True)
