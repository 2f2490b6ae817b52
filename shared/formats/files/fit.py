"""Garmin's FIT. A recording that was cut off keeps the records before the cut."""

import io
import warnings
from bisect import bisect_right
from collections.abc import Iterator
from functools import partial
from typing import Any

from arrivals.shared.base import limits
from arrivals.shared.base.errors import Invalid
from arrivals.shared.base.timestamps import instant
from arrivals.shared.formats import vendors
from arrivals.shared.formats.context import Context
from arrivals.shared.formats.interface import Body, Item, Record, Stream
from arrivals.shared.formats.vendors import known, present

Message = dict[str, Any]
LARGEST = 32 * limits.MB
_EPOCH = 631_065_600
_FIRST_DATE = 0x10000000  # smaller times count from power-on
_DEGREES = 180 / 2**31
_WANTED = {
    "session": ("timestamp", "start_time", "sport", "total_elapsed_time", "total_timer_time",
                "total_distance", "total_calories", "total_ascent", "avg_heart_rate"),
    "record": ("timestamp", "position_lat", "position_long", "altitude", "enhanced_altitude",
               "heart_rate", "cadence", "fractional_cadence", "distance", "speed",
               "enhanced_speed", "power"),
    "monitoring": ("timestamp", "timestamp_16", "heart_rate"),
    "weight_scale": ("timestamp", "weight", "percent_fat"),
}  # fmt: skip


def is_fit(body: Body) -> bool:
    return body[8:12] == b".FIT"


def _fits(name: str, value: object) -> bool:
    if name == "sport":
        return isinstance(value, str)
    return isinstance(value, int | float) and abs(value) < 2**32


def _messages(body: Body) -> Iterator[tuple[str, Message]]:
    import fitdecode

    source = io.BufferedReader(Stream(body))
    lenient = {
        "check_crc": fitdecode.CrcCheck.DISABLED,
        "error_handling": fitdecode.ErrorHandling.IGNORE,
    }
    with warnings.catch_warnings(action="ignore"):
        for frame in fitdecode.FitReader(source, processor=None, **lenient):
            if not isinstance(frame, fitdecode.FitDataMessage):
                continue
            if frame.name == "hr":
                beats = frame.get_value("filtered_bpm", fallback=None)
                times = [each.value for each in frame.fields if each.name == "event_timestamp"]
                if frame.has_field("event_timestamp_12") and isinstance(beats, tuple):
                    for time, bpm in zip(times, beats, strict=False):
                        yield "record", {"timestamp": time, "heart_rate": bpm}
            elif wanted := _WANTED.get(frame.name):
                fields = (each for each in reversed(frame.fields) if each.name in wanted)
                yield (
                    frame.name,
                    {each.name: each.value for each in fields if _fits(each.name, each.value)},
                )


def records(body: Body, context: Context) -> Iterator[Record]:
    """Sessions come last in a file, so its messages are gathered first."""
    if len(body) > LARGEST:
        raise Invalid("too_large", None, f"a FIT file may have {LARGEST // limits.MB} MB")
    found: list[tuple[str, Message]] = []
    damage = None
    try:
        found.extend(_messages(body))
    except Exception as error:  # fitdecode lets errors of many types through on damaged input
        damage = Invalid("invalid_fit", None, f"is damaged or cut short: {type(error).__name__}")
    sessions = [each for name, each in found if name == "session" and "start_time" in each]
    times = [each["timestamp"] for name, each in found if name == "record" and "timestamp" in each]
    if times and not sessions:
        sessions = [{"start_time": min(times), "total_elapsed_time": max(times) - min(times)}]
    sessions.sort(key=lambda each: each["start_time"])
    starts, clock = [each["start_time"] for each in sessions], 0
    for session in sessions:
        yield session, _workout
    for name, message in found:
        clock = (
            message.get("timestamp") or clock + (message.get("timestamp_16", clock) - clock) % 2**16
        )
        if name == "record":
            session = sessions[max(bisect_right(starts, clock) - 1, 0)] if sessions else {}
            yield message, partial(_point, session)
        elif name == "weight_scale" or message.get("heart_rate"):
            yield message | {"timestamp": clock}, _measurement
    if damage:
        raise damage


def _time(seconds: object) -> str:
    if not isinstance(seconds, int | float):
        raise Invalid("missing_field", "timestamp", "is missing")
    if seconds < _FIRST_DATE:
        raise Invalid("implausible_time", "timestamp", "counts from power-on, so it has no date")
    return instant(round((seconds + _EPOCH) * 1000) * 1000).isoformat().replace("+00:00", "Z")


def _workout(context: Context, number: int, session: Message) -> Iterator[Item]:
    start = _time(session["start_time"])
    attributes = present(
        sport=vendors.sport(session.get("sport")),
        distance=known(session.get("total_distance")),
        energy=known(session.get("total_calories")),
        ascent=known(session.get("total_ascent")),
        average_heart_rate=known(session.get("avg_heart_rate")),
    )
    end = _time(session["start_time"] + session.get("total_elapsed_time", 0))
    yield vendors.span(
        context, number, "workout", start, end=end, value=session.get("total_timer_time"),
        workout=vendors.workout_id(context, start), attributes=attributes,
    )  # fmt: skip


def _point(session: Message, context: Context, number: int, record: Message) -> Iterator[Item]:
    time, get = _time(record.get("timestamp")), record.get
    cadence = get("cadence")
    if cadence and session.get("sport") in ("running", "walking", "hiking"):
        cadence = 2 * (cadence + get("fractional_cadence", 0))  # the file counts one foot
    measured = {
        "lat": get("position_lat") and record["position_lat"] * _DEGREES,
        "lon": get("position_long") and record["position_long"] * _DEGREES,
        "elevation": get("enhanced_altitude", get("altitude")),
        "heart_rate": get("heart_rate") or None,
        "cadence": cadence,
        "power": get("power"),
        "speed": get("enhanced_speed", get("speed")),
        "workout_distance": get("distance"),
    }
    dated = session.get("start_time", 0) >= _FIRST_DATE
    workout = _time(int(session["start_time"])) if dated else None
    yield from vendors.track_point(context, number, time, workout, measured)


def _measurement(context: Context, number: int, message: Message) -> Iterator[Item]:
    names = {"heart_rate": "heart_rate", "weight": "weight", "percent_fat": "body_fat"}
    measured = {metric: message.get(name) for name, metric in names.items()}
    yield from vendors.track_point(context, number, _time(message["timestamp"]), None, measured)
