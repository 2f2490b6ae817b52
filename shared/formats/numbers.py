"""Numbers as people write them, with either decimal mark and with thousands set apart."""

import re
from collections.abc import Iterable

from arrivals.shared.base.errors import Invalid, quoted

_PLAIN = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
_WITH_MARK = {
    mark: re.compile(
        rf"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:[{other} '\u2019\u00a0\u202f]\d{{3}})+)"
        rf"(?:[{mark}]\d+)?(?:[eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_FULL_WIDTH = {0xFF00 + n: 0x20 + n for n in range(1, 0x5F)} | {0x2212: ord("-")}


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The one that these cells prove, if any."""
    fitting = ([m for m, form in _WITH_MARK.items() if form.fullmatch(cell)] for cell in cells)
    marks = {each[0] for each in fitting if len(each) == 1}
    return marks.pop() if len(marks) == 1 else None


def number(text: object, field: str, decimal: str | None = None) -> object:
    """A number written as text. With `decimal` "?", even a point may be a thousands mark."""
    if not isinstance(text, str):
        return text
    text = text.strip() if text.isascii() else text.strip().translate(_FULL_WIDTH)
    if decimal in (None, ".") and _PLAIN.fullmatch(text):
        return float(text)
    if decimal not in _WITH_MARK and _EITHER.fullmatch(text):
        message = f"{quoted(text)} could be thousands or a fraction; set decimal in a mapping"
        raise Invalid("ambiguous_number", field, message)
    for mark in [decimal] if decimal in _WITH_MARK else list(_WITH_MARK):
        if _WITH_MARK[mark].fullmatch(text) and any(map(str.isdigit, text.lower().split("e")[0])):
            return float(re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", "."))
    return text
