"""The native format: one object, an array or JSON Lines, in our own field names."""

import difflib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, cast

import msgspec
from msgspec.structs import astuple

from arrivals.schemas.work import Observation
from arrivals.shared.base import limits
from arrivals.shared.base.errors import Invalid
from arrivals.shared.base.timestamps import common
from arrivals.shared.formats import json_records
from arrivals.shared.formats.context import Context
from arrivals.shared.formats.interface import Body, Format, Item, Rejected


class _Sample(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """Most records are only this, and the decoder can check their types by itself."""

    metric: str
    timestamp: str
    value: float
    unit: str | None = None


class _Record(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """Any record whose fields are spelled and typed as documented. Others are decoded loosely.

    The order is that of `Context.observation`.
    """

    metric: str | None = None
    timestamp: str | int | float | None = None
    value: float | None = None
    unit: str | None = None
    lat: float | None = None
    lon: float | None = None
    end: str | None = None
    timezone: str | None = None
    source_record_id: str | None = None
    source_sequence: int | None = None
    updated_at: str | None = None
    deleted: bool | None = None
    workout: str | None = None
    origin: str | None = None
    attributes: dict[str, str | int | float | bool | None] | None = None


FIELDS = frozenset(_Record.__struct_fields__)
_SAMPLE, _RECORD, *_ARRAYS = (
    msgspec.json.Decoder(cast(Any, kind)).decode
    for kind in (_Sample, _Record, list[_Sample], list[_Record])
)


def _records(body: Body) -> Iterable[_Sample | _Record | bytes]:
    if isinstance(body, bytes) and len(body) <= limits.RECORD_BYTES:
        is_array = body.startswith(b"[")
        for decode in _ARRAYS if is_array else (_SAMPLE, _RECORD):
            try:
                return decode(body) if is_array else (decode(body),)
            except ValueError:
                continue
    return _one_by_one(body)


def _one_by_one(body: Body) -> Iterator[_Sample | _Record | bytes]:
    # A failure costs more than a decode, so a decoder that keeps failing is given up.
    decoders, failures = [_RECORD, _SAMPLE], 0
    for text in json_records.split(body):
        record = text
        if decoders and len(text) <= limits.RECORD_BYTES:
            try:
                record, failures = decoders[-1](text), 0
            except ValueError:
                if (failures := failures + 1) % 8 == 0:
                    decoders.pop()
        yield record


def parse(body: Body, context: Context) -> Iterator[Item]:
    if json_records.is_empty_batch(body):
        return
    metrics, zone = context.metrics if context.clock.is_plain else {}, context.clock.zone
    for number, record in enumerate(_records(body)):
        if type(record) is _Sample:
            metric = metrics.get(record.metric)
            if (
                metric is not None
                and metric.kind == "measurement"
                and (record.unit is None or record.unit == metric.unit)
                and (stamp := common(record.timestamp, zone)) is not None
            ):
                time, offset, used = stamp
                value = record.value + 0.0
                yield Observation(
                    metric.name, time, record.timestamp, offset, value, number, 0, used
                )
                continue
        try:
            if isinstance(record, bytes):
                yield context.observation(number, **_known(json_records.load(record)))
            else:
                yield context.observation(number, *astuple(record))
        except Exception as error:
            yield Rejected.because(number, error)


def _known(record: dict[str, Any]) -> dict[str, Any]:
    """Our fields, in any letter case. Others stay in the log, unless one looks like a slip."""
    if record.keys() <= FIELDS:
        return record
    known = {key: value for key, value in record.items() if key in FIELDS}
    for key, value in record.items():
        meant, certain = _meaning(key[:64])
        if meant is None or meant in known:
            continue
        if not certain:
            name = json_records.printable(key)
            raise Invalid("unknown_field", name, f"is not a field; did you mean {meant}?")
        known[meant] = value
    return known


@lru_cache(maxsize=4096)
def _meaning(key: str) -> tuple[str | None, bool]:
    letters = "".join(filter(str.isalnum, key.lower()))
    for name in FIELDS:
        if name.replace("_", "") == letters:
            return name, True
    close = difflib.get_close_matches(key.lower(), FIELDS, n=1, cutoff=0.85)
    return (close[0] if close else None), False


NATIVE = Format("native", 1, parse, lambda body, _: json_records.split(body))
