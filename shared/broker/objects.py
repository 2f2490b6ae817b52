"""Bodies too large for one message. They are kept in parts, named by feed, day and content."""

import asyncio
import hashlib
import tempfile
from base64 import urlsafe_b64encode
from collections.abc import Callable
from datetime import date
from io import BufferedIOBase
from typing import cast

import msgspec
from nats.js import api
from nats.js.errors import NotFoundError
from nats.js.object_store import ObjectStore

from arrivals.schemas.log import Delivery
from arrivals.shared.base import limits
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker.log import Log, matching, remove
from arrivals.shared.broker.streams import OBJECTS
from arrivals.shared.formats.interface import Body, release
from arrivals.shared.parsing.bodies import Opened, is_file, open_file, open_small

_PART_BYTES = 8 * limits.MB
# Every chunk costs an fsync, so they are eight times the default size.
_CHUNK_BYTES = limits.MB
_PART_SECONDS = 60
_STREAM = f"OBJ_{OBJECTS}"


async def _has(store: ObjectStore, name: str) -> bool:
    try:
        await store.get_info(name)
    except NotFoundError:
        return False
    return True


def day_of(name: str) -> date:
    """Parts are shared only within a day, so an old one that no delivery names can go."""
    return date.fromisoformat(name.split("/")[1])


class Objects:
    def __init__(self, log: Log) -> None:
        self._client, self._js = log.client, log.js

    async def write(
        self, feed: str, body: Body, progress: Callable[[int], None] = lambda _: None
    ) -> list[str]:
        """Returns the parts' names. A part that is there already is not sent again."""
        store, names = await self._js.object_store(OBJECTS), []
        day = utc_now().date()
        for start in range(0, len(body), _PART_BYTES):
            part = body[start : start + _PART_BYTES]
            release(body)
            names.append(f"{feed}/{day}/{hashlib.sha256(part).hexdigest()}")
            if not await _has(store, names[-1]):
                options = api.ObjectMetaOptions(max_chunk_size=_CHUNK_BYTES)
                await store.put(names[-1], part, api.ObjectMeta(options=options))
            progress(start + len(part))
        return names

    async def open(self, delivery: Delivery) -> Opened | None:
        """A delivery's body, wherever it is kept. None when a part is gone."""
        if small := open_small(delivery):
            return small
        store = await self._js.object_store(OBJECTS)
        with tempfile.TemporaryFile() as file:
            file.write(delivery.body)
            for name in delivery.objects:
                if not await _has(store, name):
                    return None
                # The client would wait for ever on a chunk that never comes.
                async with asyncio.timeout(_PART_SECONDS):
                    await store.get(name, cast(BufferedIOBase, file))
            return await asyncio.to_thread(open_file, file, as_it_is=is_file(delivery))

    async def try_writing(self) -> None:
        written = await self._js.publish(f"$O.{OBJECTS}.C.canary", bytes(_CHUNK_BYTES))
        await remove(self._client, _STREAM, written.seq, overwrite=False)

    async def names(self) -> list[str]:
        entries = matching(self._client, _STREAM, f"$O.{OBJECTS}.M.>")
        return [msgspec.json.decode(entry.data)["name"] async for entry in entries]

    async def remove(self, name: str, *, overwrite: bool) -> None:
        """The store's own delete purges, which leaves the bytes in the broker's file."""
        info = await (await self._js.object_store(OBJECTS)).get_info(name, show_deleted=True)
        for subject in (f"C.{info.nuid}", f"M.{urlsafe_b64encode(name.encode()).decode()}"):
            async for entry in matching(self._client, _STREAM, f"$O.{OBJECTS}.{subject}"):
                await remove(self._client, _STREAM, entry.position, overwrite=overwrite)


async def store(
    log: Log, delivery: Delivery, body: Body, progress: Callable[[int], None] = lambda _: None
) -> None:
    """Large bodies go in parts named by their content, so an interrupted upload resumes."""
    if len(body) <= limits.INLINE_BYTES:
        delivery.body = body[:]
    else:
        delivery.objects = await Objects(log).write(delivery.feed, body, progress)
    await log.append_deliveries([delivery])
