"""arrivals provenance."""

from datetime import datetime

import click
from msgspec.structs import asdict

from arrivals.services.cli.command import FEED, PAST, Invocation, command, table
from arrivals.shared.corrections.provenance import trace


@command()
@FEED
@click.argument("wanted", metavar="[ID]", required=False)
@click.option("--at", type=PAST, help="The observation's event time. It spares a search by ID.")
async def provenance(
    invocation: Invocation, name: str, wanted: str | None, at: datetime | None
) -> None:
    """Show the deliveries behind an observation, and its earlier values.

    ID is the observation's id or its source_record_id.
    """
    found = await trace(invocation, name, wanted, at)
    if not found.versions:
        invocation.tell("The log no longer holds its deliveries, as after trim-log.")
    rows = (asdict(e) | ({"value": "deleted"} if e.deleted else {}) for e in found.versions)
    keys = "state received_at delivery record parser_version correction event_time_utc value"
    invocation.report(found, lambda: table(rows, *keys.split()))
