"""Streams and consumers. Nearly every setting here replaces a default that loses data."""

import asyncio
from dataclasses import dataclass

from nats.js import JetStreamContext, api
from nats.js.errors import NotFoundError

from arrivals.schemas.settings import Settings
from arrivals.shared.base import limits
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.broker import subjects

LOG, VALID, BULK, DEAD, EVENTS = "LOG", "VALID", "BULK", "DEAD", "EVENTS"
ACCESS, OBJECTS = "access", "bodies"
ACK_WAIT = 6.0
_SMALLEST_DUPLICATE_WINDOW = 0.1


@dataclass(frozen=True, slots=True)
class Consumer:
    name: str
    stream: str
    subject: str
    batch: int

    @property
    def service(self) -> str:
        return "validation" if self.name.endswith("validation") else "commit"


VALIDATION = Consumer("validation", LOG, "arrivals.>", 48)
BULK_VALIDATION = Consumer("bulk-validation", BULK, subjects.BULK_PARSE, 1)
COMMIT = Consumer("commit", VALID, subjects.VALID, 48)
BULK_COMMIT = Consumer("bulk-commit", BULK, subjects.BULK_COMMIT, 4)
CORRECTIONS = Consumer("corrections", BULK, subjects.BULK_CORRECT, 1)
# In the order in which work passes through them.
PIPELINE = (VALIDATION, BULK_VALIDATION, COMMIT, BULK_COMMIT, CORRECTIONS)


def configs(settings: Settings) -> list[api.StreamConfig]:
    def stream(name: str, *its_subjects: str, **options: object) -> api.StreamConfig:
        return api.StreamConfig(
            name=name,
            subjects=list(its_subjects),
            discard=api.DiscardPolicy.NEW,
            duplicate_window=_SMALLEST_DUPLICATE_WINDOW,
            num_replicas=settings.replicas,
        ).evolve(**options)

    queue = {"retention": api.RetentionPolicy.WORK_QUEUE, "max_bytes": settings.queue_limit}
    packed = {"compression": api.StoreCompression.S2}
    return [
        stream(
            LOG, subjects.DIRECT + "*.*", "arrivals.log.>",
            max_bytes=settings.log_limit or -1, **packed,
        ),
        stream(VALID, subjects.VALID, **queue),
        stream(BULK, "arrivals.bulk.*", **queue),
        stream(
            DEAD, subjects.DEAD + "*.*",
            max_age=settings.dead_letter_days * 86400, max_bytes=settings.dead_letter_limit,
        ),
        stream(
            EVENTS, subjects.EVENTS + ">",
            discard=api.DiscardPolicy.OLD, storage=api.StorageType.MEMORY,
            max_age=600, max_bytes=16 * limits.MB,
        ),
        # The two buckets, laid out as the key-value and object store clients expect them.
        stream(
            f"KV_{ACCESS}", f"$KV.{ACCESS}.>",
            max_msgs_per_subject=1, allow_rollup_hdrs=True,
            republish=api.RePublish(f"$KV.{ACCESS}.>", subjects.ACCESS_CHANGED + ">", True),
        ),
        stream(
            f"OBJ_{OBJECTS}", f"$O.{OBJECTS}.C.>", f"$O.{OBJECTS}.M.>",
            allow_rollup_hdrs=True, **packed,
        ),
    ]  # fmt: skip


def check(live: api.StreamConfig) -> None:
    if live.persist_mode == api.PersistMode.ASYNC:
        raise WrongUse(f"stream {live.name} acknowledges before fsync; unset its persist_mode")
    if live.name in (LOG, VALID, BULK) and (live.max_age or live.discard != api.DiscardPolicy.NEW):
        raise WrongUse(
            f"stream {live.name} would drop messages: it needs discard: new and no max_age; "
            "arrivals migrate sets both"
        )


async def ensure(js: JetStreamContext, settings: Settings, *, update: bool = False) -> None:
    """Create what is missing. Only with `update` do this process's settings change what exists."""
    for config in configs(settings):
        assert config.name
        try:
            info = await js.stream_info(config.name)
        except NotFoundError:
            await js.add_stream(config)
            continue
        live, limit = info.config, config.max_bytes or -1
        if update and limit != live.max_bytes and 0 < limit < info.state.bytes * 1.05:
            # The broker would drop the oldest messages, whatever the discard policy.
            raise WrongUse(
                f"stream {live.name} holds {info.state.bytes:,} bytes, which is too much for its "
                "new limit; raise the limit, or run arrivals trim-log first"
            )
        if update and live.persist_mode != api.PersistMode.ASYNC:
            await js.update_stream(config)
        else:
            check(live)
    for consumer in PIPELINE:
        await ensure_consumer(js, consumer)


async def ensure_consumer(js: JetStreamContext, consumer: Consumer, after: int = 0) -> bool:
    """False if it had to be made. Starting again from the beginning is harmless."""
    try:
        await js.consumer_info(consumer.stream, consumer.name)
    except NotFoundError:
        config = api.ConsumerConfig(
            durable_name=consumer.name,
            filter_subject=consumer.subject if consumer.stream == BULK else None,
            deliver_policy=api.DeliverPolicy.BY_START_SEQUENCE if after else api.DeliverPolicy.ALL,
            opt_start_seq=after + 1 if after else None,
            ack_wait=ACK_WAIT,
            max_deliver=-1,
            max_ack_pending=4096,
        )
        await js.add_consumer(consumer.stream, config)
        return False
    return True


@dataclass(frozen=True, slots=True)
class Backlog:
    """Messages that a consumer has not finished, and the position of the first that may be one.

    It is `attended` while some copy holds a message or asks for one.
    """

    consumer: Consumer
    messages: int
    floor: int
    attended: bool


async def backlog(js: JetStreamContext, consumer: Consumer) -> Backlog:
    info = await js.consumer_info(consumer.stream, consumer.name)
    assert info.ack_floor is not None
    waiting = (info.num_pending or 0) + (info.num_ack_pending or 0)
    attended = bool(info.num_waiting or info.num_ack_pending)
    return Backlog(consumer, waiting, info.ack_floor.stream_seq + 1, attended)


async def drain(js: JetStreamContext) -> int:
    """Wait until all that is in LOG now has passed every stage. Returns LOG's last position.

    Each stage acknowledges only after the next holds its output, so checking in order is enough.
    """
    through = 0
    for consumer in PIPELINE:
        last = (await js.stream_info(consumer.stream)).state.last_seq
        through = last if consumer is VALIDATION else through
        pause = 0.002
        while (left := await backlog(js, consumer)).messages and left.floor <= last:
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, 0.05)
    return through
