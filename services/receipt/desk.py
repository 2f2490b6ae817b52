"""Receipt itself, whatever the protocol: check a token, then store a body."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Iterable
from time import monotonic
from typing import IO

import msgspec
from nats.aio.client import Client

from arrivals.schemas.events import Refused
from arrivals.schemas.log import Delivery
from arrivals.services.receipt.proof import Proof
from arrivals.shared.base import limits
from arrivals.shared.base.batcher import Batcher
from arrivals.shared.base.errors import Invalid, Unavailable
from arrivals.shared.base.names import FEED, DeliveryIds
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.base.tracing import stage
from arrivals.shared.broker import headers, subjects
from arrivals.shared.broker.access import Access, FeedAccess
from arrivals.shared.broker.connection import check_connected
from arrivals.shared.broker.log import Log
from arrivals.shared.broker.objects import Objects
from arrivals.shared.formats.containers import GZIP, mapped
from arrivals.shared.parsing.bodies import gunzip

Headers = Iterable[tuple[bytes, bytes]]
_MOST_WAITING_BYTES = 64 * limits.MB
_MOST_UPLOADS = 16
_ENVELOPE_BYTES = 700
# Deflate expands at most 1032 to 1, so a smaller body cannot pass the limit.
_MAY_EXPAND_TOO_FAR = limits.BODY_BYTES // 1032


class TooLarge(Exception):
    pass


def is_large(body: bytes) -> bool:
    """Any other body gets its id, and so its place in the order of edits, without waiting."""
    return len(body) > limits.INLINE_BYTES or (
        len(body) >= _MAY_EXPAND_TOO_FAR and body[:2] == GZIP
    )


class Desk:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._log = Log(client)
        self._objects = Objects(self._log)
        self._ids = DeliveryIds()
        self._bundles = Batcher(self._append, 2 * limits.MB)
        self._uploads = 0
        self._refusals: dict[str, float] = {}
        self.access = Access(client)
        self.proof = Proof(self._log, self.access)

    async def _append(self, deliveries: list[Delivery]) -> None:
        size = sum([len(each.body) for each in deliveries])
        with stage("receipt", deliveries), self.proof.storing(size):
            check_connected(self._client)
            await self.proof.follow_clock()
            await self._log.append_deliveries(deliveries)

    async def admit(
        self, feed: str, tokens: list[str], collector: int | None = None
    ) -> FeedAccess | None:
        check_connected(self._client)
        if not FEED.fullmatch(feed):
            return None
        entry = await self.access.admit(feed, tokens, collector)
        if entry is None and monotonic() > self._refusals.get(feed, 0):
            if await self.access.feed(feed):
                self._refusals[feed] = monotonic() + 1
                event = msgspec.json.encode(Refused(feed, utc_now()))
                await self._client.publish(subjects.REFUSED, event)
        return entry

    async def check_still_open(self, feed: str) -> None:
        """A body can take so long to arrive that its person has been erased meanwhile."""
        if await self.access.feed(feed) is None:
            raise Unavailable("the feed was removed during an upload")

    async def store(self, feed: str, body: bytes, sent: Headers, query: str = "") -> bytes:
        """Returns the delivery's id once the body is on disk."""
        if is_large(body):
            return await self.store_stream(feed, body, _nothing_more(), sent)
        delivery = Delivery(self._ids.next(), feed, body or query.encode())
        if body and query:
            delivery.hints["query"] = query
        return await self._bundle(delivery, sent)

    async def store_stream(
        self, feed: str, start: bytes, rest: AsyncIterator[bytes], sent: Headers
    ) -> bytes:
        """Like `store`, for a body that must not be held in memory."""
        if self._uploads >= _MOST_UPLOADS:
            raise self.proof.overloaded("too many large uploads are under way")
        self._uploads += 1
        try:
            with tempfile.TemporaryFile() as spool:
                self._spool(spool, start)
                async for block in rest:
                    if spool.tell() + len(block) > limits.BODY_BYTES:
                        raise TooLarge
                    self._spool(spool, block)
                if start[:2] == GZIP and not await asyncio.to_thread(_fits, spool):
                    raise TooLarge
                await self.check_still_open(feed)
                delivery = Delivery(self._ids.next(), feed, b"")
                with self.proof.uploading(spool):
                    delivery.objects = await self._objects.write(feed, mapped(spool))
        finally:
            self._uploads -= 1
        return await self._bundle(delivery, sent)

    def _spool(self, spool: IO[bytes], block: bytes) -> None:
        with self.proof.uploading(spool):
            spool.write(block)
            spool.flush()

    async def _bundle(self, delivery: Delivery, sent: Headers) -> bytes:
        if self._bundles.waiting_bytes > _MOST_WAITING_BYTES:
            raise self.proof.overloaded("the broker is not keeping up")
        around = _ENVELOPE_BYTES + len(delivery.hints.get("query", ""))
        size = len(delivery.body) + around + 200 * len(delivery.objects)
        await self._bundles.add(headers.describe(delivery, sent), size)
        return delivery.id


async def _nothing_more() -> AsyncIterator[bytes]:
    yield b""


def _fits(packed: IO[bytes]) -> bool:
    try:
        return gunzip(packed, None, limits.BODY_BYTES)
    except Invalid:
        return True  # store first; validation says what is wrong with it
