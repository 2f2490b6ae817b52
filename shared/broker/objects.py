"""Bodies too large for one message, in the object store under their delivery's id."""

import asyncio
from io import BufferedIOBase
from typing import IO, cast

from nats.js import JetStreamContext, api
from nats.js.errors import NotFoundError

from arrivals.shared import limits
from arrivals.shared.broker.streams import OBJECTS

# Every chunk costs an fsync, so they are eight times the default size.
_CHUNK_BYTES = limits.MB
_SLOWEST_BYTES_A_SECOND = 2 * limits.MB


class Objects:
    def __init__(self, js: JetStreamContext) -> None:
        self._js = js

    async def write(self, delivery: bytes, source: IO[bytes]) -> None:
        source.seek(0)
        meta = api.ObjectMeta(options=api.ObjectMetaOptions(max_chunk_size=_CHUNK_BYTES))
        store = await self._js.object_store(OBJECTS)
        await store.put(delivery.hex(), cast(BufferedIOBase, source), meta)

    async def read(self, delivery: bytes, target: IO[bytes]) -> bool:
        """False when there is no such object."""
        store = await self._js.object_store(OBJECTS)
        try:
            size = (await store.get_info(delivery.hex())).size or 0
        except NotFoundError:
            return False
        # The client would wait for ever on a chunk that never comes.
        async with asyncio.timeout(30 + size / _SLOWEST_BYTES_A_SECOND):
            await store.get(delivery.hex(), cast(BufferedIOBase, target))
        return True
