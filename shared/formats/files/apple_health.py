"""Apple Health's export. Records have no ids, so they go by type, source, start and content."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from math import asinh
from pathlib import PurePath, PurePosixPath
from typing import IO

from arrivals.shared.base.errors import Invalid
from arrivals.shared.base.timestamps import common, find_zone
from arrivals.shared.formats import vendors
from arrivals.shared.formats.context import Context
from arrivals.shared.formats.files import tracks
from arrivals.shared.formats.files.xml_elements import Element, elements
from arrivals.shared.formats.interface import Body, Ignored, Item, Record
from arrivals.shared.formats.vendors import amount, converted, present

_METRICS = {
    f"HKQuantityTypeIdentifier{theirs}": ours
    for theirs, ours in {
        "ActiveEnergyBurned": "active_energy", "BasalEnergyBurned": "basal_energy",
        "BloodGlucose": "blood_glucose", "BloodPressureDiastolic": "blood_pressure_diastolic",
        "BloodPressureSystolic": "blood_pressure_systolic", "BodyFatPercentage": "body_fat",
        "BodyMass": "weight", "BodyTemperature": "body_temperature", "DietaryWater": "hydration",
        "DistanceWalkingRunning": "distance", "FlightsClimbed": "floors", "HeartRate": "heart_rate",
        "HeartRateVariabilitySDNN": "hrv_sdnn", "Height": "height",
        "OxygenSaturation": "oxygen_saturation", "RespiratoryRate": "respiratory_rate",
        "RestingHeartRate": "resting_heart_rate", "StepCount": "steps", "VO2Max": "vo2_max",
    }.items()
}  # fmt: skip
_SLEEP = "HKCategoryTypeIdentifierSleepAnalysis"
# Exports from 2015 numbered the values.
_SLEEP_NUMBERS = {"0": "InBed", "1": "Asleep", "2": "Awake"}
# ActivitySummary holds daily totals of the records, and Correlation repeats records.
_ELEMENTS = ("Record", "Workout", "ActivitySummary", "Correlation", "ClinicalRecord", "Audiogram")
# The units that the Health app lets people choose between, each in the first of its kind.
_SIZES = {
    "m": 1, "cm": 0.01, "km": 1000, "in": 0.0254, "ft": 0.3048, "yd": 0.9144, "mi": 1609.344,
    "kg": 1, "g": 0.001, "oz": 0.028349523125, "lb": 0.45359237, "st": 6.35029318,
    "kcal": 1, "Cal": 1, "kJ": 1 / 4.184,
    "L": 1, "mL": 0.001, "fl_oz_us": 0.0295735295625, "fl_oz_imp": 0.0284130625,
    "cup_us": 0.2365882365, "cup_imp": 0.284130625, "pt_us": 0.473176473, "pt_imp": 0.56826125,
    "m/s": 1, "km/hr": 1 / 3.6, "mi/hr": 0.44704, "ft/s": 0.3048,
    "mmol/L": 1, "mg/dL": 1 / 18.015588, "degC": 1, "degF": 5 / 9,
}  # fmt: skip
_RECENT_RECORDS = 4096
ROUTES = "workout-routes"


def is_route(path: PurePath) -> bool:
    """`path` is relative to the export's folder."""
    return path.parent.name == ROUTES and len(path.parts) == 2 and path.suffix == ".gpx"


def is_left_out(path: PurePath) -> bool:
    """Whether this part of an export's folder repeats the export, or holds nothing that we read."""
    first = path.parts[0]
    return first in ("electrocardiograms", "clinical-records") or first.endswith("_cda.xml")


def records(
    body: Body,
    context: Context,
    route: Callable[[str], Body | None],
    whole: IO[bytes] | None = None,
) -> Iterator[Record]:
    record = partial(_record, lru_cache(_RECENT_RECORDS)(lambda *_: []))
    for element in elements(body, _ELEMENTS, whole):
        tag = element.tag
        if tag == "Record":
            if element.getparent().tag != "Correlation":
                yield element, record
        elif tag == "Workout":
            yield element, _workout
            yield from _route(element, context, route)
        else:
            yield element, _summary


def _summary(context: Context, number: int, _: Element) -> Iterator[Item]:
    yield Ignored(number, "summary")


def _zone(element: Element) -> str | None:
    """The offsets in an export are those of the day it was made. This is the real zone."""
    for entry in element:
        if entry.get("key") == "HKTimeZone" and (found := find_zone(entry.get("value", "")[:64])):
            return found[0]
    return None


def _record(
    alike: Callable[..., list[object]], context: Context, number: int, element: Element
) -> Iterator[Item]:
    """`alike` keeps a list for each recent identity, so that close values in one stay apart."""
    get = element.get
    kind, start, end, value, unit = map(get, ("type", "startDate", "endDate", "value", "unit"))
    origin, zone = (
        get("sourceName") or get("source") or None,
        _zone(element) if len(element) else None,
    )
    if kind == _SLEEP:
        label = _SLEEP_NUMBERS.get(value) or (value or "Asleep").removeprefix(
            "HKCategoryValueSleepAnalysis"
        )
        more = {"origin": origin, "timezone": zone, "source_sequence": _sequence(start, end, label)}
        yield vendors.sleep_span(context, number, label, start, end, **more)
        return
    metric, value, attributes = context.vendor_metric(_METRICS.get(kind, kind)), amount(value), None
    if type(value) is str and metric.kind == "vendor":
        value, attributes = None, {"value": value}
    elif unit == "%" and type(value) is float and value <= 1:
        value = round(value * 100, 9)
    elif unit and unit.startswith("mmol<"):  # as in mmol<180.1558800000541>/L
        unit = "mmol/L"
    if type(value) is float and unit in _SIZES and abs(value) < 1e15:
        # Another export may use another unit, rounded to six digits, so the value counts in steps
        # of 1%. On a logarithmic scale, round numbers do not lie on the edge between two steps.
        size = (value - 32 if unit == "degF" else value) * _SIZES[unit]
        sequence = _sequence(start, end, round(100 * asinh(size * 1e6)))
        close = alike(kind, origin, start, sequence)
        if (value, unit) not in close:
            close.append((value, unit))
        sequence += close.index((value, unit))
    else:
        sequence = _sequence(start, end, value if attributes is None else attributes)
    yield context.observation(
        number, metric, start, end=None if end == start else end, value=value, unit=unit,
        origin=origin, timezone=zone, attributes=attributes, source_sequence=sequence,
    )  # fmt: skip


def _sequence(start: str, end: str, value: object) -> int:
    """By length, not by the end as written: each export has the offset of the day it was made."""
    if end is None or end == start:
        return vendors.fingerprint(0, value)
    times = [common(each or "", None) for each in (start, end)]
    return vendors.fingerprint(times[1][0] - times[0][0] if times[0] and times[1] else end, value)


def _workout(context: Context, number: int, element: Element) -> Iterator[Item]:
    get = element.get
    distance = converted(get("totalDistance"), get("totalDistanceUnit"), "m")
    energy = converted(get("totalEnergyBurned"), get("totalEnergyBurnedUnit"), "kcal")
    for total in element.iterchildren("WorkoutStatistics"):
        if "Distance" in total.get("type", ""):
            distance = converted(total.get("sum"), total.get("unit"), "m")
        elif "ActiveEnergy" in total.get("type", ""):
            energy = converted(total.get("sum"), total.get("unit"), "kcal")
    sport = vendors.sport(get("workoutActivityType", "").removeprefix("HKWorkoutActivityType"))
    yield vendors.span(
        context, number, "workout", get("startDate"), end=get("endDate"),
        value=converted(get("duration"), get("durationUnit", "min"), "s"),
        workout=vendors.workout_id(context, get("startDate")), origin=get("sourceName") or None,
        timezone=_zone(element),
        attributes=present(sport=sport, distance=distance, energy=energy),
    )  # fmt: skip


def _route(
    element: Element, context: Context, route: Callable[[str], Body | None]
) -> Iterator[Record]:
    try:
        workout = vendors.workout_id(context, element.get("startDate"))
    except Invalid:
        workout = "undated"  # its own record says what is wrong, and the route is still good
    for location in element.iter("Location"):
        yield location, partial(_location, workout)
    for reference in element.iter("FileReference"):
        try:
            body = route(PurePosixPath(reference.get("path", "")).name)
            yield from tracks.gpx(body, context, workout) if body else [(reference, _no_route)]
        except Invalid as error:
            yield reference, partial(_damaged, error)


def _location(workout: str, context: Context, number: int, element: Element) -> Iterator[Item]:
    get = element.get
    measured = {"lat": get("latitude"), "lon": get("longitude"), "elevation": get("altitude")}
    yield from vendors.track_point(context, number, get("date"), workout, measured)


def _no_route(context: Context, number: int, _: Element) -> Iterator[Item]:
    yield Ignored(number, "route_not_included")


def _damaged(error: Invalid, context: Context, number: int, _: Element) -> Iterator[Item]:
    raise error
