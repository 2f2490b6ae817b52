"""One spelling for each value, so that saving a file another way does not change its digest."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import ciso8601

from arrivals.shared.base import timestamps
from arrivals.shared.base.errors import Invalid
from arrivals.shared.formats import numbers, tables
from arrivals.shared.formats.columns import is_about_the_download

_LONGEST_EXACT = 15
_LOOKS_DATED = (
    r"\d{1,4}[-/.]\d\d?[-/.]\d|(?:[a-z]{3,9},? )?(?:\d\d?[- ][a-z]{3}|[a-z]{3,9} \d\d?,? \d{4})"
)
_DATED = re.compile(_LOOKS_DATED, re.I)
_NUMERIC = r"[-+\u2212.\d][-+\d.,'\u2019\u00a0\u202f e_]*"
_WORDS = "|".join(map(re.escape, (*tables.MISSING, "true", "false")))
# Any line that is more than plain text.
_SPECIAL = re.compile(rf"\n(?:{_LOOKS_DATED}|(?:{_NUMERIC}|{_WORDS})\n)", re.I)
_NOT_PLAIN_NUMBER = re.compile(rf"[^-.\d\n]|\n-?\d{{{_LONGEST_EXACT + 1},}}\n")
_NOT_ISO = re.compile(r"\n(?!\d{4}-\d\d-\d\d[T ]\d\d:\d\d|$)")


@lru_cache(maxsize=65536)
def cell(text: str, decimal: str | None, day_first: bool | None) -> Any:
    """None, a boolean, a number, a time, or trimmed text."""
    text = " ".join(text.splitlines()).strip()
    lower = text.lower()
    if lower in tables.MISSING or lower in ("true", "false"):
        return {"true": True, "false": False}.get(lower)
    if text.lstrip("-").isdigit() and len(text.lstrip("-")) > _LONGEST_EXACT:
        return text  # an id, whose last digits a float would lose
    with suppress(Invalid):
        if _DATED.match(text):
            return timestamps.parse(text, "", None, day_first)
        found = numbers.number(text, "", decimal)
        if isinstance(found, float):
            return found
    return text.encode(errors="surrogatepass").decode(errors="replace")


def column(texts: Sequence[str], decimal: str | None, day_first: bool | None) -> Sequence[Any]:
    """The same as `cell` of each, but quick when a whole column is of one kind."""
    lines = "\n".join(("", *texts, ""))
    with suppress(ValueError):
        if (decimal in (None, ".") or "." not in lines) and not _NOT_PLAIN_NUMBER.search(lines):
            return list(map(float, texts))
        if not _NOT_ISO.search(lines):
            return list(map(ciso8601.parse_datetime, texts))
    distinct = set(texts)
    if len(distinct) > len(texts) // 4 and lines.count("\n") == len(texts) + 1:
        if _is_plain_text(lines):
            return texts
    known = {text: cell(text, decimal, day_first) for text in distinct}
    return list(map(known.__getitem__, texts))


def _is_plain_text(lines: str) -> bool:
    untrimmed = "\n " in lines or " \n" in lines
    return not untrimmed and lines.replace("\n", "").isprintable() and not _SPECIAL.search(lines)


def tree(value: Any) -> Any:
    """A JSON or SQLite value in the same spelling: keys sorted, no nulls or download times."""
    if isinstance(value, str):
        return cell(value, None, None)
    if isinstance(value, dict):
        pairs = (
            (cell(key.lower(), None, None), tree(each))
            for key, each in value.items()
            if not is_about_the_download(key)
        )
        return sorted(
            ([repr(key), each] for key, each in pairs if each is not None), key=lambda p: p[0]
        )
    if isinstance(value, list):
        return {"list": [tree(each) for each in value]}
    if type(value) is int:
        return cell(str(value), None, None)
    return value
