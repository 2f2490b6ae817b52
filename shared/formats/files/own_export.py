"""What `arrivals export` writes, as JSON Lines or CSV. Read back, it gives the same rows."""

from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

from arrivals.schemas.work import Detail
from arrivals.shared.base import timestamps
from arrivals.shared.formats import fields, json_records, numbers, tables
from arrivals.shared.formats.context import Context
from arrivals.shared.formats.interface import Body, Item, Record
from arrivals.shared.formats.tables import Row, Table

_TELLING = {"metric", "event_time_utc", "timestamp_raw", "source_utc_offset"}
_AS_NATIVE = (
    "value", "unit", "lat", "lon", "timezone", "source_record_id", "source_sequence", "workout",
    "origin", "attributes",
)  # fmt: skip
_NUMBERS = ("value", "lat", "lon", "source_sequence", "bucket_seconds")


def is_ours(names: Collection[str]) -> bool:
    return _TELLING.issubset(names)


def from_json(body: Body, context: Context) -> Iterator[Record]:
    return ((text, _line) for text in json_records.split(body))


def from_csv(table: Table, body: Body, context: Context) -> Iterator[Record]:
    return ((row, partial(_row, table)) for row in table.rows(body))


def _line(context: Context, number: int, text: bytes) -> Iterator[Item]:
    return _observation(context, number, json_records.load(text))


def _row(table: Table, context: Context, number: int, row: Row) -> Iterator[Item]:
    record: dict[str, Any] = table.record(table.names, row)
    # An id may be " a" or "null", and is then nothing else.
    record |= {name: cell or None for name, cell in zip(table.names, row, strict=False)}
    for name, text in record.items():
        if text and name in _NUMBERS:
            is_whole = text.isascii() and text.isdigit()
            record[name] = int(text) if is_whole else numbers.number(text, name, table.decimal)
        elif text and name == "attributes":
            record[name] = json_records.load(text.encode(errors="surrogateescape"))
        elif text and text[0] == "'" and tables.FORMULA.match(text):
            record[name] = text[1:]
    return _observation(context, number, record)


def _observation(context: Context, number: int, record: dict[str, Any]) -> Iterator[Item]:
    get = record.get
    bucket = get("bucket_seconds") and fields.coordinate(
        get("bucket_seconds"), "bucket_seconds", 2**30
    )
    metric, more = context.vendor_metric(get("metric")), {name: get(name) for name in _AS_NATIVE}
    more |= {"end": get("end_time_utc"), "bucket": int(bucket) if bucket else None}
    found = context.observation(number, metric, get("event_time_utc"), **more)
    # The instant is the export's, since a mapping or a repair may have gone into it.
    found.raw = fields.text(get("timestamp_raw"), "timestamp_raw")
    zone = timestamps.find_zone(str(get("source_utc_offset"))[:8])
    offset = zone and zone[1].utcoffset(None)
    found.offset = None if offset is None else int(offset.total_seconds())
    if get("sent_unit"):
        found.detail = found.detail or Detail()
        found.detail.sent_unit = fields.text(get("sent_unit"), "sent_unit")
    yield found
