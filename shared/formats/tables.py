"""CSV as people and spreadsheets save it: any usual separator, titles, blanks, local numbers."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice

from arrivals.shared.base import limits
from arrivals.shared.base.errors import Invalid, quoted
from arrivals.shared.formats import columns
from arrivals.shared.formats.context import folded
from arrivals.shared.formats.interface import Body, Stream
from arrivals.shared.formats.numbers import decimal_mark
from arrivals.shared.model.catalogue import CATALOGUE, converter

_SEPARATORS = ",;\t|"
_SAMPLE_BYTES = 256 * limits.KB
_SAMPLE_ROWS = 100
_LINES_ABOVE_HEADER = 50
# A spreadsheet would run or trim such a cell. Our export adds a quote, and our import takes it off.
FORMULA = re.compile(r"'*[-=+@\s]")
MISSING = frozenset({"", "-", "--", "n/a", "na", "#n/a", "null", "none"})

_TOTAL = re.compile(r"\s*(?:(?:grand )?totals?|sum|average):?\s*", re.I)
_STAMP = re.compile(
    r"\s*(?:(?:this )?(?:report|file|data|last|date) )?"
    r"(?:generated|export|download|printed|as of|created|updated)",
    re.I,
)
# How a footer or a remark begins. A record may begin like that too, but then it has a time.
_NOTE = re.compile(
    rf"{_STAMP.pattern}|\s*(?:#|//|```|(?:grand )?total|(?:sum|average|mean)\b|end of|source:)",
    re.I,
)
_ANY_NOTE = re.compile(rf"\n(?=[^\d\n])(?:{_NOTE.pattern})", re.I)
_LABEL = re.compile(r"(?:\b(?:at|on)|:)\s*$", re.I)
_DATED = re.compile(r"\d{6}|\d{4}-\d\d|\d\D\d\d?\D{1,2}\d|\d[- ][a-z]{3}|[a-z]{3},? \d", re.I)
_BLOCK_CHARACTERS = 256 * limits.KB
_BLOCK_ROWS = 4000
_NUMERIC = re.compile(r"\s*[-+.]?\d")
_NOT_A_NAME = re.compile(r"\d|#.")
_NAMES_A_TIME = re.compile(r"\b(?:date|time)", re.I)
_OTHER_UNITS = re.compile(r"utc|deg(?:rees?)?|°|mg/dl|y{4}.*|dd.*|hh:mm.*", re.I)
_DATE = re.compile(r"\s*(\d\d?)[-/](\d\d?)[-/]\d{4}")
# A line whose quote never closes comes as text.
Row = list[str] | str
csv.field_size_limit(limits.RECORD_BYTES)


def text_lines(body: Body) -> io.TextIOWrapper:
    """Bytes that are not UTF-8 become surrogates, which fail only a field that is used."""
    stream = io.BufferedReader(Stream(body), 64 * limits.KB)
    return io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape", newline="")


def split(lines: Iterator[str], separator: str) -> Iterator[Row]:
    """Each row's cells. A quote that never closes takes no other line with it."""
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
    by heading. `time` is the place of the time's column, once that is known. `on_aside` is given
    the rows that are no records. A dated total repeats other rows, so an import leaves it out.
    `for_audit` leaves out a dated stamp instead, which would make a frozen export look new.
    """

    separator: str
    header: list[str]
    lines_above: int
    decimal: str | None = None
    day_first: bool | None = None
    units: dict[str, str] | None = None
    sample: dict[str, str] = field(default_factory=dict)
    time: int | None = None
    on_aside: Callable[[str], object] = len
    for_audit: bool = False

    @property
    def names(self) -> list[str]:
        return [folded(name) for name in self.header]

    @property
    def by_name(self) -> dict[str, str]:
        """The sample by folded name, with a blank for a column that shows nothing."""
        return {folded(each): self.sample.get(each, "").strip() for each in self.header if each}

    def _below_header(self, body: Body) -> io.TextIOWrapper:
        text = text_lines(body)
        for line in islice(text, self.lines_above + (1 if self.units is None else 2)):
            self.on_aside(line)
        return text

    def rows(self, body: Body) -> Iterator[Row]:
        """The rows below the header, without blanks, repeated headers, footers or remarks."""
        return self.rows_in(self._below_header(body))

    def rows_in(self, lines: Iterator[str]) -> Iterator[Row]:
        after_gap = False
        for row in split(lines, self.separator):
            if after_gap and row != self.header and _is_another_header(row):
                message = f"a second table starts at {quoted(row[0])}; save each in its own file"
                raise Invalid("invalid_csv", None, message)
            is_blank = not any(map(str.strip, row))
            after_gap = is_blank or len(row) == 1 or (after_gap and not any(row[1:]))
            if is_blank or row == self.header:
                continue
            if _NOTE.match(row[0]) and self._is_note(row):
                self.on_aside(" ".join(row))
            else:
                yield row

    def _is_note(self, row: Row) -> bool:
        is_label = len(self.header) > 2 >= sum(map(bool, row)) or _LABEL.search(row[0])
        if (is_label and _STAMP.match(row[0])) if self.for_audit else _TOTAL.fullmatch(row[0]):
            return True
        times = row[1:] if self.time is None else row[max(self.time, 1) : self.time + 1]
        return not any(map(_DATED.search, times))

    def blocks(self, body: Body) -> Iterator[list[Sequence[str]]]:
        """The same rows as columns, many at a time. One that does not fit raises `Invalid`."""
        text, width, separator = self._below_header(body), len(self.header), self.separator
        while block := text.read(_BLOCK_CHARACTERS) + text.readline():
            # With no quotes and no odd rows it can be split directly, which is five times quicker.
            lines = block.replace("\r\n", "\n")
            cells = lines.replace("\n", f"{separator}\n{separator}").split(separator)
            found = [cells[index : -1 : width + 1] for index in range(width)]
            times, ends = found[self.time or 0], cells[width :: width + 1]
            even = len(cells) % (width + 1) == 1 and len(ends) == lines.count("\n")
            if (
                even and ends.count("\n") == len(ends) and lines.endswith("\n")
                and '"' not in lines and "\r" not in lines and not _ANY_NOTE.search("\n" + lines)
                and "" not in times and self.header[self.time or 0] not in times
            ):  # fmt: skip
                yield list(found)
                continue
            # A quoted cell may run on into the next block, so from there on all goes this way.
            rest = text if '"' in block else ()
            rows = self.rows_in(chain(io.StringIO(block, newline=""), rest))
            while some := list(map(self.cells, islice(rows, _BLOCK_ROWS))):
                yield list(zip(*some, strict=True))

    def cells(self, row: Row) -> list[str]:
        """The row at its header's width."""
        width = len(self.header)
        if isinstance(row, str):
            raise Invalid("invalid_csv", None, "has a quote that is never closed, or is too long")
        if len(row) == width:
            return row
        # One blank is a trailing separator. More are cells pushed along by decimal commas.
        if (len(row) > width + 1 and not self.for_audit) or any(map(str.strip, row[width:])):
            message = f"has {len(row)} cells under {width} headings; is a comma unquoted?"
            raise Invalid("invalid_csv", None, message)
        return [*row, *[""] * width][:width]

    def record(self, names: list[str], row: Row) -> dict[str, str | None]:
        """A row by folded column name, with None for a cell that holds nothing."""
        record: dict[str, str | None] = dict.fromkeys(names)
        for name, cell in zip(names, self.cells(row), strict=True):
            if record[name] is None and (cell := cell.strip()).lower() not in MISSING:
                record[name] = cell
        return record


def _is_another_header(row: Row) -> bool:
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


def sniff(body: Body, *tests: Callable[[list[str]], bool]) -> Table | None:
    """The table whose header is the first line to pass the first test that any line passes.

    A test is given folded cells. A line with a date in it, like `Date,2026-04-12`, is more
    likely a title, and comes last.
    """
    head = body[:_SAMPLE_BYTES]
    lines = list(text_lines(head))
    tables = [
        Table(separator, cells, number)
        for number, line in enumerate(lines[:_LINES_ABOVE_HEADER])
        for separator in _SEPARATORS
        for cells in csv.reader([line], delimiter=separator, skipinitialspace=True)
    ]
    ranked = [
        (any(map(columns.is_date, each.header)), rank, each.lines_above, -len(each.header), n)
        for rank, test in enumerate(tests)
        for n, each in enumerate(tables)
        if test(each.names)
    ]
    if not ranked:
        return None
    table = tables[min(ranked)[-1]]
    table.units = _units(table, lines[table.lines_above + 1 :])
    rows: list[list[str]] = []
    with suppress(Invalid):  # it is raised again when the rows before it have been read
        rows.extend(row for row in table.rows(head) if type(row) is list)
    table.sample = {
        heading: cell
        for row in reversed(rows[:_SAMPLE_ROWS])
        for heading, cell in zip(table.header, row, strict=False)
        if cell.strip().lower() not in MISSING
    }
    whole = rows if len(body) <= _SAMPLE_BYTES else rows[:-1]
    cells = {cell.strip() for row in whole for cell in row}
    table.decimal = decimal_mark(cells) or ("?" if table.separator == ";" else None)
    pairs = ((int(date[1]), int(date[2])) for date in map(_DATE.match, cells) if date)
    orders = {first > 12 for first, second in pairs if max(first, second) > 12}
    table.day_first = orders.pop() if len(orders) == 1 else None
    return table


def find_table(body: Body) -> Table | None:
    """When no one has named a column. A header is best known by the name of its time."""

    def is_named(names: list[str]) -> bool:
        return sum(map(bool, names)) > 1 and not any(map(_NOT_A_NAME.match, names[:2]))

    def is_known(names: list[str]) -> bool:
        return any(map(columns.is_well_known, names))

    return sniff(body, columns.has_plain_time, lambda n: is_named(n) and is_known(n)) or sniff(
        body, is_named, lambda names: len(names) == 1 and is_known(names)
    )
