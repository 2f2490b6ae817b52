"""Lengths of time as people type and read them."""

import re
from datetime import datetime, timedelta

from arrivals.shared.base.errors import WrongUse, quoted

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_UNIT = r"ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?)?|d(?:ays?)?|w(?:eeks?)?"
_PIECE = rf"(\d{{1,9}}(?:\.\d+)?) ?({_UNIT}) ?"
_LONGEST = 3660 * 86400


def parse_duration(text: str) -> float:
    """Seconds in a text such as 90s, 5m, 1h30m or 2 days."""
    lower = text.strip().lower()
    if lower == "0":
        return 0
    if re.fullmatch(r"[\d.]+ ?M", text.strip()):
        raise WrongUse(f"{quoted(text)} could be minutes or months; write it like 5m or 30d")
    if not re.fullmatch(f"(?:{_PIECE})+", lower):
        raise WrongUse(f"{quoted(text)} is not a duration such as 30s, 5m, 1h30m, 2d or 1w")
    seconds = sum(
        float(amount) * _SECONDS[unit if unit == "ms" else unit[0]]
        for amount, unit in re.findall(_PIECE, lower)
    )
    if seconds > _LONGEST:
        raise WrongUse(f"{quoted(text)} is more than ten years")
    return seconds


def spoken(length: timedelta | float) -> str:
    """The two largest units, such as 1d 2h."""
    seconds = abs(length.total_seconds() if isinstance(length, timedelta) else length)
    if seconds < 60:
        return f"{seconds:.2g}s"
    pieces, left = list[str](), round(seconds)
    for unit in "dhms":
        amount, left = divmod(left, int(_SECONDS[unit]))
        if amount or pieces:
            pieces.append(f"{amount}{unit}" if amount else "")
    return " ".join(pieces[:2]).strip()


def ago(moment: datetime | None, now: datetime) -> str:
    if moment is None:
        return "never"
    return f"{spoken(now - moment)} ago" if moment <= now else f"in {spoken(moment - now)}"
