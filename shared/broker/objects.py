"""Bodies too large for one message. They are kept in parts, named by feed and content."""

import asyncio
import hashlib
from collections.abc import Callable
from io import BufferedIOBase
from typing import IO, cast

from nats.js import JetStreamContext, api
from nats.js.errors import NotFoundError
from nats.js.object_store import ObjectStore

from arrivals.shared import limits
from arrivals.shared.broker.streams import OBJECTS
from arrivals.shared.formats.interface import Body, release

_PART_BYTES = 8 * limits.MB
# Every chunk costs an fsync, so they are eight times the default size.
_CHUNK_BYTES = limits.MB
_PART_SECONDS = 60


async def _has(store: ObjectStore, name: str) -> bool:
    try:
        await store.get_info(name)
    except NotFoundError:
        return False
    return True


class Objects:
    def __init__(self, js: JetStreamContext) -> None:
        self._js = js

    async def write(
        self, feed: str, body: Body, progress: Callable[[int], None] = lambda _: None
    ) -> list[str]:
        """Returns the parts' names. A part that is there already is not sent again."""
        store, names = await self._js.object_store(OBJECTS), []
        for start in range(0, len(body), _PART_BYTES):
            part = body[start : start + _PART_BYTES]
            release(body)
            names.append(f"{feed}/{hashlib.sha256(part).hexdigest()}")
            if not await _has(store, names[-1]):
                options = api.ObjectMetaOptions(max_chunk_size=_CHUNK_BYTES)
                await store.put(names[-1], part, api.ObjectMeta(options=options))
            progress(start + len(part))
        return names

    async def read(self, names: list[str], target: IO[bytes]) -> bool:
        """False when a part is gone."""
        store = await self._js.object_store(OBJECTS)
        for name in names:
            if not await _has(store, name):
                return False
            # The client would wait for ever on a chunk that never comes.
            async with asyncio.timeout(_PART_SECONDS):
                await store.get(name, cast(BufferedIOBase, target))
        return True
