"""A mapping: the TOML file that says where a webhook keeps each field."""

import re
import tomllib
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal

import msgspec
from msgspec import Struct

from arrivals.shared.base.errors import Invalid, WrongUse
from arrivals.shared.base.timestamps import find_zone, pattern_fault
from arrivals.shared.formats.context import folded

Path = str | list[str]
Getter = Callable[[dict[str, Any]], Any]
ABSENT: Any = object()
ROOT = "$."
UNKNOWN_UNIT = "?"
# People differ on the unit of these, so a table has to name it.
NEEDS_UNIT = {
    "weight", "height", "distance", "body_temperature", "blood_glucose", "sleep", "hydration",
    "speed",
}  # fmt: skip
_LARGEST = 64 * 1024
DOTTED = re.compile(r"[\w -]+(\.[\w -]+)*")


class Paths(Struct, forbid_unknown_fields=True, kw_only=True):
    timestamp: Path
    time_of_day: Path | None = None
    end: Path | None = None
    timezone: Path | None = None
    metric: Path | None = None
    value: Path | None = None
    unit: Path | None = None
    lat: Path | None = None
    lon: Path | None = None
    id: Path | None = None
    sequence: Path | None = None
    updated_at: Path | None = None
    deleted: Path | None = None
    workout: Path | None = None
    origin: Path | None = None


class Fixed(Struct, forbid_unknown_fields=True):
    metric: str | None = None
    unit: str | None = None
    workout: str | None = None
    origin: str | None = None


class Time(Struct, forbid_unknown_fields=True):
    format: str | None = None
    zone: str | None = None
    ignore_offset: bool = False


class OneMetric(Struct, forbid_unknown_fields=True):
    """One of several metrics in a record."""

    name: str
    value: Path | None = None
    unit: str | None = None
    lat: Path | None = None
    lon: Path | None = None
    exponent: Path | None = None
    timestamp: Path | None = None
    end: Path | None = None
    optional: bool = False
    attributes: dict[str, Path] = {}


class Mapping(Struct, forbid_unknown_fields=True):
    paths: Paths
    records: str | None = None
    records_optional: bool = False
    decimal: Literal[".", ","] | None = None
    fixed: Fixed = msgspec.field(default_factory=Fixed)
    time: Time = msgspec.field(default_factory=Time)
    rename: dict[str, str] = {}
    attributes: dict[str, Path] = {}
    metrics: list[OneMetric] = []

    def all_paths(self) -> list[str]:
        given = [*msgspec.structs.astuple(self.paths), *self.attributes.values()]
        for each in self.metrics:
            given += [each.value, each.lat, each.lon, each.exponent, each.timestamp, each.end]
            given += each.attributes.values()
        return [one for path in given for one in choices(path)]


def choices(path: Path | None) -> list[str]:
    return [] if path is None else [path] if isinstance(path, str) else path


@lru_cache(maxsize=256)
def parse_mapping(text: str) -> Mapping:
    if len(text) > _LARGEST:
        raise WrongUse(f"a mapping may have at most {_LARGEST // 1024} KB")
    try:
        mapping = msgspec.convert(tomllib.loads(text), Mapping)
    except (ValueError, RecursionError) as error:
        raise WrongUse(f"the mapping is not valid: {error}") from error
    if sum(map(bool, (mapping.paths.metric, mapping.fixed.metric, mapping.metrics))) != 1:
        raise WrongUse("a mapping needs exactly one of paths.metric, fixed.metric and [[metrics]]")
    if len({each.name for each in mapping.metrics}) < len(mapping.metrics):
        raise WrongUse("each [[metrics]] entry needs a different name")
    if mapping.time.zone:
        if (zone := find_zone(mapping.time.zone)) is None:
            raise WrongUse(f"time.zone {mapping.time.zone!r} is not an IANA zone, nor an offset")
        mapping.time.zone = zone[0]
    if mapping.time.format and "%" not in mapping.time.format:
        raise WrongUse("time.format is a strptime pattern; leave it out for ISO and Unix times")
    if mapping.time.format and (fault := pattern_fault(mapping.time.format)):
        raise WrongUse(f"time.format {mapping.time.format!r} {fault}")
    if mapping.records and not DOTTED.fullmatch(mapping.records) and not _jmespath(mapping.records):
        raise WrongUse(f"records = {mapping.records!r} is neither dotted keys nor JMESPath")
    return mapping


def _jmespath(path: str) -> Getter | None:
    import jmespath

    try:
        expression = jmespath.compile(path)
    except jmespath.exceptions.JMESPathError:
        return None

    def search(record: dict[str, Any]) -> Any:
        try:
            found = expression.search(record)
        except jmespath.exceptions.UnknownFunctionError:  # a column such as Weight (lb)
            return ABSENT
        except jmespath.exceptions.JMESPathError as error:
            raise Invalid("invalid_value", path, f"fails with {type(error).__name__}") from None
        return ABSENT if found is None else found

    return search


@lru_cache(maxsize=4096)
def _one_getter(path: str) -> Getter:
    """A key or column as written or in any letter case, else dotted keys, else JMESPath."""
    keys, loose = path.split("."), folded(path)
    search = None if DOTTED.fullmatch(path) else _jmespath(path)

    def get(record: dict[str, Any]) -> Any:
        if path in record:
            return record[path]
        if loose in record:
            return record[loose]
        if search:
            return search(record)
        found: Any = record
        for key in keys:
            if not isinstance(found, dict):
                return ABSENT
            if key not in found:
                key = next((other for other in found if folded(other) == folded(key)), key)
            found = found.get(key, ABSENT)
        return found

    return get


def getter(path: Path) -> Getter:
    """Of several paths, the first that holds a value counts."""
    getters = [_one_getter(each) for each in choices(path)]
    if len(getters) == 1:
        return getters[0]

    def first(record: dict[str, Any]) -> Any:
        found = [each for get in getters if (each := get(record)) is not ABSENT]
        return next((each for each in found if each is not None), None) if found else ABSENT

    return first
