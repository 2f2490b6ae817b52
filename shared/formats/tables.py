"""CSV as people and spreadsheets save it: any usual separator, titles, blanks, local numbers."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from arrivals.shared.base import limits
from arrivals.shared.base.errors import Invalid, quoted
from arrivals.shared.formats.context import folded
from arrivals.shared.formats.interface import Body, Stream
from arrivals.shared.model.catalogue import CATALOGUE, converter

_SEPARATORS = ",;\t|"
_SAMPLE_BYTES = 256 * limits.KB
_SAMPLE_ROWS = 100
_LINES_ABOVE_HEADER = 50
# A spreadsheet would run or trim such a cell. Our export adds a quote, and our import takes it off.
FORMULA = re.compile(r"'*[-=+@\s]")
MISSING = frozenset({"", "-", "--", "n/a", "na", "#n/a", "null", "none"})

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
_TOTAL = re.compile(r"\s*(?:(?:grand )?totals?|sum|average):?\s*", re.I)
_REMARK = re.compile(r"\s*(?:#|```)")
_NUMERIC = re.compile(r"\s*[-+.]?\d")
_NAMES_A_TIME = re.compile(r"\b(?:date|time)", re.I)
_OTHER_UNITS = re.compile(r"utc|deg(?:rees?)?|°|mg/dl|y{4}.*|dd.*|hh:mm.*", re.I)
_FULL_WIDTH = {0xFF00 + n: 0x20 + n for n in range(1, 0x5F)} | {0x2212: ord("-")}
_DATE = re.compile(r"\s*(\d\d?)[-/](\d\d?)[-/]\d{4}")
csv.field_size_limit(limits.RECORD_BYTES)


def text_lines(body: Body) -> io.TextIOWrapper:
    """Bytes that are not UTF-8 become surrogates, which fail only a field that is used."""
    stream = io.BufferedReader(Stream(body), 64 * limits.KB)
    return io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape", newline="")


def split(lines: Iterator[str], separator: str) -> Iterator[list[str] | str]:
    """Each row's cells. A line whose quote never closes comes as text, and alone."""
    taken: list[str] = []
    returned: list[str] = []

    def source() -> Iterator[str]:
        while line := returned.pop() if returned else next(lines, ""):
            taken.append(line)
            yield line

    while True:
        try:
            for row in csv.reader(
                source(), delimiter=separator, skipinitialspace=True, strict=True
            ):
                taken.clear()
                yield row
            return
        except csv.Error:
            line, *others = taken
            returned += reversed(others)
            taken.clear()
        # Spaces after a closing quote are not strict CSV, but their meaning is clear.
        clear = not others and line.count('"') % 2 == 0 and len(line) < limits.RECORD_BYTES
        yield (
            next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if clear else line
        )


@dataclass(slots=True)
class Table:
    """`decimal` and `day_first` are what the first rows prove, or None when they prove nothing.

    `units` come from a row under the header, and `sample` is each column's first value. Both go
    by heading.
    """

    separator: str
    header: list[str]
    lines_above: int
    decimal: str | None = None
    day_first: bool | None = None
    units: dict[str, str] | None = None
    sample: dict[str, str] = field(default_factory=dict)

    @property
    def lines_before_rows(self) -> int:
        return self.lines_above + (1 if self.units is None else 2)

    @property
    def names(self) -> list[str]:
        return [folded(name) for name in self.header]

    def rows(self, body: Body) -> Iterator[list[str] | str]:
        """The rows below the header, without blanks, repeated headers, totals or remarks."""
        after_gap = False
        for row in split(islice(text_lines(body), self.lines_before_rows, None), self.separator):
            if after_gap and row != self.header and _is_another_header(row):
                message = f"a second table starts at {quoted(row[0])}; save each in its own file"
                raise Invalid("invalid_csv", None, message)
            is_blank = not any(map(str.strip, row))
            after_gap = is_blank or len(row) == 1 or (after_gap and not any(row[1:]))
            if is_blank or row == self.header or _TOTAL.fullmatch(row[0]):
                continue
            if not _REMARK.match(row[0]) or any(map(str.strip, row[1:])):
                yield row

    def record(self, names: list[str], row: list[str] | str) -> dict[str, str | None]:
        """A row by folded column name, with None for a cell that holds nothing."""
        if isinstance(row, str):
            raise Invalid("invalid_csv", None, "has a quote that is never closed, or is too long")
        # One blank is a trailing separator. More are cells pushed along by decimal commas.
        if len(row) > len(names) + 1 or any(map(str.strip, row[len(names) :])):
            message = f"has {len(row)} cells under {len(names)} headings; is a comma unquoted?"
            raise Invalid("invalid_csv", None, message)
        record: dict[str, str | None] = dict.fromkeys(names)
        for name, cell in zip(names, row, strict=False):
            if record[name] is None and (cell := cell.strip()).lower() not in MISSING:
                record[name] = cell
        return record


def _is_another_header(row: list[str] | str) -> bool:
    named = sum(map(bool, row)) > 1 and any(map(_NAMES_A_TIME.search, row))
    return named and not any(map(_NUMERIC.match, row))


def _is_unit(text: str) -> bool:
    owns = {each.unit for each in CATALOGUE.values() if each.unit}
    return bool(_OTHER_UNITS.fullmatch(text)) or any(converter("", text, own) for own in owns)


def _units(table: Table, lines: list[str]) -> dict[str, str] | None:
    """A row of units has no number, and only dashes or else some unit above a number."""
    rows = islice(split(iter(lines), table.separator), 20)
    first = next(rows, "")
    if isinstance(first, str) or any(map(_NUMERIC.match, first)):
        return None
    units = {
        heading: unit
        for heading, cell in zip(table.header, first, strict=False)
        if (unit := re.sub(r"^[(\[](.*)[)\]]$", r"\1", cell.strip())).lower() not in MISSING
    }
    below = (pair for row in rows for pair in zip(table.header, row, strict=False))
    numeric = {heading for heading, cell in below if _NUMERIC.match(cell)}
    fits = not units or any(_is_unit(units[each]) for each in numeric & units.keys())
    return units if fits else None


def sniff(body: Body, is_header: Callable[[list[str]], bool]) -> Table | None:
    """Find the first line that `is_header` accepts, given its folded cells."""
    lines = list(text_lines(body[:_SAMPLE_BYTES]))
    for number, line in enumerate(lines[:_LINES_ABOVE_HEADER]):
        tables = [
            Table(separator, cells, number)
            for separator in _SEPARATORS
            for cells in csv.reader([line], delimiter=separator, skipinitialspace=True)
            if is_header([folded(cell) for cell in cells])
        ]
        if tables:
            table = max(tables, key=lambda each: len(each.header))
            table.units = _units(table, lines[number + 1 :])
            rows: list[list[str]] = []
            with suppress(Invalid):  # it is raised again when the rows before it have been read
                rows.extend(row for row in table.rows(body[:_SAMPLE_BYTES]) if type(row) is list)
            table.sample = {
                heading: cell
                for row in reversed(rows[:_SAMPLE_ROWS])
                for heading, cell in zip(table.header, row, strict=False)
                if cell.strip().lower() not in MISSING
            }
            whole = rows if len(body) <= _SAMPLE_BYTES else rows[:-1]
            _learn_habits(table, {cell.strip() for row in whole for cell in row})
            return table
    return None


def _learn_habits(table: Table, cells: set[str]) -> None:
    marks, orders = set(), set()
    for cell in cells:
        if date := _DATE.match(cell):
            first, second = int(date[1]), int(date[2])
            orders |= {first > 12} if max(first, second) > 12 else set()
        elif len(fitting := [m for m, form in _WITH_MARK.items() if form.fullmatch(cell)]) == 1:
            marks.add(fitting[0])
    table.decimal = marks.pop() if len(marks) == 1 else None
    table.day_first = orders.pop() if len(orders) == 1 else None
    if table.decimal is None and table.separator == ";":
        table.decimal = "?"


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
