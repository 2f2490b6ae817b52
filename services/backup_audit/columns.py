"""Finding the id and time columns of an export, and the ones that only describe the download."""

import re
from collections.abc import Collection
from functools import lru_cache

from arrivals.shared.base.errors import Invalid

_TIME_TIERS = (
    {"timestamp", "eventtime", "eventtimeutc", "eventtimestamp", "datetime", "ts", "tst"},
    {"start", "starttime", "startdate", "startedat", "from", "bedtimestart"},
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
_REPLY = re.compile(
    r"timestamp|(?:server)?time|date|from|to|status|ok|success|code|message|(?:api)?version"
    r"|(?:total|record)?count|total|page|limit|offset|hasmore|next\w*|cursor|user(?:id|name)?"
)
_TIMELY = re.compile(r"(?:^|_)(?:time|date|timestamp|datetime)(?:_|$)|_at$")
NONE = "none"


def letters(name: str) -> str:
    """A column's name without case, punctuation or a unit in brackets."""
    return "".join(filter(str.isalnum, name.lower().partition("(")[0]))


@lru_cache(maxsize=4096)
def is_about_the_download(name: str) -> bool:
    return _DOWNLOAD.fullmatch(letters(name)) is not None


def is_about_a_reply(name: str) -> bool:
    """True of what an envelope has even when it holds nothing."""
    return is_about_the_download(name) or _REPLY.fullmatch(letters(name)) is not None


def is_well_known(name: str) -> bool:
    known = any(letters(name) in tier for tier in (*_TIME_TIERS, *_ID_TIERS))
    return known or (_TIMELY.search(name) is not None and not is_about_the_download(name))


def _choose(
    names: Collection[str], given: str | None, tiers: list[list[str]], option: str
) -> str | None:
    if given == NONE:
        return None
    if given:
        tiers = [
            [name for name in names if name == given],
            [n for n in names if letters(n) == letters(given)],
        ]
        if not any(tiers):
            raise Invalid(
                "missing_field", None, f"there is no column {given!r} among {_some(names)}"
            )
    found = next((tier for tier in tiers if tier), [])
    if len(found) > 1:
        raise Invalid("ambiguous_column", None, f"{_some(found)} all fit; choose one with {option}")
    return found[0] if found else None


def time_column(
    names: Collection[str], given: str | None, dated: Collection[str] = ()
) -> str | None:
    """`dated` are the columns whose values look like times, for when no name is telling."""
    tiers = [[name for name in names if letters(name) in tier] for tier in _TIME_TIERS]
    others = [name for name in names if not is_about_the_download(name)]
    tiers += [[name for name in others if name in dated], [n for n in others if _TIMELY.search(n)]]
    found = _choose(names, given, tiers, "--time-column")
    if found is None and given != NONE:
        message = f"none of {_some(names)} is plainly a time; pass --time-column NAME, or none"
        raise Invalid("missing_field", None, message)
    return found


def id_column(names: Collection[str], given: str | None) -> str | None:
    tiers = [[name for name in names if letters(name) in tier] for tier in _ID_TIERS]
    return _choose(names, given, tiers, "--id-column")


def _some(names: Collection[str]) -> str:
    return ", ".join(ascii(name[:40]) for name in list(names)[:12])
