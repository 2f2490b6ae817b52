"""GPX and TCX. Waypoints, routes and courses are plans, and give no observation."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import partial
from typing import Any

from arrivals.shared.base import limits
from arrivals.shared.base.errors import Invalid
from arrivals.shared.base.timestamps import GPS_ROLLOVER
from arrivals.shared.formats import vendors
from arrivals.shared.formats.context import Context
from arrivals.shared.formats.files.xml_elements import Element, elements, leaves, local_name
from arrivals.shared.formats.interface import Body, Ignored, Item, Record, Stream
from arrivals.shared.formats.vendors import amount, known, present

_SENSORS = {
    "elevation": ("ele", "altitudemeters"),
    "heart_rate": ("hr", "heartrate", "heartratebpm"),
    "cadence": ("cad", "cadence", "runcadence"),
    "power": ("power", "watts", "powerinwatts"),
    "speed": ("speed",),
    "workout_distance": ("distancemeters",),
}
_DAY = re.compile(rb"ime>\s*(\d{4}-\d\d-\d\d)")


@dataclass(slots=True)
class Track:
    """What the points so far say about their workout."""

    workout: str | None = None
    start: str | None = None
    end: str | None = None
    totals: dict[str, float] = field(default_factory=dict)


def _ancestor(element: Element, name: str) -> Element:
    return next(element.iterancestors(f"{{*}}{name}"), None)


def _rolled_over(body: Body) -> set[str]:
    """The days 1024 weeks before those in the file, where a receiver's week counter wraps to.

    The wrong points may come first, and would then name the workout, so this looks ahead.
    """
    days, early = set(), set()
    for block in iter(partial(Stream(body).read, 64 * limits.KB), b""):
        days.update(_DAY.findall(block))
    for day in days:
        with suppress(ValueError, OverflowError):
            wrapped = date.fromisoformat(day.decode()) - timedelta(microseconds=GPS_ROLLOVER)
            early |= {str(wrapped + timedelta(days=shift)) for shift in (-1, 0, 1)}
    return early


def _point(
    track: Track, sport: str | None, early: set[str], context: Context, number: int, point: Element
) -> Iterator[Item]:
    values = leaves(point)
    time = values.get("time")
    if time is None:
        yield Ignored(number, "undated")
        return
    if time[:10] in early:
        raise Invalid("implausible_time", "time", "is 1024 weeks behind other times in the file")
    measured: dict[str, Any] = {
        metric: next((values[name] for name in names if name in values), None)
        for metric, names in _SENSORS.items()
    }
    measured["lat"] = point.get("lat", values.get("latitudedegrees"))
    measured["lon"] = point.get("lon", values.get("longitudedegrees"))
    measured["heart_rate"] = amount(measured["heart_rate"]) or None  # 0 is a strap with no contact
    # For running, devices count the strides of one foot.
    if ("runcadence" in values or "running" in (sport or "")) and known(measured["cadence"]):
        measured["cadence"] = 2 * amount(measured["cadence"])
    workout = track.workout or vendors.workout_id(context, track.start or time)
    yield from vendors.track_point(context, number, time, workout, measured)
    track.workout, track.start, track.end = workout, track.start or time, time


def _workout(
    track: Track, about: dict[str, Any], context: Context, number: int, _: Element
) -> Iterator[Item]:
    if track.start is None:
        return
    workout = track.workout or vendors.workout_id(context, track.start)
    times = [
        context.observation(number, "workout", each).time
        for each in (track.start, track.end or track.start)
    ]
    yield vendors.span(
        context, number, "workout", track.start, end=track.end if times[1] >= times[0] else None,
        value=track.totals.pop("duration", None), workout=workout,
        attributes=present(**about, **track.totals),
    )  # fmt: skip


def _plan(context: Context, number: int, _: Element) -> Iterator[Item]:
    yield Ignored(number, "plan")


def gpx(body: Body, context: Context, workout: str | None = None) -> Iterator[Record]:
    """With `workout`, the file is that workout's route and gives no workout of its own."""
    context.clock.zone = "UTC"  # as the standard says of a time with no offset
    track, early = Track(workout), _rolled_over(body)
    for element in elements(body, ("trkpt", "trk", "wpt", "rtept")):
        name = local_name(element)
        if name == "trkpt":
            owner = _ancestor(element, "trk")
            sport = vendors.sport(owner.findtext("{*}type")) if owner is not None else None
            yield element, partial(_point, track, sport, early)
        elif name != "trk":
            yield element, _plan
        elif workout is None and track.start:
            about = {
                "sport": vendors.sport(element.findtext("{*}type")),
                "title": element.findtext("{*}name"),
            }
            yield element, partial(_workout, track, about)
            track = Track()


def tcx(body: Body, context: Context) -> Iterator[Record]:
    track, early = Track(), _rolled_over(body)
    for element in elements(body, ("Trackpoint", "Lap", "Activity")):
        name = local_name(element)
        activity = element if name == "Activity" else _ancestor(element, "Activity")
        if activity is None:
            yield from [(element, _plan)] * (name == "Trackpoint")
            continue
        sport = vendors.sport(activity.get("Sport"))
        named = (activity.findtext("{*}Id") or "").strip()
        if named[:4].isdigit() and ":" in named and named[:10] not in early:
            track.start = track.start or named
        if name == "Trackpoint":
            yield element, partial(_point, track, sport, early)
        elif name == "Lap":
            for total, tag in (
                ("duration", "TotalTimeSeconds"),
                ("distance", "DistanceMeters"),
                ("energy", "Calories"),
            ):
                if (value := known(element.findtext("{*}" + tag))) is not None:
                    track.totals[total] = round(track.totals.get(total, 0) + value, 3)
        else:
            yield element, partial(_workout, track, {"sport": sport})
            track = Track()
