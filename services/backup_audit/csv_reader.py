"""Summarising CSV, a block of columns at a time."""

import re
from collections.abc import Sequence
from typing import Any

from arrivals.services.backup_audit import cells
from arrivals.services.backup_audit.summary import Summary
from arrivals.shared.base import limits
from arrivals.shared.base.errors import Invalid
from arrivals.shared.formats import Body, columns, json_records, tables
from arrivals.shared.formats.tables import Table

_GENERATED = re.compile(
    r"(?:generat|export|download|creat|printed|as of)[a-z _]*?[\s:=,;\t\"]+"
    r"(\d{1,4}[-/.]\d\d?[-/.]\d[\dTZ:.+ -]*)",
    re.I,
)
_CLOCK = re.compile(r"\d\d?:\d\d")


def _find_table(body: Body, wanted: str | None) -> Table:
    name = columns.letters(wanted or "")
    named = name and tables.sniff(body, lambda names: name in map(columns.letters, names))
    if table := named or tables.find_table(body):
        return table
    json_records.refuse_wrapped(body)
    raise Invalid("unknown_format", None, "is not CSV with a header, JSON, JSON Lines or SQLite")


def _check_whole(body: Body, table: Table) -> None:
    """Only a row that lacks both its last cells and its line's end can show a cut."""
    last = body[-limits.RECORD_BYTES :].rpartition(b"\n")[2].rpartition(b"\r")[2]
    rows = () if last.count(b'"') % 2 else table.rows_in(tables.text_lines(last))
    if any(len(row) < sum(map(bool, table.header)) for row in rows):
        raise Invalid("truncated", None, "ends in the middle of a row, so it was cut short")


def summarise(body: Body, summary: Summary) -> None:
    def note_generated(line: str) -> None:
        if found := _GENERATED.search(line[:1000]):
            summary.note_generated(found[1].strip(" -"))

    layout = summary.layout
    table = _find_table(body, layout.time_column)
    table.on_aside, table.for_audit = note_generated, True
    names, sample = table.names, table.by_name
    clock = summary.choose_columns(sample)
    table.time = time = names.index(summary.time_column) if summary.time_column else 0
    kept = sorted(
        (name, index)
        for index, name in enumerate(names)
        if name and not summary.leaves_out(name, sample[name] or None)
    )
    summary.add_heading([columns.letters(name) for name, _ in kept])
    for block in table.blocks(body):
        if clock and _CLOCK.match(sample[clock]):
            pairs = zip(block[time], block[names.index(clock)], strict=True)
            block[time] = [f"{day} {hour}" for day, hour in pairs]
        values: dict[int, Sequence[Any]] = {
            index: cells.column(block[index], table.decimal, table.day_first)
            for index in {time, *(index for _, index in kept)}
        }
        if summary.time_column:
            written = [text.strip() or None for text in block[time]] if layout.time_format else None
            summary.add_times(written or values[time], table.day_first)
        identity = names.index(summary.id_column) if summary.id_column else time
        rows = zip(*(values[index] for _, index in kept), strict=True)
        summary.add(rows, values.get(identity, values[time]))
    _check_whole(body, table)
