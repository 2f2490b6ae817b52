"""arrivals token."""

import click

from arrivals.services.cli.command import Invocation, invoked, listing
from arrivals.shared.broker.access import Access, Reader, new_token
from arrivals.shared.errors import WrongUse
from arrivals.shared.names import check_person


@click.group()
def token() -> None:
    """Tokens for the board's API. A feed's own token can only write."""


@token.command()
@click.option("--read", "person", metavar="PERSON", required=True, help="Whose data it may read.")
@invoked
async def add(invocation: Invocation, person: str) -> None:
    """Make a token that reads one person's data."""
    made = new_token()
    await Access(await invocation.client()).set_reader(made, Reader(check_person(person)))
    values = {"token": made, "person": person}
    invocation.report(values, listing(values))


@token.command()
@click.argument("given", metavar="TOKEN")
@invoked
async def revoke(invocation: Invocation, given: str) -> None:
    """Revoke a read token."""
    access = Access(await invocation.client())
    if await access.reader(given) is None:
        raise WrongUse("that is not a read token")
    await access.set_reader(given, None)
    invocation.report({"revoked": True}, "Revoked.")
