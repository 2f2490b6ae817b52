"""Parsing a large body without holding up the event loop, which live data shares."""

import asyncio
import ctypes
import sys
import threading
import time
from collections.abc import AsyncIterator, Iterator
from typing import TypeVar

from arrivals.shared.base import limits
from arrivals.shared.formats import Body
from arrivals.shared.formats.containers import is_packed
from arrivals.shared.parsing.parts import TookTooLong

T = TypeVar("T")
# One step may unpack gigabytes.
_SLOWER_THAN_LIVE = 20


async def stepped(source: Iterator[T], body: Body) -> AsyncIterator[T]:
    """The items of a parse of `body`. Other tasks run between them, or for a large one, always."""
    if isinstance(body, bytes) and not is_packed(body):
        for item in source:
            yield item
            await asyncio.sleep(0)
        return
    sys.setswitchinterval(0.001)  # the loop needs the interpreter back after every wait
    worker = 0

    def step() -> T | None:
        nonlocal worker
        worker = threading.get_ident()
        return next(source, None)

    following = asyncio.ensure_future(asyncio.to_thread(step))
    while True:
        give_up = time.process_time() + _SLOWER_THAN_LIVE * limits.PARSE_SECONDS
        while not (await asyncio.wait([following], timeout=1))[0]:
            if time.process_time() > give_up:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(worker), ctypes.py_object(TookTooLong)
                )
        if (found := following.result()) is None:
            return
        following = asyncio.ensure_future(asyncio.to_thread(step))
        yield found
