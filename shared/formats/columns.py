"""Which columns of a table hold its time and its id, for imports and the backup audit alike."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import lru_cache

from arrivals.shared.base import timestamps
from arrivals.shared.base.errors import Invalid

# Stored imports depend on this order, and on these names going before all others.
PLAIN_TIMES = (
    "timestamp", "event_time_utc", "date_time", "datetime", "start_time", "start_date", "start",
    "from", "date", "day", "time", "bedtime_start", "sleep_start",
)  # fmt: skip
_TIME_TIERS = (
    {"timestamp", "eventtime", "eventtimeutc", "eventtimestamp", "datetime", "ts", "tst"},
    {"start", "starttime", "startdate", "startedat", "from", "bedtimestart", "sleepstart"},
    {"measuredat", "recordedat", "observedat", "occurredat", "loggedat"},
    {"date", "day"},
    {"time"},
    {"created", "createdat", "updatedat", "modifiedat"},
)
_ID_TIERS = ({"id"}, {"uuid", "guid", "uid"}, {"sourcerecordid", "recordid", "eventid"})
_DOWNLOAD = re.compile(
    r"(?:export(?:ed)?|generat(?:ed|ion)|download(?:ed)?|fetched|retrieved|exportgenerated)"
    r"(?:at|on|date|time|timestamp|id)?|requestid"
)
_TIMELY = re.compile(r"(?:^|_)(?:time|date|timestamp|datetime)(?:_|$)|_at$")
_IN_UTC = re.compile(r"_*[(\[]utc[)\]]$|(?<!event_time)(?<!end_time)_utc$")
_DAY = re.compile(r"(?!\s*\d{9})[^:]+")  # neither a time of day nor a Unix time
_CLOCK = re.compile(r"\s*\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?\s*", re.I)
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
NONE = "none"


def bare(name: str) -> str:
    """A folded name without its note that times are in UTC."""
    return _IN_UTC.sub("", name)


def letters(name: str) -> str:
    """A column's name without case, punctuation or a unit in brackets."""
    return "".join(filter(str.isalnum, name.lower().partition("(")[0]))


@lru_cache(maxsize=4096)
def is_about_the_download(name: str) -> bool:
    return _DOWNLOAD.fullmatch(letters(name)) is not None


def has_plain_time(names: Collection[str]) -> bool:
    return sum(map(bool, names)) > 1 and any(bare(name) in PLAIN_TIMES for name in names)


def is_well_known(name: str) -> bool:
    known = any(letters(name) in tier for tier in (*_TIME_TIERS, *_ID_TIERS))
    return known or (_TIMELY.search(name) is not None and not is_about_the_download(name))


def is_time(text: str) -> bool:
    for day_first in (True, False):
        with suppress(Invalid):
            return bool(timestamps.parse(text, "", None, day_first))
    return False


def is_date(text: str) -> bool:
    """A bare number might be anything, whatever its size."""
    return is_time(text) and not _NUMBER.fullmatch(text)


def dated(sample: Mapping[str, str]) -> list[str]:
    return [n for n, text in sample.items() if is_date(text) and not is_about_the_download(n)]


def _choose(
    names: Collection[str], given: str | None, tiers: list[list[str]], option: str
) -> str | None:
    if given:
        tiers = [[given] * (given in names), [n for n in names if letters(n) == letters(given)]]
        if not any(tiers):
            raise Invalid("missing_field", None, f"has no column {given!r} among {_some(names)}")
    found = next(filter(None, tiers), [])
    if len(found) > 1:
        raise Invalid("ambiguous_column", None, f"{_some(found)} all fit; choose one with {option}")
    return found[0] if found else None


def time_columns(
    sample: Mapping[str, str], option: str, given: str | None = None, *, by_day: bool = False
) -> tuple[str, str | None]:
    """The column of the time, and that of the time of day where the first holds only a date.

    `sample` has a value of each column by its folded name. `option` lets the user choose. With
    `by_day`, a plain date goes before a finer time, as a row's daily figures belong to its date.
    """
    names = {bare(name): name for name in reversed(list(sample))}
    plain = [names[each] for each in PLAIN_TIMES if each in names][:1]
    if plain and not given and "date" in names and _CLOCK.fullmatch(sample[plain[0]]):
        return names["date"], plain[0]
    # An import goes by name alone. Otherwise one odd cell would give two exports different times.
    plain = [name for name in plain if by_day or is_time(sample[name]) or not sample[name]]
    tiers = [[name for name in sample if letters(bare(name)) in tier] for tier in _TIME_TIERS]
    tiers = [plain if plain and (by_day or plain[0] in tier) else tier for tier in tiers]
    tiers += [dated(sample), [n for n in sample if _TIMELY.search(n) and is_well_known(n)]]
    found = _choose(sample, given, tiers, option)
    if found is None:
        message = f"has no column that is plainly a time among {_some(sample)}; pass {option}"
        raise Invalid("missing_field", None, message)
    apart = names.get("time", found) != found and _DAY.fullmatch(sample[found])
    return found, names["time"] if apart else None


def id_column(names: Collection[str], given: str | None) -> str | None:
    tiers = [[name for name in names if letters(name) in tier] for tier in _ID_TIERS]
    return None if given == NONE else _choose(names, given, tiers, "--id-column")


def _some(names: Collection[str]) -> str:
    return ", ".join(ascii(name[:40]) for name in list(names)[:12])
