"""How far behind the pipeline is. Waits are by the broker's own clock, whatever ours says."""

from datetime import datetime, timedelta

import msgspec
from nats.aio.client import Client

from arrivals.shared.base.errors import Unavailable
from arrivals.shared.base.timestamps import instant
from arrivals.shared.broker import streams
from arrivals.shared.broker.log import stored
from arrivals.shared.model.health import Held, OfBroker, Room

_SECONDS = 3


class _Config(msgspec.Struct):
    name: str
    max_bytes: int


class _State(msgspec.Struct):
    messages: int
    bytes: int


class _Stream(msgspec.Struct):
    config: _Config
    state: _State
    ts: datetime


class _Streams(msgspec.Struct):
    streams: list[_Stream] | None = None


_decode = msgspec.json.Decoder(_Streams).decode


async def queues(client: Client, *, now: datetime) -> OfBroker:
    """Work in BULK may take its time, so it is held only if no one is taking any."""
    listed = _decode((await client.request("$JS.API.STREAM.LIST", timeout=_SECONDS)).data).streams
    by_name, found = {each.config.name: each for each in listed or ()}, OfBroker()
    found.streams = [
        Room(name, it.state.bytes, it.config.max_bytes - it.state.bytes)
        for name, it in by_name.items()
        if it.config.max_bytes > 0
    ]
    held = []
    for consumer in streams.PIPELINE:
        if (stream := by_name.get(consumer.stream)) is None:
            raise Unavailable(f"the broker has no stream {consumer.stream}")
        found.waits[consumer.name] = 0
        if not stream.state.messages:
            continue
        left = await streams.backlog(client.jetstream(timeout=_SECONDS), consumer)
        request: dict[str, object] = {"seq": left.floor, "next_by_subj": consumer.subject}
        if left.messages and (entry := await stored(client, consumer.stream, request)):
            wait = abs(stream.ts - instant(entry.time))  # the clock may have stepped back
            found.waits[consumer.name] = wait.total_seconds()
            if consumer.stream != streams.BULK or not left.attended:
                held.append((wait, consumer.service, left.messages))
    if held:
        _, service, messages = max(held)
        found.held = Held(service, now - sum((each[0] for each in held), timedelta()), messages)
    return found
