"""What the formats of apps and devices share: one vocabulary, and the shape of a workout."""

import math
import re
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from arrivals.schemas.work import Observation
from arrivals.shared.base.errors import Invalid
from arrivals.shared.base.timestamps import SECOND, instant, micros, rfc3339
from arrivals.shared.formats import tables
from arrivals.shared.formats.context import Context, folded
from arrivals.shared.formats.interface import Item, Rejected
from arrivals.shared.model.catalogue import converter

_STAGES = {
    "awake": ("awake", "wake", "wach", "awake_in_bed", "éveillé", "despierto", "wakker"),
    "light": ("light", "core", "asleep_core", "kern", "lent", "esencial"),
    "deep": ("deep", "asleep_deep", "tief", "profond", "profundo", "diep"),
    "rem": ("rem", "asleep_rem", "paradoxal"),
    "asleep": ("asleep", "sleeping", "unspecified", "asleep_unspecified", "schlafend"),
    "in_bed": ("in_bed", "im_bett"),
}
_STAGE_OF = {label: stage for stage, labels in _STAGES.items() for label in labels}
_SPORTS = {"biking": "cycling", "ride": "cycling", "run": "running", "walk": "walking"}
_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])")
KNOTS = 1852 / 3600
_FIRST_DEVICES = micros(datetime(1990, 1, 1, tzinfo=UTC))
OLDEST_FIX = micros(datetime(2010, 1, 1, tzinfo=UTC))  # from a phone's app


def snake(label: object) -> str:
    return folded(_CAPITAL.sub("_", str(label)))


def sport(label: object) -> str | None:
    return _SPORTS.get(snake(label), snake(label)) if label else None


def sleep_span(
    context: Context, number: int, label: object, start: object, end: object, **more: Any
) -> Observation:
    """Time in bed overlaps the stages, so it is a metric of its own. Unknown labels are kept."""
    stage = _STAGE_OF.get(snake(label), str(label))
    if stage == "in_bed":
        return span(context, number, "in_bed", start, end=end, **more)
    return span(context, number, "sleep_stage", start, end=end, attributes={"stage": stage}, **more)


def fix(
    context: Context, number: int, time: Any, lat: Any, lon: Any, origin: Any, attributes: Any
) -> Observation:
    return context.observation(
        number, "location", time, lat=lat, lon=lon, origin=origin, attributes=attributes
    )


def span(context: Context, number: int, metric: object, start: object, **more: Any) -> Observation:
    return lasting(context.observation(number, metric, start, **more))


def lasting(observation: Observation) -> Observation:
    """Give a span with no value its length in seconds."""
    if observation.value is None and observation.detail and observation.detail.end is not None:
        observation.value = (observation.detail.end - observation.time) / SECOND
    return observation


def fingerprint(*content: object) -> int:
    """A sequence for records with no id that are told apart by content, in any order or export."""
    return zlib.crc32(ascii(content).encode())


def workout_id(context: Context, start: object) -> str:
    """A workout with no id goes by its start, which is the same in every export of it."""
    return rfc3339(instant(context.observation(0, "workout", start).time))


def amount(text: object) -> Any:
    """A number, from text with a decimal point or comma. Anything else is left for a check."""
    if isinstance(text, str):
        try:
            return float(text.replace(",", "."))
        except ValueError:
            return None if text.strip().lower() in tables.MISSING else text
    return text


def known(value: object, scale: float = 1, *, signed: bool = False) -> float | None:
    """A measurement for `attributes`, or None when it is absent or the -1 that means unknown."""
    found = amount(value)
    if type(found) not in (int, float) or not abs(found) < 1e15 or (found < 0 and not signed):
        return None
    return round(float(found) * scale, 3)


def converted(value: object, unit: object, wanted: str) -> float | None:
    convert, found = converter("", str(unit)[:32], wanted), amount(value)
    is_number = type(found) in (int, float) and abs(found) < 1e15 and math.isfinite(found)
    return round(convert(found), 3) if convert and is_number else None


def present(**attributes: object) -> dict[str, object] | None:
    return {k: v for k, v in attributes.items() if v is not None and v != ""} or None


def track_point(
    context: Context, number: int, time: object, workout: str | None, measured: dict[str, Any]
) -> Iterator[Item]:
    """A position if there is one, and each sensor's value. `measured` goes by catalogue name."""
    lat, lon, altitude = (amount(measured.pop(name, None)) for name in ("lat", "lon", "elevation"))
    # Loggers write 0, 0 when they have no fix.
    wanted: dict[str, dict[str, Any]] = {}
    if lat is not None and lon is not None and (lat or lon):
        attributes = present(altitude=known(altitude, signed=True))
        wanted["location"] = {"lat": lat, "lon": lon, "attributes": attributes}
    wanted |= {
        m: {"value": found} for m, each in measured.items() if (found := amount(each)) is not None
    }
    for metric, fields in wanted.items():
        try:
            observation = context.observation(number, metric, time, workout=workout, **fields)
            if observation.time < _FIRST_DEVICES:
                raise Invalid(
                    "implausible_time", "time", "is before 1990, so the clock was not set"
                )
            yield observation
        except Invalid as error:
            if error.field not in ("value", "lat", "lon"):
                raise
            yield Rejected.because(number, error, metric=metric)
