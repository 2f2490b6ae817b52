"""arrivals token and arrivals login."""

import click

from arrivals.services.cli.command import DURATION, Invocation, command, group, listing
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.feeds import tokens


@command()
@click.option("--person", help="Show only this person's data, and allow no changes.")
async def login(invocation: Invocation, person: str | None) -> None:
    """Print a link that signs a browser in to the board. It works once, within a day."""
    url = await tokens.login_link(invocation, person, now=utc_now())
    invocation.report({"url": url}, url)


@group
def token() -> None:
    """Tokens for the board and its API. A feed's own token can only write."""


@token.command()
@click.option("--read", "person", metavar="PERSON", required=True, help="Whose data it may read.")
@click.option("--workout", help="Make a crew link, which opens this workout only.")
@click.option("--expires", type=DURATION, help="[default: never, or 1d for a crew link]")
async def add(
    invocation: Invocation, person: str, workout: str | None, expires: float | None
) -> None:
    """Make a token that reads one person's data."""
    made, reader = await tokens.add_read_token(invocation, person, workout, expires, now=utc_now())
    values = {"token": made, "person": person, "expires_at": reader.expires_at}
    values |= {"url": f"{tokens.board_url(invocation.settings)}/crew/{made}"} if workout else {}
    invocation.report(values, listing(values))


@token.command()
@click.argument("given", metavar="[TOKEN]", required=False)
@click.option("--person", help="Revoke all of this person's tokens, links and sessions.")
@click.option("--operators", is_flag=True, help="Sign every operator out.")
async def revoke(
    invocation: Invocation, given: str | None, person: str | None, operators: bool
) -> None:
    """Revoke a read token or a crew link."""
    if sum(map(bool, (given, person, operators))) != 1:
        raise WrongUse("give one of TOKEN, --person and --operators")
    await tokens.revoke(invocation, given, person)
    invocation.report({"revoked": True}, "Revoked.")
