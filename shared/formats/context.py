"""What a parser is given, and the one place where a record becomes an observation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import msgspec
from xxhash import xxh3_64_intdigest

from arrivals.schemas.log import Metric, Parsing, TimeRepair
from arrivals.schemas.work import Detail, Observation
from arrivals.shared.base import limits, timestamps
from arrivals.shared.base.errors import Invalid, quoted
from arrivals.shared.formats import fields
from arrivals.shared.formats.clock import Clock, ambiguous
from arrivals.shared.model.catalogue import converter

_NO_DETAIL = Detail()
_encode = msgspec.msgpack.Encoder().encode


@dataclass(slots=True)
class Context:
    """The settings for one parse of one delivery.

    A parser may set `note` to say what kind of delivery this was. `undecided` maps each record in
    a repeated hour to its other possible instant, for the order of records to settle. `unread`
    lists the columns of a table that give no observation. `other_layers` are the other settings
    that a replay tries on the same body.
    """

    parsing: Parsing
    metrics: Mapping[str, Metric]
    clock: Clock
    hints: Mapping[str, str] = field(default_factory=dict)
    note: str | None = None
    undecided: dict[int, int] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)
    other_layers: Sequence["Context"] = ()
    _vendors: dict[str, Metric] = field(default_factory=dict)

    def apart(self) -> "Context":
        """For a parse of its own, which may set the clock as its file needs."""
        return replace(self, clock=replace(self.clock), undecided={})

    def vendor_metric(self, name: object) -> Metric:
        """The catalogue's metric of this name, or one that keeps the vendor's name and unit."""
        found = type(name) is str and (self.metrics.get(name) or self._vendors.get(name))
        if not found:
            if name is None:
                raise Invalid("missing_field", "metric", "is missing or null")
            if len(self._vendors) >= limits.VENDOR_METRICS:
                raise Invalid(
                    "too_large", "metric", f"is one of over {limits.VENDOR_METRICS} unknown ones"
                )
            found = Metric(fields.text(name, "metric"), None, "vendor")
            self._vendors[found.name] = found
        return found

    def observation(
        self,
        record: int,
        metric: object = None,
        timestamp: object = None,
        value: object = None,
        unit: object = None,
        lat: object = None,
        lon: object = None,
        end: object = None,
        timezone: object = None,
        source_record_id: object = None,
        source_sequence: object = None,
        updated_at: object = None,
        deleted: object = None,
        workout: object = None,
        origin: object = None,
        attributes: object = None,
        bucket: int | None = None,
    ) -> Observation:
        """Check the fields of the native format and build an observation, or raise `Invalid`."""
        if deleted is not None and not isinstance(deleted, bool):
            raise Invalid("invalid_value", "deleted", f"must be a boolean, not {quoted(deleted)}")
        source_id = None
        if source_record_id is not None:
            source_id = fields.text(source_record_id, "source_record_id")
        zone = None if timezone is None else _zone(timezone)
        updated = None if updated_at is None else self._updated(updated_at, zone)
        if deleted and source_id is not None:
            # A tombstone needs a partition and has no time of its own.
            return Observation(
                "", self.clock.received, "", None, None, record, _variant(source_id),
                None, source_id, updated, Detail(deleted=True),
            )  # fmt: skip

        known = (type(metric) is str and self.metrics.get(metric)) or self._metric(metric)
        clock, repair = self.clock, None
        if (
            type(timestamp) is str
            and clock.is_plain
            and (found := timestamps.common(timestamp, zone or clock.zone))
        ):
            times: tuple[int, ...] = (found[0],)
            offset, placed_in = found[1], zone or found[2]
        else:
            parsed = clock.parse(timestamp, "timestamp")
            repair = clock.repair_for(parsed)
            times, offset, placed_in = clock.place(parsed, "timestamp", zone, repair)
        amount, detail = None, Detail()
        detail.deleted, detail.bucket = deleted is True, bucket
        if not deleted and (value is not None or known.kind == "measurement"):
            amount = fields.number(value, "value")
            detail.unconverted = known.kind == "vendor"
            if unit is not None and unit != known.unit and unit != "":
                detail.sent_unit = fields.text(unit, "unit")
                amount = (
                    amount if detail.unconverted else _in_own_unit(amount, detail.sent_unit, known)
                )
        if end is not None:
            detail.end = self._end(end, times, zone, repair)
            times = times if times[-1] <= detail.end else times[:1]
        if lat is not None or lon is not None or known.kind == "position":
            detail.lat = fields.coordinate(lat, "lat", 90)
            detail.lon = fields.coordinate(lon, "lon", 180)
        if source_sequence is not None:
            detail.sequence = fields.sequence(source_sequence, "source_sequence")
        if workout is not None:
            detail.workout = fields.text(workout, "workout")
        if origin is not None:
            detail.origin = fields.text(origin, "origin")
        if attributes is not None:
            detail.attributes = fields.attributes(attributes)

        variant = _variant(source_id) if source_id else _variant_of(detail)
        if len(times) == 2:
            self.undecided[record] = times[1]
        return Observation(
            known.name, times[0], str(timestamp), offset, amount, record, variant,
            placed_in, source_id, updated, None if detail == _NO_DETAIL else detail,
        )  # fmt: skip

    def _metric(self, name: object) -> Metric:
        if isinstance(name, Metric):
            return name
        if name is None:
            raise Invalid("missing_field", "metric", "is missing or null")
        if not isinstance(name, str):
            raise Invalid("invalid_value", "metric", f"must be text, not {quoted(name)}")
        known = self.metrics.get(folded(name))
        if known is None:
            message = f"{quoted(name)} is not in the catalogue; see arrivals metric add"
            raise Invalid("unknown_metric", "metric", message)
        return known

    def _updated(self, raw: object, zone: str | None) -> int:
        try:
            parsed = self.clock.parse(raw, "updated_at")
        except Invalid:  # often written by the server, in another form than the device's times
            parsed = timestamps.parse(raw, "updated_at")
        return self.clock.place(parsed, "updated_at", zone, None)[0][0]

    def _end(
        self, raw: object, starts: tuple[int, ...], zone: str | None, repair: TimeRepair | None
    ) -> int:
        if type(raw) is str and self.clock.is_plain:
            found = timestamps.common(raw, zone or self.clock.zone)
            if found and found[0] >= starts[0]:
                return found[0]
        parsed = self.clock.parse(raw, "end")
        times, _, placed_in = self.clock.place(parsed, "end", zone, repair)
        possible = [time for time in times if time >= starts[0]]
        if not possible:
            raise Invalid("invalid_value", "end", "is before the timestamp")
        if len(possible) == 2:
            raise ambiguous("end", placed_in)
        return possible[0]


def folded(name: str) -> str:
    """A name as people vary it, reduced to one spelling."""
    return "_".join(name.lower().replace("-", " ").split())


def _zone(name: object) -> str:
    found = timestamps.find_zone(fields.text(name, "timezone"))
    if found is None:
        raise Invalid("unknown_zone", "timezone", f"{quoted(name)} is not an IANA zone")
    return found[0]


def _in_own_unit(amount: float, unit: str, metric: Metric) -> float:
    convert = converter(metric.name, unit, metric.unit or "")
    if convert is None:
        message = f"{quoted(unit)} cannot be converted to {metric.unit or 'a plain number'}"
        raise Invalid("unknown_unit", "unit", message)
    return fields.number(convert(amount), "value")


def set_apart(observation: Observation, sequence: int = 1) -> None:
    """Give an observation with no id or sequence of its own an identity that others lack."""
    detail = observation.detail or Detail()
    if observation.source_id is None and not detail.sequence:
        detail.sequence = sequence
        observation.detail, observation.variant = detail, _variant_of(detail)


def _variant_of(detail: Detail) -> int:
    if detail.lat is None and not (
        detail.sequence or detail.workout or detail.origin or detail.bucket
    ):
        return 0
    place = detail.lat, detail.lon
    return _variant((detail.sequence or 0, detail.workout, detail.origin, place, detail.bucket))


def _variant(distinction: object) -> int:
    """Part of a row's stored key, so the encoding and the hash may never change."""
    return xxh3_64_intdigest(_encode(distinction)) - 2**63
