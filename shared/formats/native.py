"""The native format: one object, an array or JSON Lines, in our own field names."""

import difflib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import msgspec

from arrivals.schemas.work import Observation
from arrivals.shared.errors import Invalid
from arrivals.shared.formats import json_records
from arrivals.shared.formats.context import Context
from arrivals.shared.formats.interface import Body, Format, Item, Rejected
from arrivals.shared.timestamps import common

FIELDS = frozenset(
    {
        "metric", "timestamp", "value", "unit", "lat", "lon", "end", "timezone",
        "source_record_id", "source_sequence", "updated_at", "deleted", "workout", "origin",
        "attributes",
    }
)  # fmt: skip


class _Sample(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """Most records are only this, and the decoder can check their types by itself."""

    metric: str
    timestamp: str
    value: float
    unit: str | None = None


_SAMPLE = msgspec.json.Decoder(_Sample)
_SAMPLES = msgspec.json.Decoder(list[_Sample])


def _records(body: Body) -> Iterable[_Sample | bytes]:
    if isinstance(body, bytes):
        try:
            return _SAMPLES.decode(body) if body.startswith(b"[") else (_SAMPLE.decode(body),)
        except ValueError:
            pass
    return _one_by_one(body)


def _one_by_one(body: Body) -> Iterator[_Sample | bytes]:
    failures = 0
    for text in json_records.split(body):
        try:
            # A failure costs more than a decode, so stop trying on a body of richer records.
            yield _SAMPLE.decode(text) if failures < 8 else text
            failures = failures if failures >= 8 else 0
        except ValueError:
            failures += 1
            yield text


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
                yield context.observation(
                    number, record.metric, record.timestamp, value=record.value, unit=record.unit
                )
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
