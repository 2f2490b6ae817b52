"""The catalogue of metrics, and conversion to each one's unit."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from arrivals.schemas.log import Metric

_MEASUREMENTS = {
    "active_energy": "kcal",
    "basal_energy": "kcal",
    "battery": "%",
    "blood_glucose": "mmol/L",
    "blood_pressure_diastolic": "mmHg",
    "blood_pressure_systolic": "mmHg",
    "body_fat": "%",
    "body_temperature": "degC",
    "cadence": "spm",
    "distance": "m",
    "elevation": "m",
    "floors": "count",
    "heart_rate": "bpm",
    "height": "m",
    "hrv_rmssd": "ms",
    "hrv_sdnn": "ms",
    "hydration": "L",
    "oxygen_saturation": "%",
    "power": "W",
    "respiratory_rate": "count/min",
    "resting_heart_rate": "bpm",
    "sleep": "s",
    "speed": "m/s",
    "steps": "count",
    "total_energy": "kcal",
    "vo2_max": "mL/kg/min",
    "weight": "kg",
    "workout_distance": "m",
}
CALENDAR = "calendar_event"
CATALOGUE: dict[str, Metric] = {
    **{name: Metric(name, unit) for name, unit in _MEASUREMENTS.items()},
    **{
        name: Metric(name, "s", "event")
        for name in (CALENDAR, "in_bed", "sleep_stage", "trip", "visit", "workout")
    },
    "location": Metric("location", None, "position"),
}

# What trackers mean by these differs from what Pint would read, or Pint does not know them.
_SPELLINGS = {
    **dict.fromkeys(
        ("bpm", "spm", "rpm", "count/min", "beats/min", "steps/min", "breaths/min", "/min"),
        "1/minute",
    ),
    **dict.fromkeys(("count", "counts", "step", "steps", "floors"), "count"),
    **dict.fromkeys(("c", "°c", "degc"), "degC"),
    **dict.fromkeys(("f", "°f", "degf"), "degF"),
    **dict.fromkeys(("kcal", "calories"), "kcal"),
    **dict.fromkeys(("%", "percent"), "percent"),
    **dict.fromkeys(("kmh", "km/h", "kph"), "km/hour"),
    **dict.fromkeys(("kt", "kts", "kn"), "knot"),
    **{name.lower(): name for name in ("kJ", "mmHg", "kPa", "Hz", "kW", "K", "W", "J")},
    "st": "stone",
    "fl_oz_us": "floz",
    "ml/(kg·min)": "ml/kg/min",
    "ml/min·kg": "ml/kg/min",
}
# Pint evaluates expressions, so it is given plain words only.
_WORDS = re.compile(r"(1/)?[^\W\d]{1,20}([/*· ][^\W\d]{1,20}){0,3}")
_GLUCOSE_MG_DL_PER_MMOL_L = 18.016


@cache
def _registry() -> Any:
    import pint  # takes half a second, and most feeds never convert

    return pint.UnitRegistry()


def _spelled(unit: str) -> str:
    lower = unit.strip().lower()
    return "kcal" if unit == "Cal" else _SPELLINGS.get(lower, lower)


@lru_cache(maxsize=1024)
def converter(metric: str, sent: str, own: str) -> Callable[[float], float] | None:
    """A function from the sent unit to the metric's own, or None when there is none."""
    source, target = _spelled(sent), _spelled(own)
    if source == target:
        return float
    if metric == "blood_glucose" and (source, target) == ("mg/dl", "mmol/l"):
        return _linear(1 / _GLUCOSE_MG_DL_PER_MMOL_L, 0)
    # "cal" is written for both calories and kilocalories.
    if source == "cal" or not (_WORDS.fullmatch(source) and _WORDS.fullmatch(target)):
        return None
    try:
        zero, one = (_registry().Quantity(x, source).to(target) for x in (0, 1))
    except Exception:  # Pint raises many unrelated types for text it cannot read
        return None
    # Counts, percentages and angles all lack a dimension, and do not convert into each other.
    if one.dimensionless:
        return None
    return _linear(one.magnitude - zero.magnitude, zero.magnitude)


def _linear(factor: float, shift: float) -> Callable[[float], float]:
    # Rounding hides binary noise, so 98.6 degF is the same row as 37 degC.
    return lambda value: float(f"{value * factor + shift:.12g}")
