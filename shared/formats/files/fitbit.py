"""The JSON in Fitbit's account export. Samples and exercises are in UTC, nights and days local."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from arrivals.shared.base.errors import Invalid
from arrivals.shared.formats import fields, json_records, vendors
from arrivals.shared.formats.context import Context
from arrivals.shared.formats.interface import Body, Ignored, Item, Record
from arrivals.shared.formats.vendors import known, present

Convert = Callable[[Context, int, bytes], Iterator[Item]]
_SHORT_DATE = re.compile(rb'"(?:dateTime|startTime)"\s*:\s*"\d\d/\d\d/\d\d ')
_PATTERN = "%m/%d/%y %H:%M:%S"


def records_of(head: bytes, keys: set[str]) -> Callable[[Body, Context], Iterator[Record]] | None:
    """The function that splits this file into records, or None if the file is not Fitbit's."""
    if not head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"["):
        return None
    if {"dateOfSleep", "minutesAsleep"} <= keys:
        return _nights
    if not _SHORT_DATE.search(head):
        return None
    for telling, convert in (
        ({"bpm", "confidence"}, _heart_rate),
        ({"date", "value", "error"}, _resting_heart_rate),
        ({"activityName", "activeDuration"}, _exercise),
    ):
        if telling <= keys:
            return partial(_dated, convert)
    message = (
        "looks like a Fitbit series that does not name its metric, as steps and calories do not; "
        "import the export's CSV files, or pass --mapping"
    )
    raise Invalid("unknown_format", None, message)


def _dated(convert: Convert, body: Body, context: Context) -> Iterator[Record]:
    context.clock.pattern = _PATTERN
    if convert is not _resting_heart_rate:
        context.clock.zone = "UTC"
    return ((text, convert) for text in json_records.split(body))


def _heart_rate(context: Context, number: int, text: bytes) -> Iterator[Item]:
    entry = json_records.load(text)
    value = vendors.amount(json_records.part(entry, "value").get("bpm"))
    yield context.observation(number, "heart_rate", entry.get("dateTime"), value=value)


def _resting_heart_rate(context: Context, number: int, text: bytes) -> Iterator[Item]:
    entry = json_records.load(text)
    value = vendors.amount(json_records.part(entry, "value").get("value"))
    if value == 0:  # a day without the tracker
        yield Ignored(number, "no_value")
    else:
        yield context.observation(number, "resting_heart_rate", entry.get("dateTime"), value=value)


def _exercise(context: Context, number: int, text: bytes) -> Iterator[Item]:
    get = json_records.load(text).get
    attributes = present(
        sport=vendors.sport(get("activityName")),
        distance=vendors.converted(get("distance"), get("distanceUnit"), "m"),
        energy=known(get("calories")),
        average_heart_rate=known(get("averageHeartRate")),
        steps=known(get("steps")),
    )
    yield context.observation(
        number, "workout", get("startTime"), value=known(get("activeDuration"), 0.001),
        workout=vendors.workout_id(context, get("startTime")), attributes=attributes,
    )  # fmt: skip


def _nights(body: Body, context: Context) -> Iterator[Record]:
    for text in json_records.split(body):
        yield text, _night
        with suppress(Invalid):  # the night's own record reports the damage
            if stages := json_records.find(text, 0, "levels", "data"):
                yield from ((stage, _stage) for stage in json_records.elements(text, stages))


def _night(context: Context, number: int, text: bytes) -> Iterator[Item]:
    get = json_records.load(text).get
    start, end, minutes = map(get, ("startTime", "endTime", "minutesAsleep"))
    yield context.observation(number, "sleep", start, end=end, value=minutes, unit="min")


def _stage(context: Context, number: int, text: bytes) -> Iterator[Item]:
    get = json_records.load(text).get
    start, seconds = get("dateTime"), fields.coordinate(get("seconds"), "seconds", 86400)
    began = context.clock.parse(start, "dateTime")
    end = str(began + timedelta(seconds=seconds)) if isinstance(began, datetime) else None
    yield vendors.sleep_span(context, number, get("level"), start, end, value=seconds)
