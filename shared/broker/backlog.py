"""How far behind the pipeline is: since when data has been waiting."""

from dataclasses import dataclass
from datetime import datetime

from nats.aio.client import Client

from arrivals.shared.base.names import received_at
from arrivals.shared.base.timestamps import instant
from arrivals.shared.broker import streams, work
from arrivals.shared.broker.log import stored


@dataclass(frozen=True, slots=True)
class Held:
    """Anything received from `since` on may be waiting for `service`."""

    service: str
    since: datetime
    messages: int


async def oldest_waiting(client: Client) -> Held | None:
    """Live data only. Imports and corrections are meant to take their time."""
    found = []
    for consumer in (streams.VALIDATION, streams.COMMIT):
        left = await streams.backlog(client.jetstream(timeout=2), consumer)
        request: dict[str, object] = {"seq": left.floor, "next_by_subj": consumer.subject}
        if left.messages and (entry := await stored(client, consumer.stream, request)):
            since = instant(entry.time)
            if consumer is streams.COMMIT:
                chunks = work.decode_work(entry.data).chunks
                since = min((received_at(chunk.delivery) for chunk in chunks), default=since)
            found.append(Held(consumer.name, since, left.messages))
    return min(found, key=lambda held: held.since, default=None)
