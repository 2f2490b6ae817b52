"""What validation hands to commit, as MessagePack. Times are microseconds since 1970, in UTC."""

from datetime import datetime

from msgspec import Struct

from arrivals.schemas.log import FeedConfigured, Metric


class Detail(Struct, array_like=True, omit_defaults=True, gc=False):
    """The parts of an observation that a plain sample lacks.

    `attributes` is canonical JSON, and `bucket` the width in seconds of a total or an average.
    The value is `unconverted`, and so in `sent_unit`, when the catalogue lacks its metric.
    """

    end: int | None = None
    lat: float | None = None
    lon: float | None = None
    sequence: int | None = None
    workout: str | None = None
    origin: str | None = None
    attributes: str | None = None
    deleted: bool = False
    bucket: int | None = None
    sent_unit: str | None = None
    unconverted: bool = False


class Observation(Struct, array_like=True, omit_defaults=True, gc=False):
    """One validated record, or a deletion.

    `record` is its place in the delivery, from 0. `variant` is a hash of whatever besides metric
    and time tells it from others, or 0.
    """

    metric: str
    time: int
    raw: str
    offset: int | None
    value: float | None
    record: int
    variant: int = 0
    zone: str | None = None
    source_id: str | None = None
    updated_at: int | None = None
    detail: Detail | None = None


class Letter(Struct, array_like=True, gc=False):
    """A dead letter without its payload, which is in DEAD at `position` unless that was full."""

    id: str
    reason: str
    detail: str
    record: int | None
    field: str | None
    count: int
    shape: list[str]
    position: int | None = None


class Extent(Struct, array_like=True, gc=False):
    """What commit must know of some observations before it opens them. Days count from 1970."""

    first: int
    last: int
    days: set[int]
    metrics: set[str]
    has_ids: bool


class Chunk(Struct, array_like=True, gc=False):
    """A numbered part of one delivery's result. `observations` is an encoded list of them."""

    delivery: bytes
    feed: str
    position: int
    batch: str | None
    backfill: bool
    declared: int | None
    size: int
    sha256: bytes
    parser_version: str
    validated_at: datetime
    number: int
    last: bool
    observations: bytes
    extent: Extent | None
    letters: list[Letter]
    ignored: int
    note: str | None
    trace: str | None = None


class Work(Struct, tag="work.1", array_like=True):
    """One message in VALID, or in BULK for commit. An empty one is a canary."""

    chunks: list[Chunk]
    settings: list[FeedConfigured | Metric] = []


class LargeDelivery(Struct, tag="large_delivery.1", array_like=True):
    """Asks for a delivery to be parsed away from live traffic."""

    position: int
    delivery: bytes


class CorrectionsDue(Struct, tag="corrections_due.1", array_like=True):
    """Asks for the corrections that LOG holds for a feed to be applied."""

    feed: str


class Deferred(Struct, tag="deferred.1", array_like=True):
    """Tells commit, through VALID, that a delivery will come by way of BULK."""

    delivery: bytes
    feed: str
    backfill: bool


class CatchUp(Struct, tag="catch_up.1", array_like=True):
    """Asks for a lost or older database to be filled from LOG."""
