"""The mapped format: any JSON or CSV, read through the feed's mapping."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any

import msgspec

from arrivals.shared.base.errors import Invalid, quoted
from arrivals.shared.formats import fields, json_records, numbers, tables
from arrivals.shared.formats.containers import in_utf8
from arrivals.shared.formats.context import Context, folded
from arrivals.shared.formats.interface import Body, Format, Ignored, Item, Rejected
from arrivals.shared.formats.mapping import (
    ABSENT,
    DOTTED,
    NEEDS_UNIT,
    ROOT,
    UNKNOWN_UNIT,
    Mapping,
    OneMetric,
    Path,
    choices,
    getter,
    parse_mapping,
)
from arrivals.shared.formats.tables import Row

Record = dict[str, Any]
_NATIVE_NAMES = {"id": "source_record_id", "sequence": "source_sequence"}
_NUMBERS = ("value", "lat", "lon", "source_sequence")
_OWN_PATHS = ("value", "lat", "lon", "exponent", "timestamp", "end")
_WITH_UNIT = re.compile(r"([-+]?[\d.,]+) ?([^\W\d][^\d]{0,15}|[%°][a-zA-Z]?)")
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
# Losing one of these would not fail a record. It would store it wrongly.
_NEVER_OPTIONAL = ("unit", "source_record_id", "time_of_day")


@dataclass(slots=True)
class _Source:
    """A body's records, not yet decoded, so that one that cannot be fails alone."""

    raw: Iterator[Any]
    load: Callable[[Any], Record]
    text: Callable[[Any], bytes]
    decimal: str | None = None


def _source(body: Body, mapping: Mapping, context: Context) -> _Source:
    body = in_utf8(body)
    if json_records.looks_like_json(body):
        empty = json_records.is_empty_batch(body)
        raw = iter(()) if empty else _json_records(body, mapping)
        return _Source(raw, _load_json, lambda each: each[0])
    wanted = {folded(path) for path in choices(mapping.paths.timestamp)}
    table = tables.sniff(body, lambda names: not wanted.isdisjoint(names))
    if table is None:
        name = choices(mapping.paths.timestamp)[0]
        message = f"the body is neither JSON, nor CSV with a column named {quoted(name)}"
        raise Invalid("missing_field", None, message)
    context.clock.day_first = table.day_first
    table.time = table.names.index(min(wanted)) if len(wanted) == 1 else None

    def text(row: Row) -> bytes:
        if isinstance(row, str):
            return (table.separator.join(table.header) + "\n" + row).encode(errors="replace")
        cells = [cell.encode(errors="replace").decode() for cell in (*table.header, *row)]
        columns = len(table.header)
        return msgspec.json.encode(dict(zip(cells[:columns], cells[columns:], strict=False)))

    return _Source(table.rows(body), partial(table.record, table.names), text, table.decimal)


def _load_json(raw: tuple[bytes, Record]) -> Record:
    record = json_records.load(raw[0])
    return record | raw[1] if raw[1] else record


def _json_records(body: Body, mapping: Mapping) -> Iterator[tuple[bytes, Record]]:
    """Each record's text, with the values of the `$.` paths in the object around it."""
    if mapping.records is None:
        yield from ((text, {}) for text in json_records.split(body))
        return
    outer = [path for path in mapping.all_paths() if path.startswith(ROOT)]
    for start, end in json_records.spans(body):
        around = {
            path: json_records.value_at(body, at)
            for path in outer
            if (at := json_records.find(body, start, *path.split(".")[1:])) is not None
        }
        searched = [p for p in outer if p not in around and not DOTTED.fullmatch(p[len(ROOT) :])]
        if searched or not DOTTED.fullmatch(mapping.records):
            envelope = json_records.load(json_records.text_at(body, start, end))
            around |= {path: getter(path.removeprefix(ROOT))(envelope) for path in searched}
        if DOTTED.fullmatch(mapping.records):
            at = json_records.find(body, start, *mapping.records.split("."))
            texts = None if at is None else json_records.elements(body, at)
        else:
            found = getter(mapping.records)(envelope)
            texts = map(msgspec.json.encode, found) if isinstance(found, list) else None
        if texts is None and not mapping.records_optional:
            raise Invalid("missing_field", mapping.records, "is missing, so there are no records")
        yield from ((text, around) for text in texts or ())


class _Reader:
    def __init__(self, mapping: Mapping, context: Context, source: _Source) -> None:
        self._mapping, self._context = mapping, context
        self._decimal = mapping.decimal or source.decimal
        self._cells = source.load is not _load_json
        given = msgspec.structs.asdict(mapping.paths)
        self._paths = {_NATIVE_NAMES.get(name, name): path for name, path in given.items() if path}
        self._getters = [(name, getter(path)) for name, path in self._paths.items()]
        self._fixed = {k: v for k, v in msgspec.structs.asdict(mapping.fixed).items() if v}
        self._metrics = [
            (each, paths, [(name, getter(path)) for name, path in paths.items()])
            for each in mapping.metrics
            for paths in [{name: getattr(each, name) for name in _OWN_PATHS if getattr(each, name)}]
        ]

    def items(self, number: int, record: Record) -> Iterator[Item]:
        try:
            common = self._common(record)
            if not self._metrics:
                yield self._observation(number, common)
                return
        except Invalid as error:
            raise _renamed(error, self._paths) from None
        for metric, paths, getters in self._metrics:
            try:
                yield self._one_of_several(
                    number, record, common, metric, {n: g(record) for n, g in getters}
                )
            except Invalid as error:
                error = _renamed(error, self._paths | paths)
                yield Rejected.because(number, error, metric=metric.name)

    def _common(self, record: Record) -> Record:
        values = self._fixed.copy()
        absent = None
        for name, get in self._getters:
            found = get(record)
            if found is not ABSENT:
                if found is not None and found != "":
                    values[name] = found
            elif name in _NEVER_OPTIONAL and name not in values:
                absent = name
        if "deleted" in values:
            written = str(values["deleted"]).lower()
            values["deleted"] = _BOOLEANS.get(written, values["deleted"])
        if absent and not (values.get("deleted") is True and "source_record_id" in values):
            raise Invalid("missing_field", absent, "is missing")
        if "time_of_day" in values and "timestamp" in values:
            values["timestamp"] = f"{values['timestamp']} {values['time_of_day']}"
        values.pop("time_of_day", None)
        if self._mapping.rename and isinstance(sent := values.get("metric"), str):
            values["metric"] = self._mapping.rename.get(sent, sent)
        if self._mapping.attributes:
            values["attributes"] = self._attributes(record, self._mapping.attributes)
        return values

    def _one_of_several(
        self, number: int, record: Record, common: Record, metric: OneMetric, own: Record
    ) -> Item:
        if own and not common.get("deleted"):
            absent = [name for name, found in own.items() if found is ABSENT]
            if absent and not metric.optional:
                raise Invalid("missing_field", absent[0], "is missing")
            if all(found is ABSENT or found is None or found == "" for found in own.values()):
                return Ignored(number, "no_value", metric.name)
        values = common | {name: found for name, found in own.items() if found is not ABSENT}
        values["metric"] = metric.name
        if (exponent := values.pop("exponent", None)) is not None and not common.get("deleted"):
            power = int(fields.coordinate(exponent, "exponent", 30))
            values["value"] = float(
                Decimal(repr(fields.number(values.get("value"), "value"))).scaleb(power)
            )
        if metric.attributes:
            values["attributes"] = values.get("attributes", {}) | self._attributes(
                record, metric.attributes
            )
        if metric.unit == UNKNOWN_UNIT and not _WITH_UNIT.fullmatch(str(values.get("value"))):
            message = f"has no unit; head it {metric.name} (UNIT), or use a mapping"
            raise Invalid("unknown_unit", "value", message)
        if metric.unit:
            values["unit"] = metric.unit
        if "source_record_id" in values:
            shared = fields.text(values["source_record_id"], "source_record_id")
            values["source_record_id"] = f"{shared}:{metric.name}"
        return self._observation(number, values)

    def _attributes(self, record: Record, paths: dict[str, Path]) -> Record:
        found = {name: getter(path)(record) for name, path in paths.items()}
        found = {k: v for k, v in found.items() if v is not ABSENT and v is not None}
        for name, each in found.items() if self._cells else ():
            with suppress(Invalid):
                found[name] = numbers.number(each, name, self._decimal)
        return found

    def _observation(self, number: int, values: Record) -> Item:
        if self._cells and (found := _WITH_UNIT.fullmatch(str(values.get("value")))):
            values["value"], values["unit"] = found.groups()
        if values.get("unit") == UNKNOWN_UNIT and self._fixed.get("unit") == UNKNOWN_UNIT:
            if folded(str(values.get("metric"))) in NEEDS_UNIT and not values.get("deleted"):
                message = "has no unit; give it in a column headed unit, or use a mapping"
                raise Invalid("unknown_unit", "value", message)
            del values["unit"]
        # A count has no thousandths, so 10,234 steps is not in doubt.
        decimal = self._decimal or ("." if values.get("metric") == "steps" else None)
        for name in _NUMBERS:
            if type(values.get(name)) is str:
                values[name] = numbers.number(values[name], name, decimal)
        return self._context.observation(number, **values)


def _renamed(error: Invalid, paths: dict[str, Path]) -> Invalid:
    """Name the field as the upstream does, and the usual cure for unreadable text."""
    if error.reason == "invalid_text":
        error.message += "; save the file as UTF-8"
    if error.field in paths:
        error.field = " or ".join(choices(paths[error.field]))
    return error


def _mapping(context: Context) -> Mapping:
    if context.parsing.mapping is None:
        raise Invalid("missing_mapping", None, "the feed has no mapping; use feed set --mapping")
    return parse_mapping(context.parsing.mapping)


def parse_with(mapping: Mapping, body: Body, context: Context) -> Iterator[Item]:
    clock = context.clock
    clock.zone = mapping.time.zone or clock.zone
    clock.pattern, clock.ignore_offset = mapping.time.format, mapping.time.ignore_offset
    source = _source(body, mapping, context)
    reader = _Reader(mapping, context, source)
    for number, raw in enumerate(source.raw):
        try:
            yield from reader.items(number, source.load(raw))
        except Exception as error:
            yield Rejected.because(number, error)


def texts_with(mapping: Mapping, body: Body, context: Context) -> Iterator[bytes]:
    source = _source(body, mapping, context)
    return map(source.text, source.raw)


MAPPED = Format(
    "mapped",
    2,
    lambda body, context: parse_with(_mapping(context), body, context),
    lambda body, context: texts_with(_mapping(context), body, context),
)
