"""The one timestamp parser. Instants are whole microseconds since 1970, in UTC."""

import re
import zoneinfo
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache, lru_cache

import ciso8601

from arrivals.shared.base.errors import Invalid, quoted

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
# A GPS receiver's week counter wraps after this long.
GPS_ROLLOVER = 1024 * 7 * DAY
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_WALL_EPOCH = EPOCH.replace(tzinfo=None)
_MICROSECOND = timedelta(microseconds=1)
_LONGEST = 64

# The `observations` view flags rows by the same two bounds.
FUTURE_AFTER = 5 * MINUTE
LATE_AFTER = 48 * HOUR


def micros(moment: datetime) -> int:
    return (moment - EPOCH) // _MICROSECOND


def instant(time: int) -> datetime:
    return EPOCH + _MICROSECOND * time


def utc_now() -> datetime:
    return datetime.now(UTC)


def rfc3339(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


EARLIEST = micros(datetime(1900, 1, 1, tzinfo=UTC))
LATEST = micros(datetime(2100, 1, 1, tzinfo=UTC))

_MONTHS = "january february march april may june july august september october november december"
_OFFSET = r"(?P<sign>[-+])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?"
_UNIX = re.compile(r"-?\d{9,19}(\.\d+)?", re.ASCII)
_COMPACT = re.compile(r"\d{4}(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])(?:[01]\d|2[0-3])[0-5]\d")
_SERIAL = re.compile(r"[3-5]\d{4}(?:[.,]\d+)?")
_FRACTION = re.compile(r"\.(\d{1,6})\d*", re.ASCII)
_TO_THE_HOUR = re.compile(r"\d{4}-\d\d-\d\d[Tt ](?:[01]\d|2[0-3])", re.ASCII)
_DIRECTIVE = re.compile(r"%.")
_SAYS_UTC = re.compile(r"UTC|GMT|(?<![A-Za-z])Z$")
_WITHIN_HOUR = {f":{n // 60:02}:{n % 60:02}": n * SECOND for n in range(3600)}
_WRITTEN = re.compile(
    rf"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ )?
    (?: (?P<year>\d{{4}})(?P<mark>[-/.]?)(?P<month>\d\d|(?<!\d)\d(?!\d))
            (?P=mark)(?P<day>\d\d|(?<!\d)\d)
      | (?P<a>\d\d?|[a-z]{{3,9}})[-/., ]{{1,2}}(?P<b>\d\d?|[a-z]{{3,9}})[-/., ]{{1,2}}
            (?P<last>\d{{4}}) )
    (?: (?:t|,?\ |(?<=\d{{8}}))(?P<hour>\d\d|\d(?=:)):?(?P<minute>\d\d)
        (?::?(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?
        (?:\ ?(?P<half>[ap])\.?m\.?)?
        \ ?(?P<utc>z|utc|gmt)?(?:{_OFFSET})?(?:\[[\w/+-]+\])? )?""",
    re.VERBOSE | re.ASCII,
)


def common(raw: str, zone: str | None) -> tuple[int, int | None, str | None] | None:
    """The instant, own offset and zone used, for the ISO 8601 times that nearly all sources write.

    None for anything else, and near a change of clocks. `parse` then has the last word.
    """
    within, ending = _WITHIN_HOUR.get(raw[13:19]), raw[19:]
    if within is None or len(raw) > _LONGEST:
        return None
    if ending[:1] == "." and (fraction := _FRACTION.match(ending)):
        within += int(fraction[1].ljust(6, "0"))
        ending = ending[fraction.end() :]
    hour = _hour(raw[:13], ending, zone)
    return None if hour is None else (hour[0] + within, hour[1], hour[2])


@lru_cache(maxsize=16384)
def _hour(start: str, ending: str, zone: str | None) -> tuple[int, int | None, str | None] | None:
    """Like `common`, for the beginning of an hour. Its records mostly come together."""
    if not _TO_THE_HOUR.fullmatch(start) or ending[:1] in (".", ",") or ending[:1].isdigit():
        return None
    try:
        # Apple puts a space before the offset.
        moment = ciso8601.parse_datetime(
            f"{start}:00:00{ending[1:] if ending[:2] in (' +', ' -') else ending}"
        )
    except ValueError:
        return None
    if moment.tzinfo is not None:
        time = micros(moment)
        return (time, offset_seconds(moment), None) if EARLIEST <= time <= LATEST - HOUR else None
    wall = wall_micros(moment)
    offset = _steady_offset(zone, wall // HOUR) if zone else None
    return None if offset is None else (wall - offset, None, zone)


def _steady_offset(zone: str, hour: int) -> int | None:
    """The zone's offset, if it has only one throughout this hour of the wall clock."""
    found = find_zone(zone)
    if found is None or not EARLIEST + DAY <= hour * HOUR < LATEST - DAY:
        return None
    edges = [
        [wall - time for time in in_zone(instant(wall), found[1])]
        for wall in (hour * HOUR, (hour + 1) * HOUR - 1)
    ]
    return edges[0][0] if edges[0] == edges[1] and len(edges[0]) == 1 else None


def offset_seconds(moment: datetime) -> int:
    offset = moment.utcoffset()
    return offset.days * 86400 + offset.seconds if offset else 0


def parse(
    raw: object, field: str, pattern: str | None = None, day_first: bool | None = None
) -> datetime | int:
    """Read what the source wrote: a Unix time as an instant, else a naive or aware datetime."""
    if raw is None:
        raise Invalid("missing_field", field, "is missing or null")
    if isinstance(raw, bool) or not isinstance(raw, str | int | float):
        raise Invalid("invalid_timestamp", field, f"must be text or a number, not {quoted(raw)}")
    if not isinstance(raw, str) and pattern is None:
        return _unix(raw, field)
    text = str(raw)
    try:
        if len(text) > _LONGEST:
            raise ValueError
        if pattern is not None:
            return _by_pattern(" ".join(text.split()), pattern)
        return _written(" ".join(text.lower().split()), field, day_first)
    except (ValueError, OverflowError):
        example = f"the pattern {pattern!r}" if pattern else "2026-04-12T07:30:00+09:00"
        message = f"{quoted(raw)} is not a time like {example}{_hint(text)}"
        raise Invalid("invalid_timestamp", field, message) from None


@lru_cache(maxsize=256)
def _spellings(pattern: str) -> tuple[tuple[str, ...], bool]:
    """What to give strptime, and whether it means UTC.

    For %Z, strptime takes the names of the machine's own zone too, and then drops what it read.
    """
    if "%Z" in _DIRECTIVE.findall(pattern):
        return tuple(pattern.replace("%Z", name) for name in ("UTC", "GMT", "Z")), True
    return (pattern,), _SAYS_UTC.search(_DIRECTIVE.sub("%", pattern)) is not None


def _by_pattern(text: str, pattern: str) -> datetime:
    spellings, in_utc = _spellings(pattern)
    for spelling in spellings:
        with suppress(ValueError, re.error):
            moment = datetime.strptime(text, spelling)  # noqa: DTZ007
            return moment.replace(tzinfo=UTC) if in_utc and moment.tzinfo is None else moment
    raise ValueError


def pattern_fault(pattern: str) -> str | None:
    """Why a strptime pattern cannot give a right time, if so. It may stop short, as at the day."""
    used = set(_DIRECTIVE.findall(pattern))
    if ("%I" in used) != ("%p" in used):
        return "needs %I and %p together for a 12-hour clock, or %H alone"
    probe = datetime(2026, 11, 23, 19, 37, 41, tzinfo=UTC)
    try:
        found = _by_pattern(probe.strftime(pattern), pattern).timetuple()[:6]
    except ValueError:
        return "has a directive that strptime lacks, or has one twice"
    whole, unset = probe.timetuple()[:6], (1900, 1, 1, 0, 0, 0)
    if not any(found == whole[:length] + unset[length:] for length in range(2, 7)):
        return "must give the year and month, and skip nothing from there to its smallest part"
    return None


def _hint(text: str) -> str:
    serial = _SERIAL.fullmatch(text.strip())
    return "; it looks like a spreadsheet's day number, so format the column as dates" * bool(
        serial
    )


def _unix(number: float, field: str) -> int:
    # Below this are unset clocks, and dates such as 20260412 sent as numbers.
    if not 1e8 <= number < 1e20:
        message = f"{quoted(number)} is not a plausible Unix time{_hint(str(number))}"
        raise Invalid("implausible_time", field, message)
    if 19e10 < number < 21e10 and _COMPACT.fullmatch(f"{number:.0f}"):
        message = (
            f"{number:.0f} could be year to minute, or a Unix time in 1976; write it with dashes"
        )
        raise Invalid("ambiguous_date", field, message)
    if number < 1e11:
        return round(number * SECOND)
    if number < 1e14:
        return round(number * 1000)
    return int(number) if number < 1e17 else int(number) // 1000


def _written(text: str, field: str, day_first: bool | None) -> datetime | int:
    if _UNIX.fullmatch(text):
        return _unix(float(text) if "." in text else int(text), field)
    found = _WRITTEN.fullmatch(text)
    if found is None:
        raise ValueError
    if found["year"]:
        year, month, day = int(found["year"]), int(found["month"]), int(found["day"])
    else:
        # No country writes the month first with dots.
        order = True if day_first is None and text[found.end("a")] == "." else day_first
        year, (month, day) = (
            int(found["last"]),
            _month_and_day(found["a"], found["b"], field, order),
        )
    hour = int(found["hour"] or 0)
    if found["half"]:
        if not 1 <= hour <= 12:
            raise ValueError
        hour = hour % 12 + (12 if found["half"] == "p" else 0)
    zone = _fixed(found) if found["sign"] else UTC if found["utc"] else None
    fraction = int((found["fraction"] or "").ljust(6, "0")[:6])
    minute, second = int(found["minute"] or 0), int(found["second"] or 0)
    if (hour, minute, second, fraction) == (24, 0, 0, 0):
        return datetime(year, month, day, tzinfo=zone) + timedelta(days=1)
    return datetime(year, month, day, hour, minute, second, fraction, zone)


def _month_and_day(a: str, b: str, field: str, day_first: bool | None) -> tuple[int, int]:
    for name, day in ((a, b), (b, a)):
        for number, month in enumerate(_MONTHS.split(), 1):
            if month.startswith(name):
                return number, int(day)
    if day_first is not None:
        return (int(b), int(a)) if day_first else (int(a), int(b))
    low, high = sorted((int(a), int(b)))
    if low != high and high <= 12:
        message = (
            f"{a}/{b} could be day/month or month/day; send the year first, "
            "or give a mapping a time format"
        )
        raise Invalid("ambiguous_date", field, message)
    return low, high


def _fixed(found: re.Match[str]) -> timezone:
    size = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
    return timezone(-size if found["sign"] == "-" else size)


def plausible(time: int, field: str) -> int:
    if not EARLIEST <= time < LATEST:
        raise Invalid("implausible_time", field, "is outside the years 1900 to 2099")
    return time


def wall_micros(moment: datetime) -> int:
    """The wall-clock time as a number, whatever its offset."""
    wall = moment if moment.tzinfo is None else moment.replace(tzinfo=None)
    return (wall - _WALL_EPOCH) // _MICROSECOND


def in_zone(moment: datetime, zone: tzinfo) -> tuple[int, ...]:
    """The instants at which clocks in `zone` showed this time: none, one, or two in order."""
    wall = moment if moment.tzinfo is None else moment.replace(tzinfo=None)
    first = zone.utcoffset(wall) or timedelta()
    second = zone.utcoffset(wall.replace(fold=1)) or timedelta()
    if first < second:
        return ()
    earlier = (wall - _WALL_EPOCH - first) // _MICROSECOND
    return (earlier,) if first == second else (earlier, earlier + (first - second) // _MICROSECOND)


@cache
def _zone_names() -> dict[str, str]:
    # "localtime" would make a row depend on the machine that parsed it.
    return {name.lower(): name for name in zoneinfo.available_timezones() - {"localtime"}}


@lru_cache(maxsize=1024)
def find_zone(name: str) -> tuple[str, tzinfo] | None:
    """An IANA zone in any letter case, or a fixed offset such as +09:00, with its proper name."""
    found = re.fullmatch(_OFFSET, name, re.ASCII)
    if found and int(found["hours"]) < 24:
        return f"{found['sign']}{found['hours']:0>2}:{found['minutes'] or '00'}", _fixed(found)
    proper = _zone_names().get(name.lower())
    return (proper, zoneinfo.ZoneInfo(proper)) if proper else None


def zone_or_utc(name: str | None) -> tzinfo:
    found = find_zone(name) if name else None
    return found[1] if found else UTC
