"""The response that carries a watcher's events."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress

from fastapi import HTTPException, Request, Response
from starlette.types import Receive, Scope, Send

from arrivals.services.board.context import Board
from arrivals.services.board.hub import MOST_WATCHERS, Watcher, numbers_in
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.store.changes import Position

STALLED_SECONDS = 10.0
_CHECK_SECONDS = 5
_HEADERS = [
    (b"content-type", b"text/event-stream"),
    (b"x-accel-buffering", b"no"),
]


class EventStream(Response):
    """Ends when the client leaves or stalls, or when `goes_on` says so. Clients then resume."""

    def __init__(
        self, board: Board, watcher: Watcher, goes_on: Callable[[], Awaitable[bool]]
    ) -> None:
        super().__init__()
        self._hub, self._watcher, self._goes_on = board.hub, watcher, goes_on

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def write() -> None:
            async with aclosing(self._hub.stream(self._watcher)) as events:  # type: ignore[type-var]
                async for data in events:
                    async with asyncio.timeout(STALLED_SECONDS):
                        await send({"type": "http.response.body", "body": data, "more_body": True})
            await send({"type": "http.response.body", "body": b""})

        async def listen() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass

        await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
        tasks = [asyncio.create_task(write()), asyncio.create_task(listen())]
        try:
            while not (
                await asyncio.wait(tasks, timeout=_CHECK_SECONDS, return_when="FIRST_COMPLETED")
            )[0]:
                if not await self._goes_on():
                    return
                self._hub.tell(self._watcher, b": still here\n\n")
        finally:
            for task in tasks:
                task.cancel()
            with suppress(asyncio.CancelledError):
                await asyncio.gather(*tasks, return_exceptions=True)


def respond(
    request: Request,
    board: Board,
    starts: dict[str, Position],
    latest: dict[str, tuple[int, int]],
    after: str | None,
    workout: tuple[str, str] | None = None,
) -> EventStream:
    """`starts` is where to begin in each feed that the client's cursor does not name."""
    if len(board.hub.watchers) >= MOST_WATCHERS:
        raise HTTPException(503, "too many streams are open", {"Retry-After": "5"})
    cursor = request.headers.get("last-event-id") or after or ""
    try:
        named = {"0": dict.fromkeys(dict(latest.values()), 0), "now": dict(latest.values())}
        numbers = named[cursor] if cursor in named else numbers_in(cursor)
    except ValueError:
        raise HTTPException(400, "Last-Event-ID is not an id from this stream") from None
    positions = {}
    for name, start in starts.items():
        number = numbers.get(start.feed_id, start.number)
        # A cursor from the future is from before a restore, so everything is sent again.
        positions[name] = Position(
            start.feed_id, number if number <= latest[name][1] else 0, None, start.workout
        )

    async def goes_on() -> bool:
        reader = await board.access.reader(request.state.token)
        return bool(reader and reader.is_valid(utc_now()))

    return EventStream(board, Watcher(positions, workout), goes_on)
