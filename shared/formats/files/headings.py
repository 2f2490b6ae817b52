"""Reading a table by its headings alone: a mapping is worked out from the names of its columns."""

import re
import unicodedata
from collections.abc import Iterator
from collections.abc import Mapping as Catalogue
from functools import partial

from arrivals.schemas.log import Metric
from arrivals.shared.base import timestamps
from arrivals.shared.base.errors import Invalid, quoted
from arrivals.shared.formats import columns, fields, numbers, vendors
from arrivals.shared.formats.context import Context, folded
from arrivals.shared.formats.interface import Body, Item, Record
from arrivals.shared.formats.mapping import (
    NEEDS_UNIT,
    UNKNOWN_UNIT,
    Fixed,
    Mapping,
    OneMetric,
    Paths,
    Time,
)
from arrivals.shared.formats.tables import Row, Table
from arrivals.shared.model.catalogue import converter

_PATHS = {
    "end": ("end", "end_time_utc", "end_time", "end_date", "to"),
    "timezone": ("timezone", "time_zone"),
    "id": ("source_record_id",),
    "sequence": ("source_sequence",),
    "workout": ("workout",),
    "origin": ("origin", "device", "source"),
    "lat": ("lat", "latitude"),
    "lon": ("lon", "lng", "long", "longitude"),
    "metric": ("metric", "type"),
    "value": ("value",),
    "unit": ("unit", "units"),
}  # fmt: skip
# Other names for catalogue metrics, with the unit that each implies.
_ALIASES = {
    **dict.fromkeys(("hr", "bpm", "pulse", "heartrate", "beats_per_minute"), ("heart_rate", None)),
    **dict.fromkeys(("spo2", "blood_oxygen"), ("oxygen_saturation", None)),
    "heart_rate_[avg]": ("heart_rate", None),
    "body_weight": ("weight", None),
    "step_count": ("steps", None),
    "systolic": ("blood_pressure_systolic", None),
    "diastolic": ("blood_pressure_diastolic", None),
    "lowest_resting_heart_rate": ("resting_heart_rate", None),
    "total_sleep_duration": ("sleep", "s"),
    "minutes_asleep": ("sleep", "min"),
    "glucose": ("blood_glucose", None),
}
_OFFSETS = ("utc_offset", "timezone_offset", "time_zone_offset", "tz_offset", "gmt_offset",
            "zone_offset", "start_utc_offset")  # fmt: skip
_PERHAPS_ZONES = ("tz", "zone", "offset")
_STATISTICS = ("min", "max", "avg", "minimum", "maximum", "average", "mean")
_OF_A_FIX = {
    "altitude": ("elevation", "altitude", "alt", "ele"),
    "accuracy": ("accuracy",),
    "speed": ("speed",),
    "course": ("bearing", "course", "heading"),
    "battery": ("battery",),
}
_UNITS_OF_A_FIX = ("m", "m/s", "%", "°", "deg", "degrees")
_NOT_OF_THE_EVENT = re.compile(r"updat|modif|sync|upload|birth")
_WITHINGS_STAGES = ("light", "deep", "rem")
_WITH_UNIT = re.compile(r"(.*?)_*[(\[]((?:[^()\[\]]|\([^()]*\))+)[)\]]|(.+)_([^_]+)")
_PLACED = re.compile(r"\s*\d{9,}(?:\.\d+)?\s*|.*:\d\d[.\d]*\s?(?:z|utc|gmt|[-+][\d:]+)\s*", re.I)


def _metric(heading: str, below: str | None, catalogue: Catalogue[str, Metric]) -> OneMetric | None:
    name = folded(unicodedata.normalize("NFKC", heading))
    parts = _WITH_UNIT.fullmatch(name)
    for stem, written in (
        (name, None),
        *([(parts[1] or parts[3], parts[2] or parts[4])] if parts else []),
    ):
        metric, implied = _ALIASES.get(stem, (stem, None))
        own = catalogue.get(metric)
        if own is None or own.kind != "measurement":
            continue
        doubtful = parts and (not parts[2] or written in _STATISTICS)
        if written and doubtful and not converter(metric, written, own.unit or ""):
            continue  # as in heart_rate_max, which is something else
        if metric == "hydration" and converter(metric, written or below or "", "kg"):
            continue  # a scale's body water, not a drink
        unit = written or below or implied or (UNKNOWN_UNIT if metric in NEEDS_UNIT else None)
        return OneMetric(metric, heading, unit, optional=True)
    return None


def _offset_column(names: dict[str, str], cells: dict[str, str], *, needed: bool) -> str | None:
    """A number such as -300 could be minutes or hours and minutes, so it is not taken."""
    for name in (name for name in (*_OFFSETS, *_PERHAPS_ZONES) if name in names):
        cell = cells.get(names[name], "").strip()
        doubtful = r"[-+]\d{3}" if name in _OFFSETS else r"[-+]\d{1,3}"
        if timestamps.find_zone(cell[:64]) and not re.fullmatch(doubtful, cell):
            return names[name]
        if cell and needed and name in _OFFSETS:
            message = f"has the offset {quoted(cell)}; write it like +09:00, or pass --mapping"
            raise Invalid("unknown_format", None, message)
    return None


def infer(
    headings: list[str],
    cells: dict[str, str],
    units: dict[str, str],
    catalogue: Catalogue[str, Metric],
) -> Mapping:
    """`cells` holds a typical value of each column, and `units` any unit written under it."""
    names = {columns.bare(folded(heading)): heading for heading in reversed(headings)}
    found = {
        path: names[name]
        for path, choices in _PATHS.items()
        for name in reversed(choices)
        if name in names
    }
    sample = {folded(each): cells.get(each, "").strip() for each in headings if each}
    when, clock = columns.time_columns(sample, "--mapping", by_day=True)
    if _NOT_OF_THE_EVENT.search(when):
        message = f"has only {quoted(when)} for a time, not when it happened; pass --mapping"
        raise Invalid("unknown_format", None, message)
    found["timestamp"] = names[columns.bare(when)]
    if clock:
        found["time_of_day"] = names[columns.bare(clock)]
        if columns.bare(clock) != "time":
            found.pop("end", None)  # a time of day too, which may be on the next day
    # A short id may be a row number, which another export gives to another record.
    if "id" in names and len(cells.get(names["id"], "")) >= 20 and "event_time_utc" not in names:
        found.setdefault("id", names["id"])
    in_utc = any(
        folded(heading).rstrip(")]").endswith("utc") or units.get(heading, "").lower() == "utc"
        for heading in (found["timestamp"], found.get("time_of_day", ""))
    )
    time = Time(zone="UTC" if in_utc else None)
    placed = _PLACED.fullmatch(cells.get(found.get("time_of_day", found["timestamp"]), ""))
    if in_utc and not placed:
        found.pop("timezone", None)  # it would take the place of UTC
    elif "timezone" not in found and (column := _offset_column(names, cells, needed=not placed)):
        found["timezone"] = column
    if "metric" in found and ("value" in found or "lat" in found):
        fixed = Fixed(unit=units.get(found.get("value", ""), UNKNOWN_UNIT))
        return Mapping(Paths(**found), fixed=fixed, time=time)
    lat, lon = found.pop("lat", None), found.pop("lon", None)
    paths = Paths(**{k: v for k, v in found.items() if k not in ("metric", "value", "unit")})
    metrics = {
        each.name: each
        for heading in reversed(headings)
        if not cells.get(heading, "").startswith(("{", "["))  # Oura puts whole series in a cell
        and (each := _metric(heading, units.get(heading), catalogue))
    }
    if night := metrics.get("sleep"):  # the day's other figures go by its date
        night.timestamp = names.get("bedtime_start") or names.get("sleep_start")
        night.end = names.get("bedtime_end") or names.get("sleep_end")
    if lat and lon:
        about = {
            ours: names[name]
            for ours, theirs in _OF_A_FIX.items()
            for name in theirs
            if name in names and units.get(names[name], "m").lower() in _UNITS_OF_A_FIX
        }
        metrics = {name: each for name, each in metrics.items() if each.value not in about.values()}
        metrics["location"] = OneMetric("location", lat=lat, lon=lon, attributes=dict(about))
    if not metrics:
        message = f"no column of {headings[:8]!a} names a metric; pass --mapping"
        raise Invalid("unknown_format", None, message)
    return Mapping(paths, time=time, metrics=sorted(metrics.values(), key=lambda each: each.name))


def is_garmin_activities(table: Table) -> bool:
    return {"activity_type", "date", "time"} <= set(table.names)


def garmin_activities(table: Table, body: Body, context: Context) -> Iterator[Record]:
    context.clock.day_first = table.day_first
    return ((row, partial(_activity, table)) for row in table.rows(body))


def _activity(table: Table, context: Context, number: int, row: Row) -> Iterator[Item]:
    """`Time` is a duration. `Distance` has no unit, so it is kept as written."""
    cells = table.record(table.names, row)
    pieces = [vendors.known(each) for each in (cells["time"] or "").split(":")]
    seconds = (
        None
        if None in pieces
        else sum((each or 0) * 60**n for n, each in enumerate(reversed(pieces)))
    )

    def measurement(name: str) -> float | None:
        """These are whole numbers, so a mark before three digits stands for thousands."""
        text = re.sub(r"[.,](?=\d{3}\b)", "", cells.get(name) or "")
        return vendors.known(numbers.number(text, name))

    attributes = vendors.present(
        sport=vendors.sport(cells["activity_type"]), title=cells.get("title"),
        distance_as_written=cells.get("distance"), energy=measurement("calories"),
        average_heart_rate=measurement("avg_hr"), steps=measurement("steps"),
    )  # fmt: skip
    workout = vendors.workout_id(context, cells["date"])
    yield context.observation(
        number, "workout", cells["date"], value=seconds, workout=workout, attributes=attributes
    )


def is_withings_sleep(table: Table) -> bool:
    return {"from", "to", *(f"{stage}_(s)" for stage in _WITHINGS_STAGES)} <= set(table.names)


def withings_sleep(table: Table, body: Body, context: Context) -> Iterator[Record]:
    context.clock.day_first = table.day_first
    return ((row, partial(_night, table)) for row in table.rows(body))


def _night(table: Table, context: Context, number: int, row: Row) -> Iterator[Item]:
    """Time asleep is the sum of the stages. A night without any says only when it was in bed."""
    cells = table.record(table.names, row)
    stages = {
        stage: fields.number(numbers.number(text, stage, table.decimal or "?"), stage)
        for stage in (*_WITHINGS_STAGES, "awake")
        if (text := cells.get(f"{stage}_(s)"))
    }
    if asleep := sum(stages.get(stage, 0) for stage in _WITHINGS_STAGES):
        yield context.observation(
            number, "sleep", cells["from"], end=cells["to"], value=asleep, attributes=stages
        )
    else:
        yield vendors.sleep_span(context, number, "in_bed", cells["from"], cells["to"])
