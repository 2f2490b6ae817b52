"""arrivals provenance."""

from datetime import datetime

import click

from arrivals.services.cli.command import PAST, Invocation, invoked, table, tell
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.corrections.provenance import versions
from arrivals.shared.corrections.sources import Source
from arrivals.shared.store import corrections, feeds, observations


@click.command()
@click.argument("name", metavar="FEED")
@click.argument("wanted", metavar="[ID]", required=False)
@click.option("--at", type=PAST, help="The observation's event time. It spares a search by ID.")
@invoked
async def provenance(
    invocation: Invocation, name: str, wanted: str | None, at: datetime | None
) -> None:
    """Show the deliveries behind an observation, and its earlier values.

    ID is the observation's id or its source_record_id.
    """
    if wanted is None and at is None:
        raise WrongUse("give an ID, or an event time with --at")
    connection = await invocation.database()
    feed = await feeds.read(connection, name)
    rows = await observations.find(connection, feed, wanted, at)
    if len(rows) != 1:
        others = "".join(f"\n  {row['id']}  {row['metric']}" for row in rows)
        raise WrongUse(f"several match; choose one:{others}" if rows else "no such observation")
    row = rows[0]
    by_id = row["source_record_id"] is not None
    accounts = await corrections.overlapping(connection, feed.id, row["event_time_utc"], by_id)
    found = await versions(await Source.load(await invocation.log(), name), accounts, row)
    if not found:
        tell("The log no longer holds its deliveries, as after trim-log.")
    lines = (
        (
            each.state, each.received_at, each.delivery, each.record, each.parser_version,
            each.correction, each.event_time_utc, "deleted" if each.deleted else each.value,
        )
        for each in found
    )  # fmt: skip
    headings = "STATE RECEIVED DELIVERY RECORD PARSER CORRECTION EVENT_TIME VALUE"
    invocation.report(
        {"id": row["id"], "feed": name, "metric": row["metric"], "versions": found},
        lambda: table(headings.split(), lines),
    )
