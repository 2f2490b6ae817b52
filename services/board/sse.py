"""The response that carries a watcher's events."""

import asyncio

from fastapi import HTTPException, Request
from sse_starlette import EventSourceResponse

from arrivals.services.board.context import Board
from arrivals.services.board.hub import MOST_WATCHERS, Watcher, numbers_in
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.store.changes import Position

STALLED_SECONDS = 10.0
_CHECK_SECONDS = 5


def respond(
    request: Request,
    board: Board,
    starts: dict[str, Position],
    latest: dict[str, tuple[int, int]],
    after: str | None,
    workout: tuple[str, str] | None = None,
) -> EventSourceResponse:
    """`starts` is where to begin in each feed that the client's cursor does not name.

    The stream ends when the client leaves or stalls, or its token expires. Clients then resume.
    """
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

    watcher = Watcher(positions, workout)

    async def end_with_the_token() -> None:
        token = request.state.token
        while (reader := await board.access.reader(token)) and reader.is_valid(utc_now()):
            await asyncio.sleep(_CHECK_SECONDS)
        board.hub.end(watcher)

    return EventSourceResponse(
        board.hub.stream(watcher),
        headers={"Content-Type": "text/event-stream"},
        ping=_CHECK_SECONDS,
        sep="\n",
        send_timeout=STALLED_SECONDS,
        data_sender_callable=end_with_the_token,
    )
