"""What the board's handlers share, and who is asking."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from arrivals.schemas.settings import Settings
from arrivals.services.board.hub import Hub
from arrivals.shared.base.names import FEED, person_of
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker.access import Access, Reader
from arrivals.shared.broker.log import Log
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.instance.observing import Observer
from arrivals.shared.model.freshness import FeedState
from arrivals.shared.model.health import Health
from arrivals.shared.store import feeds
from arrivals.shared.store.database import Connection, Pool


@dataclass(frozen=True, slots=True)
class Board:
    settings: Settings
    pool: Pool
    log: Log
    access: Access
    hub: Hub
    observer: Observer

    @property
    def cookie(self) -> str:
        """Cookies ignore ports, and several homes may share a host."""
        return f"arrivals_{self.settings.board_port or self.settings.port + 1}"


async def _board(request: Request) -> Board:
    board: Board = request.app.state.board
    return board


TheBoard = Annotated[Board, Depends(_board)]
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def anyone(request: Request, board: TheBoard, bearer: _Bearer) -> Reader:
    """A token in the header, or for EventSource and uptime monitors in the URL; or a session."""
    in_url = request.query_params.get("token") or request.path_params.get("token")
    token = (bearer and bearer.credentials) or in_url or request.cookies.get(board.cookie)
    found = await board.access.reader(token) if token else None
    if found is None or found.once or not found.is_valid(utc_now()):
        raise HTTPException(401, "a read token is needed", {"WWW-Authenticate": "Bearer"})
    request.state.token = token
    return found


Anyone = Annotated[Reader, Depends(anyone)]


async def _not_crew(who: Anyone) -> Reader:
    if who.workout is not None:
        raise HTTPException(403, "a crew link opens one workout only")
    return who


Who = Annotated[Reader, Depends(_not_crew)]


async def _connection(board: TheBoard, _: Anyone) -> AsyncIterator[Connection]:
    async with board.pool.acquire(timeout=10) as connection:
        yield connection


Database = Annotated[Connection, Depends(_connection, scope="function")]


async def _via(board: TheBoard, connection: Database) -> AsyncIterator[Connections]:
    async with Connections(board.settings, board.log.client, connection) as via:
        yield via


Via = Annotated[Connections, Depends(_via, scope="function")]


async def with_health(request: Request, board: TheBoard, _: Anyone) -> Health:
    """Also leaves it for the page's banner."""
    health = request.state.health = await board.observer.ask()
    return health


TheHealth = Annotated[Health, Depends(with_health)]


def may_see(who: Reader, feed: str | None) -> bool:
    return who.person is None or (feed is not None and person_of(feed) == who.person)


async def _feed(feed: str, who: Who, connection: Database) -> FeedState:
    """Another person's feed looks the same as one that does not exist."""
    allowed = FEED.fullmatch(feed) and may_see(who, feed)
    found = await feeds.read_many(connection, [feed]) if allowed else {}
    if not found:
        raise HTTPException(404, "no such feed")
    return found[feed]


TheFeed = Annotated[FeedState, Depends(_feed)]


async def _athlete(workout: str, who: Anyone, person: str | None = None) -> str:
    """Workout ids are a person's own, so an operator has to say whose is meant."""
    athlete = who.person or person
    allowed = who.workout in (None, workout)
    if athlete is None or not allowed or not (workout + athlete).isprintable():
        raise HTTPException(404, "no such workout")
    return athlete


Athlete = Annotated[str, Depends(_athlete)]
