"""arrivals token and arrivals login."""

from datetime import timedelta

import click

from arrivals.schemas.settings import Settings
from arrivals.services.cli.command import DURATION, Invocation, invoked, listing
from arrivals.shared.base import home
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.names import check_person
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker.access import Access, Reader


def board_url(settings: Settings) -> str:
    own = f"http://{home.reachable(settings.host)}:{settings.board_port or settings.port + 1}"
    return (settings.public_board_url or own).rstrip("/")


async def login_link(settings: Settings, access: Access, person: str | None = None) -> str:
    reader = Reader(person, expires_at=utc_now() + timedelta(days=1), once=True)
    return f"{board_url(settings)}/login/{await access.add_reader(reader)}"


@click.command()
@click.option("--person", help="Show only this person's data, and allow no changes.")
@invoked
async def login(invocation: Invocation, person: str | None) -> None:
    """Print a link that signs a browser in to the board. It works once, within a day."""
    url = await login_link(
        invocation.settings, Access(await invocation.client()), person and check_person(person)
    )
    invocation.report({"url": url}, url)


@click.group()
def token() -> None:
    """Tokens for the board and its API. A feed's own token can only write."""


@token.command()
@click.option("--read", "person", metavar="PERSON", required=True, help="Whose data it may read.")
@click.option("--workout", help="Make a crew link, which opens this workout only.")
@click.option("--expires", type=DURATION, help="[default: never, or 1d for a crew link]")
@invoked
async def add(
    invocation: Invocation, person: str, workout: str | None, expires: float | None
) -> None:
    """Make a token that reads one person's data."""
    seconds = 86400 if workout and expires is None else expires
    reader = Reader(
        check_person(person),
        workout,
        None if seconds is None else utc_now() + timedelta(seconds=seconds),
    )
    made = await Access(await invocation.client()).add_reader(reader)
    values = {"token": made, "person": person, "expires_at": reader.expires_at}
    values |= {"url": f"{board_url(invocation.settings)}/crew/{made}"} if workout else {}
    invocation.report(values, listing(values))


@token.command()
@click.argument("given", metavar="[TOKEN]", required=False)
@click.option("--person", help="Revoke all of this person's tokens, links and sessions.")
@click.option("--operators", is_flag=True, help="Sign every operator out.")
@invoked
async def revoke(
    invocation: Invocation, given: str | None, person: str | None, operators: bool
) -> None:
    """Revoke a read token or a crew link."""
    access = Access(await invocation.client())
    if sum(map(bool, (given, person, operators))) != 1:
        raise WrongUse("give one of TOKEN, --person and --operators")
    if given is None:
        await access.remove_readers(person)
    elif await access.reader(given) is None:
        raise WrongUse("that is not a read token")
    else:
        await access.set_reader(given, None)
    invocation.report({"revoked": True}, "Revoked.")
