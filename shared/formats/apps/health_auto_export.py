"""Health Auto Export for iOS: metrics, both forms of sleep, and both versions of workouts."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from arrivals.shared.base.errors import Invalid
from arrivals.shared.base.timestamps import DAY, HOUR, SECOND, instant, rfc3339
from arrivals.shared.formats import json_records, vendors
from arrivals.shared.formats.context import Context
from arrivals.shared.formats.interface import Body, Format, Ignored, Item, Record, of_records
from arrivals.shared.formats.vendors import amount, converted, known, present

_METRICS = {
    "step_count": "steps",
    "heart_rate_variability": "hrv_sdnn",
    "walking_running_distance": "distance",
    "basal_energy_burned": "basal_energy",
    "weight_body_mass": "weight",
    "body_fat_percentage": "body_fat",
    "blood_oxygen_saturation": "oxygen_saturation",
    "flights_climbed": "floors",
    "dietary_water": "hydration",
}
_BUCKETS = {"sec": 1, "min": 60, "hou": 3600, "day": 86400, "dai": 86400, "wee": 7 * 86400}
_BUCKETS |= {"mon": 30 * 86400, "yea": 365 * 86400}
_PARTS = {"light": "core", "deep": "deep", "rem": "rem", "awake": "awake", "in_bed": "inBed"}
_SAMPLE_LISTS = ("route", "heartRateData")
_SMALL_HOURS = (1, 4)
# An aggregated sleep's name, source and start.
_Sleep = tuple[str, str, str]


def _records(body: Body, context: Context) -> Iterator[Record]:
    if json_records.is_empty_batch(body):
        return
    outer = dict(json_records.members(body))
    if "data" not in outer:
        raise Invalid("missing_field", "data", "is missing; set the export format to JSON")
    ids: dict[_Sleep, str] = {}
    for name, at in (outer | dict(json_records.members(body, outer.pop("data")))).items():
        if body[at : at + 1] != b"[":
            continue
        for start, _ in json_records.spans(body, at, one_array=True):
            if name == "metrics":
                yield from _metric(body, start, context, ids)
            elif name == "workouts":
                yield from _workout(body, start)
            else:
                yield json_records.text_at(body, start), partial(_other, name)


def _metric(body: Body, at: int, context: Context, ids: dict[_Sleep, str]) -> Iterator[Record]:
    places = dict(json_records.members(body, at))
    if "data" not in places:
        return
    name, unit = (json_records.value_at(body, places.get(key)) for key in ("name", "units"))
    convert = partial(_point, name, unit)
    if name == "sleep_analysis":
        _name_sleeps(json_records.elements(body, places["data"]), context, ids)
        convert = partial(_sleep, ids, unit)
    for text in json_records.elements(body, places["data"]):
        yield text, convert


def _point(name: Any, unit: Any, context: Context, number: int, text: bytes) -> Iterator[Item]:
    point = json_records.load(text)
    bucket = _BUCKETS.get(context.hints.get("aggregation", "").lower()[:3])
    values = {name: point.get("qty", point.get("Avg", point.get("value")))}
    if name == "blood_pressure":
        values = {f"{name}_{side}": point.get(side) for side in ("systolic", "diastolic")}
    # `source` lists whichever devices have synced so far, so it cannot be part of the identity.
    attributes = present(
        source=point.get("source"), min=known(point.get("Min")), max=known(point.get("Max"))
    )
    for vendor, value in values.items():
        metric = context.vendor_metric(_METRICS.get(str(vendor), vendor))
        extra = (
            {key: each for key, each in point.items() if key != "date"} if value is None else None
        )
        observation = context.observation(
            number, metric, point.get("date") or point.get("start"), value=amount(value),
            unit=_unit(metric.name, unit), bucket=bucket, attributes=extra or attributes,
        )  # fmt: skip
        if bucket and observation.detail:
            observation.detail.end = observation.time + bucket * SECOND
        yield observation


def _unit(metric: str, unit: Any) -> Any:
    return "mmol/L" if metric == "blood_glucose" and str(unit).startswith("mmol") else unit


def _source(night: dict[str, Any]) -> Any:
    return night.get("source") or night.get("sleepSource") or night.get("inBedSource") or None


def _sleep(
    ids: dict[_Sleep, str], unit: Any, context: Context, number: int, text: bytes
) -> Iterator[Item]:
    night = json_records.load(text)
    if night.get("startDate"):
        label, start, end = night.get("value", "asleep"), night["startDate"], night.get("endDate")
        yield vendors.sleep_span(context, number, label, start, end, origin=_source(night))
        return
    seconds = {name: converted(night.get(key), unit or "hr", "s") for name, key in _PARTS.items()}
    metric, hours, start, end = _aggregate(night)
    yield vendors.span(
        context, number, metric, start, end=end, value=hours, unit=unit or "hr",
        origin=_source(night), source_record_id=ids[_identify(context, night)],
        attributes=present(**seconds),
    )  # fmt: skip


def _aggregate(night: dict[str, Any]) -> tuple[str, Any, Any, Any]:
    """The metric, value, start and end. A phone without a watch knows only the time in bed."""
    staged = sum(known(night.get(stage)) or 0 for stage in ("core", "deep", "rem"))
    asleep = amount(night.get("totalSleep") or staged or night.get("asleep"))
    in_bed = amount(night.get("inBed")) or None
    slept, lay = (
        [night.get(key + edge) for edge in ("Start", "End")] for key in ("sleep", "inBed")
    )
    if not asleep and (in_bed or lay[0]):
        return "in_bed", in_bed, lay[0] or slept[0], lay[1] or slept[1]
    return "sleep", asleep, slept[0] or lay[0], slept[1] or lay[1]


def _identify(context: Context, night: dict[str, Any]) -> _Sleep:
    """A night's start, end and sources all move as devices sync, so it goes by an hour within it.

    Two sleeps then share a name only if they overlap. Any other sleep goes by its start.
    """
    metric, _, start, end = _aggregate(night)
    span = vendors.span(context, 0, "in_bed", start, end=end)
    wall, name = span.time + (span.offset or 0) * SECOND, rfc3339(instant(span.time))
    wait = min((hour * HOUR - wall) % DAY or DAY for hour in _SMALL_HOURS)
    if wait <= (span.value or 0) * SECOND:
        name = f"{instant(wall + wait):%Y-%m-%dT%H}"
    return f"{metric}:{name}", str(_source(night) or ""), str(span.time)


def _name_sleeps(texts: Iterator[bytes], context: Context, ids: dict[_Sleep, str]) -> None:
    """Sleeps that share a name in one body are told apart by source, whatever their order."""
    found = set()
    with suppress(Invalid):  # each error comes again when its record is read
        for text in texts:
            with suppress(Invalid):
                if not (night := json_records.load(text)).get("startDate"):
                    found.add(_identify(context, night))
    taken = set(ids.values())
    for sleep in sorted(found - ids.keys()):
        names = [":".join(sleep[:length]) for length in (1, 2, 3)]
        ids[sleep] = next((name for name in names if name not in taken), names[-1])
        taken.add(ids[sleep])


def _workout(body: Body, at: int) -> Iterator[Record]:
    places = dict(json_records.members(body, at))
    scalars = [(key, start) for key, start in places.items() if body[start : start + 1] != b"["]
    text = b"{%s}" % b",".join(
        b'"%s":%s' % (key.encode(), json_records.text_at(body, start)) for key, start in scalars
    )
    yield text if places else json_records.text_at(body, at), _summary
    named = {key: json_records.value_at(body, places.get(key)) for key in ("id", "start")}
    for key in _SAMPLE_LISTS:
        for sample in json_records.elements(body, places[key]) if key in places else ():
            yield sample, partial(_sample, named)


def _workout_id(context: Context, workout: dict[str, Any]) -> Any:
    return workout.get("id") or vendors.workout_id(context, workout.get("start"))


def _summary(context: Context, number: int, text: bytes) -> Iterator[Item]:
    workout = json_records.load(text)

    def total(key: str, wanted: str, part: str = "qty") -> float | None:
        found = json_records.part(workout, key)
        return converted(found.get(part), found.get("units"), wanted)

    attributes = present(
        sport=vendors.sport(workout.get("name")),
        distance=total("distance", "m"),
        energy=total("activeEnergyBurned", "kcal") or total("activeEnergy", "kcal"),
        steps=total("stepCount", "count"),
        ascent=total("elevationUp", "m") or total("elevation", "m", "ascent"),
    )
    yield vendors.span(
        context, number, "workout", workout.get("start"), end=workout.get("end"),
        value=known(workout.get("duration")), source_record_id=workout.get("id"),
        workout=_workout_id(context, workout), attributes=attributes,
    )  # fmt: skip


def _sample(workout: dict[str, Any], context: Context, number: int, text: bytes) -> Iterator[Item]:
    point = json_records.load(text)
    measured = {
        "lat": point.get("lat", point.get("latitude")),
        "lon": point.get("lon", point.get("longitude")),
        "elevation": point.get("altitude"),
        "speed": known(point.get("speed")),
        "heart_rate": point.get("qty", point.get("Avg")),
    }
    time = point.get("timestamp") or point.get("date")
    yield from vendors.track_point(context, number, time, _workout_id(context, workout), measured)


def _other(name: str, context: Context, number: int, text: bytes) -> Iterator[Item]:
    """Moods, symptoms, medications and the like, without any long series inside them."""
    entry = json_records.load(text)
    start = entry.pop("scheduledDate", None) or entry.pop("start", None) or entry.pop("date", None)
    if start is None:
        yield Ignored(number, "undated")
        return
    end, own_id = entry.pop("end", None), entry.pop("id", None)
    short = {k: v for k, v in entry.items() if not isinstance(v, list) or len(v) < 50}
    sequence = vendors.fingerprint(entry.get("name"), entry.get("displayText"))
    more = {"source_record_id": own_id, "attributes": short, "source_sequence": sequence}
    yield context.observation(number, context.vendor_metric(name), start, end=end, **more)


HEALTH_AUTO_EXPORT: Format = of_records("health-auto-export", 1, _records, reply=b'{"result":"ok"}')
