"""Summarising CSV, a block of columns at a time."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from arrivals.services.backup_audit import cells, columns
from arrivals.services.backup_audit.summary import Summary
from arrivals.shared.base.errors import Invalid
from arrivals.shared.formats import Body, json_records, tables
from arrivals.shared.formats.tables import Table

_BLOCK_CHARACTERS = 256 * 1024
_BLOCK_ROWS = 4000
_STAMP = re.compile(
    r"\s*(?:(?:this )?(?:report|file|data|last|date) )?"
    r"(?:generated|export|download|printed|as of|created|updated)",
    re.I,
)
_NOTE = re.compile(_STAMP.pattern + r"|\s*(?:#|//|```|(?:grand )?total|sum\b|end of|source:)", re.I)
_LABEL = re.compile(r"(?:\b(?:at|on)|:)\s*$", re.I)
_GENERATED = re.compile(
    r"(?:generat|export|download|creat|printed|as of)[a-z _]*?[\s:=,;\t\"]+"
    r"(\d{1,4}[-/.]\d\d?[-/.]\d[\dTZ:.+ -]*)",
    re.I,
)
_CLOCK = re.compile(r"\s*\d\d?:\d\d")
Columns = list[Sequence[str]]


def _find_table(body: Body, wanted: str | None) -> Table:
    def names_only(names: list[str]) -> bool:
        return not any(
            name[:1].isdigit() or name[:1] == "#" for name in names if names.index(name) < 2
        )

    tests = (
        lambda names: wanted is not None and columns.letters(wanted) in map(columns.letters, names),
        lambda names: sum(map(bool, names)) > 1 and any(map(columns.is_well_known, names)),
        lambda names: sum(map(bool, names)) > 1,
        lambda names: any(map(columns.is_well_known, names)),
    )
    for test in tests:
        if table := tables.sniff(body, lambda names, test=test: names_only(names) and test(names)):  # type: ignore[misc]
            return table
    json_records.refuse_wrapped(body)
    raise Invalid("unknown_format", None, "is not CSV with a header, JSON, JSON Lines or SQLite")


def _blocks(body: Body, table: Table, summary: Summary, time: int) -> Iterator[Columns]:
    """Blocks with no quotes and no odd rows are split directly, which is five times quicker."""
    text, width, separator = tables.text_lines(body), len(table.header), table.separator
    for line in islice(text, table.lines_before_rows):
        _note_generated(summary, line)
    while block := text.read(_BLOCK_CHARACTERS) + text.readline():
        if '"' in block:
            break
        lines = block.replace("\r\n", "\n")
        split = lines.replace("\n", f"{separator}\n{separator}").split(separator)
        ends = split[width :: width + 1]
        if len(split) % (width + 1) == 1 and ends.count("\n") == len(ends) == lines.count("\n"):
            found = [split[index : -1 : width + 1] for index in range(width)]
            odd = (
                "" in found[time]
                or table.header[time] in found[time]
                or any(map(_NOTE.match, found[0][-5:]))
            )
            if lines.endswith("\n") and "\r" not in lines and not odd:
                yield list(found)
                continue
        yield from _parsed(
            tables.text_lines(block.encode(errors="surrogateescape")), table, summary, time, body
        )
    else:
        return
    quoted = chain(tables.text_lines(block.encode(errors="surrogateescape")), text)
    yield from _parsed(quoted, table, summary, time, body)


def _parsed(
    lines: Iterator[str], table: Table, summary: Summary, time: int, body: Body
) -> Iterator[Columns]:
    width = len(table.header)
    reader = tables.split(lines, table.separator)
    while rows := list(islice(reader, _BLOCK_ROWS)):
        usual = [
            row
            if isinstance(row, list)
            and len(row) == width
            and row[time][:1].isdigit()
            and not _NOTE.match(row[0])
            else _tidied(row, table, summary, time, body)
            for row in rows
        ]
        if found := list(zip(*filter(None, usual), strict=True)):
            yield list(found)


def _tidied(
    row: list[str] | str, table: Table, summary: Summary, time: int, body: Body
) -> list[str]:
    """The row at its header's width, or nothing for a blank, a repeated header or a footer."""
    width = len(table.header)
    if isinstance(row, str):
        raise Invalid("invalid_csv", None, "has a quote that is never closed, or was cut short")
    if row == table.header or not any(map(str.strip, row)):
        return []
    dated = time < len(row) and cells.is_time(cells.cell(row[time], None, table.day_first))
    # A record may be called "export" too, but then it has more than that and a time.
    is_stamp = _STAMP.match(row[0]) and (_LABEL.search(row[0]) or width > 2 >= sum(map(bool, row)))
    if is_stamp or (_NOTE.match(row[0]) and not dated):
        _note_generated(summary, " ".join(row))
        return []
    if any(map(str.strip, row[width:])):
        raise Invalid("invalid_csv", None, f"a row has {len(row)} cells under {width} headings")
    ending = row[-1].encode(errors="surrogateescape")
    if (
        len(row) < sum(map(bool, table.header))
        and body[-1:] not in b"\r\n"
        and body[-len(ending) or len(body) :] == ending
    ):
        raise Invalid("truncated", None, "ends in the middle of a row, so it was cut short")
    return [*row, *[""] * width][:width]


def _note_generated(summary: Summary, line: str) -> None:
    if found := _GENERATED.search(line[:1000]):
        summary.note_generated(found[1].strip(" -"))


def summarise(body: Body, summary: Summary) -> None:
    layout = summary.layout
    table = _find_table(body, layout.time_column)
    names = table.names
    first = next((row for row in table.rows(body[: 64 * 1024]) if isinstance(row, list)), None)
    sample = dict(zip(names, first or (), strict=False))
    dated = [name for name, text in sample.items() if cells.is_time(cells.cell(text, None, True))]
    time_name = columns.time_column(names, layout.time_column, dated) if first else None
    id_name = columns.id_column(names, layout.id_column)
    summary.time_column, summary.id_column = time_name, id_name
    ignored = set(map(columns.letters, layout.ignore))
    about_download = [n for n in names if columns.is_about_the_download(n) and n != time_name]
    for name in about_download:
        summary.note_generated(sample.get(name))
    kept = sorted(
        (name, index)
        for index, name in enumerate(names)
        if name and name not in about_download and columns.letters(name) not in ignored
    )
    time = names.index(time_name) if time_name else 0
    clock = (
        names.index("time")
        if time_name != "time" and _CLOCK.match(sample.get("time", ""))
        else None
    )
    summary.add_heading([columns.letters(name) for name, _ in kept])
    for block in _blocks(body, table, summary, time):
        if clock is not None and ":" not in sample[names[time]]:
            block[time] = [
                f"{day} {hour}" for day, hour in zip(block[time], block[clock], strict=True)
            ]
        values: dict[int, Sequence[Any]] = {
            index: cells.column(block[index], table.decimal, table.day_first)
            for index in {time, *(index for _, index in kept)}
        }
        if time_name:
            given = (
                [text.strip() or None for text in block[time]]
                if layout.time_format
                else values[time]
            )
            summary.add_times(given, table.day_first)
        identities = values.get(names.index(id_name) if id_name else time, values[time])
        summary.add(zip(*(values[index] for _, index in kept), strict=True), identities)
