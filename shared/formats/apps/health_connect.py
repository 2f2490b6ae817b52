"""Android's Health Connect, as HC Webhook and Life Dashboard Companion post it."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from typing import Any

from arrivals.schemas.work import Observation
from arrivals.shared.base.errors import Invalid
from arrivals.shared.base.timestamps import HOUR, MINUTE, SECOND, instant, rfc3339, zone_or_utc
from arrivals.shared.formats import fields, json_records, vendors
from arrivals.shared.formats.context import Context, set_apart
from arrivals.shared.formats.interface import Body, Format, Ignored, Item, Record, of_records
from arrivals.shared.formats.vendors import known, present

# For each array: our metric, the unit sent, and the keys that may hold the value.
_TYPES = {
    "steps": ("steps", "count", "count"),
    "distance": ("distance", "m", "meters"),
    "active_calories": ("active_energy", "kcal", "calories"),
    "total_calories": ("total_energy", "kcal", "calories"),
    "hydration": ("hydration", "L", "liters"),
    "heart_rate": ("heart_rate", "bpm", "bpm"),
    "resting_heart_rate": ("resting_heart_rate", "bpm", "bpm"),
    "heart_rate_variability": ("hrv_rmssd", "ms", "rmssd_millis", "heart_rate_variability_millis"),
    "weight": ("weight", "kg", "kilograms"),
    "height": ("height", "m", "meters"),
    "body_fat": ("body_fat", "%", "percentage"),
    "oxygen_saturation": ("oxygen_saturation", "%", "percentage"),
    "respiratory_rate": ("respiratory_rate", "count/min", "rate"),
    "blood_glucose": ("blood_glucose", "mmol/L", "mmol_per_liter"),
    "body_temperature": ("body_temperature", "degC", "celsius"),
}
_STAGES = ("unknown", "awake", "asleep", "out_of_bed", "light", "deep", "rem", "awake")
_SPORTS = {
    "0": "other", "8": "cycling", "9": "stationary_cycling", "25": "elliptical",
    "36": "interval_training", "37": "hiking", "53": "rowing", "54": "rowing_machine",
    "56": "running", "57": "treadmill_running", "70": "strength_training",
    "73": "open_water_swimming", "74": "pool_swimming", "79": "walking", "83": "yoga",
}  # fmt: skip
_TOTALS = ("steps", "distance", "active_calories", "total_calories")
_LOOK_BACK = 48 * HOUR
_TIMES = ("time", "start_time", "end_time", "date", "metadata")
# The different values that one array has for an origin, a start and a length.
_Counts = dict[tuple[str | None, int, int], list[float | None]]


def _records(body: Body, context: Context) -> Iterator[Record]:
    if json_records.is_empty_batch(body):
        return
    places = dict(json_records.members(body))
    if "timestamp" not in places:
        raise Invalid("missing_field", "timestamp", "is missing from the envelope")
    made = json_records.value_at(body, places["timestamp"])
    is_test = json_records.value_at(body, places.get("test")) is True
    for name, at in places.items():
        texts = json_records.elements(body, at) if body[at : at + 1] == b"[" else ()
        counts: _Counts = {}
        for index, text in enumerate(texts):
            may_be_cut = index == 0 and name in _TOTALS and "source" not in places
            convert = partial(_oldest_total if may_be_cut else _entry, name, made)
            if ("source" in places or b'"metadata"' in text) and b'"end_time"' in text:
                convert = partial(_raw_interval, convert, counts)
            yield text, _test if is_test else convert
            stages = (
                json_records.find(text, 0, "stages") if name == "sleep" and not is_test else None
            )
            for stage in json_records.elements(text, stages) if stages else ():
                yield stage, partial(_stage, text, made)


def _test(context: Context, number: int, text: bytes) -> Iterator[Item]:
    yield Ignored(number, "test")  # the app's test button posts believable, invented data


def _common(entry: dict[str, Any], made: Any) -> dict[str, Any]:
    """With no ids or update times, the time at which a payload was made orders its versions."""
    origin = json_records.part(entry, "metadata").get("data_origin") or entry.get("source")
    return {"updated_at": made, "origin": origin or None}


def _entry(name: str, made: Any, context: Context, number: int, text: bytes) -> Iterator[Item]:
    entry = json_records.load(text)
    start = entry.get("time") or entry.get("start_time") or entry.get("date")
    observe: Callable[..., Observation] = partial(
        context.observation, number, **_common(entry, made)
    )
    end = entry.get("end_time")
    if name == "sleep":
        yield _night(context, number, entry, made)
    elif name == "exercise":
        kind = str(entry.get("type"))
        attributes = present(
            sport=_SPORTS.get(kind) or vendors.sport(kind), title=entry.get("title")
        )
        workout, seconds = vendors.workout_id(context, start), entry.get("duration_seconds")
        more = {"value": seconds, "workout": workout, "attributes": attributes}
        yield vendors.lasting(observe("workout", start, end=end, **more))
    elif name == "blood_pressure":
        for side in ("systolic", "diastolic"):
            yield observe(f"{name}_{side}", start, value=entry.get(side))
    elif name in _TYPES:
        metric, unit, *keys = _TYPES[name]
        value = next((entry[key] for key in (*keys, "avg") if key in entry), None)
        attributes = present(min=known(entry.get("min")), max=known(entry.get("max")))
        yield observe(metric, start, end=end, value=value, unit=unit, attributes=attributes)
    else:
        rest = {key: each for key, each in entry.items() if key not in _TIMES}
        numbers = [key for key, each in rest.items() if type(each) in (int, float)]
        value, unit_sent = (rest.pop(numbers[0]), numbers[0]) if len(numbers) == 1 else (None, None)
        its_own = context.vendor_metric(name)
        yield observe(its_own, start, end=end, value=value, unit=unit_sent, attributes=rest)


def _oldest_total(
    name: str, made: Any, context: Context, number: int, text: bytes
) -> Iterator[Item]:
    """HC Webhook counts only the part of a day that is in its window, yet labels it from midnight.

    Such a total ranks as if it were made after as many hours of the day as it covers, so that it
    never replaces one that covers more.
    """
    for total in _entry(name, made, context, number, text):
        if isinstance(total, Observation) and total.updated_at and total.detail:
            window, end = total.updated_at - _LOOK_BACK, total.detail.end
            if end and total.time < window < end:
                total.updated_at = total.time + end - window
        yield total


def _raw_interval(
    convert: Callable[..., Iterator[Item]],
    counts: _Counts,
    context: Context,
    number: int,
    text: bytes,
) -> Iterator[Item]:
    """Several writers' intervals can share a start, so their length is part of the identity."""
    for item in convert(context, number, text):
        if isinstance(item, Observation) and item.metric != "workout":
            detail = item.detail
            if detail and detail.end and not _is_running_total(item.time, detail.end, context):
                length = detail.end - item.time
                alike = counts.setdefault((detail.origin, item.time, length), [])
                if item.value not in alike:
                    alike.append(item.value)
                set_apart(item, vendors.fingerprint(length, alike.index(item.value)))
        yield item


def _is_running_total(start: int, end: int, context: Context) -> bool:
    """A day's total keeps its start as its end grows. Any quarter hour is midnight somewhere."""
    if end - start <= HOUR or start % (15 * MINUTE):
        return False
    zone = context.clock.zone
    return zone is None or f"{instant(start).astimezone(zone_or_utc(zone)):%H%M}" == "0000"


def _label(stage: Any) -> str:
    label = str(stage.get("stage") if isinstance(stage, dict) else None)
    return _STAGES[int(label)] if label in list("01234567") else vendors.snake(label)


def _night(context: Context, number: int, night: dict[str, Any], made: Any) -> Item:
    """Some watches write one night several times, with the same start and ever later ends."""
    seconds = fields.number(night.get("duration_seconds"), "duration_seconds")
    if not 0 <= seconds < 7 * 86400:
        raise Invalid("invalid_value", "duration_seconds", "is not the length of a night")
    end = night.get("session_end_time")
    ended = instant(context.observation(number, "in_bed", end).time)
    start = night.get("start_time") or rfc3339(ended - timedelta(seconds=seconds))
    stages = night["stages"] if isinstance(night.get("stages"), list) else []
    awake = sum(
        known(stage.get("duration_seconds")) or 0
        for stage in stages
        if _label(stage) in ("awake", "awake_in_bed", "out_of_bed")
    )
    common = _common(night, made)
    common |= {"source_record_id": f"sleep:{common['origin'] or ''}:{start[:16]}"}
    asleep = max(seconds - awake, 0)
    return _longest_wins(context.observation(number, "sleep", start, asleep, end=end, **common))


def _longest_wins(span: Observation) -> Observation:
    """Among the versions in one payload, which all have its time."""
    if span.updated_at is not None and span.detail and span.detail.end:
        span.updated_at += (span.detail.end - span.time) // SECOND
    return span


def _stage(night: bytes, made: Any, context: Context, number: int, text: bytes) -> Iterator[Item]:
    stage, common = json_records.load(text), _common(json_records.load(night), made)
    start, end = stage.get("start_time"), stage.get("end_time")
    common["source_record_id"] = f"stage:{common['origin'] or ''}:{start}"
    yield _longest_wins(vendors.sleep_span(context, number, _label(stage), start, end, **common))


HEALTH_CONNECT: Format = of_records("health-connect", 1, _records, reply=b'{"result":"ok"}')
