"""Summarising JSON, JSON Lines and SQLite, a record at a time."""

import re
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from shutil import copyfileobj
from typing import Any

from arrivals.services.backup_audit import cells
from arrivals.services.backup_audit.summary import Summary
from arrivals.shared.base.errors import Invalid
from arrivals.shared.formats import Body, columns, json_records
from arrivals.shared.formats.context import folded
from arrivals.shared.formats.interface import Stream
from arrivals.shared.formats.mapping import ABSENT, getter

Record = dict[str, Any]
SQLITE = b"SQLite format 3\x00"
_BATCH = 2000
_ENVELOPE_DEPTH = 3
_ABOUT_THE_EXPORT = {"meta", "metadata", "_meta", "export_info", "links", "errors", "warnings"}
_HOLD_RECORDS = {"data", "records", "items", "results", "result", "rows", "entries", "values"}
# What an envelope has even when it holds nothing.
_REPLY = re.compile(
    r"timestamp|(?:server)?time|date|from|to|status|ok|success|code|message|(?:api)?version"
    r"|(?:total|record)?count|total|page|limit|offset|hasmore|next\w*|cursor|user(?:id|name)?"
)
_HOLLOW = re.compile(rb"null|\[\s*\]|\{\s*\}")


def add_records(records: Iterable[Record], summary: Summary) -> None:
    layout, source = summary.layout, iter(records)
    first = list(islice(source, 200))
    if not first:
        return
    sample = {folded(key): str(value) for each in reversed(first) for key, value in each.items()}
    nested = [path for path in (layout.time_column, layout.id_column) if path and "." in path]
    summary.choose_columns(sample | dict.fromkeys(nested, ""))
    time_name, id_name = summary.time_column, summary.id_column
    get_time, get_id = getter(time_name or ""), getter(id_name or time_name or "")
    canonical: dict[str, str | None] = {}

    def name_of(key: str, value: Any) -> str | None:
        if key not in canonical:
            if len(canonical) > 10_000:
                canonical.clear()
            left_out = summary.leaves_out(key, cells.tree(value))
            canonical[key] = None if left_out else ascii(columns.letters(key) or key)
        return canonical[key]

    def spelled(record: Record) -> list[tuple[str, Any]]:
        pairs = ((name_of(key, value), cells.tree(value)) for key, value in record.items())
        return sorted(((n, v) for n, v in pairs if n and v is not None), key=lambda pair: pair[0])

    def found(value: Any, as_written: bool = False) -> Any:
        return None if value is ABSENT else value if as_written else cells.tree(value)

    source = chain(first, source)
    while batch := list(islice(source, _BATCH)):
        summary.add(map(spelled, batch), [found(get_id(each)) for each in batch])
        if time_name:
            times = [found(get_time(each), bool(layout.time_format)) for each in batch]
            if any(isinstance(each, list | dict) for each in times):
                message = "is not a plain value; pass a dotted path as --time-column"
                raise Invalid("invalid_timestamp", time_name, message)
            summary.add_times(times)


def _lists(body: Body, at: int, path: str, summary: Summary) -> Iterator[tuple[str, int]]:
    """The arrays inside an envelope, whose other values may say when it was made."""
    for key, start in json_records.members(body, at):
        first = body[start : start + 1]
        if first == b"[":
            yield path + key, start
        elif first == b"{" and path.count(".") < _ENVELOPE_DEPTH:
            yield from _lists(body, start, f"{path}{key}.", summary)
        elif columns.is_about_the_download(key):
            summary.note_generated(
                cells.tree(json_records.decode(json_records.text_at(body, start)))
            )


def _in_envelope(body: Body, summary: Summary) -> Iterator[bytes] | None:
    """None when the first object is itself a record."""
    wanted = summary.layout.records
    lists = dict(_lists(body, 0, "", summary))
    if wanted:
        if wanted not in lists:
            raise Invalid(
                "missing_field", wanted, f"is not a list here; there are: {list(lists)[:12]!a}"
            )
        return json_records.elements(body, lists[wanted])
    lists = {p: at for p, at in lists.items() if p.split(".")[0].lower() not in _ABOUT_THE_EXPORT}
    filled = [
        path for path, at in lists.items() if next(json_records.elements(body, at), b"")[:1] == b"{"
    ]
    if len(filled) > 1:
        raise Invalid(
            "ambiguous_records", None, f"{filled[:12]!a} all hold records; pass --records"
        )
    if filled:
        return json_records.elements(body, lists[filled[0]])
    if {"error", "errors", "error_description"} & {key for key, _ in json_records.members(body)}:
        raise Invalid("error_message", None, "is an error message, and not an export")
    return iter(()) if _is_bare_envelope(body, bool(lists)) else None


def _is_bare_envelope(body: Body, has_lists: bool) -> bool:
    """Whether a lone object with no records inside is an empty export. Its own time proves none."""
    places = {folded(key): at for key, at in json_records.members(body)}
    if not any(map(columns.is_well_known, places)) and has_lists:
        return True
    hollow = {key for key, at in places.items() if _HOLLOW.match(body, at)}
    return bool(hollow & _HOLD_RECORDS) or all(
        columns.is_about_the_download(key) or _REPLY.fullmatch(columns.letters(key))
        for key in places.keys() - hollow - _ABOUT_THE_EXPORT
    )


def summarise_json(body: Body, summary: Summary) -> None:
    texts = None
    if (
        next(json_records.members(body), None)
        and len(list(islice(json_records.spans(body), 2))) == 1
    ):
        texts = _in_envelope(body, summary)

    def records() -> Iterator[Record]:
        for number, text in enumerate(json_records.split(body) if texts is None else texts, 1):
            try:
                record = json_records.load(text)
            except Invalid as error:
                raise Invalid(error.reason, f"record {number}", error.message) from None
            is_heading = (
                number == 1
                and texts is None
                and not any(columns.is_well_known(folded(k)) for k in record)
            )
            if is_heading and (
                not record
                or any(map(columns.is_about_the_download, record))
                or record.keys() & _ABOUT_THE_EXPORT
            ):
                list(_lists(text, 0, "", summary))
            else:
                yield record

    if body[:4] != b"null":
        add_records(records(), summary)


def summarise_sqlite(body: Body, summary: Summary, journal: Path | None = None) -> None:
    """Read from a copy, since even opening a database can write to it or beside it."""
    page = int.from_bytes(body[16:18])
    if len(body) % (65536 if page <= 1 else page):  # SQLite would read the lost part as zeros
        raise Invalid("truncated", None, "is a damaged or cut-off database")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "copy"
        with copy.open("wb") as file:
            copyfileobj(Stream(body), file)
        if journal and journal.exists():
            with journal.open("rb") as source, (Path(folder) / "copy-wal").open("wb") as file:
                copyfileobj(source, file)
        try:
            with closing(sqlite3.connect(copy)) as database:
                database.text_factory = lambda data: data.decode(errors="replace")
                _summarise_tables(database, summary)
        except sqlite3.Error as error:
            raise Invalid("truncated", None, f"is a damaged or cut-off database: {error}") from None


def _summarise_tables(database: sqlite3.Connection, summary: Summary) -> None:
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    wanted, problem, any_read = summary.layout.records, None, False
    names = sorted(row[0] for row in database.execute(query))
    if wanted and wanted not in names:
        raise Invalid("missing_field", wanted, f"is not a table here; there are: {names[:12]!a}")
    for name in [wanted] if wanted else names:
        cursor = database.execute('SELECT * FROM "{}"'.format(name.replace('"', '""')))
        keys = [each[0] for each in cursor.description]
        if name.lower() in _ABOUT_THE_EXPORT and not wanted:
            for row in cursor.fetchmany(100):
                for key, value in (*zip(keys, row, strict=True), (str(row[0]), row[-1])):
                    if columns.is_about_the_download(key):
                        summary.note_generated(cells.tree(value))
            continue
        before = summary.count
        try:
            add_records((dict(zip(keys, row, strict=True)) for row in cursor), summary)
        except Invalid as error:
            if error.reason != "missing_field":  # else it is a table of something other than events
                raise
            problem = error
        any_read |= summary.count > before
    if problem and not any_read:
        raise problem
