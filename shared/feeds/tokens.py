"""Making and revoking the tokens that write a feed or read a person's data."""

from datetime import datetime, timedelta

from arrivals.schemas.settings import Settings
from arrivals.shared.base import home
from arrivals.shared.base.errors import WrongUse, no_such_feed
from arrivals.shared.base.names import check_feed, check_person
from arrivals.shared.broker.access import Reader, new_token
from arrivals.shared.broker.connection import disconnect_collectors
from arrivals.shared.feeds.app_setup import Credentials, credentials
from arrivals.shared.hosting.connections import Connections

_DAY = timedelta(days=1)


def board_url(settings: Settings) -> str:
    own = f"http://{home.reachable(settings.host)}:{settings.board_port or settings.port + 1}"
    return (settings.public_board_url or own).rstrip("/")


async def rotate_token(via: Connections, feed: str, *, at_once: bool) -> Credentials:
    """Unless `at_once`, the old token works until the new one is first used."""
    access, token = await via.access(), new_token()
    await access.update_feed(check_feed(feed), lambda e: e and e.with_token(token, alone=at_once))
    if (entry := await access.feed(feed)) is None:
        raise no_such_feed(feed)
    if at_once:
        await disconnect_collectors(await via.client(), feed)
    return credentials(via.settings, feed, token, entry.format)


async def login_link(via: Connections, person: str | None, *, now: datetime) -> str:
    reader = Reader(person and check_person(person), expires_at=now + _DAY, once=True)
    return f"{board_url(via.settings)}/login/{await (await via.access()).add_reader(reader)}"


async def add_read_token(
    via: Connections, person: str, workout: str | None, seconds: float | None, *, now: datetime
) -> tuple[str, Reader]:
    """With a `workout` it is a crew link's, and lasts a day unless `seconds` are given."""
    life = (_DAY if workout else None) if seconds is None else timedelta(seconds=seconds)
    reader = Reader(check_person(person), workout, None if life is None else now + life)
    return await (await via.access()).add_reader(reader), reader


async def revoke(via: Connections, token: str | None, person: str | None) -> None:
    """One read token, or else all of a person's, or with neither all of the operators'."""
    access = await via.access()
    if token is None:
        await access.remove_readers(person)
    elif not await access.set_reader(token, None):
        raise WrongUse("that is not a read token")
