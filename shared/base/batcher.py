"""Grouping what arrives while the previous group is being handled."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

T = TypeVar("T")
# Turns of the event loop: to answer, to read the next request, and to handle it.
_TURNS_TO_ARRIVE = 3
_MOST_ROUNDS = 4


class Batcher(Generic[T]):
    """There is no timer: a lone item goes at once, and groups grow only under load."""

    def __init__(self, flush: Callable[[list[T]], Awaitable[None]], most_bytes: int) -> None:
        self._flush = flush
        self._most_bytes = most_bytes
        self._waiting: deque[tuple[T, int, asyncio.Future[None]]] = deque()
        self._task: asyncio.Task[None] | None = None
        self.waiting_bytes = 0

    def add(self, item: T, size: int) -> asyncio.Future[None]:
        """Resolves as the item's group does."""
        done = asyncio.get_running_loop().create_future()
        self._waiting.append((item, size, done))
        self.waiting_bytes += size
        if self._task is None:
            self._task = asyncio.create_task(self._drain())
        return done

    async def _drain(self) -> None:
        try:
            while self._waiting:
                group = [self._waiting.popleft()]
                size = group[0][1]
                while self._waiting and size + self._waiting[0][1] <= self._most_bytes:
                    group.append(self._waiting.popleft())
                    size += group[-1][1]
                self.waiting_bytes -= size
                await self._settle([each for each in group if not each[2].cancelled()])
                if len(group) > 1:
                    await self._let_arrive()
        finally:
            self._task = None

    async def _let_arrive(self) -> None:
        """Those just answered often send again at once, and would miss the next group narrowly."""
        for _ in range(_MOST_ROUNDS):
            count = len(self._waiting)
            for _ in range(_TURNS_TO_ARRIVE):
                await asyncio.sleep(0)
            if count == len(self._waiting):
                return

    async def _settle(self, group: list[tuple[T, int, asyncio.Future[None]]]) -> None:
        failure = None
        try:
            if group:
                await self._flush([item for item, _, _ in group])
        except Exception as error:
            failure = error
        for _, _, done in group:
            if done.cancelled():
                continue
            if failure:
                done.set_exception(failure)
            else:
                done.set_result(None)
