"""Rows in PostgreSQL's binary COPY format, in the order of the columns named here.

Encoding them here is about twice as fast as handing tuples to the driver.
"""

from collections.abc import Iterable, Mapping
from struct import Struct
from typing import Any

from arrivals.schemas.work import Detail
from arrivals.shared.base.names import received_micros
from arrivals.shared.model.freshness import Series
from arrivals.shared.model.merge import Row
from arrivals.shared.store.database import Connection

SourcePlace = tuple[int, int, int, str]  # feed, series, event time and source id
_HEADER = b"PGCOPY\n\xff\r\n\x00" + bytes(8)
_TRAILER = b"\xff\xff"
_ORDER = {
    "source_record": ["feed_id", "series_id", "event_time", "source_id"],
    "observation": [
        "event_time", "variant", "change", "value", "series_id", "record", "utc_offset", "delivery",
        "raw", "zone", "source_id", "first_received_at", "updated_at", "end_time", "lat", "lon",
        "sequence", "workout", "origin", "attributes", "deleted", "bucket", "sent_unit",
        "unconverted",
    ],
}  # fmt: skip
_COLUMNS = len(_ORDER["observation"])
_YEAR_2000 = 946_684_800_000_000
_NULL = b"\xff\xff\xff\xff"
_TRUE = b"\x00\x00\x00\x01\x01"
_NO_DETAIL = _NULL * 11
_PLAIN_TAIL = _NULL * 4 + _NO_DETAIL

_full = Struct(">hiqiqiqidiiiiiii16si").pack
_valueless = Struct(">hiqiqiqiiiiiiii16si").pack
_key = Struct(">hiqiqiq").pack
_place = Struct(">iiiiii16si").pack
_source_place = Struct(">hiiiiiqi").pack
_length = Struct(">i").pack
_int4 = Struct(">ii").pack
_int8 = Struct(">iq").pack
_float8 = Struct(">id").pack


async def copy(connection: Connection, table: str, pieces: list[bytes]) -> None:
    data: Any = memoryview(b"".join([_HEADER, *pieces, _TRAILER]))
    await connection.copy_to_table(table, source=data, columns=_ORDER[table], format="binary")


def places(rows: Iterable[SourcePlace]) -> list[bytes]:
    """Rows of `source_record`."""
    return [
        _source_place(4, 4, feed, 4, series, 8, time - _YEAR_2000, len(text := name.encode()))
        + text
        for feed, series, time, name in rows
    ]


def encode(rows: Iterable[Row], series: Mapping[str, Series], out: list[bytes]) -> None:
    """Append the rows of `observation` that are not stored yet."""
    delivery, received = b"", 0
    for row in rows:
        if row.stored:
            continue
        each = row.observation
        if row.delivery is not delivery:
            delivery, received = row.delivery, received_micros(row.delivery)
        time, raw, series_id = each.time - _YEAR_2000, each.raw.encode(), series[each.metric].id
        if each.offset is None:
            head = (
                _key(_COLUMNS, 8, time, 8, each.variant, 8, row.change)
                + (_NULL if each.value is None else _float8(8, each.value))
                + _place(4, series_id, 4, each.record, -1, 16, delivery, len(raw))
            )
        elif each.value is None:
            head = _valueless(
                _COLUMNS, 8, time, 8, each.variant, 8, row.change, -1,
                4, series_id, 4, each.record, 4, each.offset, 16, delivery, len(raw),
            )  # fmt: skip
        else:
            head = _full(
                _COLUMNS, 8, time, 8, each.variant, 8, row.change, 8, each.value,
                4, series_id, 4, each.record, 4, each.offset, 16, delivery, len(raw),
            )  # fmt: skip
        if (
            each.detail is None
            and each.zone is None
            and each.source_id is None
            and each.updated_at is None
            and row.received == received
        ):
            out.append(head + raw + _PLAIN_TAIL)
            continue
        out.append(b"".join((
            head,
            raw,
            _NULL if each.zone is None else _text(each.zone),
            _NULL if each.source_id is None else _text(each.source_id),
            _NULL if row.received == received else _int8(8, row.received - _YEAR_2000),
            _NULL if each.updated_at is None else _int8(8, each.updated_at - _YEAR_2000),
            _NO_DETAIL if each.detail is None else _detail(each.detail),
        )))  # fmt: skip


def _detail(it: Detail) -> bytes:
    return b"".join((
        _NULL if it.end is None else _int8(8, it.end - _YEAR_2000),
        _NULL if it.lat is None else _float8(8, it.lat),
        _NULL if it.lon is None else _float8(8, it.lon),
        _NULL if it.sequence is None else _int8(8, it.sequence),
        _NULL if it.workout is None else _text(it.workout),
        _NULL if it.origin is None else _text(it.origin),
        _NULL if it.attributes is None else _text(it.attributes),
        _TRUE if it.deleted else _NULL,
        _NULL if it.bucket is None else _int4(4, it.bucket),
        _NULL if it.sent_unit is None else _text(it.sent_unit),
        _TRUE if it.unconverted else _NULL,
    ))  # fmt: skip


def _text(value: str) -> bytes:
    encoded = value.encode()
    return _length(len(encoded)) + encoded
