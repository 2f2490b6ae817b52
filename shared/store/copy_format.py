"""Rows of `observation` in PostgreSQL's binary COPY format, in the table's column order.

Encoding them here is about twice as fast as handing tuples to the driver.
"""

from collections.abc import Iterable, Mapping
from struct import Struct

from arrivals.shared.merge import Row
from arrivals.shared.names import received_micros

HEADER = b"PGCOPY\n\xff\r\n\x00" + bytes(8)
TRAILER = b"\xff\xff"
_COLUMNS = 24
_YEAR_2000 = 946_684_800_000_000
_NULL = b"\xff\xff\xff\xff"
_TRUE = b"\x00\x00\x00\x01\x01"
_NO_DETAIL = _NULL * 11
_PLAIN_TAIL = _NULL * 4 + _NO_DETAIL

_plain = Struct(">hiqiqiqidiiiiiii16si").pack
_key = Struct(">hiqiqiq").pack
_place = Struct(">iiii").pack
_length = Struct(">i").pack
_int4 = Struct(">ii").pack
_int8 = Struct(">iq").pack
_float8 = Struct(">id").pack


def encode(rows: Iterable[Row], series_ids: Mapping[str, int], out: list[bytes]) -> None:
    """Append the rows that are not stored yet."""
    delivery, received = b"", 0
    for row in rows:
        if row.stored:
            continue
        each = row.observation
        if row.delivery is not delivery:
            delivery, received = row.delivery, received_micros(row.delivery)
        raw = each.raw.encode()
        if each.value is None or each.offset is None:
            head = b"".join((
                _key(_COLUMNS, 8, each.time - _YEAR_2000, 8, each.variant, 8, row.change),
                _float(each.value),
                _place(4, series_ids[each.metric], 4, each.record),
                _NULL if each.offset is None else _int4(4, each.offset),
                _length(16), delivery, _length(len(raw)),
            ))  # fmt: skip
        else:
            head = _plain(
                _COLUMNS, 8, each.time - _YEAR_2000, 8, each.variant, 8, row.change, 8, each.value,
                4, series_ids[each.metric], 4, each.record, 4, each.offset, 16, delivery, len(raw),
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
        first_received = _NULL if row.received == received else _time(row.received)
        out += head, raw, _text(each.zone), _text(each.source_id), first_received
        out.append(_time(each.updated_at))
        if (detail := each.detail) is None:
            out.append(_NO_DETAIL)
            continue
        out += (
            _time(detail.end),
            _float(detail.lat),
            _float(detail.lon),
            _NULL if detail.sequence is None else _int8(8, detail.sequence),
            _text(detail.workout),
            _text(detail.origin),
            _text(detail.attributes),
            _TRUE if detail.deleted else _NULL,
            _NULL if detail.bucket is None else _int4(4, detail.bucket),
            _text(detail.sent_unit),
            _TRUE if detail.unconverted else _NULL,
        )


def _time(time: int | None) -> bytes:
    return _NULL if time is None else _int8(8, time - _YEAR_2000)


def _float(value: float | None) -> bytes:
    return _NULL if value is None else _float8(8, value)


def _text(value: str | None) -> bytes:
    if value is None:
        return _NULL
    encoded = value.encode()
    return _length(len(encoded)) + encoded
