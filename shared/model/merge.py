"""Which version of an observation wins. The result never depends on the order of merging."""

from dataclasses import dataclass, field
from datetime import datetime
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from arrivals.schemas.work import Detail, Observation
from arrivals.shared.base.names import received_micros
from arrivals.shared.base.timestamps import FUTURE_AFTER, micros

# Within a feed: the source's id, or else metric, time and variant.
Identity = str | tuple[str, int, int]


class Row(Struct, gc=False):
    """The winning version. `received` is the earliest receipt of any version."""

    observation: Observation
    delivery: bytes
    received: int
    change: int
    stored: bool = False


@dataclass(slots=True)
class Tally:
    """What merging one chunk did.

    `superseded` are stored rows to delete, and `edits` pairs of old and new content.
    `contested` says that some identity is shared with another delivery. `disagreements` counts
    records that meet only by their time, and differ in content or in the wall-clock time read.
    """

    new: list[Row] = field(default_factory=list)
    updated: list[Row] = field(default_factory=list)
    duplicate: int = 0
    superseded: list[Row] = field(default_factory=list)
    edits: list[tuple[Observation, Observation]] = field(default_factory=list)
    contested: bool = False
    disagreements: int = 0


# What an edit changes. The spelling of the timestamp is not part of it.
content = attrgetter("metric", "time", "value", "detail")
# Two deletions count as the same, yet may lie in different places.
_looks = attrgetter("metric", "time", "raw", "zone")


def identity_of(it: Observation) -> Identity:
    return it.source_id or (it.metric, it.time, it.variant)


def is_deleted(observation: Observation) -> bool:
    return observation.detail is not None and observation.detail.deleted


def is_future(row: Row) -> bool:
    """An edit can move a record with a source id, so its own receipt is what counts."""
    observation = row.observation
    received = row.received if observation.source_id is None else received_micros(row.delivery)
    return observation.time > received + FUTURE_AFTER


def retained(observations: list[Observation], horizon: datetime | None) -> list[Observation]:
    """Without those behind the horizon. One with a source id becomes a deletion instead, since
    an edit may have moved it there, and its earlier version must not stand.
    """
    if horizon is None:
        return observations
    edge, gone = micros(horizon), {"raw": "", "offset": None, "value": None, "zone": None}
    return [
        each if each.time >= edge else replace(each, detail=Detail(deleted=True), **gone)
        for each in observations
        if each.time >= edge or each.source_id
    ]


def merge(
    rows: dict[Identity, Row], delivery: bytes, observations: list[Observation], change: int
) -> Tally:
    """Merge a delivery's observations into `rows`, which holds any stored rows they may meet."""
    tally = Tally()
    received = received_micros(delivery)
    for each in observations:
        identity = each.source_id or (each.metric, each.time, each.variant)  # `identity_of`, inline
        row = Row(each, delivery, received, change)
        held = rows.setdefault(identity, row)
        if held is not row:
            rows[identity] = _contest(held, row, tally)
        elif each.detail is not None and each.detail.deleted:
            tally.updated.append(row)
        else:
            tally.new.append(row)
    return tally


def version(observation: Observation, delivery: bytes) -> tuple[int, bytes, int]:
    updated = observation.updated_at
    return received_micros(delivery) if updated is None else updated, delivery, observation.record


def _contest(held: Row, rival: Row, tally: Tally) -> Row:
    old, new, change = held.observation, rival.observation, rival.change
    same = content(old) == content(new) or (is_deleted(old) and is_deleted(new))
    if held.delivery != rival.delivery:
        tally.contested = True
    if new.source_id is None and (not same or (old.zone and new.zone and old.raw != new.raw)):
        tally.disagreements += 1
    # Even a duplicate takes the row over: in A, B, A the second A must outrank a B that is
    # merged after it.
    wins = version(new, rival.delivery) > version(old, held.delivery)
    earlier = rival.received < held.received
    row = rival if wins else Row(old, held.delivery, rival.received, change)
    if not earlier:
        row.received = held.received
    if wins and not same:
        tally.updated.append(row)
        tally.edits.append((old, new))
    else:
        tally.duplicate += 1
        if not wins and not earlier:
            return held
        if not earlier and _looks(new) == _looks(old):
            row.change = held.change
    if held.stored:
        tally.superseded.append(held)
    return row
