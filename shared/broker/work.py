"""Putting work on VALID and BULK, and taking it off."""

from collections.abc import Iterable

import msgspec
from nats.js import JetStreamContext

from arrivals.schemas.log import FeedConfigured, Metric
from arrivals.schemas.work import CatchUp, Chunk, CorrectionsDue, Deferred, LargeDelivery, Work
from arrivals.shared.base import limits

encode = msgspec.msgpack.Encoder().encode
decode_work = msgspec.msgpack.Decoder(Work | Deferred).decode
decode_large_delivery = msgspec.msgpack.Decoder(LargeDelivery).decode
decode_corrections_due = msgspec.msgpack.Decoder(CorrectionsDue | CatchUp).decode


async def publish(
    js: JetStreamContext,
    subject: str,
    chunks: list[Chunk],
    settings: Iterable[FeedConfigured | Metric] = (),
) -> None:
    """In as few messages as fit. An oversized one would close the connection for good."""
    events = list(settings)
    if not chunks and not events:
        return
    data = encode(Work(chunks, events))
    if len(data) < limits.MESSAGE_BYTES - limits.KB or len(chunks) + len(events) == 1:
        await js.publish(subject, data)
        return
    first, second = (len(chunks) + 1) // 2, len(events) // 2
    await publish(js, subject, chunks[:first], events[:second])
    await publish(js, subject, chunks[first:], events[second:])
