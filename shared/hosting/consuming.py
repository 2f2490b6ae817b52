"""Taking work from a stream. FastStream's unsafe defaults are replaced here, once."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from time import monotonic
from typing import Any

from faststream import AckPolicy
from faststream.message import StreamMessage
from faststream.nats import JStream, PullSub
from nats.aio.msg import Msg

from arrivals.shared.base import limits
from arrivals.shared.base.batcher import Batcher
from arrivals.shared.base.errors import Mismatch, Unavailable
from arrivals.shared.broker import streams
from arrivals.shared.broker.streams import Consumer
from arrivals.shared.hosting.runtime import Runtime


async def _raw(message: StreamMessage[Msg]) -> Any:
    """The default decoder parses JSON first, and one bad body would end its message for good."""
    return message.raw_message


def consume(
    runtime: Runtime,
    consumer: Consumer,
    handle: Callable[[list[Msg]], Awaitable[None]],
    most_bytes: int = limits.MB,
    most_rest: float = 0,
) -> None:
    """Hand fetched messages over in groups, and acknowledge each group once it is handled.

    A stream of small groups costs more than their records do. So after one that is neither a
    lone message nor a backlog, rest for up to `most_rest` seconds and let the next one grow.
    """
    held: dict[int, Msg] = {}

    async def handled(messages: list[Msg]) -> bool:
        """Work from a broker that is older is given back, since recovering may throw it away."""
        with suppress(Mismatch):
            await handle(messages)
            return True
        await asyncio.gather(*(message.nak(delay=1) for message in messages))
        return False

    async def flush(messages: list[Msg]) -> None:
        started = monotonic()
        try:
            if not await runtime.retrying(consumer.name, lambda: handled(messages)):
                return
        except Exception:
            await asyncio.gather(*(message.nak() for message in messages))
            raise
        for message in messages:
            await message.ack()
        small = sum(len(each.data) for each in held.values()) < most_bytes // 2
        if small and 1 < len(messages) == len(held) < consumer.batch:
            await asyncio.sleep(min(2 * (monotonic() - started), most_rest))

    batcher = Batcher(flush, most_bytes)

    # Not batch=True, which waits for a full batch. These run concurrently for one fetch.
    @runtime.broker.subscriber(
        consumer.subject,
        stream=JStream(consumer.stream, declare=False),
        durable=consumer.name,
        pull_sub=PullSub(consumer.batch, timeout=2),
        ack_policy=AckPolicy.MANUAL,
        decoder=_raw,
        no_reply=True,
    )
    async def receive(message: Any) -> None:
        held[id(message)] = message
        try:
            await batcher.add(message, len(message.data))
        finally:
            del held[id(message)]

    async def keep_holding() -> None:
        for message in list(held.values()):
            await message.in_progress()

    async def check_consumer() -> None:
        # FastStream neither reports nor recreates a deleted consumer.
        if not await streams.ensure_consumer(runtime.js, consumer):
            raise Unavailable(f"consumer {consumer.name} was lost and has been made again")

    runtime.every(f"{consumer.name} hold", streams.ACK_WAIT / 4, keep_holding)
    runtime.every(f"{consumer.name} consumer", 3, check_consumer)
